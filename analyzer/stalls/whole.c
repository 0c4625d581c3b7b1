#include "analyzer/stalls/whole.h"

#include <inttypes.h>

#include "analyzer/stalls/source.h"
#include "format/shaders.h"
#include "format/stall_writer.h"

/* Visits the intact frames of every stream. */
struct walk {
	struct oatrace_file *file;
	enum oatrace_status (*visit)(struct walk *walk, const struct oat_stall_source *source,
				     const struct oat_entry *entry, struct oatrace_error *err);
	const struct oat_stall_copy *copy;
	struct oat_stall_frame frame;
	uint64_t ends[OAT_MAX_STREAMS]; /* of each series so far */
};

static enum oatrace_status walk_frames(struct walk *walk, struct oatrace_error *err)
{
	const struct oat_index *index = &walk->file->index;
	oat_stall_sources sources;
	enum oatrace_status status = oat_stall_sources_open(&sources, walk->file, err);

	for (size_t i = 0; status <= OATRACE_END && i < index->entries.count; i++) {
		const struct oat_stall_source *source = oat_stall_source_of(&sources, &index->entries.items[i]);

		if (source)
			status = walk->visit(walk, source, &index->entries.items[i], err);
	}
	oat_stall_frame_free(&walk->frame);
	oat_stall_sources_free(&sources);
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status verify_frame(struct walk *walk, const struct oat_stall_source *source,
					const struct oat_entry *entry, struct oatrace_error *err)
{
	const uint8_t *records;

	if (entry->begin < walk->ends[entry->series])
		oat_file_damaged(walk->file, entry->offset, "the stalls of frame %" PRIu64 " go back in time",
				 entry->sequence);
	walk->ends[entry->series] = entry->end;
	OAT_TRY(oat_stall_source_load(source, &walk->frame, walk->file, entry, err));
	return oat_stall_frame_records(&walk->frame, &records, err);
}

enum oatrace_status oat_verify_stalls(struct oatrace_file *file, struct oatrace_error *err)
{
	struct oat_shaders shaders = { 0 };
	enum oatrace_status status = oat_shaders_extract(&shaders, file, err);

	oat_shaders_free(&shaders);
	return status == OATRACE_OK ? walk_frames(&(struct walk){ file, .visit = verify_frame }, err) : status;
}

static bool is_in_window(const struct oat_stall_copy *copy, const struct oat_stall_source *source, uint64_t begin,
			 uint64_t end)
{
	return oat_stall_window_has(source, copy->options->from_ns, copy->options->to_ns, begin, end);
}

static enum oatrace_status rewrite(struct walk *walk, const struct oat_stall_source *source, const uint8_t *records,
				   struct oatrace_error *err)
{
	const struct oat_stall_frame *frame = &walk->frame;
	struct oat_stall_writer writer = { walk->copy->writer, source->total.series, source->stream,
					   .previous_ns = frame->previous_ns, .continues = frame->continues };
	enum oatrace_status status = OATRACE_OK;
	bool has_begun = false;

	for (size_t i = 0; status == OATRACE_OK && i < frame->reads.count; i++) {
		struct oat_stall_read read = frame->reads.items[i];

		if (is_in_window(walk->copy, source, read.cpu_ns, read.cpu_ns)) {
			status = oat_stall_writer_add(&writer, read, records, err);
			has_begun = true;
		} else if (!has_begun) {
			writer.previous_ns = read.cpu_ns;
			writer.continues = false;
		}
		records += (size_t)read.count * OAT_STALL_SIZE;
	}
	if (status == OATRACE_OK)
		status = oat_stall_writer_flush(&writer, err);
	oat_stall_writer_free(&writer);
	return status;
}

static enum oatrace_status write_loss(const struct oat_stall_copy *copy, const struct oat_stall_source *source,
				      struct oat_stall_loss loss, struct oatrace_error *err)
{
	struct oat_stall_writer writer = { copy->writer, source->total.series, source->stream,
					   .previous_ns = loss.begin };
	enum oatrace_status status = oat_stall_writer_add(
		&writer, (struct oat_stall_read){ loss.end, 0, OATRACE_STALLS_DAMAGED }, NULL, err);

	if (status == OATRACE_OK)
		status = oat_stall_writer_flush(&writer, err);
	oat_stall_writer_free(&writer);
	return status;
}

/* Even a frame that is kept as it is gets decoded, so that a repair leaves no damage. */
static enum oatrace_status copy_frame(struct walk *walk, const struct oat_stall_source *source,
				      const struct oat_entry *entry, struct oatrace_error *err)
{
	const struct oat_stall_copy *copy = walk->copy;
	const struct oat_frame *stored = &walk->frame.frame;
	const uint8_t *records = NULL;
	uint64_t before = walk->ends[entry->series];
	size_t kept = 0;

	walk->ends[entry->series] = entry->end;
	if (!oat_stall_source_is_chosen(source, walk->file, copy->options->device, copy->options->pass) ||
	    !is_in_window(copy, source, oat_earliest(before, entry->begin), entry->end))
		return OATRACE_OK;
	enum oatrace_status status = oat_stall_source_load(source, &walk->frame, walk->file, entry, err);

	if (status == OATRACE_OK)
		status = oat_stall_frame_records(&walk->frame, &records, err);
	if (status > OATRACE_END)
		return status;
	struct oat_stall_loss loss = oat_stall_loss_at(entry, status == OATRACE_OK ? &walk->frame : NULL, before);

	if (loss.end && is_in_window(copy, source, loss.begin, loss.end))
		OAT_TRY(write_loss(copy, source, loss, err));
	if (loss.is_whole_frame)
		return OATRACE_OK;
	for (size_t i = 0; i < walk->frame.reads.count; i++) {
		uint64_t cpu_ns = walk->frame.reads.items[i].cpu_ns;

		if (is_in_window(copy, source, cpu_ns, cpu_ns) && ++kept)
			copy->keeps(copy->user, source->stream.pass, cpu_ns);
	}
	return kept < walk->frame.reads.count
		       ? rewrite(walk, source, records, err)
		       : oat_writer_frame(copy->writer, &stored->label, stored->body, stored->body_size, err);
}

enum oatrace_status oat_copy_stalls(const struct oat_stall_copy *copy, struct oatrace_error *err)
{
	const struct oatrace_convert_options *options = copy->options;
	struct oat_shaders shaders = { 0 };
	enum oatrace_status status =
		options->shaders ? oat_shaders_read(&shaders, options->shaders, &options->notes, err) : OATRACE_OK;

	if (status == OATRACE_OK)
		status = oat_shaders_embed(&shaders, copy->writer, err);
	oat_shaders_free(&shaders);
	return status == OATRACE_OK ? walk_frames(&(struct walk){ copy->file, copy_frame, .copy = copy }, err) : status;
}
