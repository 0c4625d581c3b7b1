/* Waiting for descriptors. The kernel watches the real ones, for as long as no stream can have become ready. */
#include <stdlib.h>
#include <sys/select.h>

#include "simulator/kernel/stalls.h"
#include "simulator/preload/preload.h"

static bool is_ours(int fd)
{
	const struct sim_file *file = fd >= 0 && sim_intercepting() ? sim_file_of(fd) : NULL;

	return file && file->kind != SIM_FDINFO;
}

/* Fills in the events of the descriptors that the kernel does not watch, and counts those that have any. */
static int check_ours(struct pollfd *fds, const struct pollfd *real, nfds_t count, uint64_t *wake_ns)
{
	int ready = 0;

	for (nfds_t i = 0; i < count; i++) {
		const struct sim_file *file = real[i].fd == fds[i].fd ? NULL : sim_file_of(fds[i].fd);

		fds[i].revents = 0;
		if (!file || file->kind == SIM_NODE)
			continue;
		sim_lock();
		if (file->kind == SIM_STALL_STREAM)
			fds[i].revents = sim_stall_events(&sim->gpus[file->gpu], fds[i].events, wake_ns);
		else
			fds[i].revents =
				sim_stream_events(&sim->gpus[file->gpu].units[file->index], fds[i].events, wake_ns);
		sim_unlock();
		ready += fds[i].revents != 0;
	}
	return ready;
}

static int poll_in_slices(struct pollfd *fds, struct pollfd *real, nfds_t count, struct sim_timeout timeout,
			  const sigset_t *mask)
{
	for (;;) {
		bool expired = !sim_timeout_slice(timeout);
		struct sim_timeout wake = timeout;
		int ready = check_ours(fds, real, count, &wake.deadline_ns);
		struct timespec slice = sim_timespec(ready ? 0 : sim_timeout_slice(wake));
		int result = SIM_NEXT(ppoll)(real, count, &slice, ready ? NULL : mask);

		for (nfds_t i = 0; result > 0 && i < count; i++)
			fds[i].revents = (short)(fds[i].revents | real[i].revents);
		if (result || ready || expired)
			return result < 0 ? result : result + ready;
		/* Perhaps the reader that time is waiting for has died. */
		if (sim_intercepting() && sim_clock_is_held()) {
			sim_lock();
			sim_streams_reap();
			sim_unlock();
		}
	}
}

int sim_poll(struct pollfd *fds, nfds_t count, struct sim_timeout timeout, const sigset_t *mask)
{
	struct pollfd few[64], *real = count <= OAT_COUNT(few) ? few : calloc(count, sizeof *real);
	sigset_t all, usual;

	if (!real)
		return sim_fail(ENOMEM);
	for (nfds_t i = 0; i < count; i++)
		real[i] = (struct pollfd){ is_ours(fds[i].fd) ? -1 : fds[i].fd, fds[i].events, 0 };
	/* A replay's clock waits for the reader, so a reader that paces itself by that clock need not wait at all. */
	if (sim_last_read.replayed && timeout.deadline_ns != SIM_NEVER)
		timeout.real_deadline_ns = 0;
	sim_last_read = (struct sim_last_read){ 0 };
	/* Signals get through only inside ppoll(), so that none slips by between two slices. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &usual);

	int result = poll_in_slices(fds, real, count, timeout, mask ? mask : &usual), error = errno;

	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (real != few)
		free(real);
	errno = error;
	return result;
}

static bool needs_us(const struct pollfd *fds, nfds_t count, bool timed)
{
	for (nfds_t i = 0; sim && sim->opened_nodes && i < count; i++) {
		if (is_ours(fds[i].fd))
			return true;
	}
	return timed && sim_time_is_bent();
}

static int my_poll(struct pollfd *fds, nfds_t count, int milliseconds)
{
	if (!needs_us(fds, count, milliseconds > 0))
		return SIM_NEXT(poll)(fds, count, milliseconds);
	return sim_poll(fds, count, sim_timeout_after(milliseconds < 0 ? SIM_NEVER : (uint64_t)milliseconds * 1000000),
			NULL);
}
SIM_EXPORT(my_poll, poll);
SIM_EXPORT(my_poll, __poll_chk);

static int my_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	if ((timeout && !sim_is_valid_time(timeout)) || !needs_us(fds, count, timeout))
		return SIM_NEXT(ppoll)(fds, count, timeout, mask);
	return sim_poll(fds, count, sim_timeout_after(sim_duration_ns(timeout)), mask);
}
SIM_EXPORT(my_ppoll, ppoll);
SIM_EXPORT(my_ppoll, __ppoll_chk);

static int my_pselect(int limit, fd_set *reading, fd_set *writing, fd_set *urgent, const struct timespec *timeout,
		      const sigset_t *mask)
{
	static const short asked[] = { POLLIN, POLLOUT, POLLPRI };
	static const short answers[] = { POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI };
	fd_set *const sets[] = { reading, writing, urgent };
	struct pollfd fds[FD_SETSIZE];
	nfds_t count = 0;
	int ready = 0;

	for (int fd = 0; limit <= FD_SETSIZE && fd < limit; fd++) {
		fds[count] = (struct pollfd){ fd, 0, 0 };
		for (size_t set = 0; set < OAT_COUNT(sets); set++)
			fds[count].events =
				(short)(fds[count].events | (sets[set] && FD_ISSET(fd, sets[set]) ? asked[set] : 0));
		count += fds[count].events != 0;
	}
	if (limit > FD_SETSIZE || !needs_us(fds, count, timeout))
		return SIM_NEXT(pselect)(limit, reading, writing, urgent, timeout, mask);
	if (my_ppoll(fds, count, timeout, mask) < 0)
		return -1;
	for (const struct pollfd *entry = fds; entry < fds + count; entry++) {
		if (entry->revents & POLLNVAL)
			return sim_fail(EBADF);
		for (size_t set = 0; set < OAT_COUNT(sets); set++) {
			if (entry->events & asked[set] && entry->revents & answers[set])
				ready++;
			else if (sets[set])
				FD_CLR(entry->fd, sets[set]);
		}
	}
	return ready;
}
SIM_EXPORT(my_pselect, pselect);

static int my_select(int limit, fd_set *reading, fd_set *writing, fd_set *urgent, struct timeval *timeout)
{
	if (!sim || (timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0 || timeout->tv_usec >= 1000000)))
		return SIM_NEXT(select)(limit, reading, writing, urgent, timeout);
	if (!timeout)
		return my_pselect(limit, reading, writing, urgent, NULL, NULL);

	struct timespec wait = { timeout->tv_sec, timeout->tv_usec * 1000 };
	uint64_t deadline = sim_add(sim_now(), sim_duration_ns(&wait));
	int result = my_pselect(limit, reading, writing, urgent, &wait, NULL);
	uint64_t now = sim_now();

	wait = sim_timespec(deadline - OAT_MIN(deadline, now));
	*timeout = (struct timeval){ wait.tv_sec, wait.tv_nsec / 1000 };
	return result;
}
SIM_EXPORT(my_select, select);
