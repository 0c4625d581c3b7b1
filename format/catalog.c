#include "format/catalog.h"

#include <stdlib.h>
#include <strings.h>
#include <uuid.h>

#include "engine/basic_sets.h"
#include "engine/variables.h"
#include "format/metric_xml.h"

enum { MOST_SETS = 4096 };

struct oat_catalog {
	struct oat_arena *arena;
	const struct oat_platform *platform;
	bool is_known; /* the platform is the device's own, not just the one most like it */
	struct oat_scope scope;
	OAT_ARRAY(struct oat_catalog_entry *) entries;
	OAT_ARRAY(struct oat_catalog_entry *) misfits; /* sets in a report format that the platform lacks */
	struct oat_metric_set fixed, clocks;
	const char *advice;
	struct oat_catalog_request request; /* valid only while opening */
};

static struct oat_catalog_entry **find_entry(struct oat_catalog_entry **entries, size_t count, const char *symbol)
{
	for (size_t i = 0; i < count; i++) {
		if (!strcasecmp(entries[i]->set.symbol, symbol))
			return &entries[i];
	}
	return NULL;
}

static struct oat_catalog_entry **find_set(const struct oat_catalog *catalog, const char *symbol)
{
	return find_entry(catalog->entries.items, catalog->entries.count, symbol);
}

/* The kernel knows a config by its GUID alone, so equal registers must give equal GUIDs, and others never. */
void oat_derive_guid(const struct oat_registers registers[OAT_REGISTER_KINDS], char text[OAT_GUID_SIZE])
{
	uuid_t digests[OAT_REGISTER_KINDS + 1] = { "oatrace config" };

	for (size_t kind = 0; kind < OAT_REGISTER_KINDS; kind++)
		uuid_generate_sha1(digests[kind + 1], digests[kind], (const char *)registers[kind].items,
				   registers[kind].count * sizeof(struct oat_register));
	uuid_unparse_lower(digests[OAT_REGISTER_KINDS], text);
}

static enum oatrace_status derive_guid(struct oat_arena *arena, struct oat_metric_set *set, struct oatrace_error *err)
{
	char text[OAT_GUID_SIZE];

	oat_derive_guid(set->registers, text);
	set->guid = oat_arena_text(arena, text);
	return set->guid ? OATRACE_OK : oat_no_memory(err);
}

static bool is_asked_guid(const struct oat_catalog_request *request, const char *guid)
{
	return request->only_set && request->only_guid && *request->only_guid && !strcasecmp(guid, request->only_guid);
}

static bool wants_set(void *user, const char *symbol, const char *guid)
{
	const struct oat_catalog *catalog = user;
	const struct oat_catalog_request *request = &catalog->request;

	if (request->only_set && strcasecmp(symbol, request->only_set))
		return false;
	/* A set without a GUID may yet turn out to have the one that was asked for. */
	return !find_set(catalog, symbol) || is_asked_guid(request, guid) || (request->only_set && !*guid);
}

/* OATRACE_END once the only set that was asked for is in hand. */
static enum oatrace_status take_set(void *user, const struct oat_catalog_entry *found, struct oatrace_error *err)
{
	struct oat_catalog *catalog = user;
	const struct oat_catalog_request *request = &catalog->request;
	struct oat_catalog_entry *entry = oat_arena_copy(catalog->arena, found, sizeof *entry);
	struct oat_catalog_entry **rival = find_set(catalog, found->set.symbol);

	if (!entry)
		return oat_no_memory(err);
	if (*entry->path && catalog->entries.count + catalog->misfits.count >= MOST_SETS)
		return oat_fail(err, OATRACE_ERR_LIMIT, "there are more than %d sets for %s", MOST_SETS,
				catalog->platform->name);
	if (!entry->layout)
		return OAT_PUSH(catalog->misfits, entry) ? OATRACE_OK : oat_no_memory(err);
	if (!*entry->set.guid)
		OAT_TRY(derive_guid(catalog->arena, &entry->set, err));
	bool is_asked = is_asked_guid(request, entry->set.guid);

