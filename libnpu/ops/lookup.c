// SPDX-License-Identifier: MIT
#include "ops/lookup.h"

#include <inttypes.h>

_Static_assert(LOOKUP_MAX_DEPTH >= NPU_MAX_RANK, "every axis can be indexed");

struct lookup lookup_of(const struct tensor *table, const struct tensor *indices)
{
	return (struct lookup){
		.index_type = operand_type(indices),
		.index_stride = 1,
		.element_bytes = npu_type_size(table->type),
		.type = operand_type(table),
	};
}

int fail_index(const struct op_call *call, uint32_t input, size_t place, const struct tensor *table)
{
	return fail(-EINVAL, "index %" PRId64 ", element %zu of '%s', is out of range for '%s' %s",
		    call_operand_at(call, input, place), place, call->node->inputs[input]->name,
		    table->name, shape_text(&table->shape).text);
}

int call_gather(const struct op_call *call, const struct lookup *lookup)
{
	size_t bad;

	if (ref_gather(lookup, call->in[0], call->in[1], call->out[0], &bad))
		return 0;
	return fail_index(call, 1, bad, call->node->inputs[0]);
}

int call_scatter(const struct op_call *call, const struct lookup *lookup, uint32_t indices,
		 uint32_t values)
{
	size_t bad;

	if (ref_scatter(lookup, call->out[0], call->in[indices], call->in[values], &bad))
		return 0;
	return fail_index(call, indices, bad, call->node->outputs[0]);
}

int check_reduction(const struct tensor *tensor, int32_t reduction)
{
	int err = check_range("reduction", reduction, COMBINE_REPLACE, COMBINE_MIN);

	if (err || reduction == COMBINE_REPLACE)
		return err;
	return check_type(tensor, TYPES_COMBINABLE | TYPES_HALF);
}

int check_index_vectors(const struct tensor *table, const struct tensor *indices, int32_t batch)
{
	int err = check_rank(indices, 1, NPU_MAX_RANK);

	if (err)
		return err;
	err = check_range("batch_dims", batch, 0, MIN(indices->shape.rank - 1, table->shape.rank));
	if (err)
		return err;
	if (tensor_channels(indices) > table->shape.rank - (uint32_t)batch)
		return fail(-EINVAL, "indices '%s' name %zu axes, but '%s' has %u", indices->name,
			    tensor_channels(indices), table->name,
			    table->shape.rank - (uint32_t)batch);
	return 0;
}

struct slice_axes index_vector_axes(const struct tensor *indices, uint32_t batch)
{
	return (struct slice_axes){
		.first = batch,
		.end = batch + (uint32_t)tensor_channels(indices),
		.batch = batch,
		.lookup_end = indices->shape.rank - 1,
	};
}

int slices_shape(const struct tensor *table, const struct tensor *indices, struct slice_axes axes,
		 struct npu_shape *values)
{
	int err = operand_indices(indices, "indices", OPERAND_ANY_COUNT);

	if (err)
		return err;
	for (uint32_t i = 0; i < axes.batch; i++)
		if (table->shape.dims[i] != indices->shape.dims[i])
			return fail(-EINVAL, "'%s' %s and indices '%s' %s differ in their batches",
				    table->name, shape_text(&table->shape).text, indices->name,
				    shape_text(&indices->shape).text);
	values->rank = 0;
	err = shape_append_span(values, &table->shape, 0, axes.first);
	if (err)
		return err;
	err = shape_append_span(values, &indices->shape, axes.batch, axes.lookup_end);
	if (err)
		return err;
	return shape_append_span(values, &table->shape, axes.end, table->shape.rank);
}

struct lookup slices_lookup(const struct tensor *table, const struct tensor *indices,
			    struct slice_axes axes)
{
	const struct npu_shape *shape = &table->shape;
	const size_t lookups = shape_span(&indices->shape, axes.batch, axes.lookup_end);
	const size_t depth = axes.end - axes.first;
	const struct view view = tensor_view(table);
	struct lookup lookup = lookup_of(table, indices);

