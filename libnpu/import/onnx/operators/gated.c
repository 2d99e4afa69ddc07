// SPDX-License-Identifier: MIT
/* Pieces of language models: gated activations, experts, and layers that keep a state. */
#include <math.h>

#include "import/onnx/operator.h"

static void apply_gate(struct expansion *x, struct tensor *gate)
{
	require_shape(x, x->in[1], x->in[0]->shape);
	x->out[0] = emit_mul(x, gate, x->in[1]);
}

static void expand_geglu(struct expansion *x)
{
	const bool uses_tanh = choice_attribute(x, "approximate", CHOICES("none", "tanh"));

	apply_gate(x, emit_elementwise(x, OP_GELU, x->in[0], OPERANDS(x->in[0]),
				       PARAMS(SET(approximate, uses_tanh))));
}

static void expand_swiglu(struct expansion *x)
{
	apply_gate(x, emit_swish(x, x->in[0], float_attribute(x, "alpha", 1)));
}

/* Whichever is less work: all groups for each token, or a copy of the matrix for each choice. */
static struct tensor *chosen_products(struct expansion *x, struct tensor *tokens,
				      struct tensor *weights, struct tensor *choices)
{
	const bool takes_all = (int64_t)tensor_elements(choices) > dim_of(weights, 0);
	struct tensor *products;

	if (!takes_all)
		weights = emit_gather(x, weights, choices, 0);
	if (int_attribute(x, "transB", 0))
		weights = emit_matrix_transpose(x, weights);
	if (!takes_all)
		return emit_squeeze(x, emit_matmul(x, emit_unsqueeze(x, tokens, 3 << 1), weights),
				    1 << 2);
	products = emit_move_axis(x, emit_matmul(x, tokens, weights), 0, 1);
	return emit(x, OP_GATHER, products, OPERANDS(products, choices),
		    PARAMS(SET(axis, 1), SET(batch_dims, 1)));
}

static void expand_grouped_matmul(struct expansion *x)
{
	struct tensor *choices = x->in[2], *bias = optional_input(x, 3);

	require_rank(x, x->in[0], 2, 2);
	require_rank(x, x->in[1], 3, 3);
	require_shape(x, choices, SHAPE(x, dim_of(x->in[0], 0), dim_of(choices, 1)));
	x->out[0] = chosen_products(x, x->in[0], x->in[1], choices);
	if (bias && require_shape(x, bias, SHAPE(x, dim_of(x->in[1], 0), dim_of(x->out[0], 2))))
		x->out[0] = emit_add(x, x->out[0], emit_gather(x, bias, choices, 0));
}

static void expand_causal_conv(struct expansion *x)
{
	const bool is_activated =
		choice_attribute(x, "activation", CHOICES("none", "silu", "swish"));
	const int64_t dilation = CLAMP(int_attribute(x, "dilation", 1), 0, INT32_MAX);
	struct tensor *in = x->in[0], *filter = x->in[1], *past = optional_input(x, 3), *whole,
		      *out;
	const int64_t channels = dim_of(in, 1), length = dim_of(in, 2);
	const int64_t history = (dim_of(filter, 2) - 1) * dilation;
	const struct npu_shape state = SHAPE(x, dim_of(in, 0), channels, history);

	require_rank(x, in, 3, 3);
	require_shape(x, filter, SHAPE(x, channels, 1, dim_of(filter, 2)));
	if (past)
		require_shape(x, past, state);
	whole = emit_concat(x, OPERANDS(past ?: emit_zeros(x, in, state), in), 2);
	set_output(x, 1, emit_slice(x, whole, 2, length, length + history));
	x->out[0] = in;
	if (!length)
		return;
	filter = emit_transpose(x, to_channels_last(x, filter), INTS(3, 1, 2, 0));
	out = emit(x, OP_DEPTHWISE_CONV_2D, in,
		   OPERANDS(to_channels_last(x, whole), filter, optional_input(x, 2)),
		   PARAMS(SET(padding, NPU_PADDING_VALID), SET(stride_h, 1), SET(stride_w, 1),
			  SET(dilation_h, (double)dilation)));
	x->out[0] = from_channels_last(x, is_activated ? emit_swish(x, out, 1) : out, 3);
}

/* [batch, tokens, heads, depth], or NULL for an input that is left out. */
static struct tensor *by_head(struct expansion *x, uint32_t input, int64_t heads)
{
	struct tensor *in = optional_input(x, input);

	if (!in || !require_rank(x, in, 3, 3) || !require(x, heads > 0, "it has no heads"))
		return in;
	return emit_reshape(x, in,
			    SHAPE(x, dim_of(in, 0), dim_of(in, 1), heads, dim_of(in, 2) / heads));
}

static void expand_linear_attention(struct expansion *x)
{
	const uint32_t rule = choice_attribute(x, "update_rule",
					       CHOICES("gated_delta", "gated", "delta", "linear"));
	const int64_t key_heads = int_attribute(x, "kv_num_heads", 0);
	const int64_t heads = int_attribute(x, "v_num_heads", 0) ?: key_heads;
	struct tensor *query = by_head(x, 0, int_attribute(x, "q_num_heads", 0));
	struct tensor *key = by_head(x, 1, key_heads), *value = by_head(x, 2, heads);
	struct tensor *decay = by_head(x, 4, heads), *rate = optional_input(x, 5), *out[3];
	const struct npu_shape state =
		SHAPE(x, dim_of(key, 0), heads, dim_of(key, 3), dim_of(value, 3));
	const float scale = float_attribute(x, "scale", 0);

	require(x, (!decay) == rule / 2 && (!rate) == rule % 2,
		"decay and beta do not suit update_rule");
	for (size_t i = 0; i < ARRAY_SIZE(out); i++)
		out[i] = emit_tensor(x, query);
	emit_node(x, OP_LINEAR_ATTENTION,
		  OPERANDS(optional_input(x, 3) ?: emit_zeros(x, query, state), query, key, value,
			   decay, rate ? emit_unsqueeze(x, rate, 1 << 3) : NULL),
		  (struct operands){ .at = out, .count = 2 + wants_output(x, 2) },
		  PARAMS(SET(scale, scale != 0 ? scale : 1 / sqrt((double)dim_of(key, 3)))), true);
	x->out[0] = emit_reshape(
		x, out[1],
		SHAPE(x, dim_of(key, 0), dim_of(key, 1), dim_of(out[1], 2) * dim_of(out[1], 3)));
	set_output(x, 1, out[0]);
	set_output(x, 2, out[2]);
}

static enum npu_type gives_values_then_state(const struct node *node, uint32_t output)
{
	return node->inputs[output && node_input(node, 3) ? 3 : 0]->type;
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(LinearAttention, 3, 6), .expand = expand_linear_attention,
	  .output_type = gives_values_then_state,
	  .attributes = "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads" },
	{ ONNX_OP(GeGLU, 2, 2), .expand = expand_geglu, .attributes = "approximate" },
	{ ONNX_OP(SwiGLU, 2, 2), .expand = expand_swiglu, .attributes = "alpha" },
	{ ONNX_OP(GroupedMatMul, 3, 4), .expand = expand_grouped_matmul, .attributes = "transB" },
	{ ONNX_OP(CausalConvWithState, 2, 4), .expand = expand_causal_conv,
	  .attributes = "activation dilation" },
};

ONNX_FAMILY(gated, rows);
