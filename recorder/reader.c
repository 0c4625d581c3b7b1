#include "recorder/reader.h"

#include <errno.h>
#include <stdlib.h>

#define LONGEST_NAP (50 * OAT_MS)
enum { SMALLEST_READ = 64 << 10, LARGEST_READ = 512 << 10 };

/* A hung unit can answer every read with a status. */
enum { MOST_STATUSES_IN_A_ROW = 1024 };

enum { READS_AFTER_A_FAILURE = 3 };

/* Counting empty reads as well as time tells a silent stream from a recorder that was itself held up. */
enum { EMPTY_READS_OF_A_SILENCE = 8 };

/* A reader that has fallen behind its schedule skips this many naps at most. */
enum { MOST_NAPS_OWED = 4 };

struct oat_tap {
	struct oat_source *source;
	bool was_restarted, is_silent;
	uint64_t heard_at; /* MONOTONIC */
	unsigned empty_reads, statuses, failures;
};

size_t oat_stream_reader_buffer_size(const struct oat_plan *plan, uint32_t pass)
{
	uint64_t size = SMALLEST_READ;

	for (size_t i = 0; i < plan->sources.count; i++) {
		const struct oat_stream *stream = plan->sources.items[i].stream;

		if (stream->pass == pass)
			size = OAT_MAX(size, oat_scale(oat_stream_rate(stream), 2 * LONGEST_NAP, OAT_NS_PER_S));
	}
	return (size_t)OAT_MIN(size, (uint64_t)LARGEST_READ);
}

static void give_up(struct oat_stream_reader *reader, struct oat_tap *tap, const struct oatrace_error *fault)
{
	tap->source->is_dead = true;
	oat_journal_fault(reader->journal, fault);
	if (reader->tap_count > 1)
		oat_journal_add(reader->journal, OAT_TO_USER, "the %s unit of %s is no longer recorded",
				tap->source->stream->unit, tap->source->oa.gpu->device.pci_address);
}

/* A suspend or a GPU reset can leave the unit switched off, and opening is what checks i915 for a wedge. */
static void restart(struct oat_stream_reader *reader, struct oat_tap *tap)
{
	struct oat_oa *oa = &tap->source->oa;
	struct oatrace_error fault;

	tap->was_restarted = true;
	oat_oa_close(oa);
	if (oat_oa_open(oa, NULL, &fault) != OATRACE_OK || oat_oa_enable(oa, &fault) != OATRACE_OK)
		give_up(reader, tap, &fault);
}

static void break_silence(struct oat_stream_reader *reader, struct oat_tap *tap)
{
	const struct oat_oa *oa = &tap->source->oa;
	uint64_t now = oat_now(CLOCK_MONOTONIC),
		 patience = 4 * oat_source_period_ns(tap->source) + 2 * oa->request.poll_period_ns + OAT_NS_PER_S;

	if (++tap->empty_reads < EMPTY_READS_OF_A_SILENCE || now - tap->heard_at < patience)
		return;
	if (!tap->is_silent)
		oat_journal_add(
			reader->journal, OAT_TO_BOTH,
			"no report has come from the %s unit of %s for %s, so its stream is being restarted; the "
			"GPU may be hung, see dmesg",
			tap->source->stream->unit, oa->gpu->device.pci_address,
			oatrace_time_phrase(now - tap->heard_at).text);
	tap->is_silent = true;
	tap->heard_at = now;
	tap->empty_reads = 0;
	restart(reader, tap);
}

/*
 * One read, and true if more seems to be waiting. While no buffer is free this waits, so the kernel's buffer fills and
 * the kernel itself reports what is lost. Reading on until there is nothing would never end on a fast stream.
 */
