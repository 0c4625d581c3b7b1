#include "simulator/clock.h"

enum {
	PATIENCE_NS = 2000000000, /* of real time, for which a limit holds */
	LONGEST_SLICE_NS = 10000000,
	HELD_SLICE_NS = 500000,
};

uint64_t sim_real_ns(clockid_t id)
{
	struct timespec now = { 0 };

	SIM_NEXT(clock_gettime)(id, &now);
	return (uint64_t)now.tv_sec * OAT_NS_PER_S + (uint64_t)now.tv_nsec;
}

bool sim_is_simulated_clock(clockid_t id)
{
	return id >= 0 && id <= CLOCK_TAI && sim->clock.starts[id];
}

void sim_clock_start(double speed)
{
	static const clockid_t twins[][2] = { { CLOCK_REALTIME, CLOCK_REALTIME_COARSE },
					      { CLOCK_MONOTONIC, CLOCK_MONOTONIC_COARSE },
					      { CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC_RAW },
					      { CLOCK_BOOTTIME, CLOCK_BOOTTIME },
					      { CLOCK_TAI, CLOCK_TAI } };
	struct sim_clock *clock = &sim->clock;

	for (size_t i = 0; i < OAT_COUNT(twins); i++)
		clock->starts[twins[i][0]] = clock->starts[twins[i][1]] = sim_real_ns(twins[i][0]);
	clock->real_start_ns = clock->starts[CLOCK_MONOTONIC];
	clock->speed = speed;
	clock->limit = clock->wanted_limit = SIM_NEVER;
	clock->plain = speed == 1 && !sim->replay.active;
	for (size_t i = 0; i < sim->fault_count; i++)
		clock->plain &= sim->faults[i].kind != SIM_BUFFER_LOST && sim->faults[i].kind != SIM_SUSPEND;
}

/* The time as it would be without the limit. */
static uint64_t unheld(void)
{
	int64_t offset = sim->clock.offset;

	return (uint64_t)((int64_t)((double)(sim_real_ns(CLOCK_MONOTONIC) - sim->clock.real_start_ns) *
				    sim->clock.speed) +
			  offset);
}

static uint64_t advance_to(uint64_t ns)
{
	uint64_t latest = sim->clock.latest;

	while (latest < ns && !atomic_compare_exchange_weak(&sim->clock.latest, &latest, ns))
		;
	return OAT_MAX(latest, ns);
}

static uint64_t held(uint64_t ns, uint64_t limit)
{
	uint64_t patience = (uint64_t)(PATIENCE_NS * sim->clock.speed);

	return ns <= limit ? ns : ns - limit <= patience ? limit : ns - patience;
}

uint64_t sim_now(void)
{
	/* The limit is read before the offset and written after it, so a new limit never meets an old offset. */
	uint64_t limit = sim->clock.limit;

	return sim->clock.driven ? sim->clock.latest : advance_to(held(unheld(), limit));
}

bool sim_clock_is_held(void)
{
	return sim_now() == sim->clock.limit;
}

/* Forgets the time that was spent waiting at the limit. */
static uint64_t settle(void)
{
	uint64_t free_running = unheld(), now = held(free_running, sim->clock.limit);

	sim->clock.offset -= (int64_t)(free_running - now);
	return now;
}

void sim_clock_hold_at(uint64_t limit_ns)
{
	if (limit_ns == sim->clock.wanted_limit)
		return;

	uint64_t now = settle();

	sim->clock.wanted_limit = limit_ns;
	sim->clock.limit = OAT_MAX(limit_ns, now);
}

void sim_clock_jump(uint64_t duration_ns)
{
	advance_to(settle() + duration_ns);
	sim->clock.limit = sim_add(sim->clock.limit, duration_ns);
	sim->clock.offset += (int64_t)duration_ns;
}

void sim_clock_drive(uint64_t ns)
{
	advance_to(ns);
	sim->clock.driven = true;
}

void sim_clock_release(void)
{
	sim->clock.offset += (int64_t)(sim->clock.latest - unheld());
	sim->clock.driven = false;
}

