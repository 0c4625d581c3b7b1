/*
 * Talking to a running recorder. Linux only.
 *
 * A recorder is chosen by its name, which is its process id unless it was given another. NULL stands for the one in
 * $OATRACE_RECORDER, which a recorded command inherits, and else for the only one that the user has running.
 */
#ifndef OATRACE_MARK_H
#define OATRACE_MARK_H

#include "oatrace/base.h"

/* An end closes the latest open begin of its name: one from the same thread if there is one. */
enum oatrace_mark_kind { OATRACE_MARK_POINT, OATRACE_MARK_BEGIN, OATRACE_MARK_END };

/*
 * Labels this moment with a name of 1 to 255 bytes. It never blocks, can be called from any thread, and succeeds
 * without doing anything when no recorder runs. OATRACE_ERR_LOST means that the recorder is too far behind, and has
 * been told.
 */
OATRACE_API enum oatrace_status oatrace_mark(enum oatrace_mark_kind kind, const char *name);

struct oatrace_mark_options {
	size_t size;
	const char *recorder;
	uint32_t pid; /* to mark on behalf of another process; 0 for the calling thread */
};

OATRACE_API enum oatrace_status oatrace_mark_with(const struct oatrace_mark_options *options,
						  enum oatrace_mark_kind kind, const char *name,
						  struct oatrace_error *err);

/* Writes what a recorder's ring holds to `path` ("-" for standard output), whole or not at all. Capture goes on. */
OATRACE_API enum oatrace_status oatrace_control_dump(const char *recorder, const char *path, struct oatrace_error *err);

/* Ends a capture, and returns once its file is complete. */
OATRACE_API enum oatrace_status oatrace_control_stop(const char *recorder, struct oatrace_error *err);

#endif
