/* Branch and bound, on each group of elements that shares no set with the others. */
#include "format/cover.h"

#include <stdlib.h>

#define MOST_WORK UINT64_C(200000000) /* look-ups, which take a fraction of a second */

struct set {
	uint32_t *elements;
	size_t count;
	uint32_t banned_at; /* the depth of the branch that has ruled it out, or 0 */
	uint64_t claimed;   /* the last bound in which an element laid claim to it */
	bool is_grouped;
};

struct search {
	const struct oat_cover_element *elements;
	struct set *sets;
	uint32_t *holders; /* for each element, how many of the sets on the path hold it */
	uint32_t *group;   /* the elements being covered, the rarest first */
	uint64_t *keys;	   /* room to sort them */
	size_t group_size;
	uint32_t *path, *best;
	size_t best_size;
	uint64_t bounds, work;
};

static void hold(struct search *search, uint32_t set, int change)
{
	for (size_t i = 0; i < search->sets[set].count; i++)
		search->holders[search->sets[set].elements[i]] += (uint32_t)change;
	search->work += search->sets[set].count;
}

static size_t count_held_by(struct search *search, uint32_t set, uint32_t holders)
{
	size_t count = 0;

	for (size_t i = 0; i < search->sets[set].count; i++)
		count += search->holders[search->sets[set].elements[i]] == holders;
	search->work += search->sets[set].count;
	return count;
}

/* Of an element's sets that are not ruled out, the one that covers the most. False if there is none. */
static bool best_set_for(struct search *search, const struct oat_cover_element *element, uint32_t *out)
{
	size_t most = 0;

	for (size_t i = 0; i < element->count; i++) {
		size_t gain = search->sets[element->sets[i]].banned_at ? 0 : count_held_by(search, element->sets[i], 0);

		if (gain > most) {
			most = gain;
			*out = element->sets[i];
		}
	}
	return most > 0;
}

/* Uncovered elements that share no set need one each. Also finds the one with the fewest sets left, or NULL. */
static size_t sets_still_needed(struct search *search, const struct oat_cover_element **hardest)
{
	size_t needed = 0, fewest = SIZE_MAX;

	*hardest = NULL;
	search->bounds++;
	search->work += search->group_size;
	for (size_t i = 0; i < search->group_size; i++) {
		const struct oat_cover_element *element = &search->elements[search->group[i]];
		size_t left = 0;
		bool is_apart = true;

		if (search->holders[search->group[i]])
			continue;
		for (size_t j = 0; j < element->count; j++) {
			const struct set *set = &search->sets[element->sets[j]];

			left += !set->banned_at;
			is_apart &= set->banned_at || set->claimed != search->bounds;
		}
		for (size_t j = 0; is_apart && j < element->count; j++)
			search->sets[element->sets[j]].claimed = search->bounds;
		search->work += element->count;
		needed += is_apart;
		if (left < fewest) {
			fewest = left;
			*hardest = element;
		}
	}
	return needed;
}

static bool is_spent(const struct search *search)
{
	return search->work > MOST_WORK && search->best_size != SIZE_MAX;
}

/* The first descent is the greedy cover. A set that has been tried is left out of its siblings' branches. */
static void descend(struct search *search, uint32_t depth)
{
	const struct oat_cover_element *element;
	size_t at_least = depth + sets_still_needed(search, &element);
	uint32_t set = 0;

	if (!element) {
		search->best_size = depth;
		memcpy(search->best, search->path, depth * sizeof *search->path);
		return;
	}
	while (at_least < search->best_size && !is_spent(search) && best_set_for(search, element, &set)) {
		search->path[depth] = set;
		hold(search, set, 1);
		descend(search, depth + 1);
		hold(search, set, -1);
		search->sets[set].banned_at = depth + 1;
	}
	for (size_t i = 0; i < element->count; i++) {
		if (search->sets[element->sets[i]].banned_at == depth + 1)
			search->sets[element->sets[i]].banned_at = 0;
	}
}