	lookup_walk(&lookup, shape_span(shape, 0, axes.batch), (ptrdiff_t)(lookups * depth),
		    (ptrdiff_t)shape_span(shape, axes.batch, shape->rank));
	lookup_walk(&lookup, shape_span(shape, axes.batch, axes.first), 0,
		    (ptrdiff_t)shape_span(shape, axes.first, shape->rank));
	lookup_walk(&lookup, lookups, (ptrdiff_t)depth, 0);
	lookup_walk(&lookup, shape_span(shape, axes.end, shape->rank), 0, 1);
	for (uint32_t i = axes.first; i < axes.end; i++)
		lookup_index(&lookup, &view, i);
	return lookup;
}

int check_element_indices(const struct tensor *table, const struct tensor *indices, int32_t axis)
{
	const uint32_t rank = table->shape.rank;
	int err = operand_indices(indices, "indices", OPERAND_ANY_COUNT);

	if (err)
		return err;
	err = axis_check(axis, rank, table);
	if (err)
		return err;
	err = check_rank(indices, rank, rank);
	if (err)
		return err;
	for (uint32_t i = 0; i < rank; i++)
		if (i != axis_resolve(axis, rank) && indices->shape.dims[i] > table->shape.dims[i])
			return fail(-EINVAL,
				    "indices '%s' %s are longer than '%s' %s along axis %u",
				    indices->name, shape_text(&indices->shape).text, table->name,
				    shape_text(&table->shape).text, i);
	return 0;
}

struct lookup elements_lookup(const struct tensor *table, const struct tensor *indices,
			      int32_t axis)
{
	const struct view view = tensor_view(table), places = tensor_view(indices);
	const uint32_t indexed = axis_resolve(axis, view.rank);
	struct lookup lookup = lookup_of(table, indices);

	for (uint32_t i = 0; i < view.rank; i++)
		lookup_walk(&lookup, places.dims[i], places.strides[i],
			    i == indexed ? 0 : view.strides[i]);
	lookup_index(&lookup, &view, indexed);
	lookup.counts_from_end = true;
	return lookup;
}

static uint32_t axis_bits(const struct param_list *list)
{
	uint32_t bits = 0;

	for (int32_t i = 0; i < list->count; i++)
		bits |= 1u << list->values[i];
	return bits;
}

static int check_axis_list(const char *role, const struct param_list *list, uint32_t rank,
			   bool is_sorted)
{
	for (int32_t i = 0; i < list->count; i++) {
		int32_t least = is_sorted && i ? list->values[i - 1] + 1 : 0;
		int err = check_range(role, list->values[i], least, (int64_t)rank - 1);

		if (err)
			return err;
	}
	if (__builtin_popcount(axis_bits(list)) != list->count)
		return fail(-EINVAL, "%s is there twice", role);
	return 0;
}

static int check_window_axes(const struct tensor *table, const struct window_axes *axes,
			     uint32_t values_rank)
{
	const uint32_t rank = table->shape.rank;
	int err = check_axis_list("a window's axis", axes->in_values, values_rank, true);

	if (err)
		return err;
	err = check_axis_list("a collapsed axis", axes->collapsed, rank, true);
	if (err)
		return err;
	if (axes->in_values->count + axes->collapsed->count != (int32_t)rank)
		return fail(-EINVAL, "a window has %d axes and %d collapsed ones, but '%s' has %u",
			    axes->in_values->count, axes->collapsed->count, table->name, rank);
	return check_axis_list("an indexed axis", axes->indexed, rank, false);
}

