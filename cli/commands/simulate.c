#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "oatrace/convert.h"
#include "simulator/control.h"

#define LIBRARY "liboatrace-simulator.so"

/* Beside the program in a build folder, and below the library folder once installed. */
static bool find_library(char path[PATH_MAX])
{
	static const char *const folders[] = { ".", OATRACE_BINDIR_TO_SIMULATOR };
	char program[PATH_MAX], candidate[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", program))
		return false;
	*strrchr(program, '/') = '\0';
	for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
		snprintf(candidate, sizeof candidate, "%s/%s/" LIBRARY, program, folders[i]);
		if (realpath(candidate, path))
			return true;
	}
	return false;
}

static bool read_speed(const struct cli_args *args, double *speed)
{
	const char *text = cli_value(args, "speed");
	char *end;

	if (!text)
		return true;
	*speed = strtod(text, &end);
	if (!*end && *speed >= 0.001 && *speed <= 1e6)
		return true;
	cli_fail("--speed needs a factor from 0.001 to 1000000, not '%s'", text);
	return false;
}

/* Every value of an option, then NULL. Release with free(). */
static const char **all_values(const struct cli_args *args, const char *name)
{
	const char **values = calloc(args->given_count + 1, sizeof *values);
	size_t cursor = 0;

	for (size_t i = 0; values && (values[i] = cli_next_value(args, name, &cursor));)
		i++;
	return values;
}

/* One of our files may have lost its beginning, so it is known by not having IGT's version record there. */
static bool needs_export(const char *path)
{
	enum { I915_VERSION = 65536, XE_VERSION = 4 };
	struct stat status;
	FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
	uint32_t type = 0;

	if (!file)
		return false;
	bool is_read = fread(&type, sizeof type, 1, file);

	fclose(file);
	return is_read && type != I915_VERSION && type != XE_VERSION;
}

/* The simulator shares no code with our readers, so it gets one of our own files as an IGT file. */
static bool export_replay(const char **path, char temporary[PATH_MAX])
{
	struct oatrace_convert_options options = { .size = sizeof options, .format = "igt" };
	const char *folder = getenv("TMPDIR");
	struct oatrace_file *file;
	struct oatrace_error err;

	*temporary = '\0';
	if (!*path || !needs_export(*path))
		return true;
	snprintf(temporary, PATH_MAX, "%s/oatrace-replay-XXXXXX", folder && *folder ? folder : "/tmp");
	int fd = mkstemp(temporary);

	if (fd < 0)
		return !cli_fail("cannot make %s: %s; set TMPDIR", temporary, strerror(errno));
	close(fd);
	enum oatrace_status status = oatrace_file_open(*path, NULL, &file, &err);

	if (status == OATRACE_OK)
		status = oatrace_convert(file, temporary, &options, &err);
	if (status == OATRACE_OK && oatrace_file_damage(file))
		cli_say("%s is not whole, so only what survives is replayed: %s", *path, oatrace_file_damage(file));
	oatrace_file_close(file);
	if (status != OATRACE_OK)
		cli_say("cannot replay %s: %s", *path, err.message);
	*path = temporary;
	return status == OATRACE_OK;
}

