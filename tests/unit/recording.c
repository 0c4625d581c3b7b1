#include "tests/unit/recording.h"

#include <sys/mman.h>
#include <unistd.h>

#include "engine/intake.h"
#include "tests/unit/support.h"

enum { FIRST_TICK = 5000, TIMER_AND_VALID = 1 << 19 | 1 << 16 };

struct oat_stream *test_stream(struct oat_metadata *metadata, enum oat_layout_id layout)
{
	struct oat_device *device = oat_metadata_add_device(metadata);
	struct oat_stream *stream = oat_metadata_add_stream(metadata);

	assert_non_null(device);
	assert_non_null(stream);
	device->driver = OAT_I915;
	device->max_hz = 1000000000;
	stream->unit = "render";
	stream->oa_hz = stream->cs_hz = TEST_HZ;
	stream->period = TEST_PERIOD;
	stream->contexts = (struct oat_context_rule){ .valid = 1 << 16, .id_mask = UINT32_MAX };
	oat_layout_resolve(layout, &stream->layout);
	stream->longest_interval = oat_longest_interval(stream, device);
	return stream;
}

void test_report(const struct oat_stream *stream, uint64_t number, uint8_t *report)
{
	const struct oat_layout *layout = &stream->layout;

	memset(report, 0, layout->size);
	for (uint32_t i = 0; i < layout->counter_count; i++)
		oat_field_write(&layout->fields[i], report,
				i == OAT_TIME ? FIRST_TICK + number * TEST_PERIOD : number * number * i);
	oat_field_write(&layout->fields[oat_layout_find(layout, "REPORT_ID")], report, TIMER_AND_VALID);
	oat_field_write(&layout->fields[oat_layout_find(layout, "CONTEXT_ID")], report, 1 + number / 5 % 3);
}

static enum oatrace_status keep_frame(void *user, const void *bytes, size_t size, struct oatrace_error *err)
{
	struct test_recording *recording = user;
	struct oat_frame frame = { 0 };

	assert_true(recording->frame_count < OAT_COUNT(recording->frame_ends));
	oat_buffer_add(&recording->bytes, bytes, size);
	if (oat_frame_open(&frame, bytes, size, err) == OATRACE_OK)
		recording->labels[recording->frame_count] = frame.label;
	recording->frame_ends[recording->frame_count++] = recording->bytes.size;
	oat_frame_free(&frame);
	return OATRACE_OK;
}

static enum oatrace_status write_block(void *writer, struct oat_block *block, struct oatrace_error *err)
{
	return oat_writer_block(writer, 0, block, err);
}

void test_record(struct test_recording *recording, size_t blocks, size_t rows)
{
	struct oat_writer_options options = { .sink = { keep_frame, recording }, .id = 0x1234 + blocks };
	struct oat_block_pool pool = { 0 };
	struct oat_metadata metadata;
	struct oat_writer *writer;
	uint8_t report[OAT_MAX_REPORT];

	*recording = (struct test_recording){ 0 };
	oat_metadata_init(&metadata);
	const struct oat_stream *stream = test_stream(&metadata, OAT_LAYOUT_MPEC8U32);

	assert_int_equal(oat_writer_open(&options, &metadata, &writer, NULL), OATRACE_OK);
	struct oat_intake *intake = oat_intake_create(stream, &pool, write_block, writer);

	for (uint64_t number = 0; number < blocks * rows; number++) {
		struct oat_correlation clock = { .cpu_ns = OAT_NS_PER_S + oat_ticks_to_ns(stream, number * TEST_PERIOD),
						 .cs_ticks = FIRST_TICK + number * TEST_PERIOD };
		struct oat_marker marker = { clock.cpu_ns, number / rows % 2 ? OAT_MARK_END : OAT_MARK_BEGIN, 1, 1,
					     "frame" };

		test_report(stream, number, report);
		oat_intake_correlate(intake, &clock);
		assert_int_equal(oat_intake_reports(intake, report, 0, 1, NULL), OATRACE_OK);
		if ((number + 1) % rows)
			continue;
		assert_int_equal(oat_intake_flush(intake, NULL), OATRACE_OK);
		assert_int_equal(oat_writer_correlation(writer, 0, &clock, NULL), OATRACE_OK);
		assert_int_equal(oat_writer_marker(writer, 0, &marker, NULL), OATRACE_OK);
		assert_int_equal(oat_writer_flush(writer, NULL), OATRACE_OK);
	}
	assert_int_equal(oat_writer_finish(writer, NULL), OATRACE_OK);
	oat_intake_destroy(intake);
	oat_writer_destroy(writer);
	assert_int_equal(pool.in_use, 0);
	oat_block_pool_free(&pool);
	oat_metadata_free(&metadata);
}

enum oatrace_status test_open(const void *bytes, size_t size, struct oatrace_file **file, struct oatrace_error *err)
{
	struct oatrace_file_options options = { .size = sizeof options, .threads = 1 };
	int fd = memfd_create("recording", 0);
	char path[64];

	assert_int_equal(write(fd, bytes, size), size);
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	enum oatrace_status status = oatrace_file_open(path, &options, file, err);

	close(fd);
	return status;
}
