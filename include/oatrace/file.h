/* Opening a recording, ours or one of IGT's, and reading what it holds. No GPU is needed. */
#ifndef OATRACE_FILE_H
#define OATRACE_FILE_H

#include "oatrace/table.h"

struct oatrace_file;

struct oatrace_file_options {
	size_t size;
	unsigned threads;	  /* for decoding; 0 picks a number. Results do not depend on it */
	const char *platform;	  /* for an IGT file: overrides the guess from its PCI id; may be NULL */
	const char *metrics_path; /* for an IGT file: in place of OATRACE_METRICS; may be NULL */
	struct oatrace_notes notes;
	/* Told now and then how far one reading of the file has come, and once at its end; may be NULL. */
	void (*progress)(void *user, uint64_t done, uint64_t total);
	void *user;
};

/*
 * "-" is standard input; what cannot seek is first copied to a temporary file. A cut or damaged file opens, and gives
 * all that survives. `options` may be NULL. On failure *out is NULL.
 */
OATRACE_API enum oatrace_status oatrace_file_open(const char *path, const struct oatrace_file_options *options,
						  struct oatrace_file **out, struct oatrace_error *err);
OATRACE_API void oatrace_file_close(struct oatrace_file *file); /* accepts NULL */

/* NULL, or the first damage found by the calls so far. Ask after the work; the text belongs to the file. */
OATRACE_API const char *oatrace_file_damage(const struct oatrace_file *file);

/* Reads everything, and checks every checksum and every figure that the file derives from its data. */
OATRACE_API enum oatrace_status oatrace_file_verify(struct oatrace_file *file, struct oatrace_error *err);

/* The reports of one OA unit under one metric set. Texts belong to the file. */
struct oatrace_stream_info {
	size_t size;
	const char *device, *platform, *driver, *pci_address, *unit, *set, *layout;
	uint32_t pci_id, eus;
	uint32_t pass; /* from 1 */
	bool simulated;
	uint64_t timestamp_hz;
	uint64_t period_ns; /* 0 if it is not known */
	uint64_t duration_ns, covered_ns;
	uint64_t reports, duplicates;
	uint64_t reports_lost, buffers_lost, other_statuses; /* how many times the kernel said so */
};

OATRACE_API size_t oatrace_file_stream_count(const struct oatrace_file *file);

/* Set info->size first. Our files answer from their index, and an IGT file is read through once. */
OATRACE_API enum oatrace_status oatrace_file_stream(struct oatrace_file *file, size_t stream,
						    struct oatrace_stream_info *info, struct oatrace_error *err);

/* What `oatrace info` prints: a page of text, or else a table with a row for each stream. */
OATRACE_API enum oatrace_status oatrace_file_describe(struct oatrace_file *file, const struct oatrace_output *output,
						      struct oatrace_error *err);

enum oatrace_record_kind {
	OATRACE_RECORD_REPORT,
	OATRACE_RECORD_STATUS, /* value: 1 for a lost report, 2 for a lost buffer, and any other bit that xe gave */
	OATRACE_RECORD_READ,   /* value: the CPU time of the read that brought what follows */
};

struct oatrace_record {
	enum oatrace_record_kind kind;
	uint64_t time_ns; /* of this report or else of the one before, from the first */
	uint64_t value;
	const uint8_t *bytes; /* a report, as the kernel gave it; valid until the next call */
	size_t size;
};

struct oatrace_reader;

/* Reads a stream's records in their order. The file must outlive the reader. On failure *out is NULL. */
OATRACE_API enum oatrace_status oatrace_reader_open(struct oatrace_file *file, size_t stream,
						    struct oatrace_reader **out, struct oatrace_error *err);

/* Ends with OATRACE_END. */
OATRACE_API enum oatrace_status oatrace_reader_next(struct oatrace_reader *reader, struct oatrace_record *record,
						    struct oatrace_error *err);
OATRACE_API void oatrace_reader_close(struct oatrace_reader *reader); /* accepts NULL */

#endif
