/*
 * Begin/end queries, shaped like INTEL_performance_query. A host (a driver, a runtime or a test) brackets work in its
 * own command stream, reads the counters of that work, and can record everything for `oatrace report --by query`.
 *
 *	oatrace_queries_open(&options, &queries, &err);
 *	oatrace_query_type_find(queries, "RenderBasic", &type, &err);
 *	oatrace_query_type_describe(queries, type, &info, &err);
 *	oatrace_query_create(queries, type, &query, &err);
 *
 *	oatrace_query_begin(query, &err);
 *	... draw ...
 *	oatrace_query_end(query, &err);
 *
 *	oatrace_query_wait(query, &err);
 *	oatrace_query_read(query, data, info.data_size, &result, &err);
 *
 *	oatrace_query_delete(query);
 *	oatrace_queries_close(queries, &err);
 *
 * One `struct oatrace_queries` serves one GPU context on the render engine. It and its queries belong to one thread at
 * a time. Queries may overlap and nest in any way. A call that is refused changes nothing, for any query.
 *
 * All but oatrace_command_encode() is only in a library with the recorder.
 */
#ifndef OATRACE_QUERY_H
#define OATRACE_QUERY_H

#include "oatrace/table.h"

/* The most queries of one type that can be between their begin and their end. */
#define OATRACE_MAX_OPEN_QUERIES 65536

/* What the host must have the GPU do. */

enum oatrace_command_kind {
	OATRACE_COMMAND_STALL,	/* PIPE_CONTROL: wait for the work that came before */
	OATRACE_COMMAND_REPORT, /* MI_REPORT_PERF_COUNT: write an OA report, with `value` as its id */
	OATRACE_COMMAND_STORE,	/* MI_STORE_REGISTER_MEM: write the 32-bit register at address `value` */
};

struct oatrace_command {
	enum oatrace_command_kind kind;
	uint32_t version; /* of the graphics IP, times 100: 750 for Haswell, 1200 for Tiger Lake */
	uint32_t value;
	uint32_t offset; /* where in `buffer` the GPU writes */
	void *buffer;	 /* as create_buffer() gave it; NULL for a stall */
};

#define OATRACE_MAX_COMMAND_DWORDS 6

/*
 * Encodes a command, and returns the number of dwords. `address` is where byte `offset` of the buffer lies in the
 * context's address space; a stall ignores it. For relocations: it goes into dword 1 of a report and dword 2 of a
 * store, and from version 800 into the next dword too. Returns 0 for an address that the command cannot take: one that
 * is not a multiple of 64 for a report or of 4 for a store, or on Haswell one from 4 GiB up.
 */
OATRACE_API size_t oatrace_command_encode(const struct oatrace_command *command, uint64_t address,
					  uint32_t dwords[OATRACE_MAX_COMMAND_DWORDS]);

/*
 * The host's side. Callbacks run on the thread of the call that needs them, and must not call back into the library,
 * except to encode. An OATRACE_ERR_* from one is passed on to that call's caller.
 */
struct oatrace_query_host {
	void *user;

	/*
	 * Makes a buffer that the GPU can write, aligned to 64 bytes, and maps it until it is destroyed. *buffer is
	 * the host's own handle. The CPU's writes to *memory must reach a later batch, and a batch's writes must be
	 * visible there once it is done.
	 */
	enum oatrace_status (*create_buffer)(void *user, size_t size, void **buffer, void **memory);
	void (*destroy_buffer)(void *user, void *buffer);

	/*
	 * Appends the commands of one snapshot to a batch, all or none, and sets *batch to a number that stands for
	 * that batch. The GPU must run commands in the order in which they were emitted.
	 */
	enum oatrace_status (*emit)(void *user, const struct oatrace_command *commands, size_t count, uint64_t *batch);

	/* Whether the GPU has finished the batch. It must not block, and need not submit anything. */
	bool (*is_done)(void *user, uint64_t batch);

