/* Turns one thread's rows of sums into cells, and where it can into text, and holds them until it is their turn. */
#ifndef ANALYZER_EMITTER_H
#define ANALYZER_EMITTER_H

#include "analyzer/sieve.h"
#include "base/pipeline.h"

/* Rows of the block in hand that are yet to be copied to the batch. Runs are often too short to do that for each. */
struct oat_owed_rows {
	const struct oat_block *block;
	uint32_t row, count;
	size_t at;
};

struct oat_emitter {
	const struct oat_outline *outline;
	const struct oat_part *part;
	struct oat_sieve *sieve;
	struct oat_job *job; /* NULL outside the pipeline */
	size_t output_stage;
	uint64_t memo[3];

	struct oat_program *program;
	struct oat_batch *batch;
	struct oat_owed_rows owed;
	size_t rows;			      /* in the batch */
	uint64_t unknown_rows, timeless_rows; /* masks of those without sums, and of those whose sums took no time */
	double coverage[OAT_BATCH_ROWS];

	bool spells;
	OAT_ARRAY(struct oatrace_cell) cells; /* rows that wait, and after them room for the batch's */
	struct oat_buffer spelled;
	struct oat_arena texts;
};

/* It takes no memory until its first row. */
void oat_emitter_init(struct oat_emitter *emitter, const struct oat_part *part, struct oat_sieve *sieve);
void oat_emitter_free(struct oat_emitter *emitter);

/* Compiles the part's counters, if that has not been done. */
enum oatrace_status oat_emitter_prepare(struct oat_emitter *emitter, struct oatrace_error *err);

/* Evaluates the rows that are in the batch. */
void oat_emitter_evaluate(struct oat_emitter *emitter);

/* Passes on all that has been evaluated. It must be this thread's turn. */
enum oatrace_status oat_emitter_deliver(struct oat_emitter *emitter, struct oatrace_error *err);

#endif
