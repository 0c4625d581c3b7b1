#include "format/feed.h"

#include <stdlib.h>

#include "format/cursor.h"
#include "format/packets.h"

/* Blocks this small keep an IGT file's reports in the cache between reading and turning them. */
enum { CACHED_ROWS = 1024 };

void oat_parcel_free(struct oat_parcel *parcel)
{
	oat_block_unref(parcel->block);
	oat_block_pool_free(&parcel->pool);
	oat_frame_free(&parcel->frame);
	oat_buffer_free(&parcel->window.buffer);
	free(parcel->reports);
	*parcel = (struct oat_parcel){ 0 };
}

static void drop_block(struct oat_parcel *parcel)
{
	oat_block_unref(parcel->block);
	parcel->block = NULL;
}

static enum oatrace_status fetch_igt(struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err)
{
	struct oat_block *block = parcel->block = oat_block_get(&parcel->pool, feed->stream);

	if (!parcel->reports)
		parcel->reports = malloc(OAT_BLOCK_ROWS * sizeof *parcel->reports);
	if (!block || !parcel->reports)
		return oat_no_memory(err);
	if (feed->end > feed->to)
		return OATRACE_END;
	OAT_TRY(oat_igt_read(&feed->igt, &parcel->window, feed->rows, block, parcel->reports, err));
	feed->end = feed->igt.timeline.now;
	if (feed->end < feed->from || (!block->rows && !block->statuses.count))
		drop_block(parcel);
	return OATRACE_OK;
}

static enum oatrace_status fetch_frame(struct oat_feed *feed, struct oat_parcel *parcel)
{
	while (feed->next_entry < feed->file->index.entries.count) {
		const struct oat_entry *entry = parcel->entry = &feed->file->index.entries.items[feed->next_entry++];

		if (entry->kind == OATRACE__LABEL__KIND__REPORTS && entry->series == feed->stream_index &&
		    entry->end >= feed->from && entry->begin <= feed->to)
			return OATRACE_OK;
	}
	return OATRACE_END;
}

enum oatrace_status oat_feed_fetch(struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err)
{
	const struct oatrace_file *file = feed->file;

	drop_block(parcel);
	enum oatrace_status status = file->is_igt ? fetch_igt(feed, parcel, err) : fetch_frame(feed, parcel);

	if (file->options.progress && status <= OATRACE_END)
		file->options.progress(file->options.user,
				       status == OATRACE_END ? file->input.size
				       : file->is_igt	     ? feed->igt.walk.offset - 1
							     : parcel->entry->offset,
				       file->input.size);
	return status;
}

void oat_feed_allow_sums(struct oat_feed *feed)
{
	feed->allows_sums = true;
	feed->summed = *feed->stream;
	for (uint32_t i = 0; i < feed->summed.layout.counter_count; i++)
		feed->summed.layout.fields[i].bits = 64;
}

static enum oatrace_status decode_reports(const struct oat_feed *feed, const Oatrace__Reports *message,
					  struct oat_parcel *parcel, struct oatrace_error *err)
{
	const struct oat_label *label = &parcel->frame.label;
	bool is_summed = feed->allows_sums && message->n_sums && label->begin >= feed->from && label->end < feed->to;

	parcel->block = oat_block_get(&parcel->pool, is_summed ? &feed->summed : feed->stream);
	if (!parcel->block)
		return oat_no_memory(err);
	OAT_TRY((is_summed ? oat_get_summed_block : oat_get_block)(message, label, parcel->block, err));
	if (feed->checks_sums && !oat_sums_agree(message, parcel->block))
		return oat_fail(err, OATRACE_ERR_FORMAT, "its sums are not those of its reports");
	return OATRACE_OK;
}

static enum oatrace_status decode_frame(const struct oat_feed *feed, struct oat_parcel *parcel,
					struct oatrace_error *err)
{
	const struct oat_label *label = &parcel->frame.label;
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	if (label->begin ? label->begin < feed->origin || label->end > feed->end : label->end > 0)
		return oat_fail(err, OATRACE_ERR_FORMAT, "its times lie outside those of its stream");
	for (size_t cursor = 0; (status = oat_frame_next(&parcel->frame, &cursor, &packet, err)) == OATRACE_OK;) {
		if (packet->reports)
			return decode_reports(feed, packet->reports, parcel, err);
	}
	return status == OATRACE_END ? oat_fail(err, OATRACE_ERR_FORMAT, "it holds no reports") : status;
}

