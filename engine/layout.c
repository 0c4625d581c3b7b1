#include "engine/layout.h"

#include <strings.h>

/* `count` fields side by side. A 40-bit one is split: 32 bits at `low`, the top byte at `high`. */
struct field_run {
	const char *name;
	uint8_t first, count; /* a count of 0 is one field without a number */
	uint8_t stored_bits, bits;
	uint16_t low, high;
	bool per_eu;
};

struct header {
	struct field_run time, clock, id, context;
};

#define WORD(name, at)                                                                                                 \
	{                                                                                                              \
		(name), 0, 0, 32, 32, (at), 0, false                                                                   \
	}
#define LONG(name, bits, at)                                                                                           \
	{                                                                                                              \
		(name), 0, 0, 64, (bits), (at), 0, false                                                               \
	}

static const struct header haswell_header = { .time = WORD("GPU_TIME", 4), .id = WORD("REPORT_ID", 0) };
static const struct header short_header = { WORD("GPU_TIME", 4), WORD("GPU_CLOCK", 12), WORD("REPORT_ID", 0),
					    WORD("CONTEXT_ID", 8) };
static const struct header long_header = { LONG("GPU_TIME", 56, 8), LONG("GPU_CLOCK", 64, 24), WORD("REPORT_ID", 0),
					   WORD("CONTEXT_ID", 16) };
/* Intel's metrics-discovery trusts only 32 bits of a media timestamp, and the counters wrap long before those do. */
static const struct header media_header = { LONG("GPU_TIME", 32, 8), LONG("GPU_CLOCK", 64, 24), WORD("REPORT_ID", 0),
					    WORD("CONTEXT_ID", 16) };

#define U32(bank, first, count, at)                                                                                    \
	{                                                                                                              \
		(bank), (first), (count), 32, 32, (at), 0, false                                                       \
	}
#define U40(first, count)                                                                                              \
	{                                                                                                              \
		"A", (first), (count), 40, 40, 16 + 4 * (first), 160 + (first), true                                   \
	}
#define B8_C8(at) U32("B", 0, 8, (at)), U32("C", 0, 8, (at) + 32)

static const struct {
	struct oat_layout_names names;
	uint32_t size;
	const struct header *header;
	struct field_run runs[10];
} layouts[OAT_LAYOUT_COUNT] = {
	[OAT_LAYOUT_A45] = { { "A45_B8_C8", 5, 0, 0 },
			     256,
			     &haswell_header,
			     { { "A", 0, 45, 32, 32, 12, 0, true }, B8_C8(192) } },
	[OAT_LAYOUT_A32U40] = { { "A32u40_A4u32_B8_C8", 10, 0x500, 4 },
				256,
				&short_header,
				{ U40(0, 32), U32("A", 32, 4, 144), B8_C8(192) } },
	[OAT_LAYOUT_OAR_A32U40] = { { "OAR_A32u40_A4u32_B8_C8", 11, 0x501, 5 },
				    256,
				    &short_header,
				    { U40(0, 32), U32("A", 32, 4, 144), B8_C8(192) } },
	/* A36 and A37 take the places of the top bytes of A0-3 and A24-27. */
	[OAT_LAYOUT_A24U40] = { { "A24u40_A14u32_B8_C8", 12, 0x500, 6 },
				256,
				&short_header,
				{ U32("A", 0, 4, 16), U40(4, 20), U32("A", 24, 4, 112), U40(28, 4),
				  U32("A", 32, 5, 144), U32("A", 37, 1, 184), B8_C8(192) } },
	[OAT_LAYOUT_MPEC8U64] = { { "MPEC8u64_B8_C8", 13, 0x104, 9 },
				  192,
				  &media_header,
				  { { "A", 0, 8, 64, 64, 32, 0, false }, B8_C8(96) } },
	[OAT_LAYOUT_MPEC8U32] = { { "MPEC8u32_B8_C8", 14, 0x204, 10 },
				  128,
				  &media_header,
				  { U32("A", 0, 8, 32), B8_C8(64) } },
	[OAT_LAYOUT_PEC64U64] = { { "PEC64u64", 0, 0x10105, 11 },
				  576,
				  &long_header,
				  { { "PEC", 0, 64, 64, 64, 32, 0, true } } },
};

