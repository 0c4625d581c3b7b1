/* The OA unit. There is no buffer: a stream has a cursor in time, and reports are made as they are read. */
#include "simulator/kernel/streamer.h"

enum { REASON_TIMER = 1 << 19, REASON_SWITCH = 1 << 22, STALE_REPORTS = 4 };
#define INVALID_CONTEXT UINT32_MAX

/* The ticks between which the workload runs. */
struct running {
	uint64_t from, until;
};

static struct running running_ticks(const struct sim_gpu *gpu)
{
	return (struct running){ sim_tick_at(gpu, sim->origin_ns),
				 sim_tick_at(gpu, sim_first_fault_ns(SIM_STOPPED_CLOCK)) };
}

static uint64_t workload_tick(const struct sim_gpu *gpu, struct running running, uint64_t tick)
{
	return gpu->workload.entry + (tick > running.from ? OAT_MIN(tick, running.until) - running.from : 0);
}

uint64_t sim_position_at(const struct sim_gpu *gpu, uint64_t tick)
{
	return workload_tick(gpu, running_ticks(gpu), tick);
}

int sim_signals_at(const struct sim_gpu *gpu, uint64_t tick, uint64_t signals[SIM_SIGNALS])
{
	return sim_workload_sample(&gpu->workload, sim_position_at(gpu, tick), signals);
}

static void count(const struct sim_stream *stream, uint64_t tick, const uint64_t *signals, uint64_t *restrict counters)
{
	const struct sim_program *program = &stream->programs[stream->program_count - 1];

	while (program > stream->programs && program->from_tick > tick)
		program--;
	for (size_t slot = 0; slot < SIM_WIRED; slot++)
		counters[slot] = program->offsets[slot] + sim_wired_count(&program->wiring, slot, signals);
}

void sim_counters_at(const struct sim_gpu *gpu, const struct sim_stream *stream, uint64_t tick,
		     const uint64_t signals[SIM_SIGNALS], uint64_t counters[SIM_SLOTS])
{
	uint64_t resumed = sim_resume_tick(gpu, tick);

	count(stream, tick, signals, counters);
	counters[SIM_TIME] = sim_oa_timestamp(gpu, tick);
	if (resumed == SIM_NEVER)
		return;

	uint64_t signals_then[SIM_SIGNALS], then[SIM_WIRED];

	sim_signals_at(gpu, resumed, signals_then);
	count(stream, resumed, signals_then, then);
	for (size_t slot = 0; slot < SIM_WIRED; slot++)
		counters[slot] -= then[slot];
}

/* What one read needs to know for each of its reports. */
struct source {
	const struct sim_gpu *gpu;
	const struct sim_stream *stream;
	const struct sim_report_rules *rules;
	struct running running;
	uint64_t last_tick;
};

static struct source source_of(const struct sim_gpu *gpu, const struct sim_unit *unit)
{
	uint64_t unplugged = sim_first_fault_ns(SIM_UNPLUG), wedged = sim_first_fault_ns(SIM_WEDGE);

	return (struct source){ gpu, &unit->stream, sim_report_rules(sim_platform_of(gpu), unit->type != SIM_OAG),
				running_ticks(gpu), sim_tick_at(gpu, OAT_MIN(unplugged, wedged)) };
}

struct event {
	uint64_t tick;
	uint32_t reasons;
};

static struct event next_event(const struct source *source, uint64_t after)
{
	const struct sim_stream *stream = source->stream;
	uint64_t timer = SIM_NEVER, change = SIM_NEVER, period = stream->period_ticks;

	if (period)
		timer = after + period - (after - stream->enabled_tick) % period;
	if (source->rules->valid_bit) {
		uint64_t position = workload_tick(source->gpu, source->running, after);

		change = sim_add(after, sim_workload_next_switch(&source->gpu->workload, position) - position);
		change = change > source->running.until || change > INT64_MAX ? SIM_NEVER : change;
	}

	uint64_t tick = OAT_MIN(timer, change);

	return (struct event){ tick > source->last_tick ? SIM_NEVER : tick,
			       (tick == timer ? REASON_TIMER : 0U) | (tick == change ? REASON_SWITCH : 0U) };
}

uint64_t sim_next_report(const struct sim_gpu *gpu, const struct sim_unit *unit, uint64_t tick)
{
	struct source source = source_of(gpu, unit);

	return tick == SIM_NEVER ? tick : next_event(&source, tick).tick;
}

double sim_reports_per_tick(const struct sim_gpu *gpu, const struct sim_unit *unit)
{
	const struct sim_workload *workload = &gpu->workload;
	size_t switches = source_of(gpu, unit).rules->valid_bit ? workload->switch_count : 0;

	return (unit->stream.period_ticks ? 1 / (double)unit->stream.period_ticks : 0) +
	       (double)switches / (double)workload->steps[workload->step_count].start;
}

