/* The command streamer, which runs a program's batches in the time of the scenario's first client. It needs the lock.
 */
#ifndef SIMULATOR_KERNEL_STREAMER_H
#define SIMULATOR_KERNEL_STREAMER_H

#include "base/memory.h"
#include "simulator/kernel/device.h"

/* streamer.c */
int sim_submit_ioctl(const struct sim_call *call);
int sim_run_ioctl(const struct sim_call *call);

/* context.c. The signals as they would be if they stood still whenever the first client does not run. */
void sim_own_signals_at(const struct sim_gpu *gpu, uint64_t tick, uint64_t signals[SIM_SIGNALS]);

/* When the first client has run for `ticks` from `tick` on and is running; SIM_NEVER if it never does. */
uint64_t sim_after_own_ticks(const struct sim_gpu *gpu, uint64_t tick, uint64_t ticks);

/* What MI_REPORT_PERF_COUNT writes, in an array of SIM_MAX_REPORT. Returns its size. */
size_t sim_context_report(const struct sim_gpu *gpu, uint64_t tick, uint32_t id, uint8_t *report);

/* False for a register that the platform lacks, or that a batch may not read. */
bool sim_read_register(const struct sim_gpu *gpu, uint64_t tick, uint32_t address, uint32_t *value);

/* Notes the truth at a query's begin, and at its end logs the difference. */
void sim_note_query(const struct sim_gpu *gpu, uint64_t tick, uint32_t number, bool is_end);

/* The members of a JSON array, one for each query that has ended. */
void sim_write_queries(struct oat_buffer *json);

#endif
