#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/files.h"
#include "oatrace/summary.h"

static void state_coverage(const struct oatrace_output *output, struct oatrace_coverage coverage)
{
	struct oatrace_phrase percent = oatrace_coverage_phrase(coverage),
			      whole = oatrace_time_phrase(coverage.duration_ns);

	if (output->format == OATRACE_FORMAT_TEXT && coverage.duration_ns)
		printf("\nCoverage %s of %s\n", percent.text, whole.text);
	else if (output->format == OATRACE_FORMAT_CSV && coverage.covered_ns < coverage.duration_ns)
		cli_say("coverage is %s of %s; the gaps add to no total", percent.text, whole.text);
}

static bool wants_table(const struct cli_args *args)
{
	static const char *const choosers[] = { "by", "counters", "format", "where", "sort", "top", "ranges", NULL };
	const char *const *name = choosers;

	while (*name && !cli_value(args, *name))
		name++;
	return *name;
}

/* By the locale's name, since the locale itself may not be installed. */
static enum oatrace_charset charset(const struct cli_args *args)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG", NULL };

	for (const char *const *variable = variables; *variable && !cli_value(args, "ascii"); variable++) {
		const char *name = getenv(*variable);

		if (name && *name)
			return strcasestr(name, "utf-8") || strcasestr(name, "utf8") ? OATRACE_UTF8 : OATRACE_ASCII;
	}
	return OATRACE_ASCII;
}

static enum oatrace_status summarize(const struct cli_args *args, const struct cli_files *files,
				     const struct oatrace_report_options *options, struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;

	for (size_t i = 0; i < files->count && status == OATRACE_OK; i++) {
		fputs(i ? "\n\n" : "", stdout);
		status = oatrace_summarize(files->items[i], options, charset(args), stdout, err);
	}
	return status;
}

static enum oatrace_status tabulate(const struct cli_files *files, const struct oatrace_report_options *options,
				    const struct oatrace_output *output, struct oatrace_error *err)
{
	bool is_total = options->view ? !strcasecmp(options->view, "total") : !options->ranges;
	struct oatrace_coverage coverage;

	if (is_total && files->count == 1 && output->format == OATRACE_FORMAT_JSON)
		return oatrace_report_with_verdict(files->items[0], options, output, err);
	enum oatrace_status status = oatrace_report(files->items, files->count, options, output, &coverage, err);

	if (status == OATRACE_OK)
		state_coverage(output, coverage);
	return status;
}

static int run(const struct cli_args *args)
{
	struct oatrace_report_options options;
	struct oatrace_output output;
	struct oatrace_error err;
	struct cli_files files;

	if (!cli_output(args, &output) || !cli_report_options(args, &options) ||
	    !cli_number(args, "top", 1, UINT64_MAX, &options.top) ||
	    !cli_open_files(args, args->operands, (size_t)args->operand_count, &files))
		return CLI_FAILED;
	options.view = cli_value(args, "by");
	options.where = cli_value(args, "where");
	options.sort = cli_value(args, "sort");
	options.ranges = cli_value(args, "ranges");
	enum oatrace_status status =
		wants_table(args) ? tabulate(&files, &options, &output, &err) : summarize(args, &files, &options, &err);

	return cli_close_files(&files, status, &err);
}

const struct cli_command cli_report = {
	.name = "report",
	.operands = "FILE...",
	.summary = "Show counters; with no options, a one-screen summary",
	.details = "Views:\n"
		   "  total       one row (the default with -c or --format)\n"
		   "  context     one row for each hardware context\n"
		   "  span        each unbroken run of one context\n"
		   "  sample      each interval between two reports\n"
		   "  interval=T  windows of a fixed length\n"
		   "  marker      each marked range\n"
		   "  name        the marked ranges of each name, added up\n"
		   "  query       each begin/end query\n"
		   "  process     each process that used the GPU\n"
		   "  range       each range of the file given to --ranges\n\n"
		   "Examples:\n"
		   "  oatrace report run.oat --by context\n"
		   "  oatrace report run.oat --by interval=10ms -c GpuBusy,EuStall --format csv\n"
		   "  oatrace report run.oat --by marker --where 'GpuBusy > 50' --sort GpuTime --top 5\n",
	.options =
		(const struct cli_option[]){
			{ "by", 'b', "VIEW", "What a row is; see below" },
			{ "counters", 'c', "LIST", "Counters with commas between; also all, raw, key and coverage" },
			CLI_CONTEXT_OPTION,
			CLI_WINDOW_OPTIONS,
			{ "where", 0, "CONDITION", "Keep the rows for which it holds" },
			{ "sort", 0, "COLUMN", "Largest first, or keys ascending; :asc or :desc says otherwise" },
			{ "top", 0, "N", "Keep the first N rows" },
			{ "ranges", 0, "FILE", "Named time ranges, as CSV or from Mesa's INTEL_MEASURE" },
			CLI_FORMAT_OPTION,
			{ "ascii", 0, NULL, "Draw the summary's sparklines in ASCII, whatever the locale" },
			CLI_STREAM_OPTIONS,
			CLI_FILE_OPTIONS,
			{ 0 } },
	.min_operands = 1,
	.max_operands = -1,
	.run = run,
};
