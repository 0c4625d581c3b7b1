/* A view cuts one stream into rows of sums. What happens to the rows is not its concern. */
#ifndef ANALYZER_VIEW_H
#define ANALYZER_VIEW_H

#include "engine/clock.h"
#include "engine/equation.h"
#include "format/file.h"
#include "oatrace/report.h"

enum {
	OAT_MAX_GROUPS = 1 << 18,   /* marker names of a stream */
	OAT_MAX_CONTEXTS = 1 << 17, /* of a stream */
	OAT_MAX_OPEN = 1 << 16,	    /* markers or ranges at one time */
};

#define OAT_ANY_CONTEXT UINT64_MAX

/* One stream as one view sees it. Times are ticks. */
struct oat_scene {
	struct oatrace_file *file;
	uint32_t stream_index;
	const struct oat_stream *stream;
	const struct oatrace_report_options *options;
	uint64_t context;     /* the one that counts, or OAT_ANY_CONTEXT */
	uint64_t interval_ns; /* for the view that takes one */
	uint64_t origin;      /* is printed as 0 */
	uint64_t from, to;    /* the window; `to` is UINT64_MAX if there is none */

	/* Known by the time that the view ends. */
	uint64_t end;	  /* of the window or of the stream, whichever comes first */
	uint64_t covered; /* of the time from `from` to `end` */

	void *state; /* the view's: state_size bytes, zeroed */
};

/* Takes a view's rows. Each thread has its own. */
struct oat_emitter;

struct oat_view {
	const char *name;
	const struct oatrace_column *keys;
	size_t key_count;

	/* Rows of different passes are joined if their first `identity_count` keys agree, the nth with the nth. */
	bool joins_passes;
	size_t identity_count;

	/* For a view that cuts a run only at the edges of the scene's window, and so can do with a frame's sums. */
	bool takes_runs_whole;
	/* For a view that finds its own rows and has no use for the stream's blocks. */
	bool needs_no_blocks;
	/* For a view whose rows have register snapshots: the scope that their sums follow. Texts live in `arena`. */
	enum oatrace_status (*scope)(struct oatrace_file *file, uint32_t stream, struct oat_arena *arena,
				     struct oat_scope *scope, struct oatrace_error *err);

	/* All but `end` may be NULL. For each block, `in_order` runs first and then `in_parallel`, on the same thread.
	 */
	size_t state_size;
	enum oatrace_status (*begin)(struct oat_scene *scene, struct oatrace_error *err);
	enum oatrace_status (*in_order)(struct oat_scene *scene, const struct oat_block *block,
					struct oat_emitter *emitter, struct oatrace_error *err);
	enum oatrace_status (*in_parallel)(const struct oat_scene *scene, const struct oat_block *block,
					   struct oat_emitter *emitter, struct oatrace_error *err);
	enum oatrace_status (*end)(struct oat_scene *scene, struct oat_emitter *emitter, struct oatrace_error *err);
	void (*free)(struct oat_scene *scene); /* also after a failure */
};

extern const struct oat_view oat_total_view, oat_context_view, oat_span_view, oat_sample_view, oat_interval_view,
	oat_marker_view, oat_name_view, oat_query_view, oat_process_view, oat_range_view;

#define OAT_KEY(name, type, unit, description)                                                                         \
	{                                                                                                              \
		(name), (type), true, (unit), (description), NULL                                                      \
	}
#define OAT_CONTEXT_KEY OAT_KEY("context", OATRACE_CONTEXT, NULL, "The hardware's id of the context")
#define OAT_FLAGS_KEY OAT_KEY("flags", OATRACE_FLAGS, NULL, "What to keep in mind about the row")
#define OAT_TIME_KEYS                                                                                                  \
	OAT_KEY("start_ns", OATRACE_INTEGER, "ns", "When the row begins, from the first report"),                      \
		OAT_KEY("end_ns", OATRACE_INTEGER, "ns", "When the row ends, from the first report"), OAT_FLAGS_KEY

