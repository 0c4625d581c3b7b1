/* The flight recorder: the newest frames in bounded memory, and dumps of them that do not hold up the capture. */
#ifndef RECORDER_RING_H
#define RECORDER_RING_H

#include <stdatomic.h>

#include "format/writer.h"
#include "recorder/journal.h"

/* A dump keeps the frames that it has not written yet, so this also bounds the memory. */
enum { OAT_MAX_DUMPS = 4 };

struct oat_dump {
	const struct oat_ring *ring;
	struct oat_thread thread;
	atomic_bool is_done;
	struct oat_ring_frame **frames;
	size_t frame_count;
	int connection;
	char *path; /* where there is no connection */
};

/* Set the first group of fields and zero the rest. It belongs to one thread at a time. */
struct oat_ring {
	uint64_t capacity;
	const struct oat_metadata *metadata;
	struct oat_journal *journal;
	const char *output;  /* beside which numbered dumps go */
	const char *shaders; /* which each dump embeds as they are then; or NULL */

	struct oat_ring_frame *oldest, *newest;
	size_t frame_count;
	uint64_t bytes;
	unsigned dump_number;
	struct oat_dump dumps[OAT_MAX_DUMPS];
};

/*
 * Drops the oldest frames to make room. Their age is told by `cpu_ns`, when their data ends, since reports arrive later
 * than stalls do. Within a series it must not decrease.
 */
enum oatrace_status oat_ring_add(struct oat_ring *ring, const void *frame, size_t size, uint64_t cpu_ns,
				 struct oatrace_error *err);

/* Starts a dump to a client's connection, which it takes over, or for -1 to a numbered file. Failures go to whoever
 * asked. */
void oat_ring_dump(struct oat_ring *ring, int connection);

/* Writes a complete recording on the caller's thread. */
enum oatrace_status oat_ring_write(struct oat_ring *ring, struct oat_sink sink, struct oatrace_error *err);

/* Waits for the dumps under way. */
void oat_ring_free(struct oat_ring *ring);

#endif
