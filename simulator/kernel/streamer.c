/* Decodes batches and runs them. A process has one streamer for each GPU. */
#include "simulator/kernel/streamer.h"

#include "simulator/batch.h"

enum operation { NOOP, END, STORE_REGISTER, REPORT, PIPE_CONTROL, PRIMITIVE };

enum {
	NOOP_HAS_ID = 1 << 22,
	STALL_FLAGS = 1 << 20 | 1 << 1, /* of the command streamer, which needs a second stall, at the scoreboard */
};

/* Lengths are in dwords, on Haswell and later. Any bit of a header that is not listed must be clear. */
static const struct instruction {
	enum operation operation;
	uint32_t header, free_bits;
	uint8_t lengths[2];
} instructions[] = {
	{ NOOP, 0x00000000, 0x007fffff, { 1, 1 } },  { END, 0x05000000, 0, { 1, 1 } },
	{ STORE_REGISTER, 0x12000000, 0, { 3, 4 } }, { REPORT, 0x14000000, 0, { 3, 4 } },
	{ PIPE_CONTROL, 0x7a000000, 0, { 5, 6 } },   { PRIMITIVE, 0x7b000000, 0, { 7, 7 } },
};

struct command {
	enum operation operation;
	uint32_t length;
	uint32_t value; /* a tag, a register, a report id or a number of vertices */
	uint8_t *target;
};

/* The tick at which each will be done with the commands so far. */
static uint64_t busy_until[SIM_MAX_GPUS];

static const char *find_target(const struct sim_batch *batch, const uint32_t *dwords, bool is_wide, size_t size,
			       size_t alignment, struct command *command)
{
	uint64_t address = dwords[0] | (is_wide ? (uint64_t)dwords[1] << 32 : 0), offset = address - batch->address;

	if (address % alignment)
		return "a misaligned address, or one in the global address space";
	if (address < batch->address || offset > batch->size || size > batch->size - offset)
		return "an address outside the context's memory";
	command->target = (uint8_t *)sim_user(batch->memory) + offset;
	return NULL;
}

static const char *decode_operands(const struct sim_gpu *gpu, const struct sim_batch *batch, const uint32_t *dwords,
				   bool is_wide, struct command *command)
{
	uint32_t unused;

	switch (command->operation) {
	case STORE_REGISTER:
		command->value = dwords[1];
		return sim_read_register(gpu, SIM_NEVER, dwords[1], &unused)
			       ? find_target(batch, dwords + 2, is_wide, 4, 4, command)
			       : "an unknown register";
	case REPORT:
		command->value = dwords[2 + is_wide];
		return find_target(batch, dwords + 1, is_wide, sim_platform_of(gpu)->version >= SIM_XE2 ? 576 : 256, 64,
				   command);
	case PIPE_CONTROL:
		for (uint32_t i = 2; i < command->length; i++) {
			if (dwords[i])
				return "a PIPE_CONTROL with operands that it has no use for";
		}
		return dwords[1] == STALL_FLAGS ? NULL : "a PIPE_CONTROL that is no stall";
	default:
		command->value = command->operation == PRIMITIVE ? dwords[2] : dwords[0];
		return NULL;
	}
}

/* NULL, or what is wrong. */
static const char *decode(const struct sim_gpu *gpu, const struct sim_batch *batch, uint64_t at,
			  struct command *command)
{
	bool is_wide = sim_platform_of(gpu)->version >= SIM_GEN8;

	if (at >= batch->dwords)
		return "no MI_BATCH_BUFFER_END";
	const uint32_t *dwords = (const uint32_t *)sim_user(batch->commands) + at;

	for (const struct instruction *known = instructions; known < instructions + OAT_COUNT(instructions); known++) {
		uint32_t length = known->lengths[is_wide];

		if ((*dwords & ~known->free_bits) != (known->header | (length > 1 ? length - 2 : 0)))
			continue;
		*command = (struct command){ .operation = known->operation, .length = length };
		return length > batch->dwords - at ? "a command that is cut short"
						   : decode_operands(gpu, batch, dwords, is_wide, command);
	}
	return "an unknown command, or one of the wrong length";
}

