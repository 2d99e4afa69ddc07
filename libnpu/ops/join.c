// SPDX-License-Identifier: MIT
/* Operators that join pieces along an axis into a whole, or take the whole apart. */
#include "kernels/ref/join.h"

#include "ops/geometry.h"
#include "ops/movement.h"

/* The counts that files also store say no more than the lists of inputs and outputs. */
struct join_params {
	int32_t axis;
	int32_t fused_activation_function;
};

static const struct param concat_params[] = {
	PARAM(join_params, axis, INT, 0),
	PARAM(join_params, fused_activation_function, ENUM, 0),
	{},
};

static const struct param pack_params[] = { PARAM(join_params, axis, INT, 0), {} };

static bool joins(const struct node *node)
{
	return node->op->code == OP_CONCATENATION || node->op->code == OP_PACK;
}

static int64_t given_axis(const struct node *node)
{
	if (node->op->params)
		return ((struct join_params *)node->params)->axis;
	return operand_at(node->inputs[node->op->code == OP_SPLIT ? 0 : 2], 0);
}

static const struct tensor *whole_of(const struct node *node)
{
	return joins(node) ? node->outputs[0] : node->inputs[node->op->typed_input];
}

uint32_t node_joined_axis(const struct node *node)
{
	return axis_resolve(given_axis(node), whole_of(node)->shape.rank);
}

static bool changes_scale(const struct tensor *in, const struct tensor *out)
{
	return in->type == NPU_TYPE_UINT8 && (tensor_scale(in) != tensor_scale(out) ||
					      tensor_zero_point(in) != tensor_zero_point(out));
}

static float scale_ratio(const struct tensor *in, const struct tensor *out)
{
	/* A larger one would saturate no more, and overflow. */
	return MIN(tensor_scale(in) * (1 / tensor_scale(out)), 0x1p20f);
}

bool node_concat_table(const struct node *node, uint32_t input, uint8_t table[256])
{
	const struct tensor *in = node->inputs[input], *out = node->outputs[0];

	if (!changes_scale(in, out))
		return false;
	ref_rescale_table(table, scale_ratio(in, out), tensor_zero_point(in),
			  tensor_zero_point(out));
	return true;
}

static int check_all_present(const struct node *node)
{
	for (uint32_t i = 0; i < node->input_count; i++)
		if (!node->inputs[i])
			return fail(-EINVAL, "input %u is left out", i);
	return 0;
}

static int check_concat_encoding(const struct tensor *in, const struct tensor *out)
{
	int err =
		in->type == NPU_TYPE_INT8 ? check_same_encoding(in, out) : check_same_type(in, out);

	if (err || !changes_scale(in, out))
		return err;
	err = check_quantized(in);
	if (err)
		return err;
	return check_quantized(out);
}

/* Scalars are joined as vectors of one element. */
static struct npu_shape concat_shape(const struct tensor *in)
{
	return in->shape.rank ? in->shape : (struct npu_shape){ .rank = 1, .dims = { 1 } };
}

static int concat_infer(struct node *node)
{
	const struct join_params *params = node->params;
	struct npu_shape first = concat_shape(node->inputs[0]);
	uint32_t axis = axis_resolve(params->axis, first.rank);
	int err = check_all_present(node);
	int64_t length = 0;

	if (err)
		return err;
	err = axis_check(params->axis, first.rank, node->inputs[0]);
	if (err)
		return err;
	for (uint32_t i = 0; i < node->input_count; i++) {
		const struct tensor *in = node->inputs[i];
		struct npu_shape shape = concat_shape(in);

		length += shape.dims[axis];
		shape.dims[axis] = first.dims[axis];
		if (!shape_equal(&shape, &first))
			return fail(-EINVAL, "'%s' %s and '%s' %s differ off axis %u", in->name,
				    shape_text(&in->shape).text, node->inputs[0]->name,
				    shape_text(&first).text, axis);
		err = check_concat_encoding(in, node->outputs[0]);
		if (err)
			return err;
	}
	node->outputs[0]->shape = first;
	err = check_range("fused_activation_function", params->fused_activation_function, 0, 0);
	if (err)
		return err;
	return shape_set_dim(&node->outputs[0]->shape, axis, length);
}

static int pack_infer(struct node *node)
{
	const struct tensor *first = node->inputs[0];
	uint32_t rank = first->shape.rank + 1;
	int err = check_all_present(node);

	if (err)
		return err;
	err = axis_check(given_axis(node), rank, first);
	for (uint32_t i = 0; !err && i < node->input_count; i++) {
		err = check_shape(node->inputs[i], &first->shape);
		if (err)
			return err;
		err = check_same_encoding(node->inputs[i], node->outputs[0]);
	}
	if (err)
		return err;
	return shape_insert(&node->outputs[0]->shape, &first->shape,
			    axis_resolve(given_axis(node), rank), node->input_count);
}

static int unpack_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0];
	int err = axis_check(given_axis(node), in->shape.rank, in);
	uint32_t axis = node_joined_axis(node);

	if (!err && (uint32_t)in->shape.dims[axis] != node->output_count)
		return fail(-EINVAL, "axis %u of '%s' %s does not match the %u outputs", axis,
			    in->name, shape_text(&in->shape).text, node->output_count);
	for (uint32_t i = 0; !err && i < node->output_count; i++) {
		node->outputs[i]->shape = shape_without(&in->shape, 1u << axis);
		err = check_same_encoding(node->outputs[i], in);
	}
	return err;
}

