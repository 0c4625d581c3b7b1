/*
 * The descendants of a process. A process group would name them more simply, but a command in a group of its own
 * loses the terminal's input and its interrupt.
 */
#ifndef RECORDER_FAMILY_H
#define RECORDER_FAMILY_H

#include <sys/types.h>

#include "base/memory.h"

struct oat_relative {
	pid_t pid, parent;
	uint64_t born; /* tells it from a later process with the same id */
};

pid_t oat_parent_of(pid_t pid); /* 0 if there is no such process */

/* A zeroed one is empty. Release `items` with free(). */
typedef OAT_ARRAY(struct oat_relative) oat_family;

/* Adds the descendants of `head`, unless that is 0, and of the members that live. Without memory, it adds fewer. */
void oat_family_gather(oat_family *family, pid_t head);

/* Signals the members that live, and returns whether any could be. As for kill(), 0 only asks. */
bool oat_family_signal(const oat_family *family, int number);

#endif
