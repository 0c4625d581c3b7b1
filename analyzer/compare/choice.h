/* The counters that a comparison or a check needs. */
#ifndef ANALYZER_COMPARE_CHOICE_H
#define ANALYZER_COMPARE_CHOICE_H

#include "analyzer/kept.h"
#include "engine/condition.h"
#include "format/file.h"
#include "oatrace/report.h"

enum { OAT_MAX_CONDITIONS = 256 };

/* A zeroed one is empty. */
struct oat_choice {
	struct oat_arena arena;
	OAT_ARRAY(struct oatrace_column) columns;
	struct oat_condition *conditions[OAT_MAX_CONDITIONS]; /* parsed, and not yet bound */
	const char *const *texts;
	size_t condition_count;
};

/* Adds a column unless there is one of that name. False without memory. */
bool oat_choice_add(struct oat_choice *choice, struct oatrace_column column);

/* Adds the counters that a report would show, and then those that the conditions name. `conditions` may be NULL. */
enum oatrace_status oat_choose(struct oat_choice *choice, struct oatrace_file *file,
			       const struct oatrace_report_options *options, bool is_for_people,
			       const char *const *conditions, struct oatrace_error *err);
enum oatrace_status oat_choice_bind(struct oat_choice *choice, const struct oatrace_column *columns, size_t count,
				    struct oatrace_error *err);
void oat_choice_free(struct oat_choice *choice);

/*
 * The counter that percentages are shares of. Where it is 0, equations give 0 for them, and a condition must not be
 * decided on that.
 */
const char *oat_clock_name(const struct oat_stream *stream);
bool oat_is_share_of_clocks(const struct oatrace_column *column);

#endif
