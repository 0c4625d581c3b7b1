/* Numbers to text, several times as fast as printf and the same in every locale. */
#ifndef ANALYZER_DIGITS_H
#define ANALYZER_DIGITS_H

#include "base/base.h"

/* Each function may write this much past where it starts, and returns the end of the number. */
enum { OAT_NUMBER_ROOM = 32 };

#define OAT_ASCII_ZEROS UINT64_C(0x3030303030303030)

/* The four digits of each number below 10^4, one in each byte, first digit lowest. */
extern __attribute__((visibility("hidden"))) const uint32_t oat_four_digits[10000];

static inline uint64_t oat_eight_digits(uint32_t value)
{
	uint32_t high = value / 10000;

	return oat_four_digits[high] | (uint64_t)oat_four_digits[value - high * 10000] << 32;
}

static inline char *oat_put_digits(char *out, uint64_t digits, unsigned count)
{
	digits += OAT_ASCII_ZEROS;
	memcpy(out, &digits, sizeof digits);
	return out + count;
}

static inline char *oat_put_small(char *out, uint32_t value)
{
	uint64_t digits = oat_eight_digits(value);
	unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

	return oat_put_digits(out, digits >> 8 * zeros, 8 - zeros);
}

static inline char *oat_put_integer(char *out, uint64_t value)
{
	const uint64_t eight = 100000000;

	if (value < eight)
		return oat_put_small(out, (uint32_t)value);
	if (value < eight * eight) {
		out = oat_put_small(out, (uint32_t)(value / eight));
	} else {
		out = oat_put_small(out, (uint32_t)(value / eight / eight));
		out = oat_put_digits(out, oat_eight_digits((uint32_t)(value / eight % eight)), 8);
	}
	return oat_put_digits(out, oat_eight_digits((uint32_t)(value % eight)), 8);
}

char *oat_put_huge_real(char *out, double value);

/* Six decimals without their trailing zeros, but at least one, so that a column of these always reads as reals. */
static inline char *oat_put_real(char *out, double value)
{
	double size = __builtin_fabs(value);

	if (!(size < 1e12))
		return oat_put_huge_real(out, value);
	uint64_t millionths = (uint64_t)(int64_t)(size * 1e6 + 0.5), decimals;

	*out = '-';
	out += value < 0 && millionths;
	if (millionths < 100000000) {
		uint64_t digits = oat_eight_digits((uint32_t)millionths);
		unsigned zeros = millionths < 10000000;

		out = oat_put_digits(out, digits >> 8 * zeros, 2 - zeros);
		decimals = digits >> 16;
	} else {
		out = oat_put_integer(out, millionths / 1000000);
		decimals = oat_eight_digits((uint32_t)(millionths % 1000000)) >> 16;
	}
	*out = '.';
	return oat_put_digits(out + 1, decimals, 8 - (unsigned)__builtin_clzll(decimals | 1) / 8);
}

/* "0x" and at least `width` digits. */
char *oat_put_hex(char *out, uint64_t value, unsigned width);

#endif
