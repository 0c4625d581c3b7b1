/* Listings: device nodes look like devices, and /proc also lists the simulated processes. */
#include <dirent.h>
#include <sys/stat.h>

#include "simulator/kernel/proc.h"
#include "simulator/preload/preload.h"

/* The listings of /proc that have run past the real processes. */
static struct listing {
	DIR *_Atomic folder;
	unsigned listed;
	struct dirent entry;
} listings[32];

static struct listing *swap_listing(DIR *old, DIR *new)
{
	for (struct listing *listing = listings; listing < listings + OAT_COUNT(listings); listing++) {
		DIR *expected = old;

		if (listing->folder == old && atomic_compare_exchange_strong(&listing->folder, &expected, new))
			return listing;
	}
	return NULL;
}

static bool is_proc(DIR *folder)
{
	struct stat ours, proc;
	int saved_errno = errno;
	bool same = !fstat(dirfd(folder), &ours) && !stat("/proc", &proc) && ours.st_dev == proc.st_dev &&
		    ours.st_ino == proc.st_ino;

	errno = saved_errno;
	return same;
}

static struct dirent *next_client(DIR *folder)
{
	struct listing *listing = swap_listing(folder, folder);

	if (!listing && is_proc(folder) && (listing = swap_listing(NULL, folder)))
		listing->listed = 0;
	if (!listing || listing->listed == sim_client_count())
		return NULL;

	unsigned pid = SIM_FIRST_PID + listing->listed++;

	listing->entry = (struct dirent){ .d_ino = pid, .d_reclen = sizeof listing->entry, .d_type = DT_DIR };
	snprintf(listing->entry.d_name, sizeof listing->entry.d_name, "%u", pid);
	return &listing->entry;
}

static struct dirent *my_readdir(DIR *folder)
{
	struct dirent *entry = SIM_NEXT_AS(readdir, "readdir64")(folder);
	struct stat status;

	if (!sim_intercepting())
		return entry;
	if (!entry)
		return next_client(folder);

	const struct sim_file *file = sim_find_file(sim->device, entry->d_ino);

	if (file && file->kind == SIM_NODE && !fstat(dirfd(folder), &status) && status.st_dev == sim->device)
		entry->d_type = DT_CHR;
	return entry;
}
SIM_EXPORT_64(my_readdir, readdir);

static DIR *my_opendir(const char *path)
{
	return SIM_NEXT(opendir)(SIM_PATH(path));
}
SIM_EXPORT(my_opendir, opendir);

static void my_rewinddir(DIR *folder)
{
	swap_listing(folder, NULL);
	SIM_NEXT(rewinddir)(folder);
}
SIM_EXPORT(my_rewinddir, rewinddir);

static int my_closedir(DIR *folder)
{
	swap_listing(folder, NULL);
	return SIM_NEXT(closedir)(folder);
}
SIM_EXPORT(my_closedir, closedir);

static int my_scandir(const char *path, struct dirent ***entries, int (*wanted)(const struct dirent *),
		      int (*compare)(const struct dirent **, const struct dirent **))
{
	return SIM_NEXT_AS(scandir, "scandir64")(SIM_PATH(path), entries, wanted, compare);
}
SIM_EXPORT_64(my_scandir, scandir);
