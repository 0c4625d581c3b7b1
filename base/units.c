/* Times and sizes, as people type and read them. */
#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/base.h"

struct unit {
	const char *name;
	uint64_t scale;
};

static const struct unit time_units[] = {
	{ "ns", 1 },
	{ "us", 1000 },
	{ "\xc2\xb5s", 1000 },
	{ "ms", 1000000 },
	{ "s", OAT_NS_PER_S },
	{ "sec", OAT_NS_PER_S },
	{ "m", 60 * OAT_NS_PER_S },
	{ "min", 60 * OAT_NS_PER_S },
	{ "h", 3600 * OAT_NS_PER_S },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "", 1 },	    { "B", 1 },	       { "K", 1 << 10 },   { "KB", 1 << 10 },
	{ "KiB", 1 << 10 }, { "M", 1 << 20 },  { "MB", 1 << 20 },  { "MiB", 1 << 20 },
	{ "G", 1 << 30 },   { "GB", 1 << 30 }, { "GiB", 1 << 30 }, { 0 },
};

/* Exact and independent of the locale, which strtod() is not. */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t *out)
{
	uint64_t digits = 0, divisor = 1;
	bool point = false, any = false;

	for (text += strspn(text, " "); isdigit((uint8_t)*text) || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		if (point && OAT_MAX(digits, divisor) >= UINT64_MAX / 10)
			continue;
		if (digits >= UINT64_MAX / 10)
			return false;
		digits = digits * 10 + (uint64_t)(*text - '0');
		divisor *= point ? 10 : 1;
		any = true;
	}
	text += strspn(text, " ");
	while (units->name && strcasecmp(text, units->name))
		units++;
	*out = oat_scale(digits, units->scale, divisor);
	return any && *out <= INT64_MAX && (units->name || (!digits && !*text));
}

enum oatrace_status oatrace_parse_time(const char *text, uint64_t *ns, struct oatrace_error *err)
{
	if (parse_quantity(text, time_units, ns))
		return OATRACE_OK;
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "'%s' is not a time; give a number and a unit, such as 50us or 1.5s",
			text);
}

enum oatrace_status oatrace_parse_size(const char *text, uint64_t *bytes, struct oatrace_error *err)
{
	if (parse_quantity(text, size_units, bytes))
		return OATRACE_OK;
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "'%s' is not a size; give a number and a unit, such as 512K or 64M",
			text);
}

/* Four significant digits in the largest unit that fits, without trailing zeros. */
static struct oatrace_phrase phrase_of(uint64_t value, uint64_t step, const char *const units[4])
{
	struct oatrace_phrase phrase;
	uint64_t scale = 1, fraction = 1;
	int decimals = 0;
	size_t unit = 0;

	for (; unit < 3 && value / scale >= step; unit++)
		scale *= step;
	for (; value / scale * fraction < 1000 && decimals < 3; decimals++)
		fraction *= 10;
	uint64_t rounded = (oat_scale(value, 2 * fraction, scale) + 1) / 2;

	for (; decimals && rounded % 10 == 0; decimals--) {
		rounded /= 10;
		fraction /= 10;
	}
	snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 "%s%.*u %s", rounded / fraction, decimals ? "." : "",
		 decimals & 3, (unsigned)(rounded % fraction), units[unit]);
	return phrase;
}

struct oatrace_phrase oatrace_time_phrase(uint64_t ns)
{
	return phrase_of(ns, 1000, (const char *const[]){ ns ? "ns" : "s", "us", "ms", "s" });
}

struct oatrace_phrase oatrace_size_phrase(uint64_t bytes)
{
	return phrase_of(bytes, 1024, (const char *const[]){ "B", "KiB", "MiB", "GiB" });
}
