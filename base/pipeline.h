/*
 * Takes jobs through stages on several threads. A job stays on one thread, so its data stays in one cache, and jobs
 * pass through an ordered stage one at a time in the order in which they began. The result therefore does not depend
 * on the number of threads.
 */
#ifndef BASE_PIPELINE_H
#define BASE_PIPELINE_H

#include "base/base.h"

enum { OAT_MAX_THREADS = 16, OAT_MAX_STAGES = 8 };

struct oat_job {
	void *user;
	unsigned thread; /* from 0, for the user to find that thread's scratch space */
	struct oat_pipeline *pipeline;
	uint64_t number;
	size_t stage;
};

/* Any status but OATRACE_OK ends this job and all later ones. OATRACE_END does so without an error. */
struct oat_stage {
	enum oatrace_status (*run)(struct oat_job *job, struct oatrace_error *err);
	bool ordered; /* the first stage must be */
};

/* Returns the error of the earliest job that had one. */
enum oatrace_status oat_pipeline_run(const struct oat_stage *stages, size_t count, unsigned threads, void *user,
				     struct oatrace_error *err);

/* Waits until the job may do the work of a later ordered stage. OATRACE_END if an earlier job has ended the run. */
enum oatrace_status oat_job_await(struct oat_job *job, size_t stage);

/* Whether that would return at once. */
bool oat_job_has_turn(struct oat_job *job, size_t stage);

/* How many threads to use, given the caller's wish or 0. */
unsigned oat_thread_count(unsigned wanted);

#endif
