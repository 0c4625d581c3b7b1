#include "format/index.h"

#include <stdlib.h>

enum { ENTRIES_PER_FRAME = 1 << 16 };

void oat_index_free(struct oat_index *index)
{
	free(index->entries.items);
	free(index->totals.items);
	free(index->total_at.items);
	*index = (struct oat_index){ 0 };
}

/* From 1, or 0 if there is none. */
static uint32_t place_of_total(const struct oat_index *index, uint32_t kind, uint32_t series)
{
	size_t key = (size_t)series * OAT_KINDS + kind;

	return key < index->total_at.count ? index->total_at.items[key] : 0;
}

const struct oat_label *oat_index_total(const struct oat_index *index, uint32_t kind, uint32_t series)
{
	uint32_t at = place_of_total(index, kind, series);

	return at ? &index->totals.items[at - 1] : NULL;
}

bool oat_index_add_total(struct oat_index *index, const struct oat_label *label)
{
	uint32_t at = place_of_total(index, label->kind, label->series);

	if (at) {
		struct oat_label *total = &index->totals.items[at - 1];

		total->begin = oat_earliest(total->begin, label->begin);
		total->origin = oat_earliest(total->origin, label->origin);
		total->end = OAT_MAX(total->end, label->end);
		oat_tally_add(&total->tally, &label->tally);
		return true;
	}
	size_t key = (size_t)label->series * OAT_KINDS + label->kind;

	while (index->total_at.count <= key) {
		if (!OAT_PUSH(index->total_at, 0))
			return false;
	}
	if (!OAT_PUSH(index->totals, *label))
		return false;
	index->totals.items[index->totals.count - 1].sequence = 0;
	index->total_at.items[key] = (uint32_t)index->totals.count;
	return true;
}

bool oat_index_add_entry(struct oat_index *index, const struct oat_label *label, uint64_t offset, size_t size)
{
	return OAT_PUSH(index->entries,
			(struct oat_entry){ offset, label->sequence, label->begin, label->end, (uint32_t)size,
					    (uint16_t)label->kind, (uint16_t)label->series });
}

static bool put_entries(const struct oat_entry *entries, size_t count, Oatrace__Index *message, struct oat_arena *arena)
{
	message->n_sizes = message->n_kinds = message->n_series = message->n_begins = message->n_lengths = count;
	message->sizes = OAT_NEW(arena, uint32_t, count);
	message->kinds = OAT_NEW(arena, uint32_t, count);
	message->series = OAT_NEW(arena, uint32_t, count);
	message->begins = OAT_NEW(arena, uint64_t, count);
	message->lengths = OAT_NEW(arena, uint64_t, count);
	if (!message->sizes || !message->kinds || !message->series || !message->begins || !message->lengths)
		return false;
	for (size_t i = 0; i < count; i++) {
		message->sizes[i] = entries[i].size;
		message->kinds[i] = entries[i].kind;
		message->series[i] = entries[i].series;
		message->begins[i] = entries[i].begin;
		message->lengths[i] = entries[i].end - entries[i].begin;
	}
	return true;
}

static bool put_totals(const struct oat_index *index, Oatrace__Index *message, struct oat_arena *arena)
{
	Oatrace__Label *labels = OAT_NEW(arena, Oatrace__Label, index->totals.count);

	message->totals = OAT_NEW(arena, Oatrace__Label *, index->totals.count);
	if (!labels || !message->totals)
		return false;
	for (size_t i = 0; i < index->totals.count; i++) {
		oat_label_to_proto(&index->totals.items[i], &labels[i]);
		message->totals[message->n_totals++] = &labels[i];
	}
	return true;
}

bool oat_index_put(const struct oat_index *index, size_t *next, size_t count, struct oat_buffer *body)
{
	Oatrace__Packet packet = OATRACE__PACKET__INIT;
	Oatrace__Index message = OATRACE__INDEX__INIT;
	struct oat_arena arena = { 0 };
	size_t listed = OAT_MIN(count - *next, (size_t)ENTRIES_PER_FRAME);
	bool built = put_entries(index->entries.items + *next, listed, &message, &arena);

	*next += listed;
	built = built && (*next < count || put_totals(index, &message, &arena));
	packet.index = &message;
	if (built)
		oat_put_packet(body, &packet);
	oat_arena_free(&arena);
	return built;
}

enum oatrace_status oat_index_get(struct oat_index *index, const Oatrace__Index *message, struct oatrace_error *err)
{
	enum { SMALLEST_FRAME = 12 };
	size_t count = message->n_sizes;
	struct oat_label label;

	if (message->n_kinds != count || message->n_series != count || message->n_begins != count ||
	    message->n_lengths != count || count > ENTRIES_PER_FRAME)
		return oat_fail(err, OATRACE_ERR_FORMAT, "its columns differ in length");
	if (!OAT_RESERVE(index->entries, index->entries.count + count))
		return oat_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		struct oat_entry *entry = &index->entries.items[index->entries.count];
		uint64_t offset = index->entries.count ? entry[-1].offset + entry[-1].size : 0;

		if (message->kinds[i] >= OAT_KINDS || message->series[i] >= OAT_MAX_STREAMS ||
		    message->sizes[i] < SMALLEST_FRAME || message->sizes[i] > ZSTD_COMPRESSBOUND(OAT_MAX_FRAME))
			return oat_fail(err, OATRACE_ERR_FORMAT, "an entry is out of range");
		*entry = (struct oat_entry){ offset,
					     index->entries.count++,
					     message->begins[i],
					     message->begins[i] + message->lengths[i],
					     message->sizes[i],
					     (uint16_t)message->kinds[i],
					     (uint16_t)message->series[i] };
	}
	for (size_t i = 0; i < message->n_totals; i++) {
		if (!oat_label_from_proto(message->totals[i], &label))
			return oat_fail(err, OATRACE_ERR_FORMAT, "a total is out of range");
		if (!oat_index_add_total(index, &label))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

struct oat_trailer oat_make_trailer(uint64_t index_offset, uint64_t recording)
{
	_Static_assert(sizeof(struct oat_trailer) == 32, "the trailer is part of the format");
	return (struct oat_trailer){ ZSTD_MAGIC_SKIPPABLE_START, sizeof(struct oat_trailer) - 8, index_offset,
				     recording, "oatrace" };
}

bool oat_is_trailer(const struct oat_trailer *trailer)
{
	struct oat_trailer expected = oat_make_trailer(trailer->index_offset, trailer->recording);

	return !memcmp(trailer, &expected, sizeof expected);
}
