/*
 * How a program hands commands to the simulator's software command streamer. It stands in for the drivers' buffer and
 * submission ioctls, and no real kernel has it. docs/queries.md lists the commands.
 */
#ifndef SIMULATOR_BATCH_H
#define SIMULATOR_BATCH_H

#include <stdint.h>
#include <sys/ioctl.h>

enum { SIM_NS_PER_VERTEX = 100 };

struct sim_batch {
	uint64_t commands; /* a pointer to dwords, the last of which is MI_BATCH_BUFFER_END */
	uint32_t dwords;
	uint32_t context; /* a GEM context or an exec queue */

	/* The context's address space: `size` bytes at the pointer `memory`, which the GPU sees at `address`. */
	uint64_t memory, size, address;

	/* The streamer's. */
	uint64_t submitted, position;
	uint64_t wait_ns; /* after a run: until the next command is due, or 0 once the batch is done */
};

/* Both are for a GPU's node. Submitting checks the whole batch, and gives EINVAL for a malformed one. */
#define SIM_IOCTL_SUBMIT _IOWR('S', 0, struct sim_batch)

/*
 * Catches up with the commands whose time has come, as of the times at which they were due. Run the batches of a
 * process in the order of their submission. EIO is a hang: a report was asked for while no stream was enabled.
 */
#define SIM_IOCTL_RUN _IOWR('S', 1, struct sim_batch)

#endif
