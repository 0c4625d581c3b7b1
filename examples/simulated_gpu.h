/*
 * The part of a graphics driver that queries need: a context, buffers and batches. The context is made with the
 * kernel's real calls. Batches go to the software command streamer of `oatrace simulate`, where a driver would submit
 * them.
 */
#ifndef EXAMPLES_SIMULATED_GPU_H
#define EXAMPLES_SIMULATED_GPU_H

#include "oatrace/query.h"

struct gpu {
	int fd;
	bool is_xe;
	uint32_t context;
	uint64_t raw_config; /* the id of the one that we loaded, or 0 */

	uint8_t *memory; /* from which buffers are cut */
	size_t used;
	uint64_t address; /* at which the GPU sees it */

	struct batch *filling, *oldest, *newest; /* the last two have been submitted and are not done */
	uint64_t submitted, done;		 /* how many batches */
	int failure;				 /* an errno, after which nothing runs */

	/* A `struct drm_xe_sync` of the user-fence kind, and the word that the kernel sets when a set is programmed. */
	uint64_t sync[6];
	volatile uint64_t programmed;
};

/* `node` may be NULL for the first Intel GPU. Close it also after a failure. */
enum oatrace_status gpu_open(struct gpu *gpu, const char *node, struct oatrace_error *err);
void gpu_close(struct gpu *gpu);

/* Options with the descriptor, the context and the callbacks filled in. */
struct oatrace_queries_options gpu_query_options(struct gpu *gpu);

/* Plays the part of a tool that loads a config for raw queries. */
enum oatrace_status gpu_load_raw_config(struct gpu *gpu, struct oatrace_error *err);

/* A failure of these shows when a batch is waited for. */
void gpu_draw(struct gpu *gpu, uint64_t ns);
void gpu_submit(struct gpu *gpu);

/* Tells the simulator where a query has just begun or ended, so that `--totals` has its true totals. */
void gpu_tag(struct gpu *gpu, uint64_t number, bool is_end);

#endif
