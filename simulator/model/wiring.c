/* From a config's registers to what each counter counts. */
#include <strings.h>

#include "simulator/model/workload.h"

enum per { PER_GPU, PER_CORE, PER_EU, PER_EIGHT_THREADS, PER_THREAD };

struct source {
	enum sim_signal signal;
	double scale;
	enum per per;
};

struct row {
	unsigned key; /* a slot or an event code */
	struct source source;
};

/* clang-format off */
#define GPU(signal, scale) { (signal), (scale), PER_GPU }
#define CORE(signal, scale) { (signal), (scale), PER_CORE }
#define EU(signal, scale) { (signal), (scale), PER_EU }
/* Memory moves half a byte for each EU and clock at most, and this counter has one of `parts` parts of its lines. */
#define LINES(signal, parts) EU((signal), 0.5 / 64 / (parts))
#define ROWS(array) (array), OAT_COUNT(array)

static const struct row haswell_fixed[] = {
	{ 0, EU(SIG_EU_ACTIVE, 1) }, { 1, EU(SIG_EU_STALL, 1) },
	{ 2, EU(SIG_VS_ACTIVE, 1) }, { 3, EU(SIG_VS_STALL, 1) }, { 5, CORE(SIG_VERTICES, 0.004) },
	{ 17, EU(SIG_CS_ACTIVE, 1) }, { 18, EU(SIG_CS_STALL, 1) }, { 20, CORE(SIG_DISPATCHES, 0.004) },
	{ 27, EU(SIG_PS_ACTIVE, 1) }, { 28, EU(SIG_PS_STALL, 1) }, { 30, CORE(SIG_PIXELS, 0.02) },
	{ 33, CORE(SIG_PIXELS, 0.05) }, { 35, CORE(SIG_PIXELS, 0.02) }, { 36, CORE(SIG_PIXELS, 0.002) },
	{ 39, CORE(SIG_PIXELS, 0.003) }, { 40, CORE(SIG_PIXELS, 0.3) }, { 41, GPU(SIG_BUSY, 1) },
};

static const struct row gen8_fixed[] = {
	{ 0, GPU(SIG_BUSY, 1) }, { 1, CORE(SIG_VERTICES, 0.004) }, { 4, CORE(SIG_DISPATCHES, 0.004) },
	{ 6, CORE(SIG_PIXELS, 0.02) }, { 21, CORE(SIG_PIXELS, 0.1) }, { 22, CORE(SIG_PIXELS, 0.012) },
	{ 23, CORE(SIG_PIXELS, 0.005) }, { 24, CORE(SIG_PIXELS, 0.0005) }, { 26, CORE(SIG_PIXELS, 0.075) },
	{ 27, CORE(SIG_PIXELS, 0.02) }, { 28, CORE(SIG_SAMPLER_BUSY, 0.4) }, { 29, CORE(SIG_SAMPLER_STALL, 0.5) },
	{ 30, CORE(SIG_SLM, 0.3) }, { 31, CORE(SIG_SLM, 0.1) }, { 32, CORE(SIG_L3, 0.05) },
	{ 34, CORE(SIG_DISPATCHES, 0.0002) }, { 35, CORE(SIG_SLM, 0.002) },
	{ 36, GPU(SIG_MEMORY_READ, 0.9) }, { 37, GPU(SIG_MEMORY_WRITE, 0.9) },
};

/* The mux is not decoded: B and C counters follow the basic sets, and stay below the clock in any set. */
static const struct row haswell_muxed[] = {
	{ SIM_B + 0, GPU(SIG_SAMPLER_BUSY, 1) }, { SIM_B + 1, GPU(SIG_SAMPLER_BUSY, 0.96) },
	{ SIM_B + 2, GPU(SIG_SAMPLER_STALL, 1) }, { SIM_B + 3, GPU(SIG_SAMPLER_STALL, 0.9) },
};

static const struct row gen12_muxed[] = {
	{ SIM_B + 0, GPU(SIG_SAMPLER_BUSY, 1) }, { SIM_B + 1, GPU(SIG_SAMPLER_STALL, 1) },
	{ SIM_C + 0, LINES(SIG_MEMORY_WRITE, 2) }, { SIM_C + 1, LINES(SIG_MEMORY_WRITE, 2) },
	{ SIM_C + 2, LINES(SIG_MEMORY_READ, 4) }, { SIM_C + 3, LINES(SIG_MEMORY_READ, 4) },
	{ SIM_C + 4, LINES(SIG_MEMORY_READ, 4) }, { SIM_C + 5, LINES(SIG_MEMORY_READ, 4) },
};

