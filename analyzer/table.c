#include "analyzer/table.h"

#include <errno.h>
#include <stdlib.h>

#include "analyzer/cells.h"
#include "analyzer/digits.h"

static const char *const type_names[] = { "integer", "real", "text", "context", "flags", "address" };

static void put_member(struct oat_buffer *json, const char *name, const char *text)
{
	if (!text || !*text)
		return;
	oat_buffer_printf(json, ", \"%s\": ", name);
	oat_buffer_json_text(json, text);
}

static void begin_json(struct oatrace_table *table)
{
	struct oat_buffer *head = &table->head;

	oat_buffer_text(head, "{\"columns\": [");
	for (size_t i = 0; i < table->column_count; i++) {
		const struct oatrace_column *column = &table->columns[i];

		oat_buffer_text(head, i ? ",\n{\"name\": " : "\n{\"name\": ");
		oat_buffer_json_text(head, column->name);
		put_member(head, "type", type_names[column->type]);
		put_member(head, "unit", column->unit);
		put_member(head, "description", column->description);
		put_member(head, "source", column->source);
		oat_buffer_text(head, column->is_key ? ", \"key\": true}" : "}");

		oat_buffer_text(&table->keys, i ? ", " : ",\n{");
		oat_buffer_json_text(&table->keys, column->name);
		oat_buffer_text(&table->keys, ": ");
		table->key_ends[i] = table->keys.size;
	}
	oat_buffer_text(head, "\n], \"rows\": [");
}

static void begin_csv(struct oatrace_table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		oat_buffer_csv_text(&table->head, table->columns[i].name);
		oat_buffer_text(&table->head, i + 1 < table->column_count ? "," : "\n");
	}
}

static enum oatrace_status passed_on(enum oatrace_status status, struct oatrace_error *err)
{
	if (status == OATRACE_ERR_NOMEM)
		return oat_no_memory(err);
	return status > OATRACE_END ? oat_fail(err, status, "the caller's callback failed") : OATRACE_OK;
}

static enum oatrace_status begin(struct oatrace_table *table, struct oatrace_error *err)
{
	const struct oatrace_output *output = &table->output;

	if (!output->file)
		return output->columns
			       ? passed_on(output->columns(output->user, table->columns, table->column_count), err)
			       : OATRACE_OK;
	if (output->format == OATRACE_FORMAT_TEXT) {
		table->text = oat_text_table_create(table->columns, table->column_count);
		return table->text ? OATRACE_OK : oat_no_memory(err);
	}
	table->key_ends = calloc(table->column_count, sizeof *table->key_ends);
	if (!table->key_ends)
		return oat_no_memory(err);
	if (output->format == OATRACE_FORMAT_CSV)
		begin_csv(table);
	else
		begin_json(table);
	return table->head.failed || table->keys.failed ? oat_no_memory(err) : OATRACE_OK;
}

enum oatrace_status oatrace_table_open(const struct oatrace_output *output, const struct oatrace_column *columns,
				       size_t count, struct oatrace_table **out, struct oatrace_error *err)
{
	*out = NULL;
	if (!count || output->format > OATRACE_FORMAT_JSON)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a table needs a column and a known format");
	struct oatrace_table *table = calloc(1, sizeof *table);

	if (!table)
		return oat_no_memory(err);
	*table = (struct oatrace_table){ .output = *output, .columns = columns, .column_count = count };
	enum oatrace_status status = begin(table, err);

	if (status != OATRACE_OK)
		return oatrace_table_close(table, status, err);
	*out = table;
	return OATRACE_OK;
}

bool oat_table_spells_ahead(const struct oatrace_table *table)
{
	return table->output.file && !table->text;
}

/* Counters are nearly all of the work, so they are spelled in line. */
static inline char *put_number(char *out, enum oatrace_type type, struct oatrace_cell cell)
{
	if (!cell.integer && type <= OATRACE_REAL) {
		memcpy(out, "0.0", 4);
		return out + (type == OATRACE_REAL ? 3 : 1);
	}
	if (type == OATRACE_INTEGER)
		return oat_put_integer(out, cell.integer);
	return type == OATRACE_REAL ? oat_put_real(out, cell.real) : oat_put_cell(out, type, cell);
}

static void spell_csv_row(const struct oatrace_table *table, const struct oatrace_cell *cells,
			  struct oat_buffer *spelled)
{
	const struct oatrace_column *columns = table->columns;
	size_t count = table->column_count;
	char *out = oat_buffer_room(spelled, count * OAT_CELL_ROOM);

	for (size_t i = 0; out && i < count; i++) {
		if (cells[i].known && columns[i].type != OATRACE_TEXT) {
			out = put_number(out, columns[i].type, cells[i]);
		} else if (cells[i].known) {
			spelled->size = (size_t)(out - spelled->bytes);
			oat_buffer_csv_text(spelled, cells[i].text);
			out = oat_buffer_room(spelled, count * OAT_CELL_ROOM);
			if (!out)
				return;
		}
		*out++ = ',';
	}
	if (out) {
		out[-1] = '\n';
		spelled->size = (size_t)(out - spelled->bytes);
	}
}

