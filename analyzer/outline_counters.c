/* From the names that were asked for to columns, and to the pass that supplies each. */
#include <ctype.h>
#include <strings.h>

#include "analyzer/outline.h"
#include "base/names.h"
#include "base/text.h"
#include "engine/counters.h"

/* Each column is looked for in every part, and gets a place there, which counts as much as a number of names. */
enum { MAX_COLUMNS = 4 * OAT_MAX_COUNTERS, MOST_COMPARISONS = 1 << 27, NAMES_PER_PART = 128 };

/* What fits on a line of text. */
static const char *const key_counters[] = { "GpuTime", "AvgGpuCoreFrequency", "GpuBusy", "EuActive",
					    "EuStall", "EuThreadOccupancy" };

static const struct oatrace_column coverage_column = {
	"coverage", OATRACE_REAL, false, "percent", "The share of the row's time that lies in no gap", NULL
};

struct chooser {
	struct oat_outline *outline;
	struct oat_names taken; /* the columns' names, in lower case */
	size_t most_columns;
	bool has_all, has_raw, has_key;
	struct oatrace_error *err;
};

static bool part_counter(const struct oat_part *part, const char *name, struct oat_counter *counter)
{
	if (oat_stream_counter(part->stream, name, counter))
		return true;
	if (part->scope.variables == part->stream->variables)
		return false;
	/* Some counters are available only under the view's own variables. */
	struct oat_stream scoped = *part->stream;

	scoped.variables = part->scope.variables;
	scoped.variable_count = part->scope.variable_count;
	return oat_stream_counter(&scoped, name, counter);
}

typedef char lower_name[OAT_MAX_NAME + 1];

static size_t to_lower(const char *name, lower_name lower)
{
	size_t length = 0;

	for (; length < sizeof(lower_name) && name[length]; length++)
		lower[length] = (char)tolower((uint8_t)name[length]);
	return length;
}

static enum oatrace_status add_column(struct chooser *chooser, struct oatrace_column column)
{
	struct oat_outline *outline = chooser->outline;
	lower_name lower;
	size_t length = to_lower(column.name, lower), number, known = chooser->taken.list.count;

	if (!oat_names_add(&chooser->taken, lower, length, &number))
		return oat_no_memory(chooser->err);
	if (number == chooser->most_columns)
		return oat_fail(chooser->err, OATRACE_ERR_LIMIT,
				"a table of these streams can have at most %zu counters; choose some with -c", number);
	return number < known || OAT_PUSH(outline->columns, column) ? OATRACE_OK : oat_no_memory(chooser->err);
}

static enum oatrace_status add_counter(struct chooser *chooser, const struct oat_counter *counter)
{
	return add_column(chooser,
			  (struct oatrace_column){ counter->symbol, counter->is_float ? OATRACE_REAL : OATRACE_INTEGER,
						   false, counter->units, counter->description, NULL });
}

/* OATRACE_END if no part has it. */
static enum oatrace_status add_if_present(struct chooser *chooser, const char *name)
{
	struct oat_outline *outline = chooser->outline;
	struct oat_counter counter;
	lower_name lower;

	if (oat_names_find(&chooser->taken, lower, to_lower(name, lower), &(size_t){ 0 }))
		return OATRACE_OK;
	if (!strcasecmp(name, coverage_column.name))
		return add_column(chooser, coverage_column);
	for (size_t i = 0; i < outline->parts.count; i++) {
		if (part_counter(&outline->parts.items[i], name, &counter))
			return add_counter(chooser, &counter);
	}
	return OATRACE_END;
}

static enum oatrace_status add_raw(struct chooser *chooser, const struct oat_part *part)
{
	for (uint32_t i = 0; i < part->stream->layout.counter_count; i++) {
		struct oat_counter counter = oat_raw_counter(&part->stream->layout, i);

		OAT_TRY(add_counter(chooser, &counter));
	}
	return OATRACE_OK;
}

static enum oatrace_status add_all(struct chooser *chooser, const struct oat_part *part)
{
	const struct oat_metric_set *set = &part->stream->set;

	for (size_t i = 0; i < set->counter_count; i++) {
		bool holds;

		OAT_TRY(oat_condition_holds(&part->scope, set->counters[i].availability, &holds, chooser->err));
		if (holds)
			OAT_TRY(add_counter(chooser, &set->counters[i]));
	}
	return set->counter_count ? OATRACE_OK : add_raw(chooser, part);
}

static enum oatrace_status add_key_counters(struct chooser *chooser)
{
	enum oatrace_status status = OATRACE_OK;
	size_t before = chooser->outline->columns.count;

