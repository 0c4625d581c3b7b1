#include "recorder/store.h"

#include <stdlib.h>

#include "engine/intake.h"
#include "recorder/control.h"
#include "recorder/watch.h"

/* Each flush is followed by a sync, and a kill or a hang may cost a second at most. */
#define FLUSH_PERIOD (500 * OAT_MS)

/* BOOTTIME gains on MONOTONIC only while the machine sleeps. */
#define SHORTEST_SUSPEND (100 * OAT_MS)

struct oat_lane {
	struct oat_store *store;
	uint32_t index;
	struct oat_intake *intake; /* NULL for a source of another pass */
	struct oat_watch watch;
	size_t most_rows, rows; /* of the block under way */
	struct oat_correlation latest;
	bool has_latest, is_latest_stored;
	uint64_t stored_at, block_end_ns;
};

/*
 * A writer writes nothing more once its sink has failed. So a failure is kept from it, and its frames are thrown away
 * instead: the note that says why can then still go into the room that the torn frame has left.
 */
static enum oatrace_status take_frame(void *user, const void *frame, size_t size, struct oatrace_error *err)
{
	struct oat_store *store = user;

	if (store->ring)
		return oat_ring_add(store->ring, frame, size, store->frame_ns, err);
	if (store->write_failure.status == OATRACE_OK)
		oat_destination_write(store->destination, frame, size, &store->write_failure);
	return OATRACE_OK;
}

/* The status of a call on the writer, with the failure that was kept from it. */
static enum oatrace_status checked(const struct oat_store *store, enum oatrace_status status, struct oatrace_error *err)
{
	if (status != OATRACE_OK || store->write_failure.status == OATRACE_OK)
		return status;
	return oat_fail(err, store->write_failure.status, "%s", store->write_failure.message);
}

enum oatrace_status oat_store_open(struct oat_store *store, struct oatrace_error *err)
{
	struct oat_writer_options options = { { take_frame, store }, oat_recording_id(), store->ring != NULL };

	store->lanes = calloc(store->plan->sources.count + 1, sizeof *store->lanes);
	if (!store->lanes)
		return oat_no_memory(err);
	return checked(store, oat_writer_open(&options, &store->plan->metadata, &store->writer, err), err);
}

/* A block ends before the read that brought it, by as much as its last report is behind that read's correlation. */
static enum oatrace_status write_block(struct oat_lane *lane, const struct oat_block *block, struct oatrace_error *err)
{
	struct oat_store *store = lane->store;
	uint64_t read_ns = store->frame_ns, end = OAT_MIN(block->ticks[block->rows], lane->latest.ticks);
	uint64_t age = oat_ticks_to_ns(block->stream, lane->latest.ticks - end);

	store->frame_ns = lane->block_end_ns = OAT_MAX(lane->block_end_ns, read_ns - OAT_MIN(read_ns, age));
	enum oatrace_status status = oat_writer_block(store->writer, lane->index, block, err);

	store->frame_ns = read_ns;
	return status;
}

static enum oatrace_status take_block(void *user, struct oat_block *block, struct oatrace_error *err)
{
	struct oat_lane *lane = user;
	struct oat_store *store = lane->store;

	lane->rows = 0;
	OAT_TRY(checked(store, write_block(lane, block, err), err));
	oat_watch_block(&lane->watch, block);
	oat_trigger_block(store->trigger, lane->index, block);
	if (store->observer.block)
		store->observer.block(store->observer.user, block);
	return OATRACE_OK;
}

static enum oatrace_status store_latest(struct oat_lane *lane, struct oatrace_error *err)
{
	const struct oat_store *store = lane->store;

	if (!lane->has_latest || lane->is_latest_stored)
		return OATRACE_OK;
	lane->is_latest_stored = true;
	lane->stored_at = lane->latest.cpu_ns;
	if (store->observer.correlation)
		store->observer.correlation(store->observer.user, &lane->latest);
	return oat_writer_correlation(store->writer, lane->index, &lane->latest, err);
}

/* Both sides of a jump are stored, so that no time is interpolated across it. */
static enum oatrace_status take_correlation(struct oat_lane *lane, struct oat_correlation *correlation,
					    struct oatrace_error *err)
{
	struct oat_journal *journal = lane->store->journal;
	const struct oat_correlation *before = &lane->latest;
	bool is_first = !lane->has_latest, has_jumped = oat_intake_correlate(lane->intake, correlation);
	int64_t slept =
		(int64_t)(correlation->cpu_ns - before->cpu_ns - (correlation->monotonic_ns - before->monotonic_ns));
	bool has_slept = !is_first && slept > (int64_t)SHORTEST_SUSPEND;

