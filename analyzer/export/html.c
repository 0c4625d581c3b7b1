/* Writes one self-contained page: the embedded viewer, then the recording as JSON. page/types.js describes that. */
#include <strings.h>

#include "analyzer/cells.h"
#include "analyzer/export/html_source.h"
#include "analyzer/export/html_stalls.h"
#include "analyzer/export/html_text.h"
#include "analyzer/subject.h"
#include "engine/counters.h"
#include "html_page.h"
#include "oatrace/stalls.h"
#include "oatrace/summary.h"

enum {
	MOST_BYTES = 5000000,
	LANE_BYTES = 700000,
	TABLE_BYTES = 500000,
	OTHER_BYTES = 200000, /* the facts, the verdict, the hot spots, and a last row by which each table runs over */
	PLOT_BYTES = MOST_BYTES - LANE_BYTES - TABLE_BYTES - OTHER_BYTES - sizeof oat_html_page,

	MOST_SOURCES = 32,
	MOST_FEATURED = 12, /* up to so many counters are all charted from the start */
	LINE_SIZE = 400,
};

_Static_assert(sizeof oat_html_page < MOST_BYTES / 4,
	       "the viewer leaves too little room for data; embed dygraph.min.js");

static const char *const key_counters[] = { "GpuBusy",		 "EuActive",	      "EuStall",
					    "EuThreadOccupancy", "GtiReadThroughput", "AvgGpuCoreFrequency" };

static bool plays_role(const struct oat_track *track, const char *name)
{
	const char *const *role = oat_role_names(name);

	return !strcasecmp(track->counter->symbol, name) || (role && role == oat_role_names(track->counter->symbol));
}

/* Moves to the front the key counters that no earlier pass of the unit has featured, and says how many they are. */
static size_t feature_key_counters(struct oat_source *source, bool is_featured[OAT_COUNT(key_counters)])
{
	struct oat_track *tracks = source->tracks;
	size_t featured = 0;

	for (size_t key = 0; key < OAT_COUNT(key_counters); key++) {
		for (size_t i = featured; !is_featured[key] && i < source->track_count; i++) {
			struct oat_track track = tracks[i];

			if (!plays_role(&track, key_counters[key]))
				continue;
			memmove(tracks + featured + 1, tracks + featured, (i - featured) * sizeof track);
			tracks[featured++] = track;
			is_featured[key] = true;
		}
	}
	return featured;
}

static enum oatrace_status put_sources(struct oat_buffer *json, const struct oat_sources *sources,
				       struct oatrace_error *err)
{
	size_t count = OAT_MIN(sources->count, (size_t)MOST_SOURCES), tracks = 0;
	bool is_featured[OAT_COUNT(key_counters)];

	for (size_t i = 0; i < count; i++)
		tracks += sources->items[i].track_count;
	oat_buffer_printf(json, "\"unshownSources\":%zu,\"sources\":[", sources->count - count);
	for (struct oat_source *source = sources->items; count && source < sources->items + count; source++) {
		struct oat_allowance allowance = { PLOT_BYTES / count, LANE_BYTES / count, TABLE_BYTES / count };
		bool is_first_pass = source == sources->items || !oat_is_same_unit(source - 1, source) ||
				     source[-1].stream->pass >= source->stream->pass;

		if (is_first_pass)
			memset(is_featured, 0, sizeof is_featured);
		size_t featured =
			tracks <= MOST_FEATURED ? source->track_count : feature_key_counters(source, is_featured);

		if (!featured && is_first_pass)
			featured = OAT_MIN(source->track_count, OAT_COUNT(key_counters));
		OAT_TRY(oat_put_source(json, sources, source, featured, allowance, err));
	}
	oat_put_closer(json, "],");
	return OATRACE_OK;
}

/* Says which unit the verdict is about, where there is a choice. */
static enum oatrace_status put_subject(struct oat_buffer *json, const struct oat_sources *sources,
				       struct oatrace_error *err)
{
	struct oat_subject subject;
	char text[LINE_SIZE] = "";

