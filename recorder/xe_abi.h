/* The part of the xe driver's interface that we use, since distributions' libdrm may lack xe_drm.h. */
#ifndef RECORDER_XE_ABI_H
#define RECORDER_XE_ABI_H

#include <stddef.h>
#include <stdint.h>
#include <xf86drm.h>

struct xe_query {
	uint64_t extensions;
	uint32_t query, size;
	uint64_t data, reserved[2];
};

enum {
	XE_QUERY_ENGINES = 0,
	XE_QUERY_GT_LIST = 3,
	XE_QUERY_TOPOLOGY = 5,
	XE_QUERY_ENGINE_CYCLES = 6,
	XE_QUERY_OA_UNITS = 8,
	XE_QUERY_EU_STALL = 10,
};

/* Engines and GTs come after a 32-bit count and padding; OA units after 8 more bytes, which come first. */
enum { XE_LIST_HEAD = 8, XE_UNITS_COUNT_AT = 8, XE_UNITS_HEAD = 16 };

struct xe_engine_id {
	uint16_t engine_class, instance, gt, pad;
};

struct xe_engine {
	struct xe_engine_id id;
	uint64_t reserved[3];
};

enum { XE_GT_MAIN = 0 };

struct xe_gt {
	uint16_t type, tile, id, pad[3];
	uint32_t reference_clock;
	uint64_t near_memory, far_memory;
	uint16_t version_major, version_minor, version_revision, pad2;
	uint64_t reserved[7];
};

enum { XE_GEOMETRY_CORES = 1, XE_COMPUTE_CORES, XE_L3_BANKS, XE_EUS_PER_CORE, XE_SIMD16_EUS_PER_CORE };

struct xe_topology_head {
	uint16_t gt, type;
	uint32_t mask_size;
};

struct xe_engine_cycles {
	struct xe_engine_id engine;
	int32_t clock;
	uint32_t width;
	uint64_t cycles, cpu_ns, cpu_span_ns;
};

enum { XE_UNIT_OAG, XE_UNIT_OAM, XE_UNIT_OAM_SAG, XE_UNIT_MERT };
enum { XE_HAS_SYNCS = 1 << 1, XE_HAS_BUFFER_SIZE = 1 << 2, XE_HAS_XE2_MEDIA = 1 << 4, XE_HAS_GT_ID = 1 << 5 };

/* Its engines follow it. */
struct xe_unit {
	uint64_t extensions;
	uint32_t id, type;
	uint64_t capabilities, timestamp_hz;
	uint16_t gt, pad[3];
	uint64_t reserved[3], engine_count;
};

struct xe_observation {
	uint64_t extensions, type, operation, parameter;
};

enum { XE_OBSERVE_OA = 0 };
enum { XE_OPEN_STREAM, XE_ADD_CONFIG, XE_REMOVE_CONFIG };

struct xe_property {
	uint64_t next;
	uint32_t name, pad;
	uint32_t property, pad2;
	uint64_t value, reserved[2];
};

enum { XE_OA_UNIT = 1, XE_OA_SAMPLE, XE_OA_CONFIG, XE_OA_FORMAT, XE_OA_EXPONENT, XE_OA_DISABLED };
enum { XE_OA_EXEC_QUEUE = 7, XE_OA_NO_PREEMPT = 9, XE_OA_SYNC_COUNT, XE_OA_SYNCS, XE_OA_BUFFER_SIZE };

struct xe_config {
	uint64_t extensions;
	char uuid[36];
	uint32_t register_count;
	uint64_t registers;
};

struct xe_stream_status {
	uint64_t extensions, status, reserved[3];
};

enum { XE_OBSERVE_EU_STALL = 1, XE_MOST_STALL_RATES = 64 };
enum { XE_STALL_GT = 1, XE_STALL_RATE };

struct xe_stall_abilities {
	uint64_t extensions, capabilities, record_size, core_bytes, reserved[5], rate_count;
	uint64_t rates[XE_MOST_STALL_RATES]; /* in cycles, the fastest first */
};

#define XE_IOCTL_QUERY DRM_IOWR(DRM_COMMAND_BASE + 0x00, struct xe_query)
#define XE_IOCTL_OBSERVATION DRM_IOW(DRM_COMMAND_BASE + 0x0b, struct xe_observation)
#define XE_STREAM_ENABLE _IO('i', 0)
#define XE_STREAM_DISABLE _IO('i', 1)
#define XE_STREAM_CONFIG _IO('i', 2)
#define XE_STREAM_STATUS _IO('i', 3)

_Static_assert(XE_IOCTL_QUERY == 0xc0286440 && XE_IOCTL_OBSERVATION == 0x4020644b, "xe ioctls");
_Static_assert(sizeof(struct xe_engine) == 32, "drm_xe_engine");
_Static_assert(sizeof(struct xe_gt) == 96 && offsetof(struct xe_gt, version_major) == 32, "drm_xe_gt");
_Static_assert(sizeof(struct xe_topology_head) == 8, "drm_xe_query_topology_mask");
_Static_assert(sizeof(struct xe_engine_cycles) == 40, "drm_xe_query_engine_cycles");
_Static_assert(sizeof(struct xe_unit) == 72 && offsetof(struct xe_unit, gt) == 32, "drm_xe_oa_unit");
_Static_assert(sizeof(struct xe_property) == 48 && offsetof(struct xe_property, value) == 24,
	       "drm_xe_ext_set_property");
_Static_assert(sizeof(struct xe_config) == 56, "drm_xe_oa_config");
_Static_assert(sizeof(struct xe_stream_status) == 40, "drm_xe_oa_stream_status");
_Static_assert(offsetof(struct xe_stall_abilities, rates) == 80, "drm_xe_query_eu_stall");

#endif