static int run_with(const struct cli_args *args, const char *replay)
{
	char library[PATH_MAX];
	struct sim_options options = { .library = library,
				       .platform = cli_value(args, "gpu"),
				       .driver = cli_value(args, "driver"),
				       .scenario = cli_value(args, "scenario"),
				       .change = cli_value(args, "change"),
				       .totals = cli_value(args, "totals"),
				       .replay = replay,
				       .replay_source = cli_value(args, "replay"),
				       .log = cli_value(args, "log"),
				       .stall_records = cli_value(args, "stall-records"),
				       .shader_dump = cli_value(args, "shader-dump"),
				       .seed = 1,
				       .speed = 1,
				       .command = args->operands,
				       .notes = &cli_notes };

	if (!cli_number(args, "seed", 0, UINT64_MAX, &options.seed) || !read_speed(args, &options.speed))
		return CLI_FAILED;
	if (!find_library(library))
		return cli_fail(LIBRARY
				" is neither beside oatrace nor in its library folder; build or install it again");

	void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
	sim_run_function *simulate = handle ? (sim_run_function *)dlsym(handle, SIM_RUN_SYMBOL) : NULL;

	if (!simulate)
		return cli_fail("cannot load the simulator: %s", dlerror());

	const char **faults = all_values(args, "fault"), **conditions = all_values(args, "machine");
	struct oatrace_error err = { .message = "out of memory" };
	int status = CLI_FAILED;

	options.faults = faults;
	options.conditions = conditions;
	if (!faults || !conditions || simulate(&options, &status, &err) != OATRACE_OK)
		status = cli_error(&err);
	free(faults);
	free(conditions);
	return status;
}

static int run(const struct cli_args *args)
{
	const char *replay = cli_value(args, "replay");
	char temporary[PATH_MAX];
	int status = export_replay(&replay, temporary) ? run_with(args, replay) : CLI_FAILED;

	if (replay == temporary)
		unlink(temporary);
	return status;
}

static const struct cli_option options[] = {
	{ "gpu", 'g', "PLATFORM", "the GPU to simulate, such as sklgt2, tglgt2 or bmg" },
	{ "driver", 0, "i915|xe", "its driver (default: i915 where that supports it)" },
	{ "scenario", 0, "NAME", "game (default), compute, desktop, idle, turns, or a bottleneck" },
	{ "change", 0, "RATE=PERCENT", "plant a change in active, stall, occupancy, read or write: stall=+5%" },
	{ "seed", 0, "N", "varies the workload's rates by about 1% (default 1)" },
	{ "speed", 0, "X", "run the GPU and the command's clocks X times as fast" },
	{ "fault", 0, "NAME@T[+D]", "inject a fault at time T, lasting D; may be repeated" },
	{ "machine", 0, "NAME[=VALUE]", "a condition of the machine; may be repeated" },
	{ "totals", 0, "FILE", "write the true totals of the reports that were read, as JSON" },
	{ "replay", 0, "FILE", "serve the device and the reports of a recording" },
	{ "stall-records", 0, "FILE", "serve a file of raw 64-byte EU-stall records" },
	{ "shader-dump", 0, "FILE", "write the simulated shaders as Mesa would dump them" },
	{ "log", 0, "FILE", "list every ioctl and its result" },
	{ 0 },
};

const struct cli_command cli_simulate = {
	.name = "simulate",
	.operands = "-- COMMAND...",
	.summary = "Run a program against a simulated GPU",
	.details = "Bottlenecks: underused, low-occupancy, memory, sampler, fixed-function and alu.\n\n"
		   "Faults: report-lost, buffer-lost, counter-overflow, backwards, unplug, wedge, suspend,\n"
		   "stopped-clock, stall-overflow and gt-reset. Their times count from when the first stream is\n"
		   "enabled.\n\n"
		   "Machine conditions: unprivileged, perfmon, paranoid=0|1, max-sample-rate=HZ, busy[=UNIT], no-oa,\n"
		   "no-eu-stall, no-gpu, foreign-gpu, second-gpu[=PLATFORM], pci-id=ID, revision=N, cores=MASK,\n"
		   "kernel=VERSION, perf-revision=N, drift=PPM, timestamp=TICKS, open-error=ERRNO and\n"
		   "config-error=ERRNO.\n\n"
		   "Examples:\n"
		   "  oatrace simulate -g tglgt2 -- oatrace record -t 1s\n"
		   "  oatrace simulate -g bmg --speed 100 --fault buffer-lost@5s+10min -- oatrace record -t 11min\n",
	.options = options,
	.min_operands = 1,
	.max_operands = -1,
	.runs_program = true,
	.run = run,
};
