/* The reading thread's work on the EU-stall streams, which it does between its reads of reports. */
#ifndef RECORDER_STALL_READER_H
#define RECORDER_STALL_READER_H

#include "recorder/journal.h"
#include "recorder/queue.h"
#include "recorder/stall_device.h"

/* How often the kernel looks for new records. Reading more often would time them no better. */
#define OAT_STALL_POLL (5 * OAT_MS)
/* Its timer counts whole jiffies and may run one over, which makes 20 ms of that at 100 Hz. */
#define OAT_STALL_DELAY (25 * OAT_MS)

/* A zeroed one has no streams. */
struct oat_stall_reader {
	struct oat_queue *queue;
	struct oat_journal *journal;
	struct oat_stall_tap *taps;
	size_t tap_count, alive;
	uint8_t *buffer;
	size_t buffer_size;
	uint64_t due_at, checked_at; /* MONOTONIC */
};

/* The ports must be open; this enables them. Free the reader even after a failure. */
enum oatrace_status oat_stall_reader_start(struct oat_stall_reader *reader, const oat_stall_ports *ports,
					   struct oat_queue *queue, struct oat_journal *journal,
					   struct oatrace_error *err);
void oat_stall_reader_free(struct oat_stall_reader *reader);

/* Reads the streams if they are due. */
void oat_stall_reader_serve(struct oat_stall_reader *reader);

/* As oat_bell_wait(), serving the streams meanwhile. */
bool oat_stall_reader_wait(struct oat_stall_reader *reader, int bell, uint64_t ns);

/* Reads what is left. The caller has given the kernel time to find it. */
void oat_stall_reader_drain(struct oat_stall_reader *reader);

#endif
