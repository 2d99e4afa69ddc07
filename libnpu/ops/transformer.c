// SPDX-License-Identifier: MIT
#include "ops/transformer.h"

#include "ops/geometry.h"

/* Up to that many inputs, and the output, are floats. */
static int check_floats(const struct node *node, uint32_t inputs)
{
	int err = check_type(node->outputs[0], TYPE_BIT(FLOAT32));

	for (uint32_t i = 0; !err && i < inputs; i++)
		if (node_input(node, i))
			err = check_type(node->inputs[i], TYPE_BIT(FLOAT32));
	return err;
}

static enum mask_kind mask_kind_of(const struct node *node)
{
	const struct attention_params *params = node->params;
	const struct tensor *mask = node_input(node, ATTENTION_MASK);

	if (!mask)
		return MASK_NONE;
	if (mask->type == NPU_TYPE_FLOAT32)
		return MASK_ADDED;
	return params->mask_hides ? MASK_HIDES : MASK_KEEPS;
}

struct attention node_attention(const struct node *node)
{
	const struct attention_params *params = node->params;
	const struct nest *nest = &params->nest;

	return (struct attention){
		.keys = (size_t)nest->loops.values[ATTENTION_KEYS],
		.depth = (size_t)nest->loops.values[ATTENTION_DEPTH],
		.value_depth = (size_t)nest->loops.values[ATTENTION_VALUE_DEPTH],
		.key_stride = nest_stride(nest, ATTENTION_KEY, ATTENTION_KEYS),
		.value_stride = nest_stride(nest, ATTENTION_VALUE, ATTENTION_KEYS),
		.mask_stride = nest_stride(nest, ATTENTION_MASK, ATTENTION_KEYS),
		.query_depth_stride = nest_stride(nest, ATTENTION_QUERY, ATTENTION_DEPTH),
		.key_depth_stride = nest_stride(nest, ATTENTION_KEY, ATTENTION_DEPTH),
		.value_depth_stride = nest_stride(nest, ATTENTION_VALUE, ATTENTION_VALUE_DEPTH),
		.out_depth_stride = nest_stride(nest, NEST_OUTPUT, ATTENTION_VALUE_DEPTH),
		.has_half_keys = node->inputs[ATTENTION_KEY]->type == NPU_TYPE_FLOAT16,
		.has_half_values = node->inputs[ATTENTION_VALUE]->type == NPU_TYPE_FLOAT16,
		.scale = params->scale,
		.logit_cap = params->logit_cap,
		.mask = mask_kind_of(node),
		.masked_score = params->masked_score,
		.zeroes_nan_rows = params->zeroes_nan_rows,
	};
}

struct attention_query attention_query_at(const struct attention *attention, void *const *in,
					  float *out, const struct nest_cursor *row)
{
	const size_t mask_size = attention->mask == MASK_ADDED ? sizeof(float) : 1;
	struct attention_query query = {
		.in = (const float *)in[ATTENTION_QUERY] + row->at[ATTENTION_QUERY],
		.out = out + row->at[NEST_OUTPUT],
	};

	if (attention->mask != MASK_NONE)
		query.mask = (const char *)in[ATTENTION_MASK] + row->at[ATTENTION_MASK] * mask_size;
	return query;
}

