// SPDX-License-Identifier: MIT
/* Operators that go by the order of elements. */
#include "ops/geometry.h"
#include "ops/movement.h"

static struct search search_along(const struct tensor *in, uint32_t axis,
				  const struct tensor *indices)
{
	return (struct search){
		.outer = shape_span(&in->shape, 0, axis),
		.length = (size_t)in->shape.dims[axis],
		.inner = shape_span(&in->shape, axis + 1, in->shape.rank),
		.type = operand_type(in),
		.index_type = operand_type(indices),
	};
}

static uint32_t searched_axis(const struct node *node)
{
	return axis_resolve(operand_at(node->inputs[1], 0), node->inputs[0]->shape.rank);
}

struct search node_search(const struct node *node)
{
	return search_along(node->inputs[0], searched_axis(node), node->outputs[0]);
}

static int arg_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err = check_type(node->outputs[0], TYPES_INDEX);

	if (err)
		return err;
	err = operand_axis(node->inputs[1], in->shape.rank, in);
	if (err)
		return err;
	node->outputs[0]->shape = shape_without(&in->shape, 1u << searched_axis(node));
	return in->shape.dims[searched_axis(node)] ? 0 : check_not_empty(in);
}

static int arg_run(const struct op_call *call)
{
	struct search search = node_search(call->node);

	ref_arg_extreme(&search, call->node->op->code == OP_ARG_MIN, call->in[0], call->out[0]);
	return 0;
}

static int top_k_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *k = node->inputs[1];
	struct tensor *values = node->outputs[0], *indices = node->outputs[1];
	int64_t length = (int64_t)tensor_channels(in);
	uint32_t index_types = TYPES_INDEX | (length <= INT16_MAX + 1 ? TYPE_BIT(INT16) : 0);
	int err = check_rank(in, 1, NPU_MAX_RANK);

	if (err)
		return err;
	err = operand_constant(k, "k", 1);
	if (err)
		return err;
	err = check_range("k", operand_at(k, 0), 0, length);
	if (err)
		return err;
	values->shape = in->shape;
	values->shape.dims[in->shape.rank - 1] = (int32_t)operand_at(k, 0);
	indices->shape = values->shape;
	err = check_same_type(values, in);
	if (err)
		return err;
	return check_type(indices, index_types);
}

static int top_k_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared)
{
	prepared->scratch_bytes = tensor_channels(node->outputs[0]) * sizeof(struct ranked);
	return 0;
}

static int top_k_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0], *indices = call->node->outputs[1];
	struct search search = search_along(in, in->shape.rank - 1, indices);

	ref_top_k(&search, tensor_channels(indices), call->in[0], call->out[0], call->out[1],
		  call->scratch);
	return 0;
}

static int bucketize_infer(struct node *node)
{
	int err = check_type(node->inputs[1], TYPE_BIT(FLOAT32));

	if (err)
		return err;
	node->outputs[0]->shape = node->inputs[0]->shape;
	return check_type(node->outputs[0], TYPE_BIT(INT32));
}

static int bucketize_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];
	const size_t count = tensor_elements(call->node->inputs[1]);
	const float *boundaries = call->in[1];

	for (size_t i = 1; i < count; i++)
		if (boundaries[i] < boundaries[i - 1])
			return fail(-EDOM, "boundary %zu is below the one before it", i);
	ref_bucketize(operand_type(in), call->in[0], tensor_elements(in), boundaries, count,
		      call->out[0]);
	return 0;
}

#define ARG_OP(id)                                                                              \
	OP_NAMED(id), OP_INPUTS(2, 2),                                                          \
		.types = TYPES_ARITHMETIC | TYPE_BIT(BOOL), .infer = arg_infer, .run = arg_run, \
		.note = "The first of equal elements. The output is int32 or int64."

static const struct op rows[] = {
	{ ARG_OP(ARG_MAX) },
	{ ARG_OP(ARG_MIN) },
	{ OP_NAMED(BUCKETIZE), OP_INPUTS(2, 2), .types = TYPES_FLOAT | TYPES_INDEX,
	  .infer = bucketize_infer, .run = bucketize_run,
	  .note = "Input 1 holds the float32 boundaries, in rising order; in a file they are an option." },
	{ OP_NAMED(TOPK_V2), .min_inputs = 2, .max_inputs = 2, .outputs = 2,
	  .types = TYPES_ARITHMETIC, .infer = top_k_infer, .prepare = top_k_prepare,
	  .run = top_k_run, .note = "Largest first, and equal elements in their order." },
};

OP_FAMILY(order, rows);
