// SPDX-License-Identifier: MIT
#include "graph/graph.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "kernels/macros.h"
#include "util/error.h"

bool shape_equal(const struct npu_shape *a, const struct npu_shape *b)
{
	return a->rank == b->rank && !memcmp(a->dims, b->dims, a->rank * sizeof(a->dims[0]));
}

struct shape_text shape_text(const struct npu_shape *shape)
{
	struct shape_text result = { .text = "[" };
	size_t used = 1;

	for (uint32_t i = 0; i < shape->rank; i++)
		used += (size_t)snprintf(result.text + used, sizeof(result.text) - used, "%s%d",
					 i ? "," : "", shape->dims[i]);
	result.text[used] = ']';
	return result;
}

size_t tensor_block_count(const struct tensor *tensor)
{
	if (!tensor->quant.block_length || !tensor_elements(tensor))
		return 0;
	return tensor_elements(tensor) / tensor_channels(tensor) * tensor_row_blocks(tensor);
}

size_t tensor_quant_index(const struct tensor *tensor, size_t element)
{
	const struct quant *quant = &tensor->quant;
	const size_t row_length = tensor_channels(tensor);

	if (quant->block_length)
		return element / row_length * tensor_row_blocks(tensor) +
		       element % row_length / quant->block_length;
	if (quant->count <= 1)
		return 0;
	return element / shape_span(&tensor->shape, quant->axis + 1, tensor->shape.rank) %
	       quant->count;
}

bool tensor_zero_points_are(const struct tensor *tensor, int32_t zero_point)
{
	for (uint32_t i = 0; i < tensor->quant.count; i++)
		if (tensor->quant.zero_points[i] != zero_point)
			return false;
	return true;
}

static bool scales_fit_shape(const struct tensor *tensor)
{
	const struct npu_shape *shape = &tensor->shape;
	const struct quant *quant = &tensor->quant;

	return quant->count <= 1 ||
	       (quant->axis < shape->rank && quant->count == (uint32_t)shape->dims[quant->axis]);
}

int tensor_check_shape(const struct tensor *tensor)
{
	const struct npu_shape *shape = &tensor->shape;
	uint64_t elements = 1;

	if (shape->rank > NPU_MAX_RANK)
		return fail(-E2BIG, "tensor '%s' has rank %u, and the limit is %d", tensor->name,
			    shape->rank, NPU_MAX_RANK);
	for (uint32_t i = 0; i < shape->rank; i++) {
		if (shape->dims[i] < 0)
			return fail(-EINVAL, "tensor '%s' has a negative dimension: %s",
				    tensor->name, shape_text(shape).text);
		/* An empty dimension counts as 1, so that no part of the product can overflow. */
		elements *= (uint64_t)MAX(shape->dims[i], 1);
		if (elements > INT32_MAX ||
		    type_bytes(tensor->type, elements) > NPU_MAX_TENSOR_BYTES)
			return fail(-E2BIG, "tensor '%s' of shape %s is over the limit of %d bytes",
				    tensor->name, shape_text(shape).text, NPU_MAX_TENSOR_BYTES);
	}
	if (!scales_fit_shape(tensor))
		return fail(-EINVAL, "tensor '%s' of shape %s has %u scales along axis %u",
			    tensor->name, shape_text(shape).text, tensor->quant.count,
			    tensor->quant.axis);
	return 0;
}

static int check_packed(const struct tensor *tensor)
{
	const struct quant *quant = &tensor->quant;

	if (!tensor->data && (quant->count || quant->block_length || tensor->is_state))
		return fail(-ENOTSUP, "tensor '%s' is quantised %s, which only a constant may be",
			    tensor->name,
			    quant->block_length ? "in blocks" : npu_type_name(tensor->type));
	if (!quant->block_length)
		return 0;
	if (!tensor_has_type(tensor, TYPES_NARROW))
		return fail(-ENOTSUP, "tensor '%s' has blocks of %s, not of 8, 4 or 2-bit integers",
			    tensor->name, npu_type_name(tensor->type));
	if (!type_is_in(quant->block_scale_type, TYPES_BLOCK_SCALE))
		return fail(-EINVAL, "the block scales of '%s' are not float16 or float32",
			    tensor->name);
	if (quant->count)
		return fail(-EINVAL, "tensor '%s' has both scales and block scales", tensor->name);
	return 0;
}

int tensor_check(const struct tensor *tensor)
{
	const struct quant *quant = &tensor->quant;
	/* Only the narrow integers are computed with their zero points. */
	const struct int_range range = type_range(tensor->type);
	int err = tensor_is_packed(tensor) ? check_packed(tensor) : 0;

	if (err)
		return err;
	for (uint32_t i = 0; i < quant->count; i++) {
		if (!isfinite(quant->scales[i]) || quant->scales[i] < 0)
			return fail(-EINVAL, "tensor '%s' has the scale %g", tensor->name,
				    quant->scales[i]);
		if (quant->zero_points[i] < range.min || quant->zero_points[i] > range.max)
			return fail(-EINVAL, "tensor '%s' has the zero point %d, which is no %s",
				    tensor->name, quant->zero_points[i],
				    npu_type_name(tensor->type));
	}
	/* The shape of a computed tensor may still be missing; node_infer() checks it. */
	if (!tensor->shape.rank && !tensor->data && !tensor->is_state)
		return 0;
	return tensor_check_shape(tensor);
}

void tensor_describe(const struct tensor *tensor, struct npu_tensor_info *info)
{
	*info = NPU_INIT(npu_tensor_info, .name = tensor->name, .type = tensor->type,
			 .shape = tensor->shape, .unknown_dims = tensor->unknown_dims,
			 .quant_count = tensor->quant.count, .bytes = tensor_bytes(tensor),
			 .scales = tensor->quant.scales, .zero_points = tensor->quant.zero_points,
			 .quant_axis = tensor->quant.axis,
			 .flags = (tensor->is_state ? NPU_TENSOR_STATE : 0) |
				  (tensor->is_dynamic ? NPU_TENSOR_DYNAMIC : 0),
			 .signature_name = tensor->signature_name,
			 .block_length = tensor->quant.block_length,
			 .block_scale_type = tensor->quant.block_scale_type,
			 .block_scales = tensor->quant.block_scales, .dim_names = tensor->dim_names,
			 .file_index = tensor->file_index);
}

void tensor_reset_state(const struct tensor *tensor, void *data)
{
	if (tensor->initial)
		memcpy(data, tensor->initial, tensor_bytes(tensor));
	else
		memset(data, tensor_zero_byte(tensor), tensor_bytes(tensor));
}
