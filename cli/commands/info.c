#include "cli/files.h"

static int run(const struct cli_args *args)
{
	struct oatrace_output output;
	struct oatrace_error err;
	struct cli_files files;

	if (!cli_output(args, &output) || !cli_open_files(args, args->operands, 1, &files))
		return CLI_FAILED;
	return cli_close_files(&files, oatrace_file_describe(files.items[0], &output, &err), &err);
}

const struct cli_command cli_info = {
	.name = "info",
	.operands = "FILE",
	.summary = "Show what a recording holds",
	.details = "It reads only the index, so it is quick at any size. 'oatrace verify' checks the data.\n",
	.options = (const struct cli_option[]){ CLI_FORMAT_OPTION, CLI_FILE_OPTIONS, { 0 } },
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
