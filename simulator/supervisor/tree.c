/* The files that stand in for /dev/dri, sysfs and /proc. Links are relative, as in sysfs, and so stay inside. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "simulator/kernel/proc.h"
#include "simulator/kernel/stalls.h"
#include "simulator/supervisor/supervisor.h"

#define DEVICES "devices/pci0000:00"

static bool make_folder(struct sim_path path)
{
	return sim_make_parents(path.text) && (!mkdir(path.text, 0755) || errno == EEXIST);
}

/* The target is written like a path of the tree, and stored without the tree's root. */
static bool make_link(struct sim_path path, struct sim_path target)
{
	return sim_make_parents(path.text) && !symlink(target.text + strlen(sim->root), path.text);
}

static bool make_special(struct sim_path path, enum sim_file_kind kind, const struct sim_gpu *gpu, unsigned index)
{
	struct stat status;

	if (!sim_write_file(path.text, "", 0) || stat(path.text, &status))
		return false;
	sim->device = status.st_dev;
	sim->files[sim->file_count++] = (struct sim_file){ kind, status.st_ino, sim_index_of(gpu), index };
	return true;
}

static bool add_node(const struct sim_gpu *gpu, const char *kind, unsigned minor)
{
	char name[32], home[128];

	snprintf(name, sizeof name, "%s%u", kind, minor);
	snprintf(home, sizeof home, DEVICES "/%s/drm/%s", gpu->address, name);
	return make_special(sim_path("/dev/dri/%s", name), SIM_NODE, gpu, minor) &&
	       make_link(sim_path("/dev/dri/by-path/pci-%s-%s", gpu->address,
				  minor < SIM_FIRST_RENDER_MINOR ? "card" : "render"),
			 sim_path("../%s", name)) &&
	       sim_write_text(sim_path("/sys/%s/dev", home).text, "%d:%u\n", SIM_DRM_MAJOR, minor) &&
	       sim_write_text(sim_path("/sys/%s/uevent", home).text,
			      "MAJOR=%d\nMINOR=%u\nDEVNAME=dri/%s\nDEVTYPE=drm_minor\n", SIM_DRM_MAJOR, minor, name) &&
	       make_link(sim_path("/sys/%s/device", home), sim_path("../../../%s", gpu->address)) &&
	       make_link(sim_path("/sys/%s/subsystem", home), sim_path("../../../../../class/drm")) &&
	       make_link(sim_path("/sys/class/drm/%s", name), sim_path("../../%s", home)) &&
	       make_link(sim_path("/sys/dev/char/%d:%u", SIM_DRM_MAJOR, minor), sim_path("../../%s", home));
}

static bool add_pci_device(const struct sim_gpu *gpu)
{
	const char *address = gpu->address, *driver = sim_driver_names[gpu->driver];
	unsigned vendor = gpu->driver == SIM_FOREIGN ? 0x1002 : 0x8086;
	const struct {
		const char *name;
		int digits;
		unsigned value;
	} ids[] = { { "vendor", 4, vendor },	       { "device", 4, gpu->pci_id },
		    { "revision", 2, gpu->revision },  { "subsystem_vendor", 4, vendor },
		    { "subsystem_device", 4, 0x2212 }, { "class", 6, 0x30000 } };

	for (size_t i = 0; i < OAT_COUNT(ids); i++) {
		if (!sim_write_text(sim_path("/sys/" DEVICES "/%s/%s", address, ids[i].name).text, "0x%0*x\n",
				    ids[i].digits, ids[i].value))
			return false;
	}
	return sim_write_text(sim_path("/sys/" DEVICES "/%s/uevent", address).text,
			      "DRIVER=%s\nPCI_CLASS=30000\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n", driver, vendor,
			      gpu->pci_id, address) &&
	       make_link(sim_path("/sys/" DEVICES "/%s/subsystem", address), sim_path("../../../bus/pci")) &&
	       make_link(sim_path("/sys/" DEVICES "/%s/driver", address),
			 sim_path("../../../bus/pci/drivers/%s", driver)) &&
	       make_link(sim_path("/sys/bus/pci/devices/%s", address), sim_path("../../../" DEVICES "/%s", address)) &&
	       make_folder(sim_path("/sys/bus/pci/drivers/%s", driver)) &&
	       make_folder(sim_path("/sys/module/%s", driver));
}

