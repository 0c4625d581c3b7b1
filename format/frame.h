/* A frame is one zstd frame that holds a label and then other packets. */
#ifndef FORMAT_FRAME_H
#define FORMAT_FRAME_H

#include <zstd.h>

#include "engine/block.h"
#include "oatrace.pb-c.h"

enum {
	OAT_FORMAT_VERSION = 1,
	OAT_MAX_FRAME = 16 << 20, /* bytes, decompressed */
	OAT_KINDS = 64,

	/* What one byte of a frame may stand for, so that the work of reading a file is in proportion to its size. */
	OAT_MAX_EXPANSION = 64,	     /* bytes */
	OAT_MAX_RECORD_DENSITY = 32, /* reports or stall records */
};

struct oat_label {
	uint64_t recording, sequence;
	uint32_t kind, series, oldest_reader;
	uint64_t origin; /* the first time of the series */
	uint64_t begin, end;
	struct oat_tally tally; /* tally.reports counts packets in frames that hold no reports */
};

void oat_label_to_proto(const struct oat_label *label, Oatrace__Label *message);
bool oat_label_from_proto(const Oatrace__Label *message, struct oat_label *label); /* false if it is out of range */

/* Appends a packet as a Trace, so that buffers can be joined. */
void oat_put_packet(struct oat_buffer *buffer, const Oatrace__Packet *packet);

/* Decompresses frames, and holds the latest. A zeroed one is ready. */
struct oat_frame {
	struct oat_label label;
	const uint8_t *body; /* the packets after the label */
	size_t body_size;
	struct oat_arena arena; /* emptied for each frame */
	struct oat_buffer stored, plain;
	ZSTD_DCtx *zstd;
};

void oat_frame_free(struct oat_frame *frame);

/* The fewest bytes in which a frame of these contents, label included, may be stored. A packet takes at least one. */
size_t oat_frame_least_size(const struct oat_label *label, const struct oat_buffer *plain);

/*
 * OATRACE_ERR_FORMAT means damage, which cannot make an intact frame seem to be past a limit. `bytes` must be exactly
 * one frame.
 */
enum oatrace_status oat_frame_open(struct oat_frame *frame, const void *bytes, size_t size, struct oatrace_error *err);

/*
 * Gives the packets of the body in turn, then OATRACE_END. Each is valid until the next call. Start with *cursor = 0.
 * Memory use is bounded whatever the packet holds.
 */
enum oatrace_status oat_frame_next(struct oat_frame *frame, size_t *cursor, const Oatrace__Packet **packet,
				   struct oatrace_error *err);

/* proto2 needs to be told which numbers are present; we leave out zeros and empty texts. */
#define OAT_PUT(message, field, value) ((message)->field = (value), (message)->has_##field = (message)->field != 0)

static inline char *oat_put_text(const char *text)
{
	return *text ? (char *)text : NULL;
}

static inline const char *oat_get_text(const char *text)
{
	return text ? text : "";
}

#endif
