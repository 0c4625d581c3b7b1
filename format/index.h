/* Where each frame of a recording lies, and what each series of frames amounts to. */
#ifndef FORMAT_INDEX_H
#define FORMAT_INDEX_H

#include "format/frame.h"

struct oat_entry {
	uint64_t offset, sequence;
	uint64_t begin, end;
	uint32_t size;
	uint16_t kind, series;
};

/* A zeroed one is empty. */
struct oat_index {
	OAT_ARRAY(struct oat_entry) entries; /* by sequence number */
	OAT_ARRAY(struct oat_label) totals;  /* the labels of each kind and series, added up */
	OAT_ARRAY(uint32_t) total_at;	     /* by series and kind: a place in `totals`, plus 1 */
};

/* A frame that comes before its stream's first report has no time, and says 0. */
static inline uint64_t oat_earliest(uint64_t a, uint64_t b)
{
	return a && b ? OAT_MIN(a, b) : a | b;
}

void oat_index_free(struct oat_index *index);

/* NULL if there is no such frame. */
const struct oat_label *oat_index_total(const struct oat_index *index, uint32_t kind, uint32_t series);

/* Both are false without memory. */
bool oat_index_add_total(struct oat_index *index, const struct oat_label *label);
bool oat_index_add_entry(struct oat_index *index, const struct oat_label *label, uint64_t offset, size_t size);

/* The packet that lists entries from *next on, which it advances. It is the last once *next is `count`. */
bool oat_index_put(const struct oat_index *index, size_t *next, size_t count, struct oat_buffer *body);

/* Appends what a packet lists. */
enum oatrace_status oat_index_get(struct oat_index *index, const Oatrace__Index *message, struct oatrace_error *err);

/* The skippable frame that ends a finished recording, and says where its index begins. */
struct oat_trailer {
	uint32_t skippable_magic, size;
	uint64_t index_offset, recording;
	char magic[8];
};

struct oat_trailer oat_make_trailer(uint64_t index_offset, uint64_t recording);
bool oat_is_trailer(const struct oat_trailer *trailer);

#endif
