/* SPDX-License-Identifier: MIT */
/* Vectors of the instruction set being compiled for. C's operators work on them. */
#ifndef KERNELS_SIMD_SIMD_H
#define KERNELS_SIMD_SIMD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/fixed_point.h"
#include "kernels/isa.h"
#include "kernels/macros.h"

#define SIMD_PASTE(name, isa) name##_##isa
#define SIMD_SUFFIXED(name, isa) SIMD_PASTE(name, isa)
#define SIMD_SYMBOL(name) SIMD_SUFFIXED(name, SIMD_ISA)
#define SIMD_QUOTE(text) #text
#define SIMD_STRING(text) SIMD_QUOTE(text)
/* A kernel's name, as the plan shows it: "f32_gemm_avx2". */
#define SIMD_NAME(name) name "_" SIMD_STRING(SIMD_ISA)

#if defined(SIMD_PORTABLE) || defined(__aarch64__)
#define SIMD_BYTES 16
#elif defined(__AVX512BW__) /* NPU_AVXVNNI_AS_EVEX enables AVX-512 F for narrow vectors */
#define SIMD_BYTES 64
#else
#define SIMD_BYTES 32
#endif

/* About how many vector multiply-adds a core starts in a cycle, for cost estimates. */
#if defined(SIMD_PORTABLE)
#define MULTIPLIES_PER_CYCLE 0.25
#else
#define MULTIPLIES_PER_CYCLE (SIMD_BYTES == 64 ? 1.25 : 2)
#endif

/* The same for integers. Without VNNI, each takes a second instruction. */
#if SIMD_BYTES == 32 && !defined(SIMD_VNNI)
#define DOTS_PER_CYCLE 1.5
#else
#define DOTS_PER_CYCLE MULTIPLIES_PER_CYCLE
#endif

/* 32-bit elements in a vector. */
#define LANES ((size_t)SIMD_BYTES / 4)

