#include "recorder/gpu.h"
#include "tests/unit/support.h"

TEST(only_the_first_16_units_of_a_gpu_are_used)
{
	struct oat_arena arena = { 0 };
	struct oat_gpu gpu = { .arena = &arena };

	for (int i = 0; i < 16; i++)
		assert_non_null(oat_gpu_add_unit(&gpu, "media"));
	assert_null(oat_gpu_add_unit(&gpu, "media"));
	assert_int_equal(gpu.unit_count, 16);
	assert_string_equal(gpu.units[15].name, "media15");
	oat_arena_free(&arena);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(only_the_first_16_units_of_a_gpu_are_used) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
