// SPDX-License-Identifier: MIT
/* Reduces a window that slides along every axis. */
#include "ops/lookup.h"

enum {
	INPUT,
	INITIAL,
	WINDOW,
	STRIDES,
	DILATIONS,
	INPUT_COUNT
};

struct reduce_window_params {
	int32_t reduce_function;
};

static const struct param params[] = { PARAM(reduce_window_params, reduce_function, ENUM, 0), {} };

/* By reduce_function. The last two are ALL and ANY. */
static const enum combiner combiners[] = {
	[1] = COMBINE_ADD, COMBINE_MUL, COMBINE_MIN, COMBINE_MAX, COMBINE_MIN, COMBINE_MAX,
};

#define FIRST_LOGICAL 5

static int32_t function_of(const struct node *node)
{
	return ((const struct reduce_window_params *)node->params)->reduce_function;
}

static int check_operands(const struct node *node)
{
	const struct tensor *in = node->inputs[INPUT];
	int err = check_range("reduce_function", function_of(node), 1, ARRAY_SIZE(combiners) - 1);

	if (err)
		return err;
	err = check_type(in, function_of(node) < FIRST_LOGICAL ? TYPES_COMBINABLE : TYPE_BIT(BOOL));
	if (err)
		return err;
	err = check_same_type(node->outputs[0], in);
	if (err)
		return err;
	err = check_same_type(node->inputs[INITIAL], in);
	if (err)
		return err;
	return check_elements(node->inputs[INITIAL], 1);
}

static int check_sizes(const struct tensor *list, const char *role, uint32_t rank)
{
	int err = operand_constant(list, role, rank);

	for (uint32_t i = 0; !err && i < rank; i++)
		err = check_range(role, operand_at(list, i), 1, INT32_MAX);
	return err;
}

static int reduce_window_infer(struct node *node)
{
	static const char *const roles[] = { [WINDOW] = "window", "stride", "dilation" };
	const struct npu_shape *in = &node->inputs[INPUT]->shape;
	struct npu_shape *out = &node->outputs[0]->shape;
	int err = check_operands(node);

	for (uint32_t i = WINDOW; !err && i < INPUT_COUNT; i++)
		err = check_sizes(node->inputs[i], roles[i], in->rank);
	out->rank = 0;
	for (uint32_t i = 0; !err && i < in->rank; i++) {
		int64_t reach = (operand_at(node->inputs[WINDOW], i) - 1) *
				operand_at(node->inputs[DILATIONS], i);
		int64_t starts = MAX(in->dims[i] - reach, 0);

		err = shape_append(out, DIV_ROUND_UP(starts, operand_at(node->inputs[STRIDES], i)));
	}
	return err;
}

/* The part of the input that has these dimensions, and the steps that an input lists. */
static struct view stepped_view(const struct node *node, const size_t *dims, uint32_t steps)
{
	struct view view = tensor_view(node->inputs[INPUT]);

	for (uint32_t i = 0; i < view.rank; i++)
		view_narrow(&view, i, 0, dims[i], operand_at(node->inputs[steps], i));
	return view;
}

/* Only for an output that is not empty, so that the window lies within the input. */
static struct view window_view(const struct node *node)
{
	size_t dims[NPU_MAX_RANK] = {};

	for (uint32_t i = 0; i < node->inputs[INPUT]->shape.rank; i++)
		dims[i] = (size_t)operand_at(node->inputs[WINDOW], i);
	return stepped_view(node, dims, DILATIONS);
}

static int reduce_window_run(const struct op_call *call)
{
	const struct node *node = call->node;
	const struct tensor *out = node->outputs[0];
	const struct view outputs = tensor_view(out);
	struct view starts, window;

	if (!tensor_elements(out))
		return 0;
	starts = stepped_view(node, outputs.dims, STRIDES);
	window = window_view(node);
	call_fill(call, call->in[INITIAL]);
	ref_combine_windows(combiners[function_of(node)], operand_type(out),
			    npu_type_size(out->type), &starts, &window, call->in[INPUT],
			    call->out[0]);
	return 0;
}

static uint64_t multiply_adds(const struct node *node)
{
	const size_t outputs = tensor_elements(node->outputs[0]);
	struct view window;

	if (!outputs)
		return 0;
	window = window_view(node);
	return outputs * view_span(&window, window.rank);
}

static const struct op rows[] = {
	{ OP_NAMED(REDUCE_WINDOW), OP_INPUTS(INPUT_COUNT, INPUT_COUNT),
	  OP_PARAMS(reduce_window_params, params), .types = TYPES_COMBINABLE,
	  .infer = reduce_window_infer, .run = reduce_window_run, .multiply_adds = multiply_adds,
	  .note = "reduce_function is 1 to 6: add, multiply, minimum, maximum, all or any. The last two are for bool. Integers wrap." },
};

OP_FAMILY(reduce_window, rows);
