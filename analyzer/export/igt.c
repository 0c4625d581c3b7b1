/* Writes one stream as a file for IGT's i915-perf-reader or xe-perf-reader. */
#include <stdlib.h>

#include "analyzer/export/export.h"
#include "analyzer/outline.h"
#include "analyzer/reader.h"

enum { DRAIN_BYTES = 256 << 10 };

struct exporter {
	const struct oat_device *device;
	const struct oat_stream *stream;
	const struct oatrace_notes *notes;
	struct oatrace_reader *reader;
	oat_correlations correlations;
	size_t next_correlation;
	struct oat_correlation latest; /* the last one written; its ticks are 0 before the first */
	uint64_t report_ticks;	       /* of the last report written */
	uint32_t report_timestamp;
	struct oat_buffer out;
};

static void put_record(struct exporter *exporter, enum oat_igt_type type, const void *body, size_t size)
{
	struct oat_igt_header header = { oat_igt_type_number(type, exporter->device->driver == OAT_XE), 0,
					 (uint16_t)(sizeof header + size) };

	oat_buffer_add(&exporter->out, &header, sizeof header);
	oat_buffer_add(&exporter->out, body, size);
}

static void put_topology(struct exporter *exporter)
{
	const struct oat_topology *topology = &exporter->device->topology;
	size_t cores = (size_t)topology->slices * topology->cores_per_slice;
	size_t core_offset = (topology->slices + 7) / 8, core_stride = (topology->cores_per_slice + 7) / 8;
	size_t eu_offset = core_offset + topology->slices * core_stride, eu_stride = (topology->eus_per_core + 7) / 8;
	struct {
		uint16_t shape[8];
		uint8_t masks[6 * OAT_MAX_CORES];
	} body = { { 0, (uint16_t)topology->slices, (uint16_t)topology->cores_per_slice,
		     (uint16_t)topology->eus_per_core, (uint16_t)core_offset, (uint16_t)core_stride,
		     (uint16_t)eu_offset, (uint16_t)eu_stride },
		   { 0 } };

	for (size_t at = 0; at < cores; at++) {
		size_t slice = at / topology->cores_per_slice, core = at % topology->cores_per_slice;

		if (!topology->eu_masks[at])
			continue;
		body.masks[slice / 8] |= (uint8_t)(1 << slice % 8);
		body.masks[core_offset + slice * core_stride + core / 8] |= (uint8_t)(1 << core % 8);
		memcpy(body.masks + eu_offset + at * eu_stride, &topology->eu_masks[at], eu_stride);
	}
	put_record(exporter, OAT_IGT_TOPOLOGY, &body, (sizeof body.shape + eu_offset + cores * eu_stride + 7) / 8 * 8);
}

static enum oatrace_status put_preamble(struct exporter *exporter, struct oatrace_error *err)
{
	const struct oat_device *device = exporter->device;
	const struct oat_stream *stream = exporter->stream;
	const struct oat_layout_names *names = oat_layout_names(oat_layout_named(stream->layout.name));
	struct oat_igt_device header = { .timestamp_hz = stream->oa_hz,
					 .pci_id = device->pci_id,
					 .revision = device->revision,
					 .min_hz = (uint32_t)OAT_MIN(device->min_hz, UINT32_MAX),
					 .max_hz = (uint32_t)OAT_MIN(device->max_hz, UINT32_MAX),
					 .engine_class = stream->engine_class,
					 .engine_instance = stream->engine_instance,
					 .format =
						 device->driver == OAT_XE ? names->igt_xe_format : names->i915_format };
	const char *set = stream->set.symbol;

	if (!header.format)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "IGT's files cannot hold reports of the layout %s",
				stream->layout.name);
	/* IGT's readers crash on a set that they do not know. Ours finds the real one again by its GUID. */
	if (!strcmp(stream->set.source, "built-in")) {
		set = stream->contexts.valid ? "TestOa" : "RenderBasic";
		oat_note(exporter->notes,
			 "IGT does not know our set %s, so its readers will take it for %s; record with one of Intel's "
			 "sets to get their counters right",
			 stream->set.symbol, set);
	}
	snprintf(header.set, sizeof header.set, "%s", set);
	snprintf(header.guid, sizeof header.guid, "%s", stream->set.guid);
	put_record(exporter, OAT_IGT_VERSION, (uint32_t[]){ 1, 0 }, 8);
	put_record(exporter, OAT_IGT_DEVICE, &header, sizeof header);
	put_topology(exporter);
	return OATRACE_OK;
}

