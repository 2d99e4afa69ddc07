/* SPDX-License-Identifier: MIT */
/* Sums of products: convolutions and matrix products. */
#ifndef KERNELS_REF_FILTER_H
#define KERNELS_REF_FILTER_H

#include "kernels/fixed_point.h"
#include "kernels/ref/broadcast.h"
#include "kernels/ref/convert.h"
#include "kernels/ref/window.h"

/* The arithmetic of a layer, and its tensors in one run. */
struct ref_filter {
	struct number_format in_format, weights_format, out_format;
	enum number_type bias_type;
	bool wide_sums; /* of 64 bits; other integer sums wrap at 32 */
	bool float_scaling;
	bool per_channel; /* else multipliers and weight_scales have one entry */
	const struct multiplier *multipliers; /* NULL: the output is the sum itself */
	const float *weight_scales; /* for integer weights on a float input */
	struct ref_affine packed; /* in their place unless they are plain int8; else zeros */
	float min, max; /* of a float output */

	const void *in, *weights;
	const void *bias; /* optional */
	void *out;
};

/* out[row][column] is the sum over k of in(row, k) * weights(k, column), for each batch. */
struct ref_matmul {
	struct broadcast batches;
	size_t rows, depth, columns;
	bool in_transposed; /* held as [depth][rows] */
	bool weights_transposed; /* held as [columns][depth] */
};

/* Weights are [out][y][x][group_channels], and each group of outputs has inputs of its own. */
void ref_conv_2d(const struct ref_filter *filter, const struct window *window,
		 size_t group_channels);

/* Weights are [y][x][out]. */
void ref_depthwise_conv_2d(const struct ref_filter *filter, const struct window *window);

/* The window is that of the convolution that this reverses, so its "in" side is the output. */
void ref_transpose_conv(const struct ref_filter *filter, const struct window *window);

/* Weights are [z][y][x][in][out]. */
void ref_conv_3d(const struct ref_filter *filter, const struct window *window,
		 const struct window_axis *z);

void ref_matmul(const struct ref_filter *filter, const struct ref_matmul *matmul);

#endif
