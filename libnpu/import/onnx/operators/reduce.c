// SPDX-License-Identifier: MIT
/* Reductions, searches and running sums along axes. */
#include <math.h>

#include "import/onnx/operator.h"

static uint32_t reduced_axes(struct expansion *x)
{
	const struct ints axes = input_or_attribute(x, 1, "axes");

	if (axes.count || int_attribute(x, "noop_with_empty_axes", 0))
		return checked_axes(x, axes, rank_of(x->in[0]));
	return axis_bits(0, rank_of(x->in[0]));
}

static double result_of_nothing(enum op_code code)
{
	switch (code) {
	case OP_REDUCE_MAX:
		return -INFINITY;
	case OP_REDUCE_MIN:
		return INFINITY;
	default:
		return code == OP_REDUCE_PROD || code == OP_REDUCE_ALL;
	}
}

static struct tensor *reduce(struct expansion *x, enum op_code code, struct tensor *in,
			     bool keeps_dims)
{
	const uint32_t axes = reduced_axes(x);
	struct npu_shape shape = in->shape;

	if (in->type == NPU_TYPE_BOOL && (code == OP_REDUCE_MAX || code == OP_REDUCE_MIN))
		code = code == OP_REDUCE_MAX ? OP_REDUCE_ANY : OP_REDUCE_ALL;
	if (tensor_elements(in))
		return emit_reduce(x, code, in, axes, keeps_dims);
	for (uint32_t i = 0; i < shape.rank; i++)
		shape.dims[i] = axes >> i & 1 ? 1 : shape.dims[i];
	return emit_broadcast(x, emit_number(x, in, result_of_nothing(code)),
			      shape_without(&shape, keeps_dims ? 0 : axes));
}

static struct tensor *reduce_as_asked(struct expansion *x, enum op_code code, struct tensor *in)
{
	return reduce(x, code, in, int_attribute(x, "keepdims", 1));
}

static void expand_reduce(struct expansion *x)
{
	x->out[0] = reduce_as_asked(x, x->variant, x->in[0]);
}

static void expand_l1(struct expansion *x)
{
	x->out[0] = reduce_as_asked(x, OP_SUM, emit_unary(x, OP_ABS, x->in[0]));
}

static void expand_sum_square(struct expansion *x)
{
	x->out[0] = reduce_as_asked(x, OP_SUM, emit_mul(x, x->in[0], x->in[0]));
}

static struct tensor *as_real(struct expansion *x, struct tensor *in)
{
	return is_float(in) ? in : emit_cast(x, in, NPU_TYPE_FLOAT64);
}

static void expand_l2(struct expansion *x)
{
	struct tensor *in = as_real(x, x->in[0]);
	struct tensor *sum = reduce_as_asked(x, OP_SUM, emit_mul(x, in, in));

	x->out[0] = emit_cast(x, emit_unary(x, OP_SQRT, sum), x->in[0]->type);
}

static void expand_log_sum(struct expansion *x)
{
	struct tensor *sum = reduce_as_asked(x, OP_SUM, as_real(x, x->in[0]));

	x->out[0] = emit_cast(x, emit_unary(x, OP_LOG, sum), x->in[0]->type);
}

static void expand_log_sum_exp(struct expansion *x)
{
	struct tensor *in = as_real(x, x->in[0]), *max = reduce(x, OP_REDUCE_MAX, in, true);
	struct tensor *is_finite =
		emit_compare(x, OP_LESS, emit_unary(x, OP_ABS, max), emit_number(x, in, INFINITY));
	struct tensor *sum;

	max = emit_select(x, is_finite, max, emit_number(x, in, 0));
	sum = reduce_as_asked(x, OP_SUM, emit_unary(x, OP_EXP, emit_sub(x, in, max)));
	sum = emit_add(x, emit_unary(x, OP_LOG, sum), emit_reshape(x, max, sum->shape));
	x->out[0] = emit_cast(x, sum, x->in[0]->type);
}

static void expand_arg(struct expansion *x)
{
	struct tensor *in = x->in[0], *found;
	const uint32_t rank = rank_of(in),
		       axis = checked_axis(x, int_attribute(x, "axis", 0), rank);
	const int64_t length = dim_of(in, axis);
	const bool takes_last = int_attribute(x, "select_last_index", 0);
	const uint32_t along = axis == 1 && is_channels_last(in) ? rank - 1 : axis;

	in = emit_move_axis(x, in, axis, along);
	if (takes_last)
		in = emit(x, OP_REVERSE_V2, in,
			  OPERANDS(in, emit_ints(x, NPU_TYPE_INT32, INTS(along))), NULL);
	found = emit(x, x->variant, OF_TYPE(NPU_TYPE_INT64),
		     OPERANDS(in, emit_scalar(x, NPU_TYPE_INT32, along)), NULL);
	if (takes_last)
		found = emit_sub(x, emit_scalar(x, NPU_TYPE_INT64, (double)(length - 1)), found);
	x->out[0] = int_attribute(x, "keepdims", 1) ? emit_unsqueeze(x, found, 1u << axis) : found;
}

static void expand_cumsum(struct expansion *x)
{
	const int64_t given =
		optional_input(x, 1) ? known_int(x, x->in[1]) : int_attribute(x, "axis", 0);
	const uint32_t axis = checked_axis(x, given, rank_of(x->in[0]));

	x->out[0] = emit(x, x->variant, x->in[0],
			 OPERANDS(x->in[0], emit_scalar(x, NPU_TYPE_INT32, axis)),
			 PARAMS(SET(exclusive, int_attribute(x, "exclusive", 0) != 0),
				SET(reverse, int_attribute(x, "reverse", 0) != 0)));
}

#define REDUCTION(id, function) \
	ONNX_OP(id, 1, 2), .expand = (function), .attributes = "axes keepdims noop_with_empty_axes"
#define SEARCH(id, code)                                                             \
	{                                                                            \
		ONNX_OP(id, 1, 1), .expand = expand_arg, .output_type = gives_int64, \
				   .variant = (code),                                \
				   .attributes = "axis keepdims select_last_index"   \
	}

static const struct onnx_operator rows[] = {
	{ REDUCTION(ReduceMax, expand_reduce), .variant = OP_REDUCE_MAX },
	{ REDUCTION(ReduceMean, expand_reduce), .variant = OP_MEAN },
	{ REDUCTION(ReduceMin, expand_reduce), .variant = OP_REDUCE_MIN },
	{ REDUCTION(ReduceProd, expand_reduce), .variant = OP_REDUCE_PROD },
	{ REDUCTION(ReduceSum, expand_reduce), .variant = OP_SUM },
	{ REDUCTION(ReduceL1, expand_l1) },
	{ REDUCTION(ReduceL2, expand_l2) },
	{ REDUCTION(ReduceLogSum, expand_log_sum) },
	{ REDUCTION(ReduceLogSumExp, expand_log_sum_exp) },
	{ REDUCTION(ReduceSumSquare, expand_sum_square) },
	SEARCH(ArgMax, OP_ARG_MAX),
	SEARCH(ArgMin, OP_ARG_MIN),
	{ ONNX_OP(CumSum, 2, 2), .expand = expand_cumsum, .variant = OP_CUMSUM,
	  .attributes = "exclusive reverse" },
	{ ONNX_OP(CumProd, 2, 2), .expand = expand_cumsum, .variant = OP_CUMPROD,
	  .attributes = "exclusive reverse" },
	{ ONNX_OP(LogCumSumExp, 1, 1), .expand = expand_cumsum, .variant = OP_LOG_CUMSUM_EXP,
	  .attributes = "axis" },
};

ONNX_FAMILY(reduce, rows);
