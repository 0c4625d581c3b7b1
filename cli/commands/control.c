#include <string.h>

#include "cli/cli.h"
#include "oatrace/mark.h"

static int run(const struct cli_args *args)
{
	const char *recorder = cli_value(args, "recorder"), *request = args->operands[0], *file = args->operands[1];
	struct oatrace_error err;

	if (!strcmp(request, "dump") && file)
		return oatrace_control_dump(recorder, file, &err) == OATRACE_OK ? CLI_OK : cli_error(&err);
	if (!strcmp(request, "stop") && !file)
		return oatrace_control_stop(recorder, &err) == OATRACE_OK ? CLI_OK : cli_error(&err);
	return cli_fail("control takes either 'dump FILE' or 'stop'; see 'oatrace control --help'");
}

const struct cli_command cli_control = {
	.name = "control",
	.operands = "dump FILE | stop",
	.summary = "Dump a running recorder's ring, or stop it",
	.details =
		"Both return when the file is complete. A dump needs 'oatrace record --ring', and capture goes on.\n\n"
		"  oatrace record --ring 64M &\n"
		"  oatrace control dump stutter.oat\n"
		"  oatrace control stop\n",
	.options = (const struct cli_option[]){ { "recorder", 'r', "NAME", "The recorder's process id or --name" },
						{ 0 } },
	.min_operands = 1,
	.max_operands = 2,
	.run = run,
};
