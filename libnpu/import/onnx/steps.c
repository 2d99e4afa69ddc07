// SPDX-License-Identifier: MIT
/* Steps that work on images in whichever layout they have. */
#include <inttypes.h>

#include "import/onnx/emit.h"

/* Whether at least half of what would have to be moved has its channels last. */
static bool prefers_channels_last(struct operands in, uint32_t rank)
{
	size_t last = 0, first = 0;

	for (uint32_t i = 0; i < in.count; i++) {
		if (rank_of(in.at[i]) == rank && is_channels_last(in.at[i]))
			last += tensor_elements(in.at[i]);
		else if (!in.at[i]->data)
			first += tensor_elements(in.at[i]);
	}
	return last && last >= first;
}

static struct tensor *stored_operand(struct expansion *x, struct tensor *in, uint32_t rank)
{
	if (!rank_of(in))
		return in;
	return to_channels_last(x, emit_unsqueeze(x, in, axis_bits(0, rank - rank_of(in))));
}

static struct operands stored_operands(struct expansion *x, struct operands in, uint32_t rank)
{
	struct tensor **stored = arena_new(x->arena, struct tensor *, in.count);

	if (!expansion_note(x, stored ? 0 : -ENOMEM))
		return in;
	for (uint32_t i = 0; i < in.count; i++)
		stored[i] = stored_operand(x, in.at[i], rank);
	return (struct operands){ .at = stored, .count = in.count };
}

static uint32_t highest_rank(struct operands in)
{
	uint32_t rank = 0;

	for (uint32_t i = 0; i < in.count; i++)
		rank = MAX(rank, rank_of(in.at[i]));
	return rank;
}

struct tensor *emit_elementwise(struct expansion *x, enum op_code code, const struct tensor *like,
				struct operands in, const struct npu_param *params)
{
	const uint32_t rank = highest_rank(in);

	if (tensor_is_packed(like) || !prefers_channels_last(in, rank))
		return emit(x, code, like, in, params);
	return from_channels_last(x, emit(x, code, like, stored_operands(x, in, rank), params),
				  rank);
}

struct tensor *emit_unary(struct expansion *x, enum op_code code, struct tensor *in)
{
	return emit_elementwise(x, code, OF_TYPE(in->type), OPERANDS(in), NULL);
}

struct tensor *emit_binary(struct expansion *x, enum op_code code, struct tensor *a,
			   struct tensor *b)
{
	return emit_elementwise(x, code, OF_TYPE(a->type), OPERANDS(a, b), NULL);
}

struct tensor *emit_compare(struct expansion *x, enum op_code code, struct tensor *a,
			    struct tensor *b)
{
	return emit_elementwise(x, code, OF_TYPE(NPU_TYPE_BOOL), OPERANDS(a, b), NULL);
}

struct tensor *emit_select(struct expansion *x, struct tensor *condition, struct tensor *yes,
			   struct tensor *no)
{
	return emit_elementwise(x, OP_SELECT_V2, yes, OPERANDS(condition, yes, no), NULL);
}

struct tensor *emit_cast(struct expansion *x, struct tensor *in, enum npu_type type)
{
	if (in->type == type)
		return in;
	return emit_elementwise(x, OP_CAST, OF_TYPE(type), OPERANDS(in), NULL);
}

struct tensor *emit_scaled(struct expansion *x, struct tensor *in, double factor)
{
	return factor == 1 ? in : emit_mul(x, in, emit_number(x, in, factor));
}

static struct tensor *reduce_as_it_is(struct expansion *x, enum op_code code, struct tensor *in,
				      uint32_t axes, bool keeps_dims)
{
	int32_t list[NPU_MAX_RANK];
	uint32_t count = 0;

	for (uint32_t i = 0; i < rank_of(in); i++)
		if (axes >> i & 1)
			list[count++] = (int32_t)i;
	return emit(x, code, in,
		    OPERANDS(in, emit_constant(x, NPU_TYPE_INT32, SHAPE(x, count), list, true)),
		    code == OP_REDUCE_MAX || code == OP_REDUCE_MIN ?
			    PARAMS(SET(keep_dims, keeps_dims), SET(from_infinity, true)) :
			    PARAMS(SET(keep_dims, keeps_dims)));
}

