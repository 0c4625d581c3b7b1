/* The OA stream behind the queries: opened on first use, and enabled only while one needs it. */
#include <stdlib.h>

#include "recorder/query/queries.h"

/* More than the kernel's buffer holds. They pile up only while a batch that holds a snapshot is not done. */
enum { MOST_HELD_BLOCKS = 20 };

static enum oatrace_status hold_block(void *user, struct oat_block *block, struct oatrace_error *err)
{
	struct oat_query_lane *lane = user;

	if (!oat_walk_add(&lane->accumulator.walk, block))
		return oat_no_memory(err);
	oat_walk_on(&lane->accumulator.walk, lane->first ? MOST_HELD_BLOCKS : 0);
	return OATRACE_OK;
}

static void spoil(struct oat_query_lane *lane, enum oat_query_failure cause)
{
	lane->spoiled_ns = oat_now(CLOCK_BOOTTIME);
	lane->spoiled_by = cause;
}

static enum oatrace_status correlate(const struct oat_oa *oa, struct oat_correlation *now, struct oatrace_error *err)
{
	int code = oat_oa_correlate(oa, now);

	return code ? oat_gpu_fail(oa->gpu, code, "read the GPU's clock", err) : OATRACE_OK;
}

static enum oatrace_status read_clock(struct oat_query_lane *lane, struct oatrace_error *err)
{
	struct oat_correlation now;

	OAT_TRY(correlate(&lane->queries->oa, &now, err));
	bool has_jumped = oat_intake_correlate(lane->intake, &now);

	if (has_jumped && !oat_lane_is_idle(lane))
		spoil(lane, OAT_QUERY_CLOCK_JUMPED);
	oat_record_clock(lane, now, has_jumped);
	lane->clock = now;
	return OATRACE_OK;
}

static enum oatrace_status hand_over(const struct oat_query_lane *lane, struct oat_intake *intake,
				     const struct oat_reading *reading, struct oatrace_error *err)
{
	const struct oatrace_queries *queries = lane->queries;
	struct oat_piece piece;

	OAT_TRY(oat_intake_read(intake, lane->read_ns, err));
	if (reading->has_status)
		OAT_TRY(oat_intake_status(intake, reading->status, err));
	for (size_t at = 0, used; at < reading->size; at += used) {
		used = queries->oa.gpu->backend->split(queries->bytes + at, reading->size - at,
						       lane->stream.layout.size, &piece);
		if (!used)
			return oat_fail(err, OATRACE_ERR_DEVICE, "the GPU gave something other than %s reports",
					lane->stream.layout.name);
		OAT_TRY(piece.is_status ? oat_intake_status(intake, piece.status, err)
					: oat_intake_reports(intake, piece.reports, piece.stride, piece.count, err));
	}
	return OATRACE_OK;
}

static enum oatrace_status read_reports(struct oat_query_lane *lane, bool *has_more, struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;
	const struct oat_gpu *gpu = queries->oa.gpu;
	struct oat_reading reading;
	int code = gpu->backend->read(queries->oa.fd, queries->bytes, OAT_QUERY_READ_BYTES, &reading);

	if (code)
		return oat_gpu_fail(gpu, code, "read the OA stream", err);
	OAT_TRY(read_clock(lane, err));
	if (!reading.size && !reading.has_status)
		return OATRACE_OK;
	if (oat_is_recording(queries))
		queries->write_failure.status =
			hand_over(lane, lane->recorded_intake, &reading, &queries->write_failure);
	if (oat_accumulator_needs_blocks(&lane->accumulator))
		OAT_TRY(hand_over(lane, lane->intake, &reading, err));
	*has_more = true;
	return OATRACE_OK;
}

static void interrupt(struct oat_query_lane *lane)
{
	oat_intake_interrupt(lane->intake);
	if (lane->recorded_intake)
		oat_intake_interrupt(lane->recorded_intake);
}

void oat_lane_fail(struct oat_query_lane *lane, const struct oatrace_error *cause)
{
	if (lane->spoiled_by != OAT_QUERY_DEVICE_FAILED)
		oat_note(&lane->queries->options.notes, "%s", cause->message);
	spoil(lane, OAT_QUERY_DEVICE_FAILED);
	interrupt(lane);
}

bool oat_lane_read(struct oat_query_lane *lane)
{
	bool has_use = oat_accumulator_needs_blocks(&lane->accumulator) || oat_is_recording(lane->queries);
	bool has_more = false;
	struct oatrace_error cause;
	enum oatrace_status status =
		oat_lane_uses_oa(lane) && has_use ? read_reports(lane, &has_more, &cause) : read_clock(lane, &cause);

	if (status != OATRACE_OK)
		oat_lane_fail(lane, &cause);
	return has_more;
}

