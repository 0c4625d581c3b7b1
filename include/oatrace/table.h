/* Every result is a table of rows. It goes to a file as text, CSV or JSON, or to the caller as cells. */
#ifndef OATRACE_TABLE_H
#define OATRACE_TABLE_H

#include "oatrace/base.h"

enum oatrace_type {
	OATRACE_INTEGER, /* cell.integer */
	OATRACE_REAL,	 /* cell.real */
	OATRACE_TEXT,	 /* cell.text */
	OATRACE_CONTEXT, /* cell.integer: a hardware context id, or one of the two values below */
	OATRACE_FLAGS,	 /* cell.integer: a mask of enum oatrace_flag */
	OATRACE_ADDRESS, /* cell.integer, printed as 0x%08x */
};

#define OATRACE_CONTEXT_NONE (UINT64_C(1) << 32)	   /* no valid id, which does not mean idle */
#define OATRACE_CONTEXT_UNKNOWN ((UINT64_C(1) << 32) + 1u) /* no context switch has been seen yet */

enum oatrace_flag {
	OATRACE_FLAG_GAP = 1,	   /* touches time that is not accounted for */
	OATRACE_FLAG_BRIDGED = 2,  /* spans lost reports, across which the counters are still exact */
	OATRACE_FLAG_DISJOINT = 4, /* a query from which another context's work was left out */
	OATRACE_FLAG_ESTIMATE = 8,
};

struct oatrace_column {
	const char *name;
	enum oatrace_type type;
	bool is_key;		 /* says what the row is about, rather than what was measured */
	const char *unit;	 /* "percent", "bytes", "ns", "hz", ...; may be NULL */
	const char *description; /* may be NULL */
	const char *source;	 /* the pass or unit that measured it, where there are several; may be NULL */
};

struct oatrace_cell {
	OATRACE_EXTENSION union {
		uint64_t integer;
		double real;
		const char *text;
	};
	bool known; /* false for a value that cannot be known */
};

enum oatrace_format { OATRACE_FORMAT_TEXT, OATRACE_FORMAT_CSV, OATRACE_FORMAT_JSON };

/*
 * Where a table goes: to `file` in `format`, or, if `file` is NULL, to the callbacks. Calls come in order and one at a
 * time, though not always on the caller's thread. What they are given is valid during the call; `cells` holds `count`
 * rows, one after the other. An OATRACE_ERR_* from one stops the work and is passed on.
 */
struct oatrace_output {
	FILE *file;
	enum oatrace_format format;
	enum oatrace_status (*columns)(void *user, const struct oatrace_column *columns, size_t count);
	enum oatrace_status (*rows)(void *user, const struct oatrace_cell *cells, size_t count);
	void *user;
};

struct oatrace_table;

/* Starts a table of your own. `columns` must stay valid until it is closed. On failure *out is NULL. */
OATRACE_API enum oatrace_status oatrace_table_open(const struct oatrace_output *output,
						   const struct oatrace_column *columns, size_t count,
						   struct oatrace_table **out, struct oatrace_error *err);

OATRACE_API enum oatrace_status oatrace_table_add(struct oatrace_table *table, const struct oatrace_cell *cells,
						  size_t rows, struct oatrace_error *err);

/* Adds a member beside "columns" and "rows" in JSON. The other formats leave it out. */
OATRACE_API void oatrace_table_fact(struct oatrace_table *table, const char *name, enum oatrace_type type,
				    struct oatrace_cell value);

/*
 * Frees the table, which may be NULL. `status` is how the work went: after OATRACE_OK the table is finished and
 * flushed, and any other status is passed through.
 */
OATRACE_API enum oatrace_status oatrace_table_close(struct oatrace_table *table, enum oatrace_status status,
						    struct oatrace_error *err);

static inline struct oatrace_cell oatrace_integer_cell(uint64_t value)
{
	struct oatrace_cell cell = { { value }, true };

	return cell;
}

static inline struct oatrace_cell oatrace_real_cell(double value)
{
	struct oatrace_cell cell = { { 0 }, true };

	cell.real = value;
	return cell;
}

/* NULL gives a cell that is not known. */
static inline struct oatrace_cell oatrace_text_cell(const char *value)
{
	struct oatrace_cell cell = { { 0 }, value != NULL };

	cell.text = value;
	return cell;
}

#endif
