/* What the verdict knows, as data: probes establish findings, and rules turn findings into a verdict. */
#ifndef ANALYZER_SUMMARY_RULES_H
#define ANALYZER_SUMMARY_RULES_H

#include "engine/platform.h"
#include "oatrace/summary.h"

/* Bits, in the order in which evidence is shown. */
enum oat_finding {
	OAT_BRIEF = 1 << 0,
	OAT_IDLE = 1 << 1,
	OAT_EXECUTING = 1 << 2,
	OAT_WAITING = 1 << 3,
	OAT_FEW_THREADS = 1 << 4,
	OAT_QUEUE_FULL = 1 << 5,
	OAT_CACHE_STALLS = 1 << 6,
	OAT_HEAVY_TRAFFIC = 1 << 7,
	OAT_SAMPLER_BLOCKS = 1 << 8,
	OAT_STAGE_BLOCKS = 1 << 9,
	OAT_TEXTURES = 1 << 10,
	OAT_DRAWS = 1 << 11,
};

/* What a counter is divided by, so that one threshold serves every GPU and every length of recording. */
enum oat_measure { OAT_CLOCKS, OAT_OF_TIME, OAT_OF_BUSY_TIME, OAT_PER_KILOCLOCK, OAT_PER_EU_CLOCK };

/* Digits in names are ignored, so that a probe covers every instance of a unit; the worst one counts. */
struct oat_probe { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order in which a row reads */
	enum oat_finding finding;
	enum oat_measure measure;
	const char *counter; /* or the oldest name of its role */
	char relation;	     /* '<' or '>' */
	double threshold;    /* a counter's own high watermark takes its place */
	char combine;	     /* '+' or '-' with the same instance of `partner`; or 0 */
	const char *partner;
	bool only_proves; /* failing it does not refute the finding */
};

/* The masks are of findings. The first rule that is met gives the verdict. */
struct oat_rule {
	enum oatrace_bottleneck bottleneck;
	unsigned found, refuted; /* must be known, one way or the other */
	unsigned likely;	 /* must not be refuted, but may be unknown */
	const char *sentence;
};

/* Where a finding's counter can be recorded. The first row that fits counts. */
struct oat_remedy { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order in which a row reads */
	unsigned families;
	const char *platform; /* NULL for any of those families */
	enum oat_finding finding;
	const char *counter, *set; /* both NULL if the GPU has no such unit */
};

/* Each ends with a zeroed row. */
extern const struct oat_probe oat_probes[];
extern const struct oat_rule oat_rules[];
extern const struct oat_remedy oat_remedies[];

#endif
