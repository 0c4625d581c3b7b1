/*
 * One row for each unbroken run of one context. Only a block's first and last spans involve its neighbours, so those
 * between are left to run in parallel.
 */
#include "analyzer/view.h"

static const struct oatrace_column keys[] = { OAT_CONTEXT_KEY, OAT_TIME_KEYS };

struct span {
	bool is_open;
	uint64_t context, start, end, flags;
	struct oat_sums sums;
};

static uint64_t start_of(const struct oat_scene *scene, const struct oat_block *block, size_t run)
{
	return OAT_MAX(block->ticks[block->runs.items[run].row], scene->from);
}

static uint64_t end_of(const struct oat_scene *scene, const struct oat_block *block, size_t run)
{
	return OAT_MIN(block->ticks[block->runs.items[run].row + block->runs.items[run].rows], scene->to);
}

/* `next` is when accounted time goes on. */
static enum oatrace_status close_span(const struct oat_scene *scene, struct span *span, uint64_t next,
				      struct oat_emitter *emitter, struct oatrace_error *err)
{
	if (!span->is_open || !oat_scene_wants(scene, span->context))
		return OATRACE_OK;
	if (((scene->options->from_ns && span->start == scene->from) || span->end == scene->to) &&
	    span->end - span->start < scene->stream->period)
		span->flags |= OATRACE_FLAG_ESTIMATE;
	struct oatrace_cell cells[] = {
		oatrace_integer_cell(span->context), oat_time_cell(scene, span->start), oat_time_cell(scene, span->end),
		oatrace_integer_cell(span->flags | (next > span->end ? OATRACE_FLAG_GAP : 0u))
	};

	return oat_emit(emitter, cells, &span->sums, 100, err);
}

static void open_span(const struct oat_scene *scene, struct span *span, const struct oat_block *block, size_t run,
		      uint64_t accounted_to)
{
	span->is_open = true;
	span->context = block->runs.items[run].context;
	span->start = span->end = start_of(scene, block, run);
	span->flags = span->start > OAT_MAX(accounted_to, scene->from) ? OATRACE_FLAG_GAP : 0;
	memset(span->sums.raw, 0, scene->stream->layout.counter_count * sizeof *span->sums.raw);
}

/* Adds runs while they belong to the span, and gives the first that does not. */
static size_t extend_span(const struct oat_scene *scene, struct span *span, const struct oat_block *block, size_t run)
{
	for (; run < block->runs.count; run++) {
		const struct oat_run *next = &block->runs.items[run];

		if (!oat_run_is_seen(scene, block, next))
			continue;
		if (!span->is_open || next->context != span->context || start_of(scene, block, run) != span->end)
			break;
		span->end = end_of(scene, block, run);
		span->flags |= next->bridged ? OATRACE_FLAG_BRIDGED : 0u;
		if (oat_scene_wants(scene, span->context))
			oat_sum_window(&span->sums, block, next, scene->from, scene->to);
	}
	return run;
}

/* The first run of the block's last span, which is no earlier than `first`, and the end of the span before it. */
static size_t find_last_span(const struct oat_scene *scene, const struct oat_block *block, size_t first,
			     uint64_t *accounted_to)
{
	size_t last = block->runs.count;

	for (size_t run = block->runs.count; run-- > first;) {
		if (!oat_run_is_seen(scene, block, &block->runs.items[run]))
			continue;
		if (last < block->runs.count && (block->runs.items[run].context != block->runs.items[last].context ||
						 end_of(scene, block, run) != start_of(scene, block, last))) {
			*accounted_to = end_of(scene, block, run);
			break;
		}
		last = run;
	}
	return last;
}

enum { FIRST_RUN, LAST_RUN, ACCOUNTED_TO };

static enum oatrace_status join_neighbours(struct oat_scene *scene, const struct oat_block *block,
					   struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct span *span = scene->state;
	uint64_t *memo = oat_emitter_memo(emitter);
	size_t first = extend_span(scene, span, block, 0);
	uint64_t accounted_to = memo[ACCOUNTED_TO] = span->end;

	memo[FIRST_RUN] = memo[LAST_RUN] = first;
	if (first == block->runs.count)
		return OATRACE_OK;
	OAT_TRY(close_span(scene, span, start_of(scene, block, first), emitter, err));
	size_t last = memo[LAST_RUN] = find_last_span(scene, block, first, &accounted_to);

	open_span(scene, span, block, last, accounted_to);
	extend_span(scene, span, block, last);
	return OATRACE_OK;
}

static enum oatrace_status emit_inner_spans(const struct oat_scene *scene, const struct oat_block *block,
					    struct oat_emitter *emitter, struct oatrace_error *err)
{
	const uint64_t *memo = oat_emitter_memo(emitter);
	struct span span;

	span.end = memo[ACCOUNTED_TO];
	for (size_t run = memo[FIRST_RUN]; run < memo[LAST_RUN];) {
		open_span(scene, &span, block, run, span.end);
		run = extend_span(scene, &span, block, run);
		OAT_TRY(close_span(scene, &span, start_of(scene, block, run), emitter, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	return close_span(scene, scene->state, scene->end, emitter, err);
}

const struct oat_view oat_span_view = {
	.name = "span",
	.keys = keys,
	.key_count = OAT_COUNT(keys),
	.takes_runs_whole = true,
	.state_size = sizeof(struct span),
	.in_order = join_neighbours,
	.in_parallel = emit_inner_spans,
	.end = end,
};
