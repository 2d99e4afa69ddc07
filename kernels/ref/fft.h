/* SPDX-License-Identifier: MIT */
/* Fast Fourier transforms. */
#ifndef KERNELS_REF_FFT_H
#define KERNELS_REF_FFT_H

#include <stddef.h>

/* Each plane is cut, or padded with zeros, to a height and width that are powers of two. */
struct rfft {
	size_t planes, in_height, in_width;
	size_t height, width;
};

size_t rfft_scratch_bytes(const struct rfft *rfft);

/* A row of the output has width / 2 + 1 complex numbers. */
void ref_rfft2d(const struct rfft *rfft, const float *in, float *out, void *scratch);

#endif
