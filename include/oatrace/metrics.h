/* What can be measured: platforms, their metric sets and counters, and the passes that a choice of counters needs. */
#ifndef OATRACE_METRICS_H
#define OATRACE_METRICS_H

#include "oatrace/table.h"

struct oatrace_metrics;

struct oatrace_metrics_options {
	size_t size;
	const char *platform;	 /* "tglgt2" */
	const char *search_path; /* colon-separated folders or files; NULL for OATRACE_METRICS, then the XDG folders */
	struct oatrace_notes notes;
};

/* Which sets or counters to list. Names match in any letter case, and any member may be NULL. */
struct oatrace_metrics_filter {
	size_t size;
	const char *set;      /* only this set. If no set has the name but a counter does, that counter */
	const char *counters; /* only these, with commas between */
	const char *search;   /* only counters with this text in a name or in the description */
	bool all;	      /* also the Ext* sets in a list of sets, and counters that the GPU at hand lacks */
};

/* One row for each platform: `platform`, `name`, `version` (of the graphics IP) and `drivers`. */
OATRACE_API enum oatrace_status oatrace_metrics_platforms(const struct oatrace_output *output,
							  struct oatrace_error *err);

/*
 * Loads the definitions of options->platform, or of every platform if that is NULL. No GPU is needed, and none of a
 * platform's parts counts as fused off. On failure *out is NULL.
 */
OATRACE_API enum oatrace_status oatrace_metrics_open(const struct oatrace_metrics_options *options,
						     struct oatrace_metrics **out, struct oatrace_error *err);

OATRACE_API void oatrace_metrics_close(struct oatrace_metrics *metrics); /* accepts NULL */

/* One row for each set: `set`, `name`, `unit` ("render" or "media"), `counters`, `source`, `guid` and `platform`. */
OATRACE_API enum oatrace_status oatrace_metrics_sets(const struct oatrace_metrics *metrics,
						     const struct oatrace_metrics_filter *filter,
						     const struct oatrace_output *output, struct oatrace_error *err);

/*
 * One row for each counter of each set: `platform`, `set`, `counter`, `unit`, `description`, `name`, `group`, `type`,
 * `equation`, `maximum`, `availability` and `unavailable` (why it cannot be recorded). Text has the first five, and
 * shows the rest for counters that were asked for by name.
 */
OATRACE_API enum oatrace_status oatrace_metrics_counters(const struct oatrace_metrics *metrics,
							 const struct oatrace_metrics_filter *filter,
							 const struct oatrace_output *output,
							 struct oatrace_error *err);

/* The fewest sets that hold a comma-separated list of counters, one row each: `pass`, `set`, `unit` and `counters`. */
OATRACE_API enum oatrace_status oatrace_metrics_plan(const struct oatrace_metrics *metrics, const char *counters,
						     const struct oatrace_output *output, struct oatrace_error *err);

#endif
