/* Compiles reverse Polish equations into one graph, in which equal operations are shared. */
#include <errno.h>
#include <stdlib.h>

#include "base/names.h"
#include "engine/program.h"

enum { SLOTS = 2 * OAT_MAX_OPERATIONS, UNSEEN = 0, UNDER_WAY = 1, FIRST_NODE = 2 };

static const struct operator_row {
	const char *token;
	enum oat_op op;
	bool swapped;
} operators[] = {
	{ "UADD", OAT_OP_ADD, false },
	{ "USUB", OAT_OP_SUBTRACT, false },
	{ "UMUL", OAT_OP_MULTIPLY, false },
	{ "UDIV", OAT_OP_DIVIDE, false },
	{ "FADD", OAT_OP_REAL_ADD, false },
	{ "FSUB", OAT_OP_REAL_SUBTRACT, false },
	{ "FMUL", OAT_OP_REAL_MULTIPLY, false },
	{ "FDIV", OAT_OP_REAL_DIVIDE, false },
	{ "UMIN", OAT_OP_MIN, false },
	{ "UMAX", OAT_OP_MAX, false },
	{ "FMIN", OAT_OP_REAL_MIN, false },
	{ "FMAX", OAT_OP_REAL_MAX, false },
	{ "AND", OAT_OP_AND, false },
	{ "OR", OAT_OP_OR, false },
	{ "XOR", OAT_OP_XOR, false },
	{ "XNOR", OAT_OP_XNOR, false },
	{ "<<", OAT_OP_SHIFT_LEFT, false },
	{ ">>", OAT_OP_SHIFT_RIGHT, false },
	{ "ULT", OAT_OP_LESS, false },
	{ "ULTE", OAT_OP_LESS_EQUAL, false },
	{ "UGT", OAT_OP_LESS, true },
	{ "UGTE", OAT_OP_LESS_EQUAL, true },
	{ "FLT", OAT_OP_REAL_LESS, false },
	{ "FLTE", OAT_OP_REAL_LESS_EQUAL, false },
	{ "FGT", OAT_OP_REAL_LESS, true },
	{ "FGTE", OAT_OP_REAL_LESS_EQUAL, true },
	{ "==", OAT_OP_EQUAL, false },
	{ "&&", OAT_OP_BOTH, false },
};

static const char *const banks[] = { "A", "B", "C", "PEC", "PERFCNT", "GPU_TIME", "GPU_CLOCK" };

struct compiler {
	const struct oat_scope *scope;
	struct oat_program *program;
	struct oatrace_error *err;
	struct oat_names names;	 /* the variables, then the set's counters; made when the first is needed */
	uint32_t *places;	 /* of each of those names */
	uint32_t *counter_nodes; /* for each counter of the set: UNSEEN, UNDER_WAY, or its node plus FIRST_NODE */
	uint16_t *slots;	 /* a hash table of nodes, each plus 1 */
	size_t slot_count;
	unsigned depth;
	bool culprit_named;
};

struct stack {
	uint32_t nodes[OAT_MAX_DEPTH];
	size_t count;
};

#define malformed(compiler, ...) oat_fail((compiler)->err, OATRACE_ERR_FORMAT, __VA_ARGS__)

static enum oatrace_status intern(struct compiler *compiler, struct oat_node node, uint32_t *out)
{
	struct oat_program *program = compiler->program;
	uint64_t mixed = ((node.value * 65599 + node.a) * 65599 + node.b) * 31 + node.op;
	size_t slot = (mixed * 0x9e3779b97f4a7c15u >> 40) % compiler->slot_count;

	for (; compiler->slots[slot]; slot = (slot + 1) % compiler->slot_count) {
		const struct oat_node *known = &program->nodes.items[compiler->slots[slot] - 1];

		if (known->op == node.op && known->a == node.a && known->b == node.b && known->value == node.value &&
		    known->missing == node.missing) {
			*out = compiler->slots[slot] - 1u;
			return OATRACE_OK;
		}
	}
	if (program->nodes.count == compiler->slot_count / 2)
		return oat_fail(compiler->err, OATRACE_ERR_LIMIT, "the equations need more than %d operations",
				OAT_MAX_OPERATIONS);
	if (!OAT_PUSH(program->nodes, node))
		return oat_no_memory(compiler->err);
	compiler->slots[slot] = (uint16_t)program->nodes.count;
	*out = (uint32_t)program->nodes.count - 1;
	return OATRACE_OK;
}