	if (chooser->has_key)
		return OATRACE_OK;
	chooser->has_key = true;
	for (size_t i = 0; status <= OATRACE_END && i < OAT_COUNT(key_counters); i++)
		status = add_if_present(chooser, key_counters[i]);
	if (status <= OATRACE_END && chooser->outline->columns.count == before)
		status = add_if_present(chooser, "GPU_TIME");
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status no_such_counter(struct chooser *chooser, const char *name)
{
	const struct oat_outline *outline = chooser->outline;
	const struct oat_part *first = outline->parts.items;
	struct oat_suggestions suggestions = { .wanted = name };

	for (const struct oat_part *part = first; part < first + outline->parts.count; part++) {
		for (size_t i = 0; i < part->stream->set.counter_count; i++) {
			if (!strcasecmp(part->stream->set.counters[i].symbol, name))
				return oat_fail(
					chooser->err, OATRACE_ERR_ARGUMENT,
					"%s has no value in %s: the GPU lacks that unit, or it counts only in queries",
					name, part->file->input.name);
			oat_suggest(&suggestions, part->stream->set.counters[i].symbol);
		}
	}
	for (size_t i = 0; i < OAT_COUNT(key_counters); i++) {
		if (strcasecmp(key_counters[i], name))
			oat_suggest(&suggestions, key_counters[i]);
	}
	oat_suggest(&suggestions, coverage_column.name);
	return oat_fail(
		chooser->err, OATRACE_ERR_ARGUMENT, "%s has no counter %s%s", first->file->input.name, name,
		oat_suggestion(&suggestions,
			       *first->stream->set.source
				       ? "-c all shows those that it has, and 'oatrace record -c' records others"
				       : "its metric set is not defined here, so run oatrace-fetch-metrics"));
}

static enum oatrace_status add_name(struct chooser *chooser, const char *name)
{
	const struct oat_outline *outline = chooser->outline;
	bool is_all = !strcasecmp(name, "all"), *is_added = is_all ? &chooser->has_all : &chooser->has_raw;

	if (!strcasecmp(name, "key"))
		return add_key_counters(chooser);
	if (!is_all && strcasecmp(name, "raw")) {
		enum oatrace_status status = add_if_present(chooser, name);

		return status == OATRACE_END ? no_such_counter(chooser, name) : status;
	}
	for (size_t part = 0; !*is_added && part < outline->parts.count; part++)
		OAT_TRY((is_all ? add_all : add_raw)(chooser, &outline->parts.items[part]));
	*is_added = true;
	return OATRACE_OK;
}

static enum oatrace_status add_list(struct chooser *chooser, const char *list)
{
	struct oat_arena arena = { 0 };
	size_t count;
	const char **names = oat_split_list(&arena, list, &count);
	enum oatrace_status status =
		!names	 ? oat_no_memory(chooser->err)
		: !count ? oat_fail(chooser->err, OATRACE_ERR_ARGUMENT, "no counter is named; try -c all")
			 : OATRACE_OK;

	for (size_t i = 0; status == OATRACE_OK && i < count; i++)
		status = add_name(chooser, names[i]);
	oat_arena_free(&arena);
	return status;
}

static enum oatrace_status add_defaults(struct chooser *chooser, bool is_for_people)
{
	const struct oat_outline *outline = chooser->outline;

	for (const struct oat_part *part = outline->parts.items; part < outline->parts.items + outline->parts.count;
	     part++) {
		if (*part->stream->wanted)
			OAT_TRY(add_list(chooser, part->stream->wanted));
		else if (is_for_people && outline->view != &oat_total_view)
			OAT_TRY(add_key_counters(chooser));
		else
			OAT_TRY(add_all(chooser, part));
	}
	return OATRACE_OK;
}

/* A name in --where or --sort is a key, or else a counter that may not be among those shown. */
static enum oatrace_status add_hidden(struct chooser *chooser, const char *name)
{
	if (oat_find_column(chooser->outline->columns.items, chooser->outline->columns.count, name) >= 0)
		return OATRACE_OK;
	enum oatrace_status status = add_if_present(chooser, name);

	return status == OATRACE_END ? no_such_counter(chooser, name) : status;
}

static enum oatrace_status add_sort(struct chooser *chooser)
{
	struct oat_outline *outline = chooser->outline;
	const char *text = outline->options.sort, *order = strchr(text, ':');
	bool is_signed = *text == '+' || *text == '-';
	char *name = oat_arena_printf(&outline->arena, "%.*s", (int)strcspn(text + is_signed, ":"), text + is_signed);

