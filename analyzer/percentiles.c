/*
 * The values are never sorted, since a long recording has more than memory holds. The value of a rank is instead found
 * bit by bit from the top: a bit is set if no more values than the rank lie below the result. Each bit takes one scan.
 */
#include "analyzer/percentiles.h"

#include <stdlib.h>

enum { PAGE_VALUES = 4096 };
enum { LOW_MIDDLE, HIGH_MIDDLE, P99, RANKS };

struct oat_percentile_group {
	uint64_t count, found[RANKS];
};

struct __attribute__((packed)) oat_grouped_value {
	uint64_t value;
	uint32_t group;
};

struct search {
	uint64_t bit;
	uint64_t (*below)[RANKS]; /* by group */
	struct oat_grouped_value page[PAGE_VALUES];
};

static void drop_values(struct oat_percentiles *percentiles)
{
	free(percentiles->page.items);
	oat_ledger_free(&percentiles->pages);
	*percentiles = (struct oat_percentiles){ .groups = percentiles->groups };
}

void oat_percentiles_free(struct oat_percentiles *percentiles)
{
	drop_values(percentiles);
	free(percentiles->groups.items);
}

enum oatrace_status oat_percentiles_add(struct oat_percentiles *percentiles, uint32_t group, uint64_t value,
					struct oatrace_error *err)
{
	while (percentiles->groups.count <= group) {
		if (!OAT_PUSH(percentiles->groups, (struct oat_percentile_group){ 0 }))
			return oat_no_memory(err);
	}
	if (!OAT_PUSH(percentiles->page, (struct oat_grouped_value){ value, group }))
		return oat_no_memory(err);
	percentiles->groups.items[group].count++;
	percentiles->largest = OAT_MAX(percentiles->largest, value);
	if (percentiles->page.count < PAGE_VALUES)
		return OATRACE_OK;
	percentiles->page.count = 0;
	percentiles->pages.record_size = PAGE_VALUES * sizeof *percentiles->page.items;
	return oat_ledger_put(&percentiles->pages, percentiles->page_count++, percentiles->page.items, err);
}

static void count_below(const struct oat_percentiles *percentiles, const struct search *search,
			const struct oat_grouped_value *values, size_t count)
{
	uint64_t bit = search->bit;

	for (size_t i = 0; i < count; i++) {
		struct oat_grouped_value next = values[i];
		const uint64_t *found = percentiles->groups.items[next.group].found;

		for (size_t rank = 0; rank < RANKS; rank++)
			search->below[next.group][rank] += next.value < (found[rank] | bit);
	}
}

static enum oatrace_status find_bit(struct oat_percentiles *percentiles, struct search *search,
				    struct oatrace_error *err)
{
	memset(search->below, 0, percentiles->groups.count * sizeof *search->below);
	for (uint32_t page = 0; page < percentiles->page_count; page++) {
		OAT_TRY(oat_ledger_get(&percentiles->pages, page, search->page, err));
		count_below(percentiles, search, search->page, PAGE_VALUES);
	}
	count_below(percentiles, search, percentiles->page.items, percentiles->page.count);
	for (size_t i = 0; i < percentiles->groups.count; i++) {
		struct oat_percentile_group *group = &percentiles->groups.items[i];
		const uint64_t ranks[RANKS] = { (group->count - 1) / 2, group->count / 2,
						(group->count * 99 + 99) / 100 - 1 };

		for (size_t rank = 0; rank < RANKS; rank++)
			group->found[rank] |= search->below[i][rank] <= ranks[rank] ? search->bit : 0;
	}
	return OATRACE_OK;
}

enum oatrace_status oat_percentiles_find(struct oat_percentiles *percentiles, struct oatrace_error *err)
{
	struct search search = { .bit = UINT64_C(1) << (63 - __builtin_clzll(percentiles->largest | 1)),
				 .below = malloc((percentiles->groups.count + 1) * sizeof *search.below) };
	enum oatrace_status status = search.below ? OATRACE_OK : oat_no_memory(err);

	for (; status == OATRACE_OK && search.bit; search.bit >>= 1)
		status = find_bit(percentiles, &search, err);
	free(search.below);
	drop_values(percentiles);
	return status;
}

void oat_percentiles_get(const struct oat_percentiles *percentiles, uint32_t group, struct oatrace_cell *median,
			 struct oatrace_cell *p99)
{
	*median = *p99 = (struct oatrace_cell){ .known = false };
	if (group >= percentiles->groups.count || !percentiles->groups.items[group].count)
		return;
	const uint64_t *found = percentiles->groups.items[group].found;

	*median = oatrace_integer_cell(found[LOW_MIDDLE] + (found[HIGH_MIDDLE] - found[LOW_MIDDLE]) / 2);
	*p99 = oatrace_integer_cell(found[P99]);
}
