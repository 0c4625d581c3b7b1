#include "engine/counters.h"

#include <strings.h>

#include "engine/variables.h"

/* What each generation calls the same thing, oldest first and ending with NULL. */
static const char *const roles[][5] = {
	{ "GpuBusy", "GPU_BUSY" },
	{ "EuActive", "EU_ACTIVE_CYCLES", "XveActive", "XVE_ACTIVE" },
	{ "EuStall", "EU_STALL_CYCLES", "XveStall", "XVE_STALL" },
	{ "EuThreadOccupancy", "EU_THREADS_OCCUPANCY_ALL", "XveThreadOccupancy", "XVE_THREADS_OCCUPANCY_ALL" },
	{ "GtiReadThroughput", "GPU_MEMORY_BYTE_READ" },
	{ "GtiWriteThroughput", "GPU_MEMORY_BYTE_WRITE" },
	{ "RasterizedPixels", "RASTERIZER_SAMPLE_OUTPUT" },
	{ "SamplesKilledInPs", "SHADER_PIX_KILL" },
	{ "SamplesWritten", "PIXEL_WRITE" },
	{ "SamplesBlended", "PIXEL_BLEND" },
	{ "SlmBytesRead", "SLM_BYTE_READ" },
	{ "SlmBytesWritten", "SLM_BYTE_WRITE" },
	/* These answer the same question in other units: Xe2 counts events where its elders gave percentages. */
	{ "SamplersBusy", "SAMPLER_TEXTURE_CACHE_ACCESS" },
	{ "SamplerBottleneck", "SAMPLER_TEXTURE_CACHE_MISS" },
};

enum oatrace_status oat_stream_resolve(struct oat_arena *arena, struct oat_stream *stream,
				       const struct oat_device *device, const struct oat_platform *platform,
				       enum oat_layout_id layout, struct oatrace_error *err)
{
	oat_layout_resolve(layout, &stream->layout);
	stream->contexts = oat_layout_find(&stream->layout, "CONTEXT_ID") < 0 ? (struct oat_context_rule){ 0 }
									      : platform->contexts;
	stream->longest_interval = oat_longest_interval(stream, device);
	return oat_device_variables(arena, device, platform, stream->oa_hz, &stream->variables, &stream->variable_count,
				    err);
}

/* The role's own spelling of `name`, and in *role all of its names. */
static const char *find_role(const char *name, const char *const **role)
{
	for (size_t i = 0; i < OAT_COUNT(roles); i++) {
		for (const char *const *spelling = *role = roles[i]; *spelling; spelling++) {
			if (!strcasecmp(*spelling, name))
				return *spelling;
		}
	}
	*role = NULL;
	return NULL;
}

const char *const *oat_role_names(const char *name)
{
	const char *const *role;

	find_role(name, &role);
	return role;
}

void oat_suggest_counters(struct oat_suggestions *suggestions, const struct oat_metric_set *set)
{
	for (size_t i = 0; i < set->counter_count; i++) {
		const char *const *role = oat_role_names(set->counters[i].symbol);

		oat_suggest(suggestions, set->counters[i].symbol);
		if (role)
			oat_suggest(suggestions, *role);
	}
}

/* Where two symbols differ only in letter case, the exact one wins. */
static const struct oat_counter *available_counter(const struct oat_stream *stream, const char *name)
{
	const struct oat_counter *found = NULL;

	for (size_t i = 0; i < stream->set.counter_count; i++) {
		const struct oat_counter *counter = &stream->set.counters[i];

		if (!strcasecmp(counter->symbol, name) && (!found || !strcmp(counter->symbol, name)) &&
		    oat_counter_is_available(stream, counter))
			found = counter;
	}
	return found;
}

bool oat_stream_counter(const struct oat_stream *stream, const char *name, struct oat_counter *out)
{
	const struct oat_counter *counter = available_counter(stream, name);
	const char *const *role;

	if (counter) {
		*out = *counter;
		return true;
	}
	for (const char *spelling = find_role(name, &role); role && *role; role++) {
		counter = available_counter(stream, *role);
		if (counter) {
			*out = *counter;
			out->symbol = spelling;
			return true;
		}
	}
	int field = oat_layout_find(&stream->layout, name);

	if (field < 0 || (uint32_t)field >= stream->layout.counter_count)
		return false;
	*out = oat_raw_counter(&stream->layout, (uint32_t)field);
	return true;
}

struct oat_counter oat_raw_counter(const struct oat_layout *layout, uint32_t index)
{
	const char *name = layout->fields[index].name;
	bool is_time = index == OAT_TIME, is_clock = !strcmp(name, "GPU_CLOCK");

	return (struct oat_counter){
		.symbol = name,
		.name = name,
		.description = is_time	  ? "Ticks of the reports' timestamp."
			       : is_clock ? "Cycles of the GPU clock."
					  : "A raw counter, whose meaning depends on the metric set.",
		.group = "Raw",
		.units = is_time    ? "ticks"
			 : is_clock ? "cycles"
				    : "events",
		.semantic = "event",
		.equation = "",
		.max_equation = "",
		.availability = "",
		.low_watermark = "",
		.high_watermark = "",
	};
}

bool oat_scope_has_counter(const struct oat_scope *scope, const struct oat_counter *counter)
{
	bool holds = false;

	/* A condition that cannot be evaluated hides nothing. */
	return oat_condition_holds(scope, counter->availability, &holds, NULL) != OATRACE_OK || holds;
}

bool oat_counter_is_available(const struct oat_stream *stream, const struct oat_counter *counter)
{
	struct oat_scope scope = oat_stream_scope(stream);

	return oat_scope_has_counter(&scope, counter);
}
