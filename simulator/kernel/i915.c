/* i915's perf interface, with the checks in the kernel's order. */
#include <fcntl.h>

#include "simulator/kernel/device.h"

enum { NOT_SUPPORTED = 524 }; /* the kernel's own ENOTSUPP, which leaks out */
enum { FLAG_CLOEXEC = 1, FLAG_NONBLOCK = 2, FLAG_DISABLED = 4 };
enum property {
	CONTEXT = 1,
	SAMPLE_OA,
	METRICS_SET,
	FORMAT,
	EXPONENT,
	HOLD_PREEMPTION,
	GLOBAL_SSEU,
	POLL_PERIOD,
	ENGINE_CLASS,
	ENGINE_INSTANCE,
};

/* The last property of each revision of the interface. */
static const unsigned last_property[] = { 0,	       EXPONENT,    EXPONENT,	     HOLD_PREEMPTION,
					  GLOBAL_SSEU, POLL_PERIOD, ENGINE_INSTANCE, ENGINE_INSTANCE };

struct sseu {
	uint16_t engine_class, instance;
	uint32_t flags;
	uint64_t slice_mask, core_mask;
	uint16_t min_eus, max_eus;
	uint32_t reserved;
};

struct properties {
	bool given[ENGINE_INSTANCE + 1];
	uint64_t values[ENGINE_INSTANCE + 1];
};

static struct sseu full_sseu(const struct sim_gpu *gpu)
{
	return (struct sseu){ .slice_mask = sim_slice_mask(&gpu->topology),
			      .core_mask = sim_core_mask(&gpu->topology, 0),
			      .min_eus = gpu->topology.eus_per_core,
			      .max_eus = gpu->topology.eus_per_core };
}

static int check_property(const struct sim_call *call, uint64_t id, uint64_t value)
{
	if (!id || id > last_property[sim->perf_revision])
		return -EINVAL;
	switch (id) {
	case METRICS_SET:
		return value ? 0 : -EINVAL;
	case FORMAT:
		return sim_find_format(call->platform, SIM_I915, value) ? 0 : -EINVAL;
	case EXPONENT:
		if (value > SIM_MAX_EXPONENT)
			return -EINVAL;
		return OAT_NS_PER_S / oat_scale_up(UINT64_C(2) << value, OAT_NS_PER_S, call->gpu->oa_hz) >
					       sim_sysctl("i915/oa_max_sample_rate") &&
				       !sim_privileged()
			       ? -EACCES
			       : 0;
	case GLOBAL_SSEU:
		return call->platform->version >= SIM_XE_HP ? -ENODEV : sim_user(value) ? 0 : -EFAULT;
	case POLL_PERIOD:
		return value < 100000 ? -EINVAL : 0;
	default:
		return 0;
	}
}

/* The slices and cores that stay powered while the stream is open. */
static int pin(const struct sim_call *call, const struct sseu *wanted, struct sim_size *size)
{
	struct sseu full = full_sseu(call->gpu), pinned = wanted ? *wanted : full;
	bool gen11 = sim_within((struct sim_versions){ SIM_GEN11, SIM_GEN12 }, call->platform->version);
	int cores = __builtin_popcountll(full.core_mask), kept = __builtin_popcountll(pinned.core_mask);

	if (pinned.engine_class || pinned.instance || !pinned.slice_mask || !kept || !pinned.min_eus ||
	    pinned.max_eus < pinned.min_eus || pinned.max_eus > full.max_eus || pinned.slice_mask & ~full.slice_mask ||
	    pinned.core_mask & ~full.core_mask)
		return wanted ? -EINVAL : 0;
	if (gen11 && (pinned.min_eus != full.max_eus || (kept != cores && kept != cores / 2)))
		return -EINVAL;
	if (gen11 && !wanted) {
		pinned.slice_mask = 1;
		pinned.core_mask = oat_mask((unsigned)cores / 2);
	}
	*size = sim_topology_size(&call->gpu->topology, pinned.slice_mask, pinned.core_mask);
	return 0;
}

static int choose_unit(const struct sim_call *call, const struct properties *properties,
		       struct sim_stream_request *request)
{
	const uint64_t *values = properties->values;
	int unit = sim_unit_of_engine(call->gpu, (uint8_t)values[ENGINE_CLASS], (uint8_t)values[ENGINE_INSTANCE]);

	if (properties->given[ENGINE_CLASS] != properties->given[ENGINE_INSTANCE] || unit < 0)
		return -EINVAL;
	request->unit = (unsigned)unit;
	request->format = sim_find_format(call->platform, SIM_I915, values[FORMAT]);
	if ((request->format && request->format->media) != (unit > 0))
		return -EINVAL;
	return pin(call, sim_user(values[GLOBAL_SSEU]), &request->size);
}

static int check_access(const struct sim_call *call, const struct properties *properties)
{
	const uint64_t *values = properties->values;
	bool filtered = properties->given[CONTEXT];
	bool own_counters = filtered && call->platform->version >= SIM_GEN12 && !values[SAMPLE_OA];
	bool exempt = (own_counters || (filtered && call->platform->version == SIM_HASWELL)) &&
		      !values[HOLD_PREEMPTION] && !properties->given[GLOBAL_SSEU];

	if (values[CONTEXT] && !sim_context_find(call, values[CONTEXT], false))
		return -ENOENT;
	if (values[HOLD_PREEMPTION] && !filtered)
		return -EINVAL;
	if (!exempt && sim_paranoid(call->gpu))
		return -EACCES;
	return values[SAMPLE_OA] || own_counters ? 0 : -EINVAL;
}

