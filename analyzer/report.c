#include "analyzer/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/emitter.h"
#include "analyzer/replay.h"
#include "analyzer/table.h"
#include "format/query_packets.h"

/* Frames that are cheap to check, so that a report of a whole file notices damage to them too. */
#define KIND_BIT(name) (UINT64_C(1) << OATRACE__LABEL__KIND__##name)
#define SMALL_KINDS                                                                                                    \
	(KIND_BIT(METADATA) | KIND_BIT(CORRELATIONS) | KIND_BIT(MARKERS) | KIND_BIT(PROCESSES) | KIND_BIT(NOTES))

enum { IN_ORDER, IN_PARALLEL, DELIVER };

struct report {
	struct oat_outline outline;
	struct oatrace_table *table;
	struct oat_sieve sieve;
	struct oat_scene scene;
	struct oat_emitter emitters[OAT_MAX_THREADS];
};

struct reports {
	struct report *items;
	size_t count;
	uint64_t covered; /* ticks of the part in hand */
	int clock_field;  /* of that part; -1 if it has none, and once the clock has moved */
	struct oatrace_coverage coverage;
	uint64_t longest_ns; /* of the streams, whatever the window */
};

static enum oatrace_status in_order(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				    struct oatrace_error *err)
{
	struct reports *reports = user;
	const struct oat_block *block = parcel->block;

	/* A block's first row may open the stream, and then its delta is the clock's whole value. */
	for (uint32_t row = 1 < block->rows; reports->clock_field >= 0 && row < block->rows; row++) {
		if (oat_block_delta(block, (uint32_t)reports->clock_field, row))
			reports->clock_field = -1;
	}

