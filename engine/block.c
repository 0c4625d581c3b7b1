#include "engine/block.h"

#include <stdlib.h>

/* The odd cache line keeps the same row of different planes in different cache sets. */
enum { PLANE_STRIDE = OAT_BLOCK_ROWS + 16 };

static void block_free(struct oat_block *block)
{
	free(block->breaks.items);
	free(block->statuses.items);
	free(block->reads.items);
	free(block->runs.items);
	free(block->ticks);
	free(block->storage);
	free(block);
}

struct oat_block *oat_block_get(struct oat_block_pool *pool, const struct oat_stream *stream)
{
	struct oat_block *block = pool->free ? pool->free : calloc(1, sizeof *block);
	size_t planes = 2 * (size_t)stream->layout.field_count;

	if (!block)
		return NULL;
	pool->free = block->next_free;
	if (block->storage_planes < planes) {
		free(block->storage);
		block->storage = aligned_alloc(64, planes * PLANE_STRIDE * sizeof *block->storage);
		block->storage_planes = planes;
	}
	if (!block->ticks)
		block->ticks = malloc((OAT_BLOCK_ROWS + 1) * sizeof *block->ticks);
	if (!block->storage || !block->ticks) {
		block_free(block);
		return NULL;
	}
	block->stream = stream;
	block->rows = 0;
	block->breaks.count = block->statuses.count = block->reads.count = block->runs.count = 0;
	memset(block->planes, 0, sizeof block->planes);
	block->references = 1;
	block->pool = pool;
	pool->in_use++;
	return block;
}

struct oat_block *oat_block_ref(struct oat_block *block)
{
	block->references++;
	return block;
}

void oat_block_unref(struct oat_block *block)
{
	if (!block || --block->references)
		return;
	block->next_free = block->pool->free;
	block->pool->free = block;
	block->pool->in_use--;
}

void oat_block_pool_free(struct oat_block_pool *pool)
{
	while (pool->free) {
		struct oat_block *block = pool->free;

		pool->free = block->next_free;
		block_free(block);
	}
}

/* High planes are rarely used, and lie apart so that their pages stay untouched. */
uint32_t *oat_block_plane(struct oat_block *block, uint32_t field, unsigned half)
{
	return block->storage + (size_t)(half * block->stream->layout.field_count + field) * PLANE_STRIDE;
}

bool oat_block_is_duplicate(const struct oat_block *block, uint32_t row)
{
	for (uint32_t field = 0; field < block->stream->layout.field_count; field++) {
		uint32_t *const *halves = block->planes[field];

		if ((halves[0] && halves[0][row]) || (halves[1] && halves[1][row]))
			return false;
	}
	return true;
}

struct oat_tally oat_block_tally(const struct oat_block *block)
{
	struct oat_tally tally = { .reports = block->rows };

	for (uint32_t row = 0; row < block->rows; row++)
		tally.duplicates += block->ticks[row] == block->ticks[row + 1] && oat_block_is_duplicate(block, row);
	for (size_t i = 0; i < block->runs.count; i++) {
		const struct oat_run *run = &block->runs.items[i];

		tally.covered += block->ticks[run->row + run->rows] - block->ticks[run->row];
	}
	for (size_t i = 0; i < block->statuses.count; i++) {
		uint64_t bits = block->statuses.items[i].value;

		tally.reports_lost += !!(bits & OAT_REPORT_LOST);
		tally.buffers_lost += !!(bits & OAT_BUFFER_LOST);
		tally.other_statuses += !bits || bits > (OAT_REPORT_LOST | OAT_BUFFER_LOST);
	}
	return tally;
}

void oat_tally_add(struct oat_tally *sum, const struct oat_tally *more)
{
	sum->reports += more->reports;
	sum->duplicates += more->duplicates;
	sum->covered += more->covered;
	sum->reports_lost += more->reports_lost;
	sum->buffers_lost += more->buffers_lost;
	sum->other_statuses += more->other_statuses;
}
