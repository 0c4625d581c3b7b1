#include "analyzer/compare/choice.h"

#include <stdlib.h>

#include "analyzer/human.h"
#include "analyzer/outline.h"
#include "engine/counters.h"

bool oat_choice_add(struct oat_choice *choice, struct oatrace_column column)
{
	if (oat_find_column(choice->columns.items, choice->columns.count, column.name) >= 0)
		return true;
	struct oatrace_column kept = { .name = oat_arena_text(&choice->arena, column.name),
				       .type = column.type,
				       .is_key = column.is_key,
				       .unit = oat_arena_text(&choice->arena, column.unit),
				       .source = column.source ? oat_arena_text(&choice->arena, column.source) : NULL };

	return kept.name && kept.unit && (kept.source || !column.source) && OAT_PUSH(choice->columns, kept);
}

/* Free the outline even after a failure. */
static enum oatrace_status add_outline(struct oat_choice *choice, struct oatrace_file *file,
				       const struct oatrace_report_options *options, bool is_for_people,
				       struct oat_outline *outline, struct oatrace_error *err)
{
	OAT_TRY(oat_outline_make(outline, &file, 1, options, is_for_people, err));
	for (size_t i = outline->key_count; i < outline->columns.count; i++) {
		if (!oat_choice_add(choice, outline->columns.items[i]))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

/* Adds the counters that a condition names. Any other name is one of the outline's keys. */
static enum oatrace_status add_named(struct oat_choice *choice, struct oatrace_file *file,
				     const struct oat_outline *outline, size_t index, struct oatrace_error *err)
{
	struct oatrace_report_options one = outline->options;
	enum oatrace_status status = OATRACE_OK;

	for (size_t i = 0; status == OATRACE_OK && (one.counters = oat_condition_name(choice->conditions[index], i));
	     i++) {
		struct oat_outline named;

		if (oat_find_column(outline->columns.items, outline->columns.count, one.counters) >= 0)
			continue;
		status = add_outline(choice, file, &one, false, &named, err);
		oat_outline_free(&named);
	}
	if (status == OATRACE_ERR_ARGUMENT)
		oat_error_at(err, "in '%s'", choice->texts[index]);
	return status;
}

static enum oatrace_status add_conditions(struct oat_choice *choice, struct oatrace_file *file,
					  const struct oat_outline *outline, struct oatrace_error *err)
{
	for (size_t i = 0; choice->texts && choice->texts[i]; i++) {
		if (i == OAT_MAX_CONDITIONS)
			return oat_fail(err, OATRACE_ERR_LIMIT,
					"there are more than %d conditions; join some with 'and'", OAT_MAX_CONDITIONS);
		OAT_TRY(oat_condition_parse(choice->texts[i], &choice->conditions[i], err));
		choice->condition_count++;
		OAT_TRY(add_named(choice, file, outline, i, err));
	}
	return OATRACE_OK;
}

enum oatrace_status oat_choose(struct oat_choice *choice, struct oatrace_file *file,
			       const struct oatrace_report_options *options, bool is_for_people,
			       const char *const *conditions, struct oatrace_error *err)
{
	struct oat_outline outline;
	enum oatrace_status status = add_outline(choice, file, options, is_for_people, &outline, err);

	choice->texts = conditions;
	if (status == OATRACE_OK)
		status = add_conditions(choice, file, &outline, err);
	oat_outline_free(&outline);
	return status;
}

enum oatrace_status oat_choice_bind(struct oat_choice *choice, const struct oatrace_column *columns, size_t count,
				    struct oatrace_error *err)
{
	for (size_t i = 0; i < choice->condition_count; i++)
		OAT_TRY(oat_condition_bind(choice->conditions[i], columns, count, err));
	return OATRACE_OK;
}

void oat_choice_free(struct oat_choice *choice)
{
	for (size_t i = 0; i < choice->condition_count; i++)
		oat_condition_free(choice->conditions[i]);
	free(choice->columns.items);
	oat_arena_free(&choice->arena);
}

const char *oat_clock_name(const struct oat_stream *stream)
{
	struct oat_counter counter;

	return oat_stream_counter(stream, "GpuCoreClocks", &counter) ? "GpuCoreClocks"
	       : oat_stream_counter(stream, "GPU_CLOCK", &counter)   ? "GPU_CLOCK"
								     : "GPU_TIME";
}

bool oat_is_share_of_clocks(const struct oatrace_column *column)
{
	return oat_has_unit(column, "percent") && strcmp(column->name, "coverage");
}
