/* What the one-screen summary shows. */
#ifndef ANALYZER_SUMMARY_SUMMARY_H
#define ANALYZER_SUMMARY_SUMMARY_H

#include "analyzer/summary/verdict.h"

enum { OAT_MOST_TRENDS = 9, OAT_MOST_CELLS = 46, OAT_MOST_LEADERS = 4 };

/* A counter, in total and over time. NaN stands for what is not known. */
struct oat_trend {
	const char *name, *unit;
	bool is_rate;
	double total, cells[OAT_MOST_CELLS];
	size_t cell_count;
};

struct oat_leader {
	char name[OAT_MAX_NAME + 1];
	double ns;
	uint64_t detail; /* a process's id, or how many ranges a marker has */
};

enum oat_ranking_kind { OAT_CONTEXTS, OAT_PROCESSES, OAT_MARKERS, OAT_RANKINGS };

struct oat_ranking {
	struct oat_leader leaders[OAT_MOST_LEADERS];
	uint64_t count; /* of all that were seen */
	bool is_by_busy_time, has_too_many;
};

struct oat_summary {
	struct oat_arena arena;
	struct oat_subject subject; /* at its first pass */
	struct oat_buffer sets;
	uint32_t passes;
	struct oatrace_coverage first_pass, coverage;

	struct oat_trend trends[OAT_MOST_TRENDS];
	size_t trend_count;
	struct oat_trend covered; /* in the first pass that has a gap; else without cells */
	struct oat_ranking rankings[OAT_RANKINGS];

	struct oat_judge judge;
	struct oatrace_verdict verdict;
};

void oat_summary_page(const struct oat_summary *summary, enum oatrace_charset charset, struct oat_buffer *text);

#endif
