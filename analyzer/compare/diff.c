/* Compares two groups of runs, and tests the conditions under which the comparison fails. */
#include "analyzer/compare/diff.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "analyzer/human.h"

static const struct oatrace_column marker_columns[] = {
	{ "marker", OATRACE_TEXT, true, NULL, NULL, NULL },
	{ "count", OATRACE_REAL, true, NULL, NULL, NULL },
	{ "median_ns", OATRACE_REAL, true, "ns", NULL, NULL },
	{ "p99_ns", OATRACE_REAL, true, "ns", NULL, NULL },
};

enum oat_divisor oat_diff_divisor(const struct oat_diff *diff, size_t index)
{
	const struct oatrace_column *column = &diff->choice.columns.items[index];
	bool is_duration = !strcmp(column->name, "GpuTime") || !strcmp(column->name, "GPU_TIME");

	if (column->is_key || !oat_is_additive(column) || (is_duration && diff->divisor == OAT_BY_SECONDS))
		return OAT_BY_NOTHING;
	return diff->divisor;
}

struct oat_difference oat_diff_compare(const struct oat_diff *diff, size_t name, size_t column, size_t runs[OAT_SIDES])
{
	struct oat_sample samples[OAT_SIDES] = { 0 };

	for (size_t run = 0; run < diff->run_count; run++)
		oat_sample_add(&samples[run >= diff->base_count], oat_diff_values(diff, name, run)[column]);
	runs[OAT_BEFORE] = samples[OAT_BEFORE].count;
	runs[OAT_NOW] = samples[OAT_NOW].count;
	return oat_welch(&samples[OAT_BEFORE], &samples[OAT_NOW], diff->options.confidence / 100);
}

struct oatrace_phrase oat_change_phrase(double change, double before, const char *unit, bool per_second)
{
	struct oatrace_phrase phrase, size = before != 0 ? oat_quantity(fabs(change / before) * 100, "percent", false)
							 : oat_quantity(fabs(change), unit, per_second);

	if (!strcmp(size.text, "0%"))
		return size;
	snprintf(phrase.text, sizeof phrase.text, "%s%.30s", change > 0 ? "+" : change < 0 ? "-" : "", size.text);
	return phrase;
}

/* The conditions on one marker, or on the total. */
struct inquest {
	const struct oat_diff *diff;
	size_t name;
	struct oatrace_cell *rows; /* one for each run, and then the means of the new runs */
	struct oat_buffer message;
};

/* A side is worked out for each run, so that a ratio of two counters gets its own uncertainty. */
static void measure_change(void *user, const struct oat_term *side, double *before, double *now)
{
	const struct inquest *inquest = user;
	const struct oat_diff *diff = inquest->diff;
	struct oat_sample samples[OAT_SIDES] = { 0 };

	for (size_t run = 0; run < diff->run_count; run++)
		oat_sample_add(&samples[run >= diff->base_count],
			       oat_term_value(side, inquest->rows + run * diff->choice.columns.count));
	if (samples[OAT_BEFORE].count + samples[OAT_NOW].count < diff->run_count)
		return;
	struct oat_difference difference =
		oat_welch(&samples[OAT_BEFORE], &samples[OAT_NOW], diff->options.confidence / 100);

	*before = difference.before;
	*now = isnan(difference.margin) || oat_is_significant(&difference) ? difference.now : difference.before;
}

static void fill_rows(struct inquest *inquest)
{
	const struct oat_diff *diff = inquest->diff;
	size_t columns = diff->choice.columns.count;

	for (size_t column = 0; column < columns; column++) {
		double sum = 0;

		for (size_t run = 0; run < diff->run_count; run++) {
			double value = oat_diff_values(diff, inquest->name, run)[column];

			inquest->rows[run * columns + column] = oat_finite_cell(value);
			sum += run >= diff->base_count ? value : 0;
		}
		inquest->rows[diff->run_count * columns + column] =
			oat_finite_cell(sum / (double)(diff->run_count - diff->base_count));
	}
	if (diff->is_by_marker)
		inquest->rows[diff->run_count * columns] =
			oatrace_text_cell(diff->names.list.items[inquest->name].text);
}

