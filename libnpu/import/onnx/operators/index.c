// SPDX-License-Identifier: MIT
/* Operators that read, write or find elements by their indices. */
#include "import/onnx/operator.h"

static uint32_t axis_of_data(struct expansion *x)
{
	return checked_axis(x, int_attribute(x, "axis", 0), rank_of(x->in[0]));
}

static void expand_gather(struct expansion *x)
{
	x->out[0] = emit_gather(x, x->in[0], x->in[1], axis_of_data(x));
}

static void expand_gather_elements(struct expansion *x)
{
	x->out[0] = emit(x, OP_GATHER_ELEMENTS, x->in[0], all_inputs(x),
			 PARAMS(SET(axis, axis_of_data(x))));
}

static void expand_gather_nd(struct expansion *x)
{
	x->out[0] = emit(x, OP_GATHER_ND, x->in[0], all_inputs(x),
			 PARAMS(SET(batch_dims, (double)int_attribute(x, "batch_dims", 0)),
				SET(negative_indices, true)));
}

static uint32_t reduction_of(struct expansion *x)
{
	return choice_attribute(x, "reduction", CHOICES("none", "add", "mul", "max", "min"));
}

static void expand_scatter_elements(struct expansion *x)
{
	x->out[0] = emit(x, OP_SCATTER_ELEMENTS, x->in[0], all_inputs(x),
			 PARAMS(SET(axis, axis_of_data(x)), SET(reduction, reduction_of(x))));
}

static void expand_scatter_nd(struct expansion *x)
{
	x->out[0] = emit(x, OP_SCATTER_ND_UPDATE, x->in[0], all_inputs(x),
			 PARAMS(SET(reduction, reduction_of(x))));
}

/* [count, rank] */
static struct tensor *true_places(struct expansion *x, struct tensor *in)
{
	require_known(x, in);
	if (!rank_of(in))
		in = emit_unsqueeze(x, in, 1);
	in = emit(x, OP_CAST, OF_TYPE(NPU_TYPE_BOOL), OPERANDS(in), NULL);
	return emit(x, OP_WHERE, OF_TYPE(NPU_TYPE_INT64), OPERANDS(in), NULL);
}

static void expand_non_zero(struct expansion *x)
{
	x->out[0] = emit_matrix_transpose(x, true_places(x, x->in[0]));
}

static void expand_compress(struct expansion *x)
{
	struct tensor *in = x->in[0], *places;

	require_rank(x, x->in[1], 1, 1);
	places = emit_squeeze(x, true_places(x, x->in[1]), 1 << 1);
	if (!has_attribute(x, "axis"))
		in = emit_reshape(x, in, SHAPE(x, (int64_t)tensor_elements(in)));
	x->out[0] = emit_gather(x, in, places,
				checked_axis(x, int_attribute(x, "axis", 0), rank_of(in)));
}

static void expand_trilu(struct expansion *x)
{
	struct tensor *in = x->in[0];
	struct tensor *lines =
		emit_unsqueeze(x, emit_iota(x, NPU_TYPE_INT64, dim_of(in, -2)), 1 << 1);
	struct tensor *columns = emit_iota(x, NPU_TYPE_INT64, dim_of(in, -1));
	const enum op_code keeps = int_attribute(x, "upper", 1) ? OP_GREATER_EQUAL : OP_LESS_EQUAL;

	require_rank(x, in, 2, NPU_MAX_RANK);
	if (optional_input(x, 1))
		lines = emit_add(x, lines, emit_reshape(x, x->in[1], (struct npu_shape){}));
	x->out[0] =
		emit_select(x, emit_compare(x, keeps, columns, lines), in, emit_number(x, in, 0));
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Gather, 2, 2), .op.flags = OP_MOVES, .op.weight_inputs = 1 << 0,
	  .expand = expand_gather, .attributes = "axis" },
	{ ONNX_OP(GatherElements, 2, 2), .expand = expand_gather_elements, .attributes = "axis" },
	{ ONNX_OP(GatherND, 2, 2), .expand = expand_gather_nd, .attributes = "batch_dims" },
	{ ONNX_OP(Scatter, 3, 3), .expand = expand_scatter_elements, .attributes = "axis" },
	{ ONNX_OP(ScatterElements, 3, 3), .expand = expand_scatter_elements,
	  .attributes = "axis reduction" },
	{ ONNX_OP(ScatterND, 3, 3), .expand = expand_scatter_nd, .attributes = "reduction" },
	{ ONNX_OP(NonZero, 1, 1), .expand = expand_non_zero, .output_type = gives_int64 },
	{ ONNX_OP(Compress, 2, 2), .expand = expand_compress, .attributes = "axis" },
	{ ONNX_OP(Trilu, 1, 2), .expand = expand_trilu, .attributes = "upper" },
};

ONNX_FAMILY(index, rows);
