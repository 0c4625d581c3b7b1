/*
 * Where clients find recorders. Each has a folder NAME.XXXXXX inside /tmp/oatrace-UID, which only that user can enter.
 * Unlike $XDG_RUNTIME_DIR, that place is the same under sudo and cron, and outlasts a logout.
 */
#ifndef RECORDER_RENDEZVOUS_H
#define RECORDER_RENDEZVOUS_H

#include <sys/un.h>

#include "base/base.h"

#define OAT_RECORDER_VARIABLE "OATRACE_RECORDER"
#define OAT_RUNTIME_VARIABLE "OATRACE_RUNTIME_DIR" /* stands in for /tmp */

/* The files of a recorder's folder. A client that finds the pipe full adds a byte to the last. */
#define OAT_CONTROL_SOCKET "control"
#define OAT_MARKER_PIPE "markers"
#define OAT_DROPPED_FILE "dropped"

enum { OAT_MAX_RECORDER_NAME = 32, OAT_RECORDER_SUFFIX = sizeof ".XXXXXX" - 1 };

struct oat_place {
	char path[512];
};

/* `folder`/`name`, or "" if that is too long. */
struct oat_place oat_place_in(const char *folder, const char *name);

/* The user's folder, and whether it exists and is private to the user. */
bool oat_user_folder(struct oat_place *folder);

/* The descriptor in *held, if it is not -1, must be closed once the address has been used. */
bool oat_socket_address(const char *folder, struct sockaddr_un *address, int *held);

/* A recorder that was killed leaves its folder behind, but nobody holds its pipe open any more. */
bool oat_recorder_is_running(const char *folder);

/* OATRACE_END if there is none. `wanted` is a name, a folder or NULL, as in oatrace/mark.h. */
enum oatrace_status oat_recorder_find(const char *wanted, struct oat_place *folder, struct oatrace_error *err);

#endif
