/*
 * Drives the library as a program of the user's would.
 *   library_driver FILE VIEW    takes every counter of that view through callbacks
 *   library_driver FILE reports reads every raw record
 */
#include <inttypes.h>
#include <string.h>

#include "oatrace/report.h"

static enum oatrace_status count_rows(void *rows, const struct oatrace_cell *cells, size_t count)
{
	(void)cells;
	*(uint64_t *)rows += count;
	return OATRACE_OK;
}

static enum oatrace_status count_records(struct oatrace_file *file, uint64_t *count, struct oatrace_error *err)
{
	struct oatrace_reader *reader;
	struct oatrace_record record;
	enum oatrace_status status = oatrace_reader_open(file, 0, &reader, err);

	while (status == OATRACE_OK && (status = oatrace_reader_next(reader, &record, err)) == OATRACE_OK)
		++*count;
	oatrace_reader_close(reader);
	return status == OATRACE_END ? OATRACE_OK : status;
}

int main(int argc, char **argv)
{
	struct oatrace_error err = { .message = "usage: library_driver FILE VIEW|reports" };
	struct oatrace_file *file = NULL;
	uint64_t count = 0;
	enum oatrace_status status = argc == 3 ? oatrace_file_open(argv[1], NULL, &file, &err) : OATRACE_ERR_ARGUMENT;

	if (status == OATRACE_OK) {
		struct oatrace_report_options options = { .size = sizeof options, .view = argv[2], .counters = "all" };
		struct oatrace_output output = { .rows = count_rows, .user = &count };

		status = strcmp(argv[2], "reports") ? oatrace_report(&file, 1, &options, &output, NULL, &err)
						    : count_records(file, &count, &err);
	}
	oatrace_file_close(file);
	if (status != OATRACE_OK)
		return fprintf(stderr, "%s\n", err.message), 2;
	printf("%" PRIu64 "\n", count);
	return 0;
}
