/* i915 perf. What a kernel offers is found by asking it, since features get backported. */
#include <errno.h>
#include <i915_drm.h>
#include <stdlib.h>
#include <unistd.h>
#include <xf86drm.h>

#include "engine/block.h"
#include "recorder/gpu.h"
#include "recorder/system.h"

/* Newer than Debian 12's i915_drm.h. */
enum { PARAM_OA_TIMESTAMP_FREQUENCY = 57, PROP_ENGINE_CLASS = 9, PROP_ENGINE_INSTANCE = 10 };

/* The perf revisions that brought each feature. */
enum { REVISION_HOLD = 3, REVISION_SSEU = 4, REVISION_POLL_PERIOD = 5, REVISION_ENGINES = 6, REVISION_MEDIA = 7 };

/* Bits of a unit's features. */
enum { TAKES_POLL_PERIOD = 1, NEEDS_SSEU = 2 };

enum { RENDER_TIMESTAMP = 0x2358 };

/* The config comes after the whole head, not at its `data` member, which lies inside the padding. */
struct config_query {
	uint8_t head[sizeof(struct drm_i915_query_perf_config)];
	struct drm_i915_perf_oa_config config;
};

_Static_assert(sizeof(struct config_query) == 120 && offsetof(struct config_query, config) == 48, "config query");
_Static_assert(sizeof(struct drm_i915_perf_record_header) == 8, "record header");

/* 0 for a parameter that the kernel or the GPU lacks. */
static uint32_t parameter(const struct oat_gpu *gpu, int which)
{
	int value = 0;
	drm_i915_getparam_t request = { .param = which, .value = &value };

	return oat_ioctl(gpu->fd, DRM_IOCTL_I915_GETPARAM, &request, NULL) ? 0 : (uint32_t)value;
}

/* An item that fails leaves the ioctl succeeding, and its errno in the length. */
static int query_item(const struct oat_gpu *gpu, struct drm_i915_query_item *item)
{
	struct drm_i915_query request = { .num_items = 1, .items_ptr = (uintptr_t)item };
	int code = oat_ioctl(gpu->fd, DRM_IOCTL_I915_QUERY, &request, NULL);

	return code ? code : item->length < 0 ? -item->length : 0;
}

static int query(const struct oat_gpu *gpu, uint64_t id, const uint8_t **bytes, size_t *size)
{
	struct drm_i915_query_item item = { .query_id = id };
	int code = query_item(gpu, &item);

	if (code)
		return code;
	*size = (size_t)item.length;
	*bytes = OAT_NEW(gpu->arena, uint8_t, *size);
	item.data_ptr = (uintptr_t)*bytes;
	return *bytes ? query_item(gpu, &item) : ENOMEM;
}

/* Before Linux 4.17 there are only totals, so the EUs are dealt out evenly. */
static void describe_from_totals(struct oat_gpu *gpu)
{
	struct oat_topology *topology = &gpu->device.topology;
	uint32_t slices = parameter(gpu, I915_PARAM_SLICE_MASK) & 0xff;
	uint32_t cores = parameter(gpu, I915_PARAM_SUBSLICE_MASK) & 0xff, eus = parameter(gpu, I915_PARAM_EU_TOTAL);
	uint32_t left = (uint32_t)(__builtin_popcount(slices) * __builtin_popcount(cores));

	if (!left || !eus || eus > 32 * left)
		return;
	topology->slices = 32 - (uint32_t)__builtin_clz(slices);
	topology->cores_per_slice = 32 - (uint32_t)__builtin_clz(cores);
	topology->eus_per_core = (eus + left - 1) / left;
	for (uint32_t at = 0; left && at < topology->slices * topology->cores_per_slice; at++) {
		if (!(slices >> at / topology->cores_per_slice & cores >> at % topology->cores_per_slice & 1))
			continue;
		uint32_t share = (eus + left - 1) / left;

		topology->eu_masks[at] = (uint32_t)oat_mask(share);
		eus -= share;
		left--;
	}
}

static void count_engines(const struct oat_gpu *gpu, uint32_t counts[OAT_ENGINE_CLASSES])
{
	enum { HEAD = sizeof(struct drm_i915_query_engine_info), ENTRY = sizeof(struct drm_i915_engine_info) };
	const uint8_t *bytes;
	size_t size;

	if (query(gpu, DRM_I915_QUERY_ENGINE_INFO, &bytes, &size) || size < HEAD)
		return;
	for (size_t i = 0; i < OAT_MIN(oat_load32(bytes), (size - HEAD) / ENTRY); i++) {
		uint16_t engine_class = oat_load16(bytes + HEAD + i * ENTRY);

		if (engine_class < OAT_ENGINE_CLASSES)
			counts[engine_class]++;
	}
}

