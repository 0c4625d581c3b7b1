#include "analyzer/sweep.h"

#include <stdlib.h>

#include "format/feed.h"

void oat_sweep_free(struct oat_sweep *sweep)
{
	free(sweep->readings.items);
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
	if (sweep->unused.count) {
		*reading = sweep->unused.items[--sweep->unused.count];
		sweep->readings.items[*reading] = sweep->total;
		return OATRACE_OK;
	}
	*reading = (uint32_t)sweep->readings.count;
	if (*reading == OAT_MAX_OPEN)
		return oat_fail(err, OATRACE_ERR_LIMIT, "%s: more than %d ranges are open at once; is an end missing?",
				scene->file->input.name, OAT_MAX_OPEN);
	return OAT_RESERVE(sweep->unused, *reading + 1) && OAT_PUSH(sweep->readings, sweep->total) ? OATRACE_OK
												   : oat_no_memory(err);
}

void oat_sweep_end(struct oat_sweep *sweep, const struct oat_scene *scene, uint32_t reading, struct oat_gathered *since)
{
	*since = sweep->total;
	oat_gathered_subtract(since, &sweep->readings.items[reading], scene);
	sweep->unused.items[sweep->unused.count++] = reading;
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
