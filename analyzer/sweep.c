#include "analyzer/sweep.h"

#include <stdlib.h>

#include "format/feed.h"

void oat_sweep_free(struct oat_sweep *sweep)
{
	oat_ledger_free(&sweep->readings);
	free(sweep->unused.items);
}

bool oat_sweep_to(struct oat_sweep *sweep, const struct oat_scene *scene, const struct oat_block *block, uint64_t time)
{
	uint64_t from = OAT_MAX(sweep->time, scene->from), to = OAT_MAX(OAT_MIN(time, scene->to), from);

	if (!block) {
		sweep->time = OAT_MAX(OAT_MIN(to, scene->end), from);
		return true;
	}
	oat_gather(&sweep->total, scene, block, from, to);
	sweep->time = OAT_MAX(OAT_MIN(to, block->ticks[block->rows]), from);
	return to <= block->ticks[block->rows];
}

enum oatrace_status oat_sweep_begin(struct oat_sweep *sweep, const struct oat_scene *scene, uint32_t *reading,
				    struct oatrace_error *err)
{
	*reading = sweep->unused.count ? sweep->unused.items[--sweep->unused.count] : sweep->reading_count++;
	if (*reading == OAT_MAX_OPEN)
		return oat_fail(err, OATRACE_ERR_LIMIT, "%s: more than %d ranges are open at once; is an end missing?",
				scene->file->input.name, OAT_MAX_OPEN);
	if (!OAT_RESERVE(sweep->unused, sweep->reading_count))
		return oat_no_memory(err);
	sweep->readings.record_size = oat_gathered_size(scene);
	return oat_ledger_put(&sweep->readings, *reading, &sweep->total, err);
}

enum oatrace_status oat_sweep_end(struct oat_sweep *sweep, const struct oat_scene *scene, uint32_t reading,
				  struct oat_gathered *since, struct oatrace_error *err)
{
	struct oat_gathered earlier;

	OAT_TRY(oat_ledger_get(&sweep->readings, reading, &earlier, err));
	*since = sweep->total;
	oat_gathered_subtract(since, &earlier, scene);
	sweep->unused.items[sweep->unused.count++] = reading;
	return OATRACE_OK;
}

enum oatrace_status oat_scene_clock(const struct oat_scene *scene, oat_correlations *correlations,
				    struct oat_clock *clock, struct oatrace_error *err)
{
	OAT_TRY(oat_file_correlations(scene->file, scene->stream_index, correlations, err));
	*clock = oat_clock_of(scene->stream, correlations->items, correlations->count);
	if (clock->count)
		return OATRACE_OK;
	return oat_fail(err, OATRACE_ERR_LOST,
			"%s has no clock correlation left, so CPU times cannot be placed; use another view",
			scene->file->input.name);
}
