/*
 * One simulation: a block of memory that all its processes map, beside a temporary tree that stands in for parts
 * of /dev, /sys and /proc. It holds no pointers. Fields are fixed before the command starts, atomic, or guarded by
 * the one lock.
 */
#ifndef SIMULATOR_STATE_H
#define SIMULATOR_STATE_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>
#include <time.h>

#include "simulator/model/shaders.h"

#define SIM_ENVIRONMENT "OATRACE_SIMULATED" /* holds the tree's path */
#define SIM_STATE_FILE "/state"

enum {
	SIM_MAX_GPUS = 3,
	SIM_MAX_UNITS = 4,
	SIM_STALL_CORES = 64,
	SIM_CORE_RECORDS = 8192,
	SIM_MAX_CONFIGS = 1024,
	SIM_MAX_CONTEXTS = 1024,
	SIM_MAX_FAULTS = 64,
	SIM_MAX_PROGRAMS = 16,
	SIM_MAX_TOTALS = 4096,
	SIM_MAX_FILES = 64,
	SIM_UUID_LENGTH = 36,
	SIM_FIRST_PID = 5000001, /* above the highest pid_max */
	SIM_REPLAY_WINDOW = 1 << 17,
};

/* The kernel, as major * 100 + minor, in which each feature arrived. */
enum {
	SIM_HAS_CS_FREQUENCY = 416,
	SIM_HAS_TOPOLOGY = 417,
	SIM_HAS_ENGINE_INFO = 503,
	SIM_HAS_PERF_CONFIG = 505,
	SIM_HAS_GT_SYSFS = 519,
	SIM_HAS_GEOMETRY = 519,
	SIM_HAS_FDINFO = 519,
	SIM_HAS_OA_FREQUENCY = 602,
	SIM_HAS_GEN12_INVALID_ID = 602,
	SIM_HAS_XE = 608,
	SIM_HAS_XE_OA = 611,
	SIM_HAS_XE_SIMD16 = 612,
	SIM_HAS_XE_SYNCS = 613,
	SIM_HAS_XE_BUFFER_SIZE = 614,
	SIM_HAS_XE_EXPONENT_ZERO = 614,
	SIM_HAS_XE_EU_STALL = 615,
	SIM_HAS_XE2_MEDIA = 617,
	SIM_HAS_XE_FRESH_READ = 617,
	SIM_HAS_XE_GT_ID = 700,
	SIM_HAS_XE_DISABLED_READ = 700,
	SIM_NEWEST_KERNEL = 700,
};

enum sim_fault_kind {
	SIM_REPORT_LOST,
	SIM_BUFFER_LOST,
	SIM_COUNTER_OVERFLOW,
	SIM_BACKWARDS,
	SIM_UNPLUG,
	SIM_WEDGE,
	SIM_SUSPEND,
	SIM_STOPPED_CLOCK,
	SIM_STALL_OVERFLOW,
	SIM_GT_RESET,
};

struct sim_fault {
	enum sim_fault_kind kind;
	uint64_t at_ns, duration_ns; /* at_ns counts from the origin */
	bool jumped;		     /* the clocks have skipped its duration */
};

/* The bits of xe's status; i915 turns the first two into records. */
enum { SIM_STATUS_REPORT_LOST = 1, SIM_STATUS_OVERFLOW = 2, SIM_STATUS_COUNTER_OVERFLOW = 4 };

/* Which row of the totals an interval goes to: a client's index, or one of these. */
enum { SIM_ROW_NONE = SIM_MAX_CLIENTS, SIM_ROW_UNKNOWN, SIM_ROWS };

/* The truth about the intervals between the reports that one stream delivered. */
struct sim_totals {
	unsigned gpu, unit, format;
	struct sim_size size;
	char uuid[SIM_UUID_LENGTH + 1];
	uint64_t period_ticks, reports, gaps, cpu_ns;
	uint64_t first_tick, last_tick;
	uint64_t intervals[SIM_ROWS], rows[SIM_ROWS][SIM_SLOTS];
	uint64_t busy_clocks[SIM_MAX_CLIENTS], clients[SIM_MAX_CLIENTS][SIM_SLOTS];