static int describe(struct oat_gpu *gpu, enum oat_layout_id *layout)
{
	struct oat_device *device = &gpu->device;
	uint32_t engines[OAT_ENGINE_CLASSES] = { 0 };
	const uint8_t *bytes;
	size_t size;
	int code = query(gpu, DRM_I915_QUERY_TOPOLOGY_INFO, &bytes, &size);

	if (code == ENOMEM)
		return code;
	if (code || !oat_topology_parse(&device->topology, bytes, size))
		describe_from_totals(gpu);
	count_engines(gpu, engines);
	device->topology.compute_engines = engines[OAT_COMPUTE];
	device->topology.copy_engines = engines[OAT_COPY];
	device->min_hz = oat_gpu_frequency(gpu, "gt_RPn_freq_mhz");

	/* An overclocked GPU runs above what the hardware names as its top. */
	uint64_t top = oat_gpu_frequency(gpu, "gt_RP0_freq_mhz"), limit = oat_gpu_frequency(gpu, "gt_max_freq_mhz");

	device->max_hz = top ? OAT_MAX(top, limit) : 0;

	/* The slice mask was withdrawn in the generation that changed the layout. */
	*layout = !code && !parameter(gpu, I915_PARAM_SLICE_MASK) ? OAT_LAYOUT_A24U40 : OAT_LAYOUT_A32U40;
	return 0;
}

/* The default context has the whole GPU. */
static int read_whole_sseu(const struct oat_gpu *gpu, struct drm_i915_gem_context_param_sseu *sseu)
{
	struct drm_i915_gem_context_param request = { .size = sizeof *sseu,
						      .param = I915_CONTEXT_PARAM_SSEU,
						      .value = (uintptr_t)sseu };

	*sseu = (struct drm_i915_gem_context_param_sseu){ 0 };
	return oat_ioctl(gpu->fd, DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, &request, NULL);
}

/* Since contexts have had an SSEU of their own, an open stream pins Gen11 to half of its subslices by default. */
static bool is_halved_by_default(const struct oat_gpu *gpu)
{
	struct drm_i915_gem_context_param_sseu sseu;

	return gpu->platform->version / 100 == 11 && !read_whole_sseu(gpu, &sseu);
}

static void halve_topology(struct oat_gpu *gpu)
{
	struct oat_topology *topology = &gpu->device.topology;
	uint32_t half = oat_topology_cores(topology) / 2, seen = 0;

	for (size_t core = 0; half && core < OAT_MAX_CORES; core++) {
		if (topology->eu_masks[core] && ++seen > half)
			topology->eu_masks[core] = 0;
	}
	gpu->caveat = "this kernel switches off half of the GPU's subslices while it is recorded, and the counters "
		      "describe that half; Linux 5.8 and later keep them all";
}

static enum oatrace_status find_units(struct oat_gpu *gpu, struct oatrace_error *err)
{
	uint32_t revision = parameter(gpu, I915_PARAM_PERF_REVISION), engines[OAT_ENGINE_CLASSES] = { 0 };
	uint64_t cs_hz = parameter(gpu, I915_PARAM_CS_TIMESTAMP_FREQUENCY);
	uint64_t oa_hz = parameter(gpu, PARAM_OA_TIMESTAMP_FREQUENCY);
	bool is_halved = is_halved_by_default(gpu);
	char metrics[256];

	gpu->stall_blocker = oat_gpu_stall_blocker(gpu, "the i915 driver lacks EU-stall sampling; use xe");
	snprintf(metrics, sizeof metrics, "%s/metrics", gpu->card);
	if (access(metrics, F_OK))
		return oat_gpu_fail(gpu, OAT_ENOTSUPP, "find OA units", err);
	cs_hz = cs_hz ? cs_hz : gpu->platform->timestamp_hz;
	if (!cs_hz)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"this kernel is too old to tell the timestamp frequency of %s; use Linux 4.16 or later",
				gpu->device.pci_address);
	struct oat_unit *render = oat_gpu_add_unit(gpu, "render");

	render->has_engines = true;
	render->holds_preemption = revision >= REVISION_HOLD;
	render->cs_hz = cs_hz;
	render->oa_hz = oa_hz ? oa_hz : cs_hz;
	render->features = revision >= REVISION_POLL_PERIOD ? TAKES_POLL_PERIOD : 0;
	if (!oa_hz && gpu->platform->render_layout == OAT_LAYOUT_A24U40)
		render->blocker = "this kernel is too old for the counters of this GPU; use Linux 6.2 or later";
	render->features |= is_halved && revision >= REVISION_SSEU ? NEEDS_SSEU : 0;
	if (is_halved && revision < REVISION_SSEU)
		halve_topology(gpu);

	count_engines(gpu, engines);
	if (!gpu->platform->media_layout || !(engines[OAT_VIDEO] || engines[OAT_VIDEO_ENHANCE]))
		return OATRACE_OK;
	struct oat_unit *media = oat_gpu_add_unit(gpu, "media");

	media->is_media = media->has_engines = true;
	media->engine.engine_class = engines[OAT_VIDEO] ? OAT_VIDEO : OAT_VIDEO_ENHANCE;
	media->cs_hz = render->cs_hz;
	media->oa_hz = render->oa_hz;
	media->features = render->features;
	if (revision == REVISION_ENGINES)
		media->blocker = "the kernel withholds the media counters of this early stepping while media C6 is on; "
				 "switch it off in the firmware setup";
	else if (revision < REVISION_MEDIA)
		media->blocker = "this kernel is too old for media counters; use Linux 6.4 or later";
	return OATRACE_OK;
}

