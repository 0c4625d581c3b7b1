/* Rebuilds the index of a cut or damaged file from the frames that are intact. */
#include <inttypes.h>
#include <stdlib.h>
#include <zstd_errors.h>

#include "format/file.h"

enum { FIRST_TRY = 64 << 10, READ_AHEAD = 1 << 20, FREE_WASTE = 64 << 20, WASTE_PER_BYTE = 16 };

struct found {
	struct oat_label label;
	uint64_t offset;
	size_t size;
};

struct scan {
	struct oatrace_file *file;
	struct oat_window window;
	struct oat_frame frame;
	OAT_ARRAY(struct found) frames;
	uint64_t waste; /* bytes read or decompressed for what turned out not to be a frame */
};

/* OATRACE_ERR_FORMAT if no intact frame begins at the offset. */
static enum oatrace_status try_frame(struct scan *scan, uint64_t offset, size_t *size, struct oatrace_error *err)
{
	const struct oat_input *input = &scan->file->input;

	for (size_t wanted = FIRST_TRY;; wanted *= 4) {
		OAT_TRY(oat_window_need(&scan->window, input, offset, wanted, READ_AHEAD, err));
		const uint8_t *bytes = oat_window_at(&scan->window, offset);
		size_t held = OAT_MIN(oat_window_holds(&scan->window, offset), wanted + (wanted >> 6));
		size_t most = ZSTD_COMPRESSBOUND(OAT_MIN(ZSTD_getFrameContentSize(bytes, held), OAT_MAX_FRAME));

		*size = ZSTD_findFrameCompressedSize(bytes, held);
		if (ZSTD_getErrorCode(*size) == ZSTD_error_srcSize_wrong && held < most + FIRST_TRY / 2 &&
		    offset + held < input->size)
			continue;
		/* A frame without an end is no frame, but its start can show it to be past the limit. */
		*size = ZSTD_isError(*size) ? held : *size;
		enum oatrace_status status = oat_frame_open(&scan->frame, bytes, *size, err);

		scan->waste += status == OATRACE_OK ? 0 : *size + scan->frame.plain.size;
		return status;
	}
}

/* Moves *offset past the trailer of the frame in hand, if one is there. It is no damage, wherever it has come to lie.
 */
static enum oatrace_status pass_trailer(struct scan *scan, uint64_t *offset, struct oatrace_error *err)
{
	struct oatrace_file *file = scan->file;
	struct oat_trailer trailer;

	OAT_TRY(oat_window_need(&scan->window, &file->input, *offset, sizeof trailer, READ_AHEAD, err));
	if (oat_window_holds(&scan->window, *offset) < sizeof trailer)
		return OATRACE_OK;
	memcpy(&trailer, oat_window_at(&scan->window, *offset), sizeof trailer);
	if (!oat_is_trailer(&trailer) || trailer.recording != scan->frame.label.recording)
		return OATRACE_OK;
	*offset += sizeof trailer;
	if (*offset < file->input.size)
		oat_file_damaged(file, *offset, "it goes on for %" PRIu64 " bytes after the end of the recording",
				 file->input.size - *offset);
	return OATRACE_OK;
}

static enum oatrace_status find_frames(struct scan *scan, struct oatrace_error *err)
{
	static const uint32_t magic = ZSTD_MAGICNUMBER;
	struct oatrace_file *file = scan->file;

	for (uint64_t offset = 0, whole_to = 0;;) {
		struct oatrace_error cause;
		size_t size = 0;

		OAT_TRY(oat_window_find(&scan->window, &file->input, &magic, sizeof magic, &offset, err));
		if (offset == file->input.size)
			return OATRACE_OK;
		enum oatrace_status status = try_frame(scan, offset, &size, &cause);

		if (status != OATRACE_OK && status != OATRACE_ERR_FORMAT)
			return oat_fail(err, status, "%s: %s", file->input.name, cause.message);
		if (scan->waste > FREE_WASTE + WASTE_PER_BYTE * offset)
			return oat_fail(
				err, OATRACE_ERR_LIMIT,
				"%s is not a recording: what only looks like frames comes to more than the limit of "
				"%d MiB plus %d times its size",
				file->input.name, FREE_WASTE >> 20, WASTE_PER_BYTE);
		if (status == OATRACE_ERR_FORMAT) {
			offset++;
			continue;
		}
		if (offset != whole_to)
			oat_file_damaged(file, whole_to + 1, "bytes %" PRIu64 " to %" PRIu64 " are damaged", whole_to,
					 offset - 1);
		if (!OAT_PUSH(scan->frames, (struct found){ scan->frame.label, offset, size }))
			return oat_no_memory(err);
		offset += size;
		if (scan->frame.label.kind == OATRACE__LABEL__KIND__INDEX)
			OAT_TRY(pass_trailer(scan, &offset, err));
		whole_to = offset;
	}
}

