/* The query events of one stream, on their way into a file and out of it. */
#ifndef FORMAT_QUERY_PACKETS_H
#define FORMAT_QUERY_PACKETS_H

#include "engine/query_accumulator.h"
#include "format/cursor.h"
#include "format/writer.h"

/* Set the first three members and zero the rest. */
struct oat_query_writer {
	struct oat_writer *writer;
	uint32_t stream;
	const struct oat_snapshot_layout *layout;

	OAT_ARRAY(struct oat_query_event) events;
	struct oat_buffer snapshots, body;
	struct oat_arena scratch;
};

/* Call it first. The recording's times count from `origin`, which is in the stream's ticks. */
enum oatrace_status oat_query_writer_start(struct oat_query_writer *writer, uint64_t origin, struct oatrace_error *err);

/* The event is copied and held until a frame fills or the next flush. */
enum oatrace_status oat_query_writer_add(struct oat_query_writer *writer, const struct oat_query_event *event,
					 struct oatrace_error *err);
enum oatrace_status oat_query_writer_flush(struct oat_query_writer *writer, struct oatrace_error *err);
void oat_query_writer_free(struct oat_query_writer *writer);

struct oat_query_reader {
	struct oat_snapshot_layout layout;
	struct oat_cursor cursor; /* it may be given a window and take_loss before the first event */
	const Oatrace__Queries *message;
	size_t next;
	struct oat_query_event event;
	uint32_t snapshot[OAT_MAX_SNAPSHOT / 4];
};

/* Finds the layout. OATRACE_END if the stream has no intact queries. Close it whatever the status. */
enum oatrace_status oat_query_reader_open(struct oat_query_reader *reader, struct oatrace_file *file, uint32_t stream,
					  struct oatrace_error *err);

/* Passes over damage, and ends with OATRACE_END. The snapshot is valid until the next call. */
enum oatrace_status oat_query_reader_next(struct oat_query_reader *reader, struct oat_query_event *event,
					  struct oatrace_error *err);
void oat_query_reader_close(struct oat_query_reader *reader);

/* The labels of a stream's queries, added up; NULL if it has none. */
static inline const struct oat_label *oat_query_total(const struct oatrace_file *file, size_t stream)
{
	return oat_index_total(&file->index, OATRACE__LABEL__KIND__QUERIES, (uint32_t)stream);
}

#endif
