/* Clocks, sleeps and timeouts, in simulated time. */
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "simulator/preload/preload.h"

static int my_clock_gettime(clockid_t id, struct timespec *now)
{
	if (!sim || !sim_is_simulated_clock(id))
		return SIM_NEXT(clock_gettime)(id, now);
	*now = sim_timespec(sim_cpu_clock(id, sim_now()));
	return 0;
}
SIM_EXPORT(my_clock_gettime, clock_gettime);

static int my_gettimeofday(struct timeval *time_of_day, void *zone)
{
	struct timespec now;

	my_clock_gettime(CLOCK_REALTIME, &now);
	if (time_of_day)
		*time_of_day = (struct timeval){ now.tv_sec, now.tv_nsec / 1000 };
	if (zone)
		memset(zone, 0, sizeof(struct timezone));
	return 0;
}
SIM_EXPORT(my_gettimeofday, gettimeofday);

static time_t my_time(time_t *seconds)
{
	struct timespec now;

	my_clock_gettime(CLOCK_REALTIME, &now);
	if (seconds)
		*seconds = now.tv_sec;
	return now.tv_sec;
}
SIM_EXPORT(my_time, time);

static bool is_bent(clockid_t id, const struct timespec *time)
{
	return sim_time_is_bent() && sim_is_simulated_clock(id) && sim_is_valid_time(time);
}

static uint64_t time_until(clockid_t id, const struct timespec *deadline)
{
	uint64_t now = sim_cpu_clock(id, sim_now()), then = sim_duration_ns(deadline);

	return then - OAT_MIN(then, now);
}

static int my_clock_nanosleep(clockid_t id, int flags, const struct timespec *time, struct timespec *left)
{
	if (!is_bent(id, time))
		return SIM_NEXT(clock_nanosleep)(id, flags, time, left);

	struct sim_timeout timeout =
		sim_timeout_after(flags & TIMER_ABSTIME ? time_until(id, time) : sim_duration_ns(time));

	if (!sim_poll(NULL, 0, timeout, NULL))
		return 0;

	uint64_t now = sim_now();

	if (left && !(flags & TIMER_ABSTIME))
		*left = sim_timespec(timeout.deadline_ns - OAT_MIN(timeout.deadline_ns, now));
	return EINTR;
}
SIM_EXPORT(my_clock_nanosleep, clock_nanosleep);

static int my_nanosleep(const struct timespec *time, struct timespec *left)
{
	int error = my_clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);

	return error ? sim_fail(error) : 0;
}
SIM_EXPORT(my_nanosleep, nanosleep);

static int my_usleep(useconds_t microseconds)
{
	struct timespec time = sim_timespec((uint64_t)microseconds * 1000);

	return my_nanosleep(&time, NULL);
}
SIM_EXPORT(my_usleep, usleep);

static unsigned my_sleep(unsigned seconds)
{
	struct timespec time = { seconds, 0 };

	return my_nanosleep(&time, &time) ? (unsigned)time.tv_sec : 0;
}
SIM_EXPORT(my_sleep, sleep);

static struct timespec real_deadline(clockid_t id, uint64_t slice_ns)
{
	return sim_timespec(sim_real_ns(id) + slice_ns);
}

/* A slice that ends early is a spurious wake-up: waiting on here could miss a signal sent in between. */
static int my_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t id,
			     const struct timespec *deadline)
{
	if (!is_bent(id, deadline))
		return SIM_NEXT(pthread_cond_clockwait)(condition, mutex, id, deadline);

	struct sim_timeout timeout = sim_timeout_after(time_until(id, deadline));
	struct timespec real = real_deadline(CLOCK_MONOTONIC, sim_timeout_slice(timeout));
	int result = SIM_NEXT(pthread_cond_clockwait)(condition, mutex, CLOCK_MONOTONIC, &real);

	return result == ETIMEDOUT && sim_timeout_slice(timeout) ? 0 : result;
}
SIM_EXPORT(my_cond_clockwait, pthread_cond_clockwait);

