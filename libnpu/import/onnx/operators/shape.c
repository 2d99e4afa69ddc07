// SPDX-License-Identifier: MIT
/* Operators that read a shape, or give the same elements another. */
#include "import/onnx/operator.h"

static void expand_identity(struct expansion *x)
{
	x->out[0] = x->in[0];
}

static int64_t shape_bound(int64_t axis, int64_t rank)
{
	return CLAMP(axis < 0 ? axis + rank : axis, 0, rank);
}

static void expand_shape(struct expansion *x)
{
	const int64_t rank = rank_of(x->in[0]);
	const int64_t end = shape_bound(int_attribute(x, "end", rank), rank);
	int64_t dims[NPU_MAX_RANK];
	uint32_t count = 0;

	for (int64_t i = shape_bound(int_attribute(x, "start", 0), rank); i < end; i++)
		dims[count++] = dim_of(x->in[0], i);
	x->out[0] = emit_ints(x, NPU_TYPE_INT64, (struct ints){ .at = dims, .count = count });
}

static void expand_size(struct expansion *x)
{
	x->out[0] = emit_scalar(x, NPU_TYPE_INT64, (double)tensor_elements(x->in[0]));
}

static void expand_reshape(struct expansion *x)
{
	const struct ints wanted = input_or_attribute(x, 1, "shape");
	const bool copies_for_zero = !int_attribute(x, "allowzero", 0);
	struct tensor *in = x->in[0];
	int64_t dims[NPU_MAX_RANK + 1], stretched = -1;
	const uint32_t rank = MIN(wanted.count, ARRAY_SIZE(dims));
	struct npu_shape shape;
	size_t rest;

	for (uint32_t i = 0; i < rank; i++) {
		dims[i] = wanted.at[i];
		if (!dims[i] && copies_for_zero && require_rank(x, in, i + 1, NPU_MAX_RANK))
			dims[i] = dim_of(in, i);
		if (wanted.at[i] == -1 && stretched < 0) {
			stretched = i;
			dims[i] = 1;
		}
	}
	shape = checked_shape(x, (struct ints){ .at = dims, .count = rank });
	rest = shape_span(&shape, 0, shape.rank);
	if (!x->err && stretched >= 0) {
		size_t elements = tensor_elements(in);

		/* Empty dimensions on both sides cancel. */
		if (!rest) {
			rest = elements = 1;
			for (uint32_t i = 0; i < NPU_MAX_RANK; i++) {
				rest *= i < rank ? (size_t)MAX(shape.dims[i], 1) : 1;
				elements *= (size_t)MAX(dim_of(in, i), 1);
			}
		}
		shape.dims[stretched] = (int32_t)(elements / rest);
	}
	x->out[0] = emit_reshape(x, in, shape);
}

static void expand_flatten(struct expansion *x)
{
	const struct npu_shape *shape = &x->in[0]->shape;
	const int64_t given = int_attribute(x, "axis", 1);
	const uint32_t axis =
		given == shape->rank ? shape->rank : checked_axis(x, given, shape->rank);

	x->out[0] = emit_reshape(x, x->in[0],
				 SHAPE(x, (int64_t)shape_span(shape, 0, axis),
				       (int64_t)shape_span(shape, axis, shape->rank)));
}

static void expand_squeeze(struct expansion *x)
{
	const struct ints listed = input_or_attribute(x, 1, "axes");
	uint32_t axes = checked_axes(x, listed, rank_of(x->in[0]));

	for (uint32_t i = 0; !listed.count && i < rank_of(x->in[0]); i++)
		axes |= (uint32_t)(dim_of(x->in[0], i) == 1) << i;
	x->out[0] = emit_squeeze(x, x->in[0], axes);
}

static void expand_unsqueeze(struct expansion *x)
{
	const struct ints listed = input_or_attribute(x, 1, "axes");
	const uint32_t axes = checked_axes(x, listed, rank_of(x->in[0]) + listed.count);

	require(x, (uint32_t)__builtin_popcount(axes) == listed.count, "an axis is named twice");
	x->out[0] = emit_unsqueeze(x, x->in[0], axes);
}

/* They read no element, so weights may leave memory. */
#define OF_SHAPE .op.weight_inputs = 1 << 0, .op.flags = OP_MOVES

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Identity, 1, 1), OF_SHAPE, .expand = expand_identity, .takes_sequence = true },
	{ ONNX_OP(Shape, 1, 1), OF_SHAPE, .expand = expand_shape, .output_type = gives_int64,
	  .attributes = "start end" },
	{ ONNX_OP(Size, 1, 1), OF_SHAPE, .expand = expand_size, .output_type = gives_int64 },
	{ ONNX_OP(Reshape, 2, 2), OF_SHAPE, .expand = expand_reshape, .attributes = "allowzero" },
	{ ONNX_OP(Flatten, 1, 1), OF_SHAPE, .expand = expand_flatten, .attributes = "axis" },
	{ ONNX_OP(Squeeze, 1, 2), OF_SHAPE, .expand = expand_squeeze, .attributes = "axes" },
	{ ONNX_OP(Unsqueeze, 1, 2), OF_SHAPE, .expand = expand_unsqueeze, .attributes = "axes" },
};

ONNX_FAMILY(shape, rows);
