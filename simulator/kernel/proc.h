/* The files of /proc whose text is made when they are opened. These need the lock. */
#ifndef SIMULATOR_KERNEL_PROC_H
#define SIMULATOR_KERNEL_PROC_H

#include "base/memory.h"
#include "simulator/kernel/stream.h"

#define SIM_PROBE_FOLDER "/proc/oatrace-simulator/"

/* How many simulated processes use the GPU. Their ids count from SIM_FIRST_PID. */
unsigned sim_client_count(void);

void sim_write_fdinfo(struct oat_buffer *text, const struct sim_gpu *gpu, unsigned client);

/* The true counters of the latest stream of each unit, as a line of JSON. */
void sim_write_probe(struct oat_buffer *text, uint64_t ns);

/* A JSON object with the counters that a format has. */
void sim_write_counters(struct oat_buffer *text, const struct sim_format *format, const uint64_t counters[SIM_SLOTS]);

uint64_t sim_clocks_to_ns(const struct sim_gpu *gpu, uint64_t clocks);

#endif
