#include "simulator/kernel/proc.h"

#include <inttypes.h>

unsigned sim_client_count(void)
{
	unsigned count = 0;

	while (!sim->replay.active && sim->main_gpu < sim->gpu_count &&
	       sim_scenarios[sim->scenario].clients[count].name)
		count++;
	return count;
}

uint64_t sim_clocks_to_ns(const struct sim_gpu *gpu, uint64_t clocks)
{
	return oat_scale(clocks, 1000, gpu->max_mhz);
}

void sim_write_fdinfo(struct oat_buffer *text, const struct sim_gpu *gpu, unsigned client)
{
	static const char *const names[][SIM_ENGINE_CLASSES] = {
		{ "render", "copy", "video", "video-enhance", "compute" }, { "rcs", "bcs", "vcs", "vecs", "ccs" }
	};
	const struct sim_client *process = &sim_scenarios[sim->scenario].clients[client];
	const uint8_t *engines = sim_platform_of(gpu)->engines;
	uint64_t now = sim_now(), signals[SIM_SIGNALS], busy_ns[SIM_ENGINE_CLASSES] = { 0 };
	bool on_compute = engines[SIM_COMPUTE] && (process->compute || !engines[SIM_RENDER]);

	oat_buffer_text(text, "pos:\t0\nflags:\t02100002\nmnt_id:\t26\nino:\t512\n");
	if (sim->kernel < SIM_HAS_FDINFO)
		return;
	sim_signals_at(gpu, sim_tick_at(gpu, now), signals);

	uint64_t ns = sim_clocks_to_ns(gpu, signals[SIG_CLIENT_BUSY + client] >> SIM_SIGNAL_SHIFT);

	busy_ns[on_compute ? SIM_COMPUTE : SIM_RENDER] = ns;
	busy_ns[SIM_VIDEO] = (uint64_t)((double)ns * process->video);
	oat_buffer_printf(text, "drm-driver:\t%s\ndrm-client-id:\t%u\ndrm-pdev:\t%s\n", sim_driver_names[gpu->driver],
			  11 + client, gpu->address);
	oat_buffer_printf(text, "drm-total-system%s:\t%u KiB\n", gpu->driver == SIM_I915 ? "0" : "", 65536 >> client);
	for (size_t kind = 0; kind < SIM_ENGINE_CLASSES; kind++) {
		const char *name = names[gpu->driver][kind];

		if (engines[kind] && gpu->driver == SIM_I915)
			oat_buffer_printf(text, "drm-engine-%s:\t%" PRIu64 " ns\n", name, busy_ns[kind]);
		if (engines[kind] && gpu->driver == SIM_XE)
			oat_buffer_printf(text, "drm-cycles-%s:\t%" PRIu64 "\ndrm-total-cycles-%s:\t%" PRIu64 "\n",
					  name, oat_scale(busy_ns[kind], gpu->cs_hz, OAT_NS_PER_S), name,
					  sim_cs_timestamp(gpu, now));
		if (engines[kind] > 1)
			oat_buffer_printf(text, "drm-engine-capacity-%s:\t%u\n", name, engines[kind]);
	}
}

void sim_write_counters(struct oat_buffer *text, const struct sim_format *format, const uint64_t counters[SIM_SLOTS])
{
	const char *first_bank = format->versions.since >= SIM_XE2 ? "PEC" : "A";

	oat_buffer_printf(text, "{\"GPU_TIME\": %" PRIu64, counters[SIM_TIME]);
	if (format->header != SIM_HEADER_HASWELL)
		oat_buffer_printf(text, ", \"GPU_CLOCK\": %" PRIu64, counters[SIM_CLOCK]);
	for (const struct sim_run *run = format->runs; run->count; run++) {
		for (unsigned slot = run->slot; slot < (unsigned)run->slot + run->count; slot++)
			oat_buffer_printf(text, ", \"%s%u\": %" PRIu64,
					  slot < SIM_B	 ? first_bank
					  : slot < SIM_C ? "B"
							 : "C",
					  slot < SIM_B ? slot : slot % 8, counters[slot]);
	}
	oat_buffer_text(text, "}");
}

static void write_unit(struct oat_buffer *text, const struct sim_gpu *gpu, unsigned unit, uint64_t ns)
{
	const struct sim_stream *stream = &gpu->units[unit].stream;
	uint64_t tick = sim_tick_at(gpu, ns), signals[SIM_SIGNALS], counters[SIM_SLOTS];

	sim_signals_at(gpu, tick, signals);
	sim_counters_at(gpu, stream, tick, signals, counters);
	oat_buffer_printf(text, "{\"device\": \"%s\", \"unit\": %u, \"counters\": ", gpu->address, unit);
	sim_write_counters(text, &sim_formats[stream->format], counters);
	oat_buffer_text(text, "}");
}

void sim_write_probe(struct oat_buffer *text, uint64_t ns)
{
	const char *separator = "";

	oat_buffer_printf(text, "{\"monotonic_ns\": %" PRIu64 ", \"boottime_ns\": %" PRIu64 ", \"units\": [",
			  sim_cpu_clock(CLOCK_MONOTONIC, ns), sim_cpu_clock(CLOCK_BOOTTIME, ns));
	for (const struct sim_gpu *gpu = sim->gpus; !sim->replay.active && gpu < sim->gpus + sim->gpu_count; gpu++) {
		for (unsigned unit = 0; unit < gpu->unit_count; unit++) {
			if (!gpu->units[unit].stream.program_count)
				continue;
			oat_buffer_text(text, separator);
			write_unit(text, gpu, unit, ns);
			separator = ", ";
		}
	}
	oat_buffer_text(text, "]}\n");
}
