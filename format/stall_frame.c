#include "format/stall_frame.h"

#include <stdlib.h>

#include "base/vector.h"

#define damaged(err, what) oat_fail((err), OATRACE_ERR_FORMAT, "its stalls have " what)

enum { MOST = OAT_STALL_FRAME_RECORDS, WORDS = MOST / 64 + 1 };

/* Sized for the largest frame. What a frame does not need is never touched, and so takes no memory. */
struct oat_stall_scratch {
	uint64_t addresses[MOST];
	uint32_t ends[MOST];	/* of each address's run among the sorted records */
	uint32_t places[MOST];	/* of each record among the sorted ones */
	uint32_t sources[MOST]; /* the reverse */
	uint8_t wanted[MOST];	/* by sorted record: all ones or zero */
	uint64_t numbers[MOST];
	uint8_t bytes[MOST];
	struct oat_keyed keys[2 * MOST];

	/* The latest column. */
	uint64_t present[WORDS];
	uint32_t before[WORDS]; /* how many values belong to earlier words */
	const uint8_t *values;
	size_t value_count;
	uint32_t totals[MOST + 1]; /* of the values before each */
};

void oat_stall_frame_free(struct oat_stall_frame *frame)
{
	free(frame->reads.items);
	oat_frame_free(&frame->frame);
	free(frame->scratch);
	oat_buffer_free(&frame->counts);
	oat_buffer_free(&frame->records);
	*frame = (struct oat_stall_frame){ 0 };
}

static size_t record_count(const struct oat_stall_frame *frame)
{
	return (size_t)frame->frame.label.tally.reports;
}

static enum oatrace_status get_stream(struct oat_stall_frame *frame, struct oatrace_error *err)
{
	const Oatrace__Stalls *message = frame->message;
	const Oatrace__StallLayout *layout = message->layout;
	struct oat_stall_stream *stream = &frame->stream;

	if (!layout || layout->n_count_bits < OAT_REASONS)
		return damaged(err, "no layout");
	*stream = (struct oat_stall_stream){ message->device, message->gt, message->pass, message->cycles,
					     .layout.address_bits = layout->address_bits };
	strncpy(stream->layout.name, oat_get_text(layout->name), sizeof stream->layout.name - 1);
	memcpy(stream->layout.count_bits, layout->count_bits, sizeof stream->layout.count_bits);
	if (!oat_stall_layout_is_valid(&stream->layout))
		return damaged(err, "a layout that makes no sense");
	if (stream->device >= frame->file->metadata.devices.count || stream->pass >= OAT_MAX_STREAMS)
		return damaged(err, "a device or pass that does not exist");
	return OATRACE_OK;
}

static enum oatrace_status get_reads(struct oat_stall_frame *frame, struct oatrace_error *err)
{
	const Oatrace__Stalls *message = frame->message;
	const struct oat_label *label = &frame->frame.label;
	size_t count = message->n_read_intervals;
	uint64_t time = label->begin;

	if (!count || count > OAT_STALL_FRAME_READS || message->n_read_counts != count ||
	    message->n_read_statuses != count || message->read_intervals[0] >= time)
		return damaged(err, "reads that make no sense");
	if (!OAT_RESERVE(frame->reads, count))
		return oat_no_memory(err);
	frame->reads.count = count;
	frame->continues = message->continues;
	frame->previous_ns = message->read_intervals[0] ? time - message->read_intervals[0] : 0;
	for (size_t i = 0; i < count; i++) {
		if (i && __builtin_add_overflow(time, message->read_intervals[i], &time))
			return damaged(err, "reads that make no sense");
		frame->reads.items[i] =
			(struct oat_stall_read){ time, message->read_counts[i], message->read_statuses[i] };
	}
	struct oat_label found = oat_stall_label(frame->reads.items, count);

	if (found.end != label->end || memcmp(&found.tally, &label->tally, sizeof found.tally))
		return damaged(err, "reads that do not match its label");
	if (found.tally.reports > MOST)
		return oat_fail(err, OATRACE_ERR_FORMAT, "it has more than %d stall records", MOST);
	return OATRACE_OK;
}

