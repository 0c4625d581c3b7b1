#include "engine/query_accumulator.h"

#include <stdlib.h>

struct oat_open_query {
	bool is_open;
	enum oat_query_failure failure;
	uint64_t number, ticks;

	/* Of the row in which it began. */
	uint64_t rows_before;
	bool is_bridged;
	uint32_t next_id;
	struct oat_walk_counts counts; /* up to the end of that row */

	/* What the running sums would have been at the snapshot, where there are any. The snapshot follows. */
	uint64_t sums[];
};

static const char *const failure_texts[OAT_QUERY_FAILURES] = {
	[OAT_QUERY_SOUND] = "",
	[OAT_QUERY_WRONG_ID] = "a snapshot has the wrong report id or was never written; check that its batch ran",
	[OAT_QUERY_BUFFER_LOST] = "the kernel lost its buffer of reports; poll more often, or choose a longer period",
	[OAT_QUERY_REPORTS_LOST] = "reports are missing for so long that counters could have wrapped; run it again",
	[OAT_QUERY_NO_REPORTS] = "the kernel gave no report after a snapshot; run it again, and see dmesg",
	[OAT_QUERY_TOO_LONG] = "it took so long that counters could have wrapped between its snapshots; split it up",
	[OAT_QUERY_OTHER_CONTEXT] = "its snapshots name different contexts; emit them all in one",
	[OAT_QUERY_OUT_OF_ORDER] = "a snapshot came too late to be placed; run batches in order, each within a minute",
	[OAT_QUERY_CLOCK_JUMPED] = "the GPU's clock jumped, as after a suspend or a reset; run it again",
	[OAT_QUERY_DEVICE_FAILED] = "the GPU or its reports could not be read; see dmesg",
	[OAT_QUERY_NOT_IN_FILE] = "the recording lacks a part of it, being damaged or unfinished",
	[OAT_QUERY_OVERDUE] = "a batch was done only after the timestamp had wrapped; submit it within a minute",
	[OAT_QUERY_OTHER_CAUSE] = "it failed for a reason that only a later oatrace knows; upgrade to see it",
};

const char *oat_query_failure_text(enum oat_query_failure failure)
{
	return failure_texts[failure];
}

void oat_accumulator_free(struct oat_accumulator *accumulator)
{
	for (size_t i = 0; i < accumulator->slots.count; i++)
		free(accumulator->slots.items[i]);
	free(accumulator->slots.items);
	oat_walk_free(&accumulator->walk);
}

/* How many counters are followed through the reports. */
static uint32_t walked(const struct oat_accumulator *accumulator)
{
	return oat_accumulator_needs_blocks(accumulator) ? accumulator->walk.stream->layout.counter_count : 0;
}

static uint8_t *snapshot_of(const struct oat_accumulator *accumulator, struct oat_open_query *query)
{
	return (uint8_t *)(query->sums + walked(accumulator));
}

bool oat_accumulator_reserve(struct oat_accumulator *accumulator, uint32_t slot)
{
	while (accumulator->slots.count <= slot) {
		if (!OAT_PUSH(accumulator->slots, NULL))
			return false;
	}
	struct oat_open_query **query = &accumulator->slots.items[slot];

	if (!*query)
		*query = calloc(1, sizeof **query + walked(accumulator) * sizeof(uint64_t) +
					   accumulator->walk.layout->size);
	return *query;
}

bool oat_accumulator_reach(struct oat_accumulator *accumulator, struct oat_query_event *event)
{
	if (event->step == OAT_QUERY_CANCEL || event->failure)
		return true;
	if (!oat_snapshot_is_written(accumulator->walk.layout, event->snapshot, event->number,
				     event->step == OAT_QUERY_END))
		event->failure = OAT_QUERY_WRONG_ID;
	return event->failure || !oat_accumulator_needs_blocks(accumulator) ||
	       oat_walk_to(&accumulator->walk, event->ticks, event->snapshot);
}

static uint64_t context_of(const struct oat_walk *walk, const uint8_t *snapshot)
{
	int at = walk->layout->context_at;

	return at < 0 ? OATRACE_CONTEXT_NONE : oat_load32(snapshot + at) & walk->stream->contexts.id_mask;
}

/* Whether a snapshot that failed in this way still tells its own time and context. */
static bool is_legible(enum oat_query_failure failure)
{
	return failure != OAT_QUERY_WRONG_ID && failure != OAT_QUERY_CLOCK_JUMPED &&
	       failure != OAT_QUERY_DEVICE_FAILED && failure < OAT_QUERY_OVERDUE;
}

