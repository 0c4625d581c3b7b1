/* How a command declares its options, reads them, and talks to the user. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "oatrace/base.h"

enum cli_exit { CLI_OK, CLI_CHECK_FAILED, CLI_FAILED, CLI_DAMAGED };

struct cli_option {
	const char *name;
	char letter;	   /* 0 if there is no short form */
	const char *value; /* what help calls the value; NULL for a flag */
	const char *help;
};

struct cli_args;

/* Each file of commands/ defines `const struct cli_command cli_NAME`. */
struct cli_command {
	const char *name;
	const char *operands; /* as help shows them */
	const char *summary;
	const char *details;		  /* paragraphs and examples for --help; may be NULL */
	const struct cli_option *options; /* ends with a zeroed entry */
	int min_operands, max_operands;	  /* -1 for any number */
	bool runs_program;		  /* options end at the first operand */
	int (*run)(const struct cli_args *args);
};

struct cli_args {
	const struct cli_command *command;
	char **operands; /* ends with NULL */
	int operand_count;
	struct cli_given *given;
	size_t given_count;
};

/* Parses the arguments after the command's name, and runs it or prints its help. */
int cli_run(const struct cli_command *command, int argc, char **argv);

/* The last value of an option: "" for a flag, NULL if it was not given. */
const char *cli_value(const struct cli_args *args, const char *name);

/* Every value of a repeatable option in turn, then NULL. Start with *cursor = 0. */
const char *cli_next_value(const struct cli_args *args, const char *name, size_t *cursor);

/* These leave *out alone if the option is absent. They are false, after saying why, if its value is bad. */
bool cli_time(const struct cli_args *args, const char *name, uint64_t *out);
bool cli_size(const struct cli_args *args, const char *name, uint64_t *out);
bool cli_number(const struct cli_args *args, const char *name, uint64_t min, uint64_t max, uint64_t *out);
bool cli_choice(const struct cli_args *args, const char *name, const char *const *choices, int *out);

/* One line on standard error, safe for a terminal. The last two return CLI_FAILED. */
__attribute__((format(printf, 1, 2))) void cli_say(const char *format, ...);
__attribute__((format(printf, 1, 2))) int cli_fail(const char *format, ...);
int cli_error(const struct oatrace_error *err);

/* Passes the library's remarks to cli_say(). */
extern const struct oatrace_notes cli_notes;

#endif
