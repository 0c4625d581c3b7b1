/* The catalogs behind a struct oatrace_metrics. */
#ifndef FORMAT_METRIC_SHELVES_H
#define FORMAT_METRIC_SHELVES_H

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

#endif
