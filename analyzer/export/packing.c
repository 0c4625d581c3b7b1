#include "analyzer/export/packing.h"

#include <stdlib.h>

static void settle(uint64_t *ends, size_t node)
{
	ends[node] = OAT_MIN(ends[2 * node], ends[2 * node + 1]);
}

static bool double_lanes(struct oat_packing *packing)
{
	size_t leaves = OAT_MAX(2 * packing->leaves, (size_t)1);
	uint64_t *ends = calloc(2 * leaves, sizeof *ends);

	if (!ends)
		return false;
	if (packing->leaves)
		memcpy(ends + leaves, packing->ends + packing->leaves, packing->leaves * sizeof *ends);
	for (size_t node = leaves - 1; node; node--)
		settle(ends, node);
	free(packing->ends);
	*packing = (struct oat_packing){ ends, leaves };
	return true;
}

bool oat_pack_slice(struct oat_packing *packing, uint64_t start, uint64_t end, size_t *lane)
{
	size_t node = 1;

	if ((!packing->leaves || packing->ends[node] > start) && !double_lanes(packing))
		return false;
	while (node < packing->leaves)
		node = 2 * node + (packing->ends[2 * node] > start);
	*lane = node - packing->leaves;
	packing->ends[node] = end;
	while (node /= 2)
		settle(packing->ends, node);
	return true;
}