static void put_correlation(struct exporter *exporter, struct oat_correlation correlation)
{
	put_record(exporter, OAT_IGT_CORRELATION, (uint64_t[]){ correlation.cpu_ns, correlation.cs_ticks }, 16);
	exporter->latest = correlation;
}

/* IGT's readers abort on a report that has no correlation on each side, so carry a known one over to there. */
static struct oat_correlation carried_to(const struct oat_stream *stream, struct oat_correlation known, uint64_t ticks)
{
	uint64_t apart = OAT_MAX(ticks, known.ticks) - OAT_MIN(ticks, known.ticks),
		 sign = ticks < known.ticks ? UINT64_MAX : 1;

	known.cpu_ns += sign * oat_ticks_to_ns(stream, apart);
	known.cs_ticks += sign * (sign == 1 ? oat_scale : oat_scale_up)(apart, stream->cs_hz, stream->oa_hz);
	known.ticks = ticks;
	return known;
}

static void put_first_correlation(struct exporter *exporter, const uint8_t *report, uint64_t ticks)
{
	const oat_correlations *all = &exporter->correlations;
	const struct oat_stream *stream = exporter->stream;
	uint64_t timestamp = oat_field_read(&stream->layout.fields[OAT_TIME], report);
	struct oat_correlation invented = { .cpu_ns = OAT_NS_PER_S,
					    .cs_ticks = oat_scale(timestamp, stream->cs_hz, stream->oa_hz),
					    .ticks = ticks };

	while (exporter->reader->feed.from && exporter->next_correlation + 1 < all->count &&
	       all->items[exporter->next_correlation + 1].ticks <= ticks)
		exporter->next_correlation++;
	if (!all->count || all->items[exporter->next_correlation].ticks > ticks)
		put_correlation(exporter, carried_to(stream, all->count ? all->items[0] : invented, ticks));
}

static void note_lost_start(const struct exporter *exporter, uint64_t ticks)
{
	const struct oat_feed *feed = &exporter->reader->feed;

	if (!feed->from && ticks > feed->origin)
		oat_note(exporter->notes,
			 "an IGT file begins with a report, so the gap of %s before the first is left out",
			 oatrace_time_phrase(oat_ticks_to_ns(feed->stream, ticks - feed->origin)).text);
}

static void put_correlations_until(struct exporter *exporter, uint64_t ticks)
{
	const oat_correlations *all = &exporter->correlations;

	while (exporter->next_correlation < all->count && all->items[exporter->next_correlation].ticks <= ticks)
		put_correlation(exporter, all->items[exporter->next_correlation++]);
}

/* IGT's readers compare only 32 bits, so where those wrap or restart, each side gets a correlation of its own. */
static void put_both_sides(struct exporter *exporter, uint64_t before_ticks, uint64_t after_ticks)
{
	const oat_correlations *all = &exporter->correlations;
	const struct oat_stream *stream = exporter->stream;

	put_correlations_until(exporter, before_ticks);
	struct oat_correlation before = carried_to(stream, exporter->latest, before_ticks), next = exporter->latest;

	if (exporter->next_correlation < all->count)
		next = all->items[exporter->next_correlation];
	if (next.ticks > after_ticks)
		next = carried_to(stream, next, after_ticks);
	/* Across a restart only the CPU time tells the ticks, so it must be measured from the other side to be exact.
	 */
	before.cpu_ns = OAT_MAX(carried_to(stream, next, before_ticks).cpu_ns, exporter->latest.cpu_ns + 1);
	if (exporter->latest.ticks < before_ticks)
		put_correlation(exporter, before);
	put_correlations_until(exporter, after_ticks);
	next = exporter->next_correlation < all->count ? all->items[exporter->next_correlation] : exporter->latest;
	if (exporter->latest.ticks != after_ticks)
		put_correlation(exporter, carried_to(stream, next, after_ticks));
}

static void put_correlations_before(struct exporter *exporter, const uint8_t *report, uint64_t ticks)
{
	enum { LARGEST_CLOCK_RATIO = 8 };
	uint32_t timestamp = (uint32_t)oat_field_read(&exporter->stream->layout.fields[OAT_TIME], report);

	if (!exporter->latest.ticks) {
		put_first_correlation(exporter, report, ticks);
		note_lost_start(exporter, ticks);
	}
	if (exporter->report_ticks && ticks > exporter->report_ticks + LARGEST_CLOCK_RATIO &&
	    (uint64_t)timestamp != exporter->report_timestamp + (ticks - exporter->report_ticks))
		put_both_sides(exporter, exporter->report_ticks + LARGEST_CLOCK_RATIO, ticks);
	put_correlations_until(exporter, ticks);
	if (ticks > exporter->report_ticks) {
		exporter->report_ticks = ticks;
		exporter->report_timestamp = timestamp;
	}
}

