/* Two groups of runs, read into one grid of values. */
#ifndef ANALYZER_COMPARE_DIFF_H
#define ANALYZER_COMPARE_DIFF_H

#include "analyzer/compare/choice.h"
#include "analyzer/compare/statistics.h"
#include "analyzer/subject.h"
#include "base/names.h"
#include "oatrace/compare.h"

enum { OAT_BEFORE, OAT_NOW, OAT_SIDES };

/* What a count has been divided by. */
enum oat_divisor { OAT_BY_NOTHING, OAT_BY_SECONDS, OAT_BY_RANGES, OAT_DIVISORS };

struct oat_diff_run {
	struct oat_subject subject;
	struct oat_buffer sets;
	double seconds, clocks; /* in its first pass */
};

struct oat_diff {
	struct oatrace_diff_options options;
	struct oatrace_report_options report;
	bool is_by_marker, is_for_people;
	struct oat_choice choice; /* by marker, the first column is the marker's name */

	struct oat_diff_run *runs; /* the base's, then the new ones */
	size_t run_count, base_count;
	struct oat_names names;	  /* of the markers; in total, just "" */
	OAT_ARRAY(double) values; /* by name, then run, then column; already divided, and NaN if not known */
	enum oat_divisor divisor;
};

/* Fills in the runs' figures, the names and the values, and warns of whatever makes the runs unlike. */
enum oatrace_status oat_diff_read(struct oat_diff *diff, struct oatrace_error *err);

static inline double *oat_diff_values(const struct oat_diff *diff, size_t name, size_t run)
{
	return diff->values.items + (name * diff->run_count + run) * diff->choice.columns.count;
}

/* What a column is compared by, and its difference between the groups on that basis. */
enum oat_divisor oat_diff_divisor(const struct oat_diff *diff, size_t index);
struct oat_difference oat_diff_compare(const struct oat_diff *diff, size_t name, size_t column, size_t runs[OAT_SIDES]);

static inline struct oatrace_cell oat_finite_cell(double value)
{
	return (struct oatrace_cell){ .real = value, .known = __builtin_isfinite(value) };
}

/* "+5.2%", or the change itself where there was nothing before. */
struct oatrace_phrase oat_change_phrase(double change, double before, const char *unit, bool per_second);

enum oatrace_status oat_diff_write(const struct oat_diff *diff, const struct oatrace_output *output,
				   struct oatrace_error *err);

#endif
