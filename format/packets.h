/* The model to packets, and back. What comes back has been checked. */
#ifndef FORMAT_PACKETS_H
#define FORMAT_PACKETS_H

#include "engine/events.h"
#include "format/frame.h"

/* These append a packet to `body`, and set body->failed if memory runs out. `scratch` is theirs to fill. */
void oat_put_metadata(struct oat_buffer *body, const struct oat_metadata *metadata, struct oat_arena *scratch);
void oat_put_block(struct oat_buffer *body, const struct oat_block *block, struct oat_arena *scratch);
void oat_put_correlation(struct oat_buffer *body, const struct oat_correlation *correlation);
void oat_put_marker(struct oat_buffer *body, const struct oat_marker *marker);
void oat_put_processes(struct oat_buffer *body, const struct oat_process_sample *sample, struct oat_arena *scratch);
void oat_put_note(struct oat_buffer *body, uint64_t cpu_ns, const char *text);

/* The label of a frame that holds this block, but for what the writer fills in. */
struct oat_label oat_block_label(const struct oat_block *block, uint32_t stream);

/* Fills initialised, empty metadata, which keeps copies of everything. */
enum oatrace_status oat_get_metadata(const Oatrace__Metadata *message, struct oat_metadata *metadata,
				     struct oatrace_error *err);
enum oatrace_status oat_check_metadata_limits(const Oatrace__Metadata *message, struct oatrace_error *err);

/* Fills and resolves an empty block. */
enum oatrace_status oat_get_block(const Oatrace__Reports *message, const struct oat_label *label,
				  struct oat_block *block, struct oatrace_error *err);

/* Makes an empty block one row that holds the message's sums. Its stream must have counters of 64 bits. */
enum oatrace_status oat_get_summed_block(const Oatrace__Reports *message, const struct oat_label *label,
					 struct oat_block *block, struct oatrace_error *err);

/* Whether the sums, if the message has any, are those of its block. */
bool oat_sums_agree(const Oatrace__Reports *message, const struct oat_block *block);

/* Names in these point into the message. */
struct oat_correlation oat_get_correlation(const Oatrace__Correlation *message);
enum oatrace_status oat_get_marker(const Oatrace__Marker *message, struct oat_marker *marker,
				   struct oatrace_error *err);
enum oatrace_status oat_get_processes(const Oatrace__ProcessSample *message, struct oat_process_sample *sample,
				      struct oat_arena *arena, struct oatrace_error *err);

/* `count` initialised messages, as the array of pointers that a repeated field wants. NULL without memory. */
void *oat_new_messages(struct oat_arena *arena, const ProtobufCMessageDescriptor *descriptor, size_t count);

#endif
