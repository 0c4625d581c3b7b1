/* The promises of oatrace/query.h, as cmocka tests that run under `oatrace simulate`. An argument picks some. */
#include "examples/simulated_gpu.c" /* NOLINT(bugprone-suspicious-include): a test program is one file */
#include "recorder/query/queries.h"
#include "tests/unit/support.h"

#define RECORDING "host.oat"
#define OK(call) assert_string_equal((call) == OATRACE_OK ? "" : host->err.message, "")
#define US UINT64_C(1000)

struct host {
	struct gpu gpu; /* first, so that the callbacks can take one for the other */
	struct oatrace_queries *queries;
	struct oatrace_error err;
	enum oatrace_status emit_status, buffer_status;
	uint32_t id_error; /* is added to report ids */
	size_t buffers;
	uint8_t data[4096];
	struct oatrace_query_result result;
};

static enum oatrace_status meddling_emit(void *user, const struct oatrace_command *commands, size_t count,
					 uint64_t *batch)
{
	const struct host *host = user;
	struct oatrace_command copies[OAT_MAX_SNAPSHOT_COMMANDS];

	for (size_t i = 0; i < count; i++) {
		copies[i] = commands[i];
		copies[i].value += commands[i].kind == OATRACE_COMMAND_REPORT ? host->id_error : 0;
	}
	return host->emit_status ? host->emit_status : emit(user, copies, count, batch);
}

static enum oatrace_status counting_create(void *user, size_t size, void **buffer, void **memory)
{
	struct host *host = user;

	host->buffers += !host->buffer_status;
	return host->buffer_status ? host->buffer_status : create_buffer(user, size, buffer, memory);
}

static void counting_destroy(void *user, void *buffer)
{
	(void)buffer;
	((struct host *)user)->buffers--;
}

static int set_up(void **state)
{
	struct host *host = *state = calloc(1, sizeof *host);

	OK(gpu_open(&host->gpu, NULL, &host->err));
	struct oatrace_queries_options options = gpu_query_options(&host->gpu);

	options.path = RECORDING;
	options.host.emit = meddling_emit;
	options.host.create_buffer = counting_create;
	options.host.destroy_buffer = counting_destroy;
	OK(oatrace_queries_open(&options, &host->queries, &host->err));
	return 0;
}

static int tear_down(void **state)
{
	struct host *host = *state;

	OK(oatrace_queries_close(host->queries, &host->err));
	assert_int_equal(host->buffers, 0);
	gpu_close(&host->gpu);
	free(host);
	return 0;
}

#define HOST_TEST(name)                                                                                                \
	static void name##_on(struct host *host);                                                                      \
	static void name(void **state)                                                                                 \
	{                                                                                                              \
		name##_on(*state);                                                                                     \
	}                                                                                                              \
	static void name##_on(struct host *host)

static struct oatrace_query *create(struct host *host, const char *symbol)
{
	struct oatrace_query *query;
	uint32_t type;

	OK(oatrace_query_type_find(host->queries, symbol, &type, &host->err));
	OK(oatrace_query_create(host->queries, type, &query, &host->err));
	return query;
}

static struct oatrace_query *begin(struct host *host, const char *symbol)
{
	struct oatrace_query *query = create(host, symbol);

	OK(oatrace_query_begin(query, &host->err));
	return query;
}

static enum oatrace_status result_of(struct host *host, struct oatrace_query *query)
{
	OK(oatrace_query_wait(query, &host->err));
	host->result.size = sizeof host->result;
	return oatrace_query_read(query, host->data, sizeof host->data, &host->result, &host->err);
}

/* Ends a query after some work, and checks that its first counter, which is its time, covers that. */
static void finish(struct host *host, struct oatrace_query *query)
{
	gpu_draw(&host->gpu, 200 * US);
	OK(oatrace_query_end(query, &host->err));
	OK(result_of(host, query));
	assert_in_range(oat_load64(host->data), 199 * US,
			host->result.end_ns.integer - host->result.start_ns.integer + 1);
}

