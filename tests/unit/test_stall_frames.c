/* Stall frames give back what went in, and a frame that was tampered with is damage and nothing worse. */
#include "format/stall_frame.h"
#include "format/stall_writer.h"
#include "tests/unit/recording.h"
#include "tests/unit/support.h"

struct recording {
	struct oat_metadata metadata;
	struct oat_buffer bytes;
	struct oat_stall_writer stalls;
	struct oatrace_file *file;
};

static enum oatrace_status append(void *buffer, const void *bytes, size_t size, struct oatrace_error *err)
{
	(void)err;
	oat_buffer_add(buffer, bytes, size);
	return OATRACE_OK;
}

static void begin(struct recording *recording, const struct oat_stall_layout *layout, size_t most_records)
{
	struct oat_writer_options options = { { append, &recording->bytes }, .id = 1 };

	*recording = (struct recording){ .stalls = { .stream = { .gt = 3, .cycles = 251, .layout = *layout },
						     .most_records = most_records } };
	oat_metadata_init(&recording->metadata);
	oat_metadata_add_device(&recording->metadata)->driver = OAT_XE;
	assert_int_equal(oat_writer_open(&options, &recording->metadata, &recording->stalls.writer, NULL), OATRACE_OK);
}

static void add(struct recording *recording, struct oat_stall_read read, const uint8_t *records)
{
	assert_int_equal(oat_stall_writer_add(&recording->stalls, read, records, NULL), OATRACE_OK);
}

static void reopen(struct recording *recording)
{
	assert_int_equal(oat_stall_writer_flush(&recording->stalls, NULL), OATRACE_OK);
	assert_int_equal(oat_writer_finish(recording->stalls.writer, NULL), OATRACE_OK);
	assert_int_equal(test_open(recording->bytes.bytes, recording->bytes.size, &recording->file, NULL), OATRACE_OK);
}

static void end(struct recording *recording)
{
	oatrace_file_close(recording->file);
	oat_writer_destroy(recording->stalls.writer);
	oat_stall_writer_free(&recording->stalls);
	oat_buffer_free(&recording->bytes);
	oat_metadata_free(&recording->metadata);
}

/* One byte in `sparseness` is random, and the rest are zero. */
static void fill(uint8_t *bytes, size_t size, uint64_t sparseness, uint64_t *seed)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = test_random(seed) % sparseness ? 0 : (uint8_t)test_random(seed);
}

static void expect(struct oatrace_stall_reader *reader, enum oatrace_record_kind kind, uint64_t time_ns, uint64_t value,
		   const uint8_t *bytes)
{
	struct oatrace_record record;

	assert_int_equal(oatrace_stall_reader_next(reader, &record, NULL), OATRACE_OK);
	assert_int_equal(record.kind, kind);
	assert_int_equal(record.time_ns, time_ns);
	assert_int_equal(record.value, value);
	if (bytes)
		assert_memory_equal(record.bytes, bytes, OAT_STALL_SIZE);
}

static void check_round_trip(const struct oat_stall_layout *layout, size_t most_records, uint64_t sparseness)
{
	static const struct oat_stall_read reads[] = { { 1000, 0, 0 },	 { 1010, 1, 0 },  { 1020, 63, 0 },
						       { 1020, 0, 1 },	 { 1030, 64, 0 }, { 1040, 0, 2 },
						       { 1050, 129, 1 }, { 1060, 0, 0 } };
	static uint8_t records[257][OAT_STALL_SIZE];
	struct oatrace_stall_stream_info info = { .size = sizeof info };
	struct oatrace_stall_reader *reader;
	struct recording recording;
	uint64_t seed = sparseness;

	fill(*records, sizeof records, sparseness, &seed);
	begin(&recording, layout, most_records);
	for (size_t i = 0, done = 0; i < OAT_COUNT(reads); done += reads[i++].count)
		add(&recording, reads[i], (const uint8_t *)records + done * OAT_STALL_SIZE);
	reopen(&recording);
	assert_int_equal(oatrace_stall_reader_open(recording.file, 0, &reader, NULL), OATRACE_OK);
	for (size_t i = 0, done = 0; i < OAT_COUNT(reads); i++) {
		expect(reader, OATRACE_RECORD_READ, reads[i].cpu_ns - 1000, reads[i].cpu_ns, NULL);
		if (reads[i].status)
			expect(reader, OATRACE_RECORD_STATUS, reads[i].cpu_ns - 1000, reads[i].status, NULL);
		for (uint32_t left = reads[i].count; left; left--)
			expect(reader, OATRACE_RECORD_REPORT, reads[i].cpu_ns - 1000, 0, records[done++]);
	}
	assert_int_equal(oatrace_stall_reader_next(reader, &(struct oatrace_record){ 0 }, NULL), OATRACE_END);
	oatrace_stall_reader_close(reader);
	assert_int_equal(oatrace_stall_stream(recording.file, 0, &info, NULL), OATRACE_OK);
	assert_string_equal(info.layout, layout->name);
	assert_true(info.gt == 3 && info.pass == 1 && info.cycles == 251 && info.duration_ns == 60);
	assert_true(info.records == 257 && info.drops == 3);
	assert_int_equal(oatrace_stall_stream(recording.file, 1, &info, NULL), OATRACE_ERR_ARGUMENT);
	assert_int_equal(oatrace_file_verify(recording.file, NULL), OATRACE_OK);
	assert_null(oatrace_file_damage(recording.file));
	end(&recording);
}

