/* A profile as a table. */
#include <stdlib.h>
#include <strings.h>

#include "analyzer/stalls/screen.h"
#include "analyzer/table.h"

/* COUNTS stands for a column for each reason. */
enum field { END, OFFSET, COUNTS, SUM, SHARE, REASON, SHADER, INSTRUCTION, SHADER_OFFSET, SIZE, FIELDS };

static const struct oatrace_column field_columns[FIELDS] = {
	[OFFSET] = { "offset", OATRACE_ADDRESS, .description = "The instruction's address, in bytes" },
	[SUM] = { "sum", OATRACE_INTEGER, .description = "All the counts, the active one included" },
	[SHARE] = { "share", OATRACE_REAL, .unit = "percent", .description = "Of all samples" },
	[REASON] = { "reason", OATRACE_TEXT, .description = "The largest stall, or active if there is none" },
	[SHADER] = { .name = "shader", OATRACE_TEXT },
	[INSTRUCTION] = { .name = "instruction", OATRACE_TEXT },
	[SHADER_OFFSET] = { "offset", OATRACE_ADDRESS, .description = "The shader's address, in bytes" },
	[SIZE] = { "size", OATRACE_INTEGER, .unit = "bytes" },
};

/* The first is the key. */
static const enum field like_intel_monitor[] = { OFFSET, COUNTS, SUM, END };
static const enum field of_sites[] = { OFFSET, COUNTS, SUM, SHARE, REASON, SHADER, INSTRUCTION, END };
static const enum field of_shaders[] = { SHADER, SHADER_OFFSET, SIZE, COUNTS, SUM, SHARE, REASON, END };

enum view { BY_IP, BY_INSTRUCTION, BY_SHADER, BY_REASON, VIEWS };

static const char *const view_names[VIEWS] = { "ip", "instruction", "shader", "reason" };

static struct oatrace_cell share_cell(const struct oat_profile *profile, uint64_t samples)
{
	return (struct oatrace_cell){ .real = oat_profile_share(profile, samples), .known = profile->totals.samples };
}

static struct oatrace_cell cell_of(const struct oat_profile *profile, const struct oat_site *site, enum field field)
{
	const struct oat_shader *shader = site->owner->shader;

	switch (field) {
	case OFFSET:
		return oatrace_integer_cell(site->address);
	case SUM:
		return oatrace_integer_cell(oat_stall_row_sum(site->row));
	case SHARE:
		return share_cell(profile, oat_stall_row_sum(site->row));
	case REASON:
		return oatrace_text_cell(
			oat_stall_row_sum(site->row) ? oat_reasons[oat_stall_row_reason(site->row)].name : NULL);
	case SHADER:
		return oatrace_text_cell(site->owner->name);
	case INSTRUCTION:
		return oatrace_text_cell(site->instruction ? site->instruction->text : NULL);
	default:
		return (struct oatrace_cell){ .integer = shader && field == SIZE ? shader->size : site->address,
					      .known = shader };
	}
}

static enum oatrace_status close_table(struct oatrace_table *table, const struct oat_profile *profile,
				       enum oatrace_status status, struct oatrace_error *err)
{
	const struct oatrace_stall_totals *totals = &profile->totals;
	const struct {
		const char *name;
		uint64_t value;
		bool is_known;
	} facts[] = { { "records", totals->records, true },
		      { "samples", totals->samples, true },
		      { "unknown_samples", totals->unknown, true },
		      { "ambiguous_samples", totals->ambiguous, true },
		      { "drops", totals->drops, true },
		      { "damaged_ns", totals->damaged_ns, true },
		      { "mean_read_ns", totals->mean_read_ns, totals->most_read_ns },
		      { "most_read_ns", totals->most_read_ns, totals->most_read_ns } };

	for (size_t i = 0; i < OAT_COUNT(facts); i++)
		oatrace_table_fact(table, facts[i].name, OATRACE_INTEGER,
				   (struct oatrace_cell){ .integer = facts[i].value, .known = facts[i].is_known });
	return oatrace_table_close(table, status, err);
}

static enum oatrace_status write_sites(const struct oat_profile *profile, const oat_sites *sites,
				       const enum field *fields, const struct oatrace_output *output,
				       struct oatrace_error *err)
{
	enum { MOST_COLUMNS = OAT_REASONS + FIELDS, ROWS_AT_ONCE = 64 };
	struct oatrace_column columns[MOST_COLUMNS];
	struct oatrace_cell cells[ROWS_AT_ONCE * MOST_COLUMNS], *cell = cells;
	struct oatrace_table *table;
	enum oatrace_status status = OATRACE_OK;
	size_t count = 0;

