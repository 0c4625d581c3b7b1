/* Snapshots on their way: from a place in one of the host's buffers, through the GPU, to the accumulator. */
#include <poll.h>

#include "recorder/query/queries.h"

enum { BUFFER_BYTES = 64 << 10, POLL_TIMEOUT_MS = 20, MOST_READS = OAT_KERNEL_BUFFER / OAT_QUERY_READ_BYTES + 2 };

/* Reports are read at least this often, for the recording's sake and long before the kernel's buffer fills. */
#define READ_PERIOD (100 * OAT_MS)
/* For the report after a snapshot, on top of a few periods. */
#define PATIENCE (250 * OAT_MS)

static enum oatrace_status add_buffer(struct oatrace_queries *queries, struct oatrace_error *err)
{
	const struct oatrace_query_host *host = &queries->options.host;
	uint32_t size = oat_largest_snapshot(queries->oa.gpu->platform), count = BUFFER_BYTES / size;
	void *buffer, *memory;

	if (!OAT_RESERVE(queries->buffers, queries->buffers.count + 1))
		return oat_no_memory(err);
	enum oatrace_status status = host->create_buffer(host->user, BUFFER_BYTES, &buffer, &memory);

	if (status != OATRACE_OK)
		return oat_fail(err, status, "the host could not create a buffer for snapshots");
	queries->buffers.items[queries->buffers.count++] = buffer;
	struct oat_pending *places = OAT_NEW(&queries->metadata.arena, struct oat_pending, count);

	while (places && count--) {
		places[count] = (struct oat_pending){ .buffer = buffer,
						      .offset = count * size,
						      .memory = (uint8_t *)memory + count * size };
		oat_pending_put(queries, &places[count]);
	}
	return places ? OATRACE_OK : oat_no_memory(err);
}

enum oatrace_status oat_pending_get(struct oatrace_queries *queries, struct oat_pending **out,
				    struct oatrace_error *err)
{
	if (!queries->spare)
		OAT_TRY(add_buffer(queries, err));
	*out = queries->spare;
	queries->spare = queries->spare->next;
	return OATRACE_OK;
}

void oat_pending_put(struct oatrace_queries *queries, struct oat_pending *pending)
{
	if (!pending)
		return;
	pending->next = queries->spare;
	pending->waiter = NULL;
	queries->spare = pending;
}

void oat_lane_append(struct oat_query_lane *lane, struct oat_pending *pending)
{
	pending->next = NULL;
	pending->position = ++lane->appended;
	pending->done_ns = 0;
	*(lane->last ? &lane->last->next : &lane->first) = pending;
	lane->last = pending;
	lane->not_done = lane->not_done ?: pending;
}

/*
 * A timestamp lacks its high bits. The snapshot was taken after it was emitted and before the latest correlation, and
 * of the times that fit, the earliest is right unless its batch was overdue.
 */
static void place(const struct oat_query_lane *lane, const struct oat_pending *pending, struct oat_query_event *event)
{
	const struct oat_stream *stream = &lane->stream;
	const struct oat_field *time = &lane->type.layout.raw[OAT_TIME];
	const struct oat_correlation *clock = &lane->clock;
	uint64_t age = oat_ns_to_ticks(stream, clock->cpu_ns - OAT_MIN(clock->cpu_ns, pending->emitted_ns));

	event->ticks = OAT_MAX(clock->ticks - age, lane->latest_ticks);
	if (event->step == OAT_QUERY_CANCEL)
		return;
	if (pending->begun_ns <= lane->spoiled_ns)
		event->failure = lane->spoiled_by;
	if (event->failure ||
	    !oat_snapshot_is_written(&lane->type.layout, event->snapshot, event->number, event->step == OAT_QUERY_END))
		return;
	uint64_t slack = stream->oa_hz, reach = age + age / 512 + slack;
	uint64_t earliest = (uint64_t)((oat_u128)clock->cs_ticks * stream->oa_hz / stream->cs_hz) - reach;
	uint64_t since = (oat_field_read(time, event->snapshot) - earliest) & oat_mask(time->bits);

	if (since > reach + slack)
		event->failure = OAT_QUERY_CLOCK_JUMPED;
	else
		event->ticks = OAT_MAX(clock->ticks - reach + since, lane->origin);
}

/* False if it is worth waiting for more reports. */
static bool reach(struct oat_query_lane *lane, const struct oat_pending *pending, bool is_drained,
		  struct oat_query_event *event)
{
	uint64_t patience = PATIENCE + 4 * oat_ticks_to_ns(&lane->stream, lane->stream.period);
	struct oatrace_error cause;

