/* Values in the units that people think in. The spelling is the same in every locale. */
#ifndef ANALYZER_HUMAN_H
#define ANALYZER_HUMAN_H

#include "base/memory.h"
#include "oatrace/table.h"

/* "74.82%", "1.3 GHz", "12.5 GiB/s", "-3.2 M"; "unknown" for NaN. `unit` is a column's, and may be NULL. */
struct oatrace_phrase oat_quantity(double value, const char *unit, bool per_second);

static inline bool oat_has_unit(const struct oatrace_column *column, const char *unit)
{
	return column->unit && !strcmp(column->unit, unit);
}

/* Whether twice the work gives twice the value, so that it has a rate. A ratio or a frequency does not. */
bool oat_is_additive(const struct oatrace_column *column);

/* Appends untrusted text, cut short with ".." if it could take more than `most` columns. Returns its characters. */
size_t oat_buffer_clipped(struct oat_buffer *buffer, const char *text, size_t most);

#endif