static int check_batch(const struct sim_call *call, const struct sim_batch *batch)
{
	if (sim_is_wedged())
		return -EIO;
	if (!sim_user(batch->commands) || !sim_user(batch->memory))
		return -EFAULT;
	if ((batch->context || call->gpu->driver == SIM_XE) && !sim_context_find(call, batch->context, false))
		return -ENOENT;
	return call->platform->engines[SIM_RENDER] ? 0 : -ENODEV;
}

int sim_submit_ioctl(const struct sim_call *call)
{
	struct sim_batch *batch = call->argument;
	struct command command = { .operation = NOOP };
	bool is_drained = false;
	int result = check_batch(call, batch);

	for (uint64_t at = 0; !result && command.operation != END; at += command.length) {
		const char *fault = decode(call->gpu, batch, at, &command);

		if (!fault && command.target && !is_drained)
			fault = "counters that are read without a stall";
		if (fault) {
			sim_log("%s batch has %s at dword %llu", call->gpu->address, fault, (unsigned long long)at);
			return -EINVAL;
		}
		is_drained = command.operation == PIPE_CONTROL || (is_drained && command.operation != PRIMITIVE);
	}
	if (result)
		return result;
	if (sim->origin_ns == SIM_NEVER)
		sim->origin_ns = sim_now();
	batch->submitted = sim_tick_at(call->gpu, sim_now());
	batch->position = 0;
	return sim_after_own_ticks(call->gpu, batch->submitted, 0) == SIM_NEVER ? -ETIME : 0;
}

static int execute(const struct sim_gpu *gpu, const struct command *command, uint64_t tick)
{
	const struct sim_stream *stream = &gpu->units[0].stream;
	uint8_t report[SIM_MAX_REPORT];
	uint32_t value;

	if (command->operation == REPORT && (!stream->enabled || stream->enabled_tick > tick))
		return -EIO;
	if (command->operation == REPORT)
		memcpy(command->target, report, sim_context_report(gpu, tick, command->value, report));
	if (command->operation == STORE_REGISTER && sim_read_register(gpu, tick, command->value, &value))
		memcpy(command->target, &value, sizeof value);
	if (command->operation == NOOP && command->value & NOOP_HAS_ID)
		sim_note_query(gpu, tick, (command->value & (NOOP_HAS_ID - 1)) >> 1, command->value & 1);
	return 0;
}

/* A stall takes one tick, and the commands that follow it none, so a snapshot is of one instant. */
int sim_run_ioctl(const struct sim_call *call)
{
	const struct sim_gpu *gpu = call->gpu;
	struct sim_batch *batch = call->argument;
	uint64_t *tick = &busy_until[sim_index_of(gpu)], now_ns = sim_now(), now = sim_tick_at(gpu, now_ns);
	struct command command = { .operation = NOOP };
	int result = check_batch(call, batch);

	if (!result && *tick < batch->submitted)
		*tick = sim_after_own_ticks(gpu, batch->submitted, 0);
	for (; !result && *tick <= now; batch->position += command.length) {
		if (decode(gpu, batch, batch->position, &command))
			return -EINVAL;
		if (command.operation == END) {
			batch->wait_ns = 0;
			return 0;
		}
		result = execute(gpu, &command, *tick);
		if (command.operation == PIPE_CONTROL)
			*tick = sim_after_own_ticks(gpu, *tick, 1);
		if (command.operation == PRIMITIVE)
			*tick = sim_after_own_ticks(
				gpu, *tick, oat_scale(command.value, SIM_NS_PER_VERTEX * gpu->oa_hz, OAT_NS_PER_S));
	}
	batch->wait_ns = OAT_MAX(sim_ns_of(gpu, *tick), now_ns + 1) - now_ns;
	return result;
}
