/* Finds counters by set, name or text, and lists or describes them. */
#include <stdlib.h>
#include <strings.h>

#include "analyzer/metrics.h"
#include "analyzer/table.h"

enum {
	PLATFORM,
	SET,
	COUNTER,
	UNIT,
	DESCRIPTION,
	NAME,
	GROUP,
	TYPE,
	EQUATION,
	MAXIMUM,
	AVAILABILITY,
	OBSTACLE,
	FIELDS
};
enum { LINE_WIDTH = 100, LABEL_WIDTH = 16, MOST_NAMES = 1024 };

static const struct oatrace_column columns[FIELDS] = {
	[PLATFORM] = { .name = "platform", .type = OATRACE_TEXT, .is_key = true },
	[SET] = { .name = "set", .type = OATRACE_TEXT, .is_key = true },
	[COUNTER] = { .name = "counter", .type = OATRACE_TEXT, .is_key = true },
	[UNIT] = { .name = "unit", .type = OATRACE_TEXT },
	[DESCRIPTION] = { .name = "description", .type = OATRACE_TEXT },
	[NAME] = { .name = "name", .type = OATRACE_TEXT },
	[GROUP] = { .name = "group", .type = OATRACE_TEXT },
	[TYPE] = { .name = "type", .type = OATRACE_TEXT },
	[EQUATION] = { .name = "equation", .type = OATRACE_TEXT },
	[MAXIMUM] = { .name = "maximum", .type = OATRACE_TEXT },
	[AVAILABILITY] = { .name = "availability", .type = OATRACE_TEXT },
	[OBSTACLE] = { .name = "unavailable", .type = OATRACE_TEXT },
};

struct match {
	const char *fields[FIELDS];
	size_t order;
	bool is_named; /* asked for by its very name, and so worth describing in full */
};

struct wanted {
	const char *name;
	const char *const *role;
	bool is_found;
};

struct finder {
	const struct oatrace_metrics *metrics;
	struct oatrace_metrics_filter filter;
	struct oat_arena arena;
	struct wanted *wanted;
	size_t wanted_count;
	OAT_ARRAY(struct match) matches;
	struct oatrace_error *err;
};

static bool answers_to(const struct oat_counter *counter, const char *const *role, const struct wanted *wanted)
{
	return wanted->role ? wanted->role == role : !strcasecmp(counter->symbol, wanted->name);
}

static bool mentions(const struct oat_counter *counter, const char *const *role, const char *text)
{
	for (; role && *role; role++) {
		if (strcasestr(*role, text))
			return true;
	}
	return strcasestr(counter->symbol, text) || strcasestr(counter->name, text) ||
	       strcasestr(counter->description, text);
}

static enum oatrace_status consider(struct finder *finder, const struct oat_shelf *shelf,
				    const struct oat_metric_set *set, const struct oat_counter *counter)
{
	const char *search = finder->filter.search, *const *role = oat_role_names(counter->symbol);
	bool is_wanted = false;

	for (size_t i = 0; i < finder->wanted_count; i++) {
		if (answers_to(counter, role, &finder->wanted[i]))
			is_wanted = finder->wanted[i].is_found = true;
	}
	if ((search && !mentions(counter, role, search)) ||
	    !(finder->wanted_count ? is_wanted : oat_metrics_shows(finder->metrics, shelf, &finder->filter, counter)))
		return OATRACE_OK;
	const char *obstacle = oat_catalog_obstacle(shelf->catalog, counter);
	struct match match = {
		{ shelf->platform, set->symbol, counter->symbol, counter->units, counter->description, counter->name,
		  counter->group, counter->is_float ? "float" : "uint64", counter->equation, counter->max_equation,
		  counter->availability, obstacle ? obstacle : "" },
		finder->matches.count,
		is_wanted || (search && finder->metrics->shelves.count == 1 &&
			      answers_to(counter, role, &(struct wanted){ search, oat_role_names(search), false })),
	};

	return OAT_PUSH(finder->matches, match) ? OATRACE_OK : oat_no_memory(finder->err);
}

/* Goes through the sets that the filter names: for their counters, or with `suggestions` for their counters' names. */
static enum oatrace_status visit_sets(struct finder *finder, struct oat_suggestions *suggestions)
{
	const struct oat_catalog_entry *entry;

