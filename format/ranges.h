/* Named time ranges, from a CSV file of the user's or from Mesa's INTEL_MEASURE. */
#ifndef FORMAT_RANGES_H
#define FORMAT_RANGES_H

#include "base/names.h"
#include "format/input.h"

enum { OAT_MAX_RANGES = 1 << 22, OAT_MAX_RANGE_LINE = 64 << 10 /* bytes */ };

struct oat_range {
	uint64_t start, end; /* nanoseconds from the first report, or engine ticks */
	uint32_t name;	     /* in the list's names */
	uint32_t frame;	     /* INTEL_MEASURE's */
};

/* A zeroed one is empty. */
struct oat_ranges {
	OAT_ARRAY(struct oat_range) list;
	struct oat_names names;
	bool is_intel_measure;	/* times are engine ticks, of which 36 bits count */
	uint64_t foreign_lines; /* lines without times, such as an application's own among Mesa's */
};

/* Free the ranges even after a failure. */
enum oatrace_status oat_ranges_read(struct oat_ranges *ranges, const struct oat_input *input,
				    struct oatrace_error *err);
void oat_ranges_free(struct oat_ranges *ranges);

/*
 * Reads a time as a spreadsheet may have saved it. `unit` is the column's, or "". `may_be_decimal_comma` says that
 * the file does not use commas between fields.
 */
enum oatrace_status oat_read_spreadsheet_time(const char *text, const char *unit, bool may_be_decimal_comma,
					      uint64_t *ns, struct oatrace_error *err);

#endif
