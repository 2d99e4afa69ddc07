// SPDX-License-Identifier: MIT
/* Operators that write values at the places that indices name. */
#include "ops/lookup.h"

struct scatter_params {
	int32_t axis, reduction, negative_indices;
	struct param_list update_window_dims, inserted_window_dims, scatter_dims_to_operand_dims;
	int32_t index_vector_dim;
};

static const struct param slices_params[] = { PARAM(scatter_params, reduction, ENUM, 0), {} };

static const struct param elements_params[] = {
	PARAM(scatter_params, axis, INT, 0),
	PARAM(scatter_params, reduction, ENUM, 0),
	{},
};

static const struct param windows_params[] = {
	PARAM(scatter_params, update_window_dims, LIST, 0),
	PARAM(scatter_params, inserted_window_dims, LIST, 0),
	PARAM(scatter_params, scatter_dims_to_operand_dims, LIST, 0),
	PARAM(scatter_params, index_vector_dim, INT, 0),
	PARAM(scatter_params, reduction, ENUM, 0),
	{},
};

static const struct param one_hot_params[] = {
	PARAM(scatter_params, axis, INT, 0),
	PARAM(scatter_params, negative_indices, BOOL, 0),
	{},
};

/* For a table, indices, and updates that should have the given shape. */
static int infer_update(struct node *node, const struct npu_shape *updates)
{
	const struct scatter_params *params = node->params;
	const struct tensor *in = node->inputs[0];
	int err = check_same_type(node->outputs[0], in);

	if (err)
		return err;
	err = check_same_type(node->inputs[2], in);
	if (err)
		return err;
	err = check_reduction(in, params->reduction);
	if (err)
		return err;
	node->outputs[0]->shape = in->shape;
	return check_shape(node->inputs[2], updates);
}

static int call_update(const struct op_call *call, struct lookup *lookup)
{
	const struct scatter_params *params = call->node->params;

	lookup->combiner = (enum combiner)params->reduction;
	call_copy_input(call);
	return call_scatter(call, lookup, 1, 2);
}

static int vector_slices_shape(const struct tensor *table, const struct tensor *indices,
			       struct npu_shape *values)
{
	int err = check_index_vectors(table, indices, 0);

	if (err)
		return err;
	return slices_shape(table, indices, index_vector_axes(indices, 0), values);
}

static int slices_infer(struct node *node)
{
	struct npu_shape updates;
	int err = vector_slices_shape(node->inputs[0], node->inputs[1], &updates);

	if (err)
		return err;
	return infer_update(node, &updates);
}

static int slices_run(const struct op_call *call)
{
	const struct tensor *in = call->node->inputs[0], *indices = call->node->inputs[1];
	struct lookup lookup = slices_lookup(in, indices, index_vector_axes(indices, 0));

	lookup.counts_from_end = true;
	return call_update(call, &lookup);
}

static int elements_infer(struct node *node)
{
	const struct scatter_params *params = node->params;
	int err = check_element_indices(node->inputs[0], node->inputs[1], params->axis);

	if (err)
		return err;
	return infer_update(node, &node->inputs[1]->shape);
}

static int elements_run(const struct op_call *call)
{
	const struct node *node = call->node;
	const struct scatter_params *params = node->params;
	struct lookup lookup = elements_lookup(node->inputs[0], node->inputs[1], params->axis);

	return call_update(call, &lookup);
}

static struct window_axes window_axes_of(const struct scatter_params *params)
{
	return (struct window_axes){
		.in_values = &params->update_window_dims,
		.collapsed = &params->inserted_window_dims,
		.indexed = &params->scatter_dims_to_operand_dims,
		.vector_axis = params->index_vector_dim,
	};
}

static int windows_infer(struct node *node)
{
	const struct window_axes axes = window_axes_of(node->params);
	const struct tensor *in = node->inputs[0];
	int32_t window[NPU_MAX_RANK];
	struct npu_shape updates;
	int err = window_of_values(in, node->inputs[2], &axes, window);

	if (err)
		return err;
	err = windows_shape(in, node->inputs[1], &axes, window, &updates);
	if (err)
		return err;
	return infer_update(node, &updates);
}

static int windows_run(const struct op_call *call)
{
	const struct node *node = call->node;
	const struct window_axes axes = window_axes_of(node->params);
	struct lookup lookup =
		windows_lookup(node->inputs[0], node->inputs[1], &axes, node->inputs[2]);

	if (!tensor_elements(node->inputs[0]))
		return 0;
	lookup.below = OUT_OF_RANGE_SKIPPED;
	lookup.above = OUT_OF_RANGE_SKIPPED;
	return call_update(call, &lookup);
}

static int scatter_nd_infer(struct node *node)
{
	struct tensor *out = node->outputs[0];
	struct npu_shape updates;
	int err = check_same_type(out, node->inputs[1]);

	if (err)
		return err;
	err = operand_shape(node->inputs[2], false, &out->shape);
	if (err)
		return err;
	err = vector_slices_shape(out, node->inputs[0], &updates);
	if (err)
		return err;
	return check_shape(node->inputs[1], &updates);
}

static int scatter_nd_run(const struct op_call *call)
{
	const struct tensor *out = call->node->outputs[0], *indices = call->node->inputs[0];
	struct lookup lookup = slices_lookup(out, indices, index_vector_axes(indices, 0));

	lookup.combiner = COMBINE_ADD;
	call_fill(call, &(int64_t){ 0 });
	return call_scatter(call, &lookup, 0, 1);
}

