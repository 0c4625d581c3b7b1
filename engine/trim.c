/* Cuts a block down to a window of time. */
#include "engine/sums.h"

static void trim_stamps(oat_stamps *stamps, uint32_t first, uint32_t end, bool keeps_last)
{
	size_t kept = 0;

	for (size_t i = 0; i < stamps->count; i++) {
		struct oat_stamp stamp = stamps->items[i];

		if (stamp.row >= first && stamp.row < end + keeps_last)
			stamps->items[kept++] = (struct oat_stamp){ stamp.row - first, stamp.value };
	}
	stamps->count = kept;
}

static void trim_breaks(struct oat_block *block, uint32_t first, uint32_t end)
{
	size_t kept = 0;

	for (size_t i = 0; i < block->breaks.count; i++) {
		struct oat_break next = block->breaks.items[i];
		uint32_t from = OAT_MAX(next.row, first), to = OAT_MIN(next.row + next.rows, end);

		if (from < to)
			block->breaks.items[kept++] =
				(struct oat_break){ from - first, to - from, next.is_gap, block->ticks[to] };
	}
	block->breaks.count = kept;
}

static void trim_field(struct oat_block *block, uint32_t index, uint32_t first, uint32_t rows)
{
	const struct oat_field *field = &block->stream->layout.fields[index];
	uint64_t value = oat_field_read(field, block->previous);

	for (unsigned half = 0; half < 2; half++) {
		uint32_t *plane = block->planes[index][half];

		if (!plane)
			continue;
		for (uint32_t row = 0; row < first; row++)
			value += (uint64_t)plane[row] << 32 * half;
		memmove(plane, plane + first, rows * sizeof *plane);
		memset(plane + rows, 0, (block->rows - rows) * sizeof *plane);
	}
	oat_field_write(field, block->previous, value);
}

enum oatrace_status oat_block_trim(struct oat_block *block, uint64_t from, uint64_t to, struct oatrace_error *err)
{
	uint32_t first = oat_first_row_from(block, 0, block->rows, from),
		 end = oat_first_row_from(block, first, block->rows, to);

	if (first && block->ticks[first] > from)
		first--;
	for (size_t i = 0; i < block->runs.count && block->runs.items[i].row <= first; i++)
		block->start_context = block->runs.items[i].context;
	trim_breaks(block, first, end);
	trim_stamps(&block->statuses, first, end, end == block->rows && block->ticks[end] < to);
	trim_stamps(&block->reads, first, end, end == block->rows && block->ticks[end] < to);
	for (uint32_t field = 0; field < block->stream->layout.field_count; field++)
		trim_field(block, field, first, end - first);
	block->start = block->ticks[first];
	block->rows = end - first;
	return oat_block_resolve(block, err);
}