static int compare_found(const void *left, const void *right)
{
	const struct found *a = left, *b = right;

	if (a->label.sequence != b->label.sequence)
		return a->label.sequence < b->label.sequence ? -1 : 1;
	return (a->offset > b->offset) - (a->offset < b->offset);
}

/* An index that no longer fits the file still knows how long each stream was, so a loss at its end shows as a gap. */
static enum oatrace_status keep_durations(struct scan *scan, const struct found *found, struct oat_index *index,
					  struct oatrace_error *err)
{
	struct oat_frame *frame = &scan->frame;
	const Oatrace__Packet *packet;
	struct oat_label total;

	OAT_TRY(oat_input_read(&scan->file->input, found->offset, found->size, &frame->stored, err));
	OAT_TRY(oat_frame_open(frame, frame->stored.bytes, frame->stored.size, err));
	for (size_t cursor = 0;;) {
		OAT_TRY(oat_frame_next(frame, &cursor, &packet, err));
		for (size_t i = 0; packet->index && i < packet->index->n_totals; i++) {
			if (!oat_label_from_proto(packet->index->totals[i], &total) ||
			    total.kind != OATRACE__LABEL__KIND__REPORTS)
				continue;
			total.tally = (struct oat_tally){ 0 };
			if (!oat_index_add_total(index, &total))
				return oat_no_memory(err);
		}
	}
}

static enum oatrace_status list_frame(struct scan *scan, const struct found *found, struct oat_index *index,
				      struct oatrace_error *err)
{
	struct oatrace_error cause;

	if (found->label.kind != OATRACE__LABEL__KIND__INDEX)
		return oat_index_add_entry(index, &found->label, found->offset, found->size) &&
				       oat_index_add_total(index, &found->label)
			       ? OATRACE_OK
			       : oat_no_memory(err);
	enum oatrace_status status = keep_durations(scan, found, index, &cause);

	return status == OATRACE_END || status == OATRACE_ERR_FORMAT
		       ? OATRACE_OK
		       : oat_fail(err, status, "%s: %s", scan->file->input.name, cause.message);
}

/* Leaving out a whole recording matters more than any other damage, so it ranks first. */
static void name_stranger(const struct scan *scan)
{
	for (size_t i = 0; i < scan->frames.count; i++) {
		if (scan->frames.items[i].label.recording == scan->file->recording)
			continue;
		oat_file_damaged(scan->file, 0, "another recording begins at byte %" PRIu64 " and is left out",
				 scan->frames.items[i].offset);
		return;
	}
}

static enum oatrace_status list_frames(struct scan *scan, struct oat_index *index, struct oatrace_error *err)
{
	struct oatrace_file *file = scan->file;
	uint64_t expected = 0, latest_offset = 0;

	for (size_t i = 0; !file->recording && i < scan->frames.count; i++) {
		if (scan->frames.items[i].label.kind == OATRACE__LABEL__KIND__METADATA)
			file->recording = scan->frames.items[i].label.recording;
	}
	if (!file->recording && scan->frames.count)
		file->recording = scan->frames.items[0].label.recording;
	name_stranger(scan);
	if (scan->frames.count)
		qsort(scan->frames.items, scan->frames.count, sizeof *scan->frames.items, compare_found);
	for (size_t i = 0; i < scan->frames.count; i++) {
		const struct found *found = &scan->frames.items[i];
		const struct oat_label *label = &found->label;

		if (label->recording != file->recording)
			continue;
		const char *fault = label->sequence < expected	    ? "is there twice"
				    : label->sequence > expected    ? "follows one that is missing"
				    : found->offset < latest_offset ? "is out of order"
								    : NULL;

		if (fault)
			oat_file_damaged(file, found->offset + 2, "frame %" PRIu64 " at byte %" PRIu64 " %s",
					 label->sequence, found->offset, fault);
		if (label->sequence < expected)
			continue;
		expected = label->sequence + 1;
		latest_offset = found->offset;
		OAT_TRY(list_frame(scan, found, index, err));
	}
	return OATRACE_OK;
}

enum oatrace_status oat_container_scan(struct oatrace_file *file, struct oat_index *index, struct oatrace_error *err)
{
	struct scan scan = { .file = file };
	enum oatrace_status status = find_frames(&scan, err);

	if (status == OATRACE_OK)
		status = list_frames(&scan, index, err);
	oat_buffer_free(&scan.window.buffer);
	oat_frame_free(&scan.frame);
	free(scan.frames.items);
	return status;
}
