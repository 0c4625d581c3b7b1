/* An OA stream of either driver, with the config behind it. */
#ifndef RECORDER_OA_H
#define RECORDER_OA_H

#include "recorder/config.h"

/* Early xe took exponent 0 to mean no timer. */
enum { OAT_MIN_EXPONENT = 1, OAT_MAX_EXPONENT = 31 };

/* Both kernels' defaults. */
enum { OAT_KERNEL_BUFFER = 16 << 20, OAT_KERNEL_POLL_NS = 5000000 };

struct oat_oa {
	const struct oat_gpu *gpu;
	const struct oat_metric_set *set;
	bool is_foreign; /* record whatever is loaded under the set's GUID */
	struct oat_oa_request request;
	struct oat_config config;
	int fd; /* -1 while closed */
};

static inline uint64_t oat_exponent_ticks(uint32_t exponent)
{
	return UINT64_C(2) << exponent;
}

static inline uint64_t oat_exponent_ns(const struct oat_unit *unit, uint32_t exponent)
{
	return oat_scale(oat_exponent_ticks(exponent), OAT_NS_PER_S, unit->oa_hz);
}

/* The longest period that is no longer than the one wanted and in which no counter can wrap; or else the shortest. */
uint32_t oat_safe_exponent(const struct oat_unit *unit, const struct oat_stream *stream, uint64_t wanted_ns);

/* Loads the config and opens the stream, disabled. A failure is explained, and leaves nothing behind. */
enum oatrace_status oat_oa_open(struct oat_oa *oa, const struct oatrace_notes *notes, struct oatrace_error *err);
enum oatrace_status oat_oa_enable(const struct oat_oa *oa, struct oatrace_error *err);
bool oat_oa_disable(const struct oat_oa *oa);
void oat_oa_close(struct oat_oa *oa); /* accepts one that is closed */

/* 0 or errno. */
int oat_oa_correlate(const struct oat_oa *oa, struct oat_correlation *correlation);

#endif
