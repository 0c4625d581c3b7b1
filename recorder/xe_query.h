/* xe's device queries. */
#ifndef RECORDER_XE_QUERY_H
#define RECORDER_XE_QUERY_H

#include "recorder/gpu.h"

/* Lives in the GPU's arena. */
struct oat_xe_reply {
	const uint8_t *bytes;
	size_t size;
};

/* 0 or errno. */
int oat_xe_query(const struct oat_gpu *gpu, uint32_t id, struct oat_xe_reply *reply);

/* Copies entry `index` of a list of engines or GTs. False past its end. */
bool oat_xe_list_entry(const struct oat_xe_reply *list, size_t index, void *entry, size_t size);

#endif
