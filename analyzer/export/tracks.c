#include "analyzer/export/tracks.h"

#include <stdlib.h>
#include <strings.h>

#include "analyzer/cells.h"
#include "analyzer/human.h"
#include "analyzer/markers.h"
#include "analyzer/replay.h"
#include "analyzer/report.h"
#include "format/query_packets.h"

/* Each thread holds megabytes of rows, and more than these would only wait for the one that is delivering. */
enum { MOST_THREADS = 2 };

/* Whether a report's list of counters can ask for this one and get nothing else. */
static bool can_be_listed(const char *symbol)
{
	static const char *const keywords[] = { "", "all", "raw", "key", "coverage" };

	for (size_t i = 0; i < OAT_COUNT(keywords); i++) {
		if (!strcasecmp(symbol, keywords[i]))
			return false;
	}
	return !strpbrk(symbol, ", \t\r\n");
}

static enum oatrace_status find_tracks(struct oat_outline *outline, const struct oat_part *part,
				       struct oat_source *source, struct oatrace_error *err)
{
	const struct oatrace_column *columns = outline->columns.items + outline->key_count;
	size_t count = outline->shown_count - outline->key_count;

	source->tracks = OAT_NEW(&outline->arena, struct oat_track, count);
	if (!source->tracks)
		return oat_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		if (can_be_listed(part->counters[i].symbol))
			source->tracks[source->track_count++] =
				(struct oat_track){ &part->counters[i], oat_is_additive(&columns[i]) };
	}
	return OATRACE_OK;
}

/* Names whatever differs between the sources. A host's queries can use several sets within one pass. */
static enum oatrace_status find_label(struct oat_sources *sources, struct oat_source *source, struct oatrace_error *err)
{
	bool device_varies = false, unit_varies = false, pass_varies = false, has_twin = false;
	const struct oat_stream *stream = source->stream;
	char pass[32];

	for (const struct oat_source *other = sources->items; other < sources->items + sources->count; other++) {
		device_varies |= other->device != source->device;
		unit_varies |= strcmp(other->stream->unit, stream->unit) != 0;
		pass_varies |= other->stream->pass != stream->pass;
		has_twin |= other != source && oat_is_same_unit(other, source) && other->stream->pass == stream->pass;
	}
	snprintf(pass, sizeof pass, "pass %u", stream->pass + 1);
	const char *parts[] = { device_varies ? source->device->pci_address : "", unit_varies ? stream->unit : "",
				pass_varies ? pass : "", has_twin ? stream->set.symbol : "" };

	source->label = "";
	for (size_t i = 0; source->label && i < OAT_COUNT(parts); i++)
		source->label = oat_arena_printf(&sources->outline.arena, "%s%s%s", source->label,
						 *source->label && *parts[i] ? ", " : "", parts[i]);
	return source->label ? OATRACE_OK : oat_no_memory(err);
}

static uint64_t time_at(const struct oat_source *source, uint64_t ticks)
{
	return oat_ticks_to_ns(source->stream, OAT_MAX(ticks, source->origin) - source->origin);
}

/* Leaves source->to_ns at the stream's end if that comes before the window. */
static enum oatrace_status find_times(const struct oat_sources *sources, struct oat_source *source,
				      struct oatrace_error *err)
{
	const struct oatrace_report_options *options = &sources->outline.options;
	struct oat_label total;
	struct oat_feed feed;
	enum oatrace_status status = oat_feed_open(&feed, sources->file, source->stream_index, err);

	if (status == OATRACE_OK)
		status = oat_common_origin(&feed, &source->origin, err);
	oat_feed_close(&feed);
	OAT_TRY(status);
	OAT_TRY(oat_stream_total(sources->file, source->stream_index, &total, err));
	const struct oat_label *queries = oat_query_total(sources->file, source->stream_index);
	uint64_t end_ns = time_at(source, total.end);

