/* xe observation. What a kernel offers is found by asking it, since features get backported. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "recorder/gpu.h"
#include "recorder/system.h"
#include "recorder/xe_abi.h"
#include "recorder/xe_query.h"

/* From Xe2 on, a media GT has these units in this order, each with registers of its own. */
static const uint32_t media_registers[] = { 0x393000, 0x394000, 0x394800 };

static const char *const unit_kinds[] = {
	[XE_UNIT_OAG] = "render", [XE_UNIT_OAM] = "media", [XE_UNIT_OAM_SAG] = "sag", [XE_UNIT_MERT] = "mert"
};

enum { XE_HP = 1255, XE2_MAJOR = 20 };

/* Linux 6.11 has no type for wide EUs, and gives each of Xe2's as a pair of narrow ones. */
static uint32_t read_eus(const struct xe_gt *gt, const struct xe_topology_head *head, const uint8_t *mask)
{
	uint32_t eus = 0, unpaired = 0;

	memcpy(&eus, mask, OAT_MIN(head->mask_size, sizeof eus));
	for (unsigned pair = 0; pair < 16; pair++)
		unpaired |= (eus >> 2 * pair & 1) << pair;
	return head->type == XE_EUS_PER_CORE && gt->version_major >= XE2_MAJOR ? unpaired : eus;
}

static void read_topology(const struct oat_xe_reply *reply, const struct xe_gt *gt, struct oat_topology *topology)
{
	uint8_t cores[OAT_MAX_CORES / 8] = { 0 };
	struct xe_topology_head head;
	uint32_t eus = 0;

	for (size_t at = 0; at + sizeof head <= reply->size; at += sizeof head + head.mask_size) {
		const uint8_t *mask = reply->bytes + at + sizeof head;

		memcpy(&head, reply->bytes + at, sizeof head);
		if (head.mask_size > reply->size - at - sizeof head)
			break;
		if (head.gt != gt->id)
			continue;
		if (head.type == XE_GEOMETRY_CORES || head.type == XE_COMPUTE_CORES) {
			for (size_t i = 0; i < OAT_MIN(head.mask_size, sizeof cores); i++)
				cores[i] |= mask[i];
		} else if (head.type == XE_L3_BANKS) {
			memcpy(&topology->l3_bank_mask, mask, OAT_MIN(head.mask_size, sizeof topology->l3_bank_mask));
		} else if (head.type == XE_EUS_PER_CORE || head.type == XE_SIMD16_EUS_PER_CORE) {
			eus = read_eus(gt, &head, mask);
		}
	}
	for (uint32_t core = 0; eus && core < OAT_MAX_CORES; core++) {
		if (!(cores[core / 8] >> core % 8 & 1))
			continue;
		topology->eu_masks[core] = eus;
		topology->slices = 1;
		topology->cores_per_slice = core + 1;
		topology->eus_per_core = 32 - (uint32_t)__builtin_clz(eus);
	}
}

static uint64_t frequency(const struct oat_gpu *gpu, const struct xe_gt *gt, const char *which)
{
	char file[64];

	snprintf(file, sizeof file, "device/tile%u/gt%u/freq0/%s_freq", gt->tile, gt->id, which);
	return oat_gpu_frequency(gpu, file);
}

/* The device is described by its first main GT, since a render unit counts one GT. */
static int describe(struct oat_gpu *gpu, enum oat_layout_id *layout)
{
	struct oat_device *device = &gpu->device;
	struct oat_xe_reply gts, engines, topology;
	struct xe_gt gt = { 0 };
	struct xe_engine engine;
	int code = oat_xe_query(gpu, XE_QUERY_GT_LIST, &gts);

	code = code ? code : oat_xe_query(gpu, XE_QUERY_ENGINES, &engines);
	code = code ? code : oat_xe_query(gpu, XE_QUERY_TOPOLOGY, &topology);
	if (code)
		return code;
	for (size_t i = 0; oat_xe_list_entry(&gts, i, &gt, sizeof gt) && gt.type != XE_GT_MAIN; i++)
		continue;
	read_topology(&topology, &gt, &device->topology);
	for (size_t i = 0; oat_xe_list_entry(&engines, i, &engine, sizeof engine); i++) {
		device->topology.compute_engines += engine.id.gt == gt.id && engine.id.engine_class == OAT_COMPUTE;
		device->topology.copy_engines += engine.id.gt == gt.id && engine.id.engine_class == OAT_COPY;
	}
	device->version = gt.version_major * 100u + gt.version_minor;
	device->min_hz = frequency(gpu, &gt, "rpn");
	device->max_hz = frequency(gpu, &gt, "rp0");

	/* Only GPUs before Meteor Lake tell no version. Compute engines came in the generation that changed the layout.
	 */
	*layout = device->topology.compute_engines ? OAT_LAYOUT_A24U40 : OAT_LAYOUT_A32U40;
	return 0;
}

