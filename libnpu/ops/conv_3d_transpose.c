// SPDX-License-Identifier: MIT
/* CONV_3D_TRANSPOSE. */
#include "kernels/ref/conv_3d_transpose.h"

#include "ops/geometry.h"
#include "ops/matvec.h"
#include "ops/window.h"

enum {
	SHAPE,
	WEIGHTS,
	INPUT,
	BIAS
};

#define RANK 5

struct volume_params {
	int32_t padding, activation;
	int32_t stride_d, stride_h, stride_w;
	int32_t dilation_d, dilation_h, dilation_w;
};

static const struct param params[] = {
	PARAM(volume_params, padding, ENUM, 0),
	PARAM(volume_params, stride_d, INT, 0),
	PARAM(volume_params, stride_w, INT, 0),
	PARAM(volume_params, stride_h, INT, 0),
	PARAM(volume_params, activation, ENUM, 0),
	PARAM(volume_params, dilation_d, INT, 1),
	PARAM(volume_params, dilation_w, INT, 1),
	PARAM(volume_params, dilation_h, INT, 1),
	{},
};

static int describe(const struct node *node, struct ref_conv_3d_transpose *conv)
{
	const struct volume_params *given = node->params;
	const int32_t strides[] = { given->stride_d, given->stride_h, given->stride_w };
	const int32_t dilations[] = { given->dilation_d, given->dilation_h, given->dilation_w };
	const int32_t *out = node->outputs[0]->shape.dims;
	const int32_t *filter = node->inputs[WEIGHTS]->shape.dims;
	struct window_axis *const axes[] = { &conv->z, &conv->y, &conv->x };
	static const char *const suffixes[] = { "d", "h", "w" };
	int err = 0;

	*conv = (struct ref_conv_3d_transpose){
		.batches = out[0],
		.inputs = filter[4],
		.outputs = filter[3],
		.activation = node_float_activation(node),
	};
	for (size_t i = 0; !err && i < ARRAY_SIZE(axes); i++) {
		*axes[i] = (struct window_axis){
			.in = out[i + 1],
			.size = filter[i],
			.stride = strides[i],
			.dilation = dilations[i],
		};
		err = window_axis_infer(axes[i], suffixes[i], given->padding);
	}
	return err;
}

static int check_operands(const struct node *node)
{
	const struct tensor *in = node->inputs[INPUT], *weights = node->inputs[WEIGHTS];
	const struct tensor *bias = node_input(node, BIAS);
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = check_same_type(weights, in);
	if (err)
		return err;
	err = check_rank(weights, RANK, RANK);
	if (err)
		return err;
	err = check_not_empty(weights);
	if (err)
		return err;
	err = check_activation(node);
	if (err || !bias)
		return err;
	err = check_same_type(bias, in);
	if (err)
		return err;
	return check_elements(bias, (size_t)weights->shape.dims[3]);
}

static int transpose_infer(struct node *node)
{
	struct tensor *out = node->outputs[0];
	struct ref_conv_3d_transpose conv;
	int err = check_operands(node);

	if (err)
		return err;
	err = operand_shape(node->inputs[SHAPE], false, &out->shape);
	if (err)
		return err;
	err = check_rank(out, RANK, RANK);
	if (err)
		return err;
	err = describe(node, &conv);
	if (err)
		return err;
	if (tensor_channels(out) != conv.outputs)
		return fail(-EINVAL, "tensor '%s' asks for %zu channels, and the filter gives %zu",
			    node->inputs[SHAPE]->name, tensor_channels(out), conv.outputs);
	return check_shape(
		node->inputs[INPUT],
		&(struct npu_shape){ .rank = RANK,
				     .dims = { out->shape.dims[0], conv.z.out, conv.y.out,
					       conv.x.out, (int32_t)conv.inputs } });
}

static size_t output_planes(const struct node *node)
{
	return shape_span(&node->outputs[0]->shape, 0, 2);
}

static void run_share(const struct op_call *call, const struct matvec_share *share)
{
	struct ref_conv_3d_transpose conv;

	describe(call->node, &conv);
	ref_conv_3d_transpose(&conv, call->in[INPUT], call->in[WEIGHTS], call->in[BIAS],
			      call->out[0], share);
}

const struct matvec_op conv_3d_transpose_matvec_op = { .items = output_planes, .run = run_share };

static int transpose_run(const struct op_call *call)
{
	return call_with_ref_matvec(call, &conv_3d_transpose_matvec_op);
}

static uint64_t multiply_adds(const struct node *node)
{
	return shape_span(&node->inputs[INPUT]->shape, 0, RANK - 1) *
	       tensor_elements(node->inputs[WEIGHTS]);
}

static const struct op rows[] = {
	{ OP_NAMED(CONV_3D_TRANSPOSE), OP_INPUTS(3, 4), OP_PARAMS(volume_params, params),
	  .types = TYPE_BIT(FLOAT32), .typed_input = INPUT, .infer = transpose_infer,
	  .run = transpose_run, .multiply_adds = multiply_adds },
};

OP_FAMILY(conv_3d_transpose, rows);