static struct drm_i915_perf_oa_config config_of(const struct oat_registers *registers)
{
	return (struct drm_i915_perf_oa_config){
		.n_mux_regs = (uint32_t)registers[OAT_MUX].count,
		.n_boolean_regs = (uint32_t)registers[OAT_BOOLEAN].count,
		.n_flex_regs = (uint32_t)registers[OAT_FLEX].count,
		.mux_regs_ptr = registers[OAT_MUX].count ? (uintptr_t)registers[OAT_MUX].items : 0,
		.boolean_regs_ptr = registers[OAT_BOOLEAN].count ? (uintptr_t)registers[OAT_BOOLEAN].items : 0,
		.flex_regs_ptr = registers[OAT_FLEX].count ? (uintptr_t)registers[OAT_FLEX].items : 0,
	};
}

static int add_config(const struct oat_gpu *gpu, const char *uuid, const struct oat_registers *registers, uint64_t *id)
{
	struct drm_i915_perf_oa_config config = config_of(registers);
	int result;

	memcpy(config.uuid, uuid, sizeof config.uuid);
	int code = oat_ioctl(gpu->fd, DRM_IOCTL_I915_PERF_ADD_CONFIG, &config, &result);

	*id = (uint64_t)result;
	return code;
}

static int remove_config(const struct oat_gpu *gpu, uint64_t id)
{
	return oat_ioctl(gpu->fd, DRM_IOCTL_I915_PERF_REMOVE_CONFIG, &id, NULL);
}

static int query_config(const struct oat_gpu *gpu, const char *uuid, struct drm_i915_perf_oa_config *config)
{
	struct config_query request = { .config = *config };
	struct drm_i915_query_item item = { .query_id = DRM_I915_QUERY_PERF_CONFIG,
					    .length = sizeof request,
					    .flags = DRM_I915_QUERY_PERF_CONFIG_DATA_FOR_UUID,
					    .data_ptr = (uintptr_t)&request };

	memcpy(request.head, uuid, OAT_UUID_LENGTH);
	int code = query_item(gpu, &item);

	*config = request.config;
	return code;
}

/* The first call gives the counts, and the second the registers. */
static int read_config(const struct oat_gpu *gpu, const char *uuid, struct oat_arena *arena,
		       struct oat_registers *registers)
{
	struct drm_i915_perf_oa_config config = { 0 };
	int code = query_config(gpu, uuid, &config);

	if (code)
		return code;
	registers[OAT_MUX].count = config.n_mux_regs;
	registers[OAT_BOOLEAN].count = config.n_boolean_regs;
	registers[OAT_FLEX].count = config.n_flex_regs;
	for (size_t kind = 0; kind < OAT_REGISTER_KINDS; kind++) {
		registers[kind].items = OAT_NEW(arena, struct oat_register, registers[kind].count + 1);
		if (!registers[kind].items)
			return ENOMEM;
	}
	config = config_of(registers);
	return query_config(gpu, uuid, &config);
}

/*
 * A wedged i915 still opens streams and reads its clock. Throttling tells, and otherwise waits only for work that came
 * through the same descriptor; a host that has some learns of a wedge as it submits.
 */
static int check_wedge(const struct oat_gpu *gpu)
{
	return gpu->is_adopted ? 0 : oat_ioctl(gpu->fd, DRM_IOCTL_I915_GEM_THROTTLE, NULL, NULL);
}

