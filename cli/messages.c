#include <stdarg.h>

#include "cli/cli.h"

static void say(const char *format, va_list arguments)
{
	char line[2048];

	vsnprintf(line, sizeof line, format, arguments);
	flockfile(stderr);
	fputs("oatrace: ", stderr);
	oatrace_print_text(stderr, line);
	fputc('\n', stderr);
	funlockfile(stderr);
}

void cli_say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
}

int cli_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(format, arguments);
	va_end(arguments);
	return CLI_FAILED;
}

int cli_error(const struct oatrace_error *err)
{
	return cli_fail("%s", err->message);
}

static void say_note(void *user, const char *message)
{
	(void)user;
	cli_say("%s", message);
}

const struct oatrace_notes cli_notes = { .note = say_note };
