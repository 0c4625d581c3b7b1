/*
 * Runs a program on a batch of rows, one operation at a time.
 *
 * Integers have 128 bits, so that clocks times 10^9 cannot overflow. Nearly all are far smaller, though, and below
 * 2^52 doubles add, multiply and divide them exactly and in vectors. So a column of integers is held as doubles while
 * its bound allows, and otherwise wide.
 */
#include <math.h>

#include "base/vector.h"
#include "engine/program.h"

#define NARROW_LIMIT 0x1p52
#define WIDE_MAX (~(oat_u128)0)

typedef double reals __attribute__((vector_size(32), aligned(1), may_alias));
typedef int64_t masks __attribute__((vector_size(32), aligned(1), may_alias));
enum { STEP = sizeof(reals) / sizeof(double) };

struct oat_column {
	double narrow[OAT_BATCH_ROWS];
	oat_u128 *wide;
	double bound; /* no integer is larger; from NARROW_LIMIT on, the column is in `wide` */
};

/* Adding 2^52 to a small whole number puts it into the low bits of the double. */
#define MAGIC_BITS INT64_C(0x4330000000000000)
#define PICK(condition, yes, no) ((reals)(((condition) & (masks)(yes)) | (~(condition) & (masks)(no))))
#define EACH(...)                                                                                                      \
	for (size_t i = 0; i < rows; i += STEP) {                                                                      \
		reals x = *(const reals *)(a->narrow + i), y = *(const reals *)(b->narrow + i);                        \
		(void)y;                                                                                               \
		*(reals *)(out->narrow + i) = (__VA_ARGS__);                                                           \
	}                                                                                                              \
	(void)0

static const reals zero = { 0, 0, 0, 0 }, one = { 1, 1, 1, 1 };

static oat_u128 wide_operation(enum oat_op op, oat_u128 a, oat_u128 b)
{
	oat_u128 result;

	switch (op) {
	case OAT_OP_ADD:
		return __builtin_add_overflow(a, b, &result) ? WIDE_MAX : result;
	case OAT_OP_SUBTRACT:
		return a > b ? a - b : 0;
	case OAT_OP_MULTIPLY:
		return __builtin_mul_overflow(a, b, &result) ? WIDE_MAX : result;
	case OAT_OP_DIVIDE:
		return !b ? 0 : (a | b) >> 64 ? a / b : (uint64_t)a / (uint64_t)b;
	case OAT_OP_MIN:
		return OAT_MIN(a, b);
	case OAT_OP_MAX:
		return OAT_MAX(a, b);
	case OAT_OP_AND:
		return a & b;
	case OAT_OP_OR:
		return a | b;
	case OAT_OP_XOR:
		return a ^ b;
	case OAT_OP_XNOR:
		return (uint64_t) ~(a ^ b);
	case OAT_OP_SHIFT_LEFT:
		return !a ? 0 : b > 127 || a > WIDE_MAX >> b ? WIDE_MAX : a << b;
	case OAT_OP_SHIFT_RIGHT:
		return b > 127 ? 0 : a >> b;
	case OAT_OP_LESS:
		return a < b;
	case OAT_OP_LESS_EQUAL:
		return a <= b;
	case OAT_OP_EQUAL:
		return a == b;
	default:
		return a && b;
	}
}

static bool is_wide(const struct oat_column *column)
{
	return column->bound >= NARROW_LIMIT;
}

static oat_u128 wide_at(const struct oat_column *column, size_t row)
{
	return is_wide(column) ? column->wide[row] : (uint64_t)(int64_t)column->narrow[row];
}

/* Goes back to doubles if the values in `wide` allow it. */
static void settle(struct oat_column *column, size_t rows)
{
	oat_u128 bits = 0;

	for (size_t i = 0; i < rows; i++)
		bits |= column->wide[i];
	column->bound = bits >> 52 ? NARROW_LIMIT : (double)(int64_t)bits;
	for (size_t i = 0; i < rows && !is_wide(column); i++)
		column->narrow[i] = (double)(int64_t)column->wide[i];
}

