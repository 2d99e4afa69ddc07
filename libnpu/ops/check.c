// SPDX-License-Identifier: MIT
#include "ops/check.h"

#include <inttypes.h>
#include <math.h>
#include <npu/builder.h>
#include <stdio.h>

#include "kernels/macros.h"
#include "ops/quant.h"

int check_type(const struct tensor *tensor, uint32_t types)
{
	char wanted[384] = "";
	int used = 0;

	if (tensor_has_type(tensor, types))
		return 0;
	for (enum npu_type type = NPU_TYPE_FLOAT32; npu_type_name(type); type++)
		if (types >> type & 1)
			used += snprintf(wanted + used, sizeof(wanted) - (size_t)used, "%s%s",
					 used ? " or " : "", npu_type_name(type));
	return fail(-ENOTSUP, "tensor '%s' has type %s, not %s", tensor->name,
		    npu_type_name(tensor->type), wanted);
}

int check_same_type(const struct tensor *tensor, const struct tensor *like)
{
	if (tensor->type == like->type)
		return 0;
	return fail(-EINVAL, "tensor '%s' has type %s, but '%s' has type %s", tensor->name,
		    npu_type_name(tensor->type), like->name, npu_type_name(like->type));
}

int check_rank(const struct tensor *tensor, uint32_t min, uint32_t max)
{
	uint32_t rank = tensor->shape.rank;

	if (rank >= min && rank <= max)
		return 0;
	if (min == max)
		return fail(-EINVAL, "tensor '%s' has rank %u, not %u", tensor->name, rank, min);
	return fail(-EINVAL, "tensor '%s' has rank %u, not %u to %u", tensor->name, rank, min, max);
}

int check_shape(const struct tensor *tensor, const struct npu_shape *shape)
{
	if (shape_equal(&tensor->shape, shape))
		return 0;
	return fail(-EINVAL, "tensor '%s' has shape %s, not %s", tensor->name,
		    shape_text(&tensor->shape).text, shape_text(shape).text);
}

int check_elements(const struct tensor *tensor, size_t count)
{
	if (tensor_elements(tensor) == count)
		return 0;
	return fail(-EINVAL, "tensor '%s' has %zu elements, not %zu", tensor->name,
		    tensor_elements(tensor), count);
}

int check_not_empty(const struct tensor *tensor)
{
	if (tensor_elements(tensor))
		return 0;
	return fail(-ENOTSUP, "tensor '%s' is empty: its shape is %s", tensor->name,
		    shape_text(&tensor->shape).text);
}

int check_known(const struct tensor *tensor)
{
	if (tensor->data || !tensor_elements(tensor))
		return 0;
	((struct tensor *)tensor)->decides_shape = true;
	return fail(-EAGAIN, "a shape depends on the elements of '%s'", tensor->name);
}

int check_range(const char *field, int64_t value, int64_t min, int64_t max)
{
	if (value >= min && value <= max)
		return 0;
	return fail(-EINVAL, "%s is %" PRId64 ", outside %" PRId64 " to %" PRId64, field, value,
		    min, max);
}

int check_finite(const char *field, float value)
{
	return isfinite(value) ? 0 : fail(-EINVAL, "%s is %g, which is not finite", field, value);
}

int check_quantized_per_axis(const struct tensor *tensor)
{
	const struct quant *quant = &tensor->quant;
	struct int_range range = type_range(tensor->type);

	if (!quant->count)
		return fail(-EINVAL, "tensor '%s' has no scale", tensor->name);
	if (quant->count > 1 && (quant->axis >= tensor->shape.rank ||
				 quant->count != (uint32_t)tensor->shape.dims[quant->axis]))
		return fail(-EINVAL, "tensor '%s' has %u scales for axis %u of shape %s",
			    tensor->name, quant->count, quant->axis,
			    shape_text(&tensor->shape).text);
	for (uint32_t i = 0; i < quant->count; i++) {
		if (!(quant->scales[i] > 0) || isinf(quant->scales[i]))
			return fail(-EINVAL, "tensor '%s' has scale %g, not a positive number",
				    tensor->name, quant->scales[i]);
		if (quant->zero_points[i] < range.min || quant->zero_points[i] > range.max)
			return fail(-EINVAL, "tensor '%s' has zero point %d, which %s cannot hold",
				    tensor->name, quant->zero_points[i],
				    npu_type_name(tensor->type));
	}
	return 0;
}

int check_quantized(const struct tensor *tensor)
{
	if (tensor->quant.count > 1)
		return fail(-ENOTSUP, "tensor '%s' has %u scales, not one", tensor->name,
			    tensor->quant.count);
	return check_quantized_per_axis(tensor);
}

int check_has_scales(const struct tensor *tensor)
{
	return tensor->quant.block_length ? 0 : check_quantized_per_axis(tensor);
}

int check_symmetric(const struct tensor *tensor)
{
	for (uint32_t i = 0; i < tensor->quant.count; i++)
		if (tensor->quant.zero_points[i])
			return fail(-EINVAL, "tensor '%s' has zero point %d, not 0", tensor->name,
				    tensor->quant.zero_points[i]);
	return 0;
}

int check_real(const struct tensor *tensor)
{
	int err;

	if (tensor->type == NPU_TYPE_FLOAT32)
		return 0;
	err = check_quantized(tensor);
	if (err)
		return err;
	return tensor->type == NPU_TYPE_INT16 ? check_symmetric(tensor) : 0;
}

int check_scale_is(const struct tensor *tensor, float scale, int32_t zero_point)
{
	if (fabsf(tensor_scale(tensor) - scale) <= scale / 1000 &&
	    tensor_zero_point(tensor) == zero_point)
		return check_quantized(tensor);
	return fail(-EINVAL, "tensor '%s' has scale %g and zero point %d, not %g and %d",
		    tensor->name, tensor_scale(tensor), tensor_zero_point(tensor), scale,
		    zero_point);
}

int check_activation(const struct node *node)
{
	return check_range("activation", node_activation(node), NPU_ACTIVATION_NONE,
			   NPU_ACTIVATION_RELU6);
}

int broadcast_shapes(const struct npu_shape *a, const struct npu_shape *b, struct npu_shape *result)
{
	struct npu_shape shape = { .rank = MAX(a->rank, b->rank) };

	for (uint32_t back = 1; back <= shape.rank; back++) {
		int32_t x = back <= a->rank ? a->dims[a->rank - back] : 1;
		int32_t y = back <= b->rank ? b->dims[b->rank - back] : 1;

		if (x != y && x != 1 && y != 1)
			return fail(-EINVAL, "shapes %s and %s do not broadcast",
				    shape_text(a).text, shape_text(b).text);
		shape.dims[shape.rank - back] = x == 1 ? y : x;
	}
	*result = shape;
	return 0;
}
