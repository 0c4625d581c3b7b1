/* The stall streams of a file, and their raw records. */
#include <stdlib.h>

#include "analyzer/stalls/source.h"

static enum oatrace_status describe(const oat_stall_sources *sources, const struct oatrace_file *file, size_t index,
				    struct oatrace_stall_stream_info *info, struct oatrace_error *err)
{
	const struct oat_stall_source *source;

	OAT_TRY(oat_stall_source_at(sources, file, index, &source, err));
	const struct oat_device *device = file->metadata.devices.items[source->stream.device];
	struct oatrace_stall_stream_info full = {
		.size = OAT_MIN(info->size, sizeof full),
		.device = device->name,
		.pci_address = device->pci_address,
		.gt = source->stream.gt,
		.pass = source->stream.pass + 1,
		.cycles = source->stream.cycles,
		.duration_ns = source->total.end - source->total.origin,
		.records = source->total.tally.reports,
		.drops = oat_stall_drops(&source->total.tally),
	};

	memcpy(full.layout, source->stream.layout.name, sizeof full.layout);
	memcpy(info, &full, full.size);
	return OATRACE_OK;
}

enum oatrace_status oatrace_stall_stream(struct oatrace_file *file, size_t stream,
					 struct oatrace_stall_stream_info *info, struct oatrace_error *err)
{
	oat_stall_sources sources;

	if (info->size < sizeof info->size)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "set `size` to the struct's sizeof");
	enum oatrace_status status = oat_stall_sources_open(&sources, file, err);

	if (status == OATRACE_OK)
		status = describe(&sources, file, stream, info, err);
	oat_stall_sources_free(&sources);
	return status;
}

struct oatrace_stall_reader {
	struct oatrace_file *file;
	oat_stall_sources sources;
	const struct oat_stall_source *source;
	size_t next_entry;
	struct oat_stall_frame frame;
	const uint8_t *records; /* the next of the frame; NULL while none is open */
	size_t next_read;
	struct oat_stall_read read; /* what is still to be given of the latest */
	uint64_t time_ns;
};

enum oatrace_status oatrace_stall_reader_open(struct oatrace_file *file, size_t stream,
					      struct oatrace_stall_reader **out, struct oatrace_error *err)
{
	struct oatrace_stall_reader *reader = calloc(1, sizeof *reader);

	*out = NULL;
	if (!reader)
		return oat_no_memory(err);
	reader->file = file;
	enum oatrace_status status = oat_stall_sources_open(&reader->sources, file, err);

	if (status == OATRACE_OK)
		status = oat_stall_source_at(&reader->sources, file, stream, &reader->source, err);
	if (status == OATRACE_OK)
		*out = reader;
	else
		oatrace_stall_reader_close(reader);
	return status;
}

static enum oatrace_status open_next_frame(struct oatrace_stall_reader *reader, struct oatrace_error *err)
{
	const struct oat_index *index = &reader->file->index;
	enum oatrace_status status = OATRACE_END;
	const uint8_t *records = NULL;

	while (status == OATRACE_END && reader->next_entry < index->entries.count) {
		const struct oat_entry *entry = &index->entries.items[reader->next_entry++];

		if (oat_stall_source_of(&reader->sources, entry) != reader->source)
			continue;
		status = oat_stall_source_load(reader->source, &reader->frame, reader->file, entry, err);
		if (status == OATRACE_OK)
			status = oat_stall_frame_records(&reader->frame, &records, err);
	}
	reader->records = status == OATRACE_OK ? records : NULL;
	reader->next_read = 0;
	return status;
}

enum oatrace_status oatrace_stall_reader_next(struct oatrace_stall_reader *reader, struct oatrace_record *record,
					      struct oatrace_error *err)
{
	struct oat_stall_read *read = &reader->read;

	while (!read->status && !read->count) {
		uint64_t before = read->cpu_ns;

		if (!reader->records || reader->next_read == reader->frame.reads.count)
			OAT_TRY(open_next_frame(reader, err));
		*read = reader->frame.reads.items[reader->next_read++];
		if (reader->next_read == 1 && reader->frame.continues && read->cpu_ns == before)
			continue;
		reader->time_ns = oat_stall_time(reader->source, read->cpu_ns);
		*record = (struct oatrace_record){ OATRACE_RECORD_READ, reader->time_ns, .value = read->cpu_ns };
		return OATRACE_OK;
	}
	if (read->status) {
		*record = (struct oatrace_record){ OATRACE_RECORD_STATUS, reader->time_ns, .value = read->status };
		read->status = 0;
		return OATRACE_OK;
	}
	*record = (struct oatrace_record){ OATRACE_RECORD_REPORT, reader->time_ns, 0, reader->records, OAT_STALL_SIZE };
	reader->records += OAT_STALL_SIZE;
	read->count--;
	return OATRACE_OK;
}

void oatrace_stall_reader_close(struct oatrace_stall_reader *reader)
{
	if (!reader)
		return;
	oat_stall_frame_free(&reader->frame);
	oat_stall_sources_free(&reader->sources);
	free(reader);
}
