#include "simulator/model/hardware.h"

#define NONE SIM_NO_FORMAT

/* clang-format off */
#define U32(slot, count, offset) { (slot), (count), 4, (offset), 0 }
#define U40(first, count) { (first), (count), 4, 16 + 4 * (first), 160 + (first) }
#define U64(slot, count, offset) { (slot), (count), 8, (offset), 0 }
#define B8_C8(offset) U32(SIM_B, 16, (offset))
#define HASWELL { SIM_HASWELL, SIM_GEN8 }
#define GEN8_TO_12 { SIM_GEN8, SIM_XE_HP }
#define XE_HP { SIM_XE_HP, SIM_XE2 }
#define MEDIA { SIM_METEOR_LAKE, SIM_FUTURE }
#define XE2 { SIM_XE2, SIM_FUTURE }

/* No metric set uses the short, OAC or partial PEC formats, so their counters are placed by inference. */
const struct sim_format sim_formats[] = {
	{ "A13", HASWELL, { 1, NONE }, NONE, 64, SIM_HEADER_HASWELL, { U32(0, 13, 12) }, false },
	{ "A29", HASWELL, { 2, NONE }, NONE, 128, SIM_HEADER_HASWELL, { U32(0, 29, 12) }, false },
	{ "A13_B8_C8", HASWELL, { 3, NONE }, NONE, 128, SIM_HEADER_HASWELL, { U32(0, 13, 12), B8_C8(64) }, false },
	{ "B4_C8", HASWELL, { 4, NONE }, NONE, 64, SIM_HEADER_HASWELL, { U32(SIM_B, 4, 16), U32(SIM_C, 8, 32) }, false },
	{ "A45_B8_C8", HASWELL, { 5, NONE }, NONE, 256, SIM_HEADER_HASWELL, { U32(0, 45, 12), B8_C8(192) }, false },
	{ "B4_C8_A16", HASWELL, { 6, NONE }, NONE, 128, SIM_HEADER_HASWELL,
	  { U32(SIM_B, 4, 16), U32(SIM_C, 8, 32), U32(29, 16, 64) }, false },
	{ "C4_B8", HASWELL, { 7, NONE }, NONE, 64, SIM_HEADER_HASWELL, { U32(SIM_C, 4, 16), U32(SIM_B, 8, 32) }, false },
	{ "C4_B8", GEN8_TO_12, { 7, 0x700 }, 1, 64, SIM_HEADER_32, { U32(SIM_C, 4, 16), U32(SIM_B, 8, 32) }, false },
	{ "A12", GEN8_TO_12, { 8, 0x0 }, 2, 64, SIM_HEADER_32, { U32(7, 12, 16) }, false },
	{ "A12_B8_C8", GEN8_TO_12, { 9, 0x200 }, 3, 128, SIM_HEADER_32, { U32(7, 12, 16), B8_C8(64) }, false },
	{ "A32u40_A4u32_B8_C8", GEN8_TO_12, { 10, 0x500 }, 4, 256, SIM_HEADER_32,
	  { U40(0, 32), U32(32, 4, 144), B8_C8(192) }, false },
	{ "OAR_A32u40_A4u32_B8_C8", XE_HP, { 11, 0x501 }, 5, 256, SIM_HEADER_32,
	  { U40(0, 32), U32(32, 4, 144), B8_C8(192) }, false },
	{ "A24u40_A14u32_B8_C8", XE_HP, { 12, 0x500 }, 6, 256, SIM_HEADER_32,
	  { U32(0, 4, 16), U40(4, 20), U32(24, 4, 112), U40(28, 4), U32(32, 5, 144), U32(37, 1, 184), B8_C8(192) },
	  false },
	{ "OAC_A24u64_B8_C8", XE_HP, { NONE, 0x103 }, 7, 320, SIM_HEADER_64,
	  { U64(0, 1, 32), U64(4, 1, 40), U64(7, 14, 48), U64(28, 8, 160), B8_C8(224) }, false },
	{ "OAC_A22u32_R2u32_B8_C8", XE_HP, { NONE, 0x203 }, 8, 192, SIM_HEADER_64, { U32(0, 22, 32), B8_C8(128) },
	  false },
	{ "MPEC8u64_B8_C8", MEDIA, { 13, 0x104 }, 9, 192, SIM_HEADER_64, { U64(0, 8, 32), B8_C8(96) }, true },
	{ "MPEC8u32_B8_C8", MEDIA, { 14, 0x204 }, 10, 128, SIM_HEADER_64, { U32(0, 8, 32), B8_C8(64) }, true },
	{ "PEC64u64", XE2, { NONE, 0x10105 }, 11, 576, SIM_HEADER_64, { U64(0, 64, 32) }, false },
	{ "PEC64u64_B8_C8", XE2, { NONE, 0x1010105 }, 12, 640, SIM_HEADER_64, { U64(0, 64, 32), B8_C8(544) }, false },
	{ "PEC64u32", XE2, { NONE, 0x105 }, 13, 320, SIM_HEADER_64, { U32(0, 64, 32) }, false },
	{ "PEC32u64_G1", XE2, { NONE, 0x10505 }, 14, 320, SIM_HEADER_64, { U64(0, 32, 32) }, false },
	{ "PEC32u32_G1", XE2, { NONE, 0x505 }, 15, 192, SIM_HEADER_64, { U32(0, 32, 32) }, false },
	{ "PEC32u64_G2", XE2, { NONE, 0x10605 }, 16, 320, SIM_HEADER_64, { U64(32, 32, 32) }, false },
	{ "PEC32u32_G2", XE2, { NONE, 0x605 }, 17, 192, SIM_HEADER_64, { U32(32, 32, 32) }, false },
	{ "PEC36u64_G1_32_G2_4", XE2, { NONE, 0x10305 }, 18, 320, SIM_HEADER_64, { U64(0, 36, 32) }, false },
	{ "PEC36u64_G1_4_G2_32", XE2, { NONE, 0x10405 }, 19, 320, SIM_HEADER_64, { U64(0, 4, 32), U64(32, 32, 64) },
	  false },
};
/* clang-format on */
const size_t sim_format_count = OAT_COUNT(sim_formats);

