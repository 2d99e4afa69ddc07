// SPDX-License-Identifier: MIT
/* Linear attention, with or without decay and the delta rule. */
#include "kernels/ref/linear_attention.h"

#include "ops/geometry.h"

enum {
	STATE,
	QUERY,
	KEY,
	VALUE,
	DECAY,
	RATE,
};

struct linear_params {
	float scale;
};

static const struct param linear_params[] = {
	PARAM(linear_params, scale, FLOAT, 1),
	{},
};

static int32_t heads_of(const struct node *node, uint32_t input)
{
	return node->inputs[input]->shape.dims[2];
}

static int32_t out_heads(const struct node *node)
{
	return MAX(heads_of(node, QUERY), heads_of(node, VALUE));
}

static int check_vectors(const struct node *node, uint32_t input)
{
	const struct tensor *tensor = node->inputs[input];
	const int32_t *state = node->inputs[STATE]->shape.dims, *own = tensor->shape.dims;
	const int32_t sharing = input == QUERY || input == VALUE ? out_heads(node) : state[1];
	struct npu_shape shape = {
		.rank = 4,
		.dims = { state[0], node->inputs[QUERY]->shape.dims[1], own[2], state[2] },
	};
	int err = check_type(tensor, TYPE_BIT(FLOAT32));

	if (err)
		return err;
	if (input == VALUE) {
		shape.dims[2] = state[1];
		shape.dims[3] = state[3];
	}
	if (input == RATE || (input == DECAY && own[3] == 1))
		shape.dims[3] = 1;
	if (own[2] < 1 || own[3] < 1 || sharing % own[2])
		return fail(-EINVAL, "the heads of '%s' %s are empty, or do not divide %d",
			    tensor->name, shape_text(&tensor->shape).text, sharing);
	return check_shape(tensor, &shape);
}

static int linear_infer(struct node *node)
{
	const struct npu_shape *state = &node->inputs[STATE]->shape;
	int err = check_rank(node->inputs[STATE], 4, 4);

	if (err)
		return err;
	err = check_range("the count of outputs", node->output_count, 2, 3);
	for (uint32_t i = QUERY; !err && i < node->input_count; i++)
		err = i < DECAY || node->inputs[i] ? check_vectors(node, i) : 0;
	for (uint32_t i = 0; !err && i < node->output_count; i++)
		err = check_type(node->outputs[i], TYPE_BIT(FLOAT32));
	if (err)
		return err;
	node->outputs[0]->shape = *state;
	node->outputs[1]->shape = node->inputs[VALUE]->shape;
	node->outputs[1]->shape.dims[2] = out_heads(node);
	if (node->output_count < 3)
		return 0;
	return shape_insert(&node->outputs[2]->shape, state, 1, node->inputs[QUERY]->shape.dims[1]);
}

static int linear_prepare(const struct node *node, struct arena *arena,
			  struct op_prepared *prepared)
{
	prepared->scratch_bytes = tensor_channels(node->inputs[VALUE]) * sizeof(float);
	return 0;
}

static struct head_vectors vectors_of(const struct op_call *call, uint32_t input)
{
	if (!node_input(call->node, input))
		return (struct head_vectors){};
	return (struct head_vectors){ .data = call->in[input],
				      .heads = (size_t)heads_of(call->node, input),
				      .depth = tensor_channels(call->node->inputs[input]) };
}

static int linear_run(const struct op_call *call)
{
	const struct node *node = call->node;
	const struct linear_attention attention = {
		.batches = (size_t)node->inputs[QUERY]->shape.dims[0],
		.tokens = (size_t)node->inputs[QUERY]->shape.dims[1],
		.out_heads = (size_t)out_heads(node),
		.query = vectors_of(call, QUERY),
		.key = vectors_of(call, KEY),
		.value = vectors_of(call, VALUE),
		.decay = vectors_of(call, DECAY),
		.rate = vectors_of(call, RATE),
		.scale = ((const struct linear_params *)node->params)->scale,
		.state = call->out[0],
		.out = call->out[1],
		.states = node->output_count > 2 ? call->out[2] : NULL,
	};

	call_copy_input(call);
	ref_linear_attention(&attention, call->scratch);
	return 0;
}

static const struct op rows[] = {
	{ OP_NAMED(LINEAR_ATTENTION), .min_inputs = 4, .max_inputs = 6, .outputs = OP_ANY_COUNT,
	  OP_PARAMS(linear_params, linear_params), .types = TYPE_BIT(FLOAT32),
	  .infer = linear_infer, .prepare = linear_prepare, .run = linear_run,
	  .note = "Not in TFLite. ONNX's LinearAttention, with the state as the first input and output, and an axis for the heads." },
};

OP_FAMILY(linear_attention, rows);
