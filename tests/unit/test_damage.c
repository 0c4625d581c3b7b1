/* Whatever happens to a file, every intact frame comes back, the loss shows, and no figure is wrong. */
#include <stdlib.h>
#include <unistd.h>

#include "oatrace/convert.h"
#include "oatrace/report.h"
#include "tests/unit/recording.h"
#include "tests/unit/support.h"

enum { BLOCKS = 4, ROWS = 12, REPORTS = BLOCKS * ROWS, PAGE = 4096, MOST_ROWS = 1 << 14 };
enum { CONTEXT, START, END, FLAGS, A3 };

struct replay {
	enum oatrace_status status;
	bool is_damaged, is_verified;
	bool has_interval[MOST_ROWS]; /* by the number of the report that closes it */
	uint64_t latest_end;
};

static uint64_t ns_of(uint64_t report)
{
	return report * TEST_PERIOD * OAT_NS_PER_S / TEST_HZ;
}

/* A3 is the sixth counter, so it stands at 5 * n * n in report n. */
static enum oatrace_status check_samples(void *user, const struct oatrace_cell *row, size_t count)
{
	struct replay *replay = user;

	for (; count--; row += A3 + 1) {
		uint64_t number = (row[END].integer + 1) * TEST_HZ / OAT_NS_PER_S / TEST_PERIOD;

		assert_int_equal(row[START].integer, replay->latest_end);
		assert_int_equal(row[END].integer, ns_of(number));
		replay->latest_end = row[END].integer;
		assert_int_equal(row[A3].known, row[FLAGS].integer != OATRACE_FLAG_GAP);
		if (!row[A3].known)
			continue;
		assert_int_equal(row[START].integer, ns_of(number - 1));
		assert_int_equal(row[A3].integer, 5 * (2 * number - 1));
		assert_int_equal(row[CONTEXT].integer, 1 + (number - 1) / 5 % 3);
		replay->has_interval[number] = true;
	}
	return OATRACE_OK;
}

static void replay_file(struct oatrace_file *file, struct replay *replay)
{
	struct oatrace_report_options options = { .size = sizeof options, .view = "sample", .counters = "A3" };
	struct oatrace_output output = { .rows = check_samples, .user = replay };

	assert_int_equal(oatrace_report(&file, 1, &options, &output, NULL, NULL), OATRACE_OK);
	replay->is_damaged = oatrace_file_damage(file);
	assert_int_equal(oatrace_file_verify(file, NULL), OATRACE_OK);
	replay->is_verified = !oatrace_file_damage(file);
	oatrace_file_close(file);
}

static const struct replay *replay_bytes(const void *bytes, size_t size)
{
	static struct replay replay;
	struct oatrace_file *file;

	replay = (struct replay){ .status = test_open(bytes, size, &file, NULL) };
	if (replay.status == OATRACE_OK)
		replay_file(file, &replay);
	return &replay;
}

/* The frames that touch the bytes from `from` to `to` are lost, and no others. */
static void assert_survivors(const struct replay *replay, const struct test_recording *whole, size_t rows, size_t from,
			     size_t to)
{
	size_t first = 0;

	assert_int_equal(replay->status, OATRACE_OK);
	for (size_t i = 0; i < whole->frame_count; i++) {
		bool is_intact = whole->frame_ends[i] <= from || (i ? whole->frame_ends[i - 1] : 0) >= to;

		if (whole->labels[i].kind != OATRACE__LABEL__KIND__REPORTS)
			continue;
		for (size_t number = OAT_MAX(first, (size_t)1); number < first + rows; number++)
			assert_int_equal(replay->has_interval[number], is_intact);
		first += rows;
	}
}

TEST(a_recording_cut_anywhere_keeps_every_complete_frame)
{
	struct test_recording whole;

	test_record(&whole, BLOCKS, ROWS);
	for (size_t cut = 0; cut <= whole.bytes.size; cut++) {
		const struct replay *replay = replay_bytes(whole.bytes.bytes, cut);

		if (cut < whole.frame_ends[0]) {
			assert_int_equal(replay->status, OATRACE_ERR_FORMAT);
			continue;
		}
		assert_survivors(replay, &whole, ROWS, cut, SIZE_MAX);
		assert_int_equal(replay->is_damaged, cut < whole.bytes.size);
	}
	oat_buffer_free(&whole.bytes);
}

/* zstd ignores a few bits of its own, and then nothing is lost. */
TEST(a_flipped_bit_anywhere_costs_at_most_its_frame_and_is_noticed)
{
	struct test_recording whole;
	size_t harmless = 0;
	uint64_t seed = 1;

	test_record(&whole, BLOCKS, ROWS);
	for (size_t at = 0; at < whole.bytes.size; at++) {
		uint8_t bit = (uint8_t)(1 << test_random(&seed) % 8), *byte = (uint8_t *)whole.bytes.bytes + at;

		*byte ^= bit;
		const struct replay *replay = replay_bytes(whole.bytes.bytes, whole.bytes.size);

		assert_int_equal(replay->is_damaged, !replay->is_verified);
		assert_survivors(replay, &whole, ROWS, replay->is_damaged ? at : SIZE_MAX, at + 1);
		harmless += !replay->is_damaged;
		*byte ^= bit;
	}
	assert_true(harmless < whole.bytes.size / 50);
	oat_buffer_free(&whole.bytes);
}

