/* What the stand-ins for the C library's functions share. */
#ifndef SIMULATOR_PRELOAD_PRELOAD_H
#define SIMULATOR_PRELOAD_PRELOAD_H

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "simulator/clock.h"

/* Exports a static function under a name of the C library. */
#define SIM_EXPORT(function, name)                                                                                     \
	extern __typeof__(function) sim_export_##name __asm__(#name)                                                   \
		__attribute__((alias(#function), visibility("default")))

/* On the 64-bit machines that Intel's GPUs are found in, NAME and NAME64 are the same function. */
#define SIM_EXPORT_64(function, name)                                                                                  \
	SIM_EXPORT(function, name);                                                                                    \
	SIM_EXPORT(function, name##64)

static inline int sim_fail(int error)
{
	errno = error;
	return -1;
}

/* The path in the tree, in `buffer`, if the simulation has taken this one over; otherwise `path` itself. */
const char *sim_redirect(const char *path, struct sim_path *buffer);
#define SIM_PATH(path) sim_redirect((path), &(struct sim_path){ "" })

/* ppoll() in simulated time, on any descriptors. */
int sim_poll(struct pollfd *fds, nfds_t count, struct sim_timeout timeout, const sigset_t *mask);

/* SIM_NEVER for NULL. */
static inline uint64_t sim_duration_ns(const struct timespec *time)
{
	if (!time || time->tv_sec > (time_t)(INT64_MAX / OAT_NS_PER_S))
		return SIM_NEVER;
	return time->tv_sec < 0 ? 0 : (uint64_t)time->tv_sec * OAT_NS_PER_S + (uint64_t)time->tv_nsec;
}

static inline bool sim_is_valid_time(const struct timespec *time)
{
	return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < (long)OAT_NS_PER_S;
}

/* True if waits cannot be left to the kernel. */
static inline bool sim_time_is_bent(void)
{
	return sim && !sim->clock.plain;
}

/* What this thread has read since it last waited. */
struct sim_last_read {
	const struct sim_file *drained; /* a stream that it read dry, and when */
	uint64_t real_ns;
	bool replayed; /* part of a replay that has more to give */
};

extern __thread struct sim_last_read sim_last_read;

#endif
