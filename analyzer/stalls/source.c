#include "analyzer/stalls/source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/outline.h"
#include "analyzer/replay.h"

/* The same device's clock is preferred, though any of the pass has the same origin. */
static enum oatrace_status find_clock(struct oat_stall_source *source, struct oatrace_file *file,
				      struct oatrace_error *err)
{
	size_t count = file->metadata.streams.count;

	for (size_t i = 0; i < 2 * count && !source->clock.count; i++) {
		size_t index = i < count ? i : i - count;
		const struct oat_stream *stream = file->metadata.streams.items[index];
		oat_correlations correlations = { 0 };
		struct oat_feed feed;

		if (stream->pass != source->stream.pass || (stream->device == source->stream.device) != (i < count))
			continue;
		enum oatrace_status status = oat_feed_open(&feed, file, index, err);

		if (status == OATRACE_OK && feed.origin)
			status = oat_file_correlations(file, index, &correlations, err);
		if (status == OATRACE_OK)
			status = oat_common_origin(&feed, &source->origin, err);
		oat_feed_close(&feed);
		free(source->clock.points);
		source->clock = oat_clock_of(stream, correlations.items, correlations.count);
		OAT_TRY(status);
		const struct oat_label *total =
			oat_index_total(&file->index, OATRACE__LABEL__KIND__REPORTS, (uint32_t)index);

		if (total && source->clock.count)
			source->reports_end_ns =
				oat_ticks_to_ns(stream, total->end - OAT_MIN(source->origin, total->end));
	}
	return OATRACE_OK;
}

static int compare_series(const void *left, const void *right)
{
	const struct oat_stall_source *a = left, *b = right;

	return (a->total.series > b->total.series) - (a->total.series < b->total.series);
}

static enum oatrace_status find_streams(oat_stall_sources *sources, struct oatrace_file *file,
					struct oat_stall_frame *frame, struct oatrace_error *err)
{
	bool is_found[OAT_MAX_STREAMS] = { false };

	for (size_t i = 0; i < file->index.entries.count; i++) {
		const struct oat_entry *entry = &file->index.entries.items[i];

		if (entry->kind != OATRACE__LABEL__KIND__STALLS || is_found[entry->series])
			continue;
		const struct oat_label *total = oat_index_total(&file->index, entry->kind, entry->series);
		enum oatrace_status status = total ? oat_stall_frame_load(frame, file, entry, err) : OATRACE_END;

		if (!total)
			oat_file_damaged(file, entry->offset, "its index has no total for frame %" PRIu64,
					 entry->sequence);
		if (status == OATRACE_END)
			continue;
		OAT_TRY(status);
		if (!OAT_PUSH(*sources, (struct oat_stall_source){ *total, .stream = frame->stream }))
			return oat_no_memory(err);
		is_found[entry->series] = true;
	}
	if (sources->count)
		qsort(sources->items, sources->count, sizeof *sources->items, compare_series);
	return OATRACE_OK;
}

enum oatrace_status oat_stall_sources_open(oat_stall_sources *sources, struct oatrace_file *file,
					   struct oatrace_error *err)
{
	struct oat_stall_frame frame = { 0 };

	*sources = (oat_stall_sources){ 0 };
	enum oatrace_status status = find_streams(sources, file, &frame, err);

	oat_stall_frame_free(&frame);
	OAT_TRY(status);
	for (size_t i = 0; i < sources->count; i++) {
		struct oat_stall_source *source = &sources->items[i];

		OAT_TRY(find_clock(source, file, err));
		if (source->clock.count)
			continue;
		source->origin = 0;
		for (size_t j = 0; j < sources->count; j++) {
			if (sources->items[j].stream.pass == source->stream.pass)
				source->origin = oat_earliest(source->origin, sources->items[j].total.origin);
		}
	}
	return OATRACE_OK;
}

void oat_stall_sources_free(oat_stall_sources *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		free(sources->items[i].clock.points);
	free(sources->items);
	*sources = (oat_stall_sources){ 0 };
}

