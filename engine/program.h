/* A compiled program, as the compiler leaves it for the evaluator. */
#ifndef ENGINE_PROGRAM_H
#define ENGINE_PROGRAM_H

#include "engine/equation.h"

enum oat_op {
	/* Without operands. */
	OAT_OP_CONSTANT,
	OAT_OP_RAW,
	/* With one. */
	OAT_OP_TO_REAL,
	OAT_OP_TO_INTEGER,
	/* On two integers. */
	OAT_OP_ADD,
	OAT_OP_SUBTRACT,
	OAT_OP_MULTIPLY,
	OAT_OP_DIVIDE,
	OAT_OP_MIN,
	OAT_OP_MAX,
	OAT_OP_AND,
	OAT_OP_OR,
	OAT_OP_XOR,
	OAT_OP_XNOR,
	OAT_OP_SHIFT_LEFT,
	OAT_OP_SHIFT_RIGHT,
	OAT_OP_LESS,
	OAT_OP_LESS_EQUAL,
	OAT_OP_EQUAL,
	OAT_OP_BOTH,
	/* On two reals. */
	OAT_OP_REAL_ADD,
	OAT_OP_REAL_SUBTRACT,
	OAT_OP_REAL_MULTIPLY,
	OAT_OP_REAL_DIVIDE,
	OAT_OP_REAL_MIN,
	OAT_OP_REAL_MAX,
	OAT_OP_REAL_LESS,
	OAT_OP_REAL_LESS_EQUAL,
};

/* One distinct operation. Its operands are earlier nodes. */
struct oat_node {
	enum oat_op op;
	uint32_t a, b;
	uint64_t value;	     /* a constant, or the index of a raw counter */
	const char *missing; /* what the node needs and the scope lacks, or NULL */
};

struct oat_program {
	struct oat_arena arena;
	OAT_ARRAY(struct oat_node) nodes;
	uint32_t *outputs;
	size_t output_count;
	struct oat_column *columns; /* the evaluator's, one for each node */
};

static inline bool oat_op_is_real(enum oat_op op)
{
	return op == OAT_OP_TO_REAL || op >= OAT_OP_REAL_ADD;
}

/* Gives a finished program its scratch space. False without memory. */
bool oat_program_prepare(struct oat_program *program);

#endif
