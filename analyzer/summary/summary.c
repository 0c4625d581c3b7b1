/* Gathers a summary. Each pass is read once, by all the views that have a part in it. */
#include "analyzer/summary/summary.h"

#include <inttypes.h>
#include <math.h>

#include "analyzer/cells.h"
#include "analyzer/human.h"
#include "analyzer/markers.h"
#include "analyzer/replay.h"
#include "analyzer/table.h"
#include "engine/condition.h"
#include "engine/counters.h"

enum { CELLS = OAT_MOST_CELLS - 2, FEWEST_CELLS = CELLS / 2, FEWEST_TRENDS = 4, MOST_SURPLUS_ROWS = 1 << 14 };

enum { MOST_NAMES = 1 << 15 }; /* of markers, each of which costs a row of sums */

static const char *const key_counters[] = { "GpuBusy",		 "AvgGpuCoreFrequency", "EuActive",
					    "EuStall",		 "EuThreadOccupancy",	"SamplersBusy",
					    "GtiReadThroughput", "GtiWriteThroughput" };

/* Keeps the first few of a view's rows, however many there are. */
struct ranker {
	struct oat_kept row; /* first, so that it can take the columns */
	struct oat_ranking *ranking;
	enum oat_ranking_kind kind;
	const struct oat_subject *subject;
};

struct pass {
	struct oat_summary *summary;
	const struct oat_subject *subject;
	size_t first_trend;
	struct oat_buffer counters;
	char view[40];
	struct oat_kept total, intervals;
	struct ranker rankers[OAT_RANKINGS];
	struct oatrace_coverage coverage;
	bool lacks_clock; /* damage has taken every correlation, so nothing with a CPU time can be ranked */
};

static double number(const struct ranker *ranker, const char *name)
{
	return oat_kept_number(&ranker->row, 0, name);
}

static struct oat_leader leader_of(const struct ranker *ranker)
{
	const struct oatrace_cell *key = oat_kept_row(&ranker->row, 0);
	struct oat_leader leader = { .ns = oat_subject_seconds(ranker->subject, number(ranker, "GPU_TIME")) * 1e9 };

	if (ranker->kind == OAT_CONTEXTS)
		*oat_put_cell(leader.name, OATRACE_CONTEXT, *key) = '\0';
	else
		snprintf(leader.name, sizeof leader.name, "%s", key->text);
	if (ranker->kind == OAT_PROCESSES)
		leader.ns = strncmp(ranker->subject->stream->unit, "render", 6)
				    ? number(ranker, "video_ns") + number(ranker, "enhance_ns")
				    : number(ranker, "render_ns") + number(ranker, "compute_ns");
	else if (ranker->ranking->is_by_busy_time)
		leader.ns *= number(ranker, "GpuBusy") / 100;
	leader.detail = (uint64_t)fmax(number(ranker, ranker->kind == OAT_PROCESSES ? "pid" : "count"), 0);
	return leader;
}

static enum oatrace_status rank_rows(void *user, const struct oatrace_cell *cells, size_t count)
{
	struct ranker *ranker = user;
	struct oat_ranking *ranking = ranker->ranking;

	for (; count--; cells += ranker->row.column_count) {
		struct ranker borrowed = *ranker;

		borrowed.row.cells.items = (struct oatrace_cell *)cells;
		borrowed.row.row_count = 1;
		if (!cells->known)
			continue;
		struct oat_leader leader = leader_of(&borrowed);

		if (isnan(leader.ns))
			continue;
		size_t place = (size_t)OAT_MIN(ranking->count, (uint64_t)OAT_MOST_LEADERS);

		for (ranking->count++; place && ranking->leaders[place - 1].ns < leader.ns; place--) {
			if (place < OAT_MOST_LEADERS)
				ranking->leaders[place] = ranking->leaders[place - 1];
		}
		if (place < OAT_MOST_LEADERS)
			ranking->leaders[place] = leader;
	}
	return OATRACE_OK;
}

