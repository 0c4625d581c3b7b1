#include "analyzer/compare/statistics.h"

#include <math.h>
#include <stdint.h>

enum { MOST_TERMS = 10000, MOST_STEPS = 100 };

/* Welford's update, under which equal values give exactly that mean and no spread. */
void oat_sample_add(struct oat_sample *sample, double value)
{
	double distance = value - sample->mean;

	if (isnan(value))
		return;
	sample->mean += distance / (double)++sample->count;
	sample->squares += distance * (value - sample->mean);
}

/* pow() differs between C libraries. The exponent's whole bits are squares, and its fraction's are roots. */
static double power(double base, double exponent)
{
	uint64_t whole = (uint64_t)exponent, fraction = (uint64_t)((exponent - (double)whole) * 0x1p40) << 24;
	double result = 1, square = base, root = base;

	for (; whole; whole >>= 1, square *= square)
		result *= whole & 1 ? square : 1;
	for (; fraction; fraction <<= 1) {
		root = sqrt(root);
		result *= fraction >> 63 ? root : 1;
	}
	return result;
}

/* The incomplete beta integral from 0 to x, over x^a (1-x)^b: the continued fraction of DLMF 8.17.22. */
static double beta_fraction(double a, double b, double x)
{
	double value = 1, upper = 1, lower = 0;

	for (int term = 1; term < MOST_TERMS; term++) {
		int half = term / 2;
		double factor = term % 2 ? -(a + half) * (a + b + half) : half * (b - half);
		double numerator = factor * x / ((a + term - 1) * (a + term));

		lower = 1 / (1 + numerator * lower);
		upper = 1 + numerator / upper;
		value *= upper * lower;
		if (fabs(upper * lower - 1) < 1e-14)
			break;
	}
	return 1 / (a * value);
}

struct student {
	double freedom;
	double turn; /* the t below which the centre's fraction converges faster than the tail's */
	double beta; /* the whole integral */
};

static double shape(const struct student *student, double t)
{
	double sum = student->freedom + t * t;

	return power(student->freedom / sum, student->freedom / 2) * t / sqrt(sum);
}

static double tail_part(const struct student *student, double t)
{
	return beta_fraction(student->freedom / 2, 0.5, student->freedom / (student->freedom + t * t));
}

static double centre_part(const struct student *student, double t)
{
	return beta_fraction(0.5, student->freedom / 2, t * t / (student->freedom + t * t));
}

/* The two parts make up the whole, which saves a gamma function. */
static struct student student_of(double freedom)
{
	struct student student = { freedom, sqrt(3 * freedom / (freedom + 2)), 0 };

	student.beta = shape(&student, student.turn) *
		       (tail_part(&student, student.turn) + centre_part(&student, student.turn));
	return student;
}

/* The chance of lying beyond t on either side. */
static double tails(const struct student *student, double t)
{
	double scale = shape(student, t) / student->beta;

	return t >= student->turn ? scale * tail_part(student, t) : 1 - scale * centre_part(student, t);
}

/* The tails are convex, so Newton's method climbs to the answer from any start below it. */
static double quantile(const struct student *student, double chance)
{
	double t = 0.5, step = 1;

	for (int i = 0; i < MOST_STEPS && step > 1e-10 * t; i++) {
		step = (tails(student, t) - chance) * t * student->beta / (2 * shape(student, t));
		t += step;
	}
	return t;
}

static double variance_of_mean(const struct oat_sample *sample)
{
	return sample->squares / (double)(sample->count - 1) / (double)sample->count;
}

struct oat_difference oat_welch(const struct oat_sample *before, const struct oat_sample *now, double confidence)
{
	struct oat_difference difference = { before->count ? before->mean : NAN, now->count ? now->mean : NAN, NAN,
					     NAN };

	if (before->count < 2 || now->count < 2)
		return difference;
	double variance = variance_of_mean(before) + variance_of_mean(now), change = fabs(now->mean - before->mean);

	if (!isfinite(variance))
		return difference;
	if (variance == 0)
		return (struct oat_difference){ before->mean, now->mean, 0, change == 0 };
	double share = variance_of_mean(before) / variance, error = sqrt(variance);
	struct student student = student_of(1 / (share * share / (double)(before->count - 1) +
						 (1 - share) * (1 - share) / (double)(now->count - 1)));

	difference.margin = quantile(&student, 1 - confidence) * error;
	difference.p_value = tails(&student, fmin(change / error, 1e100));
	return difference;
}
