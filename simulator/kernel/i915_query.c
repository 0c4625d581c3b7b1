/* What i915 tells about a device. */
#include "simulator/kernel/device.h"

enum parameter {
	CHIPSET_ID = 4,
	REVISION = 32,
	SUBSLICE_TOTAL,
	EU_TOTAL,
	SLICE_MASK = 46,
	SUBSLICE_MASK,
	CS_FREQUENCY = 51,
	PERF_REVISION = 54,
	OA_FREQUENCY = 57,
};

int sim_i915_getparam(const struct sim_call *call)
{
	const struct {
		int32_t parameter;
		uint64_t value;
	} *request = call->argument;
	const struct sim_gpu *gpu = call->gpu;
	struct sim_size size = sim_topology_size(&gpu->topology, UINT64_MAX, UINT64_MAX);
	bool has_masks = call->platform->version < SIM_XE_HP;
	const struct {
		int32_t parameter;
		bool known;
		uint64_t value;
	} answers[] = {
		{ CHIPSET_ID, true, gpu->pci_id },
		{ REVISION, true, gpu->revision },
		{ SUBSLICE_TOTAL, true, size.cores },
		{ EU_TOTAL, true, size.eus },
		{ SLICE_MASK, has_masks, sim_slice_mask(&gpu->topology) },
		{ SUBSLICE_MASK, has_masks, sim_core_mask(&gpu->topology, 0) },
		{ CS_FREQUENCY, sim->kernel >= SIM_HAS_CS_FREQUENCY, gpu->cs_hz },
		{ PERF_REVISION, sim->perf_revision > 1, sim->perf_revision },
		{ OA_FREQUENCY, sim->kernel >= SIM_HAS_OA_FREQUENCY, gpu->oa_hz },
	};
	void *value = sim_user(request->value);

	for (size_t i = 0; i < OAT_COUNT(answers); i++) {
		if (answers[i].parameter != request->parameter || !answers[i].known)
			continue;
		if (!value)
			return -EFAULT;
		memcpy(value, &answers[i].value, sizeof(int32_t));
		return 0;
	}
	return -EINVAL;
}

struct item {
	uint64_t id;
	int32_t length;
	uint32_t flags;
	uint64_t data;
};

/* An item's new length. */
static int deliver(const struct item *item, const struct sim_reply *reply)
{
	void *data = sim_user(item->data);

	if (!item->length)
		return (int)reply->size;
	if (item->length < (int)reply->size)
		return -EINVAL;
	if (!data)
		return -EFAULT;
	memcpy(data, reply->bytes, reply->size);
	return (int)reply->size;
}

static int topology(const struct sim_call *call, const struct item *item)
{
	const struct sim_topology *shape = &call->gpu->topology;
	size_t slice_bytes = (shape->slices + 7U) / 8, core_bytes = (shape->cores_per_slice + 7U) / 8;
	size_t eu_bytes = (shape->eus_per_core + 7U) / 8, eu_offset = slice_bytes + shape->slices * core_bytes;
	const size_t head[] = {
		0,	   shape->slices, shape->cores_per_slice, shape->eus_per_core, slice_bytes, core_bytes,
		eu_offset, eu_bytes
	};
	struct sim_reply reply = { 0 };

	if (item->flags)
		return -EINVAL;
	for (size_t i = 0; i < OAT_COUNT(head); i++)
		sim_put(&reply, reply.size, head[i], 2);
	sim_put(&reply, reply.size, sim_slice_mask(shape), slice_bytes);
	for (unsigned slice = 0; slice < shape->slices; slice++)
		sim_put(&reply, reply.size, sim_core_mask(shape, slice), core_bytes);
	for (size_t core = 0; core < (size_t)shape->slices * shape->cores_per_slice; core++)
		sim_put(&reply, reply.size, shape->eus[core], eu_bytes);
	return deliver(item, &reply);
}

static int geometry(const struct sim_call *call, const struct item *item)
{
	return call->platform->version < SIM_XE_HP ? -ENODEV : topology(call, item);
}

