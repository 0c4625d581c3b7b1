/* The EU-stall hot spots of the page. */
#ifndef ANALYZER_EXPORT_HTML_STALLS_H
#define ANALYZER_EXPORT_HTML_STALLS_H

#include "analyzer/export/export.h"

/* Appends the member `stalls`, of less than 64 KiB. After a failure, nothing has been appended. */
enum oatrace_status oat_put_hot_spots(struct oat_buffer *json, struct oatrace_file *file,
				      const struct oatrace_convert_options *options, struct oatrace_error *err);

#endif
