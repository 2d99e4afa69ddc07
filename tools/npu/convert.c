/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "convert.h"
#include "kernels/ref/real.h"
#include "report.h"
#include "tensor.h"

/* A long double holds every integer of 64 bits. */
static long double load(enum number_type type, const void *data, size_t at)
{
	if (number_is_float(type))
		return real_load(type, data, at);
	if (type == NUMBER_UINT64)
		return (uint64_t)number_load(type, data, at);
	return number_load(type, data, at);
}

/* Returns whether the value fits. */
static bool store(enum number_type type, void *data, size_t at, long double value)
{
	if (number_is_float(type)) {
		real_store(type, data, at, (double)value);
		return !isfinite(value) || isfinite(real_load(type, data, at));
	}
	if (!(value >= INT64_MIN && value <= UINT64_MAX))
		return false;
	number_store(type, data, at, value < 0 ? (int64_t)value : (int64_t)(uint64_t)value);
	return load(type, data, at) == value;
}

static struct type_text describe_index(const struct npu_shape *shape, size_t at)
{
	struct npu_shape index = *shape;

	for (uint32_t axis = shape->rank; axis-- > 0; at /= shape->dims[axis])
		index.dims[axis] = (int32_t)(at % shape->dims[axis]);
	return describe_type("", &index);
}

/* With the digits that tell it from its neighbours, and no more. */
static struct type_text describe_value(enum number_type type, long double value)
{
	struct type_text result;

	for (int digits = number_is_float(type) ? 6 : 20; digits <= 20; digits++) {
		snprintf(result.text, sizeof(result.text), "%.*Lg", digits, value);
		if (real_round(type, strtod(result.text, NULL)) == value)
			break;
	}
	return result;
}

int convert_elements(const char *path, const struct npu_tensor_info *from, const void *source,
		     const struct npu_tensor_info *to, void *data)
{
	const enum number_type type = (enum number_type)from->type;
	const bool is_quantised = tensor_is_real(to) && !tensor_is_float(to);

	for (size_t i = 0, count = tensor_elements(to); i < count; i++) {
		long double value = load(type, source, i);

		if (!store((enum number_type)to->type, data, i, value))
			return fail(
				"%s: the %s value %s at %s does not fit input '%s', which takes %s%s",
				path, npu_type_name(from->type), describe_value(type, value).text,
				describe_index(&from->shape, i).text, tensor_name(to),
				tensor_describe(to).text,
				is_quantised ?
					"; quantise it with the scale and zero point that 'npu plan' shows" :
					"");
	}
	return 0;
}
