/* A stall stream of a file, and where its reads lie on the timeline of `report`. */
#ifndef ANALYZER_STALLS_SOURCE_H
#define ANALYZER_STALLS_SOURCE_H

#include "engine/clock.h"
#include "format/stall_frame.h"

struct oat_stall_source {
	struct oat_label total; /* its series is the stream's */
	struct oat_stall_stream stream;
	struct oat_clock clock;	 /* without points where the pass has no reports */
	uint64_t origin;	 /* in the clock's ticks, or else in CPU time */
	uint64_t reports_end_ns; /* of the clock's stream; 0 without one */
};

typedef OAT_ARRAY(struct oat_stall_source) oat_stall_sources;

/* Lists the streams that have an intact frame, by series. Free them even after a failure. */
enum oatrace_status oat_stall_sources_open(oat_stall_sources *sources, struct oatrace_file *file,
					   struct oatrace_error *err);
void oat_stall_sources_free(oat_stall_sources *sources);

/* NULL unless the entry is a frame of one of these streams. */
const struct oat_stall_source *oat_stall_source_of(const oat_stall_sources *sources, const struct oat_entry *entry);

/* The stream that the public calls number `index`. OATRACE_ERR_LOST if it has no intact frame. */
enum oatrace_status oat_stall_source_at(const oat_stall_sources *sources, const struct oatrace_file *file, size_t index,
					const struct oat_stall_source **out, struct oatrace_error *err);

/* As oat_stall_frame_load(), for a frame that must also agree with the others of its stream. */
enum oatrace_status oat_stall_source_load(const struct oat_stall_source *source, struct oat_stall_frame *frame,
					  struct oatrace_file *file, const struct oat_entry *entry,
					  struct oatrace_error *err);

/* CPU times between which damage took the records. */
struct oat_stall_loss {
	uint64_t begin, end; /* 0 if it took none */
	bool is_whole_frame;
};

/*
 * Finds a frame that is damaged (`frame` is NULL), one that a repair put in place of such, or a hole before the frame.
 * `before` is the end of the stream's previous entry, or 0.
 */
struct oat_stall_loss oat_stall_loss_at(const struct oat_entry *entry, const struct oat_stall_frame *frame,
					uint64_t before);

/* It never runs backwards, and whatever came before the origin is at 0. */
uint64_t oat_stall_time(const struct oat_stall_source *source, uint64_t cpu_ns);

/* Whether any moment from one CPU time to another lies in a window. A `to_ns` of 0 is the end. */
bool oat_stall_window_has(const struct oat_stall_source *source, uint64_t from_ns, uint64_t to_ns, uint64_t begin,
			  uint64_t end);

bool oat_stall_source_is_chosen(const struct oat_stall_source *source, const struct oatrace_file *file,
				const char *device, uint32_t pass);

#endif
