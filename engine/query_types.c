#include "engine/query_types.h"

#include "engine/query_generations.h"

static const struct {
	const char *symbol, *name;
} flavours[OAT_QUERY_FLAVOURS] = {
	[OAT_METRIC_QUERY] = { "", "" },
	[OAT_RAW_QUERY] = { "Raw", "Raw counters under another program's config" },
	[OAT_PIPELINE_QUERY] = { "PipelineStatistics", "Pipeline statistics" },
	[OAT_RAW_PIPELINE_QUERY] = { "RawPipelineStatistics", "Pipeline statistics in MDAPI's layout" },
};

const char *oat_query_flavour_symbol(const struct oat_platform *platform, enum oat_query_flavour flavour)
{
	const struct oat_query_generation *generation = oat_query_generation(platform);
	bool exists =
		flavour == OAT_RAW_PIPELINE_QUERY ? generation->mdapi_pipeline_size : generation->registers != NULL;

	return exists ? flavours[flavour].symbol : NULL;
}

static void lay_out_with_report(struct oat_snapshot_layout *layout, const struct oat_query_generation *generation,
				uint32_t report_size)
{
	*layout = (struct oat_snapshot_layout){ .rule = generation->rule, .size = report_size, .has_report = true };
	for (const struct oat_register_run *run = generation->registers; run->name; run++)
		oat_snapshot_add(layout, run);
}

/* The pipeline statistics take less room than any report. */
uint32_t oat_largest_snapshot(const struct oat_platform *platform)
{
	struct oat_snapshot_layout layout;
	struct oat_layout report;

	oat_layout_resolve(platform->render_layout, &report);
	lay_out_with_report(&layout, oat_query_generation(platform), report.size);
	return oat_round_up(layout.size, OAT_SNAPSHOT_ALIGNMENT);
}

/* Pipeline statistics have no reports, so their stream is laid out as their snapshot, on the engine's clock. */
static bool describe_pipeline(struct oat_stream *stream, const struct oat_snapshot_layout *snapshot,
			      struct oat_arena *arena)
{
	struct oat_layout *layout = &stream->layout;

	*layout = (struct oat_layout){ .name = "PipelineStatistics", .counter_count = snapshot->register_count };
	layout->size = oat_round_up(snapshot->size, 32);
	for (uint32_t i = 0; i < snapshot->register_count; i++) {
		const struct oat_stored_register *stored = &snapshot->registers[i];
		struct oat_field *field = &layout->fields[layout->field_count++];

		*field = (struct oat_field){ .low = stored->offset, .bits = stored->bits };
		field->high_bytes = i == OAT_TIME ? 0 : 4;
		field->high = i == OAT_TIME ? 0 : (uint16_t)(stored->offset + 4);
		memcpy(field->name, stored->name, sizeof field->name);
	}
	for (uint32_t at = 4; at < layout->size; at = OAT_MAX(at + 4, snapshot->size))
		layout->fields[layout->field_count++] = (struct oat_field){ .low = (uint16_t)at, .bits = 32 };
	stream->oa_hz = stream->cs_hz;
	stream->period = stream->variable_count = 0;
	stream->longest_interval = UINT64_MAX;
	stream->contexts = (struct oat_context_rule){ 0 };

	/* Tables for people show what was wanted, and otherwise only the usual counters of a metric set. */
	for (size_t i = 0; stream->wanted && i < stream->set.counter_count; i++)
		stream->wanted =
			oat_arena_printf(arena, "%s%s%s", stream->wanted, i ? "," : "", stream->set.counters[i].symbol);
	return stream->wanted;
}

static bool draft_set(struct oat_set_draft *draft, struct oat_query_type *type,
		      const struct oat_query_generation *generation, enum oat_query_flavour flavour,
		      struct oat_stream *stream)
{
	draft->counters = OAT_NEW(draft->arena, struct oat_counter, OAT_MAX_DRAFTED);
	draft->places = OAT_NEW(draft->arena, struct oat_query_counter, OAT_MAX_DRAFTED);
	if (!draft->counters || !draft->places)
		return false;
	if (flavour == OAT_RAW_QUERY) {
		oat_draft_raw(draft, generation, &stream->layout);
		stream->wanted = "all"; /* since it has none of the usual counters to show */
	} else {
		oat_draft_pipeline(draft, generation, flavour == OAT_RAW_PIPELINE_QUERY, &type->layout);
	}
	stream->set = (struct oat_metric_set){ .symbol = flavours[flavour].symbol,
					       .name = flavours[flavour].name,
					       .guid = "",
					       .source = "built-in",
					       .counters = draft->counters,
					       .counter_count = draft->count };
	type->data_size = draft->data_size;
	return !draft->failed && (flavour == OAT_RAW_QUERY || describe_pipeline(stream, &type->layout, draft->arena));
}

/* Without raw counters in the scope, only the bounds that hold for every query have a value. */
static enum oatrace_status find_maximums(struct oat_query_type *type, struct oat_scope scope,
					 struct oat_counter *counters, struct oatrace_error *err)
{
	struct oat_program *program;

