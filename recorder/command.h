/* The recorded command. */
#ifndef RECORDER_COMMAND_H
#define RECORDER_COMMAND_H

#include <sys/types.h>

#include "base/base.h"

struct oat_command {
	pid_t pid;  /* 0 unless it runs */
	int ending; /* while it runs, a descriptor that becomes readable when it ends; -1 on a kernel without them */
	int status; /* once it has ended, as a shell gives it */
};

/*
 * Runs it as the user on whose behalf we run, with default signal handling, and returns once it has been executed.
 * `recorder` becomes $OATRACE_RECORDER. With `spare_stdout`, its standard output goes to standard error.
 */
enum oatrace_status oat_command_start(struct oat_command *command, char *const *words, const char *recorder,
				      bool spare_stdout, struct oatrace_error *err);

/* True, once, if it has ended. */
bool oat_command_reap(struct oat_command *command);

/*
 * If it still runs, ends it and its descendants: SIGTERM, then after five seconds SIGKILL. True if it ended by itself
 * within the grace.
 */
bool oat_command_end(struct oat_command *command, int grace_ms, const struct oatrace_notes *notes);

#endif
