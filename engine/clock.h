/* Between CPU time and a stream's timeline, by linear interpolation between correlations. */
#ifndef ENGINE_CLOCK_H
#define ENGINE_CLOCK_H

#include "engine/events.h"

struct oat_clock {
	const struct oat_stream *stream;
	struct oat_correlation *points; /* the caller's */
	size_t count;
};

/* Drops the correlations on which either clock fails to advance, so that later times never map to earlier ones. */
struct oat_clock oat_clock_of(const struct oat_stream *stream, struct oat_correlation *correlations, size_t count);

/* These need at least one point. Outside the points, the clocks run at their nominal rates. */
uint64_t oat_clock_ticks(const struct oat_clock *clock, uint64_t cpu_ns);
uint64_t oat_clock_cpu_ns(const struct oat_clock *clock, uint64_t ticks);

#endif
