#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "cli/record_lists.h"
#include "oatrace/record.h"

static struct oatrace_recorder *_Atomic running;

struct screen {
	bool has_status; /* the cursor's line shows it */
};

/*
 * The second stop skips the wait for the last reports. The third kills, in case the output never takes them. Signals
 * in quick succession count as one, since sudo and timeout pass on what the process group has already got.
 */
static void on_stop(int number)
{
	static atomic_llong latest_ms;
	static atomic_int count;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;

	if (count && ms - latest_ms < 500)
		return;
	latest_ms = ms;
	if (running)
		oatrace_recorder_stop(running);
	if (++count >= 3) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void on_dump(int number)
{
	(void)number;
	if (running)
		oatrace_recorder_dump(running);
}

/* Without SA_RESTART, so that waiting for the reader of a named pipe can be interrupted. */
static void handle_signals(void)
{
	struct sigaction stop = { .sa_handler = on_stop }, dump = { .sa_handler = on_dump, .sa_flags = SA_RESTART };
	struct sigaction hangup;

	sigaction(SIGINT, &stop, NULL);
	sigaction(SIGTERM, &stop, NULL);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &stop, NULL);
	sigaction(SIGUSR1, &dump, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
}

static void clear_status(struct screen *screen)
{
	if (screen->has_status)
		fputs("\r\033[K", stderr);
	screen->has_status = false;
}

static void say_note(void *screen, const char *message)
{
	clear_status(screen);
	cli_say("%s", message);
}

/* The cursor is left at the start of the line, where the command's own output can take over. */
static void show_status(void *user, const struct oatrace_record_progress *progress)
{
	uint64_t seconds = progress->elapsed_ns / 1000000000, losses = progress->losses + progress->stall_drops;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize window = { 0 };
	char text[256] = "";
	FILE *line = foreground < 0 || foreground == getpgrp() ? fmemopen(text, sizeof text - 1, "w") : NULL;

	if (!line)
		return;
	if (progress->pass_count > 1)
		fprintf(line, "pass %u/%u  ", progress->pass, progress->pass_count);
	fprintf(line, "%" PRIu64 ":%02" PRIu64 ":%02" PRIu64 "  %s  %" PRIu64 " loss%s", seconds / 3600,
		seconds / 60 % 60, seconds % 60, oatrace_size_phrase(progress->bytes).text, losses,
		losses == 1 ? "" : "es");
	if (progress->stall_records)
		fprintf(line, "  %" PRIu64 " stall records", progress->stall_records);
	for (const struct oatrace_live_counter *counter = progress->counters;
	     counter < progress->counters + progress->counter_count; counter++) {
		if (!strcmp(counter->unit, "hz"))
			fprintf(line, "  %.0f MHz", counter->value / 1e6);
		else
			fprintf(line, "  %s %.0f%s", counter->name, counter->value,
				strcmp(counter->unit, "percent") ? "" : "%");
	}
	fclose(line);
	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &window) && window.ws_col && window.ws_col <= sizeof text)
		text[window.ws_col - 1] = '\0';
	oatrace_print_text(stderr, text);
	fputs("\033[K\r", stderr);
	fflush(stderr);
	((struct screen *)user)->has_status = true;
}

/* As a shell would need it, so that the suggested command can be pasted. */
static void print_quoted(FILE *out, const char *word)
{
	bool is_plain = !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%=")];

	fprintf(out, "%s%s", *word == '-' ? "./" : "", is_plain ? "" : "'");
	for (; *word; word++)
		fprintf(out, *word == '\'' ? "%c\\''" : "%c", *word);
	fputs(is_plain ? "" : "'", out);
}