	/* The report that opens the next interval. */
	bool open;
	int row, client;
	uint64_t counters[SIM_SLOTS], busy[SIM_MAX_CLIENTS];
};

/* A config as a stream runs it. Reports are made when they are read, so a stream remembers its last few. */
struct sim_program {
	uint64_t from_tick;
	struct sim_wiring wiring;
	uint64_t offsets[SIM_WIRED];
};

/* Ticks here are the OA clock's since the simulation began, whatever the timestamps in reports say. */
struct sim_stream {
	bool open, enabled, sampled, filtered;
	unsigned format, config;
	struct sim_size size;
	uint64_t period_ticks; /* 0 without a timer */
	uint64_t poll_ns, buffer_size, capacity, wait_reports;

	uint64_t enabled_ns, enabled_tick, disabled_ns;
	uint64_t cursor;   /* the reports up to this tick are gone */
	uint64_t ready_ns; /* when POLLIN is raised next */
	uint64_t status, read_status;
	uint64_t announced, passed; /* a bit for each fault */
	uint64_t stale_tick;	    /* where the stale reports of SIM_BACKWARDS come from */
	unsigned stale_countdown;
	bool own_context_ran, lost_a_report;
	bool read_dry; /* the last read took all there was */

	size_t program_count, totals;
	struct sim_program programs[SIM_MAX_PROGRAMS];
};

enum sim_unit_type { SIM_OAG, SIM_OAM, SIM_OAM_SAG };

struct sim_unit {
	enum sim_unit_type type;
	bool taken; /* by a process outside the simulation */
	struct sim_stream stream;
};

struct sim_stall_stream {
	bool open, enabled;
	uint64_t cycles, wait_records;
	uint64_t checked_ns, read_ns; /* when the kernel's worker last ran, and when the last read was */
	uint32_t written[SIM_STALL_CORES], taken[SIM_STALL_CORES];
	uint64_t dropped; /* a bit for each core */
	bool is_ready, has_told, was_reset;
};

/* A record that waits in a core's buffer. */
struct sim_stall {
	uint8_t instruction, stalled, active;
};

/* Raw records that are served in place of made ones. */
struct sim_stall_file {
	bool active, ended;
	char path[PATH_MAX];
	uint64_t offset;
};

struct sim_config {
	bool loaded;
	char uuid[SIM_UUID_LENGTH + 1];
	uint32_t counts[SIM_REGISTER_KINDS];
};

struct sim_gpu {
	enum sim_driver driver;
	unsigned platform;
	uint16_t pci_id;
	uint8_t revision;
	char address[16];
	uint32_t min_mhz, max_mhz;
	uint64_t oa_hz, cs_hz;
	struct sim_topology topology;
	unsigned unit_count;
	struct sim_unit units[SIM_MAX_UNITS];
	struct sim_config configs[SIM_MAX_CONFIGS]; /* by id */
	struct sim_workload workload;
	struct sim_stall_stream stalls;
	struct {
		uint64_t stalled, active;
	} stalls_read[SIM_INSTRUCTIONS];
	struct sim_stall stall_buffers[SIM_STALL_CORES][SIM_CORE_RECORDS];
};

/* A GEM context, exec queue or address space. */
struct sim_context {
	uint64_t owner; /* the open file that made it; 0 if the slot is free */
	uint32_t handle;
	bool address_space, parallel;
	uint16_t engine_class;
};

/* A file of the tree that is more than a file. It is known by its inode, which holds across dup, fork and exec. */
struct sim_file {
	enum sim_file_kind { SIM_NODE, SIM_STREAM, SIM_STALL_STREAM, SIM_FDINFO } kind;
	ino_t inode;
	unsigned gpu;
	unsigned index; /* a node's minor, a stream's unit, or a client */
};

