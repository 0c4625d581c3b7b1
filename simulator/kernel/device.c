#include "simulator/kernel/device.h"

#include <stdlib.h>

#include "simulator/batch.h"
#include "simulator/kernel/stalls.h"
#include "simulator/kernel/streamer.h"

bool sim_privileged(void)
{
	return sim->capabilities & (SIM_CAP_SYS_ADMIN | SIM_CAP_PERFMON);
}

/* Read afresh each time, so that a command can change it as it would on a real machine. */
uint64_t sim_sysctl(const char *name)
{
	char text[32] = "";

	sim_read_file(sim_path("/proc/sys/dev/%s", name).text, text, sizeof text - 1, 0);
	return strtoull(text, NULL, 10);
}

bool sim_paranoid(const struct sim_gpu *gpu)
{
	return !sim_privileged() &&
	       sim_sysctl(gpu->driver == SIM_XE ? "xe/observation_paranoid" : "i915/perf_stream_paranoid");
}

bool sim_is_wedged(void)
{
	return sim_now() >= sim_first_fault_ns(SIM_WEDGE);
}

size_t sim_list_engines(const struct sim_platform *platform, struct sim_engine engines[SIM_MAX_ENGINES])
{
	size_t count = 0;

	for (uint16_t kind = 0; kind < (uint16_t)SIM_ENGINE_CLASSES; kind++) {
		bool on_media_gt = (kind == SIM_VIDEO || kind == SIM_VIDEO_ENHANCE) && sim_gt_count(platform) > 1;

		for (uint16_t instance = 0; instance < platform->engines[kind]; instance++)
			engines[count++] = (struct sim_engine){ kind, instance, on_media_gt, 0 };
	}
	return count;
}

int sim_unit_of_engine(const struct sim_gpu *gpu, unsigned engine_class, unsigned instance)
{
	unsigned media_units[SIM_MAX_UNITS], count = 0;

	if (engine_class >= SIM_ENGINE_CLASSES || instance >= sim_platform_of(gpu)->engines[engine_class] ||
	    !gpu->unit_count || engine_class == SIM_COPY)
		return -1;
	if (engine_class == SIM_RENDER || engine_class == SIM_COMPUTE)
		return engine_class == SIM_RENDER || gpu->driver == SIM_XE ? 0 : -1;
	for (unsigned i = 0; i < gpu->unit_count; i++) {
		if (gpu->units[i].type == SIM_OAM)
			media_units[count++] = i;
	}
	return count ? (int)media_units[instance % count] : -1;
}

void sim_put(struct sim_reply *reply, size_t offset, uint64_t value, size_t size)
{
	memcpy(reply->bytes + offset, &value, size);
	reply->size = OAT_MAX(reply->size, offset + size);
}

void sim_put_hwconfig(struct sim_reply *reply, const struct sim_gpu *gpu)
{
	const struct sim_platform *platform = sim_platform_of(gpu);
	unsigned cores = gpu->topology.cores_per_slice;
	unsigned per_slice = platform->version == SIM_PONTE_VECCHIO			     ? 8
			     : platform->version >= SIM_XE3 || platform->version < SIM_XE_HP ? 6
											     : 4;
	/* Slices, cores, EUs of a core, and threads of an EU. */
	const uint32_t items[][2] = { { 1, (cores + per_slice - 1) / per_slice },
				      { 2, cores },
				      { 3, gpu->topology.eus_per_core },
				      { 15, platform->threads_per_eu } };

	if (platform->version < SIM_XE_HP && strcmp(platform->name, "adl"))
		return;
	for (size_t i = 0; i < OAT_COUNT(items); i++) {
		sim_put(reply, reply->size, items[i][0], 4);
		sim_put(reply, reply->size, 1, 4);
		sim_put(reply, reply->size, items[i][1], 4);
	}
}

struct sim_context *sim_context_find(const struct sim_call *call, uint64_t handle, bool address_space)
{
	for (struct sim_context *context = sim->contexts; context < sim->contexts + SIM_MAX_CONTEXTS; context++) {
		if (context->owner == call->client && context->handle == handle &&
		    context->address_space == address_space)
			return context;
	}
	return NULL;
}

