#include "base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdlib.h>

enum { SMALLEST_CHUNK = 16 << 10, LARGEST_CHUNK = 1 << 20 };

struct oat_arena_chunk {
	struct oat_arena_chunk *next;
	size_t used, size;
	alignas(max_align_t) char bytes[];
};

void *oat_arena_raw(struct oat_arena *arena, size_t size)
{
	struct oat_arena_chunk *chunk = arena->chunks;

	if (size > SIZE_MAX / 4)
		return NULL;
	size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
	if (!chunk || chunk->size - chunk->used < size) {
		size_t room = size + size / 8 + SMALLEST_CHUNK + OAT_MIN(arena->bytes, (size_t)LARGEST_CHUNK);

		chunk = malloc(sizeof *chunk + room);
		if (!chunk)
			return NULL;
		*chunk = (struct oat_arena_chunk){ .next = arena->chunks, .size = room };
		arena->chunks = chunk;
	}
	arena->bytes += size;
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

void *oat_arena_array(struct oat_arena *arena, size_t count, size_t size)
{
	size_t total;
	void *memory = __builtin_mul_overflow(count, size, &total) ? NULL : oat_arena_raw(arena, total);

	return memory ? memset(memory, 0, total) : NULL;
}

void *oat_arena_copy(struct oat_arena *arena, const void *bytes, size_t size)
{
	void *copy = oat_arena_raw(arena, size);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *oat_arena_text(struct oat_arena *arena, const char *text)
{
	text = text ? text : "";
	return oat_arena_copy(arena, text, strlen(text) + 1);
}

static size_t printed_size(const char *format, va_list arguments)
{
	va_list copy;

	va_copy(copy, arguments);
	int length = vsnprintf(NULL, 0, format, copy);

	va_end(copy);
	return (size_t)OAT_MAX(length, 0) + 1;
}

char *oat_arena_printf(struct oat_arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t size = printed_size(format, arguments);
	char *text = oat_arena_raw(arena, size);

	if (text)
		vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return text;
}

static void free_chunks(struct oat_arena_chunk *chunk)
{
	while (chunk) {
		struct oat_arena_chunk *next = chunk->next;

		free(chunk);
		chunk = next;
	}
}

void oat_arena_reset(struct oat_arena *arena)
{
	if (arena->chunks) {
		free_chunks(arena->chunks->next);
		arena->chunks->next = NULL;
		arena->chunks->used = 0;
	}
	arena->bytes = 0;
}

void oat_arena_free(struct oat_arena *arena)
{
	free_chunks(arena->chunks);
	*arena = (struct oat_arena){ 0 };
}

bool oat_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t count = OAT_MAX(wanted, *capacity + *capacity / 2 + 8), bytes;
	void *items;

	memcpy(&items, items_pointer, sizeof items);
	if (__builtin_mul_overflow(count, item_size, &bytes) || !(items = realloc(items, bytes)))
		return false;
	memcpy(items_pointer, &items, sizeof items);
	*capacity = count;
	return true;
}

char *oat_buffer_enlarge(struct oat_buffer *buffer, size_t size)
{
	if (!buffer->failed)
		buffer->failed =
			size > SIZE_MAX / 4 || !oat_grow(&buffer->bytes, &buffer->capacity, buffer->size + size, 1);
	return buffer->failed ? NULL : buffer->bytes + buffer->size;
}

void oat_buffer_add(struct oat_buffer *buffer, const void *bytes, size_t size)
{
	char *room = size ? oat_buffer_room(buffer, size) : NULL;

	if (room) {
		memcpy(room, bytes, size);
		buffer->size += size;
	}
}

void oat_buffer_text(struct oat_buffer *buffer, const char *text)
{
	oat_buffer_add(buffer, text, strlen(text));
}

void oat_buffer_printf(struct oat_buffer *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	size_t size = printed_size(format, arguments);
	char *room = oat_buffer_room(buffer, size);

	if (room) {
		vsnprintf(room, size, format, arguments);
		buffer->size += size - 1;
	}
	va_end(arguments);
}

const char *oat_buffer_string(struct oat_buffer *buffer)
{
	char *end = oat_buffer_room(buffer, 1);

	if (!end)
		return "";
	*end = '\0';
	return buffer->bytes;
}

void oat_buffer_free(struct oat_buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct oat_buffer){ 0 };
}
