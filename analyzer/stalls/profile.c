#include "analyzer/stalls/profile.h"

#include <inttypes.h>
#include <stdlib.h>

/* The streams of a recording do not start or stop at quite the same moment. */
#define LEAST_SLACK_NS (OAT_NS_PER_S / 100)

static enum oatrace_status choose_sources(struct oat_profile *profile, struct oatrace_error *err)
{
	const struct oatrace_stall_options *options = &profile->options;
	struct oatrace_file *file = profile->file;
	oat_stall_sources *sources = &profile->sources;
	size_t kept = 0;

	OAT_TRY(oat_stall_sources_open(sources, file, err));
	if (!sources->count && oatrace_file_damage(file))
		return oat_fail(err, OATRACE_ERR_FORMAT, "%s has no intact EU stalls (%s); record them again",
				file->input.name, file->damage);
	if (!sources->count)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s has no EU stalls; record them with 'oatrace record --eu-stall'", file->input.name);
	for (size_t i = 0; i < sources->count; i++) {
		struct oat_stall_source source = sources->items[i];

		profile->is_intact[source.total.series] = true;
		if (!oat_stall_source_is_chosen(&source, file, options->device, options->pass) ||
		    (options->has_gt && source.stream.gt != options->gt)) {
			free(source.clock.points);
			continue;
		}
		sources->items[kept++] = source;
		profile->address_mask |= oat_mask(source.stream.layout.address_bits + OAT_STALL_SHIFT);
		for (size_t reason = 0; reason < OAT_REASONS; reason++)
			profile->has_reason[reason] |= source.stream.layout.count_bits[reason] != 0;
	}
	sources->count = kept;
	if (!kept)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s has no EU stalls of that device, GT and pass; 'oatrace info' shows what it holds",
				file->input.name);
	const struct oat_stall_stream *first = &sources->items[0].stream, *last = &sources->items[kept - 1].stream;

	if (first->device != last->device || first->pass != last->pass)
		oat_note(&options->notes, "the stalls of several GPUs or passes are added up, though their shaders may "
					  "lie at other addresses; --device and --pass choose one");
	return OATRACE_OK;
}

enum oatrace_status oat_profile_make(struct oat_profile *profile, struct oatrace_file *file,
				     const struct oatrace_stall_options *options, struct oatrace_error *err)
{
	*profile = (struct oat_profile){ .file = file };
	OAT_TRY(oat_copy_options(&profile->options, sizeof profile->options, options, err));
	options = &profile->options;
	if (options->to_ns && options->to_ns <= options->from_ns)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the window is empty; --to must be later than --from");
	OAT_TRY(choose_sources(profile, err));
	OAT_TRY(options->shaders ? oat_shaders_read(&profile->shaders, options->shaders, &options->notes, err)
				 : oat_shaders_extract(&profile->shaders, file, err));
	OAT_TRY(oat_profile_add_up(profile, err));
	OAT_TRY(oat_profile_locate(profile, err));
	profile->totals.addresses = profile->sites.count;
	profile->totals.samples = oat_stall_row_sum(&profile->total);
	profile->totals.unknown = oat_stall_row_sum(&profile->unknown->row);
	profile->totals.ambiguous = oat_stall_row_sum(&profile->ambiguous->row);
	profile->totals.shaders = (uint64_t)(profile->unknown - profile->owners.items);
	return OATRACE_OK;
}

struct oatrace_stall_options oat_stall_options_of(const struct oatrace_convert_options *options)
{
	return (struct oatrace_stall_options){ .size = sizeof(struct oatrace_stall_options),
					       .from_ns = options->from_ns,
					       .to_ns = options->to_ns,
					       .shaders = options->shaders,
					       .device = options->device,
					       .pass = options->pass,
					       .notes = options->notes };
}

enum oatrace_status oat_profile_for_export(struct oat_profile *profile, struct oatrace_file *file,
					   const struct oatrace_convert_options *options, struct oatrace_error *err)
{
	struct oatrace_stall_options chosen = oat_stall_options_of(options);

	OAT_TRY(oat_profile_make(profile, file, &chosen, err));
	if (!profile->totals.samples)
		oat_note(&options->notes, "there are no stall samples to export");
	oat_profile_tell_losses(profile, &options->notes);
	return OATRACE_OK;
}

void oat_profile_free(struct oat_profile *profile)
{
	oat_stall_sources_free(&profile->sources);
	oat_stall_sums_free(&profile->sums);
	oat_shaders_free(&profile->shaders);
	free(profile->owners.items);
	free(profile->sites.items);
}

