/* What a batch sees from inside the first client's context: its own time, its counters and the registers. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "simulator/kernel/proc.h"
#include "simulator/kernel/streamer.h"

#define QUERY_LOG "/queries"

enum { OWN = 0, TIMESTAMP = 0x2358, RPSTAT = 0xa01c, FIRST_B = 0xda94, A36 = 0xdb20, A37 = 0xdb28, OAR_FORMAT = 0x501 };

/* Registers of 64 bits, which gain `rate` for every 1024 clocks of their signal. */
static const struct wide_register {
	const char *name;
	uint32_t address;
	enum sim_signal signal;
	unsigned rate;
} wide_registers[] = {
	{ "PERFCNT0", 0x91b8, SIG_L3, 300 },
	{ "PERFCNT1", 0x91c0, SIG_L3, 200 },
	{ "CSInvocations", 0x2290, SIG_DISPATCHES, 900 },
	{ "HSInvocations", 0x2300, SIG_VERTICES, 3 },
	{ "DSInvocations", 0x2308, SIG_VERTICES, 11 },
	{ "IAVertices", 0x2310, SIG_VERTICES, 96 },
	{ "IAPrimitives", 0x2318, SIG_VERTICES, 32 },
	{ "VSInvocations", 0x2320, SIG_VERTICES, 40 },
	{ "GSInvocations", 0x2328, SIG_VERTICES, 13 },
	{ "GSPrimitives", 0x2330, SIG_VERTICES, 17 },
	{ "CInvocations", 0x2338, SIG_VERTICES, 36 },
	{ "CPrimitives", 0x2340, SIG_VERTICES, 19 },
	{ "PSInvocations", 0x2348, SIG_PIXELS, 1000 },
	{ "PSDepthCount", 0x2350, SIG_PIXELS, 800 },
	{ "SOPrimsWritten0", 0x5200, SIG_VERTICES, 8 },
	{ "SOPrimsWritten1", 0x5208, SIG_VERTICES, 6 },
	{ "SOPrimsWritten2", 0x5210, SIG_VERTICES, 4 },
	{ "SOPrimsWritten3", 0x5218, SIG_VERTICES, 1 },
	{ "SOStorageNeeded0", 0x5240, SIG_VERTICES, 9 },
	{ "SOStorageNeeded1", 0x5248, SIG_VERTICES, 7 },
	{ "SOStorageNeeded2", 0x5250, SIG_VERTICES, 5 },
	{ "SOStorageNeeded3", 0x5258, SIG_VERTICES, 2 },
};

enum { PERFCNTS = 2, WIDE_REGISTERS = OAT_COUNT(wide_registers) };

/* For each step of a GPU's lap, what the first client has done before it. Each process works it out once. */
static uint64_t own_before[SIM_MAX_GPUS][SIM_MAX_STEPS + 1][SIM_SIGNALS];

void sim_own_signals_at(const struct sim_gpu *gpu, uint64_t tick, uint64_t signals[SIM_SIGNALS])
{
	static bool is_known[SIM_MAX_GPUS];
	const struct sim_workload *workload = &gpu->workload;
	const struct sim_step *steps = workload->steps;
	uint64_t(*before)[SIM_SIGNALS] = own_before[sim_index_of(gpu)];

	for (size_t step = 0; !is_known[sim_index_of(gpu)] && step < workload->step_count; step++) {
		for (size_t i = 0; i < SIM_SIGNALS; i++)
			before[step + 1][i] =
				before[step][i] +
				(steps[step].client == OWN ? steps[step + 1].before[i] - steps[step].before[i] : 0);
	}
	is_known[sim_index_of(gpu)] = true;

	const struct sim_step *end = &steps[workload->step_count];
	uint64_t position = sim_position_at(gpu, tick), laps = position / end->start;
	const struct sim_step *step = sim_workload_step(workload, position % end->start);

	sim_workload_sample(workload, position % end->start, signals);
	for (size_t i = 0; i < SIM_SIGNALS; i++)
		signals[i] = laps * before[workload->step_count][i] + before[step - steps][i] +
			     (step->client == OWN ? signals[i] - step->before[i] : 0);
}

/* Who runs at `tick`, and for how long. Once the clock has stopped there are no more switches. */
static bool is_own_turn(const struct sim_gpu *gpu, uint64_t tick, uint64_t *length)
{
	const struct sim_workload *workload = &gpu->workload;
	uint64_t position = sim_position_at(gpu, tick), next = sim_workload_next_switch(workload, position);
	bool has_stopped = sim_position_at(gpu, tick + 1) == position;

	*length = next == SIM_NEVER || has_stopped ? SIM_NEVER : next - position;
	return has_stopped ||
	       sim_workload_step(workload, position % workload->steps[workload->step_count].start)->client == OWN;
}

