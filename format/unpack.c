/* The column codec's reader. */
#include "format/codec.h"

OAT_INLINE void add_residuals(const struct oat_phases *phases, struct oat_bit_reader *reader,
			      const struct oat_predictor *predictor, const uint32_t *widths, bool scaled,
			      uint32_t *plane)
{
	const struct oat_group *groups = phases->groups[scaled];
	const oat_u32x8 *words = reader->words;
	size_t bit = reader->bit, count = phases->group_counts[scaled];
	uint32_t right = predictor->right;

	for (size_t i = 0; i < count; i++) {
		struct oat_group group = groups[i];
		uint32_t width = widths[i];
		oat_u32x8 prediction, residual;

		oat_predict(phases, group, predictor, scaled, right, &prediction);
		oat_get_group(words, bit, width, &residual);
		OAT_VECTOR(plane + group.row) = prediction - OAT_UNZIGZAG(residual);
		bit += width;
	}
	reader->bit = bit;
}

OAT_VECTORISED bool unpack_plane(const struct oat_phases *phases, struct oat_bit_reader *reader, bool scaled,
				 uint32_t shift, uint32_t *plane)
{
	struct oat_predictor predictor;
	uint32_t widths[OAT_BLOCK_GROUPS], groups = phases->group_counts[scaled], widest = 0, bits = 0;
	oat_levels levels;

	if (!oat_get_sequence(reader, levels, phases->phase_count) || !oat_get_sequence(reader, widths, groups))
		return false;
	for (uint32_t i = 0; i < groups; i++) {
		widest = OAT_MAX(widest, widths[i]);
		bits += widths[i];
	}
	if (widest > 32 || reader->bit + bits > reader->bit_count)
		return false;
	oat_predictor_init(&predictor, levels, phases->phase_count, scaled, shift);
	if (!scaled) {
		add_residuals(phases, reader, &predictor, widths, false, plane);
		return true;
	}
	add_residuals(phases, reader, &predictor, widths, true, plane);
	for (size_t i = 0, count = phases->group_counts[OAT_IDLE_GROUPS]; i < count; i++)
		OAT_VECTOR(plane + phases->groups[OAT_IDLE_GROUPS][i].row) = (oat_u32x8){ 0 };
	return true;
}

static bool read_plane(struct oat_block *block, uint32_t field, unsigned half, const struct oat_phases *phases,
		       struct oat_bit_reader *reader)
{
	if (reader->control == reader->control_end)
		return false;
	uint32_t head = *reader->control++, mode = head % (1 << OAT_MODE_BITS), shift = head >> OAT_MODE_BITS;

	if (mode == OAT_PLANE_ZERO)
		return true;
	uint32_t *plane = block->planes[field][half] = oat_block_plane(block, field, half);

	if (mode > OAT_PLANE_SCALED || shift > 31 ||
	    !unpack_plane(phases, reader, mode == OAT_PLANE_SCALED, shift, plane))
		return false;
	memset(plane + block->rows, 0, (oat_round_to_lanes(block->rows) - block->rows) * sizeof *plane);
	return true;
}

bool oat_unpack_block(struct oat_block *block, const struct oat_packed *packed)
{
	const struct oat_layout *layout = &block->stream->layout;
	uint32_t rows = oat_round_to_lanes(block->rows);
	struct oat_phases phases;

	if (packed->words_size < oat_bits_size(0) || !packed->control_size)
		return false;
	struct oat_bit_reader reader = { packed->control, packed->control + packed->control_size,
					 (const oat_u32x8 *)packed->words, 0,
					 (packed->words_size / sizeof(oat_u32x8) - 1) * 32 - 1 };

	memset(block->planes, 0, sizeof block->planes);
	if (!oat_get_sequence(&reader, phases.splits, rows / OAT_LANES) ||
	    !oat_get_sequence(&reader, phases.scales, rows) || !oat_phases_list_groups(&phases, rows))
		return false;
	for (uint32_t field = 0; field < layout->field_count; field++) {
		if (!read_plane(block, field, 0, &phases, &reader) ||
		    (layout->fields[field].high_bytes && !read_plane(block, field, 1, &phases, &reader)))
			return false;
	}
	return true;
}
