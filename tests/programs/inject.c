/*
 * Linked with the objects of a program of ours. FAIL_ALLOCATION=N or FAIL_WRITE=N makes that one call fail, counting
 * from 1, and says so on standard error. Allocations include those of the libraries; writes are those to files and to
 * standard output, and the calls that finish a file.
 *
 * With FAIL_ON_REQUEST, standard input is a socket. Each pair of 32-bit numbers that comes is such a choice, for a run
 * in a forked process, and is answered with its wait status. That spares a sanitizer from starting up each time.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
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
int __real_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*work)(void *), void *user);
int __real_fdatasync(int fd);
int __real_rename(const char *from, const char *to);
__attribute__((weak)) int __real_drmGetDevices2(uint32_t flags, void *devices, int most);
__attribute__((weak)) int __real_drmGetDevice2(int fd, uint32_t flags, void *device);
__attribute__((weak)) void *__real_drmGetVersion(int fd);
__attribute__((weak)) size_t __sanitizer_get_current_allocated_bytes(void);

static long allocations_left, writes_left;
static _Thread_local bool may_fail; /* not while a sanitizer sets up a thread, and not inside libdrm */

UNCHECKED static bool is_due(long *left, int code)
{
	static const char said[] = "injected\n";

	if (!may_fail || __atomic_sub_fetch(left, 1, __ATOMIC_RELAXED))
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

struct start {
	void *(*work)(void *user);
	void *user;
};

static void *start_thread(void *user)
{
	struct start start = *(struct start *)user;

	free(user);
	may_fail = true;
	return start.work(start.user);
}

/* A thread fails to start as an allocation does. */
int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*work)(void *), void *user)
{
	struct start *start = malloc(sizeof *start);

	if (!start)
		return EAGAIN;
	*start = (struct start){ work, user };
	may_fail = false;
	int code = __real_pthread_create(id, attributes, start_thread, start);

	may_fail = true;
	return code;
}

/* libdrm does not check all of its allocations. */
int __wrap_drmGetDevices2(uint32_t flags, void *devices, int most)
{
	may_fail = false;
	int count = __real_drmGetDevices2(flags, devices, most);

	may_fail = true;
	return count;
}

int __wrap_drmGetDevice2(int fd, uint32_t flags, void *device)
{
	may_fail = false;
	int code = __real_drmGetDevice2(fd, flags, device);

	may_fail = true;
	return code;
}

void *__wrap_drmGetVersion(int fd)
{
	may_fail = false;
	void *version = __real_drmGetVersion(fd);

	may_fail = true;
	return version;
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

static size_t bytes_in_use(void)
{
	return __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes() : 0;
}

_Noreturn static void run(int argc, char **argv, long allocation, long write)
{
	size_t before = bytes_in_use();

	writes_left = write;
	allocations_left = allocation;
	may_fail = true;
	int status = __real_main(argc, argv);

	may_fail = false;
	fflush(NULL);
	/* The search for leaks takes longer than the run, and is needed only if something is left. */
	if (bytes_in_use() == before)
		_exit(status);
	exit(status);
}

int __wrap_main(int argc, char **argv)
{
	static char held[BUFSIZ];
	int32_t request[2];

	/* The C library's own writes cannot be wrapped. */
	stdout = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_output });
	setvbuf(stdout, held, _IOFBF, sizeof held);
	tzset();
	if (!getenv("FAIL_ON_REQUEST"))
		run(argc, argv, strtol(getenv("FAIL_ALLOCATION") ?: "0", NULL, 10),
		    strtol(getenv("FAIL_WRITE") ?: "0", NULL, 10));
	for (int status; read(STDIN_FILENO, request, sizeof request) == sizeof request;) {
		pid_t child = fork();

		if (!child)
			run(argc, argv, request[0], request[1]);
		if (child < 0 || waitpid(child, &status, 0) < 0 ||
		    __real_write(STDIN_FILENO, &status, sizeof status) < 0)
			return 1;
	}
	return 0;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-*) */
