#include "engine/model.h"

#include <stdlib.h>

/* Assumed where a file does not say; no Intel GPU has more. */
#define FASTEST_CLOCK_HZ UINT64_C(3200000000)
enum { MOST_EUS = 1024 };

void oat_metadata_init(struct oat_metadata *metadata)
{
	*metadata = (struct oat_metadata){
		.tool = "oatrace " OATRACE_VERSION, .kernel = "", .program = "", .imported_from = ""
	};
}

void oat_metadata_free(struct oat_metadata *metadata)
{
	free(metadata->devices.items);
	free(metadata->streams.items);
	oat_arena_free(&metadata->arena);
	oat_metadata_init(metadata);
}

struct oat_device *oat_metadata_add_device(struct oat_metadata *metadata)
{
	struct oat_device *device = OAT_NEW(&metadata->arena, struct oat_device, 1);

	if (!device || !OAT_PUSH(metadata->devices, device))
		return NULL;
	device->name = device->platform = device->pci_address = "";
	return device;
}

struct oat_stream *oat_metadata_add_stream(struct oat_metadata *metadata)
{
	struct oat_stream *stream = OAT_NEW(&metadata->arena, struct oat_stream, 1);

	if (!stream || !OAT_PUSH(metadata->streams, stream))
		return NULL;
	stream->unit = stream->wanted = "";
	stream->set = (struct oat_metric_set){ .symbol = "", .name = "", .guid = "", .source = "" };
	return stream;
}

uint32_t oat_topology_eus(const struct oat_topology *topology)
{
	uint32_t eus = 0;

	for (size_t core = 0; core < OAT_MAX_CORES; core++)
		eus += (uint32_t)__builtin_popcount(topology->eu_masks[core]);
	return eus;
}

uint32_t oat_topology_cores(const struct oat_topology *topology)
{
	uint32_t cores = 0;

	for (size_t core = 0; core < OAT_MAX_CORES; core++)
		cores += topology->eu_masks[core] != 0;
	return cores;
}

bool oat_topology_fits(uint32_t slices, uint32_t cores_per_slice, uint32_t eus_per_core)
{
	return (uint64_t)OAT_MAX(slices, 1u) * OAT_MAX(cores_per_slice, 1u) <= OAT_MAX_CORES && eus_per_core <= 32;
}

/* IGT's xe recorder announces slices for which it writes no data, so bits past the end are clear. */
static bool mask_bit(const uint8_t *masks, size_t size, size_t offset, size_t bit)
{
	return offset + bit / 8 < size && masks[offset + bit / 8] >> bit % 8 & 1;
}

bool oat_topology_parse(struct oat_topology *topology, const uint8_t *bytes, size_t size)
{
	enum { HEAD = 16 };

	if (size < HEAD)
		return false;
	uint32_t slices = oat_load16(bytes + 2), cores = oat_load16(bytes + 4), eus = oat_load16(bytes + 6);
	size_t core_offset = oat_load16(bytes + 8), core_stride = oat_load16(bytes + 10);
	size_t eu_offset = oat_load16(bytes + 12), eu_stride = oat_load16(bytes + 14);

	if (!oat_topology_fits(slices, cores, eus))
		return false;
	topology->slices = slices;
	topology->cores_per_slice = cores;
	topology->eus_per_core = eus;
	memset(topology->eu_masks, 0, sizeof topology->eu_masks);
	bytes += HEAD;
	size -= HEAD;
	for (size_t at = 0; cores && at < slices * cores; at++) {
		if (!mask_bit(bytes, size, 0, at / cores) ||
		    !mask_bit(bytes, size, core_offset + at / cores * core_stride, at % cores))
			continue;
		for (uint32_t eu = 0; eu < eus; eu++)
			topology->eu_masks[at] |= (uint32_t)mask_bit(bytes, size, eu_offset + at * eu_stride, eu) << eu;
	}
	return true;
}

/*
 * A delta is exact only while its counter advances by less than its whole range. An EU aggregate gains at most 2 per
 * EU per clock, which is Mesa's bound, and any other counter 1. The timestamp must stay within half of its range, or
 * forwards could not be told from backwards.
 */
uint64_t oat_longest_interval(const struct oat_stream *stream, const struct oat_device *device)
{
	const struct oat_layout *layout = &stream->layout;
	uint64_t eus = oat_topology_eus(&device->topology), hz = device->max_hz ? device->max_hz : FASTEST_CLOCK_HZ;
	uint64_t longest = oat_mask(layout->fields[OAT_TIME].bits) / 2;

	for (uint32_t i = OAT_TIME + 1; i < layout->counter_count; i++) {
		const struct oat_field *field = &layout->fields[i];
		uint64_t clocks = oat_mask(field->bits) / (field->per_eu ? 2 * (eus ? eus : MOST_EUS) : 1);

		longest = OAT_MIN(longest, oat_scale(clocks, stream->oa_hz, hz));
	}
	return longest;
}
