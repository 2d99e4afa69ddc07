/* SPDX-License-Identifier: MIT */
/* Finding the largest elements. Of equal ones, the first counts as the larger. */
#ifndef KERNELS_REF_ORDER_H
#define KERNELS_REF_ORDER_H

#include <stdbool.h>

#include "kernels/ref/number.h"

/* The input is [outer][length][inner], and length is not 0. */
struct search {
	size_t outer, length, inner;
	enum number_type type, index_type;
};

struct ranked {
	int64_t key;
	size_t index;
};

/* A key that orders as the number does. */
int64_t ranked_key(float value);

/* For integers, float32 and float64. Both zeros of a float have the key 0. */
int64_t element_key(enum number_type type, const void *data, size_t at);
void element_copy(enum number_type type, void *to, size_t to_at, const void *from, size_t from_at);

/* A heap sorts only as far as it is read: make it once, then pop the largest while any is left. */
void heap_make(struct ranked *heap, size_t count);
size_t heap_pop(struct ranked *heap, size_t *count);

void ref_arg_extreme(const struct search *search, bool smallest, const void *in, void *indices);

/* Along the last axis, so inner is 1. The heap has room for k entries. */
void ref_top_k(const struct search *search, size_t k, const void *in, void *values, void *indices,
	       struct ranked *heap);

/* How many of the rising boundaries each element is not below. Integers compare as float32. */
void ref_bucketize(enum number_type type, const void *in, size_t count, const float *boundaries,
		   size_t boundary_count, int32_t *out);

#endif
