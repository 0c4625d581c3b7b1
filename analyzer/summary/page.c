/* Lays a summary out. Every part has a fixed most of lines, and every line is cut to the width. */
#include <inttypes.h>
#include <math.h>

#include "analyzer/human.h"
#include "analyzer/summary/summary.h"

enum { WIDTH = 100, HEADING = 11, WIDEST_LABEL = 22, VALUE = 12, WIDEST_NAME = 24, LEVELS = 8 };

static const char *const bars[][LEVELS] = {
	[OATRACE_ASCII] = { "_", ".", ":", "-", "=", "+", "*", "#" },
	[OATRACE_UTF8] = { "\u2581", "\u2582", "\u2583", "\u2584", "\u2585", "\u2586", "\u2587", "\u2588" },
};

struct page {
	const struct oat_summary *summary;
	struct oat_buffer *text;
	struct oat_buffer line;
};

#define add(page, ...) oat_buffer_printf(&(page)->line, __VA_ARGS__)
#define line(page, heading, ...) (add((page), __VA_ARGS__), end_line((page), (heading)))

static void end_line(struct page *page, const char *heading)
{
	oat_buffer_printf(page->text, "%-*s", HEADING, heading);
	oat_buffer_clipped(page->text, oat_buffer_string(&page->line), WIDTH - HEADING);
	oat_buffer_text(page->text, "\n");
	page->line.size = 0;
}

/* Breaks the line once, at a blank, if it is too long. */
static void end_paragraph(struct page *page, const char *heading)
{
	const char *text = oat_buffer_string(&page->line);
	char fitting[WIDTH - HEADING + 2], rest[WIDTH + 1];
	bool is_long = snprintf(fitting, sizeof fitting, "%s", text) > WIDTH - HEADING;
	const char *blank = is_long ? strrchr(fitting, ' ') : NULL;

	if (blank) {
		page->line.size = (size_t)(blank - fitting);
		snprintf(rest, sizeof rest, "%s", text + page->line.size + 1);
	}
	if (*text)
		end_line(page, heading);
	if (blank)
		line(page, "", "%s", rest);
}

static void put_device(struct page *page)
{
	const struct oat_subject *subject = &page->summary->subject;
	const struct oat_device *device = subject->device;

	line(page, "File", "%s", subject->file->input.name);
	if (!device)
		return;
	add(page, "%.40s%s", device->name, device->simulated ? " (simulated)" : "");
	if (oat_topology_eus(&device->topology))
		add(page, ", %u EUs", oat_topology_eus(&device->topology));
	if (subject->stream)
		add(page, ", %s unit, %s", subject->stream->unit, page->summary->sets.bytes);
	end_line(page, "Device");
}

static void put_duration(struct page *page)
{
	const struct oat_summary *summary = page->summary;
	const struct oat_subject *subject = &summary->subject;

	add(page, "%s", oatrace_time_phrase(summary->first_pass.duration_ns).text);
	if (subject->options.from_ns)
		add(page, " from %s", oatrace_time_phrase(subject->options.from_ns).text);
	if (summary->passes > 1)
		add(page, " (first of %u passes)", summary->passes);
	if (summary->coverage.duration_ns)
		add(page, ", coverage %s", oatrace_coverage_phrase(summary->coverage).text);
	if (subject->stream->period)
		add(page, ", period %s",
		    oatrace_time_phrase(oat_ticks_to_ns(subject->stream, subject->stream->period)).text);
	if (subject->options.context)
		add(page, ", only context %s", subject->options.context);
	end_line(page, "Duration");
	if (summary->judge.clock_stands)
		line(page, "Warning", "The GPU clock never moved, so these zeros are no measurement.");
}

static void put_label(struct oat_buffer *text, const char *name, size_t width, const char *value)
{
	int blanks = (int)(width - oat_buffer_clipped(text, name, width));

	oat_buffer_printf(text, "%*s %*.*s  ", blanks, "", VALUE, VALUE, value);
}

/* A percentage is drawn against 100, and anything else against its peak. */
static void put_trend(struct oat_buffer *text, const struct oat_trend *trend, size_t width, const char *const *glyphs)
{
	bool is_share = !strcmp(trend->unit, "percent");
	double top = is_share ? 100 : 0;

	put_label(text, trend->name, width, oat_quantity(trend->total, trend->unit, trend->is_rate).text);
	for (size_t i = 0; !is_share && i < trend->cell_count; i++)
		top = fmax(top, trend->cells[i]);
	for (size_t i = 0; i < trend->cell_count; i++) {
		double level = fmin(fmax(trend->cells[i] / top * (LEVELS - 1) + 0.5, 0), LEVELS - 1);

		oat_buffer_text(text, isnan(trend->cells[i]) ? "?" : glyphs[(size_t)level]);
	}
	if (!is_share && top > 0)
		oat_buffer_printf(text, " to %.*s", VALUE, oat_quantity(top, trend->unit, trend->is_rate).text);
	oat_buffer_text(text, "\n");
}

