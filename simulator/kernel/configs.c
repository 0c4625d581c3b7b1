/* Loaded configs: a row in the shared state, a file with the registers, and an entry in sysfs. */
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "simulator/kernel/device.h"

enum { MOST_REGISTERS = 1 << 20 };

static struct sim_path registers_path(const struct sim_gpu *gpu, const struct sim_config *config)
{
	return sim_path("/configs/%s.%td", gpu->address, config - gpu->configs);
}

static struct sim_path sysfs_path(const struct sim_gpu *gpu, const struct sim_config *config, const char *tail)
{
	return sim_path("/sys/class/drm/card%u/metrics/%s%s", sim_index_of(gpu), config->uuid, tail);
}

static size_t total_of(const uint32_t counts[SIM_REGISTER_KINDS])
{
	return (size_t)counts[SIM_MUX] + counts[SIM_BOOLEAN] + counts[SIM_FLEX];
}

const struct sim_config *sim_config_of(const struct sim_gpu *gpu, uint64_t id)
{
	return id < SIM_MAX_CONFIGS && gpu->configs[id].loaded ? &gpu->configs[id] : NULL;
}

const struct sim_config *sim_config_named(const struct sim_gpu *gpu, const char uuid[SIM_UUID_LENGTH])
{
	for (const struct sim_config *config = gpu->configs; config < gpu->configs + SIM_MAX_CONFIGS; config++) {
		if (config->loaded && !memcmp(config->uuid, uuid, SIM_UUID_LENGTH))
			return config;
	}
	return NULL;
}

static bool is_uuid(const char *text)
{
	for (size_t i = 0; i < SIM_UUID_LENGTH; i++) {
		if (i == 8 || i == 13 || i == 18 || i == 23 ? text[i] != '-' : !isxdigit((unsigned char)text[i]))
			return false;
	}
	return true;
}

/* i915 keeps a config from undoing two workarounds. The upper half of these registers selects the bits to write. */
static uint32_t withheld_bits(uint32_t address)
{
	uint32_t bit = address == 0xe180 ? 1 << 13 : address == 0x20cc;

	return bit << 16 | bit;
}

static int gather_registers(const struct sim_gpu *gpu, const struct sim_new_config *config, struct sim_register *next)
{
	for (enum sim_register_kind kind = 0; kind < SIM_REGISTER_KINDS; kind++) {
		const void *given = sim_user(config->arrays[kind]);

		if (!config->counts[kind])
			continue;
		if (!given)
			return -EFAULT;
		memcpy(next, given, config->counts[kind] * sizeof *next);
		for (size_t i = 0; i < config->counts[kind]; i++, next++) {
			if (!sim_register_allowed(sim_platform_of(gpu), gpu->driver, kind, next->address)) {
				sim_log("%s register 0x%x is not allowed", gpu->address, next->address);
				return -EINVAL;
			}
			if (gpu->driver == SIM_I915)
				next->value &= ~withheld_bits(next->address);
		}
	}
	return 0;
}

static int store(struct sim_gpu *gpu, const struct sim_new_config *given, const struct sim_register *registers)
{
	int id = gpu->driver == SIM_I915 ? 2 : 1;

	if (sim_config_named(gpu, given->uuid))
		return -EADDRINUSE;
	while (id < SIM_MAX_CONFIGS && gpu->configs[id].loaded)
		id++;
	if (id == SIM_MAX_CONFIGS)
		return -ENOMEM;

	struct sim_config *config = &gpu->configs[id];

	memcpy(config->uuid, given->uuid, SIM_UUID_LENGTH);
	memcpy(config->counts, given->counts, sizeof config->counts);
	config->loaded = sim_write_file(registers_path(gpu, config).text, registers,
					total_of(given->counts) * sizeof *registers) &&
			 sim_write_text(sysfs_path(gpu, config, "/id").text, "%d\n", id);
	return config->loaded ? id : -ENOMEM;
}

int sim_config_add(struct sim_gpu *gpu, const struct sim_new_config *config)
{
	size_t total = total_of(config->counts);
	bool any = false;

	if (sim_paranoid(gpu))
		return -EACCES;
	if (sim->config_error)
		return -sim->config_error;
	for (size_t kind = 0; kind < SIM_REGISTER_KINDS; kind++)
		any |= config->counts[kind] && config->arrays[kind];
	if (!any || !total || !is_uuid(config->uuid))
		return -EINVAL;

	struct sim_register *registers = total <= MOST_REGISTERS ? malloc(total * sizeof *registers) : NULL;
	int result = registers ? gather_registers(gpu, config, registers) : -ENOMEM;

	if (!result)
		result = store(gpu, config, registers);
	free(registers);
	return result;
}

int sim_config_remove(struct sim_gpu *gpu, uint64_t id)
{
	const struct sim_config *config = sim_config_of(gpu, id);

	if (sim_paranoid(gpu))
		return -EACCES;
	if (!config)
		return -ENOENT;
	gpu->configs[id].loaded = false;
	unlink(sysfs_path(gpu, config, "/id").text);
	rmdir(sysfs_path(gpu, config, "").text);
	return 0;
}

int sim_config_registers(const struct sim_gpu *gpu, const struct sim_config *config, size_t first, size_t count,
			 struct sim_register *registers)
{
	size_t size = count * sizeof *registers;
	ssize_t got = sim_read_file(registers_path(gpu, config).text, registers, size, first * sizeof *registers);

	return got == (ssize_t)size ? 0 : -EFAULT;
}

int sim_config_wiring(const struct sim_gpu *gpu, uint64_t id, struct sim_size size, bool media,
		      struct sim_wiring *wiring)
{
	const struct sim_config *config = sim_config_of(gpu, id);

	if (!config)
		return -ENOENT;

	size_t count = total_of(config->counts);
	struct sim_register *registers = malloc(count * sizeof *registers);
	int result = registers && !sim_config_registers(gpu, config, 0, count, registers) ? 0 : -ENOMEM;

	if (!result)
		sim_wire(wiring, sim_platform_of(gpu), size, media,
			 &(struct sim_programming){ config->uuid, registers, count });
	free(registers);
	return result;
}
