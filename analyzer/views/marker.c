/* One row for each marked range, in the order of their starts; or one for all the ranges of each name. */
#include <stdlib.h>

#include "analyzer/markers.h"
#include "analyzer/percentiles.h"
#include "analyzer/reorder.h"
#include "analyzer/sweep.h"

static const struct oatrace_column keys[] = {
	OAT_KEY("marker", OATRACE_TEXT, NULL, "The marker's name"),
	OAT_TIME_KEYS,
	OAT_KEY("count", OATRACE_INTEGER, NULL, "How many ranges and points have this name"),
	OAT_KEY("median_ns", OATRACE_INTEGER, "ns", "The median length of this name's whole ranges"),
	OAT_KEY("p99_ns", OATRACE_INTEGER, "ns", "The 99th percentile of those lengths"),
};

enum { NAME, START, END, FLAGS, COUNT, MEDIAN, P99 };

/* Of one range, or of all the ranges of a name. */
struct figures {
	uint64_t start, end, length, flags;
	bool has_ranges; /* for a name */
	struct oat_gathered gathered;
};

struct open_range {
	uint32_t reading;
	uint64_t number; /* of its row */
};

struct markers {
	bool adds_up;
	oat_correlations correlations;
	struct oat_clock clock;
	struct oat_marker_walk walk;
	struct oat_marker_edge edge; /* the next */
	bool has_edge, is_walked;
	bool has_loss; /* of markers, within the window and so far */
	struct oat_sweep sweep;
	OAT_ARRAY(struct open_range) open; /* by slot */
	struct oat_reorder reorder;
	uint64_t row_count;
	OAT_ARRAY(uint64_t) counts; /* by name, like the next two */
	struct oat_percentiles lengths;
	struct oat_ledger sums; /* of figures, for the view that adds up */
};

struct range {
	uint64_t start, end;
	bool is_seen, is_whole;
};

/* What lies in the scene's window of the range that an edge ends. */
static struct range range_of(const struct oat_scene *scene, const struct oat_marker_edge *edge)
{
	const struct markers *markers = scene->state;
	uint64_t start = edge->begin_ns ? oat_clock_ticks(&markers->clock, edge->begin_ns) : 0;
	uint64_t end = edge->cpu_ns != UINT64_MAX ? oat_clock_ticks(&markers->clock, edge->cpu_ns) : UINT64_MAX;
	uint64_t from = scene->options->from_ns ? scene->from : 0;

	return (struct range){ start, end, start < scene->to && (end > from || start >= from),
			       edge->begin_ns && edge->cpu_ns != UINT64_MAX && !edge->spans_loss && start >= from &&
				       end <= scene->to };
}

static enum oatrace_status count_names(struct oat_scene *scene, struct oatrace_error *err)
{
	struct markers *markers = scene->state;
	struct oat_marker_edge edge;
	enum oatrace_status status;

	while ((status = oat_markers_next(&markers->walk, &edge, err)) == OATRACE_OK) {
		while (markers->counts.count <= edge.name) {
			if (!OAT_PUSH(markers->counts, 0))
				return oat_no_memory(err);
		}
		if (edge.kind == OAT_MARK_BEGIN)
			continue;
		struct range range = range_of(scene, &edge);

		markers->counts.items[edge.name] += range.is_seen;
		if (edge.kind == OAT_MARK_END && range.is_whole)
			OAT_TRY(oat_percentiles_add(&markers->lengths, edge.name,
						    oat_ticks_to_ns(scene->stream, range.end - range.start), err));
	}
	return status == OATRACE_END ? oat_percentiles_find(&markers->lengths, err) : status;
}

/* Every row carries its name's percentiles, so the markers are read twice. */
static enum oatrace_status begin(struct oat_scene *scene, struct oatrace_error *err)
{
	struct markers *markers = scene->state;

	markers->is_walked = !scene->origin ||
			     !oat_index_total(&scene->file->index, OATRACE__LABEL__KIND__MARKERS, scene->stream->pass);
	if (markers->is_walked) {
		oat_note(&scene->options->notes, "%s has no markers; 'oatrace mark' adds them while recording",
			 scene->file->input.name);
		return OATRACE_OK;
	}
	markers->sums.record_size = offsetof(struct figures, gathered) + oat_gathered_size(scene);
	OAT_TRY(oat_scene_clock(scene, &markers->correlations, &markers->clock, err));
	OAT_TRY(oat_markers_open(&markers->walk, scene->file, scene->stream->pass, err));
	OAT_TRY(count_names(scene, err));
	oat_markers_rewind(&markers->walk);
	return OATRACE_OK;
}

static void set_keys(const struct oat_scene *scene, uint32_t number, const struct figures *figures,
		     struct oat_window_row *row)
{
	const struct markers *markers = scene->state;

	row->keys[NAME] = oatrace_text_cell(markers->walk.names.list.items[number].text);
	row->keys[START] = oat_time_cell(scene, figures->start);
	row->keys[END] = oat_time_cell(scene, figures->end);
	row->keys[FLAGS] = oatrace_integer_cell(figures->flags);
	row->keys[COUNT] = oatrace_integer_cell(markers->counts.items[number]);
	oat_percentiles_get(&markers->lengths, number, &row->keys[MEDIAN], &row->keys[P99]);
	memcpy(&row->gathered, &figures->gathered, oat_gathered_size(scene));
	row->length = figures->length;
	row->state = OAT_ROW_READY;
}

static enum oatrace_status add_up(struct oat_scene *scene, uint32_t name, const struct figures *range,
				  struct oatrace_error *err)
{
	struct markers *markers = scene->state;
	struct figures sum;

