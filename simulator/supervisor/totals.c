/* The true totals as JSON. Every name in it is our own, so nothing needs escaping. */
#include <inttypes.h>

#include "simulator/kernel/proc.h"
#include "simulator/kernel/stalls.h"
#include "simulator/kernel/streamer.h"
#include "simulator/supervisor/supervisor.h"

static void write_contexts(struct oat_buffer *json, const struct sim_totals *totals)
{
	const char *separator = "";

	oat_buffer_text(json, "\"contexts\": {");
	for (int row = 0; row < SIM_ROWS; row++) {
		if (!totals->intervals[row])
			continue;
		if (row < SIM_MAX_CLIENTS)
			oat_buffer_printf(json, "%s\n\"0x%x\": ", separator,
					  sim_scenarios[sim->scenario].clients[row].context);
		else
			oat_buffer_printf(json, "%s\n\"%s\": ", separator, row == SIM_ROW_NONE ? "none" : "unknown");
		sim_write_counters(json, &sim_formats[totals->format], totals->rows[row]);
		separator = ",";
	}
	oat_buffer_text(json, "\n}");
}

static void write_processes(struct oat_buffer *json, const struct sim_totals *totals)
{
	const struct sim_gpu *gpu = &sim->gpus[totals->gpu];
	const struct sim_format *format = &sim_formats[totals->format];

	oat_buffer_text(json, "\"processes\": {");
	for (unsigned i = 0; totals->gpu == sim->main_gpu && i < sim_client_count(); i++) {
		const struct sim_client *client = &sim_scenarios[sim->scenario].clients[i];

		oat_buffer_printf(json, "%s\n\"%s\": {\"pid\": %u, \"context\": \"0x%x\", \"busy_ns\": %" PRIu64,
				  i ? "," : "", client->name, SIM_FIRST_PID + i, client->context,
				  sim_clocks_to_ns(gpu, totals->busy_clocks[i]));
		/* Without switch reports, one interval holds the work of several. */
		if (sim_report_rules(sim_platform_of(gpu), format->media)->valid_bit) {
			oat_buffer_text(json, ", \"counters\": ");
			sim_write_counters(json, format, totals->clients[i]);
		}
		oat_buffer_text(json, "}");
	}
	oat_buffer_text(json, "\n}");
}

static void write_stream(struct oat_buffer *json, const struct sim_totals *totals)
{
	const struct sim_gpu *gpu = &sim->gpus[totals->gpu];
	const struct sim_platform *platform = sim_platform_of(gpu);

	oat_buffer_printf(json,
			  "\"platform\": \"%s\", \"reports\": %" PRIu64 ", \"timestamp_hz\": %" PRIu64
			  ", \"eus\": %u, \"subslices\": %u, \"threads_per_eu\": %u,\n",
			  platform->name, totals->reports, gpu->oa_hz, totals->size.eus, totals->size.cores,
			  platform->threads_per_eu);
	oat_buffer_printf(json, "\"driver\": \"%s\", \"device\": \"%s\", \"unit\": %u, \"clock_hz\": %u000000, ",
			  sim_driver_names[gpu->driver], gpu->address, totals->unit, gpu->max_mhz);
	if (totals->uuid[0])
		oat_buffer_printf(json, "\"format\": \"%s\", \"config\": \"%s\", \"period_ticks\": %" PRIu64 ", ",
				  sim_formats[totals->format].name, totals->uuid, totals->period_ticks);
	if (totals->reports)
		oat_buffer_printf(json, "\"first_report_ns\": %" PRIu64 ", \"last_report_ns\": %" PRIu64 ", ",
				  sim_cpu_clock(CLOCK_MONOTONIC, sim_ns_of(gpu, totals->first_tick)),
				  sim_cpu_clock(CLOCK_MONOTONIC, sim_ns_of(gpu, totals->last_tick)));
	oat_buffer_printf(json, "\"gaps\": %" PRIu64 ", \"simulator_cpu_ns\": %" PRIu64 ",\n", totals->gaps,
			  totals->cpu_ns);
	write_contexts(json, totals);
	oat_buffer_text(json, ",\n");
	write_processes(json, totals);
	oat_buffer_text(json, ",\n");
}

void sim_write_totals(struct oat_buffer *json)
{
	size_t count = OAT_MIN(sim->totals_count, SIM_MAX_TOTALS), first = 0;

	while (first < count && !sim->totals[first].reports)
		first++;
	oat_buffer_text(json, "{");
	if (first < count) {
		write_stream(json, &sim->totals[first]);
	} else if (sim->main_gpu < sim->gpu_count) {
		struct sim_size size = sim_topology_size(&sim->gpus[sim->main_gpu].topology, UINT64_MAX, UINT64_MAX);

		write_stream(json, &(struct sim_totals){ .gpu = sim->main_gpu, .size = size });
	}
	oat_buffer_text(json, "\"stalls\": ");
	sim_write_stall_totals(json, sim->main_gpu < sim->gpu_count ? &sim->gpus[sim->main_gpu] : NULL);
	oat_buffer_text(json, ",\n\"queries\": [");
	sim_write_queries(json);
	oat_buffer_text(json, "],\n\"streams\": [");
	for (size_t i = 0; i < count; i++) {
		oat_buffer_printf(json, "%s\n{", i ? "," : "");
		write_stream(json, &sim->totals[i]);
		oat_buffer_printf(json, "\"index\": %zu}", i);
	}
	oat_buffer_text(json, "]}\n");
}
