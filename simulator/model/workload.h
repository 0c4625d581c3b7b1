/*
 * What the GPU is doing. A scenario is unrolled into a lap of steps that repeats for ever, and each step drives
 * signals: shares of the clock, such as "EUs active". A config wires counters to signals. Signals and counters are
 * pure functions of time, so any process can evaluate them at any instant, in any order.
 */
#ifndef SIMULATOR_MODEL_WORKLOAD_H
#define SIMULATOR_MODEL_WORKLOAD_H

#include "simulator/model/hardware.h"

enum { SIM_MAX_CLIENTS = 3, SIM_MISC_SIGNALS = 16, SIM_MAX_STEPS = 1024, SIM_IDLE = -1 };

/* Signals count 256ths of a GPU clock. */
enum { SIM_SIGNAL_SHIFT = 8 };

enum sim_signal {
	/* These count whole clocks, without noise. */
	SIG_CLOCK,
	SIG_BUSY,
	SIG_RENDER_BUSY,
	SIG_COMPUTE_BUSY,
	SIG_VIDEO_BUSY,
	SIG_CLIENT_BUSY,
	/* These vary from instant to instant and from seed to seed. */
	SIG_NOISY = SIG_CLIENT_BUSY + SIM_MAX_CLIENTS,
	SIG_EU_ACTIVE = SIG_NOISY,
	SIG_EU_STALL,
	SIG_VS_ACTIVE,
	SIG_VS_STALL,
	SIG_PS_ACTIVE,
	SIG_PS_STALL,
	SIG_CS_ACTIVE,
	SIG_CS_STALL,
	SIG_OCCUPANCY,
	SIG_ALU,
	SIG_VERTICES,
	SIG_PIXELS,
	SIG_DISPATCHES,
	SIG_SAMPLER_BUSY,
	SIG_SAMPLER_STALL,
	SIG_MEMORY_READ,
	SIG_MEMORY_WRITE,
	SIG_MEMORY_STALL,
	SIG_SLM,
	SIG_L3,
	SIG_VIDEO_TRAFFIC,
	SIG_FETCH_STALL,   /* vertex fetch holds up the pipeline */
	SIG_FETCH_INPUT,   /* follows from that and SIG_VERTICES */
	SIG_SAMPLER_READY, /* follows from SIG_SAMPLER_BUSY and SIG_SAMPLER_STALL */
	SIG_MISC,	   /* for the events that are not modelled */
	SIM_SIGNALS = SIG_MISC + SIM_MISC_SIGNALS,
};

/* A process with one GPU context. */
struct sim_client {
	const char *name;
	uint32_t context;
	bool compute;
	double video; /* the share of its busy time in which it also keeps a video engine busy */
};

/* Shares of the clock while a job runs. Active and stalled EUs add up to 0.88 at most, and the others stay at or
 * below 0.75, which leaves room for variation. The stages' signals give each stage's share of the EUs' time. */
struct sim_profile {
	double shares[SIM_SIGNALS];
};

struct sim_job {
	int client; /* SIM_IDLE for a pause */
	unsigned passes;
	double seconds;
	const struct sim_profile *profile;
};

struct sim_scenario {
	const char *name;
	double jitter; /* by how much the length of a pass varies */
	struct sim_client clients[SIM_MAX_CLIENTS + 1];
	struct sim_phase {
		unsigned repeats;
		struct sim_job jobs[5];
	} phases[4]; /* each of the three lists ends with a zeroed entry */
};

extern const struct sim_scenario sim_scenarios[];
extern const size_t sim_scenario_count;

#define SIM_NEVER UINT64_MAX

struct sim_step {
	uint64_t start;	      /* in OA ticks from the start of the lap */
	uint64_t next_switch; /* likewise, but it may lie in the next lap or be SIM_NEVER */
	int client;
	uint64_t before[SIM_SIGNALS];
};

struct sim_workload {
	uint64_t seed;
	uint64_t entry; /* where a capture joins it: half way through the first step */
	size_t step_count, switch_count;
	struct sim_step steps[SIM_MAX_STEPS + 1]; /* one more than step_count, for the end of the lap */
};

uint64_t sim_hash(uint64_t a, uint64_t b);

void sim_workload_plan(struct sim_workload *workload, const struct sim_scenario *scenario, uint64_t seed,
		       uint64_t oa_hz, uint64_t clock_hz);

/* Plants a regression or a gain in a planned workload. */
void sim_workload_scale(struct sim_workload *workload, enum sim_signal signal, double factor);

/* Fills in the signals `tick` OA ticks into the workload, and returns the client that runs from then on. */
int sim_workload_sample(const struct sim_workload *workload, uint64_t tick, uint64_t signals[SIM_SIGNALS]);

/* The step that runs at a tick of the first lap. */
const struct sim_step *sim_workload_step(const struct sim_workload *workload, uint64_t in_lap);

/* The first context switch after `tick`, or SIM_NEVER. */
uint64_t sim_workload_next_switch(const struct sim_workload *workload, uint64_t tick);

/* What a config makes each counter count. */
struct sim_wiring {
	uint8_t signals[SIM_WIRED];
	uint64_t scales[SIM_WIRED]; /* events per clock at a share of 1, times 2^32 */
};

struct sim_programming {
	const char *uuid;
	const struct sim_register *registers;
	size_t count;
};

void sim_wire(struct sim_wiring *wiring, const struct sim_platform *platform, struct sim_size size, bool media,
	      const struct sim_programming *programming);

static inline uint64_t sim_wired_count(const struct sim_wiring *wiring, size_t slot, const uint64_t *signals)
{
	return (uint64_t)((oat_u128)signals[wiring->signals[slot]] * wiring->scales[slot] >> (32 + SIM_SIGNAL_SHIFT));
}

#endif
