#include "simulator/model/hardware.h"

const char *const sim_driver_names[] = { "i915", "xe", "amdgpu" };

#define SHAPE(slices_, cores, mask, eus, threads)                                                                      \
	.slices = (slices_), .cores_per_slice = (cores), .core_mask = (mask), .eus_per_core = (eus),                   \
	.threads_per_eu = (threads)
#define CLOCKS(min, max, timestamp_khz) .min_mhz = (min), .max_mhz = (max), .cs_hz = (timestamp_khz)*1000
#define ENGINES(render, video, enhance, compute) .engines = { (render), 1, (video), (enhance), (compute) }

const struct sim_platform sim_platforms[] = {
	{ "hsw", 750, 0x0412, 6, SHAPE(1, 2, 0x3, 10, 7), CLOCKS(350, 1200, 12500), ENGINES(1, 1, 1, 0),
	  .other_id_prefixes = { 0x0a, 0x0c, 0x0d } },
	{ "bdw", 800, 0x1616, 9, SHAPE(3, 3, 0x7, 8, 7), CLOCKS(300, 950, 12500), ENGINES(1, 1, 1, 0) },
	{ "chv", 800, 0x22b0, 0x20, SHAPE(1, 2, 0x3, 8, 7), CLOCKS(200, 600, 12500), ENGINES(1, 1, 1, 0) },
	{ "sklgt2", 900, 0x1912, 4, SHAPE(3, 4, 0x7, 8, 7), CLOCKS(350, 1150, 12000), ENGINES(1, 1, 1, 0) },
	{ "sklgt3", 900, 0x1926, 10, SHAPE(3, 4, 0x77, 8, 7), CLOCKS(300, 1050, 12000), ENGINES(1, 2, 1, 0) },
	{ "sklgt4", 900, 0x193b, 9, SHAPE(3, 4, 0x777, 8, 7), CLOCKS(350, 950, 12000), ENGINES(1, 2, 1, 0) },
	{ "bxt", 900, 0x5a84, 11, SHAPE(1, 3, 0x7, 6, 6), CLOCKS(100, 750, 19200), ENGINES(1, 1, 1, 0),
	  .other_id_prefixes = { 0x1a } },
	{ "kblgt2", 900, 0x5912, 4, SHAPE(3, 4, 0x7, 8, 7), CLOCKS(350, 1150, 12000), ENGINES(1, 1, 1, 0),
	  .other_id_prefixes = { 0x87 } },
	{ "kblgt3", 900, 0x5926, 6, SHAPE(3, 4, 0x77, 8, 7), CLOCKS(300, 1050, 12000), ENGINES(1, 2, 1, 0) },
	{ "glk", 900, 0x3184, 3, SHAPE(1, 3, 0x7, 6, 6), CLOCKS(100, 750, 19200), ENGINES(1, 1, 1, 0) },
	{ "cflgt2", 900, 0x3e91, 0, SHAPE(3, 4, 0x7, 8, 7), CLOCKS(350, 1100, 12000), ENGINES(1, 1, 1, 0),
	  .fused_eus = 1, .other_id_prefixes = { 0x9b } },
	{ "cflgt3", 900, 0x3ea5, 1, SHAPE(3, 4, 0x77, 8, 7), CLOCKS(300, 1200, 12000), ENGINES(1, 2, 1, 0) },
	{ "cnl", 1000, 0x5a52, 4, SHAPE(2, 4, 0x37, 8, 7), CLOCKS(300, 1000, 24000), ENGINES(1, 1, 1, 0) },
	{ "icl", 1100, 0x8a52, 7, SHAPE(1, 8, 0xff, 8, 7), CLOCKS(300, 1100, 19200), ENGINES(1, 2, 1, 0) },
	{ "ehl", 1100, 0x4571, 1, SHAPE(1, 4, 0xf, 8, 7), CLOCKS(200, 850, 19200), ENGINES(1, 1, 1, 0),
	  .other_id_prefixes = { 0x4e } },
	{ "tglgt1", 1200, 0x9a60, 1, SHAPE(1, 6, 0x3, 16, 7), CLOCKS(350, 1450, 19200), ENGINES(1, 2, 1, 0) },
	{ "tglgt2", 1200, 0x9a49, 1, SHAPE(1, 6, 0x3f, 16, 7), CLOCKS(100, 1300, 19200), ENGINES(1, 2, 1, 0) },
	{ "rkl", 1200, 0x4c8a, 4, SHAPE(1, 6, 0x3, 16, 7), CLOCKS(350, 1300, 19200), ENGINES(1, 1, 1, 0) },
	{ "adl", 1200, 0x46a6, 12, SHAPE(1, 6, 0x3f, 16, 7), CLOCKS(100, 1400, 19200), ENGINES(1, 2, 1, 0),
	  .other_id_prefixes = { 0xa7 } },
	{ "dg1", 1210, 0x4905, 1, SHAPE(1, 6, 0x3f, 16, 7), CLOCKS(300, 1650, 19200), ENGINES(1, 2, 1, 0),
	  .discrete = true },
	{ "acmgt1", 1255, 0x56a5, 5, SHAPE(1, 32, 0xff, 16, 8), CLOCKS(300, 2450, 19200), ENGINES(1, 2, 2, 1),
	  .oa_shift = 1, .l3_banks = 8, .discrete = true },
	{ "acmgt2", 1255, 0x5696, 0, SHAPE(1, 32, 0xffff, 16, 8), CLOCKS(300, 2050, 19200), ENGINES(1, 2, 2, 2),
	  .oa_shift = 1, .l3_banks = 16, .discrete = true },
	{ "acmgt3", 1255, 0x56a1, 8, SHAPE(1, 32, 0xfffffff0, 16, 8), CLOCKS(300, 2400, 19200), ENGINES(1, 2, 2, 4),
	  .oa_shift = 1, .l3_banks = 32, .discrete = true, .other_id_prefixes = { 0x4f } },
	{ "pvc", 1260, 0x0bda, 0x2f, SHAPE(1, 64, 0x7f7f7f7f7f7f7f7f, 8, 8), CLOCKS(200, 1550, 12500),
	  ENGINES(0, 0, 0, 4), .oa_shift = 1, .l3_banks = 48, .discrete = true },
	{ "mtlgt2", 1270, 0x7d45, 8, SHAPE(1, 8, 0xf, 16, 8), CLOCKS(800, 2000, 19200), ENGINES(1, 2, 1, 1),
	  .oa_shift = 1, .l3_banks = 4, .other_id_prefixes = { 0xb6 } },
	{ "mtlgt3", 1271, 0x7d55, 8, SHAPE(1, 8, 0xff, 16, 8), CLOCKS(800, 2250, 19200), ENGINES(1, 2, 1, 1),
	  .oa_shift = 1, .l3_banks = 8 },
	{ "lnl", 2004, 0x64a0, 4, SHAPE(1, 8, 0xff, 8, 8), CLOCKS(400, 1950, 19200), ENGINES(1, 1, 1, 1),
	  .l3_banks = 8 },
	{ "bmg", 2001, 0xe20b, 0, SHAPE(1, 20, 0xfffff, 8, 8), CLOCKS(400, 2850, 19200), ENGINES(1, 2, 2, 2),
	  .l3_banks = 24, .discrete = true },
	{ "ptl", 3000, 0xb080, 4, SHAPE(1, 12, 0xfff, 8, 10), CLOCKS(400, 2500, 19200), ENGINES(1, 2, 1, 1),
	  .l3_banks = 16 },
	{ "xe3p", 3500, 0xd7ff, 0, SHAPE(1, 12, 0xfff, 8, 10), CLOCKS(400, 2500, 19200), ENGINES(1, 2, 1, 1),
	  .l3_banks = 16 },
};
const size_t sim_platform_count = OAT_COUNT(sim_platforms);

