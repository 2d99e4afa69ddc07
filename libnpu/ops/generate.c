// SPDX-License-Identifier: MIT
/* Operators that make a tensor from a shape or from a few numbers. */
#include <inttypes.h>
#include <math.h>

#include "kernels/ref/real.h"
#include "ops/geometry.h"

static void store_index(const struct op_call *call, size_t index, int64_t value)
{
	number_store(operand_type(call->node->outputs[0]), call->out[0], index, value);
}

static int shape_infer(struct node *node)
{
	node->outputs[0]->shape =
		(struct npu_shape){ .rank = 1, .dims = { (int32_t)node->inputs[0]->shape.rank } };
	return check_type(node->outputs[0], TYPES_INDEX);
}

static int shape_run(const struct op_call *call)
{
	const struct npu_shape *shape = &call->node->inputs[0]->shape;

	for (uint32_t i = 0; i < shape->rank; i++)
		store_index(call, i, shape->dims[i]);
	return 0;
}

static int rank_infer(struct node *node)
{
	node->outputs[0]->shape.rank = 0;
	return check_type(node->outputs[0], TYPES_INDEX);
}

static int rank_run(const struct op_call *call)
{
	store_index(call, 0, call->node->inputs[0]->shape.rank);
	return 0;
}

static int zeros_infer(struct node *node)
{
	node->outputs[0]->shape = node->inputs[0]->shape;
	return check_same_type(node->outputs[0], node->inputs[0]);
}

static int zeros_run(const struct op_call *call)
{
	int64_t zero = tensor_zero_element(call->node->outputs[0]);

	return call_fill(call, &zero);
}

static int fill_infer(struct node *node)
{
	int err = check_elements(node->inputs[1], 1);

	if (err)
		return err;
	err = check_same_encoding(node->outputs[0], node->inputs[1]);
	if (err)
		return err;
	return operand_shape(node->inputs[0], false, &node->outputs[0]->shape);
}

static int fill_run(const struct op_call *call)
{
	return call_fill(call, call->in[1]);
}

static double real_operand(const struct node *node, uint32_t input)
{
	return real_load(operand_type(node->inputs[input]), node->inputs[input]->data, 0);
}

static __int128 whole_operand(const struct node *node, uint32_t input)
{
	const int64_t value = operand_at(node->inputs[input], 0);

	return node->inputs[input]->type == NPU_TYPE_UINT64 ? (__int128)(uint64_t)value : value;
}

/* Both give -1 if the steps never reach the limit or are too many. */
static int64_t real_range_length(const struct node *node)
{
	const enum number_type type = operand_type(node->outputs[0]);
	const double distance = real_round(type, real_operand(node, 1) - real_operand(node, 0));
	const double steps = real_round(type, distance / real_operand(node, 2));

	return steps >= 0 && steps <= INT32_MAX ? (int64_t)ceil(steps) : -1;
}

static int64_t whole_range_length(const struct node *node)
{
	__int128 distance = whole_operand(node, 1) - whole_operand(node, 0);
	__int128 delta = whole_operand(node, 2), length;

	if (!delta || (distance && (distance < 0) != (delta < 0)))
		return -1;
	length = distance / delta + (distance % delta != 0);
	return length <= INT32_MAX ? (int64_t)length : -1;
}

static int range_infer(struct node *node)
{
	struct tensor *out = node->outputs[0];
	int64_t length;

	for (uint32_t i = 0; i < 3; i++) {
		const struct tensor *in = node->inputs[i];
		int err = check_same_type(in, out);

		if (err)
			return err;
		err = check_elements(in, 1);
		if (err)
			return err;
		err = check_known(in);
		if (err)
			return err;
	}
	length = tensor_has_type(out, TYPES_FLOAT) ? real_range_length(node) :
						     whole_range_length(node);
	if (length < 0)
		return fail(-EINVAL,
			    "delta '%s' does not lead from start to limit in under 2^31 steps",
			    node->inputs[2]->name);
	out->shape.rank = 0;
	return shape_append(&out->shape, length);
}

static int range_run(const struct op_call *call)
{
	const struct node *node = call->node;
	size_t length = tensor_elements(node->outputs[0]);
	const enum number_type type = operand_type(node->outputs[0]);

	for (size_t i = 0; i < length; i++) {
		if (number_is_float(type))
			real_store(type, call->out[0], i,
				   i ? real_load(type, call->out[0], i - 1) +
						   real_operand(node, 2) :
				       real_operand(node, 0));
		else
			store_index(call, i,
				    (int64_t)((uint64_t)operand_at(node->inputs[0], 0) +
					      i * (uint64_t)operand_at(node->inputs[2], 0)));
	}
	return 0;
}

static int broadcast_args_infer(struct node *node)
{
	const struct tensor *a = node->inputs[0], *b = node->inputs[1];
	int err = check_rank(a, 1, 1);

	if (err)
		return err;
	err = check_rank(b, 1, 1);
	if (err)
		return err;
	node->outputs[0]->shape = a->shape.dims[0] > b->shape.dims[0] ? a->shape : b->shape;
	err = check_same_type(b, a);
	if (err)
		return err;
	return check_same_type(node->outputs[0], a);
}

static int64_t dim_from_back(const struct op_call *call, uint32_t input, size_t back)
{
	size_t rank = tensor_elements(call->node->inputs[input]);

	return back <= rank ? call_operand_at(call, input, rank - back) : 1;
}

static int broadcast_args_run(const struct op_call *call)
{
	size_t rank = tensor_elements(call->node->outputs[0]);

	for (size_t back = 1; back <= rank; back++) {
		int64_t a = dim_from_back(call, 0, back), b = dim_from_back(call, 1, back);

		if (a != b && a != 1 && b != 1)
			return fail(-EINVAL,
				    "dimensions %" PRId64 " of '%s' and %" PRId64
				    " of '%s' do not broadcast",
				    a, call->node->inputs[0]->name, b, call->node->inputs[1]->name);
		store_index(call, rank - back, a == 1 ? b : a);
	}
	return 0;
}

#define SHAPE_ONLY_OP(id) \
	OP_NAMED(id), OP_INPUTS(1, 1), .flags = OP_SHAPE_ONLY, .types = TYPES_MOVABLE

static const struct op rows[] = {
	{ SHAPE_ONLY_OP(SHAPE), .infer = shape_infer, .run = shape_run },
	{ SHAPE_ONLY_OP(RANK), .infer = rank_infer, .run = rank_run },
	{ SHAPE_ONLY_OP(ZEROS_LIKE), .infer = zeros_infer, .run = zeros_run,
	  .note = "A quantised zero is the zero point." },
	{ OP_NAMED(FILL), OP_INPUTS(2, 2), .types = TYPES_MOVABLE, .typed_input = 1,
	  .infer = fill_infer, .run = fill_run },
	{ OP_NAMED(RANGE), OP_INPUTS(3, 3), .types = TYPES_ARITHMETIC, .infer = range_infer,
	  .run = range_run },
	{ OP_NAMED(BROADCAST_ARGS), OP_INPUTS(2, 2), .types = TYPES_INDEX,
	  .infer = broadcast_args_infer, .run = broadcast_args_run,
	  .note = "Shapes that do not broadcast are an error; TFLite aborts." },
};

OP_FAMILY(generate, rows);
