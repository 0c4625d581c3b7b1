/* A parsed condition, shared by the parser and the evaluator. */
#ifndef ENGINE_CONDITION_TREE_H
#define ENGINE_CONDITION_TREE_H

#include "base/memory.h"
#include "engine/condition.h"

enum oat_term_kind {
	OAT_TERM_NUMBER,
	OAT_TERM_TEXT,
	OAT_TERM_NAME,
	OAT_TERM_ARITHMETIC, /* op is one of + - * /, or OAT_PER_SECOND */
	OAT_TERM_COMPARISON, /* op is a mask of the outcomes that satisfy it */
	OAT_TERM_NOT,
	OAT_TERM_AND,
	OAT_TERM_OR,
};

enum { OAT_BELOW = 1, OAT_SAME = 2, OAT_ABOVE = 4 };

/* The left side for each second of the right, which is in nanoseconds. */
enum { OAT_PER_SECOND = 's' };

#define OAT_RATE_DIVISOR "GpuTime"

struct oat_term {
	enum oat_term_kind kind;
	int op;
	size_t at; /* in the condition's text */
	struct oat_term *left, *right;
	const char *text; /* a name, a quoted text, or a number's unit */
	double number;
	bool is_signed;
	bool lacks_total; /* a number with "/s" that is not a whole side of a comparison */

	/* Set by binding. */
	double scale; /* from a number's unit to that of the column that it is compared with */
	size_t column;
	enum oatrace_type type;
};

struct oat_condition {
	struct oat_arena arena;
	const char *text;
	struct oat_term *root;
	OAT_ARRAY(const char *) names;
	bool allows_changes;
};

OAT_PRINTF(4)
void oat_condition_fault(const struct oat_condition *condition, size_t at, struct oatrace_error *err,
			 const char *format, ...);

#define oat_bad_condition(...) (oat_condition_fault(__VA_ARGS__), (enum oatrace_status)OATRACE_ERR_ARGUMENT)

#endif
