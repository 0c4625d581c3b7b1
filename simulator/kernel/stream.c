#include "simulator/kernel/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "simulator/kernel/replay.h"
#include "simulator/kernel/stalls.h"

/* However large the buffer, time never runs further ahead of a reader than this, well short of a timestamp wrap. */
#define LONGEST_LEAD_NS (20 * OAT_NS_PER_S)

uint8_t *sim_output_add(struct sim_output *output, uint32_t type, size_t size)
{
	const uint32_t header[] = { type, (uint32_t)(SIM_RECORD_HEADER + size) << 16 };
	size_t header_size = output->framed ? sizeof header : 0;
	uint8_t *at = output->at + output->copied;

	if (header_size + size > output->room - output->copied) {
		output->full = true;
		return NULL;
	}
	if (output->framed)
		memcpy(at, header, sizeof header);
	output->copied += header_size + size;
	return at + header_size;
}

/* The last check of the kernel's timer at or before `ns`. */
static uint64_t last_check(const struct sim_stream *stream, uint64_t ns)
{
	return ns - (ns - stream->enabled_ns) % stream->poll_ns;
}

/* From when on a look at the buffer finds as many complete reports as the stream waits for. */
static uint64_t enough_ns(const struct sim_gpu *gpu, const struct sim_unit *unit)
{
	uint64_t tick = unit->stream.cursor;

	for (uint64_t i = 0; i <= unit->stream.wait_reports && tick != SIM_NEVER; i++)
		tick = sim_next_report(gpu, unit, tick);
	return tick == SIM_NEVER ? tick : sim_ns_of(gpu, tick);
}

static void plan_wake(const struct sim_gpu *gpu, struct sim_unit *unit, uint64_t now)
{
	struct sim_stream *stream = &unit->stream;
	uint64_t ns = enough_ns(gpu, unit);

	stream->ready_ns = ns == SIM_NEVER ? ns : sim_add(last_check(stream, OAT_MAX(ns - 1, now)), stream->poll_ns);
}

static bool is_readable_when_disabled(const struct sim_gpu *gpu)
{
	return gpu->driver == SIM_XE && sim->kernel >= SIM_HAS_XE_DISABLED_READ;
}

/* Faster than real time, a reader that merely lost the CPU for a moment must not lose reports as well. */
static bool is_held_for_readers(void)
{
	return sim->clock.speed > 1 && !sim->replay.active;
}

void sim_hold_time_for_readers(void)
{
	uint64_t limit = SIM_NEVER;

	for (struct sim_gpu *gpu = sim->gpus; gpu < sim->gpus + sim->gpu_count; gpu++) {
		limit = OAT_MIN(limit, sim_stalls_safe_ns(gpu));
		for (struct sim_unit *unit = gpu->units; unit < gpu->units + gpu->unit_count; unit++) {
			const struct sim_stream *stream = &unit->stream;

			if (!stream->enabled || !stream->sampled || stream->ready_ns == SIM_NEVER)
				continue;

			uint64_t fill = (uint64_t)(0.75 * (double)stream->capacity / sim_reports_per_tick(gpu, unit));
			uint64_t full_ns = sim_ns_of(gpu, stream->cursor + fill);

			full_ns = OAT_MIN(full_ns, sim_add(stream->ready_ns, LONGEST_LEAD_NS));
			limit = OAT_MIN(limit, OAT_MAX(full_ns, stream->ready_ns));
		}
	}
	if (is_held_for_readers())
		sim_clock_hold_at(limit);
}

/* A stream's descriptor holds a lock on its unit's file, which the kernel drops with the last copy of it. */
int sim_stream_claim(const struct sim_gpu *gpu, unsigned unit, int flags)
{
	int fd = open(sim_stream_path(gpu, unit).text, O_RDONLY | flags);

	if (fd < 0)
		return -errno;
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return fd;
	close(fd);
	return -EBUSY;
}

/* Unlocks first, since a child that another thread forks just now would keep the lock. */
void sim_stream_give_up(int fd)
{
	flock(fd, LOCK_UN);
	close(fd);
}

void sim_streams_reap(void)
{
	for (struct sim_gpu *gpu = sim->gpus; gpu < sim->gpus + sim->gpu_count; gpu++) {
		sim_stalls_reap(gpu);
		for (unsigned i = 0; i < gpu->unit_count; i++) {
			struct sim_stream *stream = &gpu->units[i].stream;
			int fd = stream->open ? sim_stream_claim(gpu, i, O_CLOEXEC) : -1;

			if (fd < 0)
				continue;
			sim_stream_give_up(fd);
			stream->open = stream->enabled = false;
			sim_log("%s CLOSE unit=%u", gpu->address, i);
		}
	}
	sim_hold_time_for_readers();
}

