#include "analyzer/emitter.h"

#include <stdlib.h>

#include "analyzer/human.h"
#include "analyzer/table.h"
#include "base/vector.h"

enum {
	MOST_HELD_BYTES = 4 << 20, /* a block's rows usually fit, so that threads need not wait for each other */
	CACHED_BYTES = 64 << 10,   /* printing this often saves fresh pages, and keeps the rows in the cache */
};

_Static_assert(OAT_BATCH_ROWS <= 64, "unknown_rows is a 64-bit mask");

void oat_emitter_init(struct oat_emitter *emitter, const struct oat_part *part, struct oat_sieve *sieve)
{
	*emitter = (struct oat_emitter){ .outline = sieve->outline,
					 .part = part,
					 .sieve = sieve,
					 .spells = oat_sieve_is_idle(sieve) && oat_table_spells_ahead(sieve->table) };
}

void oat_emitter_free(struct oat_emitter *emitter)
{
	oat_program_free(emitter->program);
	free(emitter->batch);
	free(emitter->cells.items);
	oat_buffer_free(&emitter->spelled);
	oat_arena_free(&emitter->texts);
}

uint64_t *oat_emitter_memo(struct oat_emitter *emitter)
{
	return emitter->memo;
}

enum oatrace_status oat_emitter_prepare(struct oat_emitter *emitter, struct oatrace_error *err)
{
	const struct oat_part *part = emitter->part;
	const struct oat_outline *outline = emitter->outline;
	enum oatrace_status status = OATRACE_OK;

	if (!emitter->batch && !(emitter->batch = calloc(1, sizeof *emitter->batch)))
		return oat_no_memory(err);
	if (!emitter->program)
		status = oat_program_compile(&part->scope, part->counters, outline->columns.count - outline->key_count,
					     &emitter->program, err);
	if (status != OATRACE_OK)
		oat_error_at(err, "%s: set %s", part->file->input.name, part->stream->set.symbol);
	return status;
}

static struct oatrace_cell *batch_row(struct oat_emitter *emitter, size_t row)
{
	return emitter->cells.items + emitter->cells.count + row * emitter->outline->columns.count;
}

OAT_VECTORISED void widen_rows(struct oat_batch *batch, struct oat_owed_rows *owed)
{
	const struct oat_block *block = owed->block;
	uint32_t row = owed->row, count = owed->count;

	for (uint32_t field = 0; count && field < block->stream->layout.counter_count; field++) {
		const uint32_t *low = block->planes[field][0];
		uint64_t *raw = batch->raw[field] + owed->at;

		if (block->planes[field][1]) {
			for (uint32_t i = 0; i < count; i++)
				raw[i] = oat_block_delta(block, field, row + i);
		} else if (low) {
			for (size_t i = 0; i < count; i++)
				raw[i] = low[row + i];
		} else {
			memset(raw, 0, count * sizeof *raw);
		}
	}
	owed->count = 0;
}

void oat_emitter_evaluate(struct oat_emitter *emitter)
{
	const struct oat_outline *outline = emitter->outline;
	size_t width = outline->columns.count, rows = emitter->rows;

	if (!rows)
		return;
	widen_rows(emitter->batch, &emitter->owed);
	oat_program_run(emitter->program, emitter->batch, rows, batch_row(emitter, 0) + outline->key_count, width);
	for (size_t row = 0; row < rows; row++) {
		struct oatrace_cell *cells = batch_row(emitter, row);

		for (size_t i = 0; i < outline->place_count; i++)
			cells[i] = emitter->part->place[i];
		if (emitter->unknown_rows >> row & 1)
			memset(cells + outline->key_count, 0, (width - outline->key_count) * sizeof *cells);
		/* A context that did not run counted nothing, but has no rates or ratios. */
		for (size_t i = outline->key_count; emitter->timeless_rows >> row & 1 && i < width; i++)
			cells[i].known &= oat_is_additive(&outline->columns.items[i]);
		if (outline->coverage_column >= 0)
			cells[outline->coverage_column] = oatrace_real_cell(emitter->coverage[row]);
	}
	if (emitter->spells)
		oat_table_spell(emitter->sieve->table, batch_row(emitter, 0), rows, &emitter->spelled);
	else
		emitter->cells.count += rows * width;
	emitter->rows = emitter->unknown_rows = emitter->timeless_rows = 0;
}

