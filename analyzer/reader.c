#include "analyzer/reader.h"

#include <stdlib.h>

enum oatrace_status oatrace_reader_open(struct oatrace_file *file, size_t stream, struct oatrace_reader **out,
					struct oatrace_error *err)
{
	struct oatrace_reader *reader = calloc(1, sizeof *reader);
	enum oatrace_status status = reader ? oat_feed_open(&reader->feed, file, stream, err) : oat_no_memory(err);

	if (status == OATRACE_OK &&
	    !(reader->reports = malloc((size_t)OAT_BLOCK_ROWS * reader->feed.stream->layout.size)))
		status = oat_no_memory(err);
	if (status != OATRACE_OK)
		oatrace_reader_close(reader);
	*out = status == OATRACE_OK ? reader : NULL;
	return status;
}

void oatrace_reader_close(struct oatrace_reader *reader)
{
	if (!reader)
		return;
	oat_parcel_free(&reader->parcel);
	oat_feed_close(&reader->feed);
	free(reader->reports);
	free(reader);
}

static enum oatrace_status next_block(struct oatrace_reader *reader, struct oatrace_error *err)
{
	static const uint8_t no_report[OAT_MAX_REPORT];

	reader->row = 0;
	reader->status = reader->read = reader->next_break = 0;
	enum oatrace_status status = oat_feed_next(&reader->feed, &reader->parcel, err);
	struct oat_block *block = reader->parcel.block;

	if (status != OATRACE_OK) {
		oat_block_unref(block);
		reader->parcel.block = NULL;
		return status;
	}
	oat_block_store(block, reader->reports);
	reader->owes_previous =
		block->start != reader->ticks && memcmp(block->previous, no_report, block->stream->layout.size);
	return OATRACE_OK;
}

static bool take_stamp(const oat_stamps *stamps, size_t *next, uint32_t row, uint64_t *value)
{
	if (*next == stamps->count || stamps->items[*next].row != row)
		return false;
	*value = stamps->items[(*next)++].value;
	return true;
}

/* The recorder makes such a gap when it reopens a stream. What was imported has only the gaps that its source shows. */
static bool ends_unseen_gap(struct oatrace_reader *reader)
{
	const struct oat_block *block = reader->parcel.block;
	const struct oat_break *next =
		reader->next_break < block->breaks.count ? &block->breaks.items[reader->next_break] : NULL;
	uint64_t step = oat_block_delta(block, OAT_TIME, reader->row);

	if (!next || next->row != reader->row)
		return false;
	reader->next_break++;
	return next->is_gap && next->rows == 1 && reader->ticks && !reader->has_lost_buffer &&
	       !*reader->feed.file->metadata.imported_from && step && step <= block->stream->longest_interval &&
	       next->resume == reader->ticks + step;
}

static bool take_record(struct oatrace_reader *reader, struct oatrace_record *record)
{
	const struct oat_block *block = reader->parcel.block;
	size_t size = block->stream->layout.size;

	*record = (struct oatrace_record){ .kind = OATRACE_RECORD_REPORT };
	reader->follows_hole = reader->owes_previous && reader->ticks;
	if (reader->owes_previous) {
		reader->owes_previous = false;
		reader->ticks = block->start;
		record->bytes = block->previous;
	} else if (take_stamp(&block->reads, &reader->read, reader->row, &record->value)) {
		record->kind = OATRACE_RECORD_READ;
	} else if (take_stamp(&block->statuses, &reader->status, reader->row, &record->value)) {
		record->kind = OATRACE_RECORD_STATUS;
		reader->has_lost_buffer |= (record->value & OAT_BUFFER_LOST) != 0;
	} else if (reader->row < block->rows) {
		reader->follows_hole = ends_unseen_gap(reader);
		reader->has_lost_buffer &= block->ticks[reader->row + 1] == reader->ticks;
		record->bytes = reader->reports + reader->row++ * size;
		reader->ticks = block->ticks[reader->row];
	} else {
		return false;
	}
	record->size = record->bytes ? size : 0;
	record->time_ns = oat_ticks_to_ns(block->stream, reader->ticks - OAT_MIN(reader->ticks, reader->feed.origin));
	return true;
}

enum oatrace_status oatrace_reader_next(struct oatrace_reader *reader, struct oatrace_record *record,
					struct oatrace_error *err)
{
	while (!reader->parcel.block || !take_record(reader, record))
		OAT_TRY(next_block(reader, err));
	return OATRACE_OK;
}
