/* What xe tells about a device. */
#include "simulator/kernel/stalls.h"

static void put_engine(struct sim_reply *reply, size_t offset, const struct sim_engine *engine)
{
	sim_put(reply, offset, oat_load64(engine), sizeof *engine);
}

static int engine_list(const struct sim_call *call, struct sim_reply *reply)
{
	struct sim_engine engines[SIM_MAX_ENGINES];
	size_t count = sim_list_engines(call->platform, engines), listed = 0;

	reply->size = 8 + 32 * count;
	sim_put(reply, 0, count, 4);
	for (unsigned gt = 0; gt < sim_gt_count(call->platform); gt++) {
		for (size_t i = 0; i < count; i++) {
			if (engines[i].gt == gt)
				put_engine(reply, 8 + 32 * listed++, &engines[i]);
		}
	}
	return 0;
}

static int memory_regions(const struct sim_call *call, struct sim_reply *reply)
{
	size_t count = 1U + call->platform->discrete;

	reply->size = 8 + 88 * count;
	sim_put(reply, 0, count, 4);
	for (size_t i = 0, at = 8; i < count; i++, at += 88) {
		sim_put(reply, at, i, 2);
		sim_put(reply, at + 2, i, 2);
		sim_put(reply, at + 4, i ? 65536 : 4096, 4);
		sim_put(reply, at + 8, UINT64_C(16) << 30 >> i, 8);
		sim_put(reply, at + 24, i * (UINT64_C(8) << 30), 8);
	}
	return 0;
}

static int device_config(const struct sim_call *call, struct sim_reply *reply)
{
	const uint64_t values[] = { call->gpu->pci_id | (uint64_t)call->gpu->revision << 16, call->platform->discrete,
				    call->platform->discrete ? 65536 : 4096, 48, 1 };

	sim_put(reply, 0, OAT_COUNT(values), 8);
	for (size_t i = 0; i < OAT_COUNT(values); i++)
		sim_put(reply, reply->size, values[i], 8);
	return 0;
}

static int gt_list(const struct sim_call *call, struct sim_reply *reply)
{
	const struct sim_platform *platform = call->platform;
	size_t count = sim_gt_count(platform);

	reply->size = 8 + 96 * count;
	sim_put(reply, 0, count, 4);
	for (size_t gt = 0, at = 8; gt < count; gt++, at += 96) {
		/* Only newer parts have the register that holds the version, and media has versions of its own. */
		unsigned media = platform->version < SIM_XE2 ? 1300
				 : platform->discrete	     ? 1301
							     : platform->version / 100 * 100;
		unsigned version = platform->version < SIM_METEOR_LAKE ? 0 : gt ? media : platform->version;

		sim_put(reply, at, gt, 2);
		sim_put(reply, at + 4, gt, 2);
		sim_put(reply, at + 12, call->gpu->cs_hz, 4);
		sim_put(reply, at + 16, platform->discrete ? 2 : 1, 8);
		sim_put(reply, at + 24, platform->discrete, 8);
		sim_put(reply, at + 32, version / 100, 2);
		sim_put(reply, at + 34, version % 100, 2);
	}
	return 0;
}

static int hwconfig(const struct sim_call *call, struct sim_reply *reply)
{
	sim_put_hwconfig(reply, call->gpu);
	return 0;
}

static void put_mask(struct sim_reply *reply, unsigned gt, unsigned type, uint64_t mask, size_t bytes)
{
	size_t at = reply->size;

	reply->size += 8 + bytes;
	sim_put(reply, at, gt | type << 16 | (uint64_t)bytes << 32, 8);
	sim_put(reply, at + 8, gt ? 0 : mask, 8);
}

static int topology(const struct sim_call *call, struct sim_reply *reply)
{
	enum { GEOMETRY = 1, COMPUTE, L3_BANKS, EUS, SIMD16_EUS };
	const struct sim_platform *platform = call->platform;
	uint64_t cores = sim_core_mask(&call->gpu->topology, 0), eus = 0;
	bool simd16 = (platform->version >= SIM_XE2 || platform->version == SIM_PONTE_VECCHIO) &&
		      sim->kernel >= SIM_HAS_XE_SIMD16;

	for (size_t core = 0; core < SIM_MAX_CORES; core++)
		eus |= call->gpu->topology.eus[core];
	/* Until wide EUs had a type of their own, each of Xe2's passed for two narrow ones. */
	if (!simd16 && platform->version >= SIM_XE2)
		eus = oat_mask(2 * (unsigned)__builtin_popcountll(eus));
	for (unsigned gt = 0; gt < sim_gt_count(platform); gt++) {
		put_mask(reply, gt, GEOMETRY, platform->engines[SIM_RENDER] ? cores : 0, 16);
		put_mask(reply, gt, COMPUTE, platform->engines[SIM_COMPUTE] ? cores : 0, 16);
		if (platform->l3_banks && !gt && sim->kernel >= SIM_HAS_XE_OA)
			put_mask(reply, gt, L3_BANKS, oat_mask(platform->l3_banks), 8);
		put_mask(reply, gt, simd16 ? SIMD16_EUS : EUS, eus, 8);
	}
	return 0;
}

