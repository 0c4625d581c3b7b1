#include "recorder/gpu.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <xf86drm.h>

#include "base/text.h"
#include "recorder/system.h"

enum { INTEL = 0x8086 };

static const struct oat_backend *const backends[] = { &oat_i915_backend, &oat_xe_backend };

int oat_ioctl(int fd, unsigned long request, void *argument, int *result)
{
	int value = drmIoctl(fd, request, argument);

	if (result)
		*result = value;
	return value < 0 ? errno : 0;
}

bool oat_gpu_is_lost(int code)
{
	return code == ENODEV || code == ENXIO || code == ECANCELED;
}

enum oatrace_status oat_gpu_fail(const struct oat_gpu *gpu, int code, const char *action, struct oatrace_error *err)
{
	const char *address = gpu->device.pci_address;

	if (code == ENOMEM)
		return oat_fail(err, OATRACE_ERR_NOMEM, "cannot %s: out of memory", action);
	if (code == EACCES || code == EPERM)
		return oat_fail(
			err, OATRACE_ERR_PERMISSION,
			"no permission to %s: it takes CAP_PERFMON; use sudo, or `setcap cap_perfmon+ep` on the "
			"program, or allow every user with `sysctl %s=0`",
			action, gpu->backend->paranoid_sysctl);
	if (code == OAT_ENOTSUPP)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"%s offers no OA counters on %s: the GPU is older than Haswell, newer than the kernel, "
				"or a virtual function",
				gpu->backend->name, address);
	if (code == ECANCELED || code == EIO)
		return oat_fail(err, OATRACE_ERR_DEVICE,
				"the GPU at %s is wedged (cannot %s: %s); see dmesg, then rebind its driver or reboot",
				address, action, strerror(code));
	if (oat_gpu_is_lost(code))
		return oat_fail(err, OATRACE_ERR_DEVICE,
				"the GPU at %s has vanished (cannot %s: %s); it was unplugged or its driver unbound, "
				"see dmesg",
				address, action, strerror(code));
	return oat_fail(err, OATRACE_ERR_DEVICE, "cannot %s on %s: %s; see dmesg", action, address, strerror(code));
}

struct oat_unit *oat_gpu_add_unit(struct oat_gpu *gpu, const char *kind)
{
	size_t before = 0;

	for (size_t i = 0; i < gpu->unit_count; i++)
		before += !strncmp(gpu->units[i].name, kind, strlen(kind));
	const char *name = before ? oat_arena_printf(gpu->arena, "%s%zu", kind, before) : kind;

	if (!name || gpu->unit_count == OAT_MAX_UNITS)
		return NULL;
	gpu->units[gpu->unit_count] = (struct oat_unit){ .name = name, .id = (uint32_t)gpu->unit_count };
	return &gpu->units[gpu->unit_count++];
}

uint64_t oat_gpu_frequency(const struct oat_gpu *gpu, const char *file)
{
	uint64_t mhz = 0;

	oat_read_number(&mhz, "%s/%s", gpu->card, file);
	return mhz * 1000000;
}

const char *oat_gpu_stall_blocker(const struct oat_gpu *gpu, const char *kernel_limit)
{
	enum { PONTE_VECCHIO = 1260, XE2 = 2000 };

	return gpu->platform->version == PONTE_VECCHIO || gpu->platform->version >= XE2
		       ? kernel_limit
		       : "this GPU has no EU-stall sampling, which takes Ponte Vecchio, or Xe2 and later";
}

static void spell_address(const drmDevice *found, char address[16])
{
	const drmPciBusInfo *bus = found->businfo.pci;

	snprintf(address, 16, "%04x:%02x:%02x.%u", bus->domain, bus->bus, bus->dev, bus->func);
}

static int by_address(const void *a, const void *b)
{
	char first[16], second[16];

	spell_address(*(drmDevice *const *)a, first);
	spell_address(*(drmDevice *const *)b, second);
	return strcmp(first, second);
}

static bool is_named(const drmDevice *found, const char *name)
{
	struct stat wanted, node;
	char address[16];
	bool is_device = !stat(name, &wanted) && S_ISCHR(wanted.st_mode);

	spell_address(found, address);
	if (!strcasecmp(name, address) || (!found->businfo.pci->domain && !strcasecmp(name, address + 5)))
		return true;
	for (int kind = 0; kind < DRM_NODE_MAX; kind++) {
		const char *path = found->nodes[kind];

		if (found->available_nodes & 1 << kind &&
		    (!strcmp(name, basename(path)) ||
		     (is_device && !stat(path, &node) && node.st_rdev == wanted.st_rdev)))
			return true;
	}
	return false;
}

