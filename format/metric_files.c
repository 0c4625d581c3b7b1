#include "format/metric_files.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/names.h"
#include "base/text.h"

enum { DEEPEST_FOLDER = 32, RANK_SECOND_NAME = 1, RANK_OTHER_DRIVER = 2 };

struct walk {
	struct oat_arena *arena;
	const struct oat_catalog_request *request;
	struct oat_metric_files *files;
	struct oat_names visited; /* devices and inodes */
	bool prefers_alias;
	struct oatrace_error *err;
};

/* Links can make loops, and several ways to one folder. */
static enum oatrace_status visit(struct walk *walk, const struct stat *status, bool *is_new)
{
	uint64_t identity[] = { (uint64_t)status->st_dev, status->st_ino };
	size_t known = walk->visited.list.count, number;

	if (!oat_names_add(&walk->visited, identity, sizeof identity, &number))
		return oat_no_memory(walk->err);
	*is_new = number == known;
	return OATRACE_OK;
}

/* "oa-tglgt2.xml" and "oa-tglgt2-mine.xml" are named after tglgt2. */
static bool is_named_after(const char *file, const char *platform)
{
	size_t length = platform ? strlen(platform) : 0;

	return length && !strncasecmp(file, "oa-", 3) && !strncasecmp(file + 3, platform, length) &&
	       (file[3 + length] == '.' || file[3 + length] == '-');
}

static bool is_named_after_any(const char *file)
{
	const struct oat_platform *platform;

	for (size_t i = 0; (platform = oat_platform_at(i)); i++) {
		if (is_named_after(file, platform->name) || is_named_after(file, platform->alias))
			return true;
	}
	return false;
}

static enum oatrace_status add_file(struct walk *walk, const char *path, bool is_listed, enum oat_driver dialect)
{
	const struct oat_platform *platform = walk->request->platform;
	const char *name = oat_file_name(path);
	enum oat_driver driver = walk->request->device->driver;
	bool by_name = is_named_after(name, platform->name), by_alias = is_named_after(name, platform->alias);
	struct oat_metric_file file = {
		.path = path,
		.is_named = by_name || by_alias,
		.is_listed = is_listed,
		.rank = ((walk->prefers_alias ? by_name : by_alias) ? RANK_SECOND_NAME : 0u) |
			(dialect && driver && dialect != driver ? RANK_OTHER_DRIVER : 0u),
	};

	if (!file.is_named && is_named_after_any(name))
		return OATRACE_OK;
	return OAT_PUSH(walk->files->list, file) ? OATRACE_OK : oat_no_memory(walk->err);
}

static int is_worth_a_look(const struct dirent *entry)
{
	const char *extension = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && (entry->d_type != DT_REG || (extension && !strcasecmp(extension, ".xml")));
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static enum oatrace_status search(struct walk *walk, const char *path, unsigned depth, enum oat_driver dialect);

static enum oatrace_status search_folder(struct walk *walk, const char *folder, unsigned depth, enum oat_driver dialect)
{
	struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_worth_a_look, compare_entries);
	enum oatrace_status status = count < 0 && errno == ENOMEM ? oat_no_memory(walk->err) : OATRACE_OK;

	/* IGT keeps each driver's files below a folder of that name. */
	if (!strcmp(oat_file_name(folder), "i915") || !strcmp(oat_file_name(folder), "xe"))
		dialect = *oat_file_name(folder) == 'x' ? OAT_XE : OAT_I915;
	for (int i = 0; i < count; i++) {
		if (status == OATRACE_OK) {
			const char *path = oat_arena_printf(walk->arena, "%s/%s", folder, entries[i]->d_name);

			status = path ? search(walk, path, depth + 1, dialect) : oat_no_memory(walk->err);
		}
		free(entries[i]);
	}
	free(entries);
	return status;
}

static enum oatrace_status search(struct walk *walk, const char *path, unsigned depth, enum oat_driver dialect)
{
	const char *extension = strrchr(oat_file_name(path), '.');
	struct stat status;
	bool is_new;

	if (stat(path, &status) || depth > DEEPEST_FOLDER)
		return OATRACE_OK;
	if (S_ISREG(status.st_mode) && (!depth || (extension && !strcasecmp(extension, ".xml"))))
		return add_file(walk, path, !depth, dialect);
	if (!S_ISDIR(status.st_mode))
		return OATRACE_OK;
	OAT_TRY(visit(walk, &status, &is_new));
	return is_new ? search_folder(walk, path, depth, dialect) : OATRACE_OK;
}

static int compare_files(const void *left, const void *right)
{
	const struct oat_metric_file *a = left, *b = right;

	return a->rank != b->rank ? (a->rank < b->rank ? -1 : 1) : strcmp(a->path, b->path);
}

/* Searches each entry of a colon-separated list, with `suffix` after it. */
static enum oatrace_status search_list(struct walk *walk, const char *list, const char *suffix)
{
	struct oat_metric_files *files = walk->files;

	for (size_t length; list && *list; list += length + (list[length] == ':')) {
		size_t first = files->list.count;

		length = strcspn(list, ":");
		if (!length)
			continue;
		const char *path = oat_arena_printf(walk->arena, "%.*s%s", (int)length, list, suffix);

		if (!path)
			return oat_no_memory(walk->err);
		if (!*suffix && !files->absent && access(path, R_OK))
			files->absent = path;
		OAT_TRY(search(walk, path, 0, 0));
		if (files->list.count > first)
			qsort(files->list.items + first, files->list.count - first, sizeof *files->list.items,
			      compare_files);
	}
	return OATRACE_OK;
}

static enum oatrace_status search_everywhere(struct walk *walk)
{
	const char *home = getenv("XDG_DATA_HOME"), *shared = getenv("XDG_DATA_DIRS");

	if (walk->request->search_path)
		return search_list(walk, walk->request->search_path, "");
	OAT_TRY(search_list(walk, getenv("OATRACE_METRICS"), ""));
	if (home && *home)
		OAT_TRY(search_list(walk, home, "/oatrace/metrics"));
	else
		OAT_TRY(search_list(walk, getenv("HOME"), "/.local/share/oatrace/metrics"));
	return search_list(walk, shared && *shared ? shared : "/usr/local/share:/usr/share", "/oatrace/metrics");
}

enum oatrace_status oat_find_metric_files(struct oat_arena *arena, const struct oat_catalog_request *request,
					  struct oat_metric_files *files, struct oatrace_error *err)
{
	const struct oat_product *product = oat_product_of(request->device->pci_id, 0);
	struct walk walk = { .arena = arena,
			     .request = request,
			     .files = files,
			     .prefers_alias = product && product->prefers_alias,
			     .err = err };
	enum oatrace_status status = search_everywhere(&walk);

	oat_names_free(&walk.visited);
	return status;
}
