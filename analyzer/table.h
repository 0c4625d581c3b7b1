/* The inside of a table, for those who spell rows on several threads. */
#ifndef ANALYZER_TABLE_H
#define ANALYZER_TABLE_H

#include "base/memory.h"
#include "oatrace/table.h"

struct oat_text_table;

struct oatrace_table {
	struct oatrace_output output;
	const struct oatrace_column *columns;
	size_t column_count;
	bool has_rows;
	struct oat_buffer head; /* held back until there is a row or the end, so that an early failure prints nothing */
	struct oat_buffer facts; /* JSON members */
	struct oat_buffer keys;	 /* each column's JSON key, back to back */
	size_t *key_ends;
	struct oat_buffer spelled;
	struct oat_text_table *text;
};

/* Whether rows can be spelled ahead. Text must see many rows before it prints one, and callbacks want cells. */
bool oat_table_spells_ahead(const struct oatrace_table *table);

/* Appends rows to `spelled`. It changes nothing else, so several threads may call it at once. */
void oat_table_spell(const struct oatrace_table *table, const struct oatrace_cell *cells, size_t rows,
		     struct oat_buffer *spelled);

/* Writes spelled rows, and empties the buffer. */
enum oatrace_status oat_table_write(struct oatrace_table *table, struct oat_buffer *spelled, struct oatrace_error *err);

/* Lines up columns for people. These append to `out` whatever is ready to be printed. */
struct oat_text_table *oat_text_table_create(const struct oatrace_column *columns, size_t count);
void oat_text_table_add(struct oat_text_table *text, const struct oatrace_cell *cells, size_t rows,
			struct oat_buffer *out);
void oat_text_table_finish(struct oat_text_table *text, struct oat_buffer *out);
void oat_text_table_destroy(struct oat_text_table *text);

/* Writes a buffer to a stream, and empties it. */
enum oatrace_status oat_print_buffer(FILE *file, struct oat_buffer *buffer, struct oatrace_error *err);

#endif