static enum oat_query_failure fault_at(const struct oat_walk *walk, const struct oat_query_event *event)
{
	if (oat_walk_is_past(walk, event->ticks, event->snapshot))
		return event->ticks <= walk->resumed ? OAT_QUERY_NOT_IN_FILE : OAT_QUERY_OUT_OF_ORDER;
	if (walk->row.fault)
		return walk->row.fault;
	return walk->row.end - event->ticks > walk->stream->longest_interval ? OAT_QUERY_REPORTS_LOST : OAT_QUERY_SOUND;
}

/* The snapshot shows that the context was running, so the stretch from it to the next report always counts. */
static void note_totals(struct oat_walk *walk, struct oat_open_query *query, const uint8_t *snapshot)
{
	const struct oat_layout *layout = &walk->stream->layout;

	if (walk->context != context_of(walk, snapshot)) {
		walk->context = context_of(walk, snapshot);
		walk->counts.faults++;
		walk->last_fault = OAT_QUERY_OTHER_CONTEXT;
	}
	query->counts = walk->counts;
	query->rows_before = walk->counts.own + walk->counts.foreign;
	query->is_bridged = walk->row.is_bridged;
	query->next_id = oat_load32(walk->row.after + walk->layout->id_at);
	for (uint32_t i = 0; i < layout->counter_count; i++)
		query->sums[i] = walk->sums.raw[i] - oat_field_delta(&layout->fields[i], snapshot, walk->row.after);
	oat_walk_count_row(walk, &query->counts, query->sums);
}

static void describe(struct oat_accumulator *accumulator, struct oat_open_query *query,
		     struct oat_query_outcome *outcome)
{
	bool is_known = is_legible(query->failure);

	outcome->number = query->number;
	outcome->failure = query->failure;
	outcome->flags = OATRACE_FLAG_GAP;
	outcome->context = oatrace_integer_cell(context_of(&accumulator->walk, snapshot_of(accumulator, query)));
	outcome->begin_ticks = oatrace_integer_cell(query->ticks);
	outcome->context.known = outcome->begin_ticks.known = is_known;
	outcome->end_ticks = (struct oatrace_cell){ 0 };
	query->is_open = false;
}

/* For a query with a report between its snapshots. */
static enum oat_query_failure sum_across(const struct oat_walk *walk, const struct oat_open_query *query,
					 const uint8_t *snapshot, struct oat_query_outcome *outcome, uint64_t *facts)
{
	const struct oat_layout *layout = &walk->stream->layout;

	if (walk->counts.faults != query->counts.faults)
		return walk->last_fault;
	if (walk->row.is_gap)
		return OAT_QUERY_REPORTS_LOST;
	for (uint32_t i = 0; i < layout->counter_count; i++)
		outcome->sums.raw[i] = walk->sums.raw[i] +
				       oat_field_delta(&layout->fields[i], walk->row.before, snapshot) - query->sums[i];
	facts[OAT_FACT_INTERVALS] = walk->counts.own - query->counts.own + 2;
	facts[OAT_FACT_DISJOINT] = walk->counts.foreign != query->counts.foreign;
	facts[OAT_FACT_BRIDGED] |= walk->counts.bridged != query->counts.bridged;
	return OAT_QUERY_SOUND;
}

static void note_facts(const struct oat_walk *walk, const struct oat_open_query *query, const uint8_t *first,
		       const uint8_t *second, uint64_t *facts)
{
	const struct oat_snapshot_layout *layout = walk->layout;

	memset(facts, 0, OAT_QUERY_FACTS * sizeof *facts);
	facts[OAT_FACT_TIMESTAMP] = oat_field_read(layout->raw, first) & oat_mask(layout->raw[OAT_TIME].bits);
	facts[OAT_FACT_INTERVALS] = 1;
	facts[OAT_FACT_CONTEXT] = context_of(walk, first);
	if (layout->rpstat_at >= 0) {
		facts[OAT_FACT_BEGIN_RPSTAT] = oat_load32(first + layout->rpstat_at);
		facts[OAT_FACT_END_RPSTAT] = oat_load32(second + layout->rpstat_at);
	}
	if (layout->rule != OAT_BY_SNAPSHOTS) {
		facts[OAT_FACT_BRIDGED] = query->is_bridged || walk->row.is_bridged;
		facts[OAT_FACT_BEGIN_ID] = query->next_id;
		facts[OAT_FACT_END_ID] = oat_load32(walk->row.after + layout->id_at);
	}
}

