/* SPDX-License-Identifier: MIT */
/* Pooling, and the reductions that are pooling by another name. */
#ifndef KERNELS_SIMD_POOL_H
#define KERNELS_SIMD_POOL_H

#include "kernels/fixed_point.h"
#include "kernels/isa.h"
#include "kernels/ref/number.h"

enum pool_result {
	POOL_MAX,
	POOL_MIN, /* only by extreme_rows; the rule's bounds apply to the mirrored elements */
	POOL_AVERAGE, /* integers round halves away from zero, and their sum fits an int32_t */
	POOL_SUM, /* integers are scaled, as struct reduction says */
	POOL_FLOAT_SCALED_SUM, /* the same, with float scaling */
	POOL_REAL_AVERAGE, /* of integers, as struct ref_pool says */
};

/* Strides count bytes. */
struct pool_rule {
	enum number_type type; /* float, or 8 or 16 bits */
	enum pool_result result;
	size_t row_stride, pixel_stride; /* the latter is the output's too */
	size_t window_stride;
	float real_min, real_max;
	int32_t min, max;
	int32_t in_zero, out_zero;
	struct multiplier scale;
	float in_scale, out_scale; /* of POOL_REAL_AVERAGE */
};

/* Neighbouring outputs whose windows have the same size, which is not empty. */
struct pool_span {
	const uint8_t *in, *in_end; /* the first window's corner; the end of the tensor */
	uint8_t *out;
	size_t pixels, channels;
	size_t rows, columns;
};

typedef void (*pool_fn)(const struct pool_rule *rule, const struct pool_span *span);

struct pool_kernels {
	const char *max_name, *sum_name;
	pool_fn max, sum;
	/* For windows of one row and one channel, which are at least a cache line long. */
	pool_fn extreme_rows;
	/* As sum, for windows of one row and one channel. Floats are added in another order. */
	pool_fn sum_rows;
	pool_fn sum_long; /* the same for many taps, of whole rows or of one, and any channels */
};

SIMD_DECLARE(struct pool_kernels, pool_kernels);

#endif