uint64_t sim_after_own_ticks(const struct sim_gpu *gpu, uint64_t tick, uint64_t ticks)
{
	for (uint64_t length; tick != SIM_NEVER; tick = sim_add(tick, length)) {
		if (!is_own_turn(gpu, tick, &length))
			continue;
		if (ticks < length)
			return tick + ticks;
		ticks -= length;
	}
	return SIM_NEVER;
}

/* Haswell's counters stand still for others if the stream names a context, and from Gen12 a context has its own. */
static bool has_own_counters(const struct sim_gpu *gpu)
{
	unsigned version = sim_platform_of(gpu)->version;

	return version >= SIM_GEN12 || (version == SIM_HASWELL && gpu->units[0].stream.filtered);
}

static void count(const struct sim_gpu *gpu, uint64_t tick, bool only_own, uint64_t counters[SIM_SLOTS])
{
	uint64_t signals[SIM_SIGNALS];

	if (only_own)
		sim_own_signals_at(gpu, tick, signals);
	else
		sim_signals_at(gpu, tick, signals);
	sim_counters_at(gpu, &gpu->units[0].stream, tick, signals, counters);
}

/* The counters that a context lacks, and for which there are registers. */
static bool is_only_global(const struct sim_gpu *gpu, unsigned slot)
{
	unsigned version = sim_platform_of(gpu)->version;

	return version < SIM_XE2 && ((version >= SIM_GEN12 && slot >= SIM_B && slot < SIM_CLOCK) ||
				     (version >= SIM_XE_HP && (slot == SIM_A + 36 || slot == SIM_A + 37)));
}

size_t sim_context_report(const struct sim_gpu *gpu, uint64_t tick, uint32_t id, uint8_t *report)
{
	const struct sim_format *format =
		sim_find_format(sim_platform_of(gpu), SIM_XE, OAR_FORMAT) ?: &sim_formats[gpu->units[0].stream.format];
	uint64_t counters[SIM_SLOTS];

	count(gpu, tick, has_own_counters(gpu), counters);
	for (unsigned slot = 0; slot < SIM_WIRED; slot++)
		counters[slot] = is_only_global(gpu, slot) ? 0 : counters[slot];
	sim_write_report(report, format, id, sim_scenarios[sim->scenario].clients[OWN].context, counters);
	return format->size;
}

/* A snapshot reads many registers at one tick. */
struct sample {
	const struct sim_gpu *gpu;
	uint64_t tick;
	uint64_t counters[SIM_SLOTS]; /* global */
	uint64_t wide[WIDE_REGISTERS];
};

static const struct sample *sample_at(const struct sim_gpu *gpu, uint64_t tick)
{
	static struct sample latest;
	uint64_t signals[2][SIM_SIGNALS];

	if (latest.gpu == gpu && latest.tick == tick)
		return &latest;
	latest = (struct sample){ .gpu = gpu, .tick = tick };
	sim_signals_at(gpu, tick, signals[0]);
	sim_own_signals_at(gpu, tick, signals[1]);
	if (gpu->units[0].stream.program_count)
		sim_counters_at(gpu, &gpu->units[0].stream, tick, signals[0], latest.counters);
	for (size_t i = 0; i < WIDE_REGISTERS; i++)
		latest.wide[i] = oat_scale(signals[i >= PERFCNTS][wide_registers[i].signal], wide_registers[i].rate,
					   1024 << SIM_SIGNAL_SHIFT);
	return &latest;
}

/* PERFCNT counts in 44 bits, soon to wrap, below bits that select its event. */
static uint64_t read_wide(const struct sim_gpu *gpu, uint64_t tick, size_t index)
{
	uint64_t value = sample_at(gpu, tick)->wide[index];
	bool counts_fourfold = wide_registers[index].address == 0x2348 && sim_platform_of(gpu)->version < SIM_GEN9;

	if (index < PERFCNTS)
		return ((value - 1000000) & oat_mask(44)) | UINT64_C(0x83) << 52;
	return counts_fourfold ? 4 * value : value;
}

/* With a tick of SIM_NEVER, it only tells whether the register exists. */
bool sim_read_register(const struct sim_gpu *gpu, uint64_t tick, uint32_t address, uint32_t *value)
{
	unsigned version = sim_platform_of(gpu)->version;
	unsigned slot = address == A36		      ? SIM_A + 36
			: address == A37	      ? SIM_A + 37
			: address - FIRST_B < 16 * 4u ? SIM_B + (address - FIRST_B) / 4
						      : SIM_CLOCK;
	size_t wide = version < SIM_GEN12 ? 0 : PERFCNTS;

	while (wide < WIDE_REGISTERS && wide_registers[wide].address != (address & ~4u))
		wide++;
	if (address % 4 ||
	    !(wide < WIDE_REGISTERS || is_only_global(gpu, slot) || address == TIMESTAMP || address == RPSTAT))
		return false;
	if (tick == SIM_NEVER)
		*value = 0;
	else if (wide < WIDE_REGISTERS)
		*value = (uint32_t)(read_wide(gpu, tick, wide) >> (address & 4 ? 32 : 0));
	else if (address == TIMESTAMP)
		*value = (uint32_t)oat_scale(sim_oa_timestamp(gpu, tick), gpu->cs_hz, gpu->oa_hz);
	else if (address == RPSTAT)
		*value = version < SIM_GEN9 ? gpu->max_mhz / 50 << 7 | 6 : gpu->max_mhz * 3 / 50 << 23 | 18;
	else
		*value = (uint32_t)sample_at(gpu, tick)->counters[slot];
	return true;
}

