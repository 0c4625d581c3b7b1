/* The GPUs that we know. A platform is a table row. */
#ifndef ENGINE_PLATFORM_H
#define ENGINE_PLATFORM_H

#include "engine/model.h"

/* Platforms whose built-in counters are the same. These are bits, so that a counter can name several. */
enum oat_family {
	OAT_FAMILY_HSW = 1 << 0,
	OAT_FAMILY_GEN8 = 1 << 1, /* up to Gen11 */
	OAT_FAMILY_GEN12 = 1 << 2,
	OAT_FAMILY_ACM_GT1 = 1 << 3,
	OAT_FAMILY_ACM = 1 << 4,
	OAT_FAMILY_PVC = 1 << 5,
	OAT_FAMILY_MTL = 1 << 6,
	OAT_FAMILY_XE2 = 1 << 7,
	OAT_FAMILY_XE3 = 1 << 8,
	OAT_FAMILY_MEDIA = 1 << 9, /* no platform's own: any media unit */
};

/* The most slices and cores that a platform's equations can ask about. */
struct oat_shape {
	uint32_t slices, cores_per_slice;
	uint32_t mask_stride; /* bits for each slice in $SubsliceMask */
	bool is_flat;	      /* the kernel numbers the cores without regard to slices */
};

struct oat_platform {
	const char *name;  /* as in the metric files' names: "tglgt2" */
	const char *title; /* "Tiger Lake GT2" */
	uint32_t version;  /* of the graphics IP, times 100 */
	unsigned drivers;  /* a mask of enum oat_driver */
	uint32_t threads_per_eu;
	uint64_t timestamp_hz; /* where it is fixed, for kernels too old to tell; else 0 */
	enum oat_layout_id render_layout, media_layout;
	struct oat_context_rule contexts;
	enum oat_family family;
	struct oat_shape shape;
	const char *alias; /* what Mesa's or gputop's files call it; may be NULL */
};

/* Parts that are sold under one name. */
struct oat_product {
	const char *platform, *title;
	const uint16_t *pci_ids; /* ends with 0 */
	bool prefers_alias;	 /* files under the platform's alias were made for this very part */
	uint32_t memory_queues;	 /* where they do not number as many as the L3 nodes; else 0 */
};

/* NULL for a PCI id that we do not know. `eus` may be 0. */
const struct oat_product *oat_product_of(uint32_t pci_id, uint32_t eus);

/* Every platform in turn, then NULL. */
const struct oat_platform *oat_platform_at(size_t index);

/* By name or alias, in any letter case. The error suggests the nearest names. */
enum oatrace_status oat_platform_named(const char *name, const struct oat_platform **out, struct oatrace_error *err);

/* The platform most like an unknown GPU, by its IP version if that is not 0 and else by its layout. Never NULL. */
const struct oat_platform *oat_platform_like(uint32_t version, enum oat_layout_id layout);

/*
 * Fills in a device's name, platform and version, from its PCI id and topology or else from `override`, which may be
 * NULL. An unknown GPU keeps "" as its platform, and *out is then oat_platform_like(device->version, layout).
 */
enum oatrace_status oat_identify_device(struct oat_arena *arena, struct oat_device *device, const char *override,
					enum oat_layout_id layout, const struct oat_platform **out,
					struct oatrace_error *err);

#endif
