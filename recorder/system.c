#include "recorder/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

uint64_t oat_now(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * OAT_NS_PER_S + (uint64_t)now.tv_nsec;
}

static bool read_text(char *text, size_t size, const char *path_format, va_list arguments)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof path, path_format, arguments);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;
	ssize_t length = read(fd, text, size - 1);

	close(fd);
	if (length < 0)
		return false;
	text[length && text[length - 1] == '\n' ? length - 1 : length] = '\0';
	return true;
}

bool oat_read_text(char *text, size_t size, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	bool found = read_text(text, size, path_format, arguments);

	va_end(arguments);
	return found;
}

bool oat_read_number(uint64_t *value, const char *path_format, ...)
{
	char text[32], *end = text;
	va_list arguments;

	va_start(arguments, path_format);
	uint64_t number = read_text(text, sizeof text, path_format, arguments) ? strtoull(text, &end, 0) : 0;

	va_end(arguments);
	if (end != text)
		*value = number;
	return end != text;
}

void oat_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

enum oatrace_status oat_bell_open(int *bell, struct oatrace_error *err)
{
	*bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return *bell < 0 ? oat_fail(err, OATRACE_ERR_IO, "cannot make an eventfd: %s", strerror(errno)) : OATRACE_OK;
}

void oat_bell_ring(int bell)
{
	int saved = errno;

	eventfd_write(bell, 1);
	errno = saved;
}

bool oat_bell_wait(int bell, uint64_t ns)
{
	struct timespec timeout = { (time_t)(ns / OAT_NS_PER_S), (long)(ns % OAT_NS_PER_S) };
	struct pollfd watch = { .fd = bell, .events = POLLIN };
	eventfd_t rings;

	return ppoll(&watch, 1, &timeout, NULL) > 0 && !eventfd_read(bell, &rings);
}

static void *run_named(void *user)
{
	const struct oat_thread *thread = user;

	pthread_setname_np(pthread_self(), thread->name);
	return thread->run(thread->user);
}

enum oatrace_status oat_thread_start(struct oat_thread *thread, const char *name, void *(*run)(void *), void *user,
				     struct oatrace_error *err)
{
	sigset_t all, before;

	*thread = (struct oat_thread){ .name = name, .run = run, .user = user };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&thread->id, NULL, run_named, thread);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failure)
		return oat_fail(err, OATRACE_ERR_NOMEM, "cannot start a thread: %s", strerror(failure));
	thread->running = true;
	return OATRACE_OK;
}

void oat_thread_join(struct oat_thread *thread)
{
	if (thread->running)
		pthread_join(thread->id, NULL);
	thread->running = false;
}