	source->has_queries =
		queries && options->from_ns <= oat_ticks_to_ns(source->stream, queries->end - queries->origin);
	source->has_reports &= !options->from_ns || options->from_ns < end_ns;
	if (source->has_queries)
		end_ns = OAT_MAX(end_ns, time_at(source, queries->end));
	source->from_ns = options->from_ns;
	source->to_ns = options->to_ns ? OAT_MIN(options->to_ns, end_ns) : end_ns;
	return OATRACE_OK;
}

/* Adds a stream if it reaches into the window. `part` is NULL for one that has only queries. */
static enum oatrace_status add_source(struct oat_sources *sources, uint32_t index, const struct oat_part *part,
				      uint64_t *longest_ns, struct oatrace_error *err)
{
	const struct oat_stream *stream = sources->file->metadata.streams.items[index];
	struct oat_source source = { .stream_index = index,
				     .stream = stream,
				     .device = sources->file->metadata.devices.items[stream->device],
				     .has_reports = part,
				     .has_markers = true };

	OAT_TRY(find_times(sources, &source, err));
	*longest_ns = OAT_MAX(*longest_ns, source.to_ns);
	if (source.from_ns && source.from_ns >= source.to_ns)
		return OATRACE_OK;
	for (size_t i = 0; i < sources->count; i++)
		source.has_markers &= sources->items[i].stream->pass != stream->pass;
	if (part && source.has_reports)
		OAT_TRY(find_tracks(&sources->outline, part, &source, err));
	sources->items[sources->count++] = source;
	return OATRACE_OK;
}

static enum oatrace_status add_sources(struct oat_sources *sources, struct oatrace_error *err)
{
	const struct oat_outline *outline = &sources->outline;
	const struct oatrace_report_options *options = &outline->options;
	const struct oatrace_file *file = sources->file;
	bool is_part[OAT_MAX_STREAMS] = { false };
	uint64_t longest_ns = 0;

	for (size_t i = 0; i < outline->parts.count; i++) {
		const struct oat_part *part = &outline->parts.items[i];

		is_part[part->stream_index] = part->stream->period || !oat_query_total(file, part->stream_index);
		if (is_part[part->stream_index])
			OAT_TRY(add_source(sources, part->stream_index, part, &longest_ns, err));
	}
	for (uint32_t i = 0; i < file->metadata.streams.count; i++) {
		if (!is_part[i] && OAT_IS_CHOSEN(file, i, options))
			OAT_TRY(add_source(sources, i, NULL, &longest_ns, err));
	}
	if (!sources->count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s ends at %s, before the window begins; give an earlier --from", file->input.name,
				oatrace_time_phrase(longest_ns).text);
	for (size_t i = 0; i < sources->count; i++)
		OAT_TRY(find_label(sources, &sources->items[i], err));
	return OATRACE_OK;
}

enum oatrace_status oat_sources_find(struct oat_sources *sources, struct oatrace_file *file,
				     const struct oatrace_convert_options *options, bool may_be_none,
				     struct oatrace_error *err)
{
	const struct oatrace_report_options chosen = { .size = sizeof chosen,
						       .view = "sample",
						       .counters = options->counters,
						       .from_ns = options->from_ns,
						       .to_ns = options->to_ns,
						       .unit = options->unit,
						       .device = options->device,
						       .pass = options->pass,
						       .stream = options->stream,
						       .notes = options->notes };

	*sources = (struct oat_sources){ .file = file, .threads = file->options.threads, .outline.options = chosen };
	file->options.threads = OAT_MIN(sources->threads, (unsigned)MOST_THREADS);
	if (may_be_none && !file->metadata.streams.count)
		return OATRACE_OK;
	OAT_TRY(oat_outline_make(&sources->outline, &file, 1, &chosen, false, err));
	sources->items = OAT_NEW(&sources->outline.arena, struct oat_source, file->metadata.streams.count);
	return sources->items ? add_sources(sources, err) : oat_no_memory(err);
}

