// SPDX-License-Identifier: MIT
/* The steps around attention that ONNX Runtime's optimiser joins: sums, norms and gates. */
#include "import/onnx/operator.h"

static struct tensor *channel_vector(struct expansion *x, struct tensor *vector,
				     const struct tensor *in)
{
	return emit_reshape(x, emit_cast(x, vector, in->type), SHAPE(x, dim_of(in, -1)));
}

/* The bias may be NULL. It goes where a product can take it over. */
static struct tensor *sum_with_bias(struct expansion *x, struct tensor *in, struct tensor *skip,
				    struct tensor *bias)
{
	struct tensor *sum;

	if (bias && made_by(skip, OP_FULLY_CONNECTED))
		skip = emit_add(x, skip, channel_vector(x, bias, in));
	else if (bias)
		in = emit_add(x, in, channel_vector(x, bias, in));
	sum = emit_add(x, in, skip);
	require(x, shape_equal(&sum->shape, &in->shape), "'%s' %s does not fit the input %s",
		skip->name, shape_text(&skip->shape).text, shape_text(&in->shape).text);
	return sum;
}

/* The offsets may be NULL. */
static struct tensor *scale_and_offset(struct expansion *x, struct tensor *in,
				       struct tensor *scales, struct tensor *offsets)
{
	in = emit_mul(x, in, channel_vector(x, scales, in));
	return offsets ? emit_add(x, in, channel_vector(x, offsets, in)) : in;
}

static struct tensor *normalize_rows(struct expansion *x, struct tensor *in, bool subtracts_mean)
{
	return emit_normalize(x, in, 1u << checked_axis(x, -1, rank_of(in)),
			      float_attribute(x, "epsilon", 1e-12f), subtracts_mean);
}

/* The variant says whether it subtracts the mean, and so has offsets. */
static void expand_skip_norm(struct expansion *x)
{
	struct tensor *sum =
		sum_with_bias(x, x->in[0], x->in[1], optional_input(x, 3 + (uint32_t)x->variant));

	x->out[0] = scale_and_offset(x, normalize_rows(x, sum, x->variant), x->in[2],
				     x->variant ? optional_input(x, 3) : NULL);
	set_output(x, 3, sum);
}

static enum npu_type gives_values_and_statistics(const struct node *node, uint32_t output)
{
	return output == 1 || output == 2 ? NPU_TYPE_FLOAT32 : node->inputs[0]->type;
}

enum {
	WORD_IDS,
	SEGMENT_IDS,
	WORDS,
	POSITIONS,
	SEGMENTS,
	SCALES,
	OFFSETS,
	MASK,
	POSITION_IDS,
	EMBED_INPUTS,
};

static struct tensor *rows_of(struct expansion *x, struct tensor *table, struct tensor *ids)
{
	require_rank(x, table, 2, 2);
	return emit(x, OP_GATHER, table, OPERANDS(table, ids), NULL);
}

static struct tensor *count_unmasked(struct expansion *x)
{
	struct tensor *mask = optional_input(x, MASK);

	if (!mask)
		return emit_broadcast(x, emit_scalar(x, NPU_TYPE_INT32, 0),
				      SHAPE(x, dim_of(x->in[WORD_IDS], 0)));
	require_rank(x, mask, 2, 2);
	mask = emit_compare(x, OP_EQUAL, mask, emit_number(x, mask, 1));
	return emit_reduce(x, OP_SUM, emit_cast(x, mask, NPU_TYPE_INT32), 1 << 1, false);
}

static void expand_embed_norm(struct expansion *x)
{
	struct tensor *ids = x->in[WORD_IDS], *sum = rows_of(x, x->in[WORDS], ids);
	struct tensor *positions =
		optional_input(x, POSITION_IDS) ?: emit_iota(x, NPU_TYPE_INT32, dim_of(ids, 1));

	require_rank(x, ids, 2, 2);
	require(x, !x->in[SEGMENT_IDS] == !x->in[SEGMENTS],
		"it has only one of segment_ids and segment_embedding");
	sum = sum_with_bias(x, sum, rows_of(x, x->in[POSITIONS], positions), NULL);
	if (x->in[SEGMENT_IDS] && x->in[SEGMENTS])
		sum = sum_with_bias(x, sum, rows_of(x, x->in[SEGMENTS], x->in[SEGMENT_IDS]), NULL);
	x->out[0] =
		scale_and_offset(x, normalize_rows(x, sum, true), x->in[SCALES], x->in[OFFSETS]);
	if (wants_output(x, 1))
		x->out[1] = count_unmasked(x);
	set_output(x, 2, sum);
}

