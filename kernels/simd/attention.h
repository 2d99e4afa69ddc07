/* SPDX-License-Identifier: MIT */
/* Attention of several queries to the same keys and values, which are read where they lie. */
#ifndef KERNELS_SIMD_ATTENTION_H
#define KERNELS_SIMD_ATTENTION_H

#include "kernels/isa.h"
#include "kernels/ref/attention.h"

#define ATTENTION_FEW_QUERIES 8
#define ATTENTION_MAX_QUERIES 96

struct attention_block {
	const struct attention_query *queries;
	size_t count;
	const void *keys, *values;
	float *scratch; /* cache-line aligned */
};

struct attention_kernel {
	const char *name;
	size_t (*scratch_bytes)(const struct attention *attention);
	void (*run)(const struct attention *attention, const struct attention_block *block);
};

/* For up to ATTENTION_MAX_QUERIES, at any strides. */
SIMD_DECLARE(struct attention_kernel, flash_attention);

#ifdef __x86_64__
/* The same, to about 8 bits, for keys and values of float32. */
extern const struct attention_kernel flash_attention_amx;
#else
/* The same, where the keys and the values each have a stride of 1. */
extern const struct attention_kernel flash_attention_sme2;
#define ATTENTION_SME_QUERIES 16 /* the fewest that pay for its switches of mode */
#endif

/* For up to ATTENTION_FEW_QUERIES. The keys and the values each have a stride of 1. */
SIMD_DECLARE(struct attention_kernel, decode_attention);

#endif