static size_t add_rankings(struct pass *pass, struct oat_request *requests)
{
	static const struct {
		const char *view;
		uint32_t needs;
	} sources[OAT_RANKINGS] = { { "context", 0 },
				    { "process", OATRACE__LABEL__KIND__PROCESSES },
				    { "name", OATRACE__LABEL__KIND__MARKERS } };
	const struct oat_subject *subject = pass->subject;
	struct oat_counter counter;
	bool knows_busy = oat_stream_counter(subject->stream, "GpuBusy", &counter);
	size_t count = 0;

	for (enum oat_ranking_kind kind = 0; kind < OAT_RANKINGS; kind++) {
		struct oat_ranking *ranking = &pass->summary->rankings[kind];

		ranking->count = 0;
		ranking->is_by_busy_time = knows_busy || kind == OAT_PROCESSES;
		/* The kernel's figures for a process cannot be split by context. */
		if (ranking->has_too_many || (kind == OAT_PROCESSES && subject->options.context) ||
		    (sources[kind].needs && pass->lacks_clock) ||
		    (sources[kind].needs
			     ? !oat_index_total(&subject->file->index, sources[kind].needs, subject->stream->pass)
			     : !subject->stream->contexts.valid))
			continue;
		pass->rankers[kind] = (struct ranker){ .ranking = ranking, .kind = kind, .subject = subject };
		requests[count] = (struct oat_request){
			subject->options,
			{ .columns = oat_keep_columns, .rows = rank_rows, .user = &pass->rankers[kind] }
		};
		requests[count].options.view = sources[kind].view;
		requests[count++].options.counters = knows_busy ? "GPU_TIME,GpuBusy" : "GPU_TIME";
	}
	return count;
}

static void offer_trend(struct pass *pass, const char *name, size_t most)
{
	struct oat_summary *summary = pass->summary;
	struct oat_counter counter;

	if (summary->trend_count >= most || !oat_stream_counter(pass->subject->stream, name, &counter) ||
	    !strcmp(counter.symbol, "GpuTime") || name[strcspn(name, ", ")] ||
	    (!strcmp(name, "SamplersBusy") && strcmp(counter.units, "percent")))
		return;
	const char *const *role = oat_role_names(counter.symbol);

	for (size_t i = 0; i < summary->trend_count; i++) {
		if (!strcmp(summary->trends[i].name, counter.symbol) ||
		    (role && role == oat_role_names(summary->trends[i].name)))
			return;
	}
	summary->trends[summary->trend_count++] = (struct oat_trend){ .name = counter.symbol, .unit = counter.units };
	oat_buffer_printf(&pass->counters, ",%s", counter.symbol);
}

/* The key counters and those that were asked for; where these are few, whatever else there is. */
static enum oatrace_status choose_trends(struct pass *pass, struct oatrace_error *err)
{
	const struct oat_stream *stream = pass->subject->stream;
	size_t count;
	const char **wanted = oat_split_list(&pass->summary->arena, stream->wanted, &count);

	if (!wanted)
		return oat_no_memory(err);
	oat_buffer_text(&pass->counters, "GPU_TIME,coverage");
	for (size_t i = 0; i < OAT_COUNT(key_counters); i++)
		offer_trend(pass, key_counters[i], OAT_MOST_TRENDS);
	for (size_t i = 0; i < count; i++)
		offer_trend(pass, wanted[i], OAT_MOST_TRENDS);
	size_t most = pass->summary->trend_count < FEWEST_TRENDS ? OAT_MOST_TRENDS - 1 : 0;

	for (size_t i = 0; i < stream->set.counter_count; i++)
		offer_trend(pass, stream->set.counters[i].symbol, most);
	for (uint32_t i = OAT_TIME + 1; stream->set.counter_count < FEWEST_TRENDS && i < stream->layout.counter_count;
	     i++)
		offer_trend(pass, stream->layout.fields[i].name, most);
	oat_buffer_string(&pass->counters);
	return pass->counters.failed ? oat_no_memory(err) : OATRACE_OK;
}

