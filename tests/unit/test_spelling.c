/* Numbers, times, sizes and untrusted text, in and out. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analyzer/cells.h"
#include "analyzer/digits.h"
#include "base/text.h"
#include "tests/unit/support.h"

TEST(integers_are_spelled_as_printf_spells_them)
{
	uint64_t seed = 1, power = 1;

	for (int trial = 0; trial < 200000; trial++) {
		uint64_t value =
			trial < 60 ? power + (uint64_t)(trial % 3) - 1 : test_random(&seed) >> test_random(&seed) % 64;
		char ours[OAT_NUMBER_ROOM + 1], theirs[32];

		*oat_put_integer(ours, value) = '\0';
		snprintf(theirs, sizeof theirs, "%" PRIu64, value);
		assert_string_equal(ours, theirs);
		power *= trial % 3 == 2 ? 10 : 1;
	}
}

TEST(reals_read_back_within_a_millionth)
{
	uint64_t seed = 1;
	char text[OAT_CELL_ROOM];

	for (int trial = 0; trial < 200000; trial++) {
		double value = ldexp((double)(int64_t)test_random(&seed),
				     (int)(test_random(&seed) % (trial % 100 ? 100 : 1000)) - 90);

		*oat_put_real(text, value) = '\0';
		assert_true(fabs(strtod(text, NULL) - value) <= 0.6e-6 * fmax(1, fabs(value) / 1e5));
		assert_non_null(strpbrk(text, ".e"));
	}
	static const struct {
		double value;
		const char *text;
	} cases[] = { { 0, "0.0" },	{ -1e-9, "0.0" },      { 100, "100.0" }, { 99.9999996, "100.0" },
		      { -2.5, "-2.5" }, { 0.00012, "0.00012" } };

	for (size_t i = 0; i < OAT_COUNT(cases); i++) {
		*oat_put_real(text, cases[i].value) = '\0';
		assert_string_equal(text, cases[i].text);
	}
}

static void assert_spelled(void (*spell)(struct oat_buffer *, const char *), const char *text, const char *expected)
{
	struct oat_buffer buffer = { 0 };

	spell(&buffer, text);
	assert_string_equal(oat_buffer_string(&buffer), expected);
	oat_buffer_free(&buffer);
}

static void spell_visibly(struct oat_buffer *buffer, const char *text)
{
	oat_buffer_visible(buffer, text);
}

TEST(text_stays_text_in_every_format)
{
	assert_spelled(oat_buffer_csv_text, "a \"b\", c", "\"a \"\"b\"\", c\"");
	assert_spelled(oat_buffer_csv_text, "=1+1", "'=1+1");
	assert_spelled(oat_buffer_csv_text, " @sum", "' @sum");
	assert_spelled(oat_buffer_csv_text, "x;=1", "\"x;=1\"");
	assert_spelled(oat_buffer_csv_text, "caf\xc3\xa9\x1b\xff", "caf\xc3\xa9\\x1b\\xff");
	assert_spelled(oat_buffer_json_text, "</a>\"\\\n\xc2\x9b\xed\xa0\x80",
		       "\"\\u003c/a>\\\"\\\\\\u000a\\u009b\\ufffd\\ufffd\\ufffd\"");
	assert_spelled(spell_visibly, "\x1b[2J\xc2\x9b\xc0\xaf\xe2\x82\xac",
		       "\\x1b[2J\\xc2\\x9b\\xc0\\xaf\xe2\x82\xac");
}

TEST(times_and_sizes_need_their_units)
{
	static const char *const bad[] = {
		"", "5", "s", "-1s", "1.2.3s", "1 parsec", "99999999999h", "184467440737095516160ns"
	};
	uint64_t value;

	assert_int_equal(oatrace_parse_time("1.5s", &value, NULL), OATRACE_OK);
	assert_int_equal(value, 1500000000);
	assert_int_equal(oatrace_parse_time("0.000000001999999999999999999999 S", &value, NULL), OATRACE_OK);
	assert_int_equal(value, 1);
	assert_int_equal(oatrace_parse_size("1.5GiB", &value, NULL), OATRACE_OK);
	assert_int_equal(value, 3u << 29);
	for (size_t i = 0; i < OAT_COUNT(bad); i++)
		assert_int_equal(oatrace_parse_time(bad[i], &value, NULL), OATRACE_ERR_ARGUMENT);
	assert_string_equal(oatrace_time_phrase(853333).text, "853.3 us");
	assert_string_equal(oatrace_time_phrase(2050000000).text, "2.05 s");
	assert_string_equal(oatrace_size_phrase(1536).text, "1.5 KiB");
}

TEST(options_of_another_size_work_unless_they_ask_for_more)
{
	struct {
		size_t size, known;
	} ours;
	size_t older[1] = { sizeof older }, newer[3] = { sizeof newer, 7, 0 };

	assert_int_equal(oat_copy_options(&ours, sizeof ours, older, NULL), OATRACE_OK);
	assert_int_equal(ours.known, 0);
	assert_int_equal(oat_copy_options(&ours, sizeof ours, newer, NULL), OATRACE_OK);
	assert_int_equal(ours.known, 7);
	newer[2] = 1;
	assert_int_equal(oat_copy_options(&ours, sizeof ours, newer, NULL), OATRACE_ERR_UNSUPPORTED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(integers_are_spelled_as_printf_spells_them),
		cmocka_unit_test(reals_read_back_within_a_millionth),
		cmocka_unit_test(text_stays_text_in_every_format),
		cmocka_unit_test(times_and_sizes_need_their_units),
		cmocka_unit_test(options_of_another_size_work_unless_they_ask_for_more),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
