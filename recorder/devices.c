#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "recorder/survey.h"
#include "recorder/system.h"

enum oatrace_status oat_survey(const struct oat_survey_kind *kind, const struct oatrace_devices_options *options,
			       const struct oatrace_output *output, void *user, struct oatrace_error *err)
{
	struct oat_survey survey = { .user = user };
	const struct oatrace_devices_options *ours = &survey.options;
	const struct oat_platform *platform;
	struct oat_arena arena = { 0 };
	struct oatrace_error obstacle;
	oat_gpus gpus = { 0 };

	OAT_TRY(oat_copy_options(&survey.options, sizeof survey.options, options, err));
	if (ours->platform)
		OAT_TRY(oat_platform_named(ours->platform, &platform, err));
	enum oatrace_status status =
		kind->needs_a_gpu ? oat_gpus_choose(&arena, ours->devices, ours->platform, &gpus, err) : OATRACE_OK;

	oat_gpus_close(&gpus);
	if (status == OATRACE_OK)
		status = oat_gpus_find(&arena, ours->devices, &gpus, err);
	if (status == OATRACE_OK)
		status = oatrace_table_open(output, kind->columns, kind->column_count, &survey.table, err);
	for (size_t i = 0; i < gpus.count && status == OATRACE_OK; i++) {
		bool is_open = oat_gpu_open(gpus.items[i], ours->platform, &obstacle) == OATRACE_OK;

		status = kind->visit(&survey, gpus.items[i], is_open ? NULL : &obstacle, err);
	}
	status = oatrace_table_close(survey.table, status, err);
	oat_gpus_close(&gpus);
	oat_arena_free(&arena);
	return status;
}

/* clang-format off */
enum { DEVICE, NODE, NAME, PLATFORM, DRIVER, PCI_ID, EUS, MAX_HZ, SIMULATED, EU_STALL, UNIT, UNIT_ID, OA_HZ, CS_HZ,
       SHORTEST_PERIOD, RATE_LIMIT, STATUS, REASON, UNIT_COLUMNS };
/* clang-format on */

static const struct oatrace_column unit_columns[UNIT_COLUMNS] = {
	[DEVICE] = { "device", OATRACE_TEXT, .is_key = true },
	[NODE] = { .name = "node", OATRACE_TEXT },
	[NAME] = { .name = "name", OATRACE_TEXT },
	[PLATFORM] = { .name = "platform", OATRACE_TEXT },
	[DRIVER] = { .name = "driver", OATRACE_TEXT },
	[PCI_ID] = { .name = "pci_id", OATRACE_TEXT },
	[EUS] = { .name = "eus", OATRACE_INTEGER },
	[MAX_HZ] = { "max_hz", OATRACE_INTEGER, .unit = "hz" },
	[SIMULATED] = { .name = "simulated", OATRACE_TEXT },
	[EU_STALL] = { .name = "eu_stall", OATRACE_TEXT },
	[UNIT] = { "unit", OATRACE_TEXT, .is_key = true },
	[UNIT_ID] = { .name = "unit_id", OATRACE_INTEGER },
	[OA_HZ] = { "oa_hz", OATRACE_INTEGER, .unit = "hz" },
	[CS_HZ] = { "cs_hz", OATRACE_INTEGER, .unit = "hz" },
	[SHORTEST_PERIOD] = { "shortest_period_ns", OATRACE_INTEGER, .unit = "ns" },
	[RATE_LIMIT] = { .name = "rate_limit", OATRACE_TEXT },
	[STATUS] = { .name = "status", OATRACE_TEXT },
	[REASON] = { .name = "reason", OATRACE_TEXT },
};

static struct oatrace_cell nonzero_cell(uint64_t value)
{
	return (struct oatrace_cell){ .integer = value, .known = value != 0 };
}

static enum oatrace_status try_open(struct oat_oa *oa, uint32_t exponent, struct oatrace_error *err)
{
	oa->request.exponent = exponent;
	enum oatrace_status status = oat_oa_open(oa, NULL, err);

	oat_oa_close(oa);
	return status;
}

/* The longest period is under any rate cap. The stream is never enabled, so even the shortest costs nothing. */
static enum oatrace_status add_unit(struct oat_survey *survey, const struct oat_gpu *gpu, const struct oat_unit *unit,
				    const struct oatrace_cell *device_cells, struct oatrace_error *err)
{
	static const struct oat_metric_set empty = { .symbol = "for probing", .name = "", .guid = "", .source = "" };
	struct oat_oa oa = { gpu, &empty, .request = { unit, .layout = oat_unit_layout(gpu, unit) }, .fd = -1 };
	struct oatrace_error obstacle, cap = { OATRACE_OK, "" };
	struct oatrace_cell cells[UNIT_COLUMNS];
	bool is_ready = try_open(&oa, OAT_MAX_EXPONENT, &obstacle) == OATRACE_OK;
	uint32_t exponent = OAT_MIN_EXPONENT;

	while (is_ready && exponent < OAT_MAX_EXPONENT && try_open(&oa, exponent, &cap) == OATRACE_ERR_PERMISSION)
		exponent++;
	memcpy(cells, device_cells, sizeof cells);
	cells[UNIT] = oatrace_text_cell(unit->name);
	cells[UNIT_ID] = oatrace_integer_cell(unit->id);
	cells[OA_HZ] = nonzero_cell(unit->oa_hz);
	cells[CS_HZ] = nonzero_cell(unit->cs_hz);
	cells[SHORTEST_PERIOD] = nonzero_cell(is_ready ? oat_exponent_ns(unit, exponent) : 0);
	cells[RATE_LIMIT] = oatrace_text_cell(cap.status == OATRACE_ERR_PERMISSION ? cap.message : NULL);
	cells[STATUS] = oatrace_text_cell(is_ready ? "ready" : "blocked");
	cells[REASON] = oatrace_text_cell(is_ready ? gpu->caveat : obstacle.message);
	return oatrace_table_add(survey->table, cells, 1, err);
}

