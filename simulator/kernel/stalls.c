#include "simulator/kernel/stalls.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

enum {
	RATE_STEP = 251,
	RATE_STEPS = 7,
	WORKER_NS = 5000000,	 /* reads see only what the kernel's worker has found */
	SAFE_NS = 100000000,	 /* at the highest rate, a core's buffer lasts a little longer */
	SERVED_AT_ONCE = 2 << 20 /* bytes of a file of records */
};

bool sim_has_stalls(const struct sim_gpu *gpu)
{
	return gpu->driver == SIM_XE && sim_platform_has_stalls(sim_platform_of(gpu)) && !sim->withholds_stalls;
}

static unsigned core_count(const struct sim_gpu *gpu)
{
	return OAT_MIN(sim_topology_size(&gpu->topology, UINT64_MAX, UINT64_MAX).cores, (unsigned)SIM_STALL_CORES);
}

int sim_stall_query(const struct sim_call *call, struct sim_reply *reply)
{
	if (!sim_has_stalls(call->gpu))
		return -ENODEV;
	sim_put(reply, 8, 1, 8);
	sim_put(reply, 16, SIM_STALL_RECORD, 8);
	sim_put(reply, 24, SIM_STALL_RECORD * SIM_CORE_RECORDS, 8);
	sim_put(reply, 72, RATE_STEPS, 8);
	for (uint64_t step = 1; step <= RATE_STEPS; step++)
		sim_put(reply, reply->size, step * RATE_STEP, 8);
	return 0;
}

enum property { GT = 1, RATE, WAIT_RECORDS, PROPERTIES };

static int read_properties(const struct sim_call *call, uint64_t address, uint64_t values[PROPERTIES])
{
	enum { MOST_LINKS = 5 };
	unsigned links = 0;

	for (const struct sim_link *link; !links || address; address = link->next) {
		if (links++ == MOST_LINKS)
			return -E2BIG;
		if (!(link = sim_user(address)))
			return -EFAULT;
		sim_log("%s stall property %u=%" PRIu64, call->gpu->address, link->id, link->value);
		if (link->name || link->pad || link->second_pad || !link->id || link->id >= PROPERTIES ||
		    (link->id == GT && link->value >= sim_gt_count(call->platform)) ||
		    (link->id == RATE && (link->value < RATE_STEP || link->value / RATE_STEP > RATE_STEPS)))
			return -EINVAL;
		values[link->id] = link->value;
	}
	return values[GT] == SIM_NEVER ? -EINVAL : 0;
}

int sim_stall_open(const struct sim_call *call, uint64_t chain)
{
	uint64_t values[PROPERTIES] = { [GT] = SIM_NEVER, [RATE] = 4 * RATE_STEP, [WAIT_RECORDS] = 1 };
	int result = !sim_has_stalls(call->gpu) ? -ENODEV
		     : sim_paranoid(call->gpu)	? -EACCES
						: read_properties(call, chain, values);

	*call->name = "STALL_OPEN";
	if (result)
		return result;
	/* A media GT has no cores, and so no room for even one record to wait for. */
	if (values[GT])
		return -EINVAL;

	int fd = sim_stream_claim(call->gpu, SIM_STALL_UNIT, 0);

	if (fd < 0)
		return fd;
	if (!values[WAIT_RECORDS] || values[WAIT_RECORDS] > (uint64_t)SIM_CORE_RECORDS * core_count(call->gpu)) {
		sim_stream_give_up(fd);
		return -EINVAL;
	}
	call->gpu->stalls = (struct sim_stall_stream){ .open = true,
						       .cycles = values[RATE] / RATE_STEP * RATE_STEP,
						       .wait_records = values[WAIT_RECORDS] };
	sim->streams_exist = true;
	return fd;
}

void sim_stalls_reap(struct sim_gpu *gpu)
{
	int fd = gpu->stalls.open ? sim_stream_claim(gpu, SIM_STALL_UNIT, O_CLOEXEC) : -1;

	if (fd < 0)
		return;
	sim_stream_give_up(fd);
	gpu->stalls.open = gpu->stalls.enabled = false;
	sim_log("%s STALL_CLOSE gt=0", gpu->address);
}

static bool is_served_from_file(const struct sim_gpu *gpu)
{
	return sim->stall_file.active && sim_index_of(gpu) == sim->main_gpu;
}

uint64_t sim_stalls_safe_ns(const struct sim_gpu *gpu)
{
	const struct sim_stall_stream *stream = &gpu->stalls;

	return stream->enabled && !is_served_from_file(gpu) ? sim_add(stream->read_ns, SAFE_NS) : SIM_NEVER;
}

