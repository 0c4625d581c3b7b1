/* From the totals of a unit's passes to a verdict. */
#ifndef ANALYZER_SUMMARY_VERDICT_H
#define ANALYZER_SUMMARY_VERDICT_H

#include "analyzer/kept.h"
#include "analyzer/report.h"
#include "analyzer/subject.h"
#include "oatrace/summary.h"

/* A zeroed one has seen nothing. */
struct oat_judge {
	struct oat_arena arena;
	OAT_ARRAY(struct oat_reading) readings;
	double seconds;				       /* of the first pass; NaN if none of it is accounted for */
	bool clock_stands;			       /* in a pass in which time went by */
	bool lacks_meanings;			       /* a set's definition was not found */
	OAT_ARRAY(const struct oat_metric_set *) sets; /* of the passes */
};

/* The report whose one row oat_judge_add() takes, for the subject's pass in hand. */
struct oat_request oat_judge_request(const struct oat_subject *subject, struct oat_kept *total);

enum oatrace_status oat_judge_add(struct oat_judge *judge, const struct oat_subject *subject,
				  const struct oat_kept *total, struct oatrace_error *err);
void oat_judge_decide(const struct oat_judge *judge, const struct oat_subject *subject,
		      struct oatrace_verdict *verdict);
void oat_judge_free(struct oat_judge *judge);

#endif
