/* What the writer and the reader of stall frames must agree on. docs/format.md describes the result. */
#ifndef FORMAT_STALL_COLUMNS_H
#define FORMAT_STALL_COLUMNS_H

#include "engine/stalls.h"
#include "format/frame.h"

enum {
	OAT_STALL_FRAME_RECORDS = 1 << 17, /* half a frame, if they do not compress */
	OAT_STALL_FRAME_READS = 1 << 12,
	OAT_MAX_STALL_COLUMNS = OAT_STALL_SIZE + 2 * OAT_REASONS,
};

/* The value is the 16 bits at `byte`, shifted and masked. */
struct oat_stall_column {
	uint32_t bit, byte, shift, mask;
	uint32_t reason; /* OAT_REASONS for bits that are no count */
};

/* Cuts all bits after the address into at most OAT_MAX_STALL_COLUMNS columns, and returns their number. */
size_t oat_stall_columns(const struct oat_stall_layout *layout, struct oat_stall_column *columns);

/* The addresses in the order of their ranks, given where each one's run ends. `room` is for oat_sort_keyed(). */
const struct oat_keyed *oat_stall_ranks(const uint32_t *ends, size_t count, struct oat_keyed *room);

/* The times and tally of the frame that holds these reads, of which there is at least one. */
struct oat_label oat_stall_label(const struct oat_stall_read *reads, size_t count);

/* The times that records were lost, to a full buffer or to a reset. */
static inline uint64_t oat_stall_drops(const struct oat_tally *tally)
{
	return tally->buffers_lost + tally->other_statuses;
}

#endif
