#include "engine/sums.h"

#include "base/vector.h"

OAT_VECTORISED void sum_planes(struct oat_sums *sums, const struct oat_block *block, uint32_t row, uint32_t rows)
{
	for (uint32_t field = 0; field < block->stream->layout.counter_count; field++) {
		if (block->planes[field][1]) {
			for (uint32_t i = row; i < row + rows; i++)
				sums->raw[field] += oat_block_delta(block, field, i);
		} else if (block->planes[field][0]) {
			sums->raw[field] += oat_lanes_sum(block->planes[field][0] + row, rows);
		}
	}
}

void oat_sum_rows(struct oat_sums *sums, const struct oat_block *block, uint32_t row, uint32_t rows)
{
	sum_planes(sums, block, row, rows);
}

static void sum_share(struct oat_sums *sums, const struct oat_block *block, uint32_t row, uint64_t from, uint64_t to)
{
	uint64_t begin = block->ticks[row], length = block->ticks[row + 1] - begin;

	for (uint32_t field = 0; field < block->stream->layout.counter_count; field++) {
		uint64_t delta = oat_block_delta(block, field, row);

		if (delta)
			sums->raw[field] +=
				oat_scale(delta, to - begin, length) - oat_scale(delta, from - begin, length);
	}
}

uint32_t oat_first_row_from(const struct oat_block *block, uint32_t row, uint32_t end, uint64_t time)
{
	while (row < end) {
		uint32_t middle = row + (end - row) / 2;

		if (block->ticks[middle] < time)
			row = middle + 1;
		else
			end = middle;
	}
	return row;
}

/* A row belongs to the window in which it begins, which also settles the rows that take no time. */
void oat_sum_window(struct oat_sums *sums, const struct oat_block *block, const struct oat_run *run, uint64_t from,
		    uint64_t to)
{
	const uint64_t *ticks = block->ticks;
	uint32_t end = run->row + run->rows;

	if (from >= to)
		return;
	uint32_t first = from <= ticks[run->row] ? run->row : oat_first_row_from(block, run->row, end, from);
	uint32_t last = to > ticks[end] ? end : oat_first_row_from(block, first, end, to);

	if (first > run->row && ticks[first] > from)
		sum_share(sums, block, first - 1, from, OAT_MIN(to, ticks[first]));
	if (last > first && ticks[last] > to) {
		last--;
		sum_share(sums, block, last, ticks[last], to);
	}
	if (last > first)
		sum_planes(sums, block, first, last - first);
}

void oat_sum_block(struct oat_sums *sums, const struct oat_block *block)
{
	for (size_t i = 0; i < block->runs.count; i++)
		sum_planes(sums, block, block->runs.items[i].row, block->runs.items[i].rows);
}

void oat_sums_add(struct oat_sums *sums, const struct oat_sums *more, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		sums->raw[i] += more->raw[i];
}

void oat_sums_subtract(struct oat_sums *sums, const struct oat_sums *less, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		sums->raw[i] -= less->raw[i];
}
