#include "analyzer/outline.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "format/query_packets.h"

static const struct oat_view *const views[] = { &oat_total_view,    &oat_context_view, &oat_span_view, &oat_sample_view,
						&oat_interval_view, &oat_marker_view,  &oat_name_view, &oat_query_view,
						&oat_process_view,  &oat_range_view };

enum place { FILE_NAME, DEVICE, UNIT, PASS, STREAM, PLACES };

static const struct oatrace_column place_keys[PLACES] = {
	OAT_KEY("file", OATRACE_TEXT, NULL, "The recording"),
	OAT_KEY("device", OATRACE_TEXT, NULL, "The GPU's PCI address"),
	OAT_KEY("unit", OATRACE_TEXT, NULL, "The OA unit"),
	OAT_KEY("pass", OATRACE_INTEGER, NULL, "The run of the command, from 1"),
	OAT_KEY("stream", OATRACE_INTEGER, NULL, "The stream, from 1, where a host of queries changed its set"),
};

static enum oatrace_status choose_view(struct oat_outline *outline, struct oatrace_error *err)
{
	const char *text = outline->options.view ? outline->options.view : outline->options.ranges ? "range" : "total";
	struct oat_suggestions suggestions = { .wanted = text };
	size_t length = strcspn(text, "=");

	for (size_t i = 0; i < OAT_COUNT(views); i++) {
		if (strlen(views[i]->name) == length && !strncasecmp(text, views[i]->name, length))
			outline->view = views[i];
		oat_suggest(&suggestions, views[i]->name);
	}
	if (!outline->view || (outline->view != &oat_interval_view && text[length]))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "there is no view '%s'%s", text,
				oat_suggestion(&suggestions, "'oatrace report --help' lists them"));
	if (outline->view != &oat_interval_view)
		return OATRACE_OK;
	if (!text[length])
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the view needs a length, as in interval=10ms");
	return oatrace_parse_time(text + length + 1, &outline->interval_ns, err);
}

static enum oatrace_status choose_context(struct oat_outline *outline, struct oatrace_error *err)
{
	const char *text = outline->options.context;
	char *end;

	outline->context = !text			  ? OAT_ANY_CONTEXT
			   : !strcasecmp(text, "none")	  ? OATRACE_CONTEXT_NONE
			   : !strcasecmp(text, "unknown") ? OATRACE_CONTEXT_UNKNOWN
							  : 0;
	if (outline->context)
		return OATRACE_OK;
	outline->context = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (*text < '0' || *text > '9' || *end || outline->context > UINT32_MAX)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"'%s' is not a context; give an id such as 0x80, none or unknown", text);
	return OATRACE_OK;
}

bool oat_stream_is_chosen(const struct oatrace_file *file, const struct oat_stream *stream, const char *device,
			  const char *unit, uint32_t pass)
{
	const char *address = file->metadata.devices.items[stream->device]->pci_address;
	size_t skipped = device && strlen(address) > strlen(device) ? strlen(address) - strlen(device) : 0;

	/* The PCI domain may be left out. */
	return (!device || !strcasecmp(address + skipped, device)) && (!unit || !strcasecmp(stream->unit, unit)) &&
	       (!pass || stream->pass + 1 == pass);
}

static int compare_parts(const void *left, const void *right)
{
	const struct oat_part *a = left, *b = right;
	int by_unit = strcmp(b->stream->unit, a->stream->unit);

	if (a->stream->device != b->stream->device)
		return a->stream->device < b->stream->device ? -1 : 1;
	if (a->stream->unit_id != b->stream->unit_id)
		return a->stream->unit_id < b->stream->unit_id ? -1 : 1;
	return by_unit ? by_unit : (a->stream_index > b->stream_index) - (a->stream_index < b->stream_index);
}

/* Pipeline statistics have no reports, and beside streams that do would only add empty columns. */
static bool is_only_for_queries(const struct oatrace_file *file, uint32_t stream)
{
	if (file->metadata.streams.items[stream]->period || !oat_query_total(file, stream))
		return false;
	for (size_t i = 0; i < file->metadata.streams.count; i++) {
		if (file->metadata.streams.items[i]->period)
			return true;
	}
	return false;
}

static enum oatrace_status add_parts(struct oat_outline *outline, struct oatrace_file *file, struct oatrace_error *err)
{
	const struct oatrace_report_options *options = &outline->options;
	size_t first = outline->parts.count;