	for (size_t at = 0; at < finder->metrics->shelves.count; at++) {
		const struct oat_shelf *shelf = &finder->metrics->shelves.items[at];

		for (size_t i = 0; (entry = oat_catalog_at(shelf->catalog, i)); i++) {
			if (finder->filter.set && strcasecmp(finder->filter.set, entry->set.symbol))
				continue;
			if (suggestions)
				oat_suggest_counters(suggestions, &entry->set);
			for (size_t j = 0; !suggestions && j < entry->set.counter_count; j++)
				OAT_TRY(consider(finder, shelf, &entry->set, &entry->set.counters[j]));
		}
	}
	return OATRACE_OK;
}

static enum oatrace_status refuse_counter(struct finder *finder, const char *name)
{
	const char *set = finder->filter.set, *advice = oat_metrics_advice(finder->metrics);
	struct oat_suggestions suggestions = { .wanted = name };

	OAT_TRY(visit_sets(finder, &suggestions));
	return oat_fail(finder->err, OATRACE_ERR_ARGUMENT, "there is no counter '%s' in %s%s", name,
			set ? set : "any set",
			oat_suggestion(&suggestions, advice ? advice : "--search TEXT finds counters"));
}

static enum oatrace_status find_counters(struct finder *finder)
{
	const char *list = finder->filter.counters ? finder->filter.counters : "";
	const char **names = oat_split_list(&finder->arena, list, &finder->wanted_count);

	finder->wanted = OAT_NEW(&finder->arena, struct wanted, finder->wanted_count);
	if (!names || !finder->wanted)
		return oat_no_memory(finder->err);
	if (finder->wanted_count > MOST_NAMES)
		return oat_fail(finder->err, OATRACE_ERR_LIMIT, "more than %d counters were named", MOST_NAMES);
	for (size_t i = 0; i < finder->wanted_count; i++)
		finder->wanted[i] = (struct wanted){ names[i], oat_role_names(names[i]), false };
	OAT_TRY(visit_sets(finder, NULL));
	for (size_t i = 0; i < finder->wanted_count; i++) {
		if (!finder->wanted[i].is_found)
			return refuse_counter(finder, names[i]);
	}
	return OATRACE_OK;
}

static enum oatrace_status find(struct finder *finder)
{
	struct oatrace_metrics_filter *filter = &finder->filter;
	enum oatrace_status status = OATRACE_OK;
	const struct oat_catalog_entry *entry;

	for (size_t i = 0; filter->set && i < finder->metrics->shelves.count; i++) {
		status = oat_catalog_find(finder->metrics->shelves.items[i].catalog, filter->set, &entry, finder->err);
		if (status == OATRACE_OK)
			break;
	}
	if (status == OATRACE_OK)
		return find_counters(finder);
	if (filter->counters)
		return status;
	/* No set has the name. If no counter has it either, the error about the set stands. */
	struct oatrace_error *err = finder->err;

	filter->counters = filter->set;
	filter->set = NULL;
	finder->err = NULL;
	enum oatrace_status as_counter = find_counters(finder);

	finder->err = err;
	if (as_counter == OATRACE_ERR_NOMEM)
		return oat_no_memory(err);
	return as_counter == OATRACE_OK && finder->wanted_count ? OATRACE_OK : status;
}

static enum oatrace_status list_matches(const struct finder *finder, size_t first, size_t end,
					const struct oatrace_output *output)
{
	struct oatrace_table *table;
	enum oatrace_status status = oatrace_table_open(output, columns + first, end - first, &table, finder->err);

	for (size_t i = 0; status == OATRACE_OK && i < finder->matches.count; i++) {
		struct oatrace_cell cells[FIELDS];

		for (size_t field = 0; field < FIELDS; field++) {
			const char *text = finder->matches.items[i].fields[field];

			cells[field] = oatrace_text_cell(*text ? text : NULL);
		}
		status = oatrace_table_add(table, cells + first, 1, finder->err);
	}
	return oatrace_table_close(table, status, finder->err);
}

