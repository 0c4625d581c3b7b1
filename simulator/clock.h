/* Simulated time, in nanoseconds since the simulation began, and every clock that follows from it. */
#ifndef SIMULATOR_CLOCK_H
#define SIMULATOR_CLOCK_H

#include "simulator/state.h"

void sim_clock_start(double speed);

/* These take no lock, and are safe in a signal handler. */
uint64_t sim_now(void);
uint64_t sim_real_ns(clockid_t id);
bool sim_is_simulated_clock(clockid_t id);
uint64_t sim_cpu_clock(clockid_t id, uint64_t ns);
bool sim_clock_is_held(void);

/* These need the lock. Time pauses at a limit, but only for a while: the reader may never come back. */
void sim_clock_hold_at(uint64_t limit_ns);
void sim_clock_jump(uint64_t duration_ns);

/* A replay sets the time itself, and lets it run on at the end. */
void sim_clock_drive(uint64_t ns);
void sim_clock_release(void);

struct sim_timeout {
	uint64_t deadline_ns, real_deadline_ns;
};

/* SIM_NEVER waits for ever. */
struct sim_timeout sim_timeout_after(uint64_t duration_ns);

/* How long to really wait before asking again; 0 once the time is up. */
uint64_t sim_timeout_slice(struct sim_timeout timeout);

/* When a fault strikes, and when the first of a kind does. SIM_NEVER until the origin is known. */
uint64_t sim_fault_ns(const struct sim_fault *fault);
uint64_t sim_first_fault_ns(enum sim_fault_kind kind);

/* The OA clock's ticks since the simulation began. Both keep SIM_NEVER. */
uint64_t sim_tick_at(const struct sim_gpu *gpu, uint64_t ns);
uint64_t sim_ns_of(const struct sim_gpu *gpu, uint64_t tick);

/* When the GPU last woke from a suspend, at or before `tick`; SIM_NEVER if it has not slept. */
uint64_t sim_resume_tick(const struct sim_gpu *gpu, uint64_t tick);

uint64_t sim_oa_timestamp(const struct sim_gpu *gpu, uint64_t tick);
uint64_t sim_cs_timestamp(const struct sim_gpu *gpu, uint64_t ns);

static inline uint64_t sim_add(uint64_t a, uint64_t b)
{
	return a + b < a ? SIM_NEVER : a + b;
}

static inline struct timespec sim_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / OAT_NS_PER_S), (long)(ns % OAT_NS_PER_S) };
}

#endif
