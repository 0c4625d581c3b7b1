/* Metric equations, compiled once and then run on many rows of sums. */
#ifndef ENGINE_EQUATION_H
#define ENGINE_EQUATION_H

#include "engine/sums.h"

enum {
	OAT_BATCH_ROWS = 64,	   /* the most rows in one run */
	OAT_MAX_TOKENS = 4096,	   /* in one equation */
	OAT_MAX_DEPTH = 256,	   /* of an equation's stack, and of references between counters */
	OAT_MAX_OPERATIONS = 16384 /* distinct ones, in all the equations that are compiled together */
};

/* What equations can name. The raw counters are fields of a layout, to which a query adds its registers. */
struct oat_scope {
	const struct oat_metric_set *set; /* may be NULL */
	const struct oat_variable *variables;
	size_t variable_count;
	const struct oat_field *raw; /* only the names matter: "A7", "PERFCNT0" */
	size_t raw_count;
};

struct oat_scope oat_stream_scope(const struct oat_stream *stream);

/* Not thread-safe, since it holds its own scratch space: compile one for each thread. */
struct oat_program;

/*
 * Compiles the equations of `counters`, which need not be the set's own. A malformed equation or a cycle is
 * OATRACE_ERR_FORMAT, and the message names the counter. A variable or raw counter that the scope lacks is no error,
 * but leaves the counters that depend on it without a value.
 */
enum oatrace_status oat_program_compile(const struct oat_scope *scope, const struct oat_counter *counters, size_t count,
					struct oat_program **out, struct oatrace_error *err);
void oat_program_free(struct oat_program *program); /* accepts NULL */

/* The first variable or raw counter that a counter needs and the scope lacks, or NULL if it has a value. */
const char *oat_program_missing(const struct oat_program *program, size_t counter);

/* Sums of several rows, by column. */
struct oat_batch {
	uint64_t raw[OAT_MAX_RAW][OAT_BATCH_ROWS];
};

/* Writes counter c of row r to cells[r * stride + c], as a real if it is_float and else as an integer. */
void oat_program_run(struct oat_program *program, const struct oat_batch *batch, size_t rows,
		     struct oatrace_cell *cells, size_t stride);
void oat_program_run_one(struct oat_program *program, const struct oat_sums *sums, struct oatrace_cell *cells);

/* Evaluates an availability condition. An empty one holds, and so does one whose variables are not known. */
enum oatrace_status oat_condition_holds(const struct oat_scope *scope, const char *availability, bool *holds,
					struct oatrace_error *err);

#endif
