/* One pass of a capture. The caller's thread starts the others, and then serves the command, clients and the user. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "recorder/processes.h"
#include "recorder/reader.h"
#include "recorder/recorder.h"

#define TICK (250 * OAT_MS)

/* After markers have come, the pipe is left alone for this long, so that a burst is taken in few pieces. */
enum { MARKER_PAUSE_MS = 5 };

/* Where the kernel cannot tell us when the command ends. */
enum { COMMAND_POLL_MS = 20 };

struct pass {
	struct oatrace_recorder *recorder;
	uint32_t index;
	struct oat_queue queue;
	struct oat_stream_reader reader;
	struct oat_sampler *sampler;
	bool is_ending;
	uint64_t began_at, ticked_at, counted_at; /* MONOTONIC */
	uint64_t elapsed_before;
};

static void end_capture(struct pass *pass)
{
	if (!pass->is_ending)
		oat_stream_reader_stop(&pass->reader);
	pass->is_ending = true;
}

/* True if there were any. */
static bool take_markers(struct pass *pass)
{
	int pipe = pass->recorder->control.markers, waiting = 0;

	if (pipe < 0 || ioctl(pipe, FIONREAD, &waiting) || waiting <= 0)
		return false;
	struct oat_item *item = oat_queue_event(OAT_ITEM_MARKERS, (size_t)waiting);
	ssize_t got = item ? read(pipe, item->bytes, item->size) : 0;

	if (got > 0) {
		item->size = (size_t)got;
		oat_queue_push(&pass->queue, item);
	} else {
		free(item);
	}
	return true;
}

static void count_dropped_markers(struct pass *pass)
{
	uint64_t dropped = oat_control_dropped(&pass->recorder->control);

	pass->counted_at = oat_now(CLOCK_MONOTONIC);
	if (dropped)
		oat_journal_add(&pass->recorder->journal, OAT_TO_BOTH,
				"%" PRIu64 " marker%s dropped, since they came faster than they could be written",
				dropped, dropped == 1 ? " was" : "s were");
}

/* The dump waits for the reading thread's next round, so that it has the reports up to now. */
static void request_dump(struct pass *pass, int connection)
{
	struct oatrace_error refusal = { OATRACE_ERR_ARGUMENT,
					 "the recorder has no ring to dump; start it with --ring SIZE" };
	struct oat_item *item = NULL;

	if (pass->recorder->store.ring && !(item = oat_queue_event(OAT_ITEM_DUMP, 0)))
		(void)oat_no_memory(&refusal);
	if (item) {
		take_markers(pass);
		count_dropped_markers(pass);
		item->connection = connection;
		oat_queue_hold(&pass->queue, item);
	} else if (connection >= 0) {
		oat_answer_end(connection, &refusal);
	} else {
		oat_journal_add(&pass->recorder->journal, OAT_TO_USER, "%s", refusal.message);
	}
}

static void serve_requests(struct pass *pass)
{
	struct oatrace_recorder *recorder = pass->recorder;
	enum oat_message_kind kind;
	int connection;

	while (oat_control_next(&recorder->control, &kind, &connection)) {
		if (kind == OAT_MESSAGE_DUMP)
			request_dump(pass, connection);
		else if (!recorder->stops)
			recorder->stops++;
	}
	if (atomic_exchange(&recorder->dumps, 0))
		request_dump(pass, -1);
	if (recorder->stops || recorder->store.has_failed)
		end_capture(pass);
	if (recorder->stops > 1)
		oat_stream_reader_stop(&pass->reader);
}

static void show_progress(struct pass *pass)
{
	struct oatrace_recorder *recorder = pass->recorder;
	uint64_t now = oat_now(CLOCK_MONOTONIC);

	recorder->progress.elapsed_ns = pass->elapsed_before + now - pass->began_at;
	if (now - pass->counted_at >= OAT_NS_PER_S)
		count_dropped_markers(pass);
	oat_recorder_tell(recorder);
	if (now - pass->ticked_at < TICK || !recorder->options.progress)
		return;
	pass->ticked_at = now;
	recorder->options.progress(recorder->options.user, oatrace_recorder_progress(recorder));
}

