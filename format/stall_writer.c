#include "format/stall_writer.h"

#include <stdlib.h>

#include "format/packets.h"

/* The gain is in entropy coding. Higher levels find short chance matches, which cost both room and time. */
enum { COLUMN_LEVEL = 1, MOST_PLANES = 8, PREFETCHED_RECORDS = 16 };

/* One frame's records on their way into a message. Its functions are false without memory. */
struct packer {
	struct oat_arena *arena;
	ZSTD_CCtx *zstd;
	const uint8_t *records;
	size_t count;
	const struct oat_keyed *sorted; /* the records, by address */
	Oatrace__Stalls *message;
};

/* The bytes must stay until the message has been packed. */
static bool put_bytes(const struct packer *packer, uint8_t *bytes, size_t size, ProtobufCBinaryData *out)
{
	size_t room = ZSTD_compressBound(size);
	uint8_t *packed = oat_arena_raw(packer->arena, room);
	size_t packed_size = packed ? ZSTD_compressCCtx(packer->zstd, packed, room, bytes, size, COLUMN_LEVEL) : 0;

	*out = packed_size < size ? (ProtobufCBinaryData){ packed_size, packed } : (ProtobufCBinaryData){ size, bytes };
	return packed && !ZSTD_isError(packed_size);
}

static bool put_planes(const struct packer *packer, const uint64_t *numbers, size_t count, ProtobufCBinaryData **planes,
		       size_t *plane_count)
{
	uint64_t any = 0;

	for (size_t i = 0; i < count; i++)
		any |= numbers[i];
	*planes = OAT_NEW(packer->arena, ProtobufCBinaryData, MOST_PLANES);
	for (unsigned shift = 0; *planes && any; shift += 8, any >>= 8) {
		uint8_t *plane = oat_arena_raw(packer->arena, count);

		for (size_t i = 0; plane && i < count; i++)
			plane[i] = (uint8_t)(numbers[i] >> shift);
		if (!plane || !put_bytes(packer, plane, count, &(*planes)[(*plane_count)++]))
			return false;
	}
	return *planes;
}

/* `room` is the half of the sort's memory that does not hold its result. */
static bool put_addresses(const struct packer *packer, uint64_t *room)
{
	const struct oat_keyed *sorted = packer->sorted;
	Oatrace__Stalls *message = packer->message;
	uint32_t *ends = oat_arena_raw(packer->arena, packer->count * sizeof *ends);
	size_t distinct = 0;

	for (uint32_t i = 0; ends && i < packer->count; i++) {
		if (!i || sorted[i].key != sorted[i - 1].key)
			room[distinct++] = sorted[i].key - (i ? sorted[i - 1].key : 0);
		ends[distinct - 1] = i + 1;
	}
	struct oat_keyed *keys = oat_arena_raw(packer->arena, 2 * distinct * sizeof *keys);

	OAT_PUT(message, address_count, (uint32_t)distinct);
	if (!ends || !keys || !put_planes(packer, room, distinct, &message->addresses, &message->n_addresses))
		return false;
	for (size_t i = 0; i < distinct; i++)
		room[i] = ends[i] - (i ? ends[i - 1] : 0) - 1;
	if (!put_planes(packer, room, distinct, &message->runs, &message->n_runs))
		return false;
	const struct oat_keyed *ranked = oat_stall_ranks(ends, distinct, keys);

	for (size_t rank = 0; rank < distinct; rank++) {
		uint32_t address = ranked[rank].index;

		for (uint32_t i = address ? ends[address - 1] : 0; i < ends[address]; i++)
			room[sorted[i].index] = rank;
	}
	return put_planes(packer, room, packer->count, &message->order, &message->n_order);
}

