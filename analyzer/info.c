/* What a file holds, without reading its data. */
#include <inttypes.h>
#include <time.h>

#include "analyzer/replay.h"
#include "analyzer/stalls/source.h"
#include "analyzer/table.h"
#include "analyzer/view.h"
#include "base/text.h"
#include "format/cursor.h"
#include "format/shaders.h"

enum { MOST_NOTES = 20 };

enum oatrace_status oatrace_file_stream(struct oatrace_file *file, size_t index, struct oatrace_stream_info *info,
					struct oatrace_error *err)
{
	struct oat_label total;

	if (info->size < sizeof info->size)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "set `size` to the struct's sizeof");
	OAT_TRY(oat_stream_total(file, index, &total, err));
	const struct oat_stream *stream = file->metadata.streams.items[index];
	const struct oat_device *device = file->metadata.devices.items[stream->device];
	struct oatrace_stream_info full = {
		.size = OAT_MIN(info->size, sizeof full),
		.device = device->name,
		.platform = device->platform,
		.driver = device->driver == OAT_XE ? "xe" : "i915",
		.pci_address = device->pci_address,
		.unit = stream->unit,
		.set = stream->set.symbol,
		.layout = stream->layout.name,
		.pci_id = device->pci_id,
		.eus = oat_topology_eus(&device->topology),
		.pass = stream->pass + 1,
		.simulated = device->simulated,
		.timestamp_hz = stream->oa_hz,
		.period_ns = oat_ticks_to_ns(stream, stream->period),
		.duration_ns = oat_ticks_to_ns(stream, total.end - total.origin),
		.covered_ns = oat_ticks_to_ns(stream, total.tally.covered),
		.reports = total.tally.reports,
		.duplicates = total.tally.duplicates,
		.reports_lost = total.tally.reports_lost,
		.buffers_lost = total.tally.buffers_lost,
		.other_statuses = total.tally.other_statuses,
	};

	memcpy(info, &full, full.size);
	return OATRACE_OK;
}

#define TEXT(name)                                                                                                     \
	{                                                                                                              \
		(name), OATRACE_TEXT, false, NULL, NULL, NULL                                                          \
	}
#define NUMBER(name, unit)                                                                                             \
	{                                                                                                              \
		(name), OATRACE_INTEGER, false, (unit), NULL, NULL                                                     \
	}

static const struct oatrace_column columns[] = {
	TEXT("device"),
	TEXT("platform"),
	TEXT("driver"),
	TEXT("pci_address"),
	NUMBER("pci_id", NULL),
	NUMBER("simulated", NULL),
	NUMBER("eus", NULL),
	TEXT("unit"),
	NUMBER("pass", NULL),
	TEXT("set"),
	TEXT("layout"),
	NUMBER("timestamp_hz", "hz"),
	NUMBER("period_ns", "ns"),
	NUMBER("duration_ns", "ns"),
	{ "coverage", OATRACE_REAL, false, "percent", NULL, NULL },
	NUMBER("reports", NULL),
	NUMBER("duplicates", NULL),
	NUMBER("reports_lost", NULL),
	NUMBER("buffers_lost", NULL),
	NUMBER("other_statuses", NULL),
};

static struct oatrace_cell unless_empty(const char *text)
{
	return oatrace_text_cell(*text ? text : NULL);
}

static struct oatrace_cell unless_zero(uint64_t value)
{
	return (struct oatrace_cell){ .integer = value, .known = value };
}

static uint64_t count_of(const struct oatrace_file *file, uint32_t kind)
{
	uint64_t count = 0;

	for (size_t i = 0; i < file->index.totals.count; i++)
		count += file->index.totals.items[i].kind == kind ? file->index.totals.items[i].tally.reports : 0;
	return count;
}

/* The kinds of frame that are worth a line when there are any. */
static const struct {
	uint32_t kind;
	const char *heading, *key;
} extras[] = {
	{ OATRACE__LABEL__KIND__MARKERS, "Markers", "markers" },
	{ OATRACE__LABEL__KIND__PROCESSES, "Process samples", "process_samples" },
	{ OATRACE__LABEL__KIND__QUERIES, "Queries", "queries" },
	{ OATRACE__LABEL__KIND__STALLS, "EU-stall records", "stall_records" },
};

