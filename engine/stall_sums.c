#include "engine/stall_sums.h"

#include <stdlib.h>

/* Where the slots lie in memory seeds the hash, so that no file can be made to collide. */
static uint32_t *slot_of(const struct oat_stall_sums *sums, uint64_t address)
{
	uint64_t hash = (address ^ (uintptr_t)sums->slots) * UINT64_C(0x9e3779b97f4a7c15);

	hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
	for (uint64_t at = hash >> (64 - sums->slot_bits);; at = (at + 1) & oat_mask(sums->slot_bits)) {
		if (!sums->slots[at] || sums->rows.items[sums->slots[at] - 1].address == address)
			return &sums->slots[at];
	}
}

static bool make_room(struct oat_stall_sums *sums, size_t rows)
{
	unsigned bits = 8;

	while (((size_t)1 << bits) < 2 * rows)
		bits++;
	if (!sums->slots || bits > sums->slot_bits) {
		free(sums->slots);
		sums->slots = calloc((size_t)1 << bits, sizeof *sums->slots);
		sums->slot_bits = bits;
		for (uint32_t i = 0; sums->slots && i < sums->rows.count; i++)
			*slot_of(sums, sums->rows.items[i].address) = i + 1;
	}
	return sums->slots && OAT_RESERVE(sums->rows, rows);
}

enum oatrace_status oat_stall_sums_add(struct oat_stall_sums *sums, const struct oat_stall_part *part,
				       struct oatrace_error *err)
{
	if (!make_room(sums, sums->rows.count + part->count))
		return oat_no_memory(err);
	for (size_t i = 0; i < part->count; i++) {
		uint32_t *slot = slot_of(sums, part->addresses[i]);

		if (!*slot) {
			sums->rows.items[sums->rows.count++] = (struct oat_stall_row){ .address = part->addresses[i] };
			*slot = (uint32_t)sums->rows.count;
		}
		for (size_t reason = 0; reason < OAT_REASONS; reason++)
			sums->rows.items[*slot - 1].counts[reason] += part->counts[reason][i];
	}
	if (sums->rows.count > OAT_MAX_ADDRESSES)
		return oat_fail(
			err, OATRACE_ERR_LIMIT,
			"the stalls have more than %d different addresses; take less at once with --from and --to",
			OAT_MAX_ADDRESSES);
	return OATRACE_OK;
}

enum oatrace_status oat_stall_sums_sort(struct oat_stall_sums *sums, struct oatrace_error *err)
{
	struct oat_stall_row *rows = sums->rows.items;
	size_t count = sums->rows.count;
	struct oat_keyed *keys = calloc(2 * count + 1, sizeof *keys);

	if (!keys)
		return oat_no_memory(err);
	for (uint32_t i = 0; i < count; i++)
		keys[i] = (struct oat_keyed){ rows[i].address, i };
	struct oat_keyed *sorted = oat_sort_keyed(keys, count);

	/* Follows each cycle of the permutation, so that the rows need no second copy. */
	for (uint32_t start = 0; start < count; start++) {
		struct oat_stall_row first = rows[start];

		for (uint32_t at = start, from; (from = sorted[at].index) != at; at = from) {
			rows[at] = from == start ? first : rows[from];
			sorted[at].index = at;
		}
	}
	free(keys);
	free(sums->slots);
	sums->slots = NULL;
	return OATRACE_OK;
}

void oat_stall_sums_free(struct oat_stall_sums *sums)
{
	free(sums->rows.items);
	free(sums->slots);
	*sums = (struct oat_stall_sums){ 0 };
}

void oat_stall_row_add(struct oat_stall_row *sum, const struct oat_stall_row *row)
{
	for (size_t reason = 0; reason < OAT_REASONS; reason++)
		sum->counts[reason] += row->counts[reason];
}

uint64_t oat_stall_row_sum(const struct oat_stall_row *row)
{
	uint64_t sum = 0;

	for (size_t reason = 0; reason < OAT_REASONS; reason++)
		sum += row->counts[reason];
	return sum;
}

size_t oat_stall_row_reason(const struct oat_stall_row *row)
{
	size_t largest = 0;

	for (size_t reason = 1; reason < OAT_REASON_ACTIVE; reason++)
		largest = row->counts[reason] > row->counts[largest] ? reason : largest;
	return row->counts[largest] ? largest : OAT_REASON_ACTIVE;
}
