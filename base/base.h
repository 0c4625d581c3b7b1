/* Errors and arithmetic for the whole library. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <string.h>

#include "oatrace/base.h"

#define OAT_COUNT(array) (sizeof(array) / sizeof *(array))
#define OAT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OAT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define OAT_PRINTF(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))
#define OAT_NS_PER_S UINT64_C(1000000000)

/* Returns from the caller unless `call` gives OATRACE_OK. */
#define OAT_TRY(call)                                                                                                  \
	do {                                                                                                           \
		enum oatrace_status tried = (call);                                                                    \
		if (tried != OATRACE_OK)                                                                               \
			return tried;                                                                                  \
	} while (0)

__extension__ typedef unsigned __int128 oat_u128;

OAT_PRINTF(3) void oat_describe_error(struct oatrace_error *err, enum oatrace_status status, const char *format, ...);

/* Fills `err`, which may be NULL, and yields `status`. A macro, so that static analysis sees the result. */
#define oat_fail(err, status, ...) (oat_describe_error((err), (status), __VA_ARGS__), (enum oatrace_status)(status))
#define oat_no_memory(err) oat_fail((err), OATRACE_ERR_NOMEM, "out of memory")

/* Puts "PLACE: " before the message of an error that is being passed on. */
OAT_PRINTF(2) void oat_error_at(struct oatrace_error *err, const char *format, ...);

OAT_PRINTF(2) void oat_note(const struct oatrace_notes *notes, const char *format, ...);

/* Copies a caller's size-prefixed options, which may be NULL, shorter, or longer with zeros, into ours. */
enum oatrace_status oat_copy_options(void *ours, size_t size, const void *theirs, struct oatrace_error *err);

/* value * numerator / denominator, rounded down or up, and saturating. */
uint64_t oat_scale(uint64_t value, uint64_t numerator, uint64_t denominator);
uint64_t oat_scale_up(uint64_t value, uint64_t numerator, uint64_t denominator);

static inline uint64_t oat_mask(unsigned bits)
{
	return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

/* Reports and files are little-endian, and so is every machine that we build for. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "big-endian machines are not supported");

static inline uint16_t oat_load16(const void *bytes)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof value);
	return value;
}

static inline uint32_t oat_load32(const void *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof value);
	return value;
}

static inline uint64_t oat_load64(const void *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof value);
	return value;
}

#endif