static enum oatrace_status get_packet(struct oat_stall_frame *frame, struct oatrace_error *err)
{
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	for (size_t cursor = 0; (status = oat_frame_next(&frame->frame, &cursor, &packet, err)) == OATRACE_OK;) {
		if (!packet->stalls)
			continue;
		frame->message = packet->stalls;
		OAT_TRY(get_stream(frame, err));
		return get_reads(frame, err);
	}
	return status == OATRACE_END ? oat_fail(err, OATRACE_ERR_FORMAT, "it holds no stalls") : status;
}

enum oatrace_status oat_stall_frame_load(struct oat_stall_frame *frame, struct oatrace_file *file,
					 const struct oat_entry *entry, struct oatrace_error *err)
{
	struct oatrace_error cause;

	frame->file = file;
	frame->entry = entry;
	OAT_TRY(oat_file_load(file, entry, &frame->frame, err));
	return oat_file_survive(file, entry, get_packet(frame, &cause), &cause, err);
}

/* Exactly `size` bytes, which last until the next call. NULL if the field holds anything else. */
static const uint8_t *get_bytes(struct oat_stall_frame *frame, const ProtobufCBinaryData *field, size_t size)
{
	uint8_t *bytes = frame->scratch->bytes;

	if (field->len == size)
		return size ? field->data : bytes;
	return ZSTD_decompressDCtx(frame->frame.zstd, bytes, size, field->data, field->len) == size ? bytes : NULL;
}

static bool get_planes(struct oat_stall_frame *frame, const ProtobufCBinaryData *planes, size_t plane_count,
		       uint64_t *restrict numbers, size_t count)
{
	memset(numbers, 0, count * sizeof *numbers);
	for (size_t at = 0; at < plane_count; at++) {
		const uint8_t *plane = at < sizeof *numbers ? get_bytes(frame, &planes[at], count) : NULL;

		if (!plane)
			return false;
		for (size_t i = 0; i < count; i++)
			numbers[i] |= (uint64_t)plane[i] << 8 * at;
	}
	return true;
}

static enum oatrace_status get_addresses(struct oat_stall_frame *frame, struct oatrace_error *err)
{
	const Oatrace__Stalls *message = frame->message;
	struct oat_stall_scratch *scratch = frame->scratch = frame->scratch ?: malloc(sizeof *scratch);
	uint64_t largest = oat_mask(frame->stream.layout.address_bits), address = 0, end = 0;
	size_t count = message->address_count, records = record_count(frame);

	if (!scratch)
		return oat_no_memory(err);
	if (count > records ||
	    !get_planes(frame, message->addresses, message->n_addresses, scratch->addresses, count) ||
	    !get_planes(frame, message->runs, message->n_runs, scratch->numbers, count))
		return damaged(err, "addresses that cannot be decoded");
	for (size_t i = 0; i < count; i++) {
		uint64_t step = scratch->addresses[i];

		if ((!step && i) || step > largest - address || scratch->numbers[i] >= records - end)
			return damaged(err, "addresses that make no sense");
		address += step;
		end += scratch->numbers[i] + 1;
		scratch->addresses[i] = address << OAT_STALL_SHIFT;
		scratch->ends[i] = (uint32_t)end;
	}
	return end == records ? OATRACE_OK : damaged(err, "records without an address");
}

static enum oatrace_status get_places(struct oat_stall_frame *frame, struct oatrace_error *err)
{
	struct oat_stall_scratch *scratch = frame->scratch;
	size_t count = frame->message->address_count, records = record_count(frame);

	if (!get_planes(frame, frame->message->order, frame->message->n_order, scratch->numbers, records))
		return damaged(err, "an order that cannot be decoded");
	struct oat_keyed *runs = (struct oat_keyed *)oat_stall_ranks(scratch->ends, count, scratch->keys);

	/* From here on, the key is a run's next place and the index is its end. */
	for (size_t rank = 0; rank < count; rank++) {
		uint32_t address = runs[rank].index;

		runs[rank] = (struct oat_keyed){ address ? scratch->ends[address - 1] : 0, scratch->ends[address] };
	}
	for (size_t i = 0; i < records; i++) {
		uint64_t rank = scratch->numbers[i];

		if (rank >= count || runs[rank].key == runs[rank].index)
			return damaged(err, "an order that does not fit their addresses");
		scratch->places[i] = (uint32_t)runs[rank].key++;
	}
	return OATRACE_OK;
}