struct tensor *emit_reduce(struct expansion *x, enum op_code code, struct tensor *in, uint32_t axes,
			   bool keeps_dims)
{
	const uint32_t rank = rank_of(in);
	uint32_t stored_axes = 0;
	struct tensor *result;

	if (!axes)
		return in;
	if (!is_channels_last(in))
		return reduce_as_it_is(x, code, in, axes, keeps_dims);
	for (uint32_t i = 0; i < rank; i++)
		stored_axes |= (axes >> i & 1) << stored_axis(i, rank);
	result = reduce_as_it_is(x, code, to_channels_last(x, in), stored_axes, true);
	result = from_channels_last(x, result, rank);
	return keeps_dims ? result : emit_squeeze(x, result, axes);
}

struct tensor *emit_softmax(struct expansion *x, enum op_code code, struct tensor *in,
			    uint32_t axis)
{
	const uint32_t last = MAX(rank_of(in), 1) - 1;
	struct tensor *rows = emit_move_axis(x, in, axis, last);

	if (!tensor_elements(in))
		return in;
	rows = emit(x, code, rows, OPERANDS(rows),
		    code == OP_SOFTMAX ? PARAMS(SET(beta, 1)) : NULL);
	return emit_move_axis(x, rows, last, axis);
}

struct tensor *emit_normalize(struct expansion *x, struct tensor *in, uint32_t axes, double epsilon,
			      bool subtracts_mean)
{
	struct tensor *variance;

	if (subtracts_mean)
		in = emit_sub(x, in, emit_reduce(x, OP_MEAN, in, axes, true));
	variance = emit_reduce(x, OP_MEAN, emit_mul(x, in, in), axes, true);
	variance = emit_add(x, variance, emit_number(x, in, epsilon));
	return emit_mul(x, in, emit_unary(x, OP_RSQRT, variance));
}

static struct tensor *ranges_as_they_are(struct expansion *x, struct tensor *in,
					 const struct range *ranges)
{
	int64_t lists[3][NPU_MAX_RANK];
	struct tensor *operands[4] = { in };
	uint32_t open_ends = 0;

	for (uint32_t i = 0; i < rank_of(in); i++) {
		const int64_t step = ranges[i].count > 1 ? ranges[i].step : 1;
		const int64_t last = ranges[i].first + (ranges[i].count - 1) * step;

		lists[0][i] = ranges[i].count ? ranges[i].first : 0;
		lists[1][i] = ranges[i].count ? last + (step > 0 ? 1 : -1) : 0;
		lists[2][i] = step;
		open_ends |= (uint32_t)(lists[1][i] < 0) << i;
	}
	for (uint32_t i = 0; i < ARRAY_SIZE(lists); i++)
		operands[i + 1] = emit_ints(x, NPU_TYPE_INT32,
					    (struct ints){ .at = lists[i], .count = rank_of(in) });
	return emit(x, OP_STRIDED_SLICE, in,
		    (struct operands){ .at = operands, .count = ARRAY_SIZE(operands) },
		    PARAMS(SET(end_mask, open_ends)));
}

struct tensor *emit_ranges(struct expansion *x, struct tensor *in, const struct range *ranges)
{
	struct range stored[NPU_MAX_RANK] = { [2] = { .count = 1 } };
	const uint32_t rank = rank_of(in);
	bool is_whole = true;

	for (uint32_t i = 0; i < rank; i++)
		is_whole &= ranges[i].count == dim_of(in, i) &&
			    (ranges[i].count < 2 || ranges[i].step == 1);
	if (is_whole)
		return in;
	if (!is_channels_last(in))
		return ranges_as_they_are(x, in, ranges);
	for (uint32_t i = 0; i < rank; i++)
		stored[stored_axis(i, rank)] = ranges[i];
	return from_channels_last(x, ranges_as_they_are(x, to_channels_last(x, in), stored), rank);
}

struct tensor *emit_slice(struct expansion *x, struct tensor *in, uint32_t axis, int64_t first,
			  int64_t end)
{
	struct range ranges[NPU_MAX_RANK] = {};

	if (!require(x, axis < rank_of(in) && first >= 0 && first <= end && end <= dim_of(in, axis),
		     "'%s' %s has no elements %" PRId64 " to %" PRId64 " along axis %u", in->name,
		     shape_text(&in->shape).text, first, end, axis))
		return &x->failed;
	for (uint32_t i = 0; i < rank_of(in); i++)
		ranges[i] = (struct range){ .count = dim_of(in, i), .step = 1 };
	ranges[axis].first = first;
	ranges[axis].count = end - first;
	return emit_ranges(x, in, ranges);
}

/* Without those that are empty along the axis, unless all are. */
static struct operands filled_operands(struct expansion *x, struct operands in, uint32_t axis)
{
	struct tensor **filled = arena_new(x->arena, struct tensor *, in.count);
	uint32_t count = 0;

