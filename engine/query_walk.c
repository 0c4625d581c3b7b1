#include "engine/query_walk.h"

#include <stdlib.h>

/* A read brings the reports up to the kernel's last look at its buffer, which is at most this old. */
#define LONGEST_DELIVERY_NS (OAT_NS_PER_S / 50)

void oat_walk_free(struct oat_walk *walk)
{
	for (size_t i = 0; i < walk->blocks.count; i++)
		oat_block_unref(walk->blocks.items[i]);
	free(walk->blocks.items);
	free(walk->reports);
}

bool oat_walk_add(struct oat_walk *walk, struct oat_block *block)
{
	if (!walk->reports)
		walk->reports = malloc((size_t)(OAT_BLOCK_ROWS + 1) * walk->stream->layout.size);
	return walk->reports && OAT_PUSH(walk->blocks, block) && oat_block_ref(block);
}

/* The status does not say where reports are missing, only that it is among those made before the read. */
static void pass_stamps(struct oat_walk *walk, const struct oat_block *block)
{
	for (; walk->next_read < block->reads.count && block->reads.items[walk->next_read].row <= walk->at;
	     walk->next_read++) {
		uint64_t ns = block->reads.items[walk->next_read].value;

		walk->may_lack_reports &= ns == walk->read_ns || walk->read_ns <= walk->lacks_until_ns;
		walk->read_ns = ns;
	}
	for (; walk->next_status < block->statuses.count && block->statuses.items[walk->next_status].row <= walk->at;
	     walk->next_status++) {
		uint64_t bits = block->statuses.items[walk->next_status].value;

		walk->has_lost_buffer |= (bits & OAT_BUFFER_LOST) != 0;
		if (!(bits & OAT_REPORT_LOST))
			continue;
		walk->may_lack_reports = true;
		walk->lacks_until_ns =
			walk->read_ns + LONGEST_DELIVERY_NS + 2 * oat_ticks_to_ns(walk->stream, walk->stream->period);
	}
}