/* While the writing thread is far behind, markers stay in the pipe, and once that is full their senders count them. */
static void serve_until(struct pass *pass, const atomic_bool *condition)
{
	struct oatrace_recorder *recorder = pass->recorder;
	struct oat_command *command = &recorder->command;

	while (!*condition) {
		struct pollfd watches[OAT_CONTROL_WATCHES + 3] = { { .fd = recorder->journal.bell, .events = POLLIN } };
		bool is_pausing = !oat_queue_wants_events(&pass->queue) || take_markers(pass);
		int timeout = is_pausing			    ? MARKER_PAUSE_MS
			      : command->pid && command->ending < 0 ? COMMAND_POLL_MS
								    : (int)(TICK / OAT_MS);

		watches[1] = (struct pollfd){ .fd = is_pausing ? -1 : recorder->control.markers, .events = POLLIN };
		watches[2] = (struct pollfd){ .fd = command->ending, .events = POLLIN };
		if (poll(watches, 3 + oat_control_watches(&recorder->control, watches + 3), timeout) > 0 &&
		    watches[0].revents)
			oat_bell_wait(recorder->journal.bell, 0);

		if (oat_command_reap(command)) {
			oat_recorder_judge_command(recorder);
			end_capture(pass);
		}
		serve_requests(pass);
		if (oat_recorder_has_data(recorder) && !recorder->store.ring && !oat_recorder_place_file(recorder))
			end_capture(pass);
		show_progress(pass);
	}
}

static void announce_stalls(const struct pass *pass, const struct oat_stall_port *port)
{
	const struct oat_device *device = &port->gpu->device;

	oat_journal_add(&pass->recorder->journal, OAT_TO_USER,
			"recording EU stalls on %s%s (%s, GT %u) every %u cycles",
			device->simulated ? "a simulated " : "", device->name, device->pci_address, port->stream.gt,
			port->stream.cycles);
}

static void announce(const struct pass *pass, const struct oat_source *source)
{
	struct oatrace_recorder *recorder = pass->recorder;
	const struct oat_gpu *gpu = source->oa.gpu;
	const char *set = source->stream->set.symbol;
	char which[48] = "";

	if (recorder->plan.pass_count > 1)
		snprintf(which, sizeof which, "pass %u of %u: ", pass->index + 1, recorder->plan.pass_count);
	oat_journal_add(&recorder->journal, OAT_TO_USER, "%srecording %s on %s%s (%s, %s unit) with a period of %s",
			which, *set ? set : "raw counters", gpu->device.simulated ? "a simulated " : "",
			gpu->device.name, gpu->device.pci_address, source->stream->unit,
			oatrace_time_phrase(oat_source_period_ns(source)).text);
	if (gpu->caveat && !pass->index)
		oat_journal_add(&recorder->journal, OAT_TO_BOTH, "%s", gpu->caveat);
}

static enum oatrace_status open_oa(const struct pass *pass, struct oat_oa *oa, struct oatrace_error *err)
{
	struct oatrace_notes notes = oat_journal_notes(&pass->recorder->journal);
	struct oatrace_error cause;
	enum oatrace_status status = oat_oa_open(oa, &notes, &cause);
	bool has_way_out = status == OATRACE_ERR_BUSY && pass->recorder->options.stalls;

	return status == OATRACE_OK
		       ? status
		       : oat_fail(err, status, "%s%s", cause.message, has_way_out ? ", or use --eu-stall-only" : "");
}

/* The streams are enabled last, so that nothing else is done on their time. */
static enum oatrace_status start(struct pass *pass, struct oatrace_error *err)
{
	struct oatrace_recorder *recorder = pass->recorder;
	struct oat_plan *plan = &recorder->plan;

