/* Tests conditions on the rows of a report as they pass, and keeps only what must be told. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/cells.h"
#include "analyzer/compare/choice.h"
#include "analyzer/report.h"
#include "analyzer/subject.h"
#include "analyzer/table.h"
#include "base/text.h"
#include "oatrace/compare.h"

static const char *const results[] = { [OAT_FALSE] = "fail", [OAT_UNDECIDED] = "unknown", [OAT_TRUE] = "pass" };

static const struct oatrace_column result_columns[] = {
	{ "condition", OATRACE_TEXT, true, NULL, "As it was given", NULL },
	{ "result", OATRACE_TEXT, false, NULL, "pass, fail, or unknown, which fails too", NULL },
	{ "rows", OATRACE_INTEGER, false, NULL, "How many rows were tested", NULL },
	{ "failed_rows", OATRACE_INTEGER, false, NULL, "Those for which it did not hold, or was unknown", NULL },
	{ "values", OATRACE_TEXT, false, NULL, "Of the first row that failed, or else of all rows", NULL },
};

struct outcome {
	enum oat_truth worst;
	uint64_t failed_rows;
	struct oat_buffer seen;
};

struct check {
	struct oat_kept table; /* only its columns */
	struct oat_choice choice;
	struct oat_buffer counters, page;
	const char *clock_name;
	ptrdiff_t clock_column;
	struct oatrace_cell *row, *least, *most;
	uint64_t rows;
	bool names_rows;
	struct outcome outcomes[OAT_MAX_CONDITIONS];
	struct oatrace_error fault; /* a callback cannot pass one on */
};

static enum oatrace_status take_columns(void *user, const struct oatrace_column *columns, size_t count)
{
	struct check *check = user;

	OAT_TRY(oat_keep_columns(&check->table, columns, count));
	check->row = OAT_NEW(&check->table.arena, struct oatrace_cell, 3 * count);
	if (!check->row)
		return OATRACE_ERR_NOMEM;
	check->least = check->row + count;
	check->most = check->least + count;
	check->clock_column = oat_find_column(columns, count, check->clock_name);
	return oat_choice_bind(&check->choice, columns, count, &check->fault);
}

/* In full, since a rounded value can seem to meet a condition that it fails. */
static void put_cell(struct oat_buffer *text, enum oatrace_type type, struct oatrace_cell cell)
{
	char spelled[OAT_CELL_ROOM];

	if (!cell.known || type == OATRACE_TEXT)
		oat_buffer_text(text, cell.known ? cell.text : "unknown");
	else if (type == OATRACE_FLAGS && !cell.integer)
		oat_buffer_text(text, "0");
	else
		oat_buffer_add(text, spelled, (size_t)(oat_put_cell(spelled, type, cell) - spelled));
}

static void put_values(struct check *check, size_t index, const struct oatrace_cell *least,
		       const struct oatrace_cell *most)
{
	struct oat_buffer *text = &check->outcomes[index].seen;

	for (size_t i = 0; i < check->table.column_count; i++) {
		const struct oatrace_column *column = &check->table.columns[i];

		if (!oat_condition_names(check->choice.conditions[index], column->name) ||
		    (least != most && column->type > OATRACE_REAL))
			continue;
		oat_buffer_printf(text, "%s%s = ", text->size ? ", " : "", column->name);
		put_cell(text, column->type, least[i]);
		if (least[i].known && least[i].integer != most[i].integer) {
			oat_buffer_text(text, " to ");
			put_cell(text, column->type, most[i]);
		}
	}
}

/* A row is told by its keys up to its start. */
static void put_place(struct check *check, struct oat_buffer *text)
{
	const struct oatrace_column *columns = check->table.columns;

	for (size_t i = 0; columns[i].is_key && columns[i].type != OATRACE_FLAGS && strcmp(columns[i].name, "end_ns");
	     i++) {
		oat_buffer_printf(text, "%s %s ", i ? "," : " at", columns[i].name);
		put_cell(text, columns[i].type, check->row[i]);
	}
}

static void take_cells(struct check *check, const struct oatrace_cell *cells)
{
	bool is_unclocked = check->clock_column >= 0 && !cells[check->clock_column].integer;

	for (size_t i = 0; i < check->table.column_count; i++) {
		const struct oatrace_column *column = &check->table.columns[i];
		double value = oat_cell_value(column->type, cells[i]);

		check->row[i] = cells[i];
		check->row[i].known &= !is_unclocked || !oat_is_share_of_clocks(column);
		if (!check->row[i].known || column->type > OATRACE_REAL)
			continue;
		if (!check->least[i].known || value < oat_cell_value(column->type, check->least[i]))
			check->least[i] = cells[i];
		if (!check->most[i].known || value > oat_cell_value(column->type, check->most[i]))
			check->most[i] = cells[i];
	}
}

static enum oatrace_status take_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	struct check *check = user;

	for (; count--; cells += check->table.column_count, check->rows++) {
		take_cells(check, cells);
		for (size_t i = 0; i < check->choice.condition_count; i++) {
			enum oat_truth truth = oat_condition_test(check->choice.conditions[i], check->row, NULL);
			struct outcome *outcome = &check->outcomes[i];

			outcome->failed_rows += truth != OAT_TRUE;
			if (check->rows && truth >= outcome->worst)
				continue;
			outcome->worst = truth;
			outcome->seen.size = 0;
			put_values(check, i, check->row, check->row);
			if (check->names_rows)
				put_place(check, &outcome->seen);
		}
	}
	return OATRACE_OK;
}

