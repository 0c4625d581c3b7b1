/*
 * Some counters over time, within a number of bytes: every sample if they fit, and otherwise steps of equal length that
 * keep their lowest and highest sample. Counts are held as rates.
 */
#ifndef ANALYZER_EXPORT_HTML_PLOT_H
#define ANALYZER_EXPORT_HTML_PLOT_H

#include "analyzer/export/tracks.h"

enum { OAT_STEP_BYTES = 16 }; /* of JSON, for one step of one counter */

struct oat_plot {
	const struct oat_track *tracks;
	size_t track_count;
	uint64_t from_ns, step_ns;
	char view[40];

	/* A row of floats for each step, with NaN for what is not known. */
	size_t steps;
	float *values, *lows, *highs;
	uint64_t *covered_ns;
	float *row; /* of the sample in hand */

	/* Until there are too many. Sample i lasts from edge i to edge i + 1. */
	size_t most_samples;
	OAT_ARRAY(double) edges;
	OAT_ARRAY(float) samples;
	bool is_thinned;
};

/* Adds two taps to the audience. The plot must not move. Free it even after a failure. */
enum oatrace_status oat_plot_open(struct oat_plot *plot, const struct oat_source *source,
				  const struct oat_track *tracks, size_t track_count, size_t bytes,
				  struct oat_audience *audience, struct oatrace_error *err);
void oat_plot_free(struct oat_plot *plot);

/* Appends the page's Plot, once. */
void oat_plot_finish(struct oat_plot *plot, struct oat_buffer *json);

#endif