static void assert_refused(const struct host *host, enum oatrace_status status, enum oatrace_status expected,
			   const char *words)
{
	assert_int_equal(status, expected);
	assert_non_null(strstr(host->err.message, words));
}

/* Closes the queries, and counts what their recording holds. */
static void assert_recorded(struct host *host, size_t streams, uint64_t queries)
{
	struct oatrace_file *file;

	OK(oatrace_queries_close(host->queries, &host->err));
	host->queries = NULL;
	OK(oatrace_file_open(RECORDING, NULL, &file, &host->err));
	OK(oatrace_file_verify(file, &host->err));
	assert_null(oatrace_file_damage(file));
	assert_int_equal(oatrace_file_stream_count(file), streams);
	for (size_t i = 0; i < streams; i++)
		queries -= oat_query_total(file, i)->tally.reports;
	assert_int_equal(queries, 0);
	oatrace_file_close(file);
}

HOST_TEST(any_misuse_is_refused_and_leaves_other_queries_intact)
{
	struct oatrace_query *bystander = begin(host, NULL), *query = create(host, NULL), *none;
	struct oatrace_error *err = &host->err;
	bool is_ready;

	assert_refused(host, oatrace_query_end(query, err), OATRACE_ERR_ARGUMENT, "begin it first");
	assert_refused(host, oatrace_query_wait(query, err), OATRACE_ERR_ARGUMENT, "begin and end it");
	assert_refused(host, oatrace_query_create(host->queries, 9999, &none, err), OATRACE_ERR_ARGUMENT,
		       "no query type");
	OK(oatrace_query_begin(query, err));
	assert_refused(host, oatrace_query_begin(query, err), OATRACE_ERR_ARGUMENT, "already begun");
	assert_refused(host, oatrace_query_poll(query, &is_ready, err), OATRACE_ERR_ARGUMENT, "end it first");
	OK(oatrace_query_end(query, err));
	assert_refused(host, oatrace_query_end(query, err), OATRACE_ERR_ARGUMENT, "not open");
	memset(host->data, 0xee, sizeof host->data);
	assert_refused(host, oatrace_query_read(query, host->data, sizeof host->data, NULL, err), OATRACE_ERR_BUSY,
		       "not ready");
	OK(oatrace_query_wait(query, err));
	assert_refused(host, oatrace_query_read(query, host->data, 8, NULL, err), OATRACE_ERR_ARGUMENT, "room for 8");
	assert_int_equal(host->data[0], 0xee);
	OK(result_of(host, query));
	assert_int_equal(host->result.number, 2);
	finish(host, bystander);
	assert_recorded(host, 1, 2);
}

HOST_TEST(any_second_set_must_wait_for_the_first_but_pipeline_statistics_need_not)
{
	struct oatrace_query *first = begin(host, NULL), *second = create(host, "raw");
	struct oatrace_query *pipeline = begin(host, "PipelineStatistics");

	assert_refused(host, oatrace_query_begin(second, &host->err), OATRACE_ERR_BUSY, "one set at a time");
	OK(oatrace_query_end(first, &host->err));
	assert_refused(host, oatrace_query_begin(second, &host->err), OATRACE_ERR_ARGUMENT, "not loaded");
	OK(gpu_load_raw_config(&host->gpu, &host->err));
	OK(oatrace_query_begin(second, &host->err));
	finish(host, second);
	OK(result_of(host, first));
	OK(oatrace_query_end(pipeline, &host->err));
	OK(result_of(host, pipeline));
	assert_recorded(host, 3, 3);
}

HOST_TEST(any_wrong_report_id_fails_its_query_alone_and_never_with_zeros)
{
	struct oatrace_query *outer = begin(host, NULL), *inner = begin(host, NULL);

	host->id_error = 2;
	OK(oatrace_query_end(inner, &host->err));
	host->id_error = 0;
	memset(host->data, 0xee, sizeof host->data);
	assert_refused(host, result_of(host, inner), OATRACE_ERR_LOST, "wrong report id");
	assert_int_equal(host->data[0], 0xee);
	assert_int_equal(host->result.flags, OATRACE_FLAG_GAP);
	assert_true(host->result.start_ns.known && !host->result.end_ns.known);
	finish(host, outer);
}