static int open_stream(const struct oat_gpu *gpu, const struct oat_oa_request *request, int *fd)
{
	const struct oat_unit *unit = request->unit;
	struct drm_i915_gem_context_param_sseu whole_gpu = { 0 };
	const struct {
		bool wanted;
		uint64_t id, value;
	} choices[] = {
		{ true, DRM_I915_PERF_PROP_SAMPLE_OA, 1 },
		{ true, DRM_I915_PERF_PROP_OA_METRICS_SET, request->config },
		{ true, DRM_I915_PERF_PROP_OA_FORMAT, oat_layout_names(request->layout)->i915_format },
		{ true, DRM_I915_PERF_PROP_OA_EXPONENT, request->exponent },
		{ request->has_context, DRM_I915_PERF_PROP_CTX_HANDLE, request->context },
		{ request->holds_preemption, DRM_I915_PERF_PROP_HOLD_PREEMPTION, 1 },
		{ unit->features & NEEDS_SSEU, DRM_I915_PERF_PROP_GLOBAL_SSEU, (uintptr_t)&whole_gpu },
		{ unit->features & TAKES_POLL_PERIOD && request->poll_period_ns, DRM_I915_PERF_PROP_POLL_OA_PERIOD,
		  request->poll_period_ns },
		{ unit->is_media, PROP_ENGINE_CLASS, unit->engine.engine_class },
		{ unit->is_media, PROP_ENGINE_INSTANCE, unit->engine.instance },
	};
	uint64_t properties[OAT_COUNT(choices)][2];
	struct drm_i915_perf_open_param open = {
		.flags = I915_PERF_FLAG_FD_CLOEXEC | I915_PERF_FLAG_FD_NONBLOCK | I915_PERF_FLAG_DISABLED,
		.properties_ptr = (uintptr_t)properties,
	};

	for (size_t i = 0; i < OAT_COUNT(choices); i++) {
		properties[open.num_properties][0] = choices[i].id;
		properties[open.num_properties][1] = choices[i].value;
		open.num_properties += choices[i].wanted;
	}
	int code = check_wedge(gpu) ?: (unit->features & NEEDS_SSEU ? read_whole_sseu(gpu, &whole_gpu) : 0);

	return code ? code : oat_ioctl(gpu->fd, DRM_IOCTL_I915_PERF_OPEN, &open, fd);
}

static int configure(const struct oat_oa_request *request, int fd)
{
	return oat_ioctl(fd, I915_PERF_IOCTL_CONFIG, (void *)(uintptr_t)request->config, NULL);
}

static int read_stream(int fd, uint8_t *bytes, size_t capacity, struct oat_reading *reading)
{
	ssize_t size = read(fd, bytes, capacity);

	*reading = (struct oat_reading){ .size = size > 0 ? (size_t)size : 0 };
	return size >= 0 || errno == EAGAIN || errno == EINTR ? 0 : errno;
}

/* Records of a type that we do not know make a piece without reports. */
static size_t split(const uint8_t *bytes, size_t size, size_t report_size, struct oat_piece *piece)
{
	struct drm_i915_perf_record_header header;

	if (size < sizeof header)
		return 0;
	memcpy(&header, bytes, sizeof header);
	if (header.size < sizeof header || header.size > size)
		return 0;
	*piece = (struct oat_piece){ .reports = bytes + sizeof header, .stride = header.size };
	if (header.type != DRM_I915_PERF_RECORD_SAMPLE) {
		piece->status = header.type == DRM_I915_PERF_RECORD_OA_REPORT_LOST   ? OAT_REPORT_LOST
				: header.type == DRM_I915_PERF_RECORD_OA_BUFFER_LOST ? OAT_BUFFER_LOST
										     : 0;
		piece->is_status = piece->status != 0;
		return header.size;
	}
	if (header.size != sizeof header + report_size)
		return 0;
	while ((piece->count + 1) * piece->stride <= size &&
	       !memcmp(bytes + piece->count * piece->stride, &header, sizeof header))
		piece->count++;
	return piece->count * piece->stride;
}

/* Only the render engine's timestamp can be read. Of a few tries, the quickest was held up the least. */
static int read_clock(const struct oat_gpu *gpu, const struct oat_unit *unit, uint64_t *cpu_ns, uint64_t *cs_ticks)
{
	uint64_t quickest = UINT64_MAX;

	(void)unit;
	for (int try = 0; try < 3; try++) {
		struct drm_i915_reg_read request = { .offset = RENDER_TIMESTAMP | I915_REG_READ_8B_WA };
		uint64_t before = oat_now(CLOCK_BOOTTIME);
		int code = oat_ioctl(gpu->fd, DRM_IOCTL_I915_REG_READ, &request, NULL);
		uint64_t span = oat_now(CLOCK_BOOTTIME) - before;

		if (code)
			return code;
		if (span < quickest) {
			quickest = span;
			*cpu_ns = before + span / 2;
			*cs_ticks = request.val;
		}
	}
	return 0;
}

const struct oat_backend oat_i915_backend = {
	.name = "i915",
	.driver = OAT_I915,
	.paranoid_sysctl = "dev.i915.perf_stream_paranoid",
	.rate_sysctl = "dev.i915.oa_max_sample_rate",
	.describe = describe,
	.find_units = find_units,
	.add_config = add_config,
	.remove_config = remove_config,
	.read_config = read_config,
	.open = open_stream,
	.configure = configure,
	.read = read_stream,
	.split = split,
	.read_clock = read_clock,
};