	OAT_TRY(oat_ledger_get(&markers->sums, name, &sum, err));
	sum.start = sum.has_ranges ? OAT_MIN(sum.start, range->start) : range->start;
	sum.has_ranges = true;
	sum.end = OAT_MAX(sum.end, range->end);
	sum.length += range->length;
	sum.flags |= range->flags;
	if (range->gathered.covered) {
		oat_gathered_add(&sum.gathered, &range->gathered, scene);
		sum.flags |= range->length < scene->stream->period ? OATRACE_FLAG_ESTIMATE : 0u;
	}
	return oat_ledger_put(&markers->sums, name, &sum, err);
}

static enum oatrace_status begin_range(struct oat_scene *scene, uint32_t slot, struct oatrace_error *err)
{
	struct markers *markers = scene->state;

	if (!OAT_RESERVE(markers->open, slot + 1u))
		return oat_no_memory(err);
	markers->open.items[slot].number = markers->row_count++;
	return oat_sweep_begin(&markers->sweep, scene, &markers->open.items[slot].reading, err);
}

/* Rows of two passes meet by their number, which after a loss is not known. */
static bool joins_passes(const struct oat_scene *scene)
{
	const struct oat_metadata *metadata = &scene->file->metadata;

	return !scene->options->pass &&
	       metadata->streams.items[metadata->streams.count - 1]->pass != metadata->streams.items[0]->pass;
}

static enum oatrace_status take_edge(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct markers *markers = scene->state;
	const struct oat_marker_edge *edge = &markers->edge;
	bool was_begun = edge->kind == OAT_MARK_END && edge->begin_ns;

	if (edge->kind == OAT_MARK_BEGIN)
		return begin_range(scene, edge->slot, err);
	struct range range = range_of(scene, edge);
	struct figures figures = { .start = OAT_MIN(OAT_MAX(range.start, scene->from), markers->sweep.time),
				   .end = markers->sweep.time };

	if (was_begun)
		OAT_TRY(oat_sweep_end(&markers->sweep, scene, markers->open.items[edge->slot].reading,
				      &figures.gathered, err));
	else if (edge->kind == OAT_MARK_END)
		figures.gathered = markers->sweep.total;
	/* What lies past the recording touches time that nobody saw. A range that --from or --to cuts does not. */
	if ((range.start < scene->from && !scene->options->from_ns) || figures.end < OAT_MIN(range.end, scene->to))
		figures.flags = OATRACE_FLAG_GAP;
	markers->has_loss |= edge->spans_loss && range.is_seen;
	if (edge->spans_loss || (markers->walk.losses && joins_passes(scene)))
		figures.flags = OATRACE_FLAG_GAP;
	figures.length = figures.end - figures.start;
	if (figures.flags && range.is_whole)
		figures.length = range.end - range.start;
	range.is_seen &= edge->name < markers->counts.count;
	if (markers->adds_up)
		return range.is_seen ? add_up(scene, edge->name, &figures, err) : OATRACE_OK;
	struct oat_window_row row = { .state = OAT_ROW_SKIPPED };

	if (range.is_seen)
		set_keys(scene, edge->name, &figures, &row);
	return oat_reorder_put(&markers->reorder, scene,
			       was_begun ? markers->open.items[edge->slot].number : markers->row_count++, &row, emitter,
			       err);
}

static enum oatrace_status sweep_block(struct oat_scene *scene, const struct oat_block *block,
				       struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct markers *markers = scene->state;

	for (; !markers->is_walked; markers->has_edge = false) {
		enum oatrace_status status =
			markers->has_edge ? OATRACE_OK : oat_markers_next(&markers->walk, &markers->edge, err);

		markers->is_walked = status == OATRACE_END;
		if (status != OATRACE_OK)
			return markers->is_walked ? OATRACE_OK : status;
		markers->has_edge = true;
		if (!oat_sweep_to(&markers->sweep, scene, block, range_of(scene, &markers->edge).end))
			break;
		OAT_TRY(take_edge(scene, emitter, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct markers *markers = scene->state;

	OAT_TRY(sweep_block(scene, NULL, emitter, err));
	for (uint32_t i = 0; markers->adds_up && i < markers->counts.count; i++) {
		struct oat_window_row row;
		struct figures sum;

		OAT_TRY(oat_ledger_get(&markers->sums, i, &sum, err));
		if (!sum.has_ranges)
			continue;
		sum.flags |= markers->has_loss ? OATRACE_FLAG_GAP : 0u;
		set_keys(scene, i, &sum, &row);
		OAT_TRY(oat_emit_window(emitter, scene, row.keys, &row.keys[FLAGS], &row.gathered, row.length, err));
	}
	return OATRACE_OK;
}

static void free_markers(struct oat_scene *scene)
{
	struct markers *markers = scene->state;

	free(markers->counts.items);
	oat_percentiles_free(&markers->lengths);
	free(markers->open.items);
	oat_reorder_free(&markers->reorder);
	free(markers->correlations.items);
	oat_markers_free(&markers->walk);
	oat_sweep_free(&markers->sweep);
	oat_ledger_free(&markers->sums);
}

static enum oatrace_status begin_adding_up(struct oat_scene *scene, struct oatrace_error *err)
{
	((struct markers *)scene->state)->adds_up = true;
	return begin(scene, err);
}

#define MARKER_VIEW(view_name, view_begin)                                                                             \
	{                                                                                                              \
		.name = (view_name), .keys = keys, .key_count = OAT_COUNT(keys), .joins_passes = true,                 \
		.identity_count = 1, .state_size = sizeof(struct markers), .begin = (view_begin),                      \
		.in_order = sweep_block, .end = end, .free = free_markers,                                             \
	}

const struct oat_view oat_marker_view = MARKER_VIEW("marker", begin);
const struct oat_view oat_name_view = MARKER_VIEW("name", begin_adding_up);
