/* Which sets to record, one after another, for a list of counters. */
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "format/catalog.h"
#include "format/cover.h"

enum { MOST_WISHES = 16384 };

/* A counter that was asked for. */
struct wish {
	const char *name;
	OAT_ARRAY(uint32_t) sets;
	const char *obstacle; /* why a set that defines it cannot supply it */
};

/* A symbol that fulfils a wish: its own name, or another of its role. */
struct spelling {
	const char *symbol;
	struct wish *wish;
};

struct planner {
	const struct oat_catalog *catalog;
	struct oat_arena scratch;
	struct wish *wishes;
	size_t wish_count;
	OAT_ARRAY(struct spelling) spellings;		  /* sorted */
	OAT_ARRAY(const struct oat_catalog_entry *) sets; /* the most preferred first */
	struct oatrace_error *err;
};

static int compare_spellings(const void *left, const void *right)
{
	const struct spelling *a = left, *b = right;
	int order = strcasecmp(a->symbol, b->symbol);

	return order ? order : (a->wish > b->wish) - (a->wish < b->wish);
}

static enum oatrace_status read_wishes(struct planner *planner, const char *list)
{
	const char **names = oat_split_list(&planner->scratch, list, &planner->wish_count);

	planner->wishes = OAT_NEW(&planner->scratch, struct wish, planner->wish_count);
	if (!names || !planner->wishes) {
		planner->wish_count = 0;
		return oat_no_memory(planner->err);
	}
	if (!planner->wish_count)
		return oat_fail(planner->err, OATRACE_ERR_ARGUMENT, "no counter was named; list them as A,B,C");
	if (planner->wish_count > MOST_WISHES)
		return oat_fail(planner->err, OATRACE_ERR_LIMIT, "more than %d counters were named", MOST_WISHES);
	for (size_t i = 0; i < planner->wish_count; i++) {
		const char *const *role = oat_role_names(names[i]), *const own[] = { names[i], NULL };

		planner->wishes[i].name = names[i];
		for (const char *const *symbol = role ? role : own; *symbol; symbol++) {
			if (!OAT_PUSH(planner->spellings, (struct spelling){ *symbol, &planner->wishes[i] }))
				return oat_no_memory(planner->err);
		}
	}
	qsort(planner->spellings.items, planner->spellings.count, sizeof(struct spelling), compare_spellings);
	return OATRACE_OK;
}