static bool has_engine(const struct sim_platform *platform, const struct sim_engine *wanted)
{
	struct sim_engine engines[SIM_MAX_ENGINES];

	for (size_t i = sim_list_engines(platform, engines); i-- > 0;) {
		if (!memcmp(&engines[i], wanted, offsetof(struct sim_engine, pad)))
			return true;
	}
	return false;
}

/* The reply begins as a copy of the caller's buffer, if that has the right size. */
static int engine_cycles(const struct sim_call *call, struct sim_reply *reply)
{
	enum { READ_NS = 200 };
	struct {
		struct sim_engine engine;
		int32_t clock;
		uint32_t width;
		uint64_t cycles, cpu_ns, cpu_delta;
	} cycles;
	bool asked = reply->size == sizeof cycles;
	uint64_t now = sim_now();

	reply->size = sizeof cycles;
	if (!asked)
		return 0;
	memcpy(&cycles, reply->bytes, sizeof cycles);
	if (!sim_is_simulated_clock(cycles.clock) || cycles.clock == CLOCK_REALTIME_COARSE ||
	    cycles.clock == CLOCK_MONOTONIC_COARSE || !has_engine(call->platform, &cycles.engine))
		return -EINVAL;
	cycles.width = call->platform->version >= SIM_XE2 ? 64 : 36;
	cycles.cycles = sim_cs_timestamp(call->gpu, now) & oat_mask(cycles.width);
	cycles.cpu_ns = sim_cpu_clock(cycles.clock, now) - READ_NS / 2;
	cycles.cpu_delta = READ_NS;
	memcpy(reply->bytes, &cycles, sizeof cycles);
	return 0;
}

static int oa_units(const struct sim_call *call, struct sim_reply *reply)
{
	static const unsigned capabilities[] = { SIM_HAS_XE_OA,		 SIM_HAS_XE_SYNCS,  SIM_HAS_XE_BUFFER_SIZE,
						 SIM_HAS_XE_BUFFER_SIZE, SIM_HAS_XE2_MEDIA, SIM_HAS_XE_GT_ID };
	const struct sim_gpu *gpu = call->gpu;
	struct sim_engine engines[SIM_MAX_ENGINES];
	size_t engine_count = sim_list_engines(call->platform, engines);
	uint64_t mask = 0;

	for (size_t bit = 0; bit < OAT_COUNT(capabilities); bit++)
		mask |= (uint64_t)(sim->kernel >= capabilities[bit]) << bit;
	sim_put(reply, 8, gpu->unit_count, 8);
	for (unsigned unit = 0; unit < gpu->unit_count; unit++) {
		size_t at = reply->size, watched = 0;

		sim_put(reply, at + 8, unit, 4);
		sim_put(reply, at + 12, gpu->units[unit].type, 4);
		sim_put(reply, at + 16, mask, 8);
		sim_put(reply, at + 24, gpu->oa_hz, 8);
		sim_put(reply, at + 32, unit && sim->kernel >= SIM_HAS_XE_GT_ID, 2);
		for (size_t i = 0; i < engine_count; i++) {
			if (sim_unit_of_engine(gpu, engines[i].engine_class, engines[i].instance) == (int)unit)
				put_engine(reply, at + 72 + 8 * watched++, &engines[i]);
		}
		sim_put(reply, at + 64, watched, 8);
	}
	return 0;
}

int sim_xe_query(const struct sim_call *call)
{
	static const struct {
		unsigned kernel;
		bool has_input;
		int (*run)(const struct sim_call *call, struct sim_reply *reply);
	} queries[] = {
		{ SIM_HAS_XE, false, engine_list },
		{ SIM_HAS_XE, false, memory_regions },
		{ SIM_HAS_XE, false, device_config },
		{ SIM_HAS_XE, false, gt_list },
		{ SIM_HAS_XE, false, hwconfig },
		{ SIM_HAS_XE, false, topology },
		{ SIM_HAS_XE, true, engine_cycles },
		[8] = { SIM_HAS_XE_OA, false, oa_units },
		[10] = { SIM_HAS_XE_EU_STALL, false, sim_stall_query },
	};
	struct {
		uint64_t extensions;
		uint32_t id, size;
		uint64_t data, reserved[2];
	} *query = call->argument;
	void *data = sim_user(query->data);
	struct sim_reply reply = { 0 };

	if (query->extensions || query->reserved[0] || query->reserved[1] || query->id >= OAT_COUNT(queries) ||
	    !queries[query->id].run || sim->kernel < queries[query->id].kernel)
		return -EINVAL;
	if (queries[query->id].has_input && data && query->size <= sizeof reply.bytes)
		memcpy(reply.bytes, data, reply.size = query->size);

	int result = queries[query->id].run(call, &reply);

	if (result || !query->size) {
		query->size = result ? query->size : (uint32_t)reply.size;
		return result;
	}
	if (query->size != reply.size)
		return -EINVAL;
	if (!data)
		return -EFAULT;
	memcpy(data, reply.bytes, reply.size);
	return 0;
}
