/* What clients send to a recorder: markers through its pipe, and requests through its socket. Pure functions on bytes.
 */
#ifndef RECORDER_MESSAGE_H
#define RECORDER_MESSAGE_H

#include "engine/events.h"

/* The first three are those of enum oat_marker_kind. */
enum oat_message_kind { OAT_MESSAGE_POINT, OAT_MESSAGE_BEGIN, OAT_MESSAGE_END, OAT_MESSAGE_DUMP, OAT_MESSAGE_STOP };

/*
 * Two magic bytes, the kind and the name's length in a byte each, then the pid and the thread in 32 bits each, the time
 * in 64, and the name. The whole is far below PIPE_BUF, so messages of different writers never interleave.
 */
enum { OAT_MESSAGE_HEAD = 20, OAT_MAX_MESSAGE = OAT_MESSAGE_HEAD + OAT_MAX_NAME };

struct oat_message {
	enum oat_message_kind kind;
	uint32_t pid, thread;
	uint64_t cpu_ns;
	char name[OAT_MAX_NAME + 1]; /* empty in a request, and never in a marker */
};

size_t oat_message_encode(const struct oat_message *message, uint8_t bytes[OAT_MAX_MESSAGE]);

enum oat_parse_result { OAT_PARSED, OAT_PARSE_SHORT, OAT_PARSE_BAD };

/* *used is the message's size, 0 while more bytes are needed, or the number to skip before trying again. */
enum oat_parse_result oat_message_parse(const uint8_t *bytes, size_t size, struct oat_message *message, size_t *used);

/*
 * The answer to a request is a series of parts, each this head and `size` bytes: any number of OATRACE_OK with pieces
 * of a recording, then OATRACE_END, or an error with its message.
 */
struct oat_answer {
	uint32_t status, size;
};

#endif