/* The first spelling of a symbol, or the one that would follow it. */
static size_t first_spelling(const struct planner *planner, const char *symbol)
{
	size_t low = 0, high = planner->spellings.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcasecmp(planner->spellings.items[middle].symbol, symbol) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool is_spelled(const struct planner *planner, size_t at, const char *symbol)
{
	return at < planner->spellings.count && !strcasecmp(planner->spellings.items[at].symbol, symbol);
}

/* The default set, then Intel's for the render unit, ours, and those for the media units. */
static enum oatrace_status rank_sets(struct planner *planner)
{
	const struct oat_catalog_entry *usual, *entry;

	OAT_TRY(oat_catalog_find(planner->catalog, NULL, &usual, planner->err));
	for (int rank = 0; rank < 4; rank++) {
		for (size_t i = 0; (entry = oat_catalog_at(planner->catalog, i)); i++) {
			int own_rank = entry == usual && *entry->path ? 0 : entry->is_media ? 3 : *entry->path ? 1 : 2;

			if (own_rank == rank && !OAT_PUSH(planner->sets, entry))
				return oat_no_memory(planner->err);
		}
	}
	return OATRACE_OK;
}

static enum oatrace_status offer(struct planner *planner, uint32_t set, const struct oat_counter *counter)
{
	const struct oat_catalog_entry *entry = planner->sets.items[set];
	size_t at = first_spelling(planner, counter->symbol);

	if (!is_spelled(planner, at, counter->symbol))
		return OATRACE_OK;
	const char *obstacle = oat_catalog_obstacle(planner->catalog, counter);

	if (!obstacle && !entry->has_mux)
		obstacle = "its set has no programming for this revision of the GPU";
	for (; is_spelled(planner, at, counter->symbol); at++) {
		struct wish *wish = planner->spellings.items[at].wish;

		if (obstacle)
			wish->obstacle = obstacle;
		else if ((!wish->sets.count || wish->sets.items[wish->sets.count - 1] != set) &&
			 !OAT_PUSH(wish->sets, set))
			return oat_no_memory(planner->err);
	}
	return OATRACE_OK;
}

static enum oatrace_status gather_offers(struct planner *planner)
{
	struct oat_layout layout;
	enum oat_layout_id resolved = OAT_LAYOUT_NONE;

	for (uint32_t set = 0; set < planner->sets.count; set++) {
		const struct oat_catalog_entry *entry = planner->sets.items[set];

		for (size_t i = 0; i < entry->set.counter_count; i++)
			OAT_TRY(offer(planner, set, &entry->set.counters[i]));
		if (resolved != entry->layout)
			oat_layout_resolve(resolved = entry->layout, &layout);
		for (uint32_t i = 0; resolved && i < layout.counter_count; i++) {
			struct oat_counter raw = oat_raw_counter(&layout, i);

			OAT_TRY(offer(planner, set, &raw));
		}
	}
	return OATRACE_OK;
}

static enum oatrace_status refuse(const struct planner *planner, const struct wish *wish)
{
	const char *advice = oat_catalog_advice(planner->catalog);
	struct oat_suggestions suggestions = { .wanted = wish->name };

	if (wish->obstacle)
		return oat_fail(planner->err, OATRACE_ERR_UNSUPPORTED, "%s cannot be recorded: %s; leave it out",
				wish->name, wish->obstacle);
	for (size_t i = 0; i < planner->sets.count; i++)
		oat_suggest_counters(&suggestions, &planner->sets.items[i]->set);
	return oat_fail(planner->err, OATRACE_ERR_ARGUMENT, "no metric set has a counter '%s'%s%s%s", wish->name,
			advice ? ": " : "", advice ? advice : "",
			oat_suggestion(&suggestions, "'oatrace metrics --search TEXT' finds counters"));
}

/* The wishes for which `set` is the first chosen set that can fulfil them, each name once. */
static const char *share_of(const struct planner *planner, const uint32_t *suppliers, uint32_t set)
{
	struct oat_buffer names = { 0 };

	for (size_t i = 0; i < planner->wish_count; i++) {
		if (suppliers[i] == set)
			oat_buffer_printf(&names, "%s%s", names.size ? "," : "", planner->wishes[i].name);
	}
	const char *text = oat_arena_text(oat_catalog_arena(planner->catalog), oat_buffer_string(&names));

	text = names.failed ? NULL : text;
	oat_buffer_free(&names);
	return text;
}

static bool is_repeated(const struct planner *planner, const struct wish *wish)
{
	for (size_t at = first_spelling(planner, wish->name); planner->spellings.items[at].wish != wish; at++) {
		if (!strcasecmp(planner->spellings.items[at].wish->name, wish->name))
			return true;
	}
	return false;
}

static enum oatrace_status write_plan(struct planner *planner, const bool *chosen, bool is_fewest,
				      const struct oat_planned_set **out, size_t *count)
{
	uint32_t *suppliers = OAT_NEW(&planner->scratch, uint32_t, planner->wish_count);
	struct oat_planned_set *plan = OAT_NEW(oat_catalog_arena(planner->catalog), struct oat_planned_set,
					       OAT_MIN(planner->wish_count, planner->sets.count));

	if (!suppliers || !plan)
		return oat_no_memory(planner->err);
	for (size_t i = 0; i < planner->wish_count; i++) {
		const uint32_t *set = planner->wishes[i].sets.items;

		while (!chosen[*set])
			set++;
		suppliers[i] = is_repeated(planner, &planner->wishes[i]) ? UINT32_MAX : *set;
	}
	for (uint32_t set = 0; set < planner->sets.count; set++) {
		if (!chosen[set])
			continue;
		plan[*count] = (struct oat_planned_set){ planner->sets.items[set], share_of(planner, suppliers, set),
							 !is_fewest };
		if (!plan[(*count)++].counters)
			return oat_no_memory(planner->err);
	}
	*out = plan;
	return OATRACE_OK;
}

static enum oatrace_status make_plan(struct planner *planner, const char *counters, const struct oat_planned_set **plan,
				     size_t *count)
{
	bool is_fewest;

	OAT_TRY(read_wishes(planner, counters));
	OAT_TRY(rank_sets(planner));
	OAT_TRY(gather_offers(planner));
	struct oat_cover_element *elements = OAT_NEW(&planner->scratch, struct oat_cover_element, planner->wish_count);
	bool *chosen = OAT_NEW(&planner->scratch, bool, planner->sets.count);

	if (!elements || !chosen)
		return oat_no_memory(planner->err);
	for (size_t i = 0; i < planner->wish_count; i++) {
		elements[i] =
			(struct oat_cover_element){ planner->wishes[i].sets.items, planner->wishes[i].sets.count };
		if (!elements[i].count)
			return refuse(planner, &planner->wishes[i]);
	}
	OAT_TRY(oat_cover(elements, planner->wish_count, planner->sets.count, chosen, &is_fewest, planner->err));
	return write_plan(planner, chosen, is_fewest, plan, count);
}

enum oatrace_status oat_catalog_plan(const struct oat_catalog *catalog, const char *counters,
				     const struct oat_planned_set **plan, size_t *count, struct oatrace_error *err)
{
	struct planner planner = { .catalog = catalog, .err = err };

	*plan = NULL;
	*count = 0;
	enum oatrace_status status = make_plan(&planner, counters, plan, count);

	for (size_t i = 0; i < planner.wish_count; i++)
		free(planner.wishes[i].sets.items);
	free(planner.spellings.items);
	free(planner.sets.items);
	oat_arena_free(&planner.scratch);
	return status;
}