typedef float vf32 __attribute__((vector_size(SIMD_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(SIMD_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(SIMD_BYTES)));
typedef int16_t vi16 __attribute__((vector_size(SIMD_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(SIMD_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(SIMD_BYTES)));

/* No load or store needs alignment. */
ALWAYS_INLINE vu8 u8_load(const void *from)
{
	vu8 value;

	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): callers pass real rows */
	memcpy(&value, from, sizeof(value));
	return value;
}

ALWAYS_INLINE void u8_store(void *to, vu8 value)
{
	memcpy(to, &value, sizeof(value));
}

/* Copies from one to two pieces' worth of bytes. */
ALWAYS_INLINE void copy_ends(void *to, const void *from, size_t bytes, const size_t piece)
{
	memcpy(to, from, piece);
	memcpy((char *)to + bytes - piece, (const char *)from + bytes - piece, piece);
}

/*
 * memcpy() of at most a vector, without a call that would spill every register. Not a loop over the
 * sizes, of which GCC makes one copy of variable length.
 */
ALWAYS_INLINE void copy_short(void *to, const void *from, size_t bytes)
{
	if (SIMD_BYTES > 32 && bytes >= 32)
		copy_ends(to, from, bytes, 32);
	else if (SIMD_BYTES > 16 && bytes >= 16)
		copy_ends(to, from, bytes, 16);
	else if (bytes >= 8)
		copy_ends(to, from, bytes, 8);
	else if (bytes >= 4)
		copy_ends(to, from, bytes, 4);
	else if (bytes >= 2)
		copy_ends(to, from, bytes, 2);
	else if (bytes)
		memcpy(to, from, 1);
}

/*
 * Each of these headers gives:
 *   u8_load_part, u8_store_part    the first bytes of a vector, up to all; the rest loads as zero
 *   words_load_part, _store_part   the same in 32-bit elements
 *   f32_fma                        a * b + c, fused or not
 *   f32_min, f32_max               the second operand, or NaN, where either is NaN
 *   i32_min, i32_max, u8_min, u8_max
 *   i32_load_u8, i32_load_i16      LANES elements, widened
 *   i16_load_u8                    2 * LANES elements, widened
 *   i16_narrow, u8_narrow          two or four vectors in order, saturated
 *   u32_mul_high                   a * b >> 32
 *   i32_doubling_high_mul          rounding_doubling_high_mul(), where b is not negative
 *   i32_dot_i16                    sum + the dot product of each lane's two int16
 */
#if defined(SIMD_PORTABLE)
#include "kernels/simd/portable.h"
#elif defined(__aarch64__)
#include "kernels/simd/neon.h"
#else
#include "kernels/simd/avx.h"
#endif

ALWAYS_INLINE vf32 f32_load(const void *from)
{
	return (vf32)u8_load(from);
}

ALWAYS_INLINE void f32_store(void *to, vf32 value)
{
	u8_store(to, (vu8)value);
}

ALWAYS_INLINE vi32 i32_load(const void *from)
{
	return (vi32)u8_load(from);
}

ALWAYS_INLINE void i32_store(void *to, vi32 value)
{
	u8_store(to, (vu8)value);
}

ALWAYS_INLINE vf32 f32_splat(float value)
{
	return value - (vf32){};
}

ALWAYS_INLINE vi32 i32_splat(int32_t value)
{
	return value - (vi32){};
}

ALWAYS_INLINE vu8 u8_splat(uint8_t value)
{
	return value - (vu8){};
}

/* The 32 bits at an address, in every lane. */
ALWAYS_INLINE vi32 word_splat(const void *from)
{
	int32_t word;

	memcpy(&word, from, sizeof(word));
	return i32_splat(word);
}

/* u8_store_part() for a count that is at most, and usually is, the constant usual. */
ALWAYS_INLINE void store_first(void *to, vu8 value, size_t bytes, const size_t usual)
{
#ifdef SIMD_MASKS
	/* A store that is wider than it need be may cross a cache line. */
	if (usual <= 16)
		_mm_mask_storeu_epi8(to, (__mmask16)first_bits(bytes),
				     _mm512_castsi512_si128((vint)value));
	else if (usual <= 32)
		_mm256_mask_storeu_epi8(to, (__mmask32)first_bits(bytes),
					_mm512_castsi512_si256((vint)value));
	else
		u8_store_part(to, value, bytes);
#else
	if (__builtin_expect(bytes == usual, 1))
		memcpy(to, &value, usual);
	else
		u8_store_part(to, value, bytes);
#endif
}

/*
 * Hides where a value came from. Around a loop, it keeps GCC from carrying a sum through it twice,
 * once for each vector type that the code beside the loop sees it as.
 */
ALWAYS_INLINE vi32 opaque(vi32 value)
{
#ifdef SIMD_X86
	__asm__ volatile("" : "+v"(value));
#endif
	return value;
}

/* f32_fma() for the templates that hold every type as words, with no casts for GCC to trip on. */
ALWAYS_INLINE vi32 words_fma(vi32 sum, vi32 a, vi32 b)
{
#ifdef SIMD_X86
	__asm__("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
	return sum;
#else
	return (vi32)f32_fma((vf32)a, (vf32)b, (vf32)sum);
#endif
}

/* Halves round to even. The result must fit, or be so negative that it saturates. */
ALWAYS_INLINE vi32 i32_nearest(vf32 values)
{
#if defined(SIMD_X86)
	return (vi32)AVX(cvtps_epi32)(values);
#elif defined(SIMD_NEON)
	return vcvtnq_s32_f32(values);
#else
	return LANEWISE(vi32, __builtin_rintf(MAX(values[i], -0x1p31f)));
#endif
}

/* The same for steps of a narrow type, which may be of any size but not NaN. */
ALWAYS_INLINE vi32 i32_nearest_steps(vf32 values)
{
	return i32_nearest(f32_min(values, f32_splat(0x1p30f)));
}

/* scale_in_float() in each lane. */
ALWAYS_INLINE vi32 i32_scale_in_float(vi32 x, vf32 factor)
{
	return i32_nearest_steps(__builtin_convertvector(x, vf32) * factor);
}

/* Keeps NaN, as TFLite's clamp does. */
ALWAYS_INLINE vf32 f32_clamp(vf32 value, vf32 min, vf32 max)
{
	return f32_min(max, f32_max(min, value));
}

/* Lane by lane, mask ? yes : no, where the mask comes from a comparison. */
ALWAYS_INLINE vi32 i32_select(vi32 mask, vi32 yes, vi32 no)
{
	return (mask & yes) | (~mask & no);
}

/* What is below zero, or with leaks_zero not above it, is multiplied by the slope. */
ALWAYS_INLINE vf32 f32_leak(vf32 x, vf32 slope, const bool leaks_zero)
{
#ifdef SIMD_MASKS
	return _mm512_mask_mul_ps(x,
				  leaks_zero ? _mm512_cmp_ps_mask(x, (vf32){}, _CMP_NGT_UQ) :
					       _mm512_cmp_ps_mask(x, (vf32){}, _CMP_NGE_UQ),
				  x, slope);
#elif defined(SIMD_X86)
	return _mm256_blendv_ps(x * slope, x, (vf32)(leaks_zero ? x > 0 : x >= 0));
#else
	return (vf32)i32_select(leaks_zero ? x > 0 : x >= 0, (vi32)x, (vi32)(x * slope));
#endif
}

/* What a left shift would take past 2^30 is held there, which still saturates 16 bits. */
ALWAYS_INLINE vi32 i32_hold_for_shift(vi32 x, vi32 left)
{
	const vi32 limit = i32_select(left == 0, i32_splat(INT32_MAX), i32_splat(1 << 30) >> left);

	return i32_min(i32_max(x, (left == 0) - limit), limit);
}

/* scale_int32() in each lane, with the shift split into its two directions. The left one fits. */
ALWAYS_INLINE vi32 i32_scale(vi32 x, vi32 value, vi32 left, vi32 right)
{
	vi32 high = i32_doubling_high_mul((vi32)((vu32)x << (vu32)left), value);
#ifdef SIMD_NEON
	/* The shift rounds halves up, so a negative value first loses 1, if there is a shift. */
	return vrshlq_s32(vsraq_n_s32(high, high & -right, 31), -right);
#else
	vi32 mask = (vi32)(((vu32)i32_splat(1) << (vu32)right) - 1);

	return (high >> right) - ((high & mask) > (mask >> 1) - (high >> 31));
#endif
}

/* For results of up to 16 bits. */
ALWAYS_INLINE vi32 i32_scale_by(vi32 x, struct multiplier by)
{
	const vi32 left = i32_splat(MAX(by.shift, 0));

	if (__builtin_expect(by.shift > 0, 0))
		x = i32_hold_for_shift(x, left);
	return i32_scale(x, i32_splat(by.value), left, i32_splat(MAX(-by.shift, 0)));
}

#endif
