/*
 * One row for each process. Counters are global, so the time between two samples of fdinfo belongs to a process that
 * was the only one busy in it. Where several were, it is split by their busy time, which is an estimate.
 */
#include <stdlib.h>

#include "analyzer/sweep.h"
#include "base/names.h"
#include "format/cursor.h"
#include "format/packets.h"

#define ENGINE_KEY(name, engines) OAT_KEY(name, OATRACE_INTEGER, "ns", "How long the process kept " engines " busy")

static const struct oatrace_column keys[] = {
	OAT_KEY("process", OATRACE_TEXT, NULL, "The process's name; empty for the time in which none was busy"),
	OAT_KEY("pid", OATRACE_INTEGER, NULL, "Its id"),
	OAT_FLAGS_KEY,
	ENGINE_KEY("render_ns", "the render engine"),
	ENGINE_KEY("copy_ns", "the copy engines"),
	ENGINE_KEY("video_ns", "the video engines"),
	ENGINE_KEY("enhance_ns", "the video enhancement engines"),
	ENGINE_KEY("compute_ns", "the compute engines"),
};

enum { NAME, PID, FLAGS, ENGINES };

struct process {
	char name[OAT_MAX_NAME + 1];
	uint32_t pid;
	uint64_t flags, length, busy_ns[OAT_ENGINE_CLASSES];
	struct oat_gathered gathered;
};

struct client {
	uint64_t busy[OAT_ENGINE_CLASSES], total[OAT_ENGINE_CLASSES];
	uint64_t cpu_ns; /* of the sample that had those */
};

struct processes {
	oat_correlations correlations;
	struct oat_clock clock;
	struct oat_cursor cursor;
	struct oat_process_sample sample; /* the next */
	bool has_sample, is_read;
	uint64_t previous_ns; /* of the sample before; 0 before the first */

	struct oat_sweep sweep;
	struct oat_gathered shared_out;
	uint64_t shared_to;

	struct oat_names client_ids, pids;
	OAT_ARRAY(struct client) clients;
	/* These number processes as `pids` does. */
	struct oat_ledger list;
	OAT_ARRAY(uint64_t) weights; /* the busy time since the sample before, on the engines that the unit counts */
	OAT_ARRAY(uint32_t) busy;    /* those that have a weight */
	struct process nobody;
};

static enum oatrace_status begin(struct oat_scene *scene, struct oatrace_error *err)
{
	struct processes *state = scene->state;

	state->cursor = (struct oat_cursor){ .file = scene->file,
					     .kind = OATRACE__LABEL__KIND__PROCESSES,
					     .series = scene->stream->pass };
	state->shared_to = scene->from;
	state->list.record_size = offsetof(struct process, gathered) + oat_gathered_size(scene);
	state->is_read =
		!scene->origin || !oat_index_total(&scene->file->index, state->cursor.kind, state->cursor.series);
	if (state->is_read) {
		oat_note(&scene->options->notes,
			 "%s has no samples of processes; only 'oatrace record' takes them, where the kernel has DRM "
			 "fdinfo",
			 scene->file->input.name);
		return OATRACE_OK;
	}
	return oat_scene_clock(scene, &state->correlations, &state->clock, err);
}

static enum oatrace_status number_of(const struct oat_scene *scene, struct oat_names *names, uint64_t id,
				     size_t *number, struct oatrace_error *err)
{
	if (!oat_names_add(names, &id, sizeof id, number))
		return oat_no_memory(err);
	if (*number == OAT_MAX_OPEN)
		return oat_fail(err, OATRACE_ERR_LIMIT, "%s has more than %d GPU clients; give an earlier --to",
				scene->file->input.name, OAT_MAX_OPEN);
	return OATRACE_OK;
}

static enum oatrace_status get_process(struct oat_scene *scene, const struct oat_client *client, uint32_t *found,
				       struct process *process, struct oatrace_error *err)
{
	struct processes *state = scene->state;
	size_t number;

	OAT_TRY(number_of(scene, &state->pids, client->pid, &number, err));
	if (number == state->weights.count && !OAT_PUSH(state->weights, 0))
		return oat_no_memory(err);
	*found = (uint32_t)number;
	OAT_TRY(oat_ledger_get(&state->list, *found, process, err));
	/* The latest name is kept, since a process is often first seen before its exec. */
	snprintf(process->name, sizeof process->name, "%s", client->name);
	process->pid = client->pid;
	return OATRACE_OK;
}

