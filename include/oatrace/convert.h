/* Import, export, cutting and repair. */
#ifndef OATRACE_CONVERT_H
#define OATRACE_CONVERT_H

#include "oatrace/file.h"

struct oatrace_convert_options {
	size_t size;
	/* "oatrace", "igt", "perfetto", "html", "pprof" or "folded". NULL goes by the path's extension. */
	const char *format;
	uint64_t from_ns, to_ns;   /* from the first report; a `to_ns` of 0 is the end */
	const char *unit, *device; /* only this OA unit, or the GPU at this PCI address; may be NULL */
	uint32_t pass;		   /* only this pass, from 1; 0 for all */
	uint32_t stream;	   /* only this stream of reports, from 1; 0 for all */
	const char *counters;	   /* for perfetto and html, as for a report; may be NULL */
	const char *shaders;	   /* for pprof, folded and html: the path of shader dumps; may be NULL */
	struct oatrace_notes notes;
};

/*
 * "-" is standard output. An existing file is replaced only on success, and never if it is the input. Afterwards, ask
 * the input for its damage. `options` may be NULL.
 */
OATRACE_API enum oatrace_status oatrace_convert(struct oatrace_file *file, const char *path,
						const struct oatrace_convert_options *options,
						struct oatrace_error *err);

#endif
