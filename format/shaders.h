/* The shaders that stall addresses refer to: from Mesa's dumps, from maps, from IGC's listings, or from a recording. */
#ifndef FORMAT_SHADERS_H
#define FORMAT_SHADERS_H

#include "format/writer.h"
#include "oatrace/file.h"

enum {
	OAT_MAX_SHADERS = 1 << 20,
	OAT_MAX_INSTRUCTIONS = 1 << 24,
	OAT_MAX_SHADER_FILE = 1 << 30, /* bytes */
	OAT_MAX_SHADER_TEXT = 1023,    /* bytes of a name or an instruction; the rest is cut off */
	OAT_INSTRUCTION_SIZE = 16,     /* or half of that, if compacted */
};

struct oat_instruction {
	uint32_t offset; /* from its shader's address; ascending */
	uint32_t line;	 /* of the shader's source, from 1 */
	const char *text;
	const char *label; /* NULL unless jumps lead here */
};

struct oat_shader {
	const char *name, *source;
	uint64_t address, size;
	size_t first, count; /* of its instructions; a map gives none */
	bool is_unplaced;    /* a listing without an address, which a map has yet to give */
};

/* A zeroed one is empty. */
struct oat_shaders {
	struct oat_arena arena;
	OAT_ARRAY(struct oat_shader) list;
	OAT_ARRAY(struct oat_instruction) instructions;
};

void oat_shaders_free(struct oat_shaders *shaders);

/* These keep to the limits. Texts must already be in the arena, and an instruction goes to the latest shader. */
enum oatrace_status oat_shaders_add(struct oat_shaders *shaders, struct oat_shader shader, struct oatrace_error *err);
enum oatrace_status oat_shaders_add_instruction(struct oat_shaders *shaders, struct oat_instruction instruction,
						struct oatrace_error *err);
enum oatrace_status oat_check_instruction_count(size_t count, struct oatrace_error *err);

/*
 * Adds what one file's bytes hold, whichever kind it is. `source` names it, and no file is touched. OATRACE_END if the
 * bytes are of no kind that we know. Time and memory are linear in `size`.
 */
enum oatrace_status oat_shaders_parse(struct oat_shaders *shaders, const char *source, const char *bytes, size_t size,
				      const struct oatrace_notes *notes, struct oatrace_error *err);

/* After the last file: gives each listing to the map entries of its name, and drops the rest. */
enum oatrace_status oat_shaders_link(struct oat_shaders *shaders, const struct oatrace_notes *notes,
				     struct oatrace_error *err);

/* Parses and links a file, or every file below a folder. Finding no shader at all is an error. */
enum oatrace_status oat_shaders_read(struct oat_shaders *shaders, const char *path, const struct oatrace_notes *notes,
				     struct oatrace_error *err);

/* Into a recording, and back. */
enum oatrace_status oat_shaders_embed(const struct oat_shaders *shaders, struct oat_writer *writer,
				      struct oatrace_error *err);
enum oatrace_status oat_shaders_extract(struct oat_shaders *shaders, struct oatrace_file *file,
					struct oatrace_error *err);

#endif
