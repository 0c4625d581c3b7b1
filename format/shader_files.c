/* Finds and reads the files that --shaders names. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "format/input.h"
#include "format/shaders.h"

enum { SNIFFED = 512 };

struct search {
	struct oat_shaders *shaders;
	const struct oatrace_notes *notes;
	bool is_folder;
	struct oat_buffer bytes;
};

/* A folder of dumps also holds binaries, and perhaps the recording. Text in UTF-16 gets a message of its own. */
static bool is_binary(const struct oat_buffer *start)
{
	return memchr(start->bytes, 0, start->size) && (uint8_t)*start->bytes < 0xfe;
}

static enum oatrace_status parse_input(struct search *search, const struct oat_input *input, struct oatrace_error *err)
{
	struct oat_buffer *bytes = &search->bytes;

	OAT_TRY(oat_input_read(input, 0, SNIFFED, bytes, err));
	if (search->is_folder && is_binary(bytes))
		return OATRACE_OK;
	if (input->size > OAT_MAX_SHADER_FILE)
		return oat_fail(err, OATRACE_ERR_LIMIT, "%s is larger than %d MiB; keep only its shader dumps",
				input->name, OAT_MAX_SHADER_FILE >> 20);
	OAT_TRY(oat_input_read(input, 0, (size_t)input->size, bytes, err));
	enum oatrace_status status =
		oat_shaders_parse(search->shaders, input->name, bytes->bytes, bytes->size, search->notes, err);

	if (status > OATRACE_END)
		oat_error_at(err, "%s", input->name);
	return status == OATRACE_END ? OATRACE_OK : status;
}

/* In a folder, one file that cannot be read does not spoil the rest. */
static enum oatrace_status read_file(struct search *search, const char *path, struct oatrace_error *err)
{
	struct oatrace_error cause;
	struct oat_input input;
	enum oatrace_status status = oat_input_open(&input, path, &cause);

	if (status == OATRACE_OK)
		status = parse_input(search, &input, &cause);
	oat_input_close(&input);
	if (!search->is_folder || (status != OATRACE_ERR_IO && status != OATRACE_ERR_FORMAT))
		return status == OATRACE_OK ? status : oat_fail(err, status, "%s", cause.message);
	oat_note(search->notes, "%s", cause.message);
	return OATRACE_OK;
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static enum oatrace_status read_folder(struct search *search, const char *path, struct oatrace_error *err);

/* Links to files are followed, and links to folders are not. */
static enum oatrace_status read_entry(struct search *search, const char *folder, const char *name,
				      struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;
	struct oat_buffer joined = { 0 };
	struct stat file;

	if (!strcmp(name, ".") || !strcmp(name, ".."))
		return OATRACE_OK;
	oat_buffer_printf(&joined, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
	const char *path = oat_buffer_string(&joined);

	if (joined.failed)
		status = oat_no_memory(err);
	else if (!lstat(path, &file) && S_ISDIR(file.st_mode))
		status = read_folder(search, path, err);
	else if (!stat(path, &file) && S_ISREG(file.st_mode))
		status = read_file(search, path, err);
	oat_buffer_free(&joined);
	return status;
}

/* Not with fts_open(), which crashes in glibc when memory runs out. */
static enum oatrace_status read_folder(struct search *search, const char *path, struct oatrace_error *err)
{
	enum oatrace_status status = OATRACE_OK;
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, compare_names);

	if (count < 0 && errno == ENOMEM)
		return oat_no_memory(err);
	if (count < 0)
		oat_note(search->notes, "cannot read %s: %s", path, strerror(errno));
	for (int i = 0; i < count; i++) {
		if (status == OATRACE_OK)
			status = read_entry(search, path, entries[i]->d_name, err);
		free(entries[i]);
	}
	free(entries);
	return status;
}

enum oatrace_status oat_shaders_read(struct oat_shaders *shaders, const char *path, const struct oatrace_notes *notes,
				     struct oatrace_error *err)
{
	struct stat file;
	struct search search = { shaders, notes, .is_folder = !stat(path, &file) && S_ISDIR(file.st_mode) };
	enum oatrace_status status = search.is_folder ? read_folder(&search, path, err) : read_file(&search, path, err);

	oat_buffer_free(&search.bytes);
	OAT_TRY(status);
	OAT_TRY(oat_shaders_link(shaders, notes, err));
	if (!shaders->list.count)
		return oat_fail(err, OATRACE_ERR_FORMAT,
				"%s has no shaders with addresses; give what Mesa prints to standard error under "
				"INTEL_DEBUG=shaders-lineno, or a map with lines of START SIZE NAME in hex",
				path);
	return OATRACE_OK;
}
