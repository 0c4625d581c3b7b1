#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

enum { MAX_OPTIONS = 40, FIRST_LONG = 256 };

struct cli_given {
	const struct cli_option *option;
	const char *value;
};

static void print_help(const struct cli_command *command)
{
	printf("Usage: oatrace %s [OPTION...]%s%s\n\n%s.\n\nOptions:\n", command->name, *command->operands ? " " : "",
	       command->operands, command->summary);
	for (const struct cli_option *option = command->options; option->name; option++) {
		char letter[] = { '-', option->letter, ',', '\0' };
		int width = printf("  %3s --%s %s", option->letter ? letter : "", option->name,
				   option->value ? option->value : "");

		printf("%*s %s\n", width < 30 ? 30 - width : 1, "", option->help);
	}
	printf("  %-28s %s\n", "-h, --help", "Show this help");
	if (command->details)
		printf("\n%s", command->details);
}

/* Returns -1 to go on, or else the exit status. */
static int read_options(struct cli_args *args, int argc, char **argv)
{
	const struct cli_command *command = args->command;
	struct option longs[MAX_OPTIONS + 2] = { { "help", no_argument, NULL, 'h' } };
	char shorts[2 * MAX_OPTIONS + 4] = "+:h", *end = shorts + 3;

	for (int i = 0; i < MAX_OPTIONS && command->options[i].name; i++) {
		const struct cli_option *option = &command->options[i];

		longs[i + 1] = (struct option){ option->name, option->value != NULL, NULL, FIRST_LONG + i };
		if (option->letter)
			*end++ = option->letter;
		if (option->letter && option->value)
			*end++ = ':';
	}
	opterr = 0;
	for (int code; (code = getopt_long(argc, argv, shorts + !command->runs_program, longs, NULL)) != -1;) {
		const struct cli_option *option = command->options;
		char letter[] = { '-', (char)optopt, '\0' };

		if (code == 'h') {
			print_help(command);
			return CLI_OK;
		}
		if (code == ':')
			return cli_fail("%s needs a value; see 'oatrace %s --help'", argv[optind - 1], command->name);
		if (code == '?')
			return cli_fail("%s has no option %s; see 'oatrace %s --help'", command->name,
					optopt && optopt < FIRST_LONG ? letter : argv[optind - 1], command->name);
		while (option->letter != code && option - command->options != code - FIRST_LONG)
			option++;
		args->given[args->given_count++] = (struct cli_given){ option, option->value ? optarg : "" };
	}
	args->operands = argv + optind;
	args->operand_count = argc - optind;
	if (args->operand_count < command->min_operands)
		return cli_fail("%s needs %s; see 'oatrace %s --help'", command->name, command->operands,
				command->name);
	if (command->max_operands >= 0 && args->operand_count > command->max_operands)
		return cli_fail("%s does not expect '%s'; see 'oatrace %s --help'", command->name,
				args->operands[command->max_operands], command->name);
	return -1;
}

int cli_run(const struct cli_command *command, int argc, char **argv)
{
	size_t most = 1;

	/* Short flags can be run together, so each character may be one. */
	for (int i = 0; i < argc; i++)
		most += strlen(argv[i]);
	struct cli_args args = { .command = command, .given = calloc(most, sizeof *args.given) };

	if (!args.given)
		return cli_fail("out of memory");
	int status = read_options(&args, argc, argv);

	if (status < 0)
		status = command->run(&args);
	free(args.given);
	return status;
}

const char *cli_next_value(const struct cli_args *args, const char *name, size_t *cursor)
{
	while (*cursor < args->given_count) {
		const struct cli_given *given = &args->given[(*cursor)++];

		if (!strcmp(given->option->name, name))
			return given->value;
	}
	return NULL;
}

const char *cli_value(const struct cli_args *args, const char *name)
{
	const char *last = NULL;
	size_t cursor = 0;

	for (const char *value; (value = cli_next_value(args, name, &cursor));)
		last = value;
	return last;
}

static bool read_quantity(const struct cli_args *args, const char *name, uint64_t *out,
			  enum oatrace_status (*parse)(const char *, uint64_t *, struct oatrace_error *))
{
	const char *text = cli_value(args, name);
	struct oatrace_error err;

	if (!text || parse(text, out, &err) == OATRACE_OK)
		return true;
	cli_say("--%s: %s", name, err.message);
	return false;
}

bool cli_time(const struct cli_args *args, const char *name, uint64_t *out)
{
	return read_quantity(args, name, out, oatrace_parse_time);
}

bool cli_size(const struct cli_args *args, const char *name, uint64_t *out)
{
	return read_quantity(args, name, out, oatrace_parse_size);
}

bool cli_number(const struct cli_args *args, const char *name, uint64_t min, uint64_t max, uint64_t *out)
{
	const char *text = cli_value(args, name);
	char *end;

	if (!text)
		return true;
	errno = 0;
	*out = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (isdigit((unsigned char)*text) && !*end && !errno && *out >= min && *out <= max)
		return true;
	cli_say("--%s: '%s' is not a whole number from %" PRIu64 " to %" PRIu64, name, text, min, max);
	return false;
}

bool cli_choice(const struct cli_args *args, const char *name, const char *const *choices, int *out)
{
	const char *text = cli_value(args, name);
	char list[256] = "";

	if (!text)
		return true;
	for (int i = 0; choices[i]; i++) {
		size_t used = strlen(list);

		if (!strcasecmp(text, choices[i])) {
			*out = i;
			return true;
		}
		snprintf(list + used, sizeof list - used, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
	}
	cli_say("--%s: '%s' is unknown; use %s", name, text, list);
	return false;
}
