#include "analyzer/reorder.h"

#include <stdlib.h>
#include <unistd.h>

enum { NEAR_ROWS = 4096, FLAGS = 3 };

void oat_reorder_free(struct oat_reorder *reorder)
{
	if (reorder->has_file)
		close(reorder->file.fd);
	free(reorder->near);
	oat_buffer_free(&reorder->read);
}

static enum oatrace_status put_far(struct oat_reorder *reorder, uint64_t number, const struct oat_window_row *row,
				   size_t size, struct oatrace_error *err)
{
	if (!reorder->has_file)
		OAT_TRY(oat_temporary_open(&reorder->file, err));
	reorder->has_file = true;
	return oat_temporary_write(&reorder->file, number * size, row, size, err);
}

/* A hole in the file reads as a row that is absent. */
static enum oatrace_status fetch_far(struct oat_reorder *reorder, struct oat_window_row *row, size_t size,
				     struct oatrace_error *err)
{
	if (row->state != OAT_ROW_ABSENT || reorder->next * size >= reorder->file.size)
		return OATRACE_OK;
	OAT_TRY(oat_input_read(&reorder->file, reorder->next * size, size, &reorder->read, err));
	memcpy(row, reorder->read.bytes, size);
	return OATRACE_OK;
}

static enum oatrace_status emit(const struct oat_scene *scene, struct oat_window_row *row, struct oat_emitter *emitter,
				struct oatrace_error *err)
{
	char name[OAT_MAX_NAME + 32];

	if (row->frame) {
		snprintf(name, sizeof name, "frame %u%s%s", row->frame - 1, *row->keys->text ? " " : "",
			 row->keys->text);
		row->keys->text = name;
	}
	enum oatrace_status status =
		oat_emit_window(emitter, scene, row->keys, &row->keys[FLAGS], &row->gathered, row->length, err);

	row->keys->text = NULL;
	return status;
}

enum oatrace_status oat_reorder_put(struct oat_reorder *reorder, const struct oat_scene *scene, uint64_t number,
				    const struct oat_window_row *row, struct oat_emitter *emitter,
				    struct oatrace_error *err)
{
	size_t size = offsetof(struct oat_window_row, gathered) + oat_gathered_size(scene);

	if (!reorder->near && !(reorder->near = calloc(NEAR_ROWS, sizeof *reorder->near)))
		return oat_no_memory(err);
	if (number - reorder->next >= NEAR_ROWS)
		return put_far(reorder, number, row, size, err);
	memcpy(&reorder->near[number % NEAR_ROWS], row, size);
	for (bool is_due = number == reorder->next; is_due; reorder->next += is_due) {
		struct oat_window_row *next = &reorder->near[reorder->next % NEAR_ROWS];

		OAT_TRY(fetch_far(reorder, next, size, err));
		if (next->state == OAT_ROW_READY)
			OAT_TRY(emit(scene, next, emitter, err));
		is_due = next->state != OAT_ROW_ABSENT;
		next->state = OAT_ROW_ABSENT;
	}
	return OATRACE_OK;
}