OAT_VECTORISED size_t count_stall_values(struct oat_stall_scratch *scratch, size_t records)
{
	uint32_t count = 0;

	for (size_t word = 0; word <= records / 64; word++) {
		scratch->before[word] = count;
		count += (uint32_t)__builtin_popcountll(scratch->present[word]);
	}
	return count;
}

static enum oatrace_status get_column(struct oat_stall_frame *frame, const Oatrace__StallColumn *message,
				      struct oatrace_error *err)
{
	struct oat_stall_scratch *scratch = frame->scratch;
	size_t records = record_count(frame), size = (records + 7) / 8;
	const uint8_t *present = message->has_present ? get_bytes(frame, &message->present, size) : NULL;

	if (message->has_present && !present)
		return damaged(err, "a column that cannot be decoded");
	scratch->present[records / 64] = 0;
	if (present)
		memcpy(scratch->present, present, size);
	else
		memset(scratch->present, 0xff, size);
	scratch->present[records / 64] &= oat_mask(records % 64);
	scratch->value_count = count_stall_values(scratch, records);
	scratch->values = get_bytes(frame, &message->values, scratch->value_count);
	return scratch->values ? OATRACE_OK : damaged(err, "a column that cannot be decoded");
}

/* Finds the message of each of the layout's columns, or NULL where it is all zeros. */
static enum oatrace_status match_columns(const struct oat_stall_frame *frame, const struct oat_stall_column *columns,
					 size_t count, const Oatrace__StallColumn **messages, struct oatrace_error *err)
{
	const Oatrace__Stalls *message = frame->message;
	size_t next = 0;

	for (size_t i = 0; i < count; i++) {
		bool is_stored = next < message->n_columns && message->columns[next]->bit == columns[i].bit;

		messages[i] = is_stored ? message->columns[next++] : NULL;
	}
	return next == message->n_columns ? OATRACE_OK : damaged(err, "a column that their layout lacks");
}

/* Each run's sum is the difference of two running totals, so no branch depends on the data. */
OAT_VECTORISED void sum_stall_runs(struct oat_stall_scratch *restrict scratch, size_t addresses,
				   oat_stall_counts *restrict counts, size_t reason)
{
	uint32_t earlier = 0;

	for (size_t i = 0; i < addresses; i++) {
		uint32_t end = scratch->ends[i];
		uint64_t below = scratch->present[end / 64] & ((UINT64_C(1) << end % 64) - 1);
		uint32_t total = scratch->totals[scratch->before[end / 64] + (uint32_t)__builtin_popcountll(below)];

		counts[i][reason] = total - earlier;
		earlier = total;
	}
}

static void total_values(struct oat_stall_scratch *scratch, size_t records, bool takes_all)
{
	const uint8_t *values = scratch->values;
	uint32_t total = 0, *next = scratch->totals;

	*next++ = 0;
	for (size_t i = 0, count = takes_all ? scratch->value_count : 0; i < count; i++)
		*next++ = total += values[i];
	for (size_t word = 0; !takes_all && word <= records / 64; word++) {
		for (uint64_t bits = scratch->present[word]; bits; bits &= bits - 1)
			*next++ = total += *values++ & scratch->wanted[64 * word + (size_t)__builtin_ctzll(bits)];
	}
}

static enum oatrace_status mark_wanted(struct oat_stall_frame *frame, const bool *chosen, struct oatrace_error *err)
{
	struct oat_stall_scratch *scratch = frame->scratch;
	const uint32_t *place = scratch->places;

	OAT_TRY(get_places(frame, err));
	for (size_t read = 0; read < frame->reads.count; read++) {
		for (const uint32_t *end = place + frame->reads.items[read].count; place < end; place++)
			scratch->wanted[*place] = chosen[read] ? UINT8_MAX : 0;
	}
	return OATRACE_OK;
}

/* Closes up the addresses that have a wanted record, with their counts, and returns their number. */
static size_t keep_wanted(struct oat_stall_scratch *scratch, oat_stall_counts *counts, size_t addresses)
{
	size_t kept = 0;

	for (size_t i = 0, start = 0; i < addresses; start = scratch->ends[i++]) {
		if (!memchr(scratch->wanted + start, UINT8_MAX, scratch->ends[i] - start))
			continue;
		memmove(counts[kept], counts[i], sizeof *counts);
		scratch->addresses[kept++] = scratch->addresses[i];
	}
	return kept;
}

