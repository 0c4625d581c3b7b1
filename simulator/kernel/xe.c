/* xe's observation interface, with the checks in the kernel's order. */
#include "simulator/kernel/stalls.h"

enum property {
	UNIT = 1,
	SAMPLE_OA,
	METRIC_SET,
	FORMAT,
	EXPONENT,
	DISABLED,
	EXEC_QUEUE,
	ENGINE_INSTANCE,
	NO_PREEMPT,
	SYNC_COUNT,
	SYNCS,
	BUFFER_SIZE,
	WAIT_REPORTS,
};
enum { MOST_LINKS = 16, MOST_SYNCS = 1024 };

struct properties {
	bool given[WAIT_REPORTS + 1];
	uint64_t values[WAIT_REPORTS + 1];
};

static bool is_valid(const struct sim_call *call, uint32_t id, uint64_t value)
{
	unsigned last = sim->kernel >= SIM_HAS_XE_BUFFER_SIZE ? WAIT_REPORTS
			: sim->kernel >= SIM_HAS_XE_SYNCS     ? SYNCS
							      : NO_PREEMPT;

	if (!id || id > last || (call->unit && id != METRIC_SET && id != SYNC_COUNT && id != SYNCS))
		return false;
	switch (id) {
	case UNIT:
		return value < call->gpu->unit_count;
	case FORMAT:
		return sim_find_format(call->platform, SIM_XE, (uint32_t)value);
	case EXPONENT:
		return value <= SIM_MAX_EXPONENT;
	case SYNC_COUNT:
		return value <= MOST_SYNCS;
	case BUFFER_SIZE:
		return !(value & (value - 1)) && value >= 128 << 10 && value <= 128 << 20;
	case WAIT_REPORTS:
		return value;
	default:
		return true;
	}
}

static int read_properties(const struct sim_call *call, uint64_t address, struct properties *properties)
{
	unsigned links = 0;

	do {
		const struct sim_link *link = sim_user(address);

		if (links++ == MOST_LINKS)
			return -E2BIG;
		if (!link)
			return -EFAULT;
		sim_log("%s property %u=%llu", call->gpu->address, link->id, (unsigned long long)link->value);
		if (link->name || link->pad || link->second_pad || !is_valid(call, link->id, link->value))
			return -EINVAL;
		properties->given[link->id] = true;
		properties->values[link->id] = link->value;
		address = link->next;
	} while (address);
	return 0;
}

struct sync {
	uint64_t extensions;
	uint32_t type, flags;
	uint64_t address, value, reserved[2];
};

/* Configs apply at once, so a user fence is signalled straight away. There are no sync objects to name. */
static int run_syncs(const struct properties *properties, bool signal)
{
	enum { USER_FENCE = 2, FLAG_SIGNAL = 1 };
	const struct sync *syncs = sim_user(properties->values[SYNCS]);
	uint64_t count = properties->values[SYNC_COUNT];

	if (count && !syncs)
		return properties->values[SYNCS] ? -EFAULT : -EINVAL;
	for (size_t i = 0; i < count; i++) {
		uint64_t *fence = sim_user(syncs[i].address);

		if (syncs[i].type > USER_FENCE || syncs[i].flags > FLAG_SIGNAL || syncs[i].reserved[0] ||
		    syncs[i].reserved[1])
			return -EINVAL;
		if (syncs[i].type != USER_FENCE)
			return -ENOENT;
		if (!syncs[i].flags)
			return -EOPNOTSUPP;
		if (i > 0 || !fence || syncs[i].address % 8)
			return -EINVAL;
		if (signal)
			*fence = syncs[i].value;
	}
	return 0;
}

static int check_access(const struct sim_call *call, const uint64_t *values)
{
	const struct sim_context *queue = sim_context_find(call, values[EXEC_QUEUE], false);

	if (values[EXEC_QUEUE] && call->gpu->units[values[UNIT]].type != SIM_OAG)
		return -EINVAL;
	if (values[EXEC_QUEUE] && (!queue || queue->parallel))
		return queue ? -EOPNOTSUPP : -ENOENT;
	if (values[NO_PREEMPT] && !queue)
		return -EINVAL;
	if ((!queue || values[SAMPLE_OA] || values[NO_PREEMPT]) && sim_paranoid(call->gpu))
		return -EACCES;
	if (queue && sim_unit_of_engine(call->gpu, queue->engine_class, (unsigned)values[ENGINE_INSTANCE]) != 0)
		return -EINVAL;
	return queue || values[SAMPLE_OA] ? 0 : -EINVAL;
}

static int stream_open(const struct sim_call *call, uint64_t chain)
{
	struct properties properties = { .values = { [BUFFER_SIZE] = SIM_DEFAULT_BUFFER, [WAIT_REPORTS] = 1 } };
	const uint64_t *values = properties.values;
	int result = sim->open_error ? -sim->open_error : read_properties(call, chain, &properties);

	if (!result)
		result = check_access(call, values);
	if (result)
		return result;

	bool periodic = properties.given[EXPONENT] && (values[EXPONENT] || sim->kernel >= SIM_HAS_XE_EXPONENT_ZERO);
	struct sim_stream_request request = {
		.unit = (unsigned)values[UNIT],
		.format = sim_find_format(call->platform, SIM_XE, (uint32_t)values[FORMAT]),
		.config = values[METRIC_SET],
		.period_ticks = periodic ? UINT64_C(2) << values[EXPONENT] : 0,
		.poll_ns = SIM_DEFAULT_POLL_NS,
		.buffer_size = values[BUFFER_SIZE],
		.wait_reports = values[WAIT_REPORTS],
		.size = sim_topology_size(&call->gpu->topology, UINT64_MAX, UINT64_MAX),
		.sampled = values[SAMPLE_OA],
		.disabled = values[DISABLED],
	};

	if (!properties.given[FORMAT] || request.format->media != (request.unit > 0) ||
	    (periodic && !request.sampled) || request.wait_reports > request.buffer_size / request.format->size)
		return -EINVAL;
	request.late_error = run_syncs(&properties, false);
	result = sim_stream_open(call->gpu, &request);
	if (result >= 0)
		run_syncs(&properties, true);
	return result;
}

