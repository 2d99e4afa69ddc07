// SPDX-License-Identifier: MIT
/* Rotary embedding, as the plain steps in which the passes find the fused one. */
#include "import/onnx/operators/attention.h"

/* In a shape that broadcasts over [batch, tokens, heads, pairs]. */
static struct tensor *factors_of(struct expansion *x, struct tensor *table,
				 struct tensor *positions)
{
	if (positions && require_rank(x, table, 2, 2))
		table = emit(x, OP_GATHER, table, OPERANDS(table, positions), NULL);
	require_rank(x, table, 3, 3);
	return emit_unsqueeze(x, emit_widened(x, table), 1 << 2);
}

/* The first or the second of each pair. */
static struct tensor *half_of(struct expansion *x, struct tensor *in, int64_t half,
			      const struct rotation *rotation)
{
	const int64_t pairs = dim_of(rotation->cos, -1);
	struct range ranges[4];

	for (uint32_t i = 0; i < AXIS_DEPTH; i++)
		ranges[i] = (struct range){ .count = dim_of(in, i), .step = 1 };
	ranges[AXIS_DEPTH] =
		rotation->is_interleaved ?
			(struct range){ .first = half, .count = pairs, .step = 2 } :
			(struct range){ .first = half * pairs, .count = pairs, .step = 1 };
	return emit_ranges(x, in, ranges);
}

static struct tensor *join_pairs(struct expansion *x, struct tensor *first, struct tensor *second,
				 bool is_interleaved)
{
	const struct npu_shape shape = SHAPE(x, dim_of(first, 0), dim_of(first, 1),
					     dim_of(first, 2), 2 * dim_of(first, 3));

	if (!is_interleaved)
		return emit_concat(x, OPERANDS(first, second), AXIS_DEPTH);
	first = emit_unsqueeze(x, first, 1 << 4);
	second = emit_unsqueeze(x, second, 1 << 4);
	return emit_reshape(x, emit_concat(x, OPERANDS(first, second), 4), shape);
}

/* What the tables are too narrow for stays as it is. */
struct tensor *emit_rotation(struct expansion *x, struct tensor *heads,
			     const struct rotation *rotation)
{
	const int64_t rotated = 2 * dim_of(rotation->cos, -1), depth = dim_of(heads, AXIS_DEPTH);
	struct tensor *cos = factors_of(x, rotation->cos, rotation->positions);
	struct tensor *sin = factors_of(x, rotation->sin, rotation->positions);
	struct tensor *in, *a, *b, *first, *second, *out;

	if (!require_rank(x, heads, 4, 4) ||
	    !require(x, rotated <= depth && shape_equal(&cos->shape, &sin->shape),
		     "the cosines %s and sines %s do not fit the heads %s",
		     shape_text(&rotation->cos->shape).text, shape_text(&rotation->sin->shape).text,
		     shape_text(&heads->shape).text))
		return &x->failed;
	in = emit_widened(x, emit_move_axis(x, heads, AXIS_TOKENS, AXIS_HEADS));
	a = half_of(x, in, 0, rotation);
	b = half_of(x, in, 1, rotation);
	first = emit_mul(x, a, cos);
	first = emit_sub(x, first, emit_mul(x, b, sin));
	second = emit_mul(x, b, cos);
	second = emit_add(x, second, emit_mul(x, a, sin));
	out = join_pairs(x, first, second, rotation->is_interleaved);
	out = emit_concat(x, OPERANDS(out, emit_slice(x, in, AXIS_DEPTH, rotated, depth)),
			  AXIS_DEPTH);
	require(x, shape_equal(&out->shape, &in->shape), "the positions do not fit the heads %s",
		shape_text(&heads->shape).text);
	return emit_move_axis(x, out, AXIS_TOKENS, AXIS_HEADS);
}

static void rotate_input(struct expansion *x, int64_t head_count, struct rotation *rotation)
{
	const bool has_heads = rank_of(x->in[0]) != 3;
	struct tensor *heads = has_heads ? x->in[0] : split_heads(x, x->in[0], head_count);
	const int64_t rotated =
		int_attribute(x, "rotary_embedding_dim", 0) ?: dim_of(heads, AXIS_DEPTH);

	require(x, rotated == 2 * dim_of(rotation->cos, -1),
		"the cosines %s are not half as wide as rotary_embedding_dim, or else a head",
		shape_text(&rotation->cos->shape).text);
	rotation->is_interleaved = int_attribute(x, "interleaved", 0);
	heads = emit_rotation(x, heads, rotation);
	x->out[0] = has_heads ? heads : merge_heads(x, heads);
}

static void expand_rotary(struct expansion *x)
{
	rotate_input(x, int_attribute(x, "num_heads", 0),
		     &(struct rotation){
			     .cos = x->in[1], .sin = x->in[2], .positions = optional_input(x, 3) });
}

/* One position is that of the first token. The tables may tell the size of a head. */
static void expand_microsoft_rotary(struct expansion *x)
{
	struct rotation rotation = { .positions = x->in[1], .cos = x->in[2], .sin = x->in[3] };
	const int64_t width = MAX(2 * dim_of(rotation.cos, -1), 1);

	if (int_attribute(x, "is_packed_batching", 0))
		refuse(x, "is_packed_batching");
	if (float_attribute(x, "scale", 1) != 1)
		refuse(x, "a scale other than 1");
	if (rank_of(rotation.positions) < 2 && tensor_elements(rotation.positions) == 1)
		rotation.positions = emit_positions(x, rotation.positions, dim_of(x->in[0], -2));
	rotate_input(x, int_attribute(x, "num_heads", 0) ?: dim_of(x->in[0], -1) / width,
		     &rotation);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(RotaryEmbedding, 3, 4), .expand = expand_rotary,
	  .attributes = "interleaved num_heads rotary_embedding_dim" },
	{ ONNX_OP(RotaryEmbedding, 4, 4), .domain = ONNX_MICROSOFT,
	  .expand = expand_microsoft_rotary,
	  .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale" },
};

ONNX_FAMILY(rotary, rows);
