/*
 * Seeded runs of a made-up GPU, whose every instant is kept in 64 bits. The model adds those up for each query and
 * knows nothing of reports; the engine gets only what a kernel would deliver, once live and once from a file.
 */
#include <stdlib.h>
#include <unistd.h>

#include "oatrace/report.h"
#include "tests/unit/query_support.h"
#include "tests/unit/support.h"

enum { INSTANTS = 3000, SLOTS = 40, TIMER = 1 << 19, SWITCH = 1 << 22 };

enum hardship { LONG_ABSENCES = 1, LOST_BUFFERS = 2, LOST_REPORTS = 4, WRONG_IDS = 8 };

struct instant {
	uint64_t values[OAT_MAX_RAW];
	bool is_own;		  /* from here on */
	bool is_lost, is_spanned; /* it lies between two reports with a lost buffer, or a lost report, between them */

	uint32_t reason; /* of a report that is delivered; or 0 */
	uint64_t status; /* that comes before it */
	struct oat_query_event event;
	uint32_t id; /* of a snapshot; or 0 */
	size_t begin;
};

struct world {
	struct query_rig rig;
	uint64_t seed, origin, start;
	unsigned hardships;
	struct instant instants[INSTANTS];

	size_t open[SLOTS], last_report; /* instants; 0 for none */
	uint64_t next_timer, queries, status;
	unsigned losing; /* reports that the lost buffer still takes */

	struct oat_accumulator accumulator;
	struct oat_block_pool pool;
	size_t next_event, next_row, checked, failed, disjoint, most_blocks;
};

static uint64_t below(struct world *world, uint64_t limit)
{
	return test_random(&world->seed) % limit;
}

static bool happens(struct world *world, enum hardship hardship, uint64_t one_in)
{
	return world->hardships & hardship && !below(world, one_in);
}

/* Counters wrap within a few periods. They always gain something, even within one tick. */
static void advance(struct world *world, struct instant *now, uint64_t ticks)
{
	const struct oat_snapshot_layout *layout = &world->rig.type.layout;
	bool is_stopped = layout->rule == OAT_BY_ALL_REPORTS && !now[-1].is_own;

	*now = (struct instant){ .is_own = now[-1].is_own };
	now->values[OAT_TIME] = now[-1].values[OAT_TIME] + ticks;
	for (uint32_t i = 1; i < layout->delta_count; i++) {
		uint64_t rate = i < world->rig.stream->layout.counter_count
					? oat_mask(layout->raw[i].bits) / (8 * QUERY_RIG_PERIOD)
					: 100;

		now->values[i] = now[-1].values[i] + (is_stopped ? 0 : 1 + ticks * below(world, rate));
	}
}

static void report(struct world *world, size_t at, uint32_t reason, bool may_be_lost)
{
	struct instant *instants = world->instants;
	bool is_between_timers = reason == TIMER && instants[world->last_report].reason == TIMER;

	if (may_be_lost && !world->losing && happens(world, LOST_BUFFERS, 150))
		world->losing = 1 + (unsigned)below(world, 20);
	if (may_be_lost && world->losing) {
		world->losing--;
		world->status = OAT_BUFFER_LOST;
	} else if (may_be_lost && is_between_timers && !world->status && happens(world, LOST_REPORTS, 10)) {
		world->status = OAT_REPORT_LOST;
	} else {
		uint64_t ticks = instants[at].values[OAT_TIME] - instants[world->last_report].values[OAT_TIME];

		for (size_t i = world->last_report; i < at; i++) {
			instants[i].is_lost = world->status == OAT_BUFFER_LOST;
			instants[i].is_spanned = world->status == OAT_REPORT_LOST && ticks > QUERY_RIG_PERIOD * 9 / 8;
		}
		instants[at].reason = reason;
		instants[at].status = world->status;
		world->status = 0;
		world->last_report = at;
	}
}

static void take_snapshot(struct world *world, size_t at)
{
	struct instant *now = &world->instants[at];
	uint32_t slot = (uint32_t)below(world, 1 + below(world, SLOTS));
	size_t begin = world->open[slot];

	now->begin = begin;
	now->event = (struct oat_query_event){
		.step = !begin		   ? OAT_QUERY_BEGIN
			: below(world, 20) ? OAT_QUERY_END
					   : OAT_QUERY_CANCEL,
		.number = begin ? world->instants[begin].event.number : ++world->queries,
		.slot = slot,
	};
	now->id = oat_query_report_id(now->event.number, begin) + (happens(world, WRONG_IDS, 30) ? 2 : 0);
	world->open[slot] = begin ? 0 : at;
}

