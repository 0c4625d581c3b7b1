/* Chooses reads by window and marker, and adds up their frames on several threads. */
#include <stdlib.h>

#include "analyzer/markers.h"
#include "analyzer/stalls/profile.h"
#include "base/pipeline.h"
#include "base/text.h"

/* More would only wait for the one step that is not parallel, each with a few MiB. */
enum { MOST_THREADS = 6 };

/* CPU times from `begin` up to, but not at, `end`. */
struct range {
	uint32_t pass;
	uint64_t begin, end;
};

/* One frame on its way. */
struct load {
	const struct oat_entry *entry;
	const struct oat_stall_source *source;
	uint64_t before; /* the end of the stream's previous entry */
	struct oat_stall_frame frame;
	bool chosen[OAT_STALL_FRAME_READS];
	bool is_summed;
	struct oat_stall_part part;
};

struct adder {
	struct oat_profile *profile;
	OAT_ARRAY(struct range) ranges; /* of the marker; in order and apart */
	size_t next_entry;
	uint64_t ends[OAT_MAX_STREAMS]; /* of each series so far */
	uint64_t intervals;
	struct load loads[MOST_THREADS];
};

struct marker_search {
	struct adder *adder;
	bool has_any, has_name, has_range;
	struct oat_arena arena;
	struct oat_suggestions suggestions;
};

/* Ranges come in the order of their ends, so a new one can only swallow the latest. */
static bool add_range(struct adder *adder, struct range range)
{
	for (; adder->ranges.count; adder->ranges.count--) {
		const struct range *latest = &adder->ranges.items[adder->ranges.count - 1];

		if (latest->pass != range.pass || latest->end < range.begin)
			break;
		range.begin = OAT_MIN(range.begin, latest->begin);
	}
	return OAT_PUSH(adder->ranges, range);
}

static enum oatrace_status walk_markers(struct marker_search *search, struct oat_marker_walk *walk, uint32_t pass,
					struct oatrace_error *err)
{
	struct oat_marker_edge edge;
	enum oatrace_status status;

	OAT_TRY(oat_markers_open(walk, search->adder->profile->file, pass, err));
	while ((status = oat_markers_next(walk, &edge, err)) == OATRACE_OK) {
		search->has_any = true;
		if (strcmp(walk->names.list.items[edge.name].text, search->suggestions.wanted))
			continue;
		search->has_name = true;
		search->has_range |= edge.kind == OAT_MARK_END;
		if (edge.kind == OAT_MARK_END &&
		    !add_range(search->adder, (struct range){ pass, edge.begin_ns, edge.cpu_ns }))
			return oat_no_memory(err);
	}
	for (size_t i = 0; !search->has_name && i < walk->names.list.count; i++) {
		const char *name = oat_arena_text(&search->arena, walk->names.list.items[i].text);

		if (!name)
			return oat_no_memory(err);
		oat_suggest(&search->suggestions, name);
	}
	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status find_ranges(struct marker_search *search, struct oatrace_error *err)
{
	const struct oat_profile *profile = search->adder->profile;
	const char *file = profile->file->input.name, *name = profile->options.marker;
	bool has_pass[OAT_MAX_STREAMS] = { false };

	for (size_t i = 0; i < profile->sources.count; i++)
		has_pass[profile->sources.items[i].stream.pass] = true;
	for (uint32_t pass = 0; pass < OAT_MAX_STREAMS; pass++) {
		struct oat_marker_walk walk;

		if (!has_pass[pass])
			continue;
		enum oatrace_status status = walk_markers(search, &walk, pass, err);

		oat_markers_free(&walk);
		OAT_TRY(status);
	}
	if (search->has_range)
		return OATRACE_OK;
	if (search->has_name)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"the marker '%s' is a point, in which no time passes; mark a range with begin and end",
				name);
	if (!search->has_any)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s has no markers; 'oatrace mark' adds them while recording", file);
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no marker '%s'%s", file, name,
			oat_suggestion(&search->suggestions, "'oatrace report --by name' lists them"));
}

/* Whether any moment from one CPU time to another is chosen. */
static bool is_chosen(const struct adder *adder, const struct oat_stall_source *source, uint64_t begin, uint64_t end)
{
	const struct oatrace_stall_options *options = &adder->profile->options;
	uint32_t pass = source->stream.pass;
	size_t at = 0;

	for (size_t past = adder->ranges.count; at < past;) {
		size_t middle = at + (past - at) / 2;
		const struct range *range = &adder->ranges.items[middle];

		if (range->pass < pass || (range->pass == pass && range->end <= begin))
			at = middle + 1;
		else
			past = middle;
	}
	bool is_marked = at < adder->ranges.count && adder->ranges.items[at].pass == pass &&
			 adder->ranges.items[at].begin <= end;

	return (is_marked || !options->marker) &&
	       oat_stall_window_has(source, options->from_ns, options->to_ns, begin, end);
}

static enum oatrace_status fetch(struct oat_job *job, struct oatrace_error *err)
{
	struct adder *adder = job->user;
	const struct oatrace_file *file = adder->profile->file;
	struct load *load = &adder->loads[job->thread];
	bool is_found = false;

	(void)err;
	while (!is_found && adder->next_entry < file->index.entries.count) {
		load->entry = &file->index.entries.items[adder->next_entry++];
		load->source = oat_stall_source_of(&adder->profile->sources, load->entry);
		if (!load->source)
			continue;
		load->before = adder->ends[load->entry->series];
		adder->ends[load->entry->series] = load->entry->end;
		is_found = is_chosen(adder, load->source, oat_earliest(load->before, load->entry->begin),
				     load->entry->end);
	}
	if (file->options.progress)
		file->options.progress(file->options.user, is_found ? load->entry->offset : file->input.size,
				       file->input.size);
	return is_found ? OATRACE_OK : OATRACE_END;
}