/* A ring keeps less of the stalls than of the reports, and a window can reach past both. */
static bool tell_span(const struct oat_profile *profile, const struct oatrace_notes *notes)
{
	const struct oatrace_stall_options *options = &profile->options;
	uint64_t slack = OAT_MAX(2 * profile->totals.most_read_ns, LEAST_SLACK_NS);

	for (size_t i = 0; i < profile->sources.count; i++) {
		const struct oat_stall_source *source = &profile->sources.items[i];
		uint64_t first = oat_stall_time(source, source->total.begin),
			 last = oat_stall_time(source, source->total.end);
		uint64_t to = options->to_ns ?: OAT_MAX(source->reports_end_ns, last);

		if (first <= options->from_ns + slack && to <= last + slack && options->from_ns <= last)
			continue;
		oat_note(notes, "the stall records cover only the time from %s to %s, which is not the whole %s",
			 oatrace_time_phrase(first).text, oatrace_time_phrase(last).text,
			 options->from_ns || options->to_ns ? "window" : "recording");
		return true;
	}
	return false;
}

bool oat_profile_tell_losses(const struct oat_profile *profile, const struct oatrace_notes *notes)
{
	const struct oatrace_stall_totals *totals = &profile->totals;
	uint64_t dropped = totals->drops - totals->damaged - profile->resets;

	if (dropped)
		oat_note(notes,
			 "the kernel dropped stall records %" PRIu64
			 " time%s, so counts are too low; try a larger --stall-rate",
			 dropped, dropped == 1 ? "" : "s");
	if (profile->resets)
		oat_note(notes,
			 "the GPU was reset %" PRIu64
			 " time%s and lost its unread stall records, so counts are too low",
			 profile->resets, profile->resets == 1 ? "" : "s");
	if (totals->damaged)
		oat_note(notes, "damage to the file took %s of stall records between %s and %s, so counts are too low",
			 oatrace_time_phrase(totals->damaged_ns).text,
			 oatrace_time_phrase(profile->damage_from_ns).text,
			 oatrace_time_phrase(profile->damage_to_ns).text);
	return tell_span(profile, notes) || totals->drops;
}

/* Appends the hottest of some sites, and of equals the earlier. */
static bool add_hottest(const oat_sites *sites, uint64_t most, oat_sites *out)
{
	size_t count = (size_t)OAT_MIN((uint64_t)sites->count, most);
	struct oat_keyed *keys = calloc(2 * sites->count + 1, sizeof *keys);
	bool has_room = keys && OAT_RESERVE(*out, out->count + count);

	for (uint32_t i = 0; has_room && i < sites->count; i++)
		keys[i] = (struct oat_keyed){ ~oat_stall_row_sum(sites->items[i].row), i };
	const struct oat_keyed *sorted = has_room ? oat_sort_keyed(keys, sites->count) : NULL;

	for (size_t i = 0; has_room && i < count; i++)
		out->items[out->count++] = sites->items[sorted[i].index];
	free(keys);
	return has_room;
}

bool oat_sites_hottest(const struct oat_profile *profile, uint64_t most, oat_sites *out)
{
	return add_hottest(&profile->sites, most, out);
}

bool oat_sites_of_owners(const struct oat_profile *profile, oat_sites *out)
{
	oat_sites sites = { 0 };
	bool has_room = true;

	for (const struct oat_owner *owner = profile->owners.items; has_room && owner <= profile->ambiguous; owner++)
		has_room = !owner->has_rows ||
			   OAT_PUSH(sites, (struct oat_site){ owner->row.address, &owner->row, owner, NULL });
	has_room = has_room && add_hottest(&sites, profile->options.top ?: UINT64_MAX, out);
	free(sites.items);
	return has_room;
}

bool oat_sites_listed(const struct oat_profile *profile, oat_sites *out)
{
	static const struct oat_stall_row no_samples;
	const struct oat_owner *owner = NULL;
	size_t next = 0;

	/* Lists the open shader up to each site, then opens the site's own and does so again. */
	for (size_t i = 0; i <= profile->sites.count;) {
		const struct oat_site *site = i < profile->sites.count ? &profile->sites.items[i] : NULL;

		for (; owner && next < owner->shader->count; next++) {
			const struct oat_instruction *instruction = &owner->instructions[next];
			uint64_t address = owner->row.address + instruction->offset;

			if (site && address > site->address)
				break;
			if ((!site || address < site->address) &&
			    !OAT_PUSH(*out, (struct oat_site){ address, &no_samples, owner, instruction }))
				return false;
		}
		if (site && site->owner->shader && site->owner != owner) {
			owner = site->owner;
			next = 0;
			continue;
		}
		if (site && !OAT_PUSH(*out, *site))
			return false;
		i++;
	}
	return true;
}

size_t oat_profile_reasons(const struct oat_profile *profile, size_t reasons[OAT_REASONS])
{
	struct oat_keyed keys[2 * OAT_REASONS];
	size_t count = 0;

	for (uint32_t reason = 0; reason < OAT_REASONS; reason++) {
		if (profile->has_reason[reason])
			keys[count++] = (struct oat_keyed){ ~profile->total.counts[reason], reason };
	}
	const struct oat_keyed *sorted = oat_sort_keyed(keys, count);

	for (size_t i = 0; i < count; i++)
		reasons[i] = sorted[i].index;
	return count;
}

double oat_profile_share(const struct oat_profile *profile, uint64_t samples)
{
	return samples ? (double)samples * 100 / (double)profile->totals.samples : 0;
}
