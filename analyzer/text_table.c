/* A table for people. The first rows are held until the columns' widths are known; later ones may stick out. */
#include <stdlib.h>

#include "analyzer/cells.h"
#include "analyzer/digits.h"
#include "analyzer/table.h"
#include "base/text.h"

enum { HELD_CELLS = 1 << 14, HELD_BYTES = 4 << 20, WIDEST_LINE = 120, MOST_TURNED_ROWS = 8, GUTTER = 2, SHORT = 16 };

struct shown {
	uint32_t start, size, width; /* bytes of `texts`, and characters on the screen */
};

struct oat_text_table {
	const struct oatrace_column *columns;
	size_t column_count;
	bool streaming;
	struct oat_buffer texts;
	OAT_ARRAY(struct shown) cells; /* the headings, then the held rows */
	size_t owed;		       /* blanks, printed only if something follows them on the line */
	size_t widths[];
};

static bool is_number(enum oatrace_type type)
{
	return type == OATRACE_INTEGER || type == OATRACE_REAL;
}

static inline char *put_rounded(char *out, double value)
{
	double size = __builtin_fabs(value);

	if (size >= 1e11 || (size > 0 && size < 0.005))
		return oat_put_cell(out, OATRACE_REAL, oatrace_real_cell(value));
	uint64_t hundredths = (uint64_t)(size * 100 + 0.5);

	*out = '-';
	out = oat_put_integer(out + (value < 0), hundredths / 100);
	*out = '.';
	return oat_put_digits(out + 1, oat_four_digits[hundredths % 100] >> 16, 2);
}

static inline struct shown show(struct oat_text_table *text, enum oatrace_type type, struct oatrace_cell cell)
{
	size_t start = text->texts.size, width = 0;
	char *room;

	if (!cell.known || type == OATRACE_TEXT) {
		width = oat_buffer_visible(&text->texts, cell.known ? cell.text : "-");
	} else if ((room = oat_buffer_room(&text->texts, OAT_CELL_ROOM))) {
		width = (size_t)((type == OATRACE_REAL	    ? put_rounded(room, cell.real)
				  : type == OATRACE_INTEGER ? oat_put_integer(room, cell.integer)
							    : oat_put_cell(room, type, cell)) -
				 room);
		text->texts.size += width;
	}
	return (struct shown){ (uint32_t)start, (uint32_t)(text->texts.size - start), (uint32_t)width };
}

static void hold(struct oat_text_table *text, size_t column, enum oatrace_type type, struct oatrace_cell cell)
{
	struct shown shown = show(text, type, cell);

	text->widths[column] = OAT_MAX(text->widths[column], (size_t)shown.width);
	text->texts.failed |= !OAT_PUSH(text->cells, shown);
}

struct oat_text_table *oat_text_table_create(const struct oatrace_column *columns, size_t count)
{
	struct oat_text_table *text = calloc(1, sizeof *text + count * sizeof *text->widths);

	if (!text)
		return NULL;
	text->columns = columns;
	text->column_count = count;
	for (size_t i = 0; i < count; i++)
		hold(text, i, OATRACE_TEXT, oatrace_text_cell(columns[i].name));
	return text;
}

void oat_text_table_destroy(struct oat_text_table *text)
{
	if (!text)
		return;
	oat_buffer_free(&text->texts);
	free(text->cells.items);
	free(text);
}

static inline void print(struct oat_text_table *text, struct shown cell, size_t width, bool to_the_right,
			 struct oat_buffer *out)
{
	size_t spare = width - OAT_MIN(width, (size_t)cell.width);
	char *room;

	text->owed += to_the_right ? spare : 0;
	if (cell.size && (room = oat_buffer_room(out, text->owed + cell.size + SHORT))) {
		const char *bytes = text->texts.bytes + cell.start;

		/* Copies of a fixed size need no call. */
		if (text->owed <= SHORT && cell.size <= SHORT && cell.start + SHORT <= text->texts.capacity) {
			memset(room, ' ', SHORT);
			memcpy(room + text->owed, bytes, SHORT);
		} else {
			memset(room, ' ', text->owed);
			memcpy(room + text->owed, bytes, cell.size);
		}
		out->size += text->owed + cell.size;
		text->owed = 0;
	}
	text->owed += (to_the_right ? 0 : spare) + GUTTER;
}