/* Finds the largest value, which must not be negative. */
OAT_INLINE void measure(struct oat_column *column, size_t rows)
{
	reals most = zero;

	for (size_t i = 0; i < rows; i += STEP) {
		reals x = *(const reals *)(column->narrow + i);

		most = PICK(x > most, x, most);
	}
	column->bound = OAT_MAX(OAT_MAX(most[0], most[1]), OAT_MAX(most[2], most[3]));
}

/* For values from 0 to 2^52. */
OAT_INLINE void round_down(struct oat_column *out, size_t rows)
{
	const struct oat_column *a = out, *b = out;

	EACH((y = x + NARROW_LIMIT - NARROW_LIMIT, y - PICK(y > x, one, zero)));
}

OAT_INLINE void real_operation(enum oat_op op, struct oat_column *out, const struct oat_column *a,
			       const struct oat_column *b, size_t rows)
{
	switch (op) {
	case OAT_OP_REAL_ADD:
		EACH(x + y);
		break;
	case OAT_OP_REAL_SUBTRACT:
		EACH(x - y);
		break;
	case OAT_OP_REAL_MULTIPLY:
		EACH(x * y);
		break;
	case OAT_OP_REAL_DIVIDE:
		EACH(PICK(y != zero, x / y, zero));
		break;
	case OAT_OP_REAL_MIN:
		EACH(PICK(x < y, x, y));
		break;
	case OAT_OP_REAL_MAX:
		EACH(PICK(x > y, x, y));
		break;
	case OAT_OP_REAL_LESS:
		EACH(PICK(x < y, one, zero));
		break;
	default:
		EACH(PICK(x <= y, one, zero));
	}
}

/* False if the operation or its result needs wide integers. */
OAT_INLINE bool narrow_operation(enum oat_op op, struct oat_column *out, const struct oat_column *a,
				 const struct oat_column *b, size_t rows)
{
	switch (op) {
	case OAT_OP_ADD:
		EACH(x + y);
		out->bound = a->bound + b->bound;
		break;
	case OAT_OP_SUBTRACT:
		EACH(PICK(x > y, x - y, zero));
		out->bound = a->bound;
		break;
	case OAT_OP_MULTIPLY:
		EACH(x * y);
		out->bound = a->bound * b->bound;
		break;
	case OAT_OP_DIVIDE:
		real_operation(OAT_OP_REAL_DIVIDE, out, a, b, rows);
		round_down(out, rows);
		out->bound = a->bound;
		break;
	default:
		return false;
	}
	if (is_wide(out))
		measure(out, rows);
	return !is_wide(out);
}

/* A negative number or NaN gives 0. */
OAT_INLINE void to_integer(struct oat_column *out, const struct oat_column *a, size_t rows)
{
	const struct oat_column *b = a;

	EACH(PICK(x > zero, x, zero));
	measure(out, rows);
	if (!is_wide(out))
		round_down(out, rows);
	for (size_t i = 0; i < rows && is_wide(out); i++)
		out->wide[i] = out->narrow[i] >= 0x1p128 ? WIDE_MAX : (oat_u128)out->narrow[i];
}

OAT_INLINE void load_raw(struct oat_column *out, const uint64_t *values, size_t rows)
{
	masks bits = { 0 };

	for (size_t i = 0; i < rows; i += STEP) {
		masks value = *(const masks *)(values + i);

		bits |= value;
		*(reals *)(out->narrow + i) = (reals)(value | MAGIC_BITS) - NARROW_LIMIT;
	}
	out->bound = (double)(uint64_t)(bits[0] | bits[1] | bits[2] | bits[3]);
	for (size_t i = 0; i < rows && is_wide(out); i++)
		out->wide[i] = values[i];
}