/* A gap after the last report becomes a lost buffer, which lasts until the last correlation. */
static void put_ending(struct exporter *exporter)
{
	const struct oatrace_reader *reader = exporter->reader;
	const struct oat_feed *feed = &reader->feed;
	bool is_to_the_end = feed->to == UINT64_MAX;
	bool owes_gap = is_to_the_end && feed->end > reader->ticks && !reader->has_lost_buffer &&
			!*feed->file->metadata.imported_from;

	if (owes_gap)
		put_record(exporter, OAT_IGT_BUFFER_LOST, NULL, 0);
	if (is_to_the_end)
		put_correlations_until(exporter, owes_gap ? feed->end : UINT64_MAX);
	if (owes_gap && exporter->latest.ticks < feed->end)
		put_correlation(exporter, carried_to(feed->stream, exporter->latest, feed->end));
	else if (exporter->latest.ticks <= reader->ticks)
		put_correlation(exporter,
				carried_to(feed->stream, exporter->latest, reader->ticks + feed->stream->oa_hz / 1000));
}

static enum oatrace_status put_records(struct exporter *exporter, const struct oat_sink *sink,
				       struct oatrace_error *err)
{
	struct oatrace_reader *reader = exporter->reader;
	struct oatrace_record record;
	enum oatrace_status status;

	while ((status = oatrace_reader_next(reader, &record, err)) == OATRACE_OK) {
		uint64_t bits = record.kind == OATRACE_RECORD_STATUS ? record.value
				: reader->follows_hole		     ? OAT_BUFFER_LOST
								     : 0;

		if (record.bytes)
			put_correlations_before(exporter, record.bytes, reader->ticks);
		if (bits & OAT_REPORT_LOST)
			put_record(exporter, OAT_IGT_REPORT_LOST, NULL, 0);
		if (bits & OAT_BUFFER_LOST)
			put_record(exporter, OAT_IGT_BUFFER_LOST, NULL, 0);
		if (record.bytes)
			put_record(exporter, OAT_IGT_SAMPLE, record.bytes, record.size);
		if (exporter->out.size >= DRAIN_BYTES || exporter->out.failed)
			OAT_TRY(oat_drain(&exporter->out, sink, err));
	}
	if (status != OATRACE_END)
		return status;
	if (!reader->ticks)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no reports%s, and IGT's readers need some",
				reader->feed.file->input.name, reader->feed.trims ? " in that window" : "");
	put_ending(exporter);
	return oat_drain(&exporter->out, sink, err);
}

static enum oatrace_status export_stream(struct exporter *exporter, struct oatrace_file *file,
					 const struct oatrace_convert_options *options, const struct oat_sink *sink,
					 struct oatrace_error *err)
{
	size_t chosen = 0, count = 0;

	for (size_t i = file->metadata.streams.count; i--;) {
		if (OAT_IS_CHOSEN(file, i, options)) {
			chosen = i;
			count++;
		}
	}
	if (count != 1)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"an IGT file holds one stream of reports, and %s has %zu; choose with --pass, --unit, "
				"--device or --stream",
				file->input.name, count);
	exporter->stream = file->metadata.streams.items[chosen];
	exporter->device = file->metadata.devices.items[exporter->stream->device];
	OAT_TRY(put_preamble(exporter, err));
	OAT_TRY(oat_file_correlations(file, chosen, &exporter->correlations, err));
	OAT_TRY(oatrace_reader_open(file, chosen, &exporter->reader, err));
	OAT_TRY(oat_narrow_feed(&exporter->reader->feed, options, err));
	return put_records(exporter, sink, err);
}

enum oatrace_status oat_export_igt(struct oatrace_file *file, const struct oatrace_convert_options *options,
				   const struct oat_sink *sink, struct oatrace_error *err)
{
	struct exporter exporter = { .notes = &options->notes };
	enum oatrace_status status = export_stream(&exporter, file, options, sink, err);

	oatrace_reader_close(exporter.reader);
	free(exporter.correlations.items);
	oat_buffer_free(&exporter.out);
	return status;
}
