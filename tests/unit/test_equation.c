#include <stdlib.h>

#include "engine/equation.h"
#include "tests/unit/support.h"

static const struct oat_field raw[] = {
	{ .name = "GPU_TIME" }, { .name = "GPU_CLOCK" }, { .name = "A0" }, { .name = "A1" }
};
static const struct oat_variable variables[] = { { "GpuTimestampFrequency", 19200000 }, { "SliceMask", 5 } };
static const struct oat_counter counters[] = {
	{ .symbol = "GpuTime", .equation = "GPU_TIME 0 READ 1000000000 UMUL $GpuTimestampFrequency UDIV" },
	{ .symbol = "Half", .equation = "A 0 READ 2 FDIV", .is_float = true },
	{ .symbol = "Truncated", .equation = "A 0 READ 2 FDIV" },
	{ .symbol = "Chicken", .equation = "$Egg" },
	{ .symbol = "Egg", .equation = "$Chicken" },
};
static const struct oat_metric_set set = { .counters = counters, .counter_count = OAT_COUNT(counters) };
static const struct oat_scope scope = { &set, variables, OAT_COUNT(variables), raw, OAT_COUNT(raw) };

static struct oatrace_cell evaluate(const char *equation, bool is_float, uint64_t a0, uint64_t a1)
{
	struct oat_counter counter = { .symbol = "Tested", .equation = equation, .is_float = is_float };
	struct oat_sums sums = { { UINT64_C(19200000) * 3600, UINT64_C(2850000000) * 3600, a0, a1 } };
	struct oat_program *program;
	struct oatrace_cell cell;

	assert_int_equal(oat_program_compile(&scope, &counter, 1, &program, NULL), OATRACE_OK);
	oat_program_run_one(program, &sums, &cell);
	oat_program_free(program);
	return cell;
}

static uint64_t integer(const char *equation)
{
	struct oatrace_cell cell = evaluate(equation, false, 7, 10);

	assert_true(cell.known);
	return cell.integer;
}

TEST(an_hour_of_clocks_times_a_billion_does_not_overflow)
{
	assert_int_equal(integer("$GpuTime"), 3600 * OAT_NS_PER_S);
	assert_int_equal(integer("GPU_CLOCK 0 READ 1000000000 UMUL $GpuTime UDIV"), 2850000000);
}

TEST(operators_follow_the_typing_rules)
{
	static const struct {
		const char *equation;
		uint64_t value;
	} cases[] = {
		{ "A 0 READ  A 1 READ USUB", 0 },
		{ "A 1 READ A 0 READ USUB", 3 },
		{ "7 0 UDIV", 0 },
		{ "7 0 FDIV", 0 },
		{ "$Half 3 UMUL", 10 },
		{ "$Truncated 3 UMUL", 9 },
		{ "100 $Half UDIV", 33 },
		{ "3 7 FSUB", 0 },
		{ "3 7 FSUB 9 UADD", 9 },
		{ "3 7 FSUB 9 FADD", 5 },
		{ "0x10 010 UADD", 26 },
		{ "3 9 UMIN", 3 },
		{ "3 9 UMAX", 9 },
		{ "$Half 3 FMAX 2 FMUL", 7 },
		{ "$Half 3 FMIN", 3 },
		{ "$SliceMask 3 1 << AND", 4 },
		{ "40 3 >>", 5 },
		{ "5 3 OR", 7 },
		{ "5 3 XOR", 6 },
		{ "5 5 XNOR", UINT64_MAX },
		{ "2 3 ULT", 1 },
		{ "2 3 UGT", 0 },
		{ "3 3 UGTE 3 3 ULTE &&", 1 },
		{ "$Half 3 FGT", 1 },
		{ "$Half 3 FLTE", 0 },
		{ "true 1 ==", 1 },
		{ "true 0 &&", 0 },
	};

	for (size_t i = 0; i < OAT_COUNT(cases); i++)
		assert_int_equal(integer(cases[i].equation), cases[i].value);
	assert_true(evaluate("A 0 READ A 1 READ FSUB", true, 7, 10).real == -3);
}

