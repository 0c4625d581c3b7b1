/* One row for each query, in the order in which they ended. */
#include <inttypes.h>

#include "analyzer/view.h"
#include "format/feed.h"
#include "format/query_packets.h"

enum { MOST_NAMED_FAILURES = 10 };

static const struct oatrace_column keys[] = {
	OAT_KEY("query", OATRACE_INTEGER, NULL, "The query's number, which counts begins from 1"),
	OAT_CONTEXT_KEY,
	OAT_TIME_KEYS,
};

struct replay {
	struct oat_query_reader reader;
	struct oat_accumulator accumulator;
	struct oat_feed feed;
	struct oat_parcel parcel;
	struct oat_query_outcome outcome;
	struct oat_emitter *emitter;
	uint64_t named, unnamed[OAT_QUERY_FAILURES]; /* of the queries that failed */
};

static enum oatrace_status scope(struct oatrace_file *file, uint32_t stream, struct oat_arena *arena,
				 struct oat_scope *out, struct oatrace_error *err)
{
	struct oat_query_reader reader;
	enum oatrace_status status = oat_query_reader_open(&reader, file, stream, err);
	const struct oat_snapshot_layout *layout =
		status == OATRACE_OK ? oat_arena_copy(arena, &reader.layout, sizeof reader.layout) : NULL;

	oat_query_reader_close(&reader);
	if (status != OATRACE_OK)
		return status == OATRACE_END ? OATRACE_OK : status;
	return layout && oat_query_scope(file->metadata.streams.items[stream], layout, arena, out) ? OATRACE_OK
												   : oat_no_memory(err);
}

static enum oatrace_status check_file(struct oat_scene *scene, struct oatrace_error *err)
{
	const struct oatrace_file *file = scene->file;
	uint64_t count = 0, longest_ns = 0;

	for (size_t i = 0; i < file->metadata.streams.count; i++) {
		const struct oat_label *total = oat_query_total(file, i);

		if (!total)
			continue;
		count += total->tally.reports;
		longest_ns = OAT_MAX(longest_ns,
				     oat_ticks_to_ns(file->metadata.streams.items[i], total->end - total->origin));
	}
	if (!count && !scene->stream_index)
		oat_note(&scene->options->notes, "%s has no queries; a program records them through oatrace/query.h",
			 file->input.name);
	if (count && scene->options->from_ns > longest_ns)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"the queries of %s end at %s, before the window begins; give an earlier --from",
				file->input.name, oatrace_time_phrase(longest_ns).text);
	return OATRACE_OK;
}

static enum oatrace_status emit(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct replay *replay = scene->state;
	const struct oat_query_outcome *outcome = &replay->outcome;
	const struct oatrace_cell cells[OAT_COUNT(keys)] = {
		oatrace_integer_cell(outcome->number),
		outcome->context,
		oat_query_time(scene->stream, scene->origin, outcome->begin_ticks),
		oat_query_time(scene->stream, scene->origin, outcome->end_ticks),
		oatrace_integer_cell(outcome->flags),
	};

	/* A query that does not know its context may be of the one that is wanted. */
	if (outcome->context.known && !oat_scene_wants(scene, outcome->context.integer))
		return OATRACE_OK;
	if (outcome->failure && replay->named++ < MOST_NAMED_FAILURES)
		oat_note(&scene->options->notes, "query %" PRIu64 " has no values: %s", outcome->number,
			 oat_query_failure_text(outcome->failure));
	else if (outcome->failure)
		replay->unnamed[outcome->failure]++;
	return oat_emit(emitter, cells, outcome->failure ? NULL : &outcome->sums, outcome->failure ? 0 : 100, err);
}

/* One row without a number stands for the queries that lay wholly in lost frames. A series opens without any. */
static enum oatrace_status emit_loss(void *user, struct oat_loss loss, struct oatrace_error *err)
{
	const struct oat_scene *scene = user;
	const struct replay *replay = scene->state;
	const struct oatrace_cell cells[OAT_COUNT(keys)] = {
		[2] = oat_query_time(scene->stream, scene->origin, oatrace_integer_cell(loss.begin)),
		oat_query_time(scene->stream, scene->origin, oatrace_integer_cell(loss.end)),
		oatrace_integer_cell(OATRACE_FLAG_GAP),
	};

