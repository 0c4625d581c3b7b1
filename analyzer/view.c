/* What views share. */
#include "analyzer/view.h"

static size_t first_run_reaching(const struct oat_block *block, uint64_t time)
{
	size_t first = 0;

	for (size_t end = block->runs.count; first < end;) {
		size_t middle = first + (end - first) / 2;
		const struct oat_run *run = &block->runs.items[middle];

		if (block->ticks[run->row + run->rows] < time)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

void oat_gather(struct oat_gathered *gathered, const struct oat_scene *scene, const struct oat_block *block,
		uint64_t from, uint64_t to)
{
	for (size_t i = first_run_reaching(block, from); i < block->runs.count; i++) {
		const struct oat_run *run = &block->runs.items[i];
		uint64_t ticks = oat_run_overlap(block, run, from, to);

		if (block->ticks[run->row] >= to)
			break;
		gathered->covered += ticks;
		gathered->bridged += run->bridged ? ticks : 0;
		if (oat_scene_wants(scene, run->context))
			oat_sum_window(&gathered->sums, block, run, from, to);
	}
}

void oat_gathered_add(struct oat_gathered *gathered, const struct oat_gathered *more, const struct oat_scene *scene)
{
	oat_sums_add(&gathered->sums, &more->sums, scene->stream->layout.counter_count);
	gathered->covered += more->covered;
	gathered->bridged += more->bridged;
}

void oat_gathered_subtract(struct oat_gathered *gathered, const struct oat_gathered *earlier,
			   const struct oat_scene *scene)
{
	oat_sums_subtract(&gathered->sums, &earlier->sums, scene->stream->layout.counter_count);
	gathered->covered -= earlier->covered;
	gathered->bridged -= earlier->bridged;
}

bool oat_run_is_seen(const struct oat_scene *scene, const struct oat_block *block, const struct oat_run *run)
{
	uint64_t start = block->ticks[run->row];

	if (start != block->ticks[run->row + run->rows])
		return oat_run_overlap(block, run, scene->from, scene->to);
	for (uint32_t row = run->row; start >= scene->from && start < scene->to && row < run->row + run->rows; row++) {
		if (!oat_block_is_duplicate(block, row))
			return true;
	}
	return false;
}

enum oatrace_status oat_emit_window(struct oat_emitter *emitter, const struct oat_scene *scene,
				    struct oatrace_cell *keys, struct oatrace_cell *flags,
				    const struct oat_gathered *gathered, uint64_t length, struct oatrace_error *err)
{
	bool is_known = gathered->covered;

	flags->integer |= (gathered->covered < length ? OATRACE_FLAG_GAP : 0u) |
			  (gathered->bridged ? OATRACE_FLAG_BRIDGED : 0u) |
			  (is_known && length < scene->stream->period ? OATRACE_FLAG_ESTIMATE : 0u);
	return oat_emit(emitter, keys, is_known ? &gathered->sums : NULL,
			is_known ? oat_percent(gathered->covered, length) : 0, err);
}