static enum oatrace_status sum_frame(const struct adder *adder, struct load *load, struct oatrace_error *err)
{
	struct oat_stall_frame *frame = &load->frame;
	bool takes_all = true;

	OAT_TRY(oat_stall_source_load(load->source, frame, adder->profile->file, load->entry, err));
	for (size_t i = 0; i < frame->reads.count; i++) {
		const struct oat_stall_read *read = &frame->reads.items[i];

		load->chosen[i] = is_chosen(adder, load->source, read->cpu_ns, read->cpu_ns);
		takes_all &= load->chosen[i] || !read->count;
	}
	return oat_stall_frame_sum(frame, takes_all ? NULL : load->chosen, &load->part, err);
}

static enum oatrace_status decode(struct oat_job *job, struct oatrace_error *err)
{
	struct adder *adder = job->user;
	struct load *load = &adder->loads[job->thread];
	enum oatrace_status status = sum_frame(adder, load, err);

	load->is_summed = status == OATRACE_OK;
	return status == OATRACE_END ? OATRACE_OK : status;
}

static void count_reads(struct adder *adder, const struct load *load)
{
	struct oatrace_stall_totals *totals = &adder->profile->totals;
	uint64_t before = load->frame.previous_ns;

	for (size_t i = 0; i < load->frame.reads.count; before = load->frame.reads.items[i++].cpu_ns) {
		const struct oat_stall_read *read = &load->frame.reads.items[i];
		struct oat_label label = oat_stall_label(read, 1);

		if (!load->chosen[i])
			continue;
		totals->records += read->count;
		totals->drops += oat_stall_drops(&label.tally);
		adder->profile->resets += (read->status & OATRACE_STALLS_RESET) != 0;
		if (!before || read->cpu_ns == before)
			continue;
		totals->most_read_ns = OAT_MAX(totals->most_read_ns, read->cpu_ns - before);
		adder->profile->duration_ns += read->cpu_ns - before;
		adder->intervals++;
	}
}

static void count_loss(struct oat_profile *profile, const struct oat_stall_source *source, struct oat_stall_loss loss)
{
	uint64_t from = oat_stall_time(source, loss.begin), to = oat_stall_time(source, loss.end);

	profile->damage_from_ns = profile->totals.damaged ? OAT_MIN(profile->damage_from_ns, from) : from;
	profile->damage_to_ns = OAT_MAX(profile->damage_to_ns, to);
	profile->totals.damaged_ns += loss.end - loss.begin;
	profile->totals.damaged++;
	profile->totals.drops++;
}

/* Without an intact frame, only its times tell which pass a stream was of. Its GT is not that of any other. */
static void count_lost_streams(const struct adder *adder)
{
	struct oat_profile *profile = adder->profile;

	for (uint32_t series = 0; series < OAT_MAX_STREAMS && !profile->options.has_gt; series++) {
		const struct oat_label *lost =
			oat_index_total(&profile->file->index, OATRACE__LABEL__KIND__STALLS, series);

		for (size_t i = 0; lost && !profile->is_intact[series] && i < profile->sources.count; i++) {
			const struct oat_stall_source *source = &profile->sources.items[i];

			if (source->total.origin <= lost->end && lost->origin <= source->total.end &&
			    is_chosen(adder, source, lost->origin, lost->end)) {
				count_loss(profile, source, (struct oat_stall_loss){ lost->origin, lost->end, true });
				break;
			}
		}
	}
}

static enum oatrace_status merge(struct oat_job *job, struct oatrace_error *err)
{
	struct adder *adder = job->user;
	const struct load *load = &adder->loads[job->thread];
	struct oat_stall_loss loss =
		oat_stall_loss_at(load->entry, load->is_summed ? &load->frame : NULL, load->before);

	if (loss.end && is_chosen(adder, load->source, loss.begin, loss.end))
		count_loss(adder->profile, load->source, loss);
	if (loss.is_whole_frame)
		return OATRACE_OK;
	count_reads(adder, load);
	return oat_stall_sums_add(&adder->profile->sums, &load->part, err);
}

enum oatrace_status oat_profile_add_up(struct oat_profile *profile, struct oatrace_error *err)
{
	static const struct oat_stage stages[] = { { fetch, true }, { decode, false }, { merge, true } };
	struct adder *adder = calloc(1, sizeof *adder);
	struct marker_search search = { adder, .suggestions.wanted = profile->options.marker };

	if (!adder)
		return oat_no_memory(err);
	adder->profile = profile;
	enum oatrace_status status = profile->options.marker ? find_ranges(&search, err) : OATRACE_OK;

	oat_arena_free(&search.arena);
	if (status == OATRACE_OK)
		status = oat_pipeline_run(stages, OAT_COUNT(stages),
					  OAT_MIN(profile->file->options.threads, (unsigned)MOST_THREADS), adder, err);
	count_lost_streams(adder);
	profile->totals.mean_read_ns = adder->intervals ? profile->duration_ns / adder->intervals : 0;
	for (size_t i = 0; i < MOST_THREADS; i++)
		oat_stall_frame_free(&adder->loads[i].frame);
	free(adder->ranges.items);
	free(adder);
	return status == OATRACE_OK ? oat_stall_sums_sort(&profile->sums, err) : status;
}
