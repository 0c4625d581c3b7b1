/* Small made-up recordings, for the tests of the container and its readers. */
#ifndef TESTS_UNIT_RECORDING_H
#define TESTS_UNIT_RECORDING_H

#include "format/writer.h"
#include "oatrace/file.h"

enum { TEST_PERIOD = 1024, TEST_HZ = 19200000 };

/* Adds a device and a stream without metric definitions. */
struct oat_stream *test_stream(struct oat_metadata *metadata, enum oat_layout_id layout);

/* Timer report `number`: counter c has advanced by number * number * c, and the context changes every fifth. */
void test_report(const struct oat_stream *stream, uint64_t number, uint8_t *report);

struct test_recording {
	struct oat_buffer bytes;
	size_t frame_count, frame_ends[256]; /* the trailer counts as a frame */
	struct oat_label labels[256];
};

/* Blocks of `rows` reports each, with a correlation and a marker after each block. */
void test_record(struct test_recording *recording, size_t blocks, size_t rows);

/* Opens bytes as a file. */
enum oatrace_status test_open(const void *bytes, size_t size, struct oatrace_file **file, struct oatrace_error *err);

#endif
