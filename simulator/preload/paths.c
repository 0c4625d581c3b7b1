/* Calls that take a path: the GPU's part of /dev, /sys and /proc is served from the tree. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "simulator/kernel/device.h"
#include "simulator/preload/preload.h"

static bool is_taken_over(const char *path)
{
	static const char *const folders[] = {
		"/dev/dri", "/sys/class/drm", "/sys/module/i915", "/sys/module/xe", "/sys/bus/pci/drivers/i915",
		"/sys/bus/pci/drivers/xe", "/sys/bus/pci/drivers/amdgpu", "/proc/sys/dev/i915", "/proc/sys/dev/xe",
		/* IGT's recorders refuse to start while these exist, so each simulation has its own. */
		"/tmp/.i915-perf-record", "/tmp/.xe-perf-record"
	};

	for (size_t i = 0; i < OAT_COUNT(folders); i++) {
		size_t length = strlen(folders[i]);

		if (!strncmp(path, folders[i], length) && (!path[length] || path[length] == '/'))
			return true;
	}
	if (!strncmp(path, "/proc/", 6))
		return path[6] == '5' && strspn(path + 6, "0123456789") == 7;
	if (strncmp(path, "/sys/", 5))
		return false;
	for (size_t i = 0; i < sim->gpu_count; i++) {
		if (strstr(path, sim->gpus[i].address))
			return true;
	}
	return !strncmp(path, "/sys/dev/char/226:", 18);
}

const char *sim_redirect(const char *path, struct sim_path *buffer)
{
	if (!sim_intercepting() || !path || !is_taken_over(path))
		return path;
	*buffer = sim_path("%s", path);
	return buffer->text;
}

/* The other way: what the command should see of a path that the kernel gave. */
static const char *disguise(const char *path)
{
	size_t length = strlen(sim->root);

	if (strncmp(path, sim->root, length) || path[length] != '/')
		return path;
	for (size_t i = 0; !strncmp(path + length, "/streams/", 9) && i < sim->gpu_count; i++) {
		if (strstr(path + length, sim->gpus[i].address))
			return sim->gpus[i].driver == SIM_XE ? "anon_inode:[xe_oa]" : "anon_inode:[i915_perf]";
	}
	return path + length;
}

static const struct sim_file *node_at(dev_t device, ino_t inode)
{
	const struct sim_file *file = sim_intercepting() ? sim_find_file(device, inode) : NULL;

	return file && file->kind == SIM_NODE ? file : NULL;
}

static int as_device(int result, struct stat *status)
{
	const struct sim_file *node = result ? NULL : node_at(status->st_dev, status->st_ino);

	if (node) {
		status->st_mode = S_IFCHR | 0666;
		status->st_rdev = makedev(SIM_DRM_MAJOR, node->index);
	}
	return result;
}

static int my_stat(const char *path, struct stat *status)
{
	return as_device(SIM_NEXT_AS(stat, "stat64")(SIM_PATH(path), status), status);
}
SIM_EXPORT_64(my_stat, stat);

static int my_lstat(const char *path, struct stat *status)
{
	return as_device(SIM_NEXT_AS(lstat, "lstat64")(SIM_PATH(path), status), status);
}
SIM_EXPORT_64(my_lstat, lstat);

static int my_fstat(int fd, struct stat *status)
{
	return as_device(SIM_NEXT_AS(fstat, "fstat64")(fd, status), status);
}
SIM_EXPORT_64(my_fstat, fstat);

static int my_fstatat(int folder, const char *path, struct stat *status, int flags)
{
	return as_device(SIM_NEXT_AS(fstatat, "fstatat64")(folder, SIM_PATH(path), status, flags), status);
}
SIM_EXPORT_64(my_fstatat, fstatat);

/* What glibc before 2.33 turned the four above into, and what clang's sanitizers still call. */
static int my_xstat(int version, const char *path, struct stat *status)
{
	(void)version;
	return my_stat(path, status);
}
SIM_EXPORT_64(my_xstat, __xstat);