int sim_context_create(const struct sim_call *call, struct sim_context context)
{
	context.owner = call->client;
	for (context.handle = 1; sim_context_find(call, context.handle, context.address_space);)
		context.handle++;
	for (size_t i = 0; i < SIM_MAX_CONTEXTS; i++) {
		if (!sim->contexts[i].owner) {
			sim->contexts[i] = context;
			return (int)context.handle;
		}
	}
	return -ENOMEM;
}

int sim_context_destroy(const struct sim_call *call, uint32_t handle, bool address_space)
{
	struct sim_context *context = sim_context_find(call, handle, address_space);

	if (!context)
		return -ENOENT;
	context->owner = 0;
	return 0;
}

int sim_enable_ioctl(const struct sim_call *call)
{
	sim_stream_enable(call->gpu, call->unit, true);
	return 0;
}

int sim_disable_ioctl(const struct sim_call *call)
{
	sim_stream_enable(call->gpu, call->unit, false);
	return 0;
}

static int version(const struct sim_call *call)
{
	struct {
		int32_t major, minor, patch;
		struct {
			uint64_t length, address;
		} texts[3];
	} *version = call->argument;
	const char *texts[] = { sim_driver_names[call->gpu->driver], "0", "Simulated GPU" };

	version->major = 1;
	version->minor = call->gpu->driver == SIM_I915 ? 6 : 1;
	version->patch = 0;
	for (size_t i = 0; i < OAT_COUNT(texts); i++) {
		size_t length = strlen(texts[i]);
		void *text = sim_user(version->texts[i].address);

		if (text)
			memcpy(text, texts[i], OAT_MIN(length, version->texts[i].length));
		version->texts[i].length = length;
	}
	return 0;
}

static const struct sim_ioctl *find_ioctl(const struct sim_file *file, enum sim_driver driver, uint32_t number)
{
	static const struct sim_ioctl common[] = { { 0xc0406400, "VERSION", version },
						   { SIM_IOCTL_SUBMIT, "SUBMIT", sim_submit_ioctl },
						   { SIM_IOCTL_RUN, "RUN", sim_run_ioctl },
						   { 0 } };
	static const struct sim_ioctl *const tables[][2] = { { sim_i915_ioctls, sim_i915_stream_ioctls },
							     { sim_xe_ioctls, sim_xe_stream_ioctls },
							     { common, common } };
	bool is_common = number == common->number || _IOC_TYPE(number) == _IOC_TYPE(SIM_IOCTL_RUN);
	const struct sim_ioctl *row = file->kind == SIM_STALL_STREAM	    ? sim_stall_ioctls
				      : is_common && file->kind == SIM_NODE ? common
									    : tables[driver][file->kind == SIM_STREAM];

	while (row->number && row->number != number)
		row++;
	return row;
}

int sim_ioctl(const struct sim_file *file, uint64_t client, uint32_t number, void *argument)
{
	struct sim_gpu *gpu = &sim->gpus[file->gpu];
	const struct sim_ioctl *row = find_ioctl(file, gpu->driver, number);
	const char *name = row->name ? row->name : "UNKNOWN";
	const struct sim_call call = { gpu,	 sim_platform_of(gpu),
				       client,	 file->kind == SIM_STREAM ? &gpu->units[file->index] : NULL,
				       argument, &name };
	int result;

	/* A stream knows nothing of what has befallen its device. */
	if (file->kind == SIM_NODE && sim_now() >= sim_first_fault_ns(SIM_UNPLUG))
		result = -ENODEV;
	else if (file->kind == SIM_NODE && gpu->driver == SIM_XE && sim_is_wedged())
		result = -ECANCELED;
	else if (!row->run)
		result = file->kind != SIM_NODE || (number >> 8 & 0xff) == 'd' ? -EINVAL : -ENOTTY;
	else if (file->kind == SIM_NODE && _IOC_SIZE(number) && !sim_user((uintptr_t)argument))
		result = -EFAULT;
	else
		result = row->run(&call);

	const char *error = result < 0 ? strerrorname_np(-result) : NULL;

	if (error)
		sim_log("%s %s %s", gpu->address, name, error);
	else
		sim_log("%s %s %d", gpu->address, name, result);
	return result;
}
