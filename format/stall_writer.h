/* Gathers the reads of one stall stream into frames. */
#ifndef FORMAT_STALL_WRITER_H
#define FORMAT_STALL_WRITER_H

#include "format/stall_columns.h"
#include "format/writer.h"

/* Set the first group of fields and zero the rest. */
struct oat_stall_writer {
	struct oat_writer *writer;
	uint32_t series;
	struct oat_stall_stream stream;
	size_t most_records;  /* of a frame; 0 for as many as the format allows */
	uint64_t previous_ns; /* the time of the read before those that are held; 0 if there was none */

	OAT_ARRAY(struct oat_stall_read) reads;
	bool continues; /* the first of them began in the frame before */
	struct oat_buffer records, body;
	struct oat_arena scratch;
	ZSTD_CCtx *zstd;
};

/* The records are copied, and held until a frame fills or the next flush. */
enum oatrace_status oat_stall_writer_add(struct oat_stall_writer *writer, struct oat_stall_read read,
					 const uint8_t *records, struct oatrace_error *err);
enum oatrace_status oat_stall_writer_flush(struct oat_stall_writer *writer, struct oatrace_error *err);
void oat_stall_writer_free(struct oat_stall_writer *writer);

#endif
