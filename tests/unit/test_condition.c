#include "tests/unit/support.h"

#include "engine/condition.h"

static const struct oatrace_column columns[] = {
	{ .name = "marker", .type = OATRACE_TEXT },
	{ .name = "context", .type = OATRACE_CONTEXT },
	{ .name = "flags", .type = OATRACE_FLAGS },
	{ .name = "Busy", .type = OATRACE_REAL, .unit = "percent" },
	{ .name = "Time", .type = OATRACE_INTEGER, .unit = "ns" },
	{ .name = "Read", .type = OATRACE_INTEGER, .unit = "bytes" },
	{ .name = "Zero", .type = OATRACE_INTEGER, .unit = "events" },
	{ .name = "Lost", .type = OATRACE_REAL, .unit = "percent" },
};

static const struct oatrace_cell now[OAT_COUNT(columns)] = {
	{ .text = "frame", .known = true },
	{ .integer = OATRACE_CONTEXT_NONE, .known = true },
	{ .integer = OATRACE_FLAG_GAP | OATRACE_FLAG_BRIDGED, .known = true },
	{ .real = 55, .known = true },
	{ .integer = 16700000, .known = true },
	{ .integer = 3 << 20, .known = true },
	{ .integer = 0, .known = true },
};

static const struct oatrace_cell before[OAT_COUNT(columns)] = {
	[3] = { .real = 50, .known = true },
	[4] = { .integer = 20000000, .known = true },
	[5] = { .integer = 0, .known = true },
	[6] = { .integer = 0, .known = true },
};

struct example {
	const char *text;
	enum oat_truth truth;
};

static enum oatrace_status prepare(const char *text, bool has_base, struct oat_condition **condition,
				   struct oatrace_error *err)
{
	OAT_TRY(oat_condition_parse(text, condition, err));
	if (has_base)
		oat_condition_allow_changes(*condition);
	return oat_condition_bind(*condition, columns, OAT_COUNT(columns), err);
}

static void try_examples(const struct example *examples, size_t count, const struct oat_changes *changes)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		struct oat_condition *condition;
		struct oatrace_error err;

		if (prepare(example->text, changes != NULL, &condition, &err) != OATRACE_OK)
			fail_msg("%s", err.message);
		else if (oat_condition_test(condition, now, changes) != example->truth)
			fail_msg("'%s' is not %d", example->text, example->truth);
		oat_condition_free(condition);
	}
}

TEST(operators_units_and_keys_mean_what_they_say)
{
	static const struct example examples[] = {
		{ "busy>50", OAT_TRUE },
		{ "Busy >= 55% and Busy <= 55 and Busy == 55 and Busy = 55", OAT_TRUE },
		{ "Busy != 55 || Busy < 55", OAT_FALSE },
		{ "Busy > 50 or Busy > 60 and Busy > 70", OAT_TRUE },
		{ "not (Busy > 50 or Busy > 60)", OAT_FALSE },
		{ "1 + Busy * 2 - 10 / 5 == 109", OAT_TRUE },
		{ "Time == 16.7ms and Time < 1 s and Time > 1.6e7", OAT_TRUE },
		{ "Time >= 0.0167s and Time <= 0.0167s", OAT_TRUE },
		{ "Read == 3M and Read == 3072KiB and Read == 0x300000", OAT_TRUE },
		{ "marker == 'frame' and marker != \"Frame\"", OAT_TRUE },
		{ "context == none and context != 0x80", OAT_TRUE },
		{ "flags == gap and flags != estimate", OAT_TRUE },
		{ "Busy > +50", OAT_TRUE },
	};

	try_examples(examples, OAT_COUNT(examples), NULL);
}

TEST(an_unknown_value_decides_nothing_unless_the_rest_does)
{
	static const struct example examples[] = {
		{ "Lost < 1", OAT_UNDECIDED },
		{ "not Lost < 1", OAT_UNDECIDED },
		{ "Lost != 1", OAT_UNDECIDED },
		{ "Busy / Zero > 1", OAT_UNDECIDED },
		{ "Lost < 1 and Busy > 50", OAT_UNDECIDED },
		{ "Lost < 1 or Busy > 50", OAT_TRUE },
		{ "Lost < 1 and Busy > 60", OAT_FALSE },
	};

	try_examples(examples, OAT_COUNT(examples), NULL);
}

static void measure(void *user, const struct oat_term *side, double *earlier, double *later)
{
	(void)user;
	*earlier = oat_term_value(side, before);
	*later = oat_term_value(side, now);
}

TEST(a_signed_number_is_a_change_where_there_is_a_base)
{
	static const struct example examples[] = {
		{ "Busy > +9%", OAT_TRUE },
		{ "Busy > +10%", OAT_FALSE },
		{ "+9% < Busy", OAT_TRUE },
		{ "Busy > +4 and Busy < +6", OAT_TRUE },
		{ "Busy > 54%", OAT_TRUE },
		{ "Time < -16% and Time == -3.3ms", OAT_TRUE },
		{ "Busy / Time > +31% and Busy / Time < +32%", OAT_TRUE },
		{ "Read > +1000000%", OAT_TRUE },
		{ "Zero > +0%", OAT_FALSE },
		{ "Lost > +5%", OAT_UNDECIDED },
	};

	try_examples(examples, OAT_COUNT(examples), &(struct oat_changes){ measure, NULL });
}

static void assert_refused(const char *text, const char *words)
{
	struct oat_condition *condition;
	struct oatrace_error err = { 0 };

	assert_int_not_equal(prepare(text, false, &condition, &err), OATRACE_OK);
	if (!strstr(err.message, words))
		fail_msg("'%s' lacks '%s'", err.message, words);
	oat_condition_free(condition);
}

TEST(a_fault_is_pointed_at)
{
	assert_refused("", "at the end (column 1)");
	assert_refused("Busy", "expected a comparison");
	assert_refused("Busy >> 5", "column 7");
	assert_refused("Busy > 5 and", "at the end");
	assert_refused("(Busy > 5", "expected ')'");
	assert_refused("1 < Busy < 5", "column 10");
	assert_refused("Bussy > 5", "did you mean Busy");
	assert_refused("Busy > 5ms", "'ms' is not a unit of Busy");
	assert_refused("Busy > 99,9", "column 10");
	assert_refused("marker == 'frame", "never closed");
	assert_refused("Busy > +5%", "column 8 ('+5%'): a signed percentage");
	assert_refused("marker > 5", "in quotes");
}

TEST(length_and_nesting_have_limits)
{
	static char text[OAT_MAX_CONDITION + 2];

	memset(text, '(', OAT_MAX_CONDITION);
	assert_refused(text, "nests more than");
	text[OAT_MAX_CONDITION] = '(';
	assert_refused(text, "longer than");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operators_units_and_keys_mean_what_they_say),
		cmocka_unit_test(an_unknown_value_decides_nothing_unless_the_rest_does),
		cmocka_unit_test(a_signed_number_is_a_change_where_there_is_a_base),
		cmocka_unit_test(a_fault_is_pointed_at),
		cmocka_unit_test(length_and_nesting_have_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
