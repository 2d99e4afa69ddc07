// SPDX-License-Identifier: MIT
#include "kernels/ref/conv_3d_transpose.h"

/* Spreads a plane of the input over one of the output, through one plane of the weights. */
static void spread_plane(const struct ref_conv_3d_transpose *conv, const float *in,
			 const float *weights, float *out, matvec_fn matvec)
{
	const size_t tap_length = conv->outputs * conv->inputs;

	for (size_t pixel = 0; pixel < (size_t)conv->y.out * conv->x.out; pixel++) {
		const struct window_overlap rows = window_overlap(&conv->y, pixel / conv->x.out);
		const struct window_overlap columns = window_overlap(&conv->x, pixel % conv->x.out);
		/* Neighbouring taps of neighbouring outputs are one taller matrix. */
		const size_t taps = conv->x.dilation == 1 ? columns.count : 1;

		for (size_t y = 0; y < rows.count; y++) {
			size_t to = (rows.in + y * conv->y.dilation) * conv->x.in + columns.in;
			size_t tap = (rows.first + y) * conv->x.size + columns.first;

			for (size_t x = 0; x < columns.count; x += taps)
				matvec(out + (to + x * conv->x.dilation) * conv->outputs,
				       weights + (tap + x) * tap_length, in + pixel * conv->inputs,
				       taps * conv->outputs, conv->inputs);
		}
	}
}

void ref_conv_3d_transpose(const struct ref_conv_3d_transpose *conv, const float *in,
			   const float *weights, const float *bias, float *out,
			   const struct matvec_share *share)
{
	const size_t pixels = (size_t)conv->y.in * conv->x.in, out_plane = pixels * conv->outputs;
	const size_t in_plane = conv->inputs * conv->y.out * conv->x.out;
	const size_t weights_plane = conv->inputs * conv->outputs * conv->y.size * conv->x.size;

	for (size_t pixel = share->first * pixels; pixel < share->end * pixels; pixel++)
		sums_start(out + pixel * conv->outputs, bias, conv->outputs);
	for (size_t from = 0; from < conv->batches * conv->z.out; from++) {
		const struct window_overlap planes = window_overlap(&conv->z, from % conv->z.out);

		for (size_t z = 0; z < planes.count; z++) {
			size_t to =
				from / conv->z.out * conv->z.in + planes.in + z * conv->z.dilation;

			if (to >= share->first && to < share->end)
				spread_plane(conv, in + from * in_plane,
					     weights + (planes.first + z) * weights_plane,
					     out + to * out_plane, share->matvec);
		}
	}
	sums_activate(out + share->first * out_plane, &conv->activation,
		      (share->end - share->first) * out_plane);
}
