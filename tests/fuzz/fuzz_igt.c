/* The files of IGT's two recorders. */
#include <zstd.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	if (size < 4 || oat_load32(bytes) != ZSTD_MAGICNUMBER)
		fuzz_recording(bytes, size);
	return 0;
}
