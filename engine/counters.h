/* A stream's counters: what their equations can use, and how users name them. */
#ifndef ENGINE_COUNTERS_H
#define ENGINE_COUNTERS_H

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

/* Raw counter `index` of the layout, which must outlive the result. */
struct oat_counter oat_raw_counter(const struct oat_layout *layout, uint32_t index);

/* Whether the device has the counter, by its availability condition. */
bool oat_counter_is_available(const struct oat_stream *stream, const struct oat_counter *counter);

#endif
