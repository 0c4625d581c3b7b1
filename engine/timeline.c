#include "engine/timeline.h"

/* Times are moved up by whole ranges of a 32-bit timestamp, so that one a little before the first is still positive. */
#define HEADROOM (INT64_C(1) << 40)
#define FARTHEST (INT64_C(1) << 60)

enum { MOST_CLOCKS_PER_TICK = 512, MOST_EVENTS_PER_CLOCK = 2048 };

static int word_at(const struct oat_layout *layout, const char *name)
{
	int field = oat_layout_find(layout, name);

	return field < 0 ? -1 : layout->fields[field].low;
}

void oat_timeline_init(struct oat_timeline *timeline, const struct oat_stream *stream)
{
	*timeline = (struct oat_timeline){
		.stream = stream,
		.last = timeline->held,
		.id_at = word_at(&stream->layout, "REPORT_ID"),
		.context_at = word_at(&stream->layout, "CONTEXT_ID"),
		.clock_field = oat_layout_find(&stream->layout, "GPU_CLOCK"),
		.context = OATRACE_CONTEXT_UNKNOWN,
		.offset = HEADROOM,
		.clock_offset = HEADROOM,
		.interrupted = true,
	};
}

static uint64_t timestamp_mask(const struct oat_stream *stream)
{
	return oat_mask(stream->layout.fields[OAT_TIME].bits);
}

/* Of the times that a timestamp can stand for, the one nearest to `guess`. */
static int64_t nearest(const struct oat_stream *stream, uint64_t timestamp, uint64_t offset, int64_t guess)
{
	uint64_t mask = timestamp_mask(stream), ahead = (timestamp + offset - (uint64_t)guess) & mask;

	return guess + (int64_t)ahead - (ahead > mask / 2 ? (int64_t)mask + 1 : 0);
}

static int64_t ticks_between(const struct oat_stream *stream, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t ticks = oat_ns_to_ticks(stream, OAT_MAX(from_ns, to_ns) - OAT_MIN(from_ns, to_ns));

	return (to_ns < from_ns ? -1 : 1) * (int64_t)OAT_MIN(ticks, (uint64_t)FARTHEST);
}

/* Never 0, which stands for a time before the first report. */
static uint64_t in_range(int64_t ticks)
{
	return (uint64_t)OAT_MAX(1, OAT_MIN(ticks, FARTHEST));
}

bool oat_timeline_correlate(struct oat_timeline *timeline, struct oat_correlation *correlation)
{
	const struct oat_stream *stream = timeline->stream;
	uint64_t timestamp = (uint64_t)((oat_u128)correlation->cs_ticks * stream->oa_hz / stream->cs_hz);
	int64_t ticks = (int64_t)((timestamp & timestamp_mask(stream)) + HEADROOM);
	bool jumped = false;

	if (timeline->has_clock) {
		int64_t elapsed = ticks_between(stream, timeline->clock.cpu_ns, correlation->cpu_ns);
		int64_t expected = (int64_t)timeline->clock.ticks + elapsed;

		/* Crystals agree to far better than this; the rest is for a reading that was held up. */
		ticks = nearest(stream, timestamp, timeline->clock_offset, expected);
		jumped =
			__builtin_llabs(ticks - expected) > (int64_t)stream->oa_hz / 4 + __builtin_llabs(elapsed) / 512;
		if (jumped) {
			timeline->has_slept =
				correlation->monotonic_ns &&
				ticks_between(stream, timeline->clock.monotonic_ns, correlation->monotonic_ns) <
					elapsed - (int64_t)stream->oa_hz / 4;
			timeline->restarted_after = timeline->clock.ticks;
			timeline->clock_offset = (uint64_t)expected - timestamp;
			ticks = expected;
		}
	} else if (timeline->started) {
		ticks = nearest(stream, timestamp, timeline->offset, (int64_t)timeline->now);
		timeline->clock_offset = timeline->offset;
	}
	correlation->ticks = in_range(ticks);
	timeline->clock = *correlation;
	timeline->has_clock = true;
	timeline->has_looked = false;
	return jumped;
}

bool oat_timeline_abandon(struct oat_timeline *timeline, uint64_t cpu_ns)
{
	uint64_t ticks = in_range((int64_t)timeline->clock.ticks +
				  ticks_between(timeline->stream, timeline->clock.cpu_ns, cpu_ns));

	if (!timeline->started || !timeline->has_clock || ticks <= timeline->now)
		return false;
	timeline->now = ticks;
	timeline->interrupted = true;
	return true;
}

uint64_t oat_timeline_step(const struct oat_stream *stream, const uint8_t *before, const uint8_t *after)
{
	uint64_t step = oat_field_delta(&stream->layout.fields[OAT_TIME], before, after);

	return step > timestamp_mask(stream) / 2 ? 0 : step;
}

void oat_timeline_begin(struct oat_timeline *timeline, struct oat_block *block)
{
	block->start = timeline->now;
	block->start_context = timeline->context;
	memcpy(block->previous, timeline->last, timeline->stream->layout.size);
}

