#include "recorder/control.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/system.h"
#include "recorder/user.h"

/* The most that a kernel allows by default: some 30,000 markers. */
enum { PIPE_BYTES = 1 << 20 };

enum { PATIENCE_MS = 10000 };

void oat_control_init(struct oat_control *control)
{
	*control = (struct oat_control){ .listener = -1, .markers = -1, .dropped = -1 };
}

/* Under sudo the folder is the invoking user's, so root works in it with that user's rights only. */
static void act_as_user(bool is_acting)
{
	struct oat_user user = oat_user();

	if (user.is_invoker) {
		setfsgid(is_acting ? user.gid : getegid());
		setfsuid(is_acting ? user.uid : geteuid());
	}
}

static void remove_folder(const char *folder)
{
	static const char *const files[] = { OAT_MARKER_PIPE, OAT_CONTROL_SOCKET, OAT_DROPPED_FILE };

	for (size_t i = 0; i < OAT_COUNT(files); i++)
		unlink(oat_place_in(folder, files[i]).path);
	rmdir(folder);
}

static void remove_stale_folders(const char *home)
{
	DIR *list = opendir(home);

	for (const struct dirent *entry; list && (entry = readdir(list));) {
		struct oat_place folder = oat_place_in(home, entry->d_name);

		if (*entry->d_name != '.' && entry->d_type != DT_LNK && !oat_recorder_is_running(folder.path))
			remove_folder(folder.path);
	}
	if (list)
		closedir(list);
}

static bool furnish(struct oat_control *control)
{
	const char *folder = control->folder.path;
	struct oat_place pipe = oat_place_in(folder, OAT_MARKER_PIPE);
	struct sockaddr_un address;
	int held = -1;

	if (mkfifo(pipe.path, 0600) ||
	    (control->markers = open(pipe.path, O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)) < 0 ||
	    (control->dropped = open(oat_place_in(folder, OAT_DROPPED_FILE).path,
				     O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) < 0 ||
	    (control->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0)
		return false;
	for (int size = PIPE_BYTES; size > PIPE_BYTES / 16 && fcntl(control->markers, F_SETPIPE_SZ, size) < 0;)
		size /= 2;

	/* A socket's file takes its mode from the socket. */
	bool is_ready = !fchmod(control->listener, 0600) && oat_socket_address(folder, &address, &held) &&
			!bind(control->listener, (const struct sockaddr *)&address, sizeof address) &&
			!listen(control->listener, OAT_MAX_CALLERS);
	int code = errno;

	oat_close(&held);
	errno = code;
	return is_ready;
}

/* The folder is hidden until it is ready, so that no other recorder takes it for a stale one. */
static enum oatrace_status make_folder(struct oat_control *control, const char *name, struct oatrace_error *err)
{
	char hidden[OAT_MAX_RECORDER_NAME + OAT_RECORDER_SUFFIX + 2];
	struct oat_place home;

	if (!oat_user_folder(&home) && mkdir(home.path, 0700) && errno != EEXIST)
		return oat_fail(err, OATRACE_ERR_IO,
				"cannot make %s: %s; set " OAT_RUNTIME_VARIABLE " to another place", home.path,
				strerror(errno));
	if (!oat_user_folder(&home))
		return oat_fail(err, OATRACE_ERR_PERMISSION,
				"%s is not private to its user; remove it, or set " OAT_RUNTIME_VARIABLE
				" to another place",
				home.path);
	remove_stale_folders(home.path);
	snprintf(hidden, sizeof hidden, ".%s.XXXXXX", name);
	struct oat_place made = oat_place_in(home.path, hidden);

	if (mkdtemp(made.path)) {
		struct oat_place shown = oat_place_in(home.path, basename(made.path) + 1);

		control->folder = made;
		if (furnish(control) && !rename(made.path, shown.path)) {
			control->folder = shown;
			return OATRACE_OK;
		}
	}
	return oat_fail(err, OATRACE_ERR_IO,
			"cannot make a socket in %s: %s; set " OAT_RUNTIME_VARIABLE " to another place", home.path,
			strerror(errno));
}

enum oatrace_status oat_control_open(struct oat_control *control, const char *name, struct oatrace_error *err)
{
	size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") : 0;
	struct oat_place other;
	char pid[16];

	if (name && (!length || name[length] || length > OAT_MAX_RECORDER_NAME))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a recorder's name is 1 to %d letters, digits, '-' or '_'",
				OAT_MAX_RECORDER_NAME);
	if (name && oat_recorder_find(name, &other, NULL) != OATRACE_END)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a recorder called '%s' is running; choose another name",
				name);
	snprintf(pid, sizeof pid, "%d", getpid());
	act_as_user(true);
	enum oatrace_status status = make_folder(control, name ?: pid, err);

	act_as_user(false);
	if (status != OATRACE_OK)
		oat_control_close(control, &(struct oatrace_error){ .status = status });
	return status;
}

