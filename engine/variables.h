/* The facts about a device that metric equations name with a `$`. */
#ifndef ENGINE_VARIABLES_H
#define ENGINE_VARIABLES_H

#include "base/text.h"
#include "engine/platform.h"

/* Those that can be known, in `arena`. A device with a PCI id of 0 stands for any of its platform; oa_hz may be 0. */
enum oatrace_status oat_device_variables(struct oat_arena *arena, const struct oat_device *device,
					 const struct oat_platform *platform, uint64_t oa_hz,
					 const struct oat_variable **out, size_t *count, struct oatrace_error *err);

/* Whether any device could have a variable of this name, given without the `$`. */
bool oat_is_variable(const char *name);
void oat_suggest_variables(struct oat_suggestions *suggestions);

#endif
