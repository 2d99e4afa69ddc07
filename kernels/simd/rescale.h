/* SPDX-License-Identifier: MIT */
/* The pointwise kernels that make a convolution's outputs of its int32 sums. */
#ifndef KERNELS_SIMD_RESCALE_H
#define KERNELS_SIMD_RESCALE_H

#include "kernels/simd/finish.h"
#include "kernels/simd/steps.h"

ALWAYS_INLINE void store_int16(char *to, vi32 values, size_t count)
{
	u8_store_part(to, (vu8)i16_narrow(values, values), count * 2);
}

/* Channels are the outer loop, so that each multiplier is unpacked once. */
static void rescale(const struct span *span, const void *data)
{
	const struct rescale_params *params = data;
	const vi32 min = i32_splat(params->min), max = i32_splat(params->max);
	const struct coding_vectors coding = coding_splat(params->coding);

	for (size_t at = 0; at < span->count; at += LANES) {
		size_t count = MIN(LANES, span->count - at);
		vi32 value = {}, left = {}, right = {};

		for (size_t lane = 0; lane < count; lane++) {
			struct multiplier by =
				params->multipliers[params->first_channel + at + lane];

			value[lane] = by.value;
			left[lane] = MAX(by.shift, 0);
			right[lane] = MAX(-by.shift, 0);
		}
		for (size_t row = 0; row < span->rows; row++) {
			vi32 sum = words_load_part(span->a + row * span->a_stride + at * 4, count);
			char *out = span->out + row * span->out_stride;

			sum = i32_scale(i32_hold_for_shift(sum, left), value, left, right);
			if (params->to_int16)
				store_int16(out + at * 2, i32_min(i32_max(sum, min), max), count);
			else
				u8_store_part(out + at,
					      encode(sum, sum, sum, sum, &coding, FINISH_BYTES),
					      count);
		}
	}
}

#ifdef SIMD_X86
/*
 * The usual case of scale_int64(), for a vector of channels: moved up, its factor still fits 32
 * bits, and its result is in the upper word of the product. Returns false for any other.
 */
static bool rescale_in_upper_words(const struct span *span, const struct rescale_params *params,
				   size_t at, size_t count)
{
	const vi32 min = i32_splat(params->min), max = i32_splat(params->max);
	const struct span all = *span;
	int32_t factors[LANES] = {}, shifts[LANES] = {};
	int64_t starts[2][LANES / 2] = {};
	vint factor, even_start, odd_start;

	for (size_t lane = 0, c = params->first_channel + at; lane < count; lane++, c++) {
		const struct short_multiplier by = multiplier_reduced(params->multipliers[c]);
		const int64_t bias = params->bias ? params->bias[c] : 0;
		const int32_t left = MAX(32 - by.shift, 0);

		if (left > 15 || bias >= (int64_t)1 << (46 - left) ||
		    bias <= -((int64_t)1 << (46 - left)))
			return false;
		factors[lane] = (int32_t)(by.factor << left);
		shifts[lane] = by.shift + left - 32;
		starts[lane % 2][lane / 2] =
			bias * factors[lane] + ((int64_t)1 << (by.shift + left - 1));
	}
	factor = (vint)i32_load(factors);
	even_start = (vint)i32_load(starts[0]);
	odd_start = (vint)i32_load(starts[1]);
	for (size_t row = 0; row < all.rows; row++) {
		const vint sum = (vint)words_load_part(all.a + row * all.a_stride + at * 4, count);
		const vi32 scaled =
			(vi32)upper_words(AVX(mul_epi32)(sum, factor) + even_start,
					  AVX(mul_epi32)(odd_lanes(sum), odd_lanes(factor)) +
						  odd_start) >>
			i32_load(shifts);
		const vi32 held = i32_min(i32_max(scaled, min), max);

		store_first(all.out + row * all.out_stride + at * 2, (vu8)i16_narrow(held, held),
			    count * 2, SIMD_BYTES / 2);
	}
	return true;
}
#else
#define rescale_in_upper_words(span, params, at, count) false
#endif

/* scale_int64() on whole vectors. */
static void rescale_wide(const struct span *span, const void *data)
{
	typedef int64_t vi64x2 __attribute__((vector_size(SIMD_BYTES * 2)));
	typedef uint64_t vu64x2 __attribute__((vector_size(SIMD_BYTES * 2)));
	const struct rescale_params *params = data;
	const vi32 min = i32_splat(params->min), max = i32_splat(params->max);

	for (size_t at = 0; at < span->count; at += LANES) {
		size_t count = MIN(LANES, span->count - at);
		vu64x2 value = {}, start = {};
		vi64x2 shift = {};

		if (rescale_in_upper_words(span, params, at, count))
			continue;
		for (size_t lane = 0; lane < count; lane++) {
			struct short_multiplier by = multiplier_reduced(
				params->multipliers[params->first_channel + at + lane]);
			uint64_t bias =
				params->bias ?
					(uint64_t)params->bias[params->first_channel + at + lane] :
					0;

			value[lane] = by.factor;
			shift[lane] = by.shift;
			start[lane] = bias * value[lane] + ((uint64_t)1 << (shift[lane] - 1));
		}
		for (size_t row = 0; row < span->rows; row++) {
			vi32 sum = words_load_part(span->a + row * span->a_stride + at * 4, count);
			vu64x2 product =
				(vu64x2) __builtin_convertvector(sum, vi64x2) * value + start;
			vi64x2 scaled = (vi64x2)product >> shift;
			vi32 upper = (vi32) __builtin_convertvector((vu64x2)scaled >> 31, vu32);

			sum = i32_select(upper == upper >> 31,
					 __builtin_convertvector(scaled, vi32),
					 (upper >> 31) ^ INT32_MAX);
			store_int16(span->out + row * span->out_stride + at * 2,
				    i32_min(i32_max(sum, min), max), count);
		}
	}
}

ALWAYS_INLINE void reals_step(const struct step *step, const struct rescale_params *params,
			      size_t channel)
{
	const struct real_scaling *by = &params->reals;
	const vf32 sum = __builtin_convertvector((vi32)load(step, step->a, 4), vf32);
	const vf32 value = f32_fma(sum, f32_load(by->scales + channel) * params->step,
				   f32_load(by->bias + channel));

	store(step, (vu8)f32_clamp(value, f32_splat(params->real_min), f32_splat(params->real_max)),
	      4);
}

static void rescale_reals(const struct span *span, const void *data)
{
	const struct rescale_params params = *(const struct rescale_params *)data;
	const size_t channels = span->count, advance = LANES % channels;
	const struct span joined = {
		.out = span->out, .a = span->a, .count = channels * span->rows, .rows = 1
	};
	size_t channel = 0;

	/* A share's pixels may lie side by side too, but the arrays start over only for the whole.
	 */
	if (channels != params.reals.channels || span->out_stride != channels * sizeof(float) ||
	    span->a_stride != span->out_stride) {
		FOR_EACH_STEP(span, step, LANES,
			      reals_step(&step, &params, params.first_channel + step.at));
		return;
	}
	/* In place, a load would wait for the short store at the end of the pixel before. */
	FOR_EACH_STEP(&joined, step, LANES, ({
		reals_step(&step, &params, channel);
		channel += advance;
		channel -= channel >= channels ? channels : 0;
	}));
}

#endif
