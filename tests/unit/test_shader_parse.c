/* The parsers of dumps, listings and maps, on bytes. */
#include <stdlib.h>

#include "format/shaders.h"
#include "tests/unit/support.h"

#define HEADING "Dumping shader asm for FS SIMD8 (src_hash 0x1):\n"

/* The copy has no NUL after it, so a sanitizer sees any read past the end. */
static enum oatrace_status parse(struct oat_shaders *shaders, const char *text, size_t size)
{
	char *bytes = memcpy(malloc(size + !size), text, size);
	enum oatrace_status status =
		oat_shaders_parse(shaders, "test", bytes, size, &(struct oatrace_notes){ 0 }, NULL);

	free(bytes);
	return status;
}

/* Spells the shaders as "NAME@ADDRESS+SIZE", each followed by " OFFSET:TEXT" for its instructions. */
static void check(const char *text, const char *expected)
{
	struct oat_shaders shaders = { 0 };
	struct oat_buffer found = { 0 };

	assert_int_equal(parse(&shaders, text, strlen(text)), *expected ? OATRACE_OK : OATRACE_END);
	for (size_t i = 0; i < shaders.list.count; i++) {
		const struct oat_shader *shader = &shaders.list.items[i];

		oat_buffer_printf(&found, "%s%s@%llx+%llx", i ? "\n" : "", shader->name,
				  (unsigned long long)shader->address, (unsigned long long)shader->size);
		for (size_t at = shader->first; at < shader->first + shader->count; at++)
			oat_buffer_printf(&found, " %x:%s", shaders.instructions.items[at].offset,
					  shaders.instructions.items[at].text);
	}
	assert_string_equal(oat_buffer_string(&found), expected);
	oat_buffer_free(&found);
	oat_shaders_free(&shaders);
}

TEST(a_shader_ends_with_its_last_instruction_which_may_be_compacted)
{
	check(HEADING "0x40: a;\n0x50: b;", "FS SIMD8 0x1@40+20 0:a 10:b");
	check(HEADING "0x40: a\n0x50: b\n  { compacted }", "FS SIMD8 0x1@40+18 0:a 10:b { compacted }");
}

TEST(log_lines_that_begin_with_an_address_are_not_instructions)
{
	check("0x10: before\n" HEADING
	      "0x7000: stray\n0x40: a;\n0x100: near\n0x50: b;\n0x8: back\n0x60: c;\n0x9000: far",
	      "FS SIMD8 0x1@40+30 0:a 10:b 20:c");
}

TEST(log_lines_within_an_instruction_or_after_the_last_are_left_out)
{
	check(HEADING "0x40: send\n  at frame 12\n  urb;\n0x50: b;\nBacktrace:\n0x60: main+0x10",
	      "FS SIMD8 0x1@40+20 0:send urb 10:b");
}

TEST(a_dump_with_lines_missing_keeps_the_rest)
{
	check(HEADING "0x40: a;\n0x80: b;\n0x90: c;\n0x200: d;\n" HEADING HEADING "0x1000: e;",
	      "FS SIMD8 0x1@40+1d0 0:a 40:b 50:c 1c0:d\nFS SIMD8 0x1@1000+10 0:e");
}

TEST(a_map_must_be_mostly_entries)
{
	check("# made by hand\nSTART SIZE NAME\nFf0 A two  words\n", "two words@ff0+a");
	check("ffffffffffffffff 1 last\n10000000000000000 1 too long\n", "last@ffffffffffffffff+1");
	check("", "");
	check("10 20\n", "");
	check("one\ntwo\nadd 1 frame\nthree\nfour\n", "");
}

TEST(long_text_is_cut_off)
{
	struct oat_shaders shaders = { 0 };
	char text[3 * OAT_MAX_SHADER_TEXT] = "10 20 ";

	memset(text + strlen(text), 'x', sizeof text - strlen(text));
	assert_int_equal(parse(&shaders, text, sizeof text), OATRACE_OK);
	assert_in_range(strlen(shaders.list.items[0].name), OAT_MAX_SHADER_TEXT - 1, OAT_MAX_SHADER_TEXT);
	oat_shaders_free(&shaders);
}

TEST(any_mixture_of_the_formats_gives_sound_shaders)
{
	static const char *const pieces[] = { HEADING,	     "Dumping shader asm for ",
					      "//.kernel k", "//",
					      "\n",	     "\n",
					      "\r",	     " ",
					      "0x",	     "10",
					      "8",	     "fffffffffffffff8",
					      ":",	     ";",
					      "\"",	     "k",
					      "LABEL1:",     "(src_hash",
					      ")",	     "Compacted",
					      "\n0x20: a",   "\n0x30: b",
					      "\n20 18 k\n" };
	uint64_t seed = 1, instructions = 0;

	for (int round = 0; round < 20000; round++) {
		struct oat_shaders shaders = { 0 };
		struct oat_buffer text = { 0 };

		for (int file = 0; file < 2; file++, text.size = 0) {
			for (uint64_t left = 1 + test_random(&seed) % 16; left; left--)
				oat_buffer_text(&text, pieces[test_random(&seed) % OAT_COUNT(pieces)]);
			assert_in_range(parse(&shaders, text.bytes, text.size), OATRACE_OK, OATRACE_END);
		}
		assert_int_equal(oat_shaders_link(&shaders, &(struct oatrace_notes){ 0 }, NULL), OATRACE_OK);
		for (size_t i = 0; i < shaders.list.count; i++) {
			const struct oat_shader *shader = &shaders.list.items[i];

			assert_true(shader->size && !shader->is_unplaced);
			for (size_t at = 0; at < shader->count; at++, instructions++) {
				const struct oat_instruction *instruction =
					&shaders.instructions.items[shader->first + at];

				assert_true(instruction->offset < shader->size);
				assert_true(at ? instruction->offset > instruction[-1].offset : !instruction->offset);
			}
		}
		oat_buffer_free(&text);
		oat_shaders_free(&shaders);
	}
	assert_true(instructions > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_shader_ends_with_its_last_instruction_which_may_be_compacted),
		cmocka_unit_test(log_lines_that_begin_with_an_address_are_not_instructions),
		cmocka_unit_test(log_lines_within_an_instruction_or_after_the_last_are_left_out),
		cmocka_unit_test(a_dump_with_lines_missing_keeps_the_rest),
		cmocka_unit_test(a_map_must_be_mostly_entries),
		cmocka_unit_test(long_text_is_cut_off),
		cmocka_unit_test(any_mixture_of_the_formats_gives_sound_shaders),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
