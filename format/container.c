/* Finds the frames of one of our own files through its index. */
#include <inttypes.h>
#include <stdlib.h>

#include "format/file.h"
#include "format/packets.h"

#define damaged(err, ...) oat_fail((err), OATRACE_ERR_FORMAT, __VA_ARGS__)

static enum oatrace_status load_at(const struct oatrace_file *file, const struct oat_entry *wanted,
				   const struct oat_entry *place, struct oat_frame *frame, struct oatrace_error *err)
{
	const struct oat_label *label = &frame->label;

	OAT_TRY(oat_input_read(&file->input, place->offset, place->size, &frame->stored, err));
	OAT_TRY(oat_frame_open(frame, frame->stored.bytes, frame->stored.size, err));
	if (label->recording != file->recording || label->sequence != wanted->sequence || label->kind != wanted->kind ||
	    label->series != wanted->series || label->begin != wanted->begin || label->end != wanted->end)
		return damaged(err, "another frame is in its place");
	return OATRACE_OK;
}

static int compare_sequence(const void *sequence, const void *entry)
{
	uint64_t a = *(const uint64_t *)sequence, b = ((const struct oat_entry *)entry)->sequence;

	return (a > b) - (a < b);
}

/* Frames that were swapped leave the index intact, but pointing to the wrong places. */
static enum oatrace_status find_by_scan(struct oatrace_file *file, const struct oat_entry *entry,
					const struct oat_entry **found, struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;
	struct oat_index *scanned = &file->by_scan;

	pthread_mutex_lock(&file->lock);
	if (!file->is_scanned) {
		oat_index_free(scanned);
		status = oat_container_scan(file, scanned, err);
		file->is_scanned = status == OATRACE_OK;
	}
	*found = file->is_scanned && scanned->entries.count
			 ? bsearch(&entry->sequence, scanned->entries.items, scanned->entries.count, sizeof *entry,
				   compare_sequence)
			 : NULL;
	pthread_mutex_unlock(&file->lock);
	return status;
}

enum oatrace_status oat_file_load(struct oatrace_file *file, const struct oat_entry *entry, struct oat_frame *frame,
				  struct oatrace_error *err)
{
	struct oatrace_error cause;
	const struct oat_entry *found;
	enum oatrace_status status = load_at(file, entry, entry, frame, &cause);

	if (status != OATRACE_ERR_FORMAT)
		return oat_file_survive(file, entry, status, &cause, err);
	OAT_TRY(find_by_scan(file, entry, &found, err));
	if (found)
		status = load_at(file, entry, found, frame, &cause);
	if (status == OATRACE_OK)
		oat_file_damaged(file, entry->offset, "frame %" PRIu64 " has moved from byte %" PRIu64 " to %" PRIu64,
				 entry->sequence, entry->offset, found->offset);
	return oat_file_survive(file, entry, status, &cause, err);
}

