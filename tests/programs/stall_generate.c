/*
 * Writes raw Xe2 stall records for the benchmark: stall_generate RECORDS [ADDRESSES [LARGEST_COUNT]] >RAW
 * Addresses, 50,000 by default, follow Zipf's law and are scattered over 16 MiB of code. Each record has one to three
 * reasons, chosen at random, with counts drawn evenly from 1 to LARGEST_COUNT, by default 255.
 */
#include <stdlib.h>

#include "tests/unit/support.h"

enum { RECORD = 64, ADDRESS_BITS = 29, REASONS = 10, INSTRUCTIONS = 1 << 20 };

static size_t draw(const double *cumulative, size_t count, uint64_t *seed)
{
	double wanted = (double)(test_random(seed) >> 11) / (double)(UINT64_C(1) << 53) * cumulative[count - 1];
	size_t low = 0;

	for (size_t high = count - 1; low < high;) {
		size_t middle = (low + high) / 2;

		if (cumulative[middle] > wanted)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

int main(int argc, char **argv)
{
	static uint32_t instructions[INSTRUCTIONS];
	static double cumulative[INSTRUCTIONS];
	uint64_t records = argc > 1 ? strtoull(argv[1], NULL, 10) : 0, seed = 1;
	size_t addresses = argc > 2 ? strtoul(argv[2], NULL, 10) : 50000;
	uint64_t largest = argc > 3 ? strtoull(argv[3], NULL, 10) : 255;

	if (!records || !addresses || addresses > INSTRUCTIONS || !largest || largest > 255) {
		fputs("usage: stall_generate RECORDS [ADDRESSES [LARGEST_COUNT]] >RAW\n", stderr);
		return 2;
	}
	for (uint32_t i = 0; i < INSTRUCTIONS; i++) {
		size_t other = test_random(&seed) % (i + 1);

		instructions[i] = instructions[other];
		instructions[other] = i;
		cumulative[i] = (i ? cumulative[i - 1] : 0) + 1.0 / (i + 1);
	}
	while (records--) {
		oat_u128 record[RECORD / 16] = { 2 * instructions[draw(cumulative, addresses, &seed)] };

		for (uint64_t left = 1 + test_random(&seed) % 3; left;) {
			uint64_t bit = ADDRESS_BITS + 8 * (test_random(&seed) % REASONS);

			if ((uint8_t)(record[0] >> bit))
				continue;
			record[0] |= (oat_u128)(1 + test_random(&seed) % largest) << bit;
			left--;
		}
		fwrite(record, sizeof record, 1, stdout);
	}
	return fflush(stdout) || ferror(stdout);
}
