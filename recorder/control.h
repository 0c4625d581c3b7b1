/* The recorder's side of markers and control requests. Nothing here waits for a client. */
#ifndef RECORDER_CONTROL_H
#define RECORDER_CONTROL_H

#include <poll.h>

#include "recorder/message.h"
#include "recorder/rendezvous.h"

enum { OAT_MAX_CALLERS = 16, OAT_CONTROL_WATCHES = OAT_MAX_CALLERS + 1 };

struct oat_caller {
	int fd;
	bool awaits_end; /* it asked us to stop, and is answered when we have */
	size_t size;
	uint8_t bytes[OAT_MESSAGE_HEAD];
};

struct oat_control {
	struct oat_place folder; /* "" unless it is open */
	int listener, markers, dropped;
	uint64_t dropped_before;
	struct oat_caller callers[OAT_MAX_CALLERS];
	size_t caller_count;
};

/* A closed one, on which every call below does nothing. */
void oat_control_init(struct oat_control *control);

/* `name` may be NULL. A name that is malformed or taken is OATRACE_ERR_ARGUMENT. */
enum oatrace_status oat_control_open(struct oat_control *control, const char *name, struct oatrace_error *err);

/* Answers those who asked us to stop with the capture's result, and removes the folder. */
void oat_control_close(struct oat_control *control, const struct oatrace_error *result);

/* What to poll for requests. Returns how many. */
size_t oat_control_watches(const struct oat_control *control, struct pollfd watches[OAT_CONTROL_WATCHES]);

/* The next request, if one is complete. That for a dump hands over its connection. */
bool oat_control_next(struct oat_control *control, enum oat_message_kind *kind, int *connection);

/* How many markers clients have had to drop since the last call. */
uint64_t oat_control_dropped(struct oat_control *control);

/* Sends a piece of a recording. It waits for the client, but gives up on one that takes nothing for ten seconds. */
enum oatrace_status oat_answer_piece(int connection, const void *bytes, size_t size, struct oatrace_error *err);

/* Ends the answer and closes the connection. A result whose status is OATRACE_OK stands for success. */
void oat_answer_end(int connection, const struct oatrace_error *result);

#endif
