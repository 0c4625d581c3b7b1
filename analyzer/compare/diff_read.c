/* Reads the runs of a comparison, one pass at a time, since a rate needs the time of the pass that counted. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/compare/diff.h"
#include "analyzer/human.h"
#include "analyzer/report.h"
#include "engine/counters.h"

enum { MOST_VALUES = 1 << 22 };

/* Above these shares, durations are compared as rates, and clock speeds draw a warning. */
#define DURATION_TOLERANCE 0.001
#define CLOCK_TOLERANCE 0.02

struct reading {
	struct oat_diff *diff;
	size_t run;
	struct oat_subject subject;
	bool is_first_pass;
	bool *is_supplied; /* by column: an earlier pass had it */
	ptrdiff_t *places; /* by column: where this pass's table has it, or -1 */
	struct oat_buffer counters;
	struct oat_kept table;	    /* only its columns */
	struct oatrace_error fault; /* a callback cannot pass one on */
	double *seconds;	    /* by run, then column; only where the durations are to decide on the divisor */
	double shortest, longest;
};

/* Xe2 has counts in the roles of some older percentages, and those cannot be compared. */
static bool pass_has(const struct reading *reading, const struct oatrace_column *column)
{
	struct oat_counter counter;

	return oat_stream_counter(reading->subject.stream, column->name, &counter) &&
	       oat_has_unit(column, counter.units);
}

static enum oatrace_status number_name(struct oat_diff *diff, const char *text, size_t *name, struct oatrace_error *err)
{
	if (!oat_names_add(&diff->names, text, strlen(text), name))
		return oat_no_memory(err);
	size_t wanted = diff->names.list.count * diff->run_count * diff->choice.columns.count;

	if (wanted > MOST_VALUES)
		return oat_fail(err, OATRACE_ERR_LIMIT,
				"there are more than %d values to compare; choose fewer counters with -c", MOST_VALUES);
	if (!OAT_RESERVE(diff->values, wanted))
		return oat_no_memory(err);
	while (diff->values.count < wanted)
		diff->values.items[diff->values.count++] = NAN;
	return OATRACE_OK;
}

static double divided(const struct oat_diff *diff, size_t column, double total, double seconds, double ranges)
{
	const double divisors[OAT_DIVISORS] = { 1, seconds, ranges };
	double divisor = divisors[oat_diff_divisor(diff, column)];

	return divisor > 0 ? total / divisor : NAN;
}

static enum oatrace_status take_row(struct reading *reading, const struct oat_kept *table, size_t row,
				    struct oatrace_error *err)
{
	struct oat_diff *diff = reading->diff;
	double seconds = oat_subject_seconds(&reading->subject, oat_kept_number(table, row, "GPU_TIME"));
	double clocks = oat_kept_number(table, row, oat_clock_name(reading->subject.stream));
	/* Only the ranges' covered part was counted. */
	double ranges = oat_kept_number(table, row, "count") * oat_kept_number(table, row, "coverage") / 100;
	size_t name;

	/* A name that marks only points has nothing to compare. */
	if (diff->is_by_marker && isnan(seconds) && isnan(oat_kept_number(table, row, "median_ns")))
		return OATRACE_OK;
	OAT_TRY(number_name(diff, diff->is_by_marker ? oat_kept_row(table, row)->text : "", &name, err));
	for (size_t i = 0; i < diff->choice.columns.count; i++) {
		if (reading->places[i] < 0 || (clocks == 0 && oat_is_share_of_clocks(&diff->choice.columns.items[i])))
			continue;
		oat_diff_values(diff, name, reading->run)[i] =
			divided(diff, i, oat_kept_at(table, row, reading->places[i]), seconds, ranges);
		if (reading->seconds) {
			reading->seconds[reading->run * diff->choice.columns.count + i] = seconds;
			reading->shortest = fmin(reading->shortest, seconds);
			reading->longest = fmax(reading->longest, seconds);
		}
	}
	if (reading->is_first_pass && seconds > 0) {
		diff->runs[reading->run].seconds += seconds;
		diff->runs[reading->run].clocks +=
			strcmp(oat_clock_name(reading->subject.stream), "GPU_TIME") ? clocks : NAN;
	}
	return OATRACE_OK;
}

