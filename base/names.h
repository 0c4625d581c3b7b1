/* Numbers byte strings in the order in which they are first seen. */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include "base/memory.h"

struct oat_name {
	const char *text; /* with a NUL after it; it never moves */
	uint32_t size, hash;
};

/* A zeroed one is empty. */
struct oat_names {
	struct oat_arena arena;
	OAT_ARRAY(struct oat_name) list;
	uint32_t *slots; /* places in `list`, plus 1 */
	size_t slot_count;
	uint64_t seed; /* an address, which no file can know, so that none can be made to collide */
};

/* Gives the number of a string, which is list.count before the call if it is new. False without memory. */
bool oat_names_add(struct oat_names *names, const void *bytes, size_t size, size_t *number);
bool oat_names_find(const struct oat_names *names, const void *bytes, size_t size, size_t *number);
void oat_names_free(struct oat_names *names);

#endif
