/* SPDX-License-Identifier: MIT */
/* From a convolution's sums to its outputs. */
#ifndef KERNELS_SIMD_FINISH_H
#define KERNELS_SIMD_FINISH_H

#include <stdlib.h>

#include "kernels/pack.h"
#include "kernels/simd/simd.h"

enum finish {
	FINISH_FLOAT,
	FINISH_SUMS,
	FINISH_BYTES,
	/* Zero is 0 and the clamp is 0 to 255, as after most RELUs: saturation does it all. */
	FINISH_SATURATED,
	FINISH_FLOAT_SCALED, /* to bytes */
};

ALWAYS_INLINE enum finish integer_finish(const struct conv_layer *layer)
{
	const struct byte_coding *coding = &layer->coding;

	if (layer->writes_sums)
		return FINISH_SUMS;
	if (layer->float_scaling)
		return FINISH_FLOAT_SCALED;
	return !coding->zero && !coding->min && coding->max == 255 ? FINISH_SATURATED :
								     FINISH_BYTES;
}

/* Calls the function with an integer layer's finish as its last argument, which is a constant. */
#define SPECIALISE_BY_FINISH(finish, function, ...)                 \
	do {                                                        \
		if ((finish) == FINISH_SUMS)                        \
			function(__VA_ARGS__, FINISH_SUMS);         \
		else if ((finish) == FINISH_SATURATED)              \
			function(__VA_ARGS__, FINISH_SATURATED);    \
		else if ((finish) == FINISH_FLOAT_SCALED)           \
			function(__VA_ARGS__, FINISH_FLOAT_SCALED); \
		else                                                \
			function(__VA_ARGS__, FINISH_BYTES);        \
	} while (0)

/*
 * scale_int32() for LANES channels in six instructions.
 *
 * Its first step is (x * m + 2^30) >> 31. If m has z trailing zeros and d is an odd multiple of
 * 2^(30 - z), then d * m = 2^30 + k * 2^31 for some k. So with d added to the bias, the upper word
 * of the unsigned product (x + d) * 2m is that step's result plus k, with no 64-bit addition, and
 * k leaves together with the second step's rounding.
 */
struct scaling {
	vi32 start; /* the sum's first value */
	union {
		vu32 doubled; /* 2m */
		vf32 factor; /* of float scaling, which needs none of the rest */
	};
	vu32 offset; /* half - k */
	vi32 shift;
	vi32 half; /* of the last step; below it, a value was negative */
};

static inline int64_t filter_bias(const struct conv_filter *filter, size_t channel)
{
	return filter->bias ? ((const int32_t *)filter->bias)[channel] : 0;
}

/* It needs no left shift, x + d within 32 bits, and room to add the half. */
static inline bool scaling_fits(const struct conv_filter *filter)
{
	int64_t reach = filter_reach(filter);

	if (filter->float_scaling)
		return true;
	if (reach >= 1 << 30)
		return false;
	for (size_t c = 0; c < filter->shape.channels; c++) {
		struct multiplier by = filter->multipliers[c];
		int64_t most = llabs(filter_bias(filter, c)) + reach;

		if (by.shift > 0 || most > INT32_MAX ||
		    (most * by.value >> 31) + ((int64_t)1 << -by.shift) / 2 >= INT32_MAX)
			return false;
	}
	return true;
}

/* A d that puts bias + d within 2^30 of 2^31. */
static inline int64_t scaling_displacement(int64_t bias, int32_t value)
{
	int64_t unit = (1 << 30) >> __builtin_ctz((uint32_t)value | 1u << 30);

	return ((((int64_t)1 << 31) - bias) & ~(2 * unit - 1)) + unit;
}

