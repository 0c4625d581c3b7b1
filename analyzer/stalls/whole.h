/* What the commands that deal with a whole file do with its stalls and shaders. */
#ifndef ANALYZER_STALLS_WHOLE_H
#define ANALYZER_STALLS_WHOLE_H

#include "format/writer.h"
#include "oatrace/convert.h"

/* Decodes every record and every embedded shader, and records any damage in the file. */
enum oatrace_status oat_verify_stalls(struct oatrace_file *file, struct oatrace_error *err);

struct oat_stall_copy {
	struct oatrace_file *file;
	const struct oatrace_convert_options *options;
	struct oat_writer *writer;
	void (*keeps)(void *user, uint32_t pass, uint64_t cpu_ns); /* is told of each read that is kept */
	void *user;
};

/* Writes the reads that the options choose, and the shaders that they name. */
enum oatrace_status oat_copy_stalls(const struct oat_stall_copy *copy, struct oatrace_error *err);

#endif
