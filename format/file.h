/* An open recording, of either kind. */
#ifndef FORMAT_FILE_H
#define FORMAT_FILE_H

#include <pthread.h>

#include "engine/events.h"
#include "format/index.h"
#include "format/input.h"
#include "oatrace/file.h"

typedef OAT_ARRAY(struct oat_correlation) oat_correlations;

struct oatrace_file {
	struct oatrace_file_options options;
	struct oat_input input;
	struct oat_metadata metadata;
	uint64_t recording;
	struct oat_index index; /* an IGT file has no entries, and a total only once it has been surveyed */

	uint64_t checked_kinds; /* atomic; those that oat_file_check_frames() has been through */
	bool has_lost_markers;	/* atomic; and has said so */
	bool is_igt;
	bool igt_is_xe;

	pthread_mutex_t lock;	  /* for the rest, which decoding threads may change */
	struct oat_index by_scan; /* made when a frame is not where the index says */
	bool is_scanned;
	uint64_t first_cpu_ns[OAT_MAX_STREAMS]; /* of each stream's first report; 0 until it is needed */
	uint64_t damage_offset;
	char damage[384];
};

/* Keeps the damage that lies earliest, so that the message does not depend on the order of the work. */
OAT_PRINTF(3) void oat_file_damaged(struct oatrace_file *file, uint64_t offset, const char *format, ...);

/* Records an OATRACE_ERR_FORMAT as damage and gives OATRACE_END. Passes any other status on. */
enum oatrace_status oat_file_survive(struct oatrace_file *file, const struct oat_entry *entry,
				     enum oatrace_status status, const struct oatrace_error *cause,
				     struct oatrace_error *err);

/* Opens the frame of an entry. OATRACE_END if it is damaged. Several threads may call it at once. */
enum oatrace_status oat_file_load(struct oatrace_file *file, const struct oat_entry *entry, struct oat_frame *frame,
				  struct oatrace_error *err);

/* Tests the checksums of the frames whose kinds are bits of the mask. */
enum oatrace_status oat_file_check_frames(struct oatrace_file *file, uint64_t kinds, struct oatrace_error *err);

/* For a file that is not IGT's: finds its index, by scanning if need be, and its metadata. */
enum oatrace_status oat_container_open(struct oatrace_file *file, struct oatrace_error *err);

/* Lists every intact frame of the recording, which is that of the first metadata unless file->recording is set. */
enum oatrace_status oat_container_scan(struct oatrace_file *file, struct oat_index *index, struct oatrace_error *err);

#endif