static int attention_infer(struct node *node)
{
	static const uint8_t moves_along[NEST_OPERANDS] = {
		[ATTENTION_QUERY] = 1 << ATTENTION_DEPTH,
		[ATTENTION_KEY] = 1 << ATTENTION_KEYS | 1 << ATTENTION_DEPTH,
		[ATTENTION_VALUE] = 1 << ATTENTION_KEYS | 1 << ATTENTION_VALUE_DEPTH,
		[ATTENTION_MASK] = 1 << ATTENTION_KEYS,
		[NEST_OUTPUT] = 1 << ATTENTION_VALUE_DEPTH,
	};
	const struct attention_params *params = node->params;
	const struct tensor *mask = node_input(node, ATTENTION_MASK);
	int err = check_floats(node, ATTENTION_KEY);

	for (uint32_t i = ATTENTION_KEY; !err && i <= ATTENTION_VALUE; i++)
		err = check_type(node->inputs[i], TYPE_BIT(FLOAT32) | TYPE_BIT(FLOAT16));
	if (err)
		return err;
	err = mask ? check_type(mask, TYPE_BIT(FLOAT32) | TYPE_BIT(BOOL)) : 0;
	if (err)
		return err;
	if (!(params->masked_score < 0))
		return fail(-EINVAL, "masked_score is %g, and not negative", params->masked_score);
	err = nest_infer(node, ATTENTION_AXES, moves_along);
	if (err)
		return err;
	/* Strides of zero must not make a long job of small tensors. */
	err = check_range("the count of keys", params->nest.loops.values[ATTENTION_KEYS], 1,
			  (int64_t)tensor_elements(node->inputs[ATTENTION_KEY]));
	if (err)
		return err;
	return check_range("the depth", params->nest.loops.values[ATTENTION_DEPTH], 1,
			   (int64_t)tensor_elements(node->inputs[ATTENTION_KEY]));
}

static int attention_prepare(const struct node *node, struct arena *arena,
			     struct op_prepared *prepared)
{
	const struct attention attention = node_attention(node);

	prepared->scratch_bytes = attention.keys * sizeof(float);
	return keep_prepared(arena, prepared, &attention, sizeof(attention));
}

static int attention_run(const struct op_call *call)
{
	const struct nest *nest = call->node->params;
	struct nest_cursor row = nest_seek(nest, ATTENTION_AXES, 0);

	for (size_t left = nest_rows(nest, ATTENTION_AXES); left; left--) {
		const struct attention_query query =
			attention_query_at(call->prepared, call->in, call->out[0], &row);

		ref_attention(call->prepared, &query,
			      attention_cache_at(call->node, call->in, ATTENTION_KEY, &row),
			      attention_cache_at(call->node, call->in, ATTENTION_VALUE, &row),
			      call->scratch);
		nest_step(nest, ATTENTION_AXES, &row);
	}
	return 0;
}

static uint64_t attention_multiply_adds(const struct node *node)
{
	const struct attention attention = node_attention(node);

	return (uint64_t)nest_rows(node->params, ATTENTION_AXES) * attention.keys *
	       (attention.depth + attention.value_depth);
}

static struct rope_strides rope_strides_of(const struct nest *nest, uint32_t operand)
{
	return (struct rope_strides){ .second = nest_stride(nest, operand, ROPE_SECOND),
				      .pair = nest_stride(nest, operand, ROPE_PAIRS) };
}

struct rope node_rope(const struct node *node)
{
	const struct nest *nest = node->params;

	return (struct rope){
		.pairs = (size_t)nest->loops.values[ROPE_PAIRS],
		.in = rope_strides_of(nest, ROPE_INPUT),
		.cos = rope_strides_of(nest, ROPE_COS),
		.sin = rope_strides_of(nest, ROPE_SIN),
		.out = rope_strides_of(nest, NEST_OUTPUT),
	};
}

static int rope_infer(struct node *node)
{
	static const uint8_t moves_along[NEST_OPERANDS] = { [0 ... NEST_OUTPUT] = UINT8_MAX };
	const struct nest *nest = node->params;
	int err = check_floats(node, node->input_count);

	if (err)
		return err;
	err = nest_infer(node, ROPE_AXES, moves_along);
	if (err)
		return err;
	return check_range("the first loop's length", nest->loops.values[ROPE_SECOND], 2, 2);
}

static int rope_run(const struct op_call *call)
{
	const float *in = call->in[ROPE_INPUT], *cos = call->in[ROPE_COS],
		    *sin = call->in[ROPE_SIN];
	const struct nest *nest = call->node->params;
	const struct rope rope = node_rope(call->node);
	struct nest_cursor row = nest_seek(nest, ROPE_AXES, 0);

	for (size_t left = nest_rows(nest, ROPE_AXES); left; left--) {
		ref_rope(&rope, in + row.at[ROPE_INPUT], cos + row.at[ROPE_COS],
			 sin + row.at[ROPE_SIN], (float *)call->out[0] + row.at[NEST_OUTPUT]);
		nest_step(nest, ROPE_AXES, &row);
	}
	return 0;
}

