#include "recorder/family.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>

#include "recorder/system.h"

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { PARENT_FIELD = 1, START_FIELD = 19 };

/* False if it has ended. */
static bool look_up(pid_t pid, struct oat_relative *process)
{
	char text[1024];
	const char *at = oat_read_text(text, sizeof text, "/proc/%d/stat", pid) ? strrchr(text, ')') : NULL;
	bool is_zombie = at && !strncmp(at, ") Z", 3);

	*process = (struct oat_relative){ .pid = pid };
	for (int field = 0; at && field <= START_FIELD && (at = strchr(at + 1, ' ')); field++) {
		if (field == PARENT_FIELD)
			process->parent = (pid_t)strtol(at, NULL, 10);
		if (field == START_FIELD)
			process->born = strtoull(at, NULL, 10);
	}
	return at && !is_zombie;
}

pid_t oat_parent_of(pid_t pid)
{
	struct oat_relative process;

	look_up(pid, &process);
	return process.parent;
}

static bool lives(const struct oat_relative *member)
{
	struct oat_relative now;

	return look_up(member->pid, &now) && now.born == member->born;
}

static void list_processes(oat_family *all)
{
	DIR *folder = opendir("/proc");
	struct oat_relative process;

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && look_up(pid, &process) && !OAT_PUSH(*all, process))
			break;
	}
	if (folder)
		closedir(folder);
}

static bool has_member(const oat_family *family, const struct oat_relative *process)
{
	for (size_t i = 0; i < family->count; i++) {
		if (family->items[i].pid == process->pid && family->items[i].born == process->born)
			return true;
	}
	return false;
}

static void add_children(oat_family *family, const oat_family *all, pid_t parent)
{
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].parent == parent && !has_member(family, &all->items[i]) &&
		    !OAT_PUSH(*family, all->items[i]))
			return;
	}
}

void oat_family_gather(oat_family *family, pid_t head)
{
	oat_family all = { 0 };

	list_processes(&all);
	if (head)
		add_children(family, &all, head);
	for (size_t i = 0; i < family->count; i++) {
		if (has_member(&all, &family->items[i]))
			add_children(family, &all, family->items[i].pid);
	}
	free(all.items);
}

bool oat_family_signal(const oat_family *family, int number)
{
	bool has_any = false;

	for (size_t i = 0; i < family->count; i++)
		has_any |= lives(&family->items[i]) && !kill(family->items[i].pid, number);
	return has_any;
}
