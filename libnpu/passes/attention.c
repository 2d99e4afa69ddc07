// SPDX-License-Identifier: MIT
/*
 * Finds attention, from its second product back: softmax(mask(cap(scale * query * key))) * value.
 * Any moves and constant factors may stand between the steps.
 */
#include <math.h>

#include "ops/weighted.h"
#include "ops/matmul.h"
#include "ops/transformer.h"
#include "passes/formula.h"
#include "passes/pattern.h"

/* The query's place holds the scores, until their product is reached. */
#define SCORES ATTENTION_QUERY

struct match {
	struct nest_draft draft;
	double factor; /* of what the scores' place holds */
	float logit_cap, masked_score;
	bool mask_hides, zeroes_nan_rows;
};

/* The map from a BATCH_MATMUL's output to an input's first element along the summed axis. */
static struct view product_map(const struct node *node, uint32_t input, ptrdiff_t *depth_stride)
{
	const struct ref_matmul matmul = node_matmul(node);
	const bool is_depth_last = input ? matmul.weights_transposed : !matmul.in_transposed;
	const struct view in = tensor_view(node->inputs[input]);
	struct view map = broadcast_map(node, input);

	*depth_stride = in.strides[in.rank - 2 + is_depth_last];
	map.strides[map.rank - 2 + input] = in.strides[in.rank - 1 - is_depth_last];
	map.strides[map.rank - 1 - input] = 0;
	return map;
}

static bool is_float_product(const struct node *node)
{
	for (uint32_t i = 0; i < 2; i++)
		if (node->inputs[i]->type != NPU_TYPE_FLOAT32 || !tensor_elements(node->inputs[i]))
			return false;
	return node_is_plain_float(node);
}

/* From the product's output, in the operand from, to its inputs, which are summed in that loop. */
static bool enter_product(struct nest_draft *draft, const struct node *node, uint32_t from,
			  const uint32_t operands[2], uint32_t loop)
{
	const struct access output = draft->operands[from];
	ptrdiff_t strides[2];

	for (uint32_t i = 0; i < 2; i++)
		draft->operands[operands[i]] = output;
	for (uint32_t i = 0; i < 2; i++) {
		const struct view map = product_map(node, i, &strides[i]);

		if (!draft_map(draft, operands[i], &map, node->inputs[i]))
			return false;
	}
	for (uint32_t i = 0; i < NEST_OPERANDS; i++)
		draft->operands[i].view.dims[loop] = node_matmul(node).depth;
	for (uint32_t i = 0; i < 2; i++)
		draft->operands[operands[i]].view.strides[loop] = strides[i];
	return true;
}

static bool step_past_factor(struct match *match, uint32_t operand)
{
	const struct node *node = match->draft.operands[operand].tensor->producer;
	float value;

	if (!node || (node->op->code != OP_MUL && node->op->code != OP_DIV) ||
	    !node_is_plain_float(node))
		return false;
	for (uint32_t i = 0; i < (node->op->code == OP_MUL ? 2 : 1); i++) {
		const struct view map = broadcast_map(node, i);

		if (!tensor_is_uniform(node->inputs[!i], &value) ||
		    !draft_map(&match->draft, operand, &map, node->inputs[i]))
			continue;
		match->factor *= node->op->code == OP_MUL ? value : 1.0 / value;
		return true;
	}
	return false;
}

/* The kernels widen only the keys and values that are seen, and never store the whole of them. */
static bool step_past_widening(struct match *match, uint32_t operand)
{
	struct access *access = &match->draft.operands[operand];
	const struct node *cast = producer_of(access->tensor, OP_CAST);

	if (operand == ATTENTION_QUERY || !cast || access->tensor->type != NPU_TYPE_FLOAT32 ||
	    cast->inputs[0]->type != NPU_TYPE_FLOAT16)
		return false;
	access->tensor = cast->inputs[0];
	return true;
}

static bool step_back(struct match *match, uint32_t operand)
{
	return draft_step_back(&match->draft, operand) || step_past_factor(match, operand) ||
	       step_past_widening(match, operand);
}

/* The last node to do more to the scores than move and scale them; NULL if others read them. */
static const struct node *scores_maker(struct match *match)
{
	for (uint32_t step = 0; step < MAX_ACCESS_STEPS; step++) {
		const struct tensor *scores = match->draft.operands[SCORES].tensor;

		if (!has_one_use(scores) || !scores->producer || node_reads_state(scores->producer))
			return NULL;
		if (!step_back(match, SCORES))
			return scores->producer;
	}
	return NULL;
}

