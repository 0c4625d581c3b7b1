#include "format/file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/pipeline.h"
#include "format/igt.h"

static enum oatrace_status open_file(struct oatrace_file *file, const char *path, const void *options,
				     struct oatrace_error *err)
{
	OAT_TRY(oat_copy_options(&file->options, sizeof file->options, options, err));
	file->options.threads = oat_thread_count(file->options.threads);
	OAT_TRY(oat_input_open(&file->input, path, err));
	if (!file->input.size)
		return oat_fail(err, OATRACE_ERR_FORMAT, "%s is empty; make a recording with 'oatrace record'",
				file->input.name);
	enum oatrace_status status = oat_igt_open(file, err);

	return status == OATRACE_END ? oat_container_open(file, err) : status;
}

enum oatrace_status oatrace_file_open(const char *path, const struct oatrace_file_options *options,
				      struct oatrace_file **out, struct oatrace_error *err)
{
	struct oatrace_file *file = calloc(1, sizeof *file);

	*out = NULL;
	if (!file)
		return oat_no_memory(err);
	file->input.fd = -1;
	file->damage_offset = UINT64_MAX;
	oat_metadata_init(&file->metadata);

	/* A scan, which holds the lock, records damage. */
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(&file->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	enum oatrace_status status = open_file(file, path, options, err);

	if (status == OATRACE_OK)
		*out = file;
	else
		oatrace_file_close(file);
	return status;
}

void oatrace_file_close(struct oatrace_file *file)
{
	if (!file)
		return;
	oat_input_close(&file->input);
	oat_metadata_free(&file->metadata);
	oat_index_free(&file->index);
	oat_index_free(&file->by_scan);
	pthread_mutex_destroy(&file->lock);
	free(file);
}

size_t oatrace_file_stream_count(const struct oatrace_file *file)
{
	return file->metadata.streams.count;
}

const char *oatrace_file_damage(const struct oatrace_file *file)
{
	return *file->damage ? file->damage : NULL;
}

void oat_file_damaged(struct oatrace_file *file, uint64_t offset, const char *format, ...)
{
	va_list arguments;

	pthread_mutex_lock(&file->lock);
	if (offset < file->damage_offset) {
		file->damage_offset = offset;
		va_start(arguments, format);
		vsnprintf(file->damage, sizeof file->damage, format, arguments);
		va_end(arguments);
	}
	pthread_mutex_unlock(&file->lock);
}

enum oatrace_status oat_file_survive(struct oatrace_file *file, const struct oat_entry *entry,
				     enum oatrace_status status, const struct oatrace_error *cause,
				     struct oatrace_error *err)
{
	if (status == OATRACE_OK || status == OATRACE_END)
		return status;
	if (status != OATRACE_ERR_FORMAT)
		return oat_fail(err, status, "%s: frame %" PRIu64 ": %s", file->input.name, entry->sequence,
				cause->message);
	oat_file_damaged(file, entry->offset, "frame %" PRIu64 " at byte %" PRIu64 " is damaged: %s", entry->sequence,
			 entry->offset, cause->message);
	return OATRACE_END;
}

enum oatrace_status oat_file_check_frames(struct oatrace_file *file, uint64_t kinds, struct oatrace_error *err)
{
	struct oat_frame frame = { 0 };
	enum oatrace_status status = OATRACE_OK;

	kinds &= ~__atomic_load_n(&file->checked_kinds, __ATOMIC_ACQUIRE);
	for (size_t i = 0; kinds && status <= OATRACE_END && i < file->index.entries.count; i++) {
		if (kinds >> file->index.entries.items[i].kind & 1)
			status = oat_file_load(file, &file->index.entries.items[i], &frame, err);
	}
	oat_frame_free(&frame);
	if (status > OATRACE_END)
		return status;
	__atomic_fetch_or(&file->checked_kinds, kinds, __ATOMIC_RELEASE);
	return OATRACE_OK;
}
