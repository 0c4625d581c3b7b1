/* The writing thread's work on EU stalls, and on the shaders that go with them. */
#ifndef RECORDER_STALL_STORE_H
#define RECORDER_STALL_STORE_H

#include "format/stall_writer.h"
#include "recorder/journal.h"
#include "recorder/queue.h"
#include "recorder/stall_device.h"

/* A zeroed one has no streams. */
struct oat_stall_store {
	OAT_ARRAY(struct oat_stall_writer) writers; /* of this pass, by port */
	uint64_t records, drops;		    /* written, in all passes */
};

/* `ring_bytes` is 0 without a ring. */
enum oatrace_status oat_stall_store_begin_pass(struct oat_stall_store *store, const oat_stall_ports *ports,
					       uint32_t pass, struct oat_writer *writer, uint64_t ring_bytes,
					       struct oatrace_error *err);
void oat_stall_store_end_pass(struct oat_stall_store *store); /* also after a failure */

enum oatrace_status oat_stall_store_take(struct oat_stall_store *store, const struct oat_item *item,
					 struct oatrace_error *err);
enum oatrace_status oat_stall_store_flush(struct oat_stall_store *store, struct oatrace_error *err);

/* Embeds the shaders that `path`, which may be NULL, holds now. If it cannot be read, the user is only told. */
enum oatrace_status oat_store_shaders(const char *path, struct oat_writer *writer, struct oat_journal *journal,
				      struct oatrace_error *err);

#endif
