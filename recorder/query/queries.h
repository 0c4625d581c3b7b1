/* The inside of live queries. */
#ifndef RECORDER_QUERY_QUERIES_H
#define RECORDER_QUERY_QUERIES_H

#include "engine/intake.h"
#include "engine/query_types.h"
#include "format/query_packets.h"
#include "recorder/destination.h"
#include "recorder/plan.h"

enum { OAT_QUERY_READ_BYTES = 256 << 10 };

/* A snapshot that the GPU has been told to take, and its place in one of the host's buffers. */
struct oat_pending {
	struct oat_pending *next;
	void *buffer;
	uint32_t offset;
	uint8_t *memory;

	struct oat_query_event event;
	struct oatrace_query *waiter;		/* gets the outcome of an end; or NULL */
	uint64_t batch, position;		/* the second counts the lane's snapshots, from 1 */
	uint64_t begun_ns, emitted_ns, done_ns; /* the first is its query's */
};

/* One type of query. */
struct oat_query_lane {
	struct oatrace_queries *queries;
	enum oat_query_flavour flavour;
	struct oat_stream stream;
	struct oat_query_type type;
	uint32_t exponent;
	struct oat_config config; /* kept for coming back to the set, while the OA stream is open */

	/* From the first begin on. */
	struct oat_intake *intake;
	struct oat_accumulator accumulator;
	struct oat_correlation clock; /* the latest */
	uint64_t origin, latest_ticks;
	uint64_t read_ns;    /* when the latest round of reads began */
	uint64_t spoiled_ns; /* the queries that had begun by then fail */
	enum oat_query_failure spoiled_by;

	size_t open_count;
	OAT_ARRAY(uint32_t) free_slots;		     /* with room for all of the accumulator's */
	struct oat_pending *first, *last, *not_done; /* in the order of emission */
	uint64_t appended;
	uint64_t busy_ns; /* when `not_done` was last known to be so */

	/* The recording has an intake of its own, so that its frames are not as small as live queries need them. */
	struct oat_intake *recorded_intake;
	struct oat_query_writer writer;
	uint64_t clock_stored_ns;
};

struct oat_query_offer {
	enum oat_query_flavour flavour;
	const struct oat_catalog_entry *entry; /* of a metric set */
	struct oat_query_lane *lane;	       /* NULL until it is needed */
};

struct oatrace_queries {
	struct oatrace_queries_options options;
	struct oat_metadata metadata; /* its arena holds what needs no freeing */
	oat_gpus gpus;		      /* just one */
	struct oat_catalog *catalog;
	OAT_ARRAY(struct oat_query_offer) offers;
	OAT_ARRAY(struct oat_query_lane *) lanes; /* those that have begun, like the metadata's streams */
	struct oat_correlation origin;
	struct oat_block_pool pool;

	struct oatrace_query *all;
	uint64_t begun, updated_ns;
	size_t emitted; /* since the last update */

	OAT_ARRAY(void *) buffers;
	struct oat_pending *spare;

	struct oat_oa oa;
	struct oat_query_lane *counting; /* whose set the OA stream has; NULL while that is closed */
	bool is_enabled;
	uint8_t *bytes;

	struct oat_destination destination;
	struct oat_writer *writer; /* NULL without a recording */
	struct oatrace_error write_failure;
	uint64_t flushed_ns;
};

struct oatrace_query {
	struct oat_query_lane *lane;
	struct oatrace_query *previous, *next;
	enum { OAT_QUERY_NEW, OAT_QUERY_OPEN, OAT_QUERY_ENDED, OAT_QUERY_READY } state;
	struct oat_pending *end; /* set aside at the begin, so that neither ending nor deleting can lack memory */
	struct oat_query_outcome outcome;
};

static inline bool oat_lane_uses_oa(const struct oat_query_lane *lane)
{
	return lane->type.layout.has_report;
}

static inline bool oat_lane_is_idle(const struct oat_query_lane *lane)
{
	return !lane->open_count && !lane->first;
}

/* types.c */
enum oatrace_status oat_queries_list_types(struct oatrace_queries *queries, struct oatrace_error *err);
enum oatrace_status oat_queries_lane(struct oatrace_queries *queries, uint32_t type, struct oat_query_lane **lane,
				     struct oatrace_error *err);

/* Fills a caller's size-prefixed struct from ours, as far as it has room. */
enum oatrace_status oat_give_info(void *theirs, const void *ours, size_t size, struct oatrace_error *err);

/* stream.c. Readies an idle lane for a begin: its clock, and for OA the stream, which no other lane may be using. */
enum oatrace_status oat_lane_wake(struct oat_query_lane *lane, struct oatrace_error *err);

/* Reads some reports if they are of use, then the clock. True if there may be more. */
bool oat_lane_read(struct oat_query_lane *lane);

/* For reports that were lost on our side: every query under way fails, in the recording too. */
void oat_lane_fail(struct oat_query_lane *lane, const struct oatrace_error *cause);

/* Disables the OA stream if no query needs it, and closes it if there is none left. */
void oat_queries_rest(struct oatrace_queries *queries);
void oat_queries_close_stream(struct oatrace_queries *queries);

/* pending.c */
enum oatrace_status oat_pending_get(struct oatrace_queries *queries, struct oat_pending **out,
				    struct oatrace_error *err);
void oat_pending_put(struct oatrace_queries *queries, struct oat_pending *pending); /* accepts NULL */
void oat_lane_append(struct oat_query_lane *lane, struct oat_pending *pending);

/* Accumulates the snapshots that are ready, without blocking. */
void oat_lane_collect(struct oat_query_lane *lane);

/* Sleeps until `last`, which is among the lane's pending ones, has been accumulated. */
enum oatrace_status oat_lane_wait(struct oat_query_lane *lane, const struct oat_pending *last,
				  struct oatrace_error *err);

/* recording.c. These do nothing without a recording. A failure stops it, and is kept for the close. */
enum oatrace_status oat_recording_start(struct oatrace_queries *queries, struct oatrace_error *err);
void oat_record_lane(struct oat_query_lane *lane, struct oat_correlation origin);
void oat_record_clock(struct oat_query_lane *lane, struct oat_correlation correlation, bool has_jumped);
void oat_record_event(struct oat_query_lane *lane, const struct oat_query_event *event);
void oat_record_flush(struct oatrace_queries *queries);
enum oatrace_status oat_recording_finish(struct oatrace_queries *queries, struct oatrace_error *err);

static inline bool oat_is_recording(const struct oatrace_queries *queries)
{
	return queries->writer && queries->write_failure.status == OATRACE_OK;
}

#endif
