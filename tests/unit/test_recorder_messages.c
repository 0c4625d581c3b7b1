/* What the recorder parses: messages from its clients, the kernel's records, and fdinfo. */
#include <stdlib.h>

#include "engine/block.h"
#include "recorder/message.h"
#include "recorder/processes.h"
#include "tests/unit/support.h"

/* clang-format off */
static const uint8_t begin_frame[] = {
	0xfe, 0xf8, 1, 5,  0x39, 0x30, 0, 0,  7, 0, 0, 0,  1, 2, 3, 4, 5, 6, 7, 8,  'f', 'r', 'a', 'm', 'e',
};
/* clang-format on */

/* From the heap and of the exact size, so that the sanitizer sees a read past the end. */
static enum oat_parse_result parse(const uint8_t *bytes, size_t size, struct oat_message *message, size_t *used)
{
	uint8_t *copy = malloc(size + !size);

	assert_non_null(copy);
	enum oat_parse_result result = oat_message_parse(memcpy(copy, bytes, size), size, message, used);

	free(copy);
	return result;
}

TEST(a_marker_has_the_stated_layout)
{
	struct oat_message message;
	uint8_t bytes[OAT_MAX_MESSAGE];
	size_t used;

	assert_int_equal(parse(begin_frame, sizeof begin_frame, &message, &used), OAT_PARSED);
	assert_int_equal(used, sizeof begin_frame);
	assert_int_equal(message.kind, OAT_MESSAGE_BEGIN);
	assert_int_equal(message.pid, 12345);
	assert_int_equal(message.thread, 7);
	assert_int_equal(message.cpu_ns, 0x0807060504030201);
	assert_string_equal(message.name, "frame");
	assert_int_equal(oat_message_encode(&message, bytes), sizeof begin_frame);
	assert_memory_equal(bytes, begin_frame, sizeof begin_frame);
}

TEST(a_message_cut_anywhere_asks_for_more)
{
	struct oat_message message;
	size_t used;

	for (size_t size = 0; size < sizeof begin_frame; size++) {
		assert_int_equal(parse(begin_frame, size, &message, &used), OAT_PARSE_SHORT);
		assert_int_equal(used, 0);
	}
}

TEST(malformed_messages_are_refused)
{
	/* A wrong magic, an unknown kind, a request with a name, a marker without one, and a NUL in the name. */
	static const uint8_t changes[][2] = { { 1, 0 }, { 2, 5 }, { 2, OAT_MESSAGE_STOP }, { 3, 0 }, { 22, 0 } };
	uint8_t bytes[sizeof begin_frame];
	struct oat_message message;
	size_t used;

	for (size_t i = 0; i < OAT_COUNT(changes); i++) {
		memcpy(bytes, begin_frame, sizeof bytes);
		bytes[changes[i][0]] = changes[i][1];
		assert_int_equal(parse(bytes, sizeof bytes, &message, &used), OAT_PARSE_BAD);
		assert_int_equal(used, sizeof bytes);
	}
}

TEST(markers_are_found_again_after_stray_text)
{
	uint8_t bytes[200];
	struct oat_message message;
	size_t size = 0, found = 0, used = 1;

	for (int i = 0; i < 3; i++) {
		size += (size_t)sprintf((char *)bytes + size, "echo caf\xc3\xa9 %d\n", i);
		memcpy(bytes + size, begin_frame, sizeof begin_frame);
		size += sizeof begin_frame;
	}
	for (size_t at = 0; used; at += used)
		found += parse(bytes + at, size - at, &message, &used) == OAT_PARSED && !strcmp(message.name, "frame");
	assert_int_equal(found, 3);
}

TEST(any_bytes_either_advance_the_parser_or_are_less_than_a_message)
{
	static const uint8_t likely[] = { 0xfe, 0xf8, 0, 1, 3, 4, 255, 'x' };
	uint8_t bytes[2 * OAT_MAX_MESSAGE];
	struct oat_message message;
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		size_t size = test_random(&seed) % sizeof bytes, used;

		for (size_t i = 0; i < size; i++)
			bytes[i] = i < 2 && round % 2 ? likely[i] : likely[test_random(&seed) % sizeof likely];
		enum oat_parse_result result = parse(bytes, size, &message, &used);

		assert_true(result == OAT_PARSE_SHORT ? !used && size < OAT_MAX_MESSAGE : used && used <= size);
	}
}