static void spell_json_row(const struct oatrace_table *table, const struct oatrace_cell *cells,
			   struct oat_buffer *spelled)
{
	for (size_t i = 0, key = 0; i < table->column_count; key = table->key_ends[i++]) {
		size_t length = table->key_ends[i] - key;
		enum oatrace_type type = table->columns[i].type;
		bool is_number = cells[i].known && type <= OATRACE_REAL;
		char *out = oat_buffer_room(spelled, length + OAT_CELL_ROOM);

		if (!out)
			return;
		out = (char *)memcpy(out, table->keys.bytes + key, length) + length;
		spelled->size = (size_t)((is_number ? put_number(out, type, cells[i]) : out) - spelled->bytes);
		if (!is_number)
			oat_buffer_json_cell(spelled, type, cells[i]);
	}
	oat_buffer_add(spelled, "}", 1);
}

void oat_table_spell(const struct oatrace_table *table, const struct oatrace_cell *cells, size_t rows,
		     struct oat_buffer *spelled)
{
	for (size_t row = 0; row < rows; row++, cells += table->column_count) {
		if (table->output.format == OATRACE_FORMAT_CSV)
			spell_csv_row(table, cells, spelled);
		else
			spell_json_row(table, cells, spelled);
	}
}

static enum oatrace_status cannot_write(struct oatrace_error *err)
{
	return oat_fail(err, OATRACE_ERR_IO, "cannot write the output: %s", strerror(errno));
}

static enum oatrace_status print_from(FILE *file, struct oat_buffer *buffer, size_t skip, struct oatrace_error *err)
{
	size_t size = buffer->size - skip;

	buffer->size = 0;
	if (buffer->failed)
		return oat_no_memory(err);
	return !size || fwrite(buffer->bytes + skip, 1, size, file) == size ? OATRACE_OK : cannot_write(err);
}

enum oatrace_status oat_print_buffer(FILE *file, struct oat_buffer *buffer, struct oatrace_error *err)
{
	return print_from(file, buffer, 0, err);
}

enum oatrace_status oat_table_write(struct oatrace_table *table, struct oat_buffer *spelled, struct oatrace_error *err)
{
	/* Every JSON row is spelled with a comma before it, which the first must lose. */
	size_t skip = !table->has_rows && spelled->size && table->output.format == OATRACE_FORMAT_JSON;

	if (spelled->size) {
		OAT_TRY(oat_print_buffer(table->output.file, &table->head, err));
		table->has_rows = true;
	}
	return print_from(table->output.file, spelled, skip, err);
}

enum oatrace_status oatrace_table_add(struct oatrace_table *table, const struct oatrace_cell *cells, size_t rows,
				      struct oatrace_error *err)
{
	enum { ROWS_AT_ONCE = 256 };
	const struct oatrace_output *output = &table->output;

	if (!output->file)
		return rows && output->rows ? passed_on(output->rows(output->user, cells, rows), err) : OATRACE_OK;
	for (size_t done = 0; done < rows; done += ROWS_AT_ONCE) {
		const struct oatrace_cell *next = cells + done * table->column_count;
		size_t count = OAT_MIN(rows - done, (size_t)ROWS_AT_ONCE);

		if (table->text)
			oat_text_table_add(table->text, next, count, &table->spelled);
		else
			oat_table_spell(table, next, count, &table->spelled);
		OAT_TRY(oat_table_write(table, &table->spelled, err));
	}
	return OATRACE_OK;
}

void oatrace_table_fact(struct oatrace_table *table, const char *name, enum oatrace_type type,
			struct oatrace_cell value)
{
	oat_buffer_text(&table->facts, ",\n");
	oat_buffer_json_text(&table->facts, name);
	oat_buffer_text(&table->facts, ": ");
	oat_buffer_json_cell(&table->facts, type, value);
}

static enum oatrace_status finish(struct oatrace_table *table, struct oatrace_error *err)
{
	struct oat_buffer *tail = &table->head;

	if (table->text)
		oat_text_table_finish(table->text, tail);
	if (table->output.format == OATRACE_FORMAT_JSON) {
		oat_buffer_text(tail, "\n]");
		oat_buffer_add(tail, table->facts.bytes, table->facts.size);
		oat_buffer_text(tail, "}\n");
		tail->failed |= table->facts.failed;
	}
	OAT_TRY(oat_print_buffer(table->output.file, tail, err));
	return fflush(table->output.file) ? cannot_write(err) : OATRACE_OK;
}

enum oatrace_status oatrace_table_close(struct oatrace_table *table, enum oatrace_status status,
					struct oatrace_error *err)
{
	if (!table)
		return status;
	if (status == OATRACE_OK && table->output.file)
		status = finish(table, err);
	oat_text_table_destroy(table->text);
	oat_buffer_free(&table->head);
	oat_buffer_free(&table->facts);
	oat_buffer_free(&table->keys);
	oat_buffer_free(&table->spelled);
	free(table->key_ends);
	free(table);
	return status;
}