	for (size_t i = 0; i < plan->sources.count; i++) {
		if (plan->sources.items[i].stream->pass == pass->index)
			OAT_TRY(open_oa(pass, &plan->sources.items[i].oa, err));
	}
	for (size_t i = 0; i < plan->stalls.count; i++)
		OAT_TRY(oat_stall_port_open(&plan->stalls.items[i], err));
	if (!pass->index)
		OAT_TRY(oat_store_open(&recorder->store, err));
	OAT_TRY(oat_store_begin_pass(&recorder->store, pass->index, &pass->queue, err));
	if (!recorder->options.no_processes)
		OAT_TRY(oat_sampler_start(&plan->metadata, &pass->queue, &pass->sampler, err));
	for (size_t i = 0; i < plan->sources.count; i++) {
		if (plan->sources.items[i].stream->pass == pass->index)
			announce(pass, &plan->sources.items[i]);
	}
	for (size_t i = 0; !pass->index && i < plan->stalls.count; i++)
		announce_stalls(pass, &plan->stalls.items[i]);
	return oat_stream_reader_start(&pass->reader, err);
}

/* From here on, whatever is captured is kept. */
static void keep(struct pass *pass)
{
	pass->recorder->has_begun = true;
	pass->recorder->progress.pass = pass->index + 1;
}

/* Nothing is known of the time before a stream's first report, so the command waits for that. */
static enum oatrace_status launch(struct pass *pass, struct oatrace_error *err)
{
	struct oatrace_recorder *recorder = pass->recorder;
	char *const *command = recorder->options.command;

	if (!command)
		keep(pass);
	oat_recorder_tell(recorder);
	if (!command)
		return OATRACE_OK;
	serve_until(pass, &pass->reader.is_covering);

	/* Without a socket of our own, the command's markers must not go to another recorder. */
	const char *folder = *recorder->control.folder.path ? recorder->control.folder.path : "/dev/null";

	if (!pass->is_ending && oat_journal_result(&recorder->journal, NULL) == OATRACE_OK)
		OAT_TRY(oat_command_start(&recorder->command, command, folder, recorder->destination.is_stdout, err));
	if (oat_journal_result(&recorder->journal, NULL) == OATRACE_OK || recorder->command.pid)
		keep(pass);
	return OATRACE_OK;
}

/* The kernel gets its units and configs back before we wait for the disk. */
static void stop(struct pass *pass)
{
	struct oatrace_recorder *recorder = pass->recorder;

	oat_stream_reader_join(&pass->reader);
	for (size_t i = 0; i < recorder->plan.sources.count; i++)
		oat_oa_close(&recorder->plan.sources.items[i].oa);
	for (size_t i = 0; i < recorder->plan.stalls.count; i++)
		oat_close(&recorder->plan.stalls.items[i].fd);
	oat_sampler_stop(pass->sampler);
	if (recorder->store.thread.running) {
		take_markers(pass);
		count_dropped_markers(pass);
	}
	oat_queue_close(&pass->queue);
	if (recorder->store.lanes)
		oat_store_end_pass(&recorder->store);
	for (struct oat_item *item; (item = oat_queue_pop(&pass->queue));)
		oat_queue_give_back(&pass->queue, item);
	oat_queue_free(&pass->queue);
}

void oat_recorder_run_pass(struct oatrace_recorder *recorder, uint32_t index)
{
	struct pass pass = {
		.recorder = recorder,
		.index = index,
		.reader = { &recorder->plan, index, recorder->options.duration_ns,
			    recorder->options.correlation_period_ns, &pass.queue, &recorder->journal, .bell = -1 },
		.elapsed_before = recorder->progress.elapsed_ns,
	};
	struct oatrace_error fault;

	oat_queue_init(&pass.queue, oat_stream_reader_buffer_size(&recorder->plan, index));
	enum oatrace_status status = start(&pass, &fault);

	pass.began_at = pass.ticked_at = pass.counted_at = oat_now(CLOCK_MONOTONIC);
	if (status == OATRACE_OK)
		status = launch(&pass, &fault);
	if (status != OATRACE_OK)
		oat_journal_fault(&recorder->journal, &fault);
	if (pass.reader.thread.running) {
		if (status != OATRACE_OK)
			end_capture(&pass);
		serve_until(&pass, &pass.reader.has_ended);
	}
	stop(&pass);
	oat_recorder_tell(recorder);
}
