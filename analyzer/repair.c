#include "analyzer/repair.h"

#include "format/packets.h"

#define REPAIRED "saved from a file that was not whole"

enum oatrace_status oat_repair_note(const struct oatrace_file *file, struct oat_writer *writer,
				    struct oatrace_error *err)
{
	char note[sizeof REPAIRED + 2 + sizeof file->damage];

	if (!oatrace_file_damage(file))
		return OATRACE_OK;
	snprintf(note, sizeof note, REPAIRED ": %s", file->damage);
	return oat_writer_note(writer, 0, note, err);
}

enum oatrace_status oat_repair_warn(struct oatrace_file *file, const struct oatrace_notes *notes,
				    struct oatrace_error *err)
{
	struct oat_cursor cursor = { .file = file, .kind = OATRACE__LABEL__KIND__NOTES };
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	if (!notes->note || __atomic_exchange_n(&file->is_repair_known, true, __ATOMIC_RELAXED))
		return OATRACE_OK;
	do
		status = oat_cursor_next(&cursor, &packet, err);
	while (status == OATRACE_OK &&
	       (!packet->note || strncmp(oat_get_text(packet->note->text), REPAIRED, strlen(REPAIRED))));
	if (status == OATRACE_OK)
		oat_note(notes,
			 "warning: %s was " REPAIRED ", so markers, process samples or queries may be missing, and a "
			 "range may join one begin to a later end; 'oatrace info' names the damage",
			 file->input.name);
	oat_cursor_free(&cursor);
	return status == OATRACE_END ? OATRACE_OK : status;
}