/* Alchemist has the samplers in B, and Meteor Lake in C. */
static const struct row xe_hp_muxed[] = {
	{ SIM_B + 7, GPU(SIG_SAMPLER_BUSY, 1) }, { SIM_B + 6, GPU(SIG_SAMPLER_STALL, 1) },
	{ SIM_C + 7, GPU(SIG_SAMPLER_BUSY, 1) }, { SIM_C + 6, GPU(SIG_SAMPLER_STALL, 1) },
};

static const struct row gen12_compute[] = {
	{ SIM_C + 2, LINES(SIG_MEMORY_WRITE, 2) }, { SIM_C + 3, LINES(SIG_MEMORY_WRITE, 2) },
	{ SIM_C + 4, LINES(SIG_MEMORY_READ, 4) }, { SIM_C + 5, LINES(SIG_MEMORY_READ, 4) },
	{ SIM_C + 6, LINES(SIG_MEMORY_READ, 4) }, { SIM_C + 7, LINES(SIG_MEMORY_READ, 4) },
};

static const struct row gen12_queues[] = {
	{ SIM_C + 4, GPU(SIG_MEMORY_STALL, 1) }, { SIM_C + 5, GPU(SIG_MEMORY_STALL, 0.95) },
	{ SIM_C + 6, GPU(SIG_MEMORY_STALL, 0.9) }, { SIM_C + 7, GPU(SIG_MEMORY_STALL, 0.85) },
};

#define FETCH_IN(slot) (const struct row[]){ { (slot), GPU(SIG_FETCH_STALL, 1) } }, 1

/* Other sets, by how their GUIDs begin. Their remaining B and C counters see a lightly used 3D pipeline. */
static const struct known_set {
	const char *guids;
	const struct row *rows;
	size_t count;
} known_sets[] = {
	{ "397a46d9 79a0514e 09740672 eb6a0ef8 e347a2bd", ROWS(gen12_compute) },     /* ComputeBasic */
	{ "6f02479c 36e7fc09 bf60f7bd ef158e77 2bb016ee", ROWS(gen12_queues) },      /* RasterizerAndPixelBackend */
	{ "684ed715 619eabea 833bb0f2 ee81cfab 3b27f553", FETCH_IN(SIM_C + 7) },     /* Gen12's RenderPipeProfile */
	{ "2a0c0933", FETCH_IN(SIM_C + 0) },                                         /* sklgt2's */
	{ "1269ddfd", FETCH_IN(SIM_B + 0) }, { "f15b97f6", FETCH_IN(SIM_C + 6) },    /* Meteor Lake's */
};

static const struct row media_counters[] = {
	{ 0, GPU(SIG_VIDEO_BUSY, 1) }, { 1, GPU(SIG_VIDEO_TRAFFIC, 0.4) }, { 2, GPU(SIG_VIDEO_BUSY, 0.8) },
	{ 3, GPU(SIG_VIDEO_TRAFFIC, 0.6) }, { 4, GPU(SIG_VIDEO_TRAFFIC, 0.3) }, { 5, GPU(SIG_VIDEO_BUSY, 0.2) },
	{ 6, GPU(SIG_VIDEO_TRAFFIC, 0.15) }, { 7, GPU(SIG_VIDEO_TRAFFIC, 0.07) },
};

/* The low four bits of a flex selector. */
static const struct row flex_events[] = {
	{ 0, EU(SIG_ALU, 1) }, { 1, EU(SIG_ALU, 0.7) }, { 2, EU(SIG_EU_ACTIVE, 0.12) }, { 3, EU(SIG_ALU, 0.4) },
	{ 4, EU(SIG_EU_ACTIVE, 1) }, { 5, EU(SIG_EU_STALL, 1) }, { 8, { SIG_OCCUPANCY, 1, PER_EIGHT_THREADS } },
};

