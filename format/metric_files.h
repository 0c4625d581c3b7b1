/* Finds the XML files that may hold a platform's metric sets. */
#ifndef FORMAT_METRIC_FILES_H
#define FORMAT_METRIC_FILES_H

#include "format/catalog.h"

struct oat_metric_file {
	const char *path;
	bool is_named;	/* after the platform, so every set in it is the platform's whatever its chipset */
	bool is_listed; /* in the search path itself, so it must be a metrics file */
	unsigned rank;	/* within one entry of the search path, lower is better */
};

struct oat_metric_files {
	OAT_ARRAY(struct oat_metric_file) list; /* best first; release with free(list.items) */
	const char *absent;			/* an entry of the user's own path that cannot be read, or NULL */
};

/* The paths live in `arena`. */
enum oatrace_status oat_find_metric_files(struct oat_arena *arena, const struct oat_catalog_request *request,
					  struct oat_metric_files *files, struct oatrace_error *err);

#endif
