#include "analyzer/replay.h"

#include <stdlib.h>

#include "engine/clock.h"
#include "format/packets.h"
#include "format/query_packets.h"

struct replay {
	struct oat_feed *feed;
	const struct oat_step *steps;
	void *user;
	struct oat_parcel parcels[OAT_MAX_THREADS];
};

static enum oatrace_status fetch(struct oat_job *job, struct oatrace_error *err)
{
	struct replay *replay = job->user;

	return oat_feed_fetch(replay->feed, &replay->parcels[job->thread], err);
}

static enum oatrace_status decode(struct oat_job *job, struct oatrace_error *err)
{
	struct replay *replay = job->user;

	return oat_feed_decode(replay->feed, &replay->parcels[job->thread], err);
}

static enum oatrace_status take_step(struct oat_job *job, struct oatrace_error *err)
{
	struct replay *replay = job->user;
	const struct oat_parcel *parcel = &replay->parcels[job->thread];

	return parcel->block ? replay->steps[job->stage - OAT_FIRST_STEP].run(replay->user, job, parcel, err)
			     : OATRACE_OK;
}

enum oatrace_status oat_replay(struct oat_feed *feed, const struct oat_step *steps, size_t count, void *user,
			       struct oatrace_error *err)
{
	struct oat_stage stages[OAT_MAX_STAGES] = { { fetch, true }, { decode, false } };
	struct replay replay = { .feed = feed, .steps = steps, .user = user };

	for (size_t i = 0; i < count; i++)
		stages[OAT_FIRST_STEP + i] = (struct oat_stage){ take_step, steps[i].ordered };
	enum oatrace_status status =
		oat_pipeline_run(stages, OAT_FIRST_STEP + count, feed->file->options.threads, &replay, err);

	for (size_t i = 0; i < OAT_MAX_THREADS; i++)
		oat_parcel_free(&replay.parcels[i]);
	return status;
}

/* Where a stream's first report lies in CPU time, or the reverse. Leaves *time alone if there is no correlation. */
static enum oatrace_status translate(struct oatrace_file *file, uint32_t stream, bool to_cpu, uint64_t from,
				     uint64_t *time, struct oatrace_error *err)
{
	oat_correlations correlations;
	enum oatrace_status status = oat_file_correlations(file, stream, &correlations, err);
	struct oat_clock clock =
		oat_clock_of(file->metadata.streams.items[stream], correlations.items, correlations.count);

	if (status == OATRACE_OK && clock.count)
		*time = to_cpu ? oat_clock_cpu_ns(&clock, from) : oat_clock_ticks(&clock, from);
	free(correlations.items);
	return status;
}

/* Each stream of a pass asks this of every other, so it is kept. UINT64_MAX if it cannot be known. */
static enum oatrace_status first_cpu_ns(struct oatrace_file *file, const struct oat_label *total, uint64_t *cpu_ns,
					struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;

	pthread_mutex_lock(&file->lock);
	uint64_t *kept = &file->first_cpu_ns[total->series];

	*cpu_ns = *kept ?: UINT64_MAX;
	if (!*kept)
		status = translate(file, total->series, true, total->origin, cpu_ns, err);
	if (status == OATRACE_OK)
		*kept = *cpu_ns = *cpu_ns ?: 1;
	pthread_mutex_unlock(&file->lock);
	return status;
}

enum oatrace_status oat_common_origin(const struct oat_feed *feed, uint64_t *origin, struct oatrace_error *err)
{
	struct oatrace_file *file = feed->file;
	const struct oat_label *queries = oat_query_total(file, feed->stream_index);
	uint64_t earliest = UINT64_MAX;

	*origin = oat_earliest(feed->origin, queries ? queries->origin : 0);
	for (uint32_t i = 0; !queries && feed->origin && i < file->metadata.streams.count; i++) {
		const struct oat_label *total = oat_index_total(&file->index, OATRACE__LABEL__KIND__REPORTS, i);
		uint64_t cpu_ns = UINT64_MAX;

		if (i != feed->stream_index && total && total->origin &&
		    file->metadata.streams.items[i]->pass == feed->stream->pass)
			OAT_TRY(first_cpu_ns(file, total, &cpu_ns, err));
		earliest = OAT_MIN(earliest, cpu_ns);
	}
	if (earliest != UINT64_MAX)
		OAT_TRY(translate(file, feed->stream_index, false, earliest, origin, err));
	*origin = feed->origin ? OAT_MIN(*origin, feed->origin) : *origin;
	return OATRACE_OK;
}

static enum oatrace_status add_up(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				  struct oatrace_error *err)
{
	struct oat_label label = oat_block_label(parcel->block, 0);

	(void)job;
	label.origin = label.begin;
	return oat_index_add_total(user, &label) ? OATRACE_OK : oat_no_memory(err);
}

enum oatrace_status oat_stream_total(struct oatrace_file *file, size_t stream, struct oat_label *total,
				     struct oatrace_error *err)
{
	struct oat_feed feed;
	enum oatrace_status status = oat_feed_open(&feed, file, stream, err);

	if (status == OATRACE_OK && file->is_igt && !file->index.totals.count) {
		status = oat_replay(&feed, &(struct oat_step){ add_up, true }, 1, &file->index, err);
		struct oat_label last = { .kind = OATRACE__LABEL__KIND__REPORTS, .end = feed.end };

		if (status == OATRACE_OK && !oat_index_add_total(&file->index, &last))
			status = oat_no_memory(err);
		if (status != OATRACE_OK)
			oat_index_free(&file->index);
	}
	oat_feed_close(&feed);
	const struct oat_label *found = oat_index_total(&file->index, OATRACE__LABEL__KIND__REPORTS, (uint32_t)stream);

	*total = found ? *found : (struct oat_label){ 0 };
	return status;
}