static const struct oat_stall_source *of_series(const oat_stall_sources *sources, uint32_t series)
{
	struct oat_stall_source wanted = { .total.series = series };

	return sources->count ? bsearch(&wanted, sources->items, sources->count, sizeof wanted, compare_series) : NULL;
}

const struct oat_stall_source *oat_stall_source_of(const oat_stall_sources *sources, const struct oat_entry *entry)
{
	return entry->kind == OATRACE__LABEL__KIND__STALLS ? of_series(sources, entry->series) : NULL;
}

size_t oatrace_stall_stream_count(const struct oatrace_file *file)
{
	size_t count = 0;

	for (size_t i = 0; i < file->index.totals.count; i++)
		count += file->index.totals.items[i].kind == OATRACE__LABEL__KIND__STALLS;
	return count;
}

enum oatrace_status oat_stall_source_at(const oat_stall_sources *sources, const struct oatrace_file *file, size_t index,
					const struct oat_stall_source **out, struct oatrace_error *err)
{
	size_t left = index;

	for (uint32_t series = 0; series < OAT_MAX_STREAMS; series++) {
		if (!oat_index_total(&file->index, OATRACE__LABEL__KIND__STALLS, series) || left--)
			continue;
		*out = of_series(sources, series);
		return *out ? OATRACE_OK
			    : oat_fail(err, OATRACE_ERR_LOST, "every frame of stall stream %zu of %s is damaged", index,
				       file->input.name);
	}
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no stall stream %zu", file->input.name, index);
}

enum oatrace_status oat_stall_source_load(const struct oat_stall_source *source, struct oat_stall_frame *frame,
					  struct oatrace_file *file, const struct oat_entry *entry,
					  struct oatrace_error *err)
{
	static const struct oatrace_error cause = { OATRACE_ERR_FORMAT, "its stalls are of another stream" };

	OAT_TRY(oat_stall_frame_load(frame, file, entry, err));
	return memcmp(&frame->stream, &source->stream, sizeof source->stream)
		       ? oat_file_survive(file, entry, cause.status, &cause, err)
		       : OATRACE_OK;
}

struct oat_stall_loss oat_stall_loss_at(const struct oat_entry *entry, const struct oat_stall_frame *frame,
					uint64_t before)
{
	if (!frame)
		return (struct oat_stall_loss){ OAT_MIN(before ?: entry->begin, entry->end), entry->end, true };
	const struct oat_stall_read *first = frame->reads.items;
	uint64_t previous = frame->continues ? first->cpu_ns : frame->previous_ns;

	if (frame->reads.count == 1 && !first->count && first->status == OATRACE_STALLS_DAMAGED)
		return (struct oat_stall_loss){ oat_earliest(oat_earliest(before, previous), first->cpu_ns),
						first->cpu_ns, true };
	return before && previous > before ? (struct oat_stall_loss){ before, previous, false }
					   : (struct oat_stall_loss){ 0 };
}

uint64_t oat_stall_time(const struct oat_stall_source *source, uint64_t cpu_ns)
{
	uint64_t time = source->clock.count ? oat_clock_ticks(&source->clock, cpu_ns) : cpu_ns;

	time -= OAT_MIN(time, source->origin);
	return source->clock.count ? oat_ticks_to_ns(source->clock.stream, time) : time;
}

bool oat_stall_window_has(const struct oat_stall_source *source, uint64_t from_ns, uint64_t to_ns, uint64_t begin,
			  uint64_t end)
{
	return (!from_ns || oat_stall_time(source, end) >= from_ns) &&
	       (!to_ns || oat_stall_time(source, begin) < to_ns);
}

bool oat_stall_source_is_chosen(const struct oat_stall_source *source, const struct oatrace_file *file,
				const char *device, uint32_t pass)
{
	struct oat_stream like = { .device = source->stream.device, .pass = source->stream.pass };

	return oat_stream_is_chosen(file, &like, device, NULL, pass);
}