static bool is_zero(const uint8_t *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

/* A block gives the time of a gap's last report only, so those of the others are counted back from it. */
static void time_gap_row(struct oat_walk *walk, const struct oat_block *block, const struct oat_break *gap)
{
	struct oat_walk_row *row = &walk->row;
	uint64_t step = oat_block_delta(block, OAT_TIME, walk->at);

	if (walk->at == gap->row) {
		walk->gap_rest = 0;
		for (uint32_t i = 1; i < gap->rows; i++)
			walk->gap_rest += oat_block_delta(block, OAT_TIME, gap->row + i);
	} else {
		walk->gap_rest -= step;
	}
	row->end = gap->resume - OAT_MIN(walk->gap_rest, gap->resume - row->start);
	bool may_lack_switches = walk->may_lack_reports && walk->layout->rule == OAT_BY_OWN_REPORTS;

	/* No query reaches back across the opening row, so a loss in it is no worse than one between two reports. */
	row->is_first = !walk->at && is_zero(row->before, walk->stream->layout.size);
	if (walk->has_lost_buffer)
		row->fault = OAT_QUERY_BUFFER_LOST;
	else if (may_lack_switches && row->is_first)
		row->is_bridged = true;
	else if (may_lack_switches)
		row->fault = OAT_QUERY_REPORTS_LOST;
	walk->has_lost_buffer = false;
}

static void load_row(struct oat_walk *walk, const struct oat_block *block, uint64_t start)
{
	size_t size = walk->stream->layout.size;
	const struct oat_break *breaks = block->breaks.items;

	while (walk->next_break < block->breaks.count &&
	       breaks[walk->next_break].row + breaks[walk->next_break].rows <= walk->at)
		walk->next_break++;
	bool is_break = walk->next_break < block->breaks.count && breaks[walk->next_break].row <= walk->at;

	walk->row = (struct oat_walk_row){ .start = start,
					   .end = block->ticks[walk->at + 1],
					   .before = walk->reports + walk->at * size,
					   .after = walk->reports + (walk->at + 1) * size,
					   .is_gap = is_break && breaks[walk->next_break].is_gap,
					   .is_bridged = is_break && !breaks[walk->next_break].is_gap };
	if (walk->row.is_gap)
		time_gap_row(walk, block, &breaks[walk->next_break]);
}

static void enter_block(struct oat_walk *walk, const struct oat_block *block)
{
	size_t size = walk->stream->layout.size;

	walk->is_inside = true;
	walk->next_break = walk->next_status = walk->next_read = walk->at = walk->unsummed = 0;
	pass_stamps(walk, block);
	if (!block->rows)
		return;
	memcpy(walk->reports, block->previous, size);
	oat_block_store(block, walk->reports + size);
	load_row(walk, block, block->start);
	if (block->start != walk->passed) {
		walk->resumed = block->start;
		walk->counts.faults++;
		walk->last_fault = OAT_QUERY_NOT_IN_FILE;
	}
}

static void sum_up(struct oat_walk *walk)
{
	if (walk->at > walk->unsummed)
		oat_sum_rows(&walk->sums, walk->blocks.items[0], walk->unsummed, walk->at - walk->unsummed);
	walk->unsummed = walk->at;
}

/* False if the blocks have run out. */
static bool find_row(struct oat_walk *walk)
{
	while (walk->blocks.count) {
		struct oat_block *block = walk->blocks.items[0];

		if (!walk->is_inside)
			enter_block(walk, block);
		if (walk->at < block->rows)
			return true;
		sum_up(walk);
		walk->passed = block->rows ? block->ticks[block->rows] : walk->passed;
		walk->is_inside = false;
		oat_block_unref(block);
		memmove(walk->blocks.items, walk->blocks.items + 1, --walk->blocks.count * sizeof block);
	}
	return false;
}

static bool is_own(const struct oat_walk *walk)
{
	const struct oat_snapshot_layout *layout = walk->layout;
	const uint8_t *opener = walk->row.before;

	return layout->rule != OAT_BY_OWN_REPORTS ||
	       walk->context == oat_next_context(&walk->stream->contexts, OATRACE_CONTEXT_UNKNOWN,
						 oat_load32(opener + layout->id_at),
						 oat_load32(opener + layout->context_at));
}

/*
 * While another context runs, the kernel holds back all reports but those of switches. A long interval there is thus no
 * sign of a loss, and no counter of it is needed.
 */
static enum oat_query_failure fault_of_row(const struct oat_walk *walk, bool counts)
{
	const struct oat_walk_row *row = &walk->row;
	const struct oat_field *time = &walk->stream->layout.fields[OAT_TIME];

	if (!row->is_gap || row->fault)
		return row->fault;
	if (((row->end - row->start) & oat_mask(time->bits)) != oat_field_delta(time, row->before, row->after))
		return OAT_QUERY_CLOCK_JUMPED;
	return counts ? OAT_QUERY_REPORTS_LOST : OAT_QUERY_SOUND;
}

/* Returns whether the row's deltas belong in the sums. */
static bool count_row(const struct oat_walk *walk, struct oat_walk_counts *counts, enum oat_query_failure *fault)
{
	bool is_counted = is_own(walk);

	*fault = fault_of_row(walk, is_counted);
	counts->own += is_counted;
	counts->foreign += !is_counted;
	counts->bridged += walk->row.is_bridged && (is_counted || walk->may_lack_reports);
	counts->faults += *fault != OAT_QUERY_SOUND;
	return is_counted;
}

void oat_walk_count_row(const struct oat_walk *walk, struct oat_walk_counts *counts, uint64_t *sums)
{
	const struct oat_layout *layout = &walk->stream->layout;
	enum oat_query_failure fault;

	if (!count_row(walk, counts, &fault))
		return;
	for (uint32_t i = 0; i < layout->counter_count; i++)
		sums[i] += oat_field_delta(&layout->fields[i], walk->row.before, walk->row.after);
}

static void pass_row(struct oat_walk *walk)
{
	const struct oat_block *block = walk->blocks.items[0];
	enum oat_query_failure fault;

	if (!count_row(walk, &walk->counts, &fault)) {
		sum_up(walk);
		walk->unsummed++;
	}
	walk->last_fault = fault ? fault : walk->last_fault;
	walk->at++;
	pass_stamps(walk, block);
	if (walk->at < block->rows)
		load_row(walk, block, walk->row.end);
}

/* A tick lasts about a hundred clocks, so within one the counters tell the order: none of them runs backwards. */
static bool precedes(const struct oat_walk *walk, uint64_t time, const uint8_t *report, uint64_t ticks,
		     const uint8_t *snapshot)
{
	const struct oat_layout *layout = &walk->stream->layout;

	for (uint32_t i = 0; time == ticks && i < layout->counter_count; i++) {
		if (oat_field_delta(&layout->fields[i], report, snapshot) > oat_mask(layout->fields[i].bits) / 2)
			return false;
	}
	return time <= ticks;
}

bool oat_walk_to(struct oat_walk *walk, uint64_t ticks, const uint8_t *snapshot)
{
	while (find_row(walk)) {
		if (!precedes(walk, walk->row.end, walk->row.after, ticks, snapshot)) {
			sum_up(walk);
			return true;
		}
		pass_row(walk);
	}
	return false;
}

void oat_walk_on(struct oat_walk *walk, size_t kept)
{
	while (walk->blocks.count > kept && find_row(walk) && walk->blocks.count > kept)
		pass_row(walk);
}

bool oat_walk_is_past(const struct oat_walk *walk, uint64_t ticks, const uint8_t *snapshot)
{
	return !walk->row.is_first && !precedes(walk, walk->row.start, walk->row.before, ticks, snapshot);
}
