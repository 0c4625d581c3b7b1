/* Counters from recordings, as tables. */
#ifndef OATRACE_REPORT_H
#define OATRACE_REPORT_H

#include "oatrace/file.h"

struct oatrace_report_options {
	size_t size;
	/* "total" (also for NULL), "context", "span", "sample", "interval=T", "marker", "name", "query", "process",
	 * "range" */
	const char *view;
	/* Names with commas between, among them "all", "raw", "key" and "coverage". NULL picks those that were
	 * recorded. */
	const char *counters;
	const char *context;	 /* only this one: "0x80", "none" or "unknown"; may be NULL */
	uint64_t from_ns, to_ns; /* from the first report; a `to_ns` of 0 is the end */
	const char *unit;	 /* only this OA unit, such as "media"; may be NULL */
	const char *device;	 /* only the GPU at this PCI address; may be NULL */
	uint32_t pass;		 /* only this pass, from 1; 0 for all */
	uint32_t stream;	 /* only this stream, from 1; 0 for all */
	const char *where;	 /* only the rows for which this condition holds; may be NULL */
	const char *sort;	 /* a column, with ":asc" or ":desc" if the usual order is not wanted; may be NULL */
	uint64_t top;		 /* only this many rows; 0 for all */
	const char *ranges;	 /* the path of the ranges for the view "range" */
	struct oatrace_notes notes;
};

/* Added up over the streams that were read. */
struct oatrace_coverage {
	uint64_t duration_ns; /* between `from_ns` and `to_ns` */
	uint64_t covered_ns;  /* of that, in no gap */
};

/* Replays the files into one table. `options` and `coverage` may be NULL. Then ask each file for its damage. */
OATRACE_API enum oatrace_status oatrace_report(struct oatrace_file *const *files, size_t count,
					       const struct oatrace_report_options *options,
					       const struct oatrace_output *output, struct oatrace_coverage *coverage,
					       struct oatrace_error *err);

/* "100%", or "79.99%": never rounded up. */
OATRACE_API struct oatrace_phrase oatrace_coverage_phrase(struct oatrace_coverage coverage);

#endif
