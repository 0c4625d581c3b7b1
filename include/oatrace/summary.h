/*
 * What a recording says at a glance, and what held the GPU back.
 *
 * These look at one OA unit, with all of its passes: the first render unit, unless the options name another. Of the
 * options, which may be NULL, they heed the window, context, device, unit, pass and notes.
 */
#ifndef OATRACE_SUMMARY_H
#define OATRACE_SUMMARY_H

#include "oatrace/report.h"

enum oatrace_bottleneck {
	OATRACE_CANNOT_TELL,
	OATRACE_TOO_SHORT,
	OATRACE_UNDERUSED,
	OATRACE_LOW_OCCUPANCY,
	OATRACE_MEMORY_BOUND,
	OATRACE_SAMPLER_BOUND,
	OATRACE_FIXED_FUNCTION_BOUND,
	OATRACE_ALU_BOUND,
};

enum { OATRACE_EVIDENCE_LINES = 5 };

/* Texts may hold counter names from the file. */
struct oatrace_verdict {
	size_t size;
	enum oatrace_bottleneck bottleneck;
	/* "cannot tell", "too short to classify", "GPU underused", "low occupancy", "memory", "sampler",
	 * "fixed function" or "ALU"; a constant */
	const char *name;
	char sentence[200];
	size_t evidence_count;
	char evidence[OATRACE_EVIDENCE_LINES][160]; /* "EuStall is 62.1% of busy time, over 30%" */
	char lacking[200];			    /* the counters that would tell, with ", " between; or "" */
	char command[200];			    /* the shell command that records all that is needed; or "" */
};

/* Reads the counters once. Set verdict->size first. A file without counters gets OATRACE_CANNOT_TELL, not an error. */
OATRACE_API enum oatrace_status oatrace_classify(struct oatrace_file *file,
						 const struct oatrace_report_options *options,
						 struct oatrace_verdict *verdict, struct oatrace_error *err);

enum oatrace_charset { OATRACE_ASCII, OATRACE_UTF8 }; /* of the sparklines */

/* Prints what `oatrace report FILE` prints: at most 30 lines of 100 columns. */
OATRACE_API enum oatrace_status oatrace_summarize(struct oatrace_file *file,
						  const struct oatrace_report_options *options,
						  enum oatrace_charset charset, FILE *out, struct oatrace_error *err);

/*
 * Like oatrace_report() of one file with the view "total", whose JSON it extends by the members "verdict",
 * "verdict_reason", "verdict_evidence", "verdict_lacks" and "verdict_command".
 */
OATRACE_API enum oatrace_status oatrace_report_with_verdict(struct oatrace_file *file,
							    const struct oatrace_report_options *options,
							    const struct oatrace_output *output,
							    struct oatrace_error *err);

#endif
