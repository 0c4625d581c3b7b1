#include "analyzer/subject.h"

#include "analyzer/outline.h"
#include "format/query_packets.h"

static void take_stream(struct oat_subject *subject, size_t index)
{
	const struct oat_metadata *metadata = &subject->file->metadata;

	subject->stream_index = index;
	subject->stream = metadata->streams.items[index];
	subject->device = metadata->devices.items[subject->stream->device];
	subject->options.device = subject->device->pci_address;
	subject->options.unit = subject->stream->unit;
	subject->options.stream = (uint32_t)index + 1;
}

/* The render unit comes first, and a stream of reports before one that has only queries. */
static int rank(const struct oat_stream *stream)
{
	return 2 * !strncmp(stream->unit, "render", 6) + (stream->period != 0);
}

enum oatrace_status oat_subject_find(struct oat_subject *subject, struct oatrace_file *file,
				     const struct oatrace_report_options *options, struct oatrace_error *err)
{
	const struct oat_metadata *metadata = &file->metadata;
	struct oatrace_report_options asked;

	OAT_TRY(oat_copy_options(&asked, sizeof asked, options, err));
	*subject = (struct oat_subject){ .file = file,
					 .device = metadata->devices.count ? metadata->devices.items[0] : NULL,
					 .is_pinned = asked.pass || asked.stream,
					 .options = { .size = sizeof asked,
						      .context = asked.context,
						      .from_ns = asked.from_ns,
						      .to_ns = asked.to_ns,
						      .notes = asked.notes } };
	for (size_t i = 0; i < metadata->streams.count; i++) {
		const struct oat_stream *stream = metadata->streams.items[i];

		if (OAT_IS_CHOSEN(file, i, &asked) && (!subject->stream || rank(stream) > rank(subject->stream)))
			take_stream(subject, i);
	}
	if (subject->stream || !metadata->streams.count)
		return OATRACE_OK;
	return oat_fail(err, OATRACE_ERR_ARGUMENT,
			"%s has no counters of that device, unit and pass; 'oatrace info' shows what it holds",
			file->input.name);
}

static bool is_same_unit(const struct oat_subject *subject, const struct oat_stream *stream)
{
	return stream->device == subject->stream->device && !strcmp(stream->unit, subject->stream->unit);
}

bool oat_subject_next_pass(struct oat_subject *subject)
{
	const struct oatrace_file *file = subject->file;

	for (size_t i = subject->stream_index + 1; !subject->is_pinned && i < file->metadata.streams.count; i++) {
		const struct oat_stream *stream = file->metadata.streams.items[i];
		const struct oat_label *total =
			oat_index_total(&file->index, OATRACE__LABEL__KIND__REPORTS, (uint32_t)i);

		if (is_same_unit(subject, stream) && stream->pass > subject->stream->pass && total &&
		    oat_ticks_to_ns(stream, total->end - total->origin) > subject->options.from_ns) {
			take_stream(subject, i);
			return true;
		}
	}
	return false;
}

const struct oat_stream *oat_subject_other(const struct oat_subject *subject)
{
	for (size_t i = 0; i < subject->file->metadata.streams.count; i++) {
		if (!is_same_unit(subject, subject->file->metadata.streams.items[i]))
			return subject->file->metadata.streams.items[i];
	}
	return NULL;
}

uint64_t oat_lone_queries(const struct oat_subject *subject)
{
	const struct oat_label *queries =
		subject->stream ? oat_query_total(subject->file, subject->stream_index) : NULL;
	const struct oat_label *reports =
		oat_index_total(&subject->file->index, OATRACE__LABEL__KIND__REPORTS, (uint32_t)subject->stream_index);

	return queries && !(reports && reports->tally.reports) ? queries->tally.reports : 0;
}
