/* A GPU as the kernel shows it, and the one interface behind which the two drivers differ. */
#ifndef RECORDER_GPU_H
#define RECORDER_GPU_H

#include "engine/events.h"
#include "engine/platform.h"

enum { OAT_MAX_UNITS = 16, OAT_UUID_LENGTH = 36 };

/* The kernel's own ENOTSUPP, which i915 lets out for a GPU without OA. */
enum { OAT_ENOTSUPP = 524 };

struct oat_engine {
	uint16_t engine_class, instance, gt;
};

struct oat_unit {
	const char *name;
	uint32_t id;
	bool is_media;
	bool has_engines;
	struct oat_engine engine; /* its first engine; for a unit without any, one that has the same clock */
	uint64_t oa_hz, cs_hz;
	uint32_t registers;  /* where units of a kind are programmed apart, this one's first address; else 0 */
	uint64_t features;   /* the backend's own */
	const char *blocker; /* why this kernel cannot record it; or NULL */
	bool holds_preemption, takes_syncs;
};

/* What `registers` spans. */
enum { OAT_UNIT_REGISTER_BYTES = 0x800 };

struct oat_gpu {
	const struct oat_backend *backend;
	struct oat_arena *arena; /* holds this struct and its texts */
	int fd;
	bool is_adopted; /* the descriptor is a host's, which submits work through it */
	uint16_t vendor;
	const char *node, *driver_name;
	const char *card; /* its folder in sysfs */
	struct oat_device device;
	const struct oat_platform *platform; /* for a GPU that we do not know, the most similar */
	struct oat_unit units[OAT_MAX_UNITS];
	size_t unit_count;
	bool has_stalls;
	const char *stall_blocker; /* why it has not; NULL if that is not known either */
	const char *caveat;	   /* what recording changes about the GPU; or NULL */
};

struct oat_oa_request {
	const struct oat_unit *unit;
	enum oat_layout_id layout;
	uint64_t config;
	uint32_t exponent;
	uint64_t poll_period_ns; /* 0 for the kernel's; not every kernel takes it */
	size_t buffer_size;	 /* a wish: a power of two, or 0 for the kernel's */

	/* For queries. The context is a GEM context or an exec queue, and the syncs are xe's. */
	bool has_context, holds_preemption;
	uint32_t context, sync_count;
	const void *syncs;
};

/* What one read of a stream gave. */
struct oat_reading {
	size_t size;
	bool has_status; /* instead of any bytes */
	uint64_t status;
};

/* A kernel status, or else `count` reports that lie `stride` bytes apart. */
struct oat_piece {
	bool is_status;
	uint64_t status;
	const uint8_t *reports;
	size_t stride, count;
};

/* The calls that return int give 0 or the kernel's errno, which their callers explain. */
struct oat_backend {
	const char *name;
	enum oat_driver driver;
	const char *paranoid_sysctl, *rate_sysctl; /* the second is NULL where there is no cap */

	/* Fills in the topology, the clock range and what is known of the version, and guesses the render layout. */
	int (*describe)(struct oat_gpu *gpu, enum oat_layout_id *layout);
	/* Once the platform is known: the units and what is in their way. */
	enum oatrace_status (*find_units)(struct oat_gpu *gpu, struct oatrace_error *err);

	int (*add_config)(const struct oat_gpu *gpu, const char *uuid, const struct oat_registers *registers,
			  uint64_t *id);
	int (*remove_config)(const struct oat_gpu *gpu, uint64_t id);
	/* Fills an array of OAT_REGISTER_KINDS. NULL where the driver never tells. */
	int (*read_config)(const struct oat_gpu *gpu, const char *uuid, struct oat_arena *arena,
			   struct oat_registers *registers);

	/* The stream is disabled, does not block, and closes on exec. */
	int (*open)(const struct oat_gpu *gpu, const struct oat_oa_request *request, int *fd);
	/* Gives an open stream the request's config. */
	int (*configure)(const struct oat_oa_request *request, int fd);
	/* Nothing to read is no error. */
	int (*read)(int fd, uint8_t *bytes, size_t capacity, struct oat_reading *reading);
	/* Returns how many of the bytes make up the first piece, or 0 if they make no sense. */
	size_t (*split)(const uint8_t *bytes, size_t size, size_t report_size, struct oat_piece *piece);

	/* An engine timestamp, and BOOTTIME at that moment. */
	int (*read_clock)(const struct oat_gpu *gpu, const struct oat_unit *unit, uint64_t *cpu_ns, uint64_t *cs_ticks);
};

extern const struct oat_backend oat_i915_backend, oat_xe_backend;

typedef OAT_ARRAY(struct oat_gpu *) oat_gpus;

/*
 * Finds GPUs of any vendor, in the order of their PCI addresses, without opening them. `names` holds nodes or PCI
 * addresses with commas between, or is NULL for all. Release them with oat_gpus_close(), also after a failure.
 */
enum oatrace_status oat_gpus_find(struct oat_arena *arena, const char *names, oat_gpus *gpus,
				  struct oatrace_error *err);
void oat_gpus_close(oat_gpus *gpus);

/* The same for the one GPU that the caller has open. It gets a duplicate of `fd`, and so shares its contexts. */
enum oatrace_status oat_gpus_adopt(struct oat_arena *arena, int fd, oat_gpus *gpus, struct oatrace_error *err);

/* Succeeds for a GPU that has OA units. After a failure, what could be learnt is filled in. */
enum oatrace_status oat_gpu_open(struct oat_gpu *gpu, const char *platform, struct oatrace_error *err);

/* Finds and opens the GPUs that are named, or without names the first that has OA units. */
enum oatrace_status oat_gpus_choose(struct oat_arena *arena, const char *names, const char *platform, oat_gpus *gpus,
				    struct oatrace_error *err);

/* The layout that a unit's metric sets usually have. */
static inline enum oat_layout_id oat_unit_layout(const struct oat_gpu *gpu, const struct oat_unit *unit)
{
	return unit->is_media ? gpu->platform->media_layout ?: OAT_LAYOUT_MPEC8U32 : gpu->platform->render_layout;
}

/* The error for a call that the kernel failed with `code`, where the caller knows no better cause. */
enum oatrace_status oat_gpu_fail(const struct oat_gpu *gpu, int code, const char *action, struct oatrace_error *err);

/* Whether `code` says that the GPU is gone or wedged. */
bool oat_gpu_is_lost(int code);

/* For backends. The unit is named after its kind and how many of that kind came before. NULL if there is no room. */
struct oat_unit *oat_gpu_add_unit(struct oat_gpu *gpu, const char *kind);

/* For backends: a file in MHz below the card's folder, in Hz. 0 if it is missing. */
uint64_t oat_gpu_frequency(const struct oat_gpu *gpu, const char *file);

/* For backends whose kernel offers no EU stalls: `kernel_limit` if the GPU has them, and else that it has not. */
const char *oat_gpu_stall_blocker(const struct oat_gpu *gpu, const char *kernel_limit);

/* 0 or errno, retrying as drmIoctl() does. `result` may be NULL. */
int oat_ioctl(int fd, unsigned long request, void *argument, int *result);

#endif