	if (rival && is_asked)
		*rival = entry;
	if (!rival && !OAT_PUSH(catalog->entries, entry))
		return oat_no_memory(err);
	return is_asked || (request->only_set && !(request->only_guid && *request->only_guid)) ? OATRACE_END
											       : OATRACE_OK;
}

static enum oatrace_status advise(struct oat_catalog *catalog, const char *absent, struct oatrace_error *err)
{
	catalog->advice = oat_arena_printf(catalog->arena,
					   "%s%s%sfor Intel's definitions, run oatrace-fetch-metrics or set "
					   "OATRACE_METRICS to a folder with oa-%s.xml",
					   absent ? "'" : "", absent ? absent : "", absent ? "' cannot be read; " : "",
					   catalog->platform->name);
	return catalog->advice ? OATRACE_OK : oat_no_memory(err);
}

static enum oatrace_status read_files(struct oat_catalog *catalog, struct oatrace_error *err)
{
	struct oat_xml_request request = { catalog->arena, catalog->platform, catalog->scope, catalog->request.only_set,
					   wants_set,	   take_set,	      catalog };
	struct oat_metric_files files = { 0 };
	enum oatrace_status status = oat_find_metric_files(catalog->arena, &catalog->request, &files, err);
	bool has_named_file = false;

	for (size_t i = 0; i < files.list.count; i++) {
		has_named_file |= files.list.items[i].is_named;
		if (status == OATRACE_OK)
			status = oat_read_metric_xml(&files.list.items[i], &request, err);
	}
	free(files.list.items);
	if (status != OATRACE_OK && status != OATRACE_END)
		return status;
	return has_named_file ? OATRACE_OK : advise(catalog, files.absent, err);
}

static enum oatrace_status add_built_in(struct oat_catalog *catalog, enum oat_family family, enum oat_layout_id layout,
					struct oatrace_error *err)
{
	struct oat_catalog_entry entry = {
		.layout = layout, .is_media = family == OAT_FAMILY_MEDIA, .has_mux = true, .path = ""
	};

	OAT_TRY(oat_basic_set(catalog->arena, family, catalog->is_known ? OAT_BASIC_PROGRAMMED : OAT_BASIC_CLOCKS,
			      &entry.set, err));
	enum oatrace_status status = take_set(catalog, &entry, err);

	return status == OATRACE_END ? OATRACE_OK : status;
}

static enum oatrace_status make_fixed(struct oat_catalog *catalog, enum oat_family family, enum oat_basic_part part,
				      struct oat_metric_set *set, struct oatrace_error *err)
{
	OAT_TRY(oat_basic_set(catalog->arena, family, part, set, err));
	set->symbol = set->name = set->source = "";
	memset(set->registers, 0, sizeof set->registers);
	return OATRACE_OK;
}

static enum oatrace_status fill(struct oat_catalog *catalog, struct oatrace_error *err)
{
	const struct oat_platform *platform = catalog->platform;

	OAT_TRY(oat_device_variables(catalog->arena, catalog->request.device, platform, 0, &catalog->scope.variables,
				     &catalog->scope.variable_count, err));
	if (catalog->is_known)
		OAT_TRY(read_files(catalog, err));
	else
		catalog->advice = "this GPU is not one that we know; --platform names one whose definitions to use";
	OAT_TRY(add_built_in(catalog, platform->family, platform->render_layout, err));
	if (platform->media_layout)
		OAT_TRY(add_built_in(catalog, OAT_FAMILY_MEDIA, platform->media_layout, err));
	OAT_TRY(make_fixed(catalog, OAT_FAMILY_MEDIA, OAT_BASIC_CLOCKS, &catalog->clocks, err));
	return make_fixed(catalog, platform->family, catalog->is_known ? OAT_BASIC_FIXED : OAT_BASIC_CLOCKS,
			  &catalog->fixed, err);
}

