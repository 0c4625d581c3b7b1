/* Writes a large made-up recording of queries, for benchmarks: query_recording FILE PLATFORM QUERIES OPEN */
#include <stdlib.h>

#include "tests/unit/query_support.h"
#include "tests/unit/support.h"

enum { STEP = 500, TURN = 40, TIMER = 1 << 19, SWITCH = 1 << 22 };

struct run {
	struct query_rig rig;
	uint64_t values[OAT_MAX_RAW], seed, origin, steps, next_timer;
	uint64_t *begin_ticks; /* by slot */
	struct oatrace_error err;
};

/* A third of the counters stand still, and the others vary by a few percent. */
static void advance(struct run *run, uint64_t ticks)
{
	uint64_t noise = test_random(&run->seed);

	run->values[OAT_TIME] += ticks;
	for (uint32_t i = 1; i < run->rig.type.layout.delta_count; i++)
		run->values[i] +=
			i % 3 == 2 ? 0 : ticks * (i == 1 ? 80 * 32 : (1 + i % 7) * (256 + (noise >> i % 60 & 7))) / 32;
}

static enum oatrace_status report(struct run *run, uint32_t reason, uint32_t context)
{
	uint8_t bytes[OAT_MAX_REPORT];

	query_rig_write(&run->rig, bytes, false, reason | run->rig.stream->contexts.valid, context, run->values);
	return oat_intake_reports(run->rig.intake, bytes, 0, 1, &run->err);
}

/* Now and then another context has a turn. */
static enum oatrace_status work(struct run *run)
{
	if (++run->steps % TURN == 0 && run->rig.stream->contexts.valid) {
		advance(run, 1);
		OAT_TRY(report(run, SWITCH, 0x100));
		advance(run, STEP);
		OAT_TRY(report(run, SWITCH, QUERY_RIG_CONTEXT));
	}
	advance(run, STEP);
	if (run->values[OAT_TIME] < run->next_timer)
		return OATRACE_OK;
	run->next_timer += QUERY_RIG_PERIOD;
	return report(run, TIMER, QUERY_RIG_CONTEXT);
}

static enum oatrace_status take_snapshot(struct run *run, uint64_t number, uint64_t open, bool is_end)
{
	uint8_t snapshot[OAT_MAX_SNAPSHOT];
	struct oat_query_event event = { is_end ? OAT_QUERY_END : OAT_QUERY_BEGIN, .number = number,
					 .slot = (uint32_t)(number % open), .snapshot = snapshot };

	OAT_TRY(work(run));
	event.ticks = run->origin + run->values[OAT_TIME];
	event.begin_ticks = is_end ? run->begin_ticks[event.slot] : (run->begin_ticks[event.slot] = event.ticks);
	query_rig_write(&run->rig, snapshot, true, oat_query_report_id(number, is_end), QUERY_RIG_CONTEXT, run->values);
	return oat_query_writer_add(&run->rig.events, &event, &run->err);
}

static enum oatrace_status write_queries(struct run *run, uint64_t count, uint64_t open)
{
	for (uint64_t number = 1; number <= count + open; number++) {
		if (number > open)
			OAT_TRY(take_snapshot(run, number - open, open, true));
		if (number <= count)
			OAT_TRY(take_snapshot(run, number, open, false));
	}
	advance(run, 1);
	return report(run, TIMER, QUERY_RIG_CONTEXT);
}

int main(int argc, char **argv)
{
	static struct run run = { .seed = 1 };
	uint64_t open = argc == 5 ? strtoull(argv[4], NULL, 10) : 0;

	if (!open || open > OATRACE_MAX_OPEN_QUERIES || !(run.begin_ticks = calloc(open, sizeof *run.begin_ticks))) {
		fputs("usage: query_recording FILE PLATFORM QUERIES OPEN\n", stderr);
		return 2;
	}
	query_rig_open(&run.rig, argv[2], OAT_METRIC_QUERY);
	run.origin = query_rig_record(&run.rig, argv[1], 0);
	enum oatrace_status status = write_queries(&run, strtoull(argv[3], NULL, 10), open);

	if (status != OATRACE_OK)
		fprintf(stderr, "%s\n", run.err.message);
	query_rig_finish(&run.rig);
	query_rig_close(&run.rig);
	free(run.begin_ticks);
	return status == OATRACE_OK ? 0 : 2;
}
