// SPDX-License-Identifier: MIT
/* Convolutions: plain, depthwise, transposed and three-dimensional. */
#include <string.h>

#include "ops/check.h"
#include "ops/family.h"
#include "ops/weighted.h"
#include "ops/window.h"

struct conv_3d_params {
	int32_t padding;
	int32_t stride_d, stride_h, stride_w;
	int32_t dilation_d, dilation_h, dilation_w;
	int32_t activation;
};

static int check_operands(const struct node *node, uint32_t rank)
{
	int err = check_rank(node->inputs[node->op->typed_input], rank, rank);

	if (err)
		return err;
	err = check_rank(node->inputs[1], rank, rank);
	if (err)
		return err;
	return weighted_check(node);
}

static int fail_mismatch(const struct node *node)
{
	const struct tensor *in = node->inputs[node->op->typed_input], *filter = node->inputs[1];

	return fail(-EINVAL, "filter '%s' of shape %s does not suit the %zu channels of '%s'",
		    filter->name, shape_text(&filter->shape).text, tensor_channels(in), in->name);
}

static int conv_infer(struct node *node)
{
	const int32_t *in = node->inputs[0]->shape.dims, *filter = node->inputs[1]->shape.dims;
	int err = check_operands(node, 4);

	if (err)
		return err;
	if (in[3] % filter[3] || filter[0] % (in[3] / filter[3]))
		return fail_mismatch(node);
	return window_infer(node);
}

static int conv_run(const struct op_call *call)
{
	struct ref_filter filter = weighted_filter(call);
	struct window window = node_window(call->node);

	ref_conv_2d(&filter, &window, tensor_channels(call->node->inputs[1]));
	return 0;
}

static int depthwise_infer(struct node *node)
{
	const int32_t *in = node->inputs[0]->shape.dims, *filter = node->inputs[1]->shape.dims;
	int err = check_operands(node, 4);

	if (err)
		return err;
	if (filter[0] != 1 || filter[3] % in[3])
		return fail_mismatch(node);
	return window_infer(node);
}

static int depthwise_run(const struct op_call *call)
{
	struct ref_filter filter = weighted_filter(call);
	struct window window = node_window(call->node);

	ref_depthwise_conv_2d(&filter, &window);
	return 0;
}

static int reversed_axis_infer(struct window_axis *axis, const char *suffix, int32_t padding,
			       int32_t pad)
{
	int err;

	if (padding != NPU_PADDING_EXPLICIT)
		return window_axis_infer(axis, suffix, padding);
	err = window_axis_infer(axis, suffix, NPU_PADDING_SAME);
	if (err)
		return err;
	axis->pad = pad;
	return check_range("the padding", pad, 0, axis->size - 1);
}

static int reversed_window(const struct node *node, struct window *window)
{
	const struct window_params *params = node->params;
	const int32_t *in = node->inputs[2]->shape.dims, *out = node->outputs[0]->shape.dims;
	const int32_t *filter = node->inputs[1]->shape.dims;
	int err;

	*window = (struct window){
		.batches = in[0],
		.y = { out[1], 0, filter[1], params->stride_h, 1 },
		.x = { out[2], 0, filter[2], params->stride_w, 1 },
		.in_channels = filter[0],
		.out_channels = filter[3],
	};
	err = reversed_axis_infer(&window->y, "h", params->padding, params->pad_top);
	if (err)
		return err;
	err = reversed_axis_infer(&window->x, "w", params->padding, params->pad_left);
	/* As in TFLite, the input need not have just the size that the output implies. */
	window->y.out = in[1];
	window->x.out = in[2];
	return err;
}

struct window node_reversed_window(const struct node *node)
{
	struct window window;

	reversed_window(node, &window);
	return window;
}

static int transpose_conv_infer(struct node *node)
{
	const struct tensor *wanted = node->inputs[0];
	const int32_t *in = node->inputs[2]->shape.dims, *filter = node->inputs[1]->shape.dims;
	struct npu_shape shape = { .rank = 4 };
	struct window window;
	int err = check_operands(node, 4);

	if (err)
		return err;
	err = check_type(wanted, TYPE_BIT(INT32));
	if (err)
		return err;
	err = check_elements(wanted, 4);
	if (err)
		return err;
	err = check_known(wanted);
	if (err)
		return err;
	if (in[3] != filter[3])
		return fail_mismatch(node);
	memcpy(shape.dims, wanted->data, tensor_bytes(wanted));
	if (shape.dims[0] != in[0] || shape.dims[1] < 1 || shape.dims[2] < 1 ||
	    shape.dims[3] != filter[0])
		return fail(-EINVAL, "tensor '%s' asks for shape %s, not %d images of %d channels",
			    wanted->name, shape_text(&shape).text, in[0], filter[0]);
	node->outputs[0]->shape = shape;
	return reversed_window(node, &window);
}

static int transpose_conv_run(const struct op_call *call)
{
	struct ref_filter filter = weighted_filter(call);
	struct window window = node_reversed_window(call->node);

	ref_transpose_conv(&filter, &window);
	return 0;
}

