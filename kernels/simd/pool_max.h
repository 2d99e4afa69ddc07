/* SPDX-License-Identifier: MIT */
/* The pooling kernels that find extremes. */
#ifndef KERNELS_SIMD_POOL_MAX_H
#define KERNELS_SIMD_POOL_MAX_H

#include <math.h>

#include "kernels/simd/elements.h"
#include "kernels/simd/pool.h"
#include "kernels/simd/shuffle.h"

/* A maximum needs no room to grow, so its elements stay packed. */
ALWAYS_INLINE vu8 max_lowest(enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_splat(-INFINITY);
	return type == NUMBER_INT16 ? (vu8)i16_splat(INT16_MIN) :
				      u8_splat((uint8_t)element_bias(type));
}

ALWAYS_INLINE vu8 i8_max(vu8 a, vu8 b)
{
#if defined(SIMD_X86)
	return (vu8)AVX(max_epi8)((vint)a, (vint)b);
#elif defined(SIMD_NEON)
	return (vu8)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
#else
	return u8_max(a ^ 0x80, b ^ 0x80) ^ 0x80;
#endif
}

ALWAYS_INLINE vu8 max_take(vu8 best, vu8 next, enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_max_number((vf32)next, (vf32)best);
	if (type == NUMBER_INT16)
		return (vu8)i16_max((vi16)best, (vi16)next);
	return type == NUMBER_INT8 ? i8_max(best, next) : u8_max(best, next);
}

ALWAYS_INLINE vu8 max_bound(int32_t whole, float real, enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_splat(real);
	if (type == NUMBER_INT16)
		return (vu8)i16_splat(whole);
	return u8_splat((uint8_t)(whole + element_bias(type)));
}

ALWAYS_INLINE vu8 max_finish(vu8 best, vu8 min, vu8 max, enum number_type type)
{
	if (type == NUMBER_FLOAT32)
		return (vu8)f32_clamp((vf32)best, (vf32)min, (vf32)max);
	if (type != NUMBER_INT16)
		return u8_min(u8_max(best ^ (uint8_t)element_bias(type), min), max) ^
		       (uint8_t)element_bias(type);
	return (vu8)i16_min(i16_max((vi16)best, (vi16)min), (vi16)max);
}

/* Of two windows at once, which share the loops' own instructions. */
ALWAYS_INLINE void max_windows(vu8 *best, const struct pool_rule *rule, const uint8_t *in,
			       size_t second, size_t rows, size_t columns, size_t bytes,
			       enum number_type type)
{
	best[0] = best[1] = max_lowest(type);
	for (size_t y = 0; y < rows; y++, in += rule->row_stride) {
		const uint8_t *tap = in;

		for (size_t x = 0; x < columns; x++, tap += rule->pixel_stride) {
			UNROLL
			for (size_t i = 0; i < 2; i++)
				best[i] = max_take(best[i],
						   bytes < SIMD_BYTES ?
							   u8_load_part(tap + i * second, bytes) :
							   u8_load(tap + i * second),
						   type);
		}
	}
}

/* The same for a few columns, which is a constant. */
ALWAYS_INLINE void max_narrow_windows(vu8 *best, const struct pool_rule *rule, const uint8_t *in,
				      size_t second, size_t rows, const size_t columns,
				      enum number_type type)
{
	best[0] = best[1] = max_lowest(type);
	for (size_t y = 0; y < rows; y++, in += rule->row_stride) {
		UNROLL
		for (size_t i = 0; i < 2 * columns; i++)
			best[i % 2] = max_take(
				best[i % 2],
				u8_load(in + i % 2 * second + i / 2 * rule->pixel_stride), type);
	}
}

ALWAYS_INLINE void max_span(const struct pool_rule rule, struct pool_span span, const size_t narrow,
			    enum number_type type)
{
	const size_t bytes = span.channels * element_size(type);
	const size_t reach = (span.rows - 1) * rule.row_stride +
			     (span.columns - 1) * rule.pixel_stride + SIMD_BYTES;
	/* The second window is then the next vector of channels, and not the next pixel. */
	const bool is_wide = bytes >= (size_t)4 * SIMD_BYTES;
	const size_t step = (size_t)SIMD_BYTES << is_wide;
	/* Up to here, what a store leaves past its pixel the next ones overwrite. */
	const uint8_t *spill_end =
		span.out +
		(SIMD_BYTES < 64 && bytes == rule.pixel_stride ? span.pixels * bytes : 0);
	const vu8 min = max_bound(rule.min, rule.real_min, type);
	const vu8 max = max_bound(rule.max, rule.real_max, type);

