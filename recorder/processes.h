/* Samples which processes use the recorded GPUs, from DRM fdinfo, on a thread of its own. */
#ifndef RECORDER_PROCESSES_H
#define RECORDER_PROCESSES_H

#include "recorder/queue.h"

struct oat_sampler;

/* Has taken its first sample when it returns. The metadata must outlive it. Stop it also after a failure. */
enum oatrace_status oat_sampler_start(const struct oat_metadata *metadata, struct oat_queue *queue,
				      struct oat_sampler **out, struct oatrace_error *err);

/* Takes a last sample, and frees the sampler. Accepts NULL. */
void oat_sampler_stop(struct oat_sampler *sampler);

/* Fills in a client's device, id and totals. False unless the text is that of a client of one of the devices. */
bool oat_fdinfo_parse(const char *text, const struct oat_metadata *metadata, struct oat_client *client);

#endif