/* While another context runs, the kernel delivers only the reports of switches, and Haswell has none of those. */
static void live_through(struct world *world, size_t at)
{
	struct instant *now = &world->instants[at];
	bool has_switches = world->rig.type.layout.rule == OAT_BY_OWN_REPORTS, is_last = at == INSTANTS - 1;
	uint64_t time = now[-1].values[OAT_TIME], ticks = below(world, 4) ? below(world, QUERY_RIG_PERIOD / 2) : 0;

	/* A snapshot, a switch and an absence make a gap of two rows, in which a query begins. */
	bool is_staged = world->hardships & LONG_ABSENCES && at <= 3;

	if (has_switches && !now[-1].is_own) {
		if (is_staged)
			ticks = UINT32_MAX / 8;
		else if (happens(world, LONG_ABSENCES, 20))
			ticks = below(world, below(world, 4) ? UINT32_MAX / 8 : UINT64_C(3) * UINT32_MAX);
		ticks += below(world, 3) * QUERY_RIG_PERIOD;
		world->next_timer = time + ticks + QUERY_RIG_PERIOD - ticks % QUERY_RIG_PERIOD;
	}
	bool is_timer = time + ticks >= world->next_timer || is_last;

	advance(world, now, is_timer ? world->next_timer - time : ticks);
	if (is_timer) {
		world->next_timer += QUERY_RIG_PERIOD;
		report(world, at, TIMER, !is_last && world->last_report);
	} else if (!now->is_own || (is_staged ? at == 2 : !below(world, 12))) {
		now->is_own = !now->is_own;
		if (has_switches)
			report(world, at, SWITCH, world->last_report);
	} else {
		take_snapshot(world, at);
	}
}

struct expected {
	enum oat_query_failure failures[2]; /* either will do */
	uint32_t flags;
	uint64_t sums[OAT_MAX_RAW];
};

static bool has_right_id(const struct instant *instant)
{
	return instant->id == oat_query_report_id(instant->event.number, instant->begin);
}

static struct expected model(const struct world *world, const struct instant *end)
{
	const struct oat_snapshot_layout *layout = &world->rig.type.layout;
	const struct instant *begin = &world->instants[end->begin];
	struct expected expected = { .failures = { has_right_id(begin) && has_right_id(end) ? 0
											    : OAT_QUERY_WRONG_ID } };

	for (const struct instant *at = begin; at <= end; at++) {
		bool is_left_out = layout->rule == OAT_BY_OWN_REPORTS && !at->is_own;

		expected.failures[1] = at->is_lost ? OAT_QUERY_BUFFER_LOST : expected.failures[1];
		expected.flags |=
			(is_left_out ? OATRACE_FLAG_DISJOINT : 0u) | (at->is_spanned ? OATRACE_FLAG_BRIDGED : 0u);
		for (uint32_t i = 0; at < end && i < layout->delta_count; i++) {
			if (!is_left_out || i >= world->rig.stream->layout.counter_count)
				expected.sums[i] += at[1].values[i] - at->values[i];
		}
	}
	return expected;
}

/* Near a lost report, a stretch of another context's may be taken for bridged too. */
static void assert_flags(const struct world *world, const struct expected *expected, uint64_t flags)
{
	bool has_switches = world->rig.type.layout.rule == OAT_BY_OWN_REPORTS;
	bool may_be_bridged = world->hardships & LOST_REPORTS && expected->flags & OATRACE_FLAG_DISJOINT;
	uint64_t wanted = expected->flags | (may_be_bridged ? flags & OATRACE_FLAG_BRIDGED : 0);

	if (has_switches && wanted & OATRACE_FLAG_BRIDGED)
		wanted |= OATRACE_FLAG_ESTIMATE;
	assert_int_equal(flags, expected->failures[0] || expected->failures[1] ? OATRACE_FLAG_GAP : wanted);
}

static void check_outcome(struct world *world, const struct instant *end, const struct oat_query_outcome *outcome)
{
	struct expected expected = model(world, end);

	assert_int_equal(outcome->number, end->event.number);
	assert_flags(world, &expected, outcome->flags);
	if (expected.failures[0] || expected.failures[1])
		assert_true(outcome->failure &&
			    (outcome->failure == expected.failures[0] || outcome->failure == expected.failures[1]));
	else
		assert_memory_equal(outcome->sums.raw, expected.sums,
				    world->rig.type.layout.delta_count * sizeof(uint64_t));
	world->checked++;
	world->failed += outcome->failure != 0;
	world->disjoint += (outcome->flags & OATRACE_FLAG_DISJOINT) != 0;
}