	/* Submits the batch if that has not happened, and sleeps until it is done. */
	enum oatrace_status (*wait)(void *user, uint64_t batch);

	/*
	 * May be NULL. Where xe offers syncs (from Linux 6.13), it is called before a metric set is programmed. It
	 * points *syncs at an array of `struct drm_xe_sync` for the kernel to wait on and to signal, and returns their
	 * number. If one is to be signalled, oatrace_query_begin() does not wait for the programming, and the host's
	 * next batch must wait for that sync, unless the begin fails.
	 */
	uint32_t (*get_syncs)(void *user, const void **syncs);
};

/* The queries of one context. */

struct oatrace_queries;

struct oatrace_queries_options {
	size_t size;
	int drm_fd;	  /* the host's open GPU; the library keeps a duplicate */
	uint32_t context; /* of that descriptor: a GEM context on i915, where 0 is the default, or an xe exec queue */
	struct oatrace_query_host host;
	const char *path;     /* records to this file, keeping an existing one as FILE.old; may be NULL */
	const char *platform; /* overrides what the PCI id says; may be NULL */
	const char *raw_guid; /* of the config that raw queries run under; NULL for OATRACE_RAW_QUERY_GUID */
	uint64_t period_ns;   /* between periodic reports; 0 for 4 ms. Rounded down, and always to a safe one */
	bool hold_preemption; /* keeps the context from being preempted, which takes CAP_PERFMON */
	struct oatrace_notes notes;
};

/* Where Intel's metrics-discovery loads its configs. */
#define OATRACE_RAW_QUERY_GUID "2f01b241-7014-42a7-9eb6-a925cad3daba"

/*
 * Learns the GPU and its metric sets, from Intel's XML if OATRACE_METRICS or the XDG folders have it. The OA unit is
 * not claimed until a query begins. On failure *out is NULL.
 */
OATRACE_API enum oatrace_status oatrace_queries_open(const struct oatrace_queries_options *options,
						     struct oatrace_queries **out, struct oatrace_error *err);

/*
 * Deletes the queries that are left, waits for the GPU to write what was emitted, finishes the recording, and frees
 * everything whatever the status. A failure to write the recording is reported here, and stops no query. Accepts NULL.
 */
OATRACE_API enum oatrace_status oatrace_queries_close(struct oatrace_queries *queries, struct oatrace_error *err);

/*
 * Takes in what the GPU and the kernel have ready, without blocking. The calls on queries do that too. It is for a host
 * that leaves a query unfinished for over a minute with no other call, in which time the kernel's buffer could fill.
 */
OATRACE_API void oatrace_queries_update(struct oatrace_queries *queries);

/* What can be measured. Types and their counters are numbered from 0. Texts last until the queries are closed. */

enum oatrace_query_kind {
	OATRACE_QUERY_OA,	/* a metric set */
	OATRACE_QUERY_RAW,	/* "Raw": under a config that another program loads, with MDAPI's struct as its data */
	OATRACE_QUERY_PIPELINE, /* "PipelineStatistics", and "RawPipelineStatistics" with MDAPI's struct */
};

struct oatrace_query_type_info {
	size_t size;
	const char *symbol, *name;
	const char *guid; /* "" for pipeline statistics */
	enum oatrace_query_kind kind;
	uint32_t counter_count;
	size_t data_size; /* of what oatrace_query_read() writes */
};

/* The values are those of INTEL_performance_query. */
enum oatrace_counter_type {
	OATRACE_COUNTER_EVENT = 0x94f0,
	OATRACE_COUNTER_DURATION_NORM, /* a share of the time */
	OATRACE_COUNTER_DURATION_RAW,
	OATRACE_COUNTER_THROUGHPUT,
	OATRACE_COUNTER_RAW,
	OATRACE_COUNTER_TIMESTAMP,
};

enum oatrace_counter_data_type {
	OATRACE_DATA_UINT32 = 0x94f8,
	OATRACE_DATA_UINT64 = 0x94f9,
	OATRACE_DATA_DOUBLE = 0x94fb,
	OATRACE_DATA_BOOL32 = 0x94fc,
};

