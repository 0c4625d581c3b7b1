/* Adding up deltas, over whole rows or over a window of time. */
#ifndef ENGINE_SUMS_H
#define ENGINE_SUMS_H

#include "engine/block.h"

/* Indexed like the layout's counters, so raw[OAT_TIME] is the accounted time. */
struct oat_sums {
	uint64_t raw[OAT_MAX_RAW];
};

void oat_sum_rows(struct oat_sums *sums, const struct oat_block *block, uint32_t row, uint32_t rows);

/*
 * Adds the part of a run that lies between two times. An interval that straddles an edge is split by time, flooring
 * the cumulative share, so that adjacent windows add up exactly to the whole.
 */
void oat_sum_window(struct oat_sums *sums, const struct oat_block *block, const struct oat_run *run, uint64_t from,
		    uint64_t to);

/* The first of the rows from `row` to `end` that begins at `time` or later; `end` if none does. */
uint32_t oat_first_row_from(const struct oat_block *block, uint32_t row, uint32_t end, uint64_t time);

/* Adds every run of the block. */
void oat_sum_block(struct oat_sums *sums, const struct oat_block *block);

void oat_sums_add(struct oat_sums *sums, const struct oat_sums *more, uint32_t count);
void oat_sums_subtract(struct oat_sums *sums, const struct oat_sums *less, uint32_t count);

#endif