/* xe counts in cycles, and says how many have passed. */
static uint64_t busy_since(const struct oat_scene *scene, const struct client *before, const struct oat_client *now,
			   uint64_t cpu_ns, size_t engine)
{
	uint64_t busy = now->busy[engine] - OAT_MIN(now->busy[engine], before->busy[engine]);

	if (!now->total[engine])
		return busy;
	if (!before->total[engine] || now->total[engine] <= before->total[engine])
		return oat_scale(busy, OAT_NS_PER_S, scene->stream->cs_hz);
	return oat_scale(busy, cpu_ns - before->cpu_ns, now->total[engine] - before->total[engine]);
}

/* `seen` of the `whole` ticks since the sample before lie in the scene's window. */
static enum oatrace_status take_client(struct oat_scene *scene, const struct oat_client *now, uint64_t seen,
				       uint64_t whole, struct oatrace_error *err)
{
	struct processes *state = scene->state;
	uint64_t cpu_ns = state->sample.cpu_ns;
	bool is_media = strncmp(scene->stream->unit, "render", 6);
	struct process process;
	uint32_t owner;
	size_t number;

	OAT_TRY(number_of(scene, &state->client_ids, now->id, &number, err));
	bool is_new = number == state->clients.count;

	if (is_new && !OAT_PUSH(state->clients, (struct client){ .cpu_ns = state->previous_ns }))
		return oat_no_memory(err);
	struct client *before = &state->clients.items[number];

	for (size_t engine = 0; seen && state->previous_ns && engine < OAT_ENGINE_CLASSES; engine++) {
		uint64_t ns = busy_since(scene, before, now, cpu_ns, engine);
		bool is_counted = is_media ? engine == OAT_VIDEO || engine == OAT_VIDEO_ENHANCE
					   : engine == OAT_RENDER || engine == OAT_COMPUTE;

		if (!ns)
			continue;
		OAT_TRY(get_process(scene, now, &owner, &process, err));
		/* A client that was found late did some of its work in time that has gone to others. */
		if (is_new && ns > cpu_ns - state->previous_ns) {
			process.flags |= OATRACE_FLAG_ESTIMATE;
			ns = OAT_MIN(ns, oat_ticks_to_ns(scene->stream, state->sweep.time - scene->from));
		}
		process.busy_ns[engine] += oat_scale(ns, seen, whole);
		OAT_TRY(oat_ledger_put(&state->list, owner, &process, err));
		if (is_counted && !state->weights.items[owner] && !OAT_PUSH(state->busy, owner))
			return oat_no_memory(err);
		state->weights.items[owner] += is_counted ? OAT_MAX(OAT_MIN(ns, cpu_ns - state->previous_ns), 1u) : 0;
	}
	memcpy(before->busy, now->busy, sizeof before->busy);
	memcpy(before->total, now->total, sizeof before->total);
	before->cpu_ns = cpu_ns;
	return OATRACE_OK;
}

/* Shares are floored cumulatively, so that the rows add up to the whole. */
static void credit(const struct oat_scene *scene, struct process *process, const struct oat_gathered *window,
		   uint64_t length, uint64_t before, uint64_t after, uint64_t all)
{
	process->flags |= after - before < all ? OATRACE_FLAG_ESTIMATE : 0u;
	/* Whole ticks decide, so that a process without one, whose values are empty, gets no counts either. */
	if (window->covered) {
		before = oat_scale(window->covered, before, all);
		after = oat_scale(window->covered, after, all);
		all = window->covered;
	}
#define SHARE(value) (oat_scale((value), after, all) - oat_scale((value), before, all))
	for (uint32_t i = 0; i < scene->stream->layout.counter_count; i++)
		process->gathered.sums.raw[i] += SHARE(window->sums.raw[i]);
	process->gathered.covered += SHARE(window->covered);
	process->gathered.bridged += window->bridged;
	process->length += SHARE(window->covered) + SHARE(length - window->covered);
#undef SHARE
}

static enum oatrace_status share_out(struct oat_scene *scene, struct oatrace_error *err)
{
	struct processes *state = scene->state;
	struct oat_gathered window = state->sweep.total;
	uint64_t length = state->sweep.time - state->shared_to, all = 0, given = 0;

	oat_gathered_subtract(&window, &state->shared_out, scene);
	state->shared_out = state->sweep.total;
	state->shared_to = state->sweep.time;
	for (size_t i = 0; i < state->busy.count; i++)
		all += state->weights.items[state->busy.items[i]];
	if (!all)
		credit(scene, &state->nobody, &window, length, 0, 1, 1);
	for (size_t i = 0; i < state->busy.count; i++) {
		uint32_t number = state->busy.items[i];
		uint64_t *weight = &state->weights.items[number];
		struct process process;

		OAT_TRY(oat_ledger_get(&state->list, number, &process, err));
		if (all)
			credit(scene, &process, &window, length, given, given + *weight, all);
		OAT_TRY(oat_ledger_put(&state->list, number, &process, err));
		given += *weight;
		*weight = 0;
	}
	state->busy.count = 0;
	return OATRACE_OK;
}

