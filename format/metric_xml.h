/* Reads metric sets from the XML of IGT, Mesa and gputop. */
#ifndef FORMAT_METRIC_XML_H
#define FORMAT_METRIC_XML_H

#include "format/metric_files.h"

enum {
	OAT_MAX_XML_BYTES = 64 << 20,
	OAT_MAX_XML_DEPTH = 16,
	OAT_MAX_XML_TEXT = 64 << 10, /* bytes in a description or an equation */
	OAT_MAX_REGISTERS = 65536,   /* of a set, in all of its blocks */
};

struct oat_xml_request {
	struct oat_arena *arena; /* for the sets that are taken */
	const struct oat_platform *platform;
	struct oat_scope scope; /* the device's variables, which choose among register blocks */
	const char *only_set;	/* if not NULL, no other set is wanted, and others need not even be parsed */

	/* Asked at the start of each set that is the platform's. `guid` is "" if the set has none. */
	bool (*wants)(void *user, const char *symbol, const char *guid);

	/* Gets each wanted set, checked; one in a format that the platform lacks has no layout. OATRACE_END stops. */
	enum oatrace_status (*take)(void *user, const struct oat_catalog_entry *entry, struct oatrace_error *err);
	void *user;
};

/* A file that turns out to be for another platform, or to be some other XML, gives no sets and no error. */
enum oatrace_status oat_read_metric_xml(const struct oat_metric_file *file, const struct oat_xml_request *request,
					struct oatrace_error *err);

#endif