	if (loss.end <= oat_query_total(scene->file, scene->stream_index)->origin)
		return OATRACE_OK;
	oat_note(&scene->options->notes, "damage to the file may have taken queries between %s and %s",
		 oatrace_time_phrase(cells[2].integer).text, oatrace_time_phrase(cells[3].integer).text);
	return oat_emit(replay->emitter, cells, NULL, 0, err);
}

static enum oatrace_status reach(struct replay *replay, struct oat_query_event *event, struct oatrace_error *err)
{
	while (!oat_accumulator_reach(&replay->accumulator, event)) {
		enum oatrace_status status = oat_feed_next(&replay->feed, &replay->parcel, err);

		if (status == OATRACE_END)
			event->failure = OAT_QUERY_NOT_IN_FILE;
		else if (status != OATRACE_OK)
			return status;
		else if (!oat_walk_add(&replay->accumulator.walk, replay->parcel.block))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

/* Another query in the event's slot has lost its end to damage. */
static enum oatrace_status take(struct oat_scene *scene, struct oat_query_event *event, struct oat_emitter *emitter,
				struct oatrace_error *err)
{
	struct replay *replay = scene->state;

	if (!oat_accumulator_reserve(&replay->accumulator, event->slot))
		return oat_no_memory(err);
	if (oat_accumulator_evict(&replay->accumulator, event->slot, event->number, &replay->outcome))
		OAT_TRY(emit(scene, emitter, err));
	OAT_TRY(reach(replay, event, err));
	oat_accumulator_take(&replay->accumulator, event, &replay->outcome);
	return event->step == OAT_QUERY_END ? emit(scene, emitter, err) : OATRACE_OK;
}

static enum oatrace_status take_all(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	const struct oatrace_report_options *options = scene->options;
	struct replay *replay = scene->state;
	struct oat_query_event event;
	enum oatrace_status status;

	/* The scene's window begins no earlier than the first report, which a query may. */
	uint64_t from = options->from_ns ? oat_scene_ticks(scene, options->from_ns) : 0;
	uint64_t to = options->to_ns ? oat_scene_ticks(scene, options->to_ns) : UINT64_MAX;

	OAT_TRY(oat_feed_open(&replay->feed, scene->file, scene->stream_index, err));
	replay->feed.from = replay->reader.cursor.from = from;
	replay->reader.cursor.to = to;
	replay->reader.cursor.take_loss = emit_loss;
	replay->reader.cursor.user = scene;
	replay->emitter = emitter;
	replay->accumulator.walk = (struct oat_walk){ scene->stream, .layout = &replay->reader.layout };
	while ((status = oat_query_reader_next(&replay->reader, &event, err)) == OATRACE_OK) {
		if (oat_query_event_cut(&event, from, to))
			OAT_TRY(take(scene, &event, emitter, err));
	}
	if (status != OATRACE_END || to <= oat_query_total(scene->file, scene->stream_index)->end)
		return status;
	for (uint32_t slot = 0; slot < replay->accumulator.slots.count; slot++) {
		if (oat_accumulator_evict(&replay->accumulator, slot, 0, &replay->outcome))
			OAT_TRY(emit(scene, emitter, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct replay *replay = scene->state;
	enum oatrace_status status = oat_query_reader_open(&replay->reader, scene->file, scene->stream_index, err);

	if (status == OATRACE_OK)
		status = take_all(scene, emitter, err);
	for (enum oat_query_failure failure = 0; failure < OAT_QUERY_FAILURES; failure++) {
		if (replay->unnamed[failure])
			oat_note(&scene->options->notes, "%" PRIu64 " more without values: %s",
				 replay->unnamed[failure], oat_query_failure_text(failure));
	}
	return status == OATRACE_END ? OATRACE_OK : status;
}

static void release(struct oat_scene *scene)
{
	struct replay *replay = scene->state;

	oat_accumulator_free(&replay->accumulator);
	oat_parcel_free(&replay->parcel);
	oat_feed_close(&replay->feed);
	oat_query_reader_close(&replay->reader);
}

const struct oat_view oat_query_view = { .name = "query",
					 .keys = keys,
					 .key_count = OAT_COUNT(keys),
					 .needs_no_blocks = true,
					 .scope = scope,
					 .state_size = sizeof(struct replay),
					 .begin = check_file,
					 .end = end,
					 .free = release };
