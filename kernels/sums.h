/* SPDX-License-Identifier: MIT */
/* Plain sums of products of int16, which wrap at 32 bits. */
#ifndef KERNELS_SUMS_H
#define KERNELS_SUMS_H

#include <stddef.h>

#include "kernels/isa.h"

struct sums_row {
	const int16_t *in, *weights;
	int32_t *out;
	size_t channels, depth;
};

struct sums_kernels {
	const char *name;
	/* in is [depth], and weights is [channels, depth]. */
	void (*dense)(const struct sums_row *row);
	/* Both are [depth, channels]. */
	void (*depthwise)(const struct sums_row *row);
};

SIMD_DECLARE(struct sums_kernels, sums_kernels);

#endif