	scope.raw_count = 0;
	for (uint32_t i = 0; i < type->counter_count; i++) {
		counters[i].equation = *counters[i].max_equation ? counters[i].max_equation : "0";
		counters[i].is_float = true;
	}
	OAT_TRY(oat_program_compile(&scope, counters, type->counter_count, &program, err));
	oat_program_run_one(program, &(struct oat_sums){ { 0 } }, type->cells);
	oat_program_free(program);
	for (uint32_t i = 0; i < type->counter_count; i++)
		type->counters[i].maximum = type->cells[i].known ? type->cells[i].real : 0;
	return OATRACE_OK;
}

/* `places` is NULL for a metric set, whose counters lie one after the other. */
static enum oatrace_status compile(struct oat_query_type *type, struct oat_arena *arena,
				   const struct oat_stream *stream, const struct oat_query_counter *places,
				   struct oatrace_error *err)
{
	const struct oat_metric_set *set = &stream->set;
	struct oat_counter *shown = OAT_NEW(arena, struct oat_counter, set->counter_count + 1);
	struct oat_scope scope;

	type->counters = OAT_NEW(arena, struct oat_query_counter, set->counter_count + 1);
	type->cells = OAT_NEW(arena, struct oatrace_cell, set->counter_count + 1);
	if (!shown || !type->counters || !type->cells || !oat_query_scope(stream, &type->layout, arena, &scope))
		return oat_no_memory(err);
	for (size_t i = 0; i < set->counter_count; i++) {
		const struct oat_counter *counter = &set->counters[i];
		struct oat_query_counter place = { .data_type = counter->is_float ? OATRACE_DATA_DOUBLE
										  : OATRACE_DATA_UINT64,
						   .offset = type->data_size };
		bool is_available;

		OAT_TRY(oat_condition_holds(&scope, counter->availability, &is_available, err));
		if (!is_available)
			continue;
		type->data_size += places ? 0 : 8;
		shown[type->counter_count] = *counter;
		type->counters[type->counter_count] = places ? places[i] : place;
		type->counters[type->counter_count++].counter = counter;
	}
	OAT_TRY(oat_program_compile(&scope, shown, type->counter_count, &type->program, err));
	for (uint32_t i = 0; i < type->counter_count; i++) {
		enum oatrace_counter_data_type data_type = type->counters[i].data_type;

		if (!oat_program_missing(type->program, i))
			type->counters[i].size =
				data_type == OATRACE_DATA_UINT32 || data_type == OATRACE_DATA_BOOL32 ? 4 : 8;
	}
	return find_maximums(type, scope, shown, err);
}

enum oatrace_status oat_query_type_make(struct oat_query_type *type, struct oat_arena *arena,
					const struct oat_platform *platform, enum oat_query_flavour flavour,
					struct oat_stream *stream, struct oatrace_error *err)
{
	const struct oat_query_generation *generation = oat_query_generation(platform);
	struct oat_set_draft draft = { .arena = arena };

	*type = (struct oat_query_type){ 0 };
	if (flavour <= OAT_RAW_QUERY)
		lay_out_with_report(&type->layout, generation, stream->layout.size);
	if (flavour != OAT_METRIC_QUERY && !draft_set(&draft, type, generation, flavour, stream))
		return oat_no_memory(err);
	if (!oat_snapshot_layout_resolve(&type->layout, stream))
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "%s reports cannot be used in queries on %s",
				stream->layout.name, platform->title);
	return compile(type, arena, stream, draft.places, err);
}

void oat_query_type_free(struct oat_query_type *type)
{
	oat_program_free(type->program);
	type->program = NULL;
}

/* A cell's integer and its real share their bytes, and the low ones come first. */
void oat_query_pack(struct oat_query_type *type, const struct oat_sums *sums, void *data)
{
	oat_program_run_one(type->program, sums, type->cells);
	memset(data, 0, type->data_size);
	for (uint32_t i = 0; i < type->counter_count; i++)
		memcpy((uint8_t *)data + type->counters[i].offset, &type->cells[i].integer, type->counters[i].size);
}

enum oatrace_counter_type oat_counter_type(const struct oat_counter *counter)
{
	static const struct {
		const char *semantic;
		enum oatrace_counter_type type;
	} types[] = { { "event", OATRACE_COUNTER_EVENT },
		      { "duration", OATRACE_COUNTER_DURATION_RAW },
		      { "throughput", OATRACE_COUNTER_THROUGHPUT },
		      { "timestamp", OATRACE_COUNTER_TIMESTAMP } };

	if (!strcmp(counter->semantic, "duration") && !strcmp(counter->units, "percent"))
		return OATRACE_COUNTER_DURATION_NORM;
	for (size_t i = 0; i < OAT_COUNT(types); i++) {
		if (!strcmp(counter->semantic, types[i].semantic))
			return types[i].type;
	}
	return OATRACE_COUNTER_RAW;
}
