/* The GPUs that we know. A platform is a table row. */
#ifndef ENGINE_PLATFORM_H
#define ENGINE_PLATFORM_H

#include "engine/model.h"

struct oat_platform {
	const char *name;  /* as in the metric files' names: "tglgt2" */
	const char *title; /* "Tiger Lake GT2" */
	uint32_t version;  /* of the graphics IP, times 100 */
	unsigned drivers;  /* a mask of enum oat_driver */
	uint32_t threads_per_eu;
	uint64_t timestamp_hz; /* where it is fixed, for kernels too old to tell; else 0 */
	enum oat_layout_id render_layout, media_layout;
	struct oat_context_rule contexts;
};

/* Every platform in turn, then NULL. */
const struct oat_platform *oat_platform_at(size_t index);

/* In any letter case. The error suggests the nearest names. */
enum oatrace_status oat_platform_named(const char *name, const struct oat_platform **out, struct oatrace_error *err);

/* NULL for a PCI id that we do not know. `eus` may be 0. */
const struct oat_platform *oat_platform_of(uint32_t pci_id, uint32_t eus);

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
