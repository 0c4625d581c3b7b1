#include "engine/intake.h"

#include <stdlib.h>

#include "engine/timeline.h"

struct oat_intake {
	struct oat_timeline timeline;
	struct oat_block_pool *pool;
	oat_block_handler *handler;
	void *user;
	struct oat_block *block; /* under way, or NULL */

	/* The reports of the current call that come after the one in hand. */
	const uint8_t *rest;
	size_t rest_count, stride;

	const uint8_t *rows[OAT_BLOCK_ROWS];
	uint8_t reports[];
};

static bool measure_rest(void *user, const uint8_t *report, uint64_t *distance)
{
	const struct oat_intake *intake = user;

	*distance = 0;
	for (size_t i = 0; i < intake->rest_count; report = intake->rest + i++ * intake->stride)
		*distance += oat_timeline_step(intake->timeline.stream, report, intake->rest + i * intake->stride);
	return intake->timeline.has_clock;
}

struct oat_intake *oat_intake_create(const struct oat_stream *stream, struct oat_block_pool *pool,
				     oat_block_handler *handler, void *user)
{
	struct oat_intake *intake = calloc(1, sizeof *intake + (size_t)OAT_BLOCK_ROWS * stream->layout.size);

	if (!intake)
		return NULL;
	oat_timeline_init(&intake->timeline, stream);
	intake->timeline.look_ahead = measure_rest;
	intake->timeline.user = intake;
	intake->pool = pool;
	intake->handler = handler;
	intake->user = user;
	for (size_t row = 0; row < OAT_BLOCK_ROWS; row++)
		intake->rows[row] = intake->reports + row * stream->layout.size;
	return intake;
}

void oat_intake_destroy(struct oat_intake *intake)
{
	if (intake)
		oat_block_unref(intake->block);
	free(intake);
}

bool oat_intake_correlate(struct oat_intake *intake, struct oat_correlation *correlation)
{
	return oat_timeline_correlate(&intake->timeline, correlation);
}

void oat_intake_interrupt(struct oat_intake *intake)
{
	intake->timeline.interrupted = true;
}

enum oatrace_status oat_intake_flush(struct oat_intake *intake, struct oatrace_error *err)
{
	struct oat_block *block = intake->block;

	if (!block)
		return OATRACE_OK;
	intake->block = NULL;
	oat_timeline_end(&intake->timeline, block);
	oat_block_load(block, intake->rows);
	enum oatrace_status status = oat_block_resolve(block, err);

	if (status == OATRACE_OK)
		status = intake->handler(intake->user, block, err);
	oat_block_unref(block);
	return status;
}

static enum oatrace_status make_room(struct oat_intake *intake, struct oatrace_error *err)
{
	if (intake->block && oat_block_is_full(intake->block))
		OAT_TRY(oat_intake_flush(intake, err));
	if (intake->block)
		return OATRACE_OK;
	intake->block = oat_block_get(intake->pool, intake->timeline.stream);
	if (!intake->block)
		return oat_no_memory(err);
	oat_timeline_begin(&intake->timeline, intake->block);
	return OATRACE_OK;
}

enum oatrace_status oat_intake_abandon(struct oat_intake *intake, uint64_t cpu_ns, struct oatrace_error *err)
{
	OAT_TRY(oat_intake_flush(intake, err));
	if (oat_timeline_abandon(&intake->timeline, cpu_ns))
		OAT_TRY(make_room(intake, err));
	return oat_intake_flush(intake, err);
}

bool oat_intake_is_in_gap(const struct oat_intake *intake)
{
	return oat_timeline_is_in_gap(&intake->timeline);
}

enum oatrace_status oat_intake_read(struct oat_intake *intake, uint64_t cpu_ns, struct oatrace_error *err)
{
	OAT_TRY(make_room(intake, err));
	struct oat_stamp stamp = { intake->block->rows, cpu_ns };

	return OAT_PUSH(intake->block->reads, stamp) ? OATRACE_OK : oat_no_memory(err);
}

enum oatrace_status oat_intake_status(struct oat_intake *intake, uint64_t bits, struct oatrace_error *err)
{
	OAT_TRY(make_room(intake, err));
	return oat_timeline_status(&intake->timeline, intake->block, bits) ? OATRACE_OK : oat_no_memory(err);
}

enum oatrace_status oat_intake_reports(struct oat_intake *intake, const uint8_t *reports, size_t stride, size_t count,
				       struct oatrace_error *err)
{
	size_t size = intake->timeline.stream->layout.size;

	intake->stride = stride;
	intake->timeline.has_looked = false;
	for (size_t done = 0; done < count;) {
		OAT_TRY(make_room(intake, err));
		struct oat_block *block = intake->block;
		uint32_t first = block->rows,
			 end = first + (uint32_t)OAT_MIN(count - done, (size_t)(OAT_BLOCK_ROWS - first));

		for (uint32_t row = first; row < end; row++)
			memcpy(intake->reports + row * size, reports + done++ * stride, size);
		while (block->rows < end) {
			if (oat_timeline_routine(&intake->timeline, block, intake->rows[block->rows], size,
						 end - block->rows))
				continue;
			intake->rest_count = count - done + end - block->rows - 1;
			intake->rest = intake->rest_count ? reports + (count - intake->rest_count) * stride : NULL;
			if (!oat_timeline_report(&intake->timeline, block, intake->rows[block->rows]))
				return oat_no_memory(err);
		}
	}
	return OATRACE_OK;
}
