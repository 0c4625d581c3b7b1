/* Comparisons of recordings, and assertions on one. docs/regressions.md has the syntax of conditions. */
#ifndef OATRACE_COMPARE_H
#define OATRACE_COMPARE_H

#include "oatrace/report.h"

/* How counts are compared. Ratios always stay as they are. */
enum oatrace_basis {
	OATRACE_BASIS_AUTO,   /* for each range of a marker; else rates where durations differ, and totals where not */
	OATRACE_BASIS_TOTALS, /* as they were counted */
	OATRACE_BASIS_RATES,  /* for each second */
};

struct oatrace_diff_options {
	size_t size;
	/* Its view is "total", or else "marker" or "name", which both add up each name. Its notes get the warnings. It
	 * may be NULL, and has no use for where, sort, top and ranges. */
	const struct oatrace_report_options *report;
	enum oatrace_basis basis;
	double confidence;	       /* in percent, from 50 to 99.99; 0 selects 99 */
	const char *const *fail_if;    /* conditions, then NULL; may be NULL */
	struct oatrace_notes failures; /* told of each that holds or cannot be decided, after the table */
};

/* Repeated runs of one thing. */
struct oatrace_group {
	struct oatrace_file *const *files;
	size_t count;
};

/*
 * Writes a row for each counter. `options` may be NULL. *failed, which may be NULL too, is how many failures were told.
 * Then ask each file for its damage.
 */
OATRACE_API enum oatrace_status oatrace_diff(struct oatrace_group base, struct oatrace_group changed,
					     const struct oatrace_diff_options *options,
					     const struct oatrace_output *output, size_t *failed,
					     struct oatrace_error *err);

/*
 * Tests conditions, which end with NULL, on every row of a report, and writes a row for each. One that meets an unknown
 * value, or no row at all, counts in *failed too. `options` may be NULL, and its counters are not used.
 */
OATRACE_API enum oatrace_status oatrace_check(struct oatrace_file *file, const char *const *conditions,
					      const struct oatrace_report_options *options,
					      const struct oatrace_output *output, size_t *failed,
					      struct oatrace_error *err);

#endif
