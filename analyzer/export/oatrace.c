/* Writes one of our own files: an import, a repair, or a cut. */
#include <stdlib.h>
#include <xxhash.h>

#include "analyzer/export/export.h"
#include "analyzer/markers.h"
#include "analyzer/outline.h"
#include "analyzer/replay.h"
#include "analyzer/stalls/whole.h"
#include "format/packets.h"
#include "format/query_packets.h"
#include "format/writer.h"

struct encoder {
	struct oat_arena scratch;
	struct oat_buffer body;
	struct oat_label label;
};

/* CPU times. */
struct window {
	uint64_t from, to;
};

struct copier {
	struct oatrace_file *file;
	const struct oatrace_convert_options *options;
	struct oat_metadata metadata;		/* the input's, with only the chosen streams */
	uint32_t new_index[OAT_MAX_STREAMS];	/* of each stream, plus 1; 0 if it is left out */
	struct window windows[OAT_MAX_STREAMS]; /* of each pass */
	struct oat_writer *writer;
	const struct oat_feed *feed;
	uint32_t stream, pass;	       /* those in hand */
	uint64_t first, last, reports; /* of what has been written of that stream */
	uint64_t queries;
	bool has_stalls;
	struct encoder encoders[OAT_MAX_THREADS];
};

static bool is_cut(const struct copier *copier)
{
	return copier->options->from_ns || copier->options->to_ns;
}

static enum oatrace_status encode(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				  struct oatrace_error *err)
{
	struct copier *copier = user;
	struct encoder *encoder = &copier->encoders[job->thread];

	encoder->label = oat_block_label(parcel->block, copier->stream);
	encoder->body.size = 0;
	oat_arena_reset(&encoder->scratch);
	/* Copying keeps whatever a later version has added. */
	if (parcel->is_as_stored)
		oat_buffer_add(&encoder->body, parcel->frame.body, parcel->frame.body_size);
	else
		oat_put_block(&encoder->body, parcel->block, &encoder->scratch);
	return encoder->body.failed ? oat_no_memory(err) : OATRACE_OK;
}

/* A frame without reports keeps a stream's first or last time, so that frames lost there still show as a gap. */
static enum oatrace_status mark_time(struct copier *copier, uint64_t time, struct oatrace_error *err)
{
	struct oat_block empty = { .stream = copier->feed->stream, .start = time, .ticks = &time };

	copier->first = oat_earliest(copier->first, time);
	return oat_writer_block(copier->writer, copier->stream, &empty, err);
}

static enum oatrace_status store(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				 struct oatrace_error *err)
{
	struct copier *copier = user;
	const struct encoder *encoder = &copier->encoders[job->thread];

	if (!copier->first && !is_cut(copier) && encoder->label.begin > copier->feed->origin)
		OAT_TRY(mark_time(copier, copier->feed->origin, err));
	copier->first = oat_earliest(copier->first, encoder->label.begin);
	copier->last = encoder->label.end;
	copier->reports += parcel->block->rows;
	return oat_writer_frame(copier->writer, &encoder->label, encoder->body.bytes, encoder->body.size, err);
}

/* A cut keeps the correlations inside it and the nearest on each side. */
static enum oatrace_status copy_correlations(struct copier *copier, const struct oat_stream *stream,
					     oat_correlations *all, struct oatrace_error *err)
{
	for (size_t i = 0; i < all->count; i++) {
		bool is_early = i + 1 < all->count && all->items[i + 1].ticks <= copier->first;
		bool is_late = i && all->items[i - 1].ticks >= copier->last;

		if (!is_cut(copier) || (!is_early && !is_late))
			OAT_TRY(oat_writer_correlation(copier->writer, copier->stream, &all->items[i], err));
	}
	struct oat_clock clock = oat_clock_of(stream, all->items, all->count);
	struct window *window = &copier->windows[stream->pass];

	if (clock.count && copier->first) {
		window->from = oat_earliest(window->from, oat_clock_cpu_ns(&clock, copier->first));
		window->to = OAT_MAX(window->to, oat_clock_cpu_ns(&clock, copier->last));
	}
	return OATRACE_OK;
}

static enum oatrace_status keep_query_loss(void *user, struct oat_loss loss, struct oatrace_error *err)
{
	struct oat_query_writer *writer = user;

