// SPDX-License-Identifier: MIT
#include "ops/matmul.h"

#include "ops/check.h"
#include "ops/family.h"
#include "ops/operand.h"
#include "ops/weighted.h"

struct matmul_params {
	int32_t activation;
	int32_t float_scaling;
	int32_t weights_format;
	int32_t keep_num_dims;
	int32_t quantized_bias_type;
	int32_t adj_x, adj_y;
	int32_t weights_by_depth;
	int32_t quantize_input;
};

/* A tensor as a stack of matrices. */
struct stack {
	struct npu_shape batches;
	int32_t rows, columns;
};

static struct stack stack_of(const struct tensor *tensor, bool transposed)
{
	struct stack stack = { .batches = tensor->shape };
	const int32_t *matrix = &tensor->shape.dims[tensor->shape.rank - 2];

	stack.batches.rank -= 2;
	stack.rows = matrix[transposed];
	stack.columns = matrix[!transposed];
	return stack;
}

struct ref_matmul node_matmul(const struct node *node)
{
	const struct matmul_params *params = node->params;
	bool is_dense = node->op->code == OP_FULLY_CONNECTED;
	bool is_transposed = is_dense ? !params->weights_by_depth : params->adj_y;
	struct stack left = {}, right = stack_of(node->inputs[1], is_transposed);

	if (!is_dense)
		left = stack_of(node->inputs[0], params->adj_x);
	return (struct ref_matmul){
		.batches = operand_broadcast(&left.batches, &right.batches),
		.rows = is_dense ? tensor_elements(node->inputs[0]) / right.rows :
				   (size_t)left.rows,
		.depth = right.rows,
		.columns = right.columns,
		.in_transposed = params->adj_x,
		.weights_transposed = is_transposed,
	};
}

static int fail_mismatch(const struct node *node)
{
	const struct tensor *in = node->inputs[0], *weights = node->inputs[1];

	return fail(-EINVAL, "tensor '%s' of shape %s cannot be multiplied by '%s' of shape %s",
		    in->name, shape_text(&in->shape).text, weights->name,
		    shape_text(&weights->shape).text);
}

static int dense_infer(struct node *node)
{
	const struct matmul_params *params = node->params;
	const struct tensor *in = node->inputs[0], *weights = node->inputs[1];
	struct npu_shape shape = in->shape;
	size_t depth = (size_t)weights->shape.dims[!params->weights_by_depth], rows;
	int err = check_rank(in, 1, NPU_MAX_RANK);

	if (err)
		return err;
	err = check_rank(weights, 2, 2);
	if (err)
		return err;
	err = weighted_check(node);
	if (err)
		return err;
	if (params->weights_format)
		return fail(-ENOTSUP, "weights_format is %d: shuffled weights are not supported",
			    params->weights_format);
	if (params->weights_by_depth && tensor_is_packed(weights))
		return fail(-ENOTSUP, "sub-byte weights and blocks by depth are not supported");
	rows = tensor_elements(in) / depth;
	if (tensor_elements(in) % depth || rows > INT32_MAX ||
	    (params->keep_num_dims && tensor_channels(in) != depth))
		return fail_mismatch(node);
	if (!params->keep_num_dims)
		shape = (struct npu_shape){ .rank = 2, .dims = { (int32_t)rows } };
	shape.dims[shape.rank - 1] = weights->shape.dims[params->weights_by_depth];
	node->outputs[0]->shape = shape;
	return 0;
}

static int batch_infer(struct node *node)
{
	const struct matmul_params *params = node->params;
	const struct tensor *in = node->inputs[0], *weights = node->inputs[1];
	struct stack left, right;
	struct npu_shape shape;
	int err = check_rank(in, 2, NPU_MAX_RANK);

	if (err)
		return err;
	err = check_rank(weights, 2, NPU_MAX_RANK);
	if (err)
		return err;
	err = weighted_check(node);
	if (err)
		return err;
	left = stack_of(in, params->adj_x);
	right = stack_of(weights, params->adj_y);
	if (left.columns != right.rows || broadcast_shapes(&left.batches, &right.batches, &shape))
		return fail_mismatch(node);
	shape.dims[shape.rank++] = left.rows;
	shape.dims[shape.rank++] = right.columns;
	node->outputs[0]->shape = shape;
	return 0;
}

static int matmul_run(const struct op_call *call)
{
	struct ref_filter filter = weighted_filter(call);
	struct ref_matmul matmul = node_matmul(call->node);

	ref_matmul(&filter, &matmul);
	return 0;
}

static uint64_t multiply_adds(const struct node *node)
{
	return tensor_elements(node->outputs[0]) * node_matmul(node).depth;
}

static const struct param dense_params[] = {
	PARAM(matmul_params, activation, ENUM, 0),
	PARAM(matmul_params, float_scaling, BOOL, 0),
	PARAM(matmul_params, weights_format, ENUM, 0),
	PARAM(matmul_params, keep_num_dims, BOOL, 0),
	PARAM(matmul_params, quantized_bias_type, TYPE, 0),
	PARAM(matmul_params, quantize_input, BOOL, 0),
	PARAM(matmul_params, weights_by_depth, BOOL, 0),
	{},
};

static const struct param batch_params[] = {
	PARAM(matmul_params, adj_x, BOOL, 0),
	PARAM(matmul_params, adj_y, BOOL, 0),
	PARAM(matmul_params, float_scaling, BOOL, 0),
	PARAM(matmul_params, quantize_input, BOOL, 0),
	{},
};

#define MATMUL(stem)                                                           \
	.infer = stem##_infer, .prepare = weighted_prepare, .run = matmul_run, \
	.multiply_adds = multiply_adds, .weight_inputs = 1 << 1, .flags = OP_BLOCKWISE

static const struct op rows[] = {
	{
		OP_NAMED(FULLY_CONNECTED),
		OP_INPUTS(2, 3),
		OP_PARAMS(matmul_params, dense_params),
		MATMUL(dense),
		.types = TYPES_REAL,
		.note = "No shuffled weights. An int16 input may have int8 or int16 weights. With weights_by_depth they are [depth, channels]. " WEIGHTED_NOTE,
	},
	{
		OP_NAMED(BATCH_MATMUL),
		OP_INPUTS(2, 2),
		OP_PARAMS(matmul_params, batch_params),
		MATMUL(batch),
		.types = TYPES_REAL,
		.note = "An int32 output of int8 or int16 inputs holds the plain sums. An int16 input may have int8 weights. With adj_x, the last batch axis of input 1 broadcasts too; TFLite reads outside its inputs. " WEIGHTED_NOTE,
	},
};

OP_FAMILY(matmul, rows);
