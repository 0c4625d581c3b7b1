/* The writing thread: it turns the queue's items into frames, for the destination or for the ring. */
#ifndef RECORDER_STORE_H
#define RECORDER_STORE_H

#include "recorder/destination.h"
#include "recorder/plan.h"
#include "recorder/queue.h"
#include "recorder/ring.h"
#include "recorder/stall_store.h"
#include "recorder/trigger.h"

/* Sees, on the writing thread, what goes into the recording. Either function may be NULL. */
struct oat_observer {
	void (*block)(void *user, const struct oat_block *block);
	void (*correlation)(void *user, const struct oat_correlation *correlation);
	void *user;
};

struct oat_lane;

/* Set the first group of fields and zero the rest. Outside a pass it belongs to the caller's thread. */
struct oat_store {
	const struct oat_plan *plan;
	struct oat_journal *journal;
	struct oat_destination *destination;
	struct oat_ring *ring;	     /* takes the frames instead; may be NULL */
	struct oat_trigger *trigger; /* dumps the ring; may be NULL, and is freed with the store */
	uint64_t correlation_period_ns;
	struct oat_observer observer;
	pthread_mutex_t lock; /* guards `progress` */

	atomic_bool has_failed; /* the journal says why, and items are now thrown away */
	struct oatrace_record_progress progress;

	struct oat_writer *writer;
	struct oatrace_error write_failure;
	struct oat_block_pool pool;
	struct oat_thread thread;
	struct oat_queue *queue;
	uint32_t pass;
	struct oat_lane *lanes; /* one for each source; in use for those of this pass */
	struct oat_stall_store stalls;
	struct oat_buffer marker_bytes;
	uint64_t flushed_at, markers;
	uint64_t frame_ns;			/* when the data of the next frame ends */
	struct oatrace_record_progress earlier; /* what the passes before this one came to */
};

/* Writes the metadata. */
enum oatrace_status oat_store_open(struct oat_store *store, struct oatrace_error *err);

/* The thread runs until the queue is closed. End the pass also after a failure. */
enum oatrace_status oat_store_begin_pass(struct oat_store *store, uint32_t pass, struct oat_queue *queue,
					 struct oatrace_error *err);
void oat_store_end_pass(struct oat_store *store);

/* Writes the last notes, and the index unless there is a ring. A failure goes to the journal. */
void oat_store_finish(struct oat_store *store);
void oat_store_free(struct oat_store *store);

/* Fills in the sizes, counts and live counters. From any thread. */
void oat_store_progress(struct oat_store *store, struct oatrace_record_progress *progress);

#endif
