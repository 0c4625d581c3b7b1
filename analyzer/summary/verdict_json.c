/* The total of a file, with the verdict beside it. */
#include "analyzer/summary/verdict.h"
#include "analyzer/view.h"

struct verdict_report {
	struct oat_subject subject;
	struct oat_kept shown, total;
	struct oatrace_coverage coverage;
	struct oatrace_verdict verdict;
	struct oat_judge judge;
	struct oat_buffer evidence;
};

/* A file of one stream, as most are, need be read only once. */
static enum oatrace_status read_file(struct verdict_report *report, const struct oatrace_report_options *options,
				     struct oatrace_error *err)
{
	struct oatrace_file *file = report->subject.file;
	struct oat_request requests[] = { { .output = oat_kept_output(&report->shown) },
					  oat_judge_request(&report->subject, &report->total) };
	bool is_alone = file->metadata.streams.count == 1;

	OAT_TRY(oat_copy_options(&requests->options, sizeof requests->options, options, err));
	requests->options.size = sizeof requests->options;
	requests->options.view = "total";
	OAT_TRY(oat_report_together(&file, 1, requests, is_alone ? 2 : 1, &report->coverage, err));
	if (!is_alone)
		return oatrace_classify(file, options, &report->verdict, err);
	OAT_TRY(oat_judge_add(&report->judge, &report->subject, &report->total, err));
	oat_judge_decide(&report->judge, &report->subject, &report->verdict);
	return OATRACE_OK;
}

static void add_text(struct oatrace_table *table, const char *name, const char *text)
{
	oatrace_table_fact(table, name, OATRACE_TEXT, oatrace_text_cell(*text ? text : NULL));
}

static enum oatrace_status write_table(struct verdict_report *report, const struct oatrace_output *output,
				       struct oatrace_error *err)
{
	const struct oatrace_verdict *verdict = &report->verdict;
	const struct oatrace_coverage *coverage = &report->coverage;
	struct oatrace_table *table;

	for (size_t i = 0; i < verdict->evidence_count; i++)
		oat_buffer_printf(&report->evidence, "%s%s", i ? "\n" : "", verdict->evidence[i]);
	const char *evidence = oat_buffer_string(&report->evidence);

	if (report->evidence.failed)
		return oat_no_memory(err);
	OAT_TRY(oatrace_table_open(output, report->shown.columns, report->shown.column_count, &table, err));
	oatrace_table_fact(table, "duration_ns", OATRACE_INTEGER, oatrace_integer_cell(coverage->duration_ns));
	oatrace_table_fact(table, "coverage", OATRACE_REAL,
			   (struct oatrace_cell){ .real = oat_percent(coverage->covered_ns, coverage->duration_ns),
						  .known = coverage->duration_ns });
	add_text(table, "verdict", verdict->name);
	add_text(table, "verdict_reason", verdict->sentence);
	add_text(table, "verdict_evidence", evidence);
	add_text(table, "verdict_lacks", verdict->lacking);
	add_text(table, "verdict_command", verdict->command);
	return oatrace_table_close(
		table, oatrace_table_add(table, report->shown.cells.items, report->shown.row_count, err), err);
}

enum oatrace_status oatrace_report_with_verdict(struct oatrace_file *file, const struct oatrace_report_options *options,
						const struct oatrace_output *output, struct oatrace_error *err)
{
	struct verdict_report report = { .verdict.size = sizeof report.verdict };

	OAT_TRY(oat_subject_find(&report.subject, file, options, err));
	enum oatrace_status status = read_file(&report, options, err);

	if (status == OATRACE_OK)
		status = write_table(&report, output, err);
	oat_kept_free(&report.shown);
	oat_kept_free(&report.total);
	oat_judge_free(&report.judge);
	oat_buffer_free(&report.evidence);
	return status;
}
