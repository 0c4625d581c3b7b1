/* Serves the reports of an IGT recording in place of made ones. The file is read through a small window. */
#ifndef SIMULATOR_KERNEL_REPLAY_H
#define SIMULATOR_KERNEL_REPLAY_H

#include "simulator/kernel/stream.h"

struct sim_record {
	uint32_t type;
	size_t size;		/* with the header */
	const uint8_t *payload; /* valid until the next record is read */
};

/* False if the file ends inside the record, or if its size is impossible. The size is 0 if there is no header. */
bool sim_replay_record(uint64_t offset, struct sim_record *record);

/* Sets the clocks to just before the first report. */
void sim_replay_begin(const struct sim_gpu *gpu);

bool sim_replay_accepts(const struct sim_format *format);

/* Warns, once, if this is not the metric set of the file. */
void sim_replay_check_config(const struct sim_config *config);

uint64_t sim_replay_ready_ns(void);
void sim_replay_copy(const struct sim_gpu *gpu, struct sim_stream *stream, struct sim_output *output);

/* True once, for the read that finds everything served. */
bool sim_replay_take_interrupt(void);

#endif
