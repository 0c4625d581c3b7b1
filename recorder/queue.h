/* Carries work to the writing thread, in order and in bounded memory. */
#ifndef RECORDER_QUEUE_H
#define RECORDER_QUEUE_H

#include <stdalign.h>

#include "recorder/gpu.h"
#include "recorder/system.h"

enum oat_item_kind {
	OAT_ITEM_READ,	    /* one read of a stream, perhaps an empty one, and the correlation taken after it */
	OAT_ITEM_STALLS,    /* one read of an EU-stall stream, perhaps an empty one */
	OAT_ITEM_MARKERS,   /* bytes of the marker pipe */
	OAT_ITEM_PROCESSES, /* an array of struct oat_client, followed by their names */
	OAT_ITEM_DUMP,	    /* a request to write out the ring */
};

struct oat_item {
	struct oat_item *next;
	enum oat_item_kind kind;
	uint64_t cpu_ns;
	size_t size; /* of what `bytes` has room for */
	union {
		struct {
			uint32_t source;
			bool was_restarted, has_correlation;
			struct oat_reading reading;
			struct oat_correlation correlation;
		};
		struct {
			uint32_t port, stall_status;
		};
		size_t client_count;
		int connection; /* of the client that gets a dump, or -1 for a numbered file */
	};
	alignas(16) uint8_t bytes[];
};

struct oat_item_list {
	struct oat_item *first, *last;
};

struct oat_queue {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_buffer;
	struct oat_item_list waiting, held;
	struct oat_item *spare; /* the most recently used first, so that few are ever touched */
	size_t buffer_size, buffers_left, buffers_made;
	size_t event_bytes, stall_bytes;
	bool is_closed;
};

void oat_queue_init(struct oat_queue *queue, size_t buffer_size);
void oat_queue_free(struct oat_queue *queue); /* nothing may be waiting */

/* A buffer for a read. Waits while all are in use. NULL only if not even one can be had. */
struct oat_item *oat_queue_buffer(struct oat_queue *queue);

/* An item for stall records. Waits while too many are queued. NULL without memory. */
struct oat_item *oat_queue_stalls(struct oat_queue *queue, size_t size);

/* Any other item, never waiting. NULL without memory. */
struct oat_item *oat_queue_event(enum oat_item_kind kind, size_t size);

/* False while the writing thread is so far behind that events which can wait or be skipped should be. */
bool oat_queue_wants_events(struct oat_queue *queue);

void oat_queue_push(struct oat_queue *queue, struct oat_item *item);

/* A held item is pushed at the next release, which the reading thread does whenever it has caught up. */
void oat_queue_hold(struct oat_queue *queue, struct oat_item *item);
void oat_queue_release(struct oat_queue *queue);

void oat_queue_close(struct oat_queue *queue);

/* Waits for the next item. NULL once the queue is closed and empty. Give each item back. */
struct oat_item *oat_queue_pop(struct oat_queue *queue);
void oat_queue_give_back(struct oat_queue *queue, struct oat_item *item);

#endif
