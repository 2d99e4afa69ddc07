// SPDX-License-Identifier: MIT
/* ONNX Runtime's MultiHeadAttention, and its Attention and QAttention, which have the projection
 * too. */
#include <inttypes.h>

#include "import/onnx/operators/attention.h"
#include "import/onnx/operators/quantize.h"

/* Where a mask of integers shows keys: its own truths, or ends and then perhaps starts. */
static struct tensor *shown_by(struct expansion *x, const struct attention_terms *terms,
			       struct tensor *mask)
{
	const int64_t batch = dim_of(terms->query, AXIS_BATCH);
	struct attention_terms probe = { .key = terms->key };
	struct tensor *shown;

	if (rank_of(mask) == 2 || rank_of(mask) == 3)
		return emit_unsqueeze(x, emit_compare(x, OP_GREATER, mask, emit_number(x, mask, 0)),
				      axis_bits(1, 5 - rank_of(mask)));
	if (rank_of(mask) != 1 || (dim_of(mask, 0) != batch && dim_of(mask, 0) != 2 * batch)) {
		refuse(x, "a mask_index or key_padding_mask of shape %s",
		       shape_text(&mask->shape).text);
		return &x->failed;
	}
	show_keys_below(x, &probe, emit_slice(x, mask, 0, 0, batch));
	if (dim_of(mask, 0) == batch)
		return probe.visible;
	shown = probe.visible;
	probe.visible = NULL;
	show_keys_below(x, &probe, emit_slice(x, mask, 0, batch, 2 * batch));
	return emit_binary(x, OP_LOGICAL_AND, shown, emit_unary(x, OP_LOGICAL_NOT, probe.visible));
}

static void attend(struct expansion *x, struct attention_terms *terms, struct tensor *mask,
		   int64_t past_length)
{
	const struct tensor *like = OF_TYPE(NPU_TYPE_FLOAT32);
	const int64_t queries = dim_of(terms->query, AXIS_TOKENS);

	if (mask) {
		const float hidden = float_attribute(x, "mask_filter_value", -10000);

		mask = emit_select(x, shown_by(x, terms, mask), emit_number(x, like, 0),
				   emit_number(x, like, hidden));
		terms->bias = terms->bias ? emit_add(x, emit_widened(x, terms->bias), mask) : mask;
	}
	if (int_attribute(x, "unidirectional", 0) && queries > 1) {
		struct tensor *first = emit_scalar(x, NPU_TYPE_INT64, (double)past_length);

		show_window(x, terms, emit_positions(x, first, queries), -1, 0);
	}
	set_narrowed_output(x, 0, merge_heads(x, emit_attention(x, terms)));
}

/* One of several that lie along an axis. */
static struct tensor *part_of(struct expansion *x, struct tensor *in, uint32_t axis, int64_t index,
			      int64_t count)
{
	if (!require_rank(x, in, 5, 5) ||
	    !require(x, dim_of(in, axis) == count, "axis %u of '%s' %s is not %" PRId64 " long",
		     axis, in->name, shape_text(&in->shape).text, count))
		return &x->failed;
	return emit_squeeze(x, emit_slice(x, in, axis, index, index + 1), 1u << axis);
}

enum {
	QUERY,
	KEY,
	VALUE,
	BIAS,
	MASK,
	SCORES_BIAS,
	PAST_KEY,
	PAST_VALUE,
	PAST_LENGTH,
	CACHE_INDIRECTION,
	INPUTS,
};

/* As [batch, tokens, heads * depth], unless it is given as heads. */
static struct tensor *unpacked(struct expansion *x, uint32_t input)
{
	const uint32_t source = optional_input(x, KEY) ? KEY : QUERY;
	struct tensor *part;

	if (optional_input(x, input) && rank_of(x->in[input]) != 5)
		return x->in[input];
	if (!require(x, input >= source, "a packed query does not go with a key"))
		return &x->failed;
	part = part_of(x, x->in[source], 3, input - source, VALUE + 1 - source);
	return emit_reshape(
		x, part,
		SHAPE(x, dim_of(part, 0), dim_of(part, 1), dim_of(part, 2) * dim_of(part, 3)));
}

/* Keys and values that come as heads have their bias already. */
static struct tensor *heads_of(struct expansion *x, uint32_t input, int64_t query_width)
{
	struct tensor *in = unpacked(x, input), *bias = optional_input(x, BIAS);
	const int64_t first = input * query_width;

	if (input != QUERY && rank_of(in) == 4)
		return in;
	if (bias && require_rank(x, bias, 1, 1))
		in = emit_add(
			x, emit_widened(x, in),
			emit_widened(x, emit_slice(x, bias, 0, first, first + dim_of(in, -1))));
	return split_heads(x, in, count_of_heads(x, "num_heads"));
}

