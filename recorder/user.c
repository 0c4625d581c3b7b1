#include "recorder/user.h"

#include <ctype.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

static bool id_from(const char *variable, uint32_t *id)
{
	const char *text = secure_getenv(variable);
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	unsigned long long value = strtoull(text, &end, 10);

	*id = (uint32_t)value;
	return !*end && value < UINT32_MAX;
}

struct oat_user oat_user(void)
{
	uint32_t uid, gid;

	if (!geteuid() && id_from("SUDO_UID", &uid) && id_from("SUDO_GID", &gid) && uid)
		return (struct oat_user){ true, uid, gid };
	return (struct oat_user){ false, geteuid(), getegid() };
}

bool oat_user_account(const struct oat_user *user, struct oat_arena *arena, struct oat_account *account)
{
	enum { ENTRY_BYTES = 16384 };
	char *texts = oat_arena_raw(arena, ENTRY_BYTES);
	struct passwd entry, *found = NULL;
	int count = 1;

	*account =
		(struct oat_account){ .groups = oat_arena_copy(arena, &user->gid, sizeof user->gid), .group_count = 1 };
	if (!texts || !account->groups)
		return false;
	if (getpwuid_r(user->uid, &entry, texts, ENTRY_BYTES, &found) || !found)
		return true;
	account->name = entry.pw_name;
	account->home = entry.pw_dir;

	/* A list that is too short comes back with the count that is needed. */
	for (int room = count; getgrouplist(entry.pw_name, user->gid, account->groups, &count) < 0; room = count) {
		account->groups = count > room ? OAT_NEW(arena, gid_t, (size_t)count) : NULL;
		if (!account->groups)
			return false;
	}
	account->group_count = (size_t)count;
	return true;
}

void oat_user_give(int fd)
{
	struct oat_user user = oat_user();

	if (user.is_invoker && fchown(fd, user.uid, user.gid))
		return;
}