/* Events go to the file without what the accumulator found, so that the replay must find it again. */
static void take_events(struct world *world, size_t until)
{
	for (; world->next_event < until; world->next_event++) {
		struct instant *instant = &world->instants[world->next_event];
		struct oat_query_event event = instant->event;
		struct oat_query_outcome outcome;
		uint8_t snapshot[OAT_MAX_SNAPSHOT];

		if (!instant->id)
			continue;
		query_rig_write(&world->rig, snapshot, true, instant->id, QUERY_RIG_CONTEXT, instant->values);
		event.snapshot = snapshot;
		event.ticks = world->origin + instant->values[OAT_TIME] - world->start;
		if (!oat_accumulator_reach(&world->accumulator, &event))
			return;
		assert_true(oat_accumulator_reserve(&world->accumulator, event.slot));
		oat_accumulator_take(&world->accumulator, &event, &outcome);
		if (event.step == OAT_QUERY_END)
			check_outcome(world, instant, &outcome);
		event.failure = OAT_QUERY_SOUND;
		assert_int_equal(oat_query_writer_add(&world->rig.events, &event, NULL), OATRACE_OK);
	}
}

static enum oatrace_status hold_block(void *user, struct oat_block *block, struct oatrace_error *err)
{
	struct world *world = user;

	world->most_blocks = OAT_MAX(world->most_blocks, world->pool.in_use);
	return oat_walk_add(&world->accumulator.walk, block) ? OATRACE_OK : oat_no_memory(err);
}

static void deliver(struct world *world, struct oat_intake *intake, const struct instant *instant)
{
	struct oat_correlation clock = query_rig_clock(instant->values[OAT_TIME]);
	uint32_t valid = world->rig.stream->contexts.valid;
	uint8_t bytes[OAT_MAX_REPORT];

	/* Another context, no context, or ours without the valid bit. */
	uint64_t other = instant->values[1] % 3;

	query_rig_write(&world->rig, bytes, false, instant->reason | (instant->is_own || other < 2 ? valid : 0),
			instant->is_own || other == 2 ? QUERY_RIG_CONTEXT
			: other			      ? UINT32_MAX
						      : 0x100,
			instant->values);
	assert_false(oat_intake_correlate(intake, &clock));
	assert_int_equal(oat_intake_read(intake, clock.cpu_ns, NULL), OATRACE_OK);
	if (instant->status)
		assert_int_equal(oat_intake_status(intake, instant->status, NULL), OATRACE_OK);
	assert_int_equal(oat_intake_reports(intake, bytes, 0, 1, NULL), OATRACE_OK);
}

/* As a recording is, the blocks are flushed before a long pause. */
static void run_live(struct world *world)
{
	struct oat_intake *intake = oat_intake_create(world->rig.stream, &world->pool, hold_block, world);
	struct oat_correlation origin = query_rig_clock(world->start);

	world->accumulator.walk = (struct oat_walk){ world->rig.stream, .layout = &world->rig.type.layout };
	oat_intake_correlate(intake, &origin);
	for (size_t at = 1, before = 0; at < INSTANTS; at++) {
		const struct instant *instant = &world->instants[at];

		if (!instant->reason)
			continue;
		bool has_paused = instant->values[OAT_TIME] - world->instants[before].values[OAT_TIME] > UINT32_MAX / 2;

		if (has_paused || !below(world, 100))
			assert_int_equal(oat_intake_flush(world->rig.intake, NULL), OATRACE_OK);
		if (has_paused || !below(world, 5)) {
			assert_int_equal(oat_intake_flush(intake, NULL), OATRACE_OK);
			take_events(world, at);
			if (world->next_event == at)
				oat_walk_on(&world->accumulator.walk, 0);
			assert_int_equal(world->pool.in_use, 0);
		}
		deliver(world, intake, instant);
		deliver(world, world->rig.intake, instant);
		before = at;
	}
	assert_int_equal(oat_intake_flush(intake, NULL), OATRACE_OK);
	take_events(world, INSTANTS);
	assert_int_equal(world->next_event, INSTANTS);
	oat_intake_destroy(intake);
	oat_accumulator_free(&world->accumulator);
	assert_int_equal(world->pool.in_use, 0);
	assert_int_equal(world->most_blocks, 1);
	oat_block_pool_free(&world->pool);
}