const struct oat_layout_names *oat_layout_names(enum oat_layout_id id)
{
	return &layouts[id].names;
}

enum oat_layout_id oat_layout_named(const char *name)
{
	for (enum oat_layout_id id = OAT_LAYOUT_NONE + 1; id < OAT_LAYOUT_COUNT; id++) {
		if (!strcmp(layouts[id].names.name, name))
			return id;
	}
	return OAT_LAYOUT_NONE;
}

static void add_run(struct oat_layout *layout, const struct field_run *run)
{
	for (unsigned i = 0; run->name && i < OAT_MAX(run->count, 1u); i++) {
		struct oat_field *field = &layout->fields[layout->field_count++];

		snprintf(field->name, sizeof field->name, run->count ? "%s%u" : "%s", run->name, run->first + i);
		field->low = (uint16_t)(run->low + i * (run->stored_bits == 64 ? 8 : 4));
		field->high_bytes = (uint8_t)(run->stored_bits / 8 - 4);
		field->high = (uint16_t)(field->high_bytes == 4 ? field->low + 4u
					 : field->high_bytes	? run->high + i
								: 0);
		field->bits = run->bits;
		field->per_eu = run->per_eu;
	}
}

static void count_uses(const struct oat_layout *layout, uint16_t uses[OAT_MAX_REPORT])
{
	for (const struct oat_field *field = layout->fields; field < layout->fields + layout->field_count; field++) {
		for (unsigned i = 0; i < 4; i++)
			uses[field->low + i]++;
		for (unsigned i = 0; i < field->high_bytes; i++)
			uses[field->high + i]++;
	}
}

void oat_layout_resolve(enum oat_layout_id id, struct oat_layout *layout)
{
	const struct header *header = layouts[id].header;
	uint16_t uses[OAT_MAX_REPORT] = { 0 };

	*layout = (struct oat_layout){ .size = layouts[id].size };
	snprintf(layout->name, sizeof layout->name, "%s", layouts[id].names.name);
	add_run(layout, &header->time);
	add_run(layout, &header->clock);
	for (size_t i = 0; i < OAT_COUNT(layouts[id].runs); i++)
		add_run(layout, &layouts[id].runs[i]);
	layout->counter_count = layout->field_count;
	add_run(layout, &header->id);
	add_run(layout, &header->context);
	count_uses(layout, uses);
	for (uint32_t at = 0; at < layout->size; at += 4) {
		if (!uses[at])
			add_run(layout, &(struct field_run)WORD("", (uint16_t)at));
	}
}

static bool field_is_sound(const struct oat_field *field, uint32_t size)
{
	bool shaped = field->high_bytes <= 1 || (field->high_bytes == 4 && field->high % 4 == 0);

	return shaped && field->low % 4 == 0 && field->low < size && field->high < size && field->bits >= 32 &&
	       field->bits <= 32 + 8 * field->high_bytes;
}

bool oat_layout_is_sound(const struct oat_layout *layout)
{
	uint16_t uses[OAT_MAX_REPORT] = { 0 };

	if (layout->size > OAT_MAX_REPORT || layout->size % 32 || layout->field_count > OAT_MAX_FIELDS ||
	    layout->counter_count > OAT_MIN(layout->field_count, (uint32_t)OAT_MAX_RAW) || !layout->counter_count ||
	    strcmp(layout->fields[OAT_TIME].name, "GPU_TIME") || layout->fields[OAT_TIME].bits > 56)
		return false;
	for (uint32_t i = 0; i < layout->field_count; i++) {
		if (!field_is_sound(&layout->fields[i], layout->size))
			return false;
	}
	count_uses(layout, uses);
	for (uint32_t i = 0; i < layout->size; i++) {
		if (uses[i] != 1)
			return false;
	}
	return true;
}

int oat_layout_find(const struct oat_layout *layout, const char *name)
{
	for (uint32_t i = 0; *name && i < layout->field_count; i++) {
		if (!strcasecmp(layout->fields[i].name, name))
			return (int)i;
	}
	return -1;
}
