// SPDX-License-Identifier: MIT
#include "kernels/simd/arithmetic.h"

#include <float.h>
#include <math.h>

#include "kernels/simd/simd.h"

/* The expression makes an element of the result from a and b. */
#define DEFINE_BINARY(name, in_type, out_type, ...)                                            \
	ALWAYS_INLINE void name##_rows(const struct operand_rows rows, out_type *restrict out, \
				       const size_t a_step, const size_t b_step)               \
	{                                                                                      \
		const in_type *x = rows.in[0], *y = rows.in[1];                                \
                                                                                               \
		for (size_t row = 0; row < rows.rows; row++) {                                 \
			for (size_t i = 0; i < rows.count; i++) {                              \
				const in_type a = x[row * rows.strides[0] + i * a_step];       \
				const in_type b = y[row * rows.strides[1] + i * b_step];       \
                                                                                               \
				out[row * rows.count + i] = (out_type)(__VA_ARGS__);           \
			}                                                                      \
		}                                                                              \
	}                                                                                      \
                                                                                               \
	static void name(const struct operand_rows *rows)                                      \
	{                                                                                      \
		if (!rows->moves[0])                                                           \
			name##_rows(*rows, rows->out, 0, 1);                                   \
		else if (!rows->moves[1])                                                      \
			name##_rows(*rows, rows->out, 1, 0);                                   \
		else                                                                           \
			name##_rows(*rows, rows->out, 1, 1);                                   \
	}