TEST(a_zeroed_page_costs_the_frames_that_it_touches_also_in_an_unfinished_file)
{
	enum { LONG_ROWS = 300 };
	struct test_recording whole;

	test_record(&whole, 40, LONG_ROWS);
	assert_true(whole.bytes.size > 8 * PAGE);
	char *copy = malloc(whole.bytes.size);

	for (size_t page = 0; page < whole.bytes.size; page += PAGE) {
		memcpy(copy, whole.bytes.bytes, whole.bytes.size);
		memset(copy + page, 0, OAT_MIN((size_t)PAGE, whole.bytes.size - page));
		for (size_t lost_frames = 0; lost_frames <= 3; lost_frames += 3) {
			const struct replay *replay =
				replay_bytes(copy, whole.frame_ends[whole.frame_count - 1 - lost_frames]);

			assert_survivors(replay, &whole, LONG_ROWS, page, page + PAGE);
			assert_true(replay->is_damaged);
		}
	}
	free(copy);
	oat_buffer_free(&whole.bytes);
}

TEST(a_file_whose_beginning_is_lost_counts_the_reports_that_are_left)
{
	struct oatrace_stream_info info = { .size = sizeof info };
	struct test_recording whole;
	struct oatrace_file *file;
	size_t first = 0;

	test_record(&whole, BLOCKS, ROWS);
	while (whole.labels[first].kind != OATRACE__LABEL__KIND__REPORTS)
		first++;
	memset(whole.bytes.bytes, 0, whole.frame_ends[first]);
	assert_int_equal(test_open(whole.bytes.bytes, whole.bytes.size, &file, NULL), OATRACE_OK);
	assert_int_equal(oatrace_file_stream(file, 0, &info, NULL), OATRACE_OK);
	assert_int_equal(info.reports, REPORTS - ROWS);
	assert_int_equal(info.duration_ns, ns_of(REPORTS - 1));
	assert_int_equal(info.covered_ns, ns_of(REPORTS - ROWS));
	oatrace_file_close(file);
	oat_buffer_free(&whole.bytes);
}

static void add_frame(struct oat_buffer *file, const struct test_recording *from, size_t frame)
{
	size_t start = frame ? from->frame_ends[frame - 1] : 0;

	oat_buffer_add(file, from->bytes.bytes + start, from->frame_ends[frame] - start);
}

TEST(a_dropped_frame_is_a_gap)
{
	struct test_recording whole;

	test_record(&whole, BLOCKS, ROWS);
	for (size_t dropped = 0; dropped < whole.frame_count; dropped++) {
		struct oat_buffer file = { 0 };

		for (size_t i = 0; i < whole.frame_count; i++) {
			if (i != dropped)
				add_frame(&file, &whole, i);
		}
		const struct replay *replay = replay_bytes(file.bytes, file.size);

		assert_survivors(replay, &whole, ROWS, whole.frame_ends[dropped] - 1, whole.frame_ends[dropped]);
		assert_true(replay->is_damaged);
		oat_buffer_free(&file);
	}
	oat_buffer_free(&whole.bytes);
}

TEST(repeated_swapped_and_foreign_frames_lose_nothing_and_count_once)
{
	enum { SWAP, REPEAT, FOREIGN, WAYS };
	struct test_recording whole, other;

	test_record(&whole, BLOCKS, ROWS);
	test_record(&other, BLOCKS + 1, ROWS - 1);
	for (size_t trial = 0; trial < WAYS * whole.frame_count * whole.frame_count; trial++) {
		size_t way = trial % WAYS, a = trial / WAYS % whole.frame_count, b = trial / WAYS / whole.frame_count;
		struct oat_buffer file = { 0 };

		for (size_t i = 0; i < whole.frame_count; i++) {
			add_frame(&file, &whole, way != SWAP ? i : i == a ? b : i == b ? a : i);
			if (way != SWAP && i == a)
				add_frame(&file, way == REPEAT ? &whole : &other, b);
		}
		const struct replay *replay = replay_bytes(file.bytes, file.size);

		assert_survivors(replay, &whole, ROWS, SIZE_MAX, 0);
		assert_int_equal(replay->is_damaged, way != SWAP || a != b);
		oat_buffer_free(&file);
	}
	oat_buffer_free(&whole.bytes);
	oat_buffer_free(&other.bytes);
}

TEST(convert_saves_what_survives_as_a_whole_file)
{
	char path[] = "/tmp/oatrace-repair-XXXXXX.oat";
	struct test_recording whole;
	struct oatrace_file *file;

	close(mkstemps(path, 4));
	test_record(&whole, BLOCKS, ROWS);
	for (size_t frame = 0; frame < whole.frame_count; frame++) {
		static struct replay replay;
		size_t at = whole.frame_ends[frame] - 2;

		whole.bytes.bytes[at] ^= 1;
		assert_int_equal(test_open(whole.bytes.bytes, whole.bytes.size, &file, NULL), OATRACE_OK);
		assert_int_equal(oatrace_convert(file, path, NULL, NULL), OATRACE_OK);
		assert_non_null(oatrace_file_damage(file));
		oatrace_file_close(file);
		replay = (struct replay){ .status = oatrace_file_open(path, NULL, &file, NULL) };
		replay_file(file, &replay);
		assert_true(replay.is_verified);
		assert_survivors(&replay, &whole, ROWS, at, at + 1);
		whole.bytes.bytes[at] ^= 1;
	}
	unlink(path);
	oat_buffer_free(&whole.bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recording_cut_anywhere_keeps_every_complete_frame),
		cmocka_unit_test(a_flipped_bit_anywhere_costs_at_most_its_frame_and_is_noticed),
		cmocka_unit_test(a_zeroed_page_costs_the_frames_that_it_touches_also_in_an_unfinished_file),
		cmocka_unit_test(a_file_whose_beginning_is_lost_counts_the_reports_that_are_left),
		cmocka_unit_test(a_dropped_frame_is_a_gap),
		cmocka_unit_test(repeated_swapped_and_foreign_frames_lose_nothing_and_count_once),
		cmocka_unit_test(convert_saves_what_survives_as_a_whole_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
