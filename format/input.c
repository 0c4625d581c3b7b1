#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 256 << 10 };

static enum oatrace_status cannot_read(const struct oat_input *input, struct oatrace_error *err)
{
	return oat_fail(err, OATRACE_ERR_IO, "cannot read %s: %s", input->name ? input->name : "a temporary file",
			strerror(errno));
}

enum oatrace_status oat_temporary_open(struct oat_input *file, struct oatrace_error *err)
{
	const char *folder = getenv("TMPDIR");
	char path[4096];

	folder = folder && *folder ? folder : "/tmp";
	snprintf(path, sizeof path, "%s/oatrace-XXXXXX", folder);
	file->fd = mkostemp(path, O_CLOEXEC);
	if (file->fd < 0)
		return oat_fail(err, OATRACE_ERR_IO, "cannot make a temporary file in %s: %s; set TMPDIR", folder,
				strerror(errno));
	unlink(path);
	return OATRACE_OK;
}

enum oatrace_status oat_temporary_write(struct oat_input *file, uint64_t offset, const void *bytes, size_t size,
					struct oatrace_error *err)
{
	errno = ENOSPC;
	if (pwrite(file->fd, bytes, size, (off_t)offset) != (ssize_t)size)
		return oat_fail(err, OATRACE_ERR_IO, "cannot write a temporary file: %s; set TMPDIR", strerror(errno));
	file->size = OAT_MAX(file->size, offset + size);
	return OATRACE_OK;
}

static enum oatrace_status copy_all(struct oat_input *input, int source, char *piece, struct oatrace_error *err)
{
	OAT_TRY(oat_temporary_open(input, err));
	for (ssize_t size; (size = read(source, piece, PIECE));) {
		if (size < 0 && errno != EINTR)
			return cannot_read(input, err);
		if (size < 0)
			continue;
		OAT_TRY(oat_temporary_write(input, input->size, piece, (size_t)size, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status spool(struct oat_input *input, struct oatrace_error *err)
{
	char *piece = malloc(PIECE);
	int source = input->fd;

	input->fd = -1;
	enum oatrace_status status = piece ? copy_all(input, source, piece, err) : oat_no_memory(err);

	close(source);
	free(piece);
	return status;
}

enum oatrace_status oat_input_open(struct oat_input *input, const char *path, struct oatrace_error *err)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;

	*input = (struct oat_input){ .fd = -1, .name = strdup(is_stdin ? "standard input" : path) };
	if (!input->name)
		return oat_no_memory(err);
	input->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
	if (input->fd < 0 || fstat(input->fd, &status))
		return cannot_read(input, err);
	if (S_ISDIR(status.st_mode) || S_ISCHR(status.st_mode))
		return oat_fail(err, OATRACE_ERR_IO, "%s is a %s; name a file", input->name,
				S_ISDIR(status.st_mode) ? "folder" : "terminal or device");
	if (!S_ISREG(status.st_mode))
		return spool(input, err);
	input->size = (uint64_t)status.st_size;
	return OATRACE_OK;
}

void oat_input_close(struct oat_input *input)
{
	if (input->fd >= 0)
		close(input->fd);
	free(input->name);
	*input = (struct oat_input){ .fd = -1 };
}

enum oatrace_status oat_input_read(const struct oat_input *input, uint64_t offset, size_t size,
				   struct oat_buffer *buffer, struct oatrace_error *err)
{
	size = (size_t)OAT_MIN(size, input->size - OAT_MIN(offset, input->size));
	buffer->size = 0;
	if (!oat_buffer_room(buffer, size))
		return oat_no_memory(err);
	while (buffer->size < size) {
		ssize_t got = pread(input->fd, buffer->bytes + buffer->size, size - buffer->size,
				    (off_t)(offset + buffer->size));

		if (!got)
			return oat_fail(err, OATRACE_ERR_IO, "%s shrank while it was being read", input->name);
		if (got < 0 && errno != EINTR)
			return cannot_read(input, err);
		buffer->size += (size_t)OAT_MAX(got, 0);
	}
	return OATRACE_OK;
}

enum oatrace_status oat_window_need(struct oat_window *window, const struct oat_input *input, uint64_t offset,
				    size_t size, size_t ahead, struct oatrace_error *err)
{
	size_t held = oat_window_holds(window, offset);

	if (held && (held >= size || offset + held == input->size))
		return OATRACE_OK;
	window->offset = offset;
	return oat_input_read(input, offset, size + ahead, &window->buffer, err);
}

enum oatrace_status oat_window_find(struct oat_window *window, const struct oat_input *input, const void *pattern,
				    size_t size, uint64_t *offset, struct oatrace_error *err)
{
	while (*offset + size <= input->size) {
		OAT_TRY(oat_window_need(window, input, *offset, size, PIECE, err));
		size_t held = oat_window_holds(window, *offset);
		const uint8_t *start = oat_window_at(window, *offset), *found = memmem(start, held, pattern, size);

		*offset += found ? (size_t)(found - start) : held - size + 1;
		if (found)
			return OATRACE_OK;
	}
	*offset = input->size;
	return OATRACE_OK;
}