static void end_line(struct oat_text_table *text, struct oat_buffer *out)
{
	text->owed = 0;
	oat_buffer_add(out, "\n", 1);
}

static void print_held(struct oat_text_table *text, struct oat_buffer *out)
{
	for (size_t at = 0; at < text->cells.count; at += text->column_count) {
		for (size_t i = 0; i < text->column_count; i++)
			print(text, text->cells.items[at + i], text->widths[i], is_number(text->columns[i].type), out);
		end_line(text, out);
	}
	text->cells.count = text->texts.size = 0;
}

/* The whole row is spelled first, since a CPU is slow to copy what it has only just written. */
static void print_row(struct oat_text_table *text, const struct oatrace_cell *cells, struct oat_buffer *out)
{
	for (size_t i = 0; i < text->column_count; i++) {
		text->cells.items[i] = show(text, text->columns[i].type, cells[i]);
		text->widths[i] = OAT_MAX(text->widths[i], (size_t)text->cells.items[i].width);
	}
	text->cells.count = text->column_count;
	print_held(text, out);
}

static void hold_row(struct oat_text_table *text, const struct oatrace_cell *cells, struct oat_buffer *out)
{
	for (size_t i = 0; i < text->column_count; i++)
		hold(text, i, text->columns[i].type, cells[i]);
	if (text->texts.failed ||
	    (text->cells.count < OAT_MAX((size_t)HELD_CELLS, (MOST_TURNED_ROWS + 2) * text->column_count) &&
	     text->texts.size < HELD_BYTES))
		return;
	/* Times grow, so leave them room. */
	for (size_t i = 0; i < text->column_count; i++)
		text->widths[i] += text->columns[i].is_key && is_number(text->columns[i].type) ? 3 : 0;
	text->streaming = true;
	print_held(text, out);
}

void oat_text_table_add(struct oat_text_table *text, const struct oatrace_cell *cells, size_t rows,
			struct oat_buffer *out)
{
	for (size_t row = 0; row < rows && !text->texts.failed; row++, cells += text->column_count) {
		if (text->streaming)
			print_row(text, cells, out);
		else
			hold_row(text, cells, out);
	}
	out->failed |= text->texts.failed;
}

/* A few rows of many counters read better with one counter on each line. */
static bool reads_better_turned(const struct oat_text_table *text)
{
	size_t rows = text->cells.count / text->column_count - 1, line = 0, numbers = 0;

	for (size_t i = 0; i < text->column_count; i++) {
		line += text->widths[i] + GUTTER;
		numbers += is_number(text->columns[i].type) && !text->columns[i].is_key;
	}
	return rows && rows <= MOST_TURNED_ROWS && 2 * numbers > text->column_count &&
	       (line > WIDEST_LINE || (rows == 1 && numbers > 1));
}

static void print_turned(struct oat_text_table *text, struct oat_buffer *out)
{
	size_t count = text->column_count, rows = text->cells.count / count, widths[MOST_TURNED_ROWS + 1] = { 0 };
	size_t unit_width = 0;

	for (size_t at = 0; at < text->cells.count; at++) {
		const char *unit = text->columns[at % count].unit;

		widths[at / count] = OAT_MAX(widths[at / count], (size_t)text->cells.items[at].width);
		unit_width = OAT_MAX(unit_width, unit ? strlen(unit) : 0);
	}
	for (size_t i = 0; i < count; i++) {
		const struct oatrace_column *column = &text->columns[i];
		struct shown unit = show(text, OATRACE_TEXT,
					 oatrace_text_cell(column->unit && !column->is_key ? column->unit : ""));
		struct shown source = show(text, OATRACE_TEXT, oatrace_text_cell(column->source ? column->source : ""));
		size_t filled = 0;

		for (size_t row = 1; row < rows; row++)
			filled += text->cells.items[row * count + i].size;
		if (!filled)
			continue;
		for (size_t row = 0; row < rows; row++)
			print(text, text->cells.items[row * count + i], widths[row], row > 0, out);
		print(text, unit, unit_width, false, out);
		print(text, source, 0, false, out);
		end_line(text, out);
	}
}

void oat_text_table_finish(struct oat_text_table *text, struct oat_buffer *out)
{
	if (text->texts.failed)
		out->failed = true;
	else if (!text->streaming && reads_better_turned(text))
		print_turned(text, out);
	else
		print_held(text, out);
	out->failed |= text->texts.failed;
}
