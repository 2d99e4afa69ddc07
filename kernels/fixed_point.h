/* SPDX-License-Identifier: MIT */
/*
 * The rules by which integers are scaled. In TFLite's, what would overflow in the reference
 * saturates. ONNX's is called float scaling.
 */
#ifndef KERNELS_FIXED_POINT_H
#define KERNELS_FIXED_POINT_H

#include <stdint.h>

/* value / 2^31 * 2^shift; value is 0 or at least 2^30, and shift is from -31 to 30. */
struct multiplier {
	union {
		int32_t value;
		float factor; /* all there is to float scaling */
	};
	int32_t shift;
};

/* a * b / 2^31, with halves rounded up. */
static inline int32_t rounding_doubling_high_mul(int32_t a, int32_t b)
{
	if (a == INT32_MIN && b == INT32_MIN)
		return INT32_MAX;
	return (int32_t)(((int64_t)a * b + (1 << 30)) >> 31);
}

/* x / 2^shift, with halves rounded away from zero. */
static inline int32_t rounding_shift_right(int32_t x, int shift)
{
	if (!shift)
		return x;
	return (int32_t)((x + ((int64_t)1 << (shift - 1)) - (x < 0)) >> shift);
}

static inline int32_t saturate32(int64_t x)
{
	if (x < INT32_MIN)
		return INT32_MIN;
	return x > INT32_MAX ? INT32_MAX : (int32_t)x;
}

static inline int32_t scale_int32(int32_t x, struct multiplier by)
{
	if (by.shift > 0)
		return saturate32(((int64_t)x * by.value + (1 << 30 >> by.shift)) >>
				  (31 - by.shift));
	return rounding_shift_right(rounding_doubling_high_mul(x, by.value), -by.shift);
}

/* Halves round to even. The factor is finite. */
static inline int32_t scale_in_float(int32_t x, float factor)
{
	const float product = (float)x * factor;

	if (__builtin_fabsf(product) > 0x1p30f)
		return product < 0 ? -(1 << 30) : 1 << 30;
	return (int32_t)__builtin_rintf(product);
}

/* factor / 2^shift, with 16 significant bits. It stops growing once it saturates any int16. */
struct short_multiplier {
	uint32_t factor;
	int shift;
};

static inline struct short_multiplier multiplier_reduced(struct multiplier by)
{
	const uint32_t factor =
		by.value < 0x7fff0000 ? (uint32_t)(by.value + (1 << 15)) >> 16 : 0x7fff;

	if (by.shift < 15)
		return (struct short_multiplier){ .factor = factor, .shift = 15 - by.shift };
	return (struct short_multiplier){ .factor = factor << (by.shift < 17 ? by.shift - 14 : 3),
					  .shift = 1 };
}

/* The rule for the 64-bit sums of int16 layers, with one rounding. */
static inline int32_t scale_int64(int64_t x, struct multiplier by)
{
	const struct short_multiplier reduced = multiplier_reduced(by);
	const uint64_t half = (uint64_t)1 << (reduced.shift - 1);

	return saturate32((int64_t)((uint64_t)x * reduced.factor + half) >> reduced.shift);
}

#endif
