/* Opening, reading and controlling devices and streams. They are real files, so dup() and fcntl() just work. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "simulator/kernel/device.h"
#include "simulator/kernel/proc.h"
#include "simulator/kernel/replay.h"
#include "simulator/kernel/stalls.h"
#include "simulator/preload/preload.h"

enum { DRY_SPELL_NS = 2000000 };

__thread struct sim_last_read sim_last_read;

/* A file that holds the text, which it frees. */
static int file_with(struct oat_buffer *text, int flags)
{
	int fd = text->failed ? sim_fail(ENOMEM) : memfd_create("oatrace", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);

	if (fd >= 0 && pwrite(fd, text->bytes, text->size, 0) != (ssize_t)text->size) {
		close(fd);
		fd = sim_fail(ENOMEM);
	}
	oat_buffer_free(text);
	return fd;
}

/* The name is "now", or a time on CLOCK_MONOTONIC in nanoseconds. */
static int open_probe(const char *name, int flags)
{
	uint64_t start = sim->clock.starts[CLOCK_MONOTONIC];
	struct oat_buffer text = { 0 };
	char *end;
	uint64_t ns = strtoull(name, &end, 10);
	bool now = !strcmp(name, "now");

	if (!now && (*end || ns < start || ns > INT64_MAX))
		return sim_fail(ENOENT);
	sim_lock();
	sim_write_probe(&text, now ? sim_now() : ns - start);
	sim_unlock();
	return file_with(&text, flags);
}

/* Gives a file of the tree its meaning. False, with errno set, if it must not be opened. */
static bool bring_to_life(int fd, int flags)
{
	const struct sim_file *file = sim_intercepting() && !(flags & O_PATH) ? sim_file_of(fd) : NULL;
	struct oat_buffer text = { 0 };

	if (!file || file->kind == SIM_STREAM || file->kind == SIM_STALL_STREAM)
		return true;
	if (file->kind == SIM_NODE && sim_now() >= sim_first_fault_ns(SIM_UNPLUG))
		return !sim_fail(ENODEV);
	/* The offset of a node has no other use, and is shared by exactly the copies of this open file. */
	if (file->kind == SIM_NODE)
		return lseek(fd, (off_t)++sim->opened_nodes, SEEK_SET) > 0;
	sim_lock();
	sim_write_fdinfo(&text, &sim->gpus[file->gpu], file->index);
	sim_unlock();

	int fresh = file_with(&text, O_CLOEXEC);
	bool replaced = fresh >= 0 && dup3(fresh, fd, flags & O_CLOEXEC) >= 0;

	if (fresh >= 0)
		close(fresh);
	return replaced;
}

static bool is_probe(const char *path)
{
	return sim_intercepting() && path && !strncmp(path, SIM_PROBE_FOLDER, strlen(SIM_PROBE_FOLDER));
}

static int open_file(int folder, const char *path, int flags, mode_t mode)
{
	if (is_probe(path))
		return open_probe(path + strlen(SIM_PROBE_FOLDER), flags);

	int fd = SIM_NEXT_AS(openat, "openat64")(folder, SIM_PATH(path), flags, mode);

	if (fd < 0 || bring_to_life(fd, flags))
		return fd;

	int error = errno;

	close(fd);
	return sim_fail(error);
}

static mode_t mode_argument(int flags, va_list arguments)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

static int my_openat(int folder, const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	mode_t mode = mode_argument(flags, arguments);

	va_end(arguments);
	return open_file(folder, path, flags, mode);
}
SIM_EXPORT_64(my_openat, openat);
SIM_EXPORT(my_openat, __openat_2);
SIM_EXPORT(my_openat, __openat64_2);

static int my_open(const char *path, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	mode_t mode = mode_argument(flags, arguments);

	va_end(arguments);
	return open_file(AT_FDCWD, path, flags, mode);
}
SIM_EXPORT_64(my_open, open);
SIM_EXPORT(my_open, __open_2);
SIM_EXPORT(my_open, __open64_2);

