/* The one OA unit that a summary, a verdict or a comparison is about. */
#ifndef ANALYZER_SUBJECT_H
#define ANALYZER_SUBJECT_H

#include "format/file.h"
#include "oatrace/report.h"

struct oat_subject {
	struct oatrace_file *file;
	const struct oat_device *device; /* NULL if the file has none */
	const struct oat_stream *stream; /* of the pass in hand, at first the first; NULL if the file has no counters */
	size_t stream_index;
	bool is_pinned;			       /* to one pass, by the options */
	struct oatrace_report_options options; /* choose just that stream, and no view, counters or rows */
};

/* Picks the first render unit among those that the options, which may be NULL, allow; or else the first of them. */
enum oatrace_status oat_subject_find(struct oat_subject *subject, struct oatrace_file *file,
				     const struct oatrace_report_options *options, struct oatrace_error *err);

/* Moves on to the next pass that reaches the window. False, with nothing changed, if there is none. */
bool oat_subject_next_pass(struct oat_subject *subject);

/* A stream of another unit or device, or NULL. */
const struct oat_stream *oat_subject_other(const struct oat_subject *subject);

/* The number of the subject's queries if it has no reports beside them, and else 0. */
uint64_t oat_lone_queries(const struct oat_subject *subject);

/* The GPU time of a row, in seconds, from its column GPU_TIME. */
static inline double oat_subject_seconds(const struct oat_subject *subject, double ticks)
{
	return ticks / (double)subject->stream->oa_hz;
}

#endif