enum oatrace_status oat_emitter_deliver(struct oat_emitter *emitter, struct oatrace_error *err)
{
	size_t rows = emitter->cells.count / emitter->outline->columns.count;
	enum oatrace_status status = emitter->spells ? oat_table_write(emitter->sieve->table, &emitter->spelled, err)
				     : rows	     ? oat_sieve_add(emitter->sieve, emitter->cells.items, rows, err)
						     : OATRACE_OK;

	emitter->cells.count = 0;
	oat_arena_reset(&emitter->texts);
	return status;
}

/* Not for callbacks, since the order in which they get the rows of several reports must not depend on timing. */
static bool can_print_now(const struct oat_emitter *emitter)
{
	return emitter->sieve->table->output.file &&
	       (!emitter->job || oat_job_has_turn(emitter->job, emitter->output_stage));
}

static enum oatrace_status make_room(struct oat_emitter *emitter, struct oatrace_error *err)
{
	if (emitter->rows == OAT_BATCH_ROWS)
		oat_emitter_evaluate(emitter);
	if (emitter->rows)
		return OATRACE_OK;
	size_t held =
		emitter->spelled.size + emitter->cells.count * sizeof *emitter->cells.items + emitter->texts.bytes;

	if (emitter->spelled.failed || held > MOST_HELD_BYTES || (held > CACHED_BYTES && can_print_now(emitter))) {
		if (emitter->job)
			OAT_TRY(oat_job_await(emitter->job, emitter->output_stage));
		OAT_TRY(oat_emitter_deliver(emitter, err));
	}
	if (!OAT_RESERVE(emitter->cells, emitter->cells.count + OAT_BATCH_ROWS * emitter->outline->columns.count))
		return oat_no_memory(err);
	return oat_emitter_prepare(emitter, err);
}

enum oatrace_status oat_emit(struct oat_emitter *emitter, const struct oatrace_cell *keys, const struct oat_sums *sums,
			     double coverage, struct oatrace_error *err)
{
	const struct oat_view *view = emitter->outline->view;

	OAT_TRY(make_room(emitter, err));
	size_t row = emitter->rows;
	struct oatrace_cell *cells = batch_row(emitter, row) + emitter->outline->place_count;

	for (size_t i = 0; i < view->key_count; i++) {
		cells[i] = keys[i];
		if (view->keys[i].type == OATRACE_TEXT && keys[i].known &&
		    !(cells[i].text = oat_arena_text(&emitter->texts, keys[i].text)))
			return oat_no_memory(err);
	}
	for (size_t i = 0, count = emitter->part->scope.raw_count; sums && i < count; i++)
		emitter->batch->raw[i][row] = sums->raw[i];
	emitter->unknown_rows |= (uint64_t)!sums << row;
	emitter->timeless_rows |=
		(uint64_t)(sums && !sums->raw[OAT_TIME] && emitter->outline->options.context && !view->scope) << row;
	emitter->coverage[row] = coverage;
	emitter->rows++;
	return OATRACE_OK;
}

enum oatrace_status oat_emit_samples(struct oat_emitter *emitter, const struct oat_scene *scene,
				     const struct oat_block *block, const struct oat_run *run, uint32_t row,
				     uint32_t end, struct oatrace_error *err)
{
	struct oat_owed_rows *owed = &emitter->owed;
	uint64_t time = oat_time_cell(scene, block->ticks[row]).integer;

	while (row < end) {
		OAT_TRY(make_room(emitter, err));
		uint32_t count = OAT_MIN(end - row, (uint32_t)(OAT_BATCH_ROWS - emitter->rows));

		if (!owed->count || owed->row + owed->count != row || owed->at + owed->count != emitter->rows) {
			widen_rows(emitter->batch, owed);
			*owed = (struct oat_owed_rows){ block, row, 0, emitter->rows };
		}
		owed->count += count;
		for (; count--; emitter->coverage[emitter->rows++] = 100) {
			struct oatrace_cell *keys = batch_row(emitter, emitter->rows) + emitter->outline->place_count;

			keys[0].integer = run->context;
			keys[1].integer = time;
			keys[2].integer = time = oat_time_cell(scene, block->ticks[++row]).integer;
			keys[3].integer = run->bridged ? OATRACE_FLAG_BRIDGED : 0;
			keys[0].known = keys[1].known = keys[2].known = keys[3].known = true;
		}
	}
	return OATRACE_OK;
}
