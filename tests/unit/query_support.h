/* A made-up GPU with one type of query, for the tests and the benchmark of queries. */
#ifndef TESTS_UNIT_QUERY_SUPPORT_H
#define TESTS_UNIT_QUERY_SUPPORT_H

#include "engine/intake.h"
#include "engine/query_types.h"
#include "format/query_packets.h"

enum { QUERY_RIG_HZ = 12500000, QUERY_RIG_PERIOD = 16384, QUERY_RIG_CONTEXT = 0x80 };

/* It has 24 EUs at 1 GHz. It must not move, and a failure ends the program. */
struct query_rig {
	struct oat_metadata metadata;
	const struct oat_platform *platform;
	struct oat_stream *stream;
	struct oat_query_type type;

	/* While it records. */
	struct oat_output output;
	struct oat_writer *writer;
	struct oat_query_writer events;
	struct oat_block_pool pool;
	struct oat_intake *intake;
};

void query_rig_open(struct query_rig *rig, const char *platform, enum oat_query_flavour flavour);
void query_rig_close(struct query_rig *rig);

/* Times count from `timestamp`, which is also the time of the CPU's clock. Returns that moment in ticks. */
uint64_t query_rig_record(struct query_rig *rig, const char *path, uint64_t timestamp);
void query_rig_finish(struct query_rig *rig);

struct oat_correlation query_rig_clock(uint64_t timestamp);

/* Writes a report, or with `is_snapshot` a snapshot, from values that are indexed like the layout's `raw`. */
void query_rig_write(const struct query_rig *rig, uint8_t *bytes, bool is_snapshot, uint32_t id, uint32_t context,
		     const uint64_t *values);

#endif
