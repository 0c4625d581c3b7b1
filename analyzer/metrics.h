/* What the lists of sets and of counters share. */
#ifndef ANALYZER_METRICS_H
#define ANALYZER_METRICS_H

#include "format/metric_shelves.h"

/* Whether a listing has the counter. For a GPU at hand, it has only those that can be recorded. */
bool oat_metrics_shows(const struct oatrace_metrics *metrics, const struct oat_shelf *shelf,
		       const struct oatrace_metrics_filter *filter, const struct oat_counter *counter);

/* How to get Intel's definitions, if no platform has any; else NULL. */
const char *oat_metrics_advice(const struct oatrace_metrics *metrics);

static inline bool oat_is_for_people(const struct oatrace_output *output)
{
	return output->file && output->format == OATRACE_FORMAT_TEXT;
}

#endif
