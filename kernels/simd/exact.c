// SPDX-License-Identifier: MIT
#include "kernels/simd/exact.h"

#include <math.h>

#include "kernels/simd/simd.h"

/* The expression makes an element of the result from x, which is every step-th of the input. */
#define DEFINE_STEPPED(name, in_type, out_type, step, first, ...)                      \
	static void name(void *restrict out, const void *restrict in, size_t count)    \
	{                                                                              \
		for (size_t i = 0; i < count; i++) {                                   \
			const in_type x = ((const in_type *)in)[i * (step) + (first)]; \
                                                                                       \
			((out_type *)out)[i] = (out_type)(__VA_ARGS__);                \
		}                                                                      \
	}
#define DEFINE_UNARY(name, in_type, out_type, ...) \
	DEFINE_STEPPED(name, in_type, out_type, 1, 0, __VA_ARGS__)

DEFINE_UNARY(floor_f32, float, float, floorf(x))
DEFINE_UNARY(ceil_f32, float, float, ceilf(x))
DEFINE_UNARY(round_f32, float, float, rintf(x))
DEFINE_UNARY(sign_f32, float, float, (x > 0) - (x < 0))
DEFINE_UNARY(sign_i32, int32_t, int32_t, (x > 0) - (x < 0))
DEFINE_UNARY(neg_i32, uint32_t, uint32_t, -x)
DEFINE_UNARY(neg_i64, uint64_t, uint64_t, -x)
DEFINE_UNARY(abs_i32, int32_t, uint32_t, x < 0 ? -(uint32_t)x : (uint32_t)x)
DEFINE_UNARY(not_bool, uint8_t, uint8_t, !x)
DEFINE_STEPPED(real_part, float, float, 2, 0, x)
DEFINE_STEPPED(imaginary_part, float, float, 2, 1, x)

/* To the types that hold an integer, or its low bits. */
#define DEFINE_CASTS(suffix, type, value)                     \
	DEFINE_UNARY(suffix##_to_bool, type, uint8_t, x != 0) \
	DEFINE_UNARY(suffix##_to_8, type, uint8_t, value)     \
	DEFINE_UNARY(suffix##_to_i32, type, int32_t, value)   \
	DEFINE_UNARY(suffix##_to_i64, type, int64_t, value)   \
	DEFINE_UNARY(suffix##_to_f32, type, float, value)

DEFINE_CASTS(truth, uint8_t, x != 0)
DEFINE_CASTS(u8, uint8_t, x)
DEFINE_CASTS(i8, int8_t, x)
DEFINE_CASTS(i16, int16_t, x)
DEFINE_CASTS(i32, int32_t, x)
DEFINE_CASTS(i64, int64_t, x)

/* NaN gives 0. */
ALWAYS_INLINE int32_t truncate_within(float x, float lowest, float highest)
{
	return (int32_t)(isnan(x) ? 0 : CLAMP(x, lowest, highest));
}

DEFINE_UNARY(f32_to_bool, float, uint8_t, x != 0)
DEFINE_UNARY(f32_to_u8, float, uint8_t, truncate_within(x, 0, UINT8_MAX))
DEFINE_UNARY(f32_to_i8, float, int8_t, truncate_within(x, INT8_MIN, INT8_MAX))
DEFINE_UNARY(f32_to_i16, float, int16_t, truncate_within(x, INT16_MIN, INT16_MAX))
/* Here NaN gives the highest. */
DEFINE_UNARY(f32_to_i32, float, int32_t, x < 0x1p31f ? (int32_t)MAX(x, -0x1p31f) : INT32_MAX)
DEFINE_UNARY(f32_to_i64, float, int64_t,
	     x >= 0x1p63f ? INT64_MAX : (int64_t)(isnan(x) ? 0 : MAX(x, -0x1p63f)))

static void f32_to_complex(void *restrict out, const void *restrict in, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		((float *)out)[2 * i] = ((const float *)in)[i];
		((float *)out)[2 * i + 1] = 0;
	}
}

static exact_fn function(enum exact_function which, enum number_type type)
{
	static const exact_fn loops[][EXACT_FUNCTION_COUNT] = {
		[NUMBER_FLOAT32] = { [EXACT_FLOOR] = floor_f32,
				     [EXACT_CEIL] = ceil_f32,
				     [EXACT_ROUND] = round_f32,
				     [EXACT_SIGN] = sign_f32 },
		[NUMBER_INT32] = { [EXACT_SIGN] = sign_i32,
				   [EXACT_NEG] = neg_i32,
				   [EXACT_ABS] = abs_i32 },
		[NUMBER_INT64] = { [EXACT_NEG] = neg_i64 },
		[NUMBER_BOOL] = { [EXACT_NOT] = not_bool },
		[NUMBER_COMPLEX64] = { [EXACT_REAL] = real_part, [EXACT_IMAG] = imaginary_part },
	};

	return type < ARRAY_SIZE(loops) ? loops[type][which] : NULL;
}

#define CASTS(suffix)                                                     \
	[NUMBER_BOOL] = suffix##_to_bool, [NUMBER_UINT8] = suffix##_to_8, \
	[NUMBER_INT8] = suffix##_to_8, [NUMBER_INT32] = suffix##_to_i32,  \
	[NUMBER_INT64] = suffix##_to_i64, [NUMBER_FLOAT32] = suffix##_to_f32

static exact_fn cast(enum number_type from, enum number_type to)
{
	static const exact_fn loops[][NUMBER_BOOL + 1] = {
		[NUMBER_FLOAT32] = { [NUMBER_BOOL] = f32_to_bool,
				     [NUMBER_UINT8] = f32_to_u8,
				     [NUMBER_INT8] = f32_to_i8,
				     [NUMBER_INT16] = f32_to_i16,
				     [NUMBER_INT32] = f32_to_i32,
				     [NUMBER_INT64] = f32_to_i64 },
		[NUMBER_UINT8] = { CASTS(u8) },
		[NUMBER_INT8] = { CASTS(i8) },
		[NUMBER_INT16] = { CASTS(i16) },
		[NUMBER_INT32] = { CASTS(i32) },
		[NUMBER_INT64] = { CASTS(i64) },
		[NUMBER_BOOL] = { CASTS(truth) },
	};

	if (from == NUMBER_COMPLEX64 && to == NUMBER_FLOAT32)
		return real_part;
	if (from == NUMBER_FLOAT32 && to == NUMBER_COMPLEX64)
		return f32_to_complex;
	return from < ARRAY_SIZE(loops) && to < ARRAY_SIZE(*loops) ? loops[from][to] : NULL;
}

const struct exact_kernels SIMD_SYMBOL(exact_kernels) = {
	.name = SIMD_NAME("exact"),
	.function = function,
	.cast = cast,
};
