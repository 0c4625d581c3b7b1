#include "recorder/stall_device.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "recorder/system.h"
#include "recorder/xe_abi.h"
#include "recorder/xe_query.h"

enum { MOST_GTS = 16, LARGEST_CORE_BUFFER = 16 << 20 };

static enum oatrace_status open_gpu(struct oat_gpu *gpu, const struct oatrace_record_options *options,
				    struct oatrace_error *err)
{
	struct oatrace_error cause;
	enum oatrace_status status = oat_gpu_open(gpu, options->platform, &cause);
	bool lacks_only_oa = status == OATRACE_ERR_UNSUPPORTED && gpu->has_stalls;

	if (gpu->stall_blocker)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "cannot record EU stalls on %s (%s): %s",
				gpu->device.name, gpu->device.pci_address, gpu->stall_blocker);
	if (status == OATRACE_OK || (lacks_only_oa && options->stalls == OATRACE_STALLS_ALONE))
		return OATRACE_OK;
	return oat_fail(err, status, "%s%s", cause.message, lacks_only_oa ? "; --eu-stall-only does without" : "");
}

enum oatrace_status oat_stall_gpus_choose(struct oat_arena *arena, const struct oatrace_record_options *options,
					  oat_gpus *gpus, struct oatrace_error *err)
{
	struct oatrace_error failure = { OATRACE_OK, "" }, cause;

	OAT_TRY(oat_gpus_find(arena, options->devices, gpus, err));
	for (size_t i = 0; options->devices && i < gpus->count; i++)
		OAT_TRY(open_gpu(gpus->items[i], options, err));
	if (options->devices)
		return OATRACE_OK;
	for (struct oat_gpu **gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
		if (open_gpu(*gpu, options, &cause) == OATRACE_OK) {
			*gpus->items = *gpu;
			gpus->count = 1;
			return OATRACE_OK;
		}
		/* A GPU that was opened says more than one of another vendor. */
		failure = !failure.status || (*gpu)->fd >= 0 ? cause : failure;
		oat_close(&(*gpu)->fd);
	}
	if (failure.status)
		return oat_fail(err, failure.status, "%s", failure.message);
	oat_gpus_close(gpus);
	return oat_gpus_choose(arena, NULL, options->platform, gpus, err);
}

/* The default is the middle one, as it is in the kernel. */
static enum oatrace_status choose_rate(const struct xe_stall_abilities *abilities, uint32_t wanted, uint32_t *cycles,
				       struct oatrace_error *err)
{
	char list[24 * XE_MOST_STALL_RATES] = "";

	*cycles = wanted ?: (uint32_t)abilities->rates[abilities->rate_count / 2];
	for (size_t i = 0; i < abilities->rate_count; i++) {
		if (abilities->rates[i] == *cycles)
			return OATRACE_OK;
		snprintf(list + strlen(list), sizeof list - strlen(list), "%s%" PRIu64, i ? ", " : "",
			 abilities->rates[i]);
	}
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "this GPU cannot sample stalls every %u cycles; choose from %s",
			*cycles, list);
}

enum oatrace_status oat_stall_ports_find(const struct oat_gpu *gpu, uint32_t device,
					 const struct oatrace_record_options *options, oat_stall_ports *ports,
					 struct oatrace_error *err)
{
	struct xe_stall_abilities abilities = { 0 };
	struct oat_xe_reply stalls, gts = { 0 };
	struct xe_gt gt;
	int code = oat_xe_query(gpu, XE_QUERY_EU_STALL, &stalls) ?: oat_xe_query(gpu, XE_QUERY_GT_LIST, &gts);

	if (!code)
		memcpy(&abilities, stalls.bytes, OAT_MIN(stalls.size, sizeof abilities));
	struct oat_stall_port port = { gpu, { .device = device }, (size_t)abilities.core_bytes, -1 };
	char list[8 * MOST_GTS] = "";
	size_t before = ports->count;

	if (code)
		return oat_gpu_fail(gpu, code, "ask about EU stalls", err);
	if (abilities.record_size != OAT_STALL_SIZE || abilities.core_bytes < OAT_STALL_SIZE ||
	    abilities.core_bytes > LARGEST_CORE_BUFFER || !abilities.rate_count ||
	    abilities.rate_count > XE_MOST_STALL_RATES)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"the EU stalls of %s are of a kind that this version does not know; upgrade oatrace",
				gpu->device.pci_address);
	OAT_TRY(choose_rate(&abilities, options->stall_cycles, &port.stream.cycles, err));
	for (size_t i = 0; i < MOST_GTS && oat_xe_list_entry(&gts, i, &gt, sizeof gt); i++) {
		if (gt.type != XE_GT_MAIN)
			continue;
		snprintf(list + strlen(list), sizeof list - strlen(list), "%s%u", *list ? ", " : "", gt.id);

		/* The kernel's version counts, whatever --platform says. Ponte Vecchio tells none. */
		port.stream.layout = *oat_stall_layout_of(gt.version_major * 100u + gt.version_minor);
		port.stream.gt = gt.id;
		if ((!options->has_stall_gt || options->stall_gt == gt.id) && !OAT_PUSH(*ports, port))
			return oat_no_memory(err);
	}
	if (ports->count == before)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "%s has no GT %u with EUs; choose from %s",
				gpu->device.pci_address, options->stall_gt, list);
	return OATRACE_OK;
}

enum oatrace_status oat_stall_port_open(struct oat_stall_port *port, struct oatrace_error *err)
{
	struct xe_property rate = { .property = XE_STALL_RATE, .value = port->stream.cycles };
	struct xe_property gt = { .next = (uintptr_t)&rate, .property = XE_STALL_GT, .value = port->stream.gt };
	struct xe_observation request = { .type = XE_OBSERVE_EU_STALL,
					  .operation = XE_OPEN_STREAM,
					  .parameter = (uintptr_t)&gt };
	int code = oat_ioctl(port->gpu->fd, XE_IOCTL_OBSERVATION, &request, &port->fd);

	if (code == EBUSY)
		return oat_fail(err, OATRACE_ERR_BUSY,
				"the EU stalls of GT %u of %s are already being sampled, and it takes one stream at a "
				"time; stop the other recorder or profiler",
				port->stream.gt, port->gpu->device.pci_address);
	if (!code && fcntl(port->fd, F_SETFD, FD_CLOEXEC) | fcntl(port->fd, F_SETFL, O_NONBLOCK))
		code = errno;
	return code ? oat_gpu_fail(port->gpu, code, "open an EU-stall stream", err) : OATRACE_OK;
}

int oat_stall_port_start(const struct oat_stall_port *port)
{
	return oat_ioctl(port->fd, XE_STREAM_DISABLE, NULL, NULL) ?: oat_ioctl(port->fd, XE_STREAM_ENABLE, NULL, NULL);
}

int oat_stall_port_check(const struct oat_stall_port *port)
{
	return oat_ioctl(port->gpu->fd, XE_IOCTL_QUERY, &(struct xe_query){ .query = XE_QUERY_GT_LIST }, NULL);
}