	OAT_TRY(oat_subject_find(&subject, sources->file, &sources->outline.options, err));
	if (subject.stream && oat_subject_other(&subject))
		snprintf(text, sizeof text, "the %s unit of %s", subject.stream->unit, subject.device->pci_address);
	oat_put_clipped(json, "subject", text, LINE_SIZE);
	snprintf(text, sizeof text, "%s%s", subject.device ? subject.device->name : "",
		 subject.device && subject.device->simulated ? " (simulated)" : "");
	oat_put_clipped(json, "device", text, LINE_SIZE);
	return OATRACE_OK;
}

static enum oatrace_status put_verdict(struct oat_buffer *json, const struct oat_sources *sources,
				       struct oatrace_error *err)
{
	struct oatrace_verdict verdict = { .size = sizeof verdict };

	OAT_TRY(oatrace_classify(sources->file, &sources->outline.options, &verdict, err));
	oat_buffer_printf(json, "\"verdict\":{\"isKnown\":%s,",
			  verdict.bottleneck > OATRACE_TOO_SHORT ? "true" : "false");
	OAT_TRY(put_subject(json, sources, err));
	oat_put_clipped(json, "name", verdict.name, LINE_SIZE);
	oat_put_clipped(json, "sentence", verdict.sentence, LINE_SIZE);
	oat_put_clipped(json, "lacking", verdict.lacking, LINE_SIZE);
	oat_put_clipped(json, "command", verdict.command, LINE_SIZE);
	oat_buffer_text(json, "\"evidence\":[");
	for (size_t i = 0; i < verdict.evidence_count; i++) {
		oat_buffer_json_text(json, verdict.evidence[i]);
		oat_buffer_text(json, ",");
	}
	oat_put_closer(json, "]},");
	return OATRACE_OK;
}

/* The counters are still worth a page if the stalls are damaged, or are of another device or pass. */
static enum oatrace_status put_stalls(struct oat_buffer *json, const struct oat_sources *sources,
				      const struct oatrace_convert_options *options, struct oatrace_error *err)
{
	struct oatrace_error cause;
	enum oatrace_status status = oat_put_hot_spots(json, sources->file, options, &cause);

	if (status == OATRACE_OK)
		return OATRACE_OK;
	if (!sources->count || options->shaders || (status != OATRACE_ERR_ARGUMENT && status != OATRACE_ERR_FORMAT))
		return oat_fail(err, status, "%s", cause.message);
	oat_note(&options->notes, "the page has no hot spots: %s", cause.message);
	return OATRACE_OK;
}

static enum oatrace_status put_report(struct oat_buffer *json, const struct oat_sources *sources,
				      const struct oatrace_convert_options *options, struct oatrace_error *err)
{
	const struct oatrace_file *file = sources->file;
	const char *slash = strrchr(file->input.name, '/');

	oat_buffer_text(json, "<script type=\"application/json\" id=\"data\">{");
	oat_put_clipped(json, "file", slash ? slash + 1 : file->input.name, LINE_SIZE);
	oat_put_clipped(json, "program", file->metadata.program, LINE_SIZE);
	OAT_TRY(put_sources(json, sources, err));
	OAT_TRY(put_verdict(json, sources, err));
	if (oatrace_stall_stream_count(file) || options->shaders)
		OAT_TRY(put_stalls(json, sources, options, err));
	oat_put_clipped(json, "damage", oatrace_file_damage(file), LINE_SIZE);
	oat_put_closer(json, "}</script>\n</body>\n</html>\n");
	return OATRACE_OK;
}

enum oatrace_status oat_export_html(struct oatrace_file *file, const struct oatrace_convert_options *options,
				    const struct oat_sink *sink, struct oatrace_error *err)
{
	struct oat_buffer page = { 0 };
	struct oat_sources sources;

	if (!*oat_html_page)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"this oatrace was built without dygraphs, which draws the page; install libjs-dygraphs "
				"or give CMake -DOATRACE_DYGRAPHS=/path/to/dygraph.min.js, and build it again");
	enum oatrace_status status = oat_sources_find(&sources, file, options, oatrace_stall_stream_count(file), err);

	oat_buffer_text(&page, (const char *)oat_html_page);
	if (status == OATRACE_OK)
		status = put_report(&page, &sources, options, err);
	if (status == OATRACE_OK)
		status = oat_drain(&page, sink, err);
	oat_sources_free(&sources);
	oat_buffer_free(&page);
	return status;
}