static enum oatrace_status check_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	enum { KEYS = 5 };
	struct world *world = user;
	uint32_t counters = world->rig.stream->layout.counter_count;

	for (; count--; cells += KEYS + counters, world->checked--) {
		while (++world->next_row < INSTANTS && !(world->instants[world->next_row].id &&
							 world->instants[world->next_row].event.step == OAT_QUERY_END))
			continue;
		/* The queries that were open when the run stopped come last. */
		if (world->next_row >= INSTANTS) {
			assert_int_equal(cells[4].integer, OATRACE_FLAG_GAP);
			world->checked++;
			continue;
		}
		const struct instant *end = &world->instants[world->next_row];
		struct expected expected = model(world, end);
		bool has_failed = expected.failures[0] || expected.failures[1];

		assert_int_equal(cells[0].integer, end->event.number);
		assert_int_equal(cells[3].known, has_right_id(end));
		if (has_right_id(end))
			assert_int_equal(cells[3].integer, (end->values[OAT_TIME] - world->start) * 80);
		assert_flags(world, &expected, cells[4].integer);
		for (uint32_t i = 0; i < counters; i++) {
			assert_int_equal(cells[KEYS + i].known, !has_failed);
			assert_true(has_failed || cells[KEYS + i].integer == expected.sums[i]);
		}
	}
	return OATRACE_OK;
}

static void run_replay(struct world *world, const char *path)
{
	struct oatrace_report_options options = { sizeof options, "query", .counters = "raw" };
	struct oatrace_file *file;

	assert_int_equal(oatrace_file_open(path, NULL, &file, NULL), OATRACE_OK);
	assert_int_equal(oatrace_report(&file, 1, &options,
					&(struct oatrace_output){ .rows = check_rows, .user = world }, NULL, NULL),
			 OATRACE_OK);
	assert_int_equal(world->checked, 0);
	assert_null(oatrace_file_damage(file));
	oatrace_file_close(file);
}

static void check_runs(const char *platform, unsigned hardships)
{
	struct world *world = malloc(sizeof *world);
	char path[] = P_tmpdir "/oatrace-queries-XXXXXX";
	size_t failed = 0, disjoint = 0, checked = 0;

	assert_int_equal(close(mkstemp(path)), 0);
	for (uint64_t seed = 1; seed <= 8; seed++) {
		memset(world, 0, sizeof *world);
		world->seed = seed;
		world->hardships = hardships;
		query_rig_open(&world->rig, platform, OAT_METRIC_QUERY);
		for (size_t i = 0; i < OAT_MAX_RAW; i++)
			world->instants->values[i] = 0 - below(world, 1000000);
		world->start = world->instants->values[OAT_TIME] = UINT32_MAX - below(world, 1000000);
		world->instants->is_own = true;
		world->next_timer = world->start + QUERY_RIG_PERIOD;
		for (size_t at = 1; at < INSTANTS; at++)
			live_through(world, at);
		world->origin = query_rig_record(&world->rig, path, world->start);
		run_live(world);
		query_rig_finish(&world->rig);
		checked += world->checked;
		failed += world->failed;
		disjoint += world->disjoint;
		run_replay(world, path);
		query_rig_close(&world->rig);
	}
	assert_true(checked - failed > 2000);
	assert_int_equal(failed > 0, (hardships & (LOST_BUFFERS | WRONG_IDS)) != 0);
	assert_int_equal(disjoint > 0, strcmp(platform, "hsw") != 0);
	unlink(path);
	free(world);
}

TEST(overlapping_queries_agree_with_the_model_across_switches_and_wraps)
{
	check_runs("hsw", 0);
	check_runs("bdw", 0);
	check_runs("sklgt2", 0);
}

TEST(another_context_may_run_for_longer_than_any_counter_lasts)
{
	check_runs("sklgt2", LONG_ABSENCES);
	check_runs("icl", LONG_ABSENCES);
}

TEST(a_lost_buffer_or_a_wrong_id_fails_just_the_queries_that_it_touches)
{
	check_runs("hsw", LOST_BUFFERS | WRONG_IDS);
	check_runs("sklgt2", LOST_BUFFERS | WRONG_IDS | LONG_ABSENCES);
}

