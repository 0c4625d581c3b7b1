#include "format/bits.h"

OAT_VECTORISED void put_sequence(struct oat_bit_writer *writer, const uint32_t *values, size_t count)
{
	for (size_t at = 0; at < count; at += OAT_SEQUENCE_STEP) {
		oat_u32x8 steps[2];

		if (at && at + OAT_SEQUENCE_STEP <= count) {
			for (size_t i = 0; i < 2; i++)
				steps[i] = OAT_VECTOR(values + at + i * OAT_LANES) -
					   OAT_VECTOR(values + at + i * OAT_LANES - 1);
		} else {
			uint32_t edge[OAT_SEQUENCE_STEP] = { 0 };

			for (size_t i = at; i < OAT_MIN(count, at + OAT_SEQUENCE_STEP); i++)
				edge[i - at] = values[i] - (i ? values[i - 1] : 0);
			memcpy(steps, edge, sizeof steps);
		}
		steps[0] = OAT_ZIGZAG(steps[0]);
		steps[1] = OAT_ZIGZAG(steps[1]);
		oat_u32x8 both = steps[0] | steps[1];
		uint32_t width = oat_bit_width(oat_lanes_or(&both));

		*writer->control++ = (uint8_t)width;
		oat_put_group(writer, &steps[0], width);
		oat_put_group(writer, &steps[1], width);
	}
}

void oat_put_sequence(struct oat_bit_writer *writer, const uint32_t *values, size_t count)
{
	put_sequence(writer, values, count);
}

OAT_VECTORISED bool get_sequence(struct oat_bit_reader *reader, uint32_t *values, size_t count)
{
	const oat_u32x8 zero = { 0 }, *words = reader->words;
	const uint8_t *control = reader->control;
	oat_u32x8 last = zero;
	size_t bit = reader->bit;

	if ((size_t)(reader->control_end - control) * OAT_SEQUENCE_STEP < count)
		return false;
	for (size_t at = 0; at < count; at += OAT_SEQUENCE_STEP) {
		uint32_t width = *control++;

		if (width > 32 || bit + 2 * width > reader->bit_count)
			return false;
		for (size_t i = 0; i < OAT_SEQUENCE_STEP; i += OAT_LANES, bit += width) {
			oat_u32x8 sums;

			oat_get_group(words, bit, width, &sums);
			sums = OAT_UNZIGZAG(sums);
			sums += __builtin_shufflevector(sums, zero, 8, 0, 1, 2, 8, 4, 5, 6);
			sums += __builtin_shufflevector(sums, zero, 8, 8, 0, 1, 8, 8, 4, 5);
			sums += __builtin_shufflevector(sums, zero, 8, 8, 8, 8, 3, 3, 3, 3);
			OAT_VECTOR(values + at + i) = sums + last;
			last += __builtin_shufflevector(sums, sums, 7, 7, 7, 7, 7, 7, 7, 7);
		}
	}
	reader->control = control;
	reader->bit = bit;
	return true;
}

bool oat_get_sequence(struct oat_bit_reader *reader, uint32_t *values, size_t count)
{
	return get_sequence(reader, values, count);
}
