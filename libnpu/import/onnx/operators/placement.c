// SPDX-License-Identifier: MIT
/* Operators that put elements in the places that an input gives. */
#include "import/onnx/operator.h"

static enum npu_type gives_type_of_values(const struct node *node, uint32_t output)
{
	return node->inputs[2]->type;
}

static void expand_one_hot(struct expansion *x)
{
	struct tensor *indices = emit_cast(x, x->in[0], NPU_TYPE_INT64), *values = x->in[2];
	const uint32_t axis = checked_axis(x, int_attribute(x, "axis", -1), rank_of(indices) + 1);
	struct tensor *depth = emit_ints(x, NPU_TYPE_INT32, INTS(known_int(x, x->in[1])));

	values = emit_reshape(x, values, SHAPE(x, 2));
	x->out[0] = emit(x, OP_ONE_HOT, values,
			 OPERANDS(indices, depth, emit_slice(x, values, 0, 1, 2),
				  emit_slice(x, values, 0, 0, 1)),
			 PARAMS(SET(axis, axis), SET(negative_indices, true)));
}

static void expand_reverse_sequence(struct expansion *x)
{
	x->out[0] = emit(x, OP_REVERSE_SEQUENCE, x->in[0], all_inputs(x),
			 PARAMS(SET(seq_dim, (double)int_attribute(x, "time_axis", 0)),
				SET(batch_dim, (double)int_attribute(x, "batch_axis", 1))));
}

static void expand_center_crop_pad(struct expansion *x)
{
	const struct ints axes = ints_attribute(x, "axes");
	const struct npu_shape wanted = checked_shape(x, known_ints(x, x->in[1]));
	struct tensor *in = x->in[0];
	const uint32_t rank = rank_of(in), count = axes.count ?: rank;
	int64_t amounts[NPU_MAX_RANK][2] = {};

	require(x, wanted.rank == count, "it has %u sizes for %u axes", wanted.rank, count);
	for (uint32_t i = 0; !x->err && i < count; i++) {
		const uint32_t axis = checked_axis(x, axes.count ? axes.at[i] : i, rank);
		const int64_t kept = MIN(dim_of(in, axis), wanted.dims[i]);
		const int64_t first = (dim_of(in, axis) - kept) / 2, added = wanted.dims[i] - kept;

		in = emit_slice(x, in, axis, first, first + kept);
		amounts[axis][0] = added / 2;
		amounts[axis][1] = added - added / 2;
	}
	x->out[0] = emit_pad(x, in, amounts, NULL);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(OneHot, 3, 3), .expand = expand_one_hot, .output_type = gives_type_of_values,
	  .attributes = "axis" },
	{ ONNX_OP(ReverseSequence, 2, 2), .expand = expand_reverse_sequence,
	  .attributes = "batch_axis time_axis" },
	{ ONNX_OP(CenterCropPad, 2, 2), .expand = expand_center_crop_pad, .attributes = "axes" },
};

ONNX_FAMILY(placement, rows);
