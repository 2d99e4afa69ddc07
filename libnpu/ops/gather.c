// SPDX-License-Identifier: MIT
/* Operators that choose elements by index or by a condition. */
#include "kernels/ref/choose.h"

#include "ops/lookup.h"
#include "ops/movement.h"

struct gather_params {
	int32_t axis, batch_dims, negative_indices;
};

static const struct param gather_params[] = {
	PARAM(gather_params, axis, INT, 0),
	PARAM(gather_params, batch_dims, INT, 0),
	PARAM(gather_params, negative_indices, BOOL, 0),
	{},
};

static const struct param gather_nd_params[] = {
	PARAM(gather_params, batch_dims, INT, 0),
	PARAM(gather_params, negative_indices, BOOL, 0),
	{},
};

static const struct param elements_params[] = { PARAM(gather_params, axis, INT, 0), {} };

struct windows_params {
	struct param_list offset_dims, collapsed_slice_dims, start_index_map;
	int32_t index_vector_dim;
	struct param_list slice_sizes;
};

static const struct param windows_params[] = {
	PARAM(windows_params, offset_dims, LIST, 0),
	PARAM(windows_params, collapsed_slice_dims, LIST, 0),
	PARAM(windows_params, start_index_map, LIST, 0),
	PARAM(windows_params, index_vector_dim, INT, 0),
	PARAM(windows_params, slice_sizes, LIST, 0),
	{},
};

static struct slice_axes axes_of(const struct node *node)
{
	const struct tensor *in = node->inputs[0], *indices = node->inputs[1];
	const struct gather_params *params = node->params;
	uint32_t rank = indices->shape.rank, axis = axis_resolve(params->axis, in->shape.rank);

	if (node->op->code == OP_GATHER_ND)
		return index_vector_axes(indices, (uint32_t)params->batch_dims);
	return (struct slice_axes){ .first = axis,
				    .end = axis + 1,
				    .batch = axis_resolve(params->batch_dims, rank),
				    .lookup_end = rank };
}

static int infer_slices(struct node *node)
{
	int err = check_same_type(node->outputs[0], node->inputs[0]);

	if (err)
		return err;
	return slices_shape(node->inputs[0], node->inputs[1], axes_of(node),
			    &node->outputs[0]->shape);
}

static int gather_infer(struct node *node)
{
	const struct tensor *in = node->inputs[0], *indices = node->inputs[1];
	const struct gather_params *params = node->params;
	struct slice_axes axes = axes_of(node);
	int err = axis_check(params->axis, in->shape.rank, in);

	if (err)
		return err;
	if (axes.batch > MIN(axes.first, indices->shape.rank))
		return fail(-EINVAL, "batch_dims is %d, with axis %d and indices '%s' %s",
			    params->batch_dims, params->axis, indices->name,
			    shape_text(&indices->shape).text);
	return infer_slices(node);
}

static int gather_nd_infer(struct node *node)
{
	const struct gather_params *params = node->params;
	int err = check_index_vectors(node->inputs[0], node->inputs[1], params->batch_dims);

	if (err)
		return err;
	return infer_slices(node);
}

struct lookup node_gather_lookup(const struct node *node)
{
	const struct gather_params *params = node->params;
	struct lookup lookup;

	if (node->op->code == OP_GATHER_ELEMENTS)
		return elements_lookup(node->inputs[0], node->inputs[1], params->axis);
	lookup = slices_lookup(node->inputs[0], node->inputs[1], axes_of(node));
	lookup.counts_from_end = params->negative_indices;
	return lookup;
}

static int gather_run(const struct op_call *call)
{
	const struct lookup lookup = node_gather_lookup(call->node);

	return call_gather(call, &lookup);
}

static int elements_infer(struct node *node)
{
	const struct gather_params *params = node->params;
	int err = check_same_type(node->outputs[0], node->inputs[0]);

	if (err)
		return err;
	node->outputs[0]->shape = node->inputs[1]->shape;
	return check_element_indices(node->inputs[0], node->inputs[1], params->axis);
}

static struct window_axes window_axes_of(const struct windows_params *params)
{
	return (struct window_axes){
		.in_values = &params->offset_dims,
		.collapsed = &params->collapsed_slice_dims,
		.indexed = &params->start_index_map,
		.vector_axis = params->index_vector_dim,
	};
}

