// SPDX-License-Identifier: MIT
/* Normalisations along the last axis. */
#include "kernels/ref/normalize.h"

#include <npu/builder.h>

#include "ops/check.h"
#include "ops/family.h"
#include "ops/operand.h"
#include "ops/quant.h"

struct l2_params {
	int32_t activation;
};

static int infer_rows(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err;

	node->outputs[0]->shape = in->shape;
	err = check_rank(in, 1, NPU_MAX_RANK);
	if (err)
		return err;
	err = check_not_empty(in);
	if (err)
		return err;
	return check_same_type(node->outputs[0], in);
}

static size_t row_count(const struct tensor *tensor)
{
	return shape_span(&tensor->shape, 0, tensor->shape.rank - 1);
}

static int l2_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err = infer_rows(node);

	if (err)
		return err;
	if (node_activation(node) != NPU_ACTIVATION_NONE)
		return fail(-ENOTSUP, "activation is %d, but this operator takes none",
			    node_activation(node));
	if (err || in->type == NPU_TYPE_FLOAT32)
		return err;
	if (tensor_channels(in) > REF_L2_MAX_DEPTH)
		return fail(-ENOTSUP, "tensor '%s' has rows of %zu elements; the limit is %d",
			    in->name, tensor_channels(in), REF_L2_MAX_DEPTH);
	err = check_quantized(in);
	if (err)
		return err;
	return check_scale_is(node->outputs[0], 1.0f / 128, in->type == NPU_TYPE_UINT8 ? 128 : 0);
}

static int l2_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];
	struct number_format from = operand_format(in), to = operand_format(call->node->outputs[0]);

	ref_l2_normalize(&from, &to, call->in[0], call->out[0], row_count(in), tensor_channels(in));
	return 0;
}

static int response_infer(struct node *node)
{
	const struct ref_response_norm *params = node->params;
	int err = infer_rows(node);

	if (err)
		return err;
	return check_range("radius", params->radius, 0, INT32_MAX);
}

static int response_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];

	ref_response_normalize(call->node->params, call->in[0], call->out[0], row_count(in),
			       tensor_channels(in));
	return 0;
}

static const struct param l2_params[] = {
	PARAM(l2_params, activation, ENUM, 0),
	{},
};

static const struct param response_params[] = {
	PARAM(ref_response_norm, radius, INT, 0),  PARAM(ref_response_norm, bias, FLOAT, 0),
	PARAM(ref_response_norm, alpha, FLOAT, 0), PARAM(ref_response_norm, beta, FLOAT, 0),
	PARAM(ref_response_norm, extra, ENUM, 0),  {},
};

static const struct op rows[] = {
	{
		OP_NAMED(L2_NORMALIZATION),
		OP_INPUTS(1, 1),
		OP_PARAMS(l2_params, l2_params),
		.types = TYPE_BIT(FLOAT32) | TYPES_8_BIT,
		.note = "8-bit rows have up to 33025 elements, and the output has scale 1/128.",
		.infer = l2_infer,
		.run = l2_run,
	},
	{
		OP_NAMED(LOCAL_RESPONSE_NORMALIZATION),
		OP_INPUTS(1, 1),
		OP_PARAMS(ref_response_norm, response_params),
		.types = TYPE_BIT(FLOAT32),
		.note = "The window starts radius before an element and has 2 * radius + extra elements. TFLite's reference has no extra.",
		.infer = response_infer,
		.run = response_run,
	},
};

OP_FAMILY(normalize, rows);