/* Takes the zeros out of `values`, unless they are so few that saying where they are would cost more. */
static bool put_column(const struct packer *packer, uint8_t *values, Oatrace__StallColumn *message)
{
	size_t count = packer->count, kept = 0, size = (count + 7) / 8;

	message->has_values = true;
	for (size_t i = 0; i < count; i++)
		kept += values[i] != 0;
	if (kept > count - count / 8)
		return put_bytes(packer, values, count, &message->values);
	uint8_t *present = oat_arena_raw(packer->arena, size);

	kept = 0;
	for (size_t byte = 0; present && byte < size; byte++) {
		unsigned bits = 0;

		for (size_t i = 8 * byte; i < OAT_MIN(count, 8 * byte + 8); i++) {
			uint8_t value = values[kept] = values[i];

			bits |= (unsigned)(value != 0) << i % 8;
			kept += value != 0;
		}
		present[byte] = (uint8_t)bits;
	}
	message->has_present = true;
	return present && put_bytes(packer, present, size, &message->present) &&
	       put_bytes(packer, values, kept, &message->values);
}

static inline uint8_t value_of(const uint8_t *record, const struct oat_stall_column *column)
{
	return (uint8_t)((uint32_t)oat_load16(record + column->byte) >> column->shift & column->mask);
}

/* `any` is all the records ORed together. */
static bool put_columns(const struct packer *packer, const struct oat_stall_layout *layout, const uint8_t *any)
{
	struct oat_stall_column columns[OAT_MAX_STALL_COLUMNS];
	Oatrace__Stalls *message = packer->message;
	size_t used = 0, count = packer->count;
	size_t stride = count + 64; /* or the columns would compete for the same cache sets */

	for (size_t i = 0, all = oat_stall_columns(layout, columns); i < all; i++) {
		if (value_of(any, &columns[i]))
			columns[used++] = columns[i];
	}
	uint8_t *values = oat_arena_raw(packer->arena, used * stride);

	message->columns = oat_new_messages(packer->arena, &oatrace__stall_column__descriptor, used);
	if (!values || !message->columns)
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint8_t *record = packer->records + (size_t)packer->sorted[i].index * OAT_STALL_SIZE;

		__builtin_prefetch(packer->records +
				   (size_t)packer->sorted[OAT_MIN(i + PREFETCHED_RECORDS, count - 1)].index *
					   OAT_STALL_SIZE);
		for (size_t column = 0; column < used; column++)
			values[column * stride + i] = value_of(record, &columns[column]);
	}
	for (; message->n_columns < used; message->n_columns++, values += stride) {
		Oatrace__StallColumn *column = message->columns[message->n_columns];

		OAT_PUT(column, bit, columns[message->n_columns].bit);
		if (!put_column(packer, values, column))
			return false;
	}
	return true;
}

static bool put_records(struct packer *packer, const struct oat_stall_layout *layout)
{
	struct oat_keyed *keys = oat_arena_raw(packer->arena, 2 * packer->count * sizeof *keys);
	uint64_t any[OAT_STALL_SIZE / 8] = { 0 }, mask = oat_mask(layout->address_bits);

	if (!keys)
		return false;
	for (uint32_t i = 0; i < packer->count; i++) {
		const uint8_t *record = packer->records + (size_t)i * OAT_STALL_SIZE;

		keys[i] = (struct oat_keyed){ oat_load64(record) & mask, i };
		for (size_t word = 0; word < OAT_COUNT(any); word++)
			any[word] |= oat_load64(record + 8 * word);
	}
	packer->sorted = oat_sort_keyed(keys, packer->count);
	return put_addresses(packer, (uint64_t *)(packer->sorted == keys ? keys + packer->count : keys)) &&
	       put_columns(packer, layout, (const uint8_t *)any);
}

static bool put_reads(struct oat_stall_writer *writer, Oatrace__Stalls *message)
{
	size_t count = writer->reads.count;
	uint64_t before = writer->previous_ns ?: writer->reads.items[0].cpu_ns;

	message->n_read_intervals = message->n_read_counts = message->n_read_statuses = count;
	message->read_intervals = OAT_NEW(&writer->scratch, uint64_t, count);
	message->read_counts = OAT_NEW(&writer->scratch, uint32_t, count);
	message->read_statuses = OAT_NEW(&writer->scratch, uint32_t, count);
	if (!message->read_intervals || !message->read_counts || !message->read_statuses)
		return false;
	for (size_t i = 0; i < count; before = writer->reads.items[i++].cpu_ns) {
		message->read_intervals[i] = writer->reads.items[i].cpu_ns - before;
		message->read_counts[i] = writer->reads.items[i].count;
		message->read_statuses[i] = writer->reads.items[i].status;
	}
	OAT_PUT(message, continues, writer->continues);
	return true;
}

