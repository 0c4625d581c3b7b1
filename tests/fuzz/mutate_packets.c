/* Changes one field of a Trace at a time, and keeps the lengths around it right, which blind changes rarely do. */
#include "oatrace.pb-c.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support.h"

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);

enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, GROWTH = 64 };

struct field {
	const uint8_t *start, *contents, *end;
	uint64_t tag, value;
};

static bool get_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
		*value |= (uint64_t)(**at & 0x7f) << shift;
		if (*(*at)++ < 0x80)
			return true;
	}
	return false;
}

static void put_varint(struct oat_buffer *out, uint64_t value)
{
	do {
		uint8_t byte = (uint8_t)(value > 0x7f ? value | 0x80 : value);

		oat_buffer_add(out, &byte, 1);
	} while (value >>= 7);
}

static bool get_field(const uint8_t *at, const uint8_t *end, struct field *field)
{
	field->start = at;
	field->value = 8;
	if (!get_varint(&at, end, &field->tag) || (field->tag & 7) > DELIMITED ||
	    ((field->tag & 7) != FIXED64 && !get_varint(&at, end, &field->value)))
		return false;
	uint64_t length = (field->tag & 7) == VARINT ? 0 : field->value;

	if (length > (size_t)(end - at))
		return false;
	field->contents = at;
	field->end = at + length;
	return true;
}

static uint64_t other_number(uint64_t value, uint64_t *seed)
{
	uint64_t dice = test_random(seed), power = UINT64_C(1) << (dice >> 8) % 64, small = (dice >> 16) % 5;
	const uint64_t choices[] = { small,	value + small - 2, value ^ power,     power + small - 2,
				     0 - small, value * 2,	   value - value / 4, UINT32_MAX + small - 2 };

	return choices[dice % OAT_COUNT(choices)];
}

static void mutate_message(struct oat_buffer *out, const uint8_t *at, const uint8_t *end,
			   const ProtobufCMessageDescriptor *type, uint64_t *seed);

static void mutate_numbers(struct oat_buffer *out, const uint8_t *at, const uint8_t *end, uint64_t *seed)
{
	const uint8_t *chosen = at + test_random(seed) % (size_t)(end - at + 1);

	for (uint64_t value; at < end && get_varint(&at, end, &value);) {
		put_varint(out, chosen && at > chosen ? other_number(value, seed) : value);
		chosen = chosen && at > chosen ? NULL : chosen;
	}
	if (chosen)
		put_varint(out, other_number(0, seed));
}

static void mutate_bytes(struct oat_buffer *out, const uint8_t *at, const uint8_t *end)
{
	oat_buffer_add(out, at, (size_t)(end - at));
	REQUIRE(oat_buffer_room(out, GROWTH));
	out->size = LLVMFuzzerMutate((uint8_t *)out->bytes, out->size, out->size + GROWTH);
}

static void mutate_field(struct oat_buffer *out, const struct field *field, const ProtobufCFieldDescriptor *about,
			 uint64_t *seed)
{
	struct oat_buffer contents = { 0 };

	put_varint(out, field->tag);
	if ((field->tag & 7) != DELIMITED) {
		uint64_t number = other_number(field->value, seed);

		if ((field->tag & 7) == VARINT)
			put_varint(out, number);
		else
			oat_buffer_add(out, &number, sizeof number);
		return;
	}
	if (about && about->type == PROTOBUF_C_TYPE_MESSAGE)
		mutate_message(&contents, field->contents, field->end, about->descriptor, seed);
	else if (about && about->flags & PROTOBUF_C_FIELD_FLAG_PACKED)
		mutate_numbers(&contents, field->contents, field->end, seed);
	else
		mutate_bytes(&contents, field->contents, field->end);
	put_varint(out, contents.size);
	oat_buffer_add(out, contents.bytes, contents.size);
	oat_buffer_free(&contents);
}

static void invent_field(struct oat_buffer *out, const ProtobufCMessageDescriptor *type, uint64_t *seed)
{
	static const uint8_t nothing[1];

	if (!type->n_fields)
		return;
	const ProtobufCFieldDescriptor *about = &type->fields[test_random(seed) % type->n_fields];
	bool is_delimited = about->type >= PROTOBUF_C_TYPE_STRING || about->flags & PROTOBUF_C_FIELD_FLAG_PACKED;
	unsigned wire = is_delimited ? DELIMITED : about->type == PROTOBUF_C_TYPE_FIXED64 ? FIXED64 : VARINT;

	mutate_field(out, &(struct field){ nothing, nothing, nothing, about->id << 3 | wire, 0 }, about, seed);
}

static void mutate_message(struct oat_buffer *out, const uint8_t *at, const uint8_t *end,
			   const ProtobufCMessageDescriptor *type, uint64_t *seed)
{
	struct field chosen = { end, end, end, 0, 0 }, field;
	uint64_t weights = 0, dice = test_random(seed) % 24;

	/* Messages hold more to change than numbers do. */
	for (const uint8_t *next = at; get_field(next, end, &field); next = field.end) {
		uint64_t weight = field.end - field.contents > 16 ? 3 : 1;

		weights += weight;
		if (test_random(seed) % weights < weight)
			chosen = field;
	}
	oat_buffer_add(out, at, (size_t)(chosen.start - at));
	if (!weights || dice < 3) {
		oat_buffer_add(out, chosen.start, (size_t)(chosen.end - chosen.start));
		if (weights && !dice)
			oat_buffer_add(out, chosen.start, (size_t)(chosen.end - chosen.start));
		else
			invent_field(out, type, seed);
	} else if (dice > 3) {
		mutate_field(out, &chosen, protobuf_c_message_descriptor_get_field(type, (unsigned)(chosen.tag >> 3)),
			     seed);
	}
	oat_buffer_add(out, chosen.end, (size_t)(end - chosen.end));
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed)
{
	struct oat_buffer out = { 0 };
	uint64_t state = seed;

	if (seed % 16 == 0)
		return LLVMFuzzerMutate(bytes, size, most);
	mutate_message(&out, bytes, bytes + size, &oatrace__trace__descriptor, &state);
	if (out.size && out.size <= most) {
		size = out.size;
		memcpy(bytes, out.bytes, size);
	}
	oat_buffer_free(&out);
	return size;
}
