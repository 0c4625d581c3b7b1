/* Welch's t test. It uses only the operations that IEEE 754 rounds exactly, so every machine gets the same bits. */
#ifndef ANALYZER_COMPARE_STATISTICS_H
#define ANALYZER_COMPARE_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is empty. */
struct oat_sample {
	size_t count;
	double mean, squares; /* of the distances from the mean */
};

/* Passes over NaN. */
void oat_sample_add(struct oat_sample *sample, double value);

/* NaN stands for what cannot be known: a mean without a value, or the last two without two values on each side. */
struct oat_difference {
	double before, now;
	double margin; /* half the width of the confidence interval of now - before */
	double p_value;
};

/* `confidence` is a fraction from 0.5 to 0.9999. */
struct oat_difference oat_welch(const struct oat_sample *before, const struct oat_sample *now, double confidence);

static inline bool oat_is_significant(const struct oat_difference *difference)
{
	return __builtin_fabs(difference->now - difference->before) > difference->margin;
}

#endif