/* A kernel that does not name the GT of a unit without engines has only one media GT to put it on. */
static void place_unit(struct oat_unit *unit, const struct xe_unit *told, const struct oat_xe_reply *gts,
		       const struct oat_xe_reply *engines)
{
	struct xe_engine engine;
	struct xe_gt gt;

	for (size_t i = 0; !unit->has_engines && oat_xe_list_entry(engines, i, &engine, sizeof engine); i++) {
		bool is_video = engine.id.engine_class == OAT_VIDEO || engine.id.engine_class == OAT_VIDEO_ENHANCE;
		bool fits = told->capabilities & XE_HAS_GT_ID ? engine.id.gt == told->gt : is_video;

		if (!i || fits)
			unit->engine = (struct oat_engine){ engine.id.engine_class, engine.id.instance, engine.id.gt };
		if (fits)
			break;
	}
	unit->cs_hz = unit->oa_hz;
	for (size_t i = 0; oat_xe_list_entry(gts, i, &gt, sizeof gt); i++) {
		if (gt.id == unit->engine.gt && gt.reference_clock)
			unit->cs_hz = gt.reference_clock;
	}
}

static void add_units(struct oat_gpu *gpu, const struct oat_xe_reply *units, const struct oat_xe_reply *gts,
		      const struct oat_xe_reply *engines)
{
	size_t at = XE_UNITS_HEAD, after_sag = OAT_COUNT(media_registers);
	uint32_t count = units->size < XE_UNITS_HEAD ? 0 : oat_load32(units->bytes + XE_UNITS_COUNT_AT);
	struct xe_engine_id first;
	struct xe_unit told;

	for (; count && at + sizeof told <= units->size; count--) {
		memcpy(&told, units->bytes + at, sizeof told);
		at += sizeof told;
		if (told.engine_count > (units->size - at) / sizeof first)
			return;
		first = (struct xe_engine_id){ 0 };
		memcpy(&first, units->bytes + at, told.engine_count ? sizeof first : 0);
		at += told.engine_count * sizeof first;
		struct oat_unit *unit = told.type < OAT_COUNT(unit_kinds) && told.timestamp_hz
						? oat_gpu_add_unit(gpu, unit_kinds[told.type])
						: NULL;

		if (!unit)
			continue;
		unit->id = told.id;
		unit->is_media = told.type != XE_UNIT_OAG;
		unit->has_engines = told.engine_count != 0;
		unit->engine = (struct oat_engine){ first.engine_class, first.instance, first.gt };
		unit->oa_hz = told.timestamp_hz;
		unit->features = told.capabilities;
		unit->holds_preemption = true;
		unit->takes_syncs = told.capabilities & XE_HAS_SYNCS;
		after_sag = told.type == XE_UNIT_OAM_SAG ? 0
			    : told.type == XE_UNIT_OAM	 ? after_sag + 1
							 : OAT_COUNT(media_registers);
		unit->registers = after_sag < OAT_COUNT(media_registers) ? media_registers[after_sag] : 0;
		if (unit->is_media && gpu->platform->render_layout == OAT_LAYOUT_PEC64U64 &&
		    !(told.capabilities & XE_HAS_XE2_MEDIA))
			unit->blocker =
				"this kernel is too old for the media counters of this GPU; use Linux 6.17 or later";
		place_unit(unit, &told, gts, engines);
	}
}

