#include "simulator/kernel/replay.h"

#include <strings.h>

/* In the file's time: how long reports flow before a read finds none, and how far a correlation trails its reports. */
enum { BURSTS_PER_S = 2, CORRELATION_LAG_S = 5 };

static const uint8_t *look_at(uint64_t offset, size_t size)
{
	struct sim_replay *replay = &sim->replay;

	if (offset < replay->window_offset || offset + size > replay->window_offset + replay->window_size) {
		ssize_t got = sim_read_file(replay->path, replay->window, sizeof replay->window, offset);

		replay->window_offset = offset;
		replay->window_size = got < 0 ? 0 : (uint64_t)got;
		if (size > replay->window_size)
			return NULL;
	}
	return replay->window + (offset - replay->window_offset);
}

bool sim_replay_record(uint64_t offset, struct sim_record *record)
{
	const uint8_t *bytes = offset < sim->replay.end ? look_at(offset, SIM_RECORD_HEADER) : NULL;

	*record = (struct sim_record){ bytes ? oat_load32(bytes) : 0, bytes ? oat_load16(bytes + 6) : 0, NULL };
	bytes = record->size >= SIM_RECORD_HEADER ? look_at(offset, record->size) : NULL;
	record->payload = bytes ? bytes + SIM_RECORD_HEADER : NULL;
	return bytes;
}

static bool is_loss(const struct sim_record *record)
{
	return record->type == SIM_RECORD_REPORT_LOST || record->type == SIM_RECORD_BUFFER_LOST;
}

/* Only the low 32 bits are sure to be there, so the rest always come from the correlations. */
static uint32_t timestamp_of(const struct sim_record *record)
{
	return oat_load32(record->payload + (sim_formats[sim->replay.format].header == SIM_HEADER_64 ? 8 : 4));
}

static uint64_t nearest(uint32_t timestamp, uint64_t ticks)
{
	int64_t found = (int64_t)ticks + (int32_t)(timestamp - (uint32_t)ticks);

	return found < 0 ? 0 : (uint64_t)found;
}

static uint64_t apart(uint64_t a, uint64_t b)
{
	return OAT_MAX(a, b) - OAT_MIN(a, b);
}

/* A loss can outlast a wrap. The correlation that follows the next run of reports says where that run lies. */
static uint64_t place_after_loss(const struct sim_gpu *gpu, uint32_t first, uint64_t skew)
{
	const struct sim_replay *replay = &sim->replay;
	const struct sim_correlation *next = &sim->correlations[replay->correlations_before];
	struct sim_record record;
	uint32_t last = first;

	if (replay->correlations_before == replay->correlation_count || next->skew != skew)
		return 0;
	for (uint64_t offset = replay->offset; offset < next->offset; offset += record.size) {
		if (!sim_replay_record(offset, &record) || is_loss(&record))
			return 0;
		last = record.type == SIM_RECORD_SAMPLE ? timestamp_of(&record) + (uint32_t)skew : last;
	}

	uint64_t end = nearest(last, next->ticks), lag = apart(end, next->ticks);

	return lag < CORRELATION_LAG_S * gpu->oa_hz ? end - OAT_MIN(end, (uint32_t)(last - first)) : 0;
}

/* Where the GPU's clock restarts between two correlations, a report goes with the side that it is nearer to. */
static const struct sim_correlation *anchor_of(uint32_t timestamp)
{
	struct sim_replay *replay = &sim->replay;

	while (replay->correlations_before < replay->correlation_count &&
	       sim->correlations[replay->correlations_before].offset < replay->offset)
		replay->correlations_before++;

	const struct sim_correlation *before = &sim->correlations[OAT_MAX(replay->correlations_before, 1) - 1];
	const struct sim_correlation *after = before + 1;
	uint64_t latest = OAT_MAX(replay->ticks, before->ticks);

	if (after == sim->correlations + replay->correlation_count || after->skew == before->skew)
		return before;
	if (replay->skew == after->skew)
		return after;

	uint64_t from_before = apart(nearest(timestamp + (uint32_t)before->skew, latest), latest);
	uint64_t to_after = apart(nearest(timestamp + (uint32_t)after->skew, after->ticks), after->ticks);

	return to_after < from_before ? after : before;
}

/* The time of the report at the replay's offset, in the correlations' ticks. */
static uint64_t place(const struct sim_gpu *gpu, uint32_t timestamp, uint64_t *skew)
{
	const struct sim_replay *replay = &sim->replay;
	const struct sim_correlation *anchor = anchor_of(timestamp);

	*skew = anchor->skew;
	timestamp += (uint32_t)*skew;

	uint64_t ticks = nearest(timestamp, anchor->ticks);
	uint64_t following = replay->ticks && *skew == replay->skew ? nearest(timestamp, replay->ticks) : 0;
	uint64_t resumed = replay->after_loss ? place_after_loss(gpu, timestamp, *skew) : 0;

	return OAT_MAX(ticks, OAT_MAX(following, resumed));
}

static uint64_t cpu_ns_at(const struct sim_gpu *gpu, uint64_t ticks)
{
	struct sim_replay *replay = &sim->replay;
	const struct sim_correlation *last = &sim->correlations[replay->correlation_count - 1];
	const struct sim_correlation *from = &sim->correlations[replay->correlations_seen];

	for (; from < last && from[1].ticks <= ticks; from++)
		replay->correlations_seen++;
	if (ticks < from->ticks)
		return from->cpu_ns - OAT_MIN(from->cpu_ns, sim_ns_of(gpu, from->ticks - ticks));
	if (from == last)
		return sim_add(from->cpu_ns, sim_ns_of(gpu, ticks - from->ticks));
	return from->cpu_ns +
	       oat_scale(ticks - from->ticks, from[1].cpu_ns - from->cpu_ns, from[1].ticks - from->ticks);
}

