/* A comparison as a table: exact for programs, and in human units for people. */
#include <math.h>

#include "analyzer/compare/diff.h"
#include "analyzer/human.h"
#include "analyzer/table.h"

#define COLUMN(name, type, unit, description)                                                                          \
	{                                                                                                              \
		(name), (type), false, (unit), (description), NULL                                                     \
	}

/* Both tables lose their first column unless they are by marker. */
static const struct oatrace_column exact_columns[] = {
	{ "marker", OATRACE_TEXT, true, NULL, "The marker's name", NULL },
	{ "counter", OATRACE_TEXT, true, NULL, "What is compared", NULL },
	COLUMN("unit", OATRACE_TEXT, NULL, "The counter's unit"),
	COLUMN("basis", OATRACE_TEXT, NULL, "value, as it was measured; or rate, per second; or per_range"),
	COLUMN("base", OATRACE_REAL, NULL, "The mean of the base runs"),
	COLUMN("new", OATRACE_REAL, NULL, "The mean of the new runs"),
	COLUMN("change", OATRACE_REAL, NULL, "New less base"),
	COLUMN("change_percent", OATRACE_REAL, "percent", "The change, relative to the base"),
	COLUMN("margin", OATRACE_REAL, NULL, "Half the width of the change's confidence interval"),
	COLUMN("margin_percent", OATRACE_REAL, "percent", "The margin, relative to the base"),
	COLUMN("p_value", OATRACE_REAL, NULL, "Of Welch's two-sided t test"),
	COLUMN("significant", OATRACE_TEXT, NULL, "yes or no; empty without two runs on each side"),
	COLUMN("base_runs", OATRACE_INTEGER, NULL, "How many base runs have a value"),
	COLUMN("new_runs", OATRACE_INTEGER, NULL, "How many new runs have a value"),
};

enum { NUMBER_WIDTH = 12, GROUP_COLUMNS = 2 };

static const struct oatrace_column plain_columns[] = {
	COLUMN("marker", OATRACE_TEXT, NULL, NULL),
	COLUMN("counter", OATRACE_TEXT, NULL, NULL),
	COLUMN("        base", OATRACE_TEXT, NULL, NULL),
	COLUMN("         new", OATRACE_TEXT, NULL, NULL),
	COLUMN("      change", OATRACE_TEXT, NULL, NULL),
	COLUMN("      margin", OATRACE_TEXT, NULL, NULL),
	COLUMN("", OATRACE_TEXT, NULL, NULL),
};

static const char *const basis_names[OAT_DIVISORS] = { "value", "rate", "per_range" };

struct line {
	const char *marker;
	const struct oatrace_column *column;
	enum oat_divisor divisor;
	struct oat_difference difference;
	size_t runs[OAT_SIDES];
};

static enum oatrace_status add_exact(const struct oat_diff *diff, const struct line *line, struct oatrace_table *table,
				     struct oatrace_error *err)
{
	const struct oat_difference *difference = &line->difference;
	double change = difference->now - difference->before, percent = fabs(difference->before) / 100;
	const char *significant = oat_is_significant(difference) ? "yes" : "no";
	const struct oatrace_cell cells[OAT_COUNT(exact_columns)] = {
		oatrace_text_cell(line->marker),
		oatrace_text_cell(line->column->name),
		oatrace_text_cell(*line->column->unit ? line->column->unit : NULL),
		oatrace_text_cell(basis_names[line->divisor]),
		oat_finite_cell(difference->before),
		oat_finite_cell(difference->now),
		oat_finite_cell(change),
		oat_finite_cell(change == 0 ? 0 : change / percent),
		oat_finite_cell(difference->margin),
		oat_finite_cell(difference->margin == 0 ? 0 : difference->margin / percent),
		oat_finite_cell(difference->p_value),
		oatrace_text_cell(isnan(difference->margin) ? NULL : significant),
		oatrace_integer_cell(line->runs[OAT_BEFORE]),
		oatrace_integer_cell(line->runs[OAT_NOW]),
	};

	return oatrace_table_add(table, cells + !diff->is_by_marker, 1, err);
}

static enum oatrace_status add_plain(const struct oat_diff *diff, const struct line *line, struct oatrace_table *table,
				     struct oatrace_error *err)
{
	const struct oat_difference *difference = &line->difference;
	const char *unit = line->column->unit;
	bool is_rate = line->divisor == OAT_BY_SECONDS;
	const double values[] = { difference->before, difference->now, difference->now - difference->before,
				  difference->margin };
	struct oatrace_cell cells[OAT_COUNT(plain_columns)] = { oatrace_text_cell(line->marker),
								oatrace_text_cell(line->column->name) };
	char texts[OAT_COUNT(values)][64];