HOST_TEST(any_batch_that_never_ran_fails_its_queries)
{
	struct oatrace_query *queries[] = { begin(host, NULL), begin(host, "PipelineStatistics") };

	for (size_t i = 0; i < OAT_COUNT(queries); i++)
		OK(oatrace_query_end(queries[i], &host->err));
	host->gpu.filling->request.dwords = 0;
	for (size_t i = 0; i < OAT_COUNT(queries); i++)
		assert_refused(host, result_of(host, queries[i]), OATRACE_ERR_LOST, "never written");
}

HOST_TEST(any_callback_that_fails_leaves_the_query_as_it_was)
{
	struct oatrace_query *query = create(host, NULL);

	host->buffer_status = OATRACE_ERR_NOMEM;
	assert_refused(host, oatrace_query_begin(query, &host->err), OATRACE_ERR_NOMEM, "buffer");
	host->buffer_status = OATRACE_OK;
	host->emit_status = OATRACE_ERR_DEVICE;
	assert_refused(host, oatrace_query_begin(query, &host->err), OATRACE_ERR_DEVICE, "emit");
	assert_false(host->queries->is_enabled);
	host->emit_status = OATRACE_OK;
	OK(oatrace_query_begin(query, &host->err));
	host->emit_status = OATRACE_ERR_DEVICE;
	assert_refused(host, oatrace_query_end(query, &host->err), OATRACE_ERR_DEVICE, "emit");
	host->emit_status = OATRACE_OK;
	finish(host, query);
	assert_int_equal(host->result.number, 1);
}

/* The streamer hangs on a report that is asked for while the stream is off, which would fail the close. */
HOST_TEST(any_query_can_be_deleted_or_begun_again_while_the_gpu_still_owes_it_a_snapshot)
{
	struct oatrace_query *query = begin(host, NULL);

	oatrace_query_delete(begin(host, NULL));
	OK(oatrace_query_end(query, &host->err));
	OK(oatrace_query_begin(query, &host->err));
	finish(host, query);
	assert_int_equal(host->result.number, 3);
	OK(oatrace_query_begin(query, &host->err));
	OK(oatrace_query_end(query, &host->err));
	oatrace_query_delete(query);
	begin(host, NULL);
	assert_recorded(host, 1, 3);
}

HOST_TEST(any_stream_runs_only_while_a_query_needs_it)
{
	struct oatrace_query *query = create(host, NULL);
	bool is_ready = false;

	assert_int_equal(host->queries->oa.fd, -1);
	OK(oatrace_query_begin(query, &host->err));
	OK(oatrace_query_end(query, &host->err));
	OK(oatrace_query_poll(query, &is_ready, &host->err));
	assert_true(host->queries->is_enabled && !is_ready);
	for (gpu_submit(&host->gpu); !is_ready; usleep(1000))
		OK(oatrace_query_poll(query, &is_ready, &host->err));
	assert_true(!host->queries->is_enabled && host->queries->oa.fd >= 0);
	oatrace_query_delete(query);
	assert_int_equal(host->queries->oa.fd, -1);
	finish(host, begin(host, NULL));
}

HOST_TEST(any_counter_has_a_place_of_its_own_and_its_bound)
{
	struct oatrace_query_type_info type = { .size = sizeof type };
	struct oatrace_counter_info counter = { .size = sizeof counter };
	size_t percentages = 0;

	for (uint32_t i = 0; i < oatrace_query_type_count(host->queries); i++) {
		size_t end = 0;

		OK(oatrace_query_type_describe(host->queries, i, &type, &host->err));
		for (uint32_t c = 0; c < type.counter_count; c++, end = counter.offset + counter.data_size) {
			OK(oatrace_query_counter_describe(host->queries, i, c, &counter, &host->err));
			assert_in_range(counter.offset, end, type.data_size - counter.data_size);
			assert_true(*counter.symbol && *counter.name && *counter.description);
			percentages += counter.type == OATRACE_COUNTER_DURATION_NORM &&
				       counter.data_type == OATRACE_DATA_DOUBLE && counter.maximum == 100;
		}
		assert_refused(
			host,
			oatrace_query_counter_describe(host->queries, i, type.counter_count, &counter, &host->err),
			OATRACE_ERR_ARGUMENT, "no counter");
	}
	/* Without Intel's files Haswell has no count of clocks, and so no percentages. */
	assert_true(percentages >= 2 || !strcmp(host->queries->oa.gpu->platform->name, "hsw"));
}

