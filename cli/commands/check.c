#include "cli/files.h"
#include "oatrace/compare.h"

static int run(const struct cli_args *args)
{
	struct oatrace_report_options options;
	struct oatrace_output output;
	struct oatrace_error err;
	struct cli_files files;
	size_t failed;

	if (!cli_output(args, &output) || !cli_report_options(args, &options) ||
	    !cli_open_files(args, args->operands, 1, &files))
		return CLI_FAILED;
	options.view = cli_value(args, "by");
	options.where = cli_value(args, "where");
	options.ranges = cli_value(args, "ranges");
	enum oatrace_status status = oatrace_check(files.items[0], (const char *const *)args->operands + 1, &options,
						   &output, &failed, &err);
	int exit_status = cli_close_files(&files, status, &err);

	return status == OATRACE_OK && failed ? CLI_CHECK_FAILED : exit_status;
}

const struct cli_command cli_check = {
	.name = "check",
	.operands = "FILE CONDITION...",
	.summary = "Assert on a recording, for CI",
	.details = "A condition compares counters, coverage or a view's keys with < <= > >= == or !=, and may use\n"
		   "+ - * /, and, or, not and units. Quote it, or the shell takes > for a redirection.\n"
		   "The exit status is 1 if a condition fails, meets an unknown value, or has no row to test.\n\n"
		   "Examples:\n"
		   "  oatrace check run.oat 'GpuBusy > 90' 'coverage >= 99.9'\n"
		   "  oatrace check run.oat --by marker --where 'marker == \"frame\"' 'GpuTime < 16.7ms'\n",
	.options =
		(const struct cli_option[]){
			{ "by", 'b', "VIEW", "Assert on every row of this view; see 'oatrace report --help'" },
			{ "where", 0, "CONDITION", "Assert only on the rows for which it holds" },
			{ "ranges", 0, "FILE", "Assert on each of these named time ranges" },
			CLI_CONTEXT_OPTION,
			CLI_WINDOW_OPTIONS,
			CLI_FORMAT_OPTION,
			CLI_STREAM_OPTIONS,
			CLI_FILE_OPTIONS,
			{ 0 } },
	.min_operands = 2,
	.max_operands = -1,
	.run = run,
};
