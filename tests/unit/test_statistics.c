#include "tests/unit/support.h"

#include <math.h>

#include "analyzer/compare/statistics.h"

static void assert_near(double got, double expected, double share)
{
	if (!(fabs(got - expected) <= share * fabs(expected)))
		fail_msg("%.12g is not %.12g", got, expected);
}

/* One value on either side of the mean, and the rest on it. */
static struct oat_sample sample_of(size_t count, double mean, double spread)
{
	struct oat_sample sample = { 0 };

	for (size_t i = 0; i < count; i++)
		oat_sample_add(&sample, mean + (i == 0 ? spread : i == 1 ? -spread : 0));
	return sample;
}

static double variance_of_mean(size_t count, double spread)
{
	return 2 * spread * spread / (double)(count - 1) / (double)count;
}

/* Against a group without spread, the degrees of freedom are those of the other group. */
TEST(margins_are_those_of_the_printed_t_tables)
{
	static const struct {
		size_t freedom;
		double confidence, t;
	} table[] = { { 1, 0.5, 1 },	    { 1, 0.99, 63.6567 },    { 1, 0.9999, 6366.2 },
		      { 2, 0.95, 4.30265 }, { 4, 0.99, 4.60409 },    { 8, 0.99, 3.35539 },
		      { 30, 0.9, 1.69726 }, { 120, 0.999, 3.37345 }, { 1000, 0.95, 1.96234 } };

	for (size_t i = 0; i < OAT_COUNT(table); i++) {
		struct oat_sample noisy = sample_of(table[i].freedom + 1, 10, 3), steady = sample_of(2, 11, 0);

		assert_near(oat_welch(&noisy, &steady, table[i].confidence).margin,
			    table[i].t * sqrt(variance_of_mean(noisy.count, 3)), 1e-5);
	}
}

/* Simpson's rule on the density, with the C library's functions. */
static double chance_within(double t, double freedom)
{
	enum { STEPS = 20000 };
	double sum = 0;

	for (int i = 0; i <= STEPS; i++) {
		double x = t * i / STEPS;

		sum += (i % STEPS ? 2 + 2 * (i % 2) : 1) * pow(1 + x * x / freedom, -(freedom + 1) / 2);
	}
	return 2 * sum * t / STEPS / 3 * exp(lgamma((freedom + 1) / 2) - lgamma(freedom / 2)) / sqrt(freedom * M_PI);
}

TEST(unequal_groups_get_fractional_degrees_of_freedom)
{
	for (size_t count = 2; count < 40; count += 3) {
		struct oat_sample a = sample_of(count, 10, 7), b = sample_of(5, 13, 2);
		double va = variance_of_mean(count, 7), vb = variance_of_mean(5, 2), error = sqrt(va + vb);
		double freedom = (va + vb) * (va + vb) / (va * va / (double)(count - 1) + vb * vb / 4);
		struct oat_difference difference = oat_welch(&a, &b, 0.99);

		assert_near(chance_within(difference.margin / error, freedom), 0.99, 1e-8);
		assert_near(1 - difference.p_value, chance_within(3 / error, freedom), 1e-8);
	}
}

TEST(a_single_run_has_no_margin_and_unknown_values_do_not_count)
{
	struct oat_sample one = sample_of(1, 5, 0), many = sample_of(9, 500, 1), none = { 0 };

	oat_sample_add(&one, NAN);
	struct oat_difference difference = oat_welch(&one, &many, 0.99);

	assert_true(difference.before == 5 && isnan(difference.margin) && isnan(difference.p_value));
	assert_false(oat_is_significant(&difference));
	assert_true(isnan(oat_welch(&none, &many, 0.99).before));
}

TEST(equal_values_never_differ_by_rounding)
{
	struct oat_sample three = sample_of(3, 0.1, 0), seven = sample_of(7, 0.1, 0), other = sample_of(3, 0.2, 0);
	struct oat_difference same = oat_welch(&three, &seven, 0.99), changed = oat_welch(&three, &other, 0.99);

	assert_false(oat_is_significant(&same));
	assert_true(oat_is_significant(&changed));
}

static struct oat_sample five_noisy_runs(uint64_t *seed, double mean)
{
	struct oat_sample sample = { 0 };

	while (sample.count < 5) {
		double normal = -6;

		for (int i = 0; i < 12; i++)
			normal += (double)(test_random(seed) >> 11) * 0x1p-53;
		oat_sample_add(&sample, mean * (1 + normal / 100));
	}
	return sample;
}

TEST(one_percent_of_noise_raises_few_false_alarms_and_hides_no_five_percent)
{
	enum { TRIALS = 10000 };
	unsigned false_alarms = 0, found = 0;
	uint64_t seed = 1;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct oat_sample base = five_noisy_runs(&seed, 100), same = five_noisy_runs(&seed, 100);
		struct oat_sample worse = five_noisy_runs(&seed, 105);
		struct oat_difference nothing = oat_welch(&base, &same, 0.99), planted = oat_welch(&base, &worse, 0.99);

		false_alarms += oat_is_significant(&nothing);
		found += oat_is_significant(&planted);
	}
	assert_in_range(false_alarms, TRIALS * 4 / 1000, TRIALS * 13 / 1000);
	assert_in_range(found, TRIALS * 99 / 100, TRIALS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(margins_are_those_of_the_printed_t_tables),
		cmocka_unit_test(unequal_groups_get_fractional_degrees_of_freedom),
		cmocka_unit_test(a_single_run_has_no_margin_and_unknown_values_do_not_count),
		cmocka_unit_test(equal_values_never_differ_by_rounding),
		cmocka_unit_test(one_percent_of_noise_raises_few_false_alarms_and_hides_no_five_percent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