static enum oatrace_status find_units(struct oat_gpu *gpu, struct oatrace_error *err)
{
	struct oat_xe_reply units, gts, engines, stalls;
	int code = oat_xe_query(gpu, XE_QUERY_EU_STALL, &stalls);

	gpu->has_stalls = !code;
	if (code)
		gpu->stall_blocker = oat_gpu_stall_blocker(
			gpu, code == EINVAL
				     ? "this kernel is too old for EU-stall sampling; use Linux 6.15 or later"
				     : "the kernel withholds EU-stall sampling, as it does on a virtual function");
	code = oat_xe_query(gpu, XE_QUERY_OA_UNITS, &units);
	if (code == EINVAL)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"this kernel's xe driver is too old for OA counters; use Linux 6.11 or later");
	code = code ? code : oat_xe_query(gpu, XE_QUERY_GT_LIST, &gts);
	code = code ? code : oat_xe_query(gpu, XE_QUERY_ENGINES, &engines);
	if (code)
		return oat_gpu_fail(gpu, code, "find OA units", err);
	add_units(gpu, &units, &gts, &engines);
	if (!gpu->unit_count)
		return oat_fail(
			err, OATRACE_ERR_UNSUPPORTED,
			"xe offers no OA counters on %s: it is a virtual function, or runs without GuC submission",
			gpu->device.pci_address);
	return OATRACE_OK;
}

static int observe(const struct oat_gpu *gpu, uint64_t operation, const void *parameter, int *result)
{
	struct xe_observation request = { .type = XE_OBSERVE_OA,
					  .operation = operation,
					  .parameter = (uintptr_t)parameter };

	return oat_ioctl(gpu->fd, XE_IOCTL_OBSERVATION, &request, result);
}

/* xe takes one list, and writes it in order. */
static int add_config(const struct oat_gpu *gpu, const char *uuid, const struct oat_registers *registers, uint64_t *id)
{
	struct oat_buffer list = { 0 };
	int result = 0;

	for (size_t kind = 0; kind < OAT_REGISTER_KINDS; kind++) {
		if (registers[kind].count)
			oat_buffer_add(&list, registers[kind].items,
				       registers[kind].count * sizeof(struct oat_register));
	}
	struct xe_config config = { .register_count = (uint32_t)(list.size / sizeof(struct oat_register)),
				    .registers = (uintptr_t)list.bytes };

	memcpy(config.uuid, uuid, sizeof config.uuid);
	int code = list.failed ? ENOMEM : observe(gpu, XE_ADD_CONFIG, &config, &result);

	oat_buffer_free(&list);
	*id = (uint64_t)result;
	return code;
}

static int remove_config(const struct oat_gpu *gpu, uint64_t id)
{
	return observe(gpu, XE_REMOVE_CONFIG, &id, NULL);
}

struct choice {
	bool is_wanted;
	uint32_t property;
	uint64_t value;
};

/* `chain` has room for every choice. */
static void link_properties(struct xe_property *chain, const struct choice *choices, size_t count)
{
	for (size_t i = 0, used = 0; i < count; i++) {
		if (!choices[i].is_wanted)
			continue;
		chain[used] = (struct xe_property){ .property = choices[i].property, .value = choices[i].value };
		if (used++)
			chain[used - 2].next = (uintptr_t)&chain[used - 1];
	}
}

