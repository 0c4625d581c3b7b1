/*
 * Turns what the kernel gives into blocks. After each read of a stream, take a correlation, then hand over in this
 * order: the correlation, the read's time, and its statuses and reports as they came. A correlation that is newer than
 * the reports is what places them after a gap or a suspend.
 */
#ifndef ENGINE_INTAKE_H
#define ENGINE_INTAKE_H

#include "engine/block.h"
#include "engine/events.h"

struct oat_intake;

/* Receives each block, resolved. Take a reference to keep it. */
typedef enum oatrace_status oat_block_handler(void *user, struct oat_block *block, struct oatrace_error *err);

/* `stream` and `pool` must outlive the intake. NULL without memory. */
struct oat_intake *oat_intake_create(const struct oat_stream *stream, struct oat_block_pool *pool,
				     oat_block_handler *handler, void *user);
void oat_intake_destroy(struct oat_intake *intake); /* accepts NULL; does not flush */

/* Fills in correlation->ticks. True if the GPU's clock has jumped against the CPU's, as after a suspend. */
bool oat_intake_correlate(struct oat_intake *intake, struct oat_correlation *correlation);

enum oatrace_status oat_intake_read(struct oat_intake *intake, uint64_t cpu_ns, struct oatrace_error *err);
enum oatrace_status oat_intake_status(struct oat_intake *intake, uint64_t bits, struct oatrace_error *err);

/* `count` reports, `stride` bytes apart. They are copied. */
enum oatrace_status oat_intake_reports(struct oat_intake *intake, const uint8_t *reports, size_t stride, size_t count,
				       struct oatrace_error *err);

/* The stream was stopped on purpose, so the next interval is a gap although nothing was lost. */
void oat_intake_interrupt(struct oat_intake *intake);

/* Ends a stream that stopped giving reports, with a gap that lasts until a CPU time. */
enum oatrace_status oat_intake_abandon(struct oat_intake *intake, uint64_t cpu_ns, struct oatrace_error *err);

bool oat_intake_is_in_gap(const struct oat_intake *intake);

/* Hands over the block under way, if it holds anything. */
enum oatrace_status oat_intake_flush(struct oat_intake *intake, struct oatrace_error *err);

#endif
