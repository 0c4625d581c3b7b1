#include "cli/files.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { QUIET_MS = 500, REDRAW_MS = 100, MOST_THREADS = 16 };

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* The line is drawn with the cursor left at its start, so that any output simply covers it. */
static void show_progress(void *user, uint64_t done, uint64_t total)
{
	static uint64_t due_ms;
	static bool is_shown;

	(void)user;
	if (done == total) {
		if (is_shown)
			fputs("\033[K", stderr);
		is_shown = false;
	} else if (!due_ms) {
		due_ms = now_ms() + QUIET_MS;
	} else if (now_ms() >= due_ms) {
		fprintf(stderr, "\033[K%3u%% of %s\r", (unsigned)(done * 100 / total), oatrace_size_phrase(total).text);
		due_ms = now_ms() + REDRAW_MS;
		is_shown = true;
	}
	fflush(stderr);
}

static void close_all(struct cli_files *files)
{
	for (size_t i = 0; i < files->count; i++)
		oatrace_file_close(files->items[i]);
	free(files->items);
}

/* Rows that scroll by on the same terminal are progress enough, and would be mixed up with the line. */
static bool wants_progress(const struct cli_args *args)
{
	const char *view = cli_value(args, "by");
	bool scrolls = view && strcmp(view, "total") && strcmp(view, "context") && !cli_value(args, "sort");

	return isatty(STDERR_FILENO) && !(scrolls && isatty(STDOUT_FILENO));
}

bool cli_open_files(const struct cli_args *args, char *const *paths, size_t count, struct cli_files *files)
{
	struct oatrace_file_options options = { .size = sizeof options,
						.platform = cli_value(args, "platform"),
						.notes = cli_notes,
						.progress = wants_progress(args) ? show_progress : NULL };
	struct oatrace_error err;
	uint64_t threads = 0;

	if (!cli_number(args, "threads", 1, MOST_THREADS, &threads))
		return false;
	options.threads = (unsigned)threads;
	*files = (struct cli_files){ calloc(count, sizeof *files->items), paths, 0 };
	if (!files->items)
		return !cli_fail("out of memory");
	for (; files->count < count; files->count++) {
		if (oatrace_file_open(paths[files->count], &options, &files->items[files->count], &err) != OATRACE_OK) {
			close_all(files);
			return !cli_error(&err);
		}
	}
	return true;
}

int cli_close_files(struct cli_files *files, enum oatrace_status status, const struct oatrace_error *err)
{
	int exit_status = CLI_OK;

	show_progress(NULL, 0, 0);
	fflush(stdout);
	for (size_t i = 0; i < files->count; i++) {
		const char *damage = oatrace_file_damage(files->items[i]);

		if (damage && status == OATRACE_OK) {
			cli_say("%s is not whole: %s; what survives was used, and 'oatrace convert' saves that as a "
				"whole file",
				files->paths[i], damage);
			exit_status = CLI_DAMAGED;
		}
	}
	close_all(files);
	return status == OATRACE_OK ? exit_status : cli_error(err);
}

bool cli_output(const struct cli_args *args, struct oatrace_output *output)
{
	static const char *const formats[] = { "text", "csv", "json", NULL };
	int format = OATRACE_FORMAT_TEXT;
	bool is_known = cli_choice(args, "format", formats, &format);

	*output = (struct oatrace_output){ .file = stdout, .format = (enum oatrace_format)format };
	return is_known;
}

static bool read_window(const struct cli_args *args, uint64_t *from_ns, uint64_t *to_ns)
{
	if (!cli_time(args, "from", from_ns) || !cli_time(args, "to", to_ns))
		return false;
	return !cli_value(args, "to") || *to_ns > *from_ns ||
	       !cli_fail("the window is empty; --to must be later than --from");
}

/* -c may be given more than once. The list is needed until the program ends. */
static bool join_counters(const struct cli_args *args, const char **counters)
{
	static char list[1 << 16];
	size_t cursor = 0, used = 0;

	for (const char *value; (value = cli_next_value(args, "counters", &cursor));) {
		used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", used ? "," : "", value);
		if (used >= sizeof list)
			return !cli_fail("the list of counters is longer than %zu bytes; use -c all", sizeof list - 1);
		*counters = list;
	}
	return true;
}

bool cli_report_options(const struct cli_args *args, struct oatrace_report_options *options)
{
	uint64_t pass = 0, stream = 0;

	*options = (struct oatrace_report_options){ .size = sizeof *options,
						    .context = cli_value(args, "context"),
						    .unit = cli_value(args, "unit"),
						    .device = cli_value(args, "device"),
						    .notes = cli_notes };
	if (!read_window(args, &options->from_ns, &options->to_ns) || !cli_number(args, "pass", 1, UINT32_MAX, &pass) ||
	    !cli_number(args, "stream", 1, UINT32_MAX, &stream))
		return false;
	options->pass = (uint32_t)pass;
	options->stream = (uint32_t)stream;
	return join_counters(args, &options->counters);
}
