#include <stdlib.h>

#include "format/packets.h"
#include "format/query_packets.h"

/* Small enough that a frame stays in the cache, and that damage to one costs few queries. */
enum { FRAME_EVENTS = 500 };

static bool put_layout(const struct oat_snapshot_layout *layout, Oatrace__Queries *message, struct oat_arena *scratch)
{
	OAT_PUT(message, rule, layout->rule);
	OAT_PUT(message, snapshot_size, layout->size);
	OAT_PUT(message, has_report, layout->has_report);
	message->n_registers = layout->register_count;
	message->registers = oat_new_messages(scratch, &oatrace__stored_register__descriptor, layout->register_count);
	for (uint32_t i = 0; message->registers && i < layout->register_count; i++) {
		const struct oat_stored_register *stored = &layout->registers[i];

		message->registers[i]->name = oat_put_text(stored->name);
		OAT_PUT(message->registers[i], address, stored->address);
		OAT_PUT(message->registers[i], offset, stored->offset);
		OAT_PUT(message->registers[i], bits, stored->bits);
	}
	return message->registers;
}

static bool put_events(struct oat_query_writer *writer, Oatrace__Queries *message)
{
	size_t count = writer->events.count;
	uint32_t *narrow = OAT_NEW(&writer->scratch, uint32_t, 3 * count);
	int64_t *wide = OAT_NEW(&writer->scratch, int64_t, 3 * count);
	struct oat_query_event before = { 0 };

	if (!narrow || !wide)
		return false;
	message->n_steps = message->n_slots = message->n_failures = count;
	message->n_numbers = message->n_ticks = message->n_lengths = count;
	message->steps = narrow;
	message->slots = narrow + count;
	message->failures = narrow + 2 * count;
	message->numbers = wide;
	message->ticks = wide + count;
	message->lengths = wide + 2 * count;
	for (size_t i = 0; i < count; before = writer->events.items[i++]) {
		const struct oat_query_event *event = &writer->events.items[i];

		message->steps[i] = event->step;
		message->slots[i] = event->slot;
		message->failures[i] = event->failure;
		message->numbers[i] = (int64_t)(event->number - before.number);
		message->ticks[i] = (int64_t)(event->ticks - before.ticks);
		message->lengths[i] = (int64_t)(event->ticks - event->begin_ticks);
	}
	return true;
}

static bool put_snapshots(struct oat_query_writer *writer, Oatrace__Queries *message)
{
	size_t count = writer->events.count, size = writer->layout->size;
	uint32_t *columns = oat_arena_raw(&writer->scratch, count * size), *next = columns;

	for (size_t at = 0; columns && at < size; at += 4) {
		uint32_t before = 0;

		for (size_t i = 0; i < count; i++) {
			uint32_t word = writer->events.items[i].step == OAT_QUERY_CANCEL
						? before
						: oat_load32(writer->snapshots.bytes + i * size + at);

			*next++ = word - before;
			before = word;
		}
	}
	message->has_snapshots = true;
	message->snapshots = (ProtobufCBinaryData){ count * size, (uint8_t *)columns };
	return columns;
}

/* `time` is one that the frame covers. */
static enum oatrace_status write_frame(struct oat_query_writer *writer, uint64_t time, struct oatrace_error *err)
{
	struct oat_label label = {
		.kind = OATRACE__LABEL__KIND__QUERIES, .series = writer->stream, .begin = time, .end = time
	};
	Oatrace__Queries message = OATRACE__QUERIES__INIT;
	Oatrace__Packet packet = OATRACE__PACKET__INIT;

	for (size_t i = 0; i < writer->events.count; i++) {
		label.begin = OAT_MIN(label.begin, writer->events.items[i].ticks);
		label.end = OAT_MAX(label.end, writer->events.items[i].ticks);
		label.tally.reports += writer->events.items[i].step == OAT_QUERY_END;
	}
	oat_arena_reset(&writer->scratch);
	if (!put_layout(writer->layout, &message, &writer->scratch) ||
	    (writer->events.count && !(put_events(writer, &message) && put_snapshots(writer, &message))))
		return oat_no_memory(err);
	writer->events.count = writer->snapshots.size = writer->body.size = 0;
	packet.queries = &message;
	oat_put_packet(&writer->body, &packet);
	return writer->body.failed
		       ? oat_no_memory(err)
		       : oat_writer_frame(writer->writer, &label, writer->body.bytes, writer->body.size, err);
}

enum oatrace_status oat_query_writer_start(struct oat_query_writer *writer, uint64_t origin, struct oatrace_error *err)
{
	return write_frame(writer, origin, err);
}

enum oatrace_status oat_query_writer_flush(struct oat_query_writer *writer, struct oatrace_error *err)
{
	return writer->events.count ? write_frame(writer, writer->events.items->ticks, err) : OATRACE_OK;
}

enum oatrace_status oat_query_writer_add(struct oat_query_writer *writer, const struct oat_query_event *event,
					 struct oatrace_error *err)
{
	size_t size = writer->layout->size;
	char *room = oat_buffer_room(&writer->snapshots, size);

	if (!room || !OAT_PUSH(writer->events, *event))
		return oat_no_memory(err);
	if (event->step != OAT_QUERY_CANCEL)
		memcpy(room, event->snapshot, size);
	writer->snapshots.size += size;
	return writer->events.count < FRAME_EVENTS ? OATRACE_OK : oat_query_writer_flush(writer, err);
}

void oat_query_writer_free(struct oat_query_writer *writer)
{
	free(writer->events.items);
	oat_buffer_free(&writer->snapshots);
	oat_buffer_free(&writer->body);
	oat_arena_free(&writer->scratch);
	*writer = (struct oat_query_writer){ .writer = writer->writer,
					     .stream = writer->stream,
					     .layout = writer->layout };
}