static inline void pack_scaling_lane(struct scaling *scaling, size_t lane,
				     const struct conv_filter *filter, size_t channel)
{
	uint32_t start = (uint32_t)filter_start(filter, channel);

	if (filter->float_scaling) {
		scaling->factor[lane] = filter->multipliers[channel].factor;
	} else if (filter->multipliers) {
		struct multiplier by = filter->multipliers[channel];
		int64_t d = scaling_displacement(filter_bias(filter, channel), by.value);
		uint32_t k = (uint32_t)((uint64_t)d * (uint64_t)by.value >> 31);
		uint32_t half = (1u << -by.shift) / 2;

		start += (uint32_t)d;
		scaling->doubled[lane] = (uint32_t)by.value * 2;
		scaling->offset[lane] = half - k;
		scaling->shift[lane] = -by.shift;
		scaling->half[lane] = half ? (int32_t)half : INT32_MIN;
	}
	scaling->start[lane] = (int32_t)start;
}

static inline void pack_scaling(struct scaling *scaling, const struct conv_filter *filter,
				size_t first)
{
	for (size_t lane = 0; lane < MIN(LANES, filter->shape.channels - first); lane++)
		pack_scaling_lane(scaling, lane, filter, first + lane);
}

/* Halves round away from zero only in FINISH_BYTES: the other clamps what is negative. */
ALWAYS_INLINE vi32 round_product(vu32 upper_word, const struct scaling *by, enum finish finish)
{
	vi32 value = (vi32)(upper_word + by->offset);

	if (finish == FINISH_BYTES) {
#ifdef SIMD_MASKS
		value = (vi32)_mm512_mask_add_epi32(
			(vint)value, _mm512_cmplt_epi32_mask((vint)value, (vint)by->half),
			(vint)value, _mm512_set1_epi32(-1));
#else
		value += value < by->half;
#endif
	}
	return value >> by->shift;
}

ALWAYS_INLINE vi32 scale(vi32 sum, const struct scaling *by, enum finish finish)
{
	if (finish == FINISH_FLOAT_SCALED)
		return i32_scale_in_float(sum, by->factor);
	return round_product(u32_mul_high((vu32)sum, by->doubled), by, finish);
}

struct coding_vectors {
	vi16 zero;
	vu8 min, max, flip;
};

ALWAYS_INLINE struct coding_vectors coding_splat(struct byte_coding coding)
{
	return (struct coding_vectors){ .zero = (int16_t)coding.zero - (vi16){},
					.min = u8_splat(coding.min),
					.max = u8_splat(coding.max),
					.flip = u8_splat(coding.flip) };
}

ALWAYS_INLINE vu8 clamp_and_flip(vu8 bytes, const struct coding_vectors *coding, enum finish finish)
{
	if (finish != FINISH_SATURATED)
		bytes = u8_min(u8_max(bytes, coding->min), coding->max);
	return bytes ^ coding->flip;
}

#ifdef SIMD_X86
/* encode(), but each 16 bytes of the result come from the same 16 bytes of the four. */
ALWAYS_INLINE vu8 encode_blocks(vi32 a, vi32 b, vi32 c, vi32 d, const struct coding_vectors *coding,
				enum finish finish)
{
	vint low = AVX(packs_epi32)((vint)a, (vint)b), high = AVX(packs_epi32)((vint)c, (vint)d);

	if (finish != FINISH_SATURATED) {
		low = AVX(adds_epi16)(low, (vint)coding->zero);
		high = AVX(adds_epi16)(high, (vint)coding->zero);
	}
	return clamp_and_flip((vu8)AVX(packus_epi16)(low, high), coding, finish);
}
#endif

/* Four vectors of scaled values, as one of bytes. */
ALWAYS_INLINE vu8 encode(vi32 a, vi32 b, vi32 c, vi32 d, const struct coding_vectors *coding,
			 enum finish finish)
{
#ifdef SIMD_X86
	return (vu8)order_quarters((vint)encode_blocks(a, b, c, d, coding, finish));
#else
	vi32 limit = i32_splat(255), zero = (vi32)coding->zero & 0xff;

	if (finish == FINISH_SATURATED)
		return clamp_and_flip(u8_narrow(a, b, c, d), coding, finish);
	return clamp_and_flip(u8_narrow(i32_min(a, limit) + zero, i32_min(b, limit) + zero,
					i32_min(c, limit) + zero, i32_min(d, limit) + zero),
			      coding, finish);
#endif
}

#endif
