/*
 * Writes a Perfetto trace of track events. Perfetto's GPU counter events would be smaller, but its releases disagree on
 * whether their values hold before or after their timestamps.
 */
#include <stdlib.h>
#include <xxhash.h>

#include "analyzer/export/packing.h"
#include "analyzer/export/tracks.h"
#include "base/text.h"
#include "perfetto.pb-c.h"

#define PERFETTO(name) OATRACE__PERFETTO__##name

enum {
	DRAIN_BYTES = 256 << 10,
	STATE_CLEARED = 1, /* a sequence flag */
	PIECE_BYTES = 16,
	VALUE_ROOM = 4 * PIECE_BYTES, /* that writing one value may touch */
};

#define LARGE_TRACE (UINT64_C(1) << 30)

static const char *const lane_names[OAT_SLICE_KINDS] = { "Gaps", "Contexts", "Markers", "Marked points", "Queries" };

/* Encoded fields that many packets share. A fixed size makes copying them one instruction. */
struct piece {
	uint8_t bytes[PIECE_BYTES];
	uint8_t size;
};

struct counter_track {
	struct piece head; /* of its events */
	uint64_t latest;   /* the bits of the value that holds */
	bool has_value;
};

struct lanes {
	struct oat_packing packing;
	OAT_ARRAY(uint64_t) uuids;
};

struct exporter {
	const struct oat_sink *sink;
	struct oat_sources sources;
	struct oat_buffer out, name, text;
	uint64_t written;
	uint32_t sequence;
	uint64_t next_uuid;

	/* Of the source in hand. */
	const struct oat_source *source;
	uint64_t group_uuid;
	oat_correlations correlations;
	struct oat_clock clock;
	struct counter_track *counters;
	struct lanes lanes[OAT_SLICE_KINDS];
	uint64_t end_ns;
};

static void put_packet(struct exporter *exporter, Oatrace__Perfetto__Packet *packet)
{
	Oatrace__Perfetto__Trace trace = PERFETTO(TRACE__INIT);

	packet->trusted_packet_sequence_id = exporter->sequence;
	trace.n_packet = 1;
	trace.packet = &packet;
	char *room = oat_buffer_room(&exporter->out, oatrace__perfetto__trace__get_packed_size(&trace));

	if (room)
		exporter->out.size += oatrace__perfetto__trace__pack(&trace, (uint8_t *)room);
}

static enum oatrace_status drain(struct exporter *exporter, size_t beyond, struct oatrace_error *err)
{
	exporter->out.failed |= exporter->name.failed || exporter->text.failed;
	if (exporter->out.size < beyond && !exporter->out.failed)
		return OATRACE_OK;
	exporter->written += exporter->out.size;
	return oat_drain(&exporter->out, exporter->sink, err);
}

/* Protobuf's strings must be UTF-8. */
static char *valid_text(struct oat_buffer *scratch, const char *text)
{
	scratch->size = 0;
	oat_buffer_visible(scratch, text);
	return (char *)oat_buffer_string(scratch);
}

static uint64_t cpu_time(const struct exporter *exporter, uint64_t ns)
{
	const struct oat_source *source = exporter->source;

	return exporter->clock.count
		       ? oat_clock_cpu_ns(&exporter->clock, source->origin + oat_ns_to_ticks(source->stream, ns))
		       : ns;
}

static uint64_t put_track(struct exporter *exporter, Oatrace__Perfetto__Track *track, size_t rank)
{
	Oatrace__Perfetto__Packet packet = PERFETTO(PACKET__INIT);

	track->uuid = exporter->next_uuid++;
	track->has_parent_uuid = track->has_sibling_order_rank = exporter->group_uuid != 0;
	track->parent_uuid = exporter->group_uuid;
	track->sibling_order_rank = (int32_t)rank;
	packet.track_descriptor = track;
	put_packet(exporter, &packet);
	return track->uuid;
}

static char *labelled(struct exporter *exporter, const char *name, const char *remark)
{
	const char *label = exporter->source->label;

	exporter->name.size = 0;
	oat_buffer_visible(&exporter->name, name);
	oat_buffer_text(&exporter->name, remark);
	oat_buffer_text(&exporter->name, *label ? " (" : "");
	oat_buffer_visible(&exporter->name, label);
	oat_buffer_text(&exporter->name, *label ? ")" : "");
	return (char *)oat_buffer_string(&exporter->name);
}

