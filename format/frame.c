#include "format/frame.h"

#include <zstd_errors.h>

/* protobuf-c can be made to allocate 68 times what it reads. No honest packet comes near this. */
enum { UNPACK_BUDGET = 48 << 20, CHECKSUM_FLAG = 4, PACKET_TAG = 0x0a, FIRST_PROBE = OAT_MAX_FRAME >> 8 };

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

/* Moves *cursor past a packet, whose contents are the *length bytes before it. */
static enum oatrace_status pass_packet(const uint8_t *body, size_t size, size_t *cursor, size_t *length,
				       struct oatrace_error *err)
{
	size_t at = *cursor;

	if (at == size)
		return OATRACE_END;
	if (body[at++] != PACKET_TAG)
		return damaged(err, "it holds something other than packets");
	*length = 0;
	for (unsigned shift = 0;; shift += 7) {
		if (at == size || shift > 28)
			return damaged(err, "a packet has no length");
		*length |= (size_t)(body[at] & 0x7f) << shift;
		if (body[at++] < 0x80)
			break;
	}
	if (*length > size - at)
		return damaged(err, "a packet is cut short");
	*cursor = at + *length;
	return OATRACE_OK;
}

/* Packets are taken apart one at a time, so that memory does not grow with their number. */
enum oatrace_status oat_frame_next(struct oat_frame *frame, size_t *cursor, const Oatrace__Packet **packet,
				   struct oatrace_error *err)
{
	struct budget budget = { &frame->arena, OATRACE_OK };
	ProtobufCAllocator allocator = { allocate, release, &budget };
	size_t length;

	OAT_TRY(pass_packet(frame->body, frame->body_size, cursor, &length, err));
	oat_arena_reset(&frame->arena);
	*packet = oatrace__packet__unpack(&allocator, length, frame->body + *cursor - length);
	if (budget.failure == OATRACE_ERR_LIMIT)
		return oat_fail(err, OATRACE_ERR_LIMIT, "a packet needs more than %d MiB of memory",
				UNPACK_BUDGET >> 20);
	if (budget.failure)
		return oat_no_memory(err);
	return *packet ? OATRACE_OK : damaged(err, "a packet is malformed");
}

size_t oat_frame_least_size(const struct oat_label *label, const struct oat_buffer *plain)
{
	bool has_records = label->kind == OATRACE__LABEL__KIND__REPORTS || label->kind == OATRACE__LABEL__KIND__STALLS;
	size_t records = has_records ? (size_t)OAT_MIN(label->tally.reports, UINT32_MAX) : 0;
	size_t packets = 0, cursor = 0, length;

	while (pass_packet((const uint8_t *)plain->bytes, plain->size, &cursor, &length, NULL) == OATRACE_OK)
		packets++;
	size_t least = OAT_MAX((plain->size + OAT_MAX_EXPANSION - 1) / OAT_MAX_EXPANSION,
			       (records + OAT_MAX_RECORD_DENSITY - 1) / OAT_MAX_RECORD_DENSITY);

	return OAT_MAX(least, packets);
}

/* OATRACE_END if there is more than `room`. */
static enum oatrace_status decompress_into(struct oat_frame *frame, size_t room, const uint8_t *bytes, size_t size,
					   struct oatrace_error *err)
{
	frame->plain.size = 0;
	if (!frame->zstd)
		frame->zstd = ZSTD_createDCtx();
	if (!frame->zstd || !oat_buffer_room(&frame->plain, room))
		return oat_no_memory(err);
	size_t result = ZSTD_decompressDCtx(frame->zstd, frame->plain.bytes, room, bytes, size);

	frame->plain.size = room;
	if (ZSTD_getErrorCode(result) == ZSTD_error_dstSize_tooSmall)
		return OATRACE_END;
	return ZSTD_isError(result) ? damaged(err, "%s", ZSTD_getErrorName(result)) : OATRACE_OK;
}

static enum oatrace_status decompress(struct oat_frame *frame, const uint8_t *bytes, size_t size,
				      struct oatrace_error *err)
{
	unsigned long long plain_size = ZSTD_getFrameContentSize(bytes, size);
	bool is_zstd = plain_size != ZSTD_CONTENTSIZE_ERROR && oat_load32(bytes) == ZSTD_MAGICNUMBER;
	enum oatrace_status status = OATRACE_END;

	frame->plain.size = 0;
	if (is_zstd && plain_size <= OAT_MAX_FRAME && bytes[4] & CHECKSUM_FLAG) {
		status = decompress_into(frame, plain_size, bytes, size, err);
		return status == OATRACE_END ? damaged(err, "it is longer than its header says") : status;
	}
	/* One flipped bit can make a header claim any size, so see whether the bytes are really there. */
	for (size_t room = FIRST_PROBE; is_zstd && plain_size > OAT_MAX_FRAME && status == OATRACE_END; room *= 4) {
		if (room > OAT_MAX_FRAME)
			return oat_fail(err, OATRACE_ERR_LIMIT,
					"a frame expands to more than the limit of %d MiB; if this is a compressed IGT "
					"file, unpack it first",
					OAT_MAX_FRAME >> 20);
		status = decompress_into(frame, room, bytes, size, err);
	}
	return status == OATRACE_ERR_NOMEM ? status : damaged(err, "its header is not that of an oatrace frame");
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
	if (!oat_label_from_proto(first->label, &frame->label))
		return damaged(err, "its label is out of range");
	if (size < oat_frame_least_size(&frame->label, &frame->plain))
		return oat_fail(err, OATRACE_ERR_LIMIT,
				"a frame of %zu bytes expands past the limit of %d bytes, %d records or one packet for "
				"each of them; oatrace writes no such file",
				size, OAT_MAX_EXPANSION, OAT_MAX_RECORD_DENSITY);
	return OATRACE_OK;
}
