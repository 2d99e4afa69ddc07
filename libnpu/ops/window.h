/* SPDX-License-Identifier: MIT */
/* The sliding window of convolutions and pools. */
#ifndef OPS_WINDOW_H
#define OPS_WINDOW_H

#include <npu/builder.h>

#include "kernels/ref/window.h"
#include "ops/op.h"

/* The parameters of CONV_2D, DEPTHWISE_CONV_2D, TRANSPOSE_CONV and the 2-D pools. */
struct window_params {
	int32_t padding; /* enum npu_padding */
	int32_t stride_h, stride_w;
	int32_t dilation_h, dilation_w; /* CONV_2D and DEPTHWISE_CONV_2D only */
	int32_t filter_h, filter_w; /* pools only */
	int32_t pad_top, pad_bottom, pad_left, pad_right;
	int32_t activation; /* enum npu_activation */
	int32_t quantized_bias_type; /* of an int16 convolution that has no bias */
	int32_t quantize_input; /* see node_may_quantize_input() */
	int32_t float_scaling; /* see node_has_float_scaling() */
};

/* The geometry of an inferred CONV_2D, DEPTHWISE_CONV_2D or 2-D pool. */
struct window node_window(const struct node *node);

/* Of an inferred TRANSPOSE_CONV: the convolution that leads from its output back to its input. */
struct window node_reversed_window(const struct node *node);

/* For the rows of such operators. */
#define WINDOW_PARAM(member, kind, value) PARAM(window_params, member, kind, value)
#define WINDOW_STRIDE_PARAMS                                            \
	WINDOW_PARAM(padding, ENUM, 0), WINDOW_PARAM(stride_w, INT, 0), \
		WINDOW_PARAM(stride_h, INT, 0)
#define WINDOW_PAD_PARAMS                                                \
	WINDOW_PARAM(pad_top, INT, 0), WINDOW_PARAM(pad_bottom, INT, 0), \
		WINDOW_PARAM(pad_left, INT, 0), WINDOW_PARAM(pad_right, INT, 0)

/* Checks an axis whose in, size, stride and dilation are set, and fills in the rest. */
int window_axis_infer(struct window_axis *axis, const char *suffix, int32_t padding);

/* For the operators of node_window(), whose ranks are checked: also sets the output's shape. */
int window_infer(struct node *node);

#endif