static void put_group(struct exporter *exporter)
{
	const struct oat_device *device = exporter->source->device;
	Oatrace__Perfetto__Track track = PERFETTO(TRACK__INIT);

	track.name = labelled(exporter, device->name, device->simulated ? ", simulated" : "");
	track.has_child_ordering = true;
	track.child_ordering = PERFETTO(TRACK__ORDERING__EXPLICIT);
	exporter->group_uuid = 0;
	exporter->group_uuid = put_track(exporter, &track, 0);
}

/* Counter values are nearly all of a trace, so they are encoded here: protobuf-c takes ten times as long. */
enum { VARINT = 0, DOUBLE = 1, MESSAGE = 2 };
enum { PACKET = 1, TIMESTAMP = 8, SEQUENCE = 10, EVENT = 11, TYPE = 9, TRACK = 11, INTEGER = 30, REAL = 44 };

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out = (uint8_t)value;
	return out + 1;
}

static inline uint8_t *put_field(uint8_t *out, unsigned number, uint64_t value)
{
	return put_varint(put_varint(out, number << 3 | VARINT), value);
}

static struct piece piece_of(unsigned first, uint64_t first_value, unsigned second, uint64_t second_value)
{
	struct piece piece = { .size = 0 };

	piece.size =
		(uint8_t)(put_field(put_field(piece.bytes, first, first_value), second, second_value) - piece.bytes);
	return piece;
}

static inline uint8_t *put_piece(uint8_t *out, const struct piece *piece)
{
	memcpy(out, piece->bytes, PIECE_BYTES);
	return out + piece->size;
}

/* Every length here is below 128, so each takes one byte. */
static inline uint8_t *put_value(uint8_t *packet, const struct piece *stamp, const struct piece *head, bool is_float,
				 struct oatrace_cell value)
{
	uint8_t *event = put_piece(packet + 2, stamp), *out = put_piece(event + 2, head);

	if (!value.integer || (!is_float && value.integer <= INT64_MAX)) {
		out = put_field(out, INTEGER, value.integer);
	} else {
		double real = is_float ? value.real : (double)value.integer;

		out = (uint8_t *)memcpy(put_varint(out, REAL << 3 | DOUBLE), &real, sizeof real) + sizeof real;
	}
	packet[0] = PACKET << 3 | MESSAGE;
	packet[1] = (uint8_t)(out - packet - 2);
	event[0] = EVENT << 3 | MESSAGE;
	event[1] = (uint8_t)(out - event - 2);
	return out;
}

/* A value holds until the next, so one that repeats is left out, and one that is not known must be ended by a 0. */
static enum oatrace_status put_values(struct exporter *exporter, uint64_t ns, const struct oatrace_cell *values,
				      struct oatrace_error *err)
{
	const struct oat_source *source = exporter->source;
	struct piece stamp = piece_of(TIMESTAMP, cpu_time(exporter, ns), SEQUENCE, exporter->sequence);
	uint8_t *start = (uint8_t *)oat_buffer_room(&exporter->out, (source->track_count + 1) * VALUE_ROOM),
		*out = start;

	if (!start)
		return oat_no_memory(err);
	for (size_t i = 0; i < source->track_count; i++) {
		struct counter_track *track = &exporter->counters[i];
		struct oatrace_cell value =
			values && values[i].known ? values[i] : (struct oatrace_cell){ .integer = 0 };

		if (track->has_value ? values && value.integer == track->latest : !value.known)
			continue;
		out = put_value(out, &stamp, &track->head, source->tracks[i].counter->is_float, value);
		track->latest = value.integer;
		track->has_value = true;
	}
	exporter->out.size += (size_t)(out - start);
	return drain(exporter, DRAIN_BYTES, err);
}

static enum oatrace_status take_sample(void *user, uint64_t start_ns, uint64_t end_ns,
				       const struct oatrace_cell *values, struct oatrace_error *err)
{
	struct exporter *exporter = user;

	exporter->end_ns = end_ns;
	return put_values(exporter, start_ns, values, err);
}

