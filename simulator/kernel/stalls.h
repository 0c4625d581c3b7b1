/* xe's EU-stall streams. Everything here needs the lock, and fails with a negative errno. */
#ifndef SIMULATOR_KERNEL_STALLS_H
#define SIMULATOR_KERNEL_STALLS_H

#include "simulator/kernel/device.h"

extern const struct sim_ioctl sim_stall_ioctls[];

bool sim_has_stalls(const struct sim_gpu *gpu);
int sim_stall_query(const struct sim_call *call, struct sim_reply *reply);
int sim_stall_open(const struct sim_call *call, uint64_t chain);

/* Never waits: gives EAGAIN where the kernel would, or would sleep. */
ssize_t sim_stall_read(struct sim_gpu *gpu, uint8_t *bytes, size_t size, bool blocking);

/* POLLIN if it is raised now. If not, lowers *wake_ns to when it may be. */
short sim_stall_events(struct sim_gpu *gpu, short wanted, uint64_t *wake_ns);

/* Notices if the stream's last descriptor has gone. */
void sim_stalls_reap(struct sim_gpu *gpu);

/* Until when the GPU's buffers are sure to have room; SIM_NEVER while nothing fills them. */
uint64_t sim_stalls_safe_ns(const struct sim_gpu *gpu);

/* A JSON array with the samples that were read at each address. */
void sim_write_stall_totals(struct oat_buffer *json, const struct sim_gpu *gpu);

#endif
