/* The metric sets of one device: Intel's XML where it can be found, and our built-in ones. */
#ifndef FORMAT_CATALOG_H
#define FORMAT_CATALOG_H

#include "engine/counters.h"

struct oat_catalog;

struct oat_catalog_request {
	const struct oat_device *device; /* identified; with a platform of "", only raw counters are on offer */
	const struct oat_platform *platform;
	const char *search_path; /* colon-separated folders or files; NULL for OATRACE_METRICS, then the XDG folders */
	const char *only_set;	 /* the symbol of the one set that is needed, which saves reading the rest; or NULL */
	const char *only_guid;	 /* with only_set: of several sets with that symbol, prefer this one; or NULL */
};

struct oat_catalog_entry {
	struct oat_metric_set set;
	enum oat_layout_id layout;
	bool is_media;
	bool has_mux;	  /* false if the set has conditional mux blocks and none of them fits the device */
	bool is_extended; /* one of Intel's many Ext* sets, which listings leave out */
	const char *path; /* of the XML file; "" for a built-in set */
};

/* Sets live in `arena`, and so outlast the catalog. Missing XML is no error; malformed XML is. */
enum oatrace_status oat_catalog_open(struct oat_arena *arena, const struct oat_catalog_request *request,
				     struct oat_catalog **out, struct oatrace_error *err);
void oat_catalog_close(struct oat_catalog *catalog); /* accepts NULL */

/* Every set in turn, then NULL. */
const struct oat_catalog_entry *oat_catalog_at(const struct oat_catalog *catalog, size_t index);

/* In any letter case. NULL asks for the default: RenderBasic, else Basic. The error says how to get a missing set. */
enum oatrace_status oat_catalog_find(const struct oat_catalog *catalog, const char *symbol,
				     const struct oat_catalog_entry **out, struct oatrace_error *err);

/*
 * For reports that were taken under a set whose definition is missing: the counters that mean the same under any
 * programming, and so none that depends on mux, flex or event-select registers.
 */
const struct oat_metric_set *oat_catalog_fixed_counters(const struct oat_catalog *catalog, enum oat_layout_id layout);

/* Why a recording on the device cannot have the counter, or NULL if it can. */
const char *oat_catalog_obstacle(const struct oat_catalog *catalog, const struct oat_counter *counter);

struct oat_arena *oat_catalog_arena(const struct oat_catalog *catalog);

/* How to get Intel's definitions if none were found for the platform; else NULL. */
const char *oat_catalog_advice(const struct oat_catalog *catalog);

enum { OAT_GUID_SIZE = 37 };

/* A GUID that stands for exactly these registers. */
void oat_derive_guid(const struct oat_registers registers[OAT_REGISTER_KINDS], char text[OAT_GUID_SIZE]);

struct oat_planned_set {
	const struct oat_catalog_entry *entry;
	const char *counters; /* those of the list that it supplies, with commas between */
	bool may_be_spare;    /* the search was cut short, so a plan with fewer sets may exist */
};

/* The fewest sets that cover a comma-separated list of counters. The plan lives in the catalog's arena. */
enum oatrace_status oat_catalog_plan(const struct oat_catalog *catalog, const char *counters,
				     const struct oat_planned_set **plan, size_t *count, struct oatrace_error *err);

#endif
