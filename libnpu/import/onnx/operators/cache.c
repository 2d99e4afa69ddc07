// SPDX-License-Identifier: MIT
/* Caches of keys and values: one that grows, and one that is written in place. */
#include "import/onnx/operators/attention.h"

struct tensor *append_to_past(struct expansion *x, struct tensor *past, struct tensor *heads)
{
	if (!past || !require_rank(x, past, 4, 4))
		return heads;
	return emit_concat(x, OPERANDS(past, emit_cast(x, heads, past->type)), AXIS_TOKENS);
}

/* Index vectors that have the numbers for that axis, and zeros for the other two. */
static struct tensor *along_axis(struct expansion *x, struct tensor *numbers, uint32_t axis,
				 uint32_t new_axes)
{
	return emit_mul(
		x, emit_unsqueeze(x, numbers, new_axes),
		emit_ints(x, NPU_TYPE_INT64,
			  INTS(axis == AXIS_BATCH, axis == AXIS_HEADS, axis == AXIS_TOKENS)));
}

/* A position outside the cache fails the run. */
struct tensor *write_to_cache(struct expansion *x, struct tensor *cache, struct tensor *heads,
			      struct tensor *positions)
{
	struct tensor *batch = emit_iota(x, NPU_TYPE_INT64, dim_of(cache, AXIS_BATCH));
	struct tensor *numbers = emit_iota(x, NPU_TYPE_INT64, dim_of(cache, AXIS_HEADS));
	struct tensor *places;

	if (!require(x,
		     rank_of(cache) == 4 &&
			     dim_of(cache, AXIS_BATCH) == dim_of(heads, AXIS_BATCH) &&
			     dim_of(cache, AXIS_HEADS) == dim_of(heads, AXIS_HEADS) &&
			     dim_of(cache, AXIS_TOKENS) >= dim_of(heads, AXIS_TOKENS) &&
			     dim_of(cache, AXIS_DEPTH) == dim_of(heads, AXIS_DEPTH),
		     "the cache %s cannot take %s", shape_text(&cache->shape).text,
		     shape_text(&heads->shape).text))
		return &x->failed;
	/* By batch, token and head, as a projection leaves them. */
	places = emit_add(x, along_axis(x, batch, AXIS_BATCH, axis_bits(1, 4)),
			  along_axis(x, numbers, AXIS_HEADS, 1 << 1));
	places = emit_add(x, places, along_axis(x, positions, AXIS_TOKENS, axis_bits(2, 4)));
	heads = emit_cast(x, emit_move_axis(x, heads, AXIS_TOKENS, AXIS_HEADS), cache->type);
	return emit(x, OP_SCATTER_ND_UPDATE, cache, OPERANDS(cache, places, heads), NULL);
}

static struct tensor *as_heads(struct expansion *x, struct tensor *in, uint32_t axis)
{
	return emit_reshape(x, in,
			    SHAPE(x, dim_of(in, 0), (int64_t)shape_span(&in->shape, 1, axis),
				  dim_of(in, axis),
				  (int64_t)shape_span(&in->shape, axis + 1, rank_of(in))));
}

static void expand_tensor_scatter(struct expansion *x)
{
	struct tensor *cache = x->in[0], *update = x->in[1], *positions;
	const uint32_t axis = checked_axis(x, int_attribute(x, "axis", -2), rank_of(cache));
	const struct npu_shape others = shape_without(&cache->shape, 1u << axis);
	const struct npu_shape given = shape_without(&update->shape, 1u << axis);

	if (!require(x, axis, "the axis is that of the batch") ||
	    !require(x, rank_of(update) == rank_of(cache) && shape_equal(&others, &given),
		     "the cache %s cannot take %s", shape_text(&cache->shape).text,
		     shape_text(&update->shape).text))
		return;
	positions = emit_positions(x, optional_input(x, 2) ?: emit_scalar(x, NPU_TYPE_INT64, 0),
				   dim_of(update, axis));
	if (choice_attribute(x, "mode", CHOICES("linear", "circular")))
		positions =
			emit_binary(x, OP_FLOOR_MOD, positions,
				    emit_scalar(x, NPU_TYPE_INT64, (double)dim_of(cache, axis)));
	update = write_to_cache(x, as_heads(x, cache, axis), as_heads(x, update, axis), positions);
	x->out[0] = emit_reshape(x, update, cache->shape);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(TensorScatter, 2, 3), .op.flags = OP_MOVES, .expand = expand_tensor_scatter,
	  .attributes = "axis mode" },
};

ONNX_FAMILY(cache, rows);
