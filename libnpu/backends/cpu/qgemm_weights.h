/* SPDX-License-Identifier: MIT */
/* Quantised weights of float layers, packed in their stored width. */
#ifndef BACKENDS_CPU_QGEMM_WEIGHTS_H
#define BACKENDS_CPU_QGEMM_WEIGHTS_H

#include "backends/cpu/cpu.h"
#include "kernels/macros.h"
#include "kernels/qgemm/qgemm.h"
#include "lower/product.h"

struct qgemm_weights {
	const struct tensor *tensor;
	bool is_transposed; /* the tensor is [depth][channel] */
	const struct qgemm_layout *layout;
	struct qgemm_shape shape;
	/* Each block is half a chunk, and is filled up with zeros. So must the rows be. */
	bool is_spread;
};

/* False if the kernels do not take the tensor as that matrix. */
bool qgemm_weights_describe(const struct cpu *cpu, const struct tensor *tensor, size_t channels,
			    bool is_transposed, struct qgemm_weights *weights);

/* NULL unless some plan of the model has packed them. */
const void *qgemm_weights_find(const struct cpu *cpu, const struct qgemm_weights *weights);
int qgemm_weights_pack(const struct cpu *cpu, const struct qgemm_weights *weights,
		       const void **packed);

static inline bool tensor_has_float_block_scales(const struct tensor *tensor)
{
	return tensor->quant.block_length && tensor->quant.block_scale_type == NPU_TYPE_FLOAT32;
}

static inline bool qgemm_weights_can_unpack(const struct qgemm_weights *weights)
{
	return !weights->is_spread && !tensor_has_float_block_scales(weights->tensor);
}

/* Copies so many pieces of that size, each with as many bytes of filling after it. */
void qgemm_spread(void *to, const void *from, size_t pieces, size_t bytes, uint8_t filling);

static inline size_t qgemm_weights_bytes(const struct qgemm_weights *weights)
{
	return DIV_ROUND_UP(weights->shape.channels, weights->layout->lanes) *
	       weights->layout->column_bytes(&weights->shape);
}

#endif