/* Before the first sample and after the last, nobody is known to be busy. Up to a sample's interval is always so. */
static void flag_unsampled(const struct oat_scene *scene)
{
	struct processes *state = scene->state;

	if (state->sweep.time - state->shared_to > oat_ns_to_ticks(scene->stream, OAT_PROCESS_SAMPLE_NS))
		state->nobody.flags |= OATRACE_FLAG_ESTIMATE;
}

static enum oatrace_status take_sample(struct oat_scene *scene, struct oatrace_error *err)
{
	struct processes *state = scene->state;
	const struct oat_process_sample *sample = &state->sample;

	if (sample->cpu_ns <= state->previous_ns)
		return OATRACE_OK;
	uint64_t whole =
		oat_clock_ticks(&state->clock, sample->cpu_ns) - oat_clock_ticks(&state->clock, state->previous_ns);
	uint64_t seen = OAT_MIN(state->sweep.time - state->shared_to, whole);

	for (size_t i = 0; i < sample->client_count; i++) {
		if (sample->clients[i].device == scene->stream->device)
			OAT_TRY(take_client(scene, &sample->clients[i], seen, whole, err));
	}
	if (!state->previous_ns)
		flag_unsampled(scene);
	state->previous_ns = sample->cpu_ns;
	return share_out(scene, err);
}

static enum oatrace_status read_sample(struct processes *state, struct oatrace_error *err)
{
	const Oatrace__Packet *packet;

	do
		OAT_TRY(oat_cursor_next(&state->cursor, &packet, err));
	while (!packet->processes);
	return oat_get_processes(packet->processes, &state->sample, &state->cursor.frame.arena, err);
}

static enum oatrace_status sweep_block(struct oat_scene *scene, const struct oat_block *block,
				       struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct processes *state = scene->state;

	(void)emitter;
	for (; !state->is_read; state->has_sample = false) {
		enum oatrace_status status = state->has_sample ? OATRACE_OK : read_sample(state, err);

		if (status > OATRACE_END)
			return status;
		state->is_read = status == OATRACE_END || state->shared_to == scene->to;
		state->has_sample = true;
		if (state->is_read)
			break;
		if (!oat_sweep_to(&state->sweep, scene, block, oat_clock_ticks(&state->clock, state->sample.cpu_ns)))
			return OATRACE_OK;
		OAT_TRY(take_sample(scene, err));
	}
	oat_sweep_to(&state->sweep, scene, block, UINT64_MAX);
	return OATRACE_OK;
}

static enum oatrace_status emit(const struct oat_scene *scene, const struct process *process, bool is_somebody,
				struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct oatrace_cell cells[OAT_COUNT(keys)] = { [FLAGS] = oatrace_integer_cell(process->flags) };

	if (is_somebody) {
		cells[NAME] = oatrace_text_cell(process->name);
		cells[PID] = oatrace_integer_cell(process->pid);
		for (size_t engine = 0; engine < OAT_ENGINE_CLASSES; engine++)
			cells[ENGINES + engine] = oatrace_integer_cell(process->busy_ns[engine]);
	}
	return oat_emit_window(emitter, scene, cells, &cells[FLAGS], &process->gathered, process->length, err);
}

static enum oatrace_status end(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err)
{
	struct processes *state = scene->state;

	if (!state->clock.count)
		return OATRACE_OK;
	OAT_TRY(sweep_block(scene, NULL, emitter, err));
	flag_unsampled(scene);
	OAT_TRY(share_out(scene, err));
	for (uint32_t i = 0; i < state->weights.count; i++) {
		struct process process;

		OAT_TRY(oat_ledger_get(&state->list, i, &process, err));
		OAT_TRY(emit(scene, &process, true, emitter, err));
	}
	return state->nobody.length ? emit(scene, &state->nobody, false, emitter, err) : OATRACE_OK;
}

static void free_processes(struct oat_scene *scene)
{
	struct processes *state = scene->state;

	free(state->correlations.items);
	free(state->clients.items);
	oat_ledger_free(&state->list);
	free(state->weights.items);
	free(state->busy.items);
	oat_cursor_free(&state->cursor);
	oat_sweep_free(&state->sweep);
	oat_names_free(&state->client_ids);
	oat_names_free(&state->pids);
}

const struct oat_view oat_process_view = {
	.name = "process",
	.keys = keys,
	.key_count = OAT_COUNT(keys),
	.joins_passes = true,
	.identity_count = 1,
	.state_size = sizeof(struct processes),
	.begin = begin,
	.in_order = sweep_block,
	.end = end,
	.free = free_processes,
};
