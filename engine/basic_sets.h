/* The metric sets that are compiled in. They need no mux programming, and so none of Intel's files. */
#ifndef ENGINE_BASIC_SETS_H
#define ENGINE_BASIC_SETS_H

#include "engine/platform.h"

enum oat_basic_part {
	OAT_BASIC_CLOCKS,     /* time, clocks and frequency, which any report holds */
	OAT_BASIC_FIXED,      /* and the counters that mean the same under any programming */
	OAT_BASIC_PROGRAMMED, /* and those that the set's own registers select */
};

/* A family's set, `Basic` or `MediaBasic`, with its counters up to `part`. It has no GUID yet. */
enum oatrace_status oat_basic_set(struct oat_arena *arena, enum oat_family family, enum oat_basic_part part,
				  struct oat_metric_set *set, struct oatrace_error *err);

#endif
