/* SPDX-License-Identifier: MIT */
/* Elementary functions on vectors of floats, good to a few units in the last place. */
#ifndef KERNELS_SIMD_MATH_H
#define KERNELS_SIMD_MATH_H

#include <math.h>

#include "kernels/ref/gate.h"
#include "kernels/simd/elements.h"

ALWAYS_INLINE vf32 f32_abs(vf32 x)
{
	return (vf32)((vi32)x & INT32_MAX);
}

/* The size of the first, which is not negative, with the sign of the second. */
ALWAYS_INLINE vf32 f32_with_sign(vf32 size, vf32 sign)
{
	return (vf32)((vi32)size | ((vi32)sign & INT32_MIN));
}

/* The coefficients are those of the highest power first. */
ALWAYS_INLINE vf32 f32_polynomial(vf32 x, const float *coefficients, size_t count)
{
	vf32 sum = f32_splat(coefficients[0]);

	UNROLL
	for (size_t i = 1; i < count; i++)
		sum = f32_fma(sum, x, f32_splat(coefficients[i]));
	return sum;
}

ALWAYS_INLINE vf32 power_of_two(vi32 power)
{
	return (vf32)(((vu32)power + 127) << 23);
}

/* Splits e^x, for x of moderate size, into (1 + result) * 2^power. */
ALWAYS_INLINE vf32 exp_reduce(vf32 x, vi32 *power)
{
	static const float series[] = { 1.0f / 5040, 1.0f / 720, 1.0f / 120,
					1.0f / 24,   1.0f / 6,	 0.5f };
	/* Adding this rounds to a whole number, and leaves it in the lowest bits. */
	const vf32 rounder = f32_splat(0x1.8p23f);
	vf32 shifted = f32_fma(x, f32_splat(0x1.715476p0f), rounder), whole = shifted - rounder;

	*power = (vi32)((vu32)shifted - (vu32)rounder);
	/* ln 2 in two parts, the first so short that its product is exact. */
	x = f32_fma(whole, f32_splat(-0x1.62e4p-1f), x);
	x = f32_fma(whole, f32_splat(-0x1.7f7d1cp-20f), x);
	return f32_fma(f32_polynomial(x, series, ARRAY_SIZE(series)), x * x, x);
}

ALWAYS_INLINE vf32 f32_exp(vf32 x)
{
	vi32 power, vanishes = x < -104.0f;
	vf32 rest = exp_reduce(f32_clamp(x, f32_splat(-104), f32_splat(89)), &power);
	/* Two factors reach the subnormals and infinity. Underflow is slow, so zero is exact. */
	vf32 first = (vf32)((vi32)power_of_two(power >> 1) & ~vanishes);

	return f32_fma(rest, first, first) * power_of_two(power - (power >> 1));
}

/* e^(sign * x) is result * scale, for powers from -88 (scale is 0) to 88.7 (it is infinite). */
ALWAYS_INLINE vf32 exp_split(vf32 x, float sign, vf32 *scale)
{
	/* Of 2^x, from -1/2 to 1/2. */
	static const float fit[] = { 0.00132647387f, 0.00967151667f, 0.0555073375f,
				     0.24022242f,    0.693146978f,   1 };
	/* Adding this rounds to a whole number, and leaves its power's exponent in the lowest bits.
	 */
	const vf32 rounder = f32_splat(0x1.8p23f + 127), log2_e = f32_splat(sign * (float)M_LOG2E);
	const vf32 shifted = f32_fma(x, log2_e, rounder);

	*scale = (vf32)((vu32)shifted << 23);
	return f32_polynomial(f32_fma(x, log2_e, rounder - shifted), fit, ARRAY_SIZE(fit));
}

/* e^x for x <= 0, in half the steps of f32_exp(). What would be subnormal is 0. */
ALWAYS_INLINE vf32 f32_exp_negative(vf32 x)
{
	vf32 scale;
	const vf32 rest = exp_split(f32_max(f32_splat(-88), x), 1, &scale);

	return rest * scale;
}

/* e^x - 1 for x <= 0. */
ALWAYS_INLINE vf32 f32_expm1_negative(vf32 x)
{
	vi32 power;
	vf32 rest = exp_reduce(f32_max(f32_splat(-20), x), &power), scale = power_of_two(power);

	return f32_fma(rest, scale, scale - 1);
}

/* For a divisor of at least 1. AVX-512 refines an estimate, in half the time of its division. */
ALWAYS_INLINE vf32 f32_quotient(vf32 dividend, vf32 divisor, const bool may_be_infinite)
{
#ifdef SIMD_MASKS
	const vf32 inverse = _mm512_rcp14_ps(divisor);
	vf32 error = f32_fma(-divisor, inverse, f32_splat(1));

	if (may_be_infinite)
		error = f32_min(error, f32_splat(1));
	return dividend * f32_fma(error, inverse, inverse);
#else
	return dividend / divisor;
#endif
}

/* x times the logistic function of y. */
ALWAYS_INLINE vf32 f32_times_logistic(vf32 x, vf32 y)
{
	vf32 scale;
	const vf32 rest = exp_split(f32_clamp(y, f32_splat(-88.7f), f32_splat(88)), -1, &scale);

	return f32_quotient(x, f32_fma(rest, scale, f32_splat(1)), true);
}

ALWAYS_INLINE vf32 f32_logistic(vf32 x)
{
	return f32_times_logistic(f32_splat(1), x);
}

