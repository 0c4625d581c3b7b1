/* report --by marker and --by process, on events whose times and counters are known exactly. */
#include <stdlib.h>

#include "engine/intake.h"
#include "oatrace/report.h"
#include "tests/unit/recording.h"
#include "tests/unit/support.h"

/* Three periods are a whole number of nanoseconds. */
enum { STEP_REPORTS = 3, STEP_NS = 160000, STEPS = 4000 };

struct maker {
	struct oat_metadata metadata;
	struct oat_buffer bytes;
	struct oat_writer *writer;
};

static uint64_t cpu_ns(uint64_t step)
{
	return 7 * OAT_NS_PER_S + step * STEP_NS;
}

static enum oatrace_status append(void *bytes, const void *frame, size_t size, struct oatrace_error *err)
{
	(void)err;
	oat_buffer_add(bytes, frame, size);
	return OATRACE_OK;
}

static enum oatrace_status write_block(void *writer, struct oat_block *block, struct oatrace_error *err)
{
	return oat_writer_block(writer, 0, block, err);
}

static void begin_file(struct maker *maker)
{
	struct oat_writer_options options = { .sink = { append, &maker->bytes }, .id = 1 };
	struct oat_block_pool pool = { 0 };
	uint8_t report[OAT_MAX_REPORT];

	*maker = (struct maker){ 0 };
	oat_metadata_init(&maker->metadata);
	const struct oat_stream *stream = test_stream(&maker->metadata, OAT_LAYOUT_A32U40);

	assert_int_equal(oat_writer_open(&options, &maker->metadata, &maker->writer, NULL), OATRACE_OK);
	struct oat_intake *intake = oat_intake_create(stream, &pool, write_block, maker->writer);

	for (uint64_t number = 0; number <= STEPS * STEP_REPORTS; number++) {
		test_report(stream, number, report);
		struct oat_correlation clock = { .cpu_ns = cpu_ns(number / STEP_REPORTS),
						 .cs_ticks = oat_load32(report + 4) };

		if (number % (1000 * STEP_REPORTS) == 0) {
			oat_intake_correlate(intake, &clock);
			assert_int_equal(oat_writer_correlation(maker->writer, 0, &clock, NULL), OATRACE_OK);
		}
		assert_int_equal(oat_intake_reports(intake, report, 0, 1, NULL), OATRACE_OK);
	}
	assert_int_equal(oat_intake_flush(intake, NULL), OATRACE_OK);
	oat_intake_destroy(intake);
	oat_block_pool_free(&pool);
}

static void mark(struct maker *maker, enum oat_marker_kind kind, const char *name, uint32_t thread, uint64_t step)
{
	assert_int_equal(
		oat_writer_marker(maker->writer, 0, &(struct oat_marker){ cpu_ns(step), kind, 1, thread, name }, NULL),
		OATRACE_OK);
}

/* The counter is A0, which stands at 2 * n * n in report n, and so at 18 * s * s after s steps. */
static void assert_report(struct maker *maker, struct oatrace_report_options options, const char *expected)
{
	struct oatrace_file *file;
	char *text = NULL;
	size_t size;
	struct oatrace_output output = { .file = open_memstream(&text, &size), .format = OATRACE_FORMAT_CSV };

	if (maker->writer)
		assert_int_equal(oat_writer_finish(maker->writer, NULL), OATRACE_OK);
	oat_writer_destroy(maker->writer);
	maker->writer = NULL;
	options.size = sizeof options;
	options.counters = "A0";
	assert_int_equal(test_open(maker->bytes.bytes, maker->bytes.size, &file, NULL), OATRACE_OK);
	assert_int_equal(oatrace_report(&file, 1, &options, &output, NULL, NULL), OATRACE_OK);
	oatrace_file_close(file);
	fclose(output.file);
	assert_string_equal(strchr(text, '\n') + 1, expected);
	free(text);
}

static void end_file(struct maker *maker)
{
	oat_buffer_free(&maker->bytes);
	oat_metadata_free(&maker->metadata);
}

