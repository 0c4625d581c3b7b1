#include "examples/simulated_gpu.h"

#include <errno.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <xf86drm.h>

#include "simulator/batch.h"

enum { MEMORY_BYTES = 256 << 20, BATCH_DWORDS = 16384, FIRST_NODE = 128, NODES = 16 };
enum { MI_NOOP_WITH_ID = 1 << 22, MI_BATCH_BUFFER_END = 0x0a << 23, PRIMITIVE_3D = 0x7b000005 };

/* Distributions' libdrm may lack xe_drm.h. */
#define XE_VM_CREATE 0xc0206443
#define XE_EXEC_QUEUE_CREATE 0xc0306446
#define XE_OBSERVATION 0x4020644b
enum { XE_ADD_CONFIG = 1, XE_REMOVE_CONFIG = 2, XE_SYNC_USER_FENCE = 2, XE_SYNC_SIGNAL = 1 };

struct batch {
	struct batch *next;
	struct sim_batch request;
	uint32_t dwords[BATCH_DWORDS];
};

static enum oatrace_status fail(struct oatrace_error *err, const char *what, const char *why)
{
	snprintf(err->message, sizeof err->message, "%s: %s", what, why);
	return err->status = OATRACE_ERR_DEVICE;
}

static bool open_node(struct gpu *gpu, const char *node)
{
	gpu->fd = open(node, O_RDWR | O_CLOEXEC);
	drmVersion *version = gpu->fd < 0 ? NULL : drmGetVersion(gpu->fd);
	bool is_intel = version && (!strcmp(version->name, "i915") || !strcmp(version->name, "xe"));

	gpu->is_xe = is_intel && !strcmp(version->name, "xe");
	drmFreeVersion(version);
	if (gpu->fd >= 0 && !is_intel)
		close(gpu->fd);
	gpu->fd = is_intel ? gpu->fd : -1;
	return is_intel;
}

static int create_context(struct gpu *gpu)
{
	struct drm_i915_gem_context_create context = { 0 };
	uint64_t render_engine = 0;
	struct {
		uint64_t extensions;
		uint32_t flags, id;
		uint64_t reserved[2];
	} space = { 0 };
	struct {
		uint64_t extensions;
		uint16_t width, placements;
		uint32_t space, flags, id;
		uint64_t engines, reserved[2];
	} queue = { .width = 1, .placements = 1, .engines = (uintptr_t)&render_engine };
	int result = gpu->is_xe ? drmIoctl(gpu->fd, XE_VM_CREATE, &space)
				: drmIoctl(gpu->fd, DRM_IOCTL_I915_GEM_CONTEXT_CREATE, &context);

	queue.space = space.id;
	if (gpu->is_xe && !result)
		result = drmIoctl(gpu->fd, XE_EXEC_QUEUE_CREATE, &queue);
	gpu->context = gpu->is_xe ? queue.id : context.ctx_id;
	return result;
}

enum oatrace_status gpu_open(struct gpu *gpu, const char *node, struct oatrace_error *err)
{
	*gpu = (struct gpu){ .fd = -1 };
	if (!getenv("OATRACE_SIMULATED"))
		return fail(err, "this program submits its batches to the simulator",
			    "run it under 'oatrace simulate -g tglgt2 --'");
	for (int i = 0; gpu->fd < 0 && i < (node ? 1 : NODES); i++) {
		char path[32];

		snprintf(path, sizeof path, "/dev/dri/renderD%d", FIRST_NODE + i);
		open_node(gpu, node ? node : path);
	}
	if (gpu->fd < 0)
		return fail(err, node ? node : "/dev/dri", "there is no Intel GPU that can be opened");
	if (create_context(gpu))
		return fail(err, "cannot create a context on the render engine", strerror(errno));
	void *memory =
		mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return fail(err, "cannot map memory for buffers", strerror(errno));
	gpu->memory = memory;
	gpu->address = 1 << 20;
	return OATRACE_OK;
}

static int observe(const struct gpu *gpu, uint64_t operation, const void *parameter)
{
	uint64_t request[] = { 0, 0, operation, (uintptr_t)parameter };

	return drmIoctl(gpu->fd, XE_OBSERVATION, request);
}

