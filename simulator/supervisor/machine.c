/* From the user's options to the GPUs of a simulation. */
#include <stdlib.h>

#include "simulator/kernel/device.h"
#include "simulator/kernel/replay.h"
#include "simulator/supervisor/supervisor.h"

static enum sim_driver usual_driver(const struct sim_platform *platform)
{
	return sim_platform_has_driver(platform, SIM_I915) ? SIM_I915 : SIM_XE;
}

static enum oatrace_status choose_device(const struct sim_options *options, struct sim_machine *machine,
					 struct oatrace_error *err)
{
	unsigned platform, driver;

	if (options->replay && (options->platform || options->driver))
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"--replay takes the device from the file; leave out -g and --driver");
	if (options->replay && (options->totals || options->faults[0] || options->scenario || options->change))
		return oat_fail(
			err, OATRACE_ERR_ARGUMENT,
			"--replay serves the file as it is; leave out --totals, --fault, --scenario and --change");
	if (options->replay)
		return sim_load_replay(options->replay, machine, options->notes, err);
	if (!options->platform && machine->no_gpu)
		return OATRACE_OK;
	if (!options->platform)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"name the GPU to simulate, as in -g tglgt2, or a file to --replay");
	OAT_TRY(SIM_CHOOSE("platform", options->platform, sim_platforms, sim_platform_count, &platform, err));
	machine->platform = &sim_platforms[platform];
	driver = usual_driver(machine->platform);
	if (options->driver)
		OAT_TRY(SIM_CHOOSE("driver", options->driver, sim_driver_names, SIM_FOREIGN, &driver, err));
	machine->driver = driver;
	if (!sim_platform_has_driver(machine->platform, machine->driver))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s does not drive %s; use --driver %s",
				sim_driver_names[driver], machine->platform->name, sim_driver_names[!driver]);
	return OATRACE_OK;
}

/* The kernel and i915's perf revision each imply the other, unless both are given. */
static void choose_kernel(void)
{
	static const unsigned arrivals[] = { 0, 414, 505, 505, 508, 508, 604, 604 };
	static const unsigned typical[] = { 0, 504, 505, 505, 508, 601, 604, SIM_NEWEST_KERNEL };

	if (!sim->kernel)
		sim->kernel = sim->perf_revision ? typical[sim->perf_revision] : SIM_NEWEST_KERNEL;
	for (unsigned revision = OAT_COUNT(arrivals) - 1; !sim->perf_revision; revision--)
		sim->perf_revision = sim->kernel >= arrivals[revision] ? revision : 0;
}

static void add_units(struct sim_gpu *gpu)
{
	const struct sim_platform *platform = sim_platform_of(gpu);
	bool xe = gpu->driver == SIM_XE, has_several = platform->version >= SIM_XE2 && sim->kernel >= SIM_HAS_XE2_MEDIA;

	if (xe && sim->kernel < SIM_HAS_XE_OA)
		return;
	gpu->units[gpu->unit_count++].type = SIM_OAG;
	if (sim_gt_count(platform) == 1 || (!xe && sim->perf_revision < 7))
		return;
	if (has_several)
		gpu->units[gpu->unit_count++].type = SIM_OAM_SAG;
	for (int i = 0; i <= (has_several && platform->discrete); i++)
		gpu->units[gpu->unit_count++].type = SIM_OAM;
}

static struct sim_gpu *add_gpu(const struct sim_platform *platform, enum sim_driver driver, const char *address)
{
	struct sim_gpu *gpu = &sim->gpus[sim->gpu_count++];

	gpu->driver = driver;
	gpu->platform = (unsigned)(platform - sim_platforms);
	gpu->pci_id = platform->pci_id;
	gpu->revision = platform->revision;
	snprintf(gpu->address, sizeof gpu->address, "%s", address);
	gpu->min_mhz = platform->min_mhz;
	gpu->max_mhz = platform->max_mhz;
	gpu->cs_hz = platform->cs_hz;
	gpu->oa_hz = gpu->cs_hz << platform->oa_shift;
	sim_topology_fill(&gpu->topology, platform, platform->core_mask);
	if (driver != SIM_FOREIGN)
		add_units(gpu);
	return gpu;
}

static enum oatrace_status add_main_gpu(const struct sim_machine *machine, struct oatrace_error *err)
{
	const struct sim_platform *platform = machine->platform;
	unsigned cores = (unsigned)platform->slices * platform->cores_per_slice;

	sim->main_gpu = sim->gpu_count;

	struct sim_gpu *gpu = add_gpu(platform, machine->driver, platform->discrete ? "0000:03:00.0" : "0000:00:02.0");

	gpu->pci_id = machine->pci_id == SIM_NEVER ? gpu->pci_id : (uint16_t)machine->pci_id;
	gpu->revision = machine->revision == SIM_NEVER ? gpu->revision : (uint8_t)machine->revision;
	gpu->unit_count = machine->no_oa ? 0 : gpu->unit_count;
	for (unsigned unit = 0; unit < gpu->unit_count; unit++)
		gpu->units[unit].taken = machine->busy_units >> unit & 1;
	if (machine->oa_hz) {
		gpu->oa_hz = machine->oa_hz;
		gpu->cs_hz = machine->cs_hz;
	}
	if (machine->max_mhz) {
		gpu->min_mhz = machine->min_mhz;
		gpu->max_mhz = machine->max_mhz;
	}
	if (machine->topology.slices)
		gpu->topology = machine->topology;
	if (machine->core_mask == SIM_NEVER)
		return OATRACE_OK;
	if (machine->core_mask > oat_mask(cores))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "--machine cores: %s has room for %u cores only",
				platform->name, cores);
	sim_topology_fill(&gpu->topology, platform, machine->core_mask);
	return OATRACE_OK;
}

