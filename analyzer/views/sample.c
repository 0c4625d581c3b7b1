/* One row for each interval between two reports, and one without values for each gap. */
#include "analyzer/view.h"

static const struct oatrace_column keys[] = { OAT_CONTEXT_KEY, OAT_TIME_KEYS };

static enum oatrace_status emit_gap(const struct oat_scene *scene, uint64_t start, uint64_t end,
				    struct oat_emitter *emitter, struct oatrace_error *err)
{
	start = OAT_MAX(start, scene->from);
	if (end <= start)
		return OATRACE_OK;
	struct oatrace_cell cells[] = { oatrace_integer_cell(OATRACE_CONTEXT_UNKNOWN), oat_time_cell(scene, start),
					oat_time_cell(scene, end), oatrace_integer_cell(OATRACE_FLAG_GAP) };

	return oat_emit(emitter, cells, NULL, 0, err);
}

static enum oatrace_status pass_on_time(struct oat_scene *scene, const struct oat_block *block,
					struct oat_emitter *emitter, struct oatrace_error *err)
{
	uint64_t *accounted_to = scene->state;

	(void)err;
	*oat_emitter_memo(emitter) = *accounted_to;
	for (size_t i = block->runs.count; i--;) {
		const struct oat_run *run = &block->runs.items[i];

		if (oat_run_is_seen(scene, block, run)) {
			*accounted_to = block->ticks[run->row + run->rows];
			break;
		}
	}
	return OATRACE_OK;
}

/* An interval that the window cuts. */
static enum oatrace_status emit_part(const struct oat_scene *scene, const struct oat_block *block,
				     const struct oat_run *run, uint32_t row, struct oat_emitter *emitter,
				     struct oatrace_error *err)
{
	struct oat_run one = { row, 1, run->context, run->bridged };
	struct oat_sums sums = { 0 };
	struct oatrace_cell cells[] = {
		oatrace_integer_cell(run->context), oat_time_cell(scene, OAT_MAX(block->ticks[row], scene->from)),
		oat_time_cell(scene, OAT_MIN(block->ticks[row + 1], scene->to)),
		oatrace_integer_cell(OATRACE_FLAG_ESTIMATE | (run->bridged ? OATRACE_FLAG_BRIDGED : 0u))
	};

	oat_sum_window(&sums, block, &one, scene->from, scene->to);
	return oat_emit(emitter, cells, &sums, 100, err);
}

static enum oatrace_status emit_run(const struct oat_scene *scene, const struct oat_block *block,
				    const struct oat_run *run, struct oat_emitter *emitter, struct oatrace_error *err)
{
	uint32_t first = oat_first_row_from(block, run->row, run->row + run->rows, scene->from);
	uint32_t end = oat_first_row_from(block, first, run->row + run->rows, scene->to);
	bool ends_in_part = end > first && block->ticks[end] > scene->to;

	if (first > run->row && block->ticks[first] > scene->from)
		OAT_TRY(emit_part(scene, block, run, first - 1, emitter, err));
	end -= ends_in_part;
	for (uint32_t row = first; row <= end; row++) {
		if (row == end || (block->ticks[row] == block->ticks[row + 1] && oat_block_is_duplicate(block, row))) {
			OAT_TRY(oat_emit_samples(emitter, scene, block, run, first, row, err));
			first = row + 1;
		}
	}
	return ends_in_part ? emit_part(scene, block, run, end, emitter, err) : OATRACE_OK;
}

static enum oatrace_status emit_block(const struct oat_scene *scene, const struct oat_block *block,
				      struct oat_emitter *emitter, struct oatrace_error *err)
{
	uint64_t accounted_to = *oat_emitter_memo(emitter);

	for (size_t i = 0; i < block->runs.count; i++) {
		const struct oat_run *run = &block->runs.items[i];

		if (!oat_run_is_seen(scene, block, run))
			continue;
		OAT_TRY(emit_gap(scene, accounted_to, block->ticks[run->row], emitter, err));
		accounted_to = block->ticks[run->row + run->rows];
		if (oat_scene_wants(scene, run->context))
			OAT_TRY(emit_run(scene, block, run, emitter, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	return emit_gap(scene, *(const uint64_t *)scene->state, scene->end, emitter, err);
}

const struct oat_view oat_sample_view = {
	.name = "sample",
	.keys = keys,
	.key_count = OAT_COUNT(keys),
	.state_size = sizeof(uint64_t),
	.in_order = pass_on_time,
	.in_parallel = emit_block,
	.end = end,
};
