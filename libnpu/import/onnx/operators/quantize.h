/* SPDX-License-Identifier: MIT */
/*
 * Quantised operators are expanded as DEQUANTIZE, the float operator and QUANTIZE. The passes in
 * passes/integer_layers.c and passes/narrow_weights.c then take the floats out again.
 */
#ifndef IMPORT_ONNX_OPERATORS_QUANTIZE_H
#define IMPORT_ONNX_OPERATORS_QUANTIZE_H

#include "import/onnx/operator.h"

/*
 * A real value is scale * (element - zero). Each of the two is one number, a vector along the axis,
 * or a tensor that broadcasts. With a block, they have an entry for so many indices of the axis.
 */
struct coding {
	struct tensor *scale;
	struct tensor *zero; /* NULL for 0 */
	int64_t axis, block;
};

/* A node's scale, and its zero point in the input after it. */
static inline struct coding coding_at(const struct expansion *x, uint32_t input, int64_t axis)
{
	return (struct coding){ .scale = x->in[input],
				.zero = optional_input(x, input + 1),
				.axis = axis };
}

/* A scale or zero point, so that it broadcasts to the tensor. */
struct tensor *emit_aligned(struct expansion *x, struct tensor *values, const struct tensor *tensor,
			    const struct coding *coding);

struct tensor *emit_dequantize(struct expansion *x, struct tensor *in, struct coding coding);
struct tensor *emit_quantize(struct expansion *x, struct tensor *in, struct coding coding,
			     enum npu_type type);

/* Lets the layer that made the tensor round its input to 8 bits. */
void allow_rounded_input(struct tensor *result);

/* Of constants in blocks along the last of two axes. NULL if they are not of that kind. */
struct tensor *emit_dequantize_blocks(struct expansion *x, struct tensor *in, struct coding coding);

#endif