static enum oatrace_status list_units(struct oat_survey *survey, const struct oat_gpu *gpu,
				      const struct oatrace_error *obstacle, struct oatrace_error *err)
{
	const struct oat_device *device = &gpu->device;
	struct oatrace_cell cells[UNIT_COLUMNS] = { 0 };
	char pci_id[16];

	snprintf(pci_id, sizeof pci_id, "%04x:%04x", gpu->vendor, device->pci_id);
	cells[DEVICE] = oatrace_text_cell(device->pci_address);
	cells[NODE] = oatrace_text_cell(gpu->node);
	cells[NAME] = oatrace_text_cell(device->name);
	cells[PLATFORM] = oatrace_text_cell(*device->platform ? device->platform : NULL);
	cells[DRIVER] = oatrace_text_cell(gpu->driver_name);
	cells[PCI_ID] = oatrace_text_cell(pci_id);
	cells[EUS] = nonzero_cell(oat_topology_eus(&device->topology));
	cells[MAX_HZ] = nonzero_cell(device->max_hz);
	cells[SIMULATED] = oatrace_text_cell(device->simulated ? "yes" : "no");
	cells[EU_STALL] = oatrace_text_cell(gpu->stall_blocker ?: gpu->has_stalls ? "supported" : NULL);
	for (size_t i = 0; !obstacle && i < gpu->unit_count; i++)
		OAT_TRY(add_unit(survey, gpu, &gpu->units[i], cells, err));
	if (!obstacle)
		return OATRACE_OK;
	cells[STATUS] = oatrace_text_cell("blocked");
	cells[REASON] = oatrace_text_cell(obstacle->message);
	return oatrace_table_add(survey->table, cells, 1, err);
}

enum oatrace_status oatrace_devices_list(const struct oatrace_devices_options *options,
					 const struct oatrace_output *output, struct oatrace_error *err)
{
	static const struct oat_survey_kind kind = { unit_columns, UNIT_COLUMNS, false, list_units };

	return oat_survey(&kind, options, output, NULL, err);
}

static const struct oatrace_column config_columns[] = {
	{ "device", OATRACE_TEXT, .is_key = true }, { "id", OATRACE_INTEGER, .is_key = true },
	{ .name = "uuid", OATRACE_TEXT },	    { .name = "set", OATRACE_TEXT },
	{ .name = "registers", OATRACE_INTEGER },
};

static enum oatrace_status add_config(struct oat_survey *survey, const struct oat_gpu *gpu,
				      const struct oat_catalog *catalog, const char *uuid, struct oatrace_error *err)
{
	struct oat_registers registers[OAT_REGISTER_KINDS];
	const struct oat_catalog_entry *entry;
	uint64_t id = oat_config_find(gpu, uuid), count = 0;

	for (size_t i = 0; (entry = oat_catalog_at(catalog, i)) && strcasecmp(entry->set.guid, uuid); i++)
		continue;
	if (gpu->backend->read_config && !gpu->backend->read_config(gpu, uuid, gpu->arena, registers))
		count = registers[OAT_MUX].count + registers[OAT_BOOLEAN].count + registers[OAT_FLEX].count;
	struct oatrace_cell cells[] = { oatrace_text_cell(gpu->device.pci_address), oatrace_integer_cell(id),
					oatrace_text_cell(uuid), oatrace_text_cell(entry ? entry->set.symbol : NULL),
					nonzero_cell(count) };
	int code = id && *(const bool *)survey->user ? gpu->backend->remove_config(gpu, id) : 0;

	/* Older i915 kernels have a test config of their own, which cannot be removed. */
	if (code && code != ENOENT)
		return oat_gpu_fail(gpu, code, "remove a config", err);
	return id && !code ? oatrace_table_add(survey->table, cells, 1, err) : OATRACE_OK;
}

static int is_config(const struct dirent *entry)
{
	return oat_is_uuid(entry->d_name);
}

static enum oatrace_status list_configs(struct oat_survey *survey, const struct oat_gpu *gpu,
					const struct oatrace_error *obstacle, struct oatrace_error *err)
{
	struct dirent **entries = NULL;
	struct oat_catalog *catalog;
	enum oatrace_status status = OATRACE_OK;
	char path[256];

	if (obstacle)
		return OATRACE_OK;
	OAT_TRY(oat_gpu_catalog(gpu, NULL, &catalog, err));
	snprintf(path, sizeof path, "%s/metrics", gpu->card);
	int count = scandir(path, &entries, is_config, alphasort);

	if (count < 0)
		status = oat_fail(err, OATRACE_ERR_IO, "cannot list %s: %s", path, strerror(errno));
	for (int i = 0; i < count; i++) {
		if (status == OATRACE_OK)
			status = add_config(survey, gpu, catalog, entries[i]->d_name, err);
		free(entries[i]);
	}
	free(entries);
	oat_catalog_close(catalog);
	return status;
}

enum oatrace_status oatrace_devices_configs(const struct oatrace_devices_options *options, bool purge,
					    const struct oatrace_output *output, struct oatrace_error *err)
{
	static const struct oat_survey_kind kind = { config_columns, OAT_COUNT(config_columns), true, list_configs };

	return oat_survey(&kind, options, output, &purge, err);
}