static enum oatrace_status take_columns(void *user, const struct oatrace_column *columns, size_t count)
{
	struct reading *reading = user;
	const struct oat_choice *choice = &reading->diff->choice;

	for (size_t i = 0; i < choice->columns.count; i++) {
		reading->places[i] = reading->is_supplied[i] || choice->columns.items[i].type == OATRACE_TEXT
					     ? -1
					     : oat_find_column(columns, count, choice->columns.items[i].name);
		reading->is_supplied[i] |= reading->places[i] >= 0;
	}
	return oat_keep_columns(&reading->table, columns, count);
}

/* Rows are taken as they come, so that too many values are refused before they fill the memory. */
static enum oatrace_status take_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	struct reading *reading = user;
	struct oat_kept borrowed = reading->table;

	borrowed.cells.items = (struct oatrace_cell *)cells;
	borrowed.row_count = count;
	for (size_t row = 0; row < count; row++)
		OAT_TRY(take_row(reading, &borrowed, row, &reading->fault));
	return OATRACE_OK;
}

static enum oatrace_status read_table(struct reading *reading, struct oatrace_error *err)
{
	const struct oat_diff *diff = reading->diff;
	const struct oatrace_column *columns = diff->choice.columns.items;
	struct oat_request request = { reading->subject.options,
				       { .columns = take_columns, .rows = take_rows, .user = reading } };
	struct oatrace_coverage coverage;

	oat_kept_free(&reading->table);
	reading->counters.size = 0;
	oat_buffer_printf(&reading->counters, "GPU_TIME,coverage,%s", oat_clock_name(reading->subject.stream));
	for (size_t i = 0; i < diff->choice.columns.count; i++) {
		if (!reading->is_supplied[i] && pass_has(reading, &columns[i]))
			oat_buffer_printf(&reading->counters, ",%s", columns[i].name);
	}
	request.options.view = diff->is_by_marker ? "name" : "total";
	request.options.counters = oat_buffer_string(&reading->counters);
	if (reading->counters.failed)
		return oat_no_memory(err);
	enum oatrace_status status = oat_report_together(&reading->subject.file, 1, &request, 1, &coverage, err);

	OAT_TRY(reading->fault.status ? oat_fail(err, reading->fault.status, "%s", reading->fault.message) : status);
	if (coverage.covered_ns < coverage.duration_ns)
		oat_note(&diff->report.notes, "%s has a coverage of %s; %s", reading->subject.file->input.name,
			 oatrace_coverage_phrase(coverage).text,
			 diff->is_by_marker ? "the figures of a marker that touches a gap are estimates"
					    : "its gaps add to no total");
	return OATRACE_OK;
}

static enum oatrace_status read_run(struct reading *reading, struct oatrace_error *err)
{
	struct oat_diff_run *run = &reading->diff->runs[reading->run];

	memset(reading->is_supplied, 0, reading->diff->choice.columns.count);
	reading->subject = run->subject;
	reading->is_first_pass = true;
	do {
		OAT_TRY(read_table(reading, err));
		oat_buffer_printf(&run->sets, "%s%s", reading->is_first_pass ? "" : ",",
				  reading->subject.stream->set.symbol);
		reading->is_first_pass = false;
	} while (oat_subject_next_pass(&reading->subject));
	oat_buffer_string(&run->sets);
	return run->sets.failed ? oat_no_memory(err) : OATRACE_OK;
}

static const char *file_name(const struct oat_diff_run *run)
{
	return run->subject.file->input.name;
}

static void warn_of_devices(const struct oat_diff *diff)
{
	const struct oat_device *first = diff->runs->subject.device;

	for (const struct oat_diff_run *run = diff->runs; run < diff->runs + diff->run_count; run++) {
		const struct oat_device *device = run->subject.device;

		if (device->pci_id == first->pci_id && device->simulated == first->simulated &&
		    oat_topology_eus(&device->topology) == oat_topology_eus(&first->topology))
			continue;
		oat_note(&diff->report.notes,
			 "warning: the devices differ: %s is from %s%s (8086:%04x, %u EUs), and %s from %s%s "
			 "(8086:%04x, %u EUs)",
			 file_name(diff->runs), first->simulated ? "a simulated " : "", first->name, first->pci_id,
			 oat_topology_eus(&first->topology), file_name(run), device->simulated ? "a simulated " : "",
			 device->name, device->pci_id, oat_topology_eus(&device->topology));
		return;
	}
}

