/* Finds the phases and scales of a block. Only the size of the file depends on these choices. */
#include "format/codec.h"

enum {
	LONGEST_PHASE = 16, /* groups; so that levels follow a slow drift */
	SMALL_COUNT = 16,   /* counts below this vary too much to tell phases apart */
	LOG_UNIT = 1 << 15, /* of log2, in what the top bits of a float give */
	LARGEST_SCALE = 64 << OAT_SCALE_BITS,
};

/* Padded with a leading vector, so that row -1 can be read. */
struct row_measures {
	float loads[OAT_BLOCK_ROWS]; /* the sum of a row's counters */
	float weights[OAT_BLOCK_ROWS];
	int32_t logs[OAT_LANES + OAT_BLOCK_ROWS];
	int32_t changes[OAT_BLOCK_ROWS]; /* how far a row's proportions are from the row before's */
	uint32_t plane_count;
};

bool oat_phases_list_groups(struct oat_phases *phases, uint32_t rows)
{
	uint16_t phase = 0;

	memset(phases->group_counts, 0, sizeof phases->group_counts);
	for (uint32_t row = 0; row < rows; row += OAT_LANES) {
		struct oat_group group = { (uint16_t)row, phase, phases->splits[row / OAT_LANES] };

		if (group.split > OAT_NO_SPLIT)
			return false;
		if (group.split != OAT_NO_SPLIT)
			phase++;
		phases->groups[0][phases->group_counts[0]++] = group;
		const uint32_t *scales = phases->scales + row;
		size_t list =
			oat_load64(scales) | oat_load64(scales + 2) | oat_load64(scales + 4) | oat_load64(scales + 6)
				? 1
				: OAT_IDLE_GROUPS;

		phases->groups[list][phases->group_counts[list]++] = group;
	}
	phases->phase_count = phase + 1u;
	return true;
}

/* The timestamp and the clock run even when nothing else does, so they say nothing about the load. */
static uint32_t first_load_field(const struct oat_layout *layout)
{
	return oat_layout_find(layout, "GPU_CLOCK") == OAT_TIME + 1 ? OAT_TIME + 2 : OAT_TIME + 1;
}

#define FLOATS(pointer) (*(oat_f32x8 *)(pointer))
#define INTEGERS(pointer) (*(oat_i32x8 *)(pointer))
/* Signed conversion is the fast one, and a value with its top bit set is noise here anyway. */
#define AS_FLOATS(pointer) __builtin_convertvector(INTEGERS(pointer) & INT32_MAX, oat_f32x8)

OAT_VECTORISED void measure_rows(struct row_measures *measures, const struct oat_block *block, uint32_t rows)
{
	const struct oat_layout *layout = &block->stream->layout;
	const uint32_t *planes[OAT_MAX_RAW];
	int32_t *logs = measures->logs + OAT_LANES;
	uint32_t count = 0, busy_rows = 0;
	float total = 0;

	for (uint32_t field = first_load_field(layout); field < layout->counter_count; field++) {
		if (block->planes[field][0])
			planes[count++] = block->planes[field][0];
	}
	measures->plane_count = count;
	memset(measures->loads, 0, rows * sizeof *measures->loads);
	memset(measures->changes, 0, rows * sizeof *measures->changes);
	for (uint32_t plane = 0; plane < count; plane++) {
		for (uint32_t row = 0; row < rows; row += OAT_LANES)
			FLOATS(measures->loads + row) += AS_FLOATS(planes[plane] + row);
	}
	for (uint32_t row = 1; row < rows; row++) {
		total += measures->loads[row];
		busy_rows += measures->loads[row] > 0;
	}
	float usual = total / (float)OAT_MAX(busy_rows, 1u);

	for (uint32_t row = 0; row < rows; row++)
		measures->weights[row] = usual / (measures->loads[row] + 1);
	for (uint32_t plane = 0; plane < count; plane++) {
		for (uint32_t row = 0; row < rows; row += OAT_LANES) {
			oat_f32x8 share = AS_FLOATS(planes[plane] + row) * FLOATS(measures->weights + row);

			INTEGERS(logs + row) = (oat_i32x8)(share + (float)SMALL_COUNT) >> 8;
		}
		logs[-1] = logs[0];
		for (uint32_t row = 0; row < rows; row += OAT_LANES) {
			oat_i32x8 change = INTEGERS(logs + row) - INTEGERS(logs + row - 1), sign = change >> 31;

			INTEGERS(measures->changes + row) += (change ^ sign) - sign;
		}
	}
}

/* A phase begins at a row that differs far more than most of its neighbours do. */
static uint32_t find_split(const struct row_measures *measures, uint32_t row)
{
	const int32_t *changes = measures->changes + row;
	uint32_t best = OAT_NO_SPLIT, quiet = 0;

	for (uint32_t lane = 0; lane < OAT_LANES; lane++) {
		if (measures->loads[row + lane] > 0 && (best == OAT_NO_SPLIT || changes[lane] > changes[best]))
			best = lane;
	}
	if (best == OAT_NO_SPLIT || changes[best] < (int32_t)measures->plane_count * (LOG_UNIT / 64))
		return OAT_NO_SPLIT;
	for (uint32_t lane = 0; lane < OAT_LANES; lane++)
		quiet += changes[lane] < changes[best] / 3;
	return quiet >= OAT_LANES / 2 - 1 ? best : OAT_NO_SPLIT;
}

/* A row's scale is its load against that of the phase's usual busy row. */
static void scale_phase(struct oat_phases *phases, const float *loads, uint32_t row, uint32_t end)
{
	float total = 0;
	uint32_t busy_rows = 0;

	for (uint32_t i = row; i < end; i++) {
		total += loads[i];
		busy_rows += loads[i] > 0;
	}
	float factor = busy_rows ? (float)(busy_rows << OAT_SCALE_BITS) / total : 0;

	for (uint32_t i = row; i < end; i++)
		phases->scales[i] = OAT_MIN((uint32_t)(loads[i] * factor), (uint32_t)LARGEST_SCALE) + (loads[i] > 0);
}

void oat_phases_find(struct oat_phases *phases, const struct oat_block *block)
{
	struct row_measures measures;
	uint32_t rows = oat_round_to_lanes(block->rows), start = 0;

	measure_rows(&measures, block, rows);
	for (uint32_t row = 0; row < rows; row += OAT_LANES) {
		uint32_t split = find_split(&measures, row);

		if (split == OAT_NO_SPLIT && row - start >= LONGEST_PHASE * OAT_LANES && measures.loads[row] > 0)
			split = 0;
		phases->splits[row / OAT_LANES] = split;
		if (split != OAT_NO_SPLIT) {
			scale_phase(phases, measures.loads, start, row + split);
			start = row + split;
		}
	}
	scale_phase(phases, measures.loads, start, rows);
	oat_phases_list_groups(phases, rows);
}
