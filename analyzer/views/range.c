/* One row for each range of a file, in the file's order. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/reorder.h"
#include "analyzer/sweep.h"
#include "format/ranges.h"

static const struct oatrace_column keys[] = { OAT_KEY("range", OATRACE_TEXT, NULL, "The range's name"), OAT_TIME_KEYS };

enum { ENGINE_TIMESTAMP_BITS = 36 };

struct ranges {
	struct oat_ranges file;
	uint32_t *by_start, *by_end; /* places in the file */
	uint32_t *readings;
	size_t started, ended;
	uint64_t outside;
	struct oat_sweep sweep;
	struct oat_reorder reorder;
};

static int64_t signed_difference(uint64_t later, uint64_t earlier)
{
	return (int64_t)((later - earlier) << (64 - ENGINE_TIMESTAMP_BITS)) >> (64 - ENGINE_TIMESTAMP_BITS);
}

static uint64_t engine_to_ticks(const struct oat_stream *stream, const struct oat_correlation *anchor, int64_t since)
{
	uint64_t apart = oat_scale((uint64_t)__builtin_llabs(since), stream->oa_hz, stream->cs_hz);

	return since < 0 ? anchor->ticks - OAT_MIN(apart, anchor->ticks) : anchor->ticks + apart;
}

/* Mesa's timestamps wrap about hourly. The first is put inside the recording if it can be, and the rest follow it. */
static void place_engine_times(const struct oat_scene *scene, const struct oat_clock *clock)
{
	struct ranges *ranges = scene->state;
	const struct oat_correlation *anchor = clock->points;
	uint64_t before = ranges->file.list.items->start;
	int64_t since = (int64_t)((before - anchor->cs_ticks) & oat_mask(ENGINE_TIMESTAMP_BITS));

	if (engine_to_ticks(scene->stream, anchor, since) > clock->points[clock->count - 1].ticks)
		since = signed_difference(before, anchor->cs_ticks);
	for (struct oat_range *range = ranges->file.list.items;
	     range < ranges->file.list.items + ranges->file.list.count; range++) {
		int64_t length = signed_difference(range->end, range->start);

		since += signed_difference(range->start, before);
		before = range->start;
		range->start = engine_to_ticks(scene->stream, anchor, since);
		range->end = engine_to_ticks(scene->stream, anchor, since + OAT_MAX(length, 0));
	}
}

static uint64_t edge(const struct oat_scene *scene, uint32_t place, bool is_end)
{
	const struct oat_ranges *file = &((const struct ranges *)scene->state)->file;
	uint64_t time = is_end ? file->list.items[place].end : file->list.items[place].start;

	return file->is_intel_measure ? time : oat_scene_ticks(scene, time);
}

/* A merge sort, because qsort() passes no context and these are mostly in order already. */
static void sort_places(const struct oat_range *list, bool by_end, uint32_t *places, uint32_t *spare, size_t count)
{
#define TIME(place) (by_end ? list[place].end : list[place].start)
	size_t half = count / 2;

	if (!half)
		return;
	sort_places(list, by_end, places, spare, half);
	sort_places(list, by_end, places + half, spare, count - half);
	if (TIME(places[half - 1]) <= TIME(places[half]))
		return;
	memcpy(spare, places, half * sizeof *places);
	for (size_t left = 0, right = half, out = 0; left < half; out++)
		places[out] =
			right < count && TIME(places[right]) < TIME(spare[left]) ? places[right++] : spare[left++];
#undef TIME
}

static enum oatrace_status read_file(struct oat_scene *scene, struct oatrace_error *err)
{
	struct ranges *ranges = scene->state;
	oat_correlations correlations = { 0 };
	struct oat_clock clock;
	struct oat_input input;
	enum oatrace_status status = oat_input_open(&input, scene->options->ranges, err);

	if (status == OATRACE_OK)
		status = oat_ranges_read(&ranges->file, &input, err);
	if (status == OATRACE_OK && ranges->file.foreign_lines)
		oat_note(&scene->options->notes, "%s: skipped %" PRIu64 " lines without times", input.name,
			 ranges->file.foreign_lines);
	oat_input_close(&input);
	if (status != OATRACE_OK || !ranges->file.is_intel_measure || !ranges->file.list.count)
		return status;
	status = oat_scene_clock(scene, &correlations, &clock, err);
	if (status == OATRACE_OK)
		place_engine_times(scene, &clock);
	free(correlations.items);
	return status;
}

static enum oatrace_status begin(struct oat_scene *scene, struct oatrace_error *err)
{
	struct ranges *ranges = scene->state;