	if (!name)
		return oat_no_memory(chooser->err);
	if (order && strcasecmp(order, ":asc") && strcasecmp(order, ":desc"))
		return oat_fail(chooser->err, OATRACE_ERR_ARGUMENT, "'%s' is not an order; use %s:asc or %s:desc",
				order + 1, name, name);
	OAT_TRY(add_hidden(chooser, name));
	outline->sort_column = oat_find_column(outline->columns.items, outline->columns.count, name);
	if (outline->sort_column < 0)
		return no_such_counter(chooser, name);
	outline->sort_ascending = order	      ? !strcasecmp(order, ":asc")
				  : is_signed ? *text == '+'
					      : outline->columns.items[outline->sort_column].is_key;
	return OATRACE_OK;
}

static enum oatrace_status add_columns(struct chooser *chooser, bool is_for_people)
{
	struct oat_outline *outline = chooser->outline;
	const char *name;

	OAT_TRY(outline->options.counters ? add_list(chooser, outline->options.counters)
					  : add_defaults(chooser, is_for_people));
	outline->shown_count = outline->columns.count;
	for (size_t i = 0; outline->where && (name = oat_condition_name(outline->where, i)); i++) {
		enum oatrace_status status = add_hidden(chooser, name);

		if (status == OATRACE_ERR_ARGUMENT)
			oat_error_at(chooser->err, "in '%s'", outline->options.where);
		OAT_TRY(status);
	}
	if (outline->options.sort)
		OAT_TRY(add_sort(chooser));
	outline->coverage_column =
		oat_find_column(outline->columns.items, outline->columns.count, coverage_column.name);
	return OATRACE_OK;
}

static bool was_wanted(const struct oat_stream *stream, const char *name)
{
	for (const char *at = stream->wanted; *name && (at = strcasestr(at, name)); at++) {
		if ((at == stream->wanted || at[-1] == ',') && strchr(",", at[strlen(name)]))
			return true;
	}
	return false;
}

/* Of the passes that have a counter, the one that was run for it supplies it, or else the first. */
static bool choose_supplier(struct oat_outline *outline, struct oat_part *parts, size_t count, size_t index)
{
	struct oatrace_column *column = &outline->columns.items[outline->key_count + index];
	struct oat_part *supplier = NULL;
	struct oat_counter counter, found;

	for (struct oat_part *part = parts; part < parts + count; part++) {
		part->counters[index] = (struct oat_counter){ .symbol = "", .equation = "" };
		if (part_counter(part, column->name, &found) && (!supplier || was_wanted(part->stream, column->name))) {
			supplier = part;
			counter = found;
		}
	}
	/* A role can be a percentage on one GPU and a count on another, and those share no column. */
	if (!supplier || !strcmp(counter.units, "percent") != !strcmp(column->unit, "percent"))
		return true;
	/* A counter can be an integer on one GPU and a real on another. */
	counter.is_float = column->type == OATRACE_REAL;
	supplier->counters[index] = counter;
	if (count > 1 && !column->source)
		column->source = oat_arena_printf(&outline->arena, "pass %u (%s)", supplier->stream->pass + 1,
						  supplier->stream->set.symbol);
	return count == 1 || column->source;
}

static size_t most_columns(const struct oat_outline *outline)
{
	size_t names = 1;

	for (size_t i = 0; i < outline->parts.count; i++) {
		const struct oat_stream *stream = outline->parts.items[i].stream;

		names += stream->set.counter_count + stream->layout.field_count + NAMES_PER_PART;
	}
	return OAT_MIN(MOST_COMPARISONS / names, (size_t)MAX_COLUMNS);
}

enum oatrace_status oat_outline_counters(struct oat_outline *outline, bool is_for_people, struct oatrace_error *err)
{
	struct chooser chooser = { .outline = outline, .most_columns = most_columns(outline), .err = err };
	enum oatrace_status status = add_columns(&chooser, is_for_people);
	size_t counters = outline->columns.count - outline->key_count;

	oat_names_free(&chooser.taken);
	OAT_TRY(status);
	for (size_t first = 0, last = 0; last < outline->parts.count; last++) {
		struct oat_part *part = &outline->parts.items[last];

		part->counters = OAT_NEW(&outline->arena, struct oat_counter, counters);
		if (!part->counters)
			return oat_no_memory(err);
		for (size_t i = 0; !part->joins_next && i < counters; i++) {
			if (!choose_supplier(outline, outline->parts.items + first, last + 1 - first, i))
				return oat_no_memory(err);
		}
		first = part->joins_next ? first : last + 1;
	}
	/* Last, because a rate depends on the pass that supplies its counter. */
	return outline->where ? oat_condition_bind(outline->where, outline->columns.items, outline->columns.count, err)
			      : OATRACE_OK;
}
