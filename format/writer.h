/* Writes a recording: independent frames, then an index. It works on the caller's thread and never seeks. */
#ifndef FORMAT_WRITER_H
#define FORMAT_WRITER_H

#include "engine/block.h"
#include "engine/events.h"
#include "format/frame.h"
#include "format/output.h"

struct oat_writer;

struct oat_writer_options {
	struct oat_sink sink; /* called once for each frame; after it fails, so does every call on the writer */
	uint64_t id;	      /* tells this recording's frames from another's */
	bool frames_only;     /* for a ring: no metadata and no index, so memory stays bounded */
};

/* Writes the metadata, which must outlive the writer. On failure *out is NULL. */
enum oatrace_status oat_writer_open(const struct oat_writer_options *options, const struct oat_metadata *metadata,
				    struct oat_writer **out, struct oatrace_error *err);
void oat_writer_destroy(struct oat_writer *writer); /* accepts NULL; writes nothing */

/* Writes the metadata again. Call it after adding devices or streams, before their data. */
enum oatrace_status oat_writer_describe(struct oat_writer *writer, struct oatrace_error *err);

/* Writes a resolved block as one frame. */
enum oatrace_status oat_writer_block(struct oat_writer *writer, uint32_t stream, const struct oat_block *block,
				     struct oatrace_error *err);

/* These are copied and held until a frame fills or the next flush. Markers may come slightly out of order. */
enum oatrace_status oat_writer_correlation(struct oat_writer *writer, uint32_t stream,
					   const struct oat_correlation *correlation, struct oatrace_error *err);
enum oatrace_status oat_writer_marker(struct oat_writer *writer, uint32_t pass, const struct oat_marker *marker,
				      struct oatrace_error *err);
enum oatrace_status oat_writer_processes(struct oat_writer *writer, uint32_t pass,
					 const struct oat_process_sample *sample, struct oatrace_error *err);

/* Says that markers or queries of these times were lost. */
enum oatrace_status oat_writer_loss(struct oat_writer *writer, uint32_t kind, uint32_t series, uint64_t begin,
				    uint64_t end, struct oatrace_error *err);

/* Something that whoever reads the file should know: "the GPU vanished", "12 markers were dropped". */
enum oatrace_status oat_writer_note(struct oat_writer *writer, uint64_t cpu_ns, const char *text,
				    struct oatrace_error *err);

/* Takes a frame that another writer with the same metadata gave to its sink. Times then count from the first taken. */
enum oatrace_status oat_writer_copy_frame(struct oat_writer *writer, const void *frame, size_t size,
					  struct oatrace_error *err);

/* Writes packets as one frame. Of the label, the kind, series, times and tally are used. */
enum oatrace_status oat_writer_frame(struct oat_writer *writer, const struct oat_label *label, const void *body,
				     size_t size, struct oatrace_error *err);

/* For small packets: append one, which covers the given times, to *body. It is held like a marker. */
enum oatrace_status oat_writer_hold(struct oat_writer *writer, uint32_t kind, uint32_t series, uint64_t begin,
				    uint64_t end, struct oat_buffer **body, struct oatrace_error *err);

enum oatrace_status oat_writer_flush(struct oat_writer *writer, struct oatrace_error *err);

/* Flushes and writes the index. A file without it reads as unfinished. */
enum oatrace_status oat_writer_finish(struct oat_writer *writer, struct oatrace_error *err);

#endif
