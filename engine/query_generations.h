/* What differs between generations in a query, and the sets that follow from it. */
#ifndef ENGINE_QUERY_GENERATIONS_H
#define ENGINE_QUERY_GENERATIONS_H

#include "engine/query_types.h"

/* The shape of the struct in which Intel's metrics-discovery (MDAPI) expects a raw query's result. */
struct oat_mdapi_shape {
	uint16_t size;
	uint16_t counters_at, noa_at; /* the second is 0 where there are no B and C counters */
	uint16_t timestamp_at;	      /* 0 where the struct lacks that and the fields which follow it */
	uint16_t perfcnt_at;	      /* likewise */
	uint16_t split_at;
};

struct oat_query_generation {
	uint32_t since; /* the graphics version, times 100 */
	enum oat_query_rule rule;
	const char *platform;			  /* if only for this one */
	const struct oat_register_run *registers; /* ends with a zeroed run; NULL where there are no queries */
	const char *rpstat_to_hz;		  /* the rest of an equation */
	struct oat_mdapi_shape mdapi;
	bool has_slice_ratio;
	uint8_t ps_invocations_per_pixel;
	uint8_t mdapi_pipeline_size; /* 0 where MDAPI has no such query */
};

const struct oat_query_generation *oat_query_generation(const struct oat_platform *platform);

/* A set under construction, with the place of each counter in a query's data. */
struct oat_set_draft {
	struct oat_arena *arena;
	struct oat_counter *counters;
	struct oat_query_counter *places;
	size_t count;
	uint32_t data_size;
	bool failed; /* for lack of memory */
};

enum { OAT_MAX_DRAFTED = 128 };

void oat_draft_raw(struct oat_set_draft *draft, const struct oat_query_generation *generation,
		   const struct oat_layout *report);

/* Also adds the registers to an empty snapshot layout. */
void oat_draft_pipeline(struct oat_set_draft *draft, const struct oat_query_generation *generation, bool is_raw,
			struct oat_snapshot_layout *layout);

#endif
