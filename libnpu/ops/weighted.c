// SPDX-License-Identifier: MIT
#include "ops/weighted.h"

#include "ops/check.h"
#include "ops/convert.h"
#include "ops/operand.h"
#include "ops/quant.h"

static const struct tensor *input_of(const struct node *node)
{
	return node->inputs[node->op->typed_input];
}

uint32_t weighted_bias_index(const struct node *node)
{
	return node->op->code == OP_TRANSPOSE_CONV ? 3 : 2;
}

static bool is_matrix_product(const struct node *node)
{
	return node->op->code == OP_FULLY_CONNECTED || node->op->code == OP_BATCH_MATMUL;
}

/* A layer may give its sums as they are, if it is an int8 matrix product or has int16 weights. */
static bool gives_sums(const struct node *node)
{
	return node->outputs[0]->type == NPU_TYPE_INT32;
}

static bool is_set(const struct node *node, const char *name)
{
	const struct param *param = op_param(node->op, name);

	return param && *(const int32_t *)((const char *)node->params + param->offset);
}

uint32_t weighted_channel_axis(const struct node *node, const struct tensor *weights)
{
	switch (node->op->code) {
	case OP_BATCH_MATMUL:
		return weights->shape.rank - (is_set(node, "adj_y") ? 2 : 1);
	case OP_FULLY_CONNECTED:
		return is_set(node, "weights_by_depth");
	case OP_DEPTHWISE_CONV_2D:
	case OP_CONV_3D:
		return weights->shape.rank - 1;
	default:
		return 0;
	}
}

static int check_types(const struct node *node)
{
	const struct tensor *bias = node_input(node, weighted_bias_index(node));
	enum npu_type type = input_of(node)->type;
	enum op_code code = node->op->code;
	uint32_t weights = 1u << type, out = 1u << type, biases = TYPE_BIT(INT32);
	int err;

	if (type == NPU_TYPE_FLOAT32) {
		weights |= code == OP_CONV_3D ? 0 : TYPES_NARROW | TYPE_BIT(FLOAT16);
		biases = TYPE_BIT(FLOAT32);
	} else if (type == NPU_TYPE_INT16 && gives_sums(node)) {
		out = TYPE_BIT(INT32);
	} else if (type == NPU_TYPE_INT16) {
		weights = TYPE_BIT(INT8) | (is_matrix_product(node) ? TYPE_BIT(INT16) : 0);
		biases = TYPES_INDEX;
	} else if (type == NPU_TYPE_INT8 && code == OP_BATCH_MATMUL) {
		out |= TYPE_BIT(INT32);
	} else if (type == NPU_TYPE_UINT8 && code == OP_FULLY_CONNECTED) {
		out |= TYPE_BIT(INT16);
	}
	if (node_has_float_scaling(node)) {
		err = check_type(input_of(node), TYPES_8_BIT);
		if (err)
			return err;
		weights = TYPES_8_BIT;
		out = 1u << type;
	} else if (weights & TYPE_BIT(INT8) && !gives_sums(node))
		weights |= TYPES_SIGNED_SUB_BYTE;
	err = check_type(node->inputs[1], weights);
	if (err)
		return err;
	err = check_type(node->outputs[0], out);
	if (err)
		return err;
	return bias ? check_type(bias, biases) : 0;
}

static int check_one_zero_point(const struct tensor *weights)
{
	if (tensor_zero_points_are(weights, tensor_zero_point(weights)))
		return 0;
	return fail(-ENOTSUP, "the zero points of tensor '%s' differ", weights->name);
}

static int check_centred(const struct tensor *weights)
{
	if (tensor_is_centred(weights))
		return 0;
	return fail(-ENOTSUP, "tensor '%s' is %s, and has zero points other than %d", weights->name,
		    npu_type_name(weights->type), type_middle(weights->type));
}

