/* SPDX-License-Identifier: MIT */
/* Weights whose zero point is not 0 owe each sum that offset times the sum of the pixel's inputs.
 */
#ifndef KERNELS_X86_PIXEL_STARTS_H
#define KERNELS_X86_PIXEL_STARTS_H

#include "kernels/conv.h"
#include "kernels/simd/simd.h"

/* The totals of four vectors. */
ALWAYS_INLINE __m128i totals(const vi32 *sums)
{
	vint a = (vint)sums[0], b = (vint)sums[1], c = (vint)sums[2], d = (vint)sums[3];
	vint ab = AVX(add_epi32)(AVX(unpacklo_epi32)(a, b), AVX(unpackhi_epi32)(a, b));
	vint cd = AVX(add_epi32)(AVX(unpacklo_epi32)(c, d), AVX(unpackhi_epi32)(c, d));
	vint all = AVX(add_epi32)(AVX(unpacklo_epi64)(ab, cd), AVX(unpackhi_epi64)(ab, cd));
#if SIMD_BYTES == 64
	__m256i two =
		_mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));
#else
	__m256i two = all;
#endif

	return _mm_add_epi32(_mm256_castsi256_si128(two), _mm256_extracti128_si256(two, 1));
}

static void sum_pixels(const struct conv_layer *layer, const struct conv_call *call)
{
	const size_t whole = ROUND_DOWN(layer->shape.depth - 1, SIMD_BYTES);
	const size_t rest = layer->shape.depth - whole, words = DIV_ROUND_UP(rest, 4);
	const size_t pixels = call->pixels, segments = layer->shape.segments;
	const vu8 ones = u8_splat(1);
	const vi32 last_ones = (vi32)u8_load_part(&ones, rest);
	const __m128i factor = _mm_set1_epi32(-layer->weight_offset);

	for (size_t pixel = 0; pixel < pixels; pixel += 4) {
		const char *in[4];
		vi32 sums[4] = {};

		UNROLL
		for (size_t r = 0; r < 4; r++)
			in[r] = call->in + call->in_offsets[MIN(pixel + r, pixels - 1)];
		for (size_t segment = 0; segment < segments; segment++) {
			size_t at = layer->segment_offsets[segment], end = at + whole;

			for (; at < end; at += SIMD_BYTES) {
				UNROLL
				for (size_t r = 0; r < 4; r++)
					sums[r] = i32_dot_u8(sums[r], i32_load(in[r] + at),
							     (vi32)ones);
			}
			UNROLL
			for (size_t r = 0; r < 4; r++)
				sums[r] = i32_dot_u8(sums[r], words_load_part(in[r] + at, words),
						     last_ones);
		}
		_mm_storeu_si128((__m128i *)(call->scratch + pixel),
				 _mm_mullo_epi32(totals(sums), factor));
	}
}

/* For each pixel of the call; NULL if they owe nothing. */
ALWAYS_INLINE const int32_t *find_pixel_starts(const struct conv_layer *layer,
					       const struct conv_call *call)
{
	if (!layer->weight_offset)
		return NULL;
	sum_pixels(layer, call);
	return call->scratch;
}

#endif
