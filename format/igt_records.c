/* Walks an IGT file's records, and finds its way back after damage. */
#include <inttypes.h>

#include "format/igt.h"

enum { HEADER = sizeof(struct oat_igt_header), READ_AHEAD = 16 << 10 };

/* The files have no checksums, so a header must look exactly right. */
static enum oat_igt_type classify(const struct oat_igt_walk *walk, const uint8_t *bytes, size_t *size)
{
	const size_t body_sizes[] = { [OAT_IGT_SAMPLE] = walk->report_size,
				      [OAT_IGT_VERSION] = 8,
				      [OAT_IGT_DEVICE] = sizeof(struct oat_igt_device),
				      [OAT_IGT_CORRELATION] = 16 };
	struct oat_igt_header header;

	memcpy(&header, bytes, sizeof header);
	*size = header.size;
	if (!header.type || header.pad || header.size < HEADER)
		return OAT_IGT_DAMAGE;
	for (enum oat_igt_type type = OAT_IGT_SAMPLE; type <= OAT_IGT_CORRELATION; type++) {
		bool any_size = type == OAT_IGT_TOPOLOGY || (type == OAT_IGT_SAMPLE && !walk->report_size);

		if (header.type == oat_igt_type_number(type, walk->file->igt_is_xe))
			return any_size || *size == HEADER + body_sizes[type] ? type : OAT_IGT_DAMAGE;
	}
	/* A sample with a damaged type must not pass for a record that we merely do not know. */
	return *size % 8 || *size == HEADER + walk->report_size ? OAT_IGT_DAMAGE : OAT_IGT_OTHER;
}

static enum oatrace_status pass_damage(struct oat_igt_walk *walk, struct oat_igt_record *record,
				       struct oatrace_error *err)
{
	struct oat_igt_header sample = { OAT_IGT_SAMPLE, 0, (uint16_t)(HEADER + walk->report_size) };
	uint64_t start = walk->offset++;

	OAT_TRY(oat_window_find(walk->window, &walk->file->input, &sample, sizeof sample, &walk->offset, err));
	oat_file_damaged(walk->file, start, "bytes %" PRIu64 " to %" PRIu64 " are damaged", start, walk->offset - 1);
	*record = (struct oat_igt_record){ .type = OAT_IGT_DAMAGE };
	return OATRACE_OK;
}

static enum oatrace_status end_early(struct oat_igt_walk *walk, const char *why)
{
	oat_file_damaged(walk->file, walk->offset, "%s at byte %" PRIu64, why, walk->offset);
	walk->offset = walk->file->input.size;
	return OATRACE_END;
}

enum oatrace_status oat_igt_next(struct oat_igt_walk *walk, struct oat_igt_record *record, struct oatrace_error *err)
{
	const struct oat_input *input = &walk->file->input;
	uint64_t left = input->size - walk->offset;
	size_t size, next_size;

	if (left < HEADER)
		return left ? end_early(walk, "it is cut short in the record") : OATRACE_END;
	OAT_TRY(oat_window_need(walk->window, input, walk->offset, HEADER, READ_AHEAD, err));
	enum oat_igt_type type = classify(walk, oat_window_at(walk->window, walk->offset), &size);

	if (type == OAT_IGT_DAMAGE || (type == OAT_IGT_OTHER && size > left))
		return pass_damage(walk, record, err);
	if (size > left)
		return end_early(walk, "it is cut short in the record");
	if (type == OAT_IGT_VERSION && walk->offset)
		return end_early(walk, "a second recording, which is not read, begins");
	OAT_TRY(oat_window_need(walk->window, input, walk->offset, size + HEADER, READ_AHEAD, err));
	const uint8_t *bytes = oat_window_at(walk->window, walk->offset);

	/* Damage that reaches the next header may have begun inside this record. */
	if (left >= size + HEADER && walk->report_size && classify(walk, bytes + size, &next_size) == OAT_IGT_DAMAGE)
		return pass_damage(walk, record, err);
	*record = (struct oat_igt_record){ type, bytes + HEADER, size - HEADER };
	walk->offset += size;
	return OATRACE_OK;
}
