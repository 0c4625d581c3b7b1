#include "analyzer/human.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

/* The last row is for counts. */
static const struct ladder {
	const char *unit;
	double factor; /* to the first rung */
	double step;
	const char *rungs[6];
} ladders[] = {
	{ "percent", 1, 1, { "%" } },
	{ "ns", 1, 1000, { " ns", " us", " ms", " s" } },
	{ "us", 1e3, 1000, { " ns", " us", " ms", " s" } },
	{ "hz", 1, 1000, { " Hz", " kHz", " MHz", " GHz" } },
	{ "mhz", 1e6, 1000, { " Hz", " kHz", " MHz", " GHz" } },
	{ "bytes", 1, 1024, { " B", " KiB", " MiB", " GiB", " TiB" } },
	{ "gbps", 1, 1, { " GB/s" } },
	{ "", 1, 1000, { "", " k", " M", " G", " T" } },
};

/* Four significant digits, or as many as three decimals give, without trailing zeros. */
struct oatrace_phrase oat_quantity(double value, const char *unit, bool per_second)
{
	const struct ladder *ladder = ladders;
	struct oatrace_phrase phrase = { "unknown" };
	uint64_t fraction = 1;
	int decimals = 0;

	while (*ladder->unit && strcmp(ladder->unit, unit ? unit : ""))
		ladder++;
	const char *const *rung = ladder->rungs;
	double size = fabs(value) * ladder->factor;

	for (; rung[1] && size >= ladder->step - 0.05; rung++)
		size /= ladder->step;
	if (!(size < 1e15))
		return isnan(size) ? phrase : (struct oatrace_phrase){ "huge" };
	for (; decimals < 3 && size * (double)fraction < 1000; decimals++)
		fraction *= 10;
	uint64_t rounded = (uint64_t)(size * (double)fraction + 0.5);

	for (; decimals && rounded % 10 == 0; decimals--) {
		rounded /= 10;
		fraction /= 10;
	}
	snprintf(phrase.text, sizeof phrase.text, "%s%" PRIu64 "%s%.*u%s%s", value < 0 && rounded ? "-" : "",
		 rounded / fraction, decimals ? "." : "", decimals & 3, (unsigned)(rounded % fraction), *rung,
		 per_second ? "/s" : "");
	return phrase;
}

bool oat_is_additive(const struct oatrace_column *column)
{
	static const char *const units[] = { "bytes",  "cycles", "events",  "messages", "ns",
					     "pixels", "texels", "threads", "ticks",	"us" };

	/* Haswell's cycles per thread are called cycles. */
	if (strstr(column->name, "PerThread"))
		return false;
	for (size_t i = 0; i < OAT_COUNT(units); i++) {
		if (oat_has_unit(column, units[i]))
			return true;
	}
	return false;
}

/* No character takes more columns than bytes, so bytes are what is counted. */
size_t oat_buffer_clipped(struct oat_buffer *buffer, const char *text, size_t most)
{
	size_t start = buffer->size, characters = oat_buffer_visible(buffer, text);

	if (buffer->failed || buffer->size - start <= most)
		return characters;
	while (buffer->size - start + 2 > most && characters) {
		while (((uint8_t)buffer->bytes[--buffer->size] & 0xc0) == 0x80)
			;
		characters--;
	}
	oat_buffer_text(buffer, "..");
	return characters + 2;
}
