/* Shader dumps, maps and listings. A NUL parts one file from the next, so that maps and listings meet. */
#include "format/shaders.h"
#include "tests/fuzz/fuzz.h"

static void check(const struct oat_shaders *shaders)
{
	for (const struct oat_shader *shader = shaders->list.items; shader != shaders->list.items + shaders->list.count;
	     shader++) {
		REQUIRE(!shader->is_unplaced && strlen(shader->name) <= OAT_MAX_SHADER_TEXT);
		REQUIRE(shader->first + shader->count <= shaders->instructions.count);
		for (size_t i = 0; i < shader->count; i++) {
			const struct oat_instruction *instruction = &shaders->instructions.items[shader->first + i];

			REQUIRE(instruction->offset < shader->size);
			REQUIRE(!i || instruction[-1].offset < instruction->offset);
			REQUIRE(strlen(instruction->text) <= OAT_MAX_SHADER_TEXT);
		}
	}
}

static bool parse(struct oat_shaders *shaders, const uint8_t *bytes, size_t size)
{
	struct oatrace_error err = { 0 };
	char *copy = malloc(size + !size);

	REQUIRE(copy);
	enum oatrace_status status = oat_shaders_parse(shaders, "dumps/kernel.asm", memcpy(copy, bytes, size), size,
						       &(struct oatrace_notes){ 0 }, &err);

	free(copy);
	return status == OATRACE_END || fuzz_succeeded(status, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	size_t first = strnlen((const char *)bytes, size);
	struct oat_shaders shaders = { 0 };
	struct oatrace_error err = { 0 };

	if (parse(&shaders, bytes, first) && (first == size || parse(&shaders, bytes + first + 1, size - first - 1)) &&
	    fuzz_succeeded(oat_shaders_link(&shaders, &(struct oatrace_notes){ 0 }, &err), &err) && shaders.list.count)
		check(&shaders);
	oat_shaders_free(&shaders);
	return 0;
}
