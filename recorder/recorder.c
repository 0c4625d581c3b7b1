#include "recorder/recorder.h"

#include <stdlib.h>

enum { SMALLEST_RING = 16 << 10 };

/* The kernel's lower limit, and one above which its buffer could hardly keep up. */
#define SHORTEST_POLL (OAT_MS / 10)
#define LONGEST_POLL OAT_NS_PER_S

_Static_assert(ATOMIC_INT_LOCK_FREE == 2, "stops and dumps are counted in signal handlers");

static enum oatrace_status check_options(struct oatrace_record_options *options, struct oatrace_error *err)
{
	options->output = options->output ?: "oatrace.oat";
	options->correlation_period_ns = options->correlation_period_ns ?: 500 * OAT_MS;
	if (options->command && !options->command[0])
		options->command = NULL;
	if (!*options->output)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"the output has no name; give a file, or - for standard output");
	if (options->ring_bytes && options->ring_bytes < SMALLEST_RING)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a ring of %s is too small; give at least %s, such as 64M",
				oatrace_size_phrase(options->ring_bytes).text, oatrace_size_phrase(SMALLEST_RING).text);
	if (options->trigger ? !options->ring_bytes : options->trigger_window_ns != 0)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"a trigger needs a condition and a ring to dump: --ring SIZE --trigger CONDITION");
	if (options->correlation_period_ns < OAT_MS)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the correlation period must be at least 1 ms");
	if (options->poll_period_ns &&
	    (options->poll_period_ns < SHORTEST_POLL || options->poll_period_ns > LONGEST_POLL))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the poll period must be between 100 us and 1 s");
	return OATRACE_OK;
}

static enum oatrace_status prepare(struct oatrace_recorder *recorder, const struct oatrace_record_options *given,
				   struct oatrace_error *err)
{
	struct oatrace_record_options *options = &recorder->options;
	struct oat_metadata *metadata = &recorder->plan.metadata;

	OAT_TRY(oat_copy_options(options, sizeof *options, given, err));
	OAT_TRY(check_options(options, err));
	OAT_TRY(oat_bell_open(&recorder->journal.bell, err));
	OAT_TRY(oat_plan_make(&recorder->plan, options, err));
	if (!(options->output = oat_arena_text(&metadata->arena, options->output)) ||
	    (options->name && !(options->name = oat_arena_text(&metadata->arena, options->name))))
		return oat_no_memory(err);
	if (recorder->plan.pass_count > 1 && !options->command && !options->duration_ns)
		return oat_fail(
			err, OATRACE_ERR_ARGUMENT,
			"this takes %u passes, and nothing would end the first; give a command or a duration (-t)",
			recorder->plan.pass_count);
	if (recorder->plan.pass_count > 1 && options->ring_bytes)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"this takes %u passes, and in a ring each would push out those before it; leave out "
				"--ring, or record one set for each unit",
				recorder->plan.pass_count);
	if (options->trigger)
		OAT_TRY(oat_trigger_create(options->trigger, options->trigger_window_ns, metadata, &recorder->journal,
					   &recorder->store.trigger, err));
	recorder->ring = (struct oat_ring){ options->ring_bytes, metadata, &recorder->journal, options->output,
					    .shaders = recorder->plan.shaders };
	recorder->store.plan = &recorder->plan;
	recorder->store.journal = &recorder->journal;
	recorder->store.destination = &recorder->destination;
	recorder->store.ring = options->ring_bytes ? &recorder->ring : NULL;
	recorder->store.correlation_period_ns = options->correlation_period_ns;
	recorder->progress.pass_count = recorder->plan.pass_count;
	return OATRACE_OK;
}

enum oatrace_status oatrace_recorder_open(const struct oatrace_record_options *options, struct oatrace_recorder **out,
					  struct oatrace_error *err)
{
	struct oatrace_recorder *recorder = calloc(1, sizeof *recorder);

	*out = NULL;
	if (!recorder)
		return oat_no_memory(err);
	pthread_mutex_init(&recorder->journal.lock, NULL);
	pthread_mutex_init(&recorder->store.lock, NULL);
	recorder->journal.bell = recorder->command.ending = -1;
	oat_destination_init(&recorder->destination);
	oat_control_init(&recorder->control);
	enum oatrace_status status = prepare(recorder, options, err);

	if (status == OATRACE_OK)
		*out = recorder;
	else
		oatrace_recorder_close(recorder);
	return status;
}

void oatrace_recorder_close(struct oatrace_recorder *recorder)
{
	if (!recorder)
		return;
	oat_store_free(&recorder->store);
	oat_plan_free(&recorder->plan);
	oat_close(&recorder->journal.bell);
	pthread_mutex_destroy(&recorder->journal.lock);
	free(recorder);
}

void oatrace_recorder_stop(struct oatrace_recorder *recorder)
{
	recorder->was_interrupted = true;
	recorder->stops++;
	oat_bell_ring(recorder->journal.bell);
}

void oatrace_recorder_dump(struct oatrace_recorder *recorder)
{
	recorder->dumps++;
	oat_bell_ring(recorder->journal.bell);
}

const struct oatrace_record_progress *oatrace_recorder_progress(struct oatrace_recorder *recorder)
{
	oat_store_progress(&recorder->store, &recorder->progress);
	return &recorder->progress;
}

void oat_recorder_tell(struct oatrace_recorder *recorder)
{
	for (struct oat_remark entry; oat_journal_take(&recorder->journal, OAT_TO_USER, &entry);)
		oat_note(&recorder->options.notes, "%s", entry.text);
}

