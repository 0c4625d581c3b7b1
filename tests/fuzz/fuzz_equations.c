/* Metric equations: each line is that of a counter, $C0, $C1 and so on. The odd ones are floats. */
#include <math.h>

#include "engine/equation.h"
#include "tests/fuzz/fuzz.h"

enum { ROWS = 5 };

static const char *const symbols[] = { "C0", "C1", "C2", "C3", "C4", "C5", "C6", "C7" };
static const struct oat_field raw[] = { { .name = "GPU_TIME" }, { .name = "GPU_CLOCK" }, { .name = "A0" },
					{ .name = "A1" },	{ .name = "B0" },	 { .name = "PEC0" } };
static const struct oat_variable variables[] = { { "GpuTimestampFrequency", 19200000 },
						 { "SliceMask", 5 },
						 { "EuCoresTotalCount", 0 } };

/* A row's values may not depend on the rows that share its batch. */
static void run(struct oat_program *program, const struct oat_counter *counters, size_t count)
{
	static const uint64_t values[ROWS] = { 0, 7, UINT32_MAX, UINT64_C(1) << 53, UINT64_MAX };
	static struct oat_batch batch;
	struct oatrace_cell together[ROWS][OAT_COUNT(symbols)], alone[OAT_COUNT(symbols)];
	struct oat_sums sums[ROWS] = { 0 };

	for (size_t row = 0; row < ROWS; row++) {
		for (size_t i = 0; i < OAT_COUNT(raw); i++)
			sums[row].raw[i] = batch.raw[i][row] = values[i % 2 ? (row + i) % ROWS : row];
	}
	oat_program_run(program, &batch, ROWS, together[0], OAT_COUNT(symbols));
	for (size_t row = 0; row < ROWS; row++) {
		oat_program_run_one(program, &sums[row], alone);
		for (size_t i = 0; i < count; i++) {
			REQUIRE(alone[i].known == together[row][i].known);
			REQUIRE(!alone[i].known || alone[i].integer == together[row][i].integer);
			REQUIRE(!alone[i].known || !oat_program_missing(program, i));
			REQUIRE(!alone[i].known || !counters[i].is_float || isfinite(alone[i].real));
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct oat_counter counters[OAT_COUNT(symbols)];
	struct oat_metric_set set = { .counters = counters };
	struct oat_scope scope = { &set, variables, OAT_COUNT(variables), raw, OAT_COUNT(raw) };
	char *text = fuzz_text(bytes, size), *rest = text;
	struct oatrace_error err = { 0 };
	struct oat_program *program;
	bool holds;

	for (size_t i = 0; rest && i < OAT_COUNT(counters); i++) {
		counters[set.counter_count++] = (struct oat_counter){
			.symbol = symbols[i], .equation = strsep(&rest, "\n"), .availability = "", .is_float = i % 2
		};
	}
	if (fuzz_succeeded(oat_program_compile(&scope, counters, set.counter_count, &program, &err), &err)) {
		run(program, counters, set.counter_count);
		oat_program_free(program);
	}
	fuzz_succeeded(oat_condition_holds(&scope, text, &holds, &err), &err);
	free(text);
	return 0;
}
