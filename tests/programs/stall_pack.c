/*
 * Makes a recording of raw stall records, without a recorder: stall_pack VERSION RECORDS_PER_READ OUT <RAW
 * VERSION is 1260, 2001 or 3500. The first read is empty, and the others follow it a millisecond apart.
 */
#include <stdlib.h>

#include "format/stall_writer.h"

static enum oatrace_status pack(struct oat_stall_writer *stalls, size_t per_read, struct oatrace_error *err)
{
	uint8_t *records = malloc(per_read * OAT_STALL_SIZE);
	struct oat_stall_read read = { .cpu_ns = OAT_NS_PER_S };
	enum oatrace_status status = records ? OATRACE_OK : oat_no_memory(err);

	while (status == OATRACE_OK && (status = oat_stall_writer_add(stalls, read, records, err)) == OATRACE_OK &&
	       (read.count = (uint32_t)fread(records, OAT_STALL_SIZE, per_read, stdin)))
		read.cpu_ns += OAT_NS_PER_S / 1000;
	free(records);
	OAT_TRY(status);
	OAT_TRY(oat_stall_writer_flush(stalls, err));
	return oat_writer_finish(stalls->writer, err);
}

int main(int argc, char **argv)
{
	struct oat_metadata metadata;
	struct oatrace_error err;
	struct oat_output output;

	oat_metadata_init(&metadata);
	struct oat_device *device = argc == 4 ? oat_metadata_add_device(&metadata) : NULL;

	if (!device || oat_output_open(&output, argv[3], -1, &err) != OATRACE_OK)
		return 2;
	device->name = "Test GPU";
	device->driver = OAT_XE;
	device->version = (uint32_t)strtoul(argv[1], NULL, 10);
	device->simulated = true;
	struct oat_stall_writer stalls = { .stream = { .cycles = 1004,
						       .layout = *oat_stall_layout_of(device->version) } };
	struct oat_writer_options options = { .sink = oat_output_sink(&output), .id = 1 };
	enum oatrace_status status = oat_writer_open(&options, &metadata, &stalls.writer, &err);

	if (status == OATRACE_OK)
		status = pack(&stalls, strtoul(argv[2], NULL, 10), &err);
	oat_writer_destroy(stalls.writer);
	oat_stall_writer_free(&stalls);
	oat_metadata_free(&metadata);
	if (oat_output_close(&output, status, &err) == OATRACE_OK)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return 2;
}
