#include "analyzer/export/html_lanes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/cells.h"
#include "analyzer/export/html_text.h"
#include "base/names.h"

enum {
	NAME_SIZE = 96,
	USUAL_BAR_BYTES = 24, /* of JSON */
	LAST_LANE = OAT_LANES_OF_A_KIND - 1,
};

static const char *const kind_names[OAT_SLICE_KINDS] = { "gap", "context", "marker", "point", "query" };

/* One slice, or several. */
struct oat_bar {
	uint64_t start, end;
	uint64_t count, busy; /* of the slices, and of their nanoseconds */
	bool is_mixed;	      /* they have other names too */
	char name[NAME_SIZE];
};

static void merge(struct oat_bar *bar, const struct oat_bar *later)
{
	bar->start = OAT_MIN(bar->start, later->start);
	bar->end = OAT_MAX(bar->end, later->end);
	bar->count += later->count;
	bar->busy = OAT_MIN(bar->busy + later->busy, bar->end - bar->start);
	bar->is_mixed = bar->is_mixed || later->is_mixed || strcmp(bar->name, later->name);
}

/* Merges the lane's last bar into those before it, as far as they overlap or are too short to keep apart. */
static void settle(struct oat_lane_group *group, struct oat_lane *lane)
{
	for (; lane->bars.count > 1; lane->bars.count--, group->bar_count--) {
		struct oat_bar *last = &lane->bars.items[lane->bars.count - 1];

		if (last->start >= last[-1].end && last->end - last[-1].start >= group->grain_ns)
			break;
		merge(last - 1, last);
	}
}

static void coarsen(struct oat_lane_group *group)
{
	group->grain_ns = oat_scale_up(group->grain_ns + 1, 3, 2) | 1;
	for (struct oat_lane *lane = group->lanes; lane <= group->lanes + LAST_LANE; lane++) {
		size_t count = lane->bars.count;

		lane->bars.count = 0;
		for (size_t i = 0; i < count; i++) {
			lane->bars.items[lane->bars.count++] = lane->bars.items[i];
			settle(group, lane);
		}
	}
}

/* Thins the kind that has the most bars. False once there is nothing left to merge. */
static bool coarsen_largest(struct oat_lanes *lanes)
{
	struct oat_lane_group *largest = lanes->groups;

	for (struct oat_lane_group *group = lanes->groups; group < lanes->groups + OAT_SLICE_KINDS; group++)
		largest = group->bar_count > largest->bar_count ? group : largest;
	size_t wanted = largest->bar_count - largest->bar_count / 8;

	while (largest->bar_count >= wanted && largest->grain_ns < UINT64_MAX / 2)
		coarsen(largest);
	return largest->bar_count < wanted;
}

/* Each of the first contexts gets a lane of its own, which keeps them apart when they are merged. */
static size_t context_lane(const struct oat_lane_group *group, const char *name)
{
	size_t lane = 0;

	while (lane < LAST_LANE && group->lanes[lane].bars.count && strcmp(group->lanes[lane].bars.items->name, name))
		lane++;
	return lane;
}

enum oatrace_status oat_lanes_add(void *user, const struct oat_slice *slice, struct oatrace_error *err)
{
	struct oat_lanes *lanes = user;
	struct oat_lane_group *group = &lanes->groups[slice->kind];
	struct oat_bar bar = { .start = slice->start_ns, .end = OAT_MAX(slice->start_ns, slice->end_ns), .count = 1 };
	size_t number, total = 0;

	bar.busy = bar.end - bar.start;
	lanes->has_cut_names |= oat_clip(bar.name, sizeof bar.name, slice->name);
	if (slice->kind == OAT_SLICE_CONTEXT)
		number = context_lane(group, bar.name);
	else if (!oat_pack_slice(&group->packing, bar.start, bar.end, &number))
		return oat_no_memory(err);
	struct oat_lane *lane = &group->lanes[OAT_MIN(number, (size_t)LAST_LANE)];

	if (!OAT_PUSH(lane->bars, bar))
		return oat_no_memory(err);
	group->bar_count++;
	settle(group, lane);
	for (size_t kind = 0; kind < OAT_SLICE_KINDS; kind++)
		total += lanes->groups[kind].bar_count;
	if (total > lanes->bytes / USUAL_BAR_BYTES)
		coarsen_largest(lanes);
	return OATRACE_OK;
}

/* A bar is [time since the one before, length, name] and, if it was merged, [..., count, busy, is_mixed]. */
static void put_bars(const struct oat_lane *lane, struct oat_names *names, struct oat_buffer *json)
{
	uint64_t time = 0;

	for (const struct oat_bar *bar = lane->bars.items; bar < lane->bars.items + lane->bars.count; bar++) {
		size_t name = 0;

		json->failed |= !oat_names_add(names, bar->name, strlen(bar->name), &name);
		oat_buffer_printf(json, "[%" PRIu64 ",%" PRIu64 ",%zu", bar->start - time, bar->end - bar->start, name);
		if (bar->count > 1)
			oat_buffer_printf(json, ",%" PRIu64 ",%" PRIu64 ",%d", bar->count, bar->busy, bar->is_mixed);
		oat_buffer_text(json, "],");
		time = bar->end;
	}
}

static void put_lanes(const struct oat_lanes *lanes, struct oat_buffer *json)
{
	struct oat_names names = { 0 };

	oat_buffer_text(json, "\"lanes\":[");
	for (size_t kind = 0; kind < OAT_SLICE_KINDS; kind++) {
		const struct oat_lane *group = lanes->groups[kind].lanes;

		for (size_t i = 0; i <= LAST_LANE && group[i].bars.count; i++) {
			oat_buffer_printf(json, "{\"kind\":\"%s\",\"isOverflow\":%s,\"bars\":[", kind_names[kind],
					  i == LAST_LANE ? "true" : "false");
			put_bars(&group[i], &names, json);
			oat_put_closer(json, "]},");
		}
	}
	oat_put_closer(json, "],\"names\":[");
	for (size_t i = 0; i < names.list.count; i++) {
		oat_buffer_json_text(json, names.list.items[i].text);
		oat_buffer_text(json, ",");
	}
	oat_put_closer(json, "],");
	oat_names_free(&names);
}

void oat_lanes_finish(struct oat_lanes *lanes, struct oat_buffer *json)
{
	size_t start = json->size;

	do {
		json->size = start;
		put_lanes(lanes, json);
	} while (json->size - start > lanes->bytes && coarsen_largest(lanes));
}

void oat_lanes_free(struct oat_lanes *lanes)
{
	for (struct oat_lane_group *group = lanes->groups; group < lanes->groups + OAT_SLICE_KINDS; group++) {
		for (size_t i = 0; i <= LAST_LANE; i++)
			free(group->lanes[i].bars.items);
		free(group->packing.ends);
	}
}
