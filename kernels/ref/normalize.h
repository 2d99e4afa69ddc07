/* SPDX-License-Identifier: MIT */
/* Normalisations along rows of depth elements. */
#ifndef KERNELS_REF_NORMALIZE_H
#define KERNELS_REF_NORMALIZE_H

#include "kernels/ref/number.h"

/* A row of floats is divided by no less. */
#define L2_MIN_NORM 1e-6f

/* The longest 8-bit row whose sum of squares always fits 32 bits. */
#define REF_L2_MAX_DEPTH (INT32_MAX / (255 * 255))

struct ref_response_norm {
	int32_t radius;
	float bias, alpha, beta;
	int32_t extra; /* elements from i + radius on, 0 to 255 */
};

/* An 8-bit output has scale 1/128. */
void ref_l2_normalize(const struct number_format *from, const struct number_format *to,
		      const void *in, void *out, size_t rows, size_t depth);

void ref_response_normalize(const struct ref_response_norm *norm, const float *in, float *out,
			    size_t rows, size_t depth);

#endif