static enum npu_type gives_embeddings_and_counts(const struct node *node, uint32_t output)
{
	return output == 1 ? NPU_TYPE_INT32 : node->inputs[WORDS]->type;
}

static struct tensor *with_channels_last(struct expansion *x, struct tensor *image)
{
	require_rank(x, image, 4, 4);
	return int_attribute(x, "channels_last", 1) ? image : emit_move_axis(x, image, 1, 3);
}

static struct tensor *in_given_layout(struct expansion *x, struct tensor *image)
{
	return int_attribute(x, "channels_last", 1) ? image : emit_move_axis(x, image, 3, 1);
}

static void expand_group_norm(struct expansion *x)
{
	struct tensor *in = with_channels_last(x, x->in[0]), *skip = optional_input(x, 3), *out;
	const int64_t groups = int_attribute(x, "groups", 0), channels = dim_of(in, 3);
	const int64_t activation = int_attribute(x, "activation", 0);

	require(x, activation == 0 || activation == 1, "activation is neither 0 nor 1");
	if (!require(x, groups > 0 && channels % groups == 0,
		     "groups does not divide the channels"))
		return;
	if (skip) {
		skip = rank_of(skip) == 2 ? emit_unsqueeze(x, skip, axis_bits(1, 3)) :
					    with_channels_last(x, skip);
		in = sum_with_bias(x, in, skip, optional_input(x, 4));
		set_output(x, 1, in_given_layout(x, in));
	}
	out = emit_reshape(
		x, in,
		SHAPE(x, dim_of(in, 0), dim_of(in, 1) * dim_of(in, 2), groups, channels / groups));
	out = emit_normalize(x, out, 1 << 1 | 1 << 3, float_attribute(x, "epsilon", 1e-5f), true);
	out = scale_and_offset(x, emit_reshape(x, out, in->shape), x->in[1], x->in[2]);
	if (activation)
		out = emit_mul(x, out, emit_unary(x, OP_LOGISTIC, out));
	x->out[0] = in_given_layout(x, out);
}

static void expand_bias_split_gelu(struct expansion *x)
{
	struct tensor *in = emit_add(x, x->in[0], channel_vector(x, x->in[1], x->in[0]));
	const uint32_t axis = checked_axis(x, -1, rank_of(in));
	const int64_t half = dim_of(in, -1) / 2;
	struct tensor *factors = emit_slice(x, in, axis, 0, half);

	require(x, dim_of(in, -1) % 2 == 0, "the count of channels is odd");
	x->out[0] = emit_mul(x, factors,
			     emit_unary(x, OP_GELU, emit_slice(x, in, axis, half, 2 * half)));
}

static void expand_bias_add(struct expansion *x)
{
	x->out[0] = sum_with_bias(x, x->in[0], x->in[2], x->in[1]);
}

#define SKIP_NORM(id, subtracts_mean)                                                            \
	{                                                                                        \
		ONNX_OP(id, 3, 4 + (subtracts_mean)),                                            \
			.domain = ONNX_MICROSOFT, .expand = expand_skip_norm,                    \
			.variant = (subtracts_mean), .output_type = gives_values_and_statistics, \
			.attributes = "epsilon"                                                  \
	}
#define GROUP_NORM(id, min, max)                                                               \
	{                                                                                      \
		ONNX_OP(id, min, max), .domain = ONNX_MICROSOFT, .expand = expand_group_norm,  \
				       .attributes = "activation channels_last epsilon groups" \
	}

static const struct onnx_operator rows[] = {
	SKIP_NORM(SkipLayerNormalization, true),
	SKIP_NORM(SkipSimplifiedLayerNormalization, false),
	{ ONNX_OP(EmbedLayerNormalization, OFFSETS + 1, EMBED_INPUTS), .domain = ONNX_MICROSOFT,
	  .op.optional_inputs = 1 << SEGMENT_IDS | 1 << SEGMENTS, .op.weight_inputs = 1 << WORDS,
	  .expand = expand_embed_norm, .output_type = gives_embeddings_and_counts,
	  .attributes = "epsilon mask_index_type" },
	GROUP_NORM(GroupNorm, 3, 3),
	GROUP_NORM(SkipGroupNorm, 4, 5),
	{ ONNX_OP(BiasSplitGelu, 2, 2), .domain = ONNX_MICROSOFT,
	  .expand = expand_bias_split_gelu },
	{ ONNX_OP(BiasAdd, 3, 3), .domain = ONNX_MICROSOFT, .expand = expand_bias_add },
};

ONNX_FAMILY(blocks, rows);
