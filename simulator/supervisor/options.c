/* The names and values of --machine and --fault. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "simulator/kernel/device.h"
#include "simulator/supervisor/supervisor.h"

enum oatrace_status sim_choose(const char *what, const char *name, const void *rows, size_t count, size_t size,
			       unsigned *index, struct oatrace_error *err)
{
	struct oat_buffer names = { 0 };

	for (unsigned i = 0; i < count; i++) {
		const char *known = *(const char *const *)((const char *)rows + i * size);

		if (!strcasecmp(name, known)) {
			*index = i;
			oat_buffer_free(&names);
			return OATRACE_OK;
		}
		oat_buffer_printf(&names, "%s%s", i ? ", " : "", known);
	}
	oat_describe_error(err, OATRACE_ERR_ARGUMENT, "there is no %s '%.100s'; choose from %s", what, name,
			   oat_buffer_string(&names));
	oat_buffer_free(&names);
	return OATRACE_ERR_ARGUMENT;
}

static bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return *text >= '0' && *text <= '9' && !*end && !errno && *out >= min && *out <= max;
}

static bool parse_errno(const char *text, int *error)
{
	uint64_t number;

	for (*error = 1; *error <= EHWPOISON; ++*error) {
		if (strerrorname_np(*error) && !strcasecmp(text, strerrorname_np(*error)))
			return true;
	}
	if (!parse_number(text, 1, 4095, &number))
		return false;
	*error = (int)number;
	return true;
}

static bool parse_kernel(const char *text)
{
	char *end;
	unsigned long major = strtoul(text, &end, 10), minor = *end == '.' ? strtoul(end + 1, &end, 10) : 100;

	sim->kernel = (unsigned)(major * 100 + minor);
	return !*end && major < 100 && minor < 100 && sim->kernel >= 414;
}

static bool parse_drift(const char *text)
{
	char *end;
	double ppm = strtod(text, &end);

	if (end == text || (*end && strcasecmp(end, "ppm")) || !(fabs(ppm) <= 100000))
		return false;
	sim->drift_ppb = llround(ppm * 1000);
	return true;
}

enum condition {
	UNPRIVILEGED,
	PERFMON,
	PARANOID,
	MAX_SAMPLE_RATE,
	BUSY,
	NO_OA,
	NO_EU_STALL,
	NO_GPU,
	FOREIGN_GPU,
	SECOND_GPU,
	PCI_ID,
	REVISION,
	CORES,
	KERNEL,
	PERF_REVISION,
	DRIFT,
	TIMESTAMP,
	OPEN_ERROR,
	CONFIG_ERROR,
};

static const struct {
	const char *name;
	const char *needs; /* NULL if it takes no value */
	const char *fallback;
} conditions[] = {
	[UNPRIVILEGED] = { "unprivileged", NULL, NULL },
	[PERFMON] = { "perfmon", NULL, NULL },
	[PARANOID] = { "paranoid", "0 or 1", NULL },
	[MAX_SAMPLE_RATE] = { "max-sample-rate", "a rate in Hz", NULL },
	[BUSY] = { "busy", "an OA unit from 0 to 3", "0" },
	[NO_OA] = { "no-oa", NULL, NULL },
	[NO_EU_STALL] = { "no-eu-stall", NULL, NULL },
	[NO_GPU] = { "no-gpu", NULL, NULL },
	[FOREIGN_GPU] = { "foreign-gpu", NULL, NULL },
	[SECOND_GPU] = { "second-gpu", "a platform", "bmg" },
	[PCI_ID] = { "pci-id", "an id such as 0x9a49", NULL },
	[REVISION] = { "revision", "a number up to 255", NULL },
	[CORES] = { "cores", "a mask such as 0xff00", NULL },
	[KERNEL] = { "kernel", "a version such as 6.1, from 4.14 on", NULL },
	[PERF_REVISION] = { "perf-revision", "a number from 1 to 7", NULL },
	[DRIFT] = { "drift", "parts per million, such as 50 or -50", NULL },
	[TIMESTAMP] = { "timestamp", "a number of OA ticks below 2^56", NULL },
	[OPEN_ERROR] = { "open-error", "an errno such as EINVAL", NULL },
	[CONFIG_ERROR] = { "config-error", "an errno such as EINVAL", NULL },
};