static void summarize(const struct oatrace_record_options *options, const struct oatrace_record_progress *progress)
{
	bool is_stdout = !strcmp(options->output, "-");
	char text[2048] = "";
	FILE *line = fmemopen(text, sizeof text - 1, "w");

	if (!line)
		return;
	fputs("captured ", line);
	if (options->stalls != OATRACE_STALLS_ALONE)
		fprintf(line, "%" PRIu64 " report%s %s", progress->reports, progress->reports == 1 ? "" : "s",
			options->stalls ? "and " : "");
	if (options->stalls)
		fprintf(line, "%" PRIu64 " EU-stall record%s ", progress->stall_records,
			progress->stall_records == 1 ? "" : "s");
	fprintf(line, "in %s", oatrace_time_phrase(progress->elapsed_ns).text);
	if (progress->pass > 1)
		fprintf(line, ", %u passes", progress->pass);
	if (progress->markers)
		fprintf(line, ", %" PRIu64 " marker%s", progress->markers, progress->markers == 1 ? "" : "s");
	if (progress->losses)
		fprintf(line, ", %" PRIu64 " loss%s", progress->losses, progress->losses == 1 ? "" : "es");
	if (progress->stall_drops)
		fprintf(line, ", %" PRIu64 " drop%s of stall records", progress->stall_drops,
			progress->stall_drops == 1 ? "" : "s");
	if (progress->gap_ns)
		fprintf(line, ", %s of gaps", oatrace_time_phrase(progress->gap_ns).text);
	fprintf(line, "; wrote %s%s to %s; next: oatrace %s ", options->ring_bytes ? "the newest " : "",
		oatrace_size_phrase(progress->bytes).text, is_stdout ? "standard output" : options->output,
		options->stalls ? "stalls" : "report");
	print_quoted(line, is_stdout ? "FILE" : options->output);
	fclose(line);
	cli_say("%s", text);
}

