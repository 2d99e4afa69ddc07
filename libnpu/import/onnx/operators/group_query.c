// SPDX-License-Identifier: MIT
/*
 * ONNX Runtime's GroupQueryAttention. How much of the cache is filled is data, which moves a mask
 * and the place of the new tokens, and decides no shape.
 */
#include "import/onnx/operators/attention.h"

enum {
	QUERY,
	KEY,
	VALUE,
	PAST_KEY,
	PAST_VALUE,
	LAST_POSITIONS,
	TOTAL_LENGTH,
	COSINES,
	SINES,
	POSITIONS,
	BIAS,
	SINKS,
	KEY_SCALE,
	VALUE_SCALE,
	QUERY_NORM,
	KEY_NORM,
	QUERY_COUNTS,
	INPUTS,
};

static void refuse_variants(struct expansion *x)
{
	if (optional_input(x, KEY_SCALE) || optional_input(x, VALUE_SCALE) ||
	    (optional_input(x, PAST_KEY) && !is_float(x->in[PAST_KEY])))
		refuse(x, "a quantised cache");
	if (optional_input(x, QUERY_COUNTS))
		refuse(x, "query_seqlens");
	if (int_attribute(x, "sliding_window_cache", 0))
		refuse(x, "sliding_window_cache");
	if (int_attribute(x, "qk_output", 0))
		refuse(x, "qk_output");
	choice_attribute(x, "k_quant_type", CHOICES("NONE"));
	choice_attribute(x, "v_quant_type", CHOICES("NONE"));
}

static struct attention_terms find_heads(struct expansion *x)
{
	const int64_t heads = count_of_heads(x, "num_heads");
	const int64_t groups = count_of_heads(x, "kv_num_heads");
	struct tensor *all;

	require(x, !x->in[KEY] == !x->in[VALUE], "it has only one of key and value");
	if (x->in[KEY] && x->in[VALUE])
		return (struct attention_terms){ .query = split_heads(x, x->in[QUERY], heads),
						 .key = split_heads(x, x->in[KEY], groups),
						 .value = split_heads(x, x->in[VALUE], groups) };
	all = split_heads(x, x->in[QUERY], heads + 2 * groups);
	return (struct attention_terms){
		.query = emit_slice(x, all, AXIS_HEADS, 0, heads),
		.key = emit_slice(x, all, AXIS_HEADS, heads, heads + groups),
		.value = emit_slice(x, all, AXIS_HEADS, heads + groups, heads + 2 * groups),
	};
}

static struct tensor *normalize_heads(struct expansion *x, struct tensor *heads, uint32_t scales,
				      const char *own_epsilon)
{
	const float epsilon =
		float_attribute(x, own_epsilon, float_attribute(x, "qk_norm_epsilon", 1e-6f));

	if (!optional_input(x, scales) || !require_rank(x, x->in[scales], 1, 1))
		return heads;
	heads = emit_normalize(x, emit_widened(x, heads), 1 << AXIS_DEPTH, epsilon, false);
	return emit_mul(x, heads, emit_widened(x, x->in[scales]));
}

/* In a first prompt, only the first of the given positions counts. */
static struct tensor *given_positions(struct expansion *x, int64_t tokens, bool is_first_prompt)
{
	struct tensor *given = optional_input(x, POSITIONS);

	if (!given || !is_first_prompt || !tokens)
		return given;
	given = emit_reshape(x, given, SHAPE(x, (int64_t)tensor_elements(given)));
	return emit_positions(x, emit_slice(x, given, 0, 0, 1), tokens);
}

static void rotate(struct expansion *x, struct attention_terms *terms, struct tensor *positions)
{
	struct rotation rotation = {
		.cos = optional_input(x, COSINES),
		.sin = optional_input(x, SINES),
		.positions = positions,
		.is_interleaved = int_attribute(x, "rotary_interleaved", 0),
	};

	if (!rotation.cos || !rotation.sin) {
		expansion_fail(x, -EINVAL, "do_rotary needs cos_cache and sin_cache");
		return;
	}
	terms->query = emit_rotation(x, terms->query, &rotation);
	terms->key = emit_rotation(x, terms->key, &rotation);
}

/* A past that is shorter than the total grows. An empty one need not know the size of a head. */
static struct tensor *update_cache(struct expansion *x, struct tensor *past, struct tensor *heads,
				   struct tensor *positions, int64_t total)
{
	int64_t amounts[NPU_MAX_RANK][2] = {};