static enum oatrace_status count_shaders(struct oatrace_file *file, size_t *count, struct oatrace_error *err)
{
	struct oat_shaders shaders = { 0 };
	enum oatrace_status status = oat_shaders_extract(&shaders, file, err);

	*count = shaders.list.count;
	oat_shaders_free(&shaders);
	return status;
}

static enum oatrace_status add_stall_facts(struct oatrace_file *file, struct oatrace_table *table,
					   struct oatrace_error *err)
{
	uint64_t drops = 0;
	size_t shaders;

	for (size_t i = 0; i < file->index.totals.count; i++) {
		if (file->index.totals.items[i].kind == OATRACE__LABEL__KIND__STALLS)
			drops += oat_stall_drops(&file->index.totals.items[i].tally);
	}
	OAT_TRY(count_shaders(file, &shaders, err));
	oatrace_table_fact(table, "stall_drops", OATRACE_INTEGER, oatrace_integer_cell(drops));
	oatrace_table_fact(table, "shaders", OATRACE_INTEGER, oatrace_integer_cell(shaders));
	return OATRACE_OK;
}

static enum oatrace_status tabulate(struct oatrace_file *file, struct oatrace_table *table, struct oatrace_error *err)
{
	const struct oat_metadata *metadata = &file->metadata;

	for (size_t i = 0; i < metadata->streams.count; i++) {
		struct oatrace_stream_info info = { .size = sizeof info };

		OAT_TRY(oatrace_file_stream(file, i, &info, err));
		struct oatrace_cell cells[OAT_COUNT(columns)] = {
			unless_empty(info.device),
			unless_empty(info.platform),
			unless_empty(info.driver),
			unless_empty(info.pci_address),
			oatrace_integer_cell(info.pci_id),
			{ .integer = info.simulated, .known = info.simulated || !*metadata->imported_from },
			unless_zero(info.eus),
			unless_empty(info.unit),
			oatrace_integer_cell(info.pass),
			unless_empty(info.set),
			unless_empty(info.layout),
			oatrace_integer_cell(info.timestamp_hz),
			unless_zero(info.period_ns),
			oatrace_integer_cell(info.duration_ns),
			{ .real = oat_percent(info.covered_ns, info.duration_ns), .known = info.duration_ns },
			oatrace_integer_cell(info.reports),
			oatrace_integer_cell(info.duplicates),
			oatrace_integer_cell(info.reports_lost),
			oatrace_integer_cell(info.buffers_lost),
			oatrace_integer_cell(info.other_statuses),
		};

		OAT_TRY(oatrace_table_add(table, cells, 1, err));
	}
	oatrace_table_fact(table, "format", OATRACE_TEXT,
			   oatrace_text_cell(file->is_igt ? metadata->imported_from : "oatrace"));
	oatrace_table_fact(table, "tool", OATRACE_TEXT, unless_empty(file->is_igt ? "" : metadata->tool));
	oatrace_table_fact(table, "kernel", OATRACE_TEXT, unless_empty(metadata->kernel));
	oatrace_table_fact(table, "program", OATRACE_TEXT, unless_empty(metadata->program));
	for (size_t i = 0; i < OAT_COUNT(extras); i++)
		oatrace_table_fact(table, extras[i].key, OATRACE_INTEGER,
				   oatrace_integer_cell(count_of(file, extras[i].kind)));
	OAT_TRY(add_stall_facts(file, table, err));
	oatrace_table_fact(table, "damage", OATRACE_TEXT, oatrace_text_cell(oatrace_file_damage(file)));
	return OATRACE_OK;
}

struct page {
	struct oat_buffer text, value;
	oat_stall_sources stalls;
};

/* Ends the line whose value has been gathered. */
static void put_line(struct page *page, const char *heading)
{
	if (page->value.size) {
		oat_buffer_printf(&page->text, "%-17s", heading);
		oat_buffer_visible(&page->text, oat_buffer_string(&page->value));
		oat_buffer_text(&page->text, "\n");
	}
	page->text.failed |= page->value.failed;
	page->value.size = 0;
}