/* A minimax fit up to 9, where it is 1 in floats. Rounding can take it just beyond. */
ALWAYS_INLINE vf32 f32_tanh(vf32 x)
{
	static const float above[] = { 1.34196814e-08f, 2.06611603e-05f, 0.00349898986f,
				       0.133839756f, 1 };
	static const float below[] = { 7.80467133e-07f, 0.000329102826f, 0.0258901827f, 0.46717298f,
				       1 };
	const vf32 square = f32_min(f32_splat(81), x * x);

	return f32_clamp(f32_quotient(x * f32_polynomial(square, above, ARRAY_SIZE(above)),
				      f32_polynomial(square, below, ARRAY_SIZE(below)), false),
			 f32_splat(-1), f32_splat(1));
}

/* The normal distribution's tail is t * P(t) * e^(-x^2 / 2), by a least-squares fit to 1e-7. */
ALWAYS_INLINE vf32 normal_tail(vf32 x)
{
	static const float fit[] = { 0.0250847023f, -0.149562463f, 0.289094925f,
				     -0.197347134f, 0.195629835f,  0.0356790945f,
				     0.103003271f,  0.0986271426f, 0.0997906104f };
	const vf32 t = 1 / f32_fma(f32_abs(x), f32_splat(0.25f), f32_splat(1));

	return t * f32_polynomial(t, fit, ARRAY_SIZE(fit)) * f32_exp_negative(-0.5f * x * x);
}

ALWAYS_INLINE vf32 f32_gelu(vf32 x)
{
	const vf32 tail = normal_tail(x);

	return x * f32_select(x < 0, tail, 1 - tail);
}

ALWAYS_INLINE vf32 f32_erf(vf32 x)
{
	static const float series[] = { 1.0f / 9360, -1.0f / 1320, 1.0f / 216, -1.0f / 42,
					1.0f / 10,   -1.0f / 3,	   1 };
	const vf32 near = x * (float)M_2_SQRTPI * f32_polynomial(x * x, series, ARRAY_SIZE(series));
	const vf32 far = f32_with_sign(f32_abs(1 - 2 * normal_tail(x * (float)M_SQRT2)), x);

	return f32_select(f32_abs(x) < 0.625f, near, far);
}

/* log(1 + x) for x from -1/2 to 1, which is twice the inverse tanh of x / (2 + x). */
ALWAYS_INLINE vf32 log1p_near(vf32 x)
{
	static const float series[] = { 2.0f / 15, 2.0f / 13, 2.0f / 11, 2.0f / 9,
					2.0f / 7,  2.0f / 5,  2.0f / 3 };
	const vf32 ratio = x / (2 + x), square = ratio * ratio;

	/* Twice the ratio is x - x * ratio, whose larger term is exact. */
	return x - ratio * (x - square * f32_polynomial(square, series, ARRAY_SIZE(series)));
}

ALWAYS_INLINE vf32 f32_softplus(vf32 x)
{
	return f32_select(x > 0, x, f32_splat(0)) + log1p_near(f32_exp(-f32_abs(x)));
}

ALWAYS_INLINE vf32 f32_log(vf32 x)
{
	const vi32 is_subnormal = x < 0x1p-126f;
	const vu32 bits = (vu32)f32_select(is_subnormal, x * 0x1p24f, x);
	/* What is left without this power of two is between the roots of 1/2 and 2. */
	const vi32 power = (vi32)(bits - (vu32)f32_splat((float)M_SQRT1_2)) >> 23;
	const vf32 rest = (vf32)(bits - ((vu32)power << 23));
	const vf32 whole = f32_from_i32(power - (is_subnormal & 24));
	vf32 y = whole * 0x1.62e4p-1f + (whole * 0x1.7f7d1cp-20f + log1p_near(rest - 1));

	y = f32_select(x < INFINITY, y, x);
	y = f32_select(x == 0, f32_splat(-INFINITY), y);
	return f32_select(x < 0, f32_splat(NAN), y);
}

/* Past this, the parts of pi / 2 below no longer give exact products. */
#define SINE_LIMIT 4096

/* The sine of x plus that many quarter turns, for x within SINE_LIMIT. */
ALWAYS_INLINE vf32 f32_sine(vf32 x, uint32_t quarters)
{
	static const float odd[] = { 1.0f / 362880, -1.0f / 5040, 1.0f / 120, -1.0f / 6, 1 };
	static const float even[] = { -1.0f / 3628800, 1.0f / 40320, -1.0f / 720,
				      1.0f / 24,       -0.5f,	     1 };
	const vf32 shifted = x * (float)M_2_PI + 0x1.8p23f, whole = shifted - 0x1.8p23f;
	const vu32 quadrant = (vu32)shifted + quarters;
	vf32 y;

	x = x - whole * 0x1.92p0f - whole * 0x1.fb4p-12f - whole * 0x1.4442d2p-24f;
	y = f32_select((quadrant & 1) == 0, x * f32_polynomial(x * x, odd, ARRAY_SIZE(odd)),
		       f32_polynomial(x * x, even, ARRAY_SIZE(even)));
	return (vf32)((vu32)y ^ (quadrant & 2) << 30);
}

/* (1 + tanh(y)) / 2 is the logistic function of 2y. */
ALWAYS_INLINE vf32 f32_gelu_tanh(vf32 x)
{
	const float factor = (float)(M_2_SQRTPI * M_SQRT2);

	return f32_times_logistic(x, x * f32_fma(x * x, f32_splat(factor * (float)GELU_TANH_CUBIC),
						 f32_splat(factor)));
}

#endif
