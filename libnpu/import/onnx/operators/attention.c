// SPDX-License-Identifier: MIT
/* Scaled dot-product attention, as the plain steps in which the passes find the fused one. */
#include "import/onnx/operators/attention.h"

#include <inttypes.h>
#include <math.h>

struct tensor *emit_widened(struct expansion *x, struct tensor *in)
{
	return tensor_has_type(in, TYPES_HALF) ? emit_cast(x, in, NPU_TYPE_FLOAT32) : in;
}

void set_narrowed_output(struct expansion *x, uint32_t index, struct tensor *tensor)
{
	if (wants_output(x, index))
		x->out[index] = emit_cast(x, tensor, x->node->outputs[index]->type);
}

struct tensor *split_heads(struct expansion *x, struct tensor *in, int64_t heads)
{
	if (!require_rank(x, in, 3, 3) || !require(x, heads > 0 && dim_of(in, 2) % heads == 0,
						   "'%s' %s is not made of %" PRId64 " heads",
						   in->name, shape_text(&in->shape).text, heads))
		return &x->failed;
	in = emit_reshape(x, in,
			  SHAPE(x, dim_of(in, 0), dim_of(in, 1), heads, dim_of(in, 2) / heads));
	return emit_move_axis(x, in, AXIS_TOKENS, AXIS_HEADS);
}

struct tensor *merge_heads(struct expansion *x, struct tensor *heads)
{
	return emit_reshape(x, emit_move_axis(x, heads, AXIS_TOKENS, AXIS_HEADS),
			    SHAPE(x, dim_of(heads, AXIS_BATCH), dim_of(heads, AXIS_TOKENS),
				  dim_of(heads, AXIS_HEADS) * dim_of(heads, AXIS_DEPTH)));
}

int64_t count_of_heads(struct expansion *x, const char *attribute)
{
	const int64_t heads = int_attribute(x, attribute, 0);

	return !x->err && expansion_note(x, check_range(attribute, heads, 1, INT32_MAX)) ? heads :
											   1;
}

static struct tensor *as_column(struct expansion *x, struct tensor *in)
{
	return emit_reshape(x, emit_cast(x, in, NPU_TYPE_INT64),
			    SHAPE(x, (int64_t)tensor_elements(in), 1));
}

struct tensor *emit_positions(struct expansion *x, struct tensor *first, int64_t tokens)
{
	first = as_column(x, first);
	return tokens == 1 ? first : emit_add(x, first, emit_iota(x, NPU_TYPE_INT64, tokens));
}

void show_only(struct expansion *x, struct attention_terms *terms, struct tensor *visible)
{
	terms->visible =
		terms->visible ? emit_binary(x, OP_LOGICAL_AND, terms->visible, visible) : visible;
}

/* The bounds are int64 [batch, queries]. The many comparisons are of int32, which has kernels. */
static void compare_keys(struct expansion *x, struct attention_terms *terms, enum op_code code,
			 struct tensor *bounds)
{
	struct tensor *keys = emit_iota(x, NPU_TYPE_INT32, dim_of(terms->key, AXIS_TOKENS));

	bounds = emit_binary(x, OP_MAXIMUM, bounds, emit_number(x, bounds, -1));
	bounds = emit_binary(x, OP_MINIMUM, bounds, emit_number(x, bounds, INT32_MAX));
	bounds = emit_unsqueeze(x, emit_cast(x, bounds, NPU_TYPE_INT32), 1 << 1 | 1 << 3);
	show_only(x, terms, emit_compare(x, code, keys, bounds));
}

void show_keys_below(struct expansion *x, struct attention_terms *terms, struct tensor *ends)
{
	compare_keys(x, terms, OP_LESS, as_column(x, ends));
}

static struct tensor *shifted(struct expansion *x, struct tensor *positions, int64_t by)
{
	by = CLAMP(by, -(int64_t)UINT32_MAX, (int64_t)UINT32_MAX);
	return by ? emit_add(x, positions, emit_number(x, positions, (double)by)) : positions;
}

void show_window(struct expansion *x, struct attention_terms *terms, struct tensor *positions,
		 int64_t reach_back, int64_t reach_ahead)
{
	if (reach_back >= 0)
		compare_keys(x, terms, OP_GREATER_EQUAL, shifted(x, positions, -reach_back));
	if (reach_ahead >= 0)
		compare_keys(x, terms, OP_LESS_EQUAL, shifted(x, positions, reach_ahead));
}

