#include "base/names.h"

#include <stdlib.h>
#include <xxhash.h>

static uint32_t hash_of(const struct oat_names *names, const void *bytes, size_t size)
{
	return (uint32_t)XXH3_64bits_withSeed(bytes, size, names->seed);
}

static uint32_t *slot_of(const struct oat_names *names, const void *bytes, size_t size, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		uint32_t *slot = &names->slots[at & (names->slot_count - 1)];
		const struct oat_name *name = *slot ? &names->list.items[*slot - 1] : NULL;

		if (!name || (name->hash == hash && name->size == size && !memcmp(name->text, bytes, size)))
			return slot;
	}
}

static bool grow(struct oat_names *names)
{
	size_t count = OAT_MAX(2 * names->slot_count, (size_t)64);
	uint32_t *slots = count < UINT32_MAX ? calloc(count, sizeof *slots) : NULL;

	if (!slots)
		return false;
	names->seed = names->slots ? names->seed : (uintptr_t)slots;
	free(names->slots);
	names->slots = slots;
	names->slot_count = count;
	for (uint32_t i = 0; i < names->list.count; i++) {
		const struct oat_name *name = &names->list.items[i];

		*slot_of(names, name->text, name->size, name->hash) = i + 1;
	}
	return true;
}

bool oat_names_find(const struct oat_names *names, const void *bytes, size_t size, size_t *number)
{
	uint32_t found = names->slots ? *slot_of(names, bytes, size, hash_of(names, bytes, size)) : 0;

	*number = (size_t)found - 1;
	return found;
}

bool oat_names_add(struct oat_names *names, const void *bytes, size_t size, size_t *number)
{
	if (size > UINT32_MAX || ((!names->slots || 2 * names->list.count > names->slot_count) && !grow(names)))
		return false;
	uint32_t hash = hash_of(names, bytes, size);
	uint32_t *slot = slot_of(names, bytes, size, hash);

	if (!*slot) {
		char *text = oat_arena_array(&names->arena, size + 1, 1);

		if (!text ||
		    !OAT_PUSH(names->list, (struct oat_name){ memcpy(text, bytes, size), (uint32_t)size, hash }))
			return false;
		*slot = (uint32_t)names->list.count;
	}
	*number = *slot - 1;
	return true;
}

void oat_names_free(struct oat_names *names)
{
	oat_arena_free(&names->arena);
	free(names->list.items);
	free(names->slots);
	*names = (struct oat_names){ 0 };
}
