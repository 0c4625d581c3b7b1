/* Gives each row of a block its time and its context. */
#include "base/vector.h"
#include "engine/block.h"

/* Keeps sums of times far from overflow; it is 3,800 years at 38.4 MHz. */
#define LATEST_TICK (UINT64_C(1) << 62)

static const uint32_t zeros[OAT_BLOCK_ROWS + OAT_LANES];

/* A header field, followed from row to row. */
struct follower {
	const uint32_t *deltas;
	uint32_t value;
};

struct walk {
	struct oat_block *block;
	struct follower id, context_id;
	uint64_t context;
	uint32_t row;
};

static struct follower follow(const struct oat_block *block, const char *name)
{
	const struct oat_layout *layout = &block->stream->layout;
	int field = oat_layout_find(layout, name);

	if (field < 0)
		return (struct follower){ zeros, 0 };
	return (struct follower){ block->planes[field][0] ? block->planes[field][0] : zeros,
				  oat_load32(block->previous + layout->fields[field].low) };
}

static void pass_report(struct walk *walk)
{
	walk->id.value += walk->id.deltas[walk->row];
	walk->context_id.value += walk->context_id.deltas[walk->row];
	walk->context =
		oat_next_context(&walk->block->stream->contexts, walk->context, walk->id.value, walk->context_id.value);
	walk->row++;
}

/* A report with the header of the one before cannot change the context, and most are like that. */
static void skip_alike(struct walk *walk, uint32_t end)
{
	const uint32_t *ids = walk->id.deltas, *contexts = walk->context_id.deltas;
	uint32_t row = walk->row;

	while (row + 4 <= end && !(oat_load64(ids + row) | oat_load64(contexts + row) | oat_load64(ids + row + 2) |
				   oat_load64(contexts + row + 2)))
		row += 4;
	while (row < end && !(ids[row] | contexts[row]))
		row++;
	walk->row = row;
}

static bool time_rows(struct oat_block *block, uint32_t row, uint32_t end)
{
	const uint32_t *low = block->planes[OAT_TIME][0];
	uint64_t *ticks = block->ticks, now = ticks[row];

	if (low && !block->planes[OAT_TIME][1]) {
		for (; row < end; row++)
			ticks[row + 1] = now += low[row];
	}
	for (; row < end && now <= LATEST_TICK; row++)
		ticks[row + 1] = now += oat_block_delta(block, OAT_TIME, row);
	return now <= LATEST_TICK;
}

static enum oatrace_status account(struct walk *walk, uint32_t end, bool bridged, struct oatrace_error *err)
{
	if (!time_rows(walk->block, walk->row, end))
		return oat_fail(err, OATRACE_ERR_FORMAT, "a time is out of range");
	while (walk->row < end) {
		struct oat_run run = { .row = walk->row, .context = walk->context, .bridged = bridged };

		for (pass_report(walk); walk->row < end && walk->context == run.context;) {
			skip_alike(walk, end);
			if (walk->row < end)
				pass_report(walk);
		}
		run.rows = walk->row - run.row;
		if (!OAT_PUSH(walk->block->runs, run))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

static void pass_gap(struct walk *walk, const struct oat_break *gap)
{
	uint64_t *ticks = walk->block->ticks;

	while (walk->row < gap->row + gap->rows) {
		ticks[walk->row + 1] = ticks[walk->row];
		walk->context = OATRACE_CONTEXT_UNKNOWN;
		pass_report(walk);
	}
	ticks[walk->row] = gap->resume;
}

enum oatrace_status oat_block_resolve(struct oat_block *block, struct oatrace_error *err)
{
	struct walk walk = { block, follow(block, "REPORT_ID"), follow(block, "CONTEXT_ID"), block->start_context, 0 };

	block->runs.count = 0;
	block->ticks[0] = block->start;
	for (size_t i = 0; i < block->breaks.count; i++) {
		const struct oat_break *next = &block->breaks.items[i];

		if (next->row < walk.row || !next->rows || (uint64_t)next->row + next->rows > block->rows)
			return oat_fail(err, OATRACE_ERR_FORMAT, "a gap lies outside its reports");
		OAT_TRY(account(&walk, next->row, false, err));
		if (!next->is_gap)
			OAT_TRY(account(&walk, next->row + next->rows, true, err));
		else if (next->resume < block->ticks[walk.row])
			return oat_fail(err, OATRACE_ERR_FORMAT, "a gap ends before it begins");
		else
			pass_gap(&walk, next);
	}
	return account(&walk, block->rows, false, err);
}
