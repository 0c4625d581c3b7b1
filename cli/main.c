#include <errno.h>
#include <string.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/cli.h"

/* The build defines CLI_COMMANDS and CLI_LEFT_OUT, since it leaves out the recorder's commands on request. */
#define X(name) extern const struct cli_command cli_##name;
CLI_COMMANDS
#undef X

#define X(name) &cli_##name,
static const struct cli_command *const commands[] = { CLI_COMMANDS NULL };

static void print_usage(FILE *out)
{
	fputs("Usage: oatrace COMMAND [OPTION...]\n\n"
	      "Record Intel GPU performance counters, and analyze them anywhere.\n\nCommands:\n",
	      out);
	for (const struct cli_command *const *command = commands; *command; command++)
		fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\n'oatrace COMMAND --help' describes a command.\n", out);
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return CLI_FAILED;
	}
	if (!strcmp(argv[1], "--version")) {
		printf("oatrace %s\n", oatrace_version());
		return CLI_OK;
	}
	bool help = !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");

	if (help && argc == 2) {
		print_usage(stdout);
		return CLI_OK;
	}
	for (const struct cli_command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, argv[1 + help]))
			return help ? cli_run(*command, 2, (char *[]){ argv[2], "--help", NULL })
				    : cli_run(*command, argc - 1, argv + 1);
	}
	for (const char *const *name = (const char *const[]){ CLI_LEFT_OUT NULL }; *name; name++) {
		if (!strcmp(*name, argv[1 + help]))
			return cli_fail(
				"'%s' needs the recorder, which this build lacks; configure with -DOATRACE_RECORDER=ON",
				*name);
	}
	return cli_fail("'%s' is not a command; 'oatrace --help' lists them", argv[1 + help]);
}

int main(int argc, char **argv)
{
	static char message_line[4096];

#ifdef __GLIBC__
	/* Otherwise each thread sets 64 MiB of address space aside, which counts against ulimit -v. */
	mallopt(M_ARENA_MAX, 1);
	/* Left to rise, these put large arrays on the heap, where each leaves holes behind as it grows. */
	mallopt(M_MMAP_THRESHOLD, 2 << 20);
	mallopt(M_TRIM_THRESHOLD, 8 << 20);
#endif
	setvbuf(stderr, message_line, _IOLBF, sizeof message_line);
	int status = dispatch(argc, argv);

	if ((fflush(stdout) || ferror(stdout)) && status != CLI_FAILED)
		return cli_fail("cannot write to standard output: %s", strerror(errno));
	return status;
}