#define add(page, ...) oat_buffer_printf(&(page)->value, __VA_ARGS__)
#define line(page, heading, ...) (add((page), __VA_ARGS__), put_line((page), (heading)))

static void put_device(struct page *page, const struct oat_device *device)
{
	const struct oat_topology *topology = &device->topology;

	oat_buffer_text(&page->text, "\n");
	line(page, "Device", "%s%s", device->name, device->simulated ? " (simulated)" : "");
	line(page, "  Platform", "%s", *device->platform ? device->platform : "unknown");
	line(page, "  PCI", "%s%s8086:%04x revision %u", device->pci_address, *device->pci_address ? ", " : "",
	     device->pci_id, device->revision);
	line(page, "  Driver", "%s", device->driver == OAT_XE ? "xe" : "i915");
	if (oat_topology_eus(topology))
		line(page, "  Topology", "%u EUs in %u cores", oat_topology_eus(topology),
		     oat_topology_cores(topology));
	if (device->max_hz)
		line(page, "  Clock", "%" PRIu64 " to %" PRIu64 " MHz", device->min_hz / 1000000,
		     device->max_hz / 1000000);
}

static void put_stream(struct page *page, const struct oat_stream *stream, const struct oatrace_stream_info *info,
		       bool has_passes, size_t number)
{
	oat_buffer_text(&page->text, "\n");
	add(page, "%s on the %s unit", info->set, info->unit);
	if (has_passes)
		add(page, ", pass %u", info->pass);
	if (number)
		add(page, ", stream %zu", number);
	put_line(page, "Metric set");
	line(page, "  Definition", "%s, %zu counters", *stream->set.source ? stream->set.source : "not found",
	     stream->set.counter_count);
	line(page, "  GUID", "%s", stream->set.guid);
	line(page, "  Recorded for", "%s", stream->wanted);
	line(page, "  Layout", "%s, %u bytes", info->layout, stream->layout.size);
	line(page, "  Timestamps", "%" PRIu64 " Hz; the engine's %" PRIu64 " Hz", stream->oa_hz, stream->cs_hz);
	line(page, "  Period", "%s", info->period_ns ? oatrace_time_phrase(info->period_ns).text : "unknown");
	line(page, "  Duration", "%s", oatrace_time_phrase(info->duration_ns).text);
	if (info->duration_ns)
		add(page, "%s",
		    oatrace_coverage_phrase((struct oatrace_coverage){ info->duration_ns, info->covered_ns }).text);
	if (info->covered_ns < info->duration_ns)
		add(page, "; gaps take %s", oatrace_time_phrase(info->duration_ns - info->covered_ns).text);
	put_line(page, "  Coverage");
	line(page, "  Reports", "%" PRIu64, info->reports);
	if (info->duplicates)
		line(page, "  Duplicates", "%" PRIu64 ", which are skipped", info->duplicates);
	if (info->reports_lost || info->buffers_lost || info->other_statuses)
		line(page, "  Kernel status", "%" PRIu64 " report lost, %" PRIu64 " buffer lost, %" PRIu64 " other",
		     info->reports_lost, info->buffers_lost, info->other_statuses);
}

static void put_stalls(struct page *page, const struct oat_stall_source *source, bool has_passes)
{
	const struct oat_tally *tally = &source->total.tally;

	oat_buffer_text(&page->text, "\n");
	add(page, "GT %u", source->stream.gt);
	if (has_passes)
		add(page, ", pass %u", source->stream.pass + 1);
	put_line(page, "EU stalls");
	line(page, "  Layout", "%s, %d bytes", source->stream.layout.name, OAT_STALL_SIZE);
	line(page, "  Rate", "a sample every %u cycles", source->stream.cycles);
	line(page, "  Duration", "%s", oatrace_time_phrase(source->total.end - source->total.origin).text);
	line(page, "  Records", "%" PRIu64, tally->reports);
	if (oat_stall_drops(tally))
		line(page, "  Drops", "%" PRIu64 " for a full buffer, %" PRIu64 " for a reset of the GPU or damage",
		     tally->buffers_lost, tally->other_statuses);
	else
		line(page, "  Drops", "none");
}