static void put_counter_track(struct exporter *exporter, size_t index)
{
	const struct oat_track *shown = &exporter->source->tracks[index];
	const char *units = shown->counter->units;
	Oatrace__Perfetto__Counter counter = PERFETTO(COUNTER__INIT);
	Oatrace__Perfetto__Track track = PERFETTO(TRACK__INIT);
	struct oat_buffer unit_name = { 0 };

	/* Older releases know only the three numbered units. */
	counter.has_unit = shown->is_count && strcmp(units, "us");
	counter.unit = !strcmp(units, "ns")	 ? PERFETTO(COUNTER__UNIT__NS)
		       : !strcmp(units, "bytes") ? PERFETTO(COUNTER__UNIT__BYTES)
						 : PERFETTO(COUNTER__UNIT__COUNT);
	counter.unit_name = valid_text(&unit_name, units);
	track.name = labelled(exporter, shown->counter->symbol, "");
	track.description = valid_text(&exporter->text, shown->counter->description);
	track.counter = &counter;
	exporter->counters[index].head = piece_of(TYPE, PERFETTO(EVENT__TYPE__COUNTER), TRACK,
						  put_track(exporter, &track, OAT_SLICE_KINDS + index));
	exporter->out.failed |= unit_name.failed;
	oat_buffer_free(&unit_name);
}

static void put_event(struct exporter *exporter, Oatrace__Perfetto__Event__Type type, uint64_t uuid, uint64_t ns,
		      const char *name)
{
	Oatrace__Perfetto__Packet packet = PERFETTO(PACKET__INIT);
	Oatrace__Perfetto__Event event = PERFETTO(EVENT__INIT);

	event.type = type;
	event.track_uuid = uuid;
	event.name = name ? valid_text(&exporter->text, name) : NULL;
	packet.has_timestamp = true;
	packet.timestamp = cpu_time(exporter, ns);
	packet.track_event = &event;
	put_packet(exporter, &packet);
}

static enum oatrace_status take_slice(void *user, const struct oat_slice *slice, struct oatrace_error *err)
{
	struct exporter *exporter = user;
	struct lanes *lanes = &exporter->lanes[slice->kind];
	size_t lane;

	if (!oat_pack_slice(&lanes->packing, slice->start_ns, slice->end_ns, &lane))
		return oat_no_memory(err);
	if (lane == lanes->uuids.count) {
		Oatrace__Perfetto__Track track = PERFETTO(TRACK__INIT);

		/* Perfetto shows the lanes that share a name as one track. */
		track.name = labelled(exporter, lane_names[slice->kind], "");
		uint64_t uuid = put_track(exporter, &track, slice->kind);

		if (!OAT_PUSH(lanes->uuids, uuid))
			return oat_no_memory(err);
	}
	bool is_point = slice->kind == OAT_SLICE_POINT;

	put_event(exporter, is_point ? PERFETTO(EVENT__TYPE__INSTANT) : PERFETTO(EVENT__TYPE__BEGIN),
		  lanes->uuids.items[lane], slice->start_ns, slice->name);
	if (!is_point)
		put_event(exporter, PERFETTO(EVENT__TYPE__END), lanes->uuids.items[lane], slice->end_ns, NULL);
	return drain(exporter, DRAIN_BYTES, err);
}

/* Both clocks at the last correlation before the window. Naming no primary clock leaves that to a system trace. */
static void put_snapshot(struct exporter *exporter)
{
	const struct oat_correlation *point = exporter->clock.points;
	Oatrace__Perfetto__Clock clocks[] = { PERFETTO(CLOCK__INIT), PERFETTO(CLOCK__INIT) };
	Oatrace__Perfetto__Snapshot snapshot = PERFETTO(SNAPSHOT__INIT);
	Oatrace__Perfetto__Packet packet = PERFETTO(PACKET__INIT);
	Oatrace__Perfetto__Clock *listed[] = { &clocks[0], &clocks[1] };
	uint64_t start = cpu_time(exporter, exporter->source->from_ns);

	while (point + 1 < exporter->clock.points + exporter->clock.count && point[1].cpu_ns <= start)
		point++;
	clocks[0].clock_id = PERFETTO(CLOCK_ID__BOOTTIME);
	clocks[0].timestamp = point->cpu_ns;
	clocks[1].clock_id = PERFETTO(CLOCK_ID__REALTIME);
	clocks[1].timestamp = point->realtime_ns;
	snapshot.n_clocks = point->realtime_ns ? 2 : 1;
	snapshot.clocks = listed;
	packet.clock_snapshot = &snapshot;
	put_packet(exporter, &packet);
}

