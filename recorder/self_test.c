/* Records each unit through the ordinary recorder, and checks what can be known about the result beforehand. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/counters.h"
#include "recorder/recorder.h"
#include "recorder/survey.h"

#define DURATION (300 * OAT_MS)

enum { TIMER_REASON = 1 << 19 };

/* Times are ticks. */
struct evidence {
	struct oat_sums sums;
	struct oat_tally tally;
	uint64_t last_report;
	uint64_t timer_reports, first_timer_report, last_timer_report;
	struct oat_correlation first, last;
	uint8_t reports[OAT_BLOCK_ROWS * OAT_MAX_REPORT];
};

struct trial {
	struct oat_survey *survey;
	const struct oat_gpu *gpu;
	const struct oat_unit *unit;
	const struct oat_stream *stream;
	const struct evidence *evidence;
	struct oatrace_error *err;
};

static const struct oatrace_column columns[] = {
	{ "device", OATRACE_TEXT, .is_key = true }, { "unit", OATRACE_TEXT, .is_key = true },
	{ "check", OATRACE_TEXT, .is_key = true },  { .name = "result", OATRACE_TEXT },
	{ .name = "measured", OATRACE_REAL },	    { .name = "expected", OATRACE_REAL },
	{ .name = "detail", OATRACE_TEXT },
};

enum result { PASS, FAIL, SKIP };

/* Haswell's reports name no reason, nor a context whose switch could cause one. */
static void see_block(void *user, const struct oat_block *block)
{
	struct evidence *evidence = user;
	const struct oat_stream *stream = block->stream;
	struct oat_tally tally = oat_block_tally(block);

	oat_block_store(block, evidence->reports);
	for (uint32_t row = 0; row < block->rows; row++) {
		evidence->last_report = block->ticks[row + 1];
		if (oat_layout_find(&stream->layout, "CONTEXT_ID") >= 0 &&
		    !(oat_load32(evidence->reports + row * stream->layout.size) & TIMER_REASON))
			continue;
		evidence->last_timer_report = evidence->last_report;
		if (!evidence->timer_reports++)
			evidence->first_timer_report = evidence->last_report;
	}
	oat_tally_add(&evidence->tally, &tally);
	oat_sum_block(&evidence->sums, block);
}

static void see_correlation(void *user, const struct oat_correlation *correlation)
{
	struct evidence *evidence = user;

	evidence->last = *correlation;
	if (!evidence->first.cpu_ns)
		evidence->first = *correlation;
}

/* NAN stands for no value. */
static enum oatrace_status add_check(const struct trial *trial, const char *check, enum result result, double measured,
				     double expected, const char *detail)
{
	static const char *const results[] = { "pass", "fail", "skip" };
	struct oatrace_cell cells[] = {
		oatrace_text_cell(trial->gpu->device.pci_address),
		oatrace_text_cell(trial->unit ? trial->unit->name : NULL),
		oatrace_text_cell(check),
		oatrace_text_cell(results[result]),
		{ .real = measured, .known = isfinite(measured) },
		{ .real = expected, .known = isfinite(expected) },
		oatrace_text_cell(detail),
	};

	*(size_t *)trial->survey->user += result == FAIL;
	return oatrace_table_add(trial->survey->table, cells, 1, trial->err);
}

static enum oatrace_status compare(const struct trial *trial, const char *check, double measured, double expected,
				   double tolerance, const char *detail)
{
	return add_check(trial, check, fabs(measured - expected) <= tolerance ? PASS : FAIL, measured, expected,
			 detail);
}

static enum oatrace_status check_gpu_clock(const struct trial *trial)
{
	const struct oat_device *device = &trial->gpu->device;
	const struct oat_sums *sums = &trial->evidence->sums;
	int clock = oat_layout_find(&trial->stream->layout, "GPU_CLOCK");

