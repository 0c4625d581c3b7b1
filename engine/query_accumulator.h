/*
 * Turns snapshots and blocks into the sums of queries, for a live host and for a file alike. It is given the begins and
 * ends of one stream in the order in which the GPU ran them, and before each as many blocks as it asks for.
 */
#ifndef ENGINE_QUERY_ACCUMULATOR_H
#define ENGINE_QUERY_ACCUMULATOR_H

#include "engine/query_walk.h"

/* Files store these numbers. A query that is cancelled has no result. */
enum oat_query_step { OAT_QUERY_BEGIN, OAT_QUERY_END, OAT_QUERY_CANCEL, OAT_QUERY_STEPS };

struct oat_query_event {
	enum oat_query_step step;
	enum oat_query_failure failure; /* as far as it is known */
	uint64_t number;
	uint32_t slot;		 /* below OATRACE_MAX_OPEN_QUERIES; no two open queries share one */
	uint64_t ticks;		 /* only about right for a snapshot that has no time of its own */
	uint64_t begin_ticks;	 /* of the query */
	const uint8_t *snapshot; /* unused in a cancel */
};

struct oat_query_outcome {
	uint64_t number;
	enum oat_query_failure failure;
	uint32_t flags;
	struct oatrace_cell context, begin_ticks, end_ticks;
	struct oat_sums sums; /* indexed like the snapshot layout's `raw`; unset after a failure */
};

/* Set up the walk, and zero the rest. */
struct oat_accumulator {
	struct oat_walk walk;
	OAT_ARRAY(struct oat_open_query *) slots;
};

void oat_accumulator_free(struct oat_accumulator *accumulator);

static inline bool oat_accumulator_needs_blocks(const struct oat_accumulator *accumulator)
{
	return accumulator->walk.layout->rule != OAT_BY_SNAPSHOTS;
}

/* Sets aside the memory for a slot, after which nothing can fail. False without memory. */
bool oat_accumulator_reserve(struct oat_accumulator *accumulator, uint32_t slot);

/* False while the event takes more blocks. Where none will come, give it a failure. */
bool oat_accumulator_reach(struct oat_accumulator *accumulator, struct oat_query_event *event);

/*
 * Takes an event that has been reached, in a slot that has been reserved, and completes its `failure` and
 * `begin_ticks`. An end fills in *outcome.
 */
void oat_accumulator_take(struct oat_accumulator *accumulator, struct oat_query_event *event,
			  struct oat_query_outcome *outcome);

/* Fails the query that is open in a slot, unless it is number `spared`, as one whose end is missing. False if none is.
 */
bool oat_accumulator_evict(struct oat_accumulator *accumulator, uint32_t slot, uint64_t spared,
			   struct oat_query_outcome *outcome);

/* Keeps the queries that lie wholly from `from` to before `to`. False for an event to drop; an end may turn cancel. */
bool oat_query_event_cut(struct oat_query_event *event, uint64_t from, uint64_t to);

/* The cause and the remedy. */
const char *oat_query_failure_text(enum oat_query_failure failure);

/* One of an outcome's times, in nanoseconds since `origin`. */
struct oatrace_cell oat_query_time(const struct oat_stream *stream, uint64_t origin, struct oatrace_cell ticks);

#endif