static bool check_heads(struct expansion *x, const struct attention_terms *terms)
{
	const struct tensor *query = terms->query, *key = terms->key, *value = terms->value;
	bool fit = rank_of(query) == 4 && rank_of(key) == 4 && rank_of(value) == 4;

	for (uint32_t axis = 0; axis < AXIS_DEPTH; axis++)
		fit &= dim_of(key, axis) == dim_of(value, axis);
	fit &= dim_of(query, AXIS_BATCH) == dim_of(key, AXIS_BATCH) &&
	       dim_of(query, AXIS_DEPTH) == dim_of(key, AXIS_DEPTH) && dim_of(key, AXIS_HEADS) &&
	       dim_of(query, AXIS_HEADS) % dim_of(key, AXIS_HEADS) == 0;
	return require(x, fit, "as heads, the queries %s, keys %s and values %s do not go together",
		       shape_text(&query->shape).text, shape_text(&key->shape).text,
		       shape_text(&value->shape).text);
}

/* The rows of each head, times the matrix of its group. */
static struct tensor *multiply_by_groups(struct expansion *x, struct tensor *rows,
					 struct tensor *matrices)
{
	const int64_t batch = dim_of(rows, AXIS_BATCH), heads = dim_of(rows, AXIS_HEADS);
	const int64_t tokens = dim_of(rows, AXIS_TOKENS), groups = dim_of(matrices, AXIS_HEADS);

	rows = emit_reshape(x, rows,
			    SHAPE(x, batch, groups, heads / groups * tokens, dim_of(rows, -1)));
	rows = emit_matmul(x, rows, matrices);
	return emit_reshape(x, rows, SHAPE(x, batch, heads, tokens, dim_of(rows, -1)));
}

static struct tensor *mask_scores(struct expansion *x, const struct attention_terms *terms,
				  struct tensor *scores)
{
	struct tensor *hidden = emit_number(x, scores, -INFINITY), *masked = scores;
	struct tensor *bias = terms->bias ? emit_cast(x, terms->bias, scores->type) : NULL;

	/* The fused operator takes one mask. */
	if (bias && terms->visible)
		bias = emit_select(x, terms->visible, bias, hidden);
	if (bias)
		masked = emit_add(x, scores, bias);
	else if (terms->visible)
		masked = emit_select(x, terms->visible, scores, hidden);
	require(x, shape_equal(&masked->shape, &scores->shape),
		"the mask does not fit the scores %s", shape_text(&scores->shape).text);
	return masked;
}

static struct tensor *weigh_scores(struct expansion *x, const struct attention_terms *terms,
				   struct tensor *scores)
{
	const int64_t keys = dim_of(scores, -1);
	struct tensor *weights;

	if (terms->sinks) {
		struct tensor *sinks = emit_broadcast(
			x, emit_cast(x, terms->sinks, scores->type),
			SHAPE(x, dim_of(scores, 0), dim_of(scores, 1), dim_of(scores, 2), 1));

		scores = emit_concat(x, OPERANDS(scores, sinks), 3);
	}
	weights = emit_slice(x, emit_softmax(x, OP_SOFTMAX, scores, 3), 3, 0, keys);
	if (!terms->zeroes_empty_rows)
		return weights;
	return emit_select(x, emit(x, OP_IS_NAN, OF_TYPE(NPU_TYPE_BOOL), OPERANDS(weights), NULL),
			   emit_number(x, weights, 0), weights);
}

struct tensor *emit_attention(struct expansion *x, struct attention_terms *terms)
{
	const double depth = (double)MAX(dim_of(terms->query, AXIS_DEPTH), 1);
	const double scale = float_attribute(x, "scale", 0) ?: 1 / sqrt(depth);
	const double cap = float_attribute(x, "softcap", 0);
	struct tensor *scores;

	for (uint32_t i = 0; i < SCORES_STAGES; i++)
		terms->scores[i] = &x->failed;
	if (!check_heads(x, terms))
		return &x->failed;
	scores = multiply_by_groups(x, emit_widened(x, terms->query),
				    emit_matrix_transpose(x, emit_widened(x, terms->key)));
	scores = emit_mul(x, scores, emit_scalar(x, scores->type, scale));
	terms->scores[SCORES_SCALED] = scores;
	if (cap > 0)
		scores = emit_scaled(x, emit_unary(x, OP_TANH, emit_scaled(x, scores, 1 / cap)),
				     cap);
	terms->scores[SCORES_CAPPED] = scores;
	terms->scores[SCORES_MASKED] = mask_scores(x, terms, scores);
	terms->scores[SCORES_AS_WEIGHTS] = weigh_scores(x, terms, terms->scores[SCORES_MASKED]);
	return multiply_by_groups(x, terms->scores[SCORES_AS_WEIGHTS],
				  emit_widened(x, terms->value));
}

/* ONNX's own operator. */