static int set_piece(struct node *node, uint32_t output, int64_t length)
{
	struct tensor *piece = node->outputs[output];
	int err;

	piece->shape = whole_of(node)->shape;
	err = check_same_type(piece, whole_of(node));
	if (err)
		return err;
	return shape_set_dim(&piece->shape, node_joined_axis(node), length);
}

static int split_infer(struct node *node)
{
	const struct tensor *in = node->inputs[1];
	int err = operand_axis(node->inputs[0], in->shape.rank, in);
	uint32_t length;

	if (err)
		return err;
	length = (uint32_t)in->shape.dims[node_joined_axis(node)];
	if (!node->output_count || length % node->output_count)
		return fail(-EINVAL, "axis %u of '%s' %s does not split into %u equal parts",
			    node_joined_axis(node), in->name, shape_text(&in->shape).text,
			    node->output_count);
	for (uint32_t i = 0; !err && i < node->output_count; i++)
		err = set_piece(node, i, length / node->output_count);
	return err;
}

static int split_v_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *sizes = node->inputs[1];
	int err = operand_axis(node->inputs[2], in->shape.rank, in);
	int64_t left, stretched = -1;

	if (err)
		return err;
	err = operand_constant(sizes, "size_splits", node->output_count);
	if (err)
		return err;
	left = in->shape.dims[node_joined_axis(node)];
	for (uint32_t i = 0; i < node->output_count; i++) {
		int64_t size = operand_at(sizes, i);

		if (size == -1 && stretched < 0) {
			stretched = i;
			continue;
		}
		err = set_piece(node, i, size);
		if (err)
			return fail_within(err, "size_splits '%s'", sizes->name);
		left -= size;
	}
	if (left < 0 || (left && stretched < 0))
		return fail(-EINVAL, "size_splits '%s' does not add up to axis %u of '%s' %s",
			    sizes->name, node_joined_axis(node), in->name,
			    shape_text(&in->shape).text);
	return stretched < 0 ? 0 : set_piece(node, (uint32_t)stretched, left);
}

struct joint node_joint(const struct node *node)
{
	return (struct joint){
		.whole = whole_of(node),
		.pieces = joins(node) ? node->inputs : node->outputs,
		.count = joins(node) ? node->input_count : node->output_count,
		.rows = shape_span(&whole_of(node)->shape, 0, node_joined_axis(node)),
		.joins = joins(node),
	};
}

size_t joint_views(const struct joint *joint, uint32_t piece, size_t start, struct view *own,
		   struct view *part)
{
	const size_t width = tensor_elements(joint->pieces[piece]) / joint->rows;

	*own = (struct view){ .rank = 2,
			      .dims = { joint->rows, width },
			      .strides = { (ptrdiff_t)width, 1 } };
	*part = *own;
	part->offset = (ptrdiff_t)start;
	part->strides[0] = (ptrdiff_t)(tensor_elements(joint->whole) / joint->rows);
	return start + width;
}

static int move_pieces(const struct op_call *call)
{
	const struct node *node = call->node;
	const struct joint joint = node_joint(node);
	const size_t size = npu_type_size(joint.whole->type);
	size_t start = 0;
	uint8_t table[256];

	for (uint32_t i = 0; joint.rows && i < joint.count; i++) {
		struct view own, part;

		start = joint_views(&joint, i, start, &own, &part);
		if (!joint.joins)
			view_copy(call->out[i], &own, call->in[node->op->typed_input], &part, size);
		else if (node_concat_table(node, i, table))
			ref_rescale_rows((uint8_t *)call->out[0] + part.offset,
					 (size_t)part.strides[0], call->in[i], joint.rows,
					 own.dims[1], table);
		else
			view_copy(call->out[0], &part, call->in[i], &own, size);
	}
	return 0;
}

#define JOIN_OP(id) OP_NAMED(id), .types = TYPES_MOVABLE, .run = move_pieces
#define SPLIT_OP(id, inputs) \
	JOIN_OP(id), .min_inputs = (inputs), .max_inputs = (inputs), .outputs = OP_ANY_COUNT

static const struct op rows[] = {
	{ JOIN_OP(CONCATENATION), OP_INPUTS(1, OP_ANY_COUNT), OP_PARAMS(join_params, concat_params),
	  .infer = concat_infer,
	  .note = "uint8 inputs are rescaled to the output; int8 ones must have its scale. As in TFLite, an activation is refused." },
	{ JOIN_OP(PACK), OP_INPUTS(1, OP_ANY_COUNT), OP_PARAMS(join_params, pack_params),
	  .infer = pack_infer },
	{ SPLIT_OP(UNPACK, 1), OP_PARAMS(join_params, pack_params), .infer = unpack_infer },
	{ SPLIT_OP(SPLIT, 2), .typed_input = 1, .infer = split_infer },
	{ SPLIT_OP(SPLIT_V, 3), .infer = split_v_infer,
	  .note = "Sizes that do not add up are refused; TFLite only logs it." },
};

OP_FAMILY(join, rows);
