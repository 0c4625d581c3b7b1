/*
 * Capturing counters into a recording. Linux only.
 *
 * The recorder runs threads of its own, which block every signal, and installs no handler. Ignore SIGPIPE and SIGXFSZ
 * if a closed pipe or a file size limit should be an error rather than fatal, and do not ignore SIGCHLD.
 */
#ifndef OATRACE_RECORD_H
#define OATRACE_RECORD_H

#include "oatrace/base.h"

enum { OATRACE_LIVE_COUNTERS = 4 };

struct oatrace_live_counter {
	const char *name, *unit; /* valid until the recorder is closed */
	double value;
};

/* Fields are only ever added at the end. */
struct oatrace_record_progress {
	uint64_t elapsed_ns; /* spent capturing, in all passes */
	uint64_t bytes;	     /* of the file, or held in the ring while it runs */
	uint64_t reports;    /* written, those that have left the ring included */
	uint64_t losses;     /* times that the kernel said it had lost reports */
	uint64_t gap_ns;     /* time that is not accounted for, in the stream of each pass that has most */
	uint64_t markers;
	uint32_t pass, pass_count; /* `pass` counts from 1, and is 0 before the first */
	bool has_output;	   /* the file is in place, and holds what was captured */
	int command_status;	   /* of a command that ended by itself, as a shell gives it; else 0 */
	size_t counter_count;
	struct oatrace_live_counter counters[OATRACE_LIVE_COUNTERS]; /* over the latest half second */
	uint64_t stall_records, stall_drops; /* the second counts the times that the kernel lost some */
};

enum oatrace_stall_mode { OATRACE_STALLS_OFF, OATRACE_STALLS_BESIDE_OA, OATRACE_STALLS_ALONE };

/* Lists have commas between their names. Zero or NULL selects the default. */
struct oatrace_record_options {
	size_t size;
	const char *output;   /* "oatrace.oat"; "-" is standard output. An existing file is kept as FILE.old */
	const char *devices;  /* nodes or PCI addresses; the first GPU that has counters */
	const char *units;    /* names or ids of OA units; the one that each set is made for */
	const char *sets;     /* symbols, or UUIDs of loaded configs; RenderBasic, else Basic */
	const char *counters; /* instead of `sets`: the fewest sets that have these */
	const char *platform; /* overrides what the PCI id says */
	const char *name;     /* by which markers and control requests can choose this recorder; the process id */
	char *const *command; /* run once for each pass; ends with NULL, and must outlive the recorder */
	uint64_t period_ns;   /* 1 ms; rounded down to one that the hardware has and that the counters allow */
	uint64_t duration_ns; /* of each pass; no limit */
	uint64_t ring_bytes;  /* keep only this much of the newest data, and write it at the end */
	uint64_t correlation_period_ns; /* between stored readings of the CPU's and GPU's clocks; 500 ms */
	uint64_t poll_period_ns;	/* of i915's timer that looks for new reports; 5 ms */
	bool no_processes;		/* do not sample which processes use the GPU */

	/* Both are called on the thread that calls the recorder; `progress` a few times a second. */
	struct oatrace_notes notes;
	void (*progress)(void *user, const struct oatrace_record_progress *progress);
	void *user;

	const char *trigger;	    /* with a ring: dump it when this condition turns from false to true */
	uint64_t trigger_window_ns; /* over which the trigger's counters are added up; 100 ms */

	enum oatrace_stall_mode stalls; /* EU stalls, in every pass. Alone, they need no OA unit */
	uint32_t stall_cycles;		/* of the GPU clock between samples; the middle of those that the GPU offers */
	bool has_stall_gt;
	uint32_t stall_gt;   /* with `has_stall_gt`; every GT that has EUs */
	const char *shaders; /* dumps or a map, which are read and embedded at the end and at each dump of the ring */
};

struct oatrace_recorder;

/* Finds the devices and plans the passes, and changes nothing yet. On failure *out is NULL. */
OATRACE_API enum oatrace_status oatrace_recorder_open(const struct oatrace_record_options *options,
						      struct oatrace_recorder **out, struct oatrace_error *err);

/*
 * Captures, once, until the duration, the command or a request to stop ends it. A command that is still running then is
 * terminated. After an error, `has_output` and `reports` of the progress say whether anything was saved.
 */
OATRACE_API enum oatrace_status oatrace_recorder_run(struct oatrace_recorder *recorder, struct oatrace_error *err);

/*
 * These two may be called from any thread and from a signal handler. A second stop does not wait for the last reports.
 * A dump writes the ring beside the output, under the next free number: oatrace.1.oat, oatrace.2.oat, ...
 */
OATRACE_API void oatrace_recorder_stop(struct oatrace_recorder *recorder);
OATRACE_API void oatrace_recorder_dump(struct oatrace_recorder *recorder);

/* Valid until the next call on the recorder. */
OATRACE_API const struct oatrace_record_progress *oatrace_recorder_progress(struct oatrace_recorder *recorder);

OATRACE_API void oatrace_recorder_close(struct oatrace_recorder *recorder); /* accepts NULL */

#endif