static int my_lxstat(int version, const char *path, struct stat *status)
{
	(void)version;
	return my_lstat(path, status);
}
SIM_EXPORT_64(my_lxstat, __lxstat);

static int my_fxstat(int version, int fd, struct stat *status)
{
	(void)version;
	return my_fstat(fd, status);
}
SIM_EXPORT_64(my_fxstat, __fxstat);

static int my_fxstatat(int version, int folder, const char *path, struct stat *status, int flags)
{
	(void)version;
	return my_fstatat(folder, path, status, flags);
}
SIM_EXPORT_64(my_fxstatat, __fxstatat);

static int my_statx(int folder, const char *path, int flags, unsigned mask, struct statx *status)
{
	int result = SIM_NEXT(statx)(folder, SIM_PATH(path), flags, mask, status);
	const struct sim_file *node =
		result ? NULL : node_at(makedev(status->stx_dev_major, status->stx_dev_minor), status->stx_ino);

	if (node) {
		status->stx_mode = S_IFCHR | 0666;
		status->stx_rdev_major = SIM_DRM_MAJOR;
		status->stx_rdev_minor = node->index;
	}
	return result;
}
SIM_EXPORT(my_statx, statx);

static int my_access(const char *path, int mode)
{
	return SIM_NEXT(access)(SIM_PATH(path), mode);
}
SIM_EXPORT(my_access, access);

static int my_faccessat(int folder, const char *path, int mode, int flags)
{
	return SIM_NEXT(faccessat)(folder, SIM_PATH(path), mode, flags);
}
SIM_EXPORT(my_faccessat, faccessat);

static int my_mkfifo(const char *path, mode_t mode)
{
	return SIM_NEXT(mkfifo)(SIM_PATH(path), mode);
}
SIM_EXPORT(my_mkfifo, mkfifo);

static int my_unlink(const char *path)
{
	return SIM_NEXT(unlink)(SIM_PATH(path));
}
SIM_EXPORT(my_unlink, unlink);

static int my_chdir(const char *path)
{
	return SIM_NEXT(chdir)(SIM_PATH(path));
}
SIM_EXPORT(my_chdir, chdir);

static ssize_t my_getxattr(const char *path, const char *name, void *value, size_t size)
{
	return SIM_NEXT(getxattr)(SIM_PATH(path), name, value, size);
}
SIM_EXPORT(my_getxattr, getxattr);

static ssize_t my_lgetxattr(const char *path, const char *name, void *value, size_t size)
{
	return SIM_NEXT(lgetxattr)(SIM_PATH(path), name, value, size);
}
SIM_EXPORT(my_lgetxattr, lgetxattr);

static ssize_t my_readlinkat(int folder, const char *path, char *text, size_t size)
{
	char target[PATH_MAX + 1];

	if (!sim_intercepting() || !size)
		return SIM_NEXT(readlinkat)(folder, path, text, size);

	ssize_t length = SIM_NEXT(readlinkat)(folder, SIM_PATH(path), target, PATH_MAX);

	if (length < 0)
		return length;
	target[length] = '\0';

	const char *shown = disguise(target);

	size = OAT_MIN(size, strlen(shown));
	memcpy(text, shown, size);
	return (ssize_t)size;
}
SIM_EXPORT(my_readlinkat, readlinkat);
SIM_EXPORT(my_readlinkat, __readlinkat_chk);

static ssize_t my_readlink(const char *path, char *text, size_t size)
{
	return my_readlinkat(AT_FDCWD, path, text, size);
}
SIM_EXPORT(my_readlink, readlink);
SIM_EXPORT(my_readlink, __readlink_chk);

static char *my_realpath(const char *path, char *resolved)
{
	char real[PATH_MAX];

	if (!SIM_NEXT(realpath)(SIM_PATH(path), resolved ? resolved : real))
		return NULL;

	const char *result = resolved ? resolved : real, *shown = sim_intercepting() ? disguise(result) : result;

	return resolved ? memmove(resolved, shown, strlen(shown) + 1) : strdup(shown);
}
SIM_EXPORT(my_realpath, realpath);
SIM_EXPORT(my_realpath, __realpath_chk);