/* Words wrap under their label. `text` is cut up in the process. */
static void print_paragraph(struct oat_buffer *page, const char *label, char *text)
{
	size_t width = 0;
	char *rest = NULL;

	oat_buffer_printf(page, "  %-*s", LABEL_WIDTH - 2, label);
	for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		if (width && LABEL_WIDTH + width + 1 + strlen(word) > LINE_WIDTH) {
			oat_buffer_printf(page, "\n%*s", LABEL_WIDTH, "");
			width = 0;
		} else if (width++) {
			oat_buffer_text(page, " ");
		}
		width += oat_buffer_visible(page, word);
	}
	oat_buffer_text(page, "\n");
}

/* Sets that define a counter alike share one description. */
static int compare_definitions(const struct match *a, const struct match *b)
{
	static const int keys[] = { COUNTER, PLATFORM, EQUATION, UNIT, MAXIMUM, AVAILABILITY };
	int order = b->is_named - a->is_named;

	for (size_t i = 0; !order && i < OAT_COUNT(keys); i++)
		order = strcmp(a->fields[keys[i]], b->fields[keys[i]]);
	return order;
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;
	int order = compare_definitions(a, b);

	return order ? order : (a->order > b->order) - (a->order < b->order);
}

static void describe(struct oat_buffer *page, const struct match *alike, size_t count)
{
	static const int shown[] = { NAME,    DESCRIPTION,  UNIT,     TYPE,	EQUATION,
				     MAXIMUM, AVAILABILITY, OBSTACLE, PLATFORM, SET };
	struct oat_buffer text = { 0 };

	oat_buffer_visible(page, alike->fields[COUNTER]);
	oat_buffer_text(page, "\n");
	for (const int *field = shown; field < shown + OAT_COUNT(shown); field++) {
		text.size = 0;
		for (size_t i = 0; i < (*field == SET ? count : 1); i++)
			oat_buffer_printf(&text, "%s%s", i ? ", " : "", alike[i].fields[*field]);
		if (*oat_buffer_string(&text))
			print_paragraph(page, columns[*field].name, text.bytes);
	}
	page->failed |= text.failed;
	oat_buffer_free(&text);
}

static enum oatrace_status describe_named(struct finder *finder, FILE *file, bool follows_list)
{
	struct match *matches = finder->matches.items;
	struct oat_buffer page = { 0 };

	qsort(matches, finder->matches.count, sizeof *matches, compare_matches);
	for (size_t first = 0, end = 0; first < finder->matches.count && matches[first].is_named; first = end) {
		while (end < finder->matches.count && !compare_definitions(&matches[first], &matches[end]))
			end++;
		oat_buffer_text(&page, first || follows_list ? "\n" : "");
		describe(&page, matches + first, end - first);
	}
	enum oatrace_status status = oat_print_buffer(file, &page, finder->err);

	oat_buffer_free(&page);
	return status;
}

static enum oatrace_status print_matches(struct finder *finder, const struct oatrace_output *output)
{
	const char *advice = oat_metrics_advice(finder->metrics);
	size_t first = finder->metrics->shelves.count > 1 ? PLATFORM : finder->filter.set ? COUNTER : SET;

	if (finder->filter.search && !finder->matches.count)
		oat_note(&finder->metrics->notes, "no counter mentions '%s'", finder->filter.search);
	if (finder->filter.search && advice)
		oat_note(&finder->metrics->notes, "%s", advice);
	if (!oat_is_for_people(output))
		return list_matches(finder, 0, FIELDS, output);
	if (!finder->matches.count)
		return OATRACE_OK;
	if (!finder->wanted_count)
		OAT_TRY(list_matches(finder, first, DESCRIPTION + 1, output));
	return describe_named(finder, output->file, !finder->wanted_count);
}

enum oatrace_status oatrace_metrics_counters(const struct oatrace_metrics *metrics,
					     const struct oatrace_metrics_filter *filter,
					     const struct oatrace_output *output, struct oatrace_error *err)
{
	struct finder finder = { .metrics = metrics, .err = err };

	OAT_TRY(oat_copy_options(&finder.filter, sizeof finder.filter, filter, err));
	enum oatrace_status status = find(&finder);

	if (status == OATRACE_OK)
		status = print_matches(&finder, output);
	free(finder.matches.items);
	oat_arena_free(&finder.arena);
	return status;
}