	for (size_t pixel = 0; pixel < span.pixels; pixel += is_wide ? 1 : 2) {
		const size_t has_second = pixel + 1 < span.pixels;
		const size_t second = is_wide ? SIMD_BYTES : has_second * rule.window_stride;
		const size_t second_out = is_wide ? SIMD_BYTES : has_second * rule.pixel_stride;
		const uint8_t *in = span.in + pixel * rule.window_stride;
		uint8_t *out = span.out + pixel * rule.pixel_stride;

		for (size_t next = 0; next < bytes; next += step) {
			const size_t at = bytes < SIMD_BYTES ? 0 : MIN(next, bytes - step);
			vu8 best[2];

			/* A whole vector is cheaper to load than a part, if the tensor has it. */
			if (bytes < SIMD_BYTES && (size_t)(span.in_end - in) < reach + second)
				max_windows(best, &rule, in, second, span.rows, span.columns, bytes,
					    type);
			else if (narrow)
				max_narrow_windows(best, &rule, in + at, second, span.rows, narrow,
						   type);
			else
				max_windows(best, &rule, in + at, second, span.rows, span.columns,
					    SIMD_BYTES, type);
			UNROLL
			for (size_t i = 0; i < 2; i++) {
				uint8_t *to = out + i * second_out + at;

				if (bytes < SIMD_BYTES && to + SIMD_BYTES > spill_end)
					u8_store_part(to, max_finish(best[i], min, max, type),
						      bytes);
				else
					u8_store(to, max_finish(best[i], min, max, type));
			}
		}
	}
}

static void pool_max(const struct pool_rule *rule, const struct pool_span *span)
{
	if (span->columns == 2) {
		SPECIALISE_BY_TYPE(rule->type, max_span(*rule, *span, 2, TYPE));
	} else if (span->columns == 3) {
		SPECIALISE_BY_TYPE(rule->type, max_span(*rule, *span, 3, TYPE));
	} else if (span->columns == 5) {
		SPECIALISE_BY_TYPE(rule->type, max_span(*rule, *span, 5, TYPE));
	} else {
		SPECIALISE_BY_TYPE(rule->type, max_span(*rule, *span, 0, TYPE));
	}
}

/* Leaves the largest of all elements first. */
ALWAYS_INLINE vu8 max_fold(vu8 best, enum number_type type)
{
#define LARGER(a, b) ((vu32)max_take((vu8)(a), (vu8)(b), type))
	vu32 words = (vu32)best;

	words = FOLD_STEP(LARGER, words, 8);
	words = FOLD_STEP(LARGER, words, 4);
	words = FOLD_STEP(LARGER, words, 2);
	words = FOLD_STEP(LARGER, words, 1);
	if (element_size(type) <= 2)
		words = LARGER(words, words >> 16);
	if (element_size(type) == 1)
		words = LARGER(words, words >> 8);
	return (vu8)words;
#undef LARGER
}

/* Each row has at least a vector. */
ALWAYS_INLINE void extremes_of_rows(const struct pool_rule rule, const struct pool_span span,
				    enum number_type type)
{
	const size_t size = element_size(type), last = span.columns * size - SIMD_BYTES;
	const vu8 min = max_bound(rule.min, rule.real_min, type);
	const vu8 max = max_bound(rule.max, rule.real_max, type);
	/* A minimum is the maximum of elements that are turned over, turned back. */
	const vu8 turn = (vu8)i32_splat(rule.result != POOL_MIN ? 0 :
					type == NUMBER_FLOAT32	? INT32_MIN :
								  -1);

	for (size_t i = 0; i < span.pixels; i++) {
		const uint8_t *in = span.in + i * rule.window_stride;
		vu8 best = max_take(max_lowest(type), u8_load(in + last) ^ turn, type);
		vu8 other = best;
		size_t at = 0;

		for (; at + SIMD_BYTES < last; at += 2 * SIMD_BYTES) {
			best = max_take(best, u8_load(in + at) ^ turn, type);
			other = max_take(other, u8_load(in + at + SIMD_BYTES) ^ turn, type);
		}
		if (at < last)
			best = max_take(best, u8_load(in + at) ^ turn, type);
		best = max_finish(max_fold(max_take(best, other, type), type), min, max, type) ^
		       turn;
		memcpy(span.out + i * rule.pixel_stride, &best, size);
	}
}

static void pool_extreme_rows(const struct pool_rule *rule, const struct pool_span *span)
{
	SPECIALISE_BY_TYPE(rule->type, extremes_of_rows(*rule, *span, TYPE));
}

#endif
