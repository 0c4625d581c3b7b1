#include "analyzer/percentiles.h"
#include "tests/unit/support.h"

static void assert_group(const struct oat_percentiles *percentiles, uint32_t group, uint64_t median, uint64_t p99)
{
	struct oatrace_cell cells[2];

	oat_percentiles_get(percentiles, group, &cells[0], &cells[1]);
	assert_true(cells[0].known && cells[1].known);
	assert_int_equal(cells[0].integer, median);
	assert_int_equal(cells[1].integer, p99);
}

TEST(percentiles_are_exact_from_zero_to_the_largest_value)
{
	struct oat_percentiles percentiles = { 0 };
	struct oatrace_cell median, p99;

	assert_int_equal(oat_percentiles_add(&percentiles, 0, 0, NULL), OATRACE_OK);
	assert_int_equal(oat_percentiles_add(&percentiles, 2, UINT64_MAX, NULL), OATRACE_OK);
	assert_int_equal(oat_percentiles_add(&percentiles, 2, UINT64_MAX - 4, NULL), OATRACE_OK);
	assert_int_equal(oat_percentiles_find(&percentiles, NULL), OATRACE_OK);
	assert_group(&percentiles, 0, 0, 0);
	assert_group(&percentiles, 2, UINT64_MAX - 2, UINT64_MAX);
	for (uint32_t empty = 1; empty <= 3; empty += 2) {
		oat_percentiles_get(&percentiles, empty, &median, &p99);
		assert_false(median.known || p99.known);
	}
	oat_percentiles_free(&percentiles);
}

TEST(percentiles_are_exact_for_more_values_than_are_held)
{
	enum { COUNT = 500000 };
	struct oat_percentiles percentiles = { 0 };

	/* Each number from 1 to COUNT, shuffled, and its double in another group. */
	for (uint64_t i = 0; i < COUNT; i++) {
		for (uint32_t group = 0; group < 2; group++)
			assert_int_equal(
				oat_percentiles_add(&percentiles, group, (i * 7919 % COUNT + 1) << group, NULL),
				OATRACE_OK);
	}
	assert_true(percentiles.pages.has_file);
	assert_int_equal(oat_percentiles_find(&percentiles, NULL), OATRACE_OK);
	assert_group(&percentiles, 0, 250000, 495000);
	assert_group(&percentiles, 1, 500001, 990000);
	oat_percentiles_free(&percentiles);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_exact_from_zero_to_the_largest_value),
		cmocka_unit_test(percentiles_are_exact_for_more_values_than_are_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