struct norm node_norm(const struct node *node)
{
	const struct norm_params *params = node->params;
	struct norm norm = {
		.rows = 1,
		.groups = 1,
		.length = (size_t)params->length ?: tensor_channels(node->inputs[NORM_INPUT]),
		.subtracts_mean = node->op->code != OP_RMS_NORM,
		.epsilon = params->epsilon,
	};

	if (node->op->code == OP_GROUP_NORM) {
		norm.rows = (size_t)params->rows;
		norm.groups = (size_t)params->groups;
	}
	return norm;
}

static int infer_norm_shape(struct node *node)
{
	const struct norm_params *params = node->params;
	const struct tensor *in = node->inputs[NORM_INPUT];
	struct tensor *out = node->outputs[0];
	int err = check_not_empty(in);

	out->shape = params->shape.count ? (struct npu_shape){} : in->shape;
	for (int32_t i = 0; !err && i < params->shape.count; i++)
		err = shape_append(&out->shape, params->shape.values[i]);
	if (err)
		return err;
	err = tensor_check_shape(out);
	if (err)
		return err;
	return check_elements(out, tensor_elements(in));
}

static int norm_infer(struct node *node)
{
	const struct tensor *in = node->inputs[NORM_INPUT];
	const struct norm norm = node_norm(node);
	const size_t factors[] = { norm.rows, norm.groups, norm.length };
	size_t samples = tensor_elements(in);
	int err = check_floats(node, NORM_INPUTS);

	if (err)
		return err;
	err = infer_norm_shape(node);
	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(factors); samples /= factors[i++])
		if (!factors[i] || samples % factors[i])
			return fail(-EINVAL, "'%s' %s is not made of %zd rows of %zd groups of %zd",
				    in->name, shape_text(&in->shape).text, (ptrdiff_t)norm.rows,
				    (ptrdiff_t)norm.groups, (ptrdiff_t)norm.length);
	for (uint32_t i = NORM_SCALES; !err && i < NORM_INPUTS; i++)
		if (node_input(node, i))
			err = check_elements(node->inputs[i], norm.groups * norm.length);
	return err;
}

static int norm_run(const struct op_call *call)
{
	const struct norm norm = node_norm(call->node);
	const size_t elements = tensor_elements(call->node->outputs[0]);

	for (size_t at = 0; at < elements; at += norm.rows * norm.groups * norm.length)
		ref_norm(&norm, &(struct norm_sample){
					.in = (const float *)call->in[NORM_INPUT] + at,
					.scales = call->in[NORM_SCALES],
					.offsets = call->in[NORM_OFFSETS],
					.out = (float *)call->out[0] + at,
				});
	return 0;
}

enum gate_function node_gate_function(const struct node *node)
{
	if (node->op->code == OP_GATED_ACTIVATION)
		return ((const struct gate_params *)node->params)->function;
	return *(const int32_t *)node_param(node, "approximate") ? GATE_GELU_TANH : GATE_GELU;
}

static int gate_infer(struct node *node)
{
	const struct gate_params *params = node->params;
	int err = check_floats(node, node->input_count);

	if (err)
		return err;
	node->outputs[0]->shape = node->inputs[0]->shape;
	err = check_range("function", params->function, 0, GATE_COUNT - 1);
	if (err)
		return err;
	return node_input(node, 1) ? check_shape(node->inputs[1], &node->inputs[0]->shape) : 0;
}

static int gate_run(const struct op_call *call)
{
	const struct gate_params *params = call->node->params;
	const float *in = call->in[0], *factors = call->in[1];
	const size_t elements = tensor_elements(call->node->outputs[0]);
	float *out = call->out[0];

	for (size_t i = 0; i < elements; i++)
		out[i] = (float)ref_gate(params->function, in[i]) * (factors ? factors[i] : 1);
	return 0;
}