static bool match_query_and_key(struct match *match, const struct node *node)
{
	struct access *operands = match->draft.operands;
	const uint32_t order[] = { ATTENTION_QUERY, ATTENTION_KEY };

	if (!node || node->op->code != OP_BATCH_MATMUL || !is_float_product(node) ||
	    !enter_product(&match->draft, node, SCORES, order, ATTENTION_DEPTH))
		return false;
	if (operands[ATTENTION_QUERY].view.strides[ATTENTION_KEYS]) {
		const struct access key = operands[ATTENTION_QUERY];

		operands[ATTENTION_QUERY] = operands[ATTENTION_KEY];
		operands[ATTENTION_KEY] = key;
	}
	if (operands[ATTENTION_QUERY].view.strides[ATTENTION_KEYS] ||
	    !operands[ATTENTION_KEY].view.strides[ATTENTION_KEYS])
		return false;
	for (uint32_t i = 0; i < ARRAY_SIZE(order); i++) {
		struct match traced = *match;

		/* ATTENTION takes no fewer elements than keys, or than their depth. */
		for (uint32_t step = 0; step < MAX_ACCESS_STEPS && step_back(&traced, order[i]);
		     step++) {
			const struct view *key = &traced.draft.operands[ATTENTION_KEY].view;

			if (key->strides[ATTENTION_KEYS] &&
			    (key->strides[ATTENTION_DEPTH] || key->dims[ATTENTION_DEPTH] == 1))
				*match = traced;
		}
	}
	return isnormal((float)match->factor);
}

static bool match_cap(struct match *match, const struct node *node)
{
	if (!node || node->op->code != OP_TANH)
		return match_query_and_key(match, node);
	/* c * tanh(x) is c * tanh(c * x / c), so the factor stays. */
	match->logit_cap = (float)match->factor;
	match->draft.operands[SCORES].tensor = node->inputs[0];
	return isnormal(match->logit_cap) && match_query_and_key(match, scores_maker(match));
}

/* It changes the match only if these are the node's scores and mask. */
static bool match_masked(struct match *match, const struct node *node, uint32_t scores,
			 uint32_t mask)
{
	const struct view scores_map = broadcast_map(node, scores);
	const struct view mask_map = broadcast_map(node, mask);
	struct match tried = *match;

	tried.draft.operands[ATTENTION_MASK] = tried.draft.operands[SCORES];
	if (!draft_map(&tried.draft, ATTENTION_MASK, &mask_map, node->inputs[mask]) ||
	    !draft_map(&tried.draft, SCORES, &scores_map, node->inputs[scores]) ||
	    !match_cap(&tried, scores_maker(&tried)))
		return false;
	*match = tried;
	draft_trace(&match->draft, ATTENTION_MASK);
	return true;
}

static bool match_selection(struct match *match, const struct node *node)
{
	if (node->op->code == OP_SELECT &&
	    !shape_equal(&node->inputs[0]->shape, &node->outputs[0]->shape))
		return false;
	for (uint32_t scores = 1; scores <= 2; scores++) {
		if (!tensor_is_uniform(node->inputs[3 - scores], &match->masked_score))
			continue;
		match->masked_score *= (float)match->factor;
		match->mask_hides = scores == 2;
		return match->masked_score < 0 && match_masked(match, node, scores, 0);
	}
	return false;
}

static bool match_scores(struct match *match)
{
	const struct node *node = scores_maker(match);

	if (node && (node->op->code == OP_SELECT || node->op->code == OP_SELECT_V2))
		return match_selection(match, node);
	if (!node || node->op->code != OP_ADD)
		return match_cap(match, node);
	if (!node_is_plain_float(node) || match->factor != 1)
		return false;
	return match_masked(match, node, 0, 1) || match_masked(match, node, 1, 0);
}

