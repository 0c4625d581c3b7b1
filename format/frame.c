#include "format/frame.h"

/* protobuf-c can be made to allocate 68 times what it reads. No honest packet comes near this. */
enum { UNPACK_BUDGET = 48 << 20, CHECKSUM_FLAG = 4, PACKET_TAG = 0x0a };

#define damaged(err, ...) oat_fail((err), OATRACE_ERR_FORMAT, __VA_ARGS__)

void oat_label_to_proto(const struct oat_label *label, Oatrace__Label *message)
{
	oatrace__label__init(message);
	OAT_PUT(message, recording, label->recording);
	OAT_PUT(message, sequence, label->sequence);
	OAT_PUT(message, kind, label->kind);
	OAT_PUT(message, series, label->series);
	OAT_PUT(message, begin, label->begin);
	OAT_PUT(message, length, label->end - label->begin);
	OAT_PUT(message, elapsed, label->begin - OAT_MIN(label->origin, label->begin));
	OAT_PUT(message, count, label->tally.reports);
	OAT_PUT(message, oldest_reader, label->oldest_reader);
	OAT_PUT(message, covered, label->tally.covered);
	OAT_PUT(message, duplicates, label->tally.duplicates);
	OAT_PUT(message, reports_lost, label->tally.reports_lost);
	OAT_PUT(message, buffers_lost, label->tally.buffers_lost);
	OAT_PUT(message, other_statuses, label->tally.other_statuses);
}

bool oat_label_from_proto(const Oatrace__Label *message, struct oat_label *label)
{
	*label = (struct oat_label){
		.recording = message->recording,
		.sequence = message->sequence,
		.kind = message->kind,
		.series = message->series,
		.oldest_reader = message->oldest_reader,
		.origin = message->begin - message->elapsed,
		.begin = message->begin,
		.end = message->begin + message->length,
		.tally = { message->count, message->duplicates, message->covered, message->reports_lost,
			   message->buffers_lost, message->other_statuses },
	};
	return label->kind && label->kind < OAT_KINDS && label->series < OAT_MAX_STREAMS &&
	       label->origin <= label->begin && label->begin <= label->end;
}

void oat_put_packet(struct oat_buffer *buffer, const Oatrace__Packet *packet)
{
	Oatrace__Packet *packets[] = { (Oatrace__Packet *)packet };
	Oatrace__Trace trace = OATRACE__TRACE__INIT;

	trace.n_packet = 1;
	trace.packet = packets;
	char *room = oat_buffer_room(buffer, oatrace__trace__get_packed_size(&trace));

	if (room)
		buffer->size += oatrace__trace__pack(&trace, (uint8_t *)room);
}

void oat_frame_free(struct oat_frame *frame)
{
	oat_arena_free(&frame->arena);
	oat_buffer_free(&frame->stored);
	oat_buffer_free(&frame->plain);
	ZSTD_freeDCtx(frame->zstd);
	frame->zstd = NULL;
}

struct budget {
	struct oat_arena *arena;
	enum oatrace_status failure;
};

static void *allocate(void *data, size_t size)
{
	struct budget *budget = data;
	bool affordable = size <= UNPACK_BUDGET && budget->arena->bytes <= UNPACK_BUDGET - size;
	void *memory = affordable ? oat_arena_raw(budget->arena, size) : NULL;

	if (!memory)
		budget->failure = affordable ? OATRACE_ERR_NOMEM : OATRACE_ERR_LIMIT;
	return memory;
}

static void release(void *data, void *memory)
{
	(void)data;
	(void)memory;
}

/* Packets are taken apart one at a time, so that memory does not grow with their number. */
enum oatrace_status oat_frame_next(struct oat_frame *frame, size_t *cursor, const Oatrace__Packet **packet,
				   struct oatrace_error *err)
{
	struct budget budget = { &frame->arena, OATRACE_OK };
	ProtobufCAllocator allocator = { allocate, release, &budget };
	size_t at = *cursor, length = 0;

	if (at == frame->body_size)
		return OATRACE_END;
	if (frame->body[at++] != PACKET_TAG)
		return damaged(err, "it holds something other than packets");
	for (unsigned shift = 0;; shift += 7) {
		if (at == frame->body_size || shift > 28)
			return damaged(err, "a packet has no length");
		length |= (size_t)(frame->body[at] & 0x7f) << shift;
		if (frame->body[at++] < 0x80)
			break;
	}
	if (length > frame->body_size - at)
		return damaged(err, "a packet is cut short");
	*cursor = at + length;
	oat_arena_reset(&frame->arena);
	*packet = oatrace__packet__unpack(&allocator, length, frame->body + at);
	if (budget.failure == OATRACE_ERR_LIMIT)
		return oat_fail(err, OATRACE_ERR_LIMIT, "a packet needs more than %d MiB of memory",
				UNPACK_BUDGET >> 20);
	if (budget.failure)
		return oat_no_memory(err);
	return *packet ? OATRACE_OK : damaged(err, "a packet is malformed");
}

static enum oatrace_status decompress(struct oat_frame *frame, const uint8_t *bytes, size_t size,
				      struct oatrace_error *err)
{
	unsigned long long plain_size = ZSTD_getFrameContentSize(bytes, size);

	frame->plain.size = 0;
	if (plain_size > OAT_MAX_FRAME || oat_load32(bytes) != ZSTD_MAGICNUMBER || !(bytes[4] & CHECKSUM_FLAG))
		return damaged(err, "its header is not that of an oatrace frame");
	if (!frame->zstd)
		frame->zstd = ZSTD_createDCtx();
	if (!frame->zstd || !oat_buffer_room(&frame->plain, plain_size))
		return oat_no_memory(err);
	size_t result = ZSTD_decompressDCtx(frame->zstd, frame->plain.bytes, plain_size, bytes, size);

	frame->plain.size = plain_size;
	return ZSTD_isError(result) ? damaged(err, "%s", ZSTD_getErrorName(result)) : OATRACE_OK;
}

enum oatrace_status oat_frame_open(struct oat_frame *frame, const void *bytes, size_t size, struct oatrace_error *err)
{
	const Oatrace__Packet *first = NULL;
	size_t cursor = 0;

	OAT_TRY(decompress(frame, bytes, size, err));
	frame->body = (const uint8_t *)frame->plain.bytes;
	frame->body_size = frame->plain.size;
	if (frame->body_size)
		OAT_TRY(oat_frame_next(frame, &cursor, &first, err));
	if (!first || !first->label)
		return damaged(err, "it has no label");
	if (first->label->oldest_reader > OAT_FORMAT_VERSION)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"it needs a reader of format version %u, and this one reads %d; upgrade oatrace",
				first->label->oldest_reader, OAT_FORMAT_VERSION);
	frame->body += cursor;
	frame->body_size -= cursor;
	return oat_label_from_proto(first->label, &frame->label) ? OATRACE_OK
								 : damaged(err, "its label is out of range");
}
