/* SPDX-License-Identifier: MIT */
/* Scaled dot-product attention, of one query at a time. */
#ifndef KERNELS_REF_ATTENTION_H
#define KERNELS_REF_ATTENTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum mask_kind {
	MASK_NONE,
	MASK_ADDED, /* floats, which are added to the scores */
	MASK_KEEPS, /* truth values: a score is replaced where they are false */
	MASK_HIDES, /* and where they are true */
};

/* Strides count elements, and any may be zero. */
struct attention {
	size_t keys, depth, value_depth;
	size_t key_stride, value_stride, mask_stride; /* from one key to the next */
	size_t query_depth_stride, key_depth_stride, value_depth_stride, out_depth_stride;
	bool has_half_keys, has_half_values; /* float16, and not float32 */
	float scale;
	float logit_cap; /* 0 for none */
	enum mask_kind mask;
	float masked_score; /* that replaces a score */
	bool zeroes_nan_rows; /* a softmax that is NaN, as when all is hidden, counts as zeros */
};

/* sum is that of a query's weights. */
static inline bool attention_gives_zeros(const struct attention *attention, float sum)
{
	return attention->zeroes_nan_rows && !(sum > 0);
}

struct attention_query {
	const float *in;
	const void *mask;
	float *out;
};

/* scores has room for a float for each key. */
void ref_attention(const struct attention *attention, const struct attention_query *query,
		   const void *keys, const void *values, float *scores);

#endif
