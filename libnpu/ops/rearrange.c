// SPDX-License-Identifier: MIT
/* Operators that read all of their input in another order, or more than once. */
#include <inttypes.h>

#include "ops/geometry.h"
#include "ops/movement.h"

struct permutation node_permutation(const struct node *node)
{
	uint32_t rank = node->inputs[0]->shape.rank;
	struct permutation permutation = {};

	for (uint32_t i = 0; i < rank; i++)
		permutation.order[i] = axis_resolve(operand_at(node->inputs[1], i), rank);
	return permutation;
}

static int transpose_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *order = node->inputs[1];
	struct tensor *out = node->outputs[0];
	uint32_t rank = in->shape.rank;
	struct permutation permutation;
	int err = operand_axes(order, rank, in);

	if (err)
		return fail_within(err, "permutation");
	if (operand_axis_mask(order, in) != (1u << rank) - 1)
		return fail(-EINVAL, "permutation '%s' names an axis twice", order->name);
	permutation = node_permutation(node);
	out->shape.rank = rank;
	for (uint32_t i = 0; i < rank; i++)
		out->shape.dims[i] = in->shape.dims[permutation.order[i]];
	return check_same_type(out, in);
}

static int transpose_run(const struct op_call *call)
{
	struct view view = tensor_view(call->node->inputs[0]);

	view = view_permute(&view, node_permutation(call->node).order);
	return call_pack_view(call, &view);
}

static int reverse_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err;

	node->outputs[0]->shape = in->shape;
	err = check_same_type(node->outputs[0], in);
	if (err)
		return err;
	return operand_axes(node->inputs[1], OPERAND_ANY_COUNT, in);
}

struct view node_reverse_view(const struct node *node)
{
	uint32_t axes = operand_axis_mask(node->inputs[1], node->inputs[0]);
	struct view view = tensor_view(node->inputs[0]);

	for (uint32_t i = 0; i < view.rank; i++)
		if (axes >> i & 1)
			view_narrow(&view, i, (ptrdiff_t)view.dims[i] - 1, view.dims[i], -1);
	return view;
}

static int reverse_run(const struct op_call *call)
{
	const struct view view = node_reverse_view(call->node);

	return call_pack_view(call, &view);
}

static int tile_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *multiples = node->inputs[1];
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = operand_constant(multiples, "multiples", in->shape.rank);
	shape->rank = 0;
	for (uint32_t i = 0; !err && i < in->shape.rank; i++) {
		int64_t times = operand_at(multiples, i);

		if (times < 0 || times > INT32_MAX)
			return fail(-EINVAL, "multiples '%s' holds %" PRId64, multiples->name,
				    times);
		err = shape_append(shape, times * in->shape.dims[i]);
	}
	return err;
}

struct view node_tile_view(const struct node *node)
{
	struct view in = tensor_view(node->inputs[0]), tiled = { 0 };

	for (uint32_t i = 0; i < in.rank; i++) {
		view_append(&tiled, (size_t)operand_at(node->inputs[1], i), 0);
		view_append(&tiled, in.dims[i], in.strides[i]);
	}
	return tiled;
}

static int tile_run(const struct op_call *call)
{
	const struct view view = node_tile_view(call->node);

	return call_pack_view(call, &view);
}

static int broadcast_to_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	struct npu_shape *shape = &node->outputs[0]->shape;
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = operand_shape(node->inputs[1], false, shape);
	for (uint32_t back = 1; !err && back <= in->shape.rank; back++) {
		int32_t dim = in->shape.dims[in->shape.rank - back];

		if (back > shape->rank || (dim != 1 && dim != shape->dims[shape->rank - back]))
			return fail(-EINVAL, "'%s' %s does not broadcast to %s", in->name,
				    shape_text(&in->shape).text, shape_text(shape).text);
	}
	return err;
}

struct view node_broadcast_view(const struct node *node)
{
	const struct view out = tensor_view(node->outputs[0]);
	struct view in = { 0 };

	if (node->op->code == OP_BROADCAST_TO)
		in = tensor_view(node->inputs[0]);
	return view_broadcast(&in, &out);
}

static int broadcast_to_run(const struct op_call *call)
{
	const struct view view = node_broadcast_view(call->node);

	return call_pack_view(call, &view);
}

#define REARRANGE_OP(id, prefix)                                                        \
	OP_NAMED(id), OP_INPUTS(2, 2), .types = TYPES_MOVABLE, .infer = prefix##_infer, \
				       .run = prefix##_run

static const struct op rows[] = {
	{ REARRANGE_OP(TRANSPOSE, transpose),
	  .note = "Any permutation. One that names an axis twice is refused." },
	{ REARRANGE_OP(REVERSE_V2, reverse),
	  .note = "Any set of axes; TFLite takes only neighbouring ones." },
	{ REARRANGE_OP(TILE, tile) },
	{ REARRANGE_OP(BROADCAST_TO, broadcast_to) },
};

OP_FAMILY(rearrange, rows);
