/* Where each field of an OA report lies. */
#ifndef ENGINE_LAYOUT_H
#define ENGINE_LAYOUT_H

#include "base/base.h"

enum {
	OAT_MAX_REPORT = 1024,		     /* bytes */
	OAT_MAX_FIELDS = OAT_MAX_REPORT / 4, /* every field has a 32-bit word of its own */
	OAT_MAX_RAW = 128,		     /* raw counters of a report, plus the registers that a query adds */
	OAT_TIME = 0,			     /* the timestamp is always the first counter */
};

/* A field is a 32-bit word at byte `low`, continued by `high_bytes` (0, 1 or 4) at byte `high`. */
struct oat_field {
	char name[16]; /* a raw counter's name, "REPORT_ID", "CONTEXT_ID", or "" for bytes without a meaning */
	uint16_t low, high;
	uint8_t high_bytes;
	uint8_t bits; /* those that count; 32 or more */
	bool per_eu;  /* summed over EUs, so it can advance by much more than one per clock */
};

/* The fields cover every byte of the report exactly once, counters first. */
struct oat_layout {
	char name[48];
	uint32_t size;
	uint32_t counter_count, field_count;
	struct oat_field fields[OAT_MAX_FIELDS];
};

enum oat_layout_id {
	OAT_LAYOUT_NONE,
	OAT_LAYOUT_A45,
	OAT_LAYOUT_A32U40,
	OAT_LAYOUT_OAR_A32U40,
	OAT_LAYOUT_A24U40,
	OAT_LAYOUT_MPEC8U64,
	OAT_LAYOUT_MPEC8U32,
	OAT_LAYOUT_PEC64U64,
	OAT_LAYOUT_COUNT
};

/* What a layout is called outside oatrace. 0 means that it has no such number. */
struct oat_layout_names {
	const char *name;
	uint32_t i915_format, xe_format, igt_xe_format;
};

const struct oat_layout_names *oat_layout_names(enum oat_layout_id id);
enum oat_layout_id oat_layout_named(const char *name);
void oat_layout_resolve(enum oat_layout_id id, struct oat_layout *layout);

/* False unless the layout keeps the promises above. For layouts that come from a file. */
bool oat_layout_is_sound(const struct oat_layout *layout);

/* The index of a field, in any letter case, or -1. */
int oat_layout_find(const struct oat_layout *layout, const char *name);

/* Every stored bit of a field; mask it with field->bits before comparing. */
static inline uint64_t oat_field_read(const struct oat_field *field, const uint8_t *report)
{
	uint64_t high = field->high_bytes == 4 ? oat_load32(report + field->high)
			: field->high_bytes    ? report[field->high]
					       : 0;

	return high << 32 | oat_load32(report + field->low);
}

static inline void oat_field_write(const struct oat_field *field, uint8_t *report, uint64_t value)
{
	memcpy(report + field->low, &value, 4);
	if (field->high_bytes == 4)
		memcpy(report + field->high, (const uint8_t *)&value + 4, 4);
	else if (field->high_bytes)
		report[field->high] = (uint8_t)(value >> 32);
}

/* Counters run freely and wrap, so subtract modulo their width. */
static inline uint64_t oat_field_delta(const struct oat_field *field, const uint8_t *before, const uint8_t *after)
{
	return (oat_field_read(field, after) - oat_field_read(field, before)) & oat_mask(field->bits);
}

#endif
