/* SPDX-License-Identifier: MIT */
/* Adds a multiple of one row of floats to another. */
#ifndef KERNELS_REF_SCALED_SUM_H
#define KERNELS_REF_SCALED_SUM_H

#include <stddef.h>

static inline void add_scaled(float *restrict sums, const float *restrict in, float weight,
			      size_t count)
{
	/* Compilers make vector code of a block of known length. */
	const size_t block = 4;
	size_t i = 0;

	for (; i + block <= count; i += block)
		for (size_t k = 0; k < block; k++)
			sums[i + k] += weight * in[i + k];
	for (; i < count; i++)
		sums[i] += weight * in[i];
}

#endif
