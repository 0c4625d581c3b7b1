/* Describes an IGT file: what its first records say, and what they leave to be worked out. */
#include <strings.h>
#include <xxhash.h>

#include "engine/counters.h"
#include "format/catalog.h"
#include "format/igt.h"

enum { TIMER_REASON = 1 << 19, PERIOD_SAMPLES = 256, LARGEST_CLOCK_RATIO = 8 };

struct importer {
	struct oatrace_file *file;
	struct oat_window window;
	struct oat_igt_walk walk;
	struct oat_igt_device header;
	struct oat_device *device;
	struct oat_stream *stream;
	struct oat_catalog *catalog;
};

#define refuse(importer, err, status, format, ...)                                                                     \
	oat_fail((err), (status), "%s " format, (importer)->file->input.name, ##__VA_ARGS__)

static enum oatrace_status read_preamble(struct importer *importer, struct oatrace_error *err)
{
	struct oatrace_file *file = importer->file;
	struct oat_igt_record record;
	enum oatrace_status status;
	bool has_device = false;

	while ((status = oat_igt_next(&importer->walk, &record, err)) == OATRACE_OK) {
		if (record.type == OAT_IGT_VERSION && oat_load32(record.body) != 1)
			return refuse(importer, err, OATRACE_ERR_UNSUPPORTED,
				      "is an IGT recording of version %u, and only version 1 is known; upgrade oatrace",
				      oat_load32(record.body));
		if (record.type == OAT_IGT_TOPOLOGY &&
		    !oat_topology_parse(&importer->device->topology, record.body, record.size))
			oat_file_damaged(file, 0, "its topology makes no sense");
		if (record.type == OAT_IGT_DEVICE) {
			memcpy(&importer->header, record.body, sizeof importer->header);
			has_device = true;
		}
		if (record.type == OAT_IGT_SAMPLE || record.type == OAT_IGT_DAMAGE)
			break;
	}
	if (status > OATRACE_END)
		return status;
	if (!has_device || importer->header.timestamp_hz < OAT_MIN_TIMESTAMP_HZ ||
	    importer->header.timestamp_hz > OAT_MAX_TIMESTAMP_HZ)
		return refuse(
			importer, err, OATRACE_ERR_FORMAT,
			"is an IGT recording whose description of the GPU is cut short or damaged; record it again");
	importer->header.set[sizeof importer->header.set - 1] =
		importer->header.guid[sizeof importer->header.guid - 1] = '\0';
	return OATRACE_OK;
}

static enum oat_layout_id layout_of(const struct importer *importer)
{
	for (enum oat_layout_id id = OAT_LAYOUT_NONE + 1; importer->header.format && id < OAT_LAYOUT_COUNT; id++) {
		const struct oat_layout_names *names = oat_layout_names(id);

		if (importer->header.format == (importer->file->igt_is_xe ? names->igt_xe_format : names->i915_format))
			return id;
	}
	return OAT_LAYOUT_NONE;
}

static void restart(struct importer *importer)
{
	importer->walk.offset = 0;
	importer->walk.report_size = importer->stream->layout.size;
}

/* The period is not stored. It is the shortest spacing of timer reports, if that is a power of two. */
static enum oatrace_status find_period(struct importer *importer, struct oatrace_error *err)
{
	struct oat_stream *stream = importer->stream;
	uint64_t shortest = UINT64_MAX;
	uint8_t before[OAT_MAX_REPORT];
	struct oat_igt_record record;

	restart(importer);
	for (unsigned seen = 0, timed = 0; seen < PERIOD_SAMPLES; seen++) {
		enum oatrace_status status = oat_igt_next(&importer->walk, &record, err);

		if (status == OATRACE_END)
			break;
		OAT_TRY(status);
		if (record.type != OAT_IGT_SAMPLE ||
		    (stream->contexts.valid && !(oat_load32(record.body) & TIMER_REASON)))
			continue;
		uint64_t step = timed++ ? oat_timeline_step(stream, before, record.body) : 0;

		shortest = step ? OAT_MIN(shortest, step) : shortest;
		memcpy(before, record.body, record.size);
	}
	for (uint64_t period = 2; period <= UINT32_MAX; period *= 2) {
		if (shortest >= period - period / 16 && shortest <= period + period / 16)
			stream->period = period;
	}
	return OATRACE_OK;
}

/* Correlations count engine ticks, whose frequency is not stored. Where it can differ, their slope tells. */
static enum oatrace_status find_engine_clock(struct importer *importer, struct oatrace_error *err)
{
	struct oat_stream *stream = importer->stream;
	uint64_t first_ns = 0, first_ticks = 0;
	struct oat_igt_record record;
	enum oatrace_status status;

	stream->cs_hz = OAT_MAX(stream->oa_hz / 2, (uint64_t)OAT_MIN_TIMESTAMP_HZ);
	restart(importer);
	while ((status = oat_igt_next(&importer->walk, &record, err)) == OATRACE_OK) {
		if (record.type != OAT_IGT_CORRELATION)
			continue;
		uint64_t ns = oat_load64(record.body), ticks = oat_load64(record.body + 8);

		if (first_ns && ns > first_ns && ns - first_ns < 100 * OAT_NS_PER_S) {
			uint64_t hz = oat_scale((uint32_t)(ticks - first_ticks), OAT_NS_PER_S, ns - first_ns),
				 ratio = 1;

			while (ratio < LARGEST_CLOCK_RATIO && hz < stream->oa_hz / ratio * 7 / 10)
				ratio *= 2;
			stream->cs_hz = OAT_MAX(stream->oa_hz / ratio, (uint64_t)OAT_MIN_TIMESTAMP_HZ);
			return OATRACE_OK;
		}
		first_ns = ns;
		first_ticks = ticks;
	}
	return status == OATRACE_END ? OATRACE_OK : status;
}

static const struct oat_catalog_entry *find_entry(const struct importer *importer, enum oat_layout_id layout)
{
	const struct oat_catalog_entry *entry, *by_name = NULL;

	for (size_t i = 0; (entry = oat_catalog_at(importer->catalog, i)); i++) {
		if (entry->layout == layout && !strcasecmp(entry->set.guid, importer->header.guid))
			return entry;
		if (entry->layout == layout && !by_name && !strcmp(entry->set.symbol, importer->header.set))
			by_name = entry;
	}
	return by_name;
}

static enum oatrace_status find_set(struct importer *importer, const struct oat_platform *platform,
				    enum oat_layout_id layout, struct oatrace_error *err)
{
	struct oatrace_file *file = importer->file;
	struct oat_arena *arena = &file->metadata.arena;
	struct oat_metric_set *set = &importer->stream->set;
	const struct oat_igt_device *header = &importer->header;
	struct oat_catalog_request request = { .device = importer->device,
					       .platform = platform,
					       .search_path = file->options.metrics_path,
					       .only_set = header->set,
					       .only_guid = header->guid };

	OAT_TRY(oat_catalog_open(arena, &request, &importer->catalog, err));
	const struct oat_catalog_entry *entry = find_entry(importer, layout);
	const struct oat_metric_set *fixed = entry ? NULL : oat_catalog_fixed_counters(importer->catalog, layout);

	if (entry) {
		*set = entry->set;
		if (!entry->has_mux)
			oat_note(&file->options.notes,
				 "%s has no programming for this revision of the GPU, so its counters that read B or C "
				 "mean nothing",
				 set->symbol);
		if (strcasecmp(set->guid, header->guid))
			oat_note(&file->options.notes,
				 "%s was recorded with another revision of %s (%s); using the one in %s",
				 file->input.name, set->symbol, header->guid, set->source);
	} else {
		*set = (struct oat_metric_set){ .symbol = oat_arena_text(arena, header->set),
						.name = "",
						.source = "",
						.counters = fixed ? fixed->counters : NULL,
						.counter_count = fixed ? fixed->counter_count : 0 };
		if (*importer->device->platform)
			oat_note(&file->options.notes,
				 "the definition of %s for %s was not found, so only raw and fixed counters are known; "
				 "run oatrace-fetch-metrics or set OATRACE_METRICS",
				 header->set, platform->name);
		else
			oat_note(&file->options.notes,
				 "PCI id 0x%04x is not known, so only raw counters are; try --platform",
				 header->pci_id);
	}
	set->guid = oat_arena_text(arena, header->guid);
	return set->symbol && set->guid ? OATRACE_OK : oat_no_memory(err);
}

static enum oatrace_status describe(struct importer *importer, struct oatrace_error *err)
{
	struct oatrace_file *file = importer->file;
	const struct oat_igt_device *header = &importer->header;
	struct oat_device *device = importer->device = oat_metadata_add_device(&file->metadata);
	struct oat_stream *stream = importer->stream = oat_metadata_add_stream(&file->metadata);
	const struct oat_platform *platform;

	if (!device || !stream)
		return oat_no_memory(err);
	OAT_TRY(read_preamble(importer, err));
	file->recording = XXH3_64bits(importer->window.buffer.bytes, importer->window.buffer.size) | 1;
	enum oat_layout_id layout = layout_of(importer);

	if (layout == OAT_LAYOUT_NONE)
		return refuse(importer, err, OATRACE_ERR_UNSUPPORTED,
			      "has reports of format %u, which no known metric set uses", header->format);
	file->metadata.imported_from = file->igt_is_xe ? "xe-perf" : "i915-perf";
	device->driver = file->igt_is_xe ? OAT_XE : OAT_I915;
	device->pci_id = header->pci_id;
	device->revision = header->revision;
	/* Some recorders store MHz. */
	device->min_hz = header->min_hz * (header->min_hz < 100000 ? UINT64_C(1000000) : 1);
	device->max_hz = header->max_hz * (header->max_hz < 100000 ? UINT64_C(1000000) : 1);
	OAT_TRY(oat_identify_device(&file->metadata.arena, device, file->options.platform, layout, &platform, err));

	/* IGT calls Ponte Vecchio's reports by the name of the older layout that has the same number in the kernel. */
	if (layout == OAT_LAYOUT_A32U40 && platform->render_layout == OAT_LAYOUT_A24U40)
		layout = OAT_LAYOUT_A24U40;
	stream->unit = layout == OAT_LAYOUT_MPEC8U32 || layout == OAT_LAYOUT_MPEC8U64 ? "media" : "render";
	stream->engine_class = header->engine_class;
	stream->engine_instance = header->engine_instance;
	stream->oa_hz = stream->cs_hz = header->timestamp_hz;
	OAT_TRY(find_set(importer, platform, layout, err));
	OAT_TRY(oat_stream_resolve(&file->metadata.arena, stream, device, platform, layout, err));
	OAT_TRY(find_period(importer, err));
	return platform->render_layout == OAT_LAYOUT_A24U40 ? find_engine_clock(importer, err) : OATRACE_OK;
}

enum oatrace_status oat_igt_open(struct oatrace_file *file, struct oatrace_error *err)
{
	struct importer importer = { .file = file, .walk = { file, &importer.window, 0, 0 } };
	struct oat_igt_header first = { 0 };
	enum oatrace_status status = oat_window_need(&importer.window, &file->input, 0, sizeof first, 4096, err);

	if (status == OATRACE_OK && importer.window.buffer.size >= sizeof first)
		memcpy(&first, importer.window.buffer.bytes, sizeof first);
	file->igt_is_xe = first.type == oat_igt_type_number(OAT_IGT_VERSION, true);
	file->is_igt =
		first.type == oat_igt_type_number(OAT_IGT_VERSION, file->igt_is_xe) && first.size == 16 && !first.pad;
	if (status == OATRACE_OK)
		status = file->is_igt ? describe(&importer, err) : OATRACE_END;
	oat_catalog_close(importer.catalog);
	oat_buffer_free(&importer.window.buffer);
	return status;
}