struct sim_clock {
	double speed;
	bool plain; /* it keeps step with the real clock */
	uint64_t real_start_ns, starts[CLOCK_TAI + 1];
	_Atomic int64_t offset;
	_Atomic uint64_t limit, latest;
	_Atomic bool driven; /* by a replay */
	uint64_t wanted_limit;
};

struct sim_correlation {
	uint64_t offset;	/* of its record */
	uint64_t cpu_ns, ticks; /* the ticks run on across a restart of the GPU's clock */
	uint64_t skew;		/* what they have gained on that clock, modulo 2^64 */
};

struct sim_replay {
	bool active, after_loss, served_since_rest, ended, interrupt_due;
	char path[PATH_MAX];
	char uuid[SIM_UUID_LENGTH + 1]; /* of its metric set; empty if unknown, or once a mismatch has been told */
	unsigned format;
	uint64_t offset, end;
	uint64_t ticks, ticks_ns; /* the newest timestamp served, and when that was */
	uint64_t skew;		  /* of that timestamp */
	uint64_t rested_ticks;
	size_t correlations_seen, correlations_before, correlation_count;
	uint64_t window_offset, window_size;
	uint8_t window[SIM_REPLAY_WINDOW];
};

struct sim_state {
	pthread_mutex_t lock;
	char root[PATH_MAX], log[PATH_MAX];
	dev_t device; /* of the tree */
	size_t file_count;
	struct sim_file files[SIM_MAX_FILES];

	unsigned scenario, kernel, perf_revision;
	uint64_t capabilities, first_timestamp;
	int64_t drift_ppb;
	int open_error, config_error, exec_error;
	bool withholds_stalls;

	struct sim_clock clock;
	_Atomic uint64_t origin_ns; /* when the first stream was enabled and the workload began, or SIM_NEVER */
	_Atomic bool streams_exist;
	size_t fault_count;
	struct sim_fault faults[SIM_MAX_FAULTS]; /* in order of time */

	unsigned gpu_count, main_gpu;
	struct sim_gpu gpus[SIM_MAX_GPUS];
	_Atomic uint64_t opened_nodes;
	struct sim_context contexts[SIM_MAX_CONTEXTS];

	bool keep_totals;
	size_t totals_count;
	struct sim_totals totals[SIM_MAX_TOTALS];

	struct sim_stall_file stall_file;
	struct sim_replay replay;
	struct sim_correlation correlations[]; /* of the file being replayed */
};

/* NULL in a process that is not part of a simulation. */
extern struct sim_state *sim;

/* While a thread holds the lock, its own calls of the C library are left alone. */
void sim_lock(void);
void sim_unlock(void);
bool sim_intercepting(void);

static inline const struct sim_platform *sim_platform_of(const struct sim_gpu *gpu)
{
	return &sim_platforms[gpu->platform];
}

static inline unsigned sim_index_of(const struct sim_gpu *gpu)
{
	return (unsigned)(gpu - sim->gpus);
}

struct sim_path {
	char text[PATH_MAX];
};

/* The real path of an absolute path in the tree; empty if it is too long. */
OAT_PRINTF(1) struct sim_path sim_path(const char *format, ...);

/* Writes a file of the tree, and makes the folders above it. */
bool sim_make_parents(const char *path);
bool sim_write_file(const char *path, const void *bytes, size_t size);
OAT_PRINTF(2) bool sim_write_text(const char *path, const char *format, ...);
ssize_t sim_read_file(const char *path, void *bytes, size_t size, uint64_t offset);

const struct sim_file *sim_find_file(dev_t device, ino_t inode);
const struct sim_file *sim_file_of(int fd);

/* One line of the log, if there is one. Needs the lock. */
OAT_PRINTF(1) void sim_log(const char *format, ...);

/* The function that this library hides. */
void *sim_next_symbol(void *_Atomic *cache, const char *name);
#define SIM_NEXT_AS(function, name)                                                                                    \
	(__extension__({                                                                                               \
		static void *_Atomic next_cache;                                                                       \
		(__typeof__(&(function)))sim_next_symbol(&next_cache, (name));                                         \
	}))
#define SIM_NEXT(function) SIM_NEXT_AS(function, #function)

#endif