	if (oat_accumulator_reach(&lane->accumulator, event))
		return true;
	if (oat_intake_flush(lane->intake, &cause) != OATRACE_OK) {
		oat_lane_fail(lane, &cause);
		event->failure = OAT_QUERY_DEVICE_FAILED;
	}
	if (oat_accumulator_reach(&lane->accumulator, event))
		return true;
	if (lane->accumulator.walk.has_lost_buffer)
		event->failure = OAT_QUERY_BUFFER_LOST;
	else
		event->failure = OAT_QUERY_NO_REPORTS;
	return is_drained && lane->read_ns > pending->done_ns + patience;
}

/* The host's memory may be uncached, so it is read once. */
static bool take_first(struct oat_query_lane *lane, bool is_drained)
{
	struct oat_pending *pending = lane->first;
	struct oat_query_event event = pending->event;
	struct oat_query_outcome unwanted;
	uint8_t snapshot[OAT_MAX_SNAPSHOT];

	event.snapshot = memcpy(snapshot, pending->memory, lane->type.layout.size);
	place(lane, pending, &event);
	if (!reach(lane, pending, is_drained, &event))
		return false;
	oat_accumulator_take(&lane->accumulator, &event, pending->waiter ? &pending->waiter->outcome : &unwanted);
	oat_record_event(lane, &event);
	if (pending->waiter) {
		pending->waiter->state = OAT_QUERY_READY;
		pending->waiter->end = NULL;
	}
	lane->latest_ticks = OAT_MAX(lane->latest_ticks, event.ticks);
	lane->first = pending->next;
	lane->last = lane->first ? lane->last : NULL;
	oat_pending_put(lane->queries, pending);
	return true;
}

/* Whether a batch was still not done when a snapshot's timestamp could already stand for two times. */
static bool is_overdue(const struct oat_query_lane *lane, const struct oat_pending *pending)
{
	uint64_t wrap_ns = oat_ticks_to_ns(&lane->stream, oat_mask(lane->type.layout.raw[OAT_TIME].bits));

	return lane->busy_ns > pending->emitted_ns && lane->busy_ns - pending->emitted_ns > wrap_ns - wrap_ns / 32;
}

/* `known` is a snapshot whose batch is known to be done, or NULL. Whatever was emitted before that one is done too. */
static void find_done(struct oat_query_lane *lane, const struct oat_pending *known, uint64_t now)
{
	const struct oatrace_query_host *host = &lane->queries->options.host;

	for (const struct oat_pending *before = NULL; lane->not_done; lane->not_done = lane->not_done->next) {
		struct oat_pending *pending = lane->not_done;

		if (!known && !(before && before->batch == pending->batch) &&
		    !host->is_done(host->user, pending->batch)) {
			lane->busy_ns = now;
			return;
		}
		if (pending->event.step != OAT_QUERY_CANCEL && is_overdue(lane, pending))
			pending->event.failure = OAT_QUERY_OVERDUE;
		known = known == pending ? NULL : known;
		pending->done_ns = now;
		before = pending;
	}
}

void oat_lane_collect(struct oat_query_lane *lane)
{
	uint64_t now = oat_now(CLOCK_BOOTTIME);

	find_done(lane, NULL, now);
	if (lane->first == lane->not_done && now - OAT_MIN(now, lane->read_ns) < READ_PERIOD)
		return;
	lane->read_ns = now;
	for (int reads = 1;; reads++) {
		bool has_more = oat_lane_read(lane);

		while (lane->first != lane->not_done && take_first(lane, !has_more))
			continue;
		if (!has_more || reads == MOST_READS)
			break;
		find_done(lane, NULL, oat_now(CLOCK_BOOTTIME));
	}
	if (!lane->first)
		oat_walk_on(&lane->accumulator.walk, 0);
	oat_queries_rest(lane->queries);
}

enum oatrace_status oat_lane_wait(struct oat_query_lane *lane, const struct oat_pending *last,
				  struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;
	const struct oatrace_query_host *host = &queries->options.host;
	uint64_t position = last->position;

	find_done(lane, NULL, oat_now(CLOCK_BOOTTIME));
	if (!last->done_ns) {
		enum oatrace_status status = host->wait(host->user, last->batch);

		if (status != OATRACE_OK)
			return oat_fail(err, status, "the host could not finish a batch that holds a snapshot");
		lane->busy_ns = oat_now(CLOCK_BOOTTIME);
		find_done(lane, last, lane->busy_ns);
	}
	for (oatrace_queries_update(queries); lane->first && lane->first->position <= position;
	     oatrace_queries_update(queries))
		poll(&(struct pollfd){ .fd = queries->oa.fd, .events = POLLIN }, 1, POLL_TIMEOUT_MS);
	return OATRACE_OK;
}
