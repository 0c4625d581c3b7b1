#include "analyzer/export/export.h"

enum oatrace_status oat_export_html(struct oatrace_file *file, const struct oatrace_convert_options *options,
				    const struct oat_sink *sink, struct oatrace_error *err)
{
	(void)file;
	(void)options;
	(void)sink;
	return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "this export is not written yet");
}