/* The first of these that the kernel takes: Xe2's event for active EUs, or a trigger that leaves the fixed counters. */
enum oatrace_status gpu_load_raw_config(struct gpu *gpu, struct oatrace_error *err)
{
	static const uint32_t registers[][2] = { { 0x13000, 0x605 }, { 0xd900, 0 }, { 0x2710, 0 } };
	int id = -1;

	errno = EINVAL;
	for (size_t i = 0; id < 0 && errno == EINVAL && i < sizeof registers / sizeof *registers; i++) {
		struct drm_i915_perf_oa_config i915 = { .n_boolean_regs = 1,
							.boolean_regs_ptr = (uintptr_t)registers[i] };
		struct {
			uint64_t extensions;
			char uuid[sizeof i915.uuid];
			uint32_t count;
			uint64_t registers;
		} xe = { .count = 1, .registers = (uintptr_t)registers[i] };

		memcpy(i915.uuid, OATRACE_RAW_QUERY_GUID, sizeof i915.uuid);
		memcpy(xe.uuid, i915.uuid, sizeof xe.uuid);
		id = gpu->is_xe ? observe(gpu, XE_ADD_CONFIG, &xe)
				: drmIoctl(gpu->fd, DRM_IOCTL_I915_PERF_ADD_CONFIG, &i915);
	}
	if (id > 0)
		gpu->raw_config = (uint64_t)id;
	return id > 0 || errno == EADDRINUSE ? OATRACE_OK : fail(err, "cannot load a config", strerror(errno));
}

static void drop_oldest(struct gpu *gpu)
{
	struct batch *batch = gpu->oldest;

	gpu->oldest = batch->next;
	gpu->newest = gpu->oldest ? gpu->newest : NULL;
	free(batch);
}

void gpu_close(struct gpu *gpu)
{
	if (gpu->raw_config && gpu->is_xe)
		observe(gpu, XE_REMOVE_CONFIG, &gpu->raw_config);
	else if (gpu->raw_config)
		drmIoctl(gpu->fd, DRM_IOCTL_I915_PERF_REMOVE_CONFIG, &gpu->raw_config);
	while (gpu->oldest)
		drop_oldest(gpu);
	free(gpu->filling);
	if (gpu->memory)
		munmap(gpu->memory, MEMORY_BYTES);
	if (gpu->fd >= 0)
		close(gpu->fd);
}

/* A driver would make the batch depend on the sync. The simulator programs a set at once, so a look is enough. */
void gpu_submit(struct gpu *gpu)
{
	struct batch *batch = gpu->filling;

	if (!batch)
		return;
	batch->dwords[batch->request.dwords++] = MI_BATCH_BUFFER_END;
	if (gpu->programmed != gpu->sync[3])
		gpu->failure = ETIME;
	else if (!gpu->failure && drmIoctl(gpu->fd, SIM_IOCTL_SUBMIT, &batch->request))
		gpu->failure = errno;
	*(gpu->newest ? &gpu->newest->next : &gpu->oldest) = batch;
	gpu->newest = batch;
	gpu->filling = NULL;
	gpu->submitted++;
}

/* Leaves room for a tag, which belongs in the batch of its snapshot, and for the batch's end. NULL without memory. */
static uint32_t *room(struct gpu *gpu, size_t dwords, size_t spare)
{
	if (gpu->filling && gpu->filling->request.dwords + dwords + spare >= BATCH_DWORDS)
		gpu_submit(gpu);
	if (!gpu->filling && (gpu->filling = malloc(sizeof *gpu->filling))) {
		gpu->filling->next = NULL;
		gpu->filling->request = (struct sim_batch){ .commands = (uintptr_t)gpu->filling->dwords,
							    .context = gpu->context,
							    .memory = (uintptr_t)gpu->memory,
							    .size = MEMORY_BYTES,
							    .address = gpu->address };
	}
	return gpu->filling ? gpu->filling->dwords + gpu->filling->request.dwords : NULL;
}