	if (!scene->options->ranges)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the view needs a file of ranges; give --ranges FILE");
	OAT_TRY(read_file(scene, err));
	size_t count = ranges->file.list.count;

	ranges->by_start = calloc(3 * count + 1, sizeof *ranges->by_start);
	if (!ranges->by_start)
		return oat_no_memory(err);
	ranges->by_end = ranges->by_start + count;
	ranges->readings = ranges->by_end + count;
	for (uint32_t i = 0; i < count; i++)
		ranges->by_start[i] = ranges->by_end[i] = i;
	sort_places(ranges->file.list.items, false, ranges->by_start, ranges->readings, count);
	sort_places(ranges->file.list.items, true, ranges->by_end, ranges->readings, count);
	return OATRACE_OK;
}

static enum oatrace_status end_range(struct oat_scene *scene, uint32_t place, struct oat_emitter *emitter,
				     struct oatrace_error *err)
{
	struct ranges *ranges = scene->state;
	const struct oatrace_report_options *options = scene->options;
	const struct oat_range *range = &ranges->file.list.items[place];
	uint64_t whole_start = edge(scene, place, false), whole_end = edge(scene, place, true);
	uint64_t start = OAT_MAX(whole_start, options->from_ns ? scene->from : 0), end = OAT_MIN(whole_end, scene->to);
	bool is_mesa = ranges->file.is_intel_measure;
	struct oat_window_row row;

	OAT_TRY(oat_sweep_end(&ranges->sweep, scene, ranges->readings[place], &row.gathered, err));
	row.state = start < end || (start == end && whole_start == whole_end && start < scene->to) ? OAT_ROW_READY
												   : OAT_ROW_SKIPPED;
	/* Mesa measures a program's whole run, of which a recording may hold only a part. */
	if (is_mesa && row.state == OAT_ROW_READY && (end < scene->from || start > ranges->sweep.time)) {
		row.state = OAT_ROW_SKIPPED;
		ranges->outside++;
	}
	row.keys[0] = oatrace_text_cell(ranges->file.names.list.items[range->name].text);
	row.keys[1] = is_mesa ? oat_time_cell(scene, OAT_MAX(start, scene->origin))
			      : oatrace_integer_cell(OAT_MAX(range->start, options->from_ns));
	row.keys[2] = is_mesa ? oat_time_cell(scene, OAT_MAX(end, scene->origin))
			      : oatrace_integer_cell(end < whole_end ? options->to_ns : range->end);
	row.keys[3] = oatrace_integer_cell(0);
	row.frame = is_mesa ? range->frame + 1 : 0;
	row.length = end - start;
	return oat_reorder_put(&ranges->reorder, scene, place, &row, emitter, err);
}

static enum oatrace_status sweep_block(struct oat_scene *scene, const struct oat_block *block,
				       struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct ranges *ranges = scene->state;

	for (size_t count = ranges->file.list.count; ranges->ended < count;) {
		bool is_end = ranges->started == count || edge(scene, ranges->by_end[ranges->ended], true) <
								  edge(scene, ranges->by_start[ranges->started], false);
		uint32_t place = is_end ? ranges->by_end[ranges->ended] : ranges->by_start[ranges->started];

		if (!oat_sweep_to(&ranges->sweep, scene, block, edge(scene, place, is_end)))
			break;
		OAT_TRY(is_end ? end_range(scene, place, emitter, err)
			       : oat_sweep_begin(&ranges->sweep, scene, &ranges->readings[place], err));
		++*(is_end ? &ranges->ended : &ranges->started);
	}
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct ranges *ranges = scene->state;

	OAT_TRY(sweep_block(scene, NULL, emitter, err));
	if (ranges->outside)
		oat_note(&scene->options->notes, "%" PRIu64 " of the %zu ranges lie outside %s and are left out%s",
			 ranges->outside, ranges->file.list.count, scene->file->input.name,
			 ranges->outside == ranges->file.list.count ? "; are they from the same run?" : "");
	return OATRACE_OK;
}

static void free_ranges(struct oat_scene *scene)
{
	struct ranges *ranges = scene->state;

	oat_ranges_free(&ranges->file);
	free(ranges->by_start);
	oat_sweep_free(&ranges->sweep);
	oat_reorder_free(&ranges->reorder);
}

const struct oat_view oat_range_view = {
	.name = "range",
	.keys = keys,
	.key_count = OAT_COUNT(keys),
	.joins_passes = true,
	.identity_count = 1,
	.state_size = sizeof(struct ranges),
	.begin = begin,
	.in_order = sweep_block,
	.end = end,
	.free = free_ranges,
};