static int conv_3d_window(const struct node *node, struct window *window, struct window_axis *z)
{
	const struct conv_3d_params *params = node->params;
	const int32_t *in = node->inputs[0]->shape.dims, *filter = node->inputs[1]->shape.dims;
	int err;

	*z = (struct window_axis){ .in = in[1],
				   .out = 0,
				   .size = filter[0],
				   .stride = params->stride_d,
				   .dilation = params->dilation_d };
	*window = (struct window){
		.batches = in[0],
		.y = { in[2], 0, filter[1], params->stride_h, params->dilation_h },
		.x = { in[3], 0, filter[2], params->stride_w, params->dilation_w },
		.in_channels = in[4],
		.out_channels = filter[4],
	};
	err = window_axis_infer(z, "d", params->padding);
	if (err)
		return err;
	err = window_axis_infer(&window->y, "h", params->padding);
	if (err)
		return err;
	return window_axis_infer(&window->x, "w", params->padding);
}

static int conv_3d_infer(struct node *node)
{
	struct window window;
	struct window_axis z;
	int err = check_operands(node, 5);

	if (err)
		return err;
	err = conv_3d_window(node, &window, &z);
	if (err)
		return err;
	if (window.in_channels != node->inputs[1]->shape.dims[3])
		return fail_mismatch(node);
	node->outputs[0]->shape =
		(struct npu_shape){ .rank = 5,
				    .dims = { window.batches, z.out, window.y.out, window.x.out,
					      window.out_channels } };
	return 0;
}

static int conv_3d_run(const struct op_call *call)
{
	struct ref_filter filter = weighted_filter(call);
	struct window window;
	struct window_axis z;
	int err = conv_3d_window(call->node, &window, &z);

	if (!err)
		ref_conv_3d(&filter, &window, &z);
	return err;
}

/* Each weight is used once for each pixel of the output, or of a transposed convolution's input. */
static uint64_t multiply_adds(const struct node *node)
{
	const struct tensor *image =
		node->op->code == OP_TRANSPOSE_CONV ? node->inputs[2] : node->outputs[0];

	return tensor_elements(image) / tensor_channels(image) * tensor_elements(node->inputs[1]);
}

static const struct param conv_params[] = {
	WINDOW_STRIDE_PARAMS,
	WINDOW_PARAM(activation, ENUM, 0),
	WINDOW_PARAM(float_scaling, BOOL, 0),
	WINDOW_PARAM(dilation_w, INT, 1),
	WINDOW_PARAM(dilation_h, INT, 1),
	WINDOW_PARAM(quantized_bias_type, TYPE, 0),
	WINDOW_PAD_PARAMS,
	WINDOW_PARAM(quantize_input, BOOL, 0),
	{},
};

static const struct param depthwise_params[] = {
	WINDOW_STRIDE_PARAMS,
	WINDOW_PARAM(activation, ENUM, 0),
	WINDOW_PARAM(float_scaling, BOOL, 0),
	WINDOW_PARAM(dilation_w, INT, 1),
	WINDOW_PARAM(dilation_h, INT, 1),
	WINDOW_PAD_PARAMS,
	WINDOW_PARAM(quantize_input, BOOL, 0),
	{},
};

static const struct param transpose_conv_params[] = {
	WINDOW_STRIDE_PARAMS,
	WINDOW_PARAM(activation, ENUM, 0),
	WINDOW_PARAM(float_scaling, BOOL, 0),
	WINDOW_PARAM(quantized_bias_type, TYPE, 0),
	WINDOW_PARAM(quantize_input, BOOL, 0),
	WINDOW_PARAM(pad_top, INT, 0),
	WINDOW_PARAM(pad_left, INT, 0),
	{},
};

static const struct param conv_3d_params[] = {
	PARAM(conv_3d_params, padding, ENUM, 0),
	PARAM(conv_3d_params, stride_d, INT, 0),
	PARAM(conv_3d_params, stride_w, INT, 0),
	PARAM(conv_3d_params, stride_h, INT, 0),
	PARAM(conv_3d_params, activation, ENUM, 0),
	PARAM(conv_3d_params, dilation_d, INT, 1),
	PARAM(conv_3d_params, dilation_w, INT, 1),
	PARAM(conv_3d_params, dilation_h, INT, 1),
	{},
};

#define CONVOLUTION(stem)                                                      \
	.infer = stem##_infer, .prepare = weighted_prepare, .run = stem##_run, \
	.multiply_adds = multiply_adds, .weight_inputs = 1 << 1

static const struct op rows[] = {
	{
		OP_NAMED(CONV_2D),
		OP_INPUTS(2, 3),
		OP_PARAMS(window_params, conv_params),
		CONVOLUTION(conv),
		.types = TYPES_REAL,
		.note = "A filter with fewer channels than the input makes groups. " WEIGHTED_NOTE,
	},
	{
		OP_NAMED(DEPTHWISE_CONV_2D),
		OP_INPUTS(2, 3),
		OP_PARAMS(window_params, depthwise_params),
		CONVOLUTION(depthwise),
		.types = TYPES_REAL,
		.note = "The shapes give the depth multiplier. " WEIGHTED_NOTE,
	},
	{
		OP_NAMED(TRANSPOSE_CONV),
		OP_INPUTS(3, 4),
		OP_PARAMS(window_params, transpose_conv_params),
		CONVOLUTION(transpose_conv),
		.types = TYPES_REAL,
		.typed_input = 2,
		.note = "The output's shape must be constant. " WEIGHTED_NOTE,
	},
	{
		OP_NAMED(CONV_3D),
		OP_INPUTS(2, 3),
		OP_PARAMS(conv_3d_params, conv_3d_params),
		CONVOLUTION(conv_3d),
		.types = TYPE_BIT(FLOAT32),
	},
};

OP_FAMILY(convolution, rows);
