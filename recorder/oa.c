#include "recorder/oa.h"

#include <errno.h>
#include <i915_drm.h>
#include <inttypes.h>

#include "recorder/system.h"

/* Two periods fit well within the longest interval, so that a single lost report can still be bridged. */
uint32_t oat_safe_exponent(const struct oat_unit *unit, const struct oat_stream *stream, uint64_t wanted_ns)
{
	uint32_t exponent = OAT_MIN_EXPONENT;

	while (exponent < OAT_MAX_EXPONENT && oat_exponent_ns(unit, exponent + 1) <= wanted_ns &&
	       oat_exponent_ticks(exponent + 1) <= stream->longest_interval / 5 * 2)
		exponent++;
	return exponent;
}

static bool read_sysctl(const char *name, uint64_t *value)
{
	char path[64];

	snprintf(path, sizeof path, "%s", name);
	for (char *dot = path; (dot = strchr(dot, '.'));)
		*dot = '/';
	return oat_read_number(value, "/proc/sys/%s", path);
}

/* The rate cap and the paranoid switch give the same errno, and the kernel looks at the cap first. */
static enum oatrace_status explain_refusal(const struct oat_oa *oa, struct oatrace_error *err)
{
	const struct oat_backend *backend = oa->gpu->backend;
	uint64_t period = oat_exponent_ns(oa->request.unit, oa->request.exponent), cap, paranoid = 0;
	uint64_t rate = OAT_NS_PER_S / OAT_MAX(period, UINT64_C(1));

	read_sysctl(backend->paranoid_sysctl, &paranoid);
	if (paranoid || !backend->rate_sysctl || !read_sysctl(backend->rate_sysctl, &cap) || rate <= cap)
		return oat_gpu_fail(oa->gpu, EACCES, "open an OA stream", err);
	return oat_fail(err, OATRACE_ERR_PERMISSION,
			"a period of %s is %" PRIu64
			" reports a second, and without CAP_PERFMON the kernel allows %" PRIu64
			"; choose a longer period, use sudo, or raise `sysctl %s`",
			oatrace_time_phrase(period).text, rate, cap, backend->rate_sysctl);
}

static enum oatrace_status explain(const struct oat_oa *oa, int code, struct oatrace_error *err)
{
	const struct oat_gpu *gpu = oa->gpu;
	const char *unit = oa->request.unit->name;

	if (code == EACCES)
		return explain_refusal(oa, err);
	if (code == EBUSY)
		return oat_fail(
			err, OATRACE_ERR_BUSY,
			"the %s OA unit of %s is busy: it takes one stream at a time, so stop the other recorder "
			"or profiler",
			unit, gpu->device.pci_address);
	if (code == ENOENT && oa->request.has_context)
		return oat_fail(err, OATRACE_ERR_ARGUMENT,
				"%s knows no context %u%s; give one that was made with the same descriptor",
				gpu->backend->name, oa->request.context,
				oa->request.sync_count ? ", or not one of the syncs" : "");
	if (code == EINVAL)
		return oat_fail(
			err, OATRACE_ERR_UNSUPPORTED,
			"%s refuses to record %s reports on the %s unit of %s: the GPU is no %s (see --platform), "
			"or the kernel is too old for it",
			gpu->backend->name, oat_layout_names(oa->request.layout)->name, unit, gpu->device.pci_address,
			gpu->platform->title);
	return oat_gpu_fail(gpu, code, "open an OA stream", err);
}

static enum oatrace_status get_config(struct oat_oa *oa, const struct oatrace_notes *notes, struct oatrace_error *err)
{
	if (!oa->is_foreign)
		return oat_config_load(oa->gpu, oa->set, notes, &oa->config, err);
	oa->config.id = oat_config_find(oa->gpu, oa->set->guid);
	return oa->config.id ? OATRACE_OK
			     : oat_fail(err, OATRACE_ERR_ARGUMENT, "the config %s has been removed from the kernel",
					oa->set->guid);
}

enum oatrace_status oat_oa_open(struct oat_oa *oa, const struct oatrace_notes *notes, struct oatrace_error *err)
{
	const struct oat_unit *unit = oa->request.unit;
	int code = EINVAL;

	if (unit->blocker)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "%s", unit->blocker);

	/* EINVAL may only mean that the owner of a config that we reuse has just removed it. */
	for (int try = 0; try < 2 && code == EINVAL; try++) {
		OAT_TRY(get_config(oa, notes, err));
		oa->request.config = oa->config.id;
		code = oa->gpu->backend->open(oa->gpu, &oa->request, &oa->fd);
		if (code) {
			oa->fd = -1;
			oat_config_release(oa->gpu, &oa->config);
		}
	}
	return code ? explain(oa, code, err) : OATRACE_OK;
}

/* xe gave its stream ioctls the same numbers. */
enum oatrace_status oat_oa_enable(const struct oat_oa *oa, struct oatrace_error *err)
{
	int code = oat_ioctl(oa->fd, I915_PERF_IOCTL_ENABLE, NULL, NULL);

	return code ? oat_gpu_fail(oa->gpu, code, "start an OA stream", err) : OATRACE_OK;
}

bool oat_oa_disable(const struct oat_oa *oa)
{
	return !oat_ioctl(oa->fd, I915_PERF_IOCTL_DISABLE, NULL, NULL);
}

void oat_oa_close(struct oat_oa *oa)
{
	oat_close(&oa->fd);
	oat_config_release(oa->gpu, &oa->config);
}

/* The other clocks are read between two readings of BOOTTIME, and carried back to the moment of the GPU's. */
int oat_oa_correlate(const struct oat_oa *oa, struct oat_correlation *correlation)
{
	uint64_t quickest = UINT64_MAX;

	*correlation = (struct oat_correlation){ 0 };
	int code =
		oa->gpu->backend->read_clock(oa->gpu, oa->request.unit, &correlation->cpu_ns, &correlation->cs_ticks);

	for (int try = 0; !code && try < 2; try++) {
		uint64_t before = oat_now(CLOCK_BOOTTIME);
		uint64_t monotonic = oat_now(CLOCK_MONOTONIC), realtime = oat_now(CLOCK_REALTIME);
		uint64_t raw = oat_now(CLOCK_MONOTONIC_RAW);
		uint64_t span = oat_now(CLOCK_BOOTTIME) - before, since = before + span / 2 - correlation->cpu_ns;

		if (span < quickest) {
			quickest = span;
			correlation->monotonic_ns = monotonic - since;
			correlation->realtime_ns = realtime - since;
			correlation->monotonic_raw_ns = raw - since;
		}
	}
	return code;
}