	OAT_TRY(oat_query_writer_flush(writer, err));
	return oat_writer_loss(writer->writer, OATRACE__LABEL__KIND__QUERIES, writer->stream, loss.begin, loss.end,
			       err);
}

static enum oatrace_status copy_events(struct copier *copier, struct oat_query_reader *reader,
				       struct oat_query_writer *writer, struct oatrace_error *err)
{
	const struct oat_feed *feed = copier->feed;
	struct oat_query_event event;
	enum oatrace_status status;

	OAT_TRY(oat_query_reader_open(reader, copier->file, feed->stream_index, err));
	OAT_TRY(oat_query_writer_start(writer, oat_query_total(copier->file, feed->stream_index)->origin, err));
	reader->cursor.from = feed->from;
	reader->cursor.to = feed->to;
	reader->cursor.take_loss = keep_query_loss;
	reader->cursor.user = writer;
	while ((status = oat_query_reader_next(reader, &event, err)) == OATRACE_OK) {
		if (!oat_query_event_cut(&event, feed->from, feed->to))
			continue;
		copier->queries += event.step == OAT_QUERY_END;
		OAT_TRY(oat_query_writer_add(writer, &event, err));
	}
	return status == OATRACE_END ? oat_query_writer_flush(writer, err) : status;
}

/* A cut keeps the queries that lie wholly inside it, with the times that they had. */
static enum oatrace_status copy_queries(struct copier *copier, struct oat_feed *feed, struct oatrace_error *err)
{
	struct oat_query_reader reader;
	struct oat_query_writer writer = { copier->writer, copier->stream, .layout = &reader.layout };
	uint64_t before = copier->queries;
	enum oatrace_status status = copy_events(copier, &reader, &writer, err);

	oat_query_reader_close(&reader);
	oat_query_writer_free(&writer);
	/* One that ends before the first report still needs that report. */
	if (copier->queries > before)
		feed->to = OAT_MAX(feed->to, feed->origin + 1);
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status copy_stream(struct copier *copier, size_t index, struct oatrace_error *err)
{
	static const struct oat_step steps[] = { { encode, false }, { store, true } };
	oat_correlations correlations = { 0 };
	struct oat_feed feed;
	enum oatrace_status status = oat_feed_open(&feed, copier->file, index, err);

	copier->stream = copier->new_index[index] - 1;
	copier->first = copier->last = 0;
	copier->feed = &feed;
	feed.rows = OAT_BLOCK_ROWS;
	if (status == OATRACE_OK)
		status = oat_narrow_feed(&feed, copier->options, err);
	if (status == OATRACE_OK)
		status = copy_queries(copier, &feed, err);
	if (status == OATRACE_OK)
		status = oat_replay(&feed, steps, OAT_COUNT(steps), copier, err);
	if (status == OATRACE_OK && !is_cut(copier) && !copier->first && feed.origin)
		status = mark_time(copier, feed.origin, err);
	if (status == OATRACE_OK && !is_cut(copier) && copier->last < feed.end)
		status = mark_time(copier, feed.end, err);
	copier->feed = NULL;
	/* An IGT file that has been read to its end has given up its correlations on the way. */
	bool has_all = copier->file->is_igt && !copier->options->to_ns;

	if (status == OATRACE_OK && !has_all)
		status = oat_file_correlations(copier->file, index, &correlations, err);
	if (status == OATRACE_OK)
		status = copy_correlations(copier, feed.stream, has_all ? &feed.igt.correlations : &correlations, err);
	free(correlations.items);
	oat_feed_close(&feed);
	return status;
}

static void keep_stall_read(void *user, uint32_t pass, uint64_t cpu_ns)
{
	struct copier *copier = user;
	struct window *window = &copier->windows[pass];

	*window = (struct window){ oat_earliest(window->from, cpu_ns), OAT_MAX(window->to, cpu_ns) };
	copier->has_stalls = true;
}

/* The time at a cut's edges belongs to processes through the samples just outside it. */
static struct window window_of(const struct copier *copier, const struct oat_label *total)
{
	struct window window = copier->windows[total->series];
	uint64_t margin = total->kind == OATRACE__LABEL__KIND__PROCESSES && window.to ? OAT_NS_PER_S / 2 : 0;

	return (struct window){ window.from - OAT_MIN(window.from, margin),
				window.to + OAT_MIN(UINT64_MAX - window.to, margin) };
}

static enum oatrace_status keep_begin(void *user, const struct oat_marker *begin, struct oatrace_error *err)
{
	const struct copier *copier = user;

