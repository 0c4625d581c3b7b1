/* The search for the fewest sets, against trying every choice. */
#include "tests/unit/support.h"

#include "format/cover.h"

enum { MOST_SETS = 400, MOST_ELEMENTS = 2000, MOST_HOLDERS = 6 };

static uint32_t holders[MOST_ELEMENTS][MOST_HOLDERS];
static struct oat_cover_element elements[MOST_ELEMENTS];

static void make_problem(uint64_t *seed, size_t element_count, uint32_t set_count, uint32_t largest_step)
{
	for (size_t i = 0; i < element_count; i++) {
		uint32_t set = (uint32_t)(test_random(seed) % OAT_MIN(largest_step, set_count));

		elements[i] = (struct oat_cover_element){ holders[i], 0 };
		for (; set < set_count && elements[i].count < MOST_HOLDERS;
		     set += 1 + (uint32_t)(test_random(seed) % largest_step))
			holders[i][elements[i].count++] = set;
	}
}

/* The size of a choice of sets, or SIZE_MAX if it misses an element. */
static size_t size_of_cover(const bool *chosen, size_t element_count, size_t set_count)
{
	size_t size = 0;

	for (size_t i = 0; i < element_count; i++) {
		bool is_held = false;

		for (size_t j = 0; j < elements[i].count; j++)
			is_held |= chosen[elements[i].sets[j]];
		if (!is_held)
			return SIZE_MAX;
	}
	for (size_t set = 0; set < set_count; set++)
		size += chosen[set];
	return size;
}

TEST(no_choice_of_sets_is_smaller_than_the_one_found)
{
	uint64_t seed = 1;

	for (uint32_t round = 0; round < 600; round++) {
		uint32_t set_count = 1 + round % 11;
		size_t element_count = 1 + test_random(&seed) % 24, fewest = SIZE_MAX;
		bool chosen[MOST_SETS] = { false }, tried[MOST_SETS], is_fewest;

		make_problem(&seed, element_count, set_count, 3 + round % 7);
		for (uint32_t choice = 0; choice < 1u << set_count; choice++) {
			for (uint32_t set = 0; set < set_count; set++)
				tried[set] = choice >> set & 1;
			fewest = OAT_MIN(fewest, size_of_cover(tried, element_count, set_count));
		}
		assert_int_equal(oat_cover(elements, element_count, set_count, chosen, &is_fewest, NULL), OATRACE_OK);
		assert_true(is_fewest);
		assert_int_equal(size_of_cover(chosen, element_count, set_count), fewest);
	}
}

TEST(of_equally_good_sets_the_earlier_is_chosen)
{
	const struct oat_cover_element needs[] = { { (uint32_t[]){ 0, 1 }, 2 },
						   { (uint32_t[]){ 1, 2 }, 2 },
						   { (uint32_t[]){ 2, 3 }, 2 } };
	bool chosen[4] = { false }, is_fewest;

	assert_int_equal(oat_cover(needs, OAT_COUNT(needs), 4, chosen, &is_fewest, NULL), OATRACE_OK);
	assert_memory_equal(chosen, ((bool[]){ true, false, true, false }), sizeof chosen);
}

TEST(a_search_that_would_not_end_gives_a_whole_cover_and_says_so)
{
	bool chosen[MOST_SETS] = { false }, is_fewest;
	uint64_t seed = 2;

	make_problem(&seed, MOST_ELEMENTS, MOST_SETS, 130);
	assert_int_equal(oat_cover(elements, MOST_ELEMENTS, MOST_SETS, chosen, &is_fewest, NULL), OATRACE_OK);
	assert_false(is_fewest);
	assert_true(size_of_cover(chosen, MOST_ELEMENTS, MOST_SETS) < MOST_SETS / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_choice_of_sets_is_smaller_than_the_one_found),
		cmocka_unit_test(of_equally_good_sets_the_earlier_is_chosen),
		cmocka_unit_test(a_search_that_would_not_end_gives_a_whole_cover_and_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
