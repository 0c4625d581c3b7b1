/* OA streams, as far as both drivers agree. Everything here needs the lock, and fails with a negative errno. */
#ifndef SIMULATOR_KERNEL_STREAM_H
#define SIMULATOR_KERNEL_STREAM_H

#include "simulator/clock.h"

enum { SIM_DEFAULT_BUFFER = 16 << 20, SIM_DEFAULT_POLL_NS = 5000000, SIM_MAX_EXPONENT = 31 };

/* The records of i915's streams and of IGT's files. */
enum { SIM_RECORD_SAMPLE = 1, SIM_RECORD_REPORT_LOST, SIM_RECORD_BUFFER_LOST, SIM_RECORD_HEADER = 8 };

struct sim_stream_request {
	unsigned unit;
	const struct sim_format *format;
	uint64_t config, period_ticks, poll_ns, buffer_size, wait_reports;
	struct sim_size size;
	bool sampled, filtered, disabled;
	int open_flags;
	int late_error; /* found by the caller, but reported by the kernel only after EBUSY */
};

/* Gives EBUSY, then EINVAL for a missing format or config, or the stream's descriptor. */
int sim_stream_open(struct sim_gpu *gpu, const struct sim_stream_request *request);
void sim_stream_enable(struct sim_gpu *gpu, struct sim_unit *unit, bool enabled);

/* Gives the previous config's id, or ENOENT. */
int sim_stream_configure(struct sim_gpu *gpu, struct sim_unit *unit, uint64_t config);

/* Never waits: gives EAGAIN where the kernel would, or would sleep. */
ssize_t sim_stream_read(struct sim_gpu *gpu, struct sim_unit *unit, void *bytes, size_t size, bool blocking);

/* POLLIN if it is raised now; there is no other event. If not, lowers *wake_ns to when it will be. */
short sim_stream_events(const struct sim_unit *unit, short wanted, uint64_t *wake_ns);

/* Notices the streams whose last descriptor has gone. */
void sim_streams_reap(void);

/* What EU-stall streams share: a descriptor that only one can have, or else EBUSY; and pausing time for a reader. */
int sim_stream_claim(const struct sim_gpu *gpu, unsigned unit, int flags);
void sim_stream_give_up(int fd);
void sim_hold_time_for_readers(void);

/* The caller's buffer during a read. */
struct sim_output {
	uint8_t *at;
	size_t room, copied;
	bool framed; /* with i915's record headers */
	bool full;
};

/* Where to write the payload of a record, or NULL if it does not fit. */
uint8_t *sim_output_add(struct sim_output *output, uint32_t type, size_t size);

/* How many ticks into the workload the GPU is. */
uint64_t sim_position_at(const struct sim_gpu *gpu, uint64_t tick);

/* Hardware: the signals at a tick, and the client that runs. The workload waits for the first stream. */
int sim_signals_at(const struct sim_gpu *gpu, uint64_t tick, uint64_t signals[SIM_SIGNALS]);

/* A unit's counters at a tick, in 64 bits, given the signals there. */
void sim_counters_at(const struct sim_gpu *gpu, const struct sim_stream *stream, uint64_t tick,
		     const uint64_t signals[SIM_SIGNALS], uint64_t counters[SIM_SLOTS]);

/* The tick of the first report after `tick`, or SIM_NEVER. */
uint64_t sim_next_report(const struct sim_gpu *gpu, const struct sim_unit *unit, uint64_t tick);

/* An upper estimate. */
double sim_reports_per_tick(const struct sim_gpu *gpu, const struct sim_unit *unit);

/* Raises the status bits that are due by `now_ns`. */
void sim_reports_check(struct sim_gpu *gpu, struct sim_unit *unit, uint64_t now_ns);

/* Writes the reports that were complete at `horizon_ns`, and stops early at a fault that raises a status. */
void sim_reports_copy(struct sim_gpu *gpu, struct sim_unit *unit, uint64_t horizon_ns, struct sim_output *output);

/* Leaves the interval that is open out of the totals. */
void sim_totals_break(const struct sim_stream *stream);

static inline struct sim_totals *sim_totals_of(const struct sim_stream *stream)
{
	return stream->totals < SIM_MAX_TOTALS ? &sim->totals[stream->totals] : NULL;
}

#endif
