/* A stream's counters: what their equations can use, and how users name them. */
#ifndef ENGINE_COUNTERS_H
#define ENGINE_COUNTERS_H

#include "base/text.h"
#include "engine/equation.h"
#include "engine/platform.h"

/* Fills in a stream's layout, context rule, longest interval and variables. Its oa_hz must be set. */
enum oatrace_status oat_stream_resolve(struct oat_arena *arena, struct oat_stream *stream,
				       const struct oat_device *device, const struct oat_platform *platform,
				       enum oat_layout_id layout, struct oatrace_error *err);

/*
 * Finds a counter of the set that the device has, or a raw counter, in any letter case. Where the set lacks the name
 * but has a counter in the same role (GPU_BUSY for GpuBusy), *out is that counter under the name that was asked for.
 */
bool oat_stream_counter(const struct oat_stream *stream, const char *name, struct oat_counter *out);

/* Every name of the role that `name` has, in any letter case, then NULL. NULL for a name without a role. */
const char *const *oat_role_names(const char *name);

/* Offers the set's symbols, and the oldest names of their roles. */
void oat_suggest_counters(struct oat_suggestions *suggestions, const struct oat_metric_set *set);

/* Raw counter `index` of the layout, which must outlive the result. */
struct oat_counter oat_raw_counter(const struct oat_layout *layout, uint32_t index);

/* Whether the device has the counter, by its availability condition. */
bool oat_counter_is_available(const struct oat_stream *stream, const struct oat_counter *counter);

/* The same, for a set that no stream has yet. */
bool oat_scope_has_counter(const struct oat_scope *scope, const struct oat_counter *counter);

#endif