bool oat_recorder_has_data(struct oatrace_recorder *recorder)
{
	const struct oatrace_record_progress *progress = oatrace_recorder_progress(recorder);

	return recorder->has_begun && (progress->reports || progress->stall_records);
}

bool oat_recorder_place_file(struct oatrace_recorder *recorder)
{
	struct oatrace_error fault;

	if (recorder->has_tried_placing)
		return true;
	recorder->has_tried_placing = true;
	recorder->progress.has_output = oat_destination_commit(&recorder->destination, &fault) == OATRACE_OK;
	if (!recorder->progress.has_output)
		oat_journal_fault(&recorder->journal, &fault);
	return recorder->progress.has_output;
}

/* A command that died of the interrupt which also stops us has not failed. */
void oat_recorder_judge_command(struct oatrace_recorder *recorder)
{
	recorder->progress.command_status = recorder->was_interrupted ? 0 : recorder->command.status;
}

/* The grace is for a command that got the terminal's interrupt along with us, or that itself asked us to stop. */
static void end_command(struct oatrace_recorder *recorder)
{
	int grace_ms = recorder->stops && !recorder->was_interrupted ? 2000 : 200;

	if (oat_command_end(&recorder->command, grace_ms, &recorder->options.notes))
		oat_recorder_judge_command(recorder);
}

/* A capture is worth more than its markers, so it goes ahead without a socket unless one was asked for by name. */
static enum oatrace_status open_control(struct oatrace_recorder *recorder, struct oatrace_error *err)
{
	struct oatrace_error cause;

	if (recorder->options.name)
		return oat_control_open(&recorder->control, recorder->options.name, err);
	if (!recorder->is_unlisted && oat_control_open(&recorder->control, NULL, &cause) != OATRACE_OK)
		oat_journal_add(&recorder->journal, OAT_TO_BOTH, "markers and control requests will not arrive: %s",
				cause.message);
	return OATRACE_OK;
}

/* A ring's file is only tried now, so that a bad name does not come to light after a night of capture. */
static enum oatrace_status begin(struct oatrace_recorder *recorder, struct oatrace_error *err)
{
	OAT_TRY(oat_destination_open(&recorder->destination, recorder->options.output, err));
	if (recorder->destination.is_stdout)
		recorder->ring.output = "-";
	if (recorder->store.ring && recorder->destination.output.temporary)
		OAT_TRY(oat_destination_close(&recorder->destination, err));
	return open_control(recorder, err);
}

static enum oatrace_status write_to_destination(void *destination, const void *frame, size_t size,
						struct oatrace_error *err)
{
	return oat_destination_write(destination, frame, size, err);
}

/* The ring is all there is, so even the part of it that fits on a full disk is kept. */
static enum oatrace_status write_ring(struct oatrace_recorder *recorder, struct oatrace_error *err)
{
	struct oat_destination *destination = &recorder->destination;

	if (destination->output.fd < 0)
		OAT_TRY(oat_destination_open(destination, recorder->options.output, err));
	enum oatrace_status status =
		oat_ring_write(&recorder->ring, (struct oat_sink){ write_to_destination, destination }, err);

	recorder->store.progress.bytes = (uint64_t)destination->size;
	if (destination->size)
		oat_recorder_place_file(recorder);
	return status;
}

/* An idle GPU has no stalls, and that is a result. It does have reports. */
static bool is_worth_keeping(struct oatrace_recorder *recorder)
{
	if (oat_recorder_has_data(recorder))
		return true;
	if (!recorder->has_begun || oat_journal_result(&recorder->journal, NULL) != OATRACE_OK)
		return false;
	if (recorder->plan.sources.count)
		oat_journal_fault(&recorder->journal,
				  &(struct oatrace_error){
					  OATRACE_ERR_DEVICE,
					  "nothing was captured, since the capture ended before its first report" });
	return !recorder->plan.sources.count;
}

static void finish(struct oatrace_recorder *recorder)
{
	const struct oatrace_record_progress *progress = &recorder->progress;
	struct oatrace_error fault, result = { OATRACE_OK, "" };

	if (recorder->has_begun && progress->pass < progress->pass_count)
		oat_journal_add(&recorder->journal, OAT_TO_BOTH, "only %u of %u passes were recorded", progress->pass,
				progress->pass_count);
	if (recorder->has_begun)
		oat_store_finish(&recorder->store);
	if (is_worth_keeping(recorder)) {
		if (!recorder->store.ring)
			oat_recorder_place_file(recorder);
		else if (write_ring(recorder, &fault) != OATRACE_OK)
			oat_journal_fault(&recorder->journal, &fault);
	}
	if (oat_destination_close(&recorder->destination, &fault) != OATRACE_OK && !recorder->store.has_failed)
		oat_journal_fault(&recorder->journal, &fault);
	oat_ring_free(&recorder->ring);
	oat_journal_result(&recorder->journal, &result);
	oat_control_close(&recorder->control, &result);
	oat_recorder_tell(recorder);
	end_command(recorder);
}

enum oatrace_status oatrace_recorder_run(struct oatrace_recorder *recorder, struct oatrace_error *err)
{
	struct oatrace_error fault;

	if (recorder->has_run)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "a recorder runs only once; open another");
	recorder->has_run = true;
	if (begin(recorder, &fault) != OATRACE_OK)
		oat_journal_fault(&recorder->journal, &fault);
	for (uint32_t pass = 0; pass < recorder->plan.pass_count; pass++) {
		if (oat_journal_result(&recorder->journal, NULL) != OATRACE_OK || (pass && recorder->stops))
			break;
		end_command(recorder);
		if (recorder->progress.command_status)
			break;
		oat_recorder_run_pass(recorder, pass);
	}
	finish(recorder);
	return oat_journal_result(&recorder->journal, err);
}
