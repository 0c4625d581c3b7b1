/* The formats that a recording converts to. */
#ifndef ANALYZER_EXPORT_EXPORT_H
#define ANALYZER_EXPORT_EXPORT_H

#include "format/feed.h"
#include "format/output.h"
#include "oatrace/convert.h"

typedef enum oatrace_status oat_exporter(struct oatrace_file *file, const struct oatrace_convert_options *options,
					 const struct oat_sink *sink, struct oatrace_error *err);

oat_exporter oat_export_oatrace, oat_export_igt, oat_export_perfetto, oat_export_html, oat_export_pprof,
	oat_export_folded;

/* Narrows a feed to the options' window. */
enum oatrace_status oat_narrow_feed(struct oat_feed *feed, const struct oatrace_convert_options *options,
				    struct oatrace_error *err);

/* Gives a buffer's contents to the sink, and empties it. */
enum oatrace_status oat_drain(struct oat_buffer *buffer, const struct oat_sink *sink, struct oatrace_error *err);

#endif