static enum oatrace_status add_gpu(struct oat_arena *arena, const drmDevice *found, oat_gpus *gpus,
				   struct oatrace_error *err)
{
	struct oat_gpu *gpu = OAT_NEW(arena, struct oat_gpu, 1);
	const drmPciDeviceInfo *pci = found->deviceinfo.pci;
	char address[16];

	spell_address(found, address);
	for (size_t i = 0; i < gpus->count; i++) {
		if (!strcmp(gpus->items[i]->device.pci_address, address))
			return OATRACE_OK;
	}
	if (!gpu)
		return oat_no_memory(err);
	int kind = found->available_nodes & 1 << DRM_NODE_RENDER ? DRM_NODE_RENDER : DRM_NODE_PRIMARY;

	gpu->arena = arena;
	gpu->fd = -1;
	gpu->node = oat_arena_text(arena, found->nodes[kind]);
	gpu->device.pci_address = oat_arena_text(arena, address);
	gpu->device.name = oat_arena_printf(arena, "GPU %04x:%04x", pci->vendor_id, pci->device_id);
	gpu->device.platform = "";
	gpu->vendor = pci->vendor_id;
	gpu->device.pci_id = pci->device_id;
	gpu->device.simulated = getenv("OATRACE_SIMULATED") != NULL;
	return gpu->node && gpu->device.pci_address && gpu->device.name && OAT_PUSH(*gpus, gpu) ? OATRACE_OK
												: oat_no_memory(err);
}

static enum oatrace_status add_named(struct oat_arena *arena, drmDevice *const *found, size_t count, const char *names,
				     oat_gpus *gpus, struct oatrace_error *err)
{
	size_t name_count;
	const char **list = oat_split_list(arena, names, &name_count);

	if (!list)
		return oat_no_memory(err);
	for (size_t n = 0; n < OAT_MAX(name_count, (size_t)1); n++) {
		const char *name = name_count ? list[n] : "";
		size_t i = 0;

		while (i < count && !is_named(found[i], name))
			i++;
		if (i == count)
			return oat_fail(
				err, OATRACE_ERR_ARGUMENT,
				"there is no GPU '%s'; give a node such as /dev/dri/renderD128 or a PCI address, "
				"as 'oatrace devices' lists them",
				name);
		OAT_TRY(add_gpu(arena, found[i], gpus, err));
	}
	return OATRACE_OK;
}

enum oatrace_status oat_gpus_find(struct oat_arena *arena, const char *names, oat_gpus *gpus, struct oatrace_error *err)
{
	drmDevice *all[OAT_MAX_DEVICES], *pci[OAT_MAX_DEVICES];
	int total = drmGetDevices2(0, all, OAT_MAX_DEVICES);
	enum oatrace_status status = OATRACE_OK;
	size_t count = 0;

	total = OAT_MIN(total, OAT_MAX_DEVICES);
	for (int i = 0; i < total; i++) {
		if (all[i]->bustype == DRM_BUS_PCI)
			pci[count++] = all[i];
	}
	qsort(pci, count, sizeof *pci, by_address);
	if (!count)
		status = oat_fail(
			err, OATRACE_ERR_UNSUPPORTED,
			"no GPU was found in /dev/dri; recording needs an Intel GPU with the i915 or xe driver "
			"(pass /dev/dri into a container), or try 'oatrace simulate -g tglgt2 -- oatrace ...'");
	else if (names)
		status = add_named(arena, pci, count, names, gpus, err);
	for (size_t i = 0; !names && i < count && status == OATRACE_OK; i++)
		status = add_gpu(arena, pci[i], gpus, err);
	if (total > 0)
		drmFreeDevices(all, total);
	return status;
}

enum oatrace_status oat_gpus_adopt(struct oat_arena *arena, int fd, oat_gpus *gpus, struct oatrace_error *err)
{
	drmDevice *found = NULL;
	enum oatrace_status status =
		!drmGetDevice2(fd, 0, &found) && found->bustype == DRM_BUS_PCI
			? add_gpu(arena, found, gpus, err)
			: oat_fail(err, OATRACE_ERR_ARGUMENT,
				   "descriptor %d is not that of a PCI GPU; open a node such as /dev/dri/renderD128",
				   fd);

	drmFreeDevice(&found);
	OAT_TRY(status);
	gpus->items[0]->is_adopted = true;
	gpus->items[0]->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return gpus->items[0]->fd >= 0
		       ? OATRACE_OK
		       : oat_fail(err, OATRACE_ERR_IO, "cannot duplicate descriptor %d: %s", fd, strerror(errno));
}

void oat_gpus_close(oat_gpus *gpus)
{
	for (size_t i = 0; i < gpus->count; i++)
		oat_close(&gpus->items[i]->fd);
	free(gpus->items);
	*gpus = (oat_gpus){ 0 };
}

