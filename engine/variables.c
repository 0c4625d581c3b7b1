#include "engine/variables.h"

#include <ctype.h>

enum fact {
	QUERY_MODE,
	TIMESTAMP_HZ,
	MIN_HZ,
	MAX_HZ,
	REVISION,
	THREADS_PER_EU,
	EUS,
	EUS_PER_CORE,
	CORES,
	CORES_OF_4_SLICES,
	SLICES,
	SLICE_MASK,
	SUBSLICE_MASK,
	CORE_MASK,
	GEOMETRY_PIPES,
	PIXEL_PIPES,
	L3_BANKS,
	L3_NODES,
	MEMORY_QUEUES,
	COPY_ENGINES,
	COMPUTE_ENGINES,
	FACT_COUNT
};

/* Each generation of Intel's files has renamed them. A list ends with NULL. */
static const char *const names[FACT_COUNT][5] = {
	[QUERY_MODE] = { "QueryMode" },
	[TIMESTAMP_HZ] = { "GpuTimestampFrequency" },
	[MIN_HZ] = { "GpuMinFrequency" },
	[MAX_HZ] = { "GpuMaxFrequency" },
	[REVISION] = { "SkuRevisionId" },
	[THREADS_PER_EU] = { "EuThreadsCount", "VectorEngineThreadsCount" },
	[EUS] = { "EuCoresTotalCount", "VectorEngineTotalCount" },
	[EUS_PER_CORE] = { "VectorEnginePerXeCoreCount" },
	[CORES] = { "EuSubslicesTotalCount", "EuDualSubslicesTotalCount", "XeCoreTotalCount" },
	[CORES_OF_4_SLICES] = { "EuDualSubslicesSlice0123Count" },
	[SLICES] = { "EuSlicesTotalCount", "SliceTotalCount" },
	[SLICE_MASK] = { "SliceMask", "GtSliceMask" },
	[SUBSLICE_MASK] = { "SubsliceMask", "DualSubsliceMask", "GtSubsliceMask", "GtDualSubsliceMask" },
	[CORE_MASK] = { "XeCoreMask", "GtXeCoreMask" },
	[GEOMETRY_PIPES] = { "GeometryPipeTotalCount" },
	[PIXEL_PIPES] = { "DepthPipeTotalCount", "ColorPipeTotalCount" },
	[L3_BANKS] = { "L3BankTotalCount", "L3BankMaxCount" },
	[L3_NODES] = { "L3NodeTotalCount" },
	[MEMORY_QUEUES] = { "SqidiTotalCount" },
	[COPY_ENGINES] = { "CopyEngineTotalCount" },
	[COMPUTE_ENGINES] = { "ComputeEngineTotalCount" },
};

/* Each %u is a slice or core number. */
#define SLICE_NAME "GtSlice%u"
#define CORE_NAME "GtXeCore%u"
#define SLICE_CORE_NAME "GtSlice%uXeCore%u"
#define SLICE_SUBSLICE_NAME "GtSlice%uDualSubslice%u"

enum { BANKS_PER_NODE = 4, NODES_PER_COPY_ENGINE = 2, PIXEL_PIPES_PER_SLICE = 2, CORES_SHARING_ONE_PIPE = 2 };

static uint64_t bit(uint64_t index)
{
	return index < 64 ? UINT64_C(1) << index : 0;
}

/* How many groups of `width` bits have any bit set. */
static uint64_t count_groups(uint64_t mask, unsigned width)
{
	uint64_t groups = 0;

	for (; mask; mask >>= width)
		groups += (mask & oat_mask(width)) != 0;
	return groups;
}

/* How far apart the slices lie in topology->eu_masks. */
static uint32_t slice_stride(const struct oat_topology *topology, const struct oat_shape *shape)
{
	return shape->is_flat ? shape->cores_per_slice : OAT_MAX(topology->cores_per_slice, 1u);
}

static void count_cores(const struct oat_topology *topology, const struct oat_shape *shape, uint64_t *facts)
{
	uint32_t stride = slice_stride(topology, shape), widest = 0;

	for (uint32_t at = 0; at < OAT_MAX_CORES; at++) {
		uint32_t slice = at / stride, core = at % stride;

		if (!topology->eu_masks[at])
			continue;
		facts[SLICE_MASK] |= bit(slice);
		facts[SUBSLICE_MASK] |= bit(slice * shape->mask_stride + core);
		facts[CORE_MASK] |= bit(slice * shape->cores_per_slice + core);
		facts[CORES_OF_4_SLICES] += slice < 4;
		widest = OAT_MAX(widest, core + 1);
	}
	facts[SLICES] = count_groups(facts[SLICE_MASK], 1);
	facts[GEOMETRY_PIPES] = widest <= CORES_SHARING_ONE_PIPE ? 1 : facts[SLICES];
	facts[PIXEL_PIPES] = widest <= CORES_SHARING_ONE_PIPE ? 1 : facts[SLICES] * PIXEL_PIPES_PER_SLICE;
}

