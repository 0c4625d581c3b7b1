#include "recorder/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/user.h"

enum oatrace_status oat_recording_open(struct oat_output *output, const char *path, struct oatrace_error *err)
{
	OAT_TRY(oat_output_open(output, path, -1, err));
	if (output->temporary)
		oat_user_give(output->fd);
	if (!isatty(output->fd))
		return OATRACE_OK;
	return oat_output_close(
		output,
		oat_fail(err, OATRACE_ERR_ARGUMENT, "a recording cannot go to a terminal; redirect it, or name a file"),
		err);
}

/* 0 or errno. Some file systems cannot sync, which is no reason to stop. */
static int sync_data(int fd)
{
	return fdatasync(fd) && errno != EINVAL && errno != ENOSYS && errno != EINTR ? errno : 0;
}

enum oatrace_status oat_recording_close(struct oat_output *output, enum oatrace_status status,
					struct oatrace_error *err)
{
	int code = status == OATRACE_OK && output->temporary ? sync_data(output->fd) : 0;

	if (code)
		status = oat_fail(err, OATRACE_ERR_IO, "cannot write %s: %s", output->path, strerror(code));
	return oat_output_close(output, status, err);
}

uint64_t oat_recording_id(void)
{
	uint64_t id;

	return getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id ? id : oat_now(CLOCK_REALTIME);
}

void oat_destination_init(struct oat_destination *destination)
{
	*destination = (struct oat_destination){ .output.fd = -1, .sync_bell = -1 };
}

static enum oatrace_status explain(const struct oat_destination *destination, int code, struct oatrace_error *err)
{
	const char *path = destination->output.path;

	if (code == ENOSPC || code == EDQUOT || code == EFBIG)
		return oat_fail(err, OATRACE_ERR_IO,
				"cannot write %s: %s; the disk is full or a limit was reached, so make room, or record "
				"less with a longer period or --ring",
				path, strerror(code));
	if (code == EPIPE)
		return oat_fail(err, OATRACE_ERR_IO, "cannot write %s: %s; whatever was reading the pipe has closed it",
				path, strerror(code));
	return oat_fail(err, OATRACE_ERR_IO, "cannot write %s: %s", path, strerror(code));
}

/* Without this, a hang could leave the data on the disk and the name not. */
static void sync_folder(const char *path)
{
	char copy[PATH_MAX];

	snprintf(copy, sizeof copy, "%s", path);
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0)
		fsync(fd);
	oat_close(&fd);
}

static void sync_now(struct oat_destination *destination)
{
	int code = sync_data(destination->output.fd);

	if (code)
		destination->sync_failure = code;
	if (atomic_exchange(&destination->was_renamed, false))
		sync_folder(destination->output.path);
}

static void *keep_syncing(void *user)
{
	struct oat_destination *destination = user;

	for (bool is_last = false; !is_last; sync_now(destination)) {
		oat_bell_wait(destination->sync_bell, 60 * OAT_NS_PER_S);
		is_last = destination->is_closing;
	}
	return NULL;
}

enum oatrace_status oat_destination_open(struct oat_destination *destination, const char *path,
					 struct oatrace_error *err)
{
	struct stat file, standard;

	/* /dev/stdout, when redirected, would otherwise lead to a file that the shell has open. */
	destination->is_stdout = !strcmp(path, "-") ||
				 (!stat(path, &file) && !fstat(STDOUT_FILENO, &standard) && !S_ISCHR(file.st_mode) &&
				  file.st_dev == standard.st_dev && file.st_ino == standard.st_ino);
	OAT_TRY(oat_recording_open(&destination->output, destination->is_stdout ? "-" : path, err));
	destination->is_file = !fstat(destination->output.fd, &file) && S_ISREG(file.st_mode);
	if (!destination->is_file)
		return OATRACE_OK;
	destination->size = file.st_size;
	OAT_TRY(oat_bell_open(&destination->sync_bell, err));
	return oat_thread_start(&destination->syncer, "oat-sync", keep_syncing, destination, err);
}

enum oatrace_status oat_destination_commit(struct oat_destination *destination, struct oatrace_error *err)
{
	struct oat_output *output = &destination->output;
	char old[PATH_MAX + sizeof ".old"];

	if (!output->temporary)
		return OATRACE_OK;
	snprintf(old, sizeof old, "%s.old", output->path);
	bool is_kept = !rename(output->path, old);

	if (!is_kept && errno != ENOENT)
		return oat_fail(err, OATRACE_ERR_IO, "cannot keep the existing file as %s: %s; move it away", old,
				strerror(errno));
	if (rename(output->temporary, output->path)) {
		enum oatrace_status status = explain(destination, errno, err);

		if (is_kept)
			rename(old, output->path);
		return status;
	}
	free(output->temporary);
	output->temporary = NULL;
	destination->was_renamed = true;
	oat_bell_ring(destination->sync_bell);
	return OATRACE_OK;
}

enum oatrace_status oat_destination_write(struct oat_destination *destination, const void *frame, size_t size,
					  struct oatrace_error *err)
{
	int fd = destination->output.fd;

	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const uint8_t *)frame + done, size - done);
		int code = written < 0 ? errno : written ? 0 : ENOSPC;

		/* A pipe that we inherit may have been made non-blocking. */
		if (code == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		if (!code)
			done += (size_t)written;
		if (!code || code == EAGAIN || code == EINTR)
			continue;
		if (destination->is_file && done && !ftruncate(fd, destination->size))
			lseek(fd, destination->size, SEEK_SET);
		return explain(destination, code, err);
	}
	destination->size += (off_t)size;
	return OATRACE_OK;
}

enum oatrace_status oat_destination_sync(struct oat_destination *destination, struct oatrace_error *err)
{
	int code = atomic_exchange(&destination->sync_failure, 0);

	if (destination->is_file)
		oat_bell_ring(destination->sync_bell);
	return code ? explain(destination, code, err) : OATRACE_OK;
}

enum oatrace_status oat_destination_close(struct oat_destination *destination, struct oatrace_error *err)
{
	struct oat_output *output = &destination->output;

	destination->is_closing = true;
	if (destination->syncer.running)
		oat_bell_ring(destination->sync_bell);
	oat_thread_join(&destination->syncer);
	oat_close(&destination->sync_bell);
	enum oatrace_status status = OATRACE_OK;

	if (output->temporary)
		oat_output_close(output, OATRACE_END, NULL);
	else if (destination->sync_failure)
		status = oat_output_close(output, explain(destination, destination->sync_failure, err), err);
	else
		status = oat_output_close(output, OATRACE_OK, err);
	oat_destination_init(destination);
	return status;
}