static void describe_column(struct inquest *inquest, size_t index)
{
	const struct oat_diff *diff = inquest->diff;
	const struct oatrace_column *column = &diff->choice.columns.items[index];
	bool is_rate = oat_diff_divisor(diff, index) == OAT_BY_SECONDS;
	size_t runs[OAT_SIDES];

	for (size_t run = 0; run < diff->run_count; run++) {
		if (!inquest->rows[run * diff->choice.columns.count + index].known) {
			oat_buffer_printf(&inquest->message, "; %s is unknown in %s", column->name,
					  diff->runs[run].subject.file->input.name);
			return;
		}
	}
	struct oat_difference difference = oat_diff_compare(diff, inquest->name, index, runs);

	oat_buffer_printf(
		&inquest->message, "; %s went from %s to %s (%s)", column->name,
		oat_quantity(difference.before, column->unit, is_rate).text,
		oat_quantity(difference.now, column->unit, is_rate).text,
		oat_change_phrase(difference.now - difference.before, difference.before, column->unit, is_rate).text);
}

static void describe_failure(struct inquest *inquest, size_t condition, enum oat_truth truth)
{
	const struct oat_diff *diff = inquest->diff;
	const struct oat_choice *choice = &diff->choice;

	inquest->message.size = 0;
	oat_buffer_printf(&inquest->message, "failed: '%.200s' %s", choice->texts[condition],
			  truth == OAT_TRUE ? "holds" : "cannot be decided");
	if (diff->is_by_marker)
		oat_buffer_printf(&inquest->message, " for the marker %s", diff->names.list.items[inquest->name].text);
	for (size_t i = diff->is_by_marker; i < choice->columns.count; i++) {
		if (oat_condition_names(choice->conditions[condition], choice->columns.items[i].name))
			describe_column(inquest, i);
	}
}

static enum oatrace_status find_failures(struct oat_diff *diff, size_t *failed, struct oatrace_error *err)
{
	size_t columns = diff->choice.columns.count;
	struct inquest inquest = {
		.diff = diff, .rows = OAT_NEW(&diff->choice.arena, struct oatrace_cell, (diff->run_count + 1) * columns)
	};

	for (size_t i = 0; diff->divisor == OAT_BY_SECONDS && i < diff->choice.condition_count; i++)
		oat_condition_take_rates(diff->choice.conditions[i]);
	for (; inquest.rows && diff->choice.condition_count && inquest.name < diff->names.list.count; inquest.name++) {
		fill_rows(&inquest);
		for (size_t i = 0; i < diff->choice.condition_count; i++) {
			enum oat_truth truth =
				oat_condition_test(diff->choice.conditions[i], inquest.rows + diff->run_count * columns,
						   &(struct oat_changes){ measure_change, &inquest });

			if (truth == OAT_FALSE)
				continue;
			++*failed;
			describe_failure(&inquest, i, truth);
			if (*oat_buffer_string(&inquest.message))
				oat_note(&diff->options.failures, "%s", inquest.message.bytes);
		}
	}
	bool is_whole = inquest.rows && !inquest.message.failed;

	oat_buffer_free(&inquest.message);
	return is_whole ? OATRACE_OK : oat_no_memory(err);
}

static enum oatrace_status take_options(struct oat_diff *diff, const struct oatrace_diff_options *given,
					struct oatrace_error *err)
{
	struct oatrace_diff_options *options = &diff->options;

	OAT_TRY(oat_copy_options(options, sizeof *options, given, err));
	OAT_TRY(oat_copy_options(&diff->report, sizeof diff->report, options->report, err));
	const char *view = diff->report.view ? diff->report.view : "total";

