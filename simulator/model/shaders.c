#include "simulator/model/shaders.h"

const char *const sim_reason_names[SIM_REASONS] = { "tdr",	"other", "control", "pipestall",  "send",
						    "dist_acc", "sbid",	 "sync",    "inst_fetch", "active" };

#define VS SIG_VS_ACTIVE
#define FS SIG_PS_ACTIVE
#define CS SIG_CS_ACTIVE

/* Each stage's percentages add up to 100. The assembly is invented, and only looks like Mesa's. */
/* clang-format off */
const struct sim_instruction sim_instructions[SIM_INSTRUCTIONS] = {
	{ 0x1000, VS, SIM_INST_FETCH,  8, 15, "mul(16) g20<1>F g4<1,1,0>F g2<0,1,0>F { align1 1H }" },
	{ 0x1010, VS, SIM_DIST_ACC,   22, 20, "mad(16) g20<1>F g20<1,1,1>F g5<1,1,1>F g2.1<0,1,0>F { align1 1H F@1 }" },
	{ 0x1020, VS, SIM_DIST_ACC,   20, 20, "mad(16) g20<1>F g20<1,1,1>F g6<1,1,1>F g2.2<0,1,0>F { align1 1H F@1 }" },
	{ 0x1030, VS, SIM_PIPESTALL,   5, 20, "add(16) g21<1>F g20<1,1,0>F g2.3<0,1,0>F { align1 1H compacted }" },
	{ 0x1038, VS, SIM_OTHER,       0, 15, "mov(16) g126<1>UD g1<1,1,0>UD { align1 1H compacted }" },
	{ 0x1040, VS, SIM_SEND,       45, 10, "send(16) nullUD g126UD g21UD\n    urb MsgDesc: ( store ) { align1 1H EOT }" },

	{ 0x2000, FS, SIM_INST_FETCH,  2,  8, "mad(16) g10<1>F g6.3<0,1,0>F g2<1,1,1>F g6<0,1,0>F { align1 1H }" },
	{ 0x2010, FS, SIM_PIPESTALL,   1,  8, "mad(16) g11<1>F g6.7<0,1,0>F g3<1,1,1>F g6.4<0,1,0>F { align1 1H }" },
	{ 0x2020, FS, SIM_SEND,        9,  4, "send(16) g30UD g10UD g11UD\n    sampler MsgDesc: sample SIMD16 { align1 1H $0 }" },
	{ 0x2030, FS, SIM_OTHER,       0,  8, "mov(16) g14<1>F g7.3<0,1,0>F { align1 1H compacted }" },
	{ 0x2038, FS, SIM_SBID,       60, 12, "mul(16) g34<1>F g30<1,1,0>F g14<1,1,0>F { align1 1H $0.dst }" },
	{ 0x2048, FS, SIM_DIST_ACC,    6, 12, "math inv(16) g35<1>F g34<1,1,0>F { align1 1H F@1 }" },
	{ 0x2058, FS, SIM_OTHER,       1, 10, "cmp.l.f0.0(16) null<1>F g35<1,1,0>F 0.5F { align1 1H M@1 }" },
	{ 0x2068, FS, SIM_CONTROL,     4, 10, "(+f0.0) if(16) JIP: LABEL0 UIP: LABEL0 { align1 1H }" },
	{ 0x2078, FS, SIM_OTHER,       0, 10, "add(16) g34<1>F g34<1,1,0>F g31<1,1,0>F { align1 1H compacted }" },
	{ 0x2080, FS, SIM_CONTROL,     1,  8, "endif(16) JIP: LABEL1 { align1 1H }" },
	{ 0x2090, FS, SIM_TDR,        11,  5, "sendc(16) nullUD g34UD nullUD\n    render MsgDesc: RT write { align1 1H EOT }" },
	{ 0x9000, FS, SIM_SBID,        3,  3, NULL },
	{ 0x9010, FS, SIM_SEND,        2,  2, NULL },

	{ 0x4000, CS, SIM_INST_FETCH,  1,  2, "shl(32) g8<1>D g1<1,1,0>D 2D { align1 compacted }" },
	{ 0x4008, CS, SIM_SEND,        4,  4, "send(32) g40UD g8UD nullUD\n    ugm MsgDesc: ( load, a32, d32 ) { align1 $1 }" },
	{ 0x4018, CS, SIM_SBID,        5,  4, "send(32) nullUD g8UD g40UD\n    slm MsgDesc: ( store, a32, d32 ) { align1 $1.dst }" },
	{ 0x4028, CS, SIM_OTHER,       0,  2, "send(1) nullUD g12UD nullUD\n    gateway MsgDesc: (barrier msg) { align1 WE_all }" },
	{ 0x4038, CS, SIM_SYNC,       70,  8, "sync bar(1) null<0,1,0>UB { align1 WE_all }" },
	{ 0x4048, CS, SIM_SEND,        3,  6, "send(32) g44UD g9UD nullUD\n    slm MsgDesc: ( load, a32, d32 ) { align1 $2 }" },
	{ 0x4058, CS, SIM_SBID,        4, 18, "mad(32) g50<1>F g50<1,1,1>F g44<1,1,1>F g46<1,1,1>F { align1 $2.dst }" },
	{ 0x4068, CS, SIM_PIPESTALL,   4, 18, "mad(32) g52<1>F g52<1,1,1>F g44<1,1,1>F g48<1,1,1>F { align1 }" },
	{ 0x4078, CS, SIM_DIST_ACC,    5, 18, "mad(32) g50<1>F g50<1,1,1>F g52<1,1,1>F g46<1,1,1>F { align1 F@1 }" },
	{ 0x4088, CS, SIM_OTHER,       0,  8, "add(32) g9<1>D g9<1,1,0>D 128D { align1 compacted }" },
	{ 0x4090, CS, SIM_OTHER,       1,  6, "cmp.l.f0.0(32) null<1>D g9<1,1,0>D 4096D { align1 I@1 }" },
	{ 0x40a0, CS, SIM_CONTROL,     2,  5, "(+f0.0) while(32) JIP: LABEL0 { align1 }" },
	{ 0x40b0, CS, SIM_OTHER,       1,  1, "send(1) nullUD g126UD nullUD\n    gateway MsgDesc: (end of thread) { align1 EOT }" },
};
/* clang-format on */

