/* Decodes frames of stalls: their reads first, and then either their sums or their records. */
#ifndef FORMAT_STALL_FRAME_H
#define FORMAT_STALL_FRAME_H

#include "engine/stall_sums.h"
#include "format/file.h"
#include "format/stall_columns.h"

/* Holds the latest frame, and memory that is used again for the next. A zeroed one is ready. */
struct oat_stall_frame {
	struct oat_stall_stream stream;
	OAT_ARRAY(struct oat_stall_read) reads; /* at least one */
	uint64_t previous_ns;			/* the time of the read before them; 0 if there was none */
	bool continues;				/* the first began in the frame before */
	struct oat_frame frame;

	struct oatrace_file *file;
	const struct oat_entry *entry;
	const Oatrace__Stalls *message;
	struct oat_stall_scratch *scratch;
	struct oat_buffer counts, records;
};

void oat_stall_frame_free(struct oat_stall_frame *frame);

/* These three record damage in the file and give OATRACE_END for it. Each thread needs a frame of its own. */
enum oatrace_status oat_stall_frame_load(struct oat_stall_frame *frame, struct oatrace_file *file,
					 const struct oat_entry *entry, struct oatrace_error *err);

/* Adds up the reads whose flag in `chosen` is set, or all for NULL. The part is valid until the next call. */
enum oatrace_status oat_stall_frame_sum(struct oat_stall_frame *frame, const bool *chosen, struct oat_stall_part *part,
					struct oatrace_error *err);

/* The records as the kernel gave them, valid until the next call. */
enum oatrace_status oat_stall_frame_records(struct oat_stall_frame *frame, const uint8_t **records,
					    struct oatrace_error *err);

#endif