static void expand_multi_head(struct expansion *x)
{
	struct tensor *past = optional_input(x, PAST_KEY);
	struct attention_terms terms = { .query = heads_of(x, QUERY, 0),
					 .bias = optional_input(x, SCORES_BIAS) };
	const int64_t width = dim_of(terms.query, AXIS_HEADS) * dim_of(terms.query, AXIS_DEPTH);

	if (optional_input(x, PAST_LENGTH) || optional_input(x, CACHE_INDIRECTION))
		refuse(x, "past_sequence_length or cache_indirection");
	require(x, !past == !optional_input(x, PAST_VALUE),
		"it has only one of past_key and past_value");
	terms.key = append_to_past(x, past, heads_of(x, KEY, width));
	terms.value = append_to_past(x, optional_input(x, PAST_VALUE), heads_of(x, VALUE, width));
	attend(x, &terms, optional_input(x, MASK), past ? dim_of(past, AXIS_TOKENS) : 0);
	set_narrowed_output(x, 1, terms.key);
	set_narrowed_output(x, 2, terms.value);
}

/* Queries, keys and values lie side by side in all. The past and the present have keys first. */
static void attend_to_projection(struct expansion *x, struct tensor *all, struct tensor *mask,
				 struct tensor *past, struct tensor *scores_bias)
{
	const int64_t third = dim_of(all, -1) / 3, heads = count_of_heads(x, "num_heads");
	const struct ints widths = has_attribute(x, "qkv_hidden_sizes") ?
					   ints_attribute(x, "qkv_hidden_sizes") :
					   INTS(third, third, third);
	struct attention_terms terms = { .bias = scores_bias };
	struct tensor **parts[] = { &terms.query, &terms.key, &terms.value };
	int64_t end = 0;

	if (int_attribute(x, "do_rotary", 0) || int_attribute(x, "past_present_share_buffer", 0))
		refuse(x, "do_rotary or past_present_share_buffer");
	if (!require(x, widths.count == ARRAY_SIZE(parts), "qkv_hidden_sizes is not three sizes"))
		return;
	for (uint32_t i = 0; i < ARRAY_SIZE(parts); i++) {
		const int64_t first = end;

		end += CLAMP(widths.at[i], -1, INT32_MAX);
		*parts[i] = split_heads(x, emit_slice(x, all, 2, first, end), heads);
		if (past && i != QUERY)
			*parts[i] = append_to_past(x, part_of(x, past, 0, i - KEY, 2), *parts[i]);
	}
	require(x, end == dim_of(all, -1), "the weights are not those of queries, keys and values");
	attend(x, &terms, mask, past ? dim_of(past, 1 + AXIS_TOKENS) : 0);
	if (wants_output(x, 1))
		x->out[1] = emit_concat(x,
					OPERANDS(emit_unsqueeze(x, terms.key, 1),
						 emit_unsqueeze(x, terms.value, 1)),
					0);
}

static struct tensor *with_bias(struct expansion *x, struct tensor *in, struct tensor *bias)
{
	require_rank(x, in, 3, 3);
	return bias && require_rank(x, bias, 1, 1) ? emit_add(x, in, bias) : in;
}

static void expand_projected(struct expansion *x)
{
	struct tensor *all;

	require_rank(x, x->in[1], 2, 2);
	all = with_bias(x, emit_matmul(x, x->in[0], x->in[1]), optional_input(x, 2));
	attend_to_projection(x, all, optional_input(x, 3), optional_input(x, 4),
			     optional_input(x, 5));
}

static void expand_quantized(struct expansion *x)
{
	const struct coding of_input = { .scale = x->in[3], .zero = optional_input(x, 6) };
	const struct coding of_weights = { .scale = x->in[4],
					   .zero = optional_input(x, 7),
					   .axis = -1 };
	struct tensor *in = emit_dequantize(x, x->in[0], of_input), *all;

	require_rank(x, x->in[1], 2, 2);
	all = emit_matmul(x, in, emit_dequantize(x, x->in[1], of_weights));
	attend_to_projection(x, with_bias(x, all, x->in[2]), optional_input(x, 5),
			     optional_input(x, 8), NULL);
}

static enum npu_type gives_type_of_bias(const struct node *node, uint32_t output)
{
	return node->inputs[2]->type;
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(MultiHeadAttention, 1, INPUTS), .domain = ONNX_MICROSOFT, .op.flags = OP_MOVES,
	  .expand = expand_multi_head,
	  .attributes = "mask_filter_value num_heads scale unidirectional" },
	{ ONNX_OP(Attention, 2, 7), .domain = ONNX_MICROSOFT, .op.weight_inputs = 1 << 1,
	  .expand = expand_projected,
	  .attributes = "do_rotary mask_filter_value num_heads past_present_share_buffer "
			"qkv_hidden_sizes rotary_embedding_dim scale unidirectional" },
	{ ONNX_OP(QAttention, 5, 9), .domain = ONNX_MICROSOFT, .op.weight_inputs = 1 << 1,
	  .expand = expand_quantized, .output_type = gives_type_of_bias,
	  .attributes = "do_rotary mask_filter_value num_heads past_present_share_buffer scale "
			"unidirectional" },
};

ONNX_FAMILY(multi_head, rows);