	if (clock < 0)
		return add_check(trial, "gpu-clock", SKIP, NAN, NAN, "these reports have no clock");
	double hz = (double)sums->raw[clock] * (double)trial->stream->oa_hz / (double)sums->raw[OAT_TIME];
	double top = device->max_hz && !trial->unit->is_media ? (double)device->max_hz : NAN;

	return add_check(trial, "gpu-clock", hz > 0 && !(hz > top * 1.02) ? PASS : FAIL, hz, top,
			 "Hz; above 0, and at most the top clock");
}

/* The last report was read just before the last correlation was taken. */
static enum oatrace_status check_clocks(const struct trial *trial)
{
	const struct evidence *evidence = trial->evidence;
	const struct oat_stream *stream = trial->stream;
	double tick_ns = 1e9 / (double)stream->oa_hz, period = (double)stream->period * tick_ns;
	double timer_span = (double)(evidence->last_timer_report - evidence->first_timer_report) * tick_ns;
	double cpu_span = (double)(evidence->last.cpu_ns - evidence->first.cpu_ns) / 1e9;
	double cs_span = (double)((evidence->last.cs_ticks - evidence->first.cs_ticks) & oat_mask(36));
	double age = (double)(int64_t)(evidence->last.ticks - evidence->last_report) * tick_ns;
	double losses = (double)(evidence->tally.reports_lost + evidence->tally.buffers_lost);

	OAT_TRY(compare(trial, "losses", losses, 0, 0, "loss records from the kernel"));
	OAT_TRY(compare(trial, "period",
			evidence->timer_reports ? timer_span / (double)(evidence->timer_reports - 1) : NAN, period,
			period / 100, "ns between timer reports"));
	OAT_TRY(compare(trial, "engine-clock", cs_span / cpu_span, (double)stream->cs_hz, (double)stream->cs_hz / 100,
			"Hz of the engine timestamp, by the CPU's clock"));
	OAT_TRY(compare(trial, "report-clock", age, 0, 2 * period + (double)DURATION / 2,
			"ns from the last report to the engine timestamp read after it"));
	return check_gpu_clock(trial);
}

/* Intel's test sets state the ratios in their descriptions; from Xe2 on there is one event in every clock instead. */
static bool is_known_ratio(const struct oat_counter *counter, double *ratio, bool *is_percent)
{
	static const char label[] = "Factor: ";
	const char *text = strstr(counter->description, label);
	double place = 1;

	*is_percent = !strcmp(counter->symbol, "TEST_EVENT1");
	*ratio = *is_percent;
	if (!text)
		return *is_percent;

	/* strtod() would follow the caller's locale. */
	text += sizeof label - 1;
	*ratio = (double)strtoul(text, (char **)&text, 10);
	for (text += *text == '.'; *text >= '0' && *text <= '9'; text++)
		*ratio += (*text - '0') * (place /= 10);
	return true;
}

static enum oatrace_status check_ratios(const struct trial *trial)
{
	const struct oat_stream *stream = trial->stream;
	const struct oat_sums *sums = &trial->evidence->sums;
	struct oat_scope scope = oat_stream_scope(stream);
	int clock = oat_layout_find(&stream->layout, "GPU_CLOCK");
	bool has_any = false, is_percent;
	double ratio;

	for (const struct oat_counter *counter = stream->set.counters;
	     clock >= 0 && counter && counter < stream->set.counters + stream->set.counter_count; counter++) {
		struct oat_program *program;
		struct oatrace_cell cell;

		if (!is_known_ratio(counter, &ratio, &is_percent) || !oat_counter_is_available(stream, counter))
			continue;
		OAT_TRY(oat_program_compile(&scope, counter, 1, &program, trial->err));
		oat_program_run_one(program, sums, &cell);
		oat_program_free(program);
		double value = !cell.known ? NAN : counter->is_float ? cell.real : (double)cell.integer;

		OAT_TRY(compare(trial, counter->symbol, value / (is_percent ? 100 : (double)sums->raw[clock]), ratio,
				0.005, "events per GPU clock"));
		has_any = true;
	}
	return has_any ? OATRACE_OK
		       : add_check(trial, "ratios", SKIP, NAN, NAN,
				   "no test set is at hand for this unit; oatrace-fetch-metrics gets Intel's");
}

