#include "base/text.h"

#include <ctype.h>

size_t oat_utf8_length(const char *text)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = bytes[0] >= 0xf8 ? 0 : bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc0 ? 2 : 0;
	uint32_t code = bytes[0] & (0x7fu >> length);

	if (!length)
		return bytes[0] && bytes[0] < 0x80;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3fu);
	}
	return code >= smallest[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}

/* Spells the next character in `shown` and returns how many bytes of `text` that took. */
static size_t show_character(const char *text, char shown[5])
{
	const uint8_t *bytes = (const uint8_t *)text;
	size_t length = oat_utf8_length(text);

	if (!length || bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0)) {
		snprintf(shown, 5, "\\x%02x", bytes[0]);
		return 1;
	}
	memcpy(shown, text, length);
	shown[length] = '\0';
	return length;
}

void oatrace_print_text(FILE *out, const char *text)
{
	for (char shown[5]; *text; fputs(shown, out))
		text += show_character(text, shown);
}

size_t oat_buffer_visible(struct oat_buffer *buffer, const char *text)
{
	size_t width = 0;

	for (char shown[5]; *text; oat_buffer_text(buffer, shown)) {
		text += show_character(text, shown);
		width += shown[0] == '\\' ? strlen(shown) : 1;
	}
	return width;
}

/* Edit distance in any letter case. Only the first characters of a long name count. */
static size_t distance(const char *a, const char *b)
{
	enum { LONGEST = 64 };
	size_t row[LONGEST + 1], a_length = strnlen(a, LONGEST), b_length = strnlen(b, LONGEST);

	for (size_t j = 0; j <= LONGEST; j++)
		row[j] = j;
	for (size_t i = 0; i < a_length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 0; j < b_length; j++) {
			size_t replace = diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j]));

			diagonal = row[j + 1];
			row[j + 1] = OAT_MIN(replace, OAT_MIN(diagonal, row[j]) + 1);
		}
	}
	return row[b_length];
}

void oat_suggest(struct oat_suggestions *suggestions, const char *name)
{
	size_t length = strlen(suggestions->wanted), apart = distance(suggestions->wanted, name);

	if (apart > 1 + length / 3 && !(length >= 3 && strcasestr(name, suggestions->wanted)))
		return;
	for (size_t i = 0; i < OAT_COUNT(suggestions->names) && name; i++) {
		const char *held = suggestions->names[i];
		size_t held_apart = suggestions->distances[i];

		if (held && !strcmp(held, name))
			return;
		if (!held || apart < held_apart) {
			suggestions->names[i] = name;
			suggestions->distances[i] = apart;
			name = held;
			apart = held_apart;
		}
	}
}

const char *oat_suggestion(struct oat_suggestions *suggestions, const char *fallback)
{
	const char **names = suggestions->names;

	if (names[2])
		snprintf(suggestions->hint, sizeof suggestions->hint, "; did you mean %s, %s or %s?", names[0],
			 names[1], names[2]);
	else if (names[0])
		snprintf(suggestions->hint, sizeof suggestions->hint, "; did you mean %s%s%s?", names[0],
			 names[1] ? " or " : "", names[1] ? names[1] : "");
	else
		snprintf(suggestions->hint, sizeof suggestions->hint, "; %s", fallback);
	return suggestions->hint;
}

const char *oat_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char **oat_split_list(struct oat_arena *arena, const char *list, size_t *count)
{
	const char **names = OAT_NEW(arena, const char *, strlen(list) / 2 + 1);
	char *copy = oat_arena_text(arena, list), *rest = NULL;

	*count = 0;
	if (!names || !copy)
		return NULL;
	for (char *name = strtok_r(copy, ", \t\r\n", &rest); name; name = strtok_r(NULL, ", \t\r\n", &rest))
		names[(*count)++] = name;
	return names;
}
