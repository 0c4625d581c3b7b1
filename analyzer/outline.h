/* What a report will hold: its view, the streams that it reads, and its columns. */
#ifndef ANALYZER_OUTLINE_H
#define ANALYZER_OUTLINE_H

#include "analyzer/view.h"
#include "engine/condition.h"

/* A stream that is read. The passes of one OA unit follow each other. */
struct oat_part {
	struct oatrace_file *file;
	uint32_t stream_index;
	const struct oat_stream *stream;
	bool joins_next;	      /* the next part is another pass, whose rows are joined with these */
	struct oatrace_cell place[5]; /* the keys that come before the view's */
	struct oat_scope scope;
	struct oat_counter *counters; /* for each counter column; those that this part does not supply have no value */
};

struct oat_outline {
	struct oat_arena arena;
	struct oatrace_report_options options;
	const struct oat_view *view;
	uint64_t context, interval_ns;
	OAT_ARRAY(struct oat_part) parts;

	/* The place keys, the view's keys, the counters that are shown, and those that only --where or --sort need. */
	OAT_ARRAY(struct oatrace_column) columns;
	size_t place_count, key_count, shown_count;
	ptrdiff_t coverage_column, sort_column; /* or -1 */
	bool sort_ascending;
	struct oat_condition *where;
};

/* `is_for_people` picks fewer counters by default. Free the outline even after a failure. */
enum oatrace_status oat_outline_make(struct oat_outline *outline, struct oatrace_file *const *files, size_t count,
				     const struct oatrace_report_options *options, bool is_for_people,
				     struct oatrace_error *err);
void oat_outline_free(struct oat_outline *outline);

/* Adds the counter columns to an outline that has its parts and keys. */
enum oatrace_status oat_outline_counters(struct oat_outline *outline, bool is_for_people, struct oatrace_error *err);

/* Whether a stream is of the device, unit and pass that were asked for. Each may be NULL or 0 for any. */
bool oat_stream_is_chosen(const struct oatrace_file *file, const struct oat_stream *stream, const char *device,
			  const char *unit, uint32_t pass);

/* The same for a stream's index and the options of a report or of a conversion, which can also name one stream. */
#define OAT_IS_CHOSEN(file, index, options)                                                                            \
	((!(options)->stream || (options)->stream == (index) + 1) &&                                                   \
	 oat_stream_is_chosen((file), (file)->metadata.streams.items[index], (options)->device, (options)->unit,       \
			      (options)->pass))

#endif
