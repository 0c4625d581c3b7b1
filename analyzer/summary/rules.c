/* docs/verdict.md says where each threshold comes from. */
#include "analyzer/summary/rules.h"

/* clang-format off */
#define PROBE(finding, measure, counter, relation, threshold) \
	{ (finding), (measure), (counter), (relation), (threshold), 0, NULL, false }
#define SHARE(finding, counter, threshold) PROBE((finding), OAT_OF_BUSY_TIME, (counter), '>', (threshold))
#define RATE(finding, counter, threshold) PROBE((finding), OAT_PER_KILOCLOCK, (counter), '>', (threshold))
/* A unit that has input more often than output is holding work back. */
#define BACKLOG(finding, input, output, threshold) \
	{ (finding), OAT_OF_BUSY_TIME, (input), '>', (threshold), '-', (output), false }
#define UNIT_BACKLOG(finding, unit, threshold) \
	BACKLOG((finding), unit "_INPUT_AVAILABLE", unit "_OUTPUT_READY", (threshold))

const struct oat_probe oat_probes[] = {
	PROBE(OAT_BRIEF, OAT_CLOCKS, "GpuCoreClocks", '<', 20000),
	PROBE(OAT_IDLE, OAT_OF_TIME, "GpuBusy", '<', 80),
	SHARE(OAT_EXECUTING, "EuActive", 75),
	SHARE(OAT_WAITING, "EuStall", 30),

	PROBE(OAT_FEW_THREADS, OAT_OF_BUSY_TIME, "EuThreadOccupancy", '<', 50),
	/* An EU that is neither active nor stalled holds no thread, so this sum bounds the occupancy. */
	{ OAT_FEW_THREADS, OAT_OF_BUSY_TIME, "EuActive", '<', 50, '+', "EuStall", true },

	SHARE(OAT_QUEUE_FULL, "GTRequestQueueFull", 30),
	SHARE(OAT_QUEUE_FULL, "GPU_MEMORY_REQUEST_QUEUE_FULL", 30),
	SHARE(OAT_QUEUE_FULL, "GPU_MEMORY_REQUEST_QUEUE_FULL_SQIDI", 30),
	SHARE(OAT_CACHE_STALLS, "L3BankStalled", 30),
	SHARE(OAT_CACHE_STALLS, "L3_STALL", 30),
	SHARE(OAT_CACHE_STALLS, "L3_STALL_L3BANK", 30),
	{ OAT_HEAVY_TRAFFIC, OAT_PER_EU_CLOCK, "GtiReadThroughput", '>', 0.3, '+', "GtiWriteThroughput", false },

	SHARE(OAT_SAMPLER_BLOCKS, "SamplerBottleneck", 15),
	BACKLOG(OAT_SAMPLER_BLOCKS, "SamplerInputAvailable", "SamplerOutputReady", 10),
	BACKLOG(OAT_SAMPLER_BLOCKS, "SAMPLER_INPUT_AVAILABLE_XECORE", "SAMPLER_OUTPUT_READY_XECORE", 10),
	UNIT_BACKLOG(OAT_SAMPLER_BLOCKS, "SAMPLER", 10),

	/* The shader stages have such counters too, but are no fixed function. */
	SHARE(OAT_STAGE_BLOCKS, "VfBottleneck", 15),
	SHARE(OAT_STAGE_BLOCKS, "TeBottleneck", 15),
	SHARE(OAT_STAGE_BLOCKS, "SoBottleneck", 15),
	SHARE(OAT_STAGE_BLOCKS, "ClBottleneck", 30),
	SHARE(OAT_STAGE_BLOCKS, "SfBottleneck", 10),
	SHARE(OAT_STAGE_BLOCKS, "HiDepthBottleneck", 15),
	SHARE(OAT_STAGE_BLOCKS, "EarlyDepthBottleneck", 30),
	SHARE(OAT_STAGE_BLOCKS, "BcBottleneck", 15),
	UNIT_BACKLOG(OAT_STAGE_BLOCKS, "VERTEX_FETCH", 30),
	UNIT_BACKLOG(OAT_STAGE_BLOCKS, "CLIPPER", 30),
	UNIT_BACKLOG(OAT_STAGE_BLOCKS, "RASTERIZER", 30),
	UNIT_BACKLOG(OAT_STAGE_BLOCKS, "PIXEL_POST_PROCESS", 30),

	/* Far below any unit's limit, yet above what a compositor adds to a compute job. */
	RATE(OAT_TEXTURES, "SamplerTexels", 200),
	RATE(OAT_TEXTURES, "SAMPLER_2X2_READ", 50),
	RATE(OAT_DRAWS, "VsThreads", 0.5),
	RATE(OAT_DRAWS, "DsThreads", 0.5),
	RATE(OAT_DRAWS, "IA_VERTEX", 4),
	RATE(OAT_DRAWS, "RasterizedPixels", 200),
	{ 0 },
};

static const char alu[] = "The EUs are executing most of the time: use fewer or cheaper instructions.";
static const char memory[] = "The EUs wait for memory: move less data, or reuse it while it is cached.";
static const char sampler[] = "The samplers cannot keep up: use smaller textures or cheaper filtering.";
static const char stage[] = "A fixed-function stage holds up the 3D pipeline and starves the EUs.";
static const char threads[] = "Too few threads run to fill the EUs: launch larger batches of work.";