static int perf_open(const struct sim_call *call)
{
	const struct {
		uint32_t flags, count;
		uint64_t pairs;
	} *open = call->argument;
	const uint64_t *pairs = sim_user(open->pairs);
	struct properties properties = { .values = { [POLL_PERIOD] = SIM_DEFAULT_POLL_NS } };
	int result = 0;

	if (!call->gpu->unit_count)
		return -NOT_SUPPORTED;
	if (sim->open_error)
		return -sim->open_error;
	if (open->flags > (FLAG_CLOEXEC | FLAG_NONBLOCK | FLAG_DISABLED) || !open->count ||
	    open->count > last_property[sim->perf_revision])
		return -EINVAL;
	if (!pairs)
		return -EFAULT;
	for (size_t i = 0; i < open->count; i++, pairs += 2) {
		sim_log("%s property %llu=%llu", call->gpu->address, (unsigned long long)pairs[0],
			(unsigned long long)pairs[1]);
		result = check_property(call, pairs[0], pairs[1]);
		if (result)
			return result;
		properties.given[pairs[0]] = true;
		properties.values[pairs[0]] = pairs[1];
	}

	struct sim_stream_request request = {
		.config = properties.values[METRICS_SET],
		.period_ticks = properties.given[EXPONENT] ? UINT64_C(2) << properties.values[EXPONENT] : 0,
		.poll_ns = properties.values[POLL_PERIOD],
		.buffer_size = SIM_DEFAULT_BUFFER,
		.wait_reports = 1,
		.sampled = properties.values[SAMPLE_OA],
		.filtered = properties.given[CONTEXT],
		.disabled = open->flags & FLAG_DISABLED,
		.open_flags =
			(open->flags & FLAG_CLOEXEC ? O_CLOEXEC : 0) | (open->flags & FLAG_NONBLOCK ? O_NONBLOCK : 0),
	};

	result = choose_unit(call, &properties, &request);
	if (!result)
		result = check_access(call, &properties);
	return result ? result : sim_stream_open(call->gpu, &request);
}

static int add_config(const struct sim_call *call)
{
	_Static_assert(sizeof(struct sim_new_config) == 72, "it is i915's own layout");
	return call->gpu->unit_count ? sim_config_add(call->gpu, call->argument) : -NOT_SUPPORTED;
}

static int remove_config(const struct sim_call *call)
{
	return call->gpu->unit_count ? sim_config_remove(call->gpu, oat_load64(call->argument)) : -NOT_SUPPORTED;
}

static int read_register(const struct sim_call *call)
{
	struct {
		uint64_t offset, value;
	} *read = call->argument;

	if ((read->offset | 1) != 0x2359)
		return -EINVAL;
	read->value = sim_cs_timestamp(call->gpu, sim_now()) & oat_mask(36);
	return 0;
}

/* No request is ever outstanding, so there is nothing to wait for. */
static int throttle(const struct sim_call *call)
{
	(void)call;
	return sim_is_wedged() ? -EIO : 0;
}

static int create_context(const struct sim_call *call)
{
	int handle = sim_is_wedged() ? -EIO : sim_context_create(call, (struct sim_context){ 0 });

	if (handle > 0)
		memcpy(call->argument, &handle, sizeof handle);
	return OAT_MIN(handle, 0);
}

static int destroy_context(const struct sim_call *call)
{
	return sim_context_destroy(call, oat_load32(call->argument), false);
}

static int context_getparam(const struct sim_call *call)
{
	enum { PARAMETER_SSEU = 7 };
	struct {
		uint32_t context, size;
		uint64_t parameter, value;
	} *request = call->argument;
	struct sseu *sseu = sim_user(request->value);

	if (request->context && !sim_context_find(call, request->context, false))
		return -ENOENT;
	if (request->parameter != PARAMETER_SSEU || (request->size && request->size < sizeof *sseu))
		return -EINVAL;
	if (request->size && !sseu)
		return -EFAULT;
	if (request->size && (sseu->engine_class || sseu->instance || sseu->flags || sseu->reserved))
		return -EINVAL;
	if (request->size)
		*sseu = full_sseu(call->gpu);
	request->size = sizeof *sseu;
	return 0;
}

static int stream_config(const struct sim_call *call)
{
	int result = sim->perf_revision < 2 ? -EINVAL
					    : sim_stream_configure(call->gpu, call->unit, (uintptr_t)call->argument);

	return result == -ENOENT ? -EINVAL : result;
}

const struct sim_ioctl sim_i915_ioctls[] = {
	{ 0xc0106446, "GETPARAM", sim_i915_getparam },	    { 0xc0106479, "QUERY", sim_i915_query },
	{ 0xc0106471, "REG_READ", read_register },	    { 0x6458, "THROTTLE", throttle },
	{ 0xc008646d, "CONTEXT_CREATE", create_context },   { 0xc010646d, "CONTEXT_CREATE", create_context },
	{ 0x4008646e, "CONTEXT_DESTROY", destroy_context }, { 0xc0186474, "CONTEXT_GETPARAM", context_getparam },
	{ 0x40106476, "STREAM_OPEN", perf_open },	    { 0x40486477, "ADD_CONFIG", add_config },
	{ 0x40086478, "REMOVE_CONFIG", remove_config },	    { 0 },
};

const struct sim_ioctl sim_i915_stream_ioctls[] = {
	{ 0x6900, "ENABLE", sim_enable_ioctl },
	{ 0x6901, "DISABLE", sim_disable_ioctl },
	{ 0x6902, "CONFIG", stream_config },
	{ 0 },
};
