#include "recorder/watch.h"

#include "engine/counters.h"

static const char *const live_names[OATRACE_LIVE_COUNTERS] = { "GpuBusy", "EuActive", "EuStall",
							       "AvgGpuCoreFrequency" };

enum oatrace_status oat_watch_init(struct oat_watch *watch, const struct oat_stream *stream,
				   const struct oat_device *device, struct oat_journal *journal,
				   struct oatrace_error *err)
{
	struct oat_scope scope = oat_stream_scope(stream);

	*watch = (struct oat_watch){ .stream = stream, .journal = journal };
	snprintf(watch->subject, sizeof watch->subject, "the %s unit of %s", stream->unit, device->pci_address);
	for (size_t i = 0; i < OAT_COUNT(live_names); i++)
		watch->counter_count +=
			oat_stream_counter(stream, live_names[i], &watch->counters[watch->counter_count]);
	return watch->counter_count
		       ? oat_program_compile(&scope, watch->counters, watch->counter_count, &watch->program, err)
		       : OATRACE_OK;
}

void oat_watch_free(struct oat_watch *watch)
{
	oat_program_free(watch->program);
	watch->program = NULL;
}

/* A long gap also looks like a step back, modulo the timestamp's range, but then the timeline advances by as much. */
static bool runs_backwards(const struct oat_watch *watch, const struct oat_block *block)
{
	uint64_t half = oat_mask(watch->stream->layout.fields[OAT_TIME].bits) / 2;

	for (const struct oat_break *at = block->breaks.items; at && at < block->breaks.items + block->breaks.count;
	     at++) {
		uint64_t advance = block->ticks[at->row + at->rows] - block->ticks[at->row];

		for (uint32_t row = at->row + (!at->row && !watch->tally.reports); row < at->row + at->rows; row++) {
			if (advance < half && oat_block_delta(block, OAT_TIME, row) > half)
				return true;
		}
	}
	return false;
}

/* Haswell has no clock in its reports, so there any counter will do. */
static bool has_moved(const struct oat_watch *watch)
{
	const struct oat_layout *layout = &watch->stream->layout;
	int clock = oat_layout_find(layout, "GPU_CLOCK");
	uint64_t any = 0;

	for (uint32_t i = OAT_TIME + 1; i < layout->counter_count; i++)
		any |= clock < 0 || i == (uint32_t)clock ? watch->window.raw[i] : 0;
	return any != 0;
}

/* Each kind of trouble is told once; the file has every occurrence. */
void oat_watch_block(struct oat_watch *watch, const struct oat_block *block)
{
	struct oat_tally tally = oat_block_tally(block);

	if (tally.buffers_lost && !watch->tally.buffers_lost)
		oat_journal_add(
			watch->journal, OAT_TO_BOTH,
			"the kernel's buffer for %s overflowed, which leaves a gap; choose a longer period or a "
			"faster disk",
			watch->subject);
	if (tally.reports_lost && !watch->tally.reports_lost)
		oat_journal_add(watch->journal, OAT_TO_USER,
				"%s lost reports; totals stay exact wherever the loss can be bridged", watch->subject);
	if (tally.other_statuses && !watch->tally.other_statuses)
		oat_journal_add(watch->journal, OAT_TO_USER,
				"%s raised a status other than a loss, such as a counter overflow; it is in the file",
				watch->subject);
	bool steps_back = !watch->ran_backwards && runs_backwards(watch, block);

	if (steps_back && watch->expects_restart) {
		watch->expects_restart = false;
	} else if (steps_back) {
		watch->ran_backwards = true;
		oat_journal_add(watch->journal, OAT_TO_BOTH,
				"time ran backwards in the reports of %s; that stretch is kept, and counts as a gap",
				watch->subject);
	}
	oat_tally_add(&watch->tally, &tally);
	watch->gap_ticks += block->ticks[block->rows] - block->ticks[0] - tally.covered;
	oat_sum_block(&watch->window, block);
	watch->has_moved = watch->has_moved || has_moved(watch);
}

size_t oat_watch_read(struct oat_watch *watch, struct oatrace_live_counter counters[OATRACE_LIVE_COUNTERS])
{
	struct oatrace_cell cells[OATRACE_LIVE_COUNTERS] = { 0 };
	size_t count = 0;

	if (watch->program && watch->window.raw[OAT_TIME])
		oat_program_run_one(watch->program, &watch->window, cells);
	for (size_t i = 0; i < watch->counter_count; i++) {
		const struct oat_counter *counter = &watch->counters[i];

		if (cells[i].known)
			counters[count++] =
				(struct oatrace_live_counter){ counter->symbol, counter->units,
							       counter->is_float ? cells[i].real
										 : (double)cells[i].integer };
	}
	watch->window = (struct oat_sums){ 0 };
	return count;
}

void oat_watch_conclude(const struct oat_watch *watch)
{
	if (!watch->tally.reports)
		oat_journal_add(
			watch->journal, OAT_TO_BOTH,
			"no report arrived from %s, so there are no counters; see dmesg, and try 'oatrace devices "
			"--self-test'",
			watch->subject);
	else if (watch->tally.covered && !watch->has_moved)
		oat_journal_add(
			watch->journal, OAT_TO_BOTH,
			"the GPU clock never moved in the reports of %s, so their zeros are no measurement; try "
			"'oatrace devices --self-test'",
			watch->subject);
}
