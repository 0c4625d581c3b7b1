/* The inside of a reader of raw records. */
#ifndef ANALYZER_READER_H
#define ANALYZER_READER_H

#include "format/feed.h"

struct oatrace_reader {
	struct oat_feed feed; /* its window may be narrowed before the first record */
	struct oat_parcel parcel;
	uint8_t *reports; /* the block's, raw */
	uint32_t row;
	size_t status, read; /* the next of each in the block */
	uint64_t ticks;	     /* of the latest report */
	bool owes_previous;  /* the report that opens the block has not been given, as after a cut or a damaged frame */
	bool follows_hole;   /* that report is the latest given, and others came before it */
};

#endif