const struct oat_rule oat_rules[] = {
	{ OATRACE_TOO_SHORT, OAT_BRIEF, 0, 0, "Choose a longer window, or record for longer." },
	{ OATRACE_UNDERUSED, OAT_IDLE, 0, 0, "It waits for work: look at the CPU and at synchronisation." },
	{ OATRACE_ALU_BOUND, OAT_EXECUTING, OAT_IDLE, 0, alu },
	{ OATRACE_MEMORY_BOUND, OAT_QUEUE_FULL, OAT_IDLE, OAT_WAITING, memory },
	{ OATRACE_MEMORY_BOUND, OAT_CACHE_STALLS, OAT_IDLE, OAT_WAITING, memory },
	{ OATRACE_SAMPLER_BOUND, OAT_SAMPLER_BLOCKS, OAT_IDLE, OAT_WAITING | OAT_TEXTURES, sampler },
	{ OATRACE_FIXED_FUNCTION_BOUND, OAT_STAGE_BLOCKS, OAT_IDLE, OAT_DRAWS, stage },
	/* Stalls under heavy traffic point at memory only once the samplers are cleared. */
	{ OATRACE_MEMORY_BOUND, OAT_WAITING | OAT_HEAVY_TRAFFIC, OAT_IDLE | OAT_SAMPLER_BLOCKS, 0, memory },
	{ OATRACE_MEMORY_BOUND, OAT_WAITING | OAT_HEAVY_TRAFFIC, OAT_IDLE | OAT_TEXTURES, 0, memory },
	/* EUs that a fixed-function stage starves look just as empty. */
	{ OATRACE_LOW_OCCUPANCY, OAT_FEW_THREADS, OAT_IDLE | OAT_STAGE_BLOCKS, 0, threads },
	{ OATRACE_LOW_OCCUPANCY, OAT_FEW_THREADS, OAT_IDLE | OAT_DRAWS, 0, threads },
	{ 0 },
};

enum {
	HSW = OAT_FAMILY_HSW,
	GEN8 = OAT_FAMILY_GEN8,
	GEN12 = OAT_FAMILY_GEN12,
	PVC = OAT_FAMILY_PVC,
	MTL = OAT_FAMILY_MTL,
	XE_HPG = OAT_FAMILY_ACM_GT1 | OAT_FAMILY_ACM | MTL,
	XE2 = OAT_FAMILY_XE2 | OAT_FAMILY_XE3,
	DRAWING = HSW | GEN8 | GEN12 | XE_HPG | XE2,
};

#define EVERYWHERE(finding, counter) \
	{ DRAWING, NULL, (finding), (counter), "RenderBasic" }, { PVC, NULL, (finding), (counter), "ComputeBasic" }

const struct oat_remedy oat_remedies[] = {
	EVERYWHERE(OAT_IDLE, "GpuBusy"),
	EVERYWHERE(OAT_EXECUTING, "EuActive"),
	EVERYWHERE(OAT_WAITING, "EuStall"),
	EVERYWHERE(OAT_HEAVY_TRAFFIC, "GtiReadThroughput"),
	{ GEN8 | PVC, NULL, OAT_FEW_THREADS, "EuThreadOccupancy", "ComputeBasic" },
	{ GEN12 | XE_HPG | XE2, NULL, OAT_FEW_THREADS, "EuThreadOccupancy", "RenderBasic" },
	{ GEN12, NULL, OAT_QUEUE_FULL, "GTRequestQueue00Full", "RasterizerAndPixelBackend" },
	{ PVC, NULL, OAT_QUEUE_FULL, "GPU_MEMORY_REQUEST_QUEUE_FULL_SQIDI0", "ComputeBasic" },
	{ XE2, NULL, OAT_QUEUE_FULL, "GPU_MEMORY_REQUEST_QUEUE_FULL", "RenderBasic" },
	{ XE2, NULL, OAT_CACHE_STALLS, "L3_STALL", "ComputeBasic" },
	{ XE2, NULL, OAT_SAMPLER_BLOCKS, "SAMPLER_INPUT_AVAILABLE", "RenderPipeProfile" },
	{ DRAWING, NULL, OAT_SAMPLER_BLOCKS, "SamplerBottleneck", "RenderBasic" },
	{ GEN8 | GEN12, NULL, OAT_STAGE_BLOCKS, "VfBottleneck", "RenderPipeProfile" },
	{ MTL, "mtlgt3", OAT_STAGE_BLOCKS, "Vf0Bottleneck", "RenderPipeProfile1" },
	{ MTL, NULL, OAT_STAGE_BLOCKS, "Vf0Bottleneck", "RenderPipeProfile" },
	{ XE2, NULL, OAT_STAGE_BLOCKS, "VERTEX_FETCH_INPUT_AVAILABLE", "RenderPipeProfile" },
	{ PVC, NULL, OAT_TEXTURES, NULL, NULL },
	{ PVC, NULL, OAT_DRAWS, NULL, NULL },
	{ 0 },
};
/* clang-format on */