static enum oatrace_status open_node(struct oat_gpu *gpu, struct oatrace_error *err)
{
	if (gpu->fd < 0)
		gpu->fd = open(gpu->node, O_RDWR | O_CLOEXEC);
	if (gpu->fd < 0 && (errno == EACCES || errno == EPERM))
		return oat_fail(err, OATRACE_ERR_PERMISSION,
				"no permission to open %s; join the group that owns it (usually 'render') or use sudo",
				gpu->node);
	drmVersion *version = gpu->fd < 0 ? NULL : drmGetVersion(gpu->fd);

	if (!version && errno == ECANCELED)
		return oat_gpu_fail(gpu, errno, "open it", err);
	if (!version)
		return oat_fail(err, OATRACE_ERR_DEVICE, "cannot open %s: %s; see dmesg", gpu->node, strerror(errno));
	gpu->driver_name = oat_arena_text(gpu->arena, version->name);
	drmFreeVersion(version);
	if (!gpu->driver_name)
		return oat_no_memory(err);
	for (size_t i = 0; i < OAT_COUNT(backends); i++) {
		if (!strcmp(gpu->driver_name, backends[i]->name))
			gpu->backend = backends[i];
	}
	if (!gpu->backend)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"%s is run by the driver %s; only i915 and xe have counters", gpu->device.pci_address,
				gpu->driver_name);
	gpu->device.driver = gpu->backend->driver;
	return OATRACE_OK;
}

/* Configs and frequencies hang off the card node's folder, whichever node is open. */
static enum oatrace_status find_card(struct oat_gpu *gpu, struct oatrace_error *err)
{
	struct stat node = { 0 };
	char path[64];

	fstat(gpu->fd, &node);
	snprintf(path, sizeof path, "/sys/dev/char/%u:%u/device/drm", major(node.st_rdev), minor(node.st_rdev));
	DIR *folder = opendir(path);
	const struct dirent *entry = NULL;

	if (!folder && errno == ENOMEM)
		return oat_no_memory(err);
	while (folder && (entry = readdir(folder)) && strncmp(entry->d_name, "card", 4))
		continue;
	if (entry)
		gpu->card = oat_arena_printf(gpu->arena, "%s/%s", path, entry->d_name);
	if (folder)
		closedir(folder);
	if (!entry)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "%s has no card in %s; is sysfs mounted?", gpu->node,
				path);
	return gpu->card ? OATRACE_OK : oat_no_memory(err);
}

enum oatrace_status oat_gpu_open(struct oat_gpu *gpu, const char *platform, struct oatrace_error *err)
{
	enum oat_layout_id layout = OAT_LAYOUT_NONE;
	uint64_t revision = 0;

	if (gpu->vendor != INTEL)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "%s is not an Intel GPU, and only those have OA counters",
				gpu->device.pci_address);
	OAT_TRY(open_node(gpu, err));
	OAT_TRY(find_card(gpu, err));
	oat_read_number(&revision, "%s/device/revision", gpu->card);
	gpu->device.revision = (uint32_t)revision;
	int code = gpu->backend->describe(gpu, &layout);

	if (code)
		return oat_gpu_fail(gpu, code, "query the GPU", err);
	OAT_TRY(oat_identify_device(gpu->arena, &gpu->device, platform, layout, &gpu->platform, err));
	if (platform && !(gpu->platform->drivers & gpu->backend->driver))
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s cannot be a %s, for which %s has no counters; check --platform",
				gpu->device.pci_address, gpu->platform->title, gpu->backend->name);
	return gpu->backend->find_units(gpu, err);
}

enum oatrace_status oat_gpus_choose(struct oat_arena *arena, const char *names, const char *platform, oat_gpus *gpus,
				    struct oatrace_error *err)
{
	struct oatrace_error first = { OATRACE_OK, "" }, cause;

	OAT_TRY(oat_gpus_find(arena, names, gpus, err));
	for (size_t i = 0; i < gpus->count; i++) {
		struct oat_gpu *gpu = gpus->items[i];

		if (names) {
			OAT_TRY(oat_gpu_open(gpu, platform, err));
		} else if (gpu->vendor != INTEL) {
			continue;
		} else if (oat_gpu_open(gpu, platform, &cause) == OATRACE_OK) {
			gpus->items[0] = gpu;
			gpus->count = 1;
			return OATRACE_OK;
		} else {
			first = first.status ? first : cause;
			oat_close(&gpu->fd);
		}
	}
	if (names)
		return OATRACE_OK;
	if (first.status)
		return oat_fail(err, first.status, "%s", first.message);
	return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
			"no Intel GPU was found; 'oatrace devices' lists what this machine has");
}
