/* What is recorded beside the reports. CPU times are BOOTTIME, except in a recording imported from IGT. */
#ifndef ENGINE_EVENTS_H
#define ENGINE_EVENTS_H

#include "engine/model.h"

/* The CPU's and the GPU's clocks, read together. */
struct oat_correlation {
	uint64_t cpu_ns;
	uint64_t realtime_ns, monotonic_ns, monotonic_raw_ns; /* at the same moment; 0 if unknown */
	uint64_t cs_ticks;				      /* the engine timestamp as the kernel gave it */
	uint64_t ticks; /* that moment on the stream's timeline, which the engine fills in */
};

enum oat_marker_kind { OAT_MARK_POINT, OAT_MARK_BEGIN, OAT_MARK_END };

/* An end closes the latest open begin of its name: one from the same thread if there is one. */
struct oat_marker {
	uint64_t cpu_ns;
	enum oat_marker_kind kind;
	uint32_t pid, thread;
	const char *name;
};

/* Numbered as both kernels number them. */
enum oat_engine_class { OAT_RENDER, OAT_COPY, OAT_VIDEO, OAT_VIDEO_ENHANCE, OAT_COMPUTE, OAT_ENGINE_CLASSES };

/* One DRM client's running totals, as its fdinfo gives them. */
struct oat_client {
	uint32_t device, pid;
	uint64_t id;
	const char *name;
	uint64_t busy[OAT_ENGINE_CLASSES];  /* ns on i915, cycles on xe */
	uint64_t total[OAT_ENGINE_CLASSES]; /* the cycles that have passed on xe; 0 on i915 */
};

#define OAT_PROCESS_SAMPLE_NS (OAT_NS_PER_S / 10) /* between two samples */

/* Every client that had ever been busy at that moment. */
struct oat_process_sample {
	uint64_t cpu_ns;
	const struct oat_client *clients;
	size_t client_count;
};

#endif