static int submit_raw(struct host *host, const uint32_t *dwords, uint32_t count)
{
	struct sim_batch batch = { (uintptr_t)dwords, count,
				   host->gpu.context, (uintptr_t)host->data,
				   sizeof host->data, .address = 0x10000 };
	int result = drmIoctl(host->gpu.fd, SIM_IOCTL_SUBMIT, &batch);

	for (batch.wait_ns = 1; !result && batch.wait_ns; usleep(100))
		result = drmIoctl(host->gpu.fd, SIM_IOCTL_RUN, &batch);
	return result ? errno : 0;
}

#define STALL 0x7a000004, 0x100002, 0, 0, 0, 0
#define BATCH(...) host, (const uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }) / 4

HOST_TEST(gen9_streamer_refuses_malformed_batches)
{
	assert_int_equal(submit_raw(BATCH(STALL, 0x12000002, 0x2358, 0x10000, 0, 0x05000000)), 0);
	assert_int_equal(submit_raw(BATCH(STALL, 0x12000002, 0x2358, 0x10000, 0)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x12000002, 0x2358)), EINVAL);
	assert_int_equal(submit_raw(BATCH(0x12000002, 0x2358, 0x10000, 0, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x12000001, 0x2358, 0x10000, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x12400002, 0x2358, 0x10000, 0, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x12000002, 0xda94, 0x10000, 0, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x12000002, 0x2358, 0x10000, 1, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x14000002, 0x10020, 0, 1000, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x14000002, 0x10fc0, 0, 1000, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(0x7a000004, 0x100000, 0, 0, 0, 0, 0x05000000)), EINVAL);
	assert_int_equal(submit_raw(BATCH(STALL, 0x14000002, 0x10000, 0, 1000, 0x05000000)), EIO);
}

/* One block fills in each intake, and the walk holds the one in which it stands. */
HOST_TEST(gen9_long_query_around_many_short_ones_holds_few_blocks_and_one_buffer)
{
	struct oatrace_query *outer = begin(host, NULL), *inner = create(host, NULL);

	for (int i = 0; i < 200; i++) {
		OK(oatrace_query_begin(inner, &host->err));
		finish(host, inner);
		assert_in_range(host->queries->pool.in_use, 0, 3);
	}
	finish(host, outer);
	assert_true(oat_load64(host->data) >= 200 * (200 * US));
	assert_int_equal(host->buffers, 1);
	oat_record_flush(host->queries);
	assert_int_equal(host->queries->pool.in_use, 0);
}

/* The blocks that a snapshot might need are held, up to a bound. */
static void idle_for(struct host *host, uint64_t seconds)
{
	for (uint64_t end = oat_now(CLOCK_BOOTTIME) + seconds * OAT_NS_PER_S; oat_now(CLOCK_BOOTTIME) < end; sleep(2)) {
		oatrace_queries_update(host->queries);
		assert_in_range(host->queries->pool.in_use, 0, 23);
	}
}

/* At a speed at which the sleeps pass quickly. Timestamps wrap after 358 s. */
HOST_TEST(slow_query_may_outlast_a_wrap_of_the_timestamp_but_its_batch_may_not)
{
	struct oatrace_query *query = begin(host, NULL);

	idle_for(host, 170);
	gpu_submit(&host->gpu);
	struct oatrace_query *overdue = begin(host, NULL);

	idle_for(host, 360);
	OK(oatrace_query_end(overdue, &host->err));
	assert_refused(host, result_of(host, overdue), OATRACE_ERR_LOST, "timestamp had wrapped");
	finish(host, query);
	assert_in_range(host->result.start_ns.integer / OAT_NS_PER_S, 170, 350);
	assert_true(host->result.end_ns.integer - host->result.start_ns.integer >= 359 * OAT_NS_PER_S);

	/* The game runs for 11.5 ms in every 16.6. */
	assert_in_range(1000 * oat_load64(host->data) / (host->result.end_ns.integer - host->result.start_ns.integer),
			685, 700);
}

