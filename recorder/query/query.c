/* The life of one query. */
#include <inttypes.h>
#include <stdlib.h>

#include "recorder/query/queries.h"

/* A host that never asks for results must still get its snapshots' places back. */
#define UPDATE_PERIOD (50 * OAT_MS)
enum { UPDATE_SNAPSHOTS = 1024 };

enum oatrace_status oatrace_query_create(struct oatrace_queries *queries, uint32_t type, struct oatrace_query **out,
					 struct oatrace_error *err)
{
	struct oat_query_lane *lane;

	*out = NULL;
	OAT_TRY(oat_queries_lane(queries, type, &lane, err));
	struct oatrace_query *query = calloc(1, sizeof *query);

	if (!query)
		return oat_no_memory(err);
	query->lane = lane;
	query->next = queries->all;
	if (query->next)
		query->next->previous = query;
	*out = queries->all = query;
	return OATRACE_OK;
}

/* The slot is free at once, since whatever takes it next comes later in the same order. */
static void close_query(struct oatrace_query *query, enum oat_query_step step)
{
	struct oat_query_lane *lane = query->lane;

	query->end->event.step = step;
	query->end->waiter = query;
	query->state = OAT_QUERY_ENDED;
	lane->free_slots.items[lane->free_slots.count++] = query->end->event.slot;
	lane->open_count--;
	oat_lane_append(lane, query->end);
}

void oatrace_query_delete(struct oatrace_query *query)
{
	if (!query)
		return;
	struct oatrace_queries *queries = query->lane->queries;

	if (query->state == OAT_QUERY_OPEN)
		close_query(query, OAT_QUERY_CANCEL);
	if (query->end)
		query->end->waiter = NULL;
	*(query->previous ? &query->previous->next : &queries->all) = query->next;
	if (query->next)
		query->next->previous = query->previous;
	free(query);
	oat_queries_rest(queries);
}

static void update_if_due(struct oatrace_queries *queries)
{
	if (queries->emitted >= UPDATE_SNAPSHOTS || oat_now(CLOCK_BOOTTIME) - queries->updated_ns >= UPDATE_PERIOD)
		oatrace_queries_update(queries);
}

static enum oatrace_status emit(struct oat_query_lane *lane, struct oat_pending *pending, bool is_end,
				struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;
	const struct oatrace_query_host *host = &queries->options.host;
	const struct oatrace_command place = { .version = queries->oa.gpu->platform->version,
					       .offset = pending->offset,
					       .buffer = pending->buffer };
	struct oatrace_command commands[OAT_MAX_SNAPSHOT_COMMANDS];
	size_t count = oat_snapshot_commands(&lane->type.layout, &place, pending->event.number, is_end, commands);
	uint64_t batch = 0;

	memset(pending->memory, OAT_UNWRITTEN, lane->type.layout.size);
	pending->emitted_ns = oat_now(CLOCK_BOOTTIME);
	enum oatrace_status status = host->emit(host->user, commands, count, &batch);

	if (status != OATRACE_OK)
		return oat_fail(err, status, "the host could not emit the commands of a snapshot");
	pending->batch = batch;
	queries->emitted++;
	return OATRACE_OK;
}

static enum oatrace_status free_the_unit(const struct oat_query_lane *lane, struct oatrace_error *err)
{
	struct oat_query_lane *other = lane->queries->counting;

	if (!oat_lane_uses_oa(lane) || !other || other == lane)
		return OATRACE_OK;
	if (other->open_count)
		return oat_fail(
			err, OATRACE_ERR_BUSY,
			"a query of %s cannot begin while one of %s is open, since the OA unit counts one set at a "
			"time; end that one first",
			lane->stream.set.symbol, other->stream.set.symbol);
	return other->last ? oat_lane_wait(other, other->last, err) : OATRACE_OK;
}

/* Leaves a slot on top of the free ones. */
static enum oatrace_status find_slot(struct oat_query_lane *lane, struct oatrace_error *err)
{
	uint32_t slot = (uint32_t)lane->open_count;

	if (lane->free_slots.count)
		return OATRACE_OK;
	if (slot == OATRACE_MAX_OPEN_QUERIES)
		return oat_fail(err, OATRACE_ERR_LIMIT, "%d queries of %s are open, which is the most; end some first",
				OATRACE_MAX_OPEN_QUERIES, lane->stream.set.symbol);
	if (!OAT_RESERVE(lane->free_slots, slot + 1) || !oat_accumulator_reserve(&lane->accumulator, slot))
		return oat_no_memory(err);
	lane->free_slots.items[lane->free_slots.count++] = slot;
	return OATRACE_OK;
}

