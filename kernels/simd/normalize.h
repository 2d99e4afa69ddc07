/* SPDX-License-Identifier: MIT */
/* Rows of floats, each scaled or shifted by what all its elements come to. */
#ifndef KERNELS_SIMD_NORMALIZE_H
#define KERNELS_SIMD_NORMALIZE_H

#include <stddef.h>

#include "kernels/isa.h"

typedef void (*normalize_fn)(const float *in, float *out, size_t rows, size_t depth);

struct normalize_kernels {
	const char *name;
	normalize_fn l2, log_softmax;
};

SIMD_DECLARE(struct normalize_kernels, normalize_kernels);

#endif
