/* Puts a recording through every command, and checks what must hold for any file that is whole. */
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

#include "oatrace/compare.h"
#include "oatrace/convert.h"
#include "oatrace/stalls.h"
#include "oatrace/summary.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_ROWS = 1 << 14, MOST_COLUMNS = 256, MOST_FILE_BYTES = 32 << 20, WINDOWS = 7 };

struct subject {
	struct oatrace_file *file;
	uint64_t dice; /* a hash of the input, which makes the choices */
	uint64_t duration_ns;
};

static uint64_t roll(struct subject *subject, uint64_t sides)
{
	subject->dice = XXH3_64bits(&subject->dice, sizeof subject->dice);
	return subject->dice % sides;
}

#define PICK(subject, array) ((array)[roll((subject), OAT_COUNT(array))])

static struct oatrace_file *open_path(const char *path)
{
	struct oatrace_file_options options = { .size = sizeof options, .threads = 1, .metrics_path = "/nonexistent" };
	struct oatrace_error err = { 0 };
	struct oatrace_file *file;

	return fuzz_succeeded(oatrace_file_open(path, &options, &file, &err), &err) ? file : NULL;
}

static bool is_whole(struct oatrace_file *file)
{
	struct oatrace_error err = { 0 };

	return fuzz_succeeded(oatrace_file_verify(file, &err), &err) && !oatrace_file_damage(file);
}

/* The raw counters of a view, added up over its rows. */
struct sums {
	bool is_key[MOST_COLUMNS];
	size_t columns, rows;
	uint64_t values[MOST_COLUMNS];
};

static enum oatrace_status take_columns(void *user, const struct oatrace_column *columns, size_t count)
{
	struct sums *sums = user;

	sums->columns = count;
	for (size_t i = 0; i < count && i < MOST_COLUMNS; i++)
		sums->is_key[i] = columns[i].is_key;
	return count <= MOST_COLUMNS ? OATRACE_OK : OATRACE_ERR_LIMIT;
}

static enum oatrace_status take_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	struct sums *sums = user;

	for (size_t row = 0; row < count; row++, cells += sums->columns) {
		for (size_t i = 0, counter = 0; i < sums->columns; i++) {
			if (!sums->is_key[i])
				sums->values[counter++] += cells[i].known ? cells[i].integer : 0;
		}
	}
	sums->rows += count;
	return sums->rows <= MOST_ROWS ? OATRACE_OK : OATRACE_ERR_LIMIT;
}

static bool add_up(struct oatrace_file *file, const char *view, struct sums *sums)
{
	struct oatrace_report_options options = { .size = sizeof options, .view = view, .counters = "raw" };
	struct oatrace_output output = { .columns = take_columns, .rows = take_rows, .user = sums };
	struct oatrace_error err = { 0 };

	*sums = (struct sums){ 0 };
	return fuzz_succeeded(oatrace_report(&file, 1, &options, &output, NULL, &err), &err);
}

static const char *view_named(const struct subject *subject, const char *name)
{
	static char interval[40];

	snprintf(interval, sizeof interval, "interval=%" PRIu64 "ns", subject->duration_ns / WINDOWS + 1000000);
	return strcmp(name, "interval") ? name : interval;
}

static void choose_window(struct subject *subject, uint64_t *from_ns, uint64_t *to_ns)
{
	*from_ns = roll(subject, 3) ? 0 : roll(subject, subject->duration_ns / 2 + 1);
	*to_ns = roll(subject, 3) ? 0 : *from_ns + roll(subject, subject->duration_ns / 2 + 1);
}

static void add_up_to_the_total(struct subject *subject, const char *view)
{
	struct sums total, parts;

	if (is_whole(subject->file) && oatrace_file_stream_count(subject->file) == 1 &&
	    add_up(subject->file, "total", &total) && add_up(subject->file, view_named(subject, view), &parts))
		REQUIRE(!memcmp(total.values, parts.values, sizeof total.values));
}