static int check_window_indices(const struct tensor *indices, const struct window_axes *axes)
{
	const struct npu_shape *shape = &indices->shape;
	int err = operand_indices(indices, "indices", OPERAND_ANY_COUNT);
	int32_t depth;

	if (err)
		return err;
	err = check_range("index_vector_dim", axes->vector_axis, 0, shape->rank);
	if (err)
		return err;
	depth = axes->vector_axis < (int32_t)shape->rank ? shape->dims[axes->vector_axis] : 1;
	if (depth != axes->indexed->count)
		return fail(-EINVAL, "indices '%s' come %d at a time, for %d axes", indices->name,
			    depth, axes->indexed->count);
	return 0;
}

static int check_window(const struct tensor *table, uint32_t collapsed, const int32_t *window)
{
	for (uint32_t i = 0; i < table->shape.rank; i++) {
		bool is_collapsed = collapsed >> i & 1;
		int err = check_range("a window's length", window[i], is_collapsed,
				      is_collapsed ? 1 : table->shape.dims[i]);

		if (err)
			return fail_within(err, "axis %u of '%s'", i, table->name);
	}
	return 0;
}

int windows_shape(const struct tensor *table, const struct tensor *indices,
		  const struct window_axes *axes, const int32_t *window, struct npu_shape *values)
{
	struct npu_shape lookups;
	uint32_t rank, walked, collapsed, next_lookup = 0, next_axis = 0;
	int err = check_window_indices(indices, axes);

	if (err)
		return err;
	lookups = shape_without(&indices->shape, 1u << axes->vector_axis);
	rank = lookups.rank + (uint32_t)axes->in_values->count;
	err = check_window_axes(table, axes, rank);
	if (err)
		return err;
	walked = axis_bits(axes->in_values);
	collapsed = axis_bits(axes->collapsed);
	err = check_window(table, collapsed, window);
	values->rank = 0;
	for (uint32_t i = 0; !err && i < rank; i++) {
		while (collapsed >> next_axis & 1)
			next_axis++;
		err = shape_append(values, walked >> i & 1 ? window[next_axis++] :
							     lookups.dims[next_lookup++]);
	}
	return err;
}

int window_of_values(const struct tensor *table, const struct tensor *values,
		     const struct window_axes *axes, int32_t *window)
{
	const int32_t *walked = axes->in_values->values;
	int err = check_window_axes(table, axes, values->shape.rank);

	if (err)
		return err;
	for (uint32_t i = 0; i < table->shape.rank; i++)
		window[i] = axis_bits(axes->collapsed) >> i & 1 ? 1 : values->shape.dims[*walked++];
	return 0;
}

struct lookup windows_lookup(const struct tensor *table, const struct tensor *indices,
			     const struct window_axes *axes, const struct tensor *values)
{
	const struct view view = tensor_view(table), places = tensor_view(indices);
	const uint32_t walked = axis_bits(axes->in_values), collapsed = axis_bits(axes->collapsed);
	const uint32_t vector_axis = (uint32_t)axes->vector_axis;
	struct lookup lookup = lookup_of(table, indices);
	uint32_t next_lookup = 0, next_axis = 0;

	if (vector_axis < places.rank)
		lookup.index_stride = places.strides[vector_axis];
	for (int32_t k = 0; k < axes->indexed->count; k++)
		lookup_index(&lookup, &view, (uint32_t)axes->indexed->values[k]);
	for (uint32_t i = 0; i < values->shape.rank; i++) {
		size_t dim = (size_t)values->shape.dims[i];

		if (!(walked >> i & 1)) {
			next_lookup += next_lookup == vector_axis;
			lookup_walk(&lookup, dim, places.strides[next_lookup++], 0);
			continue;
		}
		while (collapsed >> next_axis & 1)
			next_axis++;
		for (uint32_t k = 0; k < lookup.depth; k++) {
			if (axes->indexed->values[k] == (int32_t)next_axis) {
				lookup.axes[k].has_window = true;
				lookup.axes[k].window_axis = i;
			}
		}
		lookup_walk(&lookup, dim, 0, view.strides[next_axis++]);
	}
	return lookup;
}
