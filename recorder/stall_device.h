/* EU-stall streams, which only xe has. */
#ifndef RECORDER_STALL_DEVICE_H
#define RECORDER_STALL_DEVICE_H

#include "engine/stalls.h"
#include "oatrace/record.h"
#include "recorder/gpu.h"

/* One GT that is sampled, in every pass. */
struct oat_stall_port {
	const struct oat_gpu *gpu;
	struct oat_stall_stream stream; /* of the first pass */
	size_t core_bytes;		/* of each core's buffer in the kernel */
	int fd;
};

typedef OAT_ARRAY(struct oat_stall_port) oat_stall_ports;

/* As oat_gpus_choose(), for GPUs that have stalls and, unless those are all that is wanted, OA units. */
enum oatrace_status oat_stall_gpus_choose(struct oat_arena *arena, const struct oatrace_record_options *options,
					  oat_gpus *gpus, struct oatrace_error *err);

/* Appends the GTs of a GPU that the options choose. */
enum oatrace_status oat_stall_ports_find(const struct oat_gpu *gpu, uint32_t device,
					 const struct oatrace_record_options *options, oat_stall_ports *ports,
					 struct oatrace_error *err);

/* The stream is disabled, does not block, and closes on exec. */
enum oatrace_status oat_stall_port_open(struct oat_stall_port *port, struct oatrace_error *err);

/* These give 0 or errno. Starting discards what has not been read, and recovers from a reset of the GPU. */
int oat_stall_port_start(const struct oat_stall_port *port);
int oat_stall_port_check(const struct oat_stall_port *port); /* whether the GPU still answers */

#endif
