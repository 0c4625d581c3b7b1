#include "analyzer/summary/verdict.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "analyzer/human.h"
#include "analyzer/summary/rules.h"
#include "engine/counters.h"

enum { FINDINGS = 12, MOST_READINGS = 1024, LONGEST_RETAKE_S = 10 };

static const char *const verdict_names[] = { "cannot tell",    "too short to classify",
					     "GPU underused",  "low occupancy",
					     "memory",	       "sampler",
					     "fixed function", "ALU" };

static const struct measure {
	const char *unit; /* that the counter must have; NULL for any count */
	const char *shown_in, *words;
} measures[] = {
	[OAT_CLOCKS] = { "cycles", NULL, "" },
	[OAT_OF_TIME] = { "percent", "percent", "" },
	[OAT_OF_BUSY_TIME] = { "percent", "percent", " of busy time" },
	[OAT_PER_KILOCLOCK] = { NULL, NULL, " per 1000 busy clocks" },
	[OAT_PER_EU_CLOCK] = { "bytes", "bytes", " per EU and busy clock" },
};

/* A counter that a probe can use, in that probe's measure. */
struct oat_reading {
	const struct oat_probe *probe;
	bool is_partner;
	const char *name;
	double value, threshold;
};

static const char *skip_digits(const char *text)
{
	return text + strspn(text, "0123456789");
}

static bool same_but_for_digits(const char *a, const char *b)
{
	while (*(a = skip_digits(a)) == *(b = skip_digits(b)) && *a) {
		a++;
		b++;
	}
	return *a == *b;
}

static bool same_digits(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strcspn(a, "0123456789");
		b += strcspn(b, "0123456789");
		if (*a != *b || !*a)
			return *a == *b;
	}
}

struct oat_request oat_judge_request(const struct oat_subject *subject, struct oat_kept *total)
{
	struct oat_request request = { subject->options, oat_kept_output(total) };

	request.options.counters = "all,raw";
	return request;
}

/* By its oldest name, whatever this generation calls it. */
static double role_value(const struct oat_kept *total, const char *name)
{
	double value = NAN;

	for (const char *const *spelling = oat_role_names(name); *spelling && isnan(value); spelling++)
		value = oat_kept_number(total, 0, *spelling);
	return value;
}

/* An instance of a unit may lack the watermark that the unit as a whole has. */
static double threshold_of(const struct oat_stream *stream, const char *name, const struct oat_probe *probe)
{
	const char *const names[] = { name, probe->counter };
	struct oat_counter counter;

	for (size_t i = 0; probe->relation == '>' && i < OAT_COUNT(names); i++) {
		if (oat_stream_counter(stream, names[i], &counter) && isdigit((uint8_t)*counter.high_watermark) &&
		    !*skip_digits(counter.high_watermark))
			return (double)strtoul(counter.high_watermark, NULL, 10);
	}
	return probe->threshold;
}

static bool add_reading(struct oat_judge *judge, struct oat_reading reading)
{
	if (!isfinite(reading.value) || judge->readings.count == MOST_READINGS)
		return true;
	reading.name = oat_arena_text(&judge->arena, reading.name);
	return reading.name && OAT_PUSH(judge->readings, reading);
}

static bool take_counter(struct oat_judge *judge, const struct oat_stream *stream, const struct oatrace_column *column,
			 double value, const double *divisors)
{
	const char *const *role = oat_role_names(column->name);
	const char *name = role ? *role : column->name;

	for (const struct oat_probe *probe = oat_probes; probe->finding; probe++) {
		const char *unit = measures[probe->measure].unit;
		bool is_partner = probe->partner && same_but_for_digits(name, probe->partner);

		if ((!is_partner && !same_but_for_digits(name, probe->counter)) ||
		    !(unit ? oat_has_unit(column, unit) : oat_is_additive(column)))
			continue;
		if (!add_reading(judge, (struct oat_reading){ probe, is_partner, column->name,
							      value / divisors[probe->measure],
							      threshold_of(stream, column->name, probe) }))
			return false;
	}
	return true;
}