static bool read_once(struct oat_stream_reader *reader, struct oat_tap *tap)
{
	const struct oat_oa *oa = &tap->source->oa;
	struct oat_item *item = tap->source->is_dead ? NULL : oat_queue_buffer(reader->queue);
	struct oatrace_error fault;

	if (!item) {
		if (!tap->source->is_dead && oat_no_memory(&fault))
			give_up(reader, tap, &fault);
		return false;
	}
	int read_code = oa->gpu->backend->read(oa->fd, item->bytes, item->size, &item->reading);

	item->cpu_ns = oat_now(CLOCK_BOOTTIME);
	int clock_code = oat_oa_correlate(oa, &item->correlation);
	struct oat_reading reading = item->reading;
	bool has_more = reading.size >= item->size / 2;

	item->source = (uint32_t)(tap->source - reader->plan->sources.items);
	item->has_correlation = !clock_code;
	item->was_restarted = tap->was_restarted;
	oat_queue_push(reader->queue, item);

	tap->was_restarted = false;
	tap->statuses = reading.has_status ? tap->statuses + 1 : 0;
	if (reading.size) {
		tap->heard_at = oat_now(CLOCK_MONOTONIC);
		tap->empty_reads = 0;
		tap->is_silent = false;
	}
	has_more |= reading.has_status && tap->statuses < MOST_STATUSES_IN_A_ROW;

	/* What a lost GPU still has in its buffer is worth having, and some of it may have come after this read. */
	tap->failures = read_code || oat_gpu_is_lost(clock_code) ? tap->failures + 1 : 0;
	has_more |= tap->failures && tap->failures <= READS_AFTER_A_FAILURE;
	if (tap->failures && !has_more) {
		oat_gpu_fail(oa->gpu, read_code ?: clock_code, read_code ? "read its reports" : "read its clock",
			     &fault);
		give_up(reader, tap, &fault);
		return false;
	}
	if (!reading.size && !has_more)
		break_silence(reader, tap);
	return has_more;
}

/* Reads each stream in turn, once, and then while any has more, up to about `bytes`. True if there still is more. */
static bool catch_up(struct oat_stream_reader *reader, size_t bytes)
{
	bool has_more = true;

	for (size_t round = 0; has_more && round <= bytes / reader->queue->buffer_size; round++) {
		has_more = false;
		oat_stall_reader_serve(&reader->stalls);
		for (size_t i = 0; i < reader->tap_count; i++)
			has_more |= read_once(reader, &reader->taps[i]);
	}
	return has_more;
}

static bool any_is_alive(const struct oat_stream_reader *reader)
{
	bool is_alive = reader->stalls.alive;

	for (size_t i = 0; i < reader->tap_count; i++)
		is_alive |= !reader->taps[i].source->is_dead;
	return is_alive;
}

struct pace {
	uint64_t nap;	   /* between reads: an eighth of what the kernel's buffer holds, at most */
	uint64_t lead_in;  /* until every stream has made a report */
	uint64_t lead_out; /* until the report that closes this moment can be read */
	size_t kernel_buffer;
};

/* The kernel releases a report once the next has begun, and only when its timer looks. */
static struct pace pace_of(const struct oat_stream_reader *reader)
{
	struct pace pace = { .nap = OAT_MIN(LONGEST_NAP, reader->correlation_period_ns),
			     .lead_out = reader->stalls.tap_count ? OAT_STALL_DELAY : 0,
			     .kernel_buffer = OAT_KERNEL_BUFFER };

	for (size_t i = 0; i < reader->tap_count; i++) {
		const struct oat_source *source = reader->taps[i].source;
		const struct oat_oa_request *request = &source->oa.request;
		uint64_t period = oat_source_period_ns(source), rate = oat_stream_rate(source->stream) + 1;
		uint64_t poll = OAT_MAX(request->poll_period_ns, (uint64_t)OAT_KERNEL_POLL_NS);

		pace.nap = OAT_MIN(pace.nap, oat_scale(OAT_KERNEL_BUFFER / 8, OAT_NS_PER_S, rate));
		pace.lead_in = OAT_MAX(pace.lead_in, period + period / 64);
		pace.lead_out = OAT_MAX(pace.lead_out, 2 * period + poll + OAT_MS);
		pace.kernel_buffer = OAT_MAX(pace.kernel_buffer, request->buffer_size);
	}
	return pace;
}

