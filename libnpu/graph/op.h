/* SPDX-License-Identifier: MIT */
/* What an operator is to the graph. The builder, the planner and the manual all use its row. */
#ifndef GRAPH_OP_H
#define GRAPH_OP_H

#include "graph/graph.h"
#include "util/arena.h"
#include "util/error.h"

struct network;
struct npu_param;

/* In the params struct it is an int32_t unless said. */
enum param_kind {
	PARAM_BOOL,
	PARAM_ENUM, /* it fits a byte */
	PARAM_INT,
	PARAM_FLOAT, /* a float */
	PARAM_TYPE, /* an enum npu_type, or 0 */
	PARAM_LIST, /* a struct param_list */
};

struct param_list {
	int32_t count;
	int32_t values[NPU_MAX_RANK];
};

struct param {
	const char *name; /* NULL ends the list */
	enum param_kind kind;
	size_t offset;
	double default_value;
};

/* clang-format off */
#define PARAM(type, member, how, value) \
	{ .name = #member, .kind = PARAM_##how, .offset = offsetof(struct type, member), \
	  .default_value = (value) }
/* clang-format on */

/* What an operator works out once for a plan. */
struct op_prepared {
	const void *data;
	size_t scratch_bytes;
};

struct op_call {
	const struct node *node;
	const void *prepared;
	void *const *in; /* written only where the tensor is state; NULL where left out */
	void *const *out;
	void *scratch;
};

/* Where a compound operator puts the plain ones that it stands for. */
struct expander {
	struct network *network;
	/*
	 * Infers the node and appends it, or with may_fold makes its outputs constants if it can. A
	 * node that may not is folded after the fusions, so that they still see its inputs.
	 */
	int (*add)(struct expander *expander, struct node *node, bool may_fold);
};

enum op_flag {
	/* Each output element depends only on the same element of each (broadcast) input. */
	OP_ELEMENTWISE = 1 << 0,
	/* The output is input 0's bytes under another shape. */
	OP_VIEW = 1 << 1,
	/* The output depends on the inputs' shapes alone: run() does not read call->in. */
	OP_SHAPE_ONLY = 1 << 2,
	/* It has an effect beside its outputs, so it is never folded or dropped. */
	OP_STATEFUL = 1 << 3,
	/* Its weight_inputs may be quantised in blocks. */
	OP_BLOCKWISE = 1 << 4,
	/* The output is input 0 with some elements replaced, and may be the same memory. */
	OP_IN_PLACE = 1 << 5,
	/* Of a compound operator: it only moves floats, and so needs no wider type for them. */
	OP_MOVES = 1 << 6,
	/* Of a compound operator: its output must really have its type, as a cast's must. */
	OP_ROUNDS = 1 << 7,
	/* Of a compound operator: it reads bits, so its input must really have its type too. */
	OP_READS_BITS = 1 << 8,
};

#define OP_ANY_COUNT UINT16_MAX

struct op {
	const char *name;
	uint32_t code; /* an enum op_code */
	uint32_t flags;
	uint32_t types; /* TYPE_BIT()s that input number typed_input may have */
	uint16_t typed_input;
	uint16_t min_inputs; /* these are present, unless optional_inputs has their bit */
	uint16_t max_inputs;
	uint16_t outputs;
	uint32_t optional_inputs;
	/* A bit for each input whose elements infer() never reads; see weights_pin(). */
	uint32_t weight_inputs;
	uint16_t params_bytes;
	uint16_t subgraphs; /* this many parameters, the first, name a subgraph to run */
	const struct param *params;
	const char *note; /* for the manual: its limits and corner cases */

	/*
	 * Checks all that the counts and types above do not, so that no back end can go wrong on
	 * the node, and sets the outputs' shapes. It may be called again after shapes change. If
	 * it needs an input's elements, it returns what check_known() does, and is called again in
	 * each run, with that input as a constant.
	 */
	int (*infer)(struct node *node);
	/* Optional. */
	int (*prepare)(const struct node *node, struct arena *arena, struct op_prepared *prepared);
	/* The reference. It allocates nothing, and fails only on bad values, such as an index. */
	int (*run)(const struct op_call *call);
	/* Optional: the work that the node does, for rates and placement. */
	uint64_t (*multiply_adds)(const struct node *node);

	/*
	 * A compound operator has this in place of the four above, and is in no plan. It is called
	 * when its inputs, given in in, have their shapes, and gives for each output that is read
	 * the tensor that stands for it. It may return -EAGAIN as infer() does.
	 */
	int (*expand)(const struct node *node, struct tensor *const *in, struct expander *expander,
		      struct tensor **results);
};

/* What the user knows its operator as. */
static inline const char *node_operator_name(const struct node *node)
{
	return node->compound_name ? node->compound_name : node->op->name;
}

/* The numbers of the node->op->subgraphs subgraphs that a node runs. */
static inline int32_t *node_subgraphs(const struct node *node)
{
	return node->params;
}

static inline bool node_has_weights_at(const struct node *node, uint32_t input)
{
	return input < 32 && node->op->weight_inputs >> input & 1 && node_input(node, input) &&
	       node->inputs[input]->data;
}

/* How long op_call.in is: it covers optional inputs past the end of the node's list. */
static inline uint32_t node_input_slots(const struct node *node)
{
	uint32_t optional = node->op->max_inputs <= 32 ? node->op->max_inputs : 0;

	return node->input_count > optional ? node->input_count : optional;
}

/* One that takes float32 also takes TYPES_HALF, which a pass widens for it. */
static inline bool op_takes_type(const struct op *op, enum npu_type type)
{
	const uint32_t widened = op->types & TYPE_BIT(FLOAT32) ? TYPES_HALF : 0;

	return !op->types || type_is_in(type, op->types | widened);
}

/* NULL if the operator has none of that name. */
const struct param *op_param(const struct op *op, const char *name);

/* Where the node has that parameter, which its operator must have. */
static inline const void *node_param(const struct node *node, const char *name)
{
	return (const char *)node->params + op_param(node->op, name)->offset;
}

/* Sets a parameter that is no list; the value must fit it. */
void param_store(const struct param *param, void *params, double value);

/* Sets parameters by name, and checks that each value fits. */
int node_set_params(struct node *node, const struct npu_param *params, size_t count);

/* A node with empty input and output slots and default parameters; NULL without memory. */
struct node *node_create(struct arena *arena, const struct op *op, uint32_t inputs,
			 uint32_t outputs);

/* Checks counts and types against the row. */
int node_check(const struct node *node);

/* Puts the node's operator and name before the error message, and returns the code. */
int node_blame(const struct node *node, int code);

/* Checks counts and types against the row, calls infer(), and checks the outputs' sizes. */
int node_infer(struct node *node);

/* Prepares and runs a node once, for folding constants and filling tables. */
int node_evaluate(const struct node *node, void *const *in, void *const *out);

#endif
