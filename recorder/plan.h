/* From what the user asked for to the streams of a recording: which set runs on which unit, in which pass. */
#ifndef RECORDER_PLAN_H
#define RECORDER_PLAN_H

#include "format/catalog.h"
#include "oatrace/record.h"
#include "recorder/oa.h"
#include "recorder/stall_device.h"

/* Source i is what fills stream i of the metadata. */
struct oat_source {
	const struct oat_stream *stream;
	struct oat_oa oa;
	bool is_dead; /* the reading thread's, until the queue is closed */
};

struct oat_plan {
	struct oat_metadata metadata;
	oat_gpus gpus;
	OAT_ARRAY(struct oat_source) sources;
	oat_stall_ports stalls;
	const char *shaders; /* to embed; or NULL */
	uint32_t pass_count;
};

/* Touches nothing in the kernel. Free the plan also after a failure. */
enum oatrace_status oat_plan_make(struct oat_plan *plan, const struct oatrace_record_options *options,
				  struct oatrace_error *err);
void oat_plan_free(struct oat_plan *plan);

/* The sets of an open GPU, as the user who started us would find them. `only_set` may be NULL. */
enum oatrace_status oat_gpu_catalog(const struct oat_gpu *gpu, const char *only_set, struct oat_catalog **out,
				    struct oatrace_error *err);

/* Whether a set is made for a unit. */
bool oat_unit_takes(const struct oat_unit *unit, const struct oat_catalog_entry *entry);

static inline uint64_t oat_source_period_ns(const struct oat_source *source)
{
	return oat_ticks_to_ns(source->stream, source->stream->period);
}

/* Bytes of reports a second. */
static inline uint64_t oat_stream_rate(const struct oat_stream *stream)
{
	return oat_scale(stream->layout.size, stream->oa_hz, stream->period);
}

#endif