TEST(ranges_nest_overlap_and_may_be_stored_out_of_order)
{
	struct maker maker;

	begin_file(&maker);
	mark(&maker, OAT_MARK_END, "early", 1, 5);
	mark(&maker, OAT_MARK_BEGIN, "job", 1, 10);
	mark(&maker, OAT_MARK_BEGIN, "job", 2, 20);
	mark(&maker, OAT_MARK_END, "job", 2, 2000);
	mark(&maker, OAT_MARK_BEGIN, "=late", 1, 3000);
	assert_int_equal(oat_writer_flush(maker.writer, NULL), OATRACE_OK);
	mark(&maker, OAT_MARK_END, "job", 1, 30);
	mark(&maker, OAT_MARK_POINT, "here", 1, 25);
	assert_report(&maker, (struct oatrace_report_options){ .view = "marker" },
		      "early,0,800000,gap,1,,,450\n"
		      "job,1600000,4800000,,2,160000000,316800000,14400\n"
		      "job,3200000,320000000,,2,160000000,316800000,71992800\n"
		      "here,4000000,4000000,,1,,,\n"
		      "'=late,480000000,640000000,gap,1,,,126000000\n");
	assert_report(
		&maker,
		(struct oatrace_report_options){ .view = "name", .from_ns = 15 * STEP_NS, .to_ns = 100 * STEP_NS },
		"job,2400000,16000000,,2,,,184950\n"
		"here,4000000,4000000,,1,,,\n");
	end_file(&maker);
}

TEST(repeated_names_get_their_count_median_and_99th_percentile)
{
	struct maker maker;

	begin_file(&maker);
	for (uint64_t frame = 0; frame < 200; frame++) {
		mark(&maker, OAT_MARK_BEGIN, "frame", 1, 20 * frame);
		mark(&maker, OAT_MARK_END, "frame", 1,
		     20 * frame + (frame == 50	 ? 19
				   : frame == 70 ? 15
				   : frame == 90 ? 12
						 : 2));
	}
	assert_report(&maker, (struct oatrace_report_options){ .view = "marker", .sort = "GPU_TIME", .top = 1 },
		      "frame,160000000,163040000,,200,320000,1920000,690498\n");
	end_file(&maker);
}

static void sample(struct maker *maker, uint64_t step, uint64_t first_ns, uint64_t second_cycles)
{
	/* The second counts in cycles, as on xe, at a hundred for each step. */
	struct oat_client clients[] = { { .pid = 10, .id = 1, .name = "first", .busy = { 5000 + first_ns } },
					{ .pid = 20,
					  .id = 2,
					  .name = "second",
					  .busy = { [OAT_COMPUTE] = second_cycles },
					  .total = { [OAT_COMPUTE] = 1 + 100 * step } },
					{ .device = 1, .pid = 30, .id = 3, .name = "elsewhere", .busy = { step } } };

	assert_int_equal(
		oat_writer_processes(maker->writer, 0, &(struct oat_process_sample){ cpu_ns(step), clients, 3 }, NULL),
		OATRACE_OK);
}

TEST(a_process_gets_the_time_that_it_ran_alone_and_an_estimate_of_the_rest)
{
	struct maker maker;

	begin_file(&maker);
	sample(&maker, 0, 0, 0);
	sample(&maker, 100, 10 * STEP_NS, 0);
	sample(&maker, 200, 10 * STEP_NS, 5000);
	sample(&maker, 300, 10 * STEP_NS, 5000);
	sample(&maker, 400, 40 * STEP_NS, 6000);
	assert_report(&maker, (struct oatrace_report_options){ .view = "process", .to_ns = 300 * STEP_NS },
		      "first,10,,1600000,0,0,0,0,180000\n"
		      "second,20,,0,0,0,0,8000000,540000\n"
		      ",,,,,,,,900000\n");
	/* The last 1260000 are split 3 to 1. */
	assert_report(&maker, (struct oatrace_report_options){ .view = "process", .to_ns = 400 * STEP_NS },
		      "first,10,estimate,6400000,0,0,0,0,1125000\n"
		      "second,20,estimate,0,0,0,0,9600000,855000\n"
		      ",,,,,,,,900000\n");
	end_file(&maker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ranges_nest_overlap_and_may_be_stored_out_of_order),
		cmocka_unit_test(repeated_names_get_their_count_median_and_99th_percentile),
		cmocka_unit_test(a_process_gets_the_time_that_it_ran_alone_and_an_estimate_of_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
