/*
 * Walks a stream's blocks up to each snapshot, keeping running totals of the intervals that count. A query is then the
 * difference between two totals, so it costs the same however long it is and however many others are open, and a block
 * is held only until the walk has passed it.
 */
#ifndef ENGINE_QUERY_WALK_H
#define ENGINE_QUERY_WALK_H

#include "engine/query_layout.h"

/* Why a query has no values. Files store these numbers. */
enum oat_query_failure {
	OAT_QUERY_SOUND,
	OAT_QUERY_WRONG_ID,
	OAT_QUERY_BUFFER_LOST,
	OAT_QUERY_REPORTS_LOST,
	OAT_QUERY_NO_REPORTS,
	OAT_QUERY_TOO_LONG,
	OAT_QUERY_OTHER_CONTEXT,
	OAT_QUERY_OUT_OF_ORDER,
	OAT_QUERY_CLOCK_JUMPED,
	OAT_QUERY_DEVICE_FAILED,
	OAT_QUERY_NOT_IN_FILE,
	OAT_QUERY_OVERDUE,
	OAT_QUERY_OTHER_CAUSE, /* stands for every number that a later version adds */
	OAT_QUERY_FAILURES
};

/* Of the intervals between reports. These only grow, modulo 2^64. */
struct oat_walk_counts {
	uint64_t own, foreign, bridged, faults;
};

/* The interval between two reports. */
struct oat_walk_row {
	uint64_t start, end;
	const uint8_t *before, *after;
	bool is_gap, is_bridged;
	bool is_first;		      /* of the stream, so that there is no report before */
	enum oat_query_failure fault; /* why nothing can be known of its time */
};

/* Set the first two members and zero the rest. */
struct oat_walk {
	const struct oat_stream *stream;
	const struct oat_snapshot_layout *layout;

	uint64_t context; /* the one that counts, where the rule asks */
	struct oat_sums sums;
	struct oat_walk_counts counts;
	enum oat_query_failure last_fault;

	OAT_ARRAY(struct oat_block *) blocks; /* oldest first, each with a reference */
	uint8_t *reports;		      /* of the oldest, raw, after the one before it */
	bool is_inside;			      /* the oldest has been entered, and `row` is its row `at` */
	uint32_t at, unsummed;		      /* the second is the first row that `sums` still lacks */
	size_t next_break, next_status, next_read;
	struct oat_walk_row row;
	uint64_t gap_rest;    /* the ticks that a gap has after this row */
	uint64_t passed;      /* the time up to which blocks have been left behind */
	uint64_t resumed;     /* the time at which they last began to follow each other */
	bool has_lost_buffer; /* and no report has come since */
	bool may_lack_reports;
	uint64_t read_ns, lacks_until_ns;
};

void oat_walk_free(struct oat_walk *walk);

/* Takes a reference to the stream's next block. False without memory. */
bool oat_walk_add(struct oat_walk *walk, struct oat_block *block);

/* Goes on to the row in which a snapshot was taken. False if that takes more blocks. */
bool oat_walk_to(struct oat_walk *walk, uint64_t ticks, const uint8_t *snapshot);

/* Goes on until at most `kept` blocks are held. */
void oat_walk_on(struct oat_walk *walk, size_t kept);

/* Whether the report that opens the row came after a snapshot, which the walk can then no longer serve. */
bool oat_walk_is_past(const struct oat_walk *walk, uint64_t ticks, const uint8_t *snapshot);

/* Adds the row in hand to copies of the totals, as the walk will when it moves on. */
void oat_walk_count_row(const struct oat_walk *walk, struct oat_walk_counts *counts, uint64_t *sums);

#endif
