/* What the exports that draw a timeline share: the streams that they show, and each one's values and slices. */
#ifndef ANALYZER_EXPORT_TRACKS_H
#define ANALYZER_EXPORT_TRACKS_H

#include "analyzer/export/export.h"
#include "analyzer/outline.h"

/* One counter of one stream. */
struct oat_track {
	const struct oat_counter *counter;
	bool is_count; /* it grows with the length of an interval, as a percentage or a frequency does not */
};

/* One stream. Times are nanoseconds from the first report of its pass. */
struct oat_source {
	uint32_t stream_index;
	const struct oat_stream *stream;
	const struct oat_device *device;
	const char *label; /* tells it from the others, as in "media, pass 2"; "" if there are none */
	bool has_markers;  /* those of a pass go with its first source */
	bool has_reports, has_queries;
	uint64_t origin; /* the tick that is time 0 */
	uint64_t from_ns, to_ns;
	struct oat_track *tracks;
	size_t track_count;
};

struct oat_sources {
	struct oatrace_file *file;
	unsigned threads;	    /* the file's own number, which is lowered until the sources are freed */
	struct oat_outline outline; /* its options hold the window and the choice of streams */
	struct oat_source *items;
	size_t count;
};

/* Finds the chosen streams that reach into the window. Free them even after a failure. */
enum oatrace_status oat_sources_find(struct oat_sources *sources, struct oatrace_file *file,
				     const struct oatrace_convert_options *options, bool may_be_none,
				     struct oatrace_error *err);
void oat_sources_free(struct oat_sources *sources);

static inline bool oat_is_same_unit(const struct oat_source *a, const struct oat_source *b)
{
	return a->device == b->device && !strcmp(a->stream->unit, b->stream->unit);
}

enum oat_slice_kind { OAT_SLICE_GAP, OAT_SLICE_CONTEXT, OAT_SLICE_MARKER, OAT_SLICE_POINT, OAT_SLICE_QUERY };
enum { OAT_SLICE_KINDS = OAT_SLICE_QUERY + 1 };

/* Only markers and queries overlap others of their kind. */
struct oat_slice {
	enum oat_slice_kind kind;
	const char *name;
	uint64_t start_ns, end_ns;
};

/* Takes the rows of one view, with a value for each of `tracks`. */
struct oat_tap {
	const char *view;
	const struct oat_track *tracks;
	size_t track_count;
	enum oatrace_status (*row)(void *user, uint64_t start_ns, uint64_t end_ns, const struct oatrace_cell *values,
				   struct oatrace_error *err);
	void *user;
};

enum { OAT_MAX_TAPS = 6 };

struct oat_audience {
	struct oat_tap taps[OAT_MAX_TAPS]; /* the first is of the view "sample", and the gaps come from it */
	size_t tap_count;
	enum oatrace_status (*slice)(void *user, const struct oat_slice *slice, struct oatrace_error *err);
	void *user;
};

/* Reads a source's reports once. `coverage` may be NULL. */
enum oatrace_status oat_source_play(const struct oat_sources *sources, const struct oat_source *source,
				    const struct oat_audience *audience, struct oatrace_coverage *coverage,
				    struct oatrace_error *err);

static inline double oat_track_value(const struct oat_track *track, struct oatrace_cell cell)
{
	return track->counter->is_float ? cell.real : (double)cell.integer;
}

#endif
