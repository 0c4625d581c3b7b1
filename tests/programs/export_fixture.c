/*
 * export_fixture IN OUT [COUNTERS] < MARKERS: copies a recording of one stream, with exact markers added, and with that
 * many more counters that have long texts. A line of MARKERS is "p", "b" or "e", a CPU time and a name.
 */
#include <stdlib.h>

#include "format/file.h"
#include "format/writer.h"

enum { LONG_TEXT = 400 };

static enum oatrace_status add_counters(struct oat_metadata *metadata, size_t count, struct oatrace_error *err)
{
	struct oat_metric_set *set = &metadata->streams.items[0]->set;
	struct oat_counter *counters = OAT_NEW(&metadata->arena, struct oat_counter, set->counter_count + count);
	char *filler = OAT_NEW(&metadata->arena, char, LONG_TEXT + 1);

	if (!counters || !filler)
		return oat_no_memory(err);
	memset(filler, '<', LONG_TEXT);
	set->counters = memcpy(counters, set->counters, set->counter_count * sizeof *counters);
	for (size_t i = 0; i < count; i++) {
		struct oat_counter *counter = &counters[set->counter_count++];

		*counter = counters[1];
		counter->symbol = oat_arena_printf(&metadata->arena, "<b>%zu</script>%.200s", i, filler);
		counter->description = filler;
		if (!counter->symbol)
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

static enum oatrace_status add_markers(struct oat_writer *writer, struct oatrace_error *err)
{
	for (char line[OAT_MAX_NAME + 32], *name; fgets(line, sizeof line, stdin);) {
		line[strcspn(line, "\n")] = '\0';
		struct oat_marker marker = { .cpu_ns = strtoull(line + 1, &name, 10),
					     .kind = *line == 'b'   ? OAT_MARK_BEGIN
						     : *line == 'e' ? OAT_MARK_END
								    : OAT_MARK_POINT };

		marker.name = name + 1;
		OAT_TRY(oat_writer_marker(writer, 0, &marker, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status copy(struct oatrace_file *file, struct oat_writer *writer, struct oat_frame *frame,
				struct oatrace_error *err)
{
	for (size_t i = 0; i < file->index.entries.count; i++) {
		OAT_TRY(oat_file_load(file, &file->index.entries.items[i], frame, err));
		if (frame->label.kind != OATRACE__LABEL__KIND__METADATA)
			OAT_TRY(oat_writer_frame(writer, &frame->label, frame->body, frame->body_size, err));
	}
	OAT_TRY(add_markers(writer, err));
	return oat_writer_finish(writer, err);
}

static enum oatrace_status rewrite(struct oatrace_file *file, const char *path, size_t counters,
				   struct oatrace_error *err)
{
	struct oat_frame frame = { 0 };
	struct oat_writer *writer;
	struct oat_output output;

	OAT_TRY(add_counters(&file->metadata, counters, err));
	OAT_TRY(oat_output_open(&output, path, file->input.fd, err));
	struct oat_writer_options options = { .sink = oat_output_sink(&output), .id = file->recording + 2 };
	enum oatrace_status status = oat_writer_open(&options, &file->metadata, &writer, err);

	if (status == OATRACE_OK)
		status = copy(file, writer, &frame, err);
	oat_writer_destroy(writer);
	oat_frame_free(&frame);
	return oat_output_close(&output, status, err);
}

int main(int argc, char **argv)
{
	struct oatrace_error err = { .message = "usage: export_fixture IN OUT [COUNTERS] < MARKERS" };
	struct oatrace_file *file = NULL;
	bool is_done = argc > 2 && oatrace_file_open(argv[1], NULL, &file, &err) == OATRACE_OK &&
		       rewrite(file, argv[2], argc > 3 ? strtoul(argv[3], NULL, 10) : 0, &err) == OATRACE_OK;

	if (!is_done)
		fprintf(stderr, "%s\n", err.message);
	oatrace_file_close(file);
	return !is_done;
}