static void append(struct gpu *gpu, const uint32_t *dwords, uint32_t count)
{
	uint32_t *next = room(gpu, count, 0);

	if (!next) {
		gpu->failure = ENOMEM;
		return;
	}
	memcpy(next, dwords, count * sizeof *dwords);
	gpu->filling->request.dwords += count;
}

void gpu_draw(struct gpu *gpu, uint64_t ns)
{
	for (uint64_t left = ns / SIM_NS_PER_VERTEX, vertices; left; left -= vertices) {
		vertices = left < UINT32_MAX ? left : UINT32_MAX;
		append(gpu, (const uint32_t[7]){ PRIMITIVE_3D, 0, (uint32_t)vertices }, 7);
	}
}

void gpu_tag(struct gpu *gpu, uint64_t number, bool is_end)
{
	append(gpu, &(uint32_t){ MI_NOOP_WITH_ID | (uint32_t)(2 * number + is_end) % MI_NOOP_WITH_ID }, 1);
}

/* The callbacks. A buffer's handle is simply its memory. */

static enum oatrace_status create_buffer(void *user, size_t size, void **buffer, void **memory)
{
	struct gpu *gpu = user;

	if (size > MEMORY_BYTES - gpu->used)
		return OATRACE_ERR_NOMEM;
	*buffer = *memory = gpu->memory + gpu->used;
	gpu->used += (size + 4095) / 4096 * 4096;
	return OATRACE_OK;
}

/* They all go with the mapping. */
static void destroy_buffer(void *user, void *buffer)
{
	(void)user;
	(void)buffer;
}

static enum oatrace_status emit(void *user, const struct oatrace_command *commands, size_t count, uint64_t *batch)
{
	struct gpu *gpu = user;
	uint32_t *start = room(gpu, count * OATRACE_MAX_COMMAND_DWORDS, 1), *next = start;

	if (!start)
		return OATRACE_ERR_NOMEM;
	for (const struct oatrace_command *command = commands; command < commands + count; command++) {
		uint64_t offset = command->buffer ? (uint64_t)((uint8_t *)command->buffer - gpu->memory) : 0;
		size_t length = oatrace_command_encode(command, gpu->address + offset + command->offset, next);

		if (!length)
			return OATRACE_ERR_ARGUMENT;
		next += length;
	}
	gpu->filling->request.dwords += (uint32_t)(next - start);
	*batch = gpu->submitted + 1;
	return OATRACE_OK;
}

static bool is_done(void *user, uint64_t batch)
{
	struct gpu *gpu = user;

	while (gpu->done < batch && gpu->oldest && !gpu->failure) {
		if (drmIoctl(gpu->fd, SIM_IOCTL_RUN, &gpu->oldest->request))
			gpu->failure = errno;
		if (gpu->failure || gpu->oldest->request.wait_ns)
			break;
		drop_oldest(gpu);
		gpu->done++;
	}
	return gpu->done >= batch;
}

static enum oatrace_status wait_for(void *user, uint64_t batch)
{
	struct gpu *gpu = user;

	if (batch > gpu->submitted)
		gpu_submit(gpu);
	while (!is_done(gpu, batch) && !gpu->failure) {
		uint64_t ns = gpu->oldest->request.wait_ns;

		nanosleep(&(struct timespec){ (time_t)(ns / 1000000000), (long)(ns % 1000000000) }, NULL);
	}
	return gpu->done >= batch ? OATRACE_OK : OATRACE_ERR_DEVICE;
}

static uint32_t get_syncs(void *user, const void **syncs)
{
	struct gpu *gpu = user;

	gpu->sync[1] = XE_SYNC_USER_FENCE | (uint64_t)XE_SYNC_SIGNAL << 32;
	gpu->sync[2] = (uintptr_t)&gpu->programmed;
	gpu->sync[3] = gpu->programmed + 1;
	*syncs = gpu->sync;
	return 1;
}

struct oatrace_queries_options gpu_query_options(struct gpu *gpu)
{
	return (struct oatrace_queries_options){
		.size = sizeof(struct oatrace_queries_options),
		.drm_fd = gpu->fd,
		.context = gpu->context,
		.host = { gpu, create_buffer, destroy_buffer, emit, is_done, wait_for, get_syncs },
	};
}