TEST(records_reads_and_losses_come_back_wherever_frames_end)
{
	static const struct oat_stall_layout scattered = { "future", 5, { 504, 0, 13, 495, 22, 0, 0, 0, 0, 250 } };
	const struct oat_stall_layout *layouts[] = { oat_stall_layout_of(1260), oat_stall_layout_of(3499),
						     oat_stall_layout_of(3500), &scattered };
	static const size_t frame_sizes[] = { 0, 7, 64 };

	for (size_t i = 0; i < OAT_COUNT(layouts) * OAT_COUNT(frame_sizes); i++) {
		for (uint64_t sparseness = 1; sparseness < 100000; sparseness *= 20)
			check_round_trip(layouts[i / OAT_COUNT(frame_sizes)], frame_sizes[i % OAT_COUNT(frame_sizes)],
					 sparseness);
	}
}

TEST(an_idle_night_of_empty_reads_takes_many_frames_and_loses_none)
{
	struct oatrace_stall_totals totals = { .size = sizeof totals };
	struct recording recording;

	begin(&recording, oat_stall_layout_of(2001), 0);
	for (uint64_t i = 1; i <= 3 * OAT_STALL_FRAME_READS; i++)
		add(&recording,
		    (struct oat_stall_read){ 5 * i + (i > OAT_STALL_FRAME_READS ? 2 : 0), 0, i % 1000 == 0 }, NULL);
	reopen(&recording);
	assert_int_equal(oatrace_stalls(recording.file, NULL, &(struct oatrace_output){ 0 }, &totals, NULL),
			 OATRACE_OK);
	assert_true(totals.drops == 12 && totals.mean_read_ns == 5 && totals.most_read_ns == 7 && !totals.addresses);
	end(&recording);
}

/* The changed packet gets a good checksum, so only the decoder's own checks stand in its way. */
TEST(a_changed_packet_is_either_damage_or_still_adds_up)
{
	static uint8_t records[150][OAT_STALL_SIZE];
	struct oatrace_stall_options window = { .size = sizeof window, .from_ns = 5 };
	const struct oat_stall_layout *layout = oat_stall_layout_of(2001);
	struct recording original, changed;
	uint64_t seed = 1, damaged = 0;

	for (size_t i = 0; i < OAT_COUNT(records); i++)
		fill(records[i], 15, 6, &seed);
	begin(&original, layout, 0);
	add(&original, (struct oat_stall_read){ 100, 50, 0 }, records[0]);
	add(&original, (struct oat_stall_read){ 110, 100, 0 }, records[50]);
	struct oat_label label = oat_stall_label(original.stalls.reads.items, 2);
	struct oat_buffer *body = &original.stalls.body;

	reopen(&original);
	for (size_t at = 0; at < body->size; at++) {
		struct oatrace_stall_totals totals = { .size = sizeof totals };
		uint8_t *byte = (uint8_t *)body->bytes + at, flipped = (uint8_t)(1 << test_random(&seed) % 8);

		begin(&changed, layout, 0);
		*byte ^= flipped;
		assert_int_equal(oat_writer_frame(changed.stalls.writer, &label, body->bytes, body->size, NULL),
				 OATRACE_OK);
		*byte ^= flipped;
		reopen(&changed);
		enum oatrace_status status =
			oatrace_stalls(changed.file, &window, &(struct oatrace_output){ 0 }, &totals, NULL);

		assert_int_equal(oatrace_file_verify(changed.file, NULL), OATRACE_OK);
		if (oatrace_file_damage(changed.file))
			damaged++;
		else
			assert_true(status == OATRACE_OK && totals.records == 100);
		end(&changed);
	}
	assert_true(damaged > body->size / 4);
	end(&original);
}

TEST(sorting_keeps_equal_keys_in_their_order)
{
	enum { COUNT = 3000 };
	static struct oat_keyed items[2 * COUNT];
	uint64_t seed = 1;

	for (uint32_t i = 0; i < COUNT; i++)
		items[i] = (struct oat_keyed){ test_random(&seed) & UINT64_C(0xc000100000400803), i };
	const struct oat_keyed *sorted = oat_sort_keyed(items, COUNT);

	for (size_t i = 1; i < COUNT; i++)
		assert_true(sorted[i - 1].key < sorted[i].key ||
			    (sorted[i - 1].key == sorted[i].key && sorted[i - 1].index < sorted[i].index));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_reads_and_losses_come_back_wherever_frames_end),
		cmocka_unit_test(an_idle_night_of_empty_reads_takes_many_frames_and_loses_none),
		cmocka_unit_test(a_changed_packet_is_either_damage_or_still_adds_up),
		cmocka_unit_test(sorting_keeps_equal_keys_in_their_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