struct sim_timeout sim_timeout_after(uint64_t duration_ns)
{
	struct sim_timeout timeout = { sim_add(sim_now(), duration_ns), SIM_NEVER };

	/* A replay's clock stands still while nobody reads. */
	if (sim->clock.driven && duration_ns < INT64_MAX)
		timeout.real_deadline_ns =
			sim_real_ns(CLOCK_MONOTONIC) + (uint64_t)((double)duration_ns / sim->clock.speed);
	return timeout;
}

uint64_t sim_timeout_slice(struct sim_timeout timeout)
{
	uint64_t now = sim_now(), real = sim_real_ns(CLOCK_MONOTONIC);

	if (now >= timeout.deadline_ns || real >= timeout.real_deadline_ns)
		return 0;

	double left = (double)(timeout.deadline_ns - now) / sim->clock.speed + 1;
	uint64_t slice = now == sim->clock.limit ? HELD_SLICE_NS : (uint64_t)OAT_MIN(left, LONGEST_SLICE_NS);

	return OAT_MIN(slice, timeout.real_deadline_ns - real);
}

uint64_t sim_fault_ns(const struct sim_fault *fault)
{
	return sim_add(sim->origin_ns, fault->at_ns);
}

uint64_t sim_first_fault_ns(enum sim_fault_kind kind)
{
	for (size_t i = 0; i < sim->fault_count; i++) {
		if (sim->faults[i].kind == kind)
			return sim_fault_ns(&sim->faults[i]);
	}
	return SIM_NEVER;
}

uint64_t sim_cpu_clock(clockid_t id, uint64_t ns)
{
	bool sleeps = id == CLOCK_MONOTONIC || id == CLOCK_MONOTONIC_RAW || id == CLOCK_MONOTONIC_COARSE;
	uint64_t value = sim->clock.starts[id] + ns;

	for (size_t i = 0; !sleeps && i < sim->fault_count; i++) {
		if (sim->faults[i].kind == SIM_SUSPEND && sim_fault_ns(&sim->faults[i]) <= ns)
			value += sim->faults[i].duration_ns;
	}
	return value;
}

static uint64_t drifting_nanohertz(const struct sim_gpu *gpu)
{
	return gpu->oa_hz * (uint64_t)((int64_t)OAT_NS_PER_S + sim->drift_ppb);
}

uint64_t sim_tick_at(const struct sim_gpu *gpu, uint64_t ns)
{
	return ns == SIM_NEVER ? ns : oat_scale(ns, drifting_nanohertz(gpu), OAT_NS_PER_S * OAT_NS_PER_S);
}

uint64_t sim_ns_of(const struct sim_gpu *gpu, uint64_t tick)
{
	return oat_scale_up(tick, OAT_NS_PER_S * OAT_NS_PER_S, drifting_nanohertz(gpu));
}

uint64_t sim_resume_tick(const struct sim_gpu *gpu, uint64_t tick)
{
	for (size_t i = sim->fault_count; i-- > 0;) {
		uint64_t woke = sim->faults[i].kind == SIM_SUSPEND ? sim_tick_at(gpu, sim_fault_ns(&sim->faults[i]))
								   : SIM_NEVER;

		if (woke <= tick)
			return woke;
	}
	return SIM_NEVER;
}

uint64_t sim_oa_timestamp(const struct sim_gpu *gpu, uint64_t tick)
{
	uint64_t resumed = sim_resume_tick(gpu, tick);

	return resumed == SIM_NEVER ? sim->first_timestamp + tick : tick - resumed;
}

uint64_t sim_cs_timestamp(const struct sim_gpu *gpu, uint64_t ns)
{
	const struct sim_replay *replay = &sim->replay;
	uint64_t timestamp = replay->active ? replay->ticks - replay->skew + sim_tick_at(gpu, ns - replay->ticks_ns)
					    : sim_oa_timestamp(gpu, sim_tick_at(gpu, ns));

	return oat_scale(timestamp, gpu->cs_hz, gpu->oa_hz);
}
