/* The shaders that every scenario runs, one for each stage, and where their threads stall. */
#ifndef SIMULATOR_MODEL_SHADERS_H
#define SIMULATOR_MODEL_SHADERS_H

#include "base/memory.h"
#include "simulator/model/workload.h"

enum { SIM_STALL_RECORD = 64, SIM_INSTRUCTIONS = 32 };

enum sim_reason {
	SIM_TDR,
	SIM_OTHER,
	SIM_CONTROL,
	SIM_PIPESTALL,
	SIM_SEND,
	SIM_DIST_ACC,
	SIM_SBID,
	SIM_SYNC,
	SIM_INST_FETCH,
	SIM_ACTIVE,
	SIM_REASONS,
};

extern const char *const sim_reason_names[SIM_REASONS];

struct sim_instruction {
	uint32_t address;
	enum sim_signal stage; /* the stage's active signal, which its stall signal follows */
	enum sim_reason reason;
	uint8_t stalled, active; /* percent of the stage's stalled, and of its active, samples */
	const char *text;	 /* NULL where the dump leaves it out */
};

extern const struct sim_instruction sim_instructions[SIM_INSTRUCTIONS];

/* Its reason as a platform counts it: Ponte Vecchio has no pixel ordering. */
enum sim_reason sim_reason_of(const struct sim_platform *platform, const struct sim_instruction *instruction);

void sim_write_stall_record(uint8_t *record, const struct sim_platform *platform,
			    const struct sim_instruction *instruction, uint8_t stalled, uint8_t active);

/* The shaders as Mesa prints them under INTEL_DEBUG=shaders-lineno. */
void sim_write_shader_dump(struct oat_buffer *text);

#endif
