/* Writes the reports and the snapshots as they are taken in. */
#include "recorder/query/queries.h"

#define CORRELATION_PERIOD OAT_NS_PER_S

/* Makes a call that writes, unless the recording has stopped. */
#define RECORD(queries, function, ...)                                                                                 \
	do {                                                                                                           \
		if (oat_is_recording(queries))                                                                         \
			(queries)->write_failure.status = function(__VA_ARGS__, &(queries)->write_failure);            \
	} while (0)

static enum oatrace_status write_frame(void *user, const void *frame, size_t size, struct oatrace_error *err)
{
	return oat_destination_write(user, frame, size, err);
}

enum oatrace_status oat_recording_start(struct oatrace_queries *queries, struct oatrace_error *err)
{
	struct oat_writer_options options = { { write_frame, &queries->destination }, oat_recording_id(), false };

	OAT_TRY(oat_destination_open(&queries->destination, queries->options.path, err));
	OAT_TRY(oat_writer_open(&options, &queries->metadata, &queries->writer, err));
	return oat_destination_commit(&queries->destination, err);
}

static enum oatrace_status write_block(void *user, struct oat_block *block, struct oatrace_error *err)
{
	const struct oat_query_lane *lane = user;

	return oat_writer_block(lane->writer.writer, lane->writer.stream, block, err);
}

/* The lane is the latest of the metadata's streams. */
void oat_record_lane(struct oat_query_lane *lane, struct oat_correlation origin)
{
	struct oatrace_queries *queries = lane->queries;

	if (!oat_is_recording(queries))
		return;
	lane->writer = (struct oat_query_writer){ queries->writer, (uint32_t)queries->metadata.streams.count - 1,
						  .layout = &lane->type.layout };
	lane->recorded_intake = oat_intake_create(&lane->stream, &queries->pool, write_block, lane);
	if (!lane->recorded_intake) {
		(void)oat_no_memory(&queries->write_failure);
		return;
	}
	oat_intake_correlate(lane->recorded_intake, &origin);
	lane->clock_stored_ns = origin.cpu_ns;
	RECORD(queries, oat_writer_describe, queries->writer);
	RECORD(queries, oat_query_writer_start, &lane->writer, origin.ticks);
	RECORD(queries, oat_writer_correlation, queries->writer, lane->writer.stream, &origin);
}

static void store_clock(struct oat_query_lane *lane, const struct oat_correlation *correlation)
{
	if (correlation->cpu_ns != lane->clock_stored_ns)
		RECORD(lane->queries, oat_writer_correlation, lane->queries->writer, lane->writer.stream, correlation);
	lane->clock_stored_ns = correlation->cpu_ns;
}

/* Both sides of a jump are stored, so that no time is interpolated across it. */
void oat_record_clock(struct oat_query_lane *lane, struct oat_correlation correlation, bool has_jumped)
{
	if (!oat_is_recording(lane->queries))
		return;
	oat_intake_correlate(lane->recorded_intake, &correlation);
	if (has_jumped)
		store_clock(lane, &lane->clock);
	if (has_jumped || correlation.cpu_ns - lane->clock_stored_ns >= CORRELATION_PERIOD)
		store_clock(lane, &correlation);
}

void oat_record_event(struct oat_query_lane *lane, const struct oat_query_event *event)
{
	RECORD(lane->queries, oat_query_writer_add, &lane->writer, event);
}

void oat_record_flush(struct oatrace_queries *queries)
{
	for (size_t i = 0; i < queries->lanes.count; i++) {
		RECORD(queries, oat_intake_flush, queries->lanes.items[i]->recorded_intake);
		RECORD(queries, oat_query_writer_flush, &queries->lanes.items[i]->writer);
	}
	RECORD(queries, oat_writer_flush, queries->writer);
	RECORD(queries, oat_destination_sync, &queries->destination);
}

enum oatrace_status oat_recording_finish(struct oatrace_queries *queries, struct oatrace_error *err)
{
	const struct oatrace_error *failure = &queries->write_failure;

	for (size_t i = 0; i < queries->lanes.count; i++)
		store_clock(queries->lanes.items[i], &queries->lanes.items[i]->clock);
	oat_record_flush(queries);
	RECORD(queries, oat_writer_finish, queries->writer);
	oat_writer_destroy(queries->writer);
	enum oatrace_status status = oat_destination_close(&queries->destination, err);

	return failure->status == OATRACE_OK ? status : oat_fail(err, failure->status, "%s", failure->message);
}