static void lose_until(struct sim_stream *stream, uint64_t tick)
{
	stream->cursor = OAT_MAX(stream->cursor, tick);
	stream->status |= SIM_STATUS_OVERFLOW;
	sim_totals_break(stream);
}

void sim_reports_check(struct sim_gpu *gpu, struct sim_unit *unit, uint64_t now_ns)
{
	struct sim_stream *stream = &unit->stream;
	uint64_t now = sim_tick_at(gpu, now_ns), last = source_of(gpu, unit).last_tick;
	uint64_t waiting = OAT_MIN(now, last) - OAT_MIN(stream->cursor, OAT_MIN(now, last));
	double rate = sim_reports_per_tick(gpu, unit);

	/* i915 throws the buffer away. On xe the hardware has lapped the reader, who finds what came since. */
	if ((double)waiting * rate >= (double)stream->capacity) {
		uint64_t lap = (uint64_t)((double)stream->capacity / rate);

		lose_until(stream, gpu->driver == SIM_I915 ? now : stream->cursor + waiting / lap * lap);
	}
	for (size_t i = 0; i < sim->fault_count && sim_fault_ns(&sim->faults[i]) <= now_ns; i++) {
		bool once_only = sim_platform_of(gpu)->version == SIM_HASWELL && stream->lost_a_report;

		if (stream->announced >> i & 1)
			continue;
		stream->announced |= UINT64_C(1) << i;
		if (sim->faults[i].kind == SIM_REPORT_LOST && !once_only)
			stream->status |= SIM_STATUS_REPORT_LOST;
		stream->lost_a_report |= sim->faults[i].kind == SIM_REPORT_LOST;
		if (sim->faults[i].kind == SIM_COUNTER_OVERFLOW && gpu->driver == SIM_XE)
			stream->status |= SIM_STATUS_COUNTER_OVERFLOW;
	}
}

/* The cursor has come to a fault. */
static void pass_fault(const struct sim_gpu *gpu, struct sim_stream *stream, struct sim_fault *fault)
{
	uint64_t start = sim_tick_at(gpu, sim_fault_ns(fault));
	uint64_t end = sim_tick_at(gpu, sim_fault_ns(fault) + fault->duration_ns);

	if (fault->kind == SIM_REPORT_LOST) {
		end = OAT_MAX(end, start + 2 * stream->period_ticks);
		stream->cursor = OAT_MAX(stream->cursor, end);
	} else if (fault->kind == SIM_BUFFER_LOST) {
		lose_until(stream, end);
		if (!fault->jumped)
			sim_clock_jump(fault->duration_ns);
		fault->jumped = true;
	} else if (fault->kind == SIM_BACKWARDS) {
		lose_until(stream, OAT_MAX(end, start + 4 * stream->period_ticks * STALE_REPORTS));
		stream->stale_tick = start;
		stream->stale_countdown = 2 * STALE_REPORTS;
	} else if (fault->kind == SIM_SUSPEND) {
		sim_totals_break(stream);
	}
}

/* The index of the first fault ahead of the cursor; *tick is when it strikes. */
static size_t next_fault(const struct sim_gpu *gpu, const struct sim_stream *stream, uint64_t *tick)
{
	size_t i = 0;

	while (i < sim->fault_count && stream->passed >> i & 1)
		i++;
	*tick = i < sim->fault_count ? sim_tick_at(gpu, sim_fault_ns(&sim->faults[i])) : SIM_NEVER;
	return i;
}

static uint32_t report_id(const struct source *source, uint32_t reasons, bool valid)
{
	uint32_t ratio = source->gpu->max_mhz * 3 / 50;
	uint32_t slice = source->rules->slice_ratio ? (ratio & 127) << 25 | ratio >> 7 << 9 : 0;

	return reasons | ratio | slice | (valid ? source->rules->valid_bit : 0);
}

static int row_of(const struct source *source, struct event event, int shown_client)
{
	const struct sim_totals *totals = sim_totals_of(source->stream);

	if (source->rules->latched && !(event.reasons & REASON_SWITCH))
		return totals->open ? totals->row : SIM_ROW_UNKNOWN;
	return shown_client == SIM_IDLE ? SIM_ROW_NONE : shown_client;
}