static enum oatrace_status run(struct check *check, struct oatrace_file *file, const char *const *conditions,
			       const struct oatrace_report_options *options, struct oatrace_error *err)
{
	struct oat_request request = { .output = { .columns = take_columns, .rows = take_rows, .user = check } };
	struct oat_subject subject;

	OAT_TRY(oat_copy_options(&request.options, sizeof request.options, options, err));
	OAT_TRY(oat_subject_find(&subject, file, options, err));
	request.options.size = sizeof request.options;
	request.options.unit = subject.options.unit;
	request.options.counters = check->clock_name = subject.stream ? oat_clock_name(subject.stream) : "GPU_TIME";
	check->names_rows = request.options.view || request.options.ranges || file->metadata.devices.count > 1;
	OAT_TRY(oat_choose(&check->choice, file, &request.options, false, conditions, err));
	for (size_t i = 0; i < check->choice.columns.count; i++)
		oat_buffer_printf(&check->counters, "%s,", check->choice.columns.items[i].name);
	request.options.counters = oat_buffer_string(&check->counters);
	if (check->counters.failed)
		return oat_no_memory(err);
	enum oatrace_status status = oat_report_together(&file, 1, &request, 1, NULL, err);

	return check->fault.status ? oat_fail(err, check->fault.status, "%s", check->fault.message) : status;
}

static const char *conclude(struct check *check, size_t index)
{
	struct outcome *outcome = &check->outcomes[index];

	if (!check->rows)
		oat_buffer_text(&outcome->seen, "there are no rows");
	if (check->rows > 1 && outcome->worst == OAT_TRUE) {
		outcome->seen.size = 0;
		put_values(check, index, check->least, check->most);
	}
	const char *seen = oat_buffer_string(&outcome->seen);

	return outcome->seen.failed ? NULL : seen;
}

static enum oatrace_status print_results(struct check *check, FILE *out, struct oatrace_error *err)
{
	struct oat_buffer *page = &check->page;

	for (size_t i = 0; i < check->choice.condition_count; i++) {
		const struct outcome *outcome = &check->outcomes[i];
		const char *seen = conclude(check, i);

		if (!seen)
			return oat_no_memory(err);
		oat_buffer_printf(page, "%-9s", results[outcome->worst]);
		oat_buffer_visible(page, check->choice.texts[i]);
		oat_buffer_text(page, "  (");
		if (check->rows > 1 && outcome->failed_rows)
			oat_buffer_printf(page, "%" PRIu64 " of %" PRIu64 " rows do not pass; ", outcome->failed_rows,
					  check->rows);
		else if (check->rows > 1)
			oat_buffer_printf(page, "in all %" PRIu64 " rows%s", check->rows, *seen ? "; " : "");
		oat_buffer_visible(page, seen);
		oat_buffer_text(page, ")\n");
	}
	return oat_print_buffer(out, page, err);
}

static enum oatrace_status tabulate_results(struct check *check, struct oatrace_table *table, struct oatrace_error *err)
{
	for (size_t i = 0; i < check->choice.condition_count; i++) {
		const struct outcome *outcome = &check->outcomes[i];
		const char *seen = conclude(check, i);
		const struct oatrace_cell cells[] = { oatrace_text_cell(check->choice.texts[i]),
						      oatrace_text_cell(results[outcome->worst]),
						      oatrace_integer_cell(check->rows),
						      oatrace_integer_cell(outcome->failed_rows),
						      oatrace_text_cell(seen) };

		OAT_TRY(seen ? oatrace_table_add(table, cells, 1, err) : oat_no_memory(err));
	}
	return OATRACE_OK;
}

static enum oatrace_status write_results(struct check *check, const struct oatrace_output *output,
					 struct oatrace_error *err)
{
	struct oatrace_table *table;

	if (output->file && output->format == OATRACE_FORMAT_TEXT)
		return print_results(check, output->file, err);
	OAT_TRY(oatrace_table_open(output, result_columns, OAT_COUNT(result_columns), &table, err));
	return oatrace_table_close(table, tabulate_results(check, table, err), err);
}

enum oatrace_status oatrace_check(struct oatrace_file *file, const char *const *conditions,
				  const struct oatrace_report_options *options, const struct oatrace_output *output,
				  size_t *failed, struct oatrace_error *err)
{
	struct check *check = calloc(1, sizeof *check);

	*failed = 0;
	if (!check)
		return oat_no_memory(err);
	enum oatrace_status status = run(check, file, conditions, options, err);

	if (status == OATRACE_OK)
		status = write_results(check, output, err);
	for (size_t i = 0; i < check->choice.condition_count; i++) {
		*failed += check->outcomes[i].worst != OAT_TRUE;
		oat_buffer_free(&check->outcomes[i].seen);
	}
	oat_choice_free(&check->choice);
	oat_kept_free(&check->table);
	oat_buffer_free(&check->counters);
	oat_buffer_free(&check->page);
	free(check);
	return status;
}
