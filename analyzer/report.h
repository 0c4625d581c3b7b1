/* Several reports from one reading of the files. */
#ifndef ANALYZER_REPORT_H
#define ANALYZER_REPORT_H

#include "oatrace/report.h"

/* Reports that run together must agree in their window and read the same streams. */
struct oat_request {
	struct oatrace_report_options options;
	struct oatrace_output output;
};

enum oatrace_status oat_report_together(struct oatrace_file *const *files, size_t file_count,
					const struct oat_request *requests, size_t count,
					struct oatrace_coverage *coverage, struct oatrace_error *err);

#endif