/* An IGT file does not say how long it is, but its size gives a good guess. */
static uint64_t expected_ticks(const struct oat_subject *subject)
{
	const struct oat_stream *stream = subject->stream;
	const struct oat_label *total =
		oat_index_total(&subject->file->index, OATRACE__LABEL__KIND__REPORTS, (uint32_t)subject->stream_index);

	if (total || !subject->file->is_igt)
		return total ? total->end - total->origin : 0;
	return oat_scale(subject->file->input.size, stream->period, stream->layout.size + 8);
}

static struct oat_request intervals_request(struct pass *pass, uint64_t ticks)
{
	const struct oat_subject *subject = pass->subject;
	struct oat_request request = { subject->options, oat_kept_output(&pass->intervals) };
	uint64_t end = OAT_MIN(oat_ticks_to_ns(subject->stream, ticks), subject->options.to_ns - 1);
	uint64_t length = (end - OAT_MIN(end, subject->options.from_ns)) / CELLS + 2;

	oat_kept_free(&pass->intervals);
	pass->intervals.most_rows = MOST_SURPLUS_ROWS;
	snprintf(pass->view, sizeof pass->view, "interval=%" PRIu64 "ns",
		 OAT_MIN(OAT_MAX(length, oat_ticks_to_ns(subject->stream, 1) + 1), (uint64_t)INT64_MAX));
	request.options.view = pass->view;
	request.options.counters = pass->counters.bytes;
	return request;
}

static void forget_tables(struct pass *pass)
{
	oat_kept_free(&pass->total);
	oat_kept_free(&pass->intervals);
	for (size_t i = 0; i < OAT_RANKINGS; i++)
		oat_kept_free(&pass->rankers[i].row);
}

static enum oatrace_status read_once(struct pass *pass, struct oatrace_error *err)
{
	forget_tables(pass);
	struct oat_request requests[2 + OAT_RANKINGS] = { oat_judge_request(pass->subject, &pass->total),
							  intervals_request(pass, expected_ticks(pass->subject)) };
	size_t count = 2 + (pass->summary->passes ? 0 : add_rankings(pass, requests + 2));

	return oat_report_together(&pass->subject->file, 1, requests, count, &pass->coverage, err);
}

static enum oatrace_status read_pass(struct pass *pass, struct oatrace_error *err)
{
	const struct oat_subject *subject = pass->subject;
	bool is_guess = subject->file->is_igt && !subject->file->index.totals.count;
	enum oatrace_status status = read_once(pass, err);

	if (status == OATRACE_ERR_LOST) {
		oat_note(&subject->options.notes,
			 "%s has no clock correlation left, so its processes and markers are not ranked",
			 subject->file->input.name);
		pass->lacks_clock = true;
		status = read_once(pass, err);
	}
	size_t cells = pass->intervals.row_count;
	struct oat_label total;

	/* Long gaps, or far more switches than timer reports, make the guess useless. */
	if (is_guess &&
	    (status == OATRACE_OK ? cells < FEWEST_CELLS || cells > OAT_MOST_CELLS : status == OATRACE_ERR_LIMIT)) {
		OAT_TRY(oat_stream_total(subject->file, subject->stream_index, &total, err));
		status = read_once(pass, err);
	}
	if (status != OATRACE_ERR_LIMIT)
		return status;
	for (size_t i = 0; i < OAT_RANKINGS; i++)
		pass->summary->rankings[i].has_too_many |= pass->rankers[i].ranking != NULL;
	return read_once(pass, err);
}

static double shown_value(const struct pass *pass, const struct oat_kept *table, size_t row, const char *name,
			  bool is_rate)
{
	double seconds = oat_subject_seconds(pass->subject, oat_kept_number(table, row, "GPU_TIME"));
	double value = oat_kept_number(table, row, name);

	for (const char *const *role = oat_role_names(name); role && *role && isnan(value); role++)
		value = oat_kept_number(table, row, *role);
	/* A context does nothing while another runs. */
	if (seconds == 0)
		return table == &pass->total ? NAN : 0;
	return is_rate ? value / seconds : value;
}

