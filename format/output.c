#include "format/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static enum oatrace_status write_all(int fd, const char *name, const void *bytes, size_t size,
				     struct oatrace_error *err)
{
	for (const char *next = bytes; size;) {
		ssize_t written = write(fd, next, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return oat_fail(err, OATRACE_ERR_IO, "cannot write %s: %s", name,
					strerror(written ? errno : ENOSPC));
		next += written;
		size -= (size_t)written;
	}
	return OATRACE_OK;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return S_ISREG(a->st_mode) && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool oat_is_same_path(const char *a, const char *b)
{
	struct stat first, second;

	return a && b && !stat(a, &first) && !stat(b, &second) && is_same_file(&first, &second);
}

/* mkstemp() ignores the umask, so count until a name is free. */
static int create_beside(struct oat_output *output, const struct stat *existing)
{
	size_t size = strlen(output->path) + 32;
	int fd = -1;

	output->temporary = malloc(size);
	for (unsigned attempt = 0; output->temporary && attempt < 1000; attempt++) {
		snprintf(output->temporary, size, "%s.%u.part", output->path, attempt);
		fd = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  existing ? existing->st_mode & 0777 : 0666);
		if (fd >= 0 || errno != EEXIST)
			break;
	}
	return fd;
}

enum oatrace_status oat_output_open(struct oat_output *output, const char *path, int input_fd,
				    struct oatrace_error *err)
{
	bool is_stdout = !strcmp(path, "-");
	struct stat file, input;
	bool exists = !(is_stdout ? fstat(STDOUT_FILENO, &file) : stat(path, &file));

	*output = (struct oat_output){ .fd = -1 };
	if (exists && input_fd >= 0 && !fstat(input_fd, &input) && is_same_file(&file, &input))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s is the input; choose another name for the output", path);
	/* A symbolic link stays, and its target is replaced. */
	output->path = is_stdout			 ? strdup("standard output")
		       : exists && S_ISREG(file.st_mode) ? realpath(path, NULL)
							 : strdup(path);
	if (output->path && is_stdout)
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (output->path && exists && !S_ISREG(file.st_mode))
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
	else if (output->path)
		output->fd = create_beside(output, exists ? &file : NULL);
	if (output->fd >= 0)
		return OATRACE_OK;
	oat_describe_error(err, OATRACE_ERR_IO, "cannot create %s: %s", path, strerror(errno));
	free(output->path);
	free(output->temporary);
	*output = (struct oat_output){ .fd = -1 };
	return OATRACE_ERR_IO;
}

static enum oatrace_status write_output(void *user, const void *bytes, size_t size, struct oatrace_error *err)
{
	const struct oat_output *output = user;

	return write_all(output->fd, output->path, bytes, size, err);
}

struct oat_sink oat_output_sink(struct oat_output *output)
{
	return (struct oat_sink){ write_output, output };
}

enum oatrace_status oat_output_close(struct oat_output *output, enum oatrace_status status, struct oatrace_error *err)
{
	bool failed = output->fd >= 0 && close(output->fd);

	if (status == OATRACE_OK && (failed || (output->temporary && rename(output->temporary, output->path))))
		status = oat_fail(err, OATRACE_ERR_IO, "cannot write %s: %s", output->path, strerror(errno));
	if (status != OATRACE_OK && output->temporary)
		unlink(output->temporary);
	free(output->path);
	free(output->temporary);
	*output = (struct oat_output){ .fd = -1 };
	return status;
}