static enum oatrace_status put_date_and_notes(struct page *page, struct oat_cursor *cursor, struct oatrace_error *err)
{
	const Oatrace__Packet *packet;
	enum oatrace_status status;

	for (unsigned shown = 0; shown < MOST_NOTES && (status = oat_cursor_next(cursor, &packet, err)) == OATRACE_OK;
	     shown++) {
		time_t seconds = packet->correlation ? (time_t)(packet->correlation->realtime_ns / OAT_NS_PER_S) : 0;
		struct tm date;
		char text[64];

		if (packet->note)
			line(page, "Note", "%s", oat_get_text(packet->note->text));
		if (seconds && gmtime_r(&seconds, &date) && strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S UTC", &date))
			line(page, "Recorded", "%s", text);
		if (packet->correlation)
			break;
	}
	oat_cursor_free(cursor);
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status put_page(struct page *page, struct oatrace_file *file, struct oatrace_error *err)
{
	const struct oat_metadata *metadata = &file->metadata;
	bool has_passes = false;
	size_t shaders;

	OAT_TRY(oat_stall_sources_open(&page->stalls, file, err));
	OAT_TRY(count_shaders(file, &shaders, err));
	line(page, "File", "%s, %s", file->input.name, oatrace_size_phrase(file->input.size).text);
	if (file->is_igt)
		line(page, "Format", "IGT %s", metadata->imported_from);
	else
		line(page, "Format", "oatrace %d, written by %s%s%s", OAT_FORMAT_VERSION, metadata->tool,
		     *metadata->imported_from ? " from a file of IGT " : "", metadata->imported_from);
	OAT_TRY(put_date_and_notes(
		page, &(struct oat_cursor){ .file = file, .kind = OATRACE__LABEL__KIND__CORRELATIONS }, err));
	line(page, "Kernel", "%s", metadata->kernel);
	line(page, "Program", "%s", metadata->program);
	for (size_t i = 0; i < OAT_COUNT(extras); i++) {
		if (count_of(file, extras[i].kind))
			line(page, extras[i].heading, "%" PRIu64, count_of(file, extras[i].kind));
	}
	if (shaders)
		line(page, "Shaders", "%zu", shaders);
	OAT_TRY(put_date_and_notes(page, &(struct oat_cursor){ .file = file, .kind = OATRACE__LABEL__KIND__NOTES },
				   err));
	for (size_t i = 0; i < metadata->streams.count; i++)
		has_passes |= metadata->streams.items[i]->pass > 0;
	for (size_t device = 0; device < metadata->devices.count; device++) {
		put_device(page, metadata->devices.items[device]);
		for (size_t i = 0; i < metadata->streams.count; i++) {
			struct oatrace_stream_info info = { .size = sizeof info };

			if (metadata->streams.items[i]->device != device)
				continue;
			OAT_TRY(oatrace_file_stream(file, i, &info, err));
			put_stream(page, metadata->streams.items[i], &info, has_passes,
				   metadata->streams.count > 1 ? i + 1 : 0);
		}
		for (size_t i = 0; i < page->stalls.count; i++) {
			if (page->stalls.items[i].stream.device == device)
				put_stalls(page, &page->stalls.items[i], has_passes);
		}
	}
	return OATRACE_OK;
}

enum oatrace_status oatrace_file_describe(struct oatrace_file *file, const struct oatrace_output *output,
					  struct oatrace_error *err)
{
	if (!output->file || output->format != OATRACE_FORMAT_TEXT) {
		struct oatrace_table *table;

		OAT_TRY(oatrace_table_open(output, columns, OAT_COUNT(columns), &table, err));
		return oatrace_table_close(table, tabulate(file, table, err), err);
	}
	struct page page = { 0 };
	enum oatrace_status status = put_page(&page, file, err);

	if (status == OATRACE_OK)
		status = oat_print_buffer(output->file, &page.text, err);
	oat_buffer_free(&page.text);
	oat_buffer_free(&page.value);
	oat_stall_sources_free(&page.stalls);
	return status;
}