static int add_config(const struct sim_call *call, uint64_t address)
{
	const struct {
		uint64_t extensions;
		char uuid[SIM_UUID_LENGTH];
		uint32_t count;
		uint64_t registers;
	} *given = sim_user(address);

	if (sim_paranoid(call->gpu))
		return -EACCES;
	if (!given || given->extensions)
		return given ? -EINVAL : -EFAULT;

	struct sim_new_config config = { .counts = { given->count }, .arrays = { given->registers } };

	memcpy(config.uuid, given->uuid, sizeof config.uuid);
	return sim_config_add(call->gpu, &config);
}

static int remove_config(const struct sim_call *call, uint64_t address)
{
	const void *id = sim_user(address);

	return id ? sim_config_remove(call->gpu, oat_load64(id)) : -EFAULT;
}

static int observation(const struct sim_call *call)
{
	enum { OA, EU_STALL };
	static const struct {
		const char *name;
		int (*run)(const struct sim_call *call, uint64_t address);
	} operations[] = { { "STREAM_OPEN", stream_open },
			   { "ADD_CONFIG", add_config },
			   { "REMOVE_CONFIG", remove_config } };
	const struct {
		uint64_t extensions, type, operation, address;
	} *request = call->argument;

	if (request->extensions || sim->kernel < SIM_HAS_XE_OA)
		return -EINVAL;
	if (request->type == EU_STALL && !request->operation && sim->kernel >= SIM_HAS_XE_EU_STALL)
		return sim_stall_open(call, request->address);
	if (request->type != OA || request->operation >= OAT_COUNT(operations))
		return -EINVAL;
	*call->name = operations[request->operation].name;
	return call->gpu->unit_count ? operations[request->operation].run(call, request->address) : -ENODEV;
}

static int create_address_space(const struct sim_call *call)
{
	struct {
		uint64_t extensions;
		uint32_t flags, handle;
	} *request = call->argument;
	int handle = sim_context_create(call, (struct sim_context){ .address_space = true });

	request->handle = (uint32_t)OAT_MAX(handle, 0);
	return OAT_MIN(handle, 0);
}

static int destroy_address_space(const struct sim_call *call)
{
	return sim_context_destroy(call, oat_load32(call->argument), true);
}

static int create_queue(const struct sim_call *call)
{
	struct {
		uint64_t extensions;
		uint16_t width, placements;
		uint32_t address_space, flags, handle;
		uint64_t engines;
	} *request = call->argument;
	const struct sim_engine *engine = sim_user(request->engines);

	if (!request->width || !request->placements)
		return -EINVAL;
	if (!engine)
		return -EFAULT;
	if (engine->engine_class >= SIM_ENGINE_CLASSES ||
	    engine->instance >= call->platform->engines[engine->engine_class])
		return -EINVAL;
	if (!sim_context_find(call, request->address_space, true))
		return -ENOENT;

	int handle = sim_context_create(
		call, (struct sim_context){ .parallel = request->width > 1, .engine_class = engine->engine_class });

	request->handle = (uint32_t)OAT_MAX(handle, 0);
	return OAT_MIN(handle, 0);
}

static int destroy_queue(const struct sim_call *call)
{
	return sim_context_destroy(call, oat_load32(call->argument), false);
}

static int stream_config(const struct sim_call *call)
{
	struct properties properties = { 0 };
	int result = read_properties(call, (uintptr_t)call->argument, &properties);

	if (!result)
		result = sim_config_of(call->gpu, properties.values[METRIC_SET]) ? run_syncs(&properties, false)
										 : -ENODEV;
	if (!result)
		result = sim_stream_configure(call->gpu, call->unit, properties.values[METRIC_SET]);
	if (result >= 0)
		run_syncs(&properties, true);
	return result;
}

/* The status and info structs have the same shape. */
static int answer(const struct sim_call *call, uint64_t value)
{
	const uint64_t reply[5] = { 0, value };

	if (!sim_user((uintptr_t)call->argument))
		return -EFAULT;
	memcpy(call->argument, reply, sizeof reply);
	return 0;
}

static int stream_status(const struct sim_call *call)
{
	return answer(call, call->unit->stream.read_status);
}

static int stream_info(const struct sim_call *call)
{
	return answer(call, call->unit->stream.buffer_size);
}

const struct sim_ioctl sim_xe_ioctls[] = {
	{ 0xc0286440, "QUERY", sim_xe_query },
	{ 0xc0206443, "VM_CREATE", create_address_space },
	{ 0x40186444, "VM_DESTROY", destroy_address_space },
	{ 0xc0306446, "EXEC_QUEUE_CREATE", create_queue },
	{ 0x40186447, "EXEC_QUEUE_DESTROY", destroy_queue },
	{ 0x4020644b, "OBSERVATION", observation },
	{ 0 },
};

const struct sim_ioctl sim_xe_stream_ioctls[] = {
	{ 0x6900, "ENABLE", sim_enable_ioctl }, { 0x6901, "DISABLE", sim_disable_ioctl },
	{ 0x6902, "CONFIG", stream_config },	{ 0x6903, "STATUS", stream_status },
	{ 0x6904, "INFO", stream_info },	{ 0 },
};
