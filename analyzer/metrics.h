/* The catalogs behind the public lists of sets and counters. */
#ifndef ANALYZER_METRICS_H
#define ANALYZER_METRICS_H

#include "format/catalog.h"
#include "oatrace/metrics.h"

struct oat_shelf {
	const char *platform;
	struct oat_catalog *catalog;
};

struct oatrace_metrics {
	struct oat_arena arena;
	OAT_ARRAY(struct oat_shelf) shelves; /* one for each platform */
	bool has_device;
	struct oatrace_notes notes;
};

/* As oatrace_metrics_open(), but for `device` if that is not NULL. `options` is already in our own size. */
enum oatrace_status oat_metrics_open(const struct oatrace_metrics_options *options, const struct oat_device *device,
				     const struct oat_platform *platform, struct oatrace_metrics **out,
				     struct oatrace_error *err);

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
