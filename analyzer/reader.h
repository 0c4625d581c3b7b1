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
	size_t next_break;
	bool has_lost_buffer; /* since the latest report */
	bool follows_hole;    /* the latest report ends a gap that neither a status nor its timestamp shows */
};

#endif
