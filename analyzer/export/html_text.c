#include "analyzer/export/html_text.h"

#include "analyzer/cells.h"
#include "base/text.h"

bool oat_clip(char *out, size_t size, const char *text)
{
	static const char ellipsis[] = "\xe2\x80\xa6";
	size_t kept = 0, end = 0, cost = 0;

	while (text[end] && cost < size) {
		size_t length = oat_utf8_length(text + end);
		uint8_t first = (uint8_t)text[end];
		bool is_plain = length && first >= ' ' && !strchr("\"\\<\x7f\xc2", first);

		kept = cost + sizeof ellipsis <= size ? end : kept;
		cost += is_plain ? length : strlen("\\u0000");
		end += OAT_MAX(length, (size_t)1);
	}
	if (cost < size) {
		memcpy(out, text, end + 1);
		return false;
	}
	memcpy((char *)memcpy(out, text, kept) + kept, ellipsis, sizeof ellipsis);
	return true;
}

bool oat_put_clipped(struct oat_buffer *json, const char *name, const char *text, size_t size)
{
	char clipped[OAT_LONGEST_CLIP];
	bool is_cut = oat_clip(clipped, size, text ? text : "");

	oat_buffer_printf(json, "\"%s\":", name);
	oat_buffer_json_text(json, clipped);
	oat_buffer_text(json, ",");
	return is_cut;
}

void oat_put_base64(struct oat_buffer *json, const char *name, const void *bytes, size_t size)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	oat_buffer_printf(json, "\"%s\":\"", name);
	for (size_t at = 0; at < size; at += 3) {
		size_t count = OAT_MIN(size - at, (size_t)3);
		uint8_t in[3] = { 0 };

		memcpy(in, (const uint8_t *)bytes + at, count);
		const char out[] = { digits[in[0] >> 2], digits[(in[0] & 3) << 4 | in[1] >> 4],
				     digits[(in[1] & 15) << 2 | in[2] >> 6], digits[in[2] & 63] };

		oat_buffer_add(json, out, count + 1);
		oat_buffer_add(json, "==", 3 - count);
	}
	oat_buffer_text(json, "\",");
}

void oat_put_closer(struct oat_buffer *json, const char *closer)
{
	json->size -= json->size && json->bytes[json->size - 1] == ',';
	oat_buffer_text(json, closer);
}
