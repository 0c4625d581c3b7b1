/*
 * Decides, report by report, which intervals can be accounted for and when each report was taken. These decisions
 * need what came before and after, so they are made once and kept in a block as its breaks.
 */
#ifndef ENGINE_TIMELINE_H
#define ENGINE_TIMELINE_H

#include "engine/block.h"
#include "engine/events.h"

struct oat_timeline {
	const struct oat_stream *stream;

	/*
	 * Called when a report's time is in doubt. Passes the first correlation that is newer than the report to
	 * oat_timeline_correlate(), and gives the oat_timeline_step() of the reports between the two, added up.
	 * False if there is no such correlation.
	 */
	bool (*look_ahead)(void *user, const uint8_t *report, uint64_t *distance);
	void *user;

	const uint8_t *last; /* the latest report: the caller's memory until the block ends, then `held` */
	uint8_t held[OAT_MAX_REPORT];
	int id_at, context_at, clock_field; /* -1 if the layout has none */
	uint64_t now;			    /* the latest time that any report has had */
	uint64_t context;
	uint64_t offset; /* ticks minus timestamp, modulo its range; changes when the GPU's clock restarts */
	bool started, behind, interrupted, reports_were_lost;

	struct oat_correlation clock; /* the latest */
	uint64_t clock_offset;	      /* like `offset`, for that correlation */
	uint64_t restarted_after;     /* the time of the last correlation before the two came apart */
	bool has_clock, has_looked, clock_is_ahead;
	bool has_slept;	   /* the machine has, and no gap stands for that yet */
	uint64_t distance; /* from the latest report to the correlation, if that is ahead */
};

void oat_timeline_init(struct oat_timeline *timeline, const struct oat_stream *stream);

/* Whether the latest reports were lost or stale, with none after them that counts. */
static inline bool oat_timeline_is_in_gap(const struct oat_timeline *timeline)
{
	return timeline->interrupted || timeline->behind;
}

/* Fills in correlation->ticks. True if the GPU's clock has jumped against the CPU's. */
bool oat_timeline_correlate(struct oat_timeline *timeline, struct oat_correlation *correlation);

/*
 * For a stream that ends without the reports that were due: moves time on to a CPU time, so that the next block begins
 * after a gap. False if that is no later than the latest report.
 */
bool oat_timeline_abandon(struct oat_timeline *timeline, uint64_t cpu_ns);

/* The ticks between two reports, or 0 if time ran backwards. */
uint64_t oat_timeline_step(const struct oat_stream *stream, const uint8_t *before, const uint8_t *after);

/* A block is begun, given statuses and reports while it has room, and ended. The caller then loads and resolves it. */
void oat_timeline_begin(struct oat_timeline *timeline, struct oat_block *block);
void oat_timeline_end(struct oat_timeline *timeline, struct oat_block *block);

/* Both are false when memory runs out. `report` must stay in place until the block ends. */
bool oat_timeline_status(struct oat_timeline *timeline, struct oat_block *block, uint64_t bits);
bool oat_timeline_report(struct oat_timeline *timeline, struct oat_block *block, const uint8_t *report);

/* Takes as many of `count` reports, `stride` bytes apart, as are on time and like the one before, and says how many. */
size_t oat_timeline_routine(struct oat_timeline *timeline, struct oat_block *block, const uint8_t *reports,
			    size_t stride, size_t count);

#endif
