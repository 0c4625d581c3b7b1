/* Decodes a stream's blocks on several threads, and hands each to a few steps. */
#ifndef ANALYZER_REPLAY_H
#define ANALYZER_REPLAY_H

#include "base/pipeline.h"
#include "format/feed.h"

enum { OAT_FIRST_STEP = 2 }; /* the pipeline's stage that runs steps[0] */

struct oat_step {
	enum oatrace_status (*run)(void *user, struct oat_job *job, const struct oat_parcel *parcel,
				   struct oatrace_error *err);
	bool ordered;
};

/* Steps see only the parcels that have a block. job->thread is below the file's thread count. */
enum oatrace_status oat_replay(struct oat_feed *feed, const struct oat_step *steps, size_t count, void *user,
			       struct oatrace_error *err);

/*
 * The time that is printed as 0, on this stream's timeline: the first report of any stream of the same pass. A query
 * may come before any report, so a recording of queries says itself where its times begin.
 */
enum oatrace_status oat_common_origin(const struct oat_feed *feed, uint64_t *origin, struct oatrace_error *err);

/* The totals of a stream's reports, for which an IGT file is read through once. */
enum oatrace_status oat_stream_total(struct oatrace_file *file, size_t stream, struct oat_label *total,
				     struct oatrace_error *err);

#endif