const struct sim_format *sim_find_format(const struct sim_platform *platform, enum sim_driver driver, uint64_t number)
{
	for (const struct sim_format *format = sim_formats; format < sim_formats + sim_format_count; format++) {
		if (number != NONE && format->numbers[driver] == number &&
		    sim_within(format->versions, platform->version))
			return format;
	}
	return NULL;
}

void sim_write_report(uint8_t *report, const struct sim_format *format, uint32_t id, uint32_t context,
		      const uint64_t counters[SIM_SLOTS])
{
	const uint64_t wide[] = { id, counters[SIM_TIME] & oat_mask(56), context, counters[SIM_CLOCK] };

	memset(report, 0, format->size);
	if (format->header == SIM_HEADER_64)
		memcpy(report, wide, sizeof wide);
	for (size_t i = 0; format->header != SIM_HEADER_64 && i < (format->header == SIM_HEADER_32 ? 4U : 2U); i++)
		memcpy(report + 4 * i, &wide[i], 4);
	for (const struct sim_run *run = format->runs; run->count; run++) {
		const uint64_t *values = counters + run->slot;
		uint8_t *low = report + run->offset;
		size_t count = run->count;

		if (run->bytes == 8) {
			memcpy(low, values, 8 * count);
			continue;
		}
		for (size_t i = 0; i < count; i++)
			memcpy(low + 4 * i, &values[i], 4);
		for (size_t i = 0; run->high && i < count; i++)
			report[run->high + i] = (uint8_t)(values[i] >> 32);
	}
}

const struct sim_report_rules *sim_report_rules(const struct sim_platform *platform, bool media)
{
	static const struct sim_report_rules rules[] = {
		{ HASWELL, .valid_bit = 0 },
		{ { SIM_GEN8, SIM_GEN9 }, .valid_bit = 1U << 25, .idle_context = 0xfffff },
		{ { SIM_GEN9, SIM_GEN11 }, .valid_bit = 1U << 16, .idle_context = 0xfffff, .slice_ratio = true },
		{ { SIM_GEN11, SIM_GEN12 }, .valid_bit = 1U << 16, .idle_context = 0xffe0, .slice_ratio = true },
		{ { SIM_GEN12, SIM_XE_HP }, .valid_bit = 1U << 16, .idle_context = 0xffe0 },
		{ XE_HP, .valid_bit = 1U << 16, .latched = true },
		{ XE2, .valid_bit = 1U << 16, .latched = true, .timer_has_none = true },
	};
	/* No media context is simulated, so a media unit never reports a switch. */
	static const struct sim_report_rules media_rules = { .latched = true };
	const struct sim_report_rules *found = rules;

	while (!sim_within(found->versions, platform->version))
		found++;
	return media ? &media_rules : found;
}
