#include "format/cursor.h"

static bool is_wanted(const struct oat_cursor *cursor, uint64_t begin, uint64_t end)
{
	return end >= cursor->from && (!cursor->to || begin <= cursor->to);
}

static enum oatrace_status tell_loss(const struct oat_cursor *cursor, uint64_t begin, uint64_t end,
				     struct oatrace_error *err)
{
	if (!cursor->take_loss || !is_wanted(cursor, begin, end))
		return OATRACE_OK;
	return cursor->take_loss(
		cursor->user, (struct oat_loss){ OAT_MAX(begin, cursor->from), OAT_MIN(end, cursor->to ?: end) }, err);
}

/* `until` is 0 after the last frame. Before the first, the origin tells whether the series began in a missing one. */
static enum oatrace_status pass_hole(struct oat_cursor *cursor, uint64_t until, struct oatrace_error *err)
{
	if (!cursor->has_hole)
		return OATRACE_OK;
	const struct oat_label *total = oat_index_total(&cursor->file->index, cursor->kind, cursor->series);
	uint64_t begin = cursor->latest_end ?: total && total->origin < total->begin ? total->origin : 0;

	cursor->has_hole = false;
	return begin ? tell_loss(cursor, begin, OAT_MAX(begin, until), err) : OATRACE_OK;
}

enum oatrace_status oat_cursor_next_frame(struct oat_cursor *cursor, struct oatrace_error *err)
{
	const struct oat_index *index = &cursor->file->index;

	cursor->entry = NULL;
	cursor->position = 0;
	while (cursor->next_entry < index->entries.count) {
		const struct oat_entry *entry = &index->entries.items[cursor->next_entry++];

		/* Frame 0 is always the metadata. */
		cursor->has_hole |= entry->sequence - (cursor->next_entry > 1 ? entry[-1].sequence : 0) > 1;
		if (entry->kind != cursor->kind || entry->series != cursor->series)
			continue;
		OAT_TRY(pass_hole(cursor, entry->begin, err));
		cursor->latest_end = OAT_MAX(cursor->latest_end, entry->end);
		if (!is_wanted(cursor, entry->begin, entry->end))
			continue;
		enum oatrace_status status = oat_file_load(cursor->file, entry, &cursor->frame, err);

		if (status > OATRACE_END)
			return status;
		if (status == OATRACE_OK && !(cursor->take_loss && cursor->frame.label.tally.buffers_lost)) {
			cursor->entry = entry;
			return OATRACE_OK;
		}
		OAT_TRY(tell_loss(cursor, entry->begin, entry->end, err));
	}
	OAT_TRY(pass_hole(cursor, 0, err));
	return OATRACE_END;
}

enum oatrace_status oat_cursor_next(struct oat_cursor *cursor, const Oatrace__Packet **packet,
				    struct oatrace_error *err)
{
	for (struct oatrace_error cause;; cursor->entry = NULL) {
		if (!cursor->entry)
			OAT_TRY(oat_cursor_next_frame(cursor, err));
		enum oatrace_status status = oat_frame_next(&cursor->frame, &cursor->position, packet, &cause);

		status = oat_file_survive(cursor->file, cursor->entry, status, &cause, err);
		if (status != OATRACE_END)
			return status;
	}
}

void oat_cursor_rewind(struct oat_cursor *cursor)
{
	cursor->next_entry = cursor->latest_end = 0;
	cursor->entry = NULL;
	cursor->has_hole = false;
}

void oat_cursor_free(struct oat_cursor *cursor)
{
	oat_frame_free(&cursor->frame);
}
