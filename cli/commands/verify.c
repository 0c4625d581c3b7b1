#include "cli/files.h"

static int verify(const struct cli_args *args, char *const *path)
{
	struct oatrace_error err;
	struct cli_files files;

	if (!cli_open_files(args, path, 1, &files))
		return CLI_FAILED;
	int status = cli_close_files(&files, oatrace_file_verify(files.items[0], &err), &err);

	if (status == CLI_OK) {
		oatrace_print_text(stdout, *path);
		puts(" is whole");
	}
	return status;
}

static int run(const struct cli_args *args)
{
	int worst = CLI_OK;

	for (int i = 0; i < args->operand_count; i++) {
		int status = verify(args, &args->operands[i]);

		worst = worst == CLI_FAILED || status == CLI_OK ? worst : status;
	}
	return worst;
}

const struct cli_command cli_verify = {
	.name = "verify",
	.operands = "FILE...",
	.summary = "Check that a recording is whole",
	.details = "Exit status: 0 if it is whole, 3 if it is cut or damaged, 2 if it cannot be read at all.\n"
		   "IGT's files have no checksums, so only their structure can be checked.\n",
	.options = (const struct cli_option[]){ CLI_FILE_OPTIONS, { 0 } },
	.min_operands = 1,
	.max_operands = -1,
	.run = run,
};