HOST_TEST(xe2_sets_alternate_thousands_of_times_in_two_streams)
{
	struct oatrace_query *queries[] = { create(host, NULL), create(host, "Raw") };

	OK(gpu_load_raw_config(&host->gpu, &host->err));
	for (int i = 0; i < 2100; i++) {
		OK(oatrace_query_begin(queries[i % 2], &host->err));
		OK(oatrace_query_end(queries[i % 2], &host->err));
	}
	OK(result_of(host, queries[0]));
	assert_recorded(host, 2, 2100);
}

HOST_TEST(xe2_refuses_more_open_queries_than_the_limit)
{
	struct oatrace_query *first = begin(host, NULL), *extra = create(host, NULL);

	for (int i = 1; i < OATRACE_MAX_OPEN_QUERIES; i++)
		begin(host, NULL);
	assert_refused(host, oatrace_query_begin(extra, &host->err), OATRACE_ERR_LIMIT, "65536");
	finish(host, first);
	OK(oatrace_query_begin(extra, &host->err));
	finish(host, extra);
	assert_recorded(host, 1, 2);
}

HOST_TEST(any_options_that_cannot_work_are_refused)
{
	struct oatrace_queries_options options = gpu_query_options(&host->gpu),
				       wrong[4] = { options, options, options, options };
	static const char *const causes[] = { "not that of a PCI GPU", "lacks a callback", "not a GUID",
					      "cannot create" };
	struct oatrace_queries *queries;
	struct oatrace_query *query;

	wrong[0].drm_fd = STDERR_FILENO;
	wrong[1].host.wait = NULL;
	wrong[2].raw_guid = "../id";
	wrong[3].path = "missing/file.oat";
	for (size_t i = 0; i < OAT_COUNT(wrong); i++) {
		assert_int_not_equal(oatrace_queries_open(&wrong[i], &queries, &host->err), OATRACE_OK);
		assert_true(!queries && strstr(host->err.message, causes[i]));
	}
	options.context = 77;
	OK(oatrace_queries_open(&options, &queries, &host->err));
	OK(oatrace_query_create(queries, 0, &query, &host->err));
	assert_refused(host, oatrace_query_begin(query, &host->err), OATRACE_ERR_ARGUMENT, "knows no context 77");
	OK(oatrace_queries_close(queries, &host->err));
}

#define ON_HOST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		ON_HOST(any_misuse_is_refused_and_leaves_other_queries_intact),
		ON_HOST(any_second_set_must_wait_for_the_first_but_pipeline_statistics_need_not),
		ON_HOST(any_wrong_report_id_fails_its_query_alone_and_never_with_zeros),
		ON_HOST(any_batch_that_never_ran_fails_its_queries),
		ON_HOST(any_callback_that_fails_leaves_the_query_as_it_was),
		ON_HOST(any_query_can_be_deleted_or_begun_again_while_the_gpu_still_owes_it_a_snapshot),
		ON_HOST(any_stream_runs_only_while_a_query_needs_it),
		ON_HOST(any_counter_has_a_place_of_its_own_and_its_bound),
		ON_HOST(gen9_streamer_refuses_malformed_batches),
		ON_HOST(gen9_long_query_around_many_short_ones_holds_few_blocks_and_one_buffer),
		ON_HOST(slow_query_may_outlast_a_wrap_of_the_timestamp_but_its_batch_may_not),
		ON_HOST(xe2_sets_alternate_thousands_of_times_in_two_streams),
		ON_HOST(xe2_refuses_more_open_queries_than_the_limit),
		ON_HOST(any_options_that_cannot_work_are_refused),
	};

	cmocka_set_test_filter(argc > 1 ? argv[1] : "any_*");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
