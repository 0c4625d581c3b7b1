/*
 * Reads the first stall stream through the public interface: stall_read FILE RAW
 * The records go to RAW, and a line for each read to standard output: its time, CPU time, status and records.
 */
#include <inttypes.h>

#include "oatrace/stalls.h"

static enum oatrace_status copy(struct oatrace_stall_reader *reader, FILE *raw, struct oatrace_error *err)
{
	struct oatrace_record record, read = { OATRACE_RECORD_STATUS, 0, 0, NULL, 0 };
	uint64_t status_bits = 0, count = 0;

	for (;;) {
		enum oatrace_status status = oatrace_stall_reader_next(reader, &record, err);

		if (status == OATRACE_OK && record.kind == OATRACE_RECORD_REPORT) {
			count += fwrite(record.bytes, record.size, 1, raw);
			continue;
		}
		if (status == OATRACE_OK && record.kind == OATRACE_RECORD_STATUS) {
			status_bits = record.value;
			continue;
		}
		if (read.kind == OATRACE_RECORD_READ)
			printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", read.time_ns, read.value,
			       status_bits, count);
		if (status != OATRACE_OK)
			return status;
		read = record;
		status_bits = count = 0;
	}
}

int main(int argc, char **argv)
{
	FILE *raw = argc == 3 ? fopen(argv[2], "wb") : NULL;
	struct oatrace_error err = { OATRACE_OK, "usage: stall_read FILE RAW" };
	struct oatrace_stall_reader *reader = NULL;
	struct oatrace_file *file = NULL;
	bool is_read = raw && oatrace_file_open(argv[1], NULL, &file, &err) == OATRACE_OK &&
		       oatrace_stall_reader_open(file, 0, &reader, &err) == OATRACE_OK &&
		       copy(reader, raw, &err) == OATRACE_END;

	oatrace_stall_reader_close(reader);
	oatrace_file_close(file);
	if (!is_read)
		fprintf(stderr, "%s\n", err.message);
	return (raw && fclose(raw)) || !is_read ? 2 : 0;
}