static void report(struct subject *subject, const char *view)
{
	static const char *const counters[] = { NULL, NULL, "all", "raw", "key,coverage" };
	static const char *const contexts[] = { NULL, NULL, NULL, NULL, "none", "0x80" };
	struct oatrace_report_options options = { .size = sizeof options, .view = view_named(subject, view) };
	struct oatrace_output output = { .file = fuzz_output(), .format = (enum oatrace_format)roll(subject, 3) };
	struct oatrace_error err = { 0 };

	options.counters = PICK(subject, counters);
	options.context = PICK(subject, contexts);
	options.pass = !roll(subject, 4);
	choose_window(subject, &options.from_ns, &options.to_ns);
	if (!strcmp(view, "range"))
		options.ranges = FUZZ_CASES "/ranges/plain.csv";
	fuzz_succeeded(oatrace_report(&subject->file, 1, &options, &output, NULL, &err), &err);
	fclose(output.file);
}

static void summarize(struct subject *subject, const char *unused)
{
	struct oatrace_error err = { 0 };
	FILE *out = fuzz_output();

	(void)unused;
	fuzz_succeeded(oatrace_summarize(subject->file, NULL, OATRACE_UTF8, out, &err), &err);
	fclose(out);
}

static void describe(struct subject *subject, const char *unused)
{
	struct oatrace_output output = { .file = fuzz_output(), .format = (enum oatrace_format)roll(subject, 3) };
	struct oatrace_error err = { 0 };

	(void)unused;
	fuzz_succeeded(oatrace_file_describe(subject->file, &output, &err), &err);
	fclose(output.file);
}

static void read_records(struct subject *subject, const char *unused)
{
	struct oatrace_stream_info info = { .size = sizeof info };
	struct oatrace_reader *reader;
	struct oatrace_record record;
	uint64_t reports = 0, time_ns = 0;
	bool is_sound = is_whole(subject->file);

	(void)unused;
	if (oatrace_file_stream(subject->file, 0, &info, NULL) || oatrace_reader_open(subject->file, 0, &reader, NULL))
		return;
	while (oatrace_reader_next(reader, &record, NULL) == OATRACE_OK) {
		REQUIRE(!is_sound || record.time_ns >= time_ns);
		time_ns = record.time_ns;
		reports += record.kind == OATRACE_RECORD_REPORT;
	}
	/* After a hole, the report that a frame counts from comes too. */
	REQUIRE(!is_sound || reports >= info.reports);
	oatrace_reader_close(reader);
}

static void report_stalls(struct subject *subject, const char *view)
{
	struct oatrace_stall_options options = { .size = sizeof options, .view = view };
	struct oatrace_output output = { .file = fuzz_output(), .format = (enum oatrace_format)roll(subject, 3) };
	struct oatrace_error err = { 0 };

	options.marker = roll(subject, 4) ? NULL : "frame";
	choose_window(subject, &options.from_ns, &options.to_ns);
	fuzz_succeeded(oatrace_stalls(subject->file, &options, &output, NULL, &err), &err);
	fclose(output.file);
}

static void read_stall_records(struct subject *subject, const char *unused)
{
	struct oatrace_stall_stream_info info = { .size = sizeof info };
	struct oatrace_stall_reader *reader;
	struct oatrace_record record;
	uint64_t records = 0;
	bool is_sound = is_whole(subject->file);

	(void)unused;
	if (oatrace_stall_stream(subject->file, 0, &info, NULL) ||
	    oatrace_stall_reader_open(subject->file, 0, &reader, NULL))
		return;
	while (oatrace_stall_reader_next(reader, &record, NULL) == OATRACE_OK)
		records += record.kind == OATRACE_RECORD_REPORT;
	REQUIRE(!is_sound || records == info.records);
	oatrace_stall_reader_close(reader);
}