	if (!expansion_note(x, filled ? 0 : -ENOMEM))
		return in;
	for (uint32_t i = 0; i < in.count; i++)
		if (tensor_elements(in.at[i]) || dim_of(in.at[i], MIN(axis, rank_of(in.at[i]) - 1)))
			filled[count++] = in.at[i];
	return count ? (struct operands){ .at = filled, .count = count } : in;
}

struct tensor *emit_concat(struct expansion *x, struct operands in, uint32_t axis)
{
	uint32_t rank;

	in = filled_operands(x, in, axis);
	rank = highest_rank(in);
	for (uint32_t i = 0; i < in.count; i++)
		require_rank(x, in.at[i], rank, rank);
	if (in.count == 1)
		return in.at[0];
	if (!prefers_channels_last(in, rank))
		return emit(x, OP_CONCATENATION, in.at[0], in, PARAMS(SET(axis, axis)));
	return from_channels_last(x,
				  emit(x, OP_CONCATENATION, in.at[0], stored_operands(x, in, rank),
				       PARAMS(SET(axis, stored_axis(axis, rank)))),
				  rank);
}

struct tensor *emit_broadcast(struct expansion *x, struct tensor *in, struct npu_shape shape)
{
	const bool is_image = is_channels_last(in) && rank_of(in) == shape.rank;
	int64_t dims[NPU_MAX_RANK] = { [2] = 1 };
	struct tensor *result;

	if (x->err || !expansion_note(x, broadcast_shapes(&in->shape, &shape, &shape)))
		return &x->failed;
	if (shape_equal(&in->shape, &shape))
		return in;
	for (uint32_t i = 0; i < shape.rank; i++)
		dims[is_image ? stored_axis(i, shape.rank) : i] = shape.dims[i];
	result = is_image ? to_channels_last(x, in) : in;
	result = emit(x, OP_BROADCAST_TO, in,
		      OPERANDS(result, emit_ints(x, NPU_TYPE_INT32,
						 (struct ints){ .at = dims,
								.count = MAX(shape.rank,
									     rank_of(result)) })),
		      NULL);
	return is_image ? from_channels_last(x, result, shape.rank) : result;
}

struct tensor *emit_pad(struct expansion *x, struct tensor *in, const int64_t (*amounts)[2],
			struct tensor *value)
{
	const uint32_t rank = rank_of(in);
	const bool is_image = is_channels_last(in);
	int64_t list[2 * NPU_MAX_RANK] = {};
	struct tensor *paddings, *result;
	bool pads = false;

	for (uint32_t i = 0; i < rank; i++) {
		memcpy(&list[(size_t)2 * (is_image ? stored_axis(i, rank) : i)], amounts[i],
		       sizeof(amounts[i]));
		pads |= amounts[i][0] || amounts[i][1];
	}
	if (!pads)
		return in;
	result = is_image ? to_channels_last(x, in) : in;
	paddings = emit_ints(x, NPU_TYPE_INT32,
			     (struct ints){ .at = list, .count = 2 * rank_of(result) });
	paddings = emit_reshape(x, paddings, SHAPE(x, rank_of(result), 2));
	if (value)
		result = emit(x, OP_PADV2, in, OPERANDS(result, paddings, value), NULL);
	else
		result = emit(x, OP_PAD, in, OPERANDS(result, paddings), NULL);
	return is_image ? from_channels_last(x, result, rank) : result;
}

static struct tensor *gather_as_it_is(struct expansion *x, struct tensor *in,
				      struct tensor *indices, uint32_t axis)
{
	return emit(x, OP_GATHER, in, OPERANDS(in, indices),
		    PARAMS(SET(axis, axis), SET(negative_indices, true)));
}

struct tensor *emit_gather(struct expansion *x, struct tensor *in, struct tensor *indices,
			   uint32_t axis)
{
	const uint32_t rank = rank_of(in);

	/* As a slice, every back end has it, and fusions see through it. */
	if (indices->data && !rank_of(indices) && !in->data) {
		int64_t index = known_int(x, indices);

		index = CLAMP(index < 0 ? index + dim_of(in, axis) : index, -1, INT32_MAX);
		return emit_squeeze(x, emit_slice(x, in, axis, index, index + 1), 1u << axis);
	}
	if (!is_channels_last(in) || rank_of(indices) != 1)
		return gather_as_it_is(x, in, indices, axis);
	return from_channels_last(
		x, gather_as_it_is(x, to_channels_last(x, in), indices, stored_axis(axis, rank)),
		rank);
}
