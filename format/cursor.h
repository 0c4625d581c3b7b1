/* Walks the packets of one kind and series, passing over damage. */
#ifndef FORMAT_CURSOR_H
#define FORMAT_CURSOR_H

#include "format/file.h"

/* A time in which packets were lost or, in a file without an index, may have been. */
struct oat_loss {
	uint64_t begin, end;
};

/* Set the members before the blank line, as far as they are needed, and zero the rest. */
struct oat_cursor {
	struct oatrace_file *file;
	uint32_t kind, series;
	uint64_t from, to; /* frames wholly outside these times are skipped; `to` may be 0 for no end */
	/* For markers and queries, whose loss nothing else would show. It is called as the cursor passes each. */
	enum oatrace_status (*take_loss)(void *user, struct oat_loss loss, struct oatrace_error *err);
	void *user;

	size_t next_entry, position;
	const struct oat_entry *entry; /* the open frame, or NULL */
	struct oat_frame frame;
	uint64_t latest_end; /* of the frames so far */
	bool has_hole;	     /* since then, a frame of unknown kind is missing */
};

/* The packet is valid until the next call. Both end with OATRACE_END. */
enum oatrace_status oat_cursor_next(struct oat_cursor *cursor, const Oatrace__Packet **packet,
				    struct oatrace_error *err);
enum oatrace_status oat_cursor_next_frame(struct oat_cursor *cursor, struct oatrace_error *err);

void oat_cursor_rewind(struct oat_cursor *cursor);
void oat_cursor_free(struct oat_cursor *cursor);

#endif
