#include "base/pipeline.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

enum {
	DEFAULT_THREADS = 4,	 /* more gain little, and each holds a few MiB */
	JOBS_BEFORE_THREADS = 2, /* small inputs are done before a thread would have started */
	STACK_BYTES = 1 << 20,
};

struct oat_pipeline {
	const struct oat_stage *stages;
	size_t stage_count;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t next_job;
	uint64_t turns[OAT_MAX_STAGES]; /* the job that each ordered stage is waiting for */
	uint64_t last_job;		/* the earliest that has ended the run */
	enum oatrace_status status;
	struct oatrace_error error;
};

enum oatrace_status oat_job_await(struct oat_job *job, size_t stage)
{
	struct oat_pipeline *pipeline = job->pipeline;

	pthread_mutex_lock(&pipeline->lock);
	while (pipeline->turns[stage] != job->number && job->number < pipeline->last_job)
		pthread_cond_wait(&pipeline->changed, &pipeline->lock);
	bool goes_on = job->number < pipeline->last_job;

	pthread_mutex_unlock(&pipeline->lock);
	return goes_on ? OATRACE_OK : OATRACE_END;
}

bool oat_job_has_turn(struct oat_job *job, size_t stage)
{
	struct oat_pipeline *pipeline = job->pipeline;

	pthread_mutex_lock(&pipeline->lock);
	bool has_turn = pipeline->turns[stage] == job->number;

	pthread_mutex_unlock(&pipeline->lock);
	return has_turn;
}

static void leave_stage(struct oat_job *job, size_t stage, enum oatrace_status status,
			const struct oatrace_error *error)
{
	struct oat_pipeline *pipeline = job->pipeline;

	pthread_mutex_lock(&pipeline->lock);
	if (status == OATRACE_OK) {
		pipeline->turns[stage]++;
	} else if (job->number < pipeline->last_job) {
		pipeline->last_job = job->number;
		pipeline->status = status;
		pipeline->error = *error;
	}
	pthread_cond_broadcast(&pipeline->changed);
	pthread_mutex_unlock(&pipeline->lock);
}

static bool run_job(struct oat_job *job)
{
	struct oat_pipeline *pipeline = job->pipeline;
	struct oatrace_error error = { 0 };

	job->number = __atomic_fetch_add(&pipeline->next_job, 1, __ATOMIC_RELAXED);
	for (size_t i = 0; i < pipeline->stage_count; i++) {
		const struct oat_stage *stage = &pipeline->stages[i];
		enum oatrace_status status = stage->ordered ? oat_job_await(job, i) : OATRACE_OK;

		job->stage = i;

		if (status == OATRACE_OK)
			status = stage->run(job, &error);
		if (stage->ordered || status != OATRACE_OK)
			leave_stage(job, i, status, &error);
		if (status != OATRACE_OK)
			return false;
	}
	return true;
}

static void *run_jobs(void *job)
{
	while (run_job(job))
		continue;
	return NULL;
}

/* A thread that cannot start only leaves more work for the others. */
static void run_on_threads(struct oat_job *first, unsigned threads)
{
	struct oat_job jobs[OAT_MAX_THREADS];
	pthread_t ids[OAT_MAX_THREADS];
	pthread_attr_t attributes;
	unsigned started = 1;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	for (; started < threads; started++) {
		jobs[started] = (struct oat_job){ first->user, started, first->pipeline, 0, 0 };
		if (pthread_create(&ids[started], &attributes, run_jobs, &jobs[started]))
			break;
	}
	pthread_attr_destroy(&attributes);
	run_jobs(first);
	while (--started)
		pthread_join(ids[started], NULL);
}

enum oatrace_status oat_pipeline_run(const struct oat_stage *stages, size_t count, unsigned threads, void *user,
				     struct oatrace_error *err)
{
	struct oat_pipeline pipeline = { .stages = stages,
					 .stage_count = count,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER,
					 .last_job = UINT64_MAX };
	struct oat_job job = { user, 0, &pipeline, 0, 0 };
	bool more = true;

	for (unsigned i = 0; more && i < JOBS_BEFORE_THREADS; i++)
		more = run_job(&job);
	if (more)
		run_on_threads(&job, threads);
	pthread_cond_destroy(&pipeline.changed);
	pthread_mutex_destroy(&pipeline.lock);
	if (pipeline.status == OATRACE_END)
		return OATRACE_OK;
	return oat_fail(err, pipeline.status, "%s", pipeline.error.message);
}

unsigned oat_thread_count(unsigned wanted)
{
	long cores = sysconf(_SC_NPROCESSORS_ONLN);

#ifdef CPU_COUNT
	cpu_set_t allowed;

	if (!sched_getaffinity(0, sizeof allowed, &allowed))
		cores = CPU_COUNT(&allowed);
#endif
	return wanted ? OAT_MIN(wanted, (unsigned)OAT_MAX_THREADS)
		      : (unsigned)OAT_MAX(1, OAT_MIN(cores, DEFAULT_THREADS));
}