static int engine_info(const struct sim_call *call, const struct item *item)
{
	struct sim_engine engines[SIM_MAX_ENGINES];
	size_t count = sim_list_engines(call->platform, engines);
	struct sim_reply reply = { .size = 16 + 56 * count };
	const char *head = sim_user(item->data);

	if (item->length >= (int)reply.size && head && (oat_load64(head) || oat_load64(head + 8)))
		return -EINVAL;
	sim_put(&reply, 0, count, 4);
	for (size_t i = 0; i < count; i++)
		memcpy(reply.bytes + 16 + 56 * i, &engines[i], 4);
	return item->flags ? -EINVAL : deliver(item, &reply);
}

static int hwconfig(const struct sim_call *call, const struct item *item)
{
	struct sim_reply reply = { 0 };

	sim_put_hwconfig(&reply, call->gpu);
	return reply.size ? deliver(item, &reply) : -ENODEV;
}

enum { CONFIG_LIST = 1, CONFIG_BY_UUID, CONFIG_BY_ID, CONFIG_FLAGS = 40, CONFIG_HEAD = 48 };

static int config_list(const struct sim_gpu *gpu, const struct item *item)
{
	struct sim_reply reply = { .size = CONFIG_HEAD };

	/* Id 1 is listed although it cannot be opened. */
	for (uint64_t id = 1; id < SIM_MAX_CONFIGS; id++) {
		if (id == 1 || sim_config_of(gpu, id))
			sim_put(&reply, reply.size, id, 8);
	}
	sim_put(&reply, 0, (reply.size - CONFIG_HEAD) / 8, 8);
	return deliver(item, &reply);
}

static int config_data(const struct sim_gpu *gpu, const struct item *item, char *data)
{
	struct sim_new_config out;
	const int size = CONFIG_HEAD + sizeof out;

	if (item->length < size)
		return item->length ? -EINVAL : size;

	const struct sim_config *config =
		item->flags == CONFIG_BY_ID ? sim_config_of(gpu, oat_load64(data)) : sim_config_named(gpu, data);

	if (!config)
		return -ENOENT;
	memcpy(&out, data + CONFIG_HEAD, sizeof out);
	for (size_t kind = 0, first = 0; kind < SIM_REGISTER_KINDS; first += config->counts[kind++]) {
		if (out.counts[kind] && out.counts[kind] < config->counts[kind])
			return -EINVAL;
		if (out.counts[kind] &&
		    sim_config_registers(gpu, config, first, config->counts[kind], sim_user(out.arrays[kind])))
			return -EFAULT;
		out.counts[kind] = config->counts[kind];
	}
	memcpy(out.uuid, config->uuid, sizeof out.uuid);
	memcpy(data + CONFIG_HEAD, &out, sizeof out);
	return size;
}

static int perf_config(const struct sim_call *call, const struct item *item)
{
	char *data = sim_user(item->data);

	if (item->flags < CONFIG_LIST || item->flags > CONFIG_BY_ID)
		return -EINVAL;
	if (!call->gpu->unit_count)
		return -ENODEV;
	if (item->length && !data)
		return -EFAULT;
	if (item->length >= CONFIG_HEAD && oat_load32(data + CONFIG_FLAGS))
		return -EINVAL;
	return item->flags == CONFIG_LIST ? config_list(call->gpu, item) : config_data(call->gpu, item, data);
}

int sim_i915_query(const struct sim_call *call)
{
	static const struct {
		unsigned kernel;
		int (*run)(const struct sim_call *call, const struct item *item);
	} queries[] = { [1] = { SIM_HAS_TOPOLOGY, topology },
			[2] = { SIM_HAS_ENGINE_INFO, engine_info },
			[3] = { SIM_HAS_PERF_CONFIG, perf_config },
			[5] = { SIM_HAS_GEOMETRY, hwconfig },
			[6] = { SIM_HAS_GEOMETRY, geometry } };
	const struct {
		uint32_t count, flags;
		uint64_t items;
	} *request = call->argument;
	struct item *items = sim_user(request->items);

	if (sim->kernel < SIM_HAS_TOPOLOGY || request->flags)
		return -EINVAL;
	if (request->count && !items)
		return -EFAULT;
	for (size_t i = 0; i < request->count; i++) {
		uint64_t id = items[i].id;

		if (!id)
			return -EINVAL;
		items[i].length = id < OAT_COUNT(queries) && queries[id].run && sim->kernel >= queries[id].kernel
					  ? queries[id].run(call, &items[i])
					  : -EINVAL;
	}
	return 0;
}