	for (uint32_t i = 0; i < file->metadata.streams.count; i++) {
		const struct oat_stream *stream = file->metadata.streams.items[i];
		struct oat_part part = {
			.file = file, .stream_index = i, .stream = stream, .scope = oat_stream_scope(stream)
		};

		if (!OAT_IS_CHOSEN(file, i, options))
			continue;
		if (!outline->view->scope && !options->stream && is_only_for_queries(file, i))
			continue;
		if (outline->view->scope)
			OAT_TRY(outline->view->scope(file, i, &outline->arena, &part.scope, err));
		if (!OAT_PUSH(outline->parts, part))
			return oat_no_memory(err);
	}
	if (first == outline->parts.count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no counters%s; 'oatrace info' shows what it holds",
				file->input.name,
				file->metadata.streams.count ? " of that device, unit, pass and stream" : "");
	qsort(outline->parts.items + first, outline->parts.count - first, sizeof *outline->parts.items, compare_parts);
	return OATRACE_OK;
}

/* Raw counters mean something else in each pass, so they are never joined. */
static bool asks_for_raw(const char *counters)
{
	for (const char *at = counters; at && (at = strcasestr(at, "raw")); at++) {
		if ((at == counters || strchr(", ", at[-1])) && strchr(", ", at[3]))
			return true;
	}
	return false;
}

/* A place gets a column only where rows could not be told apart without it. */
static enum oatrace_status add_keys(struct oat_outline *outline, size_t file_count, struct oatrace_error *err)
{
	bool varies[PLACES] = { [FILE_NAME] = file_count > 1 };
	bool joins = outline->view->joins_passes && !asks_for_raw(outline->options.counters);

	for (struct oat_part *part = outline->parts.items; part + 1 < outline->parts.items + outline->parts.count;
	     part++) {
		const struct oat_stream *a = part[0].stream, *b = part[1].stream;
		bool same_unit = a->device == b->device && !strcmp(a->unit, b->unit);

		if (part[0].file != part[1].file || part[0].stream == part[1].stream)
			continue;
		varies[DEVICE] |= a->device != b->device;
		varies[UNIT] |= strcmp(a->unit, b->unit) != 0;
		part->joins_next = same_unit && joins && a->pass < b->pass;
		varies[PASS] |= same_unit && !part->joins_next && a->pass != b->pass;
		varies[STREAM] |= same_unit && a->pass == b->pass && outline->view != &oat_query_view;
	}
	for (enum place place = FILE_NAME; place < PLACES; place++) {
		for (size_t i = 0; varies[place] && i < outline->parts.count; i++) {
			struct oat_part *part = &outline->parts.items[i];
			const struct oatrace_cell cells[PLACES] = {
				oatrace_text_cell(part->file->input.name),
				oatrace_text_cell(
					part->file->metadata.devices.items[part->stream->device]->pci_address),
				oatrace_text_cell(part->stream->unit),
				oatrace_integer_cell(part->stream->pass + 1),
				oatrace_integer_cell(part->stream_index + 1),
			};

			part->place[outline->columns.count] = cells[place];
		}
		if (varies[place] && !OAT_PUSH(outline->columns, place_keys[place]))
			return oat_no_memory(err);
	}
	outline->place_count = outline->columns.count;
	for (size_t i = 0; i < outline->view->key_count; i++) {
		if (!OAT_PUSH(outline->columns, outline->view->keys[i]))
			return oat_no_memory(err);
	}
	outline->key_count = outline->columns.count;
	return OATRACE_OK;
}

enum oatrace_status oat_outline_make(struct oat_outline *outline, struct oatrace_file *const *files, size_t count,
				     const struct oatrace_report_options *options, bool is_for_people,
				     struct oatrace_error *err)
{
	*outline = (struct oat_outline){ .coverage_column = -1, .sort_column = -1 };
	OAT_TRY(oat_copy_options(&outline->options, sizeof outline->options, options, err));
	if (!count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "there is no file to report on");
	if (outline->options.to_ns && outline->options.to_ns <= outline->options.from_ns)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the window is empty; --to must be later than --from");
	OAT_TRY(choose_view(outline, err));
	OAT_TRY(choose_context(outline, err));
	if (outline->options.where)
		OAT_TRY(oat_condition_parse(outline->options.where, &outline->where, err));
	for (size_t i = 0; i < count; i++)
		OAT_TRY(add_parts(outline, files[i], err));
	OAT_TRY(add_keys(outline, count, err));
	return oat_outline_counters(outline, is_for_people, err);
}

void oat_outline_free(struct oat_outline *outline)
{
	oat_condition_free(outline->where);
	free(outline->parts.items);
	free(outline->columns.items);
	oat_arena_free(&outline->arena);
}
