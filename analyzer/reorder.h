/* Windows end in any order, but are emitted in the order of their numbers. Those far ahead wait in a temporary file. */
#ifndef ANALYZER_REORDER_H
#define ANALYZER_REORDER_H

#include "analyzer/view.h"

enum { OAT_WINDOW_KEYS = 7 };

/* Its keys begin with a name, start_ns, end_ns and flags. The name must last until the row is emitted. */
struct oat_window_row {
	enum { OAT_ROW_ABSENT, OAT_ROW_SKIPPED, OAT_ROW_READY } state;
	struct oatrace_cell keys[OAT_WINDOW_KEYS];
	uint32_t frame; /* if not 0, the name is emitted as "frame N NAME", with N one less */
	uint64_t length;
	struct oat_gathered gathered;
};

/* A zeroed one expects number 0. */
struct oat_reorder {
	uint64_t next;
	struct oat_window_row *near;
	bool has_file;
	struct oat_input file;
	struct oat_buffer read;
};

/* Takes each number once, and emits whatever has become next. */
enum oatrace_status oat_reorder_put(struct oat_reorder *reorder, const struct oat_scene *scene, uint64_t number,
				    const struct oat_window_row *row, struct oat_emitter *emitter,
				    struct oatrace_error *err);
void oat_reorder_free(struct oat_reorder *reorder);

#endif
