/* A pass's markers in the order of their times, with each end matched to its begin. */
#ifndef ANALYZER_MARKERS_H
#define ANALYZER_MARKERS_H

#include "base/names.h"
#include "format/cursor.h"

/* A point has a `kind` of its own. A range whose begin was not recorded has only an end, with a `begin_ns` of 0. */
struct oat_marker_edge {
	enum oat_marker_kind kind;
	uint32_t name;	 /* in the walk's names */
	uint64_t cpu_ns; /* UINT64_MAX for the end of a range that was never ended */
	uint64_t begin_ns;
	uint32_t slot;	 /* the same at a range's begin and end, and unique among those that are open */
	bool spans_loss; /* of markers, so that this end may not be that begin's */
};

/* Each time in which markers were lost is a range of this name. */
#define OAT_LOST_MARKERS "(lost markers)"

struct oat_marker_walk {
	struct oat_cursor cursor;
	struct oat_names names;
	OAT_ARRAY(struct oat_queued_marker) queue; /* a heap, with the earliest first */
	uint64_t settled_ns;			   /* no frame that is still unread has an earlier marker */
	uint64_t *frame_floors, queued_count;
	bool is_read;

	OAT_ARRAY(struct oat_open_marker) open; /* by slot */
	OAT_ARRAY(uint32_t) latest_open;	/* by name: a slot, plus 1 */
	uint32_t unused_slot;			/* plus 1 */
	uint32_t leftover_name;
	uint32_t losses; /* that have begun */
};

/* Free it even after a failure. */
enum oatrace_status oat_markers_open(struct oat_marker_walk *walk, struct oatrace_file *file, uint32_t pass,
				     struct oatrace_error *err);
void oat_markers_free(struct oat_marker_walk *walk);

/* Starts again after OATRACE_END. The names keep their numbers. */
void oat_markers_rewind(struct oat_marker_walk *walk);

/* Gives `take` the begin of each range that is open at a CPU time. */
enum oatrace_status oat_markers_open_at(struct oat_marker_walk *walk, uint64_t cpu_ns,
					enum oatrace_status (*take)(void *user, const struct oat_marker *begin,
								    struct oatrace_error *err),
					void *user, struct oatrace_error *err);

/* Ends with OATRACE_END. */
enum oatrace_status oat_markers_next(struct oat_marker_walk *walk, struct oat_marker_edge *edge,
				     struct oatrace_error *err);

#endif