void oat_sources_free(struct oat_sources *sources)
{
	sources->file->options.threads = sources->threads;
	oat_outline_free(&sources->outline);
}

/* One table on its way to the audience. */
struct relay {
	const struct oat_audience *audience;
	const struct oat_tap *tap; /* or NULL, if its rows are slices of `kind` */
	enum oat_slice_kind kind;
	size_t width, name_at, start_at, end_at, flags_at, values_at;
	struct oat_buffer counters;
	struct oatrace_error *failure; /* a table's callback has no other way to say what went wrong */
};

static enum oatrace_status take_columns(void *user, const struct oatrace_column *columns, size_t count)
{
	struct relay *relay = user;

	while (relay->values_at < count && columns[relay->values_at].is_key)
		relay->values_at++;
	relay->width = count;
	relay->name_at = (size_t)oat_find_column(columns, count, relay->kind == OAT_SLICE_QUERY ? "query" : "context");
	relay->start_at = (size_t)oat_find_column(columns, count, "start_ns");
	relay->end_at = (size_t)oat_find_column(columns, count, "end_ns");
	relay->flags_at = (size_t)oat_find_column(columns, count, "flags");
	return OATRACE_OK;
}

static enum oatrace_status take_row(const struct relay *relay, const struct oatrace_cell *row)
{
	const struct oat_audience *audience = relay->audience;
	char name[OAT_CELL_ROOM + sizeof "query "];
	struct oat_slice slice = { relay->kind, name, row[relay->start_at].integer, row[relay->end_at].integer };

	if (relay->tap) {
		OAT_TRY(relay->tap->row(relay->tap->user, slice.start_ns, slice.end_ns, row + relay->values_at,
					relay->failure));
		if (relay->tap != audience->taps || !(row[relay->flags_at].integer & OATRACE_FLAG_GAP))
			return OATRACE_OK;
		slice.name = "gap";
	} else if (relay->kind == OAT_SLICE_CONTEXT) {
		*oat_put_cell(name, OATRACE_CONTEXT, row[relay->name_at]) = '\0';
	} else if (row[relay->name_at].known && row[relay->start_at].known && row[relay->end_at].known &&
		   slice.start_ns <= slice.end_ns) {
		*oat_put_cell(stpcpy(name, "query "), OATRACE_INTEGER, row[relay->name_at]) = '\0';
	} else {
		return OATRACE_OK;
	}
	return audience->slice(audience->user, &slice, relay->failure);
}

static enum oatrace_status take_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	const struct relay *relay = user;

	for (size_t row = 0; row < count; row++)
		OAT_TRY(take_row(relay, cells + row * relay->width));
	return OATRACE_OK;
}

struct play {
	const struct oat_sources *sources;
	const struct oat_source *source;
	const struct oat_audience *audience;
	struct relay relays[OAT_MAX_TAPS + 2];
	struct oat_request requests[OAT_MAX_TAPS + 2];
	size_t count;
	bool lacks_memory;
	struct oatrace_error failure;
};

static void add_request(struct play *play, const char *view, const struct oat_tap *tap, enum oat_slice_kind kind)
{
	struct relay *relay = &play->relays[play->count];
	struct oat_request *request = &play->requests[play->count++];

	*relay = (struct relay){ .audience = play->audience, .tap = tap, .kind = kind, .failure = &play->failure };
	for (size_t i = 0; tap && i < tap->track_count; i++)
		oat_buffer_printf(&relay->counters, "%s,", tap->tracks[i].counter->symbol);
	/* A report needs a counter, and this one costs nothing. */
	if (!relay->counters.size)
		oat_buffer_text(&relay->counters, "coverage");
	request->options = play->sources->outline.options;
	request->options.view = view;
	request->options.counters = oat_buffer_string(&relay->counters);
	request->options.stream = play->source->stream_index + 1;
	request->options.notes.note = NULL;
	request->output = (struct oatrace_output){ .columns = take_columns, .rows = take_rows, .user = relay };
	play->lacks_memory |= relay->counters.failed;
}