/* Running totals, of which a query is the difference. */
struct truth {
	uint32_t number;
	uint64_t tick, switches;
	uint64_t counters[SIM_SLOTS], wide[WIDE_REGISTERS];
};

/* Goes by the scenario's turns, and never by reports. */
static void advance(const struct sim_gpu *gpu, struct truth *truth, uint64_t tick)
{
	uint64_t from[SIM_SLOTS], to[SIM_SLOTS], length;
	bool is_counting = gpu->units[0].stream.program_count;

	for (; truth->tick < tick; truth->tick += length) {
		bool is_own = is_own_turn(gpu, truth->tick, &length);

		truth->switches += length <= tick - truth->tick;
		length = OAT_MIN(length, tick - truth->tick);
		if (!is_own || !is_counting)
			continue;
		count(gpu, truth->tick, false, from);
		count(gpu, truth->tick + length, false, to);
		for (size_t slot = 0; slot < SIM_SLOTS; slot++)
			truth->counters[slot] += to[slot] - from[slot];
	}
	if (is_counting && (has_own_counters(gpu) || sim_platform_of(gpu)->version == SIM_HASWELL))
		count(gpu, tick, has_own_counters(gpu), truth->counters);
	for (unsigned slot = 0; slot < SIM_SLOTS; slot++) {
		if (is_only_global(gpu, slot))
			truth->counters[slot] = sample_at(gpu, tick)->counters[slot];
	}
	memcpy(truth->wide, sample_at(gpu, tick)->wide, sizeof truth->wide);
}

static void log_query(const struct sim_gpu *gpu, const struct truth *begin, struct truth end)
{
	const struct sim_stream *stream = &gpu->units[0].stream;
	struct oat_buffer json = { 0 };

	oat_buffer_printf(&json,
			  ",\n{\"query\": %u, \"context\": \"0x%x\", \"start_ns\": %" PRIu64 ", \"end_ns\": %" PRIu64
			  ", \"switches\": %" PRIu64 ", \"registers\": {",
			  begin->number, sim_scenarios[sim->scenario].clients[OWN].context,
			  sim_cpu_clock(CLOCK_MONOTONIC, sim_ns_of(gpu, begin->tick)),
			  sim_cpu_clock(CLOCK_MONOTONIC, sim_ns_of(gpu, end.tick)), end.switches - begin->switches);
	for (size_t i = 0; i < WIDE_REGISTERS; i++)
		oat_buffer_printf(&json, "%s\"%s\": %" PRIu64, i ? ", " : "", wide_registers[i].name,
				  end.wide[i] - begin->wide[i]);
	oat_buffer_text(&json, stream->enabled ? "}, \"counters\": " : "}");
	for (size_t slot = 0; slot < SIM_SLOTS; slot++)
		end.counters[slot] -= begin->counters[slot];
	if (stream->enabled)
		sim_write_counters(&json, &sim_formats[stream->format], end.counters);
	oat_buffer_text(&json, "}");

	int fd = open(sim_path(QUERY_LOG).text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0 || json.failed || write(fd, json.bytes, json.size) != (ssize_t)json.size)
		sim_log("%s the truth of query %u could not be kept", gpu->address, begin->number);
	close(fd);
	oat_buffer_free(&json);
}

void sim_note_query(const struct sim_gpu *gpu, uint64_t tick, uint32_t number, bool is_end)
{
	static struct {
		struct truth now;
		OAT_ARRAY(struct truth) open;
	} all[SIM_MAX_GPUS];
	__typeof__(&all[0]) queries = &all[sim_index_of(gpu)];

	if (!sim->keep_totals)
		return;
	if (!queries->open.count)
		queries->now.tick = tick;
	advance(gpu, &queries->now, tick);
	queries->now.number = number;
	if (!is_end && !OAT_PUSH(queries->open, queries->now))
		sim_log("%s the truth of query %u could not be kept", gpu->address, number);
	for (size_t i = 0; is_end && i < queries->open.count; i++) {
		if (queries->open.items[i].number != number)
			continue;
		log_query(gpu, &queries->open.items[i], queries->now);
		queries->open.items[i] = queries->open.items[--queries->open.count];
	}
}

/* Each entry of the log is led by a comma. */
void sim_write_queries(struct oat_buffer *json)
{
	char bytes[16384];
	ssize_t size;

	for (uint64_t at = 1; (size = sim_read_file(sim_path(QUERY_LOG).text, bytes, sizeof bytes, at)) > 0;
	     at += (uint64_t)size)
		oat_buffer_add(json, bytes, (size_t)size);
}
