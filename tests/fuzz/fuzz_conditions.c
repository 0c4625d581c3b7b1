/* The conditions of `check` and --where, and the times and sizes of the command line. */
#include "engine/condition.h"
#include "tests/fuzz/fuzz.h"

static const struct oatrace_column columns[] = {
	{ .name = "context", .type = OATRACE_CONTEXT, .is_key = true },
	{ .name = "marker", .type = OATRACE_TEXT, .is_key = true },
	{ .name = "flags", .type = OATRACE_FLAGS, .is_key = true },
	{ .name = "GpuTime", .type = OATRACE_INTEGER, .unit = "ns" },
	{ .name = "GpuBusy", .type = OATRACE_REAL, .unit = "percent" },
	{ .name = "Read", .type = OATRACE_INTEGER, .unit = "bytes" },
	{ .name = "Clock", .type = OATRACE_INTEGER, .unit = "hz" },
	{ .name = "A0", .type = OATRACE_INTEGER },
};

typedef struct oatrace_cell row[OAT_COUNT(columns)];

static struct oat_condition *bound(const char *text)
{
	struct oatrace_error err = { 0 };
	struct oat_condition *condition;

	if (!fuzz_succeeded(oat_condition_parse(text, &condition, &err), &err))
		return NULL;
	oat_condition_allow_changes(condition);
	if (fuzz_succeeded(oat_condition_bind(condition, columns, OAT_COUNT(columns), &err), &err))
		return condition;
	oat_condition_free(condition);
	return NULL;
}

static void measure(void *rows, const struct oat_term *term, double *before, double *after)
{
	*before = oat_term_value(term, ((row *)rows)[0]);
	*after = oat_term_value(term, ((row *)rows)[1]);
}

static void test_against_opposite(const struct oat_condition *condition, const struct oat_condition *opposite)
{
	row rows[] = {
		{ oatrace_integer_cell(0x80), oatrace_text_cell("frame"), oatrace_integer_cell(OATRACE_FLAG_GAP),
		  oatrace_integer_cell(2000000), oatrace_real_cell(50.5), oatrace_integer_cell(UINT64_MAX),
		  oatrace_integer_cell(0), oatrace_integer_cell(7) },
		{ oatrace_integer_cell(OATRACE_CONTEXT_NONE), oatrace_text_cell(""), oatrace_integer_cell(0),
		  oatrace_integer_cell(0), oatrace_real_cell(0), oatrace_integer_cell(1), oatrace_integer_cell(1),
		  oatrace_integer_cell(UINT64_MAX) },
		{ oatrace_text_cell(NULL) },
	};

	for (size_t i = 0; i < OAT_COUNT(rows); i++) {
		struct oat_changes changes = { measure, rows + i % 2 };

		for (int pass = 0; pass < 2; pass++) {
			const struct oat_changes *since = pass ? &changes : NULL;
			enum oat_truth truth = oat_condition_test(condition, rows[i], since);

			REQUIRE(!opposite || oat_condition_test(opposite, rows[i], since) == OAT_TRUE - truth);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	char *text = fuzz_text(bytes, size);
	struct oat_condition *condition = bound(text);
	struct oatrace_error err = { 0 };
	uint64_t quantity;

	if (condition) {
		struct oat_buffer negated = { 0 };

		oat_buffer_printf(&negated, "not (%s)", text);
		struct oat_condition *opposite = bound(oat_buffer_string(&negated));

		test_against_opposite(condition, opposite);
		oat_condition_free(opposite);
		oat_condition_free(condition);
		oat_buffer_free(&negated);
	}
	fuzz_succeeded(oatrace_parse_time(text, &quantity, &err), &err);
	fuzz_succeeded(oatrace_parse_size(text, &quantity, &err), &err);
	free(text);
	return 0;
}