static const struct row xe2_events[] = {
	{ 0x0002, CORE(SIG_SAMPLER_BUSY, 0.4) }, { 0x0005, CORE(SIG_SAMPLER_STALL, 0.5) },
	{ 0x0006, CORE(SIG_SAMPLER_BUSY, 0.8) }, { 0x0400, CORE(SIG_PIXELS, 0.002) },
	{ 0x0402, CORE(SIG_PIXELS, 0.001) }, { 0x0600, EU(SIG_MEMORY_STALL, 0.5) },
	{ 0x0601, EU(SIG_EU_ACTIVE, 0.12) }, { 0x0603, EU(SIG_ALU, 0.7) },
	{ 0x0604, { SIG_OCCUPANCY, 1, PER_EIGHT_THREADS } }, { 0x0605, EU(SIG_EU_ACTIVE, 1) },
	{ 0x0606, EU(SIG_EU_STALL, 1) }, { 0x060b, EU(SIG_EU_ACTIVE, 1.3) }, { 0x060f, EU(SIG_ALU, 1) },
	{ 0x0614, EU(SIG_SLM, 0.2) }, { 0x0622, EU(SIG_EU_ACTIVE, 0.2) }, { 0x0624, EU(SIG_ALU, 0.45) },
	{ 0x0625, EU(SIG_ALU, 0.4) }, { 0x0626, EU(SIG_SLM, 0.05) }, { 0x0a0a, CORE(SIG_L3, 0.4) },
	{ 0x0a0b, CORE(SIG_L3, 0.5) }, { 0x0a13, CORE(SIG_L3, 24) }, { 0x0a14, CORE(SIG_MEMORY_WRITE, 8) },
	{ 0x0a15, CORE(SIG_SLM, 19) }, { 0x0a16, CORE(SIG_SLM, 6) }, { 0x1801, CORE(SIG_DISPATCHES, 0.0005) },
	{ 0x3e00, CORE(SIG_CLOCK, 1) }, { 0x4000, CORE(SIG_PIXELS, 0.3) }, { 0x4001, CORE(SIG_PIXELS, 0.08) },
	{ 0x4404, CORE(SIG_VERTICES, 0.01) }, { 0x4405, CORE(SIG_VERTICES, 0.03) }, { 0x5000, GPU(SIG_BUSY, 0) },
	{ 0x5009, GPU(SIG_COMPUTE_BUSY, 1) }, { 0x5013, GPU(SIG_RENDER_BUSY, 1) }, { 0x5a00, GPU(SIG_BUSY, 1) },
	{ 0x5e04, CORE(SIG_MEMORY_STALL, 0.25) }, { 0x5e0a, CORE(SIG_MEMORY_READ, 2) },
	{ 0x5e0b, CORE(SIG_MEMORY_WRITE, 2) }, { 0x600f, CORE(SIG_L3, 0.3) }, { 0x6010, CORE(SIG_MEMORY_WRITE, 0.2) },
	{ 0x6011, CORE(SIG_MEMORY_READ, 0.06) }, { 0x6012, CORE(SIG_L3, 0.26) },
	{ 0x6015, CORE(SIG_MEMORY_STALL, 0.8) }, { 0x6805, CORE(SIG_PIXELS, 0.4) },
	/* Input available and output ready: of the samplers, and of the stages, which a slice of four cores shares. */
	{ 0x0003, CORE(SIG_SAMPLER_BUSY, 1) }, { 0x0004, CORE(SIG_SAMPLER_READY, 1) },
	{ 0x4407, CORE(SIG_FETCH_INPUT, 0.25) }, { 0x4406, CORE(SIG_VERTICES, 0.25) },
	{ 0x6600, CORE(SIG_VERTICES, 0.15) }, { 0x6604, CORE(SIG_VERTICES, 0.14) },
	{ 0x6800, CORE(SIG_PIXELS, 0.15) }, { 0x6803, CORE(SIG_PIXELS, 0.14) },
	{ 0x4202, CORE(SIG_PIXELS, 0.3) }, { 0x4200, CORE(SIG_PIXELS, 0.28) },
};

/* Xe3 counts these in finer units. */
static const struct row xe3_events[] = {
	{ 0x0604, { SIG_OCCUPANCY, 1, PER_THREAD } }, { 0x5e0a, CORE(SIG_MEMORY_READ, 4) },
	{ 0x5e0b, CORE(SIG_MEMORY_WRITE, 4) },
	/* Its slices have six cores. */
	{ 0x4407, CORE(SIG_FETCH_INPUT, 1. / 6) }, { 0x4406, CORE(SIG_VERTICES, 1. / 6) },
};
/* clang-format on */

static const struct generation {
	struct sim_versions versions;
	const struct row *fixed;
	size_t fixed_count;
	const struct row *muxed;
	size_t muxed_count;
	uint32_t first_boolean; /* B0's pair of compare registers */
} generations[] = {
	{ { SIM_HASWELL, SIM_GEN8 }, ROWS(haswell_fixed), ROWS(haswell_muxed), 0x2770 },
	{ { SIM_GEN8, SIM_GEN12 }, ROWS(gen8_fixed), ROWS(haswell_muxed), 0x2770 },
	{ { SIM_GEN12, SIM_XE_HP }, ROWS(gen8_fixed), ROWS(gen12_muxed), 0xd940 },
	{ { SIM_XE_HP, SIM_XE2 }, ROWS(gen8_fixed), ROWS(xe_hp_muxed), 0xd940 },
};

