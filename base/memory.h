/* Arenas, growing arrays and byte buffers. A zeroed one is empty and ready. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include "base/base.h"

/* Holds many objects that are freed together. */
struct oat_arena {
	struct oat_arena_chunk *chunks;
	size_t bytes; /* handed out so far */
};

/* These give NULL when memory runs out. New memory is zeroed, except by oat_arena_raw(). */
void *oat_arena_raw(struct oat_arena *arena, size_t size);
void *oat_arena_array(struct oat_arena *arena, size_t count, size_t size);
void *oat_arena_copy(struct oat_arena *arena, const void *bytes, size_t size);
char *oat_arena_text(struct oat_arena *arena, const char *text); /* NULL counts as "" */
OAT_PRINTF(2) char *oat_arena_printf(struct oat_arena *arena, const char *format, ...);
void oat_arena_reset(struct oat_arena *arena); /* empties it, keeping memory for reuse */
void oat_arena_free(struct oat_arena *arena);

#define OAT_NEW(arena, type, count) ((type *)oat_arena_array((arena), (count), sizeof(type)))

/* Release with free(array.items). */
#define OAT_ARRAY(type)                                                                                                \
	struct {                                                                                                       \
		type *items; /* NOLINT(bugprone-macro-parentheses) */                                                  \
		size_t count, capacity;                                                                                \
	}

bool oat_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

/* Both are false when memory runs out, which leaves the array as it was. */
#define OAT_RESERVE(array, wanted)                                                                                     \
	((wanted) <= (array).capacity || oat_grow(&(array).items, &(array).capacity, (wanted), sizeof *(array).items))
#define OAT_PUSH(array, ...)                                                                                           \
	(OAT_RESERVE(array, (array).count + 1) && ((array).items[(array).count] = (__VA_ARGS__), ++(array).count))

/* Running out of memory sets `failed` for good, so that a writer checks once, at the end. */
struct oat_buffer {
	char *bytes;
	size_t size, capacity;
	bool failed;
};

char *oat_buffer_enlarge(struct oat_buffer *buffer, size_t size);

/* Room for `size` more bytes at the end, or NULL. The caller adds what it used to buffer->size. */
static inline char *oat_buffer_room(struct oat_buffer *buffer, size_t size)
{
	bool fits = !buffer->failed && buffer->bytes && buffer->capacity - buffer->size >= size;

	return fits ? buffer->bytes + buffer->size : oat_buffer_enlarge(buffer, size);
}

void oat_buffer_add(struct oat_buffer *buffer, const void *bytes, size_t size);
void oat_buffer_text(struct oat_buffer *buffer, const char *text);
OAT_PRINTF(2) void oat_buffer_printf(struct oat_buffer *buffer, const char *format, ...);
const char *oat_buffer_string(struct oat_buffer *buffer); /* the contents with a NUL after them; "" once failed */
void oat_buffer_free(struct oat_buffer *buffer);

#endif
