/* The blocks of one stream of a file, of either kind. Fetching is serial and quick; decoding is for any thread. */
#ifndef FORMAT_FEED_H
#define FORMAT_FEED_H

#include "format/igt.h"

/* One block on its way, with the memory that is used again for the next. A zeroed one is ready. */
struct oat_parcel {
	struct oat_block *block; /* after decoding: resolved, or NULL if there is nothing to see */
	bool is_as_stored;	 /* the frame holds exactly this block */
	struct oat_block_pool pool;
	const struct oat_entry *entry;
	struct oat_frame frame;
	struct oat_window window;
	const uint8_t **reports;
};

void oat_parcel_free(struct oat_parcel *parcel);

struct oat_feed {
	struct oatrace_file *file;
	uint32_t stream_index;
	const struct oat_stream *stream;
	uint64_t origin;   /* the time of the first report; 0 if there is none */
	uint64_t end;	   /* of the last; for an IGT file, of the last fetched so far */
	uint64_t from, to; /* blocks wholly outside these times are passed over; the caller may narrow them */
	uint32_t rows;	   /* the size of the blocks that an IGT file is cut into */
	bool trims;	   /* blocks are cut down to the window */
	bool checks_sums;
	bool allows_sums;
	struct oat_stream summed; /* the stream of such blocks, whose counters do not wrap */
	size_t next_entry;
	struct oat_igt_reader igt;
};

/* The feed must not move. Close it even after a failure. */
enum oatrace_status oat_feed_open(struct oat_feed *feed, struct oatrace_file *file, size_t stream,
				  struct oatrace_error *err);
void oat_feed_close(struct oat_feed *feed);

/* For those who only add up whole runs: a frame inside the window that is one run may come as a block of one row. */
void oat_feed_allow_sums(struct oat_feed *feed);

/* Ends with OATRACE_END. */
enum oatrace_status oat_feed_fetch(struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err);
enum oatrace_status oat_feed_decode(const struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err);

/* Fetches and decodes until there is a block. */
enum oatrace_status oat_feed_next(struct oat_feed *feed, struct oat_parcel *parcel, struct oatrace_error *err);

/* A stream's correlations, in order. Free out->items even after a failure. An IGT file is read through for them. */
enum oatrace_status oat_file_correlations(struct oatrace_file *file, size_t stream, oat_correlations *out,
					  struct oatrace_error *err);

#endif