OAT_VECTORISED void run_nodes(struct oat_program *program, const uint64_t *raw, size_t raw_stride, size_t rows)
{
	for (size_t index = 0; index < program->nodes.count; index++) {
		const struct oat_node *node = &program->nodes.items[index];
		struct oat_column *out = &program->columns[index];
		const struct oat_column *a = &program->columns[node->a], *b = &program->columns[node->b];

		if (node->missing || node->op == OAT_OP_CONSTANT)
			continue;
		if (node->op == OAT_OP_RAW) {
			load_raw(out, raw + node->value * raw_stride, rows);
		} else if (node->op == OAT_OP_TO_REAL) {
			EACH(x);
			for (size_t i = 0; i < rows && is_wide(a); i++)
				out->narrow[i] = (double)a->wide[i];
		} else if (node->op == OAT_OP_TO_INTEGER) {
			to_integer(out, a, rows);
		} else if (oat_op_is_real(node->op)) {
			real_operation(node->op, out, a, b, rows);
		} else if (is_wide(a) || is_wide(b) || !narrow_operation(node->op, out, a, b, rows)) {
			for (size_t i = 0; i < rows; i++)
				out->wide[i] = wide_operation(node->op, wide_at(a, i), wide_at(b, i));
			settle(out, rows);
		}
	}
}

/* A result that no number can hold is not known. */
static void emit(const struct oat_program *program, size_t rows, struct oatrace_cell *cells, size_t stride)
{
	for (size_t output = 0; output < program->output_count; output++) {
		const struct oat_node *node = &program->nodes.items[program->outputs[output]];
		const struct oat_column *column = &program->columns[program->outputs[output]];
		struct oatrace_cell *cell = cells + output, *end = cell + rows * stride;
		const double *value = column->narrow;

		if (node->missing) {
			for (; cell != end; cell += stride)
				*cell = (struct oatrace_cell){ .known = false };
		} else if (oat_op_is_real(node->op)) {
			for (; cell != end; cell += stride, value++) {
				cell->real = *value;
				cell->known = isfinite(*value);
			}
		} else if (is_wide(column)) {
			for (const oat_u128 *wide = column->wide; cell != end; cell += stride, wide++)
				*cell = (struct oatrace_cell){ .integer = (uint64_t)*wide, .known = !(*wide >> 64) };
		} else {
			for (; cell != end; cell += stride, value++) {
				cell->integer = (uint64_t)(int64_t)*value;
				cell->known = true;
			}
		}
	}
}

void oat_program_run(struct oat_program *program, const struct oat_batch *batch, size_t rows,
		     struct oatrace_cell *cells, size_t stride)
{
	run_nodes(program, (const uint64_t *)batch->raw, OAT_BATCH_ROWS, (rows + STEP - 1) / STEP * STEP);
	emit(program, rows, cells, stride);
}

void oat_program_run_one(struct oat_program *program, const struct oat_sums *sums, struct oatrace_cell *cells)
{
	uint64_t raw[OAT_MAX_RAW * STEP] = { 0 };

	for (size_t i = 0; i < OAT_MAX_RAW; i++)
		raw[i * STEP] = sums->raw[i];
	run_nodes(program, raw, STEP, STEP);
	emit(program, 1, cells, 1);
}

bool oat_program_prepare(struct oat_program *program)
{
	size_t count = program->nodes.count;
	oat_u128 *wide = oat_arena_raw(&program->arena, count * OAT_BATCH_ROWS * sizeof *wide);

	program->columns = OAT_NEW(&program->arena, struct oat_column, count);
	if (!wide || !program->columns)
		return false;
	for (size_t index = 0; index < count; index++) {
		struct oat_column *column = &program->columns[index];

		column->wide = wide + index * OAT_BATCH_ROWS;
		if (program->nodes.items[index].op != OAT_OP_CONSTANT)
			continue;
		for (size_t i = 0; i < OAT_BATCH_ROWS; i++)
			column->wide[i] = program->nodes.items[index].value;
		settle(column, OAT_BATCH_ROWS);
	}
	return true;
}
