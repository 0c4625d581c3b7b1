/* Looks at a stream's blocks as they are made: for trouble that the user should hear of, and for live counters. */
#ifndef RECORDER_WATCH_H
#define RECORDER_WATCH_H

#include "engine/equation.h"
#include "oatrace/record.h"
#include "recorder/journal.h"

struct oat_watch {
	const struct oat_stream *stream;
	struct oat_journal *journal;
	char subject[64]; /* "the render unit of 0000:00:02.0" */
	struct oat_tally tally;
	uint64_t gap_ticks;
	bool has_moved, ran_backwards;
	bool expects_restart; /* of the timestamp, after a jump of the clock that has been told already */

	struct oat_counter counters[OATRACE_LIVE_COUNTERS];
	size_t counter_count;
	struct oat_program *program;
	struct oat_sums window; /* since the live counters were last read */
};

/* Free it also after a failure. */
enum oatrace_status oat_watch_init(struct oat_watch *watch, const struct oat_stream *stream,
				   const struct oat_device *device, struct oat_journal *journal,
				   struct oatrace_error *err);
void oat_watch_free(struct oat_watch *watch);

void oat_watch_block(struct oat_watch *watch, const struct oat_block *block);

/* Ends the window, and returns how many counters have a value for it. */
size_t oat_watch_read(struct oat_watch *watch, struct oatrace_live_counter counters[OATRACE_LIVE_COUNTERS]);

/* Warns of a stream that has given nothing worth having. */
void oat_watch_conclude(const struct oat_watch *watch);

#endif