static const struct param attention_params[] = {
	NEST_PARAMS,
	NEST_INPUT_PARAMS("query", ATTENTION_QUERY),
	NEST_INPUT_PARAMS("key", ATTENTION_KEY),
	NEST_INPUT_PARAMS("value", ATTENTION_VALUE),
	NEST_INPUT_PARAMS("mask", ATTENTION_MASK),
	PARAM(attention_params, scale, FLOAT, 1),
	PARAM(attention_params, logit_cap, FLOAT, 0),
	PARAM(attention_params, masked_score, FLOAT, -__builtin_inf()),
	PARAM(attention_params, mask_hides, BOOL, 0),
	PARAM(attention_params, is_rounded, BOOL, 0),
	PARAM(attention_params, zeroes_nan_rows, BOOL, 0),
	{},
};

static const struct param rope_params[] = {
	NEST_PARAMS,
	NEST_INPUT_PARAMS("input", ROPE_INPUT),
	NEST_INPUT_PARAMS("cos", ROPE_COS),
	NEST_INPUT_PARAMS("sin", ROPE_SIN),
	{},
};

#define NORM_PARAMS                                                                \
	PARAM(norm_params, epsilon, FLOAT, 0), PARAM(norm_params, length, INT, 0), \
		PARAM(norm_params, shape, LIST, 0)

static const struct param row_norm_params[] = { NORM_PARAMS, {} };

static const struct param group_norm_params[] = {
	NORM_PARAMS,
	PARAM(norm_params, groups, INT, 1),
	PARAM(norm_params, rows, INT, 1),
	{},
};

static const struct param gate_params[] = { PARAM(gate_params, function, ENUM, GATE_SILU), {} };

#define NORM_OP(id, list)                                                      \
	OP_NAMED(id), OP_INPUTS(1, NORM_INPUTS), OP_PARAMS(norm_params, list), \
		.types = TYPE_BIT(FLOAT32), .infer = norm_infer, .run = norm_run

static const struct op rows[] = {
	{
		OP_NAMED(ATTENTION),
		OP_INPUTS(3, 4),
		OP_PARAMS(attention_params, attention_params),
		.types = TYPE_BIT(FLOAT32),
		.weight_inputs = 1 << ATTENTION_QUERY | 1 << ATTENTION_KEY | 1 << ATTENTION_VALUE,
		.infer = attention_infer,
		.prepare = attention_prepare,
		.run = attention_run,
		.multiply_adds = attention_multiply_adds,
		.note = "Not in TFLite. Takes queries, keys, values and a mask. The keys and values may be float16. The loops run over the keys, their depth, the values' depth and then the queries, and each operand has a stride in each. A float mask is added to the scores; a boolean one puts masked_score in their place where it equals mask_hides. With is_rounded, the result need have only 8 bits. With zeroes_nan_rows, a query whose softmax is NaN gives zeros.",
	},
	{
		OP_NAMED(ROPE),
		OP_INPUTS(3, 3),
		OP_PARAMS(nest, rope_params),
		.types = TYPE_BIT(FLOAT32),
		.infer = rope_infer,
		.run = rope_run,
		.note = "Not in TFLite. Rotates pairs of elements, given cosines and sines. The loops run over the two of a pair, the pairs and then the rows, and each operand has a stride in each.",
	},
	{
		NORM_OP(LAYER_NORM, row_norm_params),
		.note = "Not in TFLite. Normalises runs of that length, or else the last axis. Scales and offsets are optional, and a shape reshapes the result.",
	},
	{
		NORM_OP(RMS_NORM, row_norm_params),
		.note = "Not in TFLite. As LAYER_NORM, but the mean stays.",
	},
	{
		NORM_OP(GROUP_NORM, group_norm_params),
		.note = "Not in TFLite. As LAYER_NORM, where a sample is rows of groups, and each group is normalised over all the rows.",
	},
	{
		OP_NAMED(GATED_ACTIVATION),
		OP_INPUTS(1, 2),
		OP_PARAMS(gate_params, gate_params),
		.types = TYPE_BIT(FLOAT32),
		.flags = OP_ELEMENTWISE,
		.infer = gate_infer,
		.run = gate_run,
		.note = "Not in TFLite. SiLU (0), GELU (1), or GELU by tanh (2) or by the logistic function (3), times the second input if there is one.",
	},
};

OP_FAMILY(transformer, rows);