static enum oatrace_status judge(const struct trial *trial, const struct oat_metadata *metadata)
{
	const struct oat_device *device = &trial->gpu->device;
	uint64_t reports = trial->evidence->tally.reports;
	char detail[512];

	snprintf(detail, sizeof detail, "%s%s, 8086:%04x rev %u, %u EUs, %s, Linux %s, %s, set %s, %s",
		 device->simulated ? "simulated " : "", device->name, device->pci_id, device->revision,
		 oat_topology_eus(&device->topology), trial->gpu->driver_name, metadata->kernel, metadata->tool,
		 trial->stream->set.symbol, trial->stream->layout.name);
	OAT_TRY(add_check(trial, "record", reports > 1 ? PASS : FAIL, (double)reports, NAN, detail));
	if (reports <= 1)
		return OATRACE_OK;
	OAT_TRY(check_clocks(trial));
	return check_ratios(trial);
}

static enum oatrace_status try_unit(struct trial *trial, const struct oat_catalog *catalog, struct evidence *evidence)
{
	struct oatrace_record_options options = { .size = sizeof options,
						  .output = "/dev/null",
						  .devices = trial->gpu->device.pci_address,
						  .units = trial->unit->name,
						  .platform = trial->survey->options.platform,
						  .duration_ns = DURATION,
						  .no_processes = true };
	const struct oat_catalog_entry *entry;
	struct oatrace_recorder *recorder;
	struct oatrace_error failure;

	if (oat_catalog_find(catalog, trial->unit->is_media ? "TestOam" : "TestOa", &entry, NULL) == OATRACE_OK &&
	    oat_unit_takes(trial->unit, entry))
		options.sets = entry->set.symbol;
	if (oatrace_recorder_open(&options, &recorder, &failure) != OATRACE_OK)
		return add_check(trial, "record", trial->unit->blocker ? SKIP : FAIL, NAN, NAN, failure.message);
	recorder->is_unlisted = true;
	recorder->store.observer = (struct oat_observer){ see_block, see_correlation, evidence };
	trial->stream = recorder->plan.sources.items[0].stream;
	trial->evidence = evidence;
	enum oatrace_status status = oatrace_recorder_run(recorder, &failure) == OATRACE_OK
					     ? judge(trial, &recorder->plan.metadata)
					     : add_check(trial, "record", FAIL, NAN, NAN, failure.message);

	oatrace_recorder_close(recorder);
	return status;
}

static enum oatrace_status try_gpu(struct oat_survey *survey, const struct oat_gpu *gpu,
				   const struct oatrace_error *obstacle, struct oatrace_error *err)
{
	struct trial trial = { survey, gpu, .err = err };
	enum oatrace_status status = OATRACE_OK;
	struct oat_catalog *catalog;

	if (obstacle)
		return add_check(&trial, "record", SKIP, NAN, NAN, obstacle->message);
	OAT_TRY(oat_gpu_catalog(gpu, NULL, &catalog, err));
	for (trial.unit = gpu->units; trial.unit < gpu->units + gpu->unit_count && status == OATRACE_OK; trial.unit++) {
		struct evidence *evidence = calloc(1, sizeof *evidence);

		status = evidence ? try_unit(&trial, catalog, evidence) : oat_no_memory(err);
		free(evidence);
	}
	oat_catalog_close(catalog);
	return status;
}

enum oatrace_status oatrace_devices_test(const struct oatrace_devices_options *options,
					 const struct oatrace_output *output, size_t *failures,
					 struct oatrace_error *err)
{
	static const struct oat_survey_kind kind = { columns, OAT_COUNT(columns), true, try_gpu };

	*failures = 0;
	return oat_survey(&kind, options, output, failures, err);
}