static void fill_trends(const struct pass *pass)
{
	struct oat_summary *summary = pass->summary;
	size_t cells = OAT_MIN(pass->intervals.row_count, (size_t)OAT_MOST_CELLS);

	for (size_t i = pass->first_trend; i < summary->trend_count; i++) {
		struct oat_trend *trend = &summary->trends[i];

		trend->is_rate = oat_is_additive(&(struct oatrace_column){ .name = trend->name, .unit = trend->unit });
		trend->total = shown_value(pass, &pass->total, 0, trend->name, trend->is_rate);
		for (; trend->cell_count < cells; trend->cell_count++)
			trend->cells[trend->cell_count] =
				shown_value(pass, &pass->intervals, trend->cell_count, trend->name, trend->is_rate);
	}
	if (summary->covered.cell_count || pass->coverage.covered_ns == pass->coverage.duration_ns)
		return;
	for (struct oat_trend *covered = &summary->covered; covered->cell_count < cells; covered->cell_count++)
		covered->cells[covered->cell_count] =
			oat_kept_number(&pass->intervals, covered->cell_count, "coverage");
}

static enum oatrace_status take_pass(struct pass *pass, struct oatrace_error *err)
{
	struct oat_summary *summary = pass->summary;

	OAT_TRY(choose_trends(pass, err));
	OAT_TRY(read_pass(pass, err));
	fill_trends(pass);
	oat_buffer_printf(&summary->sets, "%s%s", summary->passes ? ", " : "", pass->subject->stream->set.symbol);
	if (!summary->passes++)
		summary->first_pass = pass->coverage;
	summary->coverage.duration_ns += pass->coverage.duration_ns;
	summary->coverage.covered_ns += pass->coverage.covered_ns;
	return oat_judge_add(&summary->judge, pass->subject, &pass->total, err);
}

/* Only a file with very many markers can have too many names, and only there are they counted first. */
static enum oatrace_status count_names(struct oat_summary *summary, struct oatrace_error *err)
{
	const struct oat_subject *subject = &summary->subject;
	const struct oat_label *total =
		oat_index_total(&subject->file->index, OATRACE__LABEL__KIND__MARKERS, subject->stream->pass);
	struct oat_marker_walk walk;
	struct oat_marker_edge edge;

	if (!total || total->tally.reports <= MOST_NAMES)
		return OATRACE_OK;
	enum oatrace_status status = oat_markers_open(&walk, subject->file, subject->stream->pass, err);

	while (status == OATRACE_OK && walk.names.list.count <= MOST_NAMES)
		status = oat_markers_next(&walk, &edge, err);
	oat_markers_free(&walk);
	summary->rankings[OAT_MARKERS].has_too_many = status != OATRACE_END;
	return status == OATRACE_END || status == OATRACE_ERR_LIMIT ? OATRACE_OK : status;
}

static enum oatrace_status gather(struct oat_summary *summary, struct oatrace_error *err)
{
	struct oat_subject subject = summary->subject;

	OAT_TRY(subject.stream ? count_names(summary, err) : OATRACE_OK);
	for (bool more = subject.stream; more; more = oat_subject_next_pass(&subject)) {
		struct pass pass = { .summary = summary, .subject = &subject, .first_trend = summary->trend_count };
		enum oatrace_status status = take_pass(&pass, err);

		forget_tables(&pass);
		oat_buffer_free(&pass.counters);
		OAT_TRY(status);
	}
	oat_judge_decide(&summary->judge, &summary->subject, &summary->verdict);
	oat_buffer_string(&summary->sets);
	return summary->sets.failed ? oat_no_memory(err) : OATRACE_OK;
}

enum oatrace_status oatrace_summarize(struct oatrace_file *file, const struct oatrace_report_options *options,
				      enum oatrace_charset charset, FILE *out, struct oatrace_error *err)
{
	struct oat_summary summary = { 0 };
	struct oat_buffer page = { 0 };

	OAT_TRY(oat_subject_find(&summary.subject, file, options, err));
	enum oatrace_status status = gather(&summary, err);

	if (status == OATRACE_OK) {
		oat_summary_page(&summary, charset, &page);
		status = oat_print_buffer(out, &page, err);
	}
	oat_buffer_free(&page);
	oat_buffer_free(&summary.sets);
	oat_judge_free(&summary.judge);
	oat_arena_free(&summary.arena);
	return status;
}
