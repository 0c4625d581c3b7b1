/* Reading a file at any offset. It is never mapped: that would count as memory, and crash if the file shrank. */
#ifndef FORMAT_INPUT_H
#define FORMAT_INPUT_H

#include "base/memory.h"

struct oat_input {
	int fd;
	uint64_t size;
	char *name;
};

/* "-" is standard input. What cannot seek is copied to a temporary file. Close it even after a failure. */
enum oatrace_status oat_input_open(struct oat_input *input, const char *path, struct oatrace_error *err);
void oat_input_close(struct oat_input *input);

/* Replaces the contents of `buffer` with `size` bytes, or with fewer at the end of the file. */
enum oatrace_status oat_input_read(const struct oat_input *input, uint64_t offset, size_t size,
				   struct oat_buffer *buffer, struct oatrace_error *err);

/* A file without a name, in TMPDIR. Opening sets only its descriptor, which the caller closes. */
enum oatrace_status oat_temporary_open(struct oat_input *file, struct oatrace_error *err);
enum oatrace_status oat_temporary_write(struct oat_input *file, uint64_t offset, const void *bytes, size_t size,
					struct oatrace_error *err);

/* A stretch of a file, held in memory. A zeroed one is empty. */
struct oat_window {
	struct oat_buffer buffer;
	uint64_t offset;
};

/* How many bytes from `offset` on are held. */
static inline size_t oat_window_holds(const struct oat_window *window, uint64_t offset)
{
	return offset - window->offset < window->buffer.size ? window->buffer.size - (size_t)(offset - window->offset)
							     : 0;
}

static inline const uint8_t *oat_window_at(const struct oat_window *window, uint64_t offset)
{
	return (const uint8_t *)window->buffer.bytes + (offset - window->offset);
}

/* Holds `size` bytes from `offset`, or all that the file has. When it must read, it reads `ahead` more. */
enum oatrace_status oat_window_need(struct oat_window *window, const struct oat_input *input, uint64_t offset,
				    size_t size, size_t ahead, struct oatrace_error *err);

/* Moves *offset to the next place where `pattern` begins, or else to the end of the file. */
enum oatrace_status oat_window_find(struct oat_window *window, const struct oat_input *input, const void *pattern,
				    size_t size, uint64_t *offset, struct oatrace_error *err);

#endif