static enum oatrace_status read_index_frame(struct oatrace_file *file, struct oat_frame *frame, const void *bytes,
					    size_t size, struct oatrace_error *err)
{
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	OAT_TRY(oat_frame_open(frame, bytes, size, err));
	if (frame->label.kind != OATRACE__LABEL__KIND__INDEX || frame->label.recording != file->recording)
		return damaged(err, "it is not an index");
	for (size_t cursor = 0; (status = oat_frame_next(frame, &cursor, &packet, err)) == OATRACE_OK;) {
		if (packet->index)
			OAT_TRY(oat_index_get(&file->index, packet->index, err));
		const struct oat_entry *last =
			file->index.entries.count ? &file->index.entries.items[file->index.entries.count - 1] : NULL;

		if (last && last->offset + last->size > file->input.size)
			return damaged(err, "it lists more than the file holds");
	}
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status read_index_frames(struct oatrace_file *file, struct oat_frame *frame,
					     struct oat_window *window, uint64_t offset, uint64_t end,
					     struct oatrace_error *err)
{
	enum { LARGEST = OAT_MAX_FRAME / 4 };

	while (offset < end) {
		OAT_TRY(oat_window_need(window, &file->input, offset, LARGEST, LARGEST, err));
		const uint8_t *bytes = oat_window_at(window, offset);
		size_t size = ZSTD_findFrameCompressedSize(bytes, (size_t)OAT_MIN(end - offset, LARGEST)),
		       listed = file->index.entries.count;

		if (ZSTD_isError(size))
			return OATRACE_ERR_FORMAT;
		OAT_TRY(read_index_frame(file, frame, bytes, size, err));
		if (file->index.entries.count == listed)
			return OATRACE_ERR_FORMAT;
		offset += size;
	}
	return OATRACE_OK;
}

/* OATRACE_ERR_FORMAT unless the trailer and the index are intact and account for every byte. */
static enum oatrace_status read_index(struct oatrace_file *file, struct oat_frame *frame, struct oatrace_error *err)
{
	struct oat_buffer *stored = &frame->stored;
	struct oat_trailer trailer;

	if (file->input.size < sizeof trailer)
		return OATRACE_ERR_FORMAT;
	uint64_t end = file->input.size - sizeof trailer;

	OAT_TRY(oat_input_read(&file->input, end, sizeof trailer, stored, err));
	memcpy(&trailer, stored->bytes, sizeof trailer);
	if (!oat_is_trailer(&trailer) || trailer.index_offset >= end)
		return OATRACE_ERR_FORMAT;
	file->recording = trailer.recording;
	struct oat_window window = { 0 };
	enum oatrace_status status = read_index_frames(file, frame, &window, trailer.index_offset, end, err);

	oat_buffer_free(&window.buffer);
	OAT_TRY(status);
	const struct oat_entry *last = &file->index.entries.items[file->index.entries.count - 1];

	return last->offset + last->size == trailer.index_offset ? OATRACE_OK : OATRACE_ERR_FORMAT;
}

static enum oatrace_status read_metadata(struct oatrace_file *file, struct oat_frame *frame, struct oatrace_error *err)
{
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	for (size_t cursor = 0; (status = oat_frame_next(frame, &cursor, &packet, err)) == OATRACE_OK;) {
		if (packet->metadata)
			return oat_get_metadata(packet->metadata, &file->metadata, err);
	}
	return status == OATRACE_END ? damaged(err, "it holds no metadata") : status;
}

/* The latest copy knows the most streams. */
static enum oatrace_status find_metadata(struct oatrace_file *file, struct oat_frame *frame, struct oatrace_error *err)
{
	for (size_t i = file->index.entries.count; i--;) {
		const struct oat_entry *entry = &file->index.entries.items[i];
		struct oatrace_error cause;

		if (entry->kind != OATRACE__LABEL__KIND__METADATA)
			continue;
		enum oatrace_status status = oat_file_load(file, entry, frame, err);

		if (status == OATRACE_OK)
			status = oat_file_survive(file, entry, read_metadata(file, frame, &cause), &cause, err);
		if (status != OATRACE_END)
			return status;
		oat_metadata_free(&file->metadata);
	}
	if (file->index.entries.count)
		return damaged(err, "%s has no intact description of its contents (%s); record it again",
			       file->input.name, file->damage);
	OAT_TRY(oat_input_read(&file->input, 0, 4, &frame->stored, err));
	if (frame->stored.size == 4 && oat_load32(frame->stored.bytes) == ZSTD_MAGICNUMBER)
		return damaged(err,
			       "%s is cut short at its start, or is zstd data of another kind; unpack a compressed IGT "
			       "file first",
			       file->input.name);
	return damaged(err, "%s is not an oatrace or IGT recording; make one with 'oatrace record'", file->input.name);
}

static void check_streams(struct oatrace_file *file)
{
	for (size_t i = 0; i < file->index.totals.count; i++) {
		const struct oat_label *total = &file->index.totals.items[i];

		if (total->kind == OATRACE__LABEL__KIND__REPORTS && total->series >= file->metadata.streams.count)
			oat_file_damaged(file, file->input.size, "stream %u has reports but no description",
					 total->series);
	}
}

/* Once a scan has been needed, the counts are of what is left. The times stay, so that the loss shows as a gap. */
static void count_survivors(struct oatrace_file *file)
{
	for (size_t i = 0; file->by_scan.entries.count && i < file->index.totals.count; i++) {
		struct oat_label *total = &file->index.totals.items[i];
		const struct oat_label *left = oat_index_total(&file->by_scan, total->kind, total->series);

		total->tally = left ? left->tally : (struct oat_tally){ 0 };
	}
}

static enum oatrace_status open_container(struct oatrace_file *file, struct oat_frame *frame, struct oatrace_error *err)
{
	struct oatrace_error cause;
	enum oatrace_status status = read_index(file, frame, &cause);

	if (status == OATRACE_ERR_FORMAT) {
		oat_index_free(&file->index);
		file->recording = 0;
		oat_file_damaged(file, file->input.size, "it is unfinished, or its index is damaged");
		OAT_TRY(oat_container_scan(file, &file->index, err));
		file->is_scanned = true;
	} else if (status != OATRACE_OK) {
		return oat_fail(err, status, "%s: %s", file->input.name, cause.message);
	}
	OAT_TRY(find_metadata(file, frame, err));
	check_streams(file);
	status = oat_file_load(file, file->index.entries.items, frame, err);
	count_survivors(file);
	return status == OATRACE_END ? OATRACE_OK : status;
}

enum oatrace_status oat_container_open(struct oatrace_file *file, struct oatrace_error *err)
{
	struct oat_frame frame = { 0 };
	enum oatrace_status status = open_container(file, &frame, err);

	oat_frame_free(&frame);
	return status;
}
