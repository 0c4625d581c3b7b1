#include "analyzer/export/html_plot.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/export/html_text.h"

/* More would make the page slow to zoom. */
enum { MOST_STEPS = 60000, MOST_SAMPLES = 200000 };

static enum oatrace_status keep_sample(struct oat_plot *plot, uint64_t start_ns, uint64_t end_ns,
				       struct oatrace_error *err)
{
	plot->is_thinned |= plot->edges.count > plot->most_samples;
	if (plot->is_thinned)
		return OATRACE_OK;
	if ((!plot->edges.count && !OAT_PUSH(plot->edges, (double)start_ns)) ||
	    !OAT_PUSH(plot->edges, (double)end_ns) ||
	    !OAT_RESERVE(plot->samples, plot->samples.count + plot->track_count + 1))
		return oat_no_memory(err);
	memcpy(plot->samples.items + plot->samples.count, plot->row, plot->track_count * sizeof *plot->row);
	plot->samples.count += plot->track_count;
	return OATRACE_OK;
}

/* Comparisons with NaN are false, so what is not known changes nothing. */
static void widen_step(struct oat_plot *plot, size_t step)
{
	float *lows = plot->lows + step * plot->track_count, *highs = plot->highs + step * plot->track_count;

	for (size_t i = 0; i < plot->track_count; i++) {
		lows[i] = OAT_MIN(plot->row[i], lows[i]);
		highs[i] = OAT_MAX(plot->row[i], highs[i]);
	}
}

static enum oatrace_status take_sample(void *user, uint64_t start_ns, uint64_t end_ns,
				       const struct oatrace_cell *values, struct oatrace_error *err)
{
	struct oat_plot *plot = user;
	bool is_known = false;

	if (end_ns <= start_ns)
		return OATRACE_OK;
	double per_second = (double)OAT_NS_PER_S / (double)(end_ns - start_ns);

	for (size_t i = 0; i < plot->track_count; i++) {
		double scale = plot->tracks[i].is_count ? per_second : 1;

		plot->row[i] = values[i].known ? (float)(oat_track_value(&plot->tracks[i], values[i]) * scale) : NAN;
		is_known |= values[i].known;
	}
	uint64_t time = OAT_MAX(start_ns, plot->from_ns);

	for (uint64_t step = (time - plot->from_ns) / plot->step_ns; is_known && time < end_ns && step < plot->steps;
	     step++) {
		uint64_t next = OAT_MIN(end_ns, plot->from_ns + (step + 1) * plot->step_ns);

		widen_step(plot, step);
		plot->covered_ns[step] += next - time;
		time = next;
	}
	return keep_sample(plot, start_ns, end_ns, err);
}

/* A step's value comes from the equations, run on its sums, since ratios cannot be averaged. */
static enum oatrace_status take_step(void *user, uint64_t start_ns, uint64_t end_ns, const struct oatrace_cell *values,
				     struct oatrace_error *err)
{
	struct oat_plot *plot = user;
	uint64_t step = (start_ns - plot->from_ns) / plot->step_ns;

	(void)end_ns;
	(void)err;
	for (size_t i = 0; step < plot->steps && i < plot->track_count; i++) {
		if (values[i].known)
			plot->values[step * plot->track_count + i] =
				(float)oat_track_value(&plot->tracks[i], values[i]);
	}
	return OATRACE_OK;
}

/* Up to two significant digits, so that `report --by interval` is easily asked for the same steps. */
static uint64_t round_up(uint64_t ns)
{
	uint64_t scale = 1;

	while (ns / scale >= 100)
		scale *= 10;
	return oat_scale_up(ns, 1, scale) * scale;
}

static float *filled(size_t count, float value)
{
	float *floats = malloc((count + 1) * sizeof *floats);

	for (size_t i = 0; floats && i < count; i++)
		floats[i] = value;
	return floats;
}

enum oatrace_status oat_plot_open(struct oat_plot *plot, const struct oat_source *source,
				  const struct oat_track *tracks, size_t track_count, size_t bytes,
				  struct oat_audience *audience, struct oatrace_error *err)
{
	size_t most_steps = track_count ? OAT_MIN(bytes / OAT_STEP_BYTES / track_count, (size_t)MOST_STEPS) : 1;
	size_t most_samples = bytes / 4 * 3 / (sizeof(double) + track_count * sizeof(float));
	uint64_t length = source->to_ns - source->from_ns, tick = oat_ticks_to_ns(source->stream, 1) + 1;

	*plot = (struct oat_plot){ .tracks = tracks,
				   .track_count = track_count,
				   .from_ns = source->from_ns,
				   .step_ns = round_up(OAT_MAX(oat_scale_up(length, 1, most_steps), tick)),
				   .most_samples = OAT_MIN(most_samples, (size_t)MOST_SAMPLES) };
	snprintf(plot->view, sizeof plot->view, "interval=%" PRIu64 "ns", plot->step_ns);
	plot->steps = oat_scale_up(length, 1, plot->step_ns);
	plot->values = filled(plot->steps * track_count, NAN);
	plot->lows = filled(plot->steps * track_count, INFINITY);
	plot->highs = filled(plot->steps * track_count, -INFINITY);
	plot->row = filled(track_count, NAN);
	plot->covered_ns = calloc(plot->steps + 1, sizeof *plot->covered_ns);
	if (!plot->values || !plot->lows || !plot->highs || !plot->row || !plot->covered_ns)
		return oat_no_memory(err);
	audience->taps[audience->tap_count++] = (struct oat_tap){ "sample", tracks, track_count, take_sample, plot };
	audience->taps[audience->tap_count++] = (struct oat_tap){ plot->view, tracks, track_count, take_step, plot };
	return OATRACE_OK;
}

void oat_plot_free(struct oat_plot *plot)
{
	free(plot->values);
	free(plot->lows);
	free(plot->highs);
	free(plot->row);
	free(plot->covered_ns);
	free(plot->edges.items);
	free(plot->samples.items);
}

static void make_rates(struct oat_plot *plot)
{
	for (size_t at = 0; at < plot->steps * plot->track_count; at++) {
		uint64_t covered = plot->covered_ns[at / plot->track_count];

		if (!(plot->lows[at] <= plot->highs[at]))
			plot->values[at] = NAN;
		else if (plot->tracks[at % plot->track_count].is_count)
			plot->values[at] = (float)(plot->values[at] * (double)OAT_NS_PER_S / (double)covered);
	}
}

void oat_plot_finish(struct oat_plot *plot, struct oat_buffer *json)
{
	size_t size = plot->steps * plot->track_count * sizeof(float);

	oat_buffer_printf(json, "{\"width\":%zu,", plot->track_count);
	if (plot->is_thinned) {
		make_rates(plot);
		oat_buffer_printf(json, "\"step\":%" PRIu64 ",", plot->step_ns);
		oat_put_base64(json, "values", plot->values, size);
		oat_put_base64(json, "lows", plot->lows, size);
		oat_put_base64(json, "highs", plot->highs, size);
	} else {
		oat_put_base64(json, "edges", plot->edges.items, plot->edges.count * sizeof(double));
		oat_put_base64(json, "values", plot->samples.items, plot->samples.count * sizeof(float));
	}
	oat_put_closer(json, "},");
}
