/* SPDX-License-Identifier: MIT */
/* A transposed convolution of volumes. A share's items are the output's planes. */
#ifndef KERNELS_REF_CONV_3D_TRANSPOSE_H
#define KERNELS_REF_CONV_3D_TRANSPOSE_H

#include "kernels/ref/matvec.h"
#include "kernels/ref/window.h"

/* The axes are those of the convolution that this reverses, so their "in" side is the output. */
struct ref_conv_3d_transpose {
	size_t batches, inputs, outputs;
	struct window_axis z, y, x;
	struct float_activation activation;
};

/* Weights are [z][y][x][outputs][inputs]. The bias may be NULL. */
void ref_conv_3d_transpose(const struct ref_conv_3d_transpose *conv, const float *in,
			   const float *weights, const float *bias, float *out,
			   const struct matvec_share *share);

#endif
