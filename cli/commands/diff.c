#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/files.h"
#include "oatrace/compare.h"

enum { MOST_RUNS = 1000 };

struct runs {
	char *paths[MOST_RUNS];
	size_t count, base_count;
};

/* Takes over `path`, which is NULL if memory ran out. */
static bool add_path(struct runs *runs, char *path)
{
	if (path && runs->count < MOST_RUNS) {
		runs->paths[runs->count++] = path;
		return true;
	}
	cli_say(path ? "there are more than %d runs; give fewer" : "out of memory", MOST_RUNS);
	free(path);
	return false;
}

static int is_recording(const struct dirent *entry)
{
	const char *extension = strrchr(entry->d_name, '.');

	return *entry->d_name != '.' && extension && (!strcmp(extension, ".oat") || !strcmp(extension, ".record"));
}

static bool add_folder(struct runs *runs, const char *folder)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_recording, alphasort);
	bool is_added = count > 0;

	if (count < 0)
		cli_say("cannot list %s: %s", folder, strerror(errno));
	else if (!count)
		cli_say("%s holds no *.oat or *.record file; name the runs, with --vs between the groups", folder);
	for (int i = 0; i < count; i++) {
		char *path;

		is_added = is_added &&
			   add_path(runs, asprintf(&path, "%s/%s", folder, entries[i]->d_name) < 0 ? NULL : path);
		free(entries[i]);
	}
	free(entries);
	return is_added;
}

/* A word is a folder or a file; only if it is neither is it a list with commas between. */
static bool add_word(struct runs *runs, const char *word)
{
	struct stat facts;
	bool exists = !stat(word, &facts);

	if (exists && S_ISDIR(facts.st_mode))
		return add_folder(runs, word);
	if (exists || !strchr(word, ','))
		return add_path(runs, strdup(word));
	for (size_t length; *(word += strspn(word, ",")); word += length) {
		length = strcspn(word, ",");
		if (!add_path(runs, strndup(word, length)))
			return false;
	}
	return true;
}

static bool list_runs(const struct cli_args *args, struct runs *runs)
{
	const char *first_new = cli_next_value(args, "vs", &(size_t){ 0 }), *word;
	char *const *operand = args->operands;

	if (!first_new && args->operand_count != 2)
		return !cli_fail("diff needs BASE and NEW; put --vs between two groups of runs");
	/* Options and operands have been sorted apart, but their texts still lie in the order in which they came. */
	for (; *operand && (first_new ? (uintptr_t)*operand < (uintptr_t)first_new : operand == args->operands);
	     operand++) {
		if (!add_word(runs, *operand))
			return false;
	}
	runs->base_count = runs->count;
	for (size_t cursor = 0; (word = cli_next_value(args, "vs", &cursor)) || (word = *operand++);) {
		if (!add_word(runs, word))
			return false;
	}
	return (runs->base_count && runs->count > runs->base_count) ||
	       !cli_fail("each side needs a recording: oatrace diff BASE... --vs NEW...");
}

static bool read_confidence(const struct cli_args *args, double *confidence)
{
	const char *text = cli_value(args, "confidence");
	char *end;

	if (!text)
		return true;
	*confidence = strtod(text, &end);
	*confidence *= *confidence < 1 && !*end ? 100 : 1;
	return (*confidence > 0 && (!*end || !strcmp(end, "%"))) ||
	       !cli_fail("--confidence: '%s' is not a percentage, such as 95", text);
}

static int compare(const struct cli_args *args, const struct runs *runs, const char **conditions)
{
	static const char *const bases[] = { "auto", "totals", "rates", NULL };
	struct oatrace_report_options report;
	struct oatrace_diff_options options = {
		.size = sizeof options, .report = &report, .fail_if = conditions, .failures = cli_notes
	};
	int basis = OATRACE_BASIS_AUTO;
	struct oatrace_output output;
	struct oatrace_error err;
	struct cli_files files;
	size_t cursor = 0, failed;

	while ((*conditions = cli_next_value(args, "fail-if", &cursor)))
		conditions++;
	if (!cli_output(args, &output) || !cli_report_options(args, &report) ||
	    !cli_choice(args, "basis", bases, &basis) || !read_confidence(args, &options.confidence) ||
	    !cli_open_files(args, runs->paths, runs->count, &files))
		return CLI_FAILED;
	report.view = cli_value(args, "by");
	options.basis = (enum oatrace_basis)basis;
	struct oatrace_group base = { files.items, runs->base_count },
			     changed = { files.items + base.count, files.count - base.count };
	enum oatrace_status status = oatrace_diff(base, changed, &options, &output, &failed, &err);
	int exit_status = cli_close_files(&files, status, &err);

	return status == OATRACE_OK && failed ? CLI_CHECK_FAILED : exit_status;
}

static int run(const struct cli_args *args)
{
	const char **conditions = calloc(args->given_count + 1, sizeof *conditions);
	struct runs runs = { .count = 0 };
	int status = !conditions	      ? cli_fail("out of memory")
		     : list_runs(args, &runs) ? compare(args, &runs, conditions)
					      : CLI_FAILED;

	while (runs.count)
		free(runs.paths[--runs.count]);
	free(conditions);
	return status;
}

const struct cli_command cli_diff = {
	.name = "diff",
	.operands = "BASE NEW",
	.summary = "Compare two recordings, or two groups of repeated runs",
	.details = "BASE and NEW are each a recording, a folder of *.oat files, or a list with commas between.\n"
		   "With --vs, the files before it are the base and those after it are new.\n\n"
		   "In --fail-if, a signed number is a change: +5% is relative to the base, and +5 is in the\n"
		   "counter's unit. Between groups, a change counts only if it is significant. The exit status is 1\n"
		   "if a condition holds or meets an unknown value.\n\n"
		   "Examples:\n"
		   "  oatrace diff before.oat after.oat\n"
		   "  oatrace diff base-*.oat --vs new-*.oat --fail-if 'EuStall > +5%'\n"
		   "  oatrace diff base/ new/ --by marker --fail-if 'median_ns > +2%'\n",
	.options =
		(const struct cli_option[]){
			{ "vs", 0, "NEW...", "Begin the group of new runs" },
			{ "by", 'b', "VIEW", "total (the default), or marker for each marker's name" },
			{ "counters", 'c', "LIST", "Counters with commas between; also all, raw, key and coverage" },
			{ "fail-if", 0, "CONDITION", "Exit with 1 if it holds; may be repeated" },
			{ "confidence", 0, "PERCENT", "Of the intervals (default 99)" },
			{ "basis", 0, "BASIS", "Compare counts as totals or rates (default: auto)" },
			CLI_CONTEXT_OPTION,
			CLI_WINDOW_OPTIONS,
			CLI_FORMAT_OPTION,
			CLI_STREAM_OPTIONS,
			CLI_FILE_OPTIONS,
			{ 0 } },
	.min_operands = 1,
	.max_operands = -1,
	.run = run,
};
