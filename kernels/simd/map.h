/* SPDX-License-Identifier: MIT */
/* Functions of one element with a float on at least one side, and softmax. */
#ifndef KERNELS_SIMD_MAP_H
#define KERNELS_SIMD_MAP_H

#include "kernels/isa.h"
#include "kernels/macros.h"
#include "kernels/ref/softmax.h"

enum map_function {
	MAP_QUANTIZE,
	MAP_DEQUANTIZE,
	MAP_FROM_HALF,
	MAP_TO_HALF,
	MAP_ABS,
	MAP_NEG,
	MAP_SQUARE,
	MAP_SQRT,
	MAP_RSQRT,
	/* These may differ from the C library's in the last places. */
	MAP_EXP,
	MAP_ELU,
	MAP_LOGISTIC,
	MAP_TANH,
	MAP_GELU,
	MAP_GELU_TANH,
	MAP_CUBE,
	MAP_ERF,
	MAP_SOFTPLUS,
	MAP_LOG,
	MAP_SIN,
	MAP_COS,
	MAP_COUNT,
};

struct map_rule {
	enum number_type integer_type; /* of the side that is not float: 8 or 16 bits */
	int32_t zero;
	float scale;
	bool rounds_to_even; /* else halves go away from zero */
};

typedef void (*map_fn)(void *out, const void *in, size_t count, const struct map_rule *rule);

/* Short rows go through each step of a softmax together, so that none waits for its own result. */
#define SOFTMAX_MOST_ROWS 16

static inline size_t softmax_rows_at_once(size_t depth)
{
	return CLAMP(2048 / depth, 1, SOFTMAX_MOST_ROWS);
}

/* Of softmax_bytes(): a word for each element. */
static inline size_t softmax_scratch_bytes(size_t depth)
{
	return softmax_rows_at_once(depth) * ROUND_UP(depth * sizeof(int32_t), CACHE_LINE);
}

struct map_kernels {
	const char *convert_name, *function_name, *softmax_name;
	map_fn functions[MAP_COUNT];
	void (*softmax_floats)(const struct ref_softmax *softmax, const float *in, float *out,
			       size_t rows);
	void (*softmax_bytes)(const struct ref_softmax *softmax, const uint8_t *in, uint8_t *out,
			      size_t rows, int32_t *scratch);
};

SIMD_DECLARE(struct map_kernels, map_kernels);

#endif
