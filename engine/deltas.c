/* Raw reports to columns of deltas, and back. */
#include "base/vector.h"
#include "engine/block.h"

/* Reports are turned a tile at a time, so that the turned words never leave the first-level cache. */
enum { TILE_ROWS = 32, WORDS = OAT_MAX_REPORT / 4 };

/* Each word's values, from the row before the tile on. That row is the last of the leading vector. */
typedef uint32_t tile_words[WORDS][OAT_LANES + TILE_ROWS];

#define PAIRS_LOW(a, b) __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13)
#define PAIRS_HIGH(a, b) __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15)
#define QUADS_LOW(a, b) __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13)
#define QUADS_HIGH(a, b) __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15)
#define HALVES_LOW(a, b) __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11)
#define HALVES_HIGH(a, b) __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15)

/* Turns eight words of eight reports. */
OAT_INLINE void transpose(tile_words tile, const uint8_t *const *reports, size_t word, size_t column)
{
	oat_u32x8 pairs[8], quads[8];

	for (size_t i = 0; i < 8; i += 2) {
		oat_u32x8 a = OAT_VECTOR(reports[i] + 4 * word), b = OAT_VECTOR(reports[i + 1] + 4 * word);

		pairs[i] = PAIRS_LOW(a, b);
		pairs[i + 1] = PAIRS_HIGH(a, b);
	}
	for (size_t i = 0; i < 8; i += 4) {
		quads[i] = QUADS_LOW(pairs[i], pairs[i + 2]);
		quads[i + 1] = QUADS_HIGH(pairs[i], pairs[i + 2]);
		quads[i + 2] = QUADS_LOW(pairs[i + 1], pairs[i + 3]);
		quads[i + 3] = QUADS_HIGH(pairs[i + 1], pairs[i + 3]);
	}
	for (size_t i = 0; i < 4; i++) {
		OAT_VECTOR(&tile[word + i][column]) = HALVES_LOW(quads[i], quads[i + 4]);
		OAT_VECTOR(&tile[word + i + 4][column]) = HALVES_HIGH(quads[i], quads[i + 4]);
	}
}

/* A plane comes into being with its first delta that is not zero. */
OAT_INLINE void keep(struct oat_block *block, uint32_t field, unsigned half, uint32_t row, const oat_u32x8 *deltas)
{
	uint32_t *plane = block->planes[field][half];

	if (!plane) {
		oat_u32x8 any = deltas[0] | deltas[1] | deltas[2] | deltas[3];

		if (!oat_lanes_or(&any))
			return;
		plane = block->planes[field][half] = oat_block_plane(block, field, half);
		memset(plane, 0, row * sizeof *plane);
	}
	for (size_t i = 0; i < TILE_ROWS / OAT_LANES; i++)
		OAT_VECTOR(plane + row + i * OAT_LANES) = deltas[i];
}

OAT_INLINE void subtract_field(struct oat_block *block, uint32_t index, uint32_t row, tile_words tile)
{
	const struct oat_field *field = &block->stream->layout.fields[index];
	const uint32_t *low = tile[field->low / 4] + OAT_LANES, *high = tile[field->high / 4] + OAT_LANES;
	uint32_t shift = field->high % 4 * 8u, mask = field->high_bytes == 1 ? 0xff : UINT32_MAX;
	oat_u32x8 deltas[TILE_ROWS / OAT_LANES];

	for (size_t i = 0; i < TILE_ROWS; i += OAT_LANES)
		deltas[i / OAT_LANES] = OAT_VECTOR(low + i) - OAT_VECTOR(low + i - 1);
	keep(block, index, 0, row, deltas);
	if (!field->high_bytes)
		return;
	for (size_t i = 0; i < TILE_ROWS; i += OAT_LANES) {
		oat_u32x8 minus_borrow = (oat_u32x8)(OAT_VECTOR(low + i) < OAT_VECTOR(low + i - 1));

		deltas[i / OAT_LANES] =
			((OAT_VECTOR(high + i) >> shift) - (OAT_VECTOR(high + i - 1) >> shift) + minus_borrow) & mask;
	}
	keep(block, index, 1, row, deltas);
}

OAT_VECTORISED void load_reports(struct oat_block *block, const uint8_t *const *reports)
{
	const struct oat_layout *layout = &block->stream->layout;
	size_t words = layout->size / 4;
	_Alignas(32) tile_words tile;

	for (size_t word = 0; word < words; word++)
		tile[word][OAT_LANES + TILE_ROWS - 1] = oat_load32(block->previous + 4 * word);
	for (uint32_t row = 0; row < block->rows; row += TILE_ROWS) {
		const uint8_t *rows[TILE_ROWS];

		/* Repeating the last report pads the planes with zeros. */
		for (uint32_t i = 0; i < TILE_ROWS; i++)
			rows[i] = reports[OAT_MIN(row + i, block->rows - 1)];
		for (size_t word = 0; word < words; word++)
			tile[word][OAT_LANES - 1] = tile[word][OAT_LANES + TILE_ROWS - 1];
		for (size_t i = 0; i < TILE_ROWS; i += OAT_LANES) {
			for (size_t word = 0; word < words; word += OAT_LANES)
				transpose(tile, rows + i, word, OAT_LANES + i);
		}
		for (uint32_t field = 0; field < layout->field_count; field++)
			subtract_field(block, field, row, tile);
	}
}

void oat_block_load(struct oat_block *block, const uint8_t *const *reports)
{
	memset(block->planes, 0, sizeof block->planes);
	load_reports(block, reports);
}

void oat_block_store(const struct oat_block *block, uint8_t *reports)
{
	static const uint32_t zeros[TILE_ROWS];
	const struct oat_layout *layout = &block->stream->layout;
	const uint8_t *before = block->previous;

	for (uint32_t row = 0; row < block->rows; row += TILE_ROWS) {
		size_t count = OAT_MIN(block->rows - row, (uint32_t)TILE_ROWS), size = layout->size;

		for (uint32_t index = 0; index < layout->field_count; index++) {
			struct oat_field field = layout->fields[index];
			const uint32_t *low = block->planes[index][0] ? block->planes[index][0] + row : zeros;
			const uint32_t *high = block->planes[index][1] ? block->planes[index][1] + row : zeros;
			uint64_t value = oat_field_read(&field, before);

			for (size_t i = 0; i < count; i++) {
				value += (uint64_t)high[i] << 32 | low[i];
				oat_field_write(&field, reports + i * size, value);
			}
		}
		reports += count * size;
		before = reports - size;
	}
}
