#include "engine/basic_sets.h"

enum {
	HSW = OAT_FAMILY_HSW,
	GEN8 = OAT_FAMILY_GEN8,
	GEN12 = OAT_FAMILY_GEN12,
	ACM = OAT_FAMILY_ACM_GT1 | OAT_FAMILY_ACM,
	PVC = OAT_FAMILY_PVC,
	MTL = OAT_FAMILY_MTL,
	XE2 = OAT_FAMILY_XE2,
	XE3 = OAT_FAMILY_XE3,
	MEDIA = OAT_FAMILY_MEDIA,
	DRAWS = GEN8 | GEN12 | ACM | MTL, /* A counters, with a 3D pipeline behind them */
	PEC = XE2 | XE3,
	CLOCKED = DRAWS | PVC | PEC | MEDIA, /* Haswell has a clock count only through its mux */
};

struct quantity {
	const char *units, *semantic, *max_equation;
	bool is_float;
};

static const struct quantity nanoseconds = { "ns", "duration", "", false };
static const struct quantity hertz = { "hz", "event", "$GpuMaxFrequency", false };
static const struct quantity percent = { "percent", "duration", "100", true };
static const struct quantity cycles = { "cycles", "event", "", false };
static const struct quantity threads = { "threads", "event", "", false };
static const struct quantity pixels = { "pixels", "event", "", false };
static const struct quantity texels = { "texels", "event", "", false };
static const struct quantity bytes = { "bytes", "throughput", "", false };
static const struct quantity messages = { "messages", "event", "", false };
static const struct quantity events = { "events", "event", "", false };

/* How some families count it, under Intel's name for them. */
struct form {
	unsigned families;
	const char *symbol, *equation;
	enum oat_basic_part part;
	uint8_t pec;	/* with an event: the counter that is to count it */
	uint16_t event; /* 0 where nothing is selected */
};

struct meaning {
	const char *group, *name, *description;
	const struct quantity *quantity;
	struct form forms[6];
};

