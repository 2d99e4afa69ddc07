/* SPDX-License-Identifier: MIT */
/* Tensors and the nodes between them. */
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include "graph/types.h"

struct op;

/*
 * A real value is scale * (element - zero point). There is one such pair for the tensor, or one for
 * each index of the axis.
 *
 * A constant may have blocks instead, and then no pairs. A block is block_length neighbours along
 * the last axis, or fewer at the end of a row, with a scale of either sign. Its zero point is
 * type_middle(). Block scales are weights: they are read only under the tensor's pin, and never
 * while planning.
 */
struct quant {
	uint32_t count; /* of pairs */
	uint32_t axis;
	const float *scales;
	const int32_t *zero_points;

	uint32_t block_length; /* 0 unless there are blocks */
	enum npu_type block_scale_type; /* float16 or float32 */
	const void *block_scales; /* in C order, as the elements are */
};

/* How many nodes in a row may make one sequence of another, where it is made again. */
#define MAX_SEQUENCE_STEPS 512

/* What a tensor stands for that only compound operators may read. */
struct sequence {
	struct tensor **at;
	uint32_t count;
	const struct tensor *earlier; /* in a loop: the variable with the elements before these */
	bool is_absent; /* an optional that has no value */
};

struct tensor {
	const char *name; /* never NULL */
	uint32_t id; /* dense and unique over all subgraphs of a model or plan */
	enum npu_type type;
	struct npu_shape shape;
	uint32_t unknown_dims;
	const char *const *dim_names; /* of a port, by axis; NULL where the model has none */
	struct quant quant;
	const void *data; /* a constant's elements, aligned for the type; else NULL */
	const void *shared_data; /* equals data if every plan of the model has it at that address */
	const void *initial; /* of state: its elements after a reset; NULL for zeros */
	const struct sequence *sequence; /* NULL unless it is the marker of one */
	const char *signature_name;
	const char *variable; /* of state: what a runner knows it by */
	uint32_t file_index; /* in its subgraph of a TFLite file */
	uint32_t handle; /* of state that is a resource variable: its number plus 1; else 0 */
	bool is_dynamic; /* its shape depends on the data */
	bool decides_shape; /* its elements are needed to infer a shape, and are not known yet */
	bool is_state; /* kept between runs; its operator updates it in place */
	bool is_output; /* of its graph */

	/* Kept up to date from the end of the passes on. */
	struct node *producer;
	uint32_t reader_count; /* input slots of nodes that name it */
};

/* An operator as the file or the builder gave it. */
struct layer {
	uint64_t guid;
	const char *name;
	const char *operator_name;
	uint32_t subgraph;
	uint32_t index;
};

struct node {
	const struct op *op;
	void *params; /* op->params_bytes of the struct that its family declares */
	struct tensor **inputs; /* NULL for an optional one that is left out */
	struct tensor **outputs;
	uint32_t input_count;
	uint32_t output_count;
	const char *compound_name; /* of the operator that it was expanded from, if any */
	const struct layer **layers; /* those it stands for, once passes have merged some */
	uint32_t layer_count;
};

struct graph {
	struct node **nodes; /* in an order in which they can run */
	struct tensor **inputs;
	struct tensor **outputs;
	uint32_t node_count;
	uint32_t input_count;
	uint32_t output_count;
};

/* The product of dimensions [first, end). It cannot overflow once the shape has been checked. */
static inline size_t shape_span(const struct npu_shape *shape, uint32_t first, uint32_t end)
{
	size_t elements = 1;

	for (uint32_t i = first; i < end; i++)
		elements *= (size_t)shape->dims[i];
	return elements;
}

static inline size_t tensor_elements(const struct tensor *tensor)
{
	return shape_span(&tensor->shape, 0, tensor->shape.rank);
}

static inline size_t tensor_bytes(const struct tensor *tensor)
{
	return type_bytes(tensor->type, tensor_elements(tensor));
}

/* types is a set of TYPE_BIT()s. */
static inline bool tensor_has_type(const struct tensor *tensor, uint32_t types)
{
	return types >> tensor->type & 1;
}

/* The last dimension; 1 for a scalar. */
static inline size_t tensor_channels(const struct tensor *tensor)
{
	return tensor->shape.rank ? (size_t)tensor->shape.dims[tensor->shape.rank - 1] : 1;
}

/* Of a tensor that has blocks. */
static inline size_t tensor_row_blocks(const struct tensor *tensor)
{
	return (tensor_channels(tensor) + tensor->quant.block_length - 1) /
	       tensor->quant.block_length;
}

/* 0 unless it has blocks. */
size_t tensor_block_count(const struct tensor *tensor);

static inline size_t tensor_block_scale_bytes(const struct tensor *tensor)
{
	return type_bytes(tensor->quant.block_scale_type, tensor_block_count(tensor));
}

/* Whether its elements cannot be moved or read one by one: they share bytes, or block scales. */
static inline bool tensor_is_packed(const struct tensor *tensor)
{
	return tensor_has_type(tensor, TYPES_SUB_BYTE) || tensor->quant.block_length;
}

/* Both are 0 for a tensor that is not quantised, or has blocks. */
static inline float tensor_scale(const struct tensor *tensor)
{
	return tensor->quant.count ? tensor->quant.scales[0] : 0;
}

static inline int32_t tensor_zero_point(const struct tensor *tensor)
{
	return tensor->quant.count ? tensor->quant.zero_points[0] : 0;
}

bool tensor_zero_points_are(const struct tensor *tensor, int32_t zero_point);

static inline bool tensor_is_symmetric(const struct tensor *tensor)
{
	return tensor_zero_points_are(tensor, 0);
}

static inline bool tensor_is_centred(const struct tensor *tensor)
{
	return tensor_zero_points_are(tensor, type_middle(tensor->type));
}

/* NULL for an optional input that is left out, in the list or past its end. */
static inline struct tensor *node_input(const struct node *node, uint32_t index)
{
	return index < node->input_count ? node->inputs[index] : NULL;
}

/* 0 if the type, shape and quantisation make sense and are within the limits. */
int tensor_check(const struct tensor *tensor);
int tensor_check_shape(const struct tensor *tensor);

/* Which pair or block an element has, by its place in C order. */
size_t tensor_quant_index(const struct tensor *tensor, size_t element);

/* Fills a whole struct, size included. */
void tensor_describe(const struct tensor *tensor, struct npu_tensor_info *info);

/* Each byte of a state tensor that holds zeros. */
static inline uint8_t tensor_zero_byte(const struct tensor *tensor)
{
	return tensor->type == NPU_TYPE_INT8 ? (uint8_t)tensor_zero_point(tensor) : 0;
}

/* Writes what a state tensor holds after a reset. */
void tensor_reset_state(const struct tensor *tensor, void *data);

bool shape_equal(const struct npu_shape *a, const struct npu_shape *b);

/* For messages: shape_text(&shape).text is "[1,224,224,3]". */
struct shape_text {
	char text[NPU_MAX_RANK * 12 + 3];
};

struct shape_text shape_text(const struct npu_shape *shape);

#endif
