#include "format/shaders.h"

#include <stdlib.h>

#include "base/names.h"

void oat_shaders_free(struct oat_shaders *shaders)
{
	oat_arena_free(&shaders->arena);
	free(shaders->list.items);
	free(shaders->instructions.items);
	*shaders = (struct oat_shaders){ 0 };
}

static enum oatrace_status too_many(int limit, const char *what, struct oatrace_error *err)
{
	return oat_fail(err, OATRACE_ERR_LIMIT, "there are more than %d %s; give only the dumps of one run", limit,
			what);
}

enum oatrace_status oat_check_instruction_count(size_t count, struct oatrace_error *err)
{
	return count > OAT_MAX_INSTRUCTIONS ? too_many(OAT_MAX_INSTRUCTIONS, "instructions", err) : OATRACE_OK;
}

enum oatrace_status oat_shaders_add(struct oat_shaders *shaders, struct oat_shader shader, struct oatrace_error *err)
{
	if (shaders->list.count == OAT_MAX_SHADERS)
		return too_many(OAT_MAX_SHADERS, "shaders", err);
	shader.first = shaders->instructions.count;
	return shader.name && shader.source && OAT_PUSH(shaders->list, shader) ? OATRACE_OK : oat_no_memory(err);
}

enum oatrace_status oat_shaders_add_instruction(struct oat_shaders *shaders, struct oat_instruction instruction,
						struct oatrace_error *err)
{
	OAT_TRY(oat_check_instruction_count(shaders->instructions.count + 1, err));
	if (!instruction.text || !OAT_PUSH(shaders->instructions, instruction))
		return oat_no_memory(err);
	shaders->list.items[shaders->list.count - 1].count++;
	return OATRACE_OK;
}

/* The listings of one name. */
struct listing {
	struct oat_shader shader;
	bool is_ambiguous, is_used;
};

struct linker {
	struct oat_names names;
	OAT_ARRAY(struct listing) listings; /* by name */
};

static bool take_listings(struct linker *linker, struct oat_shaders *shaders)
{
	size_t kept = 0, name;

	for (size_t i = 0; i < shaders->list.count; i++) {
		struct oat_shader shader = shaders->list.items[i];

		if (!shader.is_unplaced) {
			shaders->list.items[kept++] = shader;
			continue;
		}
		if (!oat_names_add(&linker->names, shader.name, strlen(shader.name), &name) ||
		    (name == linker->listings.count &&
		     !OAT_PUSH(linker->listings, (struct listing){ .shader = shader })))
			return false;
		struct listing *listing = &linker->listings.items[name];

		listing->is_ambiguous |= listing->shader.size != shader.size || listing->shader.count != shader.count;
	}
	shaders->list.count = kept;
	return true;
}

static enum oatrace_status link_listings(struct linker *linker, struct oat_shaders *shaders,
					 const struct oatrace_notes *notes, struct oatrace_error *err)
{
	size_t name, instructions = 0, unused = 0;

	if (!take_listings(linker, shaders))
		return oat_no_memory(err);
	for (size_t i = 0; linker->listings.count && i < shaders->list.count; i++) {
		struct oat_shader *shader = &shaders->list.items[i];

		if (shader->count || !oat_names_find(&linker->names, shader->name, strlen(shader->name), &name))
			continue;
		struct listing *listing = &linker->listings.items[name];

		if (listing->is_ambiguous && !listing->is_used)
			oat_note(notes,
				 "different listings are called %s, so none is shown; keep only the one that ran",
				 shader->name);
		listing->is_used = true;
		if (listing->is_ambiguous)
			continue;
		shader->source = listing->shader.source;
		shader->first = listing->shader.first;
		while (shader->count < listing->shader.count &&
		       shaders->instructions.items[shader->first + shader->count].offset < shader->size)
			shader->count++;
		instructions += shader->count;
		OAT_TRY(oat_check_instruction_count(instructions, err));
	}
	for (size_t i = 0; i < linker->listings.count; i++)
		unused += !linker->listings.items[i].is_used;
	if (unused)
		oat_note(notes, "no map gives the address of %zu IGC listing%s; put a map with their names beside them",
			 unused, unused == 1 ? "" : "s");
	return OATRACE_OK;
}

enum oatrace_status oat_shaders_link(struct oat_shaders *shaders, const struct oatrace_notes *notes,
				     struct oatrace_error *err)
{
	struct linker linker = { 0 };
	enum oatrace_status status = link_listings(&linker, shaders, notes, err);

	oat_names_free(&linker.names);
	free(linker.listings.items);
	return status;
}