	for (size_t i = 0; i < OAT_COUNT(values); i++) {
		struct oatrace_phrase phrase =
			i < OAT_SIDES ? oat_quantity(values[i], unit, is_rate)
				      : oat_change_phrase(values[i], difference->before, unit, is_rate);
		bool is_margin = i == OAT_COUNT(values) - 1 && *phrase.text == '+';
		char text[48];

		snprintf(text, sizeof text, "%s%s", is_margin ? "+/-" : "",
			 isnan(values[i]) ? "-" : phrase.text + is_margin);
		snprintf(texts[i], sizeof texts[i], "%*s", NUMBER_WIDTH, text);
		cells[2 + i] = oatrace_text_cell(texts[i]);
	}
	cells[OAT_COUNT(cells) - 1] = oatrace_text_cell(oat_is_significant(difference) ? "significant" : "");
	return oatrace_table_add(table, cells + !diff->is_by_marker, 1, err);
}

/* Unless it was asked for, a counter that only the base has is left out, and for people one that never counted. */
static bool is_worth_a_line(const struct oat_diff *diff, const struct line *line)
{
	if (diff->report.counters || line->column->is_key)
		return true;
	for (size_t i = 0; i < diff->choice.condition_count; i++) {
		if (oat_condition_names(diff->choice.conditions[i], line->column->name))
			return true;
	}
	return line->runs[OAT_BEFORE] && line->runs[OAT_NOW] &&
	       (!diff->is_for_people || line->difference.before != 0 || line->difference.now != 0);
}

static enum oatrace_status add_lines(const struct oat_diff *diff, struct oatrace_table *table,
				     struct oatrace_error *err)
{
	for (size_t name = 0; name < diff->names.list.count; name++) {
		for (size_t column = diff->is_by_marker; column < diff->choice.columns.count; column++) {
			struct line line = { .marker = diff->names.list.items[name].text,
					     .column = &diff->choice.columns.items[column],
					     .divisor = oat_diff_divisor(diff, column) };

			line.difference = oat_diff_compare(diff, name, column, line.runs);
			if (is_worth_a_line(diff, &line))
				OAT_TRY((diff->is_for_people ? add_plain : add_exact)(diff, &line, table, err));
		}
	}
	return OATRACE_OK;
}

static bool has_groups(const struct oat_diff *diff)
{
	return diff->base_count > 1 && diff->run_count - diff->base_count > 1;
}

static enum oatrace_status explain(const struct oat_diff *diff, FILE *out, struct oatrace_error *err)
{
	size_t new_count = diff->run_count - diff->base_count;
	struct oat_buffer text = { 0 };

	oat_buffer_printf(&text, "\n%zu base run%s against %zu new. ", diff->base_count,
			  diff->base_count > 1 ? "s" : "", new_count);
	if (has_groups(diff))
		oat_buffer_printf(&text, "Margins are Welch's t intervals at %s confidence.\n",
				  oat_quantity(diff->options.confidence, "percent", false).text);
	else
		oat_buffer_text(&text, "A change may be noise: its uncertainty takes several runs on each side.\n");
	if (diff->divisor == OAT_BY_SECONDS)
		oat_buffer_printf(&text, "Counts are compared as rates%s.\n",
				  diff->options.basis == OATRACE_BASIS_AUTO ? ", because the durations differ" : "");
	if (diff->divisor == OAT_BY_RANGES)
		oat_buffer_text(&text, "Counts and GpuTime are for one range of a marker, on average.\n");
	enum oatrace_status status = oat_print_buffer(out, &text, err);

	oat_buffer_free(&text);
	fflush(out);
	return status;
}

enum oatrace_status oat_diff_write(const struct oat_diff *diff, const struct oatrace_output *output,
				   struct oatrace_error *err)
{
	size_t count = diff->is_for_people ? OAT_COUNT(plain_columns) - (has_groups(diff) ? 0 : GROUP_COLUMNS)
					   : OAT_COUNT(exact_columns);
	struct oatrace_table *table;

	OAT_TRY(oatrace_table_open(output, (diff->is_for_people ? plain_columns : exact_columns) + !diff->is_by_marker,
				   count - !diff->is_by_marker, &table, err));
	oatrace_table_fact(table, "confidence", OATRACE_REAL,
			   oat_finite_cell(has_groups(diff) ? diff->options.confidence : NAN));
	OAT_TRY(oatrace_table_close(table, add_lines(diff, table, err), err));
	return diff->is_for_people ? explain(diff, output->file, err) : OATRACE_OK;
}
