/* The file or pipe that a capture goes to. Unlike other outputs it is put in place early, and grows there. */
#ifndef RECORDER_DESTINATION_H
#define RECORDER_DESTINATION_H

#include <stdatomic.h>
#include <sys/types.h>

#include "format/output.h"
#include "recorder/system.h"

/* As oat_output_open(), but refuses a terminal, and gives a new file to the user who invoked sudo. */
enum oatrace_status oat_recording_open(struct oat_output *output, const char *path, struct oatrace_error *err);

/* As oat_output_close(), but a file is on the disk before it takes the place of another. */
enum oatrace_status oat_recording_close(struct oat_output *output, enum oatrace_status status,
					struct oatrace_error *err);

/* A number that tells a recording's frames from another's. */
uint64_t oat_recording_id(void);

struct oat_destination {
	struct oat_output output;
	bool is_file, is_stdout;
	off_t size; /* of the whole frames in it */

	/* Syncing has a thread of its own, so that compression goes on while the disk is busy. */
	struct oat_thread syncer;
	int sync_bell;
	atomic_bool was_renamed, is_closing;
	atomic_int sync_failure;
};

void oat_destination_init(struct oat_destination *destination);
enum oatrace_status oat_destination_open(struct oat_destination *destination, const char *path,
					 struct oatrace_error *err);

/* Until this, a file is written under another name. An existing one becomes FILE.old. */
enum oatrace_status oat_destination_commit(struct oat_destination *destination, struct oatrace_error *err);

/* Writes a frame. After a failure, a file still ends with a whole one. */
enum oatrace_status oat_destination_write(struct oat_destination *destination, const void *frame, size_t size,
					  struct oatrace_error *err);

/* Starts getting what has been written onto the disk, without waiting. Reports a failure of an earlier time. */
enum oatrace_status oat_destination_sync(struct oat_destination *destination, struct oatrace_error *err);

/* Waits for the disk. A file that was never committed is removed. Accepts one that is not open. */
enum oatrace_status oat_destination_close(struct oat_destination *destination, struct oatrace_error *err);

#endif