static bool apply(enum condition condition, const char *value, struct sim_machine *machine)
{
	uint64_t number = 0;
	unsigned index = 0;
	bool valid = true;

	switch (condition) {
	case UNPRIVILEGED:
	case PERFMON:
		sim->capabilities = condition == PERFMON ? SIM_CAP_PERFMON : 0;
		return true;
	case PARANOID:
		return parse_number(value, 0, 1, &machine->paranoid);
	case MAX_SAMPLE_RATE:
		return parse_number(value, 0, INT32_MAX, &machine->max_sample_rate);
	case BUSY:
		valid = parse_number(value, 0, SIM_MAX_UNITS - 1, &number);
		machine->busy_units |= valid ? 1U << number : 0;
		return valid;
	case NO_OA:
		return machine->no_oa = true;
	case NO_EU_STALL:
		return sim->withholds_stalls = true;
	case NO_GPU:
		return machine->no_gpu = true;
	case FOREIGN_GPU:
		return machine->foreign_first = true;
	case SECOND_GPU:
		valid = SIM_CHOOSE("platform", value, sim_platforms, sim_platform_count, &index, NULL) == OATRACE_OK;
		machine->second = &sim_platforms[index];
		return valid;
	case PCI_ID:
		return parse_number(value, 0, UINT16_MAX, &machine->pci_id);
	case REVISION:
		return parse_number(value, 0, UINT8_MAX, &machine->revision);
	case CORES:
		return parse_number(value, 1, SIM_NEVER - 1, &machine->core_mask);
	case KERNEL:
		return parse_kernel(value);
	case PERF_REVISION:
		valid = parse_number(value, 1, 7, &number);
		sim->perf_revision = (unsigned)number;
		return valid;
	case DRIFT:
		return parse_drift(value);
	case TIMESTAMP:
		return parse_number(value, 0, oat_mask(56), &sim->first_timestamp);
	case OPEN_ERROR:
	case CONFIG_ERROR:
		return parse_errno(value, condition == OPEN_ERROR ? &sim->open_error : &sim->config_error);
	}
	return false;
}

/* Ends `text` at the first `separator`, and gives what followed it, or NULL. */
static char *split(char *text, char separator)
{
	char *rest = strchr(text, separator);

	if (rest)
		*rest++ = '\0';
	return rest;
}

enum oatrace_status sim_parse_condition(const char *text, struct sim_machine *machine, struct oatrace_error *err)
{
	char name[256];
	unsigned index;

	snprintf(name, sizeof name, "%s", text);

	const char *value = split(name, '=');

	OAT_TRY(SIM_CHOOSE("machine condition", name, conditions, OAT_COUNT(conditions), &index, err));

	const char *needs = conditions[index].needs;

	if (value && !needs)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "--machine %s takes no value", name);
	value = value ? value : conditions[index].fallback;
	if (!apply(index, value ? value : "", machine))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "--machine %s=VALUE needs %s", name, needs);
	return OATRACE_OK;
}

enum oatrace_status sim_parse_fault(const char *text, struct oatrace_error *err)
{
	static const struct {
		const char *name;
		bool lasts;
		uint64_t duration_ns;
	} kinds[] = {
		[SIM_REPORT_LOST] = { "report-lost", true, 0 },
		[SIM_BUFFER_LOST] = { "buffer-lost", true, OAT_NS_PER_S / 10 },
		[SIM_COUNTER_OVERFLOW] = { "counter-overflow", false, 0 },
		[SIM_BACKWARDS] = { "backwards", true, 0 },
		[SIM_UNPLUG] = { "unplug", false, 0 },
		[SIM_WEDGE] = { "wedge", false, 0 },
		[SIM_SUSPEND] = { "suspend", true, 60 * OAT_NS_PER_S },
		[SIM_STOPPED_CLOCK] = { "stopped-clock", false, 0 },
		[SIM_STALL_OVERFLOW] = { "stall-overflow", true, 0 },
		[SIM_GT_RESET] = { "gt-reset", false, 0 },
	};
	const uint64_t longest = 30 * 24 * OAT_NS_PER_S * 3600;
	char name[256];
	unsigned kind;

	snprintf(name, sizeof name, "%s", text);

	const char *duration = split(name, '+'), *at = split(name, '@');

	OAT_TRY(SIM_CHOOSE("fault", name, kinds, OAT_COUNT(kinds), &kind, err));

	struct sim_fault fault = { kind, 0, kinds[kind].duration_ns, false };

	if (duration && !kinds[kind].lasts)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the fault %s takes no duration; write %s@TIME", name, name);
	if ((at && oatrace_parse_time(at, &fault.at_ns, err)) ||
	    (duration && oatrace_parse_time(duration, &fault.duration_ns, err))) {
		oat_error_at(err, "--fault %s", name);
		return OATRACE_ERR_ARGUMENT;
	}
	if (sim->fault_count == SIM_MAX_FAULTS || fault.at_ns > longest || fault.duration_ns > longest)
		return oat_fail(err, OATRACE_ERR_LIMIT, "give at most %d faults, with times of at most 720h",
				SIM_MAX_FAULTS);

	size_t slot = sim->fault_count++;

	for (; slot > 0 && sim->faults[slot - 1].at_ns > fault.at_ns; slot--)
		sim->faults[slot] = sim->faults[slot - 1];
	sim->faults[slot] = fault;
	return OATRACE_OK;
}