void sim_stream_enable(struct sim_gpu *gpu, struct sim_unit *unit, bool enabled)
{
	struct sim_stream *stream = &unit->stream;

	if (stream->enabled == enabled)
		return;
	/* Time stands still until the real limit is known. */
	if (is_held_for_readers())
		sim_clock_hold_at(0);

	uint64_t now = sim_now();

	stream->enabled = enabled;
	stream->disabled_ns = now;
	if (enabled && sim->origin_ns == SIM_NEVER)
		sim->origin_ns = now;
	if (enabled) {
		stream->enabled_ns = now;
		stream->enabled_tick = stream->cursor = sim_tick_at(gpu, now);
		stream->status = stream->passed = stream->stale_countdown = 0;
		stream->own_context_ran = stream->lost_a_report = false;
		for (size_t i = 0; i < sim->fault_count && sim_fault_ns(&sim->faults[i]) < now; i++)
			stream->passed |= UINT64_C(1) << i;
		stream->announced = stream->passed;
		sim_totals_break(stream);
		plan_wake(gpu, unit, now);
	} else if (is_readable_when_disabled(gpu) && enough_ns(gpu, unit) <= now) {
		stream->ready_ns = OAT_MIN(stream->ready_ns, now);
	}
	sim_hold_time_for_readers();
}

int sim_stream_configure(struct sim_gpu *gpu, struct sim_unit *unit, uint64_t config)
{
	struct sim_stream *stream = &unit->stream;
	struct sim_program program = { .from_tick = sim_tick_at(gpu, sim_now()) };
	const struct sim_program *old = stream->program_count ? &stream->programs[stream->program_count - 1] : NULL;
	int previous = (int)stream->config;
	int result = sim_config_wiring(gpu, config, stream->size, unit->type != SIM_OAG, &program.wiring);
	uint64_t signals[SIM_SIGNALS];

	if (result < 0)
		return result;
	sim_replay_check_config(sim_config_of(gpu, config));
	/* Counters start anywhere, so that they wrap early, and run on across a change of config. */
	sim_signals_at(gpu, program.from_tick, signals);
	for (size_t slot = 0; slot < SIM_WIRED; slot++) {
		uint64_t value = program.wiring.scales[slot] ? sim_hash(gpu->workload.seed, slot) >> 24 : 0;

		if (old)
			value = old->offsets[slot] + sim_wired_count(&old->wiring, slot, signals);
		program.offsets[slot] = value - sim_wired_count(&program.wiring, slot, signals);
	}
	if (stream->program_count == SIM_MAX_PROGRAMS)
		memmove(stream->programs, stream->programs + 1, --stream->program_count * sizeof program);
	stream->programs[stream->program_count++] = program;
	stream->config = (unsigned)config;
	return previous;
}

static void start_totals(const struct sim_gpu *gpu, unsigned unit, struct sim_stream *stream)
{
	stream->totals = sim->keep_totals ? sim->totals_count++ : SIM_MAX_TOTALS;

	struct sim_totals *totals = sim_totals_of(stream);

	if (!totals)
		return;
	*totals = (struct sim_totals){ sim_index_of(gpu), unit, stream->format, stream->size,
				       .period_ticks = stream->period_ticks };
	memcpy(totals->uuid, gpu->configs[stream->config].uuid, sizeof totals->uuid);
}

int sim_stream_open(struct sim_gpu *gpu, const struct sim_stream_request *request)
{
	struct sim_unit *unit = &gpu->units[request->unit];
	int fd = unit->taken ? -EBUSY : sim_stream_claim(gpu, request->unit, request->open_flags);
	int result = request->late_error ? request->late_error : -EINVAL;

	if (fd < 0)
		return fd;
	unit->stream.open = unit->stream.enabled = false;
	if (!request->late_error && request->format && sim_config_of(gpu, request->config) &&
	    sim_replay_accepts(request->format)) {
		unit->stream = (struct sim_stream){ .sampled = request->sampled,
						    .filtered = request->filtered,
						    .format = (unsigned)(request->format - sim_formats),
						    .size = request->size,
						    .period_ticks = request->period_ticks,
						    .poll_ns = request->poll_ns,
						    .buffer_size = request->buffer_size,
						    .capacity = request->buffer_size / request->format->size,
						    .wait_reports = request->wait_reports,
						    .ready_ns = SIM_NEVER };
		result = sim_stream_configure(gpu, unit, request->config);
	}
	if (result < 0) {
		sim_stream_give_up(fd);
		return result;
	}
	unit->stream.open = true;
	sim->streams_exist = true;
	start_totals(gpu, request->unit, &unit->stream);
	sim_stream_enable(gpu, unit, !request->disabled);
	return fd;
}

