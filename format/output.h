/* Where written bytes go. */
#ifndef FORMAT_OUTPUT_H
#define FORMAT_OUTPUT_H

#include "base/base.h"

struct oat_sink {
	enum oatrace_status (*write)(void *user, const void *bytes, size_t size, struct oatrace_error *err);
	void *user;
};

/* Whether two paths, which may be NULL, lead to the same existing file. */
bool oat_is_same_path(const char *a, const char *b);

/* A file that appears whole or not at all: an existing one stays as it was unless the work succeeds. */
struct oat_output {
	int fd;
	char *path, *temporary; /* no temporary for standard output, pipes and devices */
};

/* "-" is standard output. Refuses a path that is the file open as `input_fd`, which may be -1. */
enum oatrace_status oat_output_open(struct oat_output *output, const char *path, int input_fd,
				    struct oatrace_error *err);
struct oat_sink oat_output_sink(struct oat_output *output);

/* Puts the file in place after OATRACE_OK; after any other status removes it, and passes the status through. */
enum oatrace_status oat_output_close(struct oat_output *output, enum oatrace_status status, struct oatrace_error *err);

#endif
