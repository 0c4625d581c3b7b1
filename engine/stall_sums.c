#include "engine/stall_sums.h"

#include <stdlib.h>

/* Among this many rows, a search takes no branch. As many keys past the last one are all ones. */
enum { NEAR = 8 };

/* The first sorted row from `at` on whose address is not below the one wanted. */
static size_t seek(const struct oat_stall_sums *sums, size_t at, uint64_t address)
{
	const uint64_t *keys = sums->keys.items;
	size_t below = 0;

	for (size_t end = sums->keys.count; keys[at + NEAR - 1] < address;) {
		size_t middle = at + (end - at) / 2;

		*(keys[middle] < address ? &at : &end) = middle;
	}
	for (size_t i = 0; i < NEAR - 1; i++)
		below += keys[at + i] < address;
	return at + below;
}

/* Both are in the order of their addresses, so this goes through memory once, from front to back. */
enum oatrace_status oat_stall_sums_add(struct oat_stall_sums *sums, const struct oat_stall_part *part,
				       struct oatrace_error *err)
{
	size_t sorted = sums->keys.count;

	if (!OAT_RESERVE(sums->rows, sums->rows.count + part->count))
		return oat_no_memory(err);
	for (size_t i = 0, at = 0; i < part->count; i++) {
		uint64_t address = part->addresses[i];
		size_t row = at = sorted ? seek(sums, at, address) : 0;

		if (at == sorted || sums->keys.items[at] != address)
			sums->rows.items[row = sums->rows.count++] = (struct oat_stall_row){ .address = address };
		for (size_t reason = 0; reason < OAT_REASONS; reason++)
			sums->rows.items[row].counts[reason] += part->counts[i][reason];
	}

	/* Sorting only once the others are a good part of all keeps its cost in proportion, and the cap the memory. */
	bool is_due = sums->rows.count - sorted > OAT_MIN(sorted / 2, (size_t)OAT_MAX_ADDRESSES / 8);

	return is_due ? oat_stall_sums_sort(sums, err) : OATRACE_OK;
}

/* Follows each cycle of the permutation, so that the rows need no second copy. */
static bool sort_rows(struct oat_stall_row *rows, size_t count)
{
	struct oat_keyed *keys = calloc(2 * count + 1, sizeof *keys);

	if (!keys)
		return false;
	for (uint32_t i = 0; i < count; i++)
		keys[i] = (struct oat_keyed){ rows[i].address, i };
	struct oat_keyed *sorted = oat_sort_keyed(keys, count);

	for (uint32_t start = 0; start < count; start++) {
		struct oat_stall_row first = rows[start];

		for (uint32_t at = start, from; (from = sorted[at].index) != at; at = from) {
			rows[at] = from == start ? first : rows[from];
			sorted[at].index = at;
		}
	}
	free(keys);
	return true;
}

enum oatrace_status oat_stall_sums_sort(struct oat_stall_sums *sums, struct oatrace_error *err)
{
	struct oat_stall_row *rows = sums->rows.items;
	size_t kept = 0;

	if (!OAT_RESERVE(sums->keys, sums->rows.count + NEAR) || !sort_rows(rows, sums->rows.count))
		return oat_no_memory(err);
	for (size_t i = 0; i < sums->rows.count; i++) {
		if (kept && rows[kept - 1].address == rows[i].address) {
			oat_stall_row_add(&rows[kept - 1], &rows[i]);
		} else {
			sums->keys.items[kept] = rows[i].address;
			rows[kept++] = rows[i];
		}
	}
	sums->rows.count = sums->keys.count = kept;
	memset(sums->keys.items + kept, 0xff, NEAR * sizeof *sums->keys.items);
	if (kept > OAT_MAX_ADDRESSES)
		return oat_fail(
			err, OATRACE_ERR_LIMIT,
			"the stalls have more than %d different addresses; take less at once with --from and --to",
			OAT_MAX_ADDRESSES);
	return OATRACE_OK;
}

void oat_stall_sums_free(struct oat_stall_sums *sums)
{
	free(sums->rows.items);
	free(sums->keys.items);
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
