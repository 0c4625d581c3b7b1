#include "analyzer/ledger.h"
#include "tests/unit/support.h"

TEST(a_record_reads_as_it_was_last_put_and_as_zeros_before)
{
	enum { RECORDS = 2000, WORDS = 1024 };
	struct oat_ledger ledger = { .record_size = WORDS * sizeof(uint64_t) };
	uint64_t expected[RECORDS] = { 0 }, record[WORDS], seed = 1;

	/* Stretches in order, with leaps between them. */
	for (uint32_t step = 1, number = 0; step <= 10 * RECORDS; step++) {
		number = (uint32_t)((step % 20 ? number + 1 : test_random(&seed)) % RECORDS);
		assert_int_equal(oat_ledger_get(&ledger, number, record, NULL), OATRACE_OK);
		assert_int_equal(record[0], expected[number]);
		assert_int_equal(record[WORDS - 1], expected[number]);
		if (test_random(&seed) % 4) {
			record[0] = record[WORDS - 1] = expected[number] = step;
			assert_int_equal(oat_ledger_put(&ledger, number, record, NULL), OATRACE_OK);
		}
	}
	assert_true(ledger.has_file);
	oat_ledger_free(&ledger);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_record_reads_as_it_was_last_put_and_as_zeros_before) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