void oat_timeline_end(struct oat_timeline *timeline, struct oat_block *block)
{
	if (block->rows)
		memcpy(timeline->held, timeline->last, timeline->stream->layout.size);
	timeline->last = timeline->held;
}

bool oat_timeline_status(struct oat_timeline *timeline, struct oat_block *block, uint64_t bits)
{
	/* No status says where reports are missing, and Haswell's comes only once, so spacing tells from now on. */
	timeline->reports_were_lost |= (bits & (OAT_REPORT_LOST | OAT_BUFFER_LOST)) != 0;
	timeline->interrupted |= (bits & OAT_BUFFER_LOST) != 0;
	return OAT_PUSH(block->statuses, (struct oat_stamp){ block->rows, bits });
}

static bool add_break(struct oat_block *block, bool is_gap, uint64_t resume)
{
	if (block->breaks.count) {
		struct oat_break *latest = &block->breaks.items[block->breaks.count - 1];

		if (latest->row + latest->rows == block->rows && latest->is_gap == is_gap) {
			latest->rows++;
			latest->resume = resume;
			return true;
		}
	}
	return OAT_PUSH(block->breaks, (struct oat_break){ block->rows, 1, is_gap, resume });
}

static bool clock_has_restarted(const struct oat_timeline *timeline)
{
	return (timeline->offset - timeline->clock_offset) & timestamp_mask(timeline->stream);
}

/* A stale report has old counters too. If the GPU clock ran on as usual, the timestamp alone was set back. */
static bool follows_directly(const struct oat_timeline *timeline, const uint8_t *report)
{
	const struct oat_stream *stream = timeline->stream;

	if (timeline->behind || timeline->clock_field < 0)
		return false;
	uint64_t clocks = oat_field_delta(&stream->layout.fields[timeline->clock_field], timeline->last, report);

	return clocks && clocks / MOST_CLOCKS_PER_TICK <= stream->period && clocks < UINT32_MAX / 64;
}

/* After a reset the clock seems to have leapt, and no counter stands higher than it could have climbed from zero. */
static bool counters_were_reset(const struct oat_timeline *timeline, const uint8_t *report, uint64_t step)
{
	const struct oat_layout *layout = &timeline->stream->layout;
	uint64_t clocks = OAT_MIN(step + 1, (uint64_t)UINT32_MAX) * MOST_CLOCKS_PER_TICK;

	if (timeline->clock_field < 0)
		return false;
	const struct oat_field *clock = &layout->fields[timeline->clock_field];

	if (oat_field_read(clock, report) >= oat_field_read(clock, timeline->last) ||
	    oat_field_delta(clock, timeline->last, report) <= clocks)
		return false;
	for (uint32_t i = OAT_TIME + 1; i < layout->counter_count; i++) {
		if (oat_field_read(&layout->fields[i], report) >
		    clocks * (layout->fields[i].per_eu ? MOST_EVENTS_PER_CLOCK : 1))
			return false;
	}
	return true;
}

static uint64_t timestamp_of(const struct oat_stream *stream, const uint8_t *report)
{
	return oat_field_read(&stream->layout.fields[OAT_TIME], report) & timestamp_mask(stream);
}

static bool fits_new_clock(const struct oat_timeline *timeline, int64_t time)
{
	int64_t slack = (int64_t)timeline->stream->oa_hz;

	return time >= (int64_t)timeline->restarted_after - slack && time <= (int64_t)timeline->clock.ticks + slack;
}

/* A timestamp that stands still through a suspend shows no step, so the gap goes before the first report that can
 * follow it. */
static bool follows_sleep(const struct oat_timeline *timeline, const uint8_t *report)
{
	return timeline->has_slept &&
	       fits_new_clock(timeline, nearest(timeline->stream, timestamp_of(timeline->stream, report),
						timeline->clock_offset, (int64_t)timeline->clock.ticks));
}

/* A gap can outlast a wrap of the timestamp, so the high bits come from the correlations. */
static int64_t locate(struct oat_timeline *timeline, const uint8_t *report, uint64_t timestamp)
{
	const struct oat_stream *stream = timeline->stream;

	if (!timeline->has_looked) {
		timeline->clock_is_ahead = timeline->look_ahead(timeline->user, report, &timeline->distance);
		timeline->has_looked = true;
	}
	int64_t clock = (int64_t)timeline->clock.ticks, now = (int64_t)timeline->now, slack = (int64_t)stream->oa_hz;

	if (!timeline->has_clock && !timeline->started)
		return (int64_t)(timestamp + timeline->offset);
	if (!timeline->clock_is_ahead)
		return nearest(stream, timestamp, timeline->offset, OAT_MAX(now, clock));
	int64_t guess = clock - (int64_t)OAT_MIN(timeline->distance, (uint64_t)(clock - OAT_MIN(clock, now)));
	int64_t time = nearest(stream, timestamp, timeline->clock_offset, guess);

	/* No report is newer than a correlation that was taken after it, and believing one would hide all that follow.
	 */
	if (!clock_has_restarted(timeline))
		return time > clock + slack && timeline->started && !timeline->interrupted ? -1 : time;
	if (!fits_new_clock(timeline, time))
		return nearest(stream, timestamp, timeline->offset,
			       timeline->started ? now : (int64_t)timeline->restarted_after);
	timeline->offset = timeline->clock_offset;
	timeline->has_slept = false;
	return OAT_MAX(time, now);
}