static FILE *my_fopen(const char *path, const char *mode)
{
	int flags = strchr(mode, 'e') ? O_CLOEXEC : 0;

	if (is_probe(path)) {
		int fd = open_file(AT_FDCWD, path, flags, 0);

		return fd < 0 ? NULL : fdopen(fd, "r");
	}

	FILE *file = SIM_NEXT_AS(fopen, "fopen64")(SIM_PATH(path), mode);

	if (!file || bring_to_life(fileno(file), flags))
		return file;

	int error = errno;

	fclose(file);
	errno = error;
	return NULL;
}
SIM_EXPORT_64(my_fopen, fopen);

static const struct sim_file *stream_at(int fd)
{
	const struct sim_file *file = sim_intercepting() && sim->streams_exist ? sim_file_of(fd) : NULL;

	return file && (file->kind == SIM_STREAM || file->kind == SIM_STALL_STREAM) ? file : NULL;
}

static int my_close(int fd)
{
	const struct sim_file *stream = stream_at(fd);
	int result = SIM_NEXT(close)(fd);

	if (stream) {
		sim_lock();
		sim_streams_reap();
		sim_unlock();
	}
	return result;
}
SIM_EXPORT(my_close, close);

/* At speed there is always another report, so a loop that reads until EAGAIN would never end without this. */
static bool ran_dry(const struct sim_file *file)
{
	bool dry = sim_last_read.drained == file && sim_real_ns(CLOCK_MONOTONIC) - sim_last_read.real_ns < DRY_SPELL_NS;

	sim_last_read.drained = NULL;
	return dry;
}

static ssize_t read_stream(int fd, const struct sim_file *file, void *bytes, size_t size)
{
	struct sim_gpu *gpu = &sim->gpus[file->gpu];
	bool blocking = !(fcntl(fd, F_GETFL) & O_NONBLOCK);
	int saved_errno = errno;

	if (ran_dry(file) && !blocking)
		return sim_fail(EAGAIN);
	for (;;) {
		sim_lock();

		struct sim_unit *unit = file->kind == SIM_STREAM ? &gpu->units[file->index] : NULL;
		ssize_t result = unit ? sim_stream_read(gpu, unit, bytes, size, blocking)
				      : sim_stall_read(gpu, bytes, size, blocking);
		bool interrupt = sim_replay_take_interrupt();
		bool dry = unit && result > 0 && sim->clock.speed > 1 && !sim->replay.active && unit->stream.read_dry;

		sim_unlock();
		if (dry)
			sim_last_read = (struct sim_last_read){ file, sim_real_ns(CLOCK_MONOTONIC), false };
		sim_last_read.replayed = unit && sim->clock.driven && (result > 0 || result == -EAGAIN);
		if (interrupt) {
			kill(getpid(), SIGINT);
			return sim_fail(blocking ? EINTR : EAGAIN);
		}
		if (result != -EAGAIN || !blocking) {
			errno = result < 0 ? (int)-result : saved_errno;
			return OAT_MAX(result, -1);
		}
		if (sim_poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, sim_timeout_after(SIM_NEVER), NULL) < 0)
			return -1;
	}
}

static ssize_t my_read(int fd, void *bytes, size_t size)
{
	const struct sim_file *stream = stream_at(fd);

	return stream ? read_stream(fd, stream, bytes, size) : SIM_NEXT(read)(fd, bytes, size);
}
SIM_EXPORT(my_read, read);

static ssize_t my_read_chk(int fd, void *bytes, size_t size, size_t room)
{
	if (size > room)
		abort();
	return my_read(fd, bytes, size);
}
SIM_EXPORT(my_read_chk, __read_chk);

static int my_ioctl(int fd, unsigned long request, ...)
{
	bool generic = request == FIONBIO || request == FIOCLEX || request == FIONCLEX;
	const struct sim_file *file = sim_intercepting() && !generic ? sim_file_of(fd) : NULL;
	int saved_errno = errno;
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	if (!file || file->kind == SIM_FDINFO)
		return SIM_NEXT(ioctl)(fd, request, argument);
	sim_lock();

	int result = sim_ioctl(file, (uint64_t)lseek(fd, 0, SEEK_CUR), (uint32_t)request, argument);

	sim_unlock();
	errno = result < 0 ? -result : saved_errno;
	return OAT_MAX(result, -1);
}
SIM_EXPORT(my_ioctl, ioctl);