/* Emits a row: the view's keys, and sums, or NULL if they are not known. `coverage` is in percent. Texts are copied. */
enum oatrace_status oat_emit(struct oat_emitter *emitter, const struct oatrace_cell *keys, const struct oat_sums *sums,
			     double coverage, struct oatrace_error *err);

/* Emits each of a run's rows from `row` to `end`, under the keys context, start_ns, end_ns and flags. */
enum oatrace_status oat_emit_samples(struct oat_emitter *emitter, const struct oat_scene *scene,
				     const struct oat_block *block, const struct oat_run *run, uint32_t row,
				     uint32_t end, struct oatrace_error *err);

/* Three numbers that `in_order` can leave for `in_parallel`. */
uint64_t *oat_emitter_memo(struct oat_emitter *emitter);

/* What a stretch of time holds. Two of these from the same start can be subtracted, to give the time between. */
struct oat_gathered {
	uint64_t covered, bridged; /* ticks, of any context */
	struct oat_sums sums;	   /* of the scene's context */
};

/* The sums come last, so one that is stored can stop after the counters that the stream has. */
static inline size_t oat_gathered_size(const struct oat_scene *scene)
{
	return offsetof(struct oat_gathered, sums) + scene->stream->layout.counter_count * sizeof(uint64_t);
}

/* Adds what the block has between two times. */
void oat_gather(struct oat_gathered *gathered, const struct oat_scene *scene, const struct oat_block *block,
		uint64_t from, uint64_t to);
void oat_gathered_add(struct oat_gathered *gathered, const struct oat_gathered *more, const struct oat_scene *scene);
void oat_gathered_subtract(struct oat_gathered *gathered, const struct oat_gathered *earlier,
			   const struct oat_scene *scene);

/* The ticks of a run that lie between two times. */
static inline uint64_t oat_run_overlap(const struct oat_block *block, const struct oat_run *run, uint64_t from,
				       uint64_t to)
{
	uint64_t start = OAT_MAX(block->ticks[run->row], from), end = OAT_MIN(block->ticks[run->row + run->rows], to);

	return end - OAT_MIN(start, end);
}

/* Whether any of a run lies in the scene's window, other than repeated reports. */
bool oat_run_is_seen(const struct oat_scene *scene, const struct oat_block *block, const struct oat_run *run);

static inline bool oat_scene_wants(const struct oat_scene *scene, uint64_t context)
{
	return scene->context == OAT_ANY_CONTEXT || scene->context == context;
}

static inline struct oatrace_cell oat_time_cell(const struct oat_scene *scene, uint64_t ticks)
{
	return oatrace_integer_cell(oat_ticks_to_ns(scene->stream, ticks - scene->origin));
}

/* A window's edge is printed as it was asked for, not as the tick that it fell on. */
static inline struct oatrace_cell oat_end_cell(const struct oat_scene *scene)
{
	return scene->end == scene->to ? oatrace_integer_cell(scene->options->to_ns) : oat_time_cell(scene, scene->end);
}

static inline uint64_t oat_scene_ticks(const struct oat_scene *scene, uint64_t ns)
{
	return scene->origin + OAT_MIN(oat_ns_to_ticks(scene->stream, ns), UINT64_MAX - scene->origin);
}

static inline double oat_percent(uint64_t part, uint64_t whole)
{
	return part >= whole ? 100 : (double)part * 100 / (double)whole;
}

/*
 * Emits a window of `length` ticks. It adds the flags that the window has earned to *flags, which is one of `keys`. A
 * window without accounted time has no values.
 */
enum oatrace_status oat_emit_window(struct oat_emitter *emitter, const struct oat_scene *scene,
				    struct oatrace_cell *keys, struct oatrace_cell *flags,
				    const struct oat_gathered *gathered, uint64_t length, struct oatrace_error *err);

#endif
