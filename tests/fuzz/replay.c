/* Runs a fuzz target, without libFuzzer, on the files that it is given. */
#include "format/input.h"
#include "tests/fuzz/fuzz.h"

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	for (int i = 1; i < argc; i++) {
		struct oat_buffer contents = { 0 };
		struct oat_input input;

		fprintf(stderr, "%s\n", argv[i]);
		REQUIRE(oat_input_open(&input, argv[i], NULL) == OATRACE_OK);
		REQUIRE(oat_input_read(&input, 0, input.size, &contents, NULL) == OATRACE_OK);

		/* Of the exact size, so that a sanitizer sees a read past the end. */
		uint8_t *bytes = malloc(contents.size);

		REQUIRE(bytes);
		LLVMFuzzerTestOneInput(memcpy(bytes, contents.bytes, contents.size), contents.size);
		free(bytes);
		oat_buffer_free(&contents);
		oat_input_close(&input);
	}
	return 0;
}