	return oat_writer_marker(copier->writer, copier->pass, begin, err);
}

static enum oatrace_status keep_open_markers(struct copier *copier, struct oatrace_error *err)
{
	struct oat_marker_walk walk;
	enum oatrace_status status = oat_markers_open(&walk, copier->file, copier->pass, err);

	if (status == OATRACE_OK)
		status = oat_markers_open_at(&walk, copier->windows[copier->pass].from, keep_begin, copier, err);
	oat_markers_free(&walk);
	return status;
}

static enum oatrace_status keep_marker_loss(void *user, struct oat_loss loss, struct oatrace_error *err)
{
	const struct copier *copier = user;

	return oat_writer_loss(copier->writer, OATRACE__LABEL__KIND__MARKERS, copier->pass, loss.begin, loss.end, err);
}

/* A packet without a time belongs to every cut. */
static bool is_in_window(const Oatrace__Packet *packet, const struct window *window, uint64_t *time)
{
	*time = packet->marker ? packet->marker->cpu_ns : packet->processes ? packet->processes->cpu_ns : window->from;
	return *time >= window->from && *time <= window->to;
}

static enum oatrace_status cut_frame(struct copier *copier, struct oat_cursor *cursor, struct oatrace_error *err)
{
	const struct oat_entry *entry = cursor->entry;
	struct oat_frame *frame = &cursor->frame;
	const Oatrace__Packet *packet;
	struct oatrace_error cause;
	enum oatrace_status status;
	struct oat_buffer *body;
	struct window window = { cursor->from, cursor->to };
	uint64_t time;

	for (size_t start = 0, end = 0; (status = oat_frame_next(frame, &end, &packet, &cause)) == OATRACE_OK;
	     start = end) {
		if (!is_in_window(packet, &window, &time))
			continue;
		OAT_TRY(oat_writer_hold(copier->writer, entry->kind, entry->series, time, time, &body, err));
		oat_buffer_add(body, frame->body + start, end - start);
	}
	return oat_file_survive(copier->file, entry, status, &cause, err);
}

static enum oatrace_status copy_whole(struct copier *copier, const struct oat_frame *frame, struct oatrace_error *err)
{
	return oat_writer_frame(copier->writer, &frame->label, frame->body, frame->body_size, err);
}

/* The markers or the process samples of a pass. */
static enum oatrace_status copy_series(struct copier *copier, const struct oat_label *total, struct oatrace_error *err)
{
	bool is_markers = total->kind == OATRACE__LABEL__KIND__MARKERS;
	struct window window = is_cut(copier) ? window_of(copier, total) : (struct window){ 0, UINT64_MAX };
	struct oat_cursor cursor = { copier->file,  total->kind, total->series,
				     window.from,   window.to,	 .take_loss = is_markers ? keep_marker_loss : NULL,
				     .user = copier };
	enum oatrace_status status = OATRACE_OK;

	copier->pass = total->series;
	if (!window.to || (copier->options->pass && copier->pass + 1 != copier->options->pass))
		return OATRACE_OK;
	if (is_markers && is_cut(copier))
		OAT_TRY(keep_open_markers(copier, err));
	while (status <= OATRACE_END && (status = oat_cursor_next_frame(&cursor, err)) == OATRACE_OK)
		status = is_cut(copier) ? cut_frame(copier, &cursor, err) : copy_whole(copier, &cursor.frame, err);
	oat_cursor_free(&cursor);
	return status == OATRACE_END ? OATRACE_OK : status;
}

static bool is_of_pass(uint32_t kind)
{
	return kind == OATRACE__LABEL__KIND__MARKERS || kind == OATRACE__LABEL__KIND__PROCESSES;
}

/* Kinds that we do not know cannot be cut, so they are kept whole. */
static enum oatrace_status copy_frame(struct copier *copier, const struct oat_entry *entry, struct oat_frame *frame,
				      struct oatrace_error *err)
{
	if (entry->kind == OATRACE__LABEL__KIND__REPORTS || entry->kind == OATRACE__LABEL__KIND__CORRELATIONS ||
	    entry->kind == OATRACE__LABEL__KIND__QUERIES || entry->kind == OATRACE__LABEL__KIND__STALLS ||
	    is_of_pass(entry->kind) || (entry->kind == OATRACE__LABEL__KIND__ATTACHMENTS && copier->options->shaders))
		return OATRACE_OK;
	OAT_TRY(oat_file_load(copier->file, entry, frame, err));
	return entry->kind == OATRACE__LABEL__KIND__METADATA ? OATRACE_OK : copy_whole(copier, frame, err);
}

static enum oatrace_status choose_streams(struct copier *copier, struct oatrace_error *err)
{
	const struct oatrace_convert_options *options = copier->options;
	const struct oat_metadata *all = &copier->file->metadata;

