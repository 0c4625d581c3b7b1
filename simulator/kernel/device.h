/* The device ioctls. Everything here needs the lock, and fails with a negative errno. */
#ifndef SIMULATOR_KERNEL_DEVICE_H
#define SIMULATOR_KERNEL_DEVICE_H

#include <errno.h>

#include "simulator/kernel/stream.h"

enum { SIM_DRM_MAJOR = 226, SIM_FIRST_RENDER_MINOR = 128 };

#define SIM_CAP_SYS_ADMIN (UINT64_C(1) << 21)
#define SIM_CAP_PERFMON (UINT64_C(1) << 38)

/* One ioctl. */
struct sim_call {
	struct sim_gpu *gpu;
	const struct sim_platform *platform;
	uint64_t client;       /* tells one open() of the device from another */
	struct sim_unit *unit; /* on a stream */
	void *argument;
	const char **name; /* for the log; an ioctl that does several things says which */
};

/* One of the properties with which xe opens a stream. */
struct sim_link {
	uint64_t next;
	uint32_t name, pad, id, second_pad;
	uint64_t value, reserved[2];
};

struct sim_ioctl {
	uint32_t number;
	const char *name;
	int (*run)(const struct sim_call *call);
};

/* Each ends with a zeroed entry. */
extern const struct sim_ioctl sim_i915_ioctls[], sim_i915_stream_ioctls[], sim_xe_ioctls[], sim_xe_stream_ioctls[];

int sim_ioctl(const struct sim_file *file, uint64_t client, uint32_t number, void *argument);

int sim_enable_ioctl(const struct sim_call *call);
int sim_disable_ioctl(const struct sim_call *call);
int sim_i915_getparam(const struct sim_call *call);
int sim_i915_query(const struct sim_call *call);
int sim_xe_query(const struct sim_call *call);

bool sim_is_wedged(void);

/* NULL for an address that cannot be right, which the caller answers with EFAULT. */
static inline void *sim_user(uint64_t address)
{
	return address < 4096 ? NULL : (void *)(uintptr_t)address;
}

/* The EU-stall stream is numbered after the last unit. */
enum { SIM_STALL_UNIT = SIM_MAX_UNITS };

static inline struct sim_path sim_stream_path(const struct sim_gpu *gpu, unsigned unit)
{
	return sim_path("/streams/%s.%u", gpu->address, unit);
}

bool sim_privileged(void);
uint64_t sim_sysctl(const char *name);

/* True if the driver's paranoid switch keeps the caller out. */
bool sim_paranoid(const struct sim_gpu *gpu);

struct sim_engine {
	uint16_t engine_class, instance, gt, pad;
};

enum { SIM_MAX_ENGINES = 16 };

size_t sim_list_engines(const struct sim_platform *platform, struct sim_engine engines[SIM_MAX_ENGINES]);

/* The OA unit that watches an engine, or -1. */
int sim_unit_of_engine(const struct sim_gpu *gpu, unsigned engine_class, unsigned instance);

static inline unsigned sim_gt_count(const struct sim_platform *platform)
{
	return platform->version >= SIM_METEOR_LAKE ? 2 : 1;
}

/* A reply under construction. */
struct sim_reply {
	size_t size;
	uint8_t bytes[16384];
};

/* Stores the low `size` bytes of a value, and grows the reply to hold them. */
void sim_put(struct sim_reply *reply, size_t offset, uint64_t value, size_t size);
void sim_put_hwconfig(struct sim_reply *reply, const struct sim_gpu *gpu);

int sim_context_create(const struct sim_call *call, struct sim_context context);
struct sim_context *sim_context_find(const struct sim_call *call, uint64_t handle, bool address_space);
int sim_context_destroy(const struct sim_call *call, uint32_t handle, bool address_space);

/* A config as the caller hands it over. xe's single list goes in the first array. */
struct sim_new_config {
	char uuid[SIM_UUID_LENGTH];
	uint32_t counts[SIM_REGISTER_KINDS];
	uint64_t arrays[SIM_REGISTER_KINDS];
};

int sim_config_add(struct sim_gpu *gpu, const struct sim_new_config *config);
int sim_config_remove(struct sim_gpu *gpu, uint64_t id);
const struct sim_config *sim_config_of(const struct sim_gpu *gpu, uint64_t id);
const struct sim_config *sim_config_named(const struct sim_gpu *gpu, const char uuid[SIM_UUID_LENGTH]);
int sim_config_registers(const struct sim_gpu *gpu, const struct sim_config *config, size_t first, size_t count,
			 struct sim_register *registers);
int sim_config_wiring(const struct sim_gpu *gpu, uint64_t id, struct sim_size size, bool media,
		      struct sim_wiring *wiring);

#endif
