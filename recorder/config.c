#include "recorder/config.h"

#include <errno.h>
#include <uuid.h>

#include "format/catalog.h"
#include "recorder/system.h"

/* Neither kernel takes an empty config, so a set without registers clears a trigger level, which no A counter uses. */
static const struct oat_register harmless[] = { { 0x2710, 0 } }, harmless_from_gen12[] = { { 0xd900, 0 } };

bool oat_is_uuid(const char *text)
{
	uuid_t parsed;

	return !uuid_parse(text, parsed);
}

uint64_t oat_config_find(const struct oat_gpu *gpu, const char *uuid)
{
	uint64_t id = 0;

	oat_read_number(&id, "%s/metrics/%s/id", gpu->card, uuid);
	return id;
}

/* i915 clears these bits as it takes a config, since workarounds own them. */
static const struct oat_register withheld_bits[] = { { 0xe180, 0x20002000 }, { 0x20cc, 0x00010001 } };

static bool is_same_list(const struct oat_registers *a, const struct oat_registers *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++) {
		uint32_t difference = a->items[i].value ^ b->items[i].value;

		for (size_t w = 0; w < OAT_COUNT(withheld_bits); w++)
			difference &=
				withheld_bits[w].address == a->items[i].address ? ~withheld_bits[w].value : UINT32_MAX;
		if (difference || a->items[i].address != b->items[i].address)
			return false;
	}
	return a->count == b->count;
}

enum oat_config_match oat_config_compare(const struct oat_gpu *gpu, const char *uuid,
					 const struct oat_registers *registers)
{
	struct oat_registers loaded[OAT_REGISTER_KINDS];
	struct oat_arena arena = { 0 };
	enum oat_config_match match = OAT_CONFIG_SAME;

	if (!gpu->backend->read_config || gpu->backend->read_config(gpu, uuid, &arena, loaded))
		match = OAT_CONFIG_UNTOLD;
	for (size_t kind = 0; kind < OAT_REGISTER_KINDS && match == OAT_CONFIG_SAME; kind++) {
		if (!is_same_list(&loaded[kind], &registers[kind]))
			match = OAT_CONFIG_DIFFERS;
	}
	oat_arena_free(&arena);
	return match;
}

/* EADDRINUSE if the UUID is taken by a config that is not known to hold these registers. */
static int load_as(const struct oat_gpu *gpu, const char *uuid, const struct oat_registers *registers, bool is_derived,
		   struct oat_config *config, enum oat_config_match *match)
{
	int code = EADDRINUSE;

	/* Another process may add or remove it between any two of these steps. */
	for (int try = 0; try < 3 && code == EADDRINUSE; try++) {
		*config = (struct oat_config){ .id = oat_config_find(gpu, uuid) };
		if (config->id) {
			*match = oat_config_compare(gpu, uuid, registers);
			return *match == OAT_CONFIG_SAME || (*match == OAT_CONFIG_UNTOLD && is_derived) ? 0
													: EADDRINUSE;
		}
		code = gpu->backend->add_config(gpu, uuid, registers, &config->id);
	}
	config->is_ours = !code;
	return code;
}

/*
 * The kernel never compares a UUID with the registers behind it, and other tools ship other revisions of a set under
 * the same one. So unless a loaded config reads back as ours, we load our own under a UUID that its registers
 * determine.
 */
enum oatrace_status oat_config_load(const struct oat_gpu *gpu, const struct oat_metric_set *set,
				    const struct oatrace_notes *notes, struct oat_config *config,
				    struct oatrace_error *err)
{
	struct oat_registers registers[OAT_REGISTER_KINDS];
	enum oat_config_match match = OAT_CONFIG_UNTOLD, derived_match;
	char derived[OAT_GUID_SIZE];
	int code = EADDRINUSE;

	memcpy(registers, set->registers, sizeof registers);
	if (!registers[OAT_MUX].count && !registers[OAT_BOOLEAN].count && !registers[OAT_FLEX].count)
		registers[OAT_BOOLEAN] =
			(struct oat_registers){ gpu->platform->version < 1200 ? harmless : harmless_from_gen12, 1 };
	oat_derive_guid(registers, derived);
	if (oat_is_uuid(set->guid))
		code = load_as(gpu, set->guid, registers, oat_is_built_in(set), config, &match);
	if (code == EADDRINUSE)
		code = load_as(gpu, derived, registers, true, config, &derived_match);
	if (!code && match == OAT_CONFIG_DIFFERS)
		oat_note(notes, "the kernel's config %s has other registers than our %s, so ours was loaded beside it",
			 set->guid, set->symbol);
	if (!code)
		return OATRACE_OK;
	*config = (struct oat_config){ 0 };
	if (code == EINVAL)
		return oat_fail(
			err, OATRACE_ERR_UNSUPPORTED,
			"%s refuses the registers of the set %s: the set is for another GPU (check --platform and "
			"the XML), or needs a newer kernel",
			gpu->backend->name, set->symbol);
	if (code == EADDRINUSE)
		return oat_fail(err, OATRACE_ERR_BUSY,
				"the kernel's config %s has other registers than the set %s; remove it with 'oatrace "
				"devices --purge-configs'",
				derived, set->symbol);
	return oat_gpu_fail(gpu, code, "load a metric set", err);
}

void oat_config_release(const struct oat_gpu *gpu, struct oat_config *config)
{
	if (config->is_ours)
		gpu->backend->remove_config(gpu, config->id);
	*config = (struct oat_config){ 0 };
}
