#include "engine/query_layout.h"

const char *const oat_query_fact_names[OAT_QUERY_FACTS] = {
	[OAT_FACT_TIMESTAMP] = "BEGIN_TIME",  [OAT_FACT_INTERVALS] = "INTERVALS",
	[OAT_FACT_DISJOINT] = "DISJOINT",     [OAT_FACT_BRIDGED] = "BRIDGED",
	[OAT_FACT_CONTEXT] = "CONTEXT",	      [OAT_FACT_BEGIN_RPSTAT] = "BEGIN_RPSTAT",
	[OAT_FACT_END_RPSTAT] = "END_RPSTAT", [OAT_FACT_BEGIN_ID] = "BEGIN_ID",
	[OAT_FACT_END_ID] = "END_ID",
};

static uint32_t bytes_of(const struct oat_stored_register *stored)
{
	return stored->bits > 32 ? 8 : 4;
}

void oat_snapshot_add(struct oat_snapshot_layout *layout, const struct oat_register_run *run)
{
	for (uint32_t i = 0; i < OAT_MAX(run->count, 1u); i++) {
		struct oat_stored_register *stored = &layout->registers[layout->register_count++];

		snprintf(stored->name, sizeof stored->name, run->count ? "%s%u" : "%s", run->name, run->first + i);
		stored->bits = run->bits;
		stored->address = run->address + i * bytes_of(stored);
		stored->offset = (uint16_t)oat_round_up(layout->size, bytes_of(stored));
		layout->size = stored->offset + bytes_of(stored);
	}
}

static int report_word(const struct oat_snapshot_layout *layout, const struct oat_stream *stream, const char *name)
{
	int field = layout->has_report ? oat_layout_find(&stream->layout, name) : -1;

	return field < 0 ? -1 : stream->layout.fields[field].low;
}

static bool place_register(struct oat_snapshot_layout *layout, const struct oat_stream *stream,
			   const struct oat_stored_register *stored)
{
	uint32_t at = 0;

	if (stored->bits < 32 || stored->bits > 64 || stored->offset + bytes_of(stored) > layout->size)
		return false;
	if (!strcmp(stored->name, "RPSTAT")) {
		layout->rpstat_at = stored->offset;
		return true;
	}
	while (at < layout->delta_count && strcmp(layout->raw[at].name, stored->name))
		at++;
	/* Periodic reports hold no registers, so a counter that is followed through them cannot be replaced. */
	if (at == OAT_MAX_RAW - OAT_QUERY_FACTS || (at < stream->layout.counter_count && layout->rule))
		return false;
	layout->delta_count += at == layout->delta_count;
	layout->raw[at] = (struct oat_field){ .low = stored->offset,
					      .high = (uint16_t)(stored->offset + 4),
					      .high_bytes = (uint8_t)(bytes_of(stored) - 4),
					      .bits = stored->bits };
	memcpy(layout->raw[at].name, stored->name, sizeof stored->name);
	return true;
}

static bool has_fact(const struct oat_snapshot_layout *layout, enum oat_query_fact fact)
{
	if (fact == OAT_FACT_BEGIN_RPSTAT || fact == OAT_FACT_END_RPSTAT)
		return layout->rpstat_at >= 0;
	if (fact == OAT_FACT_BEGIN_ID || fact == OAT_FACT_END_ID)
		return layout->rule == OAT_BY_OWN_REPORTS;
	return fact != OAT_FACT_CONTEXT || layout->context_at >= 0;
}

bool oat_snapshot_layout_resolve(struct oat_snapshot_layout *layout, const struct oat_stream *stream)
{
	layout->size = oat_round_up(layout->size, OAT_SNAPSHOT_ALIGNMENT);
	layout->delta_count = stream->layout.counter_count;
	layout->id_at = report_word(layout, stream, "REPORT_ID");
	layout->context_at = report_word(layout, stream, "CONTEXT_ID");
	layout->rpstat_at = -1;
	if (layout->size > OAT_MAX_SNAPSHOT || layout->size < stream->layout.size ||
	    layout->delta_count > OAT_MAX_RAW - OAT_QUERY_FACTS || layout->has_report != (layout->id_at >= 0) ||
	    (layout->rule && !layout->has_report) || (layout->rule == OAT_BY_OWN_REPORTS && layout->context_at < 0))
		return false;
	memcpy(layout->raw, stream->layout.fields, layout->delta_count * sizeof *layout->raw);
	for (uint32_t i = 0; i < layout->register_count; i++) {
		if (!place_register(layout, stream, &layout->registers[i]))
			return false;
	}
	for (enum oat_query_fact fact = 0; fact < OAT_QUERY_FACTS; fact++) {
		struct oat_field *field = &layout->raw[layout->delta_count + fact];

		snprintf(field->name, sizeof field->name, "%s",
			 has_fact(layout, fact) ? oat_query_fact_names[fact] : "(unknown)");
	}
	return true;
}

bool oat_query_scope(const struct oat_stream *stream, const struct oat_snapshot_layout *layout, struct oat_arena *arena,
		     struct oat_scope *scope)
{
	struct oat_variable *variables = OAT_NEW(arena, struct oat_variable, stream->variable_count + 1);

	*scope = oat_stream_scope(stream);
	scope->variables = variables;
	scope->raw = layout->raw;
	scope->raw_count = layout->delta_count + OAT_QUERY_FACTS;
	for (size_t i = 0; variables && i < stream->variable_count; i++) {
		variables[i] = stream->variables[i];
		variables[i].value |= !strcmp(variables[i].name, "QueryMode");
	}
	return variables;
}

/* Without a report there is no id to go by, but no register of 64 bits ever counts to all ones. */
bool oat_snapshot_is_written(const struct oat_snapshot_layout *layout, const uint8_t *snapshot, uint64_t number,
			     bool is_end)
{
	if (layout->has_report)
		return oat_load32(snapshot + layout->id_at) == oat_query_report_id(number, is_end);
	for (uint32_t i = 0; i < layout->delta_count; i++) {
		if (oat_field_read(&layout->raw[i], snapshot) == UINT64_MAX)
			return false;
	}
	return true;
}

/* The first snapshot is taken backwards, so that in both the report is nearest to the work. */
size_t oat_snapshot_commands(const struct oat_snapshot_layout *layout, const struct oatrace_command *place,
			     uint64_t number, bool is_end, struct oatrace_command *commands)
{
	uint32_t fields = layout->has_report + layout->register_count;
	struct oatrace_command *next = commands;

	*next++ = (struct oatrace_command){ .kind = OATRACE_COMMAND_STALL, .version = place->version };
	for (uint32_t i = 0; i < fields; i++) {
		uint32_t field = is_end ? i : fields - 1 - i;

		if (layout->has_report && !field) {
			*next++ = (struct oatrace_command){ OATRACE_COMMAND_REPORT, place->version,
							    oat_query_report_id(number, is_end), place->offset,
							    place->buffer };
			continue;
		}
		const struct oat_stored_register *stored = &layout->registers[field - layout->has_report];

		for (uint32_t byte = 0; byte < bytes_of(stored); byte += 4)
			*next++ =
				(struct oatrace_command){ OATRACE_COMMAND_STORE, place->version, stored->address + byte,
							  place->offset + stored->offset + byte, place->buffer };
	}
	return (size_t)(next - commands);
}
