/* The column codec's writer. */
#include "format/codec.h"

/* The two modes are compared on every fifth group, which does not fall in step with phases of a regular length. */
enum { SAMPLE_STEP = 5, FEWEST_SAMPLED_GROUPS = 64 };

/* One way to store a plane. */
struct attempt {
	bool scaled;
	uint32_t shift;
	oat_levels levels;
	uint32_t widths[OAT_BLOCK_GROUPS];
	oat_u32x8 residuals[OAT_BLOCK_GROUPS];
	size_t bits;
};

struct packer {
	struct oat_phases phases;
	uint32_t starts[OAT_BLOCK_GROUPS + 2]; /* the first row of each phase, then the end */
	float shares[OAT_BLOCK_GROUPS + 1];    /* turns a phase's sum into its level */

	struct attempt attempts[2];
	struct oat_bit_writer writer;
};

static void survey_phases(struct packer *packer, uint32_t rows)
{
	const struct oat_phases *phases = &packer->phases;

	packer->starts[0] = 0;
	for (uint32_t i = 0; i < phases->group_counts[0]; i++) {
		struct oat_group group = phases->groups[0][i];

		if (group.split != OAT_NO_SPLIT)
			packer->starts[group.phase + 1] = group.row + group.split;
	}
	packer->starts[phases->phase_count] = rows;
	for (uint32_t phase = 0; phase < phases->phase_count; phase++) {
		uint32_t scales = 0;

		for (uint32_t row = packer->starts[phase]; row < packer->starts[phase + 1]; row++)
			scales += phases->scales[row];
		packer->shares[phase] = scales ? (float)(1 << OAT_SCALE_BITS) / (float)scales : 0;
	}
}

/* The median of three rows, so that one short interval does not spoil a column that is otherwise constant. */
static void choose_plain_levels(const struct packer *packer, const uint32_t *plane, struct attempt *attempt)
{
	for (uint32_t phase = 0; phase < packer->phases.phase_count; phase++) {
		uint32_t start = packer->starts[phase], rows = packer->starts[phase + 1] - start;
		uint32_t a = plane[start + rows / 4], b = plane[start + rows / 2], c = plane[start + rows * 3 / 4];

		attempt->levels[phase] = OAT_MAX(OAT_MIN(a, b), OAT_MIN(OAT_MAX(a, b), c));
	}
	attempt->scaled = false;
	attempt->shift = 0;
}

/* Levels need be no finer than the noise around them, which the plain attempt has measured. */
OAT_INLINE void choose_scaled_levels(const struct packer *packer, const uint32_t *plane, uint32_t step,
				     struct attempt *attempt)
{
	const struct attempt *plain = &packer->attempts[0];
	uint32_t count = packer->phases.phase_count, bits = 0, noisy_groups = 0, narrowest = 32;

	for (uint32_t phase = 0; phase < count; phase++) {
		uint32_t start = packer->starts[phase];
		int64_t total = (int64_t)oat_lanes_sum(plane + start, packer->starts[phase + 1] - start);

		attempt->levels[phase] = (uint32_t)(int64_t)((float)total * packer->shares[phase] + 0.5f);
		bits |= attempt->levels[phase];
	}
	for (uint32_t i = 0; i < packer->phases.group_counts[0]; i += step) {
		noisy_groups += plain->widths[i] != 0;
		narrowest = OAT_MIN(narrowest, plain->widths[i] - 1);
	}
	uint32_t noise = OAT_MIN((uint32_t)plain->bits / step / OAT_MAX(noisy_groups, 1u), narrowest + 3);
	uint32_t shift = OAT_MAX(OAT_MAX(noise, 6u) - 6, OAT_MAX(oat_bit_width(bits), 20u) - 20);

	for (uint32_t phase = 0; phase < count; phase++)
		attempt->levels[phase] = (attempt->levels[phase] + (1u << shift >> 1)) >> shift;
	attempt->scaled = true;
	attempt->shift = shift;
}

OAT_INLINE void subtract_prediction(const struct oat_phases *phases, const uint32_t *plane, struct attempt *attempt,
				    bool scaled, uint32_t step)
{
	struct oat_predictor predictor;
	size_t bits = 0;

	oat_predictor_init(&predictor, attempt->levels, phases->phase_count, scaled, attempt->shift);
	for (size_t i = 0, count = phases->group_counts[scaled]; i < count; i += step) {
		struct oat_group group = phases->groups[scaled][i];
		oat_u32x8 residual;

		oat_predict(phases, group, &predictor, scaled, predictor.right, &residual);
		residual -= OAT_VECTOR(plane + group.row);
		attempt->residuals[i] = residual = OAT_ZIGZAG(residual);
		bits += attempt->widths[i] = oat_bit_width(oat_lanes_or(&residual));
	}
	attempt->bits = bits * step;
}

