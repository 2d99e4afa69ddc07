/* SPDX-License-Identifier: MIT */
/* What the operators that move data share: index operands, axes, shapes and views. */
#ifndef OPS_GEOMETRY_H
#define OPS_GEOMETRY_H

#include "kernels/ref/view.h"
#include "ops/check.h"
#include "ops/family.h"
#include "ops/operand.h"

#define TYPES_MOVABLE TYPES_WHOLE_BYTE

static inline struct view tensor_view(const struct tensor *tensor)
{
	return view_dense(tensor->shape.rank, tensor->shape.dims);
}

/* The element that stands for zero, in the low bytes. */
int64_t tensor_zero_element(const struct tensor *tensor);

/* An element of a constant that operand_constant() has accepted. */
static inline int64_t operand_at(const struct tensor *operand, size_t index)
{
	return number_load(operand_type(operand), operand->data, index);
}

/* The same of an input that may be known only at run time. */
static inline int64_t call_operand_at(const struct op_call *call, uint32_t input, size_t index)
{
	return number_load(operand_type(call->node->inputs[input]), call->in[input], index);
}

#define OPERAND_ANY_COUNT SIZE_MAX

/* Check that a tensor holds count indices; role is what messages call it. */
int operand_indices(const struct tensor *operand, const char *role, size_t count);
int operand_constant(const struct tensor *operand, const char *role, size_t count);

/* A constant that lists dimensions. -1 passes where may_stretch. */
int operand_shape(const struct tensor *operand, bool may_stretch, struct npu_shape *shape);

/* Axes count from the end when they are negative. */
int axis_check(int64_t axis, uint32_t rank, const struct tensor *tensor);

/* A constant with one axis, among rank axes. */
int operand_axis(const struct tensor *operand, uint32_t rank, const struct tensor *tensor);

static inline uint32_t axis_resolve(int64_t axis, uint32_t rank)
{
	return (uint32_t)(axis < 0 ? axis + rank : axis);
}

/* A constant that lists axes of the tensor, in any order and maybe twice, and their bits. */
int operand_axes(const struct tensor *operand, size_t count, const struct tensor *tensor);
uint32_t operand_axis_mask(const struct tensor *operand, const struct tensor *tensor);

/* These refuse a dimension that is negative or too large, and a rank that is too high. */
int shape_set_dim(struct npu_shape *shape, uint32_t axis, int64_t dim);
int shape_append(struct npu_shape *shape, int64_t dim);
int shape_append_span(struct npu_shape *shape, const struct npu_shape *from, uint32_t first,
		      uint32_t end);

/* The shape with axis put in, where it has the given dimension. */
int shape_insert(struct npu_shape *result, const struct npu_shape *from, uint32_t axis,
		 int64_t dim);

/* The shape without the axes whose bits are set. */
struct npu_shape shape_without(const struct npu_shape *shape, uint32_t axes);

/* The same type, and for 8 and 16 bits the same scale and zero point. */
int check_same_encoding(const struct tensor *tensor, const struct tensor *model);

/* Copies input 0 to the output, which may be the same memory. */
int call_copy_input(const struct op_call *call);

/* Sets every element of the output. */
int call_fill(const struct op_call *call, const void *element);

/* Runs an operator whose output is a view of input 0, made dense. */
int call_pack_view(const struct op_call *call, const struct view *view);

#endif