static bool put_packet(struct oat_stall_writer *writer)
{
	struct oat_stall_stream *stream = &writer->stream;
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Stalls message = OATRACE__STALLS__INIT;
	Oatrace__StallLayout layout = OATRACE__STALL_LAYOUT__INIT;

	writer->zstd = writer->zstd ?: ZSTD_createCCtx();
	struct packer packer = { &writer->scratch,
				 writer->zstd,
				 (const uint8_t *)writer->records.bytes,
				 writer->records.size / OAT_STALL_SIZE,
				 NULL,
				 &message };

	layout.name = stream->layout.name;
	OAT_PUT(&layout, address_bits, stream->layout.address_bits);
	layout.count_bits = stream->layout.count_bits;
	layout.n_count_bits = OAT_REASONS;
	OAT_PUT(&message, device, stream->device);
	OAT_PUT(&message, gt, stream->gt);
	OAT_PUT(&message, pass, stream->pass);
	OAT_PUT(&message, cycles, stream->cycles);
	message.layout = &layout;
	packet.stalls = &message;
	oat_arena_reset(&writer->scratch);
	if (!writer->zstd || writer->records.failed || !put_reads(writer, &message) ||
	    !put_records(&packer, &stream->layout))
		return false;
	writer->body.size = 0;
	oat_put_packet(&writer->body, &packet);
	return !writer->body.failed;
}

enum oatrace_status oat_stall_writer_flush(struct oat_stall_writer *writer, struct oatrace_error *err)
{
	if (!writer->reads.count)
		return OATRACE_OK;
	if (!put_packet(writer))
		return oat_no_memory(err);
	struct oat_label label = oat_stall_label(writer->reads.items, writer->reads.count);

	label.series = writer->series;
	writer->previous_ns = label.end;
	writer->reads.count = writer->records.size = 0;
	writer->continues = false;
	return oat_writer_frame(writer->writer, &label, writer->body.bytes, writer->body.size, err);
}

enum oatrace_status oat_stall_writer_add(struct oat_stall_writer *writer, struct oat_stall_read read,
					 const uint8_t *records, struct oatrace_error *err)
{
	size_t most = OAT_MIN(writer->most_records ?: SIZE_MAX, (size_t)OAT_STALL_FRAME_RECORDS);
	uint64_t latest =
		writer->reads.count ? writer->reads.items[writer->reads.count - 1].cpu_ns : writer->previous_ns;

	/* A label takes a time of 0 for none. */
	read.cpu_ns = OAT_MAX(read.cpu_ns, latest ?: 1);
	for (size_t done = 0, count = read.count;; read.status = 0) {
		size_t room = most - writer->records.size / OAT_STALL_SIZE;

		read.count = (uint32_t)OAT_MIN(count - done, room);
		if (read.count)
			oat_buffer_add(&writer->records, records + done * OAT_STALL_SIZE,
				       (size_t)read.count * OAT_STALL_SIZE);
		if (writer->records.failed || !OAT_PUSH(writer->reads, read))
			return oat_no_memory(err);
		if (read.count == room || writer->reads.count == OAT_STALL_FRAME_READS)
			OAT_TRY(oat_stall_writer_flush(writer, err));
		done += read.count;
		if (done == count)
			return OATRACE_OK;
		writer->continues = true;
	}
}

void oat_stall_writer_free(struct oat_stall_writer *writer)
{
	free(writer->reads.items);
	oat_buffer_free(&writer->records);
	oat_buffer_free(&writer->body);
	oat_arena_free(&writer->scratch);
	ZSTD_freeCCtx(writer->zstd);
}