/* Reads until MONOTONIC reaches `end`, or until a stop. */
static void read_until(struct oat_stream_reader *reader, const struct pace *pace, uint64_t end)
{
	uint64_t now = oat_now(CLOCK_MONOTONIC), due = now, released_at = now;

	for (; now < end && !reader->stops && any_is_alive(reader); now = oat_now(CLOCK_MONOTONIC)) {
		bool has_more = catch_up(reader, 0);

		/* What waits for us to catch up must not wait for ever on a stream that is too fast. */
		if (!has_more || now - released_at > OAT_NS_PER_S) {
			oat_queue_release(reader->queue);
			released_at = now;
		}
		if (has_more)
			continue;
		now = oat_now(CLOCK_MONOTONIC);
		due = OAT_MIN(OAT_MAX(due + pace->nap, now - OAT_MIN(now, MOST_NAPS_OWED * pace->nap)), end);
		if (due > now)
			oat_stall_reader_wait(&reader->stalls, reader->bell, due - now);
	}
}

/* Naps are counted as well as time, so that this ends even on a clock that stands still. */
static void drain(struct oat_stream_reader *reader, const struct pace *pace)
{
	/* What was already waiting does not show that the stream still lives. */
	catch_up(reader, pace->kernel_buffer);
	uint64_t start = oat_now(CLOCK_MONOTONIC), left = pace->lead_out;

	if (left > 2 * OAT_NS_PER_S && any_is_alive(reader))
		oat_journal_add(reader->journal, OAT_TO_USER,
				"waiting %s for the last report; stop again to do without",
				oatrace_time_phrase(left).text);
	while (left && reader->stops < 2 && any_is_alive(reader)) {
		uint64_t nap = OAT_MIN(left, pace->nap);

		if (!oat_stall_reader_wait(&reader->stalls, reader->bell, nap))
			left = oat_now(CLOCK_MONOTONIC) - start < pace->lead_out ? left - nap : 0;
		if (left)
			catch_up(reader, pace->kernel_buffer);
	}
	catch_up(reader, pace->kernel_buffer + pace->kernel_buffer / 8);
	oat_stall_reader_drain(&reader->stalls);

	/* The last report is missing, perhaps because the GPU was wedged too recently for the silence to tell. */
	for (size_t i = 0; !left && i < reader->tap_count; i++) {
		if (!reader->taps[i].source->is_dead && reader->taps[i].heard_at < start)
			restart(reader, &reader->taps[i]);
	}
}

static void *run(void *user)
{
	struct oat_stream_reader *reader = user;
	struct pace pace = pace_of(reader);
	uint64_t start = oat_now(CLOCK_MONOTONIC) + pace.lead_in;

	read_until(reader, &pace, start);
	reader->is_covering = true;
	oat_bell_ring(reader->journal->bell);
	read_until(reader, &pace, start + OAT_MIN(reader->duration_ns ?: UINT64_MAX, UINT64_MAX - start));
	drain(reader, &pace);
	reader->has_ended = true;
	oat_bell_ring(reader->journal->bell);
	return NULL;
}

enum oatrace_status oat_stream_reader_start(struct oat_stream_reader *reader, struct oatrace_error *err)
{
	struct oat_plan *plan = reader->plan;

	OAT_TRY(oat_bell_open(&reader->bell, err));
	reader->taps = calloc(plan->sources.count + 1, sizeof *reader->taps);
	if (!reader->taps)
		return oat_no_memory(err);
	for (size_t i = 0; i < plan->sources.count; i++) {
		struct oat_source *source = &plan->sources.items[i];

		if (source->stream->pass != reader->pass)
			continue;
		OAT_TRY(oat_oa_enable(&source->oa, err));
		reader->taps[reader->tap_count++] = (struct oat_tap){ source, .heard_at = oat_now(CLOCK_MONOTONIC) };
	}
	OAT_TRY(oat_stall_reader_start(&reader->stalls, &plan->stalls, reader->queue, reader->journal, err));
	return oat_thread_start(&reader->thread, "oat-read", run, reader, err);
}

void oat_stream_reader_stop(struct oat_stream_reader *reader)
{
	reader->stops++;
	oat_bell_ring(reader->bell);
}

void oat_stream_reader_join(struct oat_stream_reader *reader)
{
	oat_thread_join(&reader->thread);
	oat_close(&reader->bell);
	oat_stall_reader_free(&reader->stalls);
	free(reader->taps);
	reader->taps = NULL;
}
