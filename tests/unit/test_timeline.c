/* What only a live capture can tell the timeline. The rest is tested through IGT files. */
#include "engine/intake.h"
#include "tests/unit/recording.h"
#include "tests/unit/support.h"

struct seen {
	uint64_t start, end, covered;
};

static enum oatrace_status see(void *user, struct oat_block *block, struct oatrace_error *err)
{
	struct seen *seen = user;

	(void)err;
	seen->start = seen->start ? seen->start : block->start;
	seen->end = block->ticks[block->rows];
	seen->covered += oat_block_tally(block).covered;
	return OATRACE_OK;
}

/* Reports 0 to 30, with the machine asleep before the 16th, and then the stream is given up. */
static struct seen capture(uint64_t asleep_s, uint64_t silent_s)
{
	struct oat_block_pool pool = { 0 };
	struct oat_metadata metadata;
	struct oat_correlation clock = { 0 };
	struct seen seen = { 0 };
	uint8_t report[OAT_MAX_REPORT];

	oat_metadata_init(&metadata);
	const struct oat_stream *stream = test_stream(&metadata, OAT_LAYOUT_A32U40);
	struct oat_intake *intake = oat_intake_create(stream, &pool, see, &seen);

	for (uint64_t number = 0; number <= 30; number++) {
		uint64_t awake_ns = OAT_NS_PER_S + oat_ticks_to_ns(stream, number * TEST_PERIOD);

		test_report(stream, number, report);
		clock = (struct oat_correlation){ .cpu_ns = awake_ns + (number > 15 ? asleep_s * OAT_NS_PER_S : 0),
						  .monotonic_ns = awake_ns,
						  .cs_ticks = oat_load32(report + 4) };
		if (number % 3 == 0)
			oat_intake_correlate(intake, &clock);
		assert_int_equal(oat_intake_reports(intake, report, 0, 1, NULL), OATRACE_OK);
	}
	assert_int_equal(oat_intake_abandon(intake, clock.cpu_ns + silent_s * OAT_NS_PER_S, NULL), OATRACE_OK);
	oat_intake_destroy(intake);
	oat_block_pool_free(&pool);
	oat_metadata_free(&metadata);
	return seen;
}

TEST(a_suspend_is_a_gap_even_if_the_timestamp_stands_still_through_it)
{
	struct seen seen = capture(600, 0);

	assert_int_equal(seen.end - seen.start, 30 * TEST_PERIOD + UINT64_C(600) * TEST_HZ);
	assert_int_equal(seen.covered, 29 * TEST_PERIOD);
}

TEST(a_stream_that_falls_silent_ends_in_a_gap)
{
	struct seen seen = capture(0, 2);

	assert_int_equal(seen.end - seen.start, 30 * TEST_PERIOD + 2 * TEST_HZ);
	assert_int_equal(seen.covered, 30 * TEST_PERIOD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_suspend_is_a_gap_even_if_the_timestamp_stands_still_through_it),
		cmocka_unit_test(a_stream_that_falls_silent_ends_in_a_gap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