	if (past && !require_rank(x, past, 4, 4))
		return &x->failed;
	if (!past || !tensor_elements(past)) {
		if (total == dim_of(heads, AXIS_TOKENS))
			return heads;
		past = emit_broadcast(x, emit_number(x, past ?: heads, 0),
				      SHAPE(x, dim_of(heads, AXIS_BATCH), dim_of(heads, AXIS_HEADS),
					    total, dim_of(heads, AXIS_DEPTH)));
	}
	amounts[AXIS_TOKENS][1] = MAX(total - dim_of(past, AXIS_TOKENS), 0);
	return write_to_cache(x, emit_pad(x, past, amounts, NULL), heads, positions);
}

/* The tokens follow those that were there, if any were. Padding comes last. */
static struct tensor *find_positions(struct expansion *x, struct tensor *counts, int64_t tokens)
{
	struct tensor *first = emit_sub(x, counts, emit_scalar(x, NPU_TYPE_INT64, (double)tokens));

	return emit_positions(x, emit_binary(x, OP_MAXIMUM, first, emit_number(x, first, 0)),
			      tokens);
}

static void mask_keys(struct expansion *x, struct attention_terms *terms, struct tensor *positions,
		      struct tensor *counts)
{
	const int64_t window = int_attribute(x, "local_window_size", -1);
	const int64_t keys = dim_of(terms->key, AXIS_TOKENS);
	struct tensor *bias = optional_input(x, BIAS);
	int64_t amounts[NPU_MAX_RANK][2] = {};

	if (int_attribute(x, "causal", 1))
		show_window(x, terms, positions, window > 0 ? window - 1 : -1, 0);
	else if (require(x, window < 0, "local_window_size needs causal"))
		show_keys_below(x, terms, counts);
	if (!window)
		refuse(x, "a local_window_size of 0");
	if (!bias || !require_rank(x, bias, 4, 4))
		return;
	amounts[3][1] = MAX(keys - dim_of(bias, 3), 0);
	terms->bias = emit_slice(x, emit_pad(x, emit_widened(x, bias), amounts, NULL), 3, 0, keys);
}

static struct tensor *find_sinks(struct expansion *x)
{
	struct tensor *sinks = optional_input(x, SINKS);

	if (sinks)
		return emit_reshape(x, sinks, SHAPE(x, count_of_heads(x, "num_heads"), 1, 1));
	if (int_attribute(x, "smooth_softmax", 0) == 1)
		return emit_number(x, OF_TYPE(NPU_TYPE_FLOAT32), 0);
	return NULL;
}

static void expand_group_query(struct expansion *x)
{
	struct attention_terms terms = find_heads(x);
	const int64_t batch = dim_of(terms.query, AXIS_BATCH);
	const int64_t tokens = dim_of(terms.query, AXIS_TOKENS);
	const int64_t total = known_int(x, x->in[TOTAL_LENGTH]);
	struct tensor *counts, *positions;

	refuse_variants(x);
	require(x, !x->in[PAST_KEY] == !x->in[PAST_VALUE],
		"it has only one of past_key and past_value");
	if (x->err ||
	    !expansion_note(x, check_range("total_sequence_length", total, tokens, INT32_MAX)))
		return;
	if (dim_of(terms.key, AXIS_TOKENS) != tokens)
		refuse(x, "a count of keys other than that of the queries");
	counts = emit_reshape(x, emit_cast(x, x->in[LAST_POSITIONS], NPU_TYPE_INT64),
			      SHAPE(x, batch));
	counts = emit_add(x, counts, emit_number(x, counts, 1));
	positions = find_positions(x, counts, tokens);
	terms.query = normalize_heads(x, terms.query, QUERY_NORM, "q_norm_epsilon");
	terms.key = normalize_heads(x, terms.key, KEY_NORM, "k_norm_epsilon");
	if (int_attribute(x, "do_rotary", 0))
		rotate(x, &terms, given_positions(x, tokens, total == tokens) ?: positions);
	terms.key = update_cache(x, x->in[PAST_KEY], terms.key, positions, total);
	terms.value = update_cache(x, x->in[PAST_VALUE], terms.value, positions, total);
	mask_keys(x, &terms, positions, counts);
	terms.sinks = find_sinks(x);
	set_narrowed_output(x, 0, merge_heads(x, emit_attention(x, &terms)));
	set_narrowed_output(x, 1, terms.key);
	set_narrowed_output(x, 2, terms.value);
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(GroupQueryAttention, TOTAL_LENGTH + 1, INPUTS), .domain = ONNX_MICROSOFT,
	  .op.flags = OP_MOVES, .op.optional_inputs = 0xf << KEY, .expand = expand_group_query,
	  .attributes = "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width "
			"kv_num_heads local_window_size num_heads q_norm_epsilon qk_norm_epsilon "
			"qk_output rotary_interleaved scale sliding_window_cache smooth_softmax "
			"softcap v_quant_type" },
};

ONNX_FAMILY(group_query, rows);
