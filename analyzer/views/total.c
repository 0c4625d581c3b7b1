/* One row for the whole window. */
#include "analyzer/view.h"

static const struct oatrace_column keys[] = { OAT_TIME_KEYS };

static enum oatrace_status add_block(struct oat_scene *scene, const struct oat_block *block,
				     struct oat_emitter *emitter, struct oatrace_error *err)
{
	(void)emitter;
	(void)err;
	oat_gather(scene->state, scene, block, scene->from, scene->to);
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct oatrace_cell cells[] = { oatrace_integer_cell(scene->options->from_ns), oat_end_cell(scene),
					oatrace_integer_cell(0) };

	return oat_emit_window(emitter, scene, cells, &cells[2], scene->state, scene->end - scene->from, err);
}

const struct oat_view oat_total_view = {
	.name = "total",
	.keys = keys,
	.key_count = OAT_COUNT(keys),
	.takes_runs_whole = true,
	.joins_passes = true,
	.state_size = sizeof(struct oat_gathered),
	.in_order = add_block,
	.end = end,
};