/* Each pass is measured against its own busy time, since no two runs are alike. */
enum oatrace_status oat_judge_add(struct oat_judge *judge, const struct oat_subject *subject,
				  const struct oat_kept *total, struct oatrace_error *err)
{
	double seconds = oat_subject_seconds(subject, oat_kept_number(total, 0, "GPU_TIME"));
	double clocks = fmax(oat_kept_number(total, 0, "GpuCoreClocks"), oat_kept_number(total, 0, "GPU_CLOCK"));
	double busy = role_value(total, "GpuBusy"), share = isnan(busy) ? 1 : busy / 100;
	const double divisors[] = {
		[OAT_CLOCKS] = 1,
		[OAT_OF_TIME] = 1,
		[OAT_OF_BUSY_TIME] = share,
		[OAT_PER_KILOCLOCK] = clocks * share / 1000,
		[OAT_PER_EU_CLOCK] = clocks * share * oat_topology_eus(&subject->device->topology),
	};

	judge->seconds = judge->sets.count ? judge->seconds : seconds;
	if (!OAT_PUSH(judge->sets, &subject->stream->set))
		return oat_no_memory(err);
	judge->clock_stands |= seconds > 0 && clocks == 0;
	judge->lacks_meanings |= !*subject->stream->set.source;
	for (size_t i = 0; seconds > 0 && clocks != 0 && i < total->column_count; i++) {
		if (!total->columns[i].is_key && !take_counter(judge, subject->stream, &total->columns[i],
							       oat_kept_at(total, 0, (ptrdiff_t)i), divisors))
			return oat_no_memory(err);
	}
	return OATRACE_OK;
}

void oat_judge_free(struct oat_judge *judge)
{
	free(judge->readings.items);
	free(judge->sets.items);
	oat_arena_free(&judge->arena);
}

/* The reading that speaks most for a finding. */
struct witness {
	const struct oat_reading *reading, *partner;
	double value, weight; /* a weight above 1 establishes the finding */
};

struct trial {
	const struct oat_platform *platform; /* NULL if it is not known */
	struct witness witnesses[FINDINGS];
	unsigned found, refuted;
	struct oatrace_verdict *verdict;
};

/* Where several passes have a counter, the first speaks for it. */
static const struct oat_reading *first_like(const struct oat_judge *judge, const struct oat_reading *reading,
					    bool is_partner)
{
	for (size_t i = 0; i < judge->readings.count; i++) {
		const struct oat_reading *other = &judge->readings.items[i];

		if (other->probe == reading->probe && other->is_partner == is_partner &&
		    same_digits(other->name, reading->name))
			return other;
	}
	return NULL;
}

static void hear(struct trial *trial, const struct oat_judge *judge, const struct oat_reading *reading)
{
	const struct oat_probe *probe = reading->probe;
	struct witness witness = { reading, probe->partner ? first_like(judge, reading, true) : NULL, reading->value,
				   0 };
	struct witness *best = &trial->witnesses[__builtin_ctz(probe->finding)];

	if (first_like(judge, reading, false) != reading || (probe->partner && !witness.partner))
		return;
	if (witness.partner)
		witness.value += probe->combine == '+' ? witness.partner->value : -witness.partner->value;
	witness.weight =
		probe->relation == '>' ? witness.value / reading->threshold : reading->threshold / witness.value;
	if (probe->only_proves && !(witness.weight > 1))
		return;
	if (!best->reading || witness.weight > best->weight)
		*best = witness;
}

static const struct oat_remedy *remedy_for(const struct trial *trial, unsigned finding)
{
	for (const struct oat_remedy *remedy = oat_remedies; trial->platform && remedy->finding; remedy++) {
		if (remedy->finding == finding && remedy->families & trial->platform->family &&
		    (!remedy->platform || !strcmp(remedy->platform, trial->platform->name)))
			return remedy;
	}
	return NULL;
}

static void establish_findings(struct trial *trial, const struct oat_judge *judge)
{
	for (size_t i = 0; i < judge->readings.count; i++)
		hear(trial, judge, &judge->readings.items[i]);
	for (unsigned i = 0; i < FINDINGS; i++) {
		const struct oat_remedy *remedy = remedy_for(trial, 1u << i);

		if (trial->witnesses[i].weight > 1)
			trial->found |= 1u << i;
		else if (trial->witnesses[i].reading || (remedy && !remedy->set))
			trial->refuted |= 1u << i;
	}
}

OAT_PRINTF(3) static void append(char *text, size_t size, const char *format, ...)
{
	size_t used = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, size - used, format, arguments);
	va_end(arguments);
}

#define APPEND(array, ...) append((array), sizeof(array), __VA_ARGS__)

