#include "simulator/state.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct sim_state *sim;
static __thread bool locked;
static __thread int cancel_state;

__attribute__((constructor)) static void join_simulation(void)
{
	const char *root = getenv(SIM_ENVIRONMENT);
	int saved_errno = errno;
	char path[PATH_MAX];
	struct stat status;

	if (!root)
		return;
	snprintf(path, sizeof path, "%s" SIM_STATE_FILE, root);

	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd >= 0 && !fstat(fd, &status) && (size_t)status.st_size >= sizeof *sim) {
		void *memory = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		sim = memory == MAP_FAILED ? NULL : memory;
	}
	if (fd >= 0)
		close(fd);
	errno = saved_errno;
}

void sim_lock(void)
{
	locked = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (pthread_mutex_lock(&sim->lock) == EOWNERDEAD)
		pthread_mutex_consistent(&sim->lock);
}

void sim_unlock(void)
{
	pthread_mutex_unlock(&sim->lock);
	locked = false;
	pthread_setcancelstate(cancel_state, NULL);
}

bool sim_intercepting(void)
{
	return sim && !locked;
}

void *sim_next_symbol(void *_Atomic *cache, const char *name)
{
	void *next = atomic_load_explicit(cache, memory_order_relaxed);

	if (!next)
		atomic_store_explicit(cache, next = dlsym(RTLD_NEXT, name), memory_order_relaxed);
	return next;
}

struct sim_path sim_path(const char *format, ...)
{
	struct sim_path path;
	size_t used = strlen(sim->root);
	va_list arguments;

	memcpy(path.text, sim->root, used);
	va_start(arguments, format);
	if ((size_t)vsnprintf(path.text + used, sizeof path.text - used, format, arguments) >= sizeof path.text - used)
		path.text[0] = '\0';
	va_end(arguments);
	return path;
}

bool sim_make_parents(const char *path)
{
	char parent[PATH_MAX];
	const char *slash = strrchr(path, '/');

	if (!slash)
		return false;
	snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
	if (!mkdir(parent, 0755) || errno == EEXIST)
		return true;
	return errno == ENOENT && strlen(parent) > strlen(sim->root) && sim_make_parents(parent) &&
	       !mkdir(parent, 0755);
}

static bool write_to(const char *path, int flags, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0644);
	bool written = fd >= 0 && write(fd, bytes, size) == (ssize_t)size;

	return fd >= 0 && !close(fd) && written;
}

bool sim_write_file(const char *path, const void *bytes, size_t size)
{
	return sim_make_parents(path) && write_to(path, O_CREAT | O_TRUNC, bytes, size);
}

bool sim_write_text(const char *path, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof text, format, arguments);
	va_end(arguments);
	return sim_write_file(path, text, strlen(text));
}

ssize_t sim_read_file(const char *path, void *bytes, size_t size, uint64_t offset)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -1;

	ssize_t got = pread(fd, bytes, size, (off_t)offset);

	close(fd);
	return got;
}

const struct sim_file *sim_find_file(dev_t device, ino_t inode)
{
	for (size_t i = 0; device == sim->device && i < sim->file_count; i++) {
		if (sim->files[i].inode == inode)
			return &sim->files[i];
	}
	return NULL;
}

const struct sim_file *sim_file_of(int fd)
{
	int saved_errno = errno;
	struct stat status;

	if (!SIM_NEXT_AS(fstat, "fstat64")(fd, &status))
		return sim_find_file(status.st_dev, status.st_ino);
	errno = saved_errno;
	return NULL;
}

void sim_log(const char *format, ...)
{
	char line[512];
	va_list arguments;

	if (!sim->log[0])
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof line - 1, format, arguments);
	va_end(arguments);

	size_t length = strlen(line);

	line[length] = '\n';
	write_to(sim->log, O_APPEND, line, length + 1);
}