/* Small integers are held as doubles, so the edge of what those hold exactly matters. */
TEST(integers_are_exact_at_every_size)
{
	uint64_t seed = 1;

	for (int trial = 0; trial < 5000; trial++) {
		uint64_t a = test_random(&seed) >> test_random(&seed) % 64,
			 b = (test_random(&seed) >> test_random(&seed) % 64) | 1;

		/* Just below a multiple is where a rounded quotient would be wrong. */
		a -= trial % 2 ? a % b + (a >= b) : 0;
		oat_u128 product = (oat_u128)a * b, scaled = (oat_u128)a * 1000 / b;

		assert_int_equal(evaluate("A 0 READ A 1 READ UDIV", false, a, b).integer, a / b);
		assert_int_equal(evaluate("A 0 READ A 1 READ UADD A 1 READ USUB", false, a, b).integer, a);
		assert_int_equal(evaluate("A 0 READ 1000 UMUL A 1 READ UDIV", false, a, b).integer, (uint64_t)scaled);
		struct oatrace_cell cell = evaluate("A 0 READ A 1 READ UMUL", false, a, b);

		assert_int_equal(cell.known, product >> 64 == 0);
		assert_int_equal(cell.integer, (uint64_t)product);
	}
}

TEST(a_row_does_not_depend_on_its_neighbours_in_a_batch)
{
	static struct oat_batch batch;
	struct oat_counter counter = { .symbol = "Tested", .equation = "A 0 READ 1000 UMUL 7 UDIV" };
	struct oatrace_cell cells[OAT_BATCH_ROWS];
	struct oat_program *program;

	assert_int_equal(oat_program_compile(&scope, &counter, 1, &program, NULL), OATRACE_OK);
	for (size_t rows = OAT_BATCH_ROWS; rows; rows--) {
		for (size_t row = 0; row < OAT_BATCH_ROWS; row++)
			batch.raw[2][row] = (UINT64_C(1) << row * 7 / 8) + 3;
		oat_program_run(program, &batch, rows, cells, 1);
		for (size_t row = 0; row < rows; row++)
			assert_int_equal(cells[row].integer, (uint64_t)((oat_u128)batch.raw[2][row] * 1000 / 7));
	}
	oat_program_free(program);
}

TEST(what_needs_something_missing_has_no_value)
{
	assert_false(evaluate("A 0 READ $L3BankTotalCount UDIV", false, 7, 10).known);
	assert_false(evaluate("PERFCNT 0 READ 0 UMUL", true, 7, 10).known);
	assert_false(evaluate("PERFCNT1 READ_REG", false, 7, 10).known);
}

static void assert_refused(const char *equation, enum oatrace_status status, const char *words)
{
	struct oat_counter counter = { .symbol = "Tested", .equation = equation };
	struct oat_program *program;
	struct oatrace_error err;

	assert_int_equal(oat_program_compile(&scope, &counter, 1, &program, &err), status);
	assert_null(program);
	if (!strstr(err.message, words))
		fail_msg("'%s' lacks '%s'", err.message, words);
}

TEST(a_bad_equation_names_its_counter_and_its_fault)
{
	assert_refused("1 UADD", OATRACE_ERR_FORMAT, "counter Tested: UADD needs two operands");
	assert_refused("1 2", OATRACE_ERR_FORMAT, "leaves 2 values");
	assert_refused("A READ", OATRACE_ERR_FORMAT, "A must be followed by a number and READ");
	assert_refused("1 2 PLUS", OATRACE_ERR_FORMAT, "'PLUS'");
	assert_refused("18446744073709551616", OATRACE_ERR_FORMAT, "whole number");
	assert_refused("$Egg", OATRACE_ERR_FORMAT, "counter Chicken: $Egg depends on itself");
}

TEST(equations_past_the_limits_are_refused)
{
	struct oat_buffer deep = { 0 }, lengthy = { 0 };

	for (int i = 0; i <= OAT_MAX_DEPTH; i++)
		oat_buffer_text(&deep, "1 ");
	for (int i = 0; i < OAT_MAX_TOKENS; i++)
		oat_buffer_text(&lengthy, i ? "1 UADD " : "1 ");
	assert_refused(oat_buffer_string(&deep), OATRACE_ERR_LIMIT, "deep");
	assert_refused(oat_buffer_string(&lengthy), OATRACE_ERR_LIMIT, "tokens");
	oat_buffer_free(&deep);
	oat_buffer_free(&lengthy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_hour_of_clocks_times_a_billion_does_not_overflow),
		cmocka_unit_test(operators_follow_the_typing_rules),
		cmocka_unit_test(integers_are_exact_at_every_size),
		cmocka_unit_test(a_row_does_not_depend_on_its_neighbours_in_a_batch),
		cmocka_unit_test(what_needs_something_missing_has_no_value),
		cmocka_unit_test(a_bad_equation_names_its_counter_and_its_fault),
		cmocka_unit_test(equations_past_the_limits_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
