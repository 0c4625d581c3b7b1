#include "recorder/rendezvous.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/user.h"

struct oat_place oat_place_in(const char *folder, const char *name)
{
	struct oat_place place;

	if ((size_t)snprintf(place.path, sizeof place.path, "%s/%s", folder, name) >= sizeof place.path)
		*place.path = '\0';
	return place;
}

/* secure_getenv() would also hide these from an oatrace that has CAP_PERFMON as a file capability. */
static const char *setting(const char *variable)
{
	return getuid() == geteuid() && getgid() == getegid() ? getenv(variable) : NULL;
}

bool oat_user_folder(struct oat_place *folder)
{
	const char *base = setting(OAT_RUNTIME_VARIABLE);
	uid_t uid = oat_user().uid;
	struct stat found;
	char name[32];

	snprintf(name, sizeof name, "oatrace-%u", uid);
	*folder = oat_place_in(base && *base == '/' ? base : "/tmp", name);
	return !lstat(folder->path, &found) && S_ISDIR(found.st_mode) && found.st_uid == uid && !(found.st_mode & 077);
}

/* An address holds only a short path, so a longer one goes through a descriptor of its folder. */
bool oat_socket_address(const char *folder, struct sockaddr_un *address, int *held)
{
	size_t room = sizeof address->sun_path;

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	*held = -1;
	if ((size_t)snprintf(address->sun_path, room, "%s/" OAT_CONTROL_SOCKET, folder) < room)
		return true;
	*held = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	snprintf(address->sun_path, room, "/proc/self/fd/%d/" OAT_CONTROL_SOCKET, *held);
	return *held >= 0;
}

bool oat_recorder_is_running(const char *folder)
{
	int fd = open(oat_place_in(folder, OAT_MARKER_PIPE).path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return errno != ENXIO && errno != ENOENT && errno != ENOTDIR;
	close(fd);
	return true;
}

enum oatrace_status oat_recorder_find(const char *wanted, struct oat_place *folder, struct oatrace_error *err)
{
	struct oat_place home;
	char names[256] = "";
	size_t count = 0;

	wanted = wanted ?: setting(OAT_RECORDER_VARIABLE) ?: "";
	if (strchr(wanted, '/')) {
		snprintf(folder->path, sizeof folder->path, "%s", wanted);
		return OATRACE_OK;
	}
	DIR *list = oat_user_folder(&home) ? opendir(home.path) : NULL;

	for (const struct dirent *entry; list && (entry = readdir(list));) {
		int length = (int)strlen(entry->d_name) - OAT_RECORDER_SUFFIX;
		struct oat_place candidate = oat_place_in(home.path, entry->d_name);

		if (*entry->d_name == '.' || length <= 0 ||
		    (*wanted && (strlen(wanted) != (size_t)length || strncmp(wanted, entry->d_name, (size_t)length))) ||
		    !oat_recorder_is_running(candidate.path))
			continue;
		*folder = candidate;
		snprintf(names + strlen(names), sizeof names - strlen(names), "%s%.*s", count++ ? ", " : "", length,
			 entry->d_name);
	}
	if (list)
		closedir(list);
	if (count > 1)
		return oat_fail(
			err, OATRACE_ERR_ARGUMENT,
			"several recorders are running (%s); choose one with --recorder or " OAT_RECORDER_VARIABLE,
			names);
	return count ? OATRACE_OK : OATRACE_END;
}