static enum oatrace_status put_source(struct exporter *exporter, struct oatrace_error *err)
{
	const struct oat_sources *sources = &exporter->sources;
	const struct oat_source *source = exporter->source;
	const struct oat_audience audience = {
		.taps = { { "sample", source->tracks, source->track_count, take_sample, exporter } },
		.tap_count = 1,
		.slice = take_slice,
		.user = exporter,
	};

	OAT_TRY(oat_file_correlations(sources->file, source->stream_index, &exporter->correlations, err));
	exporter->clock = oat_clock_of(source->stream, exporter->correlations.items, exporter->correlations.count);
	exporter->counters = calloc(source->track_count + 1, sizeof *exporter->counters);
	if (!exporter->counters)
		return oat_no_memory(err);
	if (!exporter->clock.count)
		oat_note(&sources->outline.options.notes,
			 "%s has no clock correlation, so the trace begins at 0 and lines up with no other",
			 sources->file->input.name);
	else if (source == sources->items)
		put_snapshot(exporter);
	put_group(exporter);
	for (size_t i = 0; i < source->track_count; i++)
		put_counter_track(exporter, i);
	OAT_TRY(oat_source_play(sources, source, &audience, NULL, err));
	return put_values(exporter, exporter->end_ns, NULL, err);
}

static void free_source(struct exporter *exporter)
{
	for (struct lanes *lanes = exporter->lanes; lanes < exporter->lanes + OAT_SLICE_KINDS; lanes++) {
		free(lanes->packing.ends);
		free(lanes->uuids.items);
		*lanes = (struct lanes){ .packing.leaves = 0 };
	}
	free(exporter->counters);
	free(exporter->correlations.items);
	exporter->counters = NULL;
}

/*
 * A system trace counts its sequences from 1, and its tracks are pids or random 64-bit numbers. Ours lie between, at a
 * place that depends on what is exported, so that two exports can be joined as well.
 */
static void begin_sequence(struct exporter *exporter)
{
	const struct oatrace_file *file = exporter->sources.file;
	const struct oat_source *first = exporter->sources.items;
	const uint64_t seeds[] = { file->recording, file->input.size, first->origin, first->stream_index,
				   first->from_ns };
	uint64_t hash = XXH3_64bits(seeds, sizeof seeds);
	Oatrace__Perfetto__Defaults defaults = PERFETTO(DEFAULTS__INIT);
	Oatrace__Perfetto__Packet packet = PERFETTO(PACKET__INIT);

	exporter->sequence = UINT32_C(1) << 20 | (uint32_t)(hash >> 44);
	exporter->next_uuid = UINT64_C(1) << 34 | (hash & oat_mask(33));
	defaults.timestamp_clock_id = PERFETTO(CLOCK_ID__BOOTTIME);
	packet.has_sequence_flags = true;
	packet.sequence_flags = STATE_CLEARED;
	packet.trace_packet_defaults = &defaults;
	put_packet(exporter, &packet);
}

static enum oatrace_status put_trace(struct exporter *exporter, const struct oatrace_notes *notes,
				     struct oatrace_error *err)
{
	begin_sequence(exporter);
	for (size_t i = 0; i < exporter->sources.count; i++) {
		exporter->source = &exporter->sources.items[i];
		enum oatrace_status status = put_source(exporter, err);

		free_source(exporter);
		OAT_TRY(status);
	}
	OAT_TRY(drain(exporter, 0, err));
	if (exporter->written > LARGE_TRACE)
		oat_note(notes, "the trace has %s, which a browser may not open; choose less with -c, --from and --to",
			 oatrace_size_phrase(exporter->written).text);
	return OATRACE_OK;
}

enum oatrace_status oat_export_perfetto(struct oatrace_file *file, const struct oatrace_convert_options *options,
					const struct oat_sink *sink, struct oatrace_error *err)
{
	struct exporter exporter = { .sink = sink };
	enum oatrace_status status = oat_sources_find(&exporter.sources, file, options, false, err);

	if (status == OATRACE_OK)
		status = put_trace(&exporter, &options->notes, err);
	oat_sources_free(&exporter.sources);
	oat_buffer_free(&exporter.out);
	oat_buffer_free(&exporter.name);
	oat_buffer_free(&exporter.text);
	return status;
}