/* Reads past select(is_nan(weights), 0, weights), which PyTorch's exporters put after a softmax. */
static const struct node *skip_nan_guard(struct match *match, const struct node *node)
{
	const struct node *test;
	struct tensor *weights;
	float value;

	if (!node || node->op->code != OP_SELECT_V2)
		return node;
	test = producer_of(node->inputs[0], OP_IS_NAN);
	weights = node->inputs[2];
	if (!test || test->inputs[0] != weights || !has_one_use(node->inputs[0]) ||
	    weights->reader_count != 2 || weights->is_output ||
	    !tensor_is_uniform(node->inputs[1], &value) || value != 0 ||
	    !shape_equal(&weights->shape, &node->outputs[0]->shape))
		return NULL;
	match->zeroes_nan_rows = true;
	match->draft.operands[SCORES].tensor = weights;
	return producer_of(weights, OP_SOFTMAX);
}

/* The loop over the keys must be exactly a row of the softmax. */
static bool match_softmax(struct match *match)
{
	const struct node *node = skip_nan_guard(match, scores_maker(match));
	struct access *scores = &match->draft.operands[SCORES];
	const ptrdiff_t keys = (ptrdiff_t)scores->view.dims[ATTENTION_KEYS];

	if (!node || node->op->code != OP_SOFTMAX || match->factor != 1 ||
	    tensor_channels(scores->tensor) != (size_t)keys ||
	    scores->view.strides[ATTENTION_KEYS] != 1 || scores->view.offset % keys)
		return false;
	for (uint32_t axis = ATTENTION_AXES; axis < scores->view.rank; axis++)
		if (scores->view.strides[axis] % keys)
			return false;
	scores->tensor = node->inputs[0];
	match->factor = *(const float *)node_param(node, "beta");
	return match_scores(match);
}

/* That input of the product is to be the weights, and the other the values. */
static bool match_attention(struct match *match, const struct node *node, uint32_t weights)
{
	const uint32_t order[] = { weights ? ATTENTION_VALUE : SCORES,
				   weights ? SCORES : ATTENTION_VALUE };
	const struct view out = tensor_view(node->outputs[0]);
	const uint32_t depth_axis = out.rank - 1 - weights;
	struct view loops = { .rank = ATTENTION_VALUE_DEPTH, .dims = { 1, 1 } };

	view_append(&loops, out.dims[depth_axis], out.strides[depth_axis]);
	for (uint32_t axis = 0; axis < out.rank; axis++)
		if (axis != depth_axis)
			view_append(&loops, out.dims[axis], out.strides[axis]);
	*match = (struct match){ .factor = 1, .masked_score = -INFINITY };
	draft_begin(&match->draft, ATTENTION_AXES, node->outputs[0], &loops);
	if (!enter_product(&match->draft, node, NEST_OUTPUT, order, ATTENTION_KEYS) ||
	    !match_softmax(match))
		return false;
	draft_trace(&match->draft, ATTENTION_VALUE);
	if (step_past_widening(match, ATTENTION_VALUE))
		draft_trace(&match->draft, ATTENTION_VALUE);
	return true;
}

static int make_attention(struct network *network, struct node *const *nodes)
{
	struct attention_params *params;
	struct match match;
	int err;

	if (!match_attention(&match, nodes[0], 0) && !match_attention(&match, nodes[0], 1))
		return 0;
	err = draft_replace(network, nodes[0], OP_ATTENTION, &match.draft);
	if (err)
		return err;
	params = nodes[0]->params;
	params->scale = (float)match.factor;
	params->logit_cap = match.logit_cap;
	params->masked_score = match.masked_score;
	params->mask_hides = match.mask_hides;
	params->zeroes_nan_rows = match.zeroes_nan_rows;
	return 0;
}

static const struct pattern_node product[] = {
	{ OPS(OP_BATCH_MATMUL), .where = is_float_product },
};

const struct fusion fuse_attention = { PATTERN(product), .rewrite = make_attention };

enum {
	PROJECTION,
	ATTENTION,
};

static const struct pattern_node rounded_result[] = {
	[PROJECTION] = { OPS(OP_FULLY_CONNECTED), .where = node_may_quantize_input },
	[ATTENTION] = { OPS(OP_ATTENTION), FEEDS(PROJECTION, 0), .has_one_use = true },
};

static int allow_rounding(struct network *network, struct node *const *nodes)
{
	((struct attention_params *)nodes[ATTENTION]->params)->is_rounded = true;
	return 0;
}

const struct fusion mark_rounded_attention = { PATTERN(rounded_result), .rewrite = allow_rounding };
