#include "simulator/model/workload.h"

#define EUS(active, stalled, occupancy)                                                                                \
	[SIG_EU_ACTIVE] = (active), [SIG_EU_STALL] = (stalled), [SIG_OCCUPANCY] = (occupancy)
#define STAGES(vertex, pixel, compute)                                                                                 \
	[SIG_VS_ACTIVE] = (vertex), [SIG_PS_ACTIVE] = (pixel), [SIG_CS_ACTIVE] = (compute)
#define MEMORY(read, write, stall, l3)                                                                                 \
	[SIG_MEMORY_READ] = (read), [SIG_MEMORY_WRITE] = (write), [SIG_MEMORY_STALL] = (stall), [SIG_L3] = (l3)
#define SAMPLER(busy, stall) [SIG_SAMPLER_BUSY] = (busy), [SIG_SAMPLER_STALL] = (stall)

static const struct sim_profile scene = {
	{ EUS(0.52, 0.30, 0.68), STAGES(0.15, 0.75, 0.10), MEMORY(0.35, 0.18, 0.04, 0.40), SAMPLER(0.45, 0.03),
	  [SIG_ALU] = 0.36, [SIG_VERTICES] = 0.30, [SIG_PIXELS] = 0.50, [SIG_DISPATCHES] = 0.05, [SIG_SLM] = 0.02 }
};

static const struct sim_profile blit = {
	{ EUS(0.20, 0.42, 0.45), STAGES(0.02, 0.98, 0), MEMORY(0.55, 0.50, 0.10, 0.30),
	  SAMPLER(0.55, 0.04), [SIG_ALU] = 0.10, [SIG_VERTICES] = 0.002, [SIG_PIXELS] = 0.70 }
};

static const struct sim_profile page = {
	{ EUS(0.33, 0.25, 0.40), STAGES(0.10, 0.90, 0), MEMORY(0.25, 0.22, 0.02, 0.20),
	  SAMPLER(0.25, 0.01), [SIG_ALU] = 0.22, [SIG_VERTICES] = 0.05, [SIG_PIXELS] = 0.40 }
};

static const struct sim_profile matrix = {
	{ EUS(0.66, 0.22, 0.75), STAGES(0, 0, 1),
	  MEMORY(0.40, 0.10, 0.05, 0.55), [SIG_ALU] = 0.52, [SIG_DISPATCHES] = 0.50, [SIG_SLM] = 0.40 }
};

/* One for each bottleneck. */
static const struct sim_profile small_batches = {
	{ EUS(0.14, 0.20, 0.12), STAGES(0, 0, 1),
	  MEMORY(0.05, 0.02, 0.01, 0.08), [SIG_ALU] = 0.10, [SIG_DISPATCHES] = 0.05 }
};

static const struct sim_profile stream = {
	{ EUS(0.18, 0.66, 0.75), STAGES(0, 0, 1),
	  MEMORY(0.70, 0.35, 0.60, 0.65), [SIG_ALU] = 0.10, [SIG_DISPATCHES] = 0.40 }
};

static const struct sim_profile filtering = {
	{ EUS(0.24, 0.60, 0.75), STAGES(0.03, 0.97, 0), MEMORY(0.30, 0.08, 0.04, 0.50),
	  SAMPLER(0.75, 0.45), [SIG_ALU] = 0.15, [SIG_VERTICES] = 0.05, [SIG_PIXELS] = 0.30 }
};

static const struct sim_profile tiny_triangles = {
	{ EUS(0.16, 0.10, 0.18), STAGES(0.80, 0.20, 0), MEMORY(0.20, 0.03, 0.02, 0.10),
	  SAMPLER(0.04, 0.002), [SIG_ALU] = 0.10, [SIG_VERTICES] = 0.30, [SIG_FETCH_STALL] = 0.45, [SIG_PIXELS] = 0.05 }
};

static const struct sim_profile arithmetic = {
	{ EUS(0.83, 0.05, 0.75), STAGES(0, 0, 1),
	  MEMORY(0.05, 0.02, 0.005, 0.10), [SIG_ALU] = 0.72, [SIG_DISPATCHES] = 0.10 }
};

/* clang-format off */
#define STEADY(name, is_compute, seconds, profile) \
	{ (name), 0, { { "benchmark", 0x80, (is_compute), 0 } }, \
	  { { 1, { { 0, 1, (seconds), &(profile) }, PAUSE(10e-3 - (seconds)) } } } }
#define PAUSE(seconds) { SIM_IDLE, 1, (seconds), NULL }
/* clang-format on */

const struct sim_scenario sim_scenarios[] = {
	{ "game",
	  0.1,
	  { { "game", 0x80, false, 0.2 }, { "compositor", 0x100, false, 0 } },
	  { { 1, { { 0, 14, 11.5e-3, &scene }, PAUSE(0.6e-3), { 1, 2, 0.9e-3, &blit }, PAUSE(3.6e-3) } } } },
	{ "compute", 0.1, { { "compute", 0x180, true, 0 } }, { { 1, { { 0, 60, 19, &matrix }, PAUSE(0.05) } } } },
	{ "desktop",
	  0.2,
	  { { "compositor", 0x100, false, 0 }, { "browser", 0x200, false, 0.6 } },
	  { { 1, { { 0, 2, 0.8e-3, &blit }, PAUSE(4e-3), { 1, 3, 1.2e-3, &page }, PAUSE(27e-3) } } } },
	{ "idle", 0, { { "compositor", 0x100, false, 0 } }, { { 1, { PAUSE(1) } } } },
	{ "turns",
	  0,
	  { { "first", 0x80, false, 0 }, { "second", 0x100, false, 0 } },
	  { { 100, { { 0, 1, 9e-3, &scene }, PAUSE(1e-3) } },
	    { 100, { { 1, 1, 6e-3, &blit }, PAUSE(4e-3) } },
	    { 100, { { 0, 1, 6e-3, &scene }, { 1, 1, 3e-3, &blit }, PAUSE(1e-3) } } } },
	STEADY("underused", false, 3.5e-3, scene),
	STEADY("low-occupancy", true, 9.8e-3, small_batches),
	STEADY("memory", true, 9.8e-3, stream),
	STEADY("sampler", false, 9.8e-3, filtering),
	STEADY("fixed-function", false, 9.8e-3, tiny_triangles),
	STEADY("alu", true, 9.8e-3, arithmetic),
};
const size_t sim_scenario_count = OAT_COUNT(sim_scenarios);
