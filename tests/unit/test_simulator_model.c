/* The simulator is no part of the library, so the two files under test are compiled in here. */
#include "tests/unit/support.h"

#include "simulator/model/scenarios.c" /* NOLINT(bugprone-suspicious-include) */
#include "simulator/model/workload.c"  /* NOLINT(bugprone-suspicious-include) */

enum { OA_HZ = 19200000, CLOCK_HZ = 1300000000, ROUNDING = 2 << SIM_SIGNAL_SHIFT };

static struct sim_workload workload;

static void check_interval(uint64_t from, uint64_t to)
{
	uint64_t before[SIM_SIGNALS], after[SIM_SIGNALS];

	sim_workload_sample(&workload, from, before);
	sim_workload_sample(&workload, to, after);

	uint64_t most = after[SIG_CLOCK] - before[SIG_CLOCK] + ROUNDING;

	for (size_t i = 0; i < SIM_SIGNALS; i++)
		assert_in_range(after[i] - before[i], 0, most);
	assert_in_range(after[SIG_EU_ACTIVE] - before[SIG_EU_ACTIVE] + after[SIG_EU_STALL] - before[SIG_EU_STALL], 0,
			most);
}

TEST(no_signal_steps_back_or_outruns_the_clock)
{
	for (size_t scenario = 0; scenario < sim_scenario_count; scenario++) {
		for (uint64_t seed = 0; seed < 4; seed++) {
			sim_workload_plan(&workload, &sim_scenarios[scenario], seed, OA_HZ, CLOCK_HZ);
			for (size_t i = 1; i <= workload.step_count; i++) {
				uint64_t bits = sim_hash(seed, i), month = bits % (UINT64_C(2592000) * OA_HZ);

				check_interval(workload.steps[i].start - 1, workload.steps[i].start);
				check_interval(workload.steps[i].start, workload.steps[i].start + 1);
				check_interval(month, month + 1);
				check_interval(month, month + (bits >> 50));
			}
		}
	}
}

TEST(a_switch_is_where_the_client_changes)
{
	uint64_t signals[SIM_SIGNALS], tick = 0;

	sim_workload_plan(&workload, &sim_scenarios[0], 1, OA_HZ, CLOCK_HZ);
	for (size_t i = 0; i < 3 * workload.switch_count; i++) {
		static const int game_cycle[] = { 0, SIM_IDLE, 1, SIM_IDLE };
		uint64_t next = sim_workload_next_switch(&workload, tick);

		assert_int_equal(sim_workload_sample(&workload, tick, signals), game_cycle[i % 4]);
		assert_int_equal(sim_workload_sample(&workload, next - 1, signals), game_cycle[i % 4]);
		tick = next;
	}
	assert_int_equal(tick, 3 * workload.steps[workload.step_count].start);
}

TEST(seeds_spread_a_rate_by_one_percent_around_its_mean)
{
	enum { SEEDS = 2000 };
	double sum = 0, squares = 0;

	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		double percent = 100 * (run_factor(sim_hash(seed, 0), SIG_EU_STALL) - 1);

		sum += percent;
		squares += percent * percent;
	}
	assert_float_equal((float)(sum / SEEDS), 0, 0.07F);
	assert_float_equal((float)(squares / SEEDS), 1, 0.1F);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_signal_steps_back_or_outruns_the_clock),
		cmocka_unit_test(a_switch_is_where_the_client_changes),
		cmocka_unit_test(seeds_spread_a_rate_by_one_percent_around_its_mean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