	diff->report.size = sizeof diff->report;
	diff->is_by_marker = !strcasecmp(view, "marker") || !strcasecmp(view, "name");
	if (!diff->is_by_marker && strcasecmp(view, "total"))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "runs cannot be compared by '%s'; use total or marker",
				view);
	options->confidence = options->confidence == 0 ? 99 : options->confidence;
	if (!(options->confidence >= 50 && options->confidence <= 99.99))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the confidence must be a percentage from 50 to 99.99");
	return OATRACE_OK;
}

static enum oatrace_status find_runs(struct oat_diff *diff, struct oatrace_group base, struct oatrace_group changed,
				     struct oatrace_error *err)
{
	if (!base.count || !changed.count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "each side of a comparison needs a recording");
	diff->runs = OAT_NEW(&diff->choice.arena, struct oat_diff_run, base.count + changed.count);
	if (!diff->runs)
		return oat_no_memory(err);
	diff->base_count = base.count;
	diff->run_count = base.count + changed.count;
	for (size_t i = 0; i < diff->run_count; i++) {
		struct oatrace_file *file = i < base.count ? base.files[i] : changed.files[i - base.count];

		OAT_TRY(oat_subject_find(&diff->runs[i].subject, file, &diff->report, err));
		if (!diff->runs[i].subject.stream)
			return oat_fail(err, OATRACE_ERR_ARGUMENT,
					"%s has no counters to compare; 'oatrace info' shows what it holds",
					file->input.name);
		if (oat_lone_queries(&diff->runs[i].subject))
			return oat_fail(err, OATRACE_ERR_ARGUMENT,
					"%s has only queries, so there is nothing to compare; 'oatrace report --by "
					"query' shows them",
					file->input.name);
	}
	return OATRACE_OK;
}

/* The first run names the counters, and the others answer to those names or to their roles. */
static enum oatrace_status choose_columns(struct oat_diff *diff, struct oatrace_error *err)
{
	const struct oat_subject *subject = &diff->runs->subject;
	struct oatrace_report_options options = subject->options;
	struct oat_choice *choice = &diff->choice;

	options.pass = diff->report.pass;
	options.stream = diff->report.stream;
	options.counters = diff->report.counters;
	options.view = diff->is_by_marker ? "name" : "total";
	for (size_t i = 0; diff->is_by_marker && i < OAT_COUNT(marker_columns); i++) {
		if (!oat_choice_add(choice, marker_columns[i]))
			return oat_no_memory(err);
	}
	OAT_TRY(oat_choose(choice, subject->file, &options, diff->is_for_people, diff->options.fail_if, err));
	for (size_t i = diff->is_by_marker; i < choice->columns.count; i++)
		choice->columns.items[i].type = OATRACE_REAL;
	for (size_t i = 0; i < choice->condition_count; i++)
		oat_condition_allow_changes(choice->conditions[i]);
	return oat_choice_bind(choice, choice->columns.items, choice->columns.count, err);
}

static enum oatrace_status run(struct oat_diff *diff, struct oatrace_group base, struct oatrace_group changed,
			       const struct oatrace_output *output, size_t *failed, struct oatrace_error *err)
{
	OAT_TRY(find_runs(diff, base, changed, err));
	OAT_TRY(choose_columns(diff, err));
	OAT_TRY(oat_diff_read(diff, err));
	OAT_TRY(oat_diff_write(diff, output, err));
	return find_failures(diff, failed, err);
}

enum oatrace_status oatrace_diff(struct oatrace_group base, struct oatrace_group changed,
				 const struct oatrace_diff_options *options, const struct oatrace_output *output,
				 size_t *failed, struct oatrace_error *err)
{
	struct oat_diff diff = { .is_for_people = output->file && output->format == OATRACE_FORMAT_TEXT };
	enum oatrace_status status = take_options(&diff, options, err);
	size_t failures = 0;

	if (status == OATRACE_OK)
		status = run(&diff, base, changed, output, &failures, err);
	if (failed)
		*failed = failures;
	for (size_t i = 0; i < diff.run_count; i++)
		oat_buffer_free(&diff.runs[i].sets);
	free(diff.values.items);
	oat_names_free(&diff.names);
	oat_choice_free(&diff.choice);
	return status;
}
