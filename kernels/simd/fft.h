/* SPDX-License-Identifier: MIT */
/* The Fourier transform of a row of real numbers, in floats. */
#ifndef KERNELS_SIMD_FFT_H
#define KERNELS_SIMD_FFT_H

#include <stddef.h>

#include "kernels/isa.h"

/* A row is cut, or padded with zeros, to the width, which is a power of two. */
struct fft {
	size_t given, width;
	const float *roots;
};

static inline size_t fft_roots_bytes(size_t width)
{
	return 3 * width * sizeof(float);
}

static inline size_t fft_scratch_bytes(size_t width)
{
	return (2 * width + 32) * sizeof(float);
}

struct fft_kernels {
	const char *name;
	size_t min_width;
	void (*make_roots)(float *roots, size_t width);
	/* It gives width / 2 + 1 complex numbers. */
	void (*transform)(const struct fft *fft, const float *in, float *out, float *scratch);
};

SIMD_DECLARE(struct fft_kernels, fft_kernels);

#endif
