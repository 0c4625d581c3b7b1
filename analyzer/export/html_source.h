/* One stream's part of the page: its facts, counters, plots and lanes. */
#ifndef ANALYZER_EXPORT_HTML_SOURCE_H
#define ANALYZER_EXPORT_HTML_SOURCE_H

#include "analyzer/export/tracks.h"

/* How many bytes of JSON each part may take. */
struct oat_allowance {
	size_t plots, lanes, table;
};

/* Appends the page's Source. The first `featured` tracks are charted from the start, and get finer steps. */
enum oatrace_status oat_put_source(struct oat_buffer *json, const struct oat_sources *sources,
				   const struct oat_source *source, size_t featured, struct oat_allowance allowance,
				   struct oatrace_error *err);

#endif
