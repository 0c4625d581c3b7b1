/*
 * The kinds of query. Each is a stream whose set holds its counters as equations, and a snapshot layout; both go into a
 * recording, so that replay needs none of the tables behind this header.
 */
#ifndef ENGINE_QUERY_TYPES_H
#define ENGINE_QUERY_TYPES_H

#include "engine/platform.h"
#include "engine/query_layout.h"

enum oat_query_flavour {
	OAT_METRIC_QUERY,
	OAT_RAW_QUERY,
	OAT_PIPELINE_QUERY,
	OAT_RAW_PIPELINE_QUERY,
	OAT_QUERY_FLAVOURS
};

/* A counter as the host sees it. */
struct oat_query_counter {
	const struct oat_counter *counter;
	enum oatrace_counter_data_type data_type;
	uint32_t offset, size; /* a size of 0 for one that has no value */
	double maximum;
};

struct oat_query_type {
	struct oat_snapshot_layout layout;
	struct oat_query_counter *counters; /* those that the device has */
	uint32_t counter_count, data_size;
	struct oat_program *program;
	struct oatrace_cell *cells;
};

/* The symbol of a flavour's set, or NULL if the platform lacks the flavour. For metric sets it is "". */
const char *oat_query_flavour_symbol(const struct oat_platform *platform, enum oat_query_flavour flavour);

/* The bytes that a snapshot of any flavour fits into. */
uint32_t oat_largest_snapshot(const struct oat_platform *platform);

/*
 * `stream` is resolved for the platform's render layout and, for a metric query, has its set. For the other flavours
 * the set is filled in, and for pipeline statistics the layout and the clock too. Free the type also after a failure.
 */
enum oatrace_status oat_query_type_make(struct oat_query_type *type, struct oat_arena *arena,
					const struct oat_platform *platform, enum oat_query_flavour flavour,
					struct oat_stream *stream, struct oatrace_error *err);
void oat_query_type_free(struct oat_query_type *type);

/* Evaluates the counters and writes type->data_size bytes. */
void oat_query_pack(struct oat_query_type *type, const struct oat_sums *sums, void *data);

enum oatrace_counter_type oat_counter_type(const struct oat_counter *counter);

#endif
