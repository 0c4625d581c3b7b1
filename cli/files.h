/* What the commands that read recordings share. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "cli/cli.h"
#include "oatrace/report.h"

/* clang-format off */
#define CLI_FILE_OPTIONS \
	{ "platform", 0, "NAME", "For an IGT file: take the GPU for this platform" }, \
	{ "threads", 'j', "N", "Decode on N threads; the result is the same" }

#define CLI_FORMAT_OPTION { "format", 0, "FORMAT", "text (the default), csv or json" }

#define CLI_CONTEXT_OPTION { "context", 0, "ID", "Count only this context: 0x80, none or unknown" }

#define CLI_WINDOW_OPTIONS \
	{ "from", 0, "TIME", "Begin this long after the first report" }, \
	{ "to", 0, "TIME", "End this long after the first report" }

#define CLI_STREAM_OPTIONS \
	{ "device", 'd', "ADDRESS", "Only the GPU at this PCI address" }, \
	{ "unit", 0, "NAME", "Only this OA unit, such as render or media" }, \
	{ "pass", 0, "N", "Only this pass, from 1" }, \
	{ "stream", 0, "N", "Only this stream, as 'oatrace info' numbers them" }
/* clang-format on */

struct cli_files {
	struct oatrace_file **items;
	char *const *paths;
	size_t count;
};

/* False, after saying why and with nothing left open, if one cannot be opened. */
bool cli_open_files(const struct cli_args *args, char *const *paths, size_t count, struct cli_files *files);

/* Closes them, and gives the exit status: that of `status`, or else CLI_DAMAGED after naming the damage. */
int cli_close_files(struct cli_files *files, enum oatrace_status status, const struct oatrace_error *err);

/* These are false, after saying why, if a value is bad. */
bool cli_output(const struct cli_args *args, struct oatrace_output *output);

/* Fills in the window, device, unit, pass, context, counters and notes. */
bool cli_report_options(const struct cli_args *args, struct oatrace_report_options *options);

#endif