/* Enabling discards what was not read. Only a read takes back POLLIN. */
static int enable(const struct sim_call *call)
{
	struct sim_stall_stream *stream = &call->gpu->stalls;

	if (stream->enabled)
		return 0;
	uint64_t now = sim_now();

	sim->origin_ns = OAT_MIN(sim->origin_ns, now);
	*stream = (struct sim_stall_stream){
		true, true, stream->cycles, stream->wait_records, now, .read_ns = now, .is_ready = stream->is_ready
	};
	sim_hold_time_for_readers();
	return 0;
}

static int disable(const struct sim_call *call)
{
	call->gpu->stalls.enabled = false;
	sim_hold_time_for_readers();
	return 0;
}

const struct sim_ioctl sim_stall_ioctls[] = { { 0x6900, "STALL_ENABLE", enable },
					      { 0x6901, "STALL_DISABLE", disable },
					      { 0 } };

/* Whether a fault of that kind strikes, or lasts, at any moment from one time up to another. */
static bool is_struck(enum sim_fault_kind kind, uint64_t from_ns, uint64_t to_ns)
{
	bool struck = false;

	for (const struct sim_fault *fault = sim->faults; fault < sim->faults + sim->fault_count; fault++)
		struck |= fault->kind == kind && sim_fault_ns(fault) < to_ns &&
			  sim_add(sim_fault_ns(fault), OAT_MAX(fault->duration_ns, 1)) > from_ns;
	return struck;
}

/* Counts have 8 bits, so an instruction's samples take several records. A full core drops what is new. */
static void add_samples(struct sim_gpu *gpu, unsigned cores, uint8_t instruction, uint64_t stalled, uint64_t active)
{
	struct sim_stall_stream *stream = &gpu->stalls;

	while (stalled || active) {
		struct sim_stall stall = { instruction, (uint8_t)OAT_MIN(stalled, 255), (uint8_t)OAT_MIN(active, 255) };

		for (unsigned core = 0; core < cores; core++) {
			if (stream->written[core] - stream->taken[core] == SIM_CORE_RECORDS)
				stream->dropped |= UINT64_C(1) << core;
			else
				gpu->stall_buffers[core][stream->written[core]++ % SIM_CORE_RECORDS] = stall;
		}
		stalled -= stall.stalled;
		active -= stall.active;
	}
}

/* Each core samples one thread every `cycles`. Shares of running totals are rounded, so that no error adds up. */
static void sample(struct sim_gpu *gpu, unsigned cores, uint64_t from_ns, uint64_t to_ns)
{
	uint64_t signals[2][SIM_SIGNALS], per_sample = gpu->stalls.cycles * 100 << SIM_SIGNAL_SHIFT;

	sim_signals_at(gpu, sim_tick_at(gpu, from_ns), signals[0]);
	sim_signals_at(gpu, sim_tick_at(gpu, to_ns), signals[1]);
	for (size_t i = 0; i < SIM_INSTRUCTIONS; i++) {
		const struct sim_instruction *instruction = &sim_instructions[i];
		uint64_t stalled[2], active[2];

		for (size_t edge = 0; edge < 2; edge++) {
			active[edge] = oat_scale(signals[edge][instruction->stage], instruction->active, per_sample);
			stalled[edge] =
				oat_scale(signals[edge][instruction->stage + 1], instruction->stalled, per_sample);
		}
		add_samples(gpu, cores, (uint8_t)i, stalled[1] - OAT_MIN(stalled[0], stalled[1]),
			    active[1] - OAT_MIN(active[0], active[1]));
	}
}

/* Does what the kernel's worker would have done by now. */
static void catch_up(struct sim_gpu *gpu)
{
	struct sim_stall_stream *stream = &gpu->stalls;
	uint64_t now = OAT_MIN(sim_now(), OAT_MIN(sim_first_fault_ns(SIM_WEDGE), sim_first_fault_ns(SIM_UNPLUG)));
	unsigned cores = core_count(gpu);

	for (uint64_t next; (next = stream->checked_ns + WORKER_NS) <= now; stream->checked_ns = next) {
		bool is_full = true;
		uint64_t waiting = 0;

		for (unsigned core = 0; core < cores; core++)
			is_full &= stream->written[core] - stream->taken[core] == SIM_CORE_RECORDS;
		next = is_full ? now - (now - next) % WORKER_NS : next;
		stream->was_reset |= is_struck(SIM_GT_RESET, stream->checked_ns, next);
		if (is_struck(SIM_STALL_OVERFLOW, stream->checked_ns, next))
			stream->dropped |= oat_mask(cores);
		else if (!is_served_from_file(gpu))
			sample(gpu, cores, is_full ? next - WORKER_NS : stream->checked_ns, next);
		for (unsigned core = 0; core < cores; core++)
			waiting += stream->written[core] - stream->taken[core];
		stream->is_ready |= waiting >= stream->wait_records || stream->was_reset;
	}
}

