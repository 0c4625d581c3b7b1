/* Getting a set's registers into the kernel. Configs belong to the device, and outlive the process that adds them. */
#ifndef RECORDER_CONFIG_H
#define RECORDER_CONFIG_H

#include "recorder/gpu.h"

struct oat_config {
	uint64_t id; /* 0 if there is none */
	bool is_ours;
};

bool oat_is_uuid(const char *text);

/* Such a set's GUID is determined by its registers. */
static inline bool oat_is_built_in(const struct oat_metric_set *set)
{
	return !strcmp(set->source, "built-in");
}

/* The id under which a UUID is loaded, or 0. */
uint64_t oat_config_find(const struct oat_gpu *gpu, const char *uuid);

/* Reuses a loaded config that is known to hold the set's registers, and else adds one. */
enum oatrace_status oat_config_load(const struct oat_gpu *gpu, const struct oat_metric_set *set,
				    const struct oatrace_notes *notes, struct oat_config *config,
				    struct oatrace_error *err);

/* Removes the config if we added it. */
void oat_config_release(const struct oat_gpu *gpu, struct oat_config *config);

enum oat_config_match { OAT_CONFIG_SAME, OAT_CONFIG_DIFFERS, OAT_CONFIG_UNTOLD };

/* Compares the config that is loaded under `uuid` with an array of OAT_REGISTER_KINDS. */
enum oat_config_match oat_config_compare(const struct oat_gpu *gpu, const char *uuid,
					 const struct oat_registers *registers);

#endif
