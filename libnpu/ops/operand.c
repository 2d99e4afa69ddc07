// SPDX-License-Identifier: MIT
#include "ops/operand.h"

#include "ops/quant.h"

#define SAME_TYPE(name) ((int)NUMBER_##name == (int)NPU_TYPE_##name)

_Static_assert(SAME_TYPE(FLOAT32) && SAME_TYPE(FLOAT16) && SAME_TYPE(UINT8) && SAME_TYPE(INT8) &&
		       SAME_TYPE(INT16) && SAME_TYPE(INT32) && SAME_TYPE(INT64) &&
		       SAME_TYPE(BOOL) && SAME_TYPE(INT4) && SAME_TYPE(INT2) && SAME_TYPE(UINT4) &&
		       SAME_TYPE(UINT2) && SAME_TYPE(FLOAT64) && SAME_TYPE(UINT16) &&
		       SAME_TYPE(UINT32) && SAME_TYPE(UINT64) && SAME_TYPE(BFLOAT16) &&
		       SAME_TYPE(COMPLEX64) && SAME_TYPE(FLOAT8_E4M3FN) &&
		       SAME_TYPE(FLOAT8_E4M3FNUZ) && SAME_TYPE(FLOAT8_E5M2) &&
		       SAME_TYPE(FLOAT8_E5M2FNUZ),
	       "operand_type() is a cast");
_Static_assert(BROADCAST_MAX_RANK >= NPU_MAX_RANK, "every shape can be broadcast");

struct number_format operand_format(const struct tensor *tensor)
{
	struct int_range range = type_range(tensor->type);
	int32_t zero = tensor->type == NPU_TYPE_BOOL ? 0 : tensor_zero_point(tensor);

	return (struct number_format){
		.type = operand_type(tensor),
		.zero = zero,
		.min = range.min,
		.max = range.max,
		.scale = tensor_scale(tensor),
	};
}

struct number_format result_format(const struct node *node)
{
	struct number_format format = operand_format(node->outputs[0]);

	node_clamp_int(node, &format.min, &format.max);
	return format;
}

static size_t dim_from_back(const struct npu_shape *shape, uint32_t back)
{
	return back <= shape->rank ? (size_t)shape->dims[shape->rank - back] : 1;
}

struct broadcast operand_broadcast(const struct npu_shape *a, const struct npu_shape *b)
{
	struct broadcast result = { .elements = 1, .dims = { 1 } };
	size_t a_step = 1, b_step = 1;

	for (uint32_t back = 1; back <= MAX(a->rank, b->rank); back++) {
		size_t x = dim_from_back(a, back), y = dim_from_back(b, back), dim = x == 1 ? y : x;
		size_t axis = result.rank;

		if (dim == 1)
			continue;
		if (axis && (x == 1) == !result.steps[0][axis - 1] &&
		    (y == 1) == !result.steps[1][axis - 1]) {
			result.dims[axis - 1] *= dim;
		} else {
			result.dims[result.rank++] = dim;
			result.steps[0][axis] = x == 1 ? 0 : a_step;
			result.steps[1][axis] = y == 1 ? 0 : b_step;
		}
		result.elements *= dim;
		a_step *= x;
		b_step *= y;
	}
	result.rank = MAX(result.rank, 1);
	return result;
}

int keep_prepared(struct arena *arena, struct op_prepared *prepared, const void *data, size_t bytes)
{
	prepared->data = arena_copy(arena, data, bytes);
	return prepared->data ? 0 : -ENOMEM;
}
