// SPDX-License-Identifier: MIT
/*
 * With VNNI, dot products of four bytes. AVX2's product of bytes saturates on 8-bit weights, so
 * those meet 16-bit rows. Narrower ones cannot saturate it, and a chunk's sum fits 16 bits.
 */
#include "kernels/qgemm/layout.h"

#define ISA SIMD_LEVEL
#define MIN_ROWS 0
#define RATE ((SIMD_LEVEL == ISA_AVX2 ? 2 : 4) * LANES * DOTS_PER_CYCLE)

#if SIMD_BYTES == 64
#define ROWS 6
#define VECTORS 4
#define LAYOUT qgemm_layout_avx512
#else
#define ROWS (SIMD_LEVEL == ISA_AVX2 ? 5 : 6)
#define VECTORS 2
#define LAYOUT qgemm_layout_avx2
#endif

ALWAYS_INLINE size_t input_bytes(const enum format format)
{
	return SIMD_LEVEL == ISA_AVX2 && format_bits(format) == 8 ? 2 : 1;
}

ALWAYS_INLINE bool sums_16_bits(const enum format format)
{
	return SIMD_LEVEL == ISA_AVX2 && format_bits(format) < 8;
}

ALWAYS_INLINE vi32 step_weights(vu32 words, const size_t step, const enum format format)
{
	const size_t bits = format_bits(format);

	if (input_bytes(format) == 2)
		return (vi32)(step ? (vu16)words >> 8 : (vu16)words & 0xff);
	return (vi32)(words >> step * bits & ((1u << bits) - 1) * 0x01010101u);
}

ALWAYS_INLINE vi32 step_multiply(vi32 sum, vi32 weights, const char *in, const size_t lane,
				 const enum format format)
{
	const vi32 word = word_splat(in + 4 * lane);
#ifdef SIMD_VNNI
	return i32_dot_u8(sum, weights, word);
#else
	vi32 products;

	if (!sums_16_bits(format))
		return i32_dot_i16(sum, weights, word);
	__asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
		: "+x"(sum), "=&x"(products)
		: "x"(weights), "x"(word));
	return sum;
#endif
}

/* Each from a load, which leaves the vector pipes free, and a copy of a register may not. */
ALWAYS_INLINE vi32 sum_start(const int32_t *start, const enum format format)
{
	vi32 sum = {};

	if (!sums_16_bits(format))
		__asm__ volatile("vpbroadcastd %1, %0" : "=v"(sum) : "m"(*start));
	return sum;
}

ALWAYS_INLINE vf32 sum_end(vi32 sum, const int32_t *start, const enum format format)
{
	sum = opaque(sum);
	if (sums_16_bits(format))
		sum = (vi32)AVX(madd_epi16)((vint)sum, AVX(set1_epi16)(1)) + *start;
	return __builtin_convertvector(sum, vf32);
}

#include "kernels/qgemm/dynamic.h"
