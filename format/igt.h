/* The files of IGT's i915-perf-recorder and xe-perf-recorder: a run of records, with no magic number and no index. */
#ifndef FORMAT_IGT_H
#define FORMAT_IGT_H

#include "engine/timeline.h"
#include "format/file.h"
#include "format/output.h"

/* As the xe tools number them. The i915 tools count the last four from 65536. */
enum oat_igt_type {
	OAT_IGT_OTHER,
	OAT_IGT_SAMPLE,
	OAT_IGT_REPORT_LOST,
	OAT_IGT_BUFFER_LOST,
	OAT_IGT_VERSION,
	OAT_IGT_DEVICE,
	OAT_IGT_TOPOLOGY,
	OAT_IGT_CORRELATION,
	OAT_IGT_DAMAGE, /* not a record, but bytes that make no sense */
};

static inline uint32_t oat_igt_type_number(enum oat_igt_type type, bool is_xe)
{
	return is_xe || type < OAT_IGT_VERSION ? type : 65536 + type - OAT_IGT_VERSION;
}

struct oat_igt_header {
	uint32_t type;
	uint16_t pad, size; /* the size counts the header */
};

struct oat_igt_device {
	uint64_t timestamp_hz;
	uint32_t pci_id, revision, min_hz, max_hz, engine_class, engine_instance, format;
	char set[256], guid[40];
	uint32_t pad;
};

_Static_assert(sizeof(struct oat_igt_device) == 336, "IGT's layout");

/* Walks the records. Set `file`, `window` and `offset`, and `report_size` once it is known. */
struct oat_igt_walk {
	struct oatrace_file *file;
	struct oat_window *window;
	uint64_t offset;
	uint32_t report_size;
};

struct oat_igt_record {
	enum oat_igt_type type;
	const uint8_t *body; /* in the window */
	size_t size;
};

/* Ends with OATRACE_END. It may move the window. */
enum oatrace_status oat_igt_next(struct oat_igt_walk *walk, struct oat_igt_record *record, struct oatrace_error *err);

/* Describes the file as metadata with one stream. OATRACE_END if it is not IGT's. */
enum oatrace_status oat_igt_open(struct oatrace_file *file, struct oatrace_error *err);

/* Reads an IGT file from start to end as blocks. */
struct oat_igt_reader {
	struct oat_igt_walk walk;
	struct oat_timeline timeline;
	oat_correlations correlations; /* those passed so far */
	struct oat_window ahead;
	uint64_t known_to; /* the timeline has had the correlations before this offset */
	struct oatrace_error failure;
};

void oat_igt_reader_init(struct oat_igt_reader *reader, struct oatrace_file *file);
void oat_igt_reader_free(struct oat_igt_reader *reader);

/* Gives an empty block up to `rows` reports, still to be loaded. They lie in `window`. Ends with OATRACE_END. */
enum oatrace_status oat_igt_read(struct oat_igt_reader *reader, struct oat_window *window, uint32_t rows,
				 struct oat_block *block, const uint8_t **reports, struct oatrace_error *err);

#endif
