/* SPDX-License-Identifier: MIT */
/* Kernels that map each element, or pair of elements, to one. */
#ifndef KERNELS_POINTWISE_H
#define KERNELS_POINTWISE_H

#include "kernels/conv.h"
#include "kernels/macros.h"

/* rows runs of count elements; strides are in bytes. out may be a, if their elements' sizes agree.
 */
struct span {
	char *out;
	const char *a;
	const char *b;
	size_t count;
	size_t rows;
	size_t out_stride, a_stride, b_stride;
};

typedef void (*pointwise_fn)(const struct span *span, const void *params);

/* How a byte becomes an integer: (byte ^ flip) - zero. */
struct byte_source {
	uint8_t zero;
	uint8_t flip;
};

/* Elements are shuffled a block at a time, unless one's repeats fill a cache line. */
#define REPEAT_BLOCK_BYTES 16
#define REPEAT_PLACES (REPEAT_BLOCK_BYTES * CACHE_LINE)

/* Each element is written so many times. */
struct repeat_params {
	size_t size, times; /* an element has 1, 2 or 4 bytes */
	uint8_t places[REPEAT_PLACES + CACHE_LINE]; /* which byte of a block each result is */
};

static inline void repeat_init(struct repeat_params *params, size_t size, size_t times)
{
	params->size = size;
	params->times = times;
	for (size_t i = 0; size * times < CACHE_LINE && i < times * REPEAT_BLOCK_BYTES; i++)
		params->places[i] = (uint8_t)(i / size / times * size + i % size);
}

struct quantized_params {
	struct byte_source a, b;
	struct byte_coding out;
	int32_t left_shift; /* of a sum's inputs */
	bool subtracts;
	struct multiplier a_scale, b_scale, out_scale; /* in float, those of the tensors */
	int32_t min, max; /* int16 only, which has no zero points */
};

/*
 * A sum of two bytes as one linear function, in two halves for 28 bits of precision:
 * ((low . (a, b) + low_start >> LINEAR_LOW_BITS) + high . (a, b) + high_start) >> shift.
 */
#define LINEAR_LOW_BITS 14

struct linear_params {
	uint8_t a_flip, b_flip;
	struct byte_coding out; /* its zero point is in high_start */
	int16_t low[2], high[2];
	int32_t low_start, high_start;
	int32_t shift;
};

/* By channel. Each array starts over after the last, for a cache line. */
struct real_scaling {
	const float *scales, *bias;
	size_t channels;
};

/* From a convolution's int32 sums. */
struct rescale_params {
	size_t first_channel; /* the span's, in the arrays */
	const struct multiplier *multipliers;
	const int64_t *bias; /* rescale_wide only; may be NULL */
	bool to_int16;
	struct byte_coding coding;
	int32_t min, max; /* int16 only */

	/* To floats: sum * step * scale + bias. */
	struct real_scaling reals;
	float step, real_min, real_max;
};

enum float_op {
	FLOAT_ADD,
	FLOAT_SUB,
	FLOAT_SUB_FROM, /* b - a */
	FLOAT_MUL,
	FLOAT_DIV,
	FLOAT_DIV_INTO, /* b / a */
	FLOAT_MINIMUM,
	FLOAT_MAXIMUM,
	FLOAT_SQUARED_DIFFERENCE,
	FLOAT_PRELU,
	FLOAT_OP_COUNT,
};

struct float_params {
	float min, max;
	float slope; /* of leaky_relu */
};

struct pointwise_kernels {
	const char *isa;

	pointwise_fn flip; /* struct byte_source: bytes ^ flip */
	pointwise_fn widen; /* struct byte_source: bytes to int16 */
	pointwise_fn rescale; /* struct rescale_params: by scale_int32() */
	pointwise_fn rescale_wide; /* the same by scale_int64(), to int16 */
	pointwise_fn rescale_reals; /* the same, to floats */
	pointwise_fn round_to_int16; /* a float: the inverse of the step */
	/* struct repeat_params. It counts a's bytes. */
	pointwise_fn repeat;
	/* The smallest and the largest of these and 0. NaN is beyond any number of its sign. */
	struct float_params (*range)(const float *values, size_t count);

	pointwise_fn look_up; /* uint8_t[256] */
	pointwise_fn add, multiply, squared_difference; /* struct quantized_params */
	pointwise_fn add_in_float, multiply_in_float; /* the same, on the real values */
	pointwise_fn prelu; /* by a_scale, or below zero by out_scale */
	pointwise_fn add_int16, multiply_int16;
	pointwise_fn add_linear; /* NULL where it is no faster than add */

	/* struct float_params. The second of each pair takes one b for a whole row. */
	pointwise_fn binary[FLOAT_OP_COUNT][2];
	pointwise_fn clamp, hard_swish, leaky_relu;
};

SIMD_DECLARE(struct pointwise_kernels, pointwise_kernels);

#endif