short sim_stream_events(const struct sim_unit *unit, short wanted, uint64_t *wake_ns)
{
	const struct sim_stream *stream = &unit->stream;
	uint64_t ready_ns = sim->replay.active ? sim_replay_ready_ns() : stream->ready_ns;
	/* Disabling stops the timer, but does not take back a POLLIN that it has raised. */
	bool is_stopped = !stream->enabled && (sim->replay.active || ready_ns > stream->disabled_ns);

	if (is_stopped || !stream->sampled || !(wanted & POLLIN))
		return 0;
	*wake_ns = OAT_MIN(*wake_ns, ready_ns);
	return sim_now() >= ready_ns ? POLLIN : 0;
}

/* Hands the status over in the driver's way, and says whether reports may follow. */
static bool deliver_status(struct sim_stream *stream, struct sim_output *output)
{
	if (!output->framed) {
		stream->read_status = stream->status;
		stream->status = 0;
		return !stream->read_status;
	}
	/* After an overflow i915 restarts the unit, which forgets that it lost a report. */
	if (stream->status & SIM_STATUS_OVERFLOW && sim_output_add(output, SIM_RECORD_BUFFER_LOST, 0))
		stream->status = stream->lost_a_report = false;
	if (stream->status & SIM_STATUS_REPORT_LOST && sim_output_add(output, SIM_RECORD_REPORT_LOST, 0))
		stream->status &= ~(uint64_t)SIM_STATUS_REPORT_LOST;
	return !stream->status;
}

static void copy_live(struct sim_gpu *gpu, struct sim_unit *unit, struct sim_output *output, bool blocking)
{
	struct sim_stream *stream = &unit->stream;
	uint64_t now = stream->enabled ? sim_now() : stream->disabled_ns;
	bool fresh = blocking || (gpu->driver == SIM_XE && sim->kernel >= SIM_HAS_XE_FRESH_READ);

	sim_reports_check(gpu, unit, now);
	while (deliver_status(stream, output)) {
		sim_reports_copy(gpu, unit, fresh ? now : last_check(stream, now), output);
		if (output->copied || !stream->status)
			break;
	}
	stream->read_dry = !output->full && !stream->status && !stream->read_status;
	if (stream->read_dry || (!stream->status && enough_ns(gpu, unit) > now))
		plan_wake(gpu, unit, now);
	else
		stream->ready_ns = OAT_MIN(stream->ready_ns, now);
	sim_hold_time_for_readers();
}

/* A blocking read looks at the buffer itself, and waits for the timer only if it finds too little. */
static bool would_sleep(const struct sim_gpu *gpu, const struct sim_unit *unit)
{
	uint64_t wake_ns = SIM_NEVER;

	return !sim_stream_events(unit, POLLIN, &wake_ns) &&
	       (sim->replay.active || !unit->stream.enabled || enough_ns(gpu, unit) > sim_now());
}

ssize_t sim_stream_read(struct sim_gpu *gpu, struct sim_unit *unit, void *bytes, size_t size, bool blocking)
{
	struct sim_stream *stream = &unit->stream;
	struct sim_output output = { .at = bytes, .room = size, .framed = gpu->driver == SIM_I915 };
	bool readable = stream->enabled || is_readable_when_disabled(gpu);

	if (!stream->sampled || !readable || (blocking && !stream->period_ticks))
		return output.framed ? -EIO : -EINVAL;
	if (blocking && would_sleep(gpu, unit))
		return -EAGAIN;
	if (!bytes)
		return -EFAULT;

	bool timed = stream->totals < SIM_MAX_TOTALS;
	uint64_t cpu_ns = timed ? sim_real_ns(CLOCK_THREAD_CPUTIME_ID) : 0;

	stream->read_status = 0;
	if (sim->replay.active && stream->enabled)
		sim_replay_copy(gpu, stream, &output);
	else if (!sim->replay.active && stream->enabled_tick)
		copy_live(gpu, unit, &output, blocking);
	if (timed)
		sim_totals_of(stream)->cpu_ns += sim_real_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	if (output.copied)
		return (ssize_t)output.copied;
	return output.full ? -ENOSPC : stream->read_status ? -EIO : -EAGAIN;
}
