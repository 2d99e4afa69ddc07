/* SPDX-License-Identifier: MIT */
/* Replaces the three roundings of an 8-bit ADD or SUB by one, where that changes no result. */
#ifndef LOWER_LINEAR_ADD_H
#define LOWER_LINEAR_ADD_H

#include "graph/weight_cache.h"
#include "lower/coding.h"

/* clamp((a * factors[0] + b * factors[1] + offset) >> shift), of the elements as they are stored.
 */
struct linear_add {
	int64_t factors[2], offset;
	int32_t shift;
};

/* The exact rule of such a node, for a kernel whose a is input number main. With float scaling it
 * may be a MUL too. */
struct quantized_params add_params_of(const struct node *node, uint32_t main, uint8_t extra_flip);

/* The kernel that applies it. */
pointwise_fn add_kernel_of(const struct pointwise_kernels *kernels, const struct node *node);

/* By how many steps the output moves for one of that input, without the sign. */
static inline double add_slope(const struct node *node, uint32_t input)
{
	return (double)tensor_scale(node->inputs[input]) / tensor_scale(node->outputs[0]);
}

/*
 * Finds, once for the cache, a function with that shift that equals the node on all 65,536 pairs
 * of bytes; NULL if there is none. The shift is at least 8, and a slope, shifted up, below 2^32.
 */
int linear_add_find(struct weight_cache *cache, const struct node *node, int32_t shift,
		    const struct linear_add **linear);

#endif