static enum oatrace_status sum(struct oat_stall_frame *frame, const bool *chosen, struct oat_stall_part *part,
			       struct oatrace_error *err)
{
	struct oat_stall_column columns[OAT_MAX_STALL_COLUMNS];
	const Oatrace__StallColumn *messages[OAT_MAX_STALL_COLUMNS];
	size_t column_count = oat_stall_columns(&frame->stream.layout, columns),
	       addresses = frame->message->address_count;

	OAT_TRY(match_columns(frame, columns, column_count, messages, err));
	OAT_TRY(get_addresses(frame, err));
	if (chosen)
		OAT_TRY(mark_wanted(frame, chosen, err));
	oat_stall_counts *counts = (oat_stall_counts *)oat_buffer_room(&frame->counts, addresses * sizeof *counts);

	if (!counts)
		return oat_no_memory(err);
	part->counts = memset(counts, 0, addresses * sizeof *counts);
	for (size_t i = 0; i < column_count; i++) {
		if (!messages[i] || columns[i].reason == OAT_REASONS)
			continue;
		OAT_TRY(get_column(frame, messages[i], err));
		total_values(frame->scratch, record_count(frame), !chosen);
		sum_stall_runs(frame->scratch, addresses, counts, columns[i].reason);
	}
	part->addresses = frame->scratch->addresses;
	part->count = chosen ? keep_wanted(frame->scratch, counts, addresses) : addresses;
	return OATRACE_OK;
}

enum oatrace_status oat_stall_frame_sum(struct oat_stall_frame *frame, const bool *chosen, struct oat_stall_part *part,
					struct oatrace_error *err)
{
	struct oatrace_error cause;

	return oat_file_survive(frame->file, frame->entry, sum(frame, chosen, part, &cause), &cause, err);
}

static void spread_column(const struct oat_stall_scratch *scratch, const struct oat_stall_column *column,
			  uint8_t *records, size_t count)
{
	const uint8_t *values = scratch->values;

	for (size_t word = 0; word <= count / 64; word++) {
		for (uint64_t bits = scratch->present[word]; bits; bits &= bits - 1) {
			size_t record = scratch->sources[64 * word + (size_t)__builtin_ctzll(bits)];
			uint8_t *at = records + record * OAT_STALL_SIZE + column->byte;
			uint16_t both = (uint16_t)(oat_load16(at) | (*values++ & column->mask) << column->shift);

			memcpy(at, &both, sizeof both);
		}
	}
}

static enum oatrace_status expand(struct oat_stall_frame *frame, const uint8_t **out, struct oatrace_error *err)
{
	struct oat_stall_column columns[OAT_MAX_STALL_COLUMNS];
	const Oatrace__StallColumn *messages[OAT_MAX_STALL_COLUMNS];
	size_t column_count = oat_stall_columns(&frame->stream.layout, columns), count = record_count(frame);
	uint8_t *records = (uint8_t *)oat_buffer_room(&frame->records, count * OAT_STALL_SIZE);

	if (!records)
		return oat_no_memory(err);
	OAT_TRY(match_columns(frame, columns, column_count, messages, err));
	OAT_TRY(get_addresses(frame, err));
	OAT_TRY(get_places(frame, err));
	struct oat_stall_scratch *scratch = frame->scratch;

	*out = memset(records, 0, count * OAT_STALL_SIZE);
	for (uint32_t i = 0; i < count; i++)
		scratch->sources[scratch->places[i]] = i;
	for (size_t place = 0, address = 0; place < count; place++) {
		address += place == scratch->ends[address];
		uint64_t field = scratch->addresses[address] >> OAT_STALL_SHIFT;

		memcpy(records + (size_t)scratch->sources[place] * OAT_STALL_SIZE, &field, sizeof field);
	}
	for (size_t i = 0; i < column_count; i++) {
		if (!messages[i])
			continue;
		OAT_TRY(get_column(frame, messages[i], err));
		spread_column(scratch, &columns[i], records, count);
	}
	return OATRACE_OK;
}

enum oatrace_status oat_stall_frame_records(struct oat_stall_frame *frame, const uint8_t **records,
					    struct oatrace_error *err)
{
	struct oatrace_error cause;

	return oat_file_survive(frame->file, frame->entry, expand(frame, records, &cause), &cause, err);
}