static enum oatrace_status decode(const struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err)
{
	struct oatrace_error cause;

	if (feed->file->is_igt) {
		if (!parcel->block)
			return OATRACE_OK;
		oat_block_load(parcel->block, parcel->reports);
		return oat_block_resolve(parcel->block, err);
	}
	enum oatrace_status status = oat_file_load(feed->file, parcel->entry, &parcel->frame, err);

	if (status == OATRACE_OK)
		status = oat_file_survive(feed->file, parcel->entry, decode_frame(feed, parcel, &cause), &cause, err);
	if (status == OATRACE_END)
		drop_block(parcel);
	return status == OATRACE_END ? OATRACE_OK : status;
}

enum oatrace_status oat_feed_decode(const struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err)
{
	OAT_TRY(decode(feed, parcel, err));
	struct oat_block *block = parcel->block;
	bool is_cut = block && feed->trims && (block->start < feed->from || block->ticks[block->rows] >= feed->to);

	parcel->is_as_stored = !feed->file->is_igt && !is_cut;
	if (is_cut)
		OAT_TRY(oat_block_trim(block, feed->from, feed->to, err));
	if (is_cut && !block->rows)
		drop_block(parcel);
	return OATRACE_OK;
}

enum oatrace_status oat_feed_next(struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err)
{
	do {
		OAT_TRY(oat_feed_fetch(feed, parcel, err));
		OAT_TRY(oat_feed_decode(feed, parcel, err));
	} while (!parcel->block);
	return OATRACE_OK;
}

/* Fetches without decoding, until the first report or to the end. */
static enum oatrace_status skim_igt(struct oat_feed *feed, bool to_the_end, struct oatrace_error *err)
{
	struct oat_parcel parcel = { 0 };
	enum oatrace_status status = OATRACE_OK;

	while (status == OATRACE_OK && (to_the_end || !feed->igt.timeline.started)) {
		drop_block(&parcel);
		status = fetch_igt(feed, &parcel, err);
	}
	oat_parcel_free(&parcel);
	return status == OATRACE_END ? OATRACE_OK : status;
}

enum oatrace_status oat_feed_open(struct oat_feed *feed, struct oatrace_file *file, size_t stream,
				  struct oatrace_error *err)
{
	*feed = (struct oat_feed){ .file = file, .stream_index = (uint32_t)stream, .to = UINT64_MAX, .rows = 1 };
	if (stream >= file->metadata.streams.count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no stream %zu", file->input.name, stream);
	feed->stream = file->metadata.streams.items[stream];
	if (!file->is_igt) {
		const struct oat_label *total =
			oat_index_total(&file->index, OATRACE__LABEL__KIND__REPORTS, feed->stream_index);

		feed->origin = total ? total->origin : 0;
		feed->end = total ? total->end : 0;
		return OATRACE_OK;
	}
	oat_igt_reader_init(&feed->igt, file);
	OAT_TRY(skim_igt(feed, false, err));
	feed->origin = feed->end;
	feed->rows = CACHED_ROWS;
	oat_igt_reader_free(&feed->igt);
	oat_igt_reader_init(&feed->igt, file);
	return OATRACE_OK;
}

void oat_feed_close(struct oat_feed *feed)
{
	oat_igt_reader_free(&feed->igt);
}

enum oatrace_status oat_file_correlations(struct oatrace_file *file, size_t stream, oat_correlations *out,
					  struct oatrace_error *err)
{
	struct oat_cursor cursor = { .file = file,
				     .kind = OATRACE__LABEL__KIND__CORRELATIONS,
				     .series = (uint32_t)stream };
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	*out = (oat_correlations){ 0 };
	if (file->is_igt) {
		struct oat_feed feed;

		status = oat_feed_open(&feed, file, stream, err);
		if (status == OATRACE_OK)
			status = skim_igt(&feed, true, err);
		*out = feed.igt.correlations;
		feed.igt.correlations.items = NULL;
		oat_feed_close(&feed);
		return status;
	}
	while ((status = oat_cursor_next(&cursor, &packet, err)) == OATRACE_OK) {
		if (packet->correlation && !OAT_PUSH(*out, oat_get_correlation(packet->correlation))) {
			status = oat_no_memory(err);
			break;
		}
	}
	oat_cursor_free(&cursor);
	return status == OATRACE_END ? OATRACE_OK : status;
}