static int check_weight_scales(const struct node *node, uint32_t channel_axis)
{
	const struct tensor *weights = node->inputs[1];
	const bool is_float = input_of(node)->type == NPU_TYPE_FLOAT32;
	bool per_channel = weights->quant.count > 1;
	int err;

	if (weights->quant.block_length)
		return check_type(input_of(node), TYPE_BIT(FLOAT32));
	if (weights->type == NPU_TYPE_UINT8 && !is_float && !node_has_float_scaling(node))
		return check_quantized(weights);
	err = check_quantized_per_axis(weights);
	if (err)
		return err;
	if (per_channel && weights->quant.axis != channel_axis)
		return fail(-ENOTSUP, "tensor '%s' has its scales along axis %u, not %u",
			    weights->name, weights->quant.axis, channel_axis);
	if (node_has_float_scaling(node))
		return check_one_zero_point(weights);
	if (is_matrix_product(node) && !per_channel && input_of(node)->type == NPU_TYPE_INT8)
		return 0;
	if (is_float && type_middle(weights->type))
		return check_centred(weights);
	return check_symmetric(weights);
}

int weighted_check(const struct node *node)
{
	const struct tensor *in = input_of(node), *weights = node->inputs[1];
	const struct tensor *bias = node_input(node, weighted_bias_index(node));
	const uint32_t channel_axis = weighted_channel_axis(node, weights);
	int err = check_types(node);

	if (err)
		return err;
	err = check_not_empty(weights);
	if (err)
		return err;
	err = check_activation(node);
	if (err)
		return err;
	/* A product of no rows is empty, and so it is never run. */
	if (!is_matrix_product(node))
		err = check_not_empty(in);
	if (!err && bias)
		err = check_elements(bias, weights->shape.dims[channel_axis]);
	if (err || type_traits(weights->type)->is_float ||
	    (gives_sums(node) && !weights->quant.block_length))
		return err;
	err = check_weight_scales(node, channel_axis);
	if (err || in->type == NPU_TYPE_FLOAT32)
		return err;
	err = check_real(in);
	if (err)
		return err;
	return check_real(node->outputs[0]);
}

bool node_may_quantize_input(const struct node *node)
{
	return is_set(node, "quantize_input") && input_of(node)->type == NPU_TYPE_FLOAT32 &&
	       !type_traits(node->inputs[1]->type)->is_float;
}

int weighted_prepare(const struct node *node, struct arena *arena, struct op_prepared *prepared)
{
	const struct tensor *weights = node->inputs[1],
			    *bias = node_input(node, weighted_bias_index(node));
	struct ref_filter filter = {
		.in_format = operand_format(input_of(node)),
		.weights_format = operand_format(weights),
		.out_format = result_format(node),
		.bias_type = bias ? operand_type(bias) : NUMBER_INT32,
		.wide_sums = node_has_wide_sums(node),
		.float_scaling = node_has_float_scaling(node),
		.per_channel = weights->quant.count > 1,
	};
	struct multiplier *multipliers;

	if (gives_sums(node)) {
		filter.in_format.zero = 0;
		filter.weights_format.zero = 0;
		filter.out_format.zero = 0;
	} else if (filter.in_format.type == NUMBER_FLOAT32) {
		node_clamp_float(node, &filter.min, &filter.max);
		if (tensor_is_packed(weights) || weights->type == NPU_TYPE_UINT8)
			filter.packed = tensor_affine(weights);
		else if (weights->type == NPU_TYPE_INT8)
			filter.weight_scales = weights->quant.scales;
	} else {
		multipliers = arena_new(arena, struct multiplier, weights->quant.count);
		if (!multipliers)
			return -ENOMEM;
		node_filter_multipliers(node, multipliers);
		filter.multipliers = multipliers;
	}
	return keep_prepared(arena, prepared, &filter, sizeof(filter));
}

struct ref_filter weighted_filter(const struct op_call *call)
{
	struct ref_filter filter = *(const struct ref_filter *)call->prepared;
	uint32_t bias = weighted_bias_index(call->node);

	filter.in = call->in[call->node->op->typed_input];
	filter.weights = call->in[1];
	filter.bias = node_input(call->node, bias) ? call->in[bias] : NULL;
	filter.out = call->out[0];
	return filter;
}
