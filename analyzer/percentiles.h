/* The exact median and 99th percentile of each group of values, in memory that grows only with the groups. */
#ifndef ANALYZER_PERCENTILES_H
#define ANALYZER_PERCENTILES_H

#include "analyzer/ledger.h"
#include "oatrace/table.h"

/* A zeroed one is empty. */
struct oat_percentiles {
	OAT_ARRAY(struct oat_percentile_group) groups;
	OAT_ARRAY(struct oat_grouped_value) page; /* the values that are not in `pages` yet */
	struct oat_ledger pages;
	uint32_t page_count;
	uint64_t largest;
};

enum oatrace_status oat_percentiles_add(struct oat_percentiles *percentiles, uint32_t group, uint64_t value,
					struct oatrace_error *err);

/* Call it once, after the last value. */
enum oatrace_status oat_percentiles_find(struct oat_percentiles *percentiles, struct oatrace_error *err);

/* The 99th percentile is by nearest rank, so it is a value that occurred. Neither is known for an empty group. */
void oat_percentiles_get(const struct oat_percentiles *percentiles, uint32_t group, struct oatrace_cell *median,
			 struct oatrace_cell *p99);
void oat_percentiles_free(struct oat_percentiles *percentiles);

#endif