static enum oatrace_status constant(struct compiler *compiler, uint64_t value, uint32_t *out)
{
	return intern(compiler, (struct oat_node){ .op = OAT_OP_CONSTANT, .value = value }, out);
}

static enum oatrace_status lacking(struct compiler *compiler, const char *name, uint32_t *out)
{
	const char *copy = oat_arena_text(&compiler->program->arena, name);

	if (!copy)
		return oat_no_memory(compiler->err);
	return intern(compiler, (struct oat_node){ .value = compiler->program->nodes.count, .missing = copy }, out);
}

static enum oatrace_status operation(struct compiler *compiler, enum oat_op op, uint32_t a, uint32_t b, uint32_t *out)
{
	const struct oat_node *nodes = compiler->program->nodes.items;

	return intern(compiler,
		      (struct oat_node){ op, a, b, 0, nodes[a].missing ? nodes[a].missing : nodes[b].missing }, out);
}

static bool is_real(const struct compiler *compiler, uint32_t node)
{
	return oat_op_is_real(compiler->program->nodes.items[node].op);
}

static enum oatrace_status convert(struct compiler *compiler, bool real, uint32_t *node)
{
	if (is_real(compiler, *node) == real)
		return OATRACE_OK;
	return operation(compiler, real ? OAT_OP_TO_REAL : OAT_OP_TO_INTEGER, *node, *node, node);
}

static enum oatrace_status apply(struct compiler *compiler, enum oat_op op, uint32_t a, uint32_t b, uint32_t *out)
{
	/* As in IGT and Mesa, UMUL truncates the product of a real, where the other operations truncate the real. */
	bool real_product = op == OAT_OP_MULTIPLY && (is_real(compiler, a) || is_real(compiler, b));

	op = real_product ? OAT_OP_REAL_MULTIPLY : op;
	OAT_TRY(convert(compiler, oat_op_is_real(op), &a));
	OAT_TRY(convert(compiler, oat_op_is_real(op), &b));
	OAT_TRY(operation(compiler, op, a, b, out));
	return real_product ? convert(compiler, false, out) : OATRACE_OK;
}

static enum oatrace_status raw_counter(struct compiler *compiler, const char *name, uint32_t *out)
{
	for (size_t i = 0; i < compiler->scope->raw_count; i++) {
		if (!strcmp(compiler->scope->raw[i].name, name))
			return intern(compiler, (struct oat_node){ .op = OAT_OP_RAW, .value = i }, out);
	}
	return lacking(compiler, name, out);
}

static enum oatrace_status compile_counter(struct compiler *compiler, const struct oat_counter *counter, uint32_t *out);

static bool list_names(struct compiler *compiler)
{
	const struct oat_scope *scope = compiler->scope;
	size_t count = scope->variable_count + (scope->set ? scope->set->counter_count : 0), number;

	compiler->places = OAT_NEW(&compiler->names.arena, uint32_t, count);
	for (size_t i = count; compiler->places && i--;) {
		bool is_counter = scope->set && i >= scope->variable_count;
		const char *name =
			is_counter ? scope->set->counters[i - scope->variable_count].symbol : scope->variables[i].name;

		if (!oat_names_add(&compiler->names, name, strlen(name), &number))
			return false;
		compiler->places[number] = (uint32_t)i;
	}
	return compiler->places;
}

static enum oatrace_status reference(struct compiler *compiler, const char *token, uint32_t *out)
{
	const struct oat_scope *scope = compiler->scope;
	size_t number;

	if (!compiler->places && !list_names(compiler))
		return oat_no_memory(compiler->err);
	if (!oat_names_find(&compiler->names, token + 1, strlen(token + 1), &number))
		return lacking(compiler, token, out);
	if (compiler->places[number] < scope->variable_count)
		return constant(compiler, scope->variables[compiler->places[number]].value, out);
	size_t counter = compiler->places[number] - scope->variable_count;

	if (compiler->counter_nodes[counter] == UNDER_WAY)
		return malformed(compiler, "%s depends on itself", token);
	if (compiler->counter_nodes[counter] == UNSEEN) {
		compiler->counter_nodes[counter] = UNDER_WAY;
		OAT_TRY(compile_counter(compiler, &scope->set->counters[counter], out));
		compiler->counter_nodes[counter] = *out + FIRST_NODE;
	}
	*out = compiler->counter_nodes[counter] - FIRST_NODE;
	return OATRACE_OK;
}

