/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <string.h>

#include "kernels/ref/real.h"
#include "report.h"
#include "tensor.h"
#include "text.h"

struct type_text describe_type(const char *type, const struct npu_shape *shape)
{
	struct type_text result = { "" };

	append(result.text, sizeof(result.text), "%s[", type);
	for (uint32_t i = 0; i < shape->rank; i++)
		append(result.text, sizeof(result.text), "%s%d", i ? "," : "", shape->dims[i]);
	append(result.text, sizeof(result.text), "]");
	return result;
}

struct type_text tensor_describe(const struct npu_tensor_info *info)
{
	return describe_type(npu_type_name(info->type), &info->shape);
}

struct type_text tensor_describe_planned(const struct npu_tensor_info *info)
{
	struct type_text result = { "" };

	if (!(info->flags & NPU_TENSOR_DYNAMIC))
		return tensor_describe(info);
	append(result.text, sizeof(result.text), "%s[dynamic]", npu_type_name(info->type));
	return result;
}

const char *tensor_name(const struct npu_tensor_info *info)
{
	return info->signature_name ? info->signature_name : info->name;
}

void tensor_print(const char *role, size_t index, struct type_text type,
		  const struct npu_tensor_info *info)
{
	printf("%s %zu: ", role, index);
	text_print(stdout, shorten_name(tensor_name(info)).text);
	printf(" %s", type.text);
	if (info->quant_count == 1)
		printf(" scale %g zero point %d", info->scales[0], info->zero_points[0]);
	else if (info->quant_count)
		printf(" quantised along axis %u", info->quant_axis);
	putchar('\n');
}

unsigned int tensor_field_bits(const struct npu_tensor_info *info)
{
	return number_sub_byte_bits((enum number_type)info->type);
}

bool shapes_equal(const struct npu_shape *a, const struct npu_shape *b)
{
	return a->rank == b->rank && !memcmp(a->dims, b->dims, a->rank * sizeof(*a->dims));
}

void tensor_set_shape(struct npu_tensor_info *info, const struct npu_shape *shape)
{
	double bytes = tensor_field_bits(info) ? tensor_field_bits(info) / 8.0 :
						 (double)npu_type_size(info->type);

	for (uint32_t i = 0; i < shape->rank; i++)
		bytes *= shape->dims[i];
	info->shape = *shape;
	info->bytes = (size_t)fmin(ceil(bytes), 0x1p31);
}

struct npu_tensor_info tensor_row(struct npu_tensor_info info, size_t rows)
{
	info.shape.dims[0] /= (int32_t)rows;
	info.bytes /= rows;
	return info;
}

size_t tensor_elements(const struct npu_tensor_info *info)
{
	size_t count = 1;

	if (!tensor_field_bits(info))
		return info->bytes / npu_type_size(info->type);
	for (uint32_t i = 0; i < info->shape.rank; i++)
		count *= (size_t)info->shape.dims[i];
	return count;
}

/* Which scale and zero point an element of a quantised tensor has. */
static size_t quant_channel(const struct npu_tensor_info *info, size_t index)
{
	if (info->quant_count == 1)
		return 0;
	for (uint32_t axis = info->quant_axis + 1; axis < info->shape.rank; axis++)
		index /= info->shape.dims[axis];
	return index % info->quant_count;
}

bool tensor_is_float(const struct npu_tensor_info *info)
{
	return number_is_float((enum number_type)info->type);
}

static bool is_quantised(const struct npu_tensor_info *info)
{
	return info->quant_count && info->scales[0] > 0 && !tensor_is_float(info);
}

bool tensor_is_real(const struct npu_tensor_info *info)
{
	return tensor_is_float(info) || is_quantised(info);
}

double tensor_get(const struct npu_tensor_info *info, const void *data, size_t index)
{
	double value = real_load((enum number_type)info->type, data, index);
	size_t channel;

	if (!is_quantised(info))
		return value;
	channel = quant_channel(info, index);
	return info->scales[channel] * (value - info->zero_points[channel]);
}

void tensor_set(const struct npu_tensor_info *info, void *data, size_t index, float value)
{
	double element = value;

	if (is_quantised(info)) {
		size_t channel = quant_channel(info, index);

		element =
			(double)roundf(value / info->scales[channel]) + info->zero_points[channel];
	}
	real_store((enum number_type)info->type, data, index,
		   tensor_is_float(info) ? element : round(element));
}
