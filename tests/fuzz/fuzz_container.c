/* A recording as it lies on the disk: frames, index and trailer. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	fuzz_recording(bytes, size);
	return 0;
}
