/* Texts and numbers for the page's data, which must stay within a size. */
#ifndef ANALYZER_EXPORT_HTML_TEXT_H
#define ANALYZER_EXPORT_HTML_TEXT_H

#include "base/memory.h"

enum { OAT_LONGEST_CLIP = 1024 };

/* Copies as much of a text as takes under `size` bytes in JSON. True if it was cut, and now ends in an ellipsis. */
bool oat_clip(char *out, size_t size, const char *text);

/* Appends `"name": text,` with the text clipped to `size`, which is from 4 to OAT_LONGEST_CLIP. NULL counts as "". */
bool oat_put_clipped(struct oat_buffer *json, const char *name, const char *text, size_t size);

/* Appends `"name": "BASE64",`. */
void oat_put_base64(struct oat_buffer *json, const char *name, const void *bytes, size_t size);

/* Every member and element is written with a comma after it. This takes the last one back, and appends `closer`. */
void oat_put_closer(struct oat_buffer *json, const char *closer);

#endif