/* Reports from before `now` are kept but not counted, since their time has been dealt with. */
static bool cross_gap(struct oat_timeline *timeline, struct oat_block *block, const uint8_t *report)
{
	const struct oat_stream *stream = timeline->stream;
	uint64_t timestamp = timestamp_of(stream, report);
	int64_t time = locate(timeline, report, timestamp);

	if (time < (int64_t)timeline->now && timeline->started && follows_directly(timeline, report)) {
		time = (int64_t)(timeline->now + OAT_MAX(stream->period, 1u));
		timeline->offset = (uint64_t)time - timestamp;
	}
	timeline->behind = time < (int64_t)timeline->now && timeline->started;
	timeline->now = OAT_MAX(timeline->now, in_range(time));
	if (!timeline->started)
		block->start = timeline->now;
	timeline->started = true;
	timeline->interrupted &= timeline->behind;
	timeline->context = OATRACE_CONTEXT_UNKNOWN;
	return add_break(block, true, timeline->now);
}

/* Where reports are missing, so may be whole laps of the timestamp. */
static bool hides_a_lap(struct oat_timeline *timeline, const uint8_t *report, uint64_t step)
{
	int64_t time = locate(timeline, report, timestamp_of(timeline->stream, report));

	return time > (int64_t)(timeline->now + step);
}

bool oat_timeline_report(struct oat_timeline *timeline, struct oat_block *block, const uint8_t *report)
{
	const struct oat_stream *stream = timeline->stream;
	uint64_t step = oat_field_delta(&stream->layout.fields[OAT_TIME], timeline->last, report);
	bool is_late = stream->period && step > stream->period + stream->period / 8, stored = true;

	if (step <= timestamp_mask(stream) / 2)
		timeline->distance -= OAT_MIN(step, timeline->distance);
	if (!step && timeline->started && !timeline->behind && !memcmp(timeline->last, report, stream->layout.size)) {
		/* A repeated report is an empty interval, and a gap that is due waits for the next. */
	} else if (oat_timeline_is_in_gap(timeline) || step > stream->longest_interval || timeline->now > FARTHEST ||
		   follows_sleep(timeline, report) || counters_were_reset(timeline, report, step) ||
		   (is_late && (clock_has_restarted(timeline) ||
				(timeline->reports_were_lost && hides_a_lap(timeline, report, step))))) {
		stored = cross_gap(timeline, block, report);
	} else {
		timeline->now += step;
		if (timeline->reports_were_lost && (is_late || !stream->period))
			stored = add_break(block, false, 0);
		/* Without a period there is no spacing to go by, so the interval after the status gets the flag. */
		timeline->reports_were_lost &= stream->period != 0;
	}
	timeline->context = oat_next_context(&stream->contexts, timeline->context,
					     timeline->id_at < 0 ? 0 : oat_load32(report + timeline->id_at),
					     timeline->context_at < 0 ? 0 : oat_load32(report + timeline->context_at));
	timeline->last = report;
	block->rows++;
	return stored;
}

size_t oat_timeline_routine(struct oat_timeline *timeline, struct oat_block *block, const uint8_t *reports,
			    size_t stride, size_t count)
{
	const struct oat_stream *stream = timeline->stream;
	const struct oat_field time = stream->layout.fields[OAT_TIME];
	size_t id_at = (size_t)OAT_MAX(timeline->id_at, 0), context_at = (size_t)OAT_MAX(timeline->context_at, 0),
	       taken = 0;
	uint32_t id = oat_load32(timeline->last + id_at), context = oat_load32(timeline->last + context_at);
	uint64_t timestamp = oat_field_read(&time, timeline->last), period = stream->period;
	const struct oat_field clock =
		stream->layout.fields[timeline->clock_field < 0 ? OAT_TIME : timeline->clock_field];
	uint64_t clocks = oat_field_read(&clock, timeline->last);

	if (oat_timeline_is_in_gap(timeline) || timeline->has_slept || !period || period > stream->longest_interval ||
	    timeline->now > FARTHEST)
		return 0;
	for (const uint8_t *report = reports; taken < count; taken++, report += stride) {
		timestamp += period;
		if (((oat_field_read(&time, report) ^ timestamp) & oat_mask(time.bits)) |
		    (oat_load32(report + id_at) ^ id) | (oat_load32(report + context_at) ^ context) |
		    (oat_field_read(&clock, report) < clocks))
			break;
		clocks = oat_field_read(&clock, report);
	}
	if (taken)
		timeline->last = reports + (taken - 1) * stride;
	timeline->now += taken * period;
	timeline->distance -= OAT_MIN(taken * period, timeline->distance);
	block->rows += (uint32_t)taken;
	return taken;
}
