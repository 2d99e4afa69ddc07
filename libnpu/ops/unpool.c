// SPDX-License-Identifier: MIT
/* MediaPipe's pool that gives the places of its maxima, and the operator that undoes it. */
#include "kernels/ref/unpool.h"

#include "ops/geometry.h"
#include "ops/quant.h"
#include "ops/window.h"

static const struct param params[] = {
	WINDOW_STRIDE_PARAMS,
	WINDOW_PARAM(filter_w, INT, 0),
	WINDOW_PARAM(filter_h, INT, 0),
	WINDOW_PARAM(activation, ENUM, 0),
	{},
};

static int check_operands(const struct node *node, const struct tensor *places)
{
	const struct tensor *in = node->inputs[0];
	int err = check_rank(in, 4, 4);

	if (err)
		return err;
	err = check_same_type(node->outputs[0], in);
	if (err)
		return err;
	err = check_same_type(places, in);
	if (err)
		return err;
	return check_activation(node);
}

static int pool_infer(struct node *node)
{
	int err = check_operands(node, node->outputs[1]);

	if (err)
		return err;
	err = window_infer(node);
	node->outputs[1]->shape = node->outputs[0]->shape;
	return err;
}

static int pool_run(const struct op_call *call)
{
	const struct window window = node_window(call->node);
	float min, max;

	node_clamp_float(call->node, &min, &max);
	ref_argmax_pool(&window, min, max, call->in[0], call->out[0], call->out[1]);
	return 0;
}

static int infer_unpooled_axis(struct node *node, uint32_t axis, int32_t size, int32_t stride)
{
	int err = check_range("a filter's size", size, 1, INT16_MAX);

	if (err)
		return err;
	err = check_range("a stride", stride, 1, INT16_MAX);
	if (err)
		return err;
	return shape_set_dim(&node->outputs[0]->shape, axis,
			     (int64_t)node->inputs[0]->shape.dims[axis] * size);
}

static int unpool_infer(struct node *node)
{
	const struct window_params *given = node->params;
	int err = check_operands(node, node->inputs[1]);

	if (err)
		return err;
	err = check_shape(node->inputs[1], &node->inputs[0]->shape);
	if (err)
		return err;
	node->outputs[0]->shape = node->inputs[0]->shape;
	err = infer_unpooled_axis(node, 1, given->filter_h, given->stride_h);
	if (err)
		return err;
	return infer_unpooled_axis(node, 2, given->filter_w, given->stride_w);
}

/* Windows that are further apart than they are long stick out equally at both ends. */
static struct window_axis unpooled_axis(int32_t windows, int32_t size, int32_t stride)
{
	const int64_t excess = (int64_t)(windows - 1) * (stride - size);

	return (struct window_axis){
		.in = windows * size,
		.out = windows,
		.size = size,
		.stride = stride,
		.pad = (int32_t)CLAMP(excess / 2, 0, INT32_MAX),
	};
}

static int unpool_run(const struct op_call *call)
{
	const struct window_params *given = call->node->params;
	const int32_t *in = call->node->inputs[0]->shape.dims;
	const struct window window = {
		.batches = in[0],
		.y = unpooled_axis(in[1], given->filter_h, given->stride_h),
		.x = unpooled_axis(in[2], given->filter_w, given->stride_w),
		.in_channels = in[3],
	};

	ref_unpool(&window, call->in[0], call->in[1], call->out[0]);
	return 0;
}

#define POOL_OP(id, text)                                                  \
	.name = (text), .code = OP_##id, OP_PARAMS(window_params, params), \
	.types = TYPE_BIT(FLOAT32)

static const struct op rows[] = {
	{ POOL_OP(ARGMAX_POOL, "MaxPoolingWithArgmax2D"), .min_inputs = 1, .max_inputs = 1,
	  .outputs = 2, .infer = pool_infer, .run = pool_run,
	  .note = "MediaPipe's. Output 1 is the float32 number of the maximum within its window, plus 0.1." },
	{ POOL_OP(UNPOOL, "MaxUnpooling2D"), OP_INPUTS(2, 2), .infer = unpool_infer,
	  .run = unpool_run,
	  .note = "MediaPipe's, and as there it ignores padding and activation. A place outside its window is dropped." },
};

OP_FAMILY(unpool, rows);
