/*
 * A source's slices on a few lanes, within a number of bytes. Where there are too many, short neighbours are merged
 * into bars, so the long slices, which are the ones that people look for, keep their names and times.
 */
#ifndef ANALYZER_EXPORT_HTML_LANES_H
#define ANALYZER_EXPORT_HTML_LANES_H

#include "analyzer/export/packing.h"
#include "analyzer/export/tracks.h"

enum { OAT_LANES_OF_A_KIND = 8 }; /* the last takes all that the others cannot */

struct oat_lane {
	OAT_ARRAY(struct oat_bar) bars; /* in order, and none overlaps another */
};

/* The lanes of one kind of slice. */
struct oat_lane_group {
	struct oat_lane lanes[OAT_LANES_OF_A_KIND];
	struct oat_packing packing;
	size_t bar_count;
	uint64_t grain_ns; /* neighbours that together last less than this are merged */
};

/* Set `bytes` and zero the rest. */
struct oat_lanes {
	size_t bytes;
	struct oat_lane_group groups[OAT_SLICE_KINDS];
	bool has_cut_names;
};

/* For oat_audience.slice, with the lanes as `user`. */
enum oatrace_status oat_lanes_add(void *user, const struct oat_slice *slice, struct oatrace_error *err);

/* Appends the members `names` and `lanes` of the page's Source. */
void oat_lanes_finish(struct oat_lanes *lanes, struct oat_buffer *json);
void oat_lanes_free(struct oat_lanes *lanes);

#endif
