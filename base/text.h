/* Names and untrusted text. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/memory.h"

/* The length of the valid UTF-8 character that `text` begins with, or 0. */
size_t oat_utf8_length(const char *text);

/* Appends text as oatrace_print_text() prints it, and returns the number of characters shown. */
size_t oat_buffer_visible(struct oat_buffer *buffer, const char *text);

/* Finds the names nearest to one that does not exist. Set `wanted`, offer every real name, then take the hint. */
struct oat_suggestions {
	const char *wanted;
	const char *names[3];
	size_t distances[3];
	char hint[512];
};

void oat_suggest(struct oat_suggestions *suggestions, const char *name);

/* "; did you mean A or B?", or "; FALLBACK" when nothing came near. */
const char *oat_suggestion(struct oat_suggestions *suggestions, const char *fallback);

/* What follows the last slash of a path, or else all of it. */
const char *oat_file_name(const char *path);

/* Splits "a, b,c" at commas, dropping blanks around names and empty names. NULL when memory runs out. */
const char **oat_split_list(struct oat_arena *arena, const char *list, size_t *count);

#endif