static void add_to_totals(struct sim_totals *totals, const uint64_t counters[SIM_SLOTS],
			  const uint64_t signals[SIM_SIGNALS], int row, int client)
{
	if (totals->open) {
		totals->intervals[totals->row]++;
		for (size_t slot = 0; slot < SIM_SLOTS; slot++)
			totals->rows[totals->row][slot] += counters[slot] - totals->counters[slot];
		for (size_t slot = 0; totals->client != SIM_IDLE && slot < SIM_SLOTS; slot++)
			totals->clients[totals->client][slot] += counters[slot] - totals->counters[slot];
		for (size_t i = 0; i < SIM_MAX_CLIENTS; i++)
			totals->busy_clocks[i] += (signals[SIG_CLIENT_BUSY + i] - totals->busy[i]) >> SIM_SIGNAL_SHIFT;
	}
	memcpy(totals->counters, counters, sizeof totals->counters);
	memcpy(totals->busy, signals + SIG_CLIENT_BUSY, sizeof totals->busy);
	totals->row = row;
	totals->client = client;
	totals->open = true;
}

/* False if there is no room. Every context that the command creates stands for the scenario's first client. */
static bool emit(const struct source *source, struct sim_stream *stream, struct event event, bool stale,
		 struct sim_output *output)
{
	const struct sim_gpu *gpu = source->gpu;
	const struct sim_report_rules *rules = source->rules;
	uint64_t signals[SIM_SIGNALS], counters[SIM_SLOTS];
	int client = sim_workload_sample(&gpu->workload, workload_tick(gpu, source->running, event.tick), signals);
	bool switched = event.reasons & REASON_SWITCH, foreign = stream->filtered && rules->valid_bit && client != 0;
	bool valid = rules->valid_bit && client != SIM_IDLE && (switched || !rules->latched);
	uint32_t context =
		client == SIM_IDLE ? rules->idle_context : sim_scenarios[sim->scenario].clients[client].context;
	bool marks_invalid = sim_platform_of(gpu)->version < SIM_GEN12 || sim->kernel >= SIM_HAS_GEN12_INVALID_ID;

	if (foreign && !switched && !stream->own_context_ran)
		return true;

	uint8_t *report = sim_output_add(output, SIM_RECORD_SAMPLE, sim_formats[stream->format].size);

	if (!report)
		return false;
	if (!rules->valid_bit || (rules->timer_has_none && !switched))
		context = 0;
	else if (foreign || (!valid && gpu->driver == SIM_I915 && !rules->latched && marks_invalid))
		context = INVALID_CONTEXT;
	stream->own_context_ran = !foreign;
	/* Haswell hides no reports, but stops its counters while others run. */
	if (stream->filtered && !rules->valid_bit)
		sim_own_signals_at(gpu, event.tick, signals);
	sim_counters_at(gpu, stream, event.tick, signals, counters);
	sim_write_report(report, &sim_formats[stream->format], report_id(source, event.reasons, valid), context,
			 counters);

	struct sim_totals *totals = sim_totals_of(stream);

	if (!totals)
		return true;
	if (!totals->reports++)
		totals->first_tick = event.tick;
	if (stale) {
		sim_totals_break(stream);
		return true;
	}
	totals->last_tick = event.tick;
	add_to_totals(totals, counters, signals, row_of(source, event, valid && !foreign ? client : SIM_IDLE), client);
	return true;
}

/* Some reports that were overwritten turn up after newer ones. */
static bool emit_stale(const struct source *source, struct sim_stream *stream, struct sim_output *output)
{
	for (; stream->stale_countdown && stream->stale_countdown <= STALE_REPORTS; stream->stale_countdown--) {
		struct event event = next_event(source, stream->stale_tick);

		if (!emit(source, stream, event, true, output))
			return false;
		stream->stale_tick = event.tick;
	}
	return true;
}

void sim_reports_copy(struct sim_gpu *gpu, struct sim_unit *unit, uint64_t horizon_ns, struct sim_output *output)
{
	struct sim_stream *stream = &unit->stream;
	const struct source source = source_of(gpu, unit);
	uint64_t horizon = sim_tick_at(gpu, horizon_ns), fault_tick;
	size_t fault = next_fault(gpu, stream, &fault_tick);
	struct event event = next_event(&source, stream->cursor);

	while (event.tick <= horizon && !stream->status) {
		if (event.tick >= fault_tick) {
			stream->passed |= UINT64_C(1) << fault;
			pass_fault(gpu, stream, &sim->faults[fault]);
			fault = next_fault(gpu, stream, &fault_tick);
			event = next_event(&source, stream->cursor);
			continue;
		}

		/* The kernel takes a report for complete once the next one has begun. */
		struct event next = next_event(&source, event.tick);

		if (next.tick > horizon || !emit_stale(&source, stream, output) ||
		    !emit(&source, stream, event, false, output))
			return;
		stream->stale_countdown -= stream->stale_countdown > 0;
		stream->cursor = event.tick;
		event = next;
	}
}

void sim_totals_break(const struct sim_stream *stream)
{
	struct sim_totals *totals = sim_totals_of(stream);

	if (totals) {
		totals->gaps += totals->open;
		totals->open = false;
	}
}