	for (size_t i = 0; i < block->runs.count; i++)
		reports->covered += oat_run_overlap(block, &block->runs.items[i], reports->items->scene.from,
						    reports->items->scene.to);
	for (struct report *report = reports->items; report < reports->items + reports->count; report++) {
		struct oat_emitter *emitter = &report->emitters[job->thread];

		emitter->job = job;
		emitter->output_stage = OAT_FIRST_STEP + DELIVER;
		if (report->outline.view->in_order)
			OAT_TRY(report->outline.view->in_order(&report->scene, block, emitter, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status in_parallel(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				       struct oatrace_error *err)
{
	struct reports *reports = user;

	for (struct report *report = reports->items; report < reports->items + reports->count; report++) {
		if (report->outline.view->in_parallel)
			OAT_TRY(report->outline.view->in_parallel(&report->scene, parcel->block,
								  &report->emitters[job->thread], err));
		oat_emitter_evaluate(&report->emitters[job->thread]);
	}
	return OATRACE_OK;
}

static enum oatrace_status deliver(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				   struct oatrace_error *err)
{
	struct reports *reports = user;

	(void)parcel;
	for (size_t i = 0; i < reports->count; i++)
		OAT_TRY(oat_emitter_deliver(&reports->items[i].emitters[job->thread], err));
	return OATRACE_OK;
}

static enum oatrace_status begin_scene(struct report *report, size_t index, const struct oat_feed *feed,
				       uint64_t origin, struct oatrace_error *err)
{
	const struct oat_outline *outline = &report->outline;
	const struct oat_part *part = &outline->parts.items[index];
	struct oat_scene *scene = &report->scene;

	*scene = (struct oat_scene){ .file = part->file,
				     .stream_index = part->stream_index,
				     .stream = part->stream,
				     .options = &outline->options,
				     .context = outline->context,
				     .interval_ns = outline->interval_ns,
				     .origin = origin,
				     .state = calloc(1, outline->view->state_size + 1) };
	/* Another unit may have begun earlier, which is no gap in this one. A query that did is. */
	scene->from = OAT_MAX(oat_scene_ticks(scene, outline->options.from_ns),
			      oat_query_total(part->file, part->stream_index) ? 0 : feed->origin);
	scene->to = outline->options.to_ns ? OAT_MAX(oat_scene_ticks(scene, outline->options.to_ns), scene->from)
					   : UINT64_MAX;
	oat_sieve_begin_part(&report->sieve, part);
	for (size_t i = 0; i < OAT_MAX_THREADS; i++)
		oat_emitter_init(&report->emitters[i], part, &report->sieve);
	if (!scene->state)
		return oat_no_memory(err);
	OAT_TRY(oat_emitter_prepare(report->emitters, err));
	return outline->view->begin ? outline->view->begin(scene, err) : OATRACE_OK;
}

static enum oatrace_status end_scene(struct report *report, size_t index, struct oatrace_error *err)
{
	struct oat_emitter *emitter = report->emitters;

	emitter->job = NULL;
	OAT_TRY(report->outline.view->end(&report->scene, emitter, err));
	oat_emitter_evaluate(emitter);
	OAT_TRY(oat_emitter_deliver(emitter, err));
	return oat_sieve_end_part(&report->sieve, &report->outline.parts.items[index], err);
}

static void free_scene(struct report *report)
{
	if (report->scene.state && report->outline.view->free)
		report->outline.view->free(&report->scene);
	free(report->scene.state);
	report->scene.state = NULL;
	for (size_t i = 0; i < OAT_MAX_THREADS; i++)
		oat_emitter_free(&report->emitters[i]);
	memset(report->emitters, 0, sizeof report->emitters);
}

static enum oatrace_status replay_part(struct reports *reports, size_t index, struct oat_feed *feed,
				       struct oatrace_error *err)
{
	static const struct oat_step steps[] = {
		[IN_ORDER] = { in_order, true }, [IN_PARALLEL] = { in_parallel, false }, [DELIVER] = { deliver, true }
	};
	const struct oat_scene *scene = &reports->items->scene;
	const struct oat_outline *outline = &reports->items->outline;
	bool needs_blocks = false, needs_rows = false;
	uint64_t origin;

	OAT_TRY(oat_common_origin(feed, &origin, err));
	for (size_t i = 0; i < reports->count; i++) {
		OAT_TRY(begin_scene(&reports->items[i], index, feed, origin, err));
		needs_blocks |= !reports->items[i].outline.view->needs_no_blocks;
		needs_rows |= !reports->items[i].outline.view->takes_runs_whole;
	}
	if (!needs_rows)
		oat_feed_allow_sums(feed);
	feed->from = scene->from;
	feed->to = scene->to;
	reports->covered = 0;
	reports->clock_field = oat_layout_find(&feed->stream->layout, "GPU_CLOCK");
	if (needs_blocks)
		OAT_TRY(oat_replay(feed, steps, OAT_COUNT(steps), reports, err));
	uint64_t end = OAT_MAX(OAT_MIN(feed->end, scene->to), scene->from);

	if (reports->covered && reports->clock_field >= 0 && reports->items->table->output.file)
		oat_note(&outline->options.notes, "the GPU clock never moves in %s, so its zeros are not measurements",
			 feed->file->input.name);
	reports->longest_ns = OAT_MAX(reports->longest_ns, oat_ticks_to_ns(feed->stream, feed->end - origin));
	if (needs_blocks && index + 1 == outline->parts.count && outline->options.from_ns &&
	    outline->options.from_ns >= reports->longest_ns)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s ends at %s, before the window begins; give an earlier --from",
				feed->file->input.name, oatrace_time_phrase(reports->longest_ns).text);
	if (needs_blocks) {
		reports->coverage.duration_ns += oat_ticks_to_ns(feed->stream, end - scene->from);
		reports->coverage.covered_ns += oat_ticks_to_ns(feed->stream, reports->covered);
	}
	for (size_t i = 0; i < reports->count; i++) {
		reports->items[i].scene.end = end;
		reports->items[i].scene.covered = reports->covered;
		OAT_TRY(end_scene(&reports->items[i], index, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status run_part(struct reports *reports, size_t index, struct oatrace_error *err)
{
	const struct oat_part *part = &reports->items->outline.parts.items[index];
	struct oat_feed feed;
	enum oatrace_status status = oat_feed_open(&feed, part->file, part->stream_index, err);

	if (status == OATRACE_OK)
		status = replay_part(reports, index, &feed, err);
	for (size_t i = 0; i < reports->count; i++)
		free_scene(&reports->items[i]);
	oat_feed_close(&feed);
	return status;
}

/* CSV has no place to say which pass measured what. */
static void note_sources(const struct oat_outline *outline)
{
	const struct oatrace_column *columns = outline->columns.items;

	for (size_t i = outline->key_count, end; i < outline->shown_count; i = end) {
		struct oat_buffer names = { 0 };

		for (end = i; end < outline->shown_count && columns[end].source &&
			      !strcmp(columns[end].source, columns[i].source);
		     end++)
			oat_buffer_printf(&names, "%s%s", end > i ? ", " : "", columns[end].name);
		if (end > i)
			oat_note(&outline->options.notes, "from %s: %s", columns[i].source, oat_buffer_string(&names));
		end = OAT_MAX(end, i + 1);
		oat_buffer_free(&names);
	}
}

static enum oatrace_status open_report(struct report *report, struct oatrace_file *const *files, size_t file_count,
				       const struct oat_request *request, struct oatrace_error *err)
{
	const struct oatrace_output *output = &request->output;
	struct oat_outline *outline = &report->outline;

	oat_sieve_init(&report->sieve, outline, NULL);
	OAT_TRY(oat_outline_make(outline, files, file_count, &request->options,
				 output->file && output->format == OATRACE_FORMAT_TEXT, err));
	OAT_TRY(oatrace_table_open(output, outline->columns.items, outline->shown_count, &report->table, err));
	report->sieve.table = report->table;
	if (output->file && (output->format == OATRACE_FORMAT_CSV ||
			     (output->format == OATRACE_FORMAT_TEXT && outline->view != &oat_total_view)))
		note_sources(outline);
	return OATRACE_OK;
}

static enum oatrace_status run_reports(struct reports *reports, struct oatrace_file *const *files, size_t file_count,
				       const struct oat_request *requests, size_t count, struct oatrace_error *err)
{
	const struct oatrace_coverage *coverage = &reports->coverage;

	while (reports->count < count) {
		reports->count++;
		OAT_TRY(open_report(&reports->items[reports->count - 1], files, file_count, requests++, err));
	}
	const struct oat_outline *outline = &reports->items->outline;

	for (size_t i = 0; i < outline->parts.count; i++)
		OAT_TRY(run_part(reports, i, err));
	for (size_t i = 0; !outline->options.from_ns && !outline->options.to_ns && i < file_count; i++)
		OAT_TRY(oat_file_check_frames(files[i], SMALL_KINDS, err));
	for (struct report *report = reports->items; report < reports->items + count; report++) {
		struct oatrace_cell percent =
			oatrace_real_cell(oat_percent(coverage->covered_ns, coverage->duration_ns));

		percent.known = coverage->duration_ns;
		OAT_TRY(oat_sieve_finish(&report->sieve, err));
		oatrace_table_fact(report->table, "duration_ns", OATRACE_INTEGER,
				   oatrace_integer_cell(coverage->duration_ns));
		oatrace_table_fact(report->table, "coverage", OATRACE_REAL, percent);
	}
	return OATRACE_OK;
}

enum oatrace_status oat_report_together(struct oatrace_file *const *files, size_t file_count,
					const struct oat_request *requests, size_t count,
					struct oatrace_coverage *coverage, struct oatrace_error *err)
{
	struct reports reports = { .items = calloc(count, sizeof *reports.items) };
	enum oatrace_status status =
		reports.items ? run_reports(&reports, files, file_count, requests, count, err) : oat_no_memory(err);

	for (size_t i = 0; i < reports.count; i++) {
		status = oatrace_table_close(reports.items[i].table, status, err);
		oat_sieve_free(&reports.items[i].sieve);
		oat_outline_free(&reports.items[i].outline);
	}
	free(reports.items);
	if (coverage)
		*coverage = reports.coverage;
	return status;
}

enum oatrace_status oatrace_report(struct oatrace_file *const *files, size_t count,
				   const struct oatrace_report_options *options, const struct oatrace_output *output,
				   struct oatrace_coverage *coverage, struct oatrace_error *err)
{
	struct oat_request request = { .output = *output };

	OAT_TRY(oat_copy_options(&request.options, sizeof request.options, options, err));
	request.options.size = sizeof request.options;
	return oat_report_together(files, count, &request, 1, coverage, err);
}

struct oatrace_phrase oatrace_coverage_phrase(struct oatrace_coverage coverage)
{
	uint64_t hundredths = coverage.duration_ns ? oat_scale(coverage.covered_ns, 10000, coverage.duration_ns) : 0;
	struct oatrace_phrase phrase = { "100%" };

	if (hundredths < 10000)
		snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 ".%02" PRIu64 "%%", hundredths / 100,
			 hundredths % 100);
	return phrase;
}