enum oatrace_status oat_catalog_open(struct oat_arena *arena, const struct oat_catalog_request *request,
				     struct oat_catalog **out, struct oatrace_error *err)
{
	struct oat_catalog *catalog = malloc(sizeof *catalog);

	*out = NULL;
	if (!catalog)
		return oat_no_memory(err);
	*catalog = (struct oat_catalog){ .arena = arena,
					 .platform = request->platform,
					 .is_known = *request->device->platform,
					 .request = *request };
	enum oatrace_status status = fill(catalog, err);

	if (status == OATRACE_OK)
		*out = catalog;
	else
		oat_catalog_close(catalog);
	return status;
}

void oat_catalog_close(struct oat_catalog *catalog)
{
	if (!catalog)
		return;
	free(catalog->entries.items);
	free(catalog->misfits.items);
	free(catalog);
}

const struct oat_catalog_entry *oat_catalog_at(const struct oat_catalog *catalog, size_t index)
{
	return index < catalog->entries.count ? catalog->entries.items[index] : NULL;
}

static enum oatrace_status refuse_set(const struct oat_catalog *catalog, const char *symbol, struct oatrace_error *err)
{
	struct oat_catalog_entry **misfit = find_entry(catalog->misfits.items, catalog->misfits.count, symbol);
	const char *platform = catalog->is_known ? catalog->platform->name : "this GPU";
	struct oat_suggestions suggestions = { .wanted = symbol };

	if (misfit)
		return oat_fail(err, OATRACE_ERR_UNSUPPORTED,
				"%s: set %s has an oa_format that cannot be recorded on %s; choose another set",
				(*misfit)->path, (*misfit)->set.symbol, platform);
	for (size_t i = 0; i < catalog->entries.count; i++)
		oat_suggest(&suggestions, catalog->entries.items[i]->set.symbol);
	if (catalog->advice)
		return oat_fail(err, OATRACE_ERR_ARGUMENT, "there is no metric set '%s' for %s: %s%s", symbol, platform,
				catalog->advice, oat_suggestion(&suggestions, "the set Basic is built in"));
	return oat_fail(err, OATRACE_ERR_ARGUMENT, "there is no metric set '%s' for %s%s", symbol, platform,
			oat_suggestion(&suggestions, "'oatrace metrics' lists the sets; oatrace-fetch-metrics or "
						     "OATRACE_METRICS can supply more"));
}

enum oatrace_status oat_catalog_find(const struct oat_catalog *catalog, const char *symbol,
				     const struct oat_catalog_entry **out, struct oatrace_error *err)
{
	struct oat_catalog_entry **entry = find_set(catalog, symbol ? symbol : "RenderBasic");

	/* Without its mux, a set's B and C counters mean nothing, so it is no default. */
	if (!symbol && !(entry && (*entry)->has_mux))
		return oat_catalog_find(catalog, "Basic", out, err);
	*out = entry ? *entry : NULL;
	return entry ? OATRACE_OK : refuse_set(catalog, symbol, err);
}

const struct oat_metric_set *oat_catalog_fixed_counters(const struct oat_catalog *catalog, enum oat_layout_id layout)
{
	return layout == catalog->platform->render_layout ? &catalog->fixed : &catalog->clocks;
}

const char *oat_catalog_obstacle(const struct oat_catalog *catalog, const struct oat_counter *counter)
{
	bool is_there = oat_scope_has_counter(&catalog->scope, counter);

	if (strstr(counter->equation, "PERFCNT") || (!is_there && strstr(counter->availability, "$QueryMode")))
		return "only a query can measure it";
	return is_there ? NULL : "it counts a part that this GPU lacks";
}

const char *oat_catalog_advice(const struct oat_catalog *catalog)
{
	return catalog->advice;
}

struct oat_arena *oat_catalog_arena(const struct oat_catalog *catalog)
{
	return catalog->arena;
}
