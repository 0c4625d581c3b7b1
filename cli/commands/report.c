#include "cli/files.h"

static void state_coverage(const struct oatrace_output *output, struct oatrace_coverage coverage)
{
	struct oatrace_phrase percent = oatrace_coverage_phrase(coverage),
			      whole = oatrace_time_phrase(coverage.duration_ns);

	if (output->format == OATRACE_FORMAT_TEXT && coverage.duration_ns)
		printf("\nCoverage %s of %s\n", percent.text, whole.text);
	else if (output->format == OATRACE_FORMAT_CSV && coverage.covered_ns < coverage.duration_ns)
		cli_say("coverage is %s of %s; the gaps add to no total", percent.text, whole.text);
}

static int run(const struct cli_args *args)
{
	struct oatrace_report_options options;
	struct oatrace_coverage coverage;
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
	enum oatrace_status status = oatrace_report(files.items, files.count, &options, &output, &coverage, &err);

	if (status == OATRACE_OK)
		state_coverage(&output, coverage);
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
			{ "context", 0, "ID", "Count only this context: 0x80, none or unknown" },
			CLI_WINDOW_OPTIONS,
			{ "where", 0, "CONDITION", "Keep the rows for which it holds" },
			{ "sort", 0, "COLUMN", "Largest first, or keys ascending; :asc or :desc says otherwise" },
			{ "top", 0, "N", "Keep the first N rows" },
			{ "ranges", 0, "FILE", "Named time ranges, as CSV or from Mesa's INTEL_MEASURE" },
			CLI_FORMAT_OPTION,
			CLI_STREAM_OPTIONS,
			CLI_FILE_OPTIONS,
			{ 0 } },
	.min_operands = 1,
	.max_operands = -1,
	.run = run,
};
