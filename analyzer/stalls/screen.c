#include "analyzer/stalls/screen.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

enum {
	HOT_SITES = 10,
	FIGURES_WIDTH = 40,
	NAME_WIDTH = 32,
	TEXT_WIDTH = 44,
	SHORT_SHADER = 48, /* instructions; shown whole */
	CONTEXT = 3,	   /* lines on each side of a hot instruction of a longer one */
	ANNOTATED_SHADERS = 3,
};

#define FIGURES_HEADING "  Share     Samples  Stalled  Main stall  Offset"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Returns the characters shown, of which there are about `most` at most. */
static size_t put_cut(struct oat_buffer *page, const char *text, size_t most)
{
	char start[TEXT_WIDTH + 1];
	size_t length = most - strlen("...");

	if (strlen(text) <= most)
		return oat_buffer_visible(page, text);
	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	snprintf(start, sizeof start, "%.*s...", (int)length, text);
	return oat_buffer_visible(page, start);
}

static void put_figures(struct oat_buffer *page, const struct oat_profile *profile, const struct oat_site *site)
{
	uint64_t samples = oat_stall_row_sum(site->row);

	if (samples)
		oat_buffer_printf(page, "%6.2f%% %11" PRIu64 " %7.0f%%  %-10s", oat_profile_share(profile, samples),
				  samples, 100 - (double)site->row->counts[OAT_REASON_ACTIVE] * 100 / (double)samples,
				  oat_reasons[oat_stall_row_reason(site->row)].name);
	else
		oat_buffer_printf(page, "%*s", FIGURES_WIDTH, "");
	oat_buffer_printf(page, "  0x%08" PRIx64, site->address);
}

static void put_heading(struct oat_buffer *page, const struct oat_profile *profile)
{
	const struct oatrace_stall_options *options = &profile->options;
	const struct oatrace_stall_totals *totals = &profile->totals;
	const struct oat_stall_stream *stream = &profile->sources.items[0].stream;
	const struct oat_device *device = profile->file->metadata.devices.items[stream->device];

	oat_buffer_text(page, "EU stalls on ");
	oat_buffer_visible(page, device->name);
	oat_buffer_printf(page, "%s, sampled every %u cycles", device->simulated ? " (simulated)" : "", stream->cycles);
	if (options->from_ns)
		oat_buffer_printf(page, ", from %s", oatrace_time_phrase(options->from_ns).text);
	if (options->to_ns)
		oat_buffer_printf(page, ", up to %s", oatrace_time_phrase(options->to_ns).text);
	if (options->marker) {
		oat_buffer_text(page, ", within ");
		oat_buffer_visible(page, options->marker);
	}
	oat_buffer_printf(page, "\n%" PRIu64 " sample%s in %" PRIu64 " record%s at %" PRIu64 " address%s",
			  totals->samples, plural(totals->samples), totals->records, plural(totals->records),
			  totals->addresses, totals->addresses == 1 ? "" : "es");
	if (totals->samples)
		oat_buffer_printf(
			page, "; %.2f%% stalled",
			oat_profile_share(profile, totals->samples - profile->total.counts[OAT_REASON_ACTIVE]));
	oat_buffer_text(page, "\n");
}

static void put_hot_sites(struct oat_buffer *page, const struct oat_profile *profile, const oat_sites *hot)
{
	size_t name_width = strlen("Shader");
	int address_width = 8;
	bool has_text = false;

	for (const struct oat_site *site = hot->items; site < hot->items + hot->count; site++) {
		name_width = OAT_MAX(name_width, strnlen(site->owner->name, NAME_WIDTH));
		address_width = OAT_MAX(address_width, snprintf(NULL, 0, "%" PRIx64, site->address));
		has_text |= site->instruction != NULL;
	}
	oat_buffer_text(page, "\n" FIGURES_HEADING);
	if (profile->totals.shaders)
		oat_buffer_printf(page, "%*sShader", address_width - 2, "");
	if (has_text)
		oat_buffer_printf(page, "%*sInstruction", (int)name_width - 4, "");
	for (const struct oat_site *site = hot->items; site < hot->items + hot->count; site++) {
		oat_buffer_text(page, "\n");
		put_figures(page, profile, site);
		if (!profile->totals.shaders)
			continue;
		oat_buffer_printf(page, "%*s", address_width + 2 - snprintf(NULL, 0, "%08" PRIx64, site->address), "");
		size_t shown = put_cut(page, site->owner->name, NAME_WIDTH);

		if (!site->instruction)
			continue;
		oat_buffer_printf(page, "%*s", (int)(name_width - OAT_MIN(shown, name_width)) + 2, "");
		put_cut(page, site->instruction->text, TEXT_WIDTH);
	}
	oat_buffer_text(page, "\n");
}

static void put_meanings(struct oat_buffer *page, const struct oat_profile *profile, const oat_sites *hot)
{
	bool is_shown[OAT_REASONS] = { false };
	size_t reasons[OAT_REASONS], count = oat_profile_reasons(profile, reasons);

	for (size_t i = 0; i < hot->count; i++)
		is_shown[oat_stall_row_reason(hot->items[i].row)] = true;
	oat_buffer_text(page, "\n Of all  Reason      The thread\n");
	for (const size_t *reason = reasons; reason < reasons + count; reason++) {
		if (is_shown[*reason])
			oat_buffer_printf(page, "%6.2f%%  %-10s  %s\n",
					  oat_profile_share(profile, profile->total.counts[*reason]),
					  oat_reasons[*reason].name, oat_reasons[*reason].meaning);
	}
}