	for (const enum field *field = fields; *field; field++) {
		for (size_t reason = 0; *field == COUNTS && reason < OAT_REASONS; reason++)
			columns[count++] = (struct oatrace_column){ oat_reasons[reason].column, OATRACE_INTEGER,
								    .description = oat_reasons[reason].meaning };
		if (*field != COUNTS)
			columns[count++] = field_columns[*field];
	}
	columns[0].is_key = true;
	OAT_TRY(oatrace_table_open(output, columns, count, &table, err));
	for (size_t i = 0; status == OATRACE_OK && i < sites->count; i++) {
		for (const enum field *field = fields; *field; field++) {
			for (size_t reason = 0; *field == COUNTS && reason < OAT_REASONS; reason++)
				*cell++ = (struct oatrace_cell){ .integer = sites->items[i].row->counts[reason],
								 .known = profile->has_reason[reason] };
			if (*field != COUNTS)
				*cell++ = cell_of(profile, &sites->items[i], *field);
		}
		if (i % ROWS_AT_ONCE == ROWS_AT_ONCE - 1 || i + 1 == sites->count)
			status = oatrace_table_add(table, cell = cells, i % ROWS_AT_ONCE + 1, err);
	}
	return close_table(table, profile, status, err);
}

static enum oatrace_status write_reasons(const struct oat_profile *profile, const struct oatrace_output *output,
					 struct oatrace_error *err)
{
	const struct oatrace_column columns[] = { { "reason", OATRACE_TEXT, .is_key = true },
						  { .name = "count", OATRACE_INTEGER },
						  field_columns[SHARE],
						  { "meaning", OATRACE_TEXT, .description = "What the thread does" } };
	size_t reasons[OAT_REASONS], count = oat_profile_reasons(profile, reasons);
	struct oatrace_table *table;
	enum oatrace_status status = OATRACE_OK;

	OAT_TRY(oatrace_table_open(output, columns, OAT_COUNT(columns), &table, err));
	for (size_t i = 0; status == OATRACE_OK && i < OAT_MIN(count, profile->options.top ?: count); i++) {
		uint64_t samples = profile->total.counts[reasons[i]];
		struct oatrace_cell cells[] = { oatrace_text_cell(oat_reasons[reasons[i]].name),
						oatrace_integer_cell(samples), share_cell(profile, samples),
						oatrace_text_cell(oat_reasons[reasons[i]].meaning) };

		status = oatrace_table_add(table, cells, 1, err);
	}
	return close_table(table, profile, status, err);
}

static enum oatrace_status write_table(const struct oat_profile *profile, enum view view,
				       const struct oatrace_output *output, struct oatrace_error *err)
{
	bool is_plain = view == BY_IP && output->file && output->format == OATRACE_FORMAT_CSV;
	uint64_t top = profile->options.top;
	oat_sites sites = { 0 };

	if (view == BY_REASON)
		return write_reasons(profile, output, err);
	if (is_plain && profile->options.shaders)
		oat_note(&profile->options.notes,
			 "this CSV has only intel_monitor's columns; --by instruction adds the "
			 "shader and the instruction");
	if (view == BY_IP && !top)
		return write_sites(profile, &profile->sites, is_plain ? like_intel_monitor : of_sites, output, err);
	bool has_room = view == BY_SHADER ? oat_sites_of_owners(profile, &sites)
			: top		  ? oat_sites_hottest(profile, top, &sites)
					  : oat_sites_listed(profile, &sites);
	const enum field *fields = is_plain ? like_intel_monitor : view == BY_SHADER ? of_shaders : of_sites;
	enum oatrace_status status = has_room ? write_sites(profile, &sites, fields, output, err) : oat_no_memory(err);

	free(sites.items);
	return status;
}

static enum oatrace_status write_text(const struct oat_profile *profile, enum view view,
				      const struct oatrace_output *output, struct oatrace_error *err)
{
	struct oat_buffer page = { 0 };

	if (!profile->options.view)
		oat_put_stall_summary(&page, profile);
	else if (view == BY_INSTRUCTION && !profile->options.top)
		oat_put_stall_listing(&page, profile);
	else
		OAT_TRY(write_table(profile, view, output, err));
	oat_put_stall_caveats(&page, profile);
	enum oatrace_status status = oat_print_buffer(output->file, &page, err);

	oat_buffer_free(&page);
	if (status == OATRACE_OK && fflush(output->file))
		return oat_fail(err, OATRACE_ERR_IO, "cannot write the output: %m");
	return status;
}

enum oatrace_status oatrace_stalls(struct oatrace_file *file, const struct oatrace_stall_options *theirs,
				   const struct oatrace_output *output, struct oatrace_stall_totals *totals,
				   struct oatrace_error *err)
{
	bool is_text = output->file && output->format == OATRACE_FORMAT_TEXT;
	struct oatrace_stall_options options;
	struct oat_profile profile;
	enum view view = BY_IP;

	OAT_TRY(oat_copy_options(&options, sizeof options, theirs, err));
	while (options.view && view < VIEWS && strcasecmp(options.view, view_names[view]))
		view++;
	if (view == VIEWS)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"stalls have no view '%s'; use ip, instruction, shader or reason", options.view);
	if (totals && totals->size < sizeof totals->size)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "set `size` to the struct's sizeof");
	enum oatrace_status status = oat_profile_make(&profile, file, theirs, err);

	if (status == OATRACE_OK)
		status = (is_text ? write_text : write_table)(&profile, view, output, err);
	if (status == OATRACE_OK && !is_text)
		oat_profile_tell_losses(&profile, &profile.options.notes);
	if (status == OATRACE_OK && totals) {
		profile.totals.size = OAT_MIN(totals->size, sizeof *totals);
		memcpy(totals, &profile.totals, profile.totals.size);
	}
	oat_profile_free(&profile);
	return status;
}