static void put_trends(struct page *page, enum oatrace_charset charset)
{
	const struct oat_summary *summary = page->summary;
	const struct oat_trend *covered = &summary->covered;
	size_t width = HEADING - 1;

	oat_buffer_text(page->text, "\n");
	for (size_t i = 0; i < summary->trend_count; i++)
		width = OAT_MAX(width, OAT_MIN(strlen(summary->trends[i].name), (size_t)WIDEST_LABEL));
	for (size_t i = 0; i < summary->trend_count; i++)
		put_trend(page->text, &summary->trends[i], width, bars[charset == OATRACE_UTF8]);
	if (!covered->cell_count)
		return;
	put_label(page->text, "Gaps", width,
		  oatrace_time_phrase(summary->coverage.duration_ns - summary->coverage.covered_ns).text);
	for (size_t i = 0; i < covered->cell_count; i++)
		oat_buffer_text(page->text, covered->cells[i] < 100 ? "x" : ".");
	oat_buffer_text(page->text, "\n");
}

static void put_ranking(struct page *page, enum oat_ranking_kind kind)
{
	enum { TAIL = 20 }; /* room for saying how many more there are */
	static const char *const headings[OAT_RANKINGS] = { "Contexts", "Processes", "Markers" };
	const struct oat_ranking *ranking = &page->summary->rankings[kind];
	size_t shown = 0;

	for (; shown < ranking->count && shown < OAT_MOST_LEADERS; shown++) {
		const struct oat_leader *leader = &ranking->leaders[shown];
		size_t before = page->line.size;

		add(page, "%s", shown ? ", " : "");
		oat_buffer_clipped(&page->line, leader->name, WIDEST_NAME);
		if (kind != OAT_CONTEXTS)
			add(page, kind == OAT_PROCESSES ? " (pid %" PRIu64 ")" : " (x%" PRIu64 ")", leader->detail);
		add(page, " %s%s", oat_quantity(leader->ns, "ns", false).text,
		    !shown && ranking->is_by_busy_time ? " busy" : "");
		if (shown && page->line.size > WIDTH - HEADING - (shown + 1 < ranking->count ? TAIL : 0u)) {
			page->line.size = before;
			break;
		}
	}
	if (shown < ranking->count)
		add(page, ", and %" PRIu64 " more", ranking->count - shown);
	if (ranking->has_too_many)
		add(page, "not ranked, since the file has too many; use --by with --sort and --top");
	if (page->line.size)
		end_line(page, headings[kind]);
}

static const struct oat_label *first_total(const struct oatrace_file *file, uint32_t kind)
{
	for (size_t i = 0; i < file->index.totals.count; i++) {
		if (file->index.totals.items[i].kind == kind)
			return &file->index.totals.items[i];
	}
	return NULL;
}

static void put_hints(struct page *page)
{
	const struct oat_subject *subject = &page->summary->subject;
	const struct oat_stream *other = oat_subject_other(subject);

	if (first_total(subject->file, OATRACE__LABEL__KIND__STALLS))
		add(page, "EU stalls ('oatrace stalls')");
	if (first_total(subject->file, OATRACE__LABEL__KIND__QUERIES) && !oat_lone_queries(subject))
		add(page, "%squeries (--by query)", page->line.size ? ", " : "");
	if (other && other->device == subject->stream->device)
		add(page, "%sanother unit (--unit %s)", page->line.size ? ", " : "", other->unit);
	else if (other)
		add(page, "%sanother GPU (-d %s)", page->line.size ? ", " : "",
		    subject->file->metadata.devices.items[other->device]->pci_address);
	if (page->line.size)
		end_line(page, "Also here");
}

static void put_verdict(struct page *page)
{
	const struct oatrace_verdict *verdict = &page->summary->verdict;

	oat_buffer_text(page->text, "\n");
	add(page, "%s. %s", verdict->name, verdict->sentence);
	end_paragraph(page, "Verdict");
	for (size_t i = 0; i < verdict->evidence_count; i++) {
		oat_buffer_text(page->text, "  ");
		oat_buffer_clipped(page->text, verdict->evidence[i], WIDTH - 2);
		oat_buffer_text(page->text, "\n");
	}
	add(page, "%s", verdict->lacking);
	end_paragraph(page, "Lacking");
	/* A command is never cut short, so a long one takes its heading's place. */
	if (strlen(verdict->command) > WIDTH - HEADING)
		oat_buffer_printf(page->text, "  %s\n", verdict->command);
	else if (*verdict->command)
		line(page, "Record", "%s", verdict->command);
}

void oat_summary_page(const struct oat_summary *summary, enum oatrace_charset charset, struct oat_buffer *text)
{
	const struct oat_label *stalls = first_total(summary->subject.file, OATRACE__LABEL__KIND__STALLS);
	struct page page = { .summary = summary, .text = text };
	uint64_t queries = oat_lone_queries(&summary->subject);

	put_device(&page);
	if (queries) {
		line(&page, "Queries", "%" PRIu64 ", and no reports over time; show them with --by query", queries);
	} else if (summary->subject.stream) {
		put_duration(&page);
		put_trends(&page, charset);
	} else if (stalls) {
		line(&page, "Duration", "%s", oatrace_time_phrase(stalls->end - stalls->origin).text);
	}
	size_t before = text->size;

	oat_buffer_text(text, "\n");
	for (enum oat_ranking_kind kind = 0; kind < OAT_RANKINGS; kind++)
		put_ranking(&page, kind);
	put_hints(&page);
	text->size = text->size == before + 1 ? before : text->size;
	put_verdict(&page);
	text->failed |= page.line.failed;
	oat_buffer_free(&page.line);
}
