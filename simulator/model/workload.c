#include "simulator/model/workload.h"

enum { NOISY_COUNT = SIM_SIGNALS - SIG_NOISY, FINE_SHIFT = 10, COARSE_SHIFT = 14 };
_Static_assert(NOISY_COUNT % 8 == 0, "noise is drawn eight bytes at a time");

uint64_t sim_hash(uint64_t a, uint64_t b)
{
	uint64_t x = (a + 1) * 0x9e3779b97f4a7c15U + b * 0xd1342543de82ef95U;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
	x = (x ^ x >> 27) * 0x94d049bb133111ebU;
	return x ^ x >> 31;
}

/* Uniform between -1 and 1. */
static double spread(uint64_t a, uint64_t b)
{
	return (double)(int64_t)sim_hash(a, b) / 0x1p63;
}

/* What a seed does to one rate for a whole run: a mean of 1 and a deviation of 1%, never beyond 3%. */
static double run_factor(uint64_t seed, uint64_t what)
{
	uint64_t key = sim_hash(seed, what);

	return 1 + 0.01 * (spread(key, 0) + spread(key, 1) + spread(key, 2));
}

/* Passes differ from each other, in the same way under every seed. */
static void pass_shares(double shares[SIM_SIGNALS], const struct sim_scenario *scenario, const struct sim_job *job,
			unsigned pass, uint64_t seed)
{
	const struct sim_client *client = &scenario->clients[job->client];
	const double *profile = job->profile->shares;
	uint64_t key = sim_hash(client->context, pass);
	double swing = job->passes > 1 ? 0.15 : 0, shift = swing * profile[SIG_EU_STALL] * spread(key, 0);

	for (unsigned i = SIG_NOISY; i < SIM_SIGNALS; i++) {
		double share = i < SIG_MISC ? profile[i] : 0.3 + 0.25 * spread(client->context, 1000 + i);

		shares[i] = share * (1 + swing * spread(key, i));
	}
	shares[SIG_EU_ACTIVE] = profile[SIG_EU_ACTIVE] + shift;
	shares[SIG_EU_STALL] = profile[SIG_EU_STALL] - shift;
	shares[SIG_VIDEO_TRAFFIC] = client->video * 0.7;
	for (unsigned i = SIG_NOISY; i < SIM_SIGNALS; i++)
		shares[i] *= run_factor(seed, i);
	for (unsigned stage = SIG_VS_ACTIVE; stage <= SIG_CS_ACTIVE; stage += 2) {
		shares[stage] = profile[stage] * shares[SIG_EU_ACTIVE];
		shares[stage + 1] = profile[stage] * shares[SIG_EU_STALL];
	}
	shares[SIG_FETCH_INPUT] = shares[SIG_VERTICES] + shares[SIG_FETCH_STALL];
	shares[SIG_SAMPLER_READY] = shares[SIG_SAMPLER_BUSY] - shares[SIG_SAMPLER_STALL];
	shares[SIG_BUSY] = shares[SIG_CLIENT_BUSY + job->client] = 1;
	shares[client->compute ? SIG_COMPUTE_BUSY : SIG_RENDER_BUSY] = 1;
	shares[SIG_VIDEO_BUSY] = client->video;
}

struct plan {
	struct sim_workload *workload;
	const struct sim_scenario *scenario;
	uint64_t oa_hz, clock_hz;
};

static void add_step(const struct plan *plan, const struct sim_job *job, unsigned pass)
{
	struct sim_workload *workload = plan->workload;
	struct sim_step *step = &workload->steps[workload->step_count++], *next = step + 1;
	double shares[SIM_SIGNALS] = { [SIG_CLOCK] = 1 }, seconds = job->seconds / job->passes;

	if (job->client != SIM_IDLE)
		pass_shares(shares, plan->scenario, job, pass, workload->seed);
	seconds *= 1 + plan->scenario->jitter * spread(~workload->seed, workload->step_count);
	step->client = job->client;
	next->start = step->start + (uint64_t)(seconds * (double)plan->oa_hz + 0.5);
	next->start += next->start == step->start;

	uint64_t clocks =
		oat_scale(next->start, plan->clock_hz, plan->oa_hz) - (step->before[SIG_CLOCK] >> SIM_SIGNAL_SHIFT);

	for (unsigned i = 0; i < SIM_SIGNALS; i++)
		next->before[i] = step->before[i] + ((uint64_t)(shares[i] * (double)clocks) << SIM_SIGNAL_SHIFT);
}

static void add_cycle(const struct plan *plan)
{
	for (const struct sim_phase *phase = plan->scenario->phases; phase->repeats; phase++) {
		for (unsigned repeat = 0; repeat < phase->repeats; repeat++) {
			for (const struct sim_job *job = phase->jobs; job->passes; job++) {
				for (unsigned pass = 0; pass < job->passes; pass++)
					add_step(plan, job, pass);
			}
		}
	}
}

