#include "engine/stall_sums.h"

#include <stdlib.h>

enum { BATCH = 64 };

/* Where the slots lie in memory seeds the hash, so that no file can be made to collide. */
static size_t first_slot(const struct oat_stall_sums *sums, uint64_t address)
{
	uint64_t hash = (address ^ (uintptr_t)sums->slots) * UINT64_C(0x9e3779b97f4a7c15);

	return (size_t)((hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93) >> (64 - sums->slot_bits));
}

static uint32_t *slot_of(const struct oat_stall_sums *sums, uint64_t address, size_t at)
{
	for (;; at = (at + 1) & (((size_t)1 << sums->slot_bits) - 1)) {
		if (!sums->slots[at] || sums->rows.items[sums->slots[at] - 1].address == address)
			return &sums->slots[at];
	}
}

static bool make_room(struct oat_stall_sums *sums, size_t rows)
{
	unsigned bits = 8;

	while (((size_t)1 << bits) < 3 * rows)
		bits++;
	if (!sums->slots || bits > sums->slot_bits) {
		free(sums->slots);
		sums->slots = calloc((size_t)1 << bits, sizeof *sums->slots);
		sums->slot_bits = bits;
		for (uint32_t i = 0; sums->slots && i < sums->rows.count; i++) {
			uint64_t address = sums->rows.items[i].address;

			*slot_of(sums, address, first_slot(sums, address)) = i + 1;
		}
	}
	return sums->slots && OAT_RESERVE(sums->rows, rows);
}

/* The rows do not fit in the cache, so those of a batch are all asked for before the first is needed. */
static void add_batch(struct oat_stall_sums *sums, const struct oat_stall_part *part, size_t first, size_t count)
{
	const uint64_t *addresses = part->addresses + first;
	struct oat_stall_row *rows = sums->rows.items;
	size_t places[BATCH];

	for (size_t i = 0; i < count; i++) {
		places[i] = first_slot(sums, addresses[i]);
		__builtin_prefetch(&sums->slots[places[i]]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct oat_stall_row *likely = rows + OAT_MAX(sums->slots[places[i]], 1u) - 1;

		__builtin_prefetch(likely, 1);
		__builtin_prefetch(&likely->counts[OAT_REASONS - 1], 1);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t *slot = slot_of(sums, addresses[i], places[i]);

		if (!*slot) {
			rows[sums->rows.count++] = (struct oat_stall_row){ .address = addresses[i] };
			*slot = (uint32_t)sums->rows.count;
		}
		const uint32_t *restrict counts = part->counts[first + i];
		uint64_t *restrict totals = rows[*slot - 1].counts;

		for (size_t reason = 0; reason < OAT_REASONS; reason++)
			totals[reason] += counts[reason];
	}
}

enum oatrace_status oat_stall_sums_add(struct oat_stall_sums *sums, const struct oat_stall_part *part,
				       struct oatrace_error *err)
{
	if (!make_room(sums, sums->rows.count + part->count))
		return oat_no_memory(err);
	for (size_t done = 0; done < part->count; done += BATCH)
		add_batch(sums, part, done, OAT_MIN(part->count - done, (size_t)BATCH));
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