static void compare(struct subject *subject, const char *view)
{
	struct oatrace_report_options report = { .size = sizeof report, .view = view };
	struct oatrace_diff_options options = { .size = sizeof options, .report = &report };
	struct oatrace_output output = { .file = fuzz_output(), .format = (enum oatrace_format)roll(subject, 3) };
	struct oatrace_group group = { &subject->file, 1 };
	struct oatrace_error err = { 0 };

	fuzz_succeeded(oatrace_diff(group, group, &options, &output, NULL, &err), &err);
	fuzz_succeeded(oatrace_check(subject->file, (const char *[]){ "GpuTime > 1ms", NULL }, &report, &output,
				     &(size_t){ 0 }, &err),
		       &err);
	fclose(output.file);
}

/* A copy always opens. That of a whole file is whole, and without a window it has the same totals. */
static void check_copy(struct subject *subject, const char *path, bool has_window)
{
	struct oatrace_file *copy = open_path(path);
	bool was_whole = is_whole(subject->file);
	struct sums before, after;

	REQUIRE(copy);
	if (was_whole && !is_whole(copy))
		fuzz_broken(oatrace_file_damage(copy) ?: "the copy can be verified", __FILE__, __LINE__);
	if (was_whole && !has_window && add_up(subject->file, "total", &before)) {
		REQUIRE(add_up(copy, "total", &after));
		REQUIRE(!memcmp(before.values, after.values, sizeof before.values));
	}
	oatrace_file_close(copy);
}

static void convert(struct subject *subject, const char *format)
{
	struct oatrace_convert_options options = { .size = sizeof options, .format = format };
	const char *folder = getenv("TMPDIR");
	struct oatrace_error err = { 0 };
	char path[4096];

	snprintf(path, sizeof path, "%s/oatrace-fuzz-%d", folder ? folder : "/tmp", getpid());
	choose_window(subject, &options.from_ns, &options.to_ns);
	if (!fuzz_succeeded(oatrace_convert(subject->file, path, &options, &err), &err))
		return;
	if (!strcmp(format, "oatrace"))
		check_copy(subject, path, options.from_ns || options.to_ns);
	REQUIRE(!unlink(path));
}

static const struct job {
	void (*run)(struct subject *subject, const char *argument);
	const char *argument;
} jobs[] = {
	{ describe, NULL },
	{ summarize, NULL },
	{ read_records, NULL },
	{ add_up_to_the_total, "context" },
	{ add_up_to_the_total, "span" },
	{ add_up_to_the_total, "sample" },
	{ add_up_to_the_total, "interval" },
	{ report, "total" },
	{ report, "context" },
	{ report, "span" },
	{ report, "sample" },
	{ report, "interval" },
	{ report, "marker" },
	{ report, "name" },
	{ report, "query" },
	{ report, "process" },
	{ report, "range" },
	{ report_stalls, NULL },
	{ report_stalls, "instruction" },
	{ report_stalls, "shader" },
	{ report_stalls, "reason" },
	{ read_stall_records, NULL },
	{ compare, "total" },
	{ compare, "marker" },
	{ convert, "oatrace" },
	{ convert, "igt" },
	{ convert, "perfetto" },
	{ convert, "html" },
	{ convert, "pprof" },
	{ convert, "folded" },
};

static void run_job(struct subject subject, size_t job)
{
	subject.dice += job;
	jobs[job].run(&subject, jobs[job].argument);
}

void fuzz_recording(const void *bytes, size_t size)
{
	struct subject subject = { open_path(fuzz_file(bytes, size)), XXH3_64bits(bytes, size), 0 };
	struct oatrace_stream_info info = { .size = sizeof info };

	if (!subject.file)
		return;
	for (size_t i = 0; oatrace_file_stream(subject.file, i, &info, NULL) == OATRACE_OK; i++)
		subject.duration_ns = OAT_MAX(subject.duration_ns, info.duration_ns);
	/* Rows of several passes wait in a temporary file, which needs a bound as the output does. */
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ MOST_FILE_BYTES, MOST_FILE_BYTES });
	/* The fuzzer gets further with many quick runs. */
	for (size_t job = 0; job < OAT_COUNT(jobs); job++) {
		if (!FUZZ_ENGINE || job == subject.dice % OAT_COUNT(jobs))
			run_job(subject, job);
	}
	oatrace_file_close(subject.file);
}
