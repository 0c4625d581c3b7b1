#include "format/metric_check.h"

#include <stdlib.h>

#include "base/text.h"
#include "engine/equation.h"
#include "engine/variables.h"

/* A scope in which every real variable has a value, so that whatever it still lacks is a mistake. */
struct check {
	struct oat_arena arena;
	OAT_ARRAY(struct oat_variable) variables;
	struct oat_scope scope;
	struct oatrace_error *err;
};

static bool is_declared(const struct check *check, const char *name)
{
	for (size_t i = 0; i < check->variables.count; i++) {
		if (!strcmp(check->variables.items[i].name, name))
			return true;
	}
	return false;
}

static enum oatrace_status declare_variables(struct check *check, const char *equation)
{
	for (const char *at = strchr(equation, '$'); at; at = strchr(at, '$')) {
		char name[48];
		size_t length = strcspn(++at, " \t\r\n$");

		if (length >= sizeof name)
			continue;
		memcpy(name, at, length);
		name[length] = '\0';
		if (is_declared(check, name) || !oat_is_variable(name))
			continue;
		struct oat_variable variable = { oat_arena_text(&check->arena, name), 1 };

		if (!variable.name || !OAT_PUSH(check->variables, variable))
			return oat_no_memory(check->err);
		check->scope.variables = check->variables.items;
		check->scope.variable_count = check->variables.count;
	}
	return OATRACE_OK;
}

static enum oatrace_status refuse_name(const struct check *check, const struct oat_counter *counter, const char *name)
{
	const struct oat_metric_set *set = check->scope.set;
	struct oat_suggestions suggestions = { .wanted = name + 1 };

	if (*name == '$') {
		oat_suggest_variables(&suggestions);
		for (size_t i = 0; set && i < set->counter_count; i++)
			oat_suggest(&suggestions, set->counters[i].symbol);
		oat_describe_error(check->err, OATRACE_ERR_FORMAT, "%s is not a variable%s%s", name,
				   set ? " or a counter of the set" : "",
				   oat_suggestion(&suggestions, "check its spelling"));
	} else {
		oat_describe_error(check->err, OATRACE_ERR_FORMAT,
				   set ? "the set's reports have no counter %s" : "a condition cannot read counter %s",
				   name);
	}
	if (*counter->symbol)
		oat_error_at(check->err, "counter %s", counter->symbol);
	return OATRACE_ERR_FORMAT;
}

static enum oatrace_status compile(const struct check *check, const struct oat_counter *counters, size_t count)
{
	struct oat_program *program;
	enum oatrace_status status = oat_program_compile(&check->scope, counters, count, &program, check->err);

	for (size_t i = 0; status == OATRACE_OK && i < count; i++) {
		if (oat_program_missing(program, i))
			status = refuse_name(check, &counters[i], oat_program_missing(program, i));
	}
	oat_program_free(program);
	return status;
}

/* Compiling a set at once is much quicker than counter by counter, so the culprit is found by halving. */
static enum oatrace_status check_equations(struct check *check, const struct oat_counter *counters, size_t count,
					   size_t *culprit)
{
	size_t good = 0, bad = count;

	for (size_t i = 0; i < count; i++)
		OAT_TRY(declare_variables(check, counters[i].equation));
	enum oatrace_status status = compile(check, counters, count);

	if (status == OATRACE_OK || status == OATRACE_ERR_NOMEM)
		return status;
	while (bad - good > 1) {
		size_t middle = (good + bad) / 2;

		*(compile(check, counters, middle) == OATRACE_OK ? &good : &bad) = middle;
	}
	*culprit = good;
	return compile(check, counters, bad);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct oat_counter *const *a = left, *const *b = right;
	int order = strcmp((*a)->symbol, (*b)->symbol);

	return order ? order : *a < *b ? -1 : 1;
}

static enum oatrace_status check_symbols(struct check *check, const struct oat_metric_set *set, size_t *culprit)
{
	const struct oat_counter **sorted = OAT_NEW(&check->arena, const struct oat_counter *, set->counter_count);

	if (!sorted)
		return oat_no_memory(check->err);
	for (size_t i = 0; i < set->counter_count; i++)
		sorted[i] = &set->counters[i];
	qsort(sorted, set->counter_count, sizeof *sorted, compare_symbols);
	for (size_t i = 1; i < set->counter_count; i++) {
		if (strcmp(sorted[i - 1]->symbol, sorted[i]->symbol))
			continue;
		*culprit = (size_t)(sorted[i] - set->counters);
		return oat_fail(check->err, OATRACE_ERR_FORMAT, "counter %s is defined twice; rename one",
				sorted[i]->symbol);
	}
	return OATRACE_OK;
}

/* Checks the text at `offset` in each counter as if it were its equation. */
static enum oatrace_status check_attribute(struct check *check, const struct oat_metric_set *set, size_t offset,
					   const char *attribute, size_t *culprit)
{
	struct oat_counter *copies = oat_arena_copy(&check->arena, set->counters, set->counter_count * sizeof *copies);

	if (!copies)
		return oat_no_memory(check->err);
	for (size_t i = 0; i < set->counter_count; i++) {
		const char *text = *(const char *const *)((const char *)&set->counters[i] + offset);

		copies[i].equation = *text ? text : "0";
	}
	enum oatrace_status status = check_equations(check, copies, set->counter_count, culprit);

	if (status != OATRACE_OK)
		oat_error_at(check->err, "%s", attribute);
	return status;
}

static enum oatrace_status check_set(struct check *check, const struct oat_metric_set *set, size_t *culprit)
{
	OAT_TRY(check_symbols(check, set, culprit));
	OAT_TRY(check_equations(check, set->counters, set->counter_count, culprit));
	OAT_TRY(check_attribute(check, set, offsetof(struct oat_counter, max_equation), "max_equation", culprit));
	check->scope.set = NULL;
	check->scope.raw_count = 0;
	return check_attribute(check, set, offsetof(struct oat_counter, availability), "availability", culprit);
}

static enum oatrace_status finish(struct check *check, enum oatrace_status status)
{
	free(check->variables.items);
	oat_arena_free(&check->arena);
	return status;
}

enum oatrace_status oat_check_counters(const struct oat_metric_set *set, enum oat_layout_id layout, size_t *culprit,
				       struct oatrace_error *err)
{
	struct oat_layout raw;

	oat_layout_resolve(layout, &raw);
	/* Registers that only a query captures. */
	raw.fields[raw.counter_count++] = (struct oat_field){ .name = "PERFCNT0" };
	raw.fields[raw.counter_count++] = (struct oat_field){ .name = "PERFCNT1" };
	struct check check = { .scope = { .set = set, .raw = raw.fields, .raw_count = raw.counter_count }, .err = err };

	*culprit = 0;
	return finish(&check, check_set(&check, set, culprit));
}

enum oatrace_status oat_check_condition(const char *condition, struct oatrace_error *err)
{
	struct check check = { .err = err };
	struct oat_counter counter = { .symbol = "", .equation = *condition ? condition : "0" };
	size_t culprit;

	return finish(&check, check_equations(&check, &counter, 1, &culprit));
}