static int record(struct oatrace_record_options *options, bool is_quiet)
{
	struct screen screen = { 0 };
	struct oatrace_recorder *recorder;
	struct oatrace_error err;
	const char *terminal = getenv("TERM");

	options->notes = (struct oatrace_notes){ say_note, &screen };
	options->user = &screen;
	if (!is_quiet && isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")))
		options->progress = show_status;
	signal(SIGUSR1, SIG_IGN);
	if (oatrace_recorder_open(options, &recorder, &err) != OATRACE_OK)
		return cli_error(&err);
	running = recorder;
	handle_signals();
	bool has_failed = oatrace_recorder_run(recorder, &err) != OATRACE_OK;
	const struct oatrace_record_progress *progress = oatrace_recorder_progress(recorder);
	bool has_results = progress->has_output && (progress->reports || progress->stall_records);
	int status = !has_failed ? progress->command_status : has_results ? CLI_DAMAGED : CLI_FAILED;

	clear_status(&screen);
	if (has_failed)
		cli_say("%s%s", has_results ? "the capture was cut short: " : "", err.message);
	if (progress->command_status)
		cli_say("the command failed with status %d", progress->command_status);
	if (has_results || !has_failed)
		summarize(options, progress);
	running = NULL;
	oatrace_recorder_close(recorder);
	return status;
}

/* To the library, zero means the default. */
static bool positive(const struct cli_args *args, const char *name, uint64_t *out,
		     bool (*parse)(const struct cli_args *, const char *, uint64_t *))
{
	if (!parse(args, name, out))
		return false;
	if (!*out && cli_value(args, name))
		cli_say("--%s must be more than 0", name);
	return *out || !cli_value(args, name);
}

static int run(const struct cli_args *args)
{
	char *devices = NULL, *units = NULL, *sets = NULL, *counters = NULL;
	struct oatrace_record_options options = {
		.size = sizeof options,
		.output = cli_value(args, "output") ?: "oatrace.oat",
		.platform = cli_value(args, "platform"),
		.name = cli_value(args, "name"),
		.command = args->operands,
		.no_processes = cli_value(args, "no-processes"),
		.trigger = cli_value(args, "trigger"),
		.stalls = cli_value(args, "eu-stall-only") ? OATRACE_STALLS_ALONE
			  : cli_value(args, "eu-stall")	   ? OATRACE_STALLS_BESIDE_OA
							   : OATRACE_STALLS_OFF,
		.has_stall_gt = cli_value(args, "stall-gt"),
		.shaders = cli_value(args, "shaders"),
	};
	uint64_t cycles = 0, gt = 0;
	int status = CLI_FAILED;

	if (positive(args, "period", &options.period_ns, cli_time) &&
	    positive(args, "duration", &options.duration_ns, cli_time) &&
	    positive(args, "ring", &options.ring_bytes, cli_size) &&
	    positive(args, "trigger-window", &options.trigger_window_ns, cli_time) &&
	    positive(args, "correlation-period", &options.correlation_period_ns, cli_time) &&
	    positive(args, "poll-period", &options.poll_period_ns, cli_time) &&
	    cli_number(args, "stall-rate", 1, UINT32_MAX, &cycles) &&
	    cli_number(args, "stall-gt", 0, UINT16_MAX, &gt) && cli_joined_values(args, "device", &devices) &&
	    cli_joined_values(args, "unit", &units) && cli_joined_values(args, "metrics", &sets) &&
	    cli_joined_values(args, "counters", &counters)) {
		options.stall_cycles = (uint32_t)cycles;
		options.stall_gt = (uint32_t)gt;
		options.devices = devices;
		options.units = units;
		options.sets = sets;
		options.counters = counters;
		status = record(&options, cli_value(args, "quiet"));
	}
	free(devices);
	free(units);
	free(sets);
	free(counters);
	return status;
}

const struct cli_command cli_record = {
	.name = "record",
	.operands = "[-- COMMAND...]",
	.summary = "Capture counters until the duration, the command or a signal ends it",
	.details = "-d, -u, -m and -c take lists and may be repeated. Sets for the same OA unit become passes: the\n"
		   "command runs once for each, or else each lasts for the duration. With a ring, SIGUSR1 and\n"
		   "'oatrace control dump' write out what it holds.\n\n"
		   "  oatrace record -- ./game\n"
		   "  oatrace record -m ComputeBasic -p 100us -t 10s -o compute.oat\n"
		   "  ssh lab oatrace record -t 1min -o - > run.oat\n",
	.options =
		(const struct cli_option[]){
			{ "output", 'o', "FILE",
			  "oatrace.oat, or - for standard output; an existing one becomes FILE.old" },
			{ "device", 'd', "DEVICE", "A node or PCI address; the first GPU with counters" },
			{ "unit", 'u', "UNIT", "An OA unit's name or id; the one that each set is made for" },
			{ "metrics", 'm', "SET", "A metric set or a loaded config's UUID; RenderBasic, else Basic" },
			{ "counters", 'c', "COUNTER,...", "Record the fewest sets that have these" },
			{ "period", 'p', "TIME", "Between reports, rounded down to what the GPU has; 1ms" },
			{ "duration", 't', "TIME", "Of each pass" },
			{ "ring", 0, "SIZE", "Keep only the newest data, in this much memory" },
			{ "trigger", 0, "CONDITION", "Dump the ring when this becomes true, as in 'GpuBusy < 20'" },
			{ "trigger-window", 0, "TIME", "Over which the trigger's counters are added up; 100ms" },
			{ "eu-stall", 0, NULL, "Also sample where shader threads stall" },
			{ "eu-stall-only", 0, NULL, "Sample stalls and no counters, which needs no OA unit" },
			{ "stall-rate", 0, "CYCLES", "Between stall samples: 251, 502, ... 1757; 1004" },
			{ "stall-gt", 0, "N", "Sample the stalls of this GT; all that have EUs" },
			{ "shaders", 0, "PATH", "Embed these shader dumps, or this map, when the capture ends" },
			{ "platform", 0, "NAME", "Take the GPU for this platform, whatever its PCI id" },
			{ "name", 0, "NAME", "For --recorder of 'mark' and 'control'; the process id" },
			{ "correlation-period", 0, "TIME", "Between stored readings of both clocks; 500ms" },
			{ "poll-period", 0, "TIME", "Of i915's timer that looks for new reports; 5ms" },
			{ "no-processes", 0, NULL, "Do not sample which processes use the GPU" },
			{ "quiet", 'q', NULL, "Show no live status" },
			{ 0 },
		},
	.max_operands = -1,
	.runs_program = true,
	.run = run,
};
