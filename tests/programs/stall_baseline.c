/*
 * What the benchmark compares `oatrace stalls` with: stall_baseline RAW
 * Reads raw Xe2 records in large pieces, adds each to a hash table, and prints the CSV that `stalls` would.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ADDRESS_BITS = 29, REASONS = 10, SLOT_BITS = 18, SLOTS = 1 << SLOT_BITS, PIECE = 2048 };

__extension__ typedef unsigned __int128 record_start;

struct row {
	uint64_t address, counts[REASONS];
};

static struct row rows[SLOTS / 2];
static uint32_t slots[SLOTS], row_count;

static struct row *row_of(uint64_t address)
{
	size_t at = address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);

	while (slots[at] && rows[slots[at] - 1].address != address)
		at = (at + 1) % SLOTS;
	if (!slots[at] && row_count < SLOTS / 2) {
		rows[row_count].address = address;
		slots[at] = ++row_count;
	}
	return slots[at] ? &rows[slots[at] - 1] : NULL;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static void print_rows(void)
{
	qsort(rows, row_count, sizeof *rows, compare_rows);
	puts("offset,tdr_count,other_count,control_count,pipestall_count,send_count,dist_acc_count,sbid_count,"
	     "sync_count,inst_fetch_count,active_count,sum");
	for (const struct row *row = rows; row < rows + row_count; row++) {
		uint64_t sum = 0;

		printf("0x%08" PRIx64, row->address << 3);
		for (size_t i = 0; i < REASONS; sum += row->counts[i++])
			printf(",%" PRIu64, row->counts[i]);
		printf(",%" PRIu64 "\n", sum);
	}
}

int main(int argc, char **argv)
{
	static record_start records[PIECE][4];
	FILE *in = argc == 2 ? fopen(argv[1], "rb") : NULL;

	if (!in) {
		fputs("usage: stall_baseline RAW\n", stderr);
		return 2;
	}
	for (size_t count; (count = fread(records, sizeof *records, PIECE, in));) {
		for (size_t i = 0; i < count; i++) {
			struct row *row = row_of((uint64_t)records[i][0] % (1 << ADDRESS_BITS));

			if (!row) {
				fputs("too many addresses\n", stderr);
				return 2;
			}
			for (size_t reason = 0; reason < REASONS; reason++)
				row->counts[reason] += (uint8_t)(records[i][0] >> (ADDRESS_BITS + 8 * reason));
		}
	}
	print_rows();
	return fclose(in) || fflush(stdout);
}