typedef char token_text[OAT_MAX_NAME + 2];

/* Leaves "" at the end of the equation. */
static enum oatrace_status next_token(struct compiler *compiler, const char **cursor, token_text token)
{
	const char *start = *cursor + strspn(*cursor, " \t\r\n");
	size_t length = strcspn(start, " \t\r\n");

	if (length >= sizeof(token_text))
		return oat_fail(compiler->err, OATRACE_ERR_LIMIT, "a name is longer than %d bytes", OAT_MAX_NAME);
	memcpy(token, start, length);
	token[length] = '\0';
	*cursor = start + length;
	return OATRACE_OK;
}

static bool parse_number(const char *token, uint64_t *value)
{
	char *end;

	errno = 0;
	*value = strtoull(token, &end, *token == '0' && (token[1] == 'x' || token[1] == 'X') ? 16 : 10);
	return *token >= '0' && *token <= '9' && !*end && !errno;
}

/* "A 7 READ" */
static enum oatrace_status bank_read(struct compiler *compiler, const char *bank, const char **cursor, uint32_t *out)
{
	token_text number, verb;
	char name[32];
	uint64_t index;

	OAT_TRY(next_token(compiler, cursor, number));
	OAT_TRY(next_token(compiler, cursor, verb));
	if (!parse_number(number, &index) || index > UINT16_MAX || strcmp(verb, "READ"))
		return malformed(compiler, "%s must be followed by a number and READ", bank);
	snprintf(name, sizeof name, !strncmp(bank, "GPU_", 4) && !index ? "%s" : "%s%u", bank, (unsigned)index);
	return raw_counter(compiler, name, out);
}

static enum oatrace_status operand(struct compiler *compiler, token_text token, const char **cursor, uint32_t *out)
{
	uint64_t value;

	if (*token == '$')
		return reference(compiler, token, out);
	if (parse_number(token, &value))
		return constant(compiler, value, out);
	if (!strcmp(token, "true") || !strcmp(token, "false"))
		return constant(compiler, *token == 't', out);
	for (size_t i = 0; i < OAT_COUNT(banks); i++) {
		if (!strcmp(token, banks[i]))
			return bank_read(compiler, banks[i], cursor, out);
	}
	/* gputop's spelling, which counts from 1. */
	if (!strcmp(token, "PERFCNT1") || !strcmp(token, "PERFCNT2")) {
		const char *name = token[7] == '1' ? "PERFCNT0" : "PERFCNT1";

		OAT_TRY(next_token(compiler, cursor, token));
		if (strcmp(token, "READ_REG"))
			return malformed(compiler, "PERFCNT1 and PERFCNT2 must be followed by READ_REG");
		return raw_counter(compiler, name, out);
	}
	return malformed(compiler, "'%s' is not an operator, a whole number or a $name", token);
}

static enum oatrace_status step(struct compiler *compiler, token_text token, const char **cursor, struct stack *stack)
{
	for (const struct operator_row *row = operators; row < operators + OAT_COUNT(operators); row++) {
		if (*token != *row->token || strcmp(token, row->token))
			continue;
		if (stack->count < 2)
			return malformed(compiler, "%s needs two operands", token);
		uint32_t *pair = &stack->nodes[--stack->count - 1];

		return apply(compiler, row->op, pair[row->swapped], pair[!row->swapped], pair);
	}
	if (stack->count == OAT_MAX_DEPTH)
		return oat_fail(compiler->err, OATRACE_ERR_LIMIT, "the equation is more than %d deep", OAT_MAX_DEPTH);
	return operand(compiler, token, cursor, &stack->nodes[stack->count++]);
}

static enum oatrace_status compile_equation(struct compiler *compiler, const char *cursor, uint32_t *out)
{
	struct stack stack = { .count = 0 };
	token_text token;