void sim_replay_begin(const struct sim_gpu *gpu)
{
	struct sim_replay *replay = &sim->replay;
	struct sim_record record;

	while (sim_replay_record(replay->offset, &record) && record.type != SIM_RECORD_SAMPLE)
		replay->offset += record.size;

	uint64_t first = record.payload ? place(gpu, timestamp_of(&record), &replay->skew) : sim->correlations[0].ticks;

	replay->offset = 0;
	replay->ticks = replay->rested_ticks = first - OAT_MIN(gpu->oa_hz / 1000, first);

	uint64_t cpu_ns = OAT_MAX(cpu_ns_at(gpu, replay->ticks), 1);

	sim->clock.starts[CLOCK_MONOTONIC] = sim->clock.starts[CLOCK_MONOTONIC_COARSE] = cpu_ns;
	sim->clock.starts[CLOCK_MONOTONIC_RAW] = sim->clock.starts[CLOCK_BOOTTIME] = cpu_ns;
	sim_clock_drive(0);
}

bool sim_replay_accepts(const struct sim_format *format)
{
	const struct sim_format *recorded = &sim_formats[sim->replay.format];

	if (sim->replay.active && format != recorded)
		dprintf(2,
			"oatrace: the file being replayed holds %s reports, but %s was asked for; record the file's "
			"metric set\n",
			recorded->name, format->name);
	return !sim->replay.active || format == recorded;
}

void sim_replay_check_config(const struct sim_config *config)
{
	char *recorded = sim->replay.uuid;

	if (!*recorded || !strcasecmp(recorded, config->uuid))
		return;
	dprintf(2,
		"oatrace: the file being replayed holds another metric set than the one being recorded, so counters "
		"may get the wrong names; record with -m %s, or with the set that 'oatrace info' names\n",
		recorded);
	*recorded = '\0';
}

uint64_t sim_replay_ready_ns(void)
{
	return sim->replay.ended ? SIM_NEVER : 0;
}

bool sim_replay_take_interrupt(void)
{
	bool due = sim->replay.interrupt_due && (!sim->stall_file.active || sim->stall_file.ended);

	sim->replay.interrupt_due &= !due;
	return due;
}

/* Each of these is false if the read ends before the record. */
static bool serve_loss(struct sim_stream *stream, const struct sim_record *record, struct sim_output *output)
{
	if (output->framed)
		return sim_output_add(output, record->type, 0);
	stream->read_status = record->type == SIM_RECORD_REPORT_LOST ? SIM_STATUS_REPORT_LOST : SIM_STATUS_OVERFLOW;
	return true;
}

static bool serve_report(const struct sim_gpu *gpu, struct sim_record *record, struct sim_output *output)
{
	struct sim_replay *replay = &sim->replay;
	size_t size = sim_formats[replay->format].size;

	/* The file has changed since it was checked, so it ends here. */
	if (record->size != SIM_RECORD_HEADER + size) {
		replay->end = replay->offset;
		return false;
	}

	uint64_t skew, ticks = place(gpu, timestamp_of(record), &skew);

	/* The reader must get to see the clock as it was before it restarted. */
	if (skew != replay->skew && output->copied)
		return false;

	/* Readers do their other work, correlations included, only when a read finds nothing. */
	if (ticks > replay->rested_ticks + gpu->oa_hz / BURSTS_PER_S && replay->served_since_rest) {
		if (!output->copied) {
			replay->served_since_rest = false;
			replay->rested_ticks = replay->ticks;
		}
		return false;
	}

	uint8_t *report =
		sim_replay_record(replay->offset, record) ? sim_output_add(output, SIM_RECORD_SAMPLE, size) : NULL;

	if (!report)
		return false;
	memcpy(report, record->payload, size);
	replay->ticks = OAT_MAX(replay->ticks, ticks);
	replay->skew = skew;
	replay->served_since_rest = true;
	replay->after_loss = false;
	return true;
}

void sim_replay_copy(const struct sim_gpu *gpu, struct sim_stream *stream, struct sim_output *output)
{
	struct sim_replay *replay = &sim->replay;
	struct sim_record record = { 0 };
	bool reports = false;

	for (; !stream->read_status && sim_replay_record(replay->offset, &record); replay->offset += record.size) {
		/* Loss records come first in a read. */
		if (is_loss(&record) && (reports || !serve_loss(stream, &record, output)))
			break;
		replay->after_loss |= is_loss(&record);
		if (record.type == SIM_RECORD_SAMPLE && !serve_report(gpu, &record, output))
			break;
		reports |= record.type == SIM_RECORD_SAMPLE;
	}
	if (reports) {
		uint64_t cpu_ns = cpu_ns_at(gpu, replay->ticks), start = sim->clock.starts[CLOCK_MONOTONIC];

		sim_clock_drive(cpu_ns - OAT_MIN(cpu_ns, start));
		replay->ticks_ns = sim_now();
	}
	if (!record.payload && !output->copied && !stream->read_status && !replay->ended) {
		replay->ended = replay->interrupt_due = true;
		sim_clock_release();
	}
}