/* For calls that do not name their clock: the wall clock is decades ahead of the others. */
static clockid_t clock_of(const struct timespec *deadline)
{
	return sim_duration_ns(deadline) > sim_real_ns(CLOCK_REALTIME) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

/* Not passed on under its own name, by which glibc before 2.36 finds an incompatible old version. */
static int my_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)
{
	return my_cond_clockwait(condition, mutex, clock_of(deadline), deadline);
}
SIM_EXPORT(my_cond_timedwait, pthread_cond_timedwait);

static int my_sem_clockwait(sem_t *semaphore, clockid_t id, const struct timespec *deadline)
{
	if (!is_bent(id, deadline))
		return SIM_NEXT(sem_clockwait)(semaphore, id, deadline);
	for (struct sim_timeout timeout = sim_timeout_after(time_until(id, deadline));;) {
		uint64_t slice = sim_timeout_slice(timeout);
		struct timespec real = real_deadline(CLOCK_REALTIME, slice);
		int result = SIM_NEXT(sem_timedwait)(semaphore, &real);

		if (!result || errno != ETIMEDOUT || !slice)
			return result;
	}
}
SIM_EXPORT(my_sem_clockwait, sem_clockwait);

static int my_sem_timedwait(sem_t *semaphore, const struct timespec *deadline)
{
	if (!is_bent(CLOCK_REALTIME, deadline))
		return SIM_NEXT(sem_timedwait)(semaphore, deadline);
	return my_sem_clockwait(semaphore, CLOCK_REALTIME, deadline);
}
SIM_EXPORT(my_sem_timedwait, sem_timedwait);

static int my_sigtimedwait(const sigset_t *signals, siginfo_t *info, const struct timespec *time)
{
	if (!is_bent(CLOCK_MONOTONIC, time))
		return SIM_NEXT(sigtimedwait)(signals, info, time);
	for (struct sim_timeout timeout = sim_timeout_after(sim_duration_ns(time));;) {
		uint64_t slice = sim_timeout_slice(timeout);
		struct timespec real = sim_timespec(slice);
		int result = SIM_NEXT(sigtimedwait)(signals, info, &real);

		if (result >= 0 || errno != EAGAIN || !slice)
			return result;
	}
}
SIM_EXPORT(my_sigtimedwait, sigtimedwait);

static int my_epoll_wait(int fd, struct epoll_event *events, int count, int milliseconds)
{
	if (milliseconds <= 0 || !sim_time_is_bent())
		return SIM_NEXT(epoll_wait)(fd, events, count, milliseconds);

	int ready = poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, milliseconds);

	return ready <= 0 ? ready : SIM_NEXT(epoll_wait)(fd, events, count, 0);
}
SIM_EXPORT(my_epoll_wait, epoll_wait);

static struct timespec sped_up(uint64_t ns, const struct timespec *original)
{
	double real = (double)ns / sim->clock.speed;

	return sim_duration_ns(original) ? sim_timespec((uint64_t)OAT_MIN(real, 0x1p62) + 1) : *original;
}

/* The kernel runs timers, so they follow the speed but neither pauses nor jumps. */
static struct itimerspec real_timer(const struct itimerspec *timer, bool absolute)
{
	const struct timespec *first = &timer->it_value;

	return (struct itimerspec){ sped_up(sim_duration_ns(&timer->it_interval), &timer->it_interval),
				    sped_up(absolute ? time_until(clock_of(first), first) : sim_duration_ns(first),
					    first) };
}

static int my_timerfd_settime(int fd, int flags, const struct itimerspec *timer, struct itimerspec *old)
{
	if (!timer || !is_bent(CLOCK_MONOTONIC, &timer->it_value) || !sim_is_valid_time(&timer->it_interval))
		return SIM_NEXT(timerfd_settime)(fd, flags, timer, old);

	struct itimerspec real = real_timer(timer, flags & TFD_TIMER_ABSTIME);

	return SIM_NEXT(timerfd_settime)(fd, 0, &real, old);
}
SIM_EXPORT(my_timerfd_settime, timerfd_settime);