TEST(i915_records_are_split_into_statuses_and_runs_of_reports)
{
	/* With reports of 8 bytes: a lost report, two samples, a record of an unknown type, a lost buffer. */
	/* clang-format off */
	static const uint8_t bytes[] = {
		2, 0, 0, 0, 0, 0, 8, 0,
		1, 0, 0, 0, 0, 0, 16, 0,  'f', 'i', 'r', 's', 't', 0, 0, 0,
		1, 0, 0, 0, 0, 0, 16, 0,  's', 'e', 'c', 'o', 'n', 'd', 0, 0,
		9, 0, 0, 0, 0, 0, 12, 0,  1, 2, 3, 4,
		3, 0, 0, 0, 0, 0, 8, 0,
	};
	/* clang-format on */
	struct oat_piece piece;

	assert_int_equal(oat_i915_backend.split(bytes, sizeof bytes, 8, &piece), 8);
	assert_true(piece.is_status && piece.status == OAT_REPORT_LOST);
	assert_int_equal(oat_i915_backend.split(bytes + 8, sizeof bytes - 8, 8, &piece), 32);
	assert_true(!piece.is_status && piece.count == 2);
	assert_string_equal((const char *)piece.reports + piece.stride, "second");
	assert_int_equal(oat_i915_backend.split(bytes + 40, sizeof bytes - 40, 8, &piece), 12);
	assert_true(!piece.is_status && !piece.count);
	assert_int_equal(oat_i915_backend.split(bytes + 52, 8, 8, &piece), 8);
	assert_true(piece.is_status && piece.status == OAT_BUFFER_LOST);

	/* A sample of another size, a record that is cut, and one of size 0. */
	assert_int_equal(oat_i915_backend.split(bytes + 8, 32, 16, &piece), 0);
	assert_int_equal(oat_i915_backend.split(bytes + 8, 15, 8, &piece), 0);
	assert_int_equal(oat_i915_backend.split((const uint8_t[8]){ 2 }, 8, 8, &piece), 0);
}

static bool parse_fdinfo(const char *text, struct oat_client *client)
{
	struct oat_device first = { .pci_address = "0000:00:02.0" }, second = { .pci_address = "0000:0a:00.0" };
	struct oat_device *devices[] = { &first, &second };
	struct oat_metadata metadata = { .devices = { devices, 2, 2 } };

	*client = (struct oat_client){ 0 };
	return oat_fdinfo_parse(text, &metadata, client);
}

TEST(i915_fdinfo_gives_nanoseconds_for_each_engine_class)
{
	struct oat_client client;

	assert_true(parse_fdinfo("pos:\t0\ndrm-driver:\ti915\ndrm-client-id:\t17\ndrm-pdev:\t0000:00:02.0\n"
				 "drm-engine-render:\t18446744073709551615 ns\ndrm-engine-copy:\t2 ns\n"
				 "drm-engine-video:\t3 ns\ndrm-engine-capacity-video:\t2\n"
				 "drm-engine-video-enhance:\t4 ns\ndrm-engine-compute:\t5 ns",
				 &client));
	assert_int_equal(client.device, 0);
	assert_int_equal(client.id, 17);
	assert_memory_equal(client.busy, ((uint64_t[]){ UINT64_MAX, 2, 3, 4, 5 }), sizeof client.busy);
	assert_memory_equal(client.total, ((uint64_t[5]){ 0 }), sizeof client.total);
}

TEST(xe_fdinfo_gives_cycles_and_their_totals)
{
	struct oat_client client;

	assert_true(
		parse_fdinfo("drm-driver:\txe\ndrm-client-id:\t3\ndrm-pdev:\t0000:0a:00.0\ndrm-total-vram0:\t64 MiB\n"
			     "drm-cycles-rcs:\t10\ndrm-total-cycles-rcs:\t100\ndrm-cycles-vecs:\t40\n"
			     "drm-total-cycles-vecs:\t101\ndrm-engine-capacity-vecs:\t2\n",
			     &client));
	assert_int_equal(client.device, 1);
	assert_memory_equal(client.busy, ((uint64_t[]){ 10, 0, 0, 40, 0 }), sizeof client.busy);
	assert_memory_equal(client.total, ((uint64_t[]){ 100, 0, 0, 101, 0 }), sizeof client.total);
}

TEST(fdinfo_of_another_device_or_file_is_no_client)
{
	struct oat_client client;

	assert_false(parse_fdinfo("drm-client-id:\t3\ndrm-pdev:\t0000:03:00.0\ndrm-engine-render:\t1 ns\n", &client));
	assert_false(parse_fdinfo("drm-client-id:\t3\ndrm-pdev:\t0000:00:02.01\n", &client));
	assert_false(parse_fdinfo("drm-pdev:\t0000:00:02.0\ndrm-client-id:", &client));
	assert_false(parse_fdinfo("pos:\t0\nflags:\t02\n", &client));
	assert_false(parse_fdinfo("", &client));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_marker_has_the_stated_layout),
		cmocka_unit_test(a_message_cut_anywhere_asks_for_more),
		cmocka_unit_test(malformed_messages_are_refused),
		cmocka_unit_test(markers_are_found_again_after_stray_text),
		cmocka_unit_test(any_bytes_either_advance_the_parser_or_are_less_than_a_message),
		cmocka_unit_test(i915_records_are_split_into_statuses_and_runs_of_reports),
		cmocka_unit_test(i915_fdinfo_gives_nanoseconds_for_each_engine_class),
		cmocka_unit_test(xe_fdinfo_gives_cycles_and_their_totals),
		cmocka_unit_test(fdinfo_of_another_device_or_file_is_no_client),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
