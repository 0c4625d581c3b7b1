#include "base/base.h"

#include <stdarg.h>

const char *oatrace_version(void)
{
	return OATRACE_VERSION;
}

void oat_describe_error(struct oatrace_error *err, enum oatrace_status status, const char *format, ...)
{
	va_list arguments;

	if (!err)
		return;
	err->status = status;
	va_start(arguments, format);
	vsnprintf(err->message, sizeof err->message, format, arguments);
	va_end(arguments);
}

void oat_error_at(struct oatrace_error *err, const char *format, ...)
{
	char place[sizeof err->message / 2];
	va_list arguments;

	if (!err)
		return;
	struct oatrace_error cause = *err;

	va_start(arguments, format);
	vsnprintf(place, sizeof place, format, arguments);
	va_end(arguments);
	oat_describe_error(err, cause.status, "%s: %s", place, cause.message);
}

void oat_note(const struct oatrace_notes *notes, const char *format, ...)
{
	char message[1024];
	va_list arguments;

	if (!notes || !notes->note)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	notes->note(notes->user, message);
}

enum oatrace_status oat_copy_options(void *ours, size_t size, const void *theirs, struct oatrace_error *err)
{
	size_t their_size = theirs ? *(const size_t *)theirs : 0;

	memset(ours, 0, size);
	if (!theirs)
		return OATRACE_OK;
	if (their_size < sizeof their_size)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "the options have no size; set `size` to their sizeof");
	for (size_t i = size; i < their_size; i++) {
		if (((const uint8_t *)theirs)[i])
			return oat_fail(err, OATRACE_ERR_UNSUPPORTED, "an option needs a liboatrace newer than %s",
					OATRACE_VERSION);
	}
	memcpy(ours, theirs, OAT_MIN(size, their_size));
	return OATRACE_OK;
}

static uint64_t divide(oat_u128 dividend, uint64_t divisor)
{
	if (!(dividend >> 64))
		return (uint64_t)dividend / divisor;
	dividend /= divisor;
	return dividend >> 64 ? UINT64_MAX : (uint64_t)dividend;
}

uint64_t oat_scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	return divide((oat_u128)value * numerator, denominator);
}

uint64_t oat_scale_up(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	return divide((oat_u128)value * numerator + (denominator - 1), denominator);
}