	copier->metadata = *all;
	memset(&copier->metadata.streams, 0, sizeof copier->metadata.streams);
	for (size_t i = 0; i < all->streams.count; i++) {
		if (!OAT_IS_CHOSEN(copier->file, i, options))
			continue;
		if (!OAT_PUSH(copier->metadata.streams, all->streams.items[i]))
			return oat_no_memory(err);
		copier->new_index[i] = (uint32_t)copier->metadata.streams.count;
	}
	if (all->streams.count && !copier->metadata.streams.count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s has no such device, unit or pass; 'oatrace info' shows what it holds",
				copier->file->input.name);
	return OATRACE_OK;
}

static enum oatrace_status copy(struct copier *copier, const struct oat_sink *sink, struct oat_frame *frame,
				struct oatrace_error *err)
{
	const struct oatrace_convert_options *options = copier->options;
	struct oatrace_file *file = copier->file;

	OAT_TRY(choose_streams(copier, err));
	/* The same input and options give the same bytes, yet another recording than the input. */
	uint64_t seeds[] = { file->recording, file->input.size, options->from_ns, options->to_ns,
			     XXH3_64bits(copier->new_index, sizeof copier->new_index) };
	struct oat_writer_options writer_options = { .sink = *sink, .id = XXH3_64bits(seeds, sizeof seeds) | 1 };

	OAT_TRY(oat_writer_open(&writer_options, &copier->metadata, &copier->writer, err));
	for (size_t i = 0; i < file->metadata.streams.count; i++) {
		if (copier->new_index[i])
			OAT_TRY(copy_stream(copier, i, err));
	}
	OAT_TRY(oat_copy_stalls(&(struct oat_stall_copy){ file, options, copier->writer, keep_stall_read, copier },
				err));
	if (!copier->has_stalls && !copier->metadata.streams.count &&
	    (is_cut(copier) || options->device || options->pass))
		return oat_fail(
			err, OATRACE_ERR_ARGUMENT,
			"%s has no EU stalls of that window, device and pass; 'oatrace info' shows what it holds",
			file->input.name);
	if (is_cut(copier) && !copier->reports && !copier->queries && copier->metadata.streams.count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s has no reports in that window; 'oatrace info' shows its duration",
				file->input.name);
	for (size_t i = 0; i < file->index.totals.count; i++) {
		if (is_of_pass(file->index.totals.items[i].kind))
			OAT_TRY(copy_series(copier, &file->index.totals.items[i], err));
	}
	for (size_t i = 0; i < file->index.entries.count; i++) {
		enum oatrace_status status = copy_frame(copier, &file->index.entries.items[i], frame, err);

		if (status > OATRACE_END)
			return status;
	}
	if (oatrace_file_damage(file)) {
		char note[sizeof file->damage + 64];

		snprintf(note, sizeof note, "saved from a file that was not whole: %s", file->damage);
		OAT_TRY(oat_writer_note(copier->writer, 0, note, err));
	}
	return oat_writer_finish(copier->writer, err);
}

enum oatrace_status oat_export_oatrace(struct oatrace_file *file, const struct oatrace_convert_options *options,
				       const struct oat_sink *sink, struct oatrace_error *err)
{
	struct copier *copier = calloc(1, sizeof *copier);
	struct oat_frame frame = { 0 };

	if (!copier)
		return oat_no_memory(err);
	copier->file = file;
	copier->options = options;
	enum oatrace_status status = copy(copier, sink, &frame, err);

	for (size_t i = 0; i < OAT_MAX_THREADS; i++) {
		oat_arena_free(&copier->encoders[i].scratch);
		oat_buffer_free(&copier->encoders[i].body);
	}
	oat_frame_free(&frame);
	oat_writer_destroy(copier->writer);
	free(copier->metadata.streams.items);
	free(copier);
	return status;
}
