/* A report's table, kept in memory for those who work on it further. */
#ifndef ANALYZER_KEPT_H
#define ANALYZER_KEPT_H

#include "base/memory.h"
#include "oatrace/table.h"

/* A zeroed one is empty. */
struct oat_kept {
	struct oat_arena arena;
	struct oatrace_column *columns;
	size_t column_count, row_count;
	OAT_ARRAY(struct oatrace_cell) cells;
	size_t most_rows; /* one more ends the report with OATRACE_ERR_LIMIT; 0 for no limit */
};

/* The output that fills it. */
struct oatrace_output oat_kept_output(struct oat_kept *kept);
void oat_kept_free(struct oat_kept *kept); /* leaves it empty */

/* The output's first half, for a caller with callbacks of its own. `user` is the table. */
enum oatrace_status oat_keep_columns(void *user, const struct oatrace_column *columns, size_t count);

static inline const struct oatrace_cell *oat_kept_row(const struct oat_kept *kept, size_t row)
{
	return kept->cells.items + row * kept->column_count;
}

/* A number by its column's index or name. NaN if it is not known, or if there is no such row or column. */
double oat_kept_at(const struct oat_kept *kept, size_t row, ptrdiff_t column);
double oat_kept_number(const struct oat_kept *kept, size_t row, const char *name);

#endif
