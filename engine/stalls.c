#include "engine/stalls.h"

const struct oat_reason oat_reasons[OAT_REASONS] = {
	{ "tdr", "tdr_count", "waits for an earlier pixel shader on the same pixels" },
	{ "other", "other_count", "waits for something else, such as a flag or the end of the thread" },
	{ "control", "control_count", "waits for a branch to be resolved" },
	{ "pipestall", "pipestall_count", "is ready, but a register conflict or a busy pipe holds it back" },
	{ "send", "send_count", "waits for room to send a message to memory or another unit" },
	{ "dist_acc", "dist_acc_count", "waits for the result of earlier arithmetic" },
	{ "sbid", "sbid_count", "waits for an earlier send to finish, usually a memory or sampler access" },
	{ "sync", "sync_count", "waits at a barrier for other threads" },
	{ "inst_fetch", "inst_fetch_count", "waits for the instruction to be fetched" },
	{ "active", "active_count", "is running, not stalled" },
};

/* The newest first. */
static const struct {
	uint32_t since;
	struct oat_stall_layout layout;
} layouts[] = {
	{ 3500, { "xe3p", 61, { 61, 69, 77, 85, 93, 101, 109, 117, 125, 133 } } },
	{ 2000, { "xe2", 29, { 29, 37, 45, 53, 61, 69, 77, 85, 93, 101 } } },
	{ 0, { "pvc", 29, { 0, 37, 45, 53, 61, 69, 77, 85, 93, 29 } } },
};

const struct oat_stall_layout *oat_stall_layout_of(uint32_t version)
{
	size_t i = 0;

	while (version < layouts[i].since)
		i++;
	return &layouts[i].layout;
}

bool oat_stall_layout_is_valid(const struct oat_stall_layout *layout)
{
	bool is_valid = layout->address_bits && layout->address_bits <= 64 - OAT_STALL_SHIFT;

	for (size_t i = 0; i < OAT_REASONS; i++) {
		uint32_t bit = layout->count_bits[i];

		is_valid &= !bit || (bit >= layout->address_bits && bit <= OAT_STALL_BITS - 8);
		for (size_t j = 0; bit && j < i; j++) {
			uint32_t other = layout->count_bits[j];

			is_valid &= !other || OAT_MAX(bit, other) - OAT_MIN(bit, other) >= 8;
		}
	}
	return is_valid;
}

/* A radix sort, which passes over the bits that all keys share. */
struct oat_keyed *oat_sort_keyed(struct oat_keyed *items, size_t count)
{
	enum { DIGITS = 1 << 10 };
	struct oat_keyed *spare = items + count;
	uint64_t varying = 0;

	for (size_t i = 1; i < count; i++)
		varying |= items[i].key ^ items[0].key;
	while (varying) {
		int shift = __builtin_ctzll(varying);
		struct oat_keyed *sorted = spare;
		uint32_t places[DIGITS] = { 0 };

		for (size_t i = 0; i < count; i++)
			places[(items[i].key >> shift) % DIGITS]++;
		for (uint32_t digit = 0, end = 0; digit < DIGITS; digit++) {
			end += places[digit];
			places[digit] = end - places[digit];
		}
		for (size_t i = 0; i < count; i++)
			sorted[places[(items[i].key >> shift) % DIGITS]++] = items[i];
		spare = items;
		items = sorted;
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	return items;
}
