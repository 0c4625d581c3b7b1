/* The last steps of a report, taken one row at a time: joining passes, --where, --sort and --top. */
#ifndef ANALYZER_SIEVE_H
#define ANALYZER_SIEVE_H

#include "analyzer/ledger.h"
#include "analyzer/outline.h"
#include "base/names.h"

/* Rows of several passes, kept until the last pass is done. */
struct oat_join {
	struct oat_ledger rows;
	uint64_t row_count;
	bool is_later_pass;
	struct oat_names identities;
	OAT_ARRAY(struct oat_namesakes) namesakes;
	struct oat_buffer identity, row;
};

struct oat_sieve {
	const struct oat_outline *outline;
	struct oatrace_table *table;
	struct oat_names texts; /* those of rows that are kept */
	struct oat_join join;
	bool is_joining;
	OAT_ARRAY(struct oat_ranked) ranked;
	bool has_cutoff; /* the first --top of them are in order, and whatever ranks after those is not needed */
	uint64_t seen;	 /* rows that passed --where */
};

void oat_sieve_init(struct oat_sieve *sieve, const struct oat_outline *outline, struct oatrace_table *table);
void oat_sieve_free(struct oat_sieve *sieve);

/* Whether rows would pass unchanged. */
bool oat_sieve_is_idle(const struct oat_sieve *sieve);

void oat_sieve_begin_part(struct oat_sieve *sieve, const struct oat_part *part);

/* Takes rows that have every column of the outline, and may change them. */
enum oatrace_status oat_sieve_add(struct oat_sieve *sieve, struct oatrace_cell *cells, size_t rows,
				  struct oatrace_error *err);
enum oatrace_status oat_sieve_end_part(struct oat_sieve *sieve, const struct oat_part *part, struct oatrace_error *err);
enum oatrace_status oat_sieve_finish(struct oat_sieve *sieve, struct oatrace_error *err);

/* Makes a row's texts last as long as the sieve. False without memory. */
bool oat_sieve_keep_texts(struct oat_sieve *sieve, struct oatrace_cell *row);

void oat_join_begin_pass(struct oat_join *join);
enum oatrace_status oat_join_add(struct oat_sieve *sieve, struct oatrace_cell *row, struct oatrace_error *err);
enum oatrace_status oat_join_read(struct oat_sieve *sieve, uint64_t number, struct oatrace_cell **row,
				  struct oatrace_error *err);
void oat_join_free(struct oat_join *join); /* leaves it empty and ready */

#endif
