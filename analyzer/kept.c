#include "analyzer/kept.h"

#include <math.h>
#include <stdlib.h>

#include "engine/condition.h"

static bool keep_text(struct oat_kept *kept, const char **text)
{
	return !*text || (*text = oat_arena_text(&kept->arena, *text));
}

enum oatrace_status oat_keep_columns(void *user, const struct oatrace_column *columns, size_t count)
{
	struct oat_kept *kept = user;

	kept->columns = oat_arena_copy(&kept->arena, columns, count * sizeof *columns);
	if (!kept->columns)
		return OATRACE_ERR_NOMEM;
	for (struct oatrace_column *column = kept->columns; column < kept->columns + count; column++) {
		if (!keep_text(kept, &column->name) || !keep_text(kept, &column->unit) ||
		    !keep_text(kept, &column->description) || !keep_text(kept, &column->source))
			return OATRACE_ERR_NOMEM;
	}
	kept->column_count = count;
	return OATRACE_OK;
}

static enum oatrace_status keep_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	struct oat_kept *kept = user;

	if (kept->most_rows && kept->row_count + count > kept->most_rows)
		return OATRACE_ERR_LIMIT;
	for (size_t i = 0; i < count * kept->column_count; i++) {
		struct oatrace_cell cell = cells[i];
		bool is_text = cell.known && kept->columns[i % kept->column_count].type == OATRACE_TEXT;

		if ((is_text && !keep_text(kept, &cell.text)) || !OAT_PUSH(kept->cells, cell))
			return OATRACE_ERR_NOMEM;
	}
	kept->row_count += count;
	return OATRACE_OK;
}

struct oatrace_output oat_kept_output(struct oat_kept *kept)
{
	return (struct oatrace_output){ .columns = oat_keep_columns, .rows = keep_rows, .user = kept };
}

void oat_kept_free(struct oat_kept *kept)
{
	free(kept->cells.items);
	oat_arena_free(&kept->arena);
	*kept = (struct oat_kept){ 0 };
}

double oat_kept_at(const struct oat_kept *kept, size_t row, ptrdiff_t column)
{
	if (column < 0 || row >= kept->row_count || !oat_kept_row(kept, row)[column].known)
		return NAN;
	return oat_cell_value(kept->columns[column].type, oat_kept_row(kept, row)[column]);
}

double oat_kept_number(const struct oat_kept *kept, size_t row, const char *name)
{
	return oat_kept_at(kept, row, oat_find_column(kept->columns, kept->column_count, name));
}
