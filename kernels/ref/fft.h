/* SPDX-License-Identifier: MIT */
/* Fast Fourier transforms. */
#ifndef KERNELS_REF_FFT_H
#define KERNELS_REF_FFT_H

#include "kernels/ref/number.h"

/* Each plane is cut, or padded with zeros, to a height and width that are powers of two. */
struct rfft {
	size_t planes, in_height, in_width;
	size_t height, width;
};

size_t rfft_scratch_bytes(const struct rfft *rfft);

/* A row of the output has width / 2 + 1 complex numbers. */
void ref_rfft2d(const struct rfft *rfft, const float *in, float *out, void *scratch);

/* Each line has given numbers of 1 or 2 parts, and is cut or padded to any positive length. */
struct dft {
	enum number_type type;
	size_t lines, given, parts, length;
	bool is_inverse;
	bool is_onesided; /* the spectrum is the first half of a real signal's */
};

static inline size_t dft_results(const struct dft *dft)
{
	return dft->is_onesided && !dft->is_inverse ? dft->length / 2 + 1 : dft->length;
}

static inline size_t dft_result_parts(const struct dft *dft)
{
	return dft->is_onesided && dft->is_inverse ? 1 : 2;
}

size_t dft_scratch_bytes(const struct dft *dft);
void ref_dft(const struct dft *dft, const void *in, void *out, void *scratch);

#endif