static enum oat_query_failure sum(struct oat_accumulator *accumulator, struct oat_open_query *query,
				  const struct oat_query_event *event, struct oat_query_outcome *outcome)
{
	const struct oat_walk *walk = &accumulator->walk;
	const struct oat_snapshot_layout *layout = walk->layout;
	const uint8_t *first = snapshot_of(accumulator, query), *second = event->snapshot;
	bool is_split = walked(accumulator) && walk->counts.own + walk->counts.foreign != query->rows_before;
	uint64_t *facts = outcome->sums.raw + layout->delta_count;

	if (event->ticks < query->ticks)
		return OAT_QUERY_OUT_OF_ORDER;
	if (layout->rule == OAT_BY_OWN_REPORTS && context_of(walk, first) != context_of(walk, second))
		return OAT_QUERY_OTHER_CONTEXT;
	if (!is_split && event->ticks - query->ticks > walk->stream->longest_interval)
		return OAT_QUERY_TOO_LONG;
	for (uint32_t i = is_split ? walked(accumulator) : 0; i < layout->delta_count; i++)
		outcome->sums.raw[i] = oat_field_delta(&layout->raw[i], first, second);
	outcome->sums.raw[OAT_TIME] = event->ticks - query->ticks;
	note_facts(walk, query, first, second, facts);
	enum oat_query_failure failure = is_split ? sum_across(walk, query, second, outcome, facts) : OAT_QUERY_SOUND;

	/* The counters are exact across a lost report, but it may have been that of a context switch. */
	uint32_t if_bridged = OATRACE_FLAG_BRIDGED | (layout->rule == OAT_BY_OWN_REPORTS ? OATRACE_FLAG_ESTIMATE : 0u);

	if (!failure)
		outcome->flags = (facts[OAT_FACT_DISJOINT] ? OATRACE_FLAG_DISJOINT : 0u) |
				 (facts[OAT_FACT_BRIDGED] ? if_bridged : 0u);
	return failure;
}

static void end(struct oat_accumulator *accumulator, struct oat_open_query *query, const struct oat_query_event *event,
		struct oat_query_outcome *outcome)
{
	if (query->is_open) {
		describe(accumulator, query, outcome);
	} else {
		*outcome = (struct oat_query_outcome){ .number = event->number,
						       .failure = OAT_QUERY_NOT_IN_FILE,
						       .flags = OATRACE_FLAG_GAP,
						       .begin_ticks = oatrace_integer_cell(event->begin_ticks) };
	}
	outcome->end_ticks = oatrace_integer_cell(event->ticks);
	outcome->end_ticks.known = is_legible(event->failure);
	if (!outcome->failure)
		outcome->failure = event->failure ? event->failure : sum(accumulator, query, event, outcome);
}

void oat_accumulator_take(struct oat_accumulator *accumulator, struct oat_query_event *event,
			  struct oat_query_outcome *outcome)
{
	struct oat_open_query *query = accumulator->slots.items[event->slot];
	bool is_walked = walked(accumulator) && event->step != OAT_QUERY_CANCEL && !event->failure;

	if (is_walked)
		event->failure = fault_at(&accumulator->walk, event);
	if (event->step == OAT_QUERY_BEGIN) {
		*query = (struct oat_open_query){
			.is_open = true, .failure = event->failure, .number = event->number, .ticks = event->ticks
		};
		memcpy(snapshot_of(accumulator, query), event->snapshot, accumulator->walk.layout->size);
		if (is_walked && !event->failure)
			note_totals(&accumulator->walk, query, event->snapshot);
	}
	if (query->is_open)
		event->begin_ticks = query->ticks;
	if (event->step == OAT_QUERY_END)
		end(accumulator, query, event, outcome);
	query->is_open = event->step == OAT_QUERY_BEGIN;
}

bool oat_accumulator_evict(struct oat_accumulator *accumulator, uint32_t slot, uint64_t spared,
			   struct oat_query_outcome *outcome)
{
	struct oat_open_query *query = accumulator->slots.items[slot];

	if (!query || !query->is_open || query->number == spared)
		return false;
	describe(accumulator, query, outcome);
	outcome->failure = OAT_QUERY_NOT_IN_FILE;
	return true;
}

bool oat_query_event_cut(struct oat_query_event *event, uint64_t from, uint64_t to)
{
	if (event->begin_ticks < from || event->begin_ticks >= to)
		return false;
	if (event->ticks >= to) {
		event->step = OAT_QUERY_CANCEL;
		event->ticks = to - 1;
	}
	return true;
}

struct oatrace_cell oat_query_time(const struct oat_stream *stream, uint64_t origin, struct oatrace_cell ticks)
{
	ticks.integer = oat_ticks_to_ns(stream, ticks.integer - OAT_MIN(origin, ticks.integer));
	return ticks;
}