static bool add_frequencies(const struct sim_gpu *gpu)
{
	const struct {
		const char *i915, *xe;
		unsigned mhz;
	} files[] = { { "min", "min", gpu->min_mhz }, { "max", "max", gpu->max_mhz }, { "act", "act", gpu->max_mhz },
		      { "cur", "cur", gpu->max_mhz }, { "RP0", "rp0", gpu->max_mhz }, { "RP1", "rpe", gpu->min_mhz },
		      { "RPn", "rpn", gpu->min_mhz } };
	unsigned card = sim_index_of(gpu),
		 gts = sim->kernel >= SIM_HAS_GT_SYSFS ? sim_gt_count(sim_platform_of(gpu)) : 0;
	bool done = true;

	for (size_t i = 0; i < OAT_COUNT(files); i++) {
		if (gpu->driver == SIM_I915)
			done = done &&
			       sim_write_text(
				       sim_path("/sys/class/drm/card%u/gt_%s_freq_mhz", card, files[i].i915).text,
				       "%u\n", files[i].mhz);
		for (unsigned gt = 0; gt < gts; gt++) {
			struct sim_path path =
				gpu->driver == SIM_I915
					? sim_path("/sys/class/drm/card%u/gt/gt%u/rps_%s_freq_mhz", card, gt,
						   files[i].i915)
					: sim_path("/sys/class/drm/card%u/device/tile0/gt%u/freq0/%s_freq", card, gt,
						   files[i].xe);

			done = done && sim_write_text(path.text, "%u\n", files[i].mhz);
		}
	}
	return done;
}

static bool add_gpu(const struct sim_gpu *gpu, const struct sim_machine *machine)
{
	unsigned card = sim_index_of(gpu);
	bool done = add_pci_device(gpu) && add_node(gpu, "card", card) &&
		    add_node(gpu, "renderD", SIM_FIRST_RENDER_MINOR + card);

	if (gpu->driver == SIM_I915)
		done = done &&
		       sim_write_text(sim_path("/proc/sys/dev/i915/perf_stream_paranoid").text, "%" PRIu64 "\n",
				      machine->paranoid) &&
		       sim_write_text(sim_path("/proc/sys/dev/i915/oa_max_sample_rate").text, "%" PRIu64 "\n",
				      machine->max_sample_rate);
	if (gpu->driver == SIM_XE && sim->kernel >= SIM_HAS_XE_OA)
		done = done && sim_write_text(sim_path("/proc/sys/dev/xe/observation_paranoid").text, "%" PRIu64 "\n",
					      machine->paranoid);
	for (unsigned unit = 0; unit < gpu->unit_count; unit++)
		done = done && make_folder(sim_path("/sys/class/drm/card%u/metrics", card)) &&
		       make_special(sim_stream_path(gpu, unit), SIM_STREAM, gpu, unit);
	if (sim_has_stalls(gpu))
		done = done && make_special(sim_stream_path(gpu, SIM_STALL_UNIT), SIM_STALL_STREAM, gpu, 0);
	return done && (gpu->driver == SIM_FOREIGN || add_frequencies(gpu));
}

/* The first client has duplicated its descriptor, so it shows twice. */
static bool add_client(const struct sim_gpu *gpu, unsigned client)
{
	const char *name = sim_scenarios[sim->scenario].clients[client].name;
	struct sim_path node = sim_path("/dev/dri/renderD%u", SIM_FIRST_RENDER_MINOR + sim_index_of(gpu));
	unsigned pid = SIM_FIRST_PID + client;
	bool done =
		sim_write_text(sim_path("/proc/%u/comm", pid).text, "%s\n", name) &&
		sim_write_file(sim_path("/proc/%u/cmdline", pid).text, name, strlen(name) + 1) &&
		sim_write_text(sim_path("/proc/%u/status", pid).text,
			       "Name:\t%s\nState:\tS (sleeping)\nTgid:\t%u\nPid:\t%u\nPPid:\t1\n", name, pid, pid) &&
		sim_write_text(sim_path("/proc/%u/stat", pid).text,
			       "%u (%s) S 1 %u %u 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 1 0 %u 0 0 0 0 0 0 0 0 0 0 0 0 0 0 "
			       "0 17 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
			       pid, name, pid, pid, 100 + client) &&
		sim_write_text(sim_path("/proc/%u/fdinfo/0", pid).text,
			       "pos:\t0\nflags:\t0100000\nmnt_id:\t26\nino:\t5\n") &&
		make_link(sim_path("/proc/%u/fd/0", pid), sim_path("/dev/null"));

	for (unsigned fd = 3; fd <= (client ? 3U : 4U); fd++)
		done = done && !symlink(node.text, sim_path("/proc/%u/fd/%u", pid, fd).text) &&
		       make_special(sim_path("/proc/%u/fdinfo/%u", pid, fd), SIM_FDINFO, gpu, client);
	return done;
}

bool sim_build_tree(const struct sim_machine *machine)
{
	bool done = make_folder(sim_path("/tmp")) &&
		    sim_write_text(sim_path("/sys/class/drm/version").text, "drm 1.1.0 20060810\n");

	for (size_t i = 0; i < sim->gpu_count; i++)
		done = done && add_gpu(&sim->gpus[i], machine);
	for (unsigned client = 0; client < sim_client_count(); client++)
		done = done && add_client(&sim->gpus[sim->main_gpu], client);
	return done;
}
