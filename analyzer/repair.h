/* A repaired file is whole, and only a note tells that it has lost what leaves no gap: markers, processes, queries. */
#ifndef ANALYZER_REPAIR_H
#define ANALYZER_REPAIR_H

#include "format/file.h"
#include "format/writer.h"

/* Writes that note, if the file is damaged. */
enum oatrace_status oat_repair_note(const struct oatrace_file *file, struct oat_writer *writer,
				    struct oatrace_error *err);

/* Warns, once for each file, if it has that note. */
enum oatrace_status oat_repair_warn(struct oatrace_file *file, const struct oatrace_notes *notes,
				    struct oatrace_error *err);

#endif