static void warn_of_sets(const struct oat_diff *diff)
{
	for (const struct oat_diff_run *run = diff->runs; run < diff->runs + diff->run_count; run++) {
		if (!strcmp(run->sets.bytes, diff->runs->sets.bytes))
			continue;
		oat_note(&diff->report.notes, "warning: the metric sets differ: %s has %s, and %s has %s",
			 file_name(diff->runs), diff->runs->sets.bytes, file_name(run), run->sets.bytes);
		return;
	}
}

static void warn_of_clocks(const struct oat_diff *diff)
{
	const struct oat_diff_run *slowest = NULL, *fastest = NULL;
	double low = INFINITY, high = -INFINITY;

	for (const struct oat_diff_run *run = diff->runs; run < diff->runs + diff->run_count; run++) {
		double hz = run->clocks / run->seconds;

		slowest = hz < low ? run : slowest;
		fastest = hz > high ? run : fastest;
		low = fmin(low, hz);
		high = fmax(high, hz);
	}
	if (slowest && fastest && high > low * (1 + CLOCK_TOLERANCE))
		oat_note(&diff->report.notes,
			 "warning: the clock speeds differ: %s ran at %s, and %s at %s; pin the GPU's frequency",
			 file_name(slowest), oat_quantity(low, "hz", false).text, file_name(fastest),
			 oat_quantity(high, "hz", false).text);
}

static enum oatrace_status choose_divisor(struct reading *reading, struct oatrace_error *err)
{
	struct oat_diff *diff = reading->diff;

	diff->divisor = diff->options.basis == OATRACE_BASIS_RATES ? OAT_BY_SECONDS : OAT_BY_NOTHING;
	if (diff->options.basis != OATRACE_BASIS_AUTO)
		return OATRACE_OK;
	if (diff->is_by_marker) {
		diff->divisor = OAT_BY_RANGES;
		return OATRACE_OK;
	}
	reading->shortest = INFINITY;
	reading->seconds = OAT_NEW(&diff->choice.arena, double,
				   OAT_MIN(diff->run_count * diff->choice.columns.count, (size_t)MOST_VALUES));
	return reading->seconds ? OATRACE_OK : oat_no_memory(err);
}

static void turn_totals_into_rates(struct oat_diff *diff, const double *seconds)
{
	diff->divisor = OAT_BY_SECONDS;
	for (size_t i = 0; i < diff->values.count; i++)
		diff->values.items[i] =
			divided(diff, i % diff->choice.columns.count, diff->values.items[i], seconds[i], NAN);
}

enum oatrace_status oat_diff_read(struct oat_diff *diff, struct oatrace_error *err)
{
	size_t columns = diff->choice.columns.count;
	struct reading reading = { .diff = diff,
				   .is_supplied = OAT_NEW(&diff->choice.arena, bool, columns),
				   .places = OAT_NEW(&diff->choice.arena, ptrdiff_t, columns) };
	enum oatrace_status status =
		reading.is_supplied && reading.places ? choose_divisor(&reading, err) : oat_no_memory(err);

	for (; status == OATRACE_OK && reading.run < diff->run_count; reading.run++)
		status = read_run(&reading, err);
	oat_buffer_free(&reading.counters);
	oat_kept_free(&reading.table);
	OAT_TRY(status);
	if (!diff->names.list.count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"there is no marked range to compare; leave out --by, or add some with 'oatrace mark'");
	warn_of_devices(diff);
	warn_of_sets(diff);
	warn_of_clocks(diff);
	if (reading.seconds && reading.longest > reading.shortest * (1 + DURATION_TOLERANCE))
		turn_totals_into_rates(diff, reading.seconds);
	return OATRACE_OK;
}