OAT_INLINE bool is_zero_when_idle(const struct oat_phases *phases, const uint32_t *plane)
{
	oat_u32x8 strays = { 0 };

	for (uint32_t i = 0; i < phases->group_counts[OAT_IDLE_GROUPS]; i++)
		strays |= OAT_VECTOR(plane + phases->groups[OAT_IDLE_GROUPS][i].row);
	return !oat_lanes_or(&strays);
}

OAT_VECTORISED void pack_plane(struct packer *packer, const uint32_t *plane)
{
	const struct oat_phases *phases = &packer->phases;
	struct attempt *best = &packer->attempts[0], *scaled = &packer->attempts[1];
	uint32_t step = phases->group_counts[1] < FEWEST_SAMPLED_GROUPS ? 1 : SAMPLE_STEP;

	choose_plain_levels(packer, plane, best);
	subtract_prediction(phases, plane, best, false, step);
	if (best->bits && is_zero_when_idle(phases, plane)) {
		choose_scaled_levels(packer, plane, step, scaled);
		subtract_prediction(phases, plane, scaled, true, step);
		/* Each bit of width costs eight; the rest is what is saved on levels and on the widths themselves. */
		if (scaled->bits * OAT_LANES < best->bits * OAT_LANES + scaled->shift * phases->phase_count +
						       2 * (phases->group_counts[0] - phases->group_counts[1]))
			best = scaled;
	}
	if (step > 1 && best->scaled)
		subtract_prediction(phases, plane, best, true, 1);
	else if (step > 1)
		subtract_prediction(phases, plane, best, false, 1);
	uint32_t mode = best->scaled ? OAT_PLANE_SCALED : OAT_PLANE_LEVELS, groups = phases->group_counts[best->scaled];

	*packer->writer.control++ = (uint8_t)(mode | best->shift << OAT_MODE_BITS);
	oat_put_sequence(&packer->writer, best->levels, phases->phase_count);
	oat_put_sequence(&packer->writer, best->widths, groups);
	struct oat_bit_writer writer = packer->writer;

	for (uint32_t i = 0; i < groups; i++)
		oat_put_group(&writer, &best->residuals[i], best->widths[i]);
	packer->writer = writer;
}

bool oat_pack_block(const struct oat_block *block, struct oat_arena *arena, struct oat_packed *packed)
{
	const struct oat_layout *layout = &block->stream->layout;
	uint32_t rows = oat_round_to_lanes(block->rows), planes = 1;

	for (uint32_t field = 0; field < layout->field_count; field++)
		planes += (block->planes[field][0] ? 1u : 0) + (block->planes[field][1] ? 1u : 0);
	/* At worst a plane takes a word for each row, each level and each width, plus padding. */
	size_t words = (size_t)planes * (rows + rows / 4 + 4 * OAT_SEQUENCE_STEP) + 2 * OAT_LANES;
	struct packer *packer = oat_arena_raw(arena, sizeof *packer);

	packed->words = oat_arena_raw(arena, words * sizeof(uint32_t));
	packed->control = oat_arena_raw(arena, words / OAT_SEQUENCE_STEP + 2 * layout->field_count);
	if (!packer || !packed->words || !packed->control)
		return false;
	memset(packed->words, 0, sizeof(oat_u32x8));
	packer->writer = (struct oat_bit_writer){ packed->control, (oat_u32x8 *)packed->words, 0 };
	oat_phases_find(&packer->phases, block);
	survey_phases(packer, rows);
	oat_put_sequence(&packer->writer, packer->phases.splits, rows / OAT_LANES);
	oat_put_sequence(&packer->writer, packer->phases.scales, rows);
	for (uint32_t field = 0; field < layout->field_count; field++) {
		for (unsigned half = 0; half <= (layout->fields[field].high_bytes != 0); half++) {
			if (block->planes[field][half])
				pack_plane(packer, block->planes[field][half]);
			else
				*packer->writer.control++ = OAT_PLANE_ZERO;
		}
	}
	packed->control_size = (size_t)(packer->writer.control - packed->control);
	packed->words_size = oat_bits_size(packer->writer.bit);
	memset(packed->words + packed->words_size - sizeof(oat_u32x8), 0, sizeof(oat_u32x8));
	return true;
}