/* Every lane's timeline starts from the same correlation, so that times of different types compare. */
static enum oatrace_status start(struct oat_query_lane *lane, struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;

	if (!queries->lanes.count)
		OAT_TRY(correlate(&queries->oa, &queries->origin, err));
	if (queries->lanes.count == OAT_MAX_STREAMS)
		return oat_fail(err, OATRACE_ERR_LIMIT, "at most %d types of query can be used; open the queries anew",
				OAT_MAX_STREAMS);
	if (!OAT_RESERVE(queries->lanes, queries->lanes.count + 1) ||
	    !OAT_RESERVE(queries->metadata.streams, queries->lanes.count + 1) ||
	    !(lane->intake = oat_intake_create(&lane->stream, &queries->pool, hold_block, lane)))
		return oat_no_memory(err);
	queries->metadata.streams.items[queries->metadata.streams.count++] = &lane->stream;
	queries->lanes.items[queries->lanes.count++] = lane;
	lane->accumulator.walk.stream = &lane->stream;
	lane->accumulator.walk.layout = &lane->type.layout;
	lane->clock = queries->origin;
	oat_intake_correlate(lane->intake, &lane->clock);
	lane->origin = lane->latest_ticks = lane->clock.ticks;
	oat_record_lane(lane, lane->clock);
	return OATRACE_OK;
}

void oat_queries_close_stream(struct oatrace_queries *queries)
{
	if (queries->oa.gpu)
		oat_oa_close(&queries->oa);
	for (size_t i = 0; i < queries->offers.count; i++) {
		if (queries->offers.items[i].lane)
			oat_config_release(queries->oa.gpu, &queries->offers.items[i].lane->config);
	}
	queries->counting = NULL;
	queries->is_enabled = false;
}

/* A raw query's config may have been replaced since its last use, even under the same id. */
static enum oatrace_status find_config(struct oat_query_lane *lane, struct oatrace_error *err)
{
	const struct oatrace_queries *queries = lane->queries;
	const struct oat_metric_set *set = &lane->stream.set;

	if (lane->flavour != OAT_RAW_QUERY)
		return lane->config.id || !queries->counting
			       ? OATRACE_OK
			       : oat_config_load(queries->oa.gpu, set, &queries->options.notes, &lane->config, err);
	lane->config.id = oat_config_find(queries->oa.gpu, set->guid);
	return lane->config.id ? OATRACE_OK
			       : oat_fail(err, OATRACE_ERR_ARGUMENT,
					  "a raw query needs the config %s, which is not loaded; have the program that "
					  "chooses the counters load it first",
					  set->guid);
}

/* Opening anew serves a kernel without the config ioctl, and a config that its owner has removed. */
static enum oatrace_status program(struct oat_query_lane *lane, struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;
	const struct oatrace_query_host *host = &queries->options.host;
	struct oat_oa *oa = &queries->oa;

	OAT_TRY(find_config(lane, err));
	if (!queries->bytes && !(queries->bytes = malloc(OAT_QUERY_READ_BYTES)))
		return oat_no_memory(err);
	oa->request.config = lane->config.id;
	oa->request.exponent = lane->exponent;
	oa->request.sync_count =
		host->get_syncs && oa->request.unit->takes_syncs ? host->get_syncs(host->user, &oa->request.syncs) : 0;
	if (!queries->counting || oa->gpu->backend->configure(&oa->request, oa->fd)) {
		oat_queries_close_stream(queries);
		oa->set = &lane->stream.set;
		oa->is_foreign = lane->flavour == OAT_RAW_QUERY;
		OAT_TRY(oat_oa_open(oa, &queries->options.notes, err));
		lane->config.id = oa->config.id;
	}
	queries->counting = lane;
	return OATRACE_OK;
}

enum oatrace_status oat_lane_wake(struct oat_query_lane *lane, struct oatrace_error *err)
{
	struct oatrace_queries *queries = lane->queries;

	if (oat_lane_uses_oa(lane) && (queries->counting != lane || lane->flavour == OAT_RAW_QUERY))
		OAT_TRY(program(lane, err));
	if (!lane->intake)
		OAT_TRY(start(lane, err));
	OAT_TRY(read_clock(lane, err));
	if (!oat_lane_uses_oa(lane))
		return OATRACE_OK;
	OAT_TRY(oat_oa_enable(&queries->oa, err));
	queries->is_enabled = true;
	interrupt(lane);
	return OATRACE_OK;
}

void oat_queries_rest(struct oatrace_queries *queries)
{
	if (!queries->counting || !oat_lane_is_idle(queries->counting))
		return;
	if (!queries->all || (queries->is_enabled && !oat_oa_disable(&queries->oa)))
		oat_queries_close_stream(queries);
	queries->is_enabled = false;
}
