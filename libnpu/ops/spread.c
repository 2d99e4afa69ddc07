// SPDX-License-Identifier: MIT
/* Operators that spread a tensor out with a step, over a background. */
#include "ops/geometry.h"

struct spread_params {
	struct param_list edge_padding_low, edge_padding_high, interior_padding;
};

static const struct param spread_params[] = {
	PARAM(spread_params, edge_padding_low, LIST, 0),
	PARAM(spread_params, edge_padding_high, LIST, 0),
	PARAM(spread_params, interior_padding, LIST, 0),
	{},
};

/* Along one axis. A negative margin crops. */
struct spacing {
	int64_t before, step, after;
};

static int64_t list_at(const struct param_list *list, uint32_t axis)
{
	return (int32_t)axis < list->count ? list->values[axis] : 0;
}

static struct spacing spacing_of(const struct node *node, uint32_t axis)
{
	const struct spread_params *params = node->params;

	if (node->op->code == OP_DILATE)
		return (struct spacing){ .step = operand_at(node->inputs[1], axis) };
	return (struct spacing){
		.before = list_at(&params->edge_padding_low, axis),
		.step = list_at(&params->interior_padding, axis) + 1,
		.after = list_at(&params->edge_padding_high, axis),
	};
}

/* The last input is the background. */
static int infer_spread(struct node *node)
{
	const struct tensor *in = node->inputs[0], *value = node->inputs[node->input_count - 1];
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = check_same_type(value, in);
	if (err)
		return err;
	err = check_elements(value, 1);
	shape->rank = 0;
	for (uint32_t i = 0; !err && i < in->shape.rank; i++) {
		const struct spacing spacing = spacing_of(node, i);
		int64_t span;

		err = check_range("the step between elements", spacing.step, 1, INT32_MAX);
		if (err)
			return err;
		span = MAX((in->shape.dims[i] - 1) * spacing.step + 1, 0);
		err = shape_append(shape, spacing.before + span + spacing.after);
	}
	return err;
}

static int dilate_infer(struct node *node)
{
	int err = operand_constant(node->inputs[1], "dilations", node->inputs[0]->shape.rank);

	if (err)
		return err;
	return infer_spread(node);
}

static int pad_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];

	for (const struct param *param = spread_params; param->name; param++) {
		const struct param_list *list = node_param(node, param->name);

		if (list->count > (int32_t)in->shape.rank)
			return fail(-EINVAL, "%s has %d values, and '%s' has rank %u", param->name,
				    list->count, in->name, in->shape.rank);
	}
	return infer_spread(node);
}

static int spread_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0];
	struct view from = tensor_view(in), to = tensor_view(call->node->outputs[0]);

	call_fill(call, call->in[call->node->input_count - 1]);
	for (uint32_t i = 0; i < from.rank; i++) {
		const struct spacing spacing = spacing_of(call->node, i);
		/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): infer() has checked the step */
		int64_t first = DIV_ROUND_UP(MAX(-spacing.before, 0), spacing.step);
		int64_t room = MAX((int64_t)to.dims[i] - spacing.before, 0);
		int64_t end = MIN(DIV_ROUND_UP(room, spacing.step), in->shape.dims[i]);

		if (end <= first)
			return 0;
		view_narrow(&from, i, first, (size_t)(end - first), 1);
		view_narrow(&to, i, spacing.before + first * spacing.step, from.dims[i],
			    spacing.step);
	}
	view_copy(call->out[0], &to, call->in[0], &from, npu_type_size(in->type));
	return 0;
}

/* Writes an input along the diagonals of the output's matrices. */
static int write_diagonals(const struct op_call *call, uint32_t input)
{
	const struct tensor *values = call->node->inputs[input];
	const struct view from = tensor_view(values);
	struct view to = tensor_view(call->node->outputs[0]);

	to.rank--;
	to.dims[to.rank - 1] = tensor_channels(values);
	to.strides[to.rank - 1]++;
	view_copy(call->out[0], &to, call->in[input], &from, npu_type_size(values->type));
	return 0;
}

static int diag_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = check_rank(in, 1, NPU_MAX_RANK);
	if (err)
		return err;
	node->outputs[0]->shape = in->shape;
	return shape_append(&node->outputs[0]->shape, (int64_t)tensor_channels(in));
}

static int diag_run(const struct op_call *call)
{
	call_fill(call, &(int64_t){ 0 });
	return write_diagonals(call, 0);
}

static int set_diag_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	struct npu_shape diagonals = in->shape;
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = check_same_type(node->inputs[1], in);
	if (err)
		return err;
	err = check_rank(in, 2, NPU_MAX_RANK);
	if (err)
		return err;
	node->outputs[0]->shape = in->shape;
	diagonals.rank--;
	diagonals.dims[diagonals.rank - 1] =
		MIN(in->shape.dims[diagonals.rank - 1], in->shape.dims[diagonals.rank]);
	return check_shape(node->inputs[1], &diagonals);
}

static int set_diag_run(const struct op_call *call)
{
	call_copy_input(call);
	return write_diagonals(call, 1);
}

#define SPREAD_OP(id, inputs) OP_NAMED(id), OP_INPUTS(inputs, inputs), .types = TYPES_MOVABLE

static const struct op rows[] = {
	{ SPREAD_OP(DILATE, 3), .infer = dilate_infer, .run = spread_run },
	{ SPREAD_OP(STABLEHLO_PAD, 2), OP_PARAMS(spread_params, spread_params), .infer = pad_infer,
	  .run = spread_run,
	  .note = "Negative padding crops. A list that is short of the rank ends in zeros." },
	{ SPREAD_OP(MATRIX_DIAG, 1), .infer = diag_infer, .run = diag_run,
	  .note = "As in TFLite, the rest is stored as 0, whatever the zero point." },
	{ SPREAD_OP(MATRIX_SET_DIAG, 2), .flags = OP_IN_PLACE, .infer = set_diag_infer,
	  .run = set_diag_run },
};

OP_FAMILY(spread, rows);
