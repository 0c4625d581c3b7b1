/* One row for each context, in the order in which they first ran. */
#include <stdlib.h>

#include "analyzer/ledger.h"
#include "analyzer/view.h"
#include "base/names.h"

static const struct oatrace_column keys[] = { OAT_CONTEXT_KEY, OAT_FLAGS_KEY };

struct context {
	uint64_t id, flags;
};

struct contexts {
	struct oat_names ids;
	OAT_ARRAY(struct context) list;
	struct oat_ledger sums; /* only as many counters as the layout has */
	struct context *latest; /* NULL if the latest run was not of a wanted context */
	uint64_t accounted_to;
};

static enum oatrace_status begin(struct oat_scene *scene, struct oatrace_error *err)
{
	struct contexts *contexts = scene->state;

	(void)err;
	contexts->sums.record_size = scene->stream->layout.counter_count * sizeof(uint64_t);
	return OATRACE_OK;
}

static enum oatrace_status find_context(struct oat_scene *scene, uint64_t id, uint32_t *found,
					struct oatrace_error *err)
{
	struct contexts *contexts = scene->state;
	size_t number;

	if (!oat_names_add(&contexts->ids, &id, sizeof id, &number))
		return oat_no_memory(err);
	if (number == OAT_MAX_CONTEXTS)
		return oat_fail(err, OATRACE_ERR_LIMIT,
				"%s has more than %d contexts; use --by span, or --from and --to",
				scene->file->input.name, OAT_MAX_CONTEXTS);
	if (number == contexts->list.count && !OAT_PUSH(contexts->list, (struct context){ .id = id }))
		return oat_no_memory(err);
	*found = (uint32_t)number;
	return OATRACE_OK;
}

static uint64_t flag_gap_before(struct oat_scene *scene, uint64_t time)
{
	struct contexts *contexts = scene->state;
	uint64_t flag = time > OAT_MAX(contexts->accounted_to, scene->from) ? OATRACE_FLAG_GAP : 0;

	if (contexts->latest)
		contexts->latest->flags |= flag;
	return flag;
}

static enum oatrace_status add_block(struct oat_scene *scene, const struct oat_block *block,
				     struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct contexts *contexts = scene->state;
	struct oat_sums sums;

	(void)emitter;
	for (size_t i = 0; i < block->runs.count; i++) {
		const struct oat_run *run = &block->runs.items[i];

		if (!oat_run_is_seen(scene, block, run))
			continue;
		uint64_t flags =
			flag_gap_before(scene, block->ticks[run->row]) | (run->bridged ? OATRACE_FLAG_BRIDGED : 0u);

		contexts->accounted_to = block->ticks[run->row + run->rows];
		contexts->latest = NULL;
		if (!oat_scene_wants(scene, run->context))
			continue;
		uint32_t number;

		OAT_TRY(find_context(scene, run->context, &number, err));
		contexts->latest = &contexts->list.items[number];
		contexts->latest->flags |= flags;
		OAT_TRY(oat_ledger_get(&contexts->sums, number, &sums, err));
		oat_sum_window(&sums, block, run, scene->from, scene->to);
		OAT_TRY(oat_ledger_put(&contexts->sums, number, &sums, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct contexts *contexts = scene->state;
	uint64_t estimate = scene->to - scene->from < scene->stream->period ? OATRACE_FLAG_ESTIMATE : 0;
	struct oat_sums sums;

	flag_gap_before(scene, scene->end);
	for (uint32_t i = 0; i < contexts->list.count; i++) {
		const struct context *context = &contexts->list.items[i];
		struct oatrace_cell cells[] = { oatrace_integer_cell(context->id),
						oatrace_integer_cell(context->flags | estimate) };

		OAT_TRY(oat_ledger_get(&contexts->sums, i, &sums, err));
		OAT_TRY(oat_emit(emitter, cells, &sums, oat_percent(scene->covered, scene->end - scene->from), err));
	}
	return OATRACE_OK;
}

static void free_contexts(struct oat_scene *scene)
{
	struct contexts *contexts = scene->state;

	oat_names_free(&contexts->ids);
	oat_ledger_free(&contexts->sums);
	free(contexts->list.items);
}

const struct oat_view oat_context_view = {
	.name = "context",
	.keys = keys,
	.key_count = OAT_COUNT(keys),
	.takes_runs_whole = true,
	.joins_passes = true,
	.identity_count = 1,
	.state_size = sizeof(struct contexts),
	.begin = begin,
	.in_order = add_block,
	.end = end,
	.free = free_contexts,
};