	if (compiler->depth > OAT_MAX_DEPTH)
		return oat_fail(compiler->err, OATRACE_ERR_LIMIT, "counters refer to each other more than %d deep",
				OAT_MAX_DEPTH);
	for (size_t tokens = 0;; tokens++) {
		OAT_TRY(next_token(compiler, &cursor, token));
		if (!*token)
			break;
		if (tokens == OAT_MAX_TOKENS)
			return oat_fail(compiler->err, OATRACE_ERR_LIMIT, "the equation has more than %d tokens",
					OAT_MAX_TOKENS);
		OAT_TRY(step(compiler, token, &cursor, &stack));
	}
	if (stack.count != 1)
		return malformed(compiler, "the equation leaves %zu values instead of one", stack.count);
	*out = stack.nodes[0];
	return OATRACE_OK;
}

static enum oatrace_status compile_counter(struct compiler *compiler, const struct oat_counter *counter, uint32_t *out)
{
	compiler->depth++;
	enum oatrace_status status = *counter->equation ? compile_equation(compiler, counter->equation, out)
							: raw_counter(compiler, counter->symbol, out);

	compiler->depth--;
	if (status == OATRACE_OK)
		return convert(compiler, counter->is_float, out);
	if (!compiler->culprit_named && *counter->symbol)
		oat_error_at(compiler->err, "counter %s", counter->symbol);
	compiler->culprit_named = true;
	return status;
}

/* Each token is at least two bytes of text, and adds an operation and two conversions at most. */
static size_t slots_for(const struct oat_counter *counters, size_t count)
{
	size_t nodes = 2;

	for (size_t i = 0; i < count; i++)
		nodes += strlen(counters[i].equation) + 4;
	return 2 * nodes;
}

static enum oatrace_status compile_all(struct compiler *compiler, const struct oat_counter *counters, size_t count)
{
	const struct oat_metric_set *set = compiler->scope->set;
	struct oat_program *program = compiler->program;
	size_t slots = slots_for(counters, count) + (set ? slots_for(set->counters, set->counter_count) : 0);

	compiler->slot_count = OAT_MIN(slots, (size_t)SLOTS);
	compiler->slots = OAT_NEW(&program->arena, uint16_t, compiler->slot_count);
	compiler->counter_nodes = OAT_NEW(&program->arena, uint32_t, set ? set->counter_count : 0);
	program->outputs = OAT_NEW(&program->arena, uint32_t, count);
	program->output_count = count;
	if (!compiler->slots || !compiler->counter_nodes || !program->outputs)
		return oat_no_memory(compiler->err);
	for (size_t i = 0; i < count; i++)
		OAT_TRY(compile_counter(compiler, &counters[i], &program->outputs[i]));
	return oat_program_prepare(program) ? OATRACE_OK : oat_no_memory(compiler->err);
}

enum oatrace_status oat_program_compile(const struct oat_scope *scope, const struct oat_counter *counters, size_t count,
					struct oat_program **out, struct oatrace_error *err)
{
	struct compiler compiler = { .scope = scope, .program = calloc(1, sizeof *compiler.program), .err = err };
	enum oatrace_status status = compiler.program ? compile_all(&compiler, counters, count) : oat_no_memory(err);

	oat_names_free(&compiler.names);
	if (status != OATRACE_OK)
		oat_program_free(compiler.program);
	*out = status == OATRACE_OK ? compiler.program : NULL;
	return status;
}

void oat_program_free(struct oat_program *program)
{
	if (!program)
		return;
	free(program->nodes.items);
	oat_arena_free(&program->arena);
	free(program);
}

const char *oat_program_missing(const struct oat_program *program, size_t counter)
{
	return program->nodes.items[program->outputs[counter]].missing;
}

struct oat_scope oat_stream_scope(const struct oat_stream *stream)
{
	return (struct oat_scope){ &stream->set, stream->variables, stream->variable_count, stream->layout.fields,
				   stream->layout.counter_count };
}

enum oatrace_status oat_condition_holds(const struct oat_scope *scope, const char *availability, bool *holds,
					struct oatrace_error *err)
{
	static const struct oat_sums no_sums;
	struct oat_scope variables = { .variables = scope->variables, .variable_count = scope->variable_count };
	struct oat_counter condition = { .symbol = "", .equation = availability, .is_float = true };
	struct oat_program *program;
	struct oatrace_cell value;

	*holds = true;
	if (!*availability)
		return OATRACE_OK;
	OAT_TRY(oat_program_compile(&variables, &condition, 1, &program, err));
	oat_program_run_one(program, &no_sums, &value);
	oat_program_free(program);
	*holds = !value.known || value.real != 0;
	return OATRACE_OK;
}
