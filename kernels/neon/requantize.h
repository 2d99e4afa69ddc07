/* SPDX-License-Identifier: MIT */
/* From int32 sums to bytes, eight channels at a time, by the cheapest steps that are exact. */
#ifndef KERNELS_NEON_REQUANTIZE_H
#define KERNELS_NEON_REQUANTIZE_H

#include "kernels/pack.h"
#include "kernels/simd/simd.h"

#define SCALE_LANES 8

enum requantize {
	/* Every shift is to the right, zero is 0 and the clamp is 0 to 255, as after most RELUs. */
	REQUANTIZE_SATURATED,
	REQUANTIZE_RIGHT, /* every shift is to the right */
	REQUANTIZE_ANY,
	REQUANTIZE_IN_FLOAT, /* a value is the bits of a factor */
};

/*
 * A value is shifted so that the upper half of its word holds it with one bit of fraction. One
 * instruction then gathers the halves of two vectors, and the narrowing to bytes rounds.
 */
#define UPPER_HALF_SHIFT 17

struct scales {
	vi32 value[2];
	vi32 shift[2]; /* UPPER_HALF_SHIFT less the right shift */
	vi32 left[2]; /* the left shift; the sign bit, which SQSHL ignores, if there is a right one
		       */
};

struct byte_limits {
	vi16 doubled_zero;
	vu8 min, max, flip;
};

/* Returns whether every shift is to the right. */
static inline bool pack_scales(struct scales *scales, const struct conv_filter *filter,
			       size_t first)
{
	bool all_right = true;

	for (size_t i = 0; i < SCALE_LANES && first + i < filter->shape.channels; i++) {
		const struct multiplier by = filter->multipliers[first + i];

		scales->value[i / LANES][i % LANES] = by.value;
		scales->shift[i / LANES][i % LANES] = UPPER_HALF_SHIFT + MIN(by.shift, 0);
		scales->left[i / LANES][i % LANES] = by.shift < 0 ? INT32_MIN : by.shift;
		all_right &= by.shift < 0 || !by.value;
	}
	return all_right;
}

/* The case for channels whose shifts are all to the right. */
ALWAYS_INLINE enum requantize requantize_right(struct byte_coding coding)
{
	return !coding.zero && !coding.min && coding.max == UINT8_MAX ? REQUANTIZE_SATURATED :
									REQUANTIZE_RIGHT;
}

ALWAYS_INLINE struct byte_limits byte_limits_of(struct byte_coding coding)
{
	return (struct byte_limits){ .doubled_zero = vdupq_n_s16((int16_t)(2 * coding.zero)),
				     .min = u8_splat(coding.min),
				     .max = u8_splat(coding.max),
				     .flip = u8_splat(coding.flip) };
}

/* Taking 1 off a negative value makes its halves round away from zero, unless it is clamped. */
ALWAYS_INLINE vi32 scale_vector(vi32 sum, const struct scales *by, size_t half,
				const enum requantize how)
{
	if (how == REQUANTIZE_IN_FLOAT)
		return vqshlq_n_s32(vcvtnq_s32_f32(vcvtq_f32_s32(sum) * (vf32)by->value[half]),
				    UPPER_HALF_SHIFT);
	if (how == REQUANTIZE_ANY)
		sum = vqshlq_s32(sum, by->left[half]);
	sum = vqrdmulhq_s32(sum, by->value[half]);
	if (how != REQUANTIZE_SATURATED)
		sum = vsraq_n_s32(sum, how == REQUANTIZE_ANY ? sum & by->left[half] : sum, 31);
	return vqshlq_s32(sum, by->shift[half]);
}

/* Eight results with one bit of fraction. */
ALWAYS_INLINE vi16 scale_sums(const vi32 sums[2], const struct scales *by,
			      const enum requantize how)
{
	return vuzp2q_s16((vi16)scale_vector(sums[0], by, 0, how),
			  (vi16)scale_vector(sums[1], by, 1, how));
}

ALWAYS_INLINE vu8 round_to_bytes(vi16 low, vi16 high, const struct byte_limits *limits,
				 const enum requantize how)
{
	vu8 bytes;

	if (how != REQUANTIZE_SATURATED) {
		low = vqaddq_s16(low, limits->doubled_zero);
		high = vqaddq_s16(high, limits->doubled_zero);
	}
	bytes = vqrshrun_high_n_s16(vqrshrun_n_s16(low, 1), high, 1);
	if (how != REQUANTIZE_SATURATED)
		bytes = u8_min(u8_max(bytes, limits->min), limits->max);
	return bytes ^ limits->flip;
}

#endif
