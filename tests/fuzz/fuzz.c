#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

enum { MOST_OUTPUT = 64 << 10 };

void fuzz_broken(const char *promise, const char *file, int line)
{
	fprintf(stderr, "%s:%d: broken: %s\n", file, line, promise);
	abort();
}

bool fuzz_succeeded(enum oatrace_status status, const struct oatrace_error *err)
{
	REQUIRE(status != OATRACE_END && status != OATRACE_ERR_NOMEM);
	REQUIRE(status == OATRACE_OK || (err->status == status && *err->message));
	return status == OATRACE_OK;
}

const char *fuzz_file(const void *bytes, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("input", 0);
	REQUIRE(!ftruncate(fd, 0) && pwrite(fd, bytes, size, 0) == (ssize_t)size);
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	return path;
}

char *fuzz_text(const uint8_t *bytes, size_t size)
{
	char *text = strndup((const char *)bytes, size);

	REQUIRE(text);
	return text;
}

static ssize_t swallow(void *cookie, const char *bytes, size_t size)
{
	size_t *taken = cookie;

	(void)bytes;
	*taken += size;
	return *taken > MOST_OUTPUT ? 0 : (ssize_t)size;
}

FILE *fuzz_output(void)
{
	static size_t taken;
	FILE *out = fopencookie(&taken, "w", (cookie_io_functions_t){ .write = swallow });

	REQUIRE(out);
	taken = 0;
	return out;
}