static enum oatrace_status play_tables(struct play *play, struct oatrace_coverage *coverage, struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;

	for (size_t i = 0; play->source->has_reports && i < play->audience->tap_count; i++)
		add_request(play, play->audience->taps[i].view, &play->audience->taps[i], OAT_SLICE_GAP);
	if (play->source->has_reports)
		add_request(play, "span", NULL, OAT_SLICE_CONTEXT);
	if (play->source->has_queries)
		add_request(play, "query", NULL, OAT_SLICE_QUERY);
	if (play->count)
		status = play->lacks_memory ? oat_no_memory(err)
					    : oat_report_together(&play->sources->file, 1, play->requests, play->count,
								  coverage, err);
	for (size_t i = 0; i < play->count; i++)
		oat_buffer_free(&play->relays[i].counters);
	if (play->failure.status && err)
		*err = play->failure;
	return status;
}

/* The marker view would also keep the length of every range, for percentiles that are of no use here. */
static enum oatrace_status walk_markers(const struct play *play, struct oat_marker_walk *walk,
					const struct oat_clock *clock, struct oatrace_error *err)
{
	const struct oat_source *source = play->source;
	uint64_t limit_ns = play->sources->outline.options.to_ns;
	struct oat_marker_edge edge;
	enum oatrace_status status;

	while ((status = oat_markers_next(walk, &edge, err)) == OATRACE_OK) {
		if (edge.kind == OAT_MARK_BEGIN)
			continue;
		uint64_t start = edge.begin_ns ? time_at(source, oat_clock_ticks(clock, edge.begin_ns)) : 0;
		uint64_t end = time_at(source, oat_clock_ticks(clock, edge.cpu_ns));
		struct oat_slice slice = { edge.kind == OAT_MARK_POINT ? OAT_SLICE_POINT : OAT_SLICE_MARKER,
					   walk->names.list.items[edge.name].text,
					   OAT_MIN(OAT_MAX(start, source->from_ns), source->to_ns),
					   OAT_MIN(end, source->to_ns) };

		if ((!limit_ns || start < limit_ns) && (end > source->from_ns || start >= source->from_ns))
			OAT_TRY(play->audience->slice(play->audience->user, &slice, err));
	}
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status play_markers(const struct play *play, struct oatrace_error *err)
{
	struct oatrace_file *file = play->sources->file;
	const struct oat_stream *stream = play->source->stream;
	struct oat_marker_walk walk = { 0 };
	oat_correlations correlations;
	enum oatrace_status status = oat_file_correlations(file, play->source->stream_index, &correlations, err);
	struct oat_clock clock = oat_clock_of(stream, correlations.items, correlations.count);

	if (status == OATRACE_OK && !clock.count)
		oat_note(&play->sources->outline.options.notes,
			 "%s has no clock correlation left, so its markers cannot be placed", file->input.name);
	if (status == OATRACE_OK && clock.count)
		status = oat_markers_open(&walk, file, stream->pass, err);
	if (status == OATRACE_OK && clock.count)
		status = walk_markers(play, &walk, &clock, err);
	oat_markers_free(&walk);
	free(correlations.items);
	return status;
}

enum oatrace_status oat_source_play(const struct oat_sources *sources, const struct oat_source *source,
				    const struct oat_audience *audience, struct oatrace_coverage *coverage,
				    struct oatrace_error *err)
{
	struct play play = { .sources = sources, .source = source, .audience = audience };

	OAT_TRY(play_tables(&play, coverage, err));
	if (source->has_markers &&
	    oat_index_total(&sources->file->index, OATRACE__LABEL__KIND__MARKERS, source->stream->pass))
		return play_markers(&play, err);
	return OATRACE_OK;
}
