/* The user on whose behalf we run: under sudo the one who invoked it, and else whoever we are. */
#ifndef RECORDER_USER_H
#define RECORDER_USER_H

#include <sys/types.h>

#include "base/memory.h"

struct oat_user {
	bool is_invoker; /* we are root through sudo, and this is someone else */
	uid_t uid;
	gid_t gid;
};

struct oat_user oat_user(void);

struct oat_account {
	const char *name, *home; /* NULL for a user whom the system does not know */
	gid_t *groups;
	size_t group_count;
};

/* False without memory. */
bool oat_user_account(const struct oat_user *user, struct oat_arena *arena, struct oat_account *account);

/* Hands a file that we created to the invoking user. Some file systems have no owners, so this can do nothing. */
void oat_user_give(int fd);

#endif