TEST(lost_reports_are_bridged_and_flagged)
{
	check_runs("hsw", LOST_REPORTS);
	check_runs("bdw", LOST_REPORTS);
}

static struct oat_query_outcome two_snapshots(const char *platform, enum oat_query_flavour flavour, uint64_t ticks)
{
	struct oat_query_outcome outcome;
	uint64_t values[OAT_MAX_RAW];
	uint8_t snapshot[OAT_MAX_SNAPSHOT];
	struct query_rig rig;

	query_rig_open(&rig, platform, flavour);
	struct oat_accumulator accumulator = { .walk = { rig.stream, .layout = &rig.type.layout } };

	assert_true(oat_accumulator_reserve(&accumulator, 0));
	for (enum oat_query_step step = OAT_QUERY_BEGIN; step <= OAT_QUERY_END; step++) {
		struct oat_query_event event = { step, .number = 1, .ticks = 100 + step * ticks, .snapshot = snapshot };

		for (size_t i = 0; i < OAT_MAX_RAW; i++)
			values[i] = step * (i == OAT_TIME ? ticks : 1000 + i) - 5;
		query_rig_write(&rig, snapshot, true, 1000 + step, QUERY_RIG_CONTEXT, values);
		assert_true(oat_accumulator_reach(&accumulator, &event));
		oat_accumulator_take(&accumulator, &event, &outcome);
	}
	for (uint32_t i = 0; !outcome.failure && i < rig.type.layout.delta_count; i++)
		assert_int_equal(outcome.sums.raw[i], i == OAT_TIME ? ticks : 1000 + i);
	oat_accumulator_free(&accumulator);
	query_rig_close(&rig);
	return outcome;
}

/* At 1 GHz, 32 bits of clocks last 4.29 s. */
TEST(from_gen12_on_two_snapshots_are_enough_unless_a_counter_could_wrap)
{
	assert_int_equal(two_snapshots("tglgt2", OAT_METRIC_QUERY, UINT64_C(4) * QUERY_RIG_HZ).flags, 0);
	assert_int_equal(two_snapshots("mtlgt2", OAT_METRIC_QUERY, 1).flags, 0);
	assert_int_equal(two_snapshots("tglgt2", OAT_METRIC_QUERY, UINT64_C(5) * QUERY_RIG_HZ).failure,
			 OAT_QUERY_TOO_LONG);
	assert_int_equal(two_snapshots("bmg", OAT_METRIC_QUERY, UINT64_C(3600) * QUERY_RIG_HZ).flags, 0);
	assert_int_equal(two_snapshots("hsw", OAT_PIPELINE_QUERY, UINT64_C(3600) * QUERY_RIG_HZ).flags, 0);
}

TEST(verify_finds_a_query_that_parses_but_is_out_of_range)
{
	char path[] = P_tmpdir "/oatrace-queries-XXXXXX";
	uint8_t snapshot[OAT_MAX_SNAPSHOT] = { 0 };
	struct oat_query_event event = { OAT_QUERY_BEGIN, .number = 1, .slot = OATRACE_MAX_OPEN_QUERIES,
					 .snapshot = snapshot };
	struct query_rig rig;
	struct oatrace_file *file;

	close(mkstemp(path));
	query_rig_open(&rig, "sklgt2", OAT_METRIC_QUERY);
	event.ticks = event.begin_ticks = query_rig_record(&rig, path, 0);
	assert_int_equal(oat_query_writer_add(&rig.events, &event, NULL), OATRACE_OK);
	query_rig_finish(&rig);
	query_rig_close(&rig);
	assert_int_equal(oatrace_file_open(path, NULL, &file, NULL), OATRACE_OK);
	unlink(path);
	assert_int_equal(oatrace_file_verify(file, NULL), OATRACE_OK);
	assert_non_null(strstr(oatrace_file_damage(file) ?: "", "a query is out of range"));
	oatrace_file_close(file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(overlapping_queries_agree_with_the_model_across_switches_and_wraps),
		cmocka_unit_test(another_context_may_run_for_longer_than_any_counter_lasts),
		cmocka_unit_test(a_lost_buffer_or_a_wrong_id_fails_just_the_queries_that_it_touches),
		cmocka_unit_test(lost_reports_are_bridged_and_flagged),
		cmocka_unit_test(from_gen12_on_two_snapshots_are_enough_unless_a_counter_could_wrap),
		cmocka_unit_test(verify_finds_a_query_that_parses_but_is_out_of_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