#define DEFINE_WRAPPING(suffix, type)                  \
	DEFINE_BINARY(add_##suffix, type, type, a + b) \
	DEFINE_BINARY(sub_##suffix, type, type, a - b) \
	DEFINE_BINARY(mul_##suffix, type, type, (a * b))

#define DEFINE_EXTREMES(suffix, type)                          \
	DEFINE_BINARY(minimum_##suffix, type, type, MIN(a, b)) \
	DEFINE_BINARY(maximum_##suffix, type, type, MAX(a, b))

#define DEFINE_COMPARISONS(suffix, type, left, right)                       \
	DEFINE_BINARY(equal_##suffix, type, uint8_t, (left) == (right))     \
	DEFINE_BINARY(not_equal_##suffix, type, uint8_t, (left) != (right)) \
	DEFINE_BINARY(less_##suffix, type, uint8_t, (left) < (right))       \
	DEFINE_BINARY(less_equal_##suffix, type, uint8_t, (left) <= (right))

DEFINE_WRAPPING(i32, uint32_t)
DEFINE_WRAPPING(i64, uint64_t)
DEFINE_EXTREMES(u8, uint8_t)
DEFINE_EXTREMES(i8, int8_t)
DEFINE_EXTREMES(i16, int16_t)
DEFINE_EXTREMES(i32, int32_t)
DEFINE_EXTREMES(i64, int64_t)
DEFINE_COMPARISONS(i32, int32_t, a, b)
DEFINE_COMPARISONS(i64, int64_t, a, b)
DEFINE_COMPARISONS(f32, float, a, b)
DEFINE_COMPARISONS(keys, uint8_t, rows.keys[0][a], rows.keys[1][b])

/* A double's quotient of two int32 is never rounded to a whole number that it is not. */
ALWAYS_INLINE int32_t quotient(int32_t a, int32_t b)
{
	return (int32_t)((double)a / b);
}

ALWAYS_INLINE int32_t floored_rest(int32_t a, int32_t b)
{
	const int32_t rest = a - quotient(a, b) * b;

	return rest + (rest < 0 ? b : 0);
}

DEFINE_BINARY(div_i32, int32_t, int32_t, quotient(a, b))
DEFINE_BINARY(floor_div_i32, int32_t, int32_t, quotient(a, b) - (quotient(a, b) * b > a))
DEFINE_BINARY(floor_mod_i32, int32_t, int32_t, floored_rest(a, b))
DEFINE_BINARY(floor_div_f32, float, float, floor((double)a / b))

ALWAYS_INLINE double polynomial(double x, const double *coefficients, size_t count)
{
	double sum = coefficients[0];

	UNROLL
	for (size_t i = 1; i < count; i++)
		sum = sum * x + coefficients[i];
	return sum;
}

/* Of a positive normal number, to 12 digits: twice the inverse tanh of (x - 1) / (x + 1). */
ALWAYS_INLINE double binary_logarithm(float x)
{
	static const double series[] = { 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9,
					 2.0 / 7,  2.0 / 5,  2.0 / 3,  2 };
	const uint32_t root_of_half = 0x3f3504f3;
	uint32_t bits;
	int32_t power;
	double ratio;

	memcpy(&bits, &x, sizeof(bits));
	power = (int32_t)(bits - root_of_half) >> 23;
	bits -= (uint32_t)power << 23;
	memcpy(&x, &bits, sizeof(x));
	ratio = (x - 1.0) / (x + 1.0);
	return power + ratio * M_LOG2E * polynomial(ratio * ratio, series, ARRAY_SIZE(series));
}

/* Within the range of floats, to 11 digits. */
ALWAYS_INLINE double binary_power(double x)
{
	static const double series[] = {
		1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120,
		1.0 / 24,     1.0 / 6,	   0.5,	       1,	  1
	};
	/* Adding this rounds to a whole number, and leaves its power's exponent in the low bits. */
	const double rounder = 0x1.8p52 + 1023, bounded = CLAMP(x, -200.0, 200.0);
	double scale = bounded + rounder;
	const double rest = (bounded - (scale - rounder)) * M_LN2;
	uint64_t bits;

	memcpy(&bits, &scale, sizeof(bits));
	bits <<= 52;
	memcpy(&scale, &bits, sizeof(scale));
	return scale * polynomial(rest, series, ARRAY_SIZE(series));
}

ALWAYS_INLINE bool is_ordinary_power(float base, float exponent)
{
	return (base >= FLT_MIN) & (base <= FLT_MAX) & (fabsf(exponent) <= FLT_MAX);
}

/* In doubles, so that a power that is a float comes out as that. Other cases give NaN. */
DEFINE_BINARY(ordinary_powers, float, float,
	      is_ordinary_power(a, b) ? (float)binary_power(b *binary_logarithm(a)) : NAN)

static void pow_f32(const struct operand_rows *rows)
{
	const float *x = rows->in[0], *y = rows->in[1];
	float *out = rows->out;

	ordinary_powers(rows);
	for (size_t row = 0; row < rows->rows; row++, out += rows->count)
		for (size_t i = 0; i < rows->count; i++)
			if (isnan(out[i]))
				out[i] = powf(x[row * rows->strides[0] + i * rows->moves[0]],
					      y[row * rows->strides[1] + i * rows->moves[1]]);
}

#define WRAPPING(suffix)                                                  \
	[ARITHMETIC_ADD] = add_##suffix, [ARITHMETIC_SUB] = sub_##suffix, \
	[ARITHMETIC_MUL] = mul_##suffix
#define EXTREMES(suffix) \
	[ARITHMETIC_MINIMUM] = minimum_##suffix, [ARITHMETIC_MAXIMUM] = maximum_##suffix
#define COMPARISONS(suffix)                                                               \
	[ARITHMETIC_EQUAL] = equal_##suffix, [ARITHMETIC_NOT_EQUAL] = not_equal_##suffix, \
	[ARITHMETIC_LESS] = less_##suffix, [ARITHMETIC_LESS_EQUAL] = less_equal_##suffix

static binary_fn binary(enum arithmetic_op op, enum number_type type)
{
	static const binary_fn loops[][ARITHMETIC_OP_COUNT] = {
		[NUMBER_FLOAT32] = { COMPARISONS(f32), [ARITHMETIC_FLOOR_DIV] = floor_div_f32,
				     [ARITHMETIC_POW] = pow_f32 },
		[NUMBER_UINT8] = { EXTREMES(u8) },
		[NUMBER_INT8] = { EXTREMES(i8) },
		[NUMBER_INT16] = { EXTREMES(i16) },
		[NUMBER_INT32] = { WRAPPING(i32), EXTREMES(i32),
				   COMPARISONS(i32), [ARITHMETIC_DIV] = div_i32,
				   [ARITHMETIC_FLOOR_DIV] = floor_div_i32,
				   [ARITHMETIC_FLOOR_MOD] = floor_mod_i32 },
		[NUMBER_INT64] = { WRAPPING(i64), EXTREMES(i64), COMPARISONS(i64) },
	};

	return type < ARRAY_SIZE(loops) ? loops[type][op] : NULL;
}

static binary_fn compare_keys(enum arithmetic_op op)
{
	static const binary_fn loops[ARITHMETIC_OP_COUNT] = { COMPARISONS(keys) };

	return loops[op];
}

const struct arithmetic_kernels SIMD_SYMBOL(arithmetic_kernels) = {
	.name = SIMD_NAME("arithmetic"),
	.binary = binary,
	.compare_keys = compare_keys,
};