static int compare_keys(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void sort_by_rarity(struct search *search)
{
	for (size_t i = 0; i < search->group_size; i++)
		search->keys[i] = (uint64_t)search->elements[search->group[i]].count << 32 | search->group[i];
	qsort(search->keys, search->group_size, sizeof *search->keys, compare_keys);
	for (size_t i = 0; i < search->group_size; i++)
		search->group[i] = (uint32_t)search->keys[i];
}

/* Gathers the uncovered elements that sets link to `first`. */
static void gather_group(struct search *search, uint32_t first, bool *is_grouped)
{
	search->group[0] = first;
	search->group_size = 1;
	is_grouped[first] = true;
	for (size_t i = 0; i < search->group_size; i++) {
		const struct oat_cover_element *element = &search->elements[search->group[i]];

		for (size_t j = 0; j < element->count; j++) {
			struct set *set = &search->sets[element->sets[j]];

			for (size_t k = 0; !set->is_grouped && k < set->count; k++) {
				uint32_t other = set->elements[k];

				if (!is_grouped[other] && !search->holders[other])
					search->group[search->group_size++] = other;
				is_grouped[other] = true;
			}
			set->is_grouped = true;
		}
	}
	sort_by_rarity(search);
}

static void choose(struct search *search, uint32_t set, bool *chosen, bool is_chosen)
{
	if (chosen[set] != is_chosen)
		hold(search, set, is_chosen ? 1 : -1);
	chosen[set] = is_chosen;
}

/* Among covers of equal size, prefers the earlier sets: swaps a chosen set for the first that does its share. */
static void prefer_earlier(struct search *search, uint32_t set, bool *chosen)
{
	const struct set *own = &search->sets[set];
	const struct oat_cover_element *needy = NULL;
	uint32_t heir = set;

	choose(search, set, chosen, false);
	for (size_t i = 0; !needy && i < own->count; i++)
		needy = search->holders[own->elements[i]] ? NULL : &search->elements[own->elements[i]];
	size_t share = count_held_by(search, set, 0);

	for (size_t i = 0; needy && heir == set && needy->sets[i] < set; i++) {
		if (count_held_by(search, needy->sets[i], 0) == share)
			heir = needy->sets[i];
	}
	choose(search, heir, chosen, needy != NULL);
}

static bool list_elements(struct oat_arena *arena, struct search *search, size_t element_count, size_t set_count)
{
	for (size_t i = 0; i < element_count; i++) {
		for (size_t j = 0; j < search->elements[i].count; j++)
			search->sets[search->elements[i].sets[j]].count++;
	}
	for (struct set *set = search->sets; set < search->sets + set_count; set++) {
		*set = (struct set){ .elements = OAT_NEW(arena, uint32_t, set->count) };
		if (!set->elements)
			return false;
	}
	for (uint32_t i = 0; i < element_count; i++) {
		for (size_t j = 0; j < search->elements[i].count; j++) {
			struct set *set = &search->sets[search->elements[i].sets[j]];

			set->elements[set->count++] = i;
		}
	}
	return true;
}

static void solve(struct search *search, size_t element_count, size_t set_count, bool *is_grouped, bool *chosen)
{
	for (size_t i = 0; i < element_count; i++) {
		if (search->elements[i].count == 1)
			choose(search, search->elements[i].sets[0], chosen, true);
	}
	for (uint32_t i = 0; i < element_count; i++) {
		if (search->holders[i])
			continue;
		gather_group(search, i, is_grouped);
		search->best_size = SIZE_MAX;
		descend(search, 0);
		for (size_t j = 0; j < search->best_size; j++)
			choose(search, search->best[j], chosen, true);
	}
	for (size_t set = set_count; set-- > 0;) {
		if (chosen[set])
			prefer_earlier(search, (uint32_t)set, chosen);
	}
}

enum oatrace_status oat_cover(const struct oat_cover_element *elements, size_t element_count, size_t set_count,
			      bool *chosen, bool *is_fewest, struct oatrace_error *err)
{
	struct oat_arena arena = { 0 };
	bool *is_grouped = OAT_NEW(&arena, bool, element_count);
	struct search search = {
		.elements = elements,
		.sets = OAT_NEW(&arena, struct set, set_count),
		.holders = OAT_NEW(&arena, uint32_t, element_count),
		.group = OAT_NEW(&arena, uint32_t, element_count),
		.keys = OAT_NEW(&arena, uint64_t, element_count),
		.path = OAT_NEW(&arena, uint32_t, set_count),
		.best = OAT_NEW(&arena, uint32_t, set_count),
	};
	bool has_memory = is_grouped && search.sets && search.holders && search.group && search.keys && search.path &&
			  search.best && list_elements(&arena, &search, element_count, set_count);

	if (has_memory)
		solve(&search, element_count, set_count, is_grouped, chosen);
	*is_fewest = search.work <= MOST_WORK;
	oat_arena_free(&arena);
	return has_memory ? OATRACE_OK : oat_no_memory(err);
}
