/* Stall counts, added up by address. */
#ifndef ENGINE_STALL_SUMS_H
#define ENGINE_STALL_SUMS_H

#include "engine/stalls.h"

enum { OAT_MAX_ADDRESSES = 1 << 20 };

struct oat_stall_row {
	uint64_t address; /* in bytes */
	uint64_t counts[OAT_REASONS];
};

typedef uint32_t oat_stall_counts[OAT_REASONS];

/* The sums of one frame. */
struct oat_stall_part {
	size_t count;
	const uint64_t *addresses; /* ascending */
	oat_stall_counts *counts;
};

/* A zeroed one is empty. */
struct oat_stall_sums {
	OAT_ARRAY(struct oat_stall_row) rows;
	OAT_ARRAY(uint64_t) keys; /* the addresses of the first rows, which are sorted; later rows may repeat */
};

enum oatrace_status oat_stall_sums_add(struct oat_stall_sums *sums, const struct oat_stall_part *part,
				       struct oatrace_error *err);

/* Leaves one row for each address, in their order. */
enum oatrace_status oat_stall_sums_sort(struct oat_stall_sums *sums, struct oatrace_error *err);
void oat_stall_sums_free(struct oat_stall_sums *sums);

void oat_stall_row_add(struct oat_stall_row *sum, const struct oat_stall_row *row);
uint64_t oat_stall_row_sum(const struct oat_stall_row *row);

/* The stall with the largest count; OAT_REASON_ACTIVE only if there is none. */
size_t oat_stall_row_reason(const struct oat_stall_row *row);

#endif
