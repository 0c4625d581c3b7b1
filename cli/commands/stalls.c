#include "oatrace/stalls.h"
#include "cli/files.h"

static int run(const struct cli_args *args)
{
	struct oatrace_report_options chosen;
	struct oatrace_output output;
	struct oatrace_error err;
	struct cli_files files;
	uint64_t top = 0, gt = 0;

	if (!cli_output(args, &output) || !cli_report_options(args, &chosen) ||
	    !cli_number(args, "top", 1, UINT64_MAX, &top) || !cli_number(args, "gt", 0, UINT16_MAX, &gt) ||
	    !cli_open_files(args, args->operands, 1, &files))
		return CLI_FAILED;
	struct oatrace_stall_options options = { .size = sizeof options,
						 .view = cli_value(args, "by"),
						 .from_ns = chosen.from_ns,
						 .to_ns = chosen.to_ns,
						 .marker = cli_value(args, "marker"),
						 .shaders = cli_value(args, "shaders"),
						 .device = chosen.device,
						 .pass = chosen.pass,
						 .has_gt = cli_value(args, "gt") != NULL,
						 .gt = (uint32_t)gt,
						 .top = top,
						 .notes = cli_notes };

	return cli_close_files(&files, oatrace_stalls(files.items[0], &options, &output, NULL, &err), &err);
}

const struct cli_command cli_stalls = {
	.name = "stalls",
	.operands = "FILE",
	.summary = "Show which shader instructions wait, and on what",
	.details = "Views:\n"
		   "  ip           one row for each address; as CSV, the columns of intel_monitor\n"
		   "  instruction  the annotated assembly of every shader that has samples\n"
		   "  shader       one row for each shader\n"
		   "  reason       one row for each reason to stall\n"
		   "Without one, text shows the hottest instructions.\n\n"
		   "Examples:\n"
		   "  oatrace record --eu-stall -- env INTEL_DEBUG=shaders-lineno ./app 2>app.log\n"
		   "  oatrace stalls oatrace.oat --shaders app.log\n"
		   "  oatrace stalls oatrace.oat --by shader --marker frame --format csv\n",
	.options = (const struct cli_option[]){ { "by", 'b', "VIEW", "What a row is; see below" },
						{ "shaders", 0, "PATH",
						  "Mesa's dumps, a map like perf's, or a folder of them" },
						CLI_WINDOW_OPTIONS,
						{ "marker", 0, "NAME", "Only the ranges with this name" },
						{ "top", 0, "N", "Keep the N hottest rows" },
						CLI_FORMAT_OPTION,
						{ "device", 'd', "ADDRESS", "Only the GPU at this PCI address" },
						{ "gt", 0, "N", "Only this GT" },
						{ "pass", 0, "N", "Only this pass, from 1" },
						{ "threads", 'j', "N", "Decode on N threads; the result is the same" },
						{ 0 } },
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