static int check_one_value(const struct tensor *value, const struct tensor *out)
{
	int err = check_same_type(value, out);

	if (err)
		return err;
	return check_elements(value, 1);
}

/* Indices of rank 0 or 1 are for a vector. */
static struct slice_axes sparse_axes(const struct tensor *indices)
{
	if (indices->shape.rank == 2)
		return index_vector_axes(indices, 0);
	return (struct slice_axes){ .end = 1, .lookup_end = indices->shape.rank };
}

static int sparse_infer(struct node *node)
{
	const struct tensor *indices = node->inputs[0], *values = node->inputs[2];
	const struct slice_axes axes = sparse_axes(indices);
	struct tensor *out = node->outputs[0];
	int err = operand_indices(indices, "indices", OPERAND_ANY_COUNT);

	if (err)
		return err;
	err = check_rank(indices, 0, 2);
	if (err)
		return err;
	err = check_same_type(out, values);
	if (err)
		return err;
	err = check_one_value(node->inputs[3], out);
	if (err)
		return err;
	err = operand_shape(node->inputs[1], false, &out->shape);
	if (err)
		return err;
	err = check_rank(out, axes.end, axes.end);
	if (err || !values->shape.rank)
		return err;
	return check_elements(values, shape_span(&indices->shape, 0, axes.lookup_end));
}

static int sparse_run(const struct op_call *call)
{
	const struct tensor *out = call->node->outputs[0], *indices = call->node->inputs[0];
	struct lookup lookup = slices_lookup(out, indices, sparse_axes(indices));

	lookup.has_one_value = !call->node->inputs[2]->shape.rank;
	call_fill(call, call->in[3]);
	return call_scatter(call, &lookup, 0, 2);
}

static uint32_t hot_axis(const struct node *node)
{
	const struct scatter_params *params = node->params;

	return axis_resolve(params->axis, node->inputs[0]->shape.rank + 1);
}

static int one_hot_infer(struct node *node)
{
	const struct tensor *indices = node->inputs[0], *depth = node->inputs[1];
	const struct scatter_params *params = node->params;
	struct tensor *out = node->outputs[0];
	int err = operand_indices(indices, "indices", OPERAND_ANY_COUNT);

	if (err)
		return err;
	err = check_one_value(node->inputs[2], out);
	if (err)
		return err;
	err = check_one_value(node->inputs[3], out);
	if (err)
		return err;
	err = axis_check(params->axis, indices->shape.rank + 1, indices);
	if (err)
		return err;
	err = operand_constant(depth, "depth", 1);
	if (err)
		return err;
	return shape_insert(&out->shape, &indices->shape, hot_axis(node), operand_at(depth, 0));
}

static int one_hot_run(const struct op_call *call)
{
	const struct tensor *out = call->node->outputs[0], *indices = call->node->inputs[0];
	const struct scatter_params *params = call->node->params;
	const struct view view = tensor_view(out), places = tensor_view(indices);
	const uint32_t axis = hot_axis(call->node);
	struct lookup lookup = lookup_of(out, indices);

	for (uint32_t i = 0; i < places.rank; i++)
		lookup_walk(&lookup, places.dims[i], places.strides[i],
			    view.strides[i + (i >= axis)]);
	lookup_index(&lookup, &view, axis);
	lookup.has_one_value = true;
	lookup.counts_from_end = params->negative_indices;
	lookup.below = OUT_OF_RANGE_SKIPPED;
	lookup.above = OUT_OF_RANGE_SKIPPED;
	call_fill(call, call->in[3]);
	return call_scatter(call, &lookup, 0, 2);
}

#define UPDATE_OP(id, way)                                                          \
	OP_NAMED(id), OP_INPUTS(3, 3), OP_PARAMS(scatter_params, way##_params),     \
		.types = TYPES_MOVABLE, .flags = OP_IN_PLACE, .infer = way##_infer, \
		.run = way##_run

static const struct op rows[] = {
	{ UPDATE_OP(SCATTER_ND_UPDATE, slices) },
	{ UPDATE_OP(SCATTER_ELEMENTS, elements) },
	{ UPDATE_OP(STABLEHLO_SCATTER, windows),
	  .note = "reduction is 0 (replace), 1 (add), 2 (multiply), 3 (maximum) or 4 (minimum). An update that falls outside is dropped." },
	{ OP_NAMED(SCATTER_ND), OP_INPUTS(3, 3), .types = TYPES_COMBINABLE, .typed_input = 1,
	  .infer = scatter_nd_infer, .run = scatter_nd_run,
	  .note = "Adds the stored elements up, whatever their zero point. An index outside its axis fails the run." },
	{ OP_NAMED(SPARSE_TO_DENSE), OP_INPUTS(4, 4), .types = TYPES_MOVABLE, .typed_input = 2,
	  .infer = sparse_infer, .run = sparse_run,
	  .note = "An index outside its axis fails the run." },
	{ OP_NAMED(ONE_HOT), OP_INPUTS(4, 4), OP_PARAMS(scatter_params, one_hot_params),
	  .types = TYPES_MOVABLE, .typed_input = 2, .infer = one_hot_infer, .run = one_hot_run,
	  .note = "An index outside the depth sets nothing. With negative_indices, those count from the end." },
};

OP_FAMILY(scatter, rows);
