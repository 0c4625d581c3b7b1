/*
 * Bit packing in groups of eight values. Each value goes into a bit stream of its own, and the eight streams are
 * interleaved a 32-bit word at a time. All are therefore at the same bit, and one shift serves a whole vector.
 */
#ifndef FORMAT_BITS_H
#define FORMAT_BITS_H

#include "base/base.h"
#include "base/vector.h"

/* Reading a group touches the vector after its own, so two spare ones end every stream. */
static inline size_t oat_bits_size(size_t bits)
{
	return (bits / 32 + 2) * sizeof(oat_u32x8);
}

struct oat_bit_writer {
	uint8_t *control; /* the next byte of the stream that holds widths and modes */
	oat_u32x8 *words; /* the first must start out zero */
	size_t bit;
};

struct oat_bit_reader {
	const uint8_t *control, *control_end;
	const oat_u32x8 *words;
	size_t bit, bit_count;
};

static inline uint32_t oat_bit_width(uint32_t value)
{
	return 63 - (uint32_t)__builtin_clzll((uint64_t)value << 1 | 1);
}

/* Small numbers of either sign become small: 0, -1, 1, -2 are 0, 1, 2, 3. */
#define OAT_ZIGZAG(value) ((value) << 1 ^ -((value) >> 31))
#define OAT_UNZIGZAG(value) ((value) >> 1 ^ -((value)&1))

OAT_INLINE void oat_put_group(struct oat_bit_writer *writer, const oat_u32x8 *values, uint32_t width)
{
	oat_u32x8 *word = writer->words + writer->bit / 32;
	uint32_t shift = writer->bit % 32;

	word[0] |= *values << shift;
	word[1] = *values >> 1 >> (31 - shift);
	writer->bit += width;
}

/* The caller has checked that `bit + width` is within the stream. */
OAT_INLINE void oat_get_group(const oat_u32x8 *words, size_t bit, uint32_t width, oat_u32x8 *values)
{
	/* Loading a mask into every lane is one instruction, and working it out is five. */
#define FOUR_MASKS(width) ~(~0u << (width)), ~(~1u << (width)), ~(~3u << (width)), ~(~7u << (width))
	static const uint32_t masks[33] = { FOUR_MASKS(0),  FOUR_MASKS(4),  FOUR_MASKS(8),
					    FOUR_MASKS(12), FOUR_MASKS(16), FOUR_MASKS(20),
					    FOUR_MASKS(24), FOUR_MASKS(28), ~0u };
#undef FOUR_MASKS
	const oat_u32x8 *word = words + bit / 32;
	uint32_t shift = bit % 32;

	*values = (word[0] >> shift | word[1] << 1 << (31 - shift)) & masks[width];
}

/*
 * A sequence is stored as its zigzagged differences, with one control byte giving the width of each 16. Its array
 * needs room up to the next multiple of 16.
 */
enum { OAT_SEQUENCE_STEP = 16 };

void oat_put_sequence(struct oat_bit_writer *writer, const uint32_t *values, size_t count);
bool oat_get_sequence(struct oat_bit_reader *reader, uint32_t *values, size_t count);

#endif