/* A test set is known by its first compare values, and divides the clock. */
static const struct test_set {
	uint32_t compares[5];
	double ratios[8];
} test_sets[] = {
	{ { 4, 3, 7, 0x100002, 0x100002 }, { 0, 1, 1, 1. / 2, 1. / 3, 1. / 3, 1. / 6, 2. / 3 } },
	{ { 4, 3, 0x100002, 0x100002, 0x100042 }, { 0, 1, 1. / 2, 1. / 3, 1. / 3 } }, /* Ponte Vecchio's */
};

/* Haswell's reports have no clock, so its sets route one into a counter: C2, except in these. */
static const struct {
	const char *uuid;
	unsigned slot;
} haswell_clocks[] = {
	{ "399d3001-97d6-4240-b065-4fb843138e17", SIM_C + 7 },
	{ "f3c1ff4b-d0da-4ffa-8780-2c6b98f3f2d5", SIM_C + 7 },
	{ "e111cda4-19c3-41ee-b326-f99ac44ebf78", SIM_B + 7 },
};

enum { FIRST_FLEX_SLOT = 7, FLEX_SLOTS = 14, NO_SELECTOR = 0xfff, FIRST_MEDIA_BOOLEAN = 0x393040 };

struct job {
	struct sim_wiring *wiring;
	const struct sim_platform *platform;
	struct sim_size size;
	const struct sim_programming *programming;
};

static void attach(const struct job *job, unsigned slot, struct source source)
{
	double threads = (double)job->size.eus * job->platform->threads_per_eu;
	const double counts[] = { 1, job->size.cores, job->size.eus, threads / 8, threads };

	job->wiring->signals[slot] = (uint8_t)source.signal;
	job->wiring->scales[slot] = (uint64_t)(source.scale * counts[source.per] * 0x1p32 + 0.5);
}

static void attach_rows(const struct job *job, const struct row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		attach(job, rows[i].key, rows[i].source);
}

static struct source look_up(const struct row *rows, size_t count, unsigned key, struct source otherwise)
{
	for (size_t i = 0; i < count; i++) {
		if (rows[i].key == key)
			return rows[i].source;
	}
	return otherwise;
}

/* An event that is not modelled: between once in 4 and once in 4000 busy clocks. */
static struct source some_event(uint64_t key)
{
	uint64_t bits = sim_hash(key, 0);

	return (struct source)GPU((enum sim_signal)(SIG_MISC + bits % SIM_MISC_SIGNALS),
				  0.7 / (double)(1U << (bits >> 32) % 11));
}

/* The last value that the config writes to a register. */
static uint32_t written(const struct job *job, uint32_t address, uint32_t otherwise)
{
	for (size_t i = job->programming->count; i-- > 0;) {
		if (job->programming->registers[i].address == address)
			return job->programming->registers[i].value;
	}
	return otherwise;
}

static unsigned flex_selector(const struct job *job, unsigned index)
{
	static const uint32_t addresses[] = { 0xe458, 0xe558, 0xe658, 0xe758, 0xe45c, 0xe55c, 0xe65c };

	return written(job, addresses[index / 2], UINT32_MAX) >> index % 2 * 12 & NO_SELECTOR;
}

/* Narrows an EU event to a shader stage, or to one of the four rows of EUs. */
static struct source filtered(struct source source, unsigned selector)
{
	static const enum sim_signal stages[16] = { [1] = SIG_VS_ACTIVE, [5] = SIG_PS_ACTIVE, [6] = SIG_CS_ACTIVE };
	unsigned coarse = selector >> 4 & 15, fine = selector >> 8;

	if (coarse && !stages[coarse])
		source.scale = 0;
	else if (coarse && source.signal == SIG_EU_STALL)
		source.signal = stages[coarse] + 1;
	else if (coarse)
		source = (struct source){ stages[coarse], source.scale * (source.signal == SIG_ALU ? 0.55 : 1),
					  source.per };
	if (fine >= 7 && fine <= 10)
		source.scale /= 4;
	return source;
}

static void wire_flex(const struct job *job)
{
	for (unsigned i = 0; i < FLEX_SLOTS; i++) {
		unsigned selector = flex_selector(job, i), event = selector & 15;
		struct source other = EU((enum sim_signal)(SIG_MISC + event), 0.1);

		attach(job, FIRST_FLEX_SLOT + i, filtered(look_up(ROWS(flex_events), event, other), selector));
	}
}