short sim_stall_events(struct sim_gpu *gpu, short wanted, uint64_t *wake_ns)
{
	struct sim_stall_stream *stream = &gpu->stalls;
	uint64_t now = sim_now();

	if (!(wanted & POLLIN))
		return 0;
	if (!stream->enabled)
		return stream->is_ready ? POLLIN : 0;
	catch_up(gpu);
	*wake_ns = OAT_MIN(*wake_ns, now - (now - stream->checked_ns) % WORKER_NS + WORKER_NS);
	return stream->is_ready || (is_served_from_file(gpu) && !sim->stall_file.ended) ? POLLIN : 0;
}

static size_t serve_file(uint8_t *bytes, size_t size)
{
	struct sim_stall_file *file = &sim->stall_file;
	ssize_t got = file->ended ? 0 : sim_read_file(file->path, bytes, OAT_MIN(size, SERVED_AT_ONCE), file->offset);
	size_t served = got < 0 ? 0 : (size_t)got / SIM_STALL_RECORD * SIM_STALL_RECORD;

	file->offset += served;
	if (!served && !file->ended) {
		file->ended = true;
		sim->replay.interrupt_due |= !sim->replay.active;
	}
	return served;
}

/* Each read starts again at the lowest core, so a small buffer starves the others. */
static size_t serve_cores(struct sim_gpu *gpu, uint8_t *bytes, size_t size)
{
	struct sim_stall_stream *stream = &gpu->stalls;
	size_t served = 0;

	for (unsigned core = 0, cores = core_count(gpu); core < cores && served < size; core++) {
		stream->dropped &= ~(UINT64_C(1) << core);
		for (; stream->taken[core] != stream->written[core] && served < size; served += SIM_STALL_RECORD) {
			struct sim_stall stall = gpu->stall_buffers[core][stream->taken[core]++ % SIM_CORE_RECORDS];

			sim_write_stall_record(bytes + served, sim_platform_of(gpu),
					       &sim_instructions[stall.instruction], stall.stalled, stall.active);
			gpu->stalls_read[stall.instruction].stalled += stall.stalled;
			gpu->stalls_read[stall.instruction].active += stall.active;
		}
	}
	return served;
}

ssize_t sim_stall_read(struct sim_gpu *gpu, uint8_t *bytes, size_t size, bool blocking)
{
	struct sim_stall_stream *stream = &gpu->stalls;
	uint64_t wake_ns = SIM_NEVER;

	size -= size % SIM_STALL_RECORD;
	if (!size || !stream->enabled)
		return -EINVAL;
	if (!sim_stall_events(gpu, POLLIN, &wake_ns) && blocking)
		return -EAGAIN;
	if (!bytes)
		return -EFAULT;
	stream->is_ready = false;
	stream->read_ns = sim_now();
	if (stream->was_reset)
		return -ENODEV;
	stream->has_told = stream->dropped && !stream->has_told;
	if (stream->has_told)
		return -EIO;

	size_t served = serve_cores(gpu, bytes, size);

	if (is_served_from_file(gpu))
		served = serve_file(bytes, size);
	sim_hold_time_for_readers();
	return served ? (ssize_t)served : -EAGAIN;
}

void sim_write_stall_totals(struct oat_buffer *json, const struct sim_gpu *gpu)
{
	const char *between = "";

	oat_buffer_text(json, "[");
	for (size_t i = 0; gpu && i < SIM_INSTRUCTIONS; i++) {
		const struct sim_instruction *instruction = &sim_instructions[i];

		if (!gpu->stalls_read[i].stalled && !gpu->stalls_read[i].active)
			continue;
		oat_buffer_printf(json, "%s{\"offset\": %u, \"%s\": %" PRIu64 ", \"active\": %" PRIu64 "}", between,
				  instruction->address,
				  sim_reason_names[sim_reason_of(sim_platform_of(gpu), instruction)],
				  gpu->stalls_read[i].stalled, gpu->stalls_read[i].active);
		between = ", ";
	}
	oat_buffer_text(json, "]");
}
