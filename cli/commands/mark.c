#include <strings.h>
#include <unistd.h>

#include "cli/cli.h"
#include "oatrace/mark.h"

static int run(const struct cli_args *args)
{
	static const char *const kinds[] = {
		[OATRACE_MARK_POINT] = "point", [OATRACE_MARK_BEGIN] = "begin", [OATRACE_MARK_END] = "end"
	};
	/* A begin and its end come from two runs of this program, and what those share is the script. */
	struct oatrace_mark_options options = { sizeof options, cli_value(args, "recorder"), (uint32_t)getppid() };
	enum oatrace_mark_kind kind = OATRACE_MARK_POINT;
	struct oatrace_error err;

	for (; strcasecmp(args->operands[0], kinds[kind]); kind++) {
		if (kind == OATRACE_MARK_END)
			return cli_fail("'%s' is not a kind of marker; use begin, end or point", args->operands[0]);
	}
	enum oatrace_status status = oatrace_mark_with(&options, kind, args->operands[1], &err);

	/* The recording says that a marker is missing, which is no reason for a script to stop. */
	if (status == OATRACE_ERR_LOST)
		cli_say("%s", err.message);
	return status == OATRACE_OK || status == OATRACE_ERR_LOST ? CLI_OK : cli_error(&err);
}

const struct cli_command cli_mark = {
	.name = "mark",
	.operands = "begin|end|point NAME",
	.summary = "Label a range or a point in the running capture",
	.details =
		"It never waits, and does nothing when no recorder runs. A command that 'oatrace record' runs reaches\n"
		"that recorder; anything else reaches the user's only one, or the one named here or in\n"
		"$OATRACE_RECORDER.\n\n"
		"  oatrace mark begin level-1; ./play level-1; oatrace mark end level-1\n"
		"  oatrace report oatrace.oat --by marker\n",
	.options = (const struct cli_option[]){ { "recorder", 'r', "NAME", "The recorder's process id or --name" },
						{ 0 } },
	.min_operands = 2,
	.max_operands = 2,
	.run = run,
};
