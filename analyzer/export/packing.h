/* Puts slices on lanes so that those of one lane do not overlap. They may come in any order. */
#ifndef ANALYZER_EXPORT_PACKING_H
#define ANALYZER_EXPORT_PACKING_H

#include "base/base.h"

/* A zeroed one is empty. Release with free(packing.ends). */
struct oat_packing {
	uint64_t *ends; /* a binary tree from node 1: the earliest end of the lanes below each node */
	size_t leaves;
};

/* Gives the first lane that is free from `start` on, and takes it until `end`. False without memory. */
bool oat_pack_slice(struct oat_packing *packing, uint64_t start, uint64_t end, size_t *lane);

#endif
