#include "engine/clock.h"

struct oat_clock oat_clock_of(const struct oat_stream *stream, struct oat_correlation *correlations, size_t count)
{
	struct oat_clock clock = { stream, correlations, 0 };

	for (size_t i = 0; i < count; i++) {
		const struct oat_correlation *latest = &correlations[clock.count ? clock.count - 1 : 0];

		if (!clock.count || (correlations[i].cpu_ns > latest->cpu_ns && correlations[i].ticks > latest->ticks))
			correlations[clock.count++] = correlations[i];
	}
	return clock;
}

static uint64_t reading(const struct oat_correlation *point, bool in_ticks)
{
	return in_ticks ? point->ticks : point->cpu_ns;
}

static uint64_t translate(const struct oat_clock *clock, uint64_t time, bool from_ticks)
{
	uint64_t from_rate = from_ticks ? clock->stream->oa_hz : OAT_NS_PER_S;
	uint64_t to_rate = from_ticks ? OAT_NS_PER_S : clock->stream->oa_hz;
	size_t at = 0;

	for (size_t end = clock->count; end - at > 1;) {
		size_t middle = at + (end - at) / 2;

		*(reading(&clock->points[middle], from_ticks) <= time ? &at : &end) = middle;
	}
	uint64_t from = reading(&clock->points[at], from_ticks), to = reading(&clock->points[at], !from_ticks);

	if (time < from)
		return to - OAT_MIN(to, oat_scale_up(from - time, to_rate, from_rate));
	if (at + 1 < clock->count) {
		from_rate = reading(&clock->points[at + 1], from_ticks) - from;
		to_rate = reading(&clock->points[at + 1], !from_ticks) - to;
	}
	return to + OAT_MIN(UINT64_MAX - to, oat_scale(time - from, to_rate, from_rate));
}

uint64_t oat_clock_ticks(const struct oat_clock *clock, uint64_t cpu_ns)
{
	return translate(clock, cpu_ns, false);
}

uint64_t oat_clock_cpu_ns(const struct oat_clock *clock, uint64_t ticks)
{
	return translate(clock, ticks, true);
}