/* clang-format off */
#define CLOCK(families, symbol, equation) { (families), (symbol), (equation), OAT_BASIC_CLOCKS, 0, 0 }
#define FIXED(families, symbol, equation) { (families), (symbol), (equation), OAT_BASIC_FIXED, 0, 0 }
#define FLEX(families, symbol, equation) { (families), (symbol), (equation), OAT_BASIC_PROGRAMMED, 0, 0 }
/* Each event goes to the counter that has it in Intel's RenderBasic, so raw values can be compared. */
#define EVENT(families, symbol, pec, event, scale) \
	{ (families), (symbol), "PEC " #pec " READ" scale, OAT_BASIC_PROGRAMMED, (pec), (event) }

#define OF_CLOCKS " 100 UMUL $GpuCoreClocks FDIV"
#define OF_EU_CLOCKS " $EuCoresTotalCount UDIV" OF_CLOCKS
#define OF_THREAD_CLOCKS " $EuThreadsCount $EuCoresTotalCount UMUL UDIV" OF_CLOCKS
#define SUM(a, b, c, d) "A " #a " READ A " #b " READ UADD A " #c " READ UADD A " #d " READ UADD"
/* Pixels and texels are counted in quads, except on Haswell. */
#define QUADS(a) "A " #a " READ 4 UMUL"
#define THREADS(stage, symbol, families, a, haswell_a) \
	{ "Threads", stage " threads", stage " shader threads that were started.", &threads, \
	  { FIXED((families), (symbol), "A " #a " READ"), FIXED(HSW, (symbol), "A " #haswell_a " READ") } }

static const struct meaning meanings[] = {
	{ "GPU", "GPU time", "Time that the reports account for.", &nanoseconds,
	  { CLOCK(CLOCKED | HSW, "GpuTime", "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV") } },
	{ "GPU", "GPU clocks", "Cycles of the unit's clock.", &cycles,
	  { CLOCK(CLOCKED, "GpuCoreClocks", "GPU_CLOCK 0 READ") } },
	{ "GPU", "Average frequency", "Clock cycles divided by time.", &hertz,
	  { CLOCK(CLOCKED, "AvgGpuCoreFrequency", "$GpuCoreClocks 1000000000 UMUL $GpuTime UDIV") } },
	{ "GPU", "GPU busy", "Share of cycles in which the GPU had work.", &percent,
	  { FIXED(DRAWS | PVC, "GpuBusy", "A 0 READ" OF_CLOCKS), EVENT(PEC, "GPU_BUSY", 32, 0x5a00, OF_CLOCKS) } },
	{ "GPU", "GPU busy cycles", "Cycles in which the GPU had work.", &cycles,
	  { FIXED(HSW, "GpuBusyCycles", "A 41 READ") } },
	{ "GPU", "Render engine busy", "Share of cycles in which the render engine had work.", &percent,
	  { EVENT(PEC, "COMMAND_PARSER_RENDER_ENGINE_BUSY", 40, 0x5013, OF_CLOCKS) } },

	{ "EU", "EU active", "Share of cycles in which an EU was executing, averaged over the EUs.", &percent,
	  { FLEX(GEN8, "EuActive", "A 7 READ" OF_EU_CLOCKS),
	    FLEX(PVC, "EU_ACTIVE_CYCLES", "A 7 READ" OF_EU_CLOCKS),
	    FLEX(GEN12, "EuActive", SUM(7, 8, 9, 10) OF_EU_CLOCKS),
	    FLEX(ACM | MTL, "XveActive", "A 7 READ" OF_EU_CLOCKS),
	    EVENT(PEC, "XVE_ACTIVE", 24, 0x605, OF_EU_CLOCKS) } },
	{ "EU", "EU stalled", "Share of cycles in which an EU held threads but could run none of them.", &percent,
	  { FLEX(GEN8, "EuStall", "A 8 READ" OF_EU_CLOCKS),
	    FLEX(PVC, "EU_STALL_CYCLES", "A 8 READ" OF_EU_CLOCKS),
	    FLEX(GEN12, "EuStall", SUM(11, 12, 13, 14) OF_EU_CLOCKS),
	    FLEX(ACM | MTL, "XveStall", "A 8 READ" OF_EU_CLOCKS),
	    EVENT(PEC, "XVE_STALL", 20, 0x606, OF_EU_CLOCKS) } },
	{ "EU", "Thread occupancy", "Share of the EUs' thread slots that were taken, averaged over time.", &percent,
	  { FLEX(GEN8, "EuThreadOccupancy", "A 13 READ 8 UMUL" OF_THREAD_CLOCKS),
	    FLEX(GEN12, "EuThreadOccupancy", SUM(15, 16, 17, 18) " 8 UMUL" OF_THREAD_CLOCKS),
	    FLEX(PVC, "EU_THREADS_OCCUPANCY_ALL", "A 10 READ 8 UMUL" OF_THREAD_CLOCKS),
	    FLEX(ACM | MTL, "XveThreadOccupancy", "A 9 READ 8 UMUL" OF_THREAD_CLOCKS),
	    EVENT(XE2, "XVE_THREADS_OCCUPANCY_ALL", 14, 0x604, " 8 UMUL" OF_THREAD_CLOCKS),
	    EVENT(XE3, "XVE_THREADS_OCCUPANCY_ALL", 14, 0x604, OF_THREAD_CLOCKS) } },
	{ "EU", "EU active cycles", "Cycles in which an EU was executing, averaged over the EUs.", &cycles,
	  { FIXED(HSW, "EuActiveCycles", "A 0 READ $EuCoresTotalCount UDIV") } },
	{ "EU", "EU stalled cycles", "Cycles in which an EU held threads but could run none of them.", &cycles,
	  { FIXED(HSW, "EuStallCycles", "A 1 READ $EuCoresTotalCount UDIV") } },

	THREADS("Vertex", "VsThreads", DRAWS, 1, 5),
	THREADS("Hull", "HsThreads", DRAWS, 2, 10),
	THREADS("Domain", "DsThreads", DRAWS, 3, 15),
	THREADS("Geometry", "GsThreads", DRAWS, 5, 25),
	THREADS("Pixel", "PsThreads", DRAWS, 6, 30),
	THREADS("Compute", "CsThreads", DRAWS | PVC, 4, 20),
	{ "Threads", "Thread groups", "Compute thread groups started.", &events,
	  { EVENT(PEC, "GPGPU_THREADGROUP_COUNT", 0, 0x1801, "") } },

	{ "3D", "Input vertices", "Vertices that entered the pipeline.", &events,
	  { EVENT(PEC, "IA_VERTEX", 33, 0x4405, "") } },
	{ "3D", "Rasterized pixels", "Pixels that left the rasterizer.", &pixels,
	  { FIXED(DRAWS, "RasterizedPixels", QUADS(21)), EVENT(PEC, "RASTERIZER_SAMPLE_OUTPUT", 34, 0x6805, "") } },
	{ "3D", "Hierarchical depth fails", "Pixels rejected by the coarse depth test.", &pixels,
	  { FIXED(DRAWS, "HiDepthTestFails", QUADS(22)), FIXED(HSW, "HiDepthTestFails", "A 33 READ") } },
	{ "3D", "Early depth fails", "Pixels rejected by the depth test before shading.", &pixels,
	  { FIXED(DRAWS, "EarlyDepthTestFails", QUADS(23)), FIXED(HSW, "EarlyDepthTestFails", "A 35 READ") } },
	{ "3D", "Discarded pixels", "Samples or pixels that a pixel shader discarded.", &pixels,
	  { FIXED(DRAWS, "SamplesKilledInPs", QUADS(24)), FIXED(HSW, "SamplesKilledInPs", "A 36 READ") } },
	{ "3D", "Late test fails", "Pixels rejected by the alpha, stencil or depth test after shading.", &pixels,
	  { FIXED(DRAWS, "PixelsFailingPostPsTests", QUADS(25)) } },
	{ "3D", "Alpha test fails", "Pixels rejected by the alpha test.", &pixels,
	  { FIXED(HSW, "AlphaTestFails", "A 37 READ") } },
	{ "3D", "Late stencil fails", "Pixels rejected by the stencil test after shading.", &pixels,
	  { FIXED(HSW, "PostPsStencilTestFails", "A 38 READ") } },
	{ "3D", "Late depth fails", "Pixels rejected by the depth test after shading.", &pixels,
	  { FIXED(HSW, "PostPsDepthTestFails", "A 39 READ A 36 READ USUB") } },
	{ "3D", "Pixels written", "Samples or pixels stored in render targets.", &pixels,
	  { FIXED(DRAWS, "SamplesWritten", QUADS(26)), FIXED(HSW, "SamplesWritten", "A 40 READ"),
	    EVENT(PEC, "PIXEL_WRITE", 36, 0x4000, "") } },
	{ "3D", "Pixels blended", "Samples or pixels blended into render targets.", &pixels,
	  { FIXED(DRAWS, "SamplesBlended", QUADS(27)), EVENT(PEC, "PIXEL_BLEND", 35, 0x4001, "") } },

	{ "Sampler", "Texels", "Texels asked of the samplers.", &texels,
	  { FIXED(DRAWS, "SamplerTexels", QUADS(28)) } },
	{ "Sampler", "Texel quads", "Blocks of 2x2 texels asked of the samplers.", &events,
	  { EVENT(PEC, "SAMPLER_2X2_READ", 5, 0x2, "") } },
	{ "Sampler", "Texel misses", "Texels that the samplers' first cache did not hold.", &texels,
	  { FIXED(DRAWS, "SamplerTexelMisses", QUADS(29)) } },
	{ "Sampler", "Texture cache accesses", "Look-ups in the samplers' first cache.", &events,
	  { EVENT(PEC, "SAMPLER_TEXTURE_CACHE_ACCESS", 6, 0x6, "") } },
	{ "Sampler", "Texture cache misses", "Look-ups that the samplers' first cache could not serve.", &events,
	  { EVENT(PEC, "SAMPLER_TEXTURE_CACHE_MISS", 21, 0x5, "") } },

	{ "Memory", "Shared memory read", "Bytes that shaders read from shared local memory.", &bytes,
	  { FIXED(GEN8 | GEN12, "SlmBytesRead", "A 30 READ 64 UMUL") } },
	{ "Memory", "Shared memory written", "Bytes that shaders wrote to shared local memory.", &bytes,
	  { FIXED(GEN8 | GEN12, "SlmBytesWritten", "A 31 READ 64 UMUL") } },
	{ "Memory", "Shared memory reads", "Read messages to shared local memory.", &messages,
	  { FIXED(ACM | PVC | MTL, "SlmReads", "A 30 READ") } },
	{ "Memory", "Shared memory writes", "Write messages to shared local memory.", &messages,
	  { FIXED(ACM | PVC | MTL, "SlmWrites", "A 31 READ") } },
	{ "Memory", "Shader memory accesses", "Memory messages that shaders sent.", &messages,
	  { FIXED(DRAWS | PVC, "ShaderMemoryAccesses", "A 32 READ") } },
	{ "Memory", "Shader atomics", "Atomic operations that shaders sent.", &messages,
	  { FIXED(DRAWS | PVC, "ShaderAtomics", "A 34 READ") } },
	{ "Memory", "Shader barriers", "Barrier messages that shaders sent.", &messages,
	  { FIXED(DRAWS | PVC, "ShaderBarriers", "A 35 READ") } },
	{ "Memory", "L3 reads", "Read requests to the L3 cache.", &events, { EVENT(PEC, "L3_READ", 37, 0x600f, "") } },
	{ "Memory", "L3 writes", "Write requests to the L3 cache.", &events,
	  { EVENT(PEC, "L3_WRITE", 38, 0x6010, "") } },
	{ "Memory", "Memory read", "Bytes that the GPU read from memory.", &bytes,
	  { FIXED(ACM | PVC, "GtiReadThroughput", "A 36 READ 128 UMUL"),
	    FIXED(MTL, "GtiReadThroughput", "A 36 READ 32 UMUL"),
	    EVENT(XE2, "GPU_MEMORY_BYTE_READ", 57, 0x5e0a, " 2 UMUL"),
	    EVENT(XE3, "GPU_MEMORY_BYTE_READ", 57, 0x5e0a, "") } },
	/* On Alchemist G11, Intel's own sets count writes through the mux rather than with A37. */
	{ "Memory", "Memory written", "Bytes that the GPU wrote to memory.", &bytes,
	  { FIXED(OAT_FAMILY_ACM | PVC, "GtiWriteThroughput", "A 37 READ 128 UMUL"),
	    FIXED(MTL, "GtiWriteThroughput", "A 37 READ 32 UMUL"),
	    EVENT(XE2, "GPU_MEMORY_BYTE_WRITE", 58, 0x5e0b, " 2 UMUL"),
	    EVENT(XE3, "GPU_MEMORY_BYTE_WRITE", 58, 0x5e0b, "") } },
};

/* A list ends at address 0. Both kernels refuse a set without any register. */
static const struct {
	unsigned families;
	enum oat_register_kind kind;
	struct oat_register writes[8];
} programming[] = {
	/* Start and report triggers, as Intel's sets without a mux leave them. */
	{ HSW | GEN8, OAT_BOOLEAN, { { 0x2710, 0 }, { 0x2714, 0x800000 }, { 0x2720, 0 }, { 0x2724, 0x800000 } } },
	{ GEN8, OAT_BOOLEAN, { { 0x2740, 0 } } },
	{ GEN12 | ACM | PVC | MTL, OAT_BOOLEAN,
	  { { 0xd900, 0 }, { 0xd904, 0x800000 }, { 0xd910, 0 }, { 0xd914, 0x800000 }, { 0xd920, 0 }, { 0xdc40, 0 } } },
	{ ACM | MTL, OAT_BOOLEAN, { { 0xdd40, 0 } } },
	{ ACM | PVC | MTL, OAT_BOOLEAN, { { 0x2b2c, 0 } } },
	{ MEDIA, OAT_BOOLEAN, { { 0x393200, 0 }, { 0x393204, 0 } } },
	/* Each register selects for two counters from A7 on: 4 is active, 5 stalled and 8 occupancy. */
	{ GEN8, OAT_FLEX, { { 0xe458, 0x5004 }, { 0xe558, 0x3 }, { 0xe658, 0x2001 }, { 0xe758, 0x8 } } },
	{ GEN12, OAT_FLEX,
	  { { 0xe458, 0x804704 }, { 0xe558, 0xa04904 }, { 0xe658, 0x805705 }, { 0xe758, 0xa05905 },
	    { 0xe45c, 0x808708 }, { 0xe55c, 0xa08908 }, { 0xe65c, 0xffffffff } } },
	{ ACM | MTL, OAT_FLEX, { { 0xe458, 0x5004 }, { 0xe558, 0x3008 } } },
	{ PVC, OAT_FLEX, { { 0xe458, 0x5004 }, { 0xe558, 0x8003 } } },
	/* No stage filter on PEC14 and PEC20. */
	{ PEC, OAT_FLEX, { { 0xe758, 0 }, { 0xe65c, 0 } } },
};
/* clang-format on */

/* An event select is a pair of registers. The upper half of the counters has one pair in each of three places. */
enum { LOW_PECS = 32, LOW_SELECTS = 0x13000, HIGH_SELECTS = 0x13300, HIGH_COPIES = 3, HIGH_STRIDE = 0x200 };
enum { MOST_REGISTERS = 2 * LOW_PECS * (1 + HIGH_COPIES) };

static void select_event(const struct form *form, struct oat_register *writes, size_t *count)
{
	bool is_high = form->pec >= LOW_PECS;
	uint32_t address = (is_high ? HIGH_SELECTS : LOW_SELECTS) + 8u * (form->pec % LOW_PECS);

	for (int copy = 0; copy < (is_high ? HIGH_COPIES : 1); copy++, address += HIGH_STRIDE) {
		writes[(*count)++] = (struct oat_register){ address, form->event };
		writes[(*count)++] = (struct oat_register){ address + 4, 0 };
	}
}

static const struct form *form_for(const struct meaning *meaning, enum oat_family family)
{
	for (size_t i = 0; i < OAT_COUNT(meaning->forms); i++) {
		if (meaning->forms[i].families & family)
			return &meaning->forms[i];
	}
	return NULL;
}

static bool list_registers(struct oat_arena *arena, enum oat_family family, enum oat_register_kind kind,
			   struct oat_registers *registers)
{
	struct oat_register writes[MOST_REGISTERS];
	size_t count = 0;

	for (size_t i = 0; i < OAT_COUNT(programming); i++) {
		if (programming[i].kind != kind || !(programming[i].families & family))
			continue;
		for (const struct oat_register *write = programming[i].writes; write->address; write++)
			writes[count++] = *write;
	}
	for (size_t i = 0; kind == OAT_BOOLEAN && i < OAT_COUNT(meanings); i++) {
		const struct form *form = form_for(&meanings[i], family);

		if (form && form->event)
			select_event(form, writes, &count);
	}
	*registers = (struct oat_registers){ oat_arena_copy(arena, writes, count * sizeof *writes), count };
	return registers->items != NULL;
}

static struct oat_counter make_counter(const struct meaning *meaning, const struct form *form)
{
	return (struct oat_counter){
		.symbol = form->symbol,
		.name = meaning->name,
		.description = meaning->description,
		.group = meaning->group,
		.units = meaning->quantity->units,
		.semantic = meaning->quantity->semantic,
		.equation = form->equation,
		.max_equation = meaning->quantity->max_equation,
		.availability = "",
		.low_watermark = "",
		.high_watermark = "",
		.is_float = meaning->quantity->is_float,
	};
}

enum oatrace_status oat_basic_set(struct oat_arena *arena, enum oat_family family, enum oat_basic_part part,
				  struct oat_metric_set *set, struct oatrace_error *err)
{
	struct oat_counter *counters = OAT_NEW(arena, struct oat_counter, OAT_COUNT(meanings));
	bool is_media = family == OAT_FAMILY_MEDIA;

	if (!counters)
		return oat_no_memory(err);
	*set = (struct oat_metric_set){ .symbol = is_media ? "MediaBasic" : "Basic",
					.name = is_media ? "Media time and frequency" : "Basic counters",
					.guid = "",
					.source = "built-in",
					.counters = counters };
	for (size_t i = 0; i < OAT_COUNT(meanings); i++) {
		const struct form *form = form_for(&meanings[i], family);

		if (form && form->part <= part)
			counters[set->counter_count++] = make_counter(&meanings[i], form);
	}
	for (enum oat_register_kind kind = 0; kind < OAT_REGISTER_KINDS; kind++) {
		if (!list_registers(arena, family, kind, &set->registers[kind]))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}
