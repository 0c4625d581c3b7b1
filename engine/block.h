/*
 * A block is a run of reports, held as columns of deltas. Row i is the interval that report i closes; the report
 * before row 0 is kept whole, so a block needs none of its neighbours. Blocks come from the kernel or from a file, and
 * nothing downstream can tell which.
 *
 * Times are "ticks": OA timestamps extended to 64 bits, on a timeline that never runs backwards.
 */
#ifndef ENGINE_BLOCK_H
#define ENGINE_BLOCK_H

#include "engine/model.h"
#include "oatrace/table.h"

enum { OAT_BLOCK_ROWS = 4096 }; /* also the most statuses and read stamps that a block holds */

/* xe's first two status bits. i915's loss records are stored as these. */
enum { OAT_REPORT_LOST = 1, OAT_BUFFER_LOST = 2 };

/* A kernel status, or the CPU time of a read, that came just before report `row`. */
struct oat_stamp {
	uint32_t row;
	uint64_t value;
};

typedef OAT_ARRAY(struct oat_stamp) oat_stamps;

/* Rows that the deltas alone do not explain: a gap, or intervals that span lost reports. */
struct oat_break {
	uint32_t row, rows;
	bool is_gap;
	uint64_t resume; /* for a gap, the time of its last report */
};

/* Accounted rows of one context. Rows that lie in no run are gaps. */
struct oat_run {
	uint32_t row, rows;
	uint64_t context; /* an id, OATRACE_CONTEXT_NONE or OATRACE_CONTEXT_UNKNOWN */
	bool bridged;
};

/* What a block, or a whole stream, amounts to. */
struct oat_tally {
	uint64_t reports, duplicates;
	uint64_t covered; /* ticks that are accounted for */
	uint64_t reports_lost, buffers_lost, other_statuses;
};

struct oat_block {
	const struct oat_stream *stream;
	uint32_t rows;
	uint64_t start;		/* the time of `previous` */
	uint64_t start_context; /* the context that runs from then on */
	uint8_t previous[OAT_MAX_REPORT];

	/* The low and high 32 bits of each field's deltas, zero-padded to 8 rows. NULL stands for all zeros. */
	uint32_t *planes[OAT_MAX_FIELDS][2];
	OAT_ARRAY(struct oat_break) breaks;
	oat_stamps statuses, reads;

	/* Derived by oat_block_resolve(). Row i lasts from ticks[i] to ticks[i + 1]. */
	uint64_t *ticks;
	OAT_ARRAY(struct oat_run) runs;

	uint32_t *storage;
	size_t storage_planes;
	size_t references;
	struct oat_block_pool *pool;
	struct oat_block *next_free;
};

/* Recycles blocks. A zeroed one is ready; it belongs to one thread at a time and must outlive its blocks. */
struct oat_block_pool {
	struct oat_block *free;
	size_t in_use;
};

/* An empty block with one reference, or NULL without memory. */
struct oat_block *oat_block_get(struct oat_block_pool *pool, const struct oat_stream *stream);
struct oat_block *oat_block_ref(struct oat_block *block);
void oat_block_unref(struct oat_block *block); /* accepts NULL */
void oat_block_pool_free(struct oat_block_pool *pool);

/* Where a plane is to be written. The writer then points block->planes at it, unless it holds only zeros. */
uint32_t *oat_block_plane(struct oat_block *block, uint32_t field, unsigned half);

/* Fills the planes from block->previous and block->rows raw reports. */
void oat_block_load(struct oat_block *block, const uint8_t *const *reports);

/* The reverse: writes block->rows raw reports, back to back and bit for bit. */
void oat_block_store(const struct oat_block *block, uint8_t *reports);

/* Derives ticks and runs. Fails on breaks that are out of order or out of range. */
enum oatrace_status oat_block_resolve(struct oat_block *block, struct oatrace_error *err);

/* Keeps the rows of a resolved block that overlap a window, whole, and resolves it again. */
enum oatrace_status oat_block_trim(struct oat_block *block, uint64_t from, uint64_t to, struct oatrace_error *err);

bool oat_block_is_duplicate(const struct oat_block *block, uint32_t row);
struct oat_tally oat_block_tally(const struct oat_block *block);
void oat_tally_add(struct oat_tally *sum, const struct oat_tally *more);

static inline bool oat_block_is_full(const struct oat_block *block)
{
	return block->rows == OAT_BLOCK_ROWS || block->statuses.count == OAT_BLOCK_ROWS ||
	       block->reads.count == OAT_BLOCK_ROWS;
}

static inline uint64_t oat_block_delta(const struct oat_block *block, uint32_t field, uint32_t row)
{
	uint32_t *const *halves = block->planes[field];
	uint64_t stored = (halves[0] ? halves[0][row] : 0) | (halves[1] ? (uint64_t)halves[1][row] << 32 : 0);

	return stored & oat_mask(block->stream->layout.fields[field].bits);
}

/* The context that runs after a report, given the one that ran before it. */
static inline uint64_t oat_next_context(const struct oat_context_rule *rule, uint64_t before, uint32_t report_id,
					uint32_t context_id)
{
	if (rule->latch && !(report_id & rule->latch))
		return before;
	if (report_id & rule->marker)
		return rule->latch ? OATRACE_CONTEXT_UNKNOWN : before;
	/* i915 overwrites the ids that it hides with all ones. */
	if (!(report_id & rule->valid) || context_id == UINT32_MAX ||
	    (rule->idle_id && (context_id & rule->id_mask) == rule->idle_id))
		return OATRACE_CONTEXT_NONE;
	return context_id & rule->id_mask;
}

#endif
