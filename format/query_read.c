#include "format/query_packets.h"

#define damaged(err, ...) oat_fail((err), OATRACE_ERR_FORMAT, __VA_ARGS__)

/* Leaves no byte unset, so that layouts can be compared. */
static bool get_layout(const Oatrace__Queries *message, const struct oat_stream *stream,
		       struct oat_snapshot_layout *layout)
{
	memset(layout, 0, sizeof *layout);
	if (message->rule >= OAT_QUERY_RULES || message->n_registers > OAT_MAX_SNAPSHOT_REGISTERS ||
	    message->snapshot_size > OAT_MAX_SNAPSHOT || message->snapshot_size % OAT_SNAPSHOT_ALIGNMENT)
		return false;
	layout->rule = message->rule;
	layout->size = message->snapshot_size;
	layout->has_report = message->has_report;
	layout->register_count = (uint32_t)message->n_registers;
	for (uint32_t i = 0; i < layout->register_count; i++) {
		const Oatrace__StoredRegister *from = message->registers[i];
		struct oat_stored_register *to = &layout->registers[i];
		size_t length = strlen(oat_get_text(from->name));

		if (!length || length >= sizeof to->name || from->offset > OAT_MAX_SNAPSHOT || from->bits > 64)
			return false;
		memcpy(to->name, from->name, length);
		to->address = from->address;
		to->offset = (uint16_t)from->offset;
		to->bits = (uint8_t)from->bits;
	}
	return oat_snapshot_layout_resolve(layout, stream);
}

static bool is_same_layout(const struct oat_snapshot_layout *a, const struct oat_snapshot_layout *b)
{
	bool is_same = a->rule == b->rule && a->size == b->size && a->has_report == b->has_report &&
		       a->register_count == b->register_count;

	for (uint32_t i = 0; is_same && i < a->register_count; i++)
		is_same = !strcmp(a->registers[i].name, b->registers[i].name) &&
			  a->registers[i].offset == b->registers[i].offset &&
			  a->registers[i].bits == b->registers[i].bits;
	return is_same;
}

static enum oatrace_status check_events(const Oatrace__Queries *message, const struct oat_label *label,
					struct oatrace_error *err)
{
	size_t count = message->n_steps;
	uint64_t ticks = 0, ends = 0;

	if (message->n_numbers != count || message->n_slots != count || message->n_ticks != count ||
	    message->n_lengths != count || message->n_failures != count ||
	    message->snapshots.len != count * message->snapshot_size)
		return damaged(err, "its lists of queries differ in length");
	for (size_t i = 0; i < count; i++) {
		ticks += (uint64_t)message->ticks[i];
		ends += message->steps[i] == OAT_QUERY_END;
		if (message->steps[i] >= OAT_QUERY_STEPS || ticks < label->begin || ticks > label->end)
			return damaged(err, "a query is out of range");
		if (message->slots[i] >= OATRACE_MAX_OPEN_QUERIES)
			return damaged(err, "a query is out of range: at most %d can be open",
				       OATRACE_MAX_OPEN_QUERIES);
	}
	return ends == label->tally.reports ? OATRACE_OK : damaged(err, "its label does not match its queries");
}

static enum oatrace_status check_packet(struct oat_query_reader *reader, const Oatrace__Queries *message,
					struct oatrace_error *err)
{
	const struct oat_cursor *cursor = &reader->cursor;
	struct oat_snapshot_layout layout;

	if (!get_layout(message, cursor->file->metadata.streams.items[cursor->series], &layout) ||
	    (reader->layout.size && !is_same_layout(&layout, &reader->layout)))
		return damaged(err, "the layout of its snapshots makes no sense");
	OAT_TRY(check_events(message, &cursor->frame.label, err));
	reader->layout = layout;
	return OATRACE_OK;
}

static enum oatrace_status next_packet(struct oat_query_reader *reader, struct oatrace_error *err)
{
	struct oat_cursor *cursor = &reader->cursor;
	const Oatrace__Packet *packet;
	struct oatrace_error cause;
	enum oatrace_status status = OATRACE_END;

	reader->message = NULL;
	while (status == OATRACE_END) {
		OAT_TRY(oat_cursor_next(cursor, &packet, err));
		if (packet->queries)
			status = oat_file_survive(cursor->file, cursor->entry,
						  check_packet(reader, packet->queries, &cause), &cause, err);
	}
	OAT_TRY(status);
	reader->message = packet->queries;
	reader->next = 0;
	reader->event = (struct oat_query_event){ 0 };
	memset(reader->snapshot, 0, sizeof reader->snapshot);
	return OATRACE_OK;
}

enum oatrace_status oat_query_reader_open(struct oat_query_reader *reader, struct oatrace_file *file, uint32_t stream,
					  struct oatrace_error *err)
{
	*reader = (struct oat_query_reader){
		.cursor = { .file = file, .kind = OATRACE__LABEL__KIND__QUERIES, .series = stream }
	};
	OAT_TRY(oat_query_total(file, stream) ? next_packet(reader, err) : OATRACE_END);
	oat_cursor_rewind(&reader->cursor);
	reader->message = NULL;
	return OATRACE_OK;
}

enum oatrace_status oat_query_reader_next(struct oat_query_reader *reader, struct oat_query_event *event,
					  struct oatrace_error *err)
{
	while (!reader->message || reader->next == reader->message->n_steps)
		OAT_TRY(next_packet(reader, err));
	const Oatrace__Queries *message = reader->message;
	struct oat_query_event *latest = &reader->event;
	size_t at = reader->next++, stride = 4 * message->n_steps;
	const uint8_t *column = message->snapshots.data + 4 * at;

	for (size_t word = 0, words = reader->layout.size / 4; word < words; word++)
		reader->snapshot[word] += oat_load32(column + word * stride);
	latest->step = message->steps[at];
	latest->failure = OAT_MIN(message->failures[at], (uint32_t)OAT_QUERY_OTHER_CAUSE);
	latest->slot = message->slots[at];
	latest->number += (uint64_t)message->numbers[at];
	latest->ticks += (uint64_t)message->ticks[at];
	latest->begin_ticks = latest->ticks - (uint64_t)message->lengths[at];
	latest->snapshot = (const uint8_t *)reader->snapshot;
	*event = *latest;
	return OATRACE_OK;
}

void oat_query_reader_close(struct oat_query_reader *reader)
{
	oat_cursor_free(&reader->cursor);
}
