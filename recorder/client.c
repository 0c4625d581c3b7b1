/* The clients' side of markers and control requests. */
#include "oatrace/mark.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/destination.h"
#include "recorder/message.h"
#include "recorder/rendezvous.h"
#include "recorder/system.h"

static enum oatrace_status count_as_dropped(const char *folder, struct oatrace_error *err)
{
	int fd = open(oat_place_in(folder, OAT_DROPPED_FILE).path,
		      O_WRONLY | O_APPEND | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	bool is_counted = fd >= 0 && write(fd, "", 1) == 1;

	oat_close(&fd);
	return oat_fail(err, OATRACE_ERR_LOST, "the recorder is too far behind, so the marker was dropped%s",
			is_counted ? " and counted" : "");
}

/* Holding the pipe's reading end too means that a recorder which has just died cannot cost the caller a SIGPIPE. */
static enum oatrace_status send_marker(const char *folder, const struct oat_message *message, struct oatrace_error *err)
{
	int fd = open(oat_place_in(folder, OAT_MARKER_PIPE).path, O_RDWR | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	uint8_t bytes[OAT_MAX_MESSAGE];
	struct stat opened;

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR
			       ? OATRACE_OK
			       : oat_fail(err, OATRACE_ERR_IO, "cannot reach the recorder in %s: %s", folder,
					  strerror(errno));
	bool is_dropped = !fstat(fd, &opened) && S_ISFIFO(opened.st_mode) &&
			  write(fd, bytes, oat_message_encode(message, bytes)) < 0;

	close(fd);
	return is_dropped ? count_as_dropped(folder, err) : OATRACE_OK;
}

enum oatrace_status oatrace_mark_with(const struct oatrace_mark_options *options, enum oatrace_mark_kind kind,
				      const char *name, struct oatrace_error *err)
{
	struct oat_message message = { .kind = (enum oat_message_kind)kind, .cpu_ns = oat_now(CLOCK_BOOTTIME) };
	size_t length = name ? strnlen(name, OAT_MAX_NAME + 1) : 0;
	struct oatrace_mark_options ours;
	struct oat_place folder;

	OAT_TRY(oat_copy_options(&ours, sizeof ours, options, err));
	if ((unsigned)kind > OATRACE_MARK_END)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a marker is a point, a begin or an end");
	if (!length || length > OAT_MAX_NAME)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a marker needs a name of 1 to %d bytes", OAT_MAX_NAME);
	enum oatrace_status status = oat_recorder_find(ours.recorder, &folder, err);

	if (status != OATRACE_OK)
		return status == OATRACE_END ? OATRACE_OK : status;
	memcpy(message.name, name, length);
	message.pid = ours.pid ?: (uint32_t)getpid();
	message.thread = ours.pid ?: (uint32_t)gettid();
	return send_marker(folder.path, &message, err);
}

enum oatrace_status oatrace_mark(enum oatrace_mark_kind kind, const char *name)
{
	int saved = errno;
	enum oatrace_status status = oatrace_mark_with(NULL, kind, name, NULL);

	errno = saved;
	return status;
}

static enum oatrace_status connect_to(const char *recorder, int *fd, struct oatrace_error *err)
{
	struct sockaddr_un address;
	struct oat_place folder;
	int held = -1, code = ENOENT;
	enum oatrace_status status = oat_recorder_find(recorder, &folder, err);

	if (status != OATRACE_OK && status != OATRACE_END)
		return status;
	if (status == OATRACE_OK) {
		*fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
		bool is_connected = *fd >= 0 && oat_socket_address(folder.path, &address, &held) &&
				    !connect(*fd, (const struct sockaddr *)&address, sizeof address);

		code = is_connected ? 0 : errno;
		oat_close(&held);
	}
	if (code == ENOENT || code == ECONNREFUSED)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"no recorder %s%s%sis running for this user; start one with 'oatrace record'",
				recorder ? "'" : "", recorder ?: "", recorder ? "' " : "");
	return code ? oat_fail(err, code == EACCES ? OATRACE_ERR_PERMISSION : OATRACE_ERR_IO,
			       "cannot reach the recorder in %s: %s", folder.path, strerror(code))
		    : OATRACE_OK;
}

static enum oatrace_status receive(int fd, void *bytes, size_t size, struct oatrace_error *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = recv(fd, (uint8_t *)bytes + done, size - done, 0);

		if (got > 0)
			done += (size_t)got;
		else if (!got || errno != EINTR)
			return oat_fail(err, OATRACE_ERR_IO, "the recorder ended without answering; see its messages");
	}
	return OATRACE_OK;
}

/* `sink` takes the pieces of a recording, and is NULL where none are expected. */
static enum oatrace_status request(int fd, enum oat_message_kind kind, const struct oat_sink *sink,
				   struct oatrace_error *err)
{
	uint8_t bytes[16384];
	struct oat_answer answer;

	/* If this fails, so does receiving. */
	send(fd, bytes, oat_message_encode(&(struct oat_message){ .kind = kind }, bytes), MSG_NOSIGNAL);
	for (;;) {
		OAT_TRY(receive(fd, &answer, sizeof answer, err));
		if (answer.status != OATRACE_OK || !sink)
			break;
		for (size_t size; (size = OAT_MIN(answer.size, sizeof bytes)); answer.size -= (uint32_t)size) {
			OAT_TRY(receive(fd, bytes, size, err));
			OAT_TRY(sink->write(sink->user, bytes, size, err));
		}
	}
	if (answer.status == OATRACE_END)
		return OATRACE_OK;
	if (answer.status == OATRACE_OK || answer.status > OATRACE_ERR_LOST || answer.size > sizeof bytes)
		return oat_fail(err, OATRACE_ERR_FORMAT,
				"the recorder's answer makes no sense; is it another version?");
	OAT_TRY(receive(fd, bytes, answer.size, err));
	return oat_fail(err, answer.status, "%.*s", (int)answer.size, (const char *)bytes);
}

/* The recording comes through the socket, so the recorder, which may be root, never touches the client's path. */
enum oatrace_status oatrace_control_dump(const char *recorder, const char *path, struct oatrace_error *err)
{
	struct oat_output output;
	int fd = -1;
	enum oatrace_status status = connect_to(recorder, &fd, err);

	if (status == OATRACE_OK)
		status = oat_recording_open(&output, path, err);
	if (status == OATRACE_OK) {
		struct oat_sink sink = oat_output_sink(&output);

		status = oat_recording_close(&output, request(fd, OAT_MESSAGE_DUMP, &sink, err), err);
	}
	oat_close(&fd);
	return status;
}

enum oatrace_status oatrace_control_stop(const char *recorder, struct oatrace_error *err)
{
	int fd = -1;
	enum oatrace_status status = connect_to(recorder, &fd, err);

	if (status == OATRACE_OK)
		status = request(fd, OAT_MESSAGE_STOP, NULL, err);
	oat_close(&fd);
	return status;
}