static void link_switches(struct sim_workload *workload)
{
	size_t count = workload->step_count;
	struct sim_step *steps = workload->steps;
	uint64_t next = SIM_NEVER;

	/* Backwards over two laps, since the last steps switch in the following one. */
	for (size_t i = 2 * count; i-- > 0;) {
		if (steps[i % count].client != steps[(i + 1) % count].client) {
			next = i / count * steps[count].start + steps[i % count + 1].start;
			workload->switch_count += i < count;
		}
		steps[i % count].next_switch = next;
	}
}

void sim_workload_plan(struct sim_workload *workload, const struct sim_scenario *scenario, uint64_t seed,
		       uint64_t oa_hz, uint64_t clock_hz)
{
	const struct plan plan = { workload, scenario, oa_hz, clock_hz };

	memset(workload, 0, sizeof *workload);
	workload->seed = sim_hash(seed, 0);
	add_cycle(&plan);
	for (size_t per_cycle = workload->step_count; workload->step_count + per_cycle <= SIM_MAX_STEPS;)
		add_cycle(&plan);
	link_switches(workload);
	workload->entry = workload->steps[1].start / 2;
}

void sim_workload_scale(struct sim_workload *workload, enum sim_signal signal, double factor)
{
	for (struct sim_step *step = workload->steps; step <= workload->steps + workload->step_count; step++)
		step->before[signal] = (uint64_t)((double)step->before[signal] * factor);
}

const struct sim_step *sim_workload_step(const struct sim_workload *workload, uint64_t in_lap)
{
	const struct sim_step *step = workload->steps;

	for (size_t count = workload->step_count; count > 1; count -= count / 2)
		step += step[count / 2].start <= in_lap ? count / 2 : 0;
	return step;
}

uint64_t sim_workload_next_switch(const struct sim_workload *workload, uint64_t tick)
{
	uint64_t in_lap = tick % workload->steps[workload->step_count].start;
	uint64_t next = sim_workload_step(workload, in_lap)->next_switch;

	return next == SIM_NEVER ? next : tick - in_lap + next;
}

/*
 * Noise makes each signal run a few ticks ahead or behind, along straight lines between random knots: one coarse
 * line for the load as a whole and a fine one for each signal. No slope exceeds 7%, so no signal ever steps back.
 */
static void draw_leads(double leads[NOISY_COUNT], uint64_t seed, uint64_t tick)
{
	uint64_t coarse = tick >> COARSE_SHIFT, fine = tick >> FINE_SHIFT, words[2][NOISY_COUNT / 8];
	double into_coarse = (double)(tick & oat_mask(COARSE_SHIFT)), into_fine = (double)(tick & oat_mask(FINE_SHIFT));
	double load = 0.015 * (spread(seed + 1, coarse) * ((1 << COARSE_SHIFT) - into_coarse) +
			       spread(seed + 1, coarse + 1) * into_coarse);
	int8_t knots[2][NOISY_COUNT];

	for (uint64_t i = 0; i < NOISY_COUNT / 8; i++) {
		words[0][i] = sim_hash(seed + 2 + i, fine);
		words[1][i] = sim_hash(seed + 2 + i, fine + 1);
	}
	memcpy(knots, words, sizeof knots);
	for (size_t i = 0; i < NOISY_COUNT; i++)
		leads[i] =
			load + 0.02 / 128 * (knots[0][i] * ((1 << FINE_SHIFT) - into_fine) + knots[1][i] * into_fine);
}

int sim_workload_sample(const struct sim_workload *workload, uint64_t tick, uint64_t signals[SIM_SIGNALS])
{
	const struct sim_step *end = &workload->steps[workload->step_count];
	uint64_t laps = tick / end->start, in_lap = tick % end->start;
	const struct sim_step *step = sim_workload_step(workload, in_lap), *next = step + 1;
	double done = (double)(in_lap - step->start), length = (double)(next->start - step->start);
	double per_tick = 1 / length, leads[NOISY_COUNT];
	double most =
		0.07 * OAT_MIN(done, length - done); /* noise fades at the edges, so that none leaks into a pause */

	for (size_t i = 0; i < SIM_SIGNALS; i++)
		signals[i] = laps * end->before[i] + step->before[i];
	for (size_t i = 0; i < SIG_NOISY; i++) {
		int64_t clocks = (int64_t)(next->before[i] - step->before[i]) >> SIM_SIGNAL_SHIFT;

		signals[i] += (uint64_t)(int64_t)((double)clocks * done * per_tick) << SIM_SIGNAL_SHIFT;
	}
	if (step->client == SIM_IDLE)
		return SIM_IDLE;
	draw_leads(leads, workload->seed, tick);
	for (size_t i = SIG_NOISY; i < SIM_SIGNALS; i++) {
		double lead = OAT_MIN(leads[i - SIG_NOISY], most);
		double share = (done + OAT_MAX(lead, -most)) * per_tick;

		signals[i] += (uint64_t)(int64_t)((double)(int64_t)(next->before[i] - step->before[i]) * share);
	}
	return step->client;
}