static int windows_infer(struct node *node)
{
	const struct windows_params *params = node->params;
	const struct window_axes axes = window_axes_of(params);
	const struct tensor *in = node->inputs[0];
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	if (params->slice_sizes.count != (int32_t)in->shape.rank)
		return fail(-EINVAL, "slice_sizes has %d values, and '%s' has rank %u",
			    params->slice_sizes.count, in->name, in->shape.rank);
	err = windows_shape(in, node->inputs[1], &axes, params->slice_sizes.values,
			    &node->outputs[0]->shape);
	if (err)
		return err;
	for (uint32_t i = 0; i < in->shape.rank; i++)
		if (params->slice_sizes.values[i] > in->shape.dims[i])
			return check_not_empty(in);
	return 0;
}

static int windows_run(const struct op_call *call)
{
	const struct node *node = call->node;
	const struct window_axes axes = window_axes_of(node->params);
	struct lookup lookup =
		windows_lookup(node->inputs[0], node->inputs[1], &axes, node->outputs[0]);

	lookup.below = OUT_OF_RANGE_CLAMPED;
	lookup.above = OUT_OF_RANGE_CLAMPED;
	return call_gather(call, &lookup);
}

/* SELECT lines its condition up with the first axis, where broadcasting takes the last. */
static struct npu_shape condition_shape(const struct node *node)
{
	struct npu_shape shape = node->inputs[0]->shape;

	if (node->op->code == OP_SELECT && shape.rank == 1)
		while (shape.rank < node->inputs[1]->shape.rank)
			shape.dims[shape.rank++] = 1;
	return shape;
}

static int select_infer(struct node *node)
{
	const struct tensor *x = node->inputs[1], *y = node->inputs[2];
	struct npu_shape condition = condition_shape(node), *shape = &node->outputs[0]->shape;
	int err = check_same_type(y, x);

	if (err)
		return err;
	err = check_same_type(node->outputs[0], x);
	if (err)
		return err;
	err = check_type(node->inputs[0], TYPE_BIT(BOOL));
	if (err)
		return err;
	if (broadcast_shapes(&x->shape, &y->shape, shape) ||
	    broadcast_shapes(&condition, shape, shape))
		return fail_within(-EINVAL, "'%s', '%s' and '%s'", node->inputs[0]->name, x->name,
				   y->name);
	return 0;
}

struct view node_select_view(const struct node *node, uint32_t input)
{
	const struct npu_shape shape = input ? node->inputs[input]->shape : condition_shape(node);
	const struct view own = view_dense(shape.rank, shape.dims);
	const struct view like = tensor_view(node->outputs[0]);

	return view_broadcast(&own, &like);
}

static int select_run(const struct op_call *call)
{
	const struct tensor *out = call->node->outputs[0];
	struct view views[3];

	for (uint32_t i = 0; i < 3; i++)
		views[i] = node_select_view(call->node, i);
	ref_select(views, call->in, call->out[0], npu_type_size(out->type));
	return 0;
}

#define GATHER_OP(id) OP_NAMED(id), OP_INPUTS(2, 2), .types = TYPES_MOVABLE
#define SELECT_OP(id)                                                            \
	OP_NAMED(id), OP_INPUTS(3, 3), .types = TYPES_MOVABLE, .typed_input = 1, \
				       .infer = select_infer, .run = select_run

static const struct op rows[] = {
	{ GATHER_OP(GATHER), OP_PARAMS(gather_params, gather_params), .infer = gather_infer,
	  .run = gather_run,
	  .note = "An index outside its axis fails the run. With negative_indices, those count from the end." },
	{ GATHER_OP(GATHER_ND), OP_PARAMS(gather_params, gather_nd_params),
	  .infer = gather_nd_infer, .run = gather_run,
	  .note = "Indices are as for GATHER; TFLite checks only that the element is inside the tensor." },
	{ GATHER_OP(GATHER_ELEMENTS), OP_PARAMS(gather_params, elements_params),
	  .infer = elements_infer, .run = gather_run },
	{ GATHER_OP(STABLEHLO_GATHER), OP_PARAMS(windows_params, windows_params),
	  .infer = windows_infer, .run = windows_run, .note = "A slice is moved so that it fits." },
	{ SELECT_OP(SELECT), .note = "A condition of rank 1 runs along the first axis." },
	{ SELECT_OP(SELECT_V2), .note = "Broadcasts at any rank; TFLite aborts above 5." },
};

OP_FAMILY(gather, rows);
