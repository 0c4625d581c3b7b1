/* Opening and closing the queries of a context. */
#include "recorder/query/queries.h"

#include <stdlib.h>
#include <sys/utsname.h>

#define FLUSH_PERIOD (500 * OAT_MS)

static enum oatrace_status check_options(const struct oatrace_queries_options *options, struct oatrace_error *err)
{
	const struct oatrace_query_host *host = &options->host;

	if (!host->create_buffer || !host->destroy_buffer || !host->emit || !host->is_done || !host->wait)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the host lacks a callback; only get_syncs may be NULL");
	if (options->raw_guid && !oat_is_uuid(options->raw_guid))
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "'%s' is not a GUID like %s", options->raw_guid,
				OATRACE_RAW_QUERY_GUID);
	return OATRACE_OK;
}

static enum oatrace_status open_gpu(struct oatrace_queries *queries, struct oatrace_error *err)
{
	const struct oatrace_queries_options *options = &queries->options;

	OAT_TRY(oat_gpus_adopt(&queries->metadata.arena, options->drm_fd, &queries->gpus, err));
	struct oat_gpu *gpu = queries->gpus.items[0];

	OAT_TRY(oat_gpu_open(gpu, options->platform, err));
	if (!oat_query_flavour_symbol(gpu->platform, OAT_METRIC_QUERY) || gpu->units[0].is_media)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"%s has no render engine, which queries need; use markers with 'oatrace record'",
				gpu->device.name);
	if (gpu->backend->driver == OAT_XE && !options->context)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "xe has no default context; give the id of an exec queue");
	if (options->hold_preemption && !gpu->units[0].holds_preemption)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"this kernel is too old to hold preemption; use Linux 5.5 or later");
	queries->oa.gpu = gpu;
	queries->oa.request = (struct oat_oa_request){ .unit = gpu->units,
						       .layout = gpu->platform->render_layout,
						       .has_context = true,
						       .context = options->context,
						       .holds_preemption = options->hold_preemption };
	return OATRACE_OK;
}

static enum oatrace_status open_queries(struct oatrace_queries *queries, const struct oatrace_queries_options *theirs,
					struct oatrace_error *err)
{
	struct oatrace_queries_options *options = &queries->options;
	struct oat_metadata *metadata = &queries->metadata;
	struct utsname system = { 0 };

	OAT_TRY(oat_copy_options(options, sizeof *options, theirs, err));
	OAT_TRY(check_options(options, err));
	OAT_TRY(open_gpu(queries, err));
	struct oat_device *device = oat_metadata_add_device(metadata);

	uname(&system);
	metadata->kernel = oat_arena_text(&metadata->arena, system.release);
	options->raw_guid = oat_arena_text(&metadata->arena, options->raw_guid ?: OATRACE_RAW_QUERY_GUID);
	if (!device || !metadata->kernel || !options->raw_guid)
		return oat_no_memory(err);
	*device = queries->oa.gpu->device;
	OAT_TRY(oat_queries_list_types(queries, err));
	return options->path ? oat_recording_start(queries, err) : OATRACE_OK;
}

enum oatrace_status oatrace_queries_open(const struct oatrace_queries_options *options, struct oatrace_queries **out,
					 struct oatrace_error *err)
{
	struct oatrace_queries *queries = calloc(1, sizeof *queries);

	*out = NULL;
	if (!queries)
		return oat_no_memory(err);
	queries->oa.fd = -1;
	oat_metadata_init(&queries->metadata);
	oat_destination_init(&queries->destination);
	enum oatrace_status status = open_queries(queries, options, err);

	if (status == OATRACE_OK)
		*out = queries;
	else
		oatrace_queries_close(queries, NULL);
	return status;
}

/* Flushing comes first, so that no frame holds reports from both sides of a long pause. */
void oatrace_queries_update(struct oatrace_queries *queries)
{
	queries->updated_ns = oat_now(CLOCK_BOOTTIME);
	queries->emitted = 0;
	if (queries->updated_ns - queries->flushed_ns >= FLUSH_PERIOD) {
		queries->flushed_ns = queries->updated_ns;
		oat_record_flush(queries);
	}
	for (size_t i = 0; i < queries->lanes.count; i++) {
		if (!oat_lane_is_idle(queries->lanes.items[i]))
			oat_lane_collect(queries->lanes.items[i]);
	}
}

static void free_lane(struct oat_query_lane *lane)
{
	oat_query_type_free(&lane->type);
	oat_intake_destroy(lane->intake);
	oat_intake_destroy(lane->recorded_intake);
	oat_accumulator_free(&lane->accumulator);
	oat_query_writer_free(&lane->writer);
	free(lane->free_slots.items);
}

static void free_queries(struct oatrace_queries *queries)
{
	const struct oatrace_query_host *host = &queries->options.host;

	for (size_t i = 0; i < queries->offers.count; i++) {
		if (queries->offers.items[i].lane)
			free_lane(queries->offers.items[i].lane);
	}
	for (size_t i = 0; i < queries->buffers.count; i++)
		host->destroy_buffer(host->user, queries->buffers.items[i]);
	free(queries->buffers.items);
	free(queries->offers.items);
	free(queries->lanes.items);
	free(queries->bytes);
	oat_block_pool_free(&queries->pool);
	oat_catalog_close(queries->catalog);
	oat_gpus_close(&queries->gpus);
	oat_metadata_free(&queries->metadata);
	free(queries);
}

/* A report that is asked for while the OA unit is off can hang the GPU, so the stream outlasts every snapshot. */
enum oatrace_status oatrace_queries_close(struct oatrace_queries *queries, struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;

	if (!queries)
		return OATRACE_OK;
	for (struct oatrace_query *query = queries->all, *next; query; query = next) {
		next = query->next;
		oatrace_query_delete(query);
	}
	for (size_t i = 0; i < queries->lanes.count && status == OATRACE_OK; i++) {
		struct oat_query_lane *lane = queries->lanes.items[i];

		status = lane->last ? oat_lane_wait(lane, lane->last, err) : OATRACE_OK;
	}
	oat_queries_close_stream(queries);
	enum oatrace_status written = oat_recording_finish(queries, status == OATRACE_OK ? err : NULL);

	free_queries(queries);
	return status == OATRACE_OK ? written : status;
}
