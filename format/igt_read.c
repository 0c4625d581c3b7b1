/* An IGT file's records to blocks. */
#include <stdlib.h>

#include "format/igt.h"

static struct oat_correlation correlation_of(const struct oat_igt_record *record)
{
	return (struct oat_correlation){ .cpu_ns = oat_load64(record->body), .cs_ticks = oat_load64(record->body + 8) };
}

static bool look_ahead(void *user, const uint8_t *report, uint64_t *distance)
{
	struct oat_igt_reader *reader = user;
	struct oat_igt_walk walk = reader->walk;
	struct oat_igt_record record;
	uint8_t before[OAT_MAX_REPORT];

	/* A correlation from before the first report is close enough, and saves reading a second's worth. */
	if (!reader->timeline.started && reader->timeline.has_clock)
		return false;
	walk.window = &reader->ahead;
	memcpy(before, report, walk.report_size);
	for (*distance = 0; oat_igt_next(&walk, &record, &reader->failure) == OATRACE_OK;) {
		if (record.type == OAT_IGT_SAMPLE) {
			*distance += oat_timeline_step(reader->timeline.stream, before, record.body);
			memcpy(before, record.body, record.size);
		} else if (record.type == OAT_IGT_CORRELATION) {
			struct oat_correlation correlation = correlation_of(&record);

			if (walk.offset > reader->known_to)
				oat_timeline_correlate(&reader->timeline, &correlation);
			reader->known_to = walk.offset;
			return true;
		}
	}
	return false;
}

void oat_igt_reader_init(struct oat_igt_reader *reader, struct oatrace_file *file)
{
	const struct oat_stream *stream = file->metadata.streams.items[0];

	*reader = (struct oat_igt_reader){ .walk = { file, NULL, 0, stream->layout.size } };
	oat_timeline_init(&reader->timeline, stream);
	reader->timeline.look_ahead = look_ahead;
	reader->timeline.user = reader;
}

void oat_igt_reader_free(struct oat_igt_reader *reader)
{
	free(reader->correlations.items);
	oat_buffer_free(&reader->ahead.buffer);
}

static bool take_correlation(struct oat_igt_reader *reader, const struct oat_igt_record *record)
{
	struct oat_correlation correlation = correlation_of(record);

	if (reader->walk.offset > reader->known_to)
		oat_timeline_correlate(&reader->timeline, &correlation);
	reader->timeline.has_looked = false;
	return OAT_PUSH(reader->correlations, reader->timeline.clock);
}

static bool take_sample(struct oat_igt_reader *reader, struct oat_block *block, const uint8_t **reports,
			const uint8_t *report)
{
	bool is_first = !reader->timeline.started;

	reports[block->rows] = report;
	bool stored = oat_timeline_report(&reader->timeline, block, report);

	reader->timeline.has_looked &= !is_first;
	return stored;
}

/* Whatever is not plainly a sample is read through the other window, so that the block's reports stay in place. */
static enum oatrace_status take_record(struct oat_igt_reader *reader, struct oat_window *window,
				       struct oat_block *block, const uint8_t **reports, struct oatrace_error *err)
{
	struct oat_igt_walk *walk = &reader->walk;
	struct oat_igt_record record;
	const uint8_t *bytes = oat_window_at(window, walk->offset);
	bool stored = true;

	walk->window = &reader->ahead;
	enum oatrace_status status = oat_igt_next(walk, &record, err);

	walk->window = window;
	OAT_TRY(status);
	if (record.type == OAT_IGT_SAMPLE)
		stored = take_sample(reader, block, reports, bytes + sizeof(struct oat_igt_header));
	else if (record.type == OAT_IGT_CORRELATION)
		stored = take_correlation(reader, &record);
	else if (record.type == OAT_IGT_REPORT_LOST || record.type == OAT_IGT_BUFFER_LOST)
		stored = oat_timeline_status(&reader->timeline, block,
					     record.type == OAT_IGT_REPORT_LOST ? OAT_REPORT_LOST : OAT_BUFFER_LOST);
	else if (record.type == OAT_IGT_DAMAGE)
		reader->timeline.interrupted = true;
	return stored ? OATRACE_OK : oat_no_memory(err);
}

/* Takes the samples that lie side by side in the window, as nearly all do. The last waits to see what follows it. */
static bool take_samples(struct oat_igt_reader *reader, uint32_t room, struct oat_block *block, const uint8_t **reports)
{
	struct oat_igt_walk *walk = &reader->walk;
	const size_t size = walk->report_size + sizeof(struct oat_igt_header),
		     held = oat_window_holds(walk->window, walk->offset);
	const uint64_t header = (uint64_t)size << 48 | OAT_IGT_SAMPLE;
	const uint8_t *record = oat_window_at(walk->window, walk->offset);
	size_t count = 0, most = held < sizeof header ? 0 : OAT_MIN((held - sizeof header) / size, room) + 1;

	for (; count < most && oat_load64(record + count * size) == header; count++) {
		if (count)
			reports[block->rows + count - 1] = record + (count - 1) * size + sizeof header;
	}
	for (uint32_t end = block->rows + (uint32_t)(count ? count - 1 : 0); block->rows < end;) {
		walk->offset += size * oat_timeline_routine(&reader->timeline, block, reports[block->rows], size,
							    end - block->rows);
		if (block->rows == end)
			break;
		walk->offset += size;
		if (!take_sample(reader, block, reports, reports[block->rows]))
			return false;
	}
	return true;
}

enum oatrace_status oat_igt_read(struct oat_igt_reader *reader, struct oat_window *window, uint32_t rows,
				 struct oat_block *block, const uint8_t **reports, struct oatrace_error *err)
{
	struct oat_igt_walk *walk = &reader->walk;
	const struct oat_input *input = &walk->file->input;
	size_t record_size = walk->report_size + sizeof(struct oat_igt_header);
	enum oatrace_status status = OATRACE_OK;

	if (walk->offset == input->size)
		return OATRACE_END;
	OAT_TRY(oat_window_need(window, input, walk->offset, (rows + 8) * record_size, 0, err));
	walk->window = window;
	oat_timeline_begin(&reader->timeline, block);
	while (status == OATRACE_OK && !oat_block_is_full(block) && oat_window_holds(window, walk->offset)) {
		if (!take_samples(reader, rows - block->rows, block, reports))
			return oat_no_memory(err);
		size_t held = oat_window_holds(window, walk->offset);

		if (block->rows == rows || !held || (held < record_size && walk->offset + held < input->size))
			break;
		status = take_record(reader, window, block, reports, err);
	}
	oat_timeline_end(&reader->timeline, block);
	if (walk->offset == input->size && oat_timeline_is_in_gap(&reader->timeline))
		oat_timeline_abandon(&reader->timeline, reader->timeline.clock.cpu_ns);
	if (reader->failure.status != OATRACE_OK)
		return oat_fail(err, reader->failure.status, "%s", reader->failure.message);
	return status == OATRACE_END ? OATRACE_OK : status;
}
