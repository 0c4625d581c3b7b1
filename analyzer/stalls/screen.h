/* Stalls as pages of text. These append to `page`, and set page->failed if memory runs out. */
#ifndef ANALYZER_STALLS_SCREEN_H
#define ANALYZER_STALLS_SCREEN_H

#include "analyzer/stalls/profile.h"

/* The hottest instructions, what their stalls mean, and the assembly around them. */
void oat_put_stall_summary(struct oat_buffer *page, const struct oat_profile *profile);

/* Every shader that has samples, as annotated assembly. */
void oat_put_stall_listing(struct oat_buffer *page, const struct oat_profile *profile);

/* How far the figures can be trusted: unknown shaders, drops and timing. */
void oat_put_stall_caveats(struct oat_buffer *page, const struct oat_profile *profile);

#endif