static void show_evidence(const struct trial *trial, unsigned findings)
{
	struct oatrace_verdict *verdict = trial->verdict;

	for (unsigned i = 0; i < FINDINGS && verdict->evidence_count < OATRACE_EVIDENCE_LINES; i++) {
		const struct witness *witness = &trial->witnesses[i];

		if (!(findings >> i & 1) || !witness->reading)
			continue;
		const struct oat_probe *probe = witness->reading->probe;
		const struct measure *measure = &measures[probe->measure];
		size_t line = verdict->evidence_count++;

		APPEND(verdict->evidence[line], "%.40s", witness->reading->name);
		if (witness->partner)
			APPEND(verdict->evidence[line], " %c %.40s", probe->combine, witness->partner->name);
		APPEND(verdict->evidence[line], " is %s%s, %s%s %s",
		       oat_quantity(witness->value, measure->shown_in, false).text, measure->words,
		       witness->weight > 1 ? "" : "not ", probe->relation == '>' ? "over" : "under",
		       oat_quantity(witness->reading->threshold, measure->shown_in, false).text);
	}
}

/* Adds to a list unless it is there already. */
static void enlist(char *list, size_t size, const char *separator, const char *name)
{
	for (const char *at = list; (at = strstr(at, name)); at++) {
		if ((at == list || !isalnum((uint8_t)at[-1])) && strchr(",", at[strlen(name)]))
			return;
	}
	append(list, size, "%s%s", *list ? separator : "", name);
}

static bool was_recorded(const struct oat_judge *judge, const char *set)
{
	for (size_t i = 0; i < judge->sets.count; i++) {
		if (!strcmp(judge->sets.items[i]->symbol, set) && *judge->sets.items[i]->source)
			return true;
	}
	return false;
}

/* A verdict rests on one file, so the command records what is known already as well as what is not. */
static void prescribe(const struct trial *trial, const struct oat_judge *judge, const struct oat_subject *subject,
		      unsigned needed)
{
	struct oatrace_verdict *verdict = trial->verdict;
	const char *address = subject->device->pci_address;
	char sets[120] = "";
	bool would_help = false; /* a GPU with fused-off units can lack a counter of a set */

	for (unsigned finding = 1; finding <= needed; finding *= 2) {
		const struct oat_remedy *remedy = finding & needed ? remedy_for(trial, finding) : NULL;

		if (!remedy || !remedy->set)
			continue;
		enlist(sets, sizeof sets, ",", remedy->set);
		if (finding & (trial->found | trial->refuted))
			continue;
		enlist(verdict->lacking, sizeof verdict->lacking, ", ", remedy->counter);
		would_help |= !was_recorded(judge, remedy->set);
	}
	if (!would_help)
		return;
	APPEND(verdict->command, "oatrace record -m %s -t %.0fs", sets,
	       fmin(fmax(round(judge->seconds), 1), LONGEST_RETAKE_S));
	/* The integrated GPU is the default. Anything but an address must not reach a shell. */
	if (strlen(address) == 12 && strcmp(address, "0000:00:02.0") && !address[strspn(address, "0123456789abcdef:.")])
		APPEND(verdict->command, " -d %s", address);
}

static bool is_open(const struct trial *trial, const struct oat_rule *rule)
{
	return !((rule->found | rule->likely) & trial->refuted) && !(rule->refuted & trial->found);
}

static unsigned findings_of(const struct oat_rule *rule)
{
	return rule->found | rule->refuted | rule->likely;
}

