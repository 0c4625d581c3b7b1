/* The registers that the kernels let a config write. */
#include "simulator/model/hardware.h"

static const struct allowed {
	enum sim_register_kind kind;
	struct sim_versions versions;
	struct {
		uint32_t first, last;
	} ranges[11];
	bool always_on_xe;
	const char *only_platform;
} allowed[] = {
	{ SIM_FLEX,
	  { SIM_GEN8, SIM_FUTURE },
	  .ranges = { { 0xe458, 0xe45c }, { 0xe558, 0xe55c }, { 0xe658, 0xe65c }, { 0xe758, 0xe758 } } },
	{ SIM_BOOLEAN,
	  { SIM_HASWELL, SIM_GEN12 },
	  .ranges = { { 0x2710, 0x272c }, { 0x2740, 0x275c }, { 0x2770, 0x27ac } } },
	{ SIM_BOOLEAN,
	  { SIM_GEN12, SIM_FUTURE },
	  .ranges = { { 0x2b2c, 0x2b2c }, { 0xd900, 0xd97c }, { 0xdc00, 0xdc44 } } },
	{ SIM_BOOLEAN,
	  { SIM_XE_HP, SIM_FUTURE },
	  .ranges = { { 0xdc48, 0xdc48 }, { 0xdd00, 0xdd48 } },
	  .always_on_xe = true },
	{ SIM_BOOLEAN,
	  { SIM_METEOR_LAKE, SIM_FUTURE },
	  .ranges = { { 0x393000, 0x39307c }, { 0x393200, 0x39323c } },
	  .always_on_xe = true },
	{ SIM_BOOLEAN, { SIM_XE2, SIM_FUTURE }, .ranges = { { 0x394200, 0x39423c }, { 0x394a00, 0x394a3c } } },
	{ SIM_MUX,
	  { SIM_HASWELL, SIM_GEN12 },
	  .ranges = { { 0x91b8, 0x91cc }, { 0x9800, 0x9888 }, { 0xe180, 0xe180 } } },
	{ SIM_MUX,
	  { SIM_HASWELL, SIM_GEN8 },
	  .ranges = { { 0x9e80, 0x9ea4 }, { 0x9ec0, 0x9ec0 }, { 0x25100, 0x2ff90 } } },
	{ SIM_MUX, { SIM_GEN8, SIM_GEN9 }, .ranges = { { 0x182300, 0x1823a4 } }, .only_platform = "chv" },
	{ SIM_MUX, { SIM_GEN8, SIM_GEN9 }, .ranges = { { 0xd00, 0xd2c }, { 0x20cc, 0x20cc } }, .only_platform = "bdw" },
	{ SIM_MUX, { SIM_GEN9, SIM_GEN12 }, .ranges = { { 0xd00, 0xd2c } } },
	{ SIM_MUX, { SIM_GEN9, SIM_METEOR_LAKE }, .ranges = { { 0x20cc, 0x20cc } } },
	{ SIM_MUX, { SIM_GEN11, SIM_GEN12 }, .ranges = { { 0x91c8, 0x91dc } } },
	{ SIM_MUX,
	  { SIM_GEN12, SIM_XE2 },
	  .ranges = { { 0xd00, 0xd04 }, { 0xd0c, 0xd2c }, { 0x9840, 0x9840 }, { 0x9884, 0x9888 } } },
	{ SIM_MUX, { SIM_METEOR_LAKE, SIM_XE2 }, .ranges = { { 0x38d100, 0x38d114 } } },
	{ SIM_MUX,
	  { SIM_XE2, SIM_FUTURE },
	  .ranges = { { 0x5194, 0x5194 },
		      { 0x8704, 0x8704 },
		      { 0xb01c, 0xb01c },
		      { 0xb1bc, 0xb1bc },
		      { 0xd0e0, 0xd0f4 },
		      { 0xe18c, 0xe18c },
		      { 0xe590, 0xe590 },
		      { 0x13000, 0x137fc },
		      { 0x145194, 0x145194 },
		      { 0x145340, 0x14537c } } },
};

bool sim_register_allowed(const struct sim_platform *platform, enum sim_driver driver, enum sim_register_kind kind,
			  uint32_t address)
{
	for (const struct allowed *row = allowed; row < allowed + OAT_COUNT(allowed); row++) {
		bool applies = sim_within(row->versions, platform->version) || (driver == SIM_XE && row->always_on_xe);

		/* xe has one list for every kind. */
		if (!applies || (driver == SIM_I915 && row->kind != kind) ||
		    (row->only_platform && strcmp(row->only_platform, platform->name)))
			continue;
		for (size_t i = 0; row->ranges[i].first; i++) {
			if (address >= row->ranges[i].first && address <= row->ranges[i].last)
				return true;
		}
	}
	return false;
}
