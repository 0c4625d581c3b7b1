/* Finds the shader and the instruction at each address. Where shaders overlap, it picks none. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/stalls/profile.h"

enum { MOST_NAMED_OVERLAPS = 3 };

/* 0 for a shader that was only dumped twice. */
static int compare_contents(const struct oat_owner *a, const struct oat_owner *b)
{
	if (a->row.address != b->row.address)
		return a->row.address < b->row.address ? -1 : 1;
	if (a->last != b->last)
		return a->last < b->last ? -1 : 1;
	if (a->shader->count != b->shader->count)
		return a->shader->count < b->shader->count ? -1 : 1;
	int order = strcmp(a->name, b->name);

	for (size_t i = 0; !order && i < a->shader->count; i++)
		order = strcmp(a->instructions[i].text, b->instructions[i].text);
	return order;
}

static int compare_owners(const void *left, const void *right)
{
	const struct oat_owner *a = left, *b = right;

	return compare_contents(a, b) ?: (a->shader > b->shader) - (a->shader < b->shader);
}

/* A record holds only the low bits of an address, where a map may give them all. */
static bool list_owners(struct oat_profile *profile)
{
	const struct oat_shaders *shaders = &profile->shaders;
	size_t kept = 0;

	if (!OAT_RESERVE(profile->owners, shaders->list.count + 2))
		return false;
	struct oat_owner *owners = profile->owners.items;

	for (size_t i = 0; i < shaders->list.count; i++) {
		const struct oat_shader *shader = &shaders->list.items[i];
		uint64_t address = shader->address & profile->address_mask;

		owners[i] = (struct oat_owner){ shader->name, shader,
						shader->count ? &shaders->instructions.items[shader->first] : NULL,
						.row.address = address,
						.last = address + OAT_MIN(shader->size - 1, UINT64_MAX - address) };
	}
	qsort(owners, shaders->list.count, sizeof *owners, compare_owners);
	for (size_t i = 0; i < shaders->list.count; i++) {
		if (!kept || compare_contents(&owners[kept - 1], &owners[i]))
			owners[kept++] = owners[i];
	}
	*(profile->unknown = &owners[kept]) = (struct oat_owner){ .name = "(unknown)" };
	*(profile->ambiguous = &owners[kept + 1]) = (struct oat_owner){ .name = "(ambiguous)" };
	profile->owners.count = kept + 2;
	return true;
}

static void note_overlaps(const struct oat_profile *profile)
{
	const struct oatrace_notes *notes = &profile->options.notes;
	const struct oat_owner *longest = profile->owners.items;
	size_t count = 0;

	for (const struct oat_owner *owner = longest + 1; owner < profile->unknown; owner++) {
		if (owner->row.address <= longest->last && count++ < MOST_NAMED_OVERLAPS)
			oat_note(notes,
				 "shaders overlap from 0x%08" PRIx64 " to 0x%08" PRIx64
				 ": %.200s of %.200s, and %.200s of %.200s; samples there go to neither, so give only "
				 "the "
				 "dumps of one process",
				 owner->row.address, OAT_MIN(owner->last, longest->last), longest->name,
				 longest->shader->source, owner->name, owner->shader->source);
		longest = owner->last > longest->last ? owner : longest;
	}
	if (count > MOST_NAMED_OVERLAPS)
		oat_note(notes, "%zu more shaders overlap", count - MOST_NAMED_OVERLAPS);
}

static const struct oat_instruction *instruction_at(const struct oat_owner *owner, uint64_t address)
{
	uint64_t offset = address - owner->row.address;
	size_t at = 0;

	if (!owner->instructions)
		return NULL;
	for (size_t end = owner->shader->count; end - at > 1;) {
		size_t middle = at + (end - at) / 2;

		*(owner->instructions[middle].offset <= offset ? &at : &end) = middle;
	}
	return offset == owner->instructions[at].offset ? &owner->instructions[at] : NULL;
}

enum oatrace_status oat_profile_locate(struct oat_profile *profile, struct oatrace_error *err)
{
	if (!list_owners(profile) || !OAT_RESERVE(profile->sites, profile->sums.rows.count))
		return oat_no_memory(err);
	note_overlaps(profile);

	/* Of the shaders that have begun, the two that end last tell whether none, one or more cover an address. */
	struct oat_owner *next = profile->owners.items, *longest = NULL, *second = NULL;

	for (size_t i = 0; i < profile->sums.rows.count; i++) {
		const struct oat_stall_row *row = &profile->sums.rows.items[i];

		for (; next < profile->unknown && next->row.address <= row->address; next++) {
			if (!longest || next->last > longest->last) {
				second = longest;
				longest = next;
			} else if (!second || next->last > second->last) {
				second = next;
			}
		}
		struct oat_owner *owner = second && second->last >= row->address     ? profile->ambiguous
					  : longest && longest->last >= row->address ? longest
										     : profile->unknown;

		owner->has_rows = true;
		oat_stall_row_add(&owner->row, row);
		oat_stall_row_add(&profile->total, row);
		profile->sites.items[profile->sites.count++] =
			(struct oat_site){ row->address, row, owner, instruction_at(owner, row->address) };
	}
	return OATRACE_OK;
}
