/* Minimum set cover: the fewest sets that hold every element between them. */
#ifndef FORMAT_COVER_H
#define FORMAT_COVER_H

#include "base/memory.h"

/* Sets are numbered from 0, the most preferred first. */
struct oat_cover_element {
	uint32_t *sets; /* those that hold it, in rising order; at least one */
	size_t count;
};

/*
 * Marks the sets in `chosen`, which starts all false. The search is exact, but gives up after a fixed amount of work
 * with the best cover so far, and then clears *is_fewest. The result is the same on every machine.
 */
enum oatrace_status oat_cover(const struct oat_cover_element *elements, size_t element_count, size_t set_count,
			      bool *chosen, bool *is_fewest, struct oatrace_error *err);

#endif
