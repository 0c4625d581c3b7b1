#include "analyzer/digits.h"

#define TEN(d)                                                                                                         \
	(d) + 0 * 0x1000000, (d) + 1 * 0x1000000, (d) + 2 * 0x1000000, (d) + 3 * 0x1000000, (d) + 4 * 0x1000000,       \
		(d) + 5 * 0x1000000, (d) + 6 * 0x1000000, (d) + 7 * 0x1000000, (d) + 8 * 0x1000000,                    \
		(d) + 9 * 0x1000000
#define HUNDRED(d)                                                                                                     \
	TEN((d) + 0 * 0x10000), TEN((d) + 1 * 0x10000), TEN((d) + 2 * 0x10000), TEN((d) + 3 * 0x10000),                \
		TEN((d) + 4 * 0x10000), TEN((d) + 5 * 0x10000), TEN((d) + 6 * 0x10000), TEN((d) + 7 * 0x10000),        \
		TEN((d) + 8 * 0x10000), TEN((d) + 9 * 0x10000)
#define THOUSAND(d)                                                                                                    \
	HUNDRED((d) + 0 * 0x100), HUNDRED((d) + 1 * 0x100), HUNDRED((d) + 2 * 0x100), HUNDRED((d) + 3 * 0x100),        \
		HUNDRED((d) + 4 * 0x100), HUNDRED((d) + 5 * 0x100), HUNDRED((d) + 6 * 0x100),                          \
		HUNDRED((d) + 7 * 0x100), HUNDRED((d) + 8 * 0x100), HUNDRED((d) + 9 * 0x100)

const uint32_t oat_four_digits[10000] = { THOUSAND(0), THOUSAND(1), THOUSAND(2), THOUSAND(3), THOUSAND(4),
					  THOUSAND(5), THOUSAND(6), THOUSAND(7), THOUSAND(8), THOUSAND(9) };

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
