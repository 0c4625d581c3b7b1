/* The three commands of a snapshot, as Mesa's genxml and the kernel's intel_gpu_commands.h define them. */
#include "base/base.h"
#include "oatrace/query.h"

enum {
	FIRST_WIDE_VERSION = 800, /* from here on an address takes two dwords */
	LENGTH_BIAS = 2,
	COMMAND_STREAMER_STALL = 1 << 20,
	STALL_AT_SCOREBOARD = 1 << 1,
};

/* The bits that choose the global address space stay clear, since a user's batch may not set them. */
static const struct {
	uint32_t opcode;
	uint8_t alignment, address_at;
	uint8_t after_address; /* dwords */
} encodings[] = {
	[OATRACE_COMMAND_STALL] = { 0x7a000000, 1, 2, 2 },
	[OATRACE_COMMAND_REPORT] = { 0x28 << 23, 64, 1, 1 },
	[OATRACE_COMMAND_STORE] = { 0x24 << 23, 4, 2, 0 },
};

size_t oatrace_command_encode(const struct oatrace_command *command, uint64_t address,
			      uint32_t dwords[OATRACE_MAX_COMMAND_DWORDS])
{
	bool is_stall = command->kind == OATRACE_COMMAND_STALL, is_wide = command->version >= FIRST_WIDE_VERSION;

	address = is_stall ? 0 : address;
	if ((size_t)command->kind >= OAT_COUNT(encodings) || address % encodings[command->kind].alignment ||
	    (!is_wide && address > UINT32_MAX))
		return 0;
	uint32_t address_at = encodings[command->kind].address_at, after = address_at + 1 + is_wide;
	uint32_t length = after + encodings[command->kind].after_address;

	memset(dwords, 0, length * sizeof *dwords);
	dwords[0] = encodings[command->kind].opcode | (length - LENGTH_BIAS);
	memcpy(dwords + address_at, &address, (after - address_at) * sizeof *dwords);
	dwords[address_at == 1 ? after : 1] = is_stall ? COMMAND_STREAMER_STALL | STALL_AT_SCOREBOARD : command->value;
	return length;
}
