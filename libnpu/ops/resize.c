// SPDX-License-Identifier: MIT
/* Operators that resize images. */
#include "ops/geometry.h"
#include "ops/movement.h"

struct resize_params {
	int32_t align_corners, half_pixel_centers;
};

static const struct param bilinear_params[] = {
	PARAM(resize_params, align_corners, BOOL, 0),
	PARAM(resize_params, half_pixel_centers, BOOL, 0),
	{},
};

static const struct param nearest_params[] = {
	PARAM(resize_params, align_corners, BOOL, 0),
	PARAM(resize_params, half_pixel_centers, BOOL, 0),
	{},
};

static struct resize_axis axis_of(const struct node *node, uint32_t axis)
{
	const struct resize_params *params = node->params;

	return (struct resize_axis){
		.in = node->inputs[0]->shape.dims[axis],
		.out = node->outputs[0]->shape.dims[axis],
		.align_corners = params->align_corners,
		.half_pixel_centers = params->half_pixel_centers,
	};
}

struct resize node_resize(const struct node *node)
{
	const struct tensor *in = node->inputs[0];

	return (struct resize){
		.batches = (size_t)in->shape.dims[0],
		.channels = tensor_channels(in),
		.y = axis_of(node, 1),
		.x = axis_of(node, 2),
		.type = operand_type(in),
	};
}

static int resize_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *size = node->inputs[1];
	const struct resize_params *params = node->params;
	struct tensor *out = node->outputs[0];
	int err = check_rank(in, 4, 4);

	if (err)
		return err;
	err = check_not_empty(in);
	if (err)
		return err;
	err = operand_constant(size, "size", 2);
	if (params->align_corners && params->half_pixel_centers)
		return fail(-EINVAL, "align_corners and half_pixel_centers are both set");
	out->shape = in->shape;
	for (uint32_t i = 0; !err && i < 2; i++) {
		err = check_range("size", operand_at(size, i), 1, INT32_MAX);
		out->shape.dims[i + 1] = (int32_t)operand_at(size, i);
	}
	if (err)
		return err;
	return check_same_type(out, in);
}

static int resize_run(const struct op_call *call)
{
	struct resize resize = node_resize(call->node);

	if (call->node->op->code == OP_RESIZE_BILINEAR)
		ref_resize_bilinear(&resize, call->in[0], call->out[0]);
	else
		ref_resize_nearest(&resize, call->in[0], call->out[0],
				   npu_type_size(call->node->inputs[0]->type));
	return 0;
}

#define RESIZE_OP(id, allowed) \
	OP_NAMED(id), OP_INPUTS(2, 2), .types = (allowed), .infer = resize_infer, .run = resize_run

static const struct op rows[] = {
	{ RESIZE_OP(RESIZE_BILINEAR, TYPES_REAL), OP_PARAMS(resize_params, bilinear_params),
	  .note = "Both flags at once are refused. Where TFLite's rounded int8 and int16 step runs past the input, the edge is repeated." },
	{ RESIZE_OP(RESIZE_NEAREST_NEIGHBOR, TYPES_REAL | TYPE_BIT(INT32)),
	  OP_PARAMS(resize_params, nearest_params),
	  .note = "Both flags at once are refused, as in TensorFlow." },
};

OP_FAMILY(resize, rows);