enum {
	QUERY,
	KEY,
	VALUE,
	MASK,
	PAST_KEY,
	PAST_VALUE,
	KEY_COUNTS,
	INPUTS,
};

static struct tensor *heads_of(struct expansion *x, uint32_t input, const char *attribute)
{
	struct tensor *in = x->in[input];

	return rank_of(in) == 3 ? split_heads(x, in, count_of_heads(x, attribute)) : in;
}

/* One that is too short hides the keys past its end. */
static void apply_given_mask(struct expansion *x, struct attention_terms *terms,
			     struct tensor *mask)
{
	const int64_t missing = dim_of(terms->key, AXIS_TOKENS) - dim_of(mask, -1);
	const bool is_bool = mask->type == NPU_TYPE_BOOL;

	if (!is_bool)
		mask = emit_cast(x, mask, NPU_TYPE_FLOAT32);
	if (rank_of(mask) && missing > 0) {
		struct npu_shape shape = mask->shape;

		shape.dims[shape.rank - 1] = (int32_t)missing;
		mask = emit_concat(
			x,
			OPERANDS(mask,
				 emit_broadcast(x, emit_number(x, mask, is_bool ? 0 : -INFINITY),
						shape)),
			shape.rank - 1);
	}
	if (is_bool)
		show_only(x, terms, mask);
	else
		terms->bias = mask;
}

static void apply_positions(struct expansion *x, struct attention_terms *terms)
{
	struct tensor *past = optional_input(x, PAST_KEY), *counts = optional_input(x, KEY_COUNTS);
	const int64_t queries = dim_of(terms->query, AXIS_TOKENS);
	const int64_t ahead =
		int_attribute(x, "is_causal", 0) ? 0 : int_attribute(x, "right_window_size", -1);
	struct tensor *first =
		emit_scalar(x, NPU_TYPE_INT64, past ? (double)dim_of(past, AXIS_TOKENS) : 0);

	if (counts) {
		require(x, !past, "nonpad_kv_seqlen does not go with past_key");
		show_keys_below(x, terms, counts);
		first = emit_sub(x, counts, emit_scalar(x, counts->type, (double)queries));
	}
	show_window(x, terms, emit_positions(x, first, queries),
		    int_attribute(x, "left_window_size", -1), ahead);
}

/* ONNX has since changed the order of the cap and the mask, in the same opsets. */
static void give_scores(struct expansion *x, const struct attention_terms *terms)
{
	const int64_t stage = int_attribute(x, "qk_matmul_output_mode", SCORES_SCALED);
	const bool is_capped = terms->scores[SCORES_CAPPED] != terms->scores[SCORES_SCALED];

	if (!require(x, stage >= 0 && stage < SCORES_STAGES, "qk_matmul_output_mode is not 0 to 3"))
		return;
	if ((terms->bias || terms->visible) &&
	    (stage == SCORES_CAPPED || (stage == SCORES_MASKED && is_capped)))
		refuse(x, "a qk_matmul_output_mode whose meaning differs between ONNX's releases");
	set_narrowed_output(x, 3, terms->scores[stage]);
}

static void expand_attention(struct expansion *x)
{
	struct attention_terms terms = { .query = heads_of(x, QUERY, "q_num_heads") };
	struct tensor *out;

	require(x, !optional_input(x, PAST_KEY) == !optional_input(x, PAST_VALUE),
		"it has only one of past_key and past_value");
	terms.key =
		append_to_past(x, optional_input(x, PAST_KEY), heads_of(x, KEY, "kv_num_heads"));
	terms.value = append_to_past(x, optional_input(x, PAST_VALUE),
				     heads_of(x, VALUE, "kv_num_heads"));
	if (optional_input(x, MASK))
		apply_given_mask(x, &terms, x->in[MASK]);
	apply_positions(x, &terms);
	terms.zeroes_empty_rows = terms.bias || terms.visible;
	out = emit_attention(x, &terms);
	set_narrowed_output(x, 0, rank_of(x->in[QUERY]) == 3 ? merge_heads(x, out) : out);
	set_narrowed_output(x, 1, terms.key);
	set_narrowed_output(x, 2, terms.value);
	if (wants_output(x, 3))
		give_scores(x, &terms);
}

static enum npu_type gives_types_of_inputs(const struct node *node, uint32_t output)
{
	return node->inputs[output == 2 ? VALUE : QUERY]->type;
}

static const struct onnx_operator rows[] = {
	{ ONNX_OP(Attention, 3, INPUTS), .op.flags = OP_MOVES, .expand = expand_attention,
	  .output_type = gives_types_of_inputs,
	  .attributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
			"right_window_size scale softcap softmax_precision" },
};

ONNX_FAMILY(attention, rows);
