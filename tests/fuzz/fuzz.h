/* What the fuzz targets share. Each target is one function, which libFuzzer or replay.c calls with an input. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdlib.h>

#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#define REQUIRE(promise) ((promise) ? (void)0 : fuzz_broken(#promise, __FILE__, __LINE__))
_Noreturn void fuzz_broken(const char *promise, const char *file, int line);

/* True for a success. A failure must have come with a message, and none may blame the memory. */
bool fuzz_succeeded(enum oatrace_status status, const struct oatrace_error *err);

/* The bytes as a file, until the next call. */
const char *fuzz_file(const void *bytes, size_t size);

/* The bytes with a NUL after them, to be freed. */
char *fuzz_text(const uint8_t *bytes, size_t size);

/* A stream that takes 64 KiB and then fails, since a small file can honestly ask for endless output. */
FILE *fuzz_output(void);

/* Opens the bytes as a recording and puts it through the commands: all of them in a replay, and else a few. */
void fuzz_recording(const void *bytes, size_t size);

#endif
