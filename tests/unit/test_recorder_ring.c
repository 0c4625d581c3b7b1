#include "tests/unit/support.h"

#include "recorder/ring.h"

/* Each frame is known by its size, a multiple of this, beside which the ring's overhead vanishes. */
enum { UNIT = 1 << 12 };

static uint64_t units_after_adding(struct oat_ring *ring, size_t units, uint64_t cpu_ns)
{
	static const uint8_t frame[8 * UNIT];

	assert_int_equal(oat_ring_add(ring, frame, units * UNIT, cpu_ns, NULL), OATRACE_OK);
	return ring->bytes / UNIT;
}

static void the_frame_whose_data_is_oldest_goes_first_whenever_it_arrived(void **state)
{
	struct oat_ring ring = { .capacity = (uint64_t)8 * UNIT };

	(void)state;
	assert_int_equal(units_after_adding(&ring, 1, 30), 1);
	assert_int_equal(units_after_adding(&ring, 4, 10), 1 + 4);
	assert_int_equal(units_after_adding(&ring, 2, 20), 1 + 4 + 2);
	assert_int_equal(units_after_adding(&ring, 3, 40), 1 + 2 + 3);
	assert_int_equal(units_after_adding(&ring, 2, 50), 1 + 3 + 2);
	assert_int_equal(units_after_adding(&ring, 7, 60), 7);
	oat_ring_free(&ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_frame_whose_data_is_oldest_goes_first_whenever_it_arrived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