static void put_owner(struct oat_buffer *page, const struct oat_profile *profile, const struct oat_owner *owner)
{
	oat_buffer_text(page, "\n");
	oat_buffer_visible(page, owner->name);
	oat_buffer_printf(page, ": %.2f%% of the samples\n",
			  oat_profile_share(profile, oat_stall_row_sum(&owner->row)));
}

static void put_assembly_line(struct oat_buffer *page, const struct oat_profile *profile, const struct oat_site *site)
{
	const struct oat_instruction *instruction = site->instruction;

	if (instruction && instruction->label) {
		oat_buffer_printf(page, "%*s", FIGURES_WIDTH + 2, "");
		oat_buffer_visible(page, instruction->label);
		oat_buffer_text(page, ":\n");
	}
	put_figures(page, profile, site);
	if (instruction) {
		oat_buffer_text(page, "  ");
		oat_buffer_visible(page, instruction->text);
	}
	oat_buffer_text(page, "\n");
}

static bool is_near_any(const struct oat_site *site, const oat_sites *hot)
{
	bool is_near = false;

	for (const struct oat_site *other = hot->items; site->instruction && other < hot->items + hot->count; other++)
		is_near |= other->owner == site->owner && other->instruction &&
			   labs(other->instruction - site->instruction) <= CONTEXT;
	return is_near;
}

static void put_excerpt(struct oat_buffer *page, const struct oat_profile *profile, const struct oat_owner *owner,
			const oat_sites *listed, const oat_sites *hot)
{
	bool was_shown = true;

	put_owner(page, profile, owner);
	for (const struct oat_site *site = listed->items; site < listed->items + listed->count; site++) {
		if (site->owner != owner)
			continue;
		bool is_shown = owner->shader->count <= SHORT_SHADER || is_near_any(site, hot);

		if (is_shown)
			put_assembly_line(page, profile, site);
		else if (was_shown)
			oat_buffer_printf(page, "%*s...\n", FIGURES_WIDTH + 2, "");
		was_shown = is_shown;
	}
}

static void put_excerpts(struct oat_buffer *page, const struct oat_profile *profile, const oat_sites *hot)
{
	const struct oat_owner *shown[ANNOTATED_SHADERS];
	oat_sites listed = { 0 }, hottest = { hot->items, OAT_MIN(hot->count, (size_t)HOT_SITES), 0 };
	size_t count = 0;

	for (const struct oat_site *site = hottest.items; site < hottest.items + hottest.count; site++) {
		bool is_new = site->instruction && count < ANNOTATED_SHADERS;

		for (size_t i = 0; i < count; i++)
			is_new &= shown[i] != site->owner;
		if (is_new)
			shown[count++] = site->owner;
	}
	page->failed |= count && !oat_sites_listed(profile, &listed);
	for (size_t i = 0; listed.count && i < count; i++)
		put_excerpt(page, profile, shown[i], &listed, &hottest);
	free(listed.items);
}

void oat_put_stall_summary(struct oat_buffer *page, const struct oat_profile *profile)
{
	oat_sites hot = { 0 };

	page->failed |= !oat_sites_hottest(profile, profile->options.top ?: HOT_SITES, &hot);
	while (hot.count && !oat_stall_row_sum(hot.items[hot.count - 1].row))
		hot.count--;
	put_heading(page, profile);
	if (hot.count) {
		put_hot_sites(page, profile, &hot);
		put_meanings(page, profile, &hot);
		put_excerpts(page, profile, &hot);
	}
	free(hot.items);
}

void oat_put_stall_listing(struct oat_buffer *page, const struct oat_profile *profile)
{
	oat_sites listed = { 0 };

	page->failed |= !oat_sites_listed(profile, &listed);
	oat_buffer_text(page, FIGURES_HEADING "      Instruction\n");
	for (size_t i = 0; i < listed.count; i++) {
		if (!i || listed.items[i].owner != listed.items[i - 1].owner)
			put_owner(page, profile, listed.items[i].owner);
		put_assembly_line(page, profile, &listed.items[i]);
	}
	free(listed.items);
}

static void put_loss(void *page, const char *text)
{
	oat_buffer_printf(page, "Losses   %s\n", text);
}

void oat_put_stall_caveats(struct oat_buffer *page, const struct oat_profile *profile)
{
	const struct oatrace_stall_totals *totals = &profile->totals;

	oat_buffer_text(page, "\n");
	if (totals->samples)
		oat_buffer_printf(page, "Shaders  %.2f%% of the samples are in unknown shaders%s",
				  oat_profile_share(profile, totals->unknown),
				  totals->shaders ? "" : "; name them with --shaders PATH");
	if (totals->ambiguous)
		oat_buffer_printf(page, ", and %.2f%% where shaders overlap",
				  oat_profile_share(profile, totals->ambiguous));
	oat_buffer_text(page, totals->samples ? "\n" : "");
	if (!oat_profile_tell_losses(profile, &(struct oatrace_notes){ put_loss, page }))
		oat_buffer_text(page, "Losses   no records were dropped\n");
	oat_buffer_text(page, "Timing   a record has only the time of its read");
	if (totals->most_read_ns)
		oat_buffer_printf(page, "; reads came %s apart, and %s at most",
				  oatrace_time_phrase(totals->mean_read_ns).text,
				  oatrace_time_phrase(totals->most_read_ns).text);
	oat_buffer_text(page, "\n");
}
