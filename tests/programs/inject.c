/*
 * Linked with the objects of oatrace itself. FAIL_ALLOCATION=N or FAIL_WRITE=N makes that one call fail, counting from
 * 1, and says so on standard error. Allocations include those of the libraries; writes are those to files and to
 * standard output, and the calls that finish a file.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */

/* A sanitizer allocates before it is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))
#define REPLACES UNCHECKED __attribute__((visibility("default")))

/* The allocator behind ours is the sanitizer's, if there is one. */
#define NEXT(name) (__interceptor_##name ?: __libc_##name)
#define DECLARE_NEXT(name, ...)                                                                                        \
	void *__libc_##name(__VA_ARGS__);                                                                              \
	__attribute__((weak)) void *__interceptor_##name(__VA_ARGS__)

DECLARE_NEXT(malloc, size_t);
DECLARE_NEXT(calloc, size_t, size_t);
DECLARE_NEXT(realloc, void *, size_t);
DECLARE_NEXT(memalign, size_t, size_t);

int __real_main(int argc, char **argv);
ssize_t __real_write(int fd, const void *bytes, size_t size);
ssize_t __real_pwrite64(int fd, const void *bytes, size_t size, off_t offset);
int __real_fdatasync(int fd);
int __real_rename(const char *from, const char *to);
__attribute__((weak)) int __real_drmGetDevices2(uint32_t flags, void *devices, int most);
__attribute__((weak)) void *__real_drmGetVersion(int fd);

static long allocations_left, writes_left;

UNCHECKED static bool is_due(long *left, int code)
{
	static const char said[] = "injected\n";

	if (__atomic_sub_fetch(left, 1, __ATOMIC_RELAXED))
		return false;
	__real_write(STDERR_FILENO, said, sizeof said - 1);
	errno = code;
	return true;
}

REPLACES void *malloc(size_t size)
{
	return is_due(&allocations_left, ENOMEM) ? NULL : NEXT(malloc)(size);
}

REPLACES void *calloc(size_t count, size_t size)
{
	return is_due(&allocations_left, ENOMEM) ? NULL : NEXT(calloc)(count, size);
}

REPLACES void *realloc(void *memory, size_t size)
{
	return is_due(&allocations_left, ENOMEM) ? NULL : NEXT(realloc)(memory, size);
}

REPLACES void *aligned_alloc(size_t alignment, size_t size)
{
	return is_due(&allocations_left, ENOMEM) ? NULL : NEXT(memalign)(alignment, size);
}

/* A sanitizer's own would not come through malloc(). */
char *__wrap_strdup(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = malloc(size);

	return copy ? memcpy(copy, text, size) : NULL;
}

/* libdrm does not check all of its allocations, so none fails in there. No other thread runs yet. */
#define SPARED(call)                                                                                                   \
	long left = allocations_left;                                                                                  \
	allocations_left = 0;                                                                                          \
	__auto_type result = (call);                                                                                   \
	allocations_left = left;                                                                                       \
	return result

int __wrap_drmGetDevices2(uint32_t flags, void *devices, int most)
{
	SPARED(__real_drmGetDevices2(flags, devices, most));
}

void *__wrap_drmGetVersion(int fd)
{
	SPARED(__real_drmGetVersion(fd));
}

static bool is_file_due(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && S_ISREG(file.st_mode) && is_due(&writes_left, ENOSPC);
}

ssize_t __wrap_write(int fd, const void *bytes, size_t size)
{
	return is_file_due(fd) ? -1 : __real_write(fd, bytes, size);
}

ssize_t __wrap_pwrite64(int fd, const void *bytes, size_t size, off_t offset)
{
	return is_file_due(fd) ? -1 : __real_pwrite64(fd, bytes, size, offset);
}

int __wrap_fdatasync(int fd)
{
	return is_file_due(fd) ? -1 : __real_fdatasync(fd);
}

int __wrap_rename(const char *from, const char *to)
{
	return is_due(&writes_left, ENOSPC) ? -1 : __real_rename(from, to);
}

static ssize_t write_output(void *cookie, const char *bytes, size_t size)
{
	(void)cookie;
	return is_due(&writes_left, ENOSPC) ? 0 : __real_write(STDOUT_FILENO, bytes, size);
}

int __wrap_main(int argc, char **argv)
{
	/* The C library's own writes cannot be wrapped. */
	stdout = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_output });
	writes_left = strtol(getenv("FAIL_WRITE") ?: "0", NULL, 10);
	allocations_left = strtol(getenv("FAIL_ALLOCATION") ?: "0", NULL, 10);
	int status = __real_main(argc, argv);

	allocations_left = 0;
	return status;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
