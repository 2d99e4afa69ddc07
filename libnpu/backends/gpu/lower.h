/* SPDX-License-Identifier: MIT */
/* How each kind of node is checked, and turned into launches. */
#ifndef BACKENDS_GPU_LOWER_H
#define BACKENDS_GPU_LOWER_H

#include "backends/gpu/codegen.h"
#include "kernels/ref/filter.h"
#include "lower/epilogue.h"
#include "lower/product.h"
#include "ops/check.h"

/* Kernels count elements in 32 bits, with room for a group's overshoot. */
#define MAX_ELEMENTS (1u << 30)

/* What decides whether a node has a kernel. */
struct validation {
	const struct gpu_traits *traits;
	struct weight_cache *cache; /* may be NULL */
};

/* Adds the launches of the next node, and of those that it takes on. */
int lower_next(struct lowering *lowering);

/* A tensor of the back end's own, stored as the one with that id is. NULL without memory. */
struct tensor *lowering_add_tensor(struct lowering *lowering, const struct tensor *like);

/* Whether its kernel can read and write floats that are stored in 16 bits. */
bool node_takes_halves(const struct node *node);
/* Fills in the lowering's short_types and rounded_copies, for tensors of so many ids. */
void choose_short_types(const struct lowering *lowering, uint32_t ids);
/* After codegen_epilogue(): adds a rounded copy of its result, if a reader wants one. */
void offer_rounded_copy(struct codegen *codegen, const struct tensor *result);
bool has_rounded_copy(const struct lowering *lowering, const struct tensor *tensor);

/* Gives the output its input's memory, or copies a constant. */
int view_lower(struct lowering *lowering, const struct node *node);

int map_validate(const struct validation *validation, const struct node *node);
int map_lower(struct lowering *lowering, const struct node *node);

/*
 * Defines finish() for a kernel whose values are this tensor. It takes on the elementwise nodes
 * that come next and are the only readers, and writes the last one's output, which it gives.
 */
const struct tensor *codegen_epilogue(struct codegen *codegen, const struct tensor *tensor);

/* An expression of a, and of b if it has that factor. */
const char *gate_formula(struct codegen *codegen, const struct node *node);

int filter_validate(const struct validation *validation, const struct node *node);
/* Whether its weights are constant and have the input's channels. */
bool convolution_is_one_matrix(const struct node *node);
int convolution_lower(struct lowering *lowering, const struct node *node);
int transposed_lower(struct lowering *lowering, const struct node *node);
int matmul_lower(struct lowering *lowering, const struct node *node);

/* Rows so few that a product's time goes on reading its weights. */
bool matvec_takes(const struct lowering *lowering, const struct node *node);
/* Whether two such nodes can be one launch, if they follow one another. */
bool matvec_joins(const struct lowering *lowering, const struct node *first,
		  const struct node *other);
/* Whether the products that come next are all that read this norm, and can apply it. */
bool matvec_takes_norm(const struct lowering *lowering, const struct node *norm);
/* Of a node that it takes, or of such a norm. */
int matvec_lower(struct lowering *lowering, const struct node *node);

/* Enough for one channel of the weights, in any type. */
static inline size_t channel_room(const struct product *product)
{
	return product->depth * sizeof(float);
}

/* A channel's 8-bit weights, less their zero point. */
void read_steps(const struct product *product, size_t channel, int16_t *steps);

/*
 * What sums.cl needs, for so many channels. If the weights are packed, the bias allows for the
 * input's zero point; if not, the kernel subtracts both zero points.
 */
void sums_describe(struct codegen *codegen, const struct product *product, size_t channels,
		   bool is_packed);

/* For the kernels that read weights in the model's order; channel_step elements share a scale. */
void plain_weights_describe(struct codegen *codegen, const struct product *product,
			    size_t channel_step);

/* What takes the place of sums.cl in those kernels, for int16. */
void long_sums_describe(struct codegen *codegen, const struct product *product);

static inline bool has_long_sums(const struct product *product)
{
	return product->in->type == NPU_TYPE_INT16;
}

static inline const char *plain_sums_text(const struct product *product)
{
	return has_long_sums(product) ? opencl_long_sums : opencl_sums;
}

/* Such weights as real numbers, for a kernel that also calls sums_describe(). */
void real_weights_describe(struct codegen *codegen, const char *name, const struct product *product,
			   size_t channel_step);

/* A depthwise convolution with constant weights and no multiplier. */
int depthwise_lower(struct lowering *lowering, const struct product *product);
void depthwise_describe(struct codegen *codegen, const struct product *product);