static void wire_event_selects(const struct job *job)
{
	for (unsigned slot = 0; slot < 64; slot++) {
		uint32_t select = written(job, slot < 32 ? 0x13000 + 8 * slot : 0x13300 + 8 * (slot - 32), 0);
		unsigned event = select & 0xffff, flex = slot - FIRST_FLEX_SLOT, core = select >> 20 & 63;
		struct source source = look_up(ROWS(xe2_events), event, some_event(event));
		struct job scope = *job;

		if (job->platform->version >= SIM_XE3)
			source = look_up(ROWS(xe3_events), event, source);
		if (source.per >= PER_EU && flex < FLEX_SLOTS && flex_selector(job, flex) != NO_SELECTOR)
			source = filtered(source, flex_selector(job, flex));
		/* Bit 16 picks one core, or one instance of another unit. */
		if (select >> 16 & 1) {
			scope.size = (struct sim_size){ 1, job->platform->eus_per_core };
			source.scale *= slot >= 32 || core < job->size.cores;
		}
		if (select)
			attach(&scope, slot, source);
	}
}

static bool wire_test_set(const struct job *job, uint32_t first_boolean)
{
	for (const struct test_set *set = test_sets; set < test_sets + OAT_COUNT(test_sets); set++) {
		unsigned same = 0;

		while (same < OAT_COUNT(set->compares) &&
		       written(job, first_boolean + 8 * same, 0) == set->compares[same])
			same++;
		if (same < OAT_COUNT(set->compares))
			continue;
		for (unsigned i = 0; i < 8; i++)
			attach(job, SIM_B + i, (struct source)GPU(SIG_CLOCK, set->ratios[i]));
		return true;
	}
	return false;
}

static bool wire_known_set(const struct job *job)
{
	char start[9];

	snprintf(start, sizeof start, "%s", job->programming->uuid);
	for (const struct known_set *set = known_sets; set < known_sets + OAT_COUNT(known_sets); set++) {
		if (strlen(start) < sizeof start - 1 || !strcasestr(set->guids, start))
			continue;
		for (unsigned slot = SIM_B; slot < SIM_CLOCK; slot++)
			attach(job, slot, (struct source)GPU(SIG_VERTICES, 0.03 + 0.005 * (slot - SIM_B)));
		attach_rows(job, set->rows, set->count);
		return true;
	}
	return false;
}

static void wire_mux(const struct job *job, const struct generation *generation)
{
	size_t writes = 0;
	unsigned clock = SIM_C + 2;

	for (size_t i = 0; i < job->programming->count; i++)
		writes += !sim_register_allowed(job->platform, SIM_I915, SIM_FLEX,
						job->programming->registers[i].address);
	/* A config of fixed counters has a token write or two, which routes nothing. */
	if (writes < 8 || wire_test_set(job, generation->first_boolean) || wire_known_set(job))
		return;
	for (unsigned slot = SIM_B; slot < SIM_CLOCK; slot++)
		attach(job, slot, some_event(slot));
	for (unsigned i = 0; i < 8; i += 2) {
		attach(job, SIM_C + i, (struct source)LINES(SIG_MEMORY_READ, 1));
		attach(job, SIM_C + i + 1, (struct source)LINES(SIG_MEMORY_WRITE, 1));
	}
	attach_rows(job, generation->muxed, generation->muxed_count);
	for (size_t i = 0; i < OAT_COUNT(haswell_clocks); i++)
		clock = strcasecmp(job->programming->uuid, haswell_clocks[i].uuid) ? clock : haswell_clocks[i].slot;
	if (job->platform->version == SIM_HASWELL)
		attach(job, clock, (struct source)GPU(SIG_CLOCK, 1));
}

void sim_wire(struct sim_wiring *wiring, const struct sim_platform *platform, struct sim_size size, bool media,
	      const struct sim_programming *programming)
{
	const struct job job = { wiring, platform, size, programming };
	const struct generation *generation = generations;

	memset(wiring, 0, sizeof *wiring);
	attach(&job, SIM_CLOCK, (struct source)GPU(SIG_CLOCK, 1));
	if (media) {
		attach_rows(&job, ROWS(media_counters));
		for (unsigned slot = SIM_B; slot < SIM_CLOCK; slot++)
			attach(&job, slot, (struct source)GPU(SIG_VIDEO_TRAFFIC, some_event(slot).scale));
		wire_test_set(&job, FIRST_MEDIA_BOOLEAN);
		return;
	}
	if (platform->version >= SIM_XE2) {
		wire_event_selects(&job);
		return;
	}
	while (!sim_within(generation->versions, platform->version))
		generation++;
	attach_rows(&job, generation->fixed, generation->fixed_count);
	if (platform->version >= SIM_GEN8)
		wire_flex(&job);
	wire_mux(&job, generation);
}
