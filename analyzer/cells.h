/* How a cell is spelled in each format. */
#ifndef ANALYZER_CELLS_H
#define ANALYZER_CELLS_H

#include "base/memory.h"
#include "oatrace/table.h"

enum { OAT_CELL_ROOM = 64 }; /* bytes that spelling any cell but a text may touch */

/* Spells a known cell that is not a text, as CSV has it. Returns the end. */
char *oat_put_cell(char *out, enum oatrace_type type, struct oatrace_cell cell);

/* A quoted JSON string that is also safe inside an HTML script element. */
void oat_buffer_json_text(struct oat_buffer *buffer, const char *text);
void oat_buffer_json_cell(struct oat_buffer *buffer, enum oatrace_type type, struct oatrace_cell cell);

/* A CSV field that no spreadsheet takes for a formula. */
void oat_buffer_csv_text(struct oat_buffer *buffer, const char *text);

#endif