static int open_stream(const struct oat_gpu *gpu, const struct oat_oa_request *request, int *fd)
{
	/* xe takes a size above 16 MiB on any GPU, but the bit that selects one came with Xe-HP. */
	bool is_sized =
		request->buffer_size && request->unit->features & XE_HAS_BUFFER_SIZE && gpu->platform->version >= XE_HP;
	const struct choice choices[] = {
		{ is_sized, XE_OA_BUFFER_SIZE, request->buffer_size },
		{ true, XE_OA_UNIT, request->unit->id },
		{ true, XE_OA_SAMPLE, 1 },
		{ true, XE_OA_CONFIG, request->config },
		{ true, XE_OA_FORMAT, oat_layout_names(request->layout)->xe_format },
		{ true, XE_OA_EXPONENT, request->exponent },
		{ true, XE_OA_DISABLED, 1 },
		{ request->has_context, XE_OA_EXEC_QUEUE, request->context },
		{ request->holds_preemption, XE_OA_NO_PREEMPT, 1 },
		{ request->sync_count, XE_OA_SYNC_COUNT, request->sync_count },
		{ request->sync_count, XE_OA_SYNCS, (uintptr_t)request->syncs },
	};
	struct xe_property chain[OAT_COUNT(choices)];

	link_properties(chain, choices, OAT_COUNT(choices));
	int code = observe(gpu, XE_OPEN_STREAM, &chain[0], fd);

	if (is_sized && code == ENOMEM)
		code = observe(gpu, XE_OPEN_STREAM, &chain[1], fd);

	/* The descriptor comes blocking and inheritable, and a child that kept it would keep the unit busy. */
	if (!code && (fcntl(*fd, F_SETFD, FD_CLOEXEC) || fcntl(*fd, F_SETFL, O_NONBLOCK))) {
		code = errno;
		oat_close(fd);
	}
	return code;
}

static int configure(const struct oat_oa_request *request, int fd)
{
	const struct choice choices[] = {
		{ true, XE_OA_CONFIG, request->config },
		{ request->sync_count, XE_OA_SYNC_COUNT, request->sync_count },
		{ request->sync_count, XE_OA_SYNCS, (uintptr_t)request->syncs },
	};
	struct xe_property chain[OAT_COUNT(choices)];

	link_properties(chain, choices, OAT_COUNT(choices));
	return oat_ioctl(fd, XE_STREAM_CONFIG, chain, NULL);
}

/* EIO announces a status, which the next read would overwrite. */
static int read_stream(int fd, uint8_t *bytes, size_t capacity, struct oat_reading *reading)
{
	struct xe_stream_status told = { 0 };
	ssize_t size = read(fd, bytes, capacity);

	*reading = (struct oat_reading){ .size = size > 0 ? (size_t)size : 0 };
	if (size >= 0 || errno == EAGAIN || errno == EINTR)
		return 0;
	int code = errno == EIO ? oat_ioctl(fd, XE_STREAM_STATUS, &told, NULL) : errno;

	reading->has_status = !code;
	reading->status = told.status;
	return code;
}

static size_t split(const uint8_t *bytes, size_t size, size_t report_size, struct oat_piece *piece)
{
	*piece = (struct oat_piece){ .reports = bytes, .stride = report_size, .count = size / report_size };
	return piece->count * report_size;
}

static int query_cycles(const struct oat_gpu *gpu, const struct oat_engine *engine, struct xe_engine_cycles *cycles)
{
	struct xe_query request = { .query = XE_QUERY_ENGINE_CYCLES,
				    .size = sizeof *cycles,
				    .data = (uintptr_t)cycles };

	*cycles = (struct xe_engine_cycles){ .engine = { engine->engine_class, engine->instance, engine->gt, 0 },
					     .clock = CLOCK_BOOTTIME };
	return oat_ioctl(gpu->fd, XE_IOCTL_QUERY, &request, NULL);
}

static int read_clock(const struct oat_gpu *gpu, const struct oat_unit *unit, uint64_t *cpu_ns, uint64_t *cs_ticks)
{
	struct xe_engine_cycles cycles;
	int code = query_cycles(gpu, &unit->engine, &cycles);

	/* Some kernels refuse the engines of a second tile. */
	if (code == EINVAL)
		code = query_cycles(gpu, &gpu->units[0].engine, &cycles);
	*cpu_ns = cycles.cpu_ns + cycles.cpu_span_ns / 2;
	*cs_ticks = cycles.cycles;
	return code;
}

const struct oat_backend oat_xe_backend = {
	.name = "xe",
	.driver = OAT_XE,
	.paranoid_sysctl = "dev.xe.observation_paranoid",
	.describe = describe,
	.find_units = find_units,
	.add_config = add_config,
	.remove_config = remove_config,
	.open = open_stream,
	.configure = configure,
	.read = read_stream,
	.split = split,
	.read_clock = read_clock,
};
