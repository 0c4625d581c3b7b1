#include "analyzer/digits.h"

/* Whole digits, and past 64 bits an exponent. */
char *oat_put_huge_real(char *out, double value)
{
	double size = __builtin_fabs(value);
	unsigned exponent = 0;

	*out = '-';
	out += value < 0;
	for (; size >= 1e19 && exponent < 300; exponent++)
		size /= 10;
	out = oat_put_integer(out, size < 1e19 ? (uint64_t)size : 0);
	*out++ = exponent ? 'e' : '.';
	return oat_put_small(out, exponent);
}

char *oat_put_hex(char *out, uint64_t value, unsigned width)
{
	unsigned digits = OAT_MAX(width, 16 - (unsigned)__builtin_clzll(value | 1) / 4);

	*out++ = '0';
	*out++ = 'x';
	while (digits--)
		*out++ = "0123456789abcdef"[value >> 4 * digits & 15];
	return out;
}
