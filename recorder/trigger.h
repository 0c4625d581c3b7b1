/* Tests a condition on consecutive windows of a live stream, and says when the ring should be dumped. */
#ifndef RECORDER_TRIGGER_H
#define RECORDER_TRIGGER_H

#include "engine/block.h"
#include "recorder/journal.h"

struct oat_trigger;

/* In each pass, it watches the first stream that has every name. A `window_ns` of 0 selects the default. On failure
 * *out is NULL. */
enum oatrace_status oat_trigger_create(const char *condition, uint64_t window_ns, const struct oat_metadata *metadata,
				       struct oat_journal *journal, struct oat_trigger **out,
				       struct oatrace_error *err);
void oat_trigger_destroy(struct oat_trigger *trigger); /* accepts NULL, as do the rest */

void oat_trigger_block(struct oat_trigger *trigger, uint32_t stream, const struct oat_block *block);

/* Whether it has fired since the last call. */
bool oat_trigger_take(struct oat_trigger *trigger);

#endif