static void count_memory(const struct oat_device *device, uint64_t *facts)
{
	const struct oat_product *product = oat_product_of(device->pci_id, 0);
	uint64_t banks = device->topology.l3_bank_mask;

	facts[L3_BANKS] = count_groups(banks, 1);
	facts[L3_NODES] = count_groups(banks, BANKS_PER_NODE);
	/* Intel's equations mean the copy hardware behind the nodes, of which the kernel exposes only some. */
	facts[COPY_ENGINES] = count_groups(banks, BANKS_PER_NODE * NODES_PER_COPY_ENGINE);
	facts[MEMORY_QUEUES] = product && product->memory_queues ? product->memory_queues : facts[L3_NODES];
}

/* Appends whether each slice and core that the platform can have is there. A name is NULL without memory. */
static struct oat_variable *list_cores(struct oat_arena *arena, const struct oat_topology *topology,
				       const struct oat_shape *shape, uint64_t slice_mask, struct oat_variable *next)
{
	uint32_t stride = slice_stride(topology, shape);

	for (uint32_t slice = 0; slice < shape->slices; slice++) {
		*next++ = (struct oat_variable){ oat_arena_printf(arena, SLICE_NAME, slice), slice_mask >> slice & 1 };
		for (uint32_t core = 0; core < shape->cores_per_slice; core++) {
			uint32_t at = slice * stride + core, flat = slice * shape->cores_per_slice + core;
			bool there = core < stride && at < OAT_MAX_CORES && topology->eu_masks[at];

			*next++ = (struct oat_variable){ oat_arena_printf(arena, CORE_NAME, flat), there };
			*next++ = (struct oat_variable){ oat_arena_printf(arena, SLICE_CORE_NAME, slice, core), there };
			*next++ = (struct oat_variable){ oat_arena_printf(arena, SLICE_SUBSLICE_NAME, slice, core),
							 there };
		}
	}
	return next;
}

enum oatrace_status oat_device_variables(struct oat_arena *arena, const struct oat_device *device,
					 const struct oat_platform *platform, uint64_t oa_hz,
					 const struct oat_variable **out, size_t *count, struct oatrace_error *err)
{
	const struct oat_topology *topology = &device->topology;
	const struct oat_shape *shape = &platform->shape;
	size_t most = FACT_COUNT * OAT_COUNT(names[0]) + shape->slices * (1 + 3 * shape->cores_per_slice);
	struct oat_variable *variables = OAT_NEW(arena, struct oat_variable, most), *next = variables;
	uint64_t facts[FACT_COUNT] = {
		[TIMESTAMP_HZ] = oa_hz,
		[MIN_HZ] = device->min_hz,
		[MAX_HZ] = device->max_hz,
		[REVISION] = device->revision,
		[THREADS_PER_EU] = *device->platform ? platform->threads_per_eu : 0,
		[EUS] = oat_topology_eus(topology),
		[CORES] = oat_topology_cores(topology),
		[COMPUTE_ENGINES] = topology->compute_engines,
	};
	bool has_shape = *device->platform && facts[CORES];

	if (!variables)
		return oat_no_memory(err);
	if (has_shape) {
		facts[EUS_PER_CORE] = (facts[EUS] + facts[CORES] - 1) / facts[CORES];
		count_cores(topology, shape, facts);
	}
	count_memory(device, facts);
	for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
		/* Of any other fact, 0 means that it is not known. */
		bool may_be_zero = fact == QUERY_MODE || (fact == REVISION && device->pci_id) ||
				   (fact == CORES_OF_4_SLICES && has_shape);

		for (const char *const *name = names[fact]; *name && (facts[fact] || may_be_zero); name++)
			*next++ = (struct oat_variable){ *name, facts[fact] };
	}
	if (has_shape)
		next = list_cores(arena, topology, shape, facts[SLICE_MASK], next);
	*out = variables;
	*count = (size_t)(next - variables);
	while (next-- > variables) {
		if (!next->name)
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

/* Numbers have one or two digits. */
static bool fits_pattern(const char *name, const char *pattern)
{
	for (; *pattern; pattern++, name++) {
		if (*pattern == '%' && isdigit((uint8_t)*name)) {
			name += *name != '0' && isdigit((uint8_t)name[1]);
			pattern++;
		} else if (*pattern == '%' || *pattern != *name) {
			return false;
		}
	}
	return !*name;
}

bool oat_is_variable(const char *name)
{
	for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
		for (const char *const *known = names[fact]; *known; known++) {
			if (!strcmp(*known, name))
				return true;
		}
	}
	return fits_pattern(name, SLICE_NAME) || fits_pattern(name, CORE_NAME) || fits_pattern(name, SLICE_CORE_NAME) ||
	       fits_pattern(name, SLICE_SUBSLICE_NAME);
}

void oat_suggest_variables(struct oat_suggestions *suggestions)
{
	for (enum fact fact = 0; fact < FACT_COUNT; fact++) {
		for (const char *const *name = names[fact]; *name; name++)
			oat_suggest(suggestions, *name);
	}
}