static enum oatrace_status emit_begin(struct oat_query_lane *lane, struct oat_pending **begin, struct oat_pending **end,
				      struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;

	OAT_TRY(oat_pending_get(queries, begin, err));
	OAT_TRY(oat_pending_get(queries, end, err));
	if (oat_lane_is_idle(lane))
		OAT_TRY(oat_lane_wake(lane, err));
	OAT_TRY(find_slot(lane, err));
	(*begin)->event = (struct oat_query_event){ .step = OAT_QUERY_BEGIN,
						    .number = queries->begun + 1,
						    .slot = lane->free_slots.items[lane->free_slots.count - 1] };
	return emit(lane, *begin, false, err);
}

enum oatrace_status oatrace_query_begin(struct oatrace_query *query, struct oatrace_error *err)
{
	struct oat_query_lane *lane = query->lane;
	struct oatrace_queries *queries = lane->queries;
	struct oat_pending *begin = NULL, *end = NULL;

	if (query->state == OAT_QUERY_OPEN)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the query has already begun; end it first");
	update_if_due(queries);
	OAT_TRY(free_the_unit(lane, err));
	enum oatrace_status status = emit_begin(lane, &begin, &end, err);

	if (status != OATRACE_OK) {
		oat_pending_put(queries, begin);
		oat_pending_put(queries, end);
		oat_queries_rest(queries);
		return status;
	}
	if (query->end)
		query->end->waiter = NULL;
	begin->begun_ns = end->begun_ns = end->emitted_ns = begin->emitted_ns;
	end->event = begin->event;
	end->batch = begin->batch;
	query->end = end;
	query->state = OAT_QUERY_OPEN;
	queries->begun++;
	lane->free_slots.count--;
	lane->open_count++;
	oat_lane_append(lane, begin);
	return OATRACE_OK;
}

enum oatrace_status oatrace_query_end(struct oatrace_query *query, struct oatrace_error *err)
{
	if (query->state != OAT_QUERY_OPEN)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the query is not open; begin it first");
	update_if_due(query->lane->queries);
	OAT_TRY(emit(query->lane, query->end, true, err));
	close_query(query, OAT_QUERY_END);
	return OATRACE_OK;
}

static enum oatrace_status check_ended(const struct oatrace_query *query, struct oatrace_error *err)
{
	if (query->state >= OAT_QUERY_ENDED)
		return OATRACE_OK;
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "the query has no result; %s it first",
			query->state == OAT_QUERY_OPEN ? "end" : "begin and end");
}

enum oatrace_status oatrace_query_poll(struct oatrace_query *query, bool *is_ready, struct oatrace_error *err)
{
	*is_ready = false;
	OAT_TRY(check_ended(query, err));
	if (query->state == OAT_QUERY_ENDED)
		oatrace_queries_update(query->lane->queries);
	*is_ready = query->state == OAT_QUERY_READY;
	return OATRACE_OK;
}

enum oatrace_status oatrace_query_wait(struct oatrace_query *query, struct oatrace_error *err)
{
	OAT_TRY(check_ended(query, err));
	return query->state == OAT_QUERY_ENDED ? oat_lane_wait(query->lane, query->end, err) : OATRACE_OK;
}

enum oatrace_status oatrace_query_read(struct oatrace_query *query, void *data, size_t size,
				       struct oatrace_query_result *result, struct oatrace_error *err)
{
	struct oat_query_lane *lane = query->lane;
	const struct oat_query_outcome *outcome = &query->outcome;
	bool is_ready;

	if (size < lane->type.data_size)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the data of %s takes %u bytes, and there is room for %zu",
				lane->stream.set.symbol, lane->type.data_size, size);
	OAT_TRY(oatrace_query_poll(query, &is_ready, err));
	if (!is_ready)
		return oat_fail(err, OATRACE_ERR_BUSY, "the query is not ready; poll it, or wait for it");
	const struct oatrace_query_result full = {
		.number = outcome->number,
		.context = outcome->context,
		.start_ns = oat_query_time(&lane->stream, lane->origin, outcome->begin_ticks),
		.end_ns = oat_query_time(&lane->stream, lane->origin, outcome->end_ticks),
		.flags = outcome->flags,
	};

	if (result)
		OAT_TRY(oat_give_info(result, &full, sizeof full, err));
	if (outcome->failure)
		return oat_fail(err, OATRACE_ERR_LOST, "query %" PRIu64 " has no values: %s", outcome->number,
				oat_query_failure_text(outcome->failure));
	oat_query_pack(&lane->type, &outcome->sums, data);
	return OATRACE_OK;
}
