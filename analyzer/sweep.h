/*
 * Windows that may nest and overlap. One running total sweeps through the stream, and a window is the difference of
 * two readings of it, so the cost does not depend on how many are open.
 */
#ifndef ANALYZER_SWEEP_H
#define ANALYZER_SWEEP_H

#include "analyzer/ledger.h"
#include "analyzer/view.h"

/* A zeroed one is at the start. */
struct oat_sweep {
	struct oat_gathered total;
	uint64_t time; /* within the scene's window */
	struct oat_ledger readings;
	uint32_t reading_count;
	OAT_ARRAY(uint32_t) unused;
};

void oat_sweep_free(struct oat_sweep *sweep);

/*
 * Moves on towards a time. False if the block ends before it, and the sweep then needs the next block. After the last
 * block, `block` is NULL and every time is reached.
 */
bool oat_sweep_to(struct oat_sweep *sweep, const struct oat_scene *scene, const struct oat_block *block, uint64_t time);

/* Keeps the total as it is now. */
enum oatrace_status oat_sweep_begin(struct oat_sweep *sweep, const struct oat_scene *scene, uint32_t *reading,
				    struct oatrace_error *err);

/* Gives what has come since a reading, and drops that. */
enum oatrace_status oat_sweep_end(struct oat_sweep *sweep, const struct oat_scene *scene, uint32_t reading,
				  struct oat_gathered *since, struct oatrace_error *err);

/* The stream's clock, for the views whose windows are in CPU time. Free correlations->items even after a failure. */
enum oatrace_status oat_scene_clock(const struct oat_scene *scene, oat_correlations *correlations,
				    struct oat_clock *clock, struct oatrace_error *err);

#endif
