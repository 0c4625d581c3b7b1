/* What an EU-stall record holds. A layout is a table row, and a recording carries its own. */
#ifndef ENGINE_STALLS_H
#define ENGINE_STALLS_H

#include "base/memory.h"
#include "oatrace/stalls.h"

enum {
	OAT_STALL_SIZE = 64, /* bytes of a record */
	OAT_STALL_BITS = 8 * OAT_STALL_SIZE,
	OAT_STALL_SHIFT = 3, /* the address field counts in units of 8 bytes */
	OAT_REASONS = 10,
	OAT_REASON_ACTIVE = OAT_REASONS - 1, /* the one that is no stall */
};

struct oat_reason {
	const char *name, *column, *meaning;
};

/* In the order of intel_monitor's columns. */
extern const struct oat_reason oat_reasons[OAT_REASONS];

struct oat_stall_layout {
	char name[16];
	uint32_t address_bits;		  /* from bit 0 */
	uint32_t count_bits[OAT_REASONS]; /* the first of each reason's 8 bits; 0 if there is no such count */
};

/* For a graphics version, times 100, that has EU stalls. */
const struct oat_stall_layout *oat_stall_layout_of(uint32_t version);

/* Whether the fields lie within a record and apart. */
bool oat_stall_layout_is_valid(const struct oat_stall_layout *layout);

/* The records of one GT in one pass. It has no padding, so two can be compared as bytes. */
struct oat_stall_stream {
	uint32_t device, gt, pass;
	uint32_t cycles; /* of the GPU clock, between samples */
	struct oat_stall_layout layout;
};

struct oat_stall_read {
	uint64_t cpu_ns;
	uint32_t count;	 /* of records */
	uint32_t status; /* a mask of enum oatrace_stall_status */
};

struct oat_keyed {
	uint64_t key;
	uint32_t index;
};

/* Sorts by key, keeping the order of equals. `items` has room for twice `count`; the result is in either half. */
struct oat_keyed *oat_sort_keyed(struct oat_keyed *items, size_t count);

#endif
