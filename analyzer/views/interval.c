/* One row for each window of a fixed length. Windows that lie wholly inside a block are left to run in parallel. */
#include "analyzer/view.h"

static const struct oatrace_column keys[] = { OAT_TIME_KEYS };

struct windows {
	uint64_t number; /* of the one that is open */
	struct oat_gathered open;
};

enum { FIRST_INNER, END_OF_INNER };

static uint64_t edge_ns(const struct oat_scene *scene, uint64_t number)
{
	oat_u128 ns = (oat_u128)number * scene->interval_ns + scene->options->from_ns;

	return ns >> 64 ? UINT64_MAX : (uint64_t)ns;
}

static uint64_t edge(const struct oat_scene *scene, uint64_t number)
{
	return OAT_MAX(oat_scene_ticks(scene, edge_ns(scene, number)), scene->from);
}

static enum oatrace_status begin(struct oat_scene *scene, struct oatrace_error *err)
{
	if (oat_scale(scene->interval_ns, scene->stream->oa_hz, OAT_NS_PER_S))
		return OATRACE_OK;
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "the interval is shorter than a tick of the timestamp, %s",
			oatrace_time_phrase(oat_ticks_to_ns(scene->stream, 1) + 1).text);
}

static enum oatrace_status emit_whole(const struct oat_scene *scene, uint64_t number,
				      const struct oat_gathered *gathered, struct oat_emitter *emitter,
				      struct oatrace_error *err)
{
	struct oatrace_cell cells[] = { oatrace_integer_cell(edge_ns(scene, number)),
					oatrace_integer_cell(edge_ns(scene, number + 1)), oatrace_integer_cell(0) };

	return oat_emit_window(emitter, scene, cells, &cells[2], gathered,
			       edge(scene, number + 1) - edge(scene, number), err);
}

/* The window that holds the tick before a time. */
static uint64_t window_before(const struct oat_scene *scene, uint64_t time)
{
	return time > scene->from
		       ? (oat_ticks_to_ns(scene->stream, time - 1 - scene->origin) - scene->options->from_ns) /
				 scene->interval_ns
		       : 0;
}

static enum oatrace_status join_neighbours(struct oat_scene *scene, const struct oat_block *block,
					   struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct windows *windows = scene->state;
	uint64_t *memo = oat_emitter_memo(emitter),
		 last = window_before(scene, OAT_MIN(block->ticks[block->rows], scene->to));

	memo[FIRST_INNER] = windows->number + 1;
	memo[END_OF_INNER] = last;
	if (last > windows->number) {
		oat_gather(&windows->open, scene, block, edge(scene, windows->number),
			   edge(scene, windows->number + 1));
		OAT_TRY(emit_whole(scene, windows->number, &windows->open, emitter, err));
		*windows = (struct windows){ .number = last };
	}
	oat_gather(&windows->open, scene, block, edge(scene, windows->number), scene->to);
	return OATRACE_OK;
}

static enum oatrace_status emit_inner_windows(const struct oat_scene *scene, const struct oat_block *block,
					      struct oat_emitter *emitter, struct oatrace_error *err)
{
	const uint64_t *memo = oat_emitter_memo(emitter);

	for (uint64_t number = memo[FIRST_INNER]; number < memo[END_OF_INNER]; number++) {
		struct oat_gathered gathered = { 0 };

		oat_gather(&gathered, scene, block, edge(scene, number), edge(scene, number + 1));
		OAT_TRY(emit_whole(scene, number, &gathered, emitter, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct windows *windows = scene->state;

	for (; windows->number < window_before(scene, scene->end);
	     *windows = (struct windows){ .number = windows->number + 1 })
		OAT_TRY(emit_whole(scene, windows->number, &windows->open, emitter, err));
	struct oatrace_cell cells[] = { oatrace_integer_cell(edge_ns(scene, windows->number)), oat_end_cell(scene),
					oatrace_integer_cell(0) };

	if (scene->end <= scene->from)
		return OATRACE_OK;
	return oat_emit_window(emitter, scene, cells, &cells[2], &windows->open,
			       scene->end - edge(scene, windows->number), err);
}

const struct oat_view oat_interval_view = {
	.name = "interval",
	.keys = keys,
	.key_count = OAT_COUNT(keys),
	.joins_passes = true,
	.state_size = sizeof(struct windows),
	.begin = begin,
	.in_order = join_neighbours,
	.in_parallel = emit_inner_windows,
	.end = end,
};
