/* EU stalls from a recording: which shader instructions wait, and on what. No GPU is needed. */
#ifndef OATRACE_STALLS_H
#define OATRACE_STALLS_H

#include "oatrace/file.h"

/*
 * A record has no time of its own, so it counts at the time of the read that brought it. Times count from the first OA
 * report of the same pass, or without one from the start of the stall capture.
 */
struct oatrace_stall_options {
	size_t size;
	const char *view;	 /* "ip", "instruction", "shader" or "reason". NULL is "ip", or in text a summary */
	uint64_t from_ns, to_ns; /* reads from the first up to, but not at, the second; a `to_ns` of 0 is the end */
	const char *marker;	 /* only reads within the ranges of this name; may be NULL */
	const char *shaders;	 /* a dump, a map or a folder of them, in place of those embedded; may be NULL */
	const char *device;	 /* only the GPU at this PCI address; may be NULL */
	uint32_t pass;		 /* only this pass, from 1; 0 for all */
	bool has_gt;
	uint32_t gt;  /* with `has_gt`, only this GT */
	uint64_t top; /* only this many rows, the hottest first; 0 for all */
	struct oatrace_notes notes;
};

/* Of the reads that were chosen. Fields are only ever added at the end. */
struct oatrace_stall_totals {
	size_t size;
	uint64_t records, addresses;
	uint64_t samples;		     /* all counts added up, those of active threads included */
	uint64_t unknown, ambiguous;	     /* samples at addresses that no shader covers, or more than one */
	uint64_t shaders;		     /* how many are known */
	uint64_t drops;			     /* times that records were lost, of which the number is not known */
	uint64_t mean_read_ns, most_read_ns; /* from one read to the next; 0 if there were no two */
	uint64_t damaged, damaged_ns;	     /* the drops that are due to damage to a file, and how long they lasted */
};

/*
 * Adds up the stalls into one table. The count columns are `tdr_count`, `other_count`, `control_count`,
 * `pipestall_count`, `send_count`, `dist_acc_count`, `sbid_count`, `sync_count`, `inst_fetch_count`, `active_count` and
 * `sum`. A count that the GPU does not have is not known.
 *
 *   ip           `offset`, the counts and, except in CSV, `share`, `reason`, `shader` and `instruction`; by address
 *   instruction  those columns in CSV too, and also the instructions without samples of each shader that has some
 *   shader       `shader`, `offset`, `size`, the counts, `share` and `reason`; the hottest first
 *   reason       `reason`, `count`, `share` and `meaning`; the most frequent first
 *
 * `options` and `totals` may be NULL; set totals->size first. Afterwards, ask the file for its damage.
 */
OATRACE_API enum oatrace_status oatrace_stalls(struct oatrace_file *file, const struct oatrace_stall_options *options,
					       const struct oatrace_output *output, struct oatrace_stall_totals *totals,
					       struct oatrace_error *err);

/* The stall records of one GT in one pass. */
struct oatrace_stall_stream_info {
	size_t size;
	const char *device, *pci_address; /* belong to the file */
	char layout[16];		  /* "pvc", "xe2" or "xe3p" */
	uint32_t gt;
	uint32_t pass;	 /* from 1 */
	uint32_t cycles; /* of the GPU clock, between samples */
	uint64_t duration_ns, records;
	uint64_t drops;
};

/* 0 for a recording without EU stalls. */
OATRACE_API size_t oatrace_stall_stream_count(const struct oatrace_file *file);

/* Set info->size first. OATRACE_ERR_LOST if none of the stream's frames is intact. */
OATRACE_API enum oatrace_status oatrace_stall_stream(struct oatrace_file *file, size_t stream,
						     struct oatrace_stall_stream_info *info, struct oatrace_error *err);

/* The values of an OATRACE_RECORD_STATUS. */
enum oatrace_stall_status {
	OATRACE_STALLS_DROPPED = 1, /* a buffer in the GPU was full */
	OATRACE_STALLS_RESET = 2,   /* the GPU was reset, and what it had not handed over is lost */
	OATRACE_STALLS_DAMAGED = 4, /* the records since the read before were in a damaged part of a repaired file */
};

struct oatrace_stall_reader;

/* Reads a stream's raw records in their order. The file must outlive the reader. On failure *out is NULL. */
OATRACE_API enum oatrace_status oatrace_stall_reader_open(struct oatrace_file *file, size_t stream,
							  struct oatrace_stall_reader **out, struct oatrace_error *err);

/*
 * Gives each read, empty ones too, as an OATRACE_RECORD_READ. Its status follows, if it has one, and then each of its
 * 64-byte records as an OATRACE_RECORD_REPORT. All carry the read's time. Ends with OATRACE_END.
 */
OATRACE_API enum oatrace_status oatrace_stall_reader_next(struct oatrace_stall_reader *reader,
							  struct oatrace_record *record, struct oatrace_error *err);
OATRACE_API void oatrace_stall_reader_close(struct oatrace_stall_reader *reader); /* accepts NULL */

#endif
