/* Files of ranges: a user's CSV, or the output of INTEL_MEASURE. */
#include "format/ranges.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct oat_ranges ranges = { 0 };
	struct oatrace_error err = { 0 };
	struct oat_input input;

	REQUIRE(oat_input_open(&input, fuzz_file(bytes, size), NULL) == OATRACE_OK);
	if (fuzz_succeeded(oat_ranges_read(&ranges, &input, &err), &err)) {
		for (size_t i = 0; i < ranges.list.count; i++) {
			const struct oat_range *range = &ranges.list.items[i];

			REQUIRE(ranges.is_intel_measure || range->start <= range->end);
			REQUIRE(range->name < ranges.names.list.count);
		}
	}
	oat_ranges_free(&ranges);
	oat_input_close(&input);
	return 0;
}
