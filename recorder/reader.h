/* The reading thread of one pass. It reads, stamps and correlates, and leaves all else to the writing thread. */
#ifndef RECORDER_READER_H
#define RECORDER_READER_H

#include <stdatomic.h>

#include "recorder/journal.h"
#include "recorder/plan.h"
#include "recorder/queue.h"
#include "recorder/stall_reader.h"

struct oat_tap;

struct oat_stream_reader {
	struct oat_plan *plan;
	uint32_t pass;
	uint64_t duration_ns, correlation_period_ns; /* the first is 0 for no limit */
	struct oat_queue *queue;
	struct oat_journal *journal; /* whose bell also rings when either flag below is set */

	atomic_bool is_covering; /* every stream has had time for its first report */
	atomic_bool has_ended;

	atomic_uint stops;
	int bell;
	struct oat_thread thread;
	struct oat_tap *taps;
	size_t tap_count;
	struct oat_stall_reader stalls;
};

/* The size of read that suits the streams of a pass. */
size_t oat_stream_reader_buffer_size(const struct oat_plan *plan, uint32_t pass);

/* Fill in the first group of fields, and zero the rest. The streams of the pass must be open; this enables them. */
enum oatrace_status oat_stream_reader_start(struct oat_stream_reader *reader, struct oatrace_error *err);

/* The thread ends once it has read the reports that cover this moment. After a second call, it does not wait for any.
 */
void oat_stream_reader_stop(struct oat_stream_reader *reader);

/* Also needed after a failure to start. */
void oat_stream_reader_join(struct oat_stream_reader *reader);

#endif
