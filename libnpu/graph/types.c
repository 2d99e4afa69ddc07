// SPDX-License-Identifier: MIT
#include "graph/types.h"

#include "kernels/half.h"
#include "kernels/macros.h"
#include "kernels/ref/real.h"

static int64_t round_saturated(float value, int64_t min, int64_t max)
{
	if (isnan(value))
		return 0;
	if (value <= (float)min)
		return min;
	if (value >= (float)max)
		return max;
	return llrintf(value);
}

/* Defines NAME_to_float() and NAME_from_float(), by two expressions of value. */
#define CONVERSIONS(name, stored_type, widened, narrowed)                       \
	static void name##_to_float(const void *in, float *out, size_t count)   \
	{                                                                       \
		for (size_t i = 0; i < count; i++) {                            \
			stored_type value = ((const stored_type *)in)[i];       \
                                                                                \
			out[i] = (float)(widened);                              \
		}                                                               \
	}                                                                       \
	static void name##_from_float(const float *in, void *out, size_t count) \
	{                                                                       \
		for (size_t i = 0; i < count; i++) {                            \
			float value = in[i];                                    \
                                                                                \
			((stored_type *)out)[i] = (stored_type)(narrowed);      \
		}                                                               \
	}

CONVERSIONS(float32, float, value, value)
CONVERSIONS(float16, uint16_t, half_to_float(value), half_from_float(value))
CONVERSIONS(uint8, uint8_t, value, round_saturated(value, 0, UINT8_MAX))
CONVERSIONS(int8, int8_t, value, round_saturated(value, INT8_MIN, INT8_MAX))
CONVERSIONS(int16, int16_t, value, round_saturated(value, INT16_MIN, INT16_MAX))
CONVERSIONS(int32, int32_t, value, round_saturated(value, INT32_MIN, INT32_MAX))
CONVERSIONS(int64, int64_t, value, round_saturated(value, INT64_MIN, INT64_MAX))
CONVERSIONS(bool, uint8_t, value != 0, value != 0)

/* For the types that no layer's weights have. */
#define SLOW_CONVERSIONS(name, type)                                                            \
	static void name##_to_float(const void *in, float *out, size_t count)                   \
	{                                                                                       \
		for (size_t i = 0; i < count; i++)                                              \
			out[i] = (float)real_load(type, in, i);                                 \
	}                                                                                       \
	static void name##_from_float(const float *in, void *out, size_t count)                 \
	{                                                                                       \
		for (size_t i = 0; i < count; i++)                                              \
			real_store(type, out, i, number_is_float(type) ? in[i] : rintf(in[i])); \
	}

SLOW_CONVERSIONS(float64, NUMBER_FLOAT64)
SLOW_CONVERSIONS(uint16, NUMBER_UINT16)
SLOW_CONVERSIONS(uint32, NUMBER_UINT32)
SLOW_CONVERSIONS(uint64, NUMBER_UINT64)
SLOW_CONVERSIONS(bfloat16, NUMBER_BFLOAT16)
SLOW_CONVERSIONS(complex64, NUMBER_COMPLEX64)
SLOW_CONVERSIONS(float8_e4m3fn, NUMBER_FLOAT8_E4M3FN)
SLOW_CONVERSIONS(float8_e4m3fnuz, NUMBER_FLOAT8_E4M3FNUZ)
SLOW_CONVERSIONS(float8_e5m2, NUMBER_FLOAT8_E5M2)
SLOW_CONVERSIONS(float8_e5m2fnuz, NUMBER_FLOAT8_E5M2FNUZ)

static void sub_bytes_from_float(const float *in, uint8_t *out, size_t count, unsigned int bits,
				 int64_t min)
{
	const int64_t mask = (1 << bits) - 1;

	memset(out, 0, DIV_ROUND_UP(count * bits, 8));
	for (size_t i = 0; i < count; i++)
		out[i * bits / 8] |= (round_saturated(in[i], min, min + mask) & mask)
				     << i * bits % 8;
}

#define SUB_BYTE_CONVERSIONS(name, type, bits, min)                             \
	static void name##_to_float(const void *in, float *out, size_t count)   \
	{                                                                       \
		for (size_t i = 0; i < count; i++)                              \
			out[i] = (float)number_load(type, in, i);               \
	}                                                                       \
	static void name##_from_float(const float *in, void *out, size_t count) \
	{                                                                       \
		sub_bytes_from_float(in, out, count, bits, min);                \
	}

