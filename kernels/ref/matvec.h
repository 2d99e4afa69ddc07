/* SPDX-License-Identifier: MIT */
/* Float layers that are made of products of a matrix and a vector, whichever code does those. */
#ifndef KERNELS_REF_MATVEC_H
#define KERNELS_REF_MATVEC_H

#include <math.h>

#include "kernels/ref/number.h"

/* Adds to each sum the product of its row of the matrix with the vector. */
typedef void (*matvec_fn)(float *sums, const float *matrix, const float *vector, size_t rows,
			  size_t depth);

void ref_matvec(float *sums, const float *matrix, const float *vector, size_t rows, size_t depth);

/* A layer has items that do not depend on each other. These are [first, end) of them. */
struct matvec_share {
	matvec_fn matvec;
	size_t first, end;
};

/* tanh, or else a clamp. */
struct float_activation {
	bool is_tanh;
	float min, max;
};

/* The bias may be NULL. */
void sums_start(float *sums, const float *bias, size_t count);
void sums_activate(float *sums, const struct float_activation *activation, size_t count);

#endif