/* The constants of a depthwise convolution that rows.cl computes, so many channels at a time. */
void inner_depthwise_describe(struct codegen *codegen, const struct product *product,
			      uint32_t lanes);

/*
 * A product with one constant matrix. Its rows may be computed on the way, by a depthwise
 * convolution that gemm_takes_depthwise() has accepted; else that is NULL.
 */
int gemm_lower(struct lowering *lowering, const struct product *depthwise,
	       const struct product *product);
/* Whether two matrix products of the same rows can be one launch, if they follow one another. */
bool gemm_joins(const struct lowering *lowering, const struct node *first,
		const struct node *other);
/* Whether the product is on tensor cores, and at the speed of bytes or halves. */
bool gemm_has_spare_time(const struct lowering *lowering, const struct tensor *in);
bool gemm_takes_depthwise(const struct lowering *lowering, const struct product *depthwise,
			  const struct product *product);

/* A node's window, and the input that it slides over, with the lowering's PAD folded in. */
struct window window_of(const struct lowering *lowering, const struct node *node);
void window_describe(struct codegen *codegen, const struct node *node, const struct window *window);
/* The same, for a kernel that has declared "in" itself. */
void window_describe_numbers(struct codegen *codegen, const struct tensor *in,
			     const struct window *window);
int window_validate(const struct window *window);
/* Whether a PAD's reader is a maximum that can apply it. Passes have folded those of filters. */
bool window_takes_pad(const struct node *pad, const struct node *reader);

int pool_validate(const struct validation *validation, const struct node *node);
int pool_lower(struct lowering *lowering, const struct node *node);
int reduce_validate(const struct validation *validation, const struct node *node);
int reduce_lower(struct lowering *lowering, const struct node *node);
int softmax_validate(const struct validation *validation, const struct node *node);
int softmax_lower(struct lowering *lowering, const struct node *node);
int resize_lower(struct lowering *lowering, const struct node *node);
int search_lower(struct lowering *lowering, const struct node *node);

int norm_lower(struct lowering *lowering, const struct node *node);
int rope_lower(struct lowering *lowering, const struct node *node);
int attention_validate(const struct validation *validation, const struct node *node);
int attention_lower(struct lowering *lowering, const struct node *node);

int lstm_validate(const struct validation *validation, const struct node *node);
int lstm_lower(struct lowering *lowering, const struct node *node);
int detection_validate(const struct validation *validation, const struct node *node);
int detection_lower(struct lowering *lowering, const struct node *node);

int gather_lower(struct lowering *lowering, const struct node *node);
int embedding_validate(const struct validation *validation, const struct node *node);
int embedding_lower(struct lowering *lowering, const struct node *node);
int scatter_validate(const struct validation *validation, const struct node *node);
int update_lower(struct lowering *lowering, const struct node *node);

/* The inputs after the first must be constant. */
int move_validate(const struct validation *validation, const struct node *node);
int copy_lower(struct lowering *lowering, const struct node *node);
int join_lower(struct lowering *lowering, const struct node *node);
/* Copies a piece into the node's output, from that column on. */
int place_columns(struct lowering *lowering, const struct node *node, const struct tensor *piece,
		  size_t first);
int pad_lower(struct lowering *lowering, const struct node *node);
int mirror_lower(struct lowering *lowering, const struct node *node);
int repeat_lower(struct lowering *lowering, const struct node *node);
int select_lower(struct lowering *lowering, const struct node *node);
int slice_lower(struct lowering *lowering, const struct node *node);
int transpose_lower(struct lowering *lowering, const struct node *node);

/* An operand of a broadcast, with the axes of the result. */
static inline struct view view_of_broadcast(const struct broadcast *broadcast, uint32_t operand)
{
	struct view view = { 0 };

	for (size_t axis = broadcast->rank; axis--;)
		view_append(&view, broadcast->dims[axis],
			    (ptrdiff_t)broadcast->steps[operand][axis]);
	return view;
}

static inline bool is_float(const struct tensor *tensor)
{
	return tensor->type == NPU_TYPE_FLOAT32;
}

static inline bool is_view(const struct node *node)
{
	return node->op->flags & OP_VIEW;
}

/* What the tensor is a view of, or itself. */
static inline const struct tensor *viewed_by(const struct tensor *tensor)
{
	while (tensor->producer && is_view(tensor->producer))
		tensor = tensor->producer->inputs[0];
	return tensor;
}

#endif