static enum oatrace_status add_gpus(const struct sim_machine *machine, uint64_t seed, struct oatrace_error *err)
{
	sim->main_gpu = SIM_MAX_GPUS;
	if (machine->foreign_first)
		add_gpu(sim_platforms, SIM_FOREIGN, "0000:01:00.0")->pci_id = 0x73bf;
	if (!machine->no_gpu)
		OAT_TRY(add_main_gpu(machine, err));
	if (machine->second)
		add_gpu(machine->second, usual_driver(machine->second), "0000:04:00.0");
	for (struct sim_gpu *gpu = sim->gpus; gpu < sim->gpus + sim->gpu_count; gpu++) {
		if (gpu->driver == SIM_XE && sim->kernel < SIM_HAS_XE)
			return oat_fail(err, OATRACE_ERR_ARGUMENT,
					"xe came with Linux 6.8; choose a later --machine kernel");
		sim_workload_plan(&gpu->workload, &sim_scenarios[sim->scenario], seed, gpu->oa_hz,
				  gpu->max_mhz * UINT64_C(1000000));
	}
	return OATRACE_OK;
}

static enum oatrace_status plant_change(const char *text, struct oatrace_error *err)
{
	static const struct {
		const char *name;
		enum sim_signal signal;
	} rates[] = { { "active", SIG_EU_ACTIVE },
		      { "stall", SIG_EU_STALL },
		      { "occupancy", SIG_OCCUPANCY },
		      { "read", SIG_MEMORY_READ },
		      { "write", SIG_MEMORY_WRITE } };
	size_t length = strcspn(text, "=");
	char name[32], *end;
	unsigned rate;

	snprintf(name, sizeof name, "%.*s", (int)length, text);
	OAT_TRY(SIM_CHOOSE("rate", name, rates, OAT_COUNT(rates), &rate, err));
	double percent = strtod(text + length + (text[length] != 0), &end);

	if (end <= text + length + 1 || strcmp(end, "%") || !(percent >= -100 && percent <= 10))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "--change needs -100%% to +10%%, as in %s=+5%%", name);
	for (size_t i = 0; i < sim->gpu_count; i++)
		sim_workload_scale(&sim->gpus[i].workload, rates[rate].signal, 1 + percent / 100);
	return OATRACE_OK;
}

static enum oatrace_status add_faults(const struct sim_options *options, struct oatrace_error *err)
{
	bool has_xe = false;

	for (size_t i = 0; i < sim->gpu_count; i++)
		has_xe |= sim->gpus[i].driver == SIM_XE;
	for (const char *const *fault = options->faults; *fault; fault++)
		OAT_TRY(sim_parse_fault(*fault, err));
	for (size_t i = 0; !has_xe && i < sim->fault_count; i++) {
		if (sim->faults[i].kind == SIM_COUNTER_OVERFLOW || sim->faults[i].kind == SIM_BACKWARDS)
			return oat_fail(
				err, OATRACE_ERR_ARGUMENT,
				"only xe shows the faults counter-overflow and backwards; use -g bmg or --driver xe");
	}
	return OATRACE_OK;
}

enum oatrace_status sim_set_up(const struct sim_options *options, struct oatrace_error *err)
{
	struct sim_machine machine = { .pci_id = SIM_NEVER,
				       .revision = SIM_NEVER,
				       .core_mask = SIM_NEVER,
				       .paranoid = 1,
				       .max_sample_rate = 100000 };

	sim->capabilities = SIM_CAP_SYS_ADMIN | SIM_CAP_PERFMON;
	sim->first_timestamp = 100000000;
	sim->origin_ns = SIM_NEVER;
	sim->keep_totals = options->totals;
	for (const char *const *condition = options->conditions; *condition; condition++)
		OAT_TRY(sim_parse_condition(*condition, &machine, err));
	if (options->scenario)
		OAT_TRY(SIM_CHOOSE("scenario", options->scenario, sim_scenarios, sim_scenario_count, &sim->scenario,
				   err));
	OAT_TRY(choose_device(options, &machine, err));
	choose_kernel();
	OAT_TRY(add_gpus(&machine, options->seed, err));
	OAT_TRY(options->change ? plant_change(options->change, err) : OATRACE_OK);
	OAT_TRY(add_faults(options, err));
	if (options->stall_records)
		OAT_TRY(sim_load_stall_file(options->stall_records, err));
	if (!sim_build_tree(&machine))
		return oat_fail(err, OATRACE_ERR_IO, "cannot write in %s: %s; set TMPDIR to another folder", sim->root,
				strerror(errno));
	sim_clock_start(options->speed);
	if (sim->replay.active && !machine.no_gpu)
		sim_replay_begin(&sim->gpus[sim->main_gpu]);
	return OATRACE_OK;
}