SUB_BYTE_CONVERSIONS(int4, NUMBER_INT4, 4, -8)
SUB_BYTE_CONVERSIONS(int2, NUMBER_INT2, 2, -2)
SUB_BYTE_CONVERSIONS(uint4, NUMBER_UINT4, 4, 0)
SUB_BYTE_CONVERSIONS(uint2, NUMBER_UINT2, 2, 0)

#define NUMBER(id, width, block)                                                        \
	.name = #id, .bits = (width), .block_size = (block), .to_float = id##_to_float, \
	.from_float = id##_from_float

static const struct type_traits types[] = {
	[0] = { .block_size = 1 },
	[NPU_TYPE_FLOAT32] = { NUMBER(float32, 32, 1), .is_float = true },
	[NPU_TYPE_FLOAT16] = { NUMBER(float16, 16, 1), .is_float = true },
	[NPU_TYPE_UINT8] = { NUMBER(uint8, 8, 1), .max = UINT8_MAX },
	[NPU_TYPE_INT8] = { NUMBER(int8, 8, 1), .min = INT8_MIN, .max = INT8_MAX },
	[NPU_TYPE_INT16] = { NUMBER(int16, 16, 1), .min = INT16_MIN, .max = INT16_MAX },
	[NPU_TYPE_INT32] = { NUMBER(int32, 32, 1), .min = INT32_MIN, .max = INT32_MAX },
	[NPU_TYPE_INT64] = { NUMBER(int64, 64, 1), .min = INT64_MIN, .max = INT64_MAX },
	[NPU_TYPE_BOOL] = { NUMBER(bool, 8, 1) },
	[NPU_TYPE_RESOURCE] = { .name = "resource", .bits = 32, .block_size = 1 },
	[NPU_TYPE_INT4] = { NUMBER(int4, 4, 2), .min = -8, .max = 7 },
	[NPU_TYPE_INT2] = { NUMBER(int2, 2, 4), .min = -2, .max = 1 },
	[NPU_TYPE_FLOAT64] = { NUMBER(float64, 64, 1), .is_float = true },
	[NPU_TYPE_UINT16] = { NUMBER(uint16, 16, 1), .max = UINT16_MAX },
	[NPU_TYPE_UINT32] = { NUMBER(uint32, 32, 1), .max = UINT32_MAX },
	[NPU_TYPE_UINT64] = { NUMBER(uint64, 64, 1), .max = INT64_MAX },
	[NPU_TYPE_BFLOAT16] = { NUMBER(bfloat16, 16, 1), .is_float = true },
	[NPU_TYPE_COMPLEX64] = { NUMBER(complex64, 64, 1), .is_float = true },
	[NPU_TYPE_FLOAT8_E4M3FN] = { NUMBER(float8_e4m3fn, 8, 1), .is_float = true },
	[NPU_TYPE_FLOAT8_E4M3FNUZ] = { NUMBER(float8_e4m3fnuz, 8, 1), .is_float = true },
	[NPU_TYPE_FLOAT8_E5M2] = { NUMBER(float8_e5m2, 8, 1), .is_float = true },
	[NPU_TYPE_FLOAT8_E5M2FNUZ] = { NUMBER(float8_e5m2fnuz, 8, 1), .is_float = true },
	[NPU_TYPE_UINT4] = { NUMBER(uint4, 4, 2), .max = 15 },
	[NPU_TYPE_UINT2] = { NUMBER(uint2, 2, 4), .max = 3 },
};

const struct type_traits *type_traits(enum npu_type type)
{
	return &types[(size_t)type < ARRAY_SIZE(types) ? type : 0];
}

size_t type_bytes(enum npu_type type, size_t elements)
{
	const struct type_traits *traits = type_traits(type);

	/* Runs ask this of every input, and a division is slow. */
	if (traits->block_size > 1)
		elements = ROUND_UP(elements, traits->block_size);
	return elements * traits->bits / 8;
}

struct int_range type_range(enum npu_type type)
{
	const struct type_traits *traits = type_traits(type);

	if (!traits->max || traits->max > INT32_MAX)
		return (struct int_range){ .min = INT32_MIN, .max = INT32_MAX };
	return (struct int_range){ .min = (int32_t)traits->min, .max = (int32_t)traits->max };
}

const char *npu_type_name(enum npu_type type)
{
	return type_traits(type)->name;
}

size_t npu_type_size(enum npu_type type)
{
	return type_bytes(type, 1);
}
