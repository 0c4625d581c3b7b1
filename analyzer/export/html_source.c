#include "analyzer/export/html_source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/cells.h"
#include "analyzer/export/html_lanes.h"
#include "analyzer/export/html_plot.h"
#include "analyzer/export/html_text.h"

enum {
	FEWEST_STEPS = 250, /* of a chart that is worth drawing */
	SHORT_TEXT = 100,
	ROW_BYTES = 160, /* of a usual row of the table, without its description */
};

struct section {
	const struct oat_source *source;
	struct oat_plot plots[2]; /* the featured tracks, and as many of the others as fit */
	struct oat_lanes lanes;
	struct oatrace_cell *totals;
	struct oatrace_coverage coverage;
};

static enum oatrace_status take_totals(void *user, uint64_t start_ns, uint64_t end_ns,
				       const struct oatrace_cell *values, struct oatrace_error *err)
{
	struct section *section = user;

	(void)start_ns;
	(void)end_ns;
	(void)err;
	memcpy(section->totals, values, section->source->track_count * sizeof *values);
	return OATRACE_OK;
}

static enum oatrace_status gather(struct section *section, const struct oat_sources *sources, size_t featured,
				  size_t bytes, struct oatrace_error *err)
{
	const struct oat_source *source = section->source;
	struct oat_audience audience = { .slice = oat_lanes_add, .user = &section->lanes };
	size_t others = source->track_count - featured;
	/* The featured get half, or what is their due by number if that is more. */
	size_t featured_bytes = featured ? OAT_MAX(bytes / 2, bytes / source->track_count * featured) : 0;
	size_t charted = OAT_MIN(others, (bytes - featured_bytes) / ((size_t)OAT_STEP_BYTES * FEWEST_STEPS));

	/* The gaps come with a plot, so there is one even without tracks. */
	if (featured || !charted)
		OAT_TRY(oat_plot_open(&section->plots[0], source, source->tracks, featured, featured_bytes, &audience,
				      err));
	if (charted)
		OAT_TRY(oat_plot_open(&section->plots[1], source, source->tracks + featured, charted,
				      bytes - featured_bytes, &audience, err));
	section->totals = calloc(source->track_count + 1, sizeof *section->totals);
	if (!section->totals)
		return oat_no_memory(err);
	audience.taps[audience.tap_count++] =
		(struct oat_tap){ "total", source->tracks, source->track_count, take_totals, section };
	return oat_source_play(sources, source, &audience, &section->coverage, err);
}

static void put_facts(const struct section *section, struct oat_buffer *json)
{
	const struct oat_source *source = section->source;

	oat_put_clipped(json, "label", source->label, SHORT_TEXT);
	oat_put_clipped(json, "device", source->device->name, SHORT_TEXT);
	oat_put_clipped(json, "set", source->stream->set.symbol, SHORT_TEXT);
	oat_put_clipped(json, "coverage",
			section->coverage.duration_ns ? oatrace_coverage_phrase(section->coverage).text : "",
			SHORT_TEXT);
	oat_buffer_printf(json,
			  "\"isSimulated\":%s,\"eus\":%u,\"period\":%" PRIu64 ",\"from\":%" PRIu64 ",\"to\":%" PRIu64
			  ",\"covered\":%" PRIu64 ",",
			  source->device->simulated ? "true" : "false", oat_topology_eus(&source->device->topology),
			  oat_ticks_to_ns(source->stream, source->stream->period), source->from_ns, source->to_ns,
			  section->coverage.covered_ns);
}

/* The total is a text, since JavaScript's numbers would round a large one. True if any text was cut. */
static bool put_counter(const struct oat_track *track, struct oatrace_cell total, size_t description_size,
			struct oat_buffer *json)
{
	const struct oat_counter *counter = track->counter;
	char digits[OAT_CELL_ROOM + 1] = "";

	if (total.known)
		*oat_put_cell(digits, counter->is_float ? OATRACE_REAL : OATRACE_INTEGER, total) = '\0';
	oat_buffer_printf(json, "{\"total\":\"%s\",\"isCount\":%s,", digits, track->is_count ? "true" : "false");
	bool is_cut = oat_put_clipped(json, "symbol", counter->symbol, SHORT_TEXT);

	is_cut |= oat_put_clipped(json, "unit", counter->units, SHORT_TEXT);
	is_cut |= oat_put_clipped(json, "description", counter->description, description_size);
	oat_put_closer(json, "},");
	return is_cut;
}

static void put_table(const struct section *section, size_t bytes, struct oat_buffer *json)
{
	const struct oat_source *source = section->source;
	size_t share = bytes / (source->track_count + 1), start = json->size, listed = 0;
	size_t description_size = OAT_MIN(OAT_MAX(share, (size_t)ROW_BYTES + 40) - ROW_BYTES, (size_t)OAT_LONGEST_CLIP);
	bool has_cut_texts = section->lanes.has_cut_names;

	oat_buffer_text(json, "\"counters\":[");
	for (; listed < source->track_count && json->size - start < bytes; listed++)
		has_cut_texts |= put_counter(&source->tracks[listed], section->totals[listed], description_size, json);
	oat_put_closer(json, "],");
	oat_buffer_printf(json, "\"unlisted\":%zu,\"hasCutTexts\":%s,", source->track_count - listed,
			  has_cut_texts ? "true" : "false");
}

enum oatrace_status oat_put_source(struct oat_buffer *json, const struct oat_sources *sources,
				   const struct oat_source *source, size_t featured, struct oat_allowance allowance,
				   struct oatrace_error *err)
{
	struct section section = { .source = source, .lanes.bytes = allowance.lanes };
	enum oatrace_status status = gather(&section, sources, featured, allowance.plots, err);

	if (status == OATRACE_OK) {
		oat_buffer_printf(json, "{\"featured\":%zu,", featured);
		put_facts(&section, json);
		put_table(&section, allowance.table, json);
		oat_lanes_finish(&section.lanes, json);
		oat_buffer_text(json, "\"plots\":[");
		for (size_t i = 0; i < OAT_COUNT(section.plots); i++) {
			if (section.plots[i].track_count)
				oat_plot_finish(&section.plots[i], json);
		}
		oat_put_closer(json, "]},");
	}
	for (size_t i = 0; i < OAT_COUNT(section.plots); i++)
		oat_plot_free(&section.plots[i]);
	oat_lanes_free(&section.lanes);
	free(section.totals);
	return status;
}