	if (has_slept)
		oat_journal_add(journal, OAT_TO_BOTH, "the machine was suspended for %s, which leaves a gap for %s",
				oatrace_time_phrase((uint64_t)slept).text, lane->watch.subject);
	else if (has_jumped)
		oat_journal_add(journal, OAT_TO_BOTH,
				"the clock of %s jumped against the CPU's, as after a suspend or a GPU reset",
				lane->watch.subject);
	lane->watch.expects_restart |= has_jumped;
	if (has_jumped || has_slept)
		OAT_TRY(store_latest(lane, err));
	lane->latest = *correlation;
	lane->has_latest = true;
	lane->is_latest_stored = false;
	uint64_t period = lane->store->correlation_period_ns;
	bool is_due = correlation->cpu_ns - lane->stored_at >= period - period / 16;

	return is_first || has_jumped || has_slept || is_due ? store_latest(lane, err) : OATRACE_OK;
}

static enum oatrace_status take_reports(struct oat_lane *lane, const struct oat_piece *piece, struct oatrace_error *err)
{
	for (size_t done = 0, count; done < piece->count; done += count) {
		count = OAT_MIN(piece->count - done, lane->most_rows - lane->rows);
		OAT_TRY(oat_intake_reports(lane->intake, piece->reports + done * piece->stride, piece->stride, count,
					   err));
		lane->rows += count;
		if (lane->rows >= lane->most_rows)
			OAT_TRY(oat_intake_flush(lane->intake, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status take_read(struct oat_store *store, struct oat_item *item, struct oatrace_error *err)
{
	const struct oat_source *source = &store->plan->sources.items[item->source];
	const struct oat_reading *reading = &item->reading;
	struct oat_lane *lane = &store->lanes[item->source];
	struct oat_piece piece;

	if (item->was_restarted)
		oat_intake_interrupt(lane->intake);
	if (item->has_correlation)
		OAT_TRY(take_correlation(lane, &item->correlation, err));
	if (reading->size || reading->has_status)
		OAT_TRY(oat_intake_read(lane->intake, item->cpu_ns, err));
	if (reading->has_status)
		OAT_TRY(oat_intake_status(lane->intake, reading->status, err));
	for (size_t at = 0, used; at < reading->size; at += used) {
		used = source->oa.gpu->backend->split(item->bytes + at, reading->size - at, source->stream->layout.size,
						      &piece);
		if (!used)
			return oat_fail(err, OATRACE_ERR_DEVICE,
					"%s gave something other than %s reports; check --platform",
					lane->watch.subject, source->stream->layout.name);
		OAT_TRY(piece.is_status ? oat_intake_status(lane->intake, piece.status, err)
					: take_reports(lane, &piece, err));
	}
	return OATRACE_OK;
}

/* A read of the pipe can end inside a message, whose beginning is then kept for the next. */
static enum oatrace_status take_markers(struct oat_store *store, const struct oat_item *item, struct oatrace_error *err)
{
	struct oat_buffer *pending = &store->marker_bytes;
	struct oat_message message;
	size_t at = 0, used = 1;

	oat_buffer_add(pending, item->bytes, item->size);
	if (pending->failed)
		return oat_no_memory(err);
	for (; used; at += used) {
		if (oat_message_parse((const uint8_t *)pending->bytes + at, pending->size - at, &message, &used) !=
			    OAT_PARSED ||
		    message.kind > OAT_MESSAGE_END)
			continue;
		struct oat_marker marker = { message.cpu_ns, (enum oat_marker_kind)message.kind, message.pid,
					     message.thread, message.name };

		OAT_TRY(oat_writer_marker(store->writer, store->pass, &marker, err));
		store->markers++;
	}
	pending->size -= at;
	memmove(pending->bytes, pending->bytes + at, pending->size);
	return OATRACE_OK;
}

static enum oatrace_status write_notes(struct oat_store *store, struct oatrace_error *err)
{
	for (struct oat_remark entry; oat_journal_take(store->journal, OAT_TO_FILE, &entry);)
		OAT_TRY(oat_writer_note(store->writer, entry.cpu_ns, entry.text, err));
	return oat_writer_flush(store->writer, err);
}

/* The live counters are those of the first stream that has any. */
static void publish(struct oat_store *store)
{
	struct oatrace_record_progress progress = store->earlier;

	progress.bytes = store->ring ? store->ring->bytes : (uint64_t)store->destination->size;
	progress.markers = store->markers;
	progress.stall_records = store->stalls.records;
	progress.stall_drops = store->stalls.drops;
	progress.counter_count = 0;
	for (size_t i = 0; i < store->plan->sources.count; i++) {
		struct oat_watch *watch = &store->lanes[i].watch;

		if (!store->lanes[i].intake)
			continue;
		progress.reports += watch->tally.reports;
		progress.losses += watch->tally.reports_lost + watch->tally.buffers_lost;
		progress.gap_ns = OAT_MAX(progress.gap_ns,
					  store->earlier.gap_ns + oat_ticks_to_ns(watch->stream, watch->gap_ticks));
		if (!progress.counter_count)
			progress.counter_count = oat_watch_read(watch, progress.counters);
	}
	pthread_mutex_lock(&store->lock);
	store->progress = progress;
	pthread_mutex_unlock(&store->lock);
}

/* With `is_final`, what has been written is complete in itself, up to the latest correlation. */
static enum oatrace_status flush(struct oat_store *store, bool is_final, struct oatrace_error *err)
{
	for (struct oat_lane *lane = store->lanes; lane < store->lanes + store->plan->sources.count; lane++) {
		if (lane->intake)
			OAT_TRY(oat_intake_flush(lane->intake, err));
		if (lane->intake && is_final)
			OAT_TRY(store_latest(lane, err));
	}
	OAT_TRY(checked(store, oat_stall_store_flush(&store->stalls, err), err));
	OAT_TRY(checked(store, write_notes(store, err), err));
	publish(store);
	return store->ring ? OATRACE_OK : oat_destination_sync(store->destination, err);
}

static enum oatrace_status take(struct oat_store *store, struct oat_item *item, struct oatrace_error *err)
{
	if (item->kind == OAT_ITEM_MARKERS)
		return take_markers(store, item, err);
	if (item->kind == OAT_ITEM_DUMP)
		return flush(store, true, err);
	if (item->kind == OAT_ITEM_PROCESSES)
		return oat_writer_processes(store->writer, store->pass,
					    &(struct oat_process_sample){ item->cpu_ns,
									  (const struct oat_client *)item->bytes,
									  item->client_count },
					    err);
	store->frame_ns = OAT_MAX(store->frame_ns, item->cpu_ns);
	OAT_TRY(item->kind == OAT_ITEM_STALLS ? oat_stall_store_take(&store->stalls, item, err)
					      : take_read(store, item, err));
	store->flushed_at = store->flushed_at ?: item->cpu_ns;
	if (item->cpu_ns - store->flushed_at < FLUSH_PERIOD - FLUSH_PERIOD / 16)
		return OATRACE_OK;
	store->flushed_at = item->cpu_ns;
	return flush(store, false, err);
}

static void fail(struct oat_store *store, const struct oatrace_error *fault)
{
	oat_journal_fault(store->journal, fault);
	store->has_failed = true;
	oat_bell_ring(store->journal->bell);
}

static void dump_if_triggered(struct oat_store *store)
{
	struct oatrace_error fault;

	if (!oat_trigger_take(store->trigger))
		return;
	if (!store->has_failed && flush(store, true, &fault) != OATRACE_OK)
		fail(store, &fault);
	oat_ring_dump(store->ring, -1);
}

/* A stream that died or never recovered ends in a gap, so that its coverage is that of the whole capture. */
static enum oatrace_status flush_last(struct oat_store *store, struct oatrace_error *err)
{
	for (size_t i = 0; i < store->plan->sources.count; i++) {
		struct oat_intake *intake = store->lanes[i].intake;

		if (intake && (store->plan->sources.items[i].is_dead || oat_intake_is_in_gap(intake)))
			OAT_TRY(oat_intake_abandon(intake, store->frame_ns, err));
	}
	return flush(store, true, err);
}

static void *run(void *user)
{
	struct oat_store *store = user;
	struct oatrace_error fault;

	for (struct oat_item *item; (item = oat_queue_pop(store->queue)); oat_queue_give_back(store->queue, item)) {
		if (!store->has_failed && checked(store, take(store, item, &fault), &fault) != OATRACE_OK)
			fail(store, &fault);
		if (item->kind == OAT_ITEM_DUMP)
			oat_ring_dump(store->ring, item->connection);
		dump_if_triggered(store);
	}

	/* After any failure but one to write, the block under way is still worth having. */
	if (store->write_failure.status == OATRACE_OK && flush_last(store, &fault) != OATRACE_OK && !store->has_failed)
		fail(store, &fault);
	dump_if_triggered(store);
	return NULL;
}

enum oatrace_status oat_store_begin_pass(struct oat_store *store, uint32_t pass, struct oat_queue *queue,
					 struct oatrace_error *err)
{
	store->pass = pass;
	store->queue = queue;
	for (uint32_t i = 0; i < store->plan->sources.count; i++) {
		const struct oat_source *source = &store->plan->sources.items[i];
		struct oat_lane *lane = &store->lanes[i];

		if (source->stream->pass != pass)
			continue;
		*lane = (struct oat_lane){ .store = store, .index = i, .most_rows = SIZE_MAX };

		/* A ring drops whole frames, so each must be a small part of it, even if it does not compress. */
		if (store->ring && store->ring->capacity / 4 / source->stream->layout.size < OAT_BLOCK_ROWS)
			lane->most_rows = (size_t)(store->ring->capacity / 4 / source->stream->layout.size);
		OAT_TRY(oat_watch_init(&lane->watch, source->stream, &source->oa.gpu->device, store->journal, err));
		lane->intake = oat_intake_create(source->stream, &store->pool, take_block, lane);
		if (!lane->intake)
			return oat_no_memory(err);
	}
	OAT_TRY(oat_stall_store_begin_pass(&store->stalls, &store->plan->stalls, pass, store->writer,
					   store->ring ? store->ring->capacity : 0, err));
	return oat_thread_start(&store->thread, "oat-write", run, store, err);
}

void oat_store_end_pass(struct oat_store *store)
{
	oat_thread_join(&store->thread);
	publish(store);
	store->earlier = store->progress;
	oat_stall_store_end_pass(&store->stalls);
	for (struct oat_lane *lane = store->lanes; lane < store->lanes + store->plan->sources.count; lane++) {
		if (lane->intake && oat_journal_result(store->journal, NULL) == OATRACE_OK)
			oat_watch_conclude(&lane->watch);
		oat_watch_free(&lane->watch);
		oat_intake_destroy(lane->intake);
		lane->intake = NULL;
	}
}

void oat_store_finish(struct oat_store *store)
{
	bool is_torn = store->write_failure.status != OATRACE_OK;
	struct oatrace_error fault;

	if (!store->writer)
		return;

	/* What the writer still holds is thrown away first, to leave the room to the notes. An index would be wrong. */
	if (is_torn && oat_writer_flush(store->writer, NULL) == OATRACE_OK && store->destination->is_file)
		store->write_failure.status = OATRACE_OK;
	enum oatrace_status status = checked(store, write_notes(store, &fault), &fault);

	if (status == OATRACE_OK && !is_torn && !store->ring)
		status = oat_store_shaders(store->plan->shaders, store->writer, store->journal, &fault);
	if (status == OATRACE_OK && !is_torn)
		status = checked(store, oat_writer_finish(store->writer, &fault), &fault);
	if (status != OATRACE_OK && !store->has_failed)
		fail(store, &fault);
	publish(store);
}

void oat_store_free(struct oat_store *store)
{
	oat_writer_destroy(store->writer);
	oat_trigger_destroy(store->trigger);
	oat_block_pool_free(&store->pool);
	oat_buffer_free(&store->marker_bytes);
	free(store->lanes);
	pthread_mutex_destroy(&store->lock);
}

void oat_store_progress(struct oat_store *store, struct oatrace_record_progress *progress)
{
	const struct oatrace_record_progress *ours = &store->progress;

	pthread_mutex_lock(&store->lock);
	progress->bytes = ours->bytes;
	progress->reports = ours->reports;
	progress->losses = ours->losses;
	progress->gap_ns = ours->gap_ns;
	progress->markers = ours->markers;
	progress->stall_records = ours->stall_records;
	progress->stall_drops = ours->stall_drops;
	progress->counter_count = ours->counter_count;
	memcpy(progress->counters, ours->counters, sizeof ours->counters);
	pthread_mutex_unlock(&store->lock);
}