static const struct {
	uint32_t address;
	const char *line;
} headings[] = {
	{ 0x1000, "Dumping shader asm for VS SIMD16 (src_hash 0x51a0c3e7):\n" },
	{ 0x2000, "Dumping shader asm for FS SIMD16 (src_hash 0xf4a691d2):\n" },
	{ 0x2080, "LABEL0:" },
	{ 0x2090, "LABEL1:" },
	{ 0x4000, "Dumping shader asm for CS SIMD32 (src_hash 0xc0b3e815):\n" },
	{ 0x4048, "LABEL0:" },
};

/* The first bit of each count, or 0. The address comes before them all. */
static const struct layout {
	struct sim_versions versions;
	uint8_t counts[SIM_REASONS];
} layouts[] = {
	{ { SIM_PONTE_VECCHIO, SIM_PONTE_VECCHIO + 1 }, { 0, 37, 45, 53, 61, 69, 77, 85, 93, 29 } },
	{ { SIM_XE2, SIM_XE3P }, { 29, 37, 45, 53, 61, 69, 77, 85, 93, 101 } },
	{ { SIM_XE3P, SIM_FUTURE }, { 61, 69, 77, 85, 93, 101, 109, 117, 125, 133 } },
};

static const struct layout *layout_of(const struct sim_platform *platform)
{
	const struct layout *layout = layouts;

	while (layout < layouts + OAT_COUNT(layouts) - 1 && !sim_within(layout->versions, platform->version))
		layout++;
	return layout;
}

bool sim_platform_has_stalls(const struct sim_platform *platform)
{
	return sim_within(layout_of(platform)->versions, platform->version);
}

enum sim_reason sim_reason_of(const struct sim_platform *platform, const struct sim_instruction *instruction)
{
	return layout_of(platform)->counts[instruction->reason] ? instruction->reason : SIM_OTHER;
}

static void put_count(uint8_t *record, unsigned bit, uint8_t count)
{
	record[bit / 8] |= (uint8_t)(count << bit % 8);
	record[bit / 8 + 1] |= (uint8_t)(count >> (8 - bit % 8));
}

void sim_write_stall_record(uint8_t *record, const struct sim_platform *platform,
			    const struct sim_instruction *instruction, uint8_t stalled, uint8_t active)
{
	const struct layout *layout = layout_of(platform);
	uint32_t field = instruction->address / 8;

	memset(record, 0, SIM_STALL_RECORD);
	memcpy(record, &field, sizeof field);
	put_count(record, layout->counts[sim_reason_of(platform, instruction)], stalled);
	put_count(record, layout->counts[SIM_ACTIVE], active);
}

void sim_write_shader_dump(struct oat_buffer *text)
{
	for (const struct sim_instruction *at = sim_instructions; at < sim_instructions + SIM_INSTRUCTIONS; at++) {
		for (size_t i = 0; i < OAT_COUNT(headings); i++) {
			if (headings[i].address == at->address)
				oat_buffer_printf(text, "\n%s\n", headings[i].line);
		}
		if (at->text)
			oat_buffer_printf(text, "0x%08x: %s;\n", at->address, at->text);
	}
}
