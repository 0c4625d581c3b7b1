#include "tests/unit/query_support.h"

#include <stdlib.h>

#include "engine/basic_sets.h"
#include "engine/counters.h"

static void check(enum oatrace_status status, const struct oatrace_error *err)
{
	if (status == OATRACE_OK)
		return;
	fprintf(stderr, "%s\n", err->message);
	exit(2);
}

void query_rig_open(struct query_rig *rig, const char *platform, enum oat_query_flavour flavour)
{
	struct oat_arena *arena = &rig->metadata.arena;
	struct oatrace_error err = { .message = "out of memory" };

	*rig = (struct query_rig){ 0 };
	oat_metadata_init(&rig->metadata);
	struct oat_device *device = oat_metadata_add_device(&rig->metadata);

	rig->stream = oat_metadata_add_stream(&rig->metadata);
	check(device && rig->stream ? OATRACE_OK : OATRACE_ERR_NOMEM, &err);
	device->driver = OAT_I915;
	device->max_hz = OAT_NS_PER_S;
	device->simulated = true;
	device->topology = (struct oat_topology){ 1, 3, 8, .eu_masks = { 0xff, 0xff, 0xff } };
	check(oat_identify_device(arena, device, platform, OAT_LAYOUT_NONE, &rig->platform, &err), &err);
	rig->stream->unit = "render";
	rig->stream->oa_hz = rig->stream->cs_hz = QUERY_RIG_HZ;
	rig->stream->period = QUERY_RIG_PERIOD;
	check(oat_basic_set(arena, rig->platform->family, OAT_BASIC_PROGRAMMED, &rig->stream->set, &err), &err);
	check(oat_stream_resolve(arena, rig->stream, device, rig->platform, rig->platform->render_layout, &err), &err);
	check(oat_query_type_make(&rig->type, arena, rig->platform, flavour, rig->stream, &err), &err);
}

void query_rig_close(struct query_rig *rig)
{
	oat_query_type_free(&rig->type);
	oat_metadata_free(&rig->metadata);
}

struct oat_correlation query_rig_clock(uint64_t timestamp)
{
	return (struct oat_correlation){ .cpu_ns = timestamp * (OAT_NS_PER_S / QUERY_RIG_HZ), .cs_ticks = timestamp };
}

static enum oatrace_status write_block(void *user, struct oat_block *block, struct oatrace_error *err)
{
	return oat_writer_block(user, 0, block, err);
}

uint64_t query_rig_record(struct query_rig *rig, const char *path, uint64_t timestamp)
{
	struct oat_correlation origin = query_rig_clock(timestamp);
	struct oatrace_error err = { .message = "out of memory" };

	check(oat_output_open(&rig->output, path, -1, &err), &err);
	check(oat_writer_open(&(struct oat_writer_options){ oat_output_sink(&rig->output), .id = 1 }, &rig->metadata,
			      &rig->writer, &err),
	      &err);
	rig->events = (struct oat_query_writer){ rig->writer, .layout = &rig->type.layout };
	rig->intake = oat_intake_create(rig->stream, &rig->pool, write_block, rig->writer);
	check(rig->intake ? OATRACE_OK : OATRACE_ERR_NOMEM, &err);
	oat_intake_correlate(rig->intake, &origin);
	check(oat_writer_correlation(rig->writer, 0, &origin, &err), &err);
	check(oat_query_writer_start(&rig->events, origin.ticks, &err), &err);
	return origin.ticks;
}

void query_rig_finish(struct query_rig *rig)
{
	struct oatrace_error err;

	check(oat_intake_flush(rig->intake, &err), &err);
	check(oat_query_writer_flush(&rig->events, &err), &err);
	check(oat_output_close(&rig->output, oat_writer_finish(rig->writer, &err), &err), &err);
	oat_intake_destroy(rig->intake);
	oat_block_pool_free(&rig->pool);
	oat_query_writer_free(&rig->events);
	oat_writer_destroy(rig->writer);
}

void query_rig_write(const struct query_rig *rig, uint8_t *bytes, bool is_snapshot, uint32_t id, uint32_t context,
		     const uint64_t *values)
{
	const struct oat_snapshot_layout *layout = &rig->type.layout;
	const struct oat_layout *report = &rig->stream->layout;

	memset(bytes, 0, is_snapshot ? layout->size : report->size);
	for (uint32_t i = 0; i < (is_snapshot ? layout->delta_count : report->counter_count); i++)
		oat_field_write(is_snapshot ? &layout->raw[i] : &report->fields[i], bytes, values[i]);
	if (layout->id_at >= 0)
		memcpy(bytes + layout->id_at, &id, sizeof id);
	if (layout->context_at >= 0)
		memcpy(bytes + layout->context_at, &context, sizeof context);
}
