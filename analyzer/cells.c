#include "analyzer/cells.h"

#include "analyzer/digits.h"
#include "base/text.h"

static const char *const flag_names[] = { "gap", "bridged", "disjoint", "estimate" };

static char *put_flags(char *out, uint64_t flags, const char *quote, const char *between)
{
	const char *before = "";

	for (size_t bit = 0; flags && bit < OAT_COUNT(flag_names); bit++) {
		if (flags >> bit & 1) {
			out = stpcpy(stpcpy(stpcpy(stpcpy(out, before), quote), flag_names[bit]), quote);
			before = between;
		}
	}
	return out;
}

char *oat_put_cell(char *out, enum oatrace_type type, struct oatrace_cell cell)
{
	switch (type) {
	case OATRACE_REAL:
		return oat_put_real(out, cell.real);
	case OATRACE_CONTEXT:
		if (cell.integer >= OATRACE_CONTEXT_NONE)
			return stpcpy(out, cell.integer == OATRACE_CONTEXT_NONE ? "none" : "unknown");
		return oat_put_hex(out, cell.integer, 1);
	case OATRACE_FLAGS:
		return put_flags(out, cell.integer, "", "|");
	case OATRACE_ADDRESS:
		return oat_put_hex(out, cell.integer, 8);
	default:
		return oat_put_integer(out, cell.integer);
	}
}

void oat_buffer_json_text(struct oat_buffer *buffer, const char *text)
{
	oat_buffer_add(buffer, "\"", 1);
	while (*text) {
		size_t length = oat_utf8_length(text);
		const uint8_t *bytes = (const uint8_t *)text;

		if (!length)
			oat_buffer_text(buffer, "\\ufffd");
		else if (*text == '"' || *text == '\\')
			oat_buffer_add(buffer, (char[]){ '\\', *text }, 2);
		else if (*bytes < 0x20 || *bytes == 0x7f || *text == '<' || (*bytes == 0xc2 && bytes[1] < 0xa0))
			oat_buffer_printf(buffer, "\\u%04x", bytes[length - 1]);
		else
			oat_buffer_add(buffer, text, length);
		text += OAT_MAX(length, (size_t)1);
	}
	oat_buffer_add(buffer, "\"", 1);
}

void oat_buffer_json_cell(struct oat_buffer *buffer, enum oatrace_type type, struct oatrace_cell cell)
{
	char *start = oat_buffer_room(buffer, OAT_CELL_ROOM), *out = start;

	if (!start)
		return;
	if (!cell.known) {
		out = stpcpy(out, "null");
	} else if (type == OATRACE_TEXT) {
		oat_buffer_json_text(buffer, cell.text);
		return;
	} else if (type == OATRACE_FLAGS) {
		out = stpcpy(put_flags(stpcpy(out, "["), cell.integer, "\"", ", "), "]");
	} else if (type == OATRACE_CONTEXT || type == OATRACE_ADDRESS) {
		out = stpcpy(oat_put_cell(stpcpy(out, "\""), type, cell), "\"");
	} else {
		out = oat_put_cell(out, type, cell);
	}
	buffer->size += (size_t)(out - start);
}

void oat_buffer_csv_text(struct oat_buffer *buffer, const char *text)
{
	/* A spreadsheet that splits at semicolons or tabs would otherwise find a formula inside the field. */
	bool quoted = text[strcspn(text, ",\";\t\r\n")] != '\0';
	char first = text[strspn(text, " \n")];

	if (quoted)
		oat_buffer_add(buffer, "\"", 1);
	if (first && strchr("=+-@\t\r", first))
		oat_buffer_add(buffer, "'", 1);
	while (*text) {
		char character[5] = "";
		size_t length = OAT_MAX(oat_utf8_length(text), (size_t)1);

		memcpy(character, text, length);
		if (*text == '"')
			oat_buffer_add(buffer, "\"\"", 2);
		else if (*text == '\t' || *text == '\n' || (*text >= ' ' && *text <= '~'))
			oat_buffer_add(buffer, text, 1);
		else
			oat_buffer_visible(buffer, character);
		text += length;
	}
	if (quoted)
		oat_buffer_add(buffer, "\"", 1);
}