bool sim_platform_has_driver(const struct sim_platform *platform, enum sim_driver driver)
{
	if (driver == SIM_XE)
		return platform->version >= SIM_GEN12;
	return platform->version < SIM_XE2 && platform->version != SIM_PONTE_VECCHIO;
}

void sim_topology_fill(struct sim_topology *topology, const struct sim_platform *platform, uint64_t core_mask)
{
	*topology = (struct sim_topology){ platform->slices, platform->cores_per_slice, platform->eus_per_core, { 0 } };
	for (unsigned core = 0; core < 64; core++) {
		unsigned missing = core_mask >> core == 1 ? platform->fused_eus : 0;

		if (core_mask >> core & 1)
			topology->eus[core] = (uint16_t)oat_mask(platform->eus_per_core - missing);
	}
}

uint64_t sim_core_mask(const struct sim_topology *topology, unsigned slice)
{
	uint64_t mask = 0;

	for (unsigned core = 0; core < topology->cores_per_slice; core++)
		mask |= (uint64_t)(topology->eus[slice * topology->cores_per_slice + core] != 0) << core;
	return mask;
}

uint64_t sim_slice_mask(const struct sim_topology *topology)
{
	uint64_t mask = 0;

	for (unsigned slice = 0; slice < topology->slices; slice++)
		mask |= (uint64_t)(sim_core_mask(topology, slice) != 0) << slice;
	return mask;
}

struct sim_size sim_topology_size(const struct sim_topology *topology, uint64_t slice_mask, uint64_t core_mask)
{
	struct sim_size size = { 0 };

	for (unsigned i = 0; i < (unsigned)topology->slices * topology->cores_per_slice; i++) {
		if (slice_mask >> i / topology->cores_per_slice & core_mask >> i % topology->cores_per_slice & 1) {
			size.cores += topology->eus[i] != 0;
			size.eus += (unsigned)__builtin_popcount(topology->eus[i]);
		}
	}
	return size;
}