struct oatrace_counter_info {
	size_t size;
	const char *symbol, *name, *description, *units;
	enum oatrace_counter_type type;
	enum oatrace_counter_data_type data_type;
	size_t offset;
	size_t data_size; /* 0 for a counter that has no value, since the kernel does not tell a fact that it needs */
	double maximum;	  /* 0 if there is none, or if it depends on the query */
};

OATRACE_API uint32_t oatrace_query_type_count(const struct oatrace_queries *queries);

/* By symbol, in any letter case. NULL asks for the default metric set. */
OATRACE_API enum oatrace_status oatrace_query_type_find(const struct oatrace_queries *queries, const char *symbol,
							uint32_t *type, struct oatrace_error *err);

/* For both, set info->size first. */
OATRACE_API enum oatrace_status oatrace_query_type_describe(struct oatrace_queries *queries, uint32_t type,
							    struct oatrace_query_type_info *info,
							    struct oatrace_error *err);
OATRACE_API enum oatrace_status oatrace_query_counter_describe(struct oatrace_queries *queries, uint32_t type,
							       uint32_t counter, struct oatrace_counter_info *info,
							       struct oatrace_error *err);

/* Measuring. */

struct oatrace_query;

/* On failure *out is NULL. */
OATRACE_API enum oatrace_status oatrace_query_create(struct oatrace_queries *queries, uint32_t type,
						     struct oatrace_query **out, struct oatrace_error *err);

/*
 * Never blocks, and is safe in any state. A query that has ended is still recorded. Once the last is deleted and
 * finished, other programs can have the OA unit. Accepts NULL.
 */
OATRACE_API void oatrace_query_delete(struct oatrace_query *query);

/*
 * Emits the first snapshot. A query that has ended may begin again, which gives up its result but not its recording.
 *
 * The OA unit counts one metric set at a time. While a query of another set is open, this is OATRACE_ERR_BUSY; those
 * that have ended are waited for. Pipeline statistics go with any set.
 */
OATRACE_API enum oatrace_status oatrace_query_begin(struct oatrace_query *query, struct oatrace_error *err);

/* Emits the second snapshot. */
OATRACE_API enum oatrace_status oatrace_query_end(struct oatrace_query *query, struct oatrace_error *err);

/* Tells, without blocking or submitting, whether a query that has ended can be read. */
OATRACE_API enum oatrace_status oatrace_query_poll(struct oatrace_query *query, bool *is_ready,
						   struct oatrace_error *err);

/* Sleeps until it can be read: for its batch, and before Gen12 some milliseconds for the next periodic report. */
OATRACE_API enum oatrace_status oatrace_query_wait(struct oatrace_query *query, struct oatrace_error *err);

/* The keys of the query's row in `oatrace report --by query`. A failed query may not know its cells. */
struct oatrace_query_result {
	size_t size;
	uint64_t number;		      /* counts the begins of all types, from 1 */
	struct oatrace_cell context;	      /* the hardware's id, or OATRACE_CONTEXT_NONE */
	struct oatrace_cell start_ns, end_ns; /* from the first oatrace_query_begin() */
	uint32_t flags;			      /* a mask of enum oatrace_flag */
};

/*
 * Writes the type's `data_size` bytes, with each counter at its offset. `result` may be NULL; else set result->size
 * first. It can be read again until it begins again. `data` is left alone after any error:
 *  - OATRACE_ERR_BUSY: it is not ready.
 *  - OATRACE_ERR_LOST: it failed, and the message says why. `result` is filled in, with OATRACE_FLAG_GAP.
 *  - OATRACE_ERR_ARGUMENT: it has not ended, or `size` is too small.
 */
OATRACE_API enum oatrace_status oatrace_query_read(struct oatrace_query *query, void *data, size_t size,
						   struct oatrace_query_result *result, struct oatrace_error *err);

#endif
