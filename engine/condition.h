/* Conditions on a row of results, such as "GpuBusy > 50 and GpuTime >= 2ms". */
#ifndef ENGINE_CONDITION_H
#define ENGINE_CONDITION_H

#include "base/base.h"
#include "oatrace/table.h"

enum { OAT_MAX_CONDITION = 4096 /* bytes */, OAT_MAX_NESTING = 64 };

enum oat_truth { OAT_FALSE, OAT_UNDECIDED /* a value is not known */, OAT_TRUE };

struct oat_condition;

/* The error points at the fault. On failure *out is NULL. */
enum oatrace_status oat_condition_parse(const char *text, struct oat_condition **out, struct oatrace_error *err);
void oat_condition_free(struct oat_condition *condition); /* accepts NULL */

/* Each name that the condition uses, then NULL. */
const char *oat_condition_name(const struct oat_condition *condition, size_t index);
bool oat_condition_names(const struct oat_condition *condition, const char *name); /* in any letter case */

/* Call it before binding, which otherwise refuses a signed percentage. */
void oat_condition_allow_changes(struct oat_condition *condition);

/* Says that the cells hold counts per second already, so that "/s" divides nothing. */
void oat_condition_take_rates(struct oat_condition *condition);

/* Finds the names among the columns, in any letter case, and checks types and units. Do this once, before testing. */
enum oatrace_status oat_condition_bind(struct oat_condition *condition, const struct oatrace_column *columns,
				       size_t count, struct oatrace_error *err);

/* One side of a comparison. */
struct oat_term;

/* NaN if it is not known. */
double oat_term_value(const struct oat_term *term, const struct oatrace_cell *cells);

/* Says what a side was before and is now, or leaves NaN where that is not known. */
struct oat_changes {
	void (*measure)(void *user, const struct oat_term *side, double *before, double *now);
	void *user;
};

/*
 * With `changes`, a comparison with a signed number is about the change of the other side: "+5%" is relative, and "+5"
 * is in the column's own unit. Several threads may test at once.
 */
enum oat_truth oat_condition_test(const struct oat_condition *condition, const struct oatrace_cell *cells,
				  const struct oat_changes *changes);

/* The index of a column, in any letter case, or -1. */
ptrdiff_t oat_find_column(const struct oatrace_column *columns, size_t count, const char *name);

/* An integer or real cell as a real. */
static inline double oat_cell_value(enum oatrace_type type, struct oatrace_cell cell)
{
	return type == OATRACE_REAL ? cell.real : (double)cell.integer;
}

#endif