void oat_control_close(struct oat_control *control, const struct oatrace_error *result)
{
	if (*control->folder.path) {
		act_as_user(true);
		remove_folder(control->folder.path);
		act_as_user(false);
	}
	for (size_t i = 0; i < control->caller_count; i++) {
		if (control->callers[i].awaits_end)
			oat_answer_end(control->callers[i].fd, result);
		else
			close(control->callers[i].fd);
	}
	oat_close(&control->listener);
	oat_close(&control->markers);
	oat_close(&control->dropped);
	oat_control_init(control);
}

size_t oat_control_watches(const struct oat_control *control, struct pollfd watches[OAT_CONTROL_WATCHES])
{
	size_t count = 0;

	watches[count++] = (struct pollfd){ .fd = control->listener, .events = POLLIN };
	for (size_t i = 0; i < control->caller_count; i++) {
		if (!control->callers[i].awaits_end)
			watches[count++] = (struct pollfd){ .fd = control->callers[i].fd, .events = POLLIN };
	}
	return count;
}

/* Returns the caller's connection, which is then no longer ours. */
static int forget(struct oat_control *control, size_t index)
{
	int fd = control->callers[index].fd;

	memmove(&control->callers[index], &control->callers[index + 1],
		(--control->caller_count - index) * sizeof *control->callers);
	return fd;
}

/* A caller that never speaks loses its place to a newer one. */
static bool accept_caller(struct oat_control *control)
{
	int fd = control->listener < 0 ? -1 : accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof peer;

	if (fd < 0)
		return false;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || (peer.uid && peer.uid != oat_user().uid)) {
		close(fd);
		return true;
	}
	if (control->caller_count == OAT_MAX_CALLERS)
		close(forget(control, 0));
	control->callers[control->caller_count++] = (struct oat_caller){ .fd = fd };
	return true;
}

static enum oat_parse_result hear(struct oat_caller *caller, struct oat_message *message)
{
	ssize_t got = recv(caller->fd, caller->bytes + caller->size, sizeof caller->bytes - caller->size, 0);
	size_t used;

	if (got <= 0)
		return got && (errno == EAGAIN || errno == EINTR) ? OAT_PARSE_SHORT : OAT_PARSE_BAD;
	caller->size += (size_t)got;
	enum oat_parse_result result = oat_message_parse(caller->bytes, caller->size, message, &used);

	/* Only a marker is longer than a head, and markers have the pipe. */
	return result == OAT_PARSE_SHORT && caller->size == sizeof caller->bytes ? OAT_PARSE_BAD : result;
}

bool oat_control_next(struct oat_control *control, enum oat_message_kind *kind, int *connection)
{
	struct oat_message message;

	do {
		for (size_t i = control->caller_count; i--;) {
			struct oat_caller *caller = &control->callers[i];
			enum oat_parse_result result = caller->awaits_end ? OAT_PARSE_SHORT : hear(caller, &message);

			if (result == OAT_PARSE_BAD)
				close(forget(control, i));
			if (result != OAT_PARSED)
				continue;
			*kind = message.kind;
			caller->awaits_end = message.kind == OAT_MESSAGE_STOP;
			*connection = caller->awaits_end ? -1 : forget(control, i);
			return true;
		}
	} while (accept_caller(control));
	return false;
}

uint64_t oat_control_dropped(struct oat_control *control)
{
	uint64_t before = control->dropped_before;
	struct stat file;

	if (control->dropped >= 0 && !fstat(control->dropped, &file))
		control->dropped_before = OAT_MAX(before, (uint64_t)file.st_size);
	return control->dropped_before - before;
}

static bool send_all(int connection, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent = send(connection, (const uint8_t *)bytes + done, size - done, MSG_NOSIGNAL);

		if (sent >= 0)
			done += (size_t)sent;
		else if (errno != EAGAIN ||
			 !poll(&(struct pollfd){ .fd = connection, .events = POLLOUT }, 1, PATIENCE_MS))
			return false;
	}
	return true;
}

static bool send_part(int connection, enum oatrace_status status, const void *bytes, size_t size)
{
	struct oat_answer head = { status, (uint32_t)size };

	return send_all(connection, &head, sizeof head) && send_all(connection, bytes, size);
}

enum oatrace_status oat_answer_piece(int connection, const void *bytes, size_t size, struct oatrace_error *err)
{
	if (send_part(connection, OATRACE_OK, bytes, size))
		return OATRACE_OK;

	/* Whatever followed half a piece would be taken for the rest of it. */
	shutdown(connection, SHUT_RDWR);
	return oat_fail(err, OATRACE_ERR_IO, "the client stopped taking it");
}

void oat_answer_end(int connection, const struct oatrace_error *result)
{
	send_part(connection, result->status ?: OATRACE_END, result->message,
		  result->status ? strlen(result->message) : 0);
	close(connection);
}