static void explain_doubt(const struct trial *trial, const struct oat_judge *judge, const struct oat_subject *subject)
{
	struct oatrace_verdict *verdict = trial->verdict;
	unsigned needed = 0;
	char suspects[120] = "";
	bool is_built_in = !strcmp(subject->stream->set.source, "built-in");

	for (const struct oat_rule *rule = oat_rules; rule->sentence; rule++) {
		if (rule->bottleneck != OATRACE_TOO_SHORT && is_open(trial, rule)) {
			needed |= findings_of(rule);
			enlist(suspects, sizeof suspects, ", ", verdict_names[rule->bottleneck]);
		}
	}
	prescribe(trial, judge, subject, needed);
	if (!trial->platform && (judge->lacks_meanings || is_built_in))
		APPEND(verdict->sentence, "The GPU is not known, so its counters have no meaning yet. If it is like a "
					  "known one, record with --platform NAME.");
	else if (judge->lacks_meanings)
		APPEND(verdict->sentence, "The metric set is not defined here: run oatrace-fetch-metrics.");
	else if (*verdict->lacking && !*verdict->command)
		APPEND(verdict->sentence, "Not ruled out: %s. This GPU does not count what would tell.", suspects);
	else if (*verdict->lacking)
		APPEND(verdict->sentence, "Not ruled out: %s.%s", suspects,
		       is_built_in ? " Run oatrace-fetch-metrics once, for Intel's sets." : "");
	else if (trial->found & OAT_FEW_THREADS)
		APPEND(verdict->sentence, "This GPU has no counter that tells low occupancy from fixed function.");
	else if (trial->found & OAT_WAITING)
		APPEND(verdict->sentence,
		       "The EUs stall, but no counter says on what: suspect latency, barriers and dependencies.");
	else
		APPEND(verdict->sentence, "No one unit stands out: narrow it down with --context, --from and --to.");
	show_evidence(trial, OAT_IDLE | OAT_EXECUTING | OAT_WAITING | OAT_FEW_THREADS);
}

static void apply_rules(struct trial *trial, const struct oat_judge *judge, const struct oat_subject *subject)
{
	establish_findings(trial, judge);
	for (const struct oat_rule *rule = oat_rules; rule->sentence; rule++) {
		if (is_open(trial, rule) && !(rule->found & ~trial->found) && !(rule->refuted & ~trial->refuted)) {
			trial->verdict->bottleneck = rule->bottleneck;
			APPEND(trial->verdict->sentence, "%s", rule->sentence);
			show_evidence(trial, findings_of(rule));
			return;
		}
	}
	explain_doubt(trial, judge, subject);
}

static const char *obstacle(const struct oat_judge *judge, const struct oat_subject *subject)
{
	if (!subject->stream)
		return "The file has no OA counters; 'oatrace record' takes them by default.";
	if (oat_lone_queries(subject))
		return "The rules need reports over time, and these counters were read only by queries.";
	if (!(judge->seconds > 0))
		return "No time is accounted for in what was chosen.";
	if (judge->clock_stands && !judge->readings.count)
		return "The GPU clock never moved, so the counters measured nothing.";
	return strncmp(subject->stream->unit, "render", 6) ? "The rules are for the render unit, and this is another."
							   : NULL;
}

void oat_judge_decide(const struct oat_judge *judge, const struct oat_subject *subject, struct oatrace_verdict *verdict)
{
	struct trial trial = { .verdict = verdict };
	const char *why_not = obstacle(judge, subject);

	*verdict = (struct oatrace_verdict){ .size = sizeof *verdict };
	if (why_not) {
		APPEND(verdict->sentence, "%s", why_not);
	} else {
		if (oat_platform_named(subject->device->platform, &trial.platform, NULL) != OATRACE_OK)
			trial.platform = NULL;
		apply_rules(&trial, judge, subject);
	}
	verdict->name = verdict_names[verdict->bottleneck];
}

static enum oatrace_status read_pass(struct oat_judge *judge, const struct oat_subject *subject,
				     struct oatrace_error *err)
{
	struct oat_kept total = { 0 };
	struct oat_request request = oat_judge_request(subject, &total);
	enum oatrace_status status = oat_report_together(&subject->file, 1, &request, 1, NULL, err);

	if (status == OATRACE_OK)
		status = oat_judge_add(judge, subject, &total, err);
	oat_kept_free(&total);
	return status;
}

enum oatrace_status oatrace_classify(struct oatrace_file *file, const struct oatrace_report_options *options,
				     struct oatrace_verdict *verdict, struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;
	struct oat_judge judge = { 0 };
	struct oatrace_verdict full;
	struct oat_subject subject;

	if (verdict->size < sizeof verdict->size)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "set `size` to the struct's sizeof");
	OAT_TRY(oat_subject_find(&subject, file, options, err));
	for (bool more = subject.stream; more && status == OATRACE_OK; more = oat_subject_next_pass(&subject))
		status = read_pass(&judge, &subject, err);
	if (status == OATRACE_OK) {
		oat_judge_decide(&judge, &subject, &full);
		full.size = OAT_MIN(verdict->size, sizeof full);
		memcpy(verdict, &full, full.size);
	}
	oat_judge_free(&judge);
	return status;
}
