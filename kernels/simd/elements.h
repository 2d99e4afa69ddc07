/* SPDX-License-Identifier: MIT */
/* Elements of any type of up to 32 bits, one in each lane. */
#ifndef KERNELS_SIMD_ELEMENTS_H
#define KERNELS_SIMD_ELEMENTS_H

#include "kernels/half.h"
#include "kernels/ref/number.h"
#include "kernels/simd/simd.h"

/*
 * i16_min, i16_max, f32_sqrt, i32_gather, i16_add_saturating
 * f32_max_number          the larger, where only the first may be NaN and is then passed over
 * i16_doubling_high_mul   a * b / 2^15 with halves rounded up, where not both are INT16_MIN
 */
#if SIMD_BYTES > 16
#include "kernels/simd/avx_elements.h"
#elif !defined(SIMD_PORTABLE)
#include "kernels/simd/neon_elements.h"
#else
MIN_AND_MAX(i16, vi16)

ALWAYS_INLINE vf32 f32_max_number(vf32 value, vf32 number)
{
	return f32_max(value, number);
}

ALWAYS_INLINE vf32 f32_sqrt(vf32 value)
{
	return LANEWISE(vf32, __builtin_sqrtf(value[i]));
}

ALWAYS_INLINE vi32 i32_gather(const int32_t *table, vi32 indices)
{
	return LANEWISE(vi32, table[indices[i]]);
}

static __attribute__((noinline, unused)) vi16 i16_doubling_high_mul(vi16 a, vi16 b)
{
	return LANEWISE(vi16, (a[i] * b[i] + (1 << 14)) >> 15);
}

ALWAYS_INLINE vi16 i16_add_saturating(vi16 a, vi16 b)
{
	vi16 sum = (vi16)((vu16)a + (vu16)b);

	return CHOOSE(vi16, ((a ^ sum) & (b ^ sum)) < 0, (a >> 15) ^ INT16_MAX, sum);
}
#endif

ALWAYS_INLINE vi16 i16_splat(int32_t value)
{
	return (int16_t)value - (vi16){};
}

ALWAYS_INLINE size_t element_size(enum number_type type)
{
	return type == NUMBER_UINT8 || type == NUMBER_INT8 ? 1 : type == NUMBER_INT16 ? 2 : 4;
}

/* What lanes hold above the elements' values: int8 is moved up to the range of uint8. */
ALWAYS_INLINE int32_t element_bias(enum number_type type)
{
	return type == NUMBER_INT8 ? 128 : 0;
}

/* A float comes as its bits. */
ALWAYS_INLINE vi32 elements_load(const void *from, enum number_type type)
{
	if (element_size(type) == 1)
		return i32_load_u8(from) ^ element_bias(type);
	return type == NUMBER_INT16 ? i32_load_i16(from) : i32_load(from);
}

/* The first count lanes, up to all. */
ALWAYS_INLINE vi32 elements_load_part(const void *from, enum number_type type, size_t count)
{
	vu8 part;

	if (count >= LANES)
		return elements_load(from, type);
	part = u8_load_part(from, count * element_size(type));
	return elements_load(&part, type);
}

/* As many lanes as there are elements before the tensor's end, which is nearly always all. */
ALWAYS_INLINE vi32 elements_load_before(const uint8_t *from, enum number_type type,
					const uint8_t *end)
{
	if (__builtin_expect((size_t)(end - from) >= LANES * element_size(type), 1))
		return elements_load(from, type);
	return elements_load_part(from, type, (size_t)(end - from) / element_size(type));
}

/* Stores the first count lanes, up to all, saturated. */
ALWAYS_INLINE void elements_store(void *to, enum number_type type, vi32 value, size_t count)
{
	vu8 packed = (vu8)value;

	if (element_size(type) == 1)
		packed = u8_narrow(value, value, value, value) ^ (uint8_t)element_bias(type);
	else if (type == NUMBER_INT16)
		packed = (vu8)i16_narrow(value, value);
	if (count >= LANES)
		memcpy(to, &packed, LANES * element_size(type));
	else
		u8_store_part(to, packed, count * element_size(type));
}

/* These take the first count lanes, up to all. The others load as zero. */
ALWAYS_INLINE vf32 f32_load_part(const float *from, size_t count)
{
	return count >= LANES ? f32_load(from) : (vf32)words_load_part(from, count);
}

ALWAYS_INLINE void f32_store_part(float *to, vf32 value, size_t count)
{
	if (count >= LANES)
		f32_store(to, value);
	else
		words_store_part(to, (vi32)value, count);
}

ALWAYS_INLINE vf32 f32_load_strided(const float *from, size_t stride, size_t count)
{
	float lanes[LANES];

	if (stride == 1)
		return f32_load_part(from, count);
	for (size_t i = 0; i < LANES; i++)
		lanes[i] = i < count ? from[i * stride] : 0;
	return f32_load(lanes);
}

ALWAYS_INLINE void f32_store_strided(float *to, size_t stride, vf32 value, size_t count)
{
	if (stride == 1)
		f32_store_part(to, value, count);
	for (size_t i = 0; stride != 1 && i < MIN(count, LANES); i++)
		to[i * stride] = value[i];
}

ALWAYS_INLINE vf32 load_halves(const char *from)
{
	vf32 values;

#if defined(SIMD_X86)
	__asm__("vcvtph2ps %1, %0" : "=v"(values) : "m"(*(const char(*)[SIMD_BYTES / 2]) from));
#elif defined(SIMD_NEON)
	values = vcvt_f32_f16((float16x4_t)vld1_u8((const uint8_t *)from));
#else
	uint16_t halves[LANES];

	memcpy(halves, from, sizeof(halves));
	values = LANEWISE(vf32, half_to_float(halves[i]));
#endif
	return values;
}

/* As half_from_float() does, so a NaN keeps only its sign. */
ALWAYS_INLINE void store_halves(char *to, vf32 values)
{
	values = (vf32)i32_select(values == values, (vi32)values,
				  ((vi32)values & INT32_MIN) | 0x7fc00000);
#if defined(SIMD_X86)
	__asm__("vcvtps2ph $0, %1, %0" : "=m"(*(char(*)[SIMD_BYTES / 2]) to) : "v"(values));
#elif defined(SIMD_NEON)
	vst1_u8((uint8_t *)to, (uint8x8_t)vcvt_f16_f32(values));
#else
	for (size_t i = 0; i < LANES; i++)
		memcpy(to + i * sizeof(uint16_t), &(uint16_t){ half_from_float(values[i]) },
		       sizeof(uint16_t));
#endif
}

/* Keeps GCC from loading a value again for each instruction that uses it. */
ALWAYS_INLINE vf32 f32_in_register(vf32 value)
{
#ifdef SIMD_X86
	__asm__("" : "+v"(value));
#endif
	return value;
}

ALWAYS_INLINE vf32 f32_from_i32(vi32 value)
{
	return __builtin_convertvector(value, vf32);
}

/* Rounds towards zero. */
ALWAYS_INLINE vi32 i32_from_f32(vf32 value)
{
	return __builtin_convertvector(value, vi32);
}

ALWAYS_INLINE vf32 f32_select(vi32 mask, vf32 yes, vf32 no)
{
	return (vf32)i32_select(mask, (vi32)yes, (vi32)no);
}

/* Runs the call, which names the constant TYPE, for the float, 8-bit or 16-bit type that is given.
 */
#define CASE_OF_TYPE(constant, ...)                     \
	case constant: {                                \
		const enum number_type TYPE = constant; \
		__VA_ARGS__;                            \
		break;                                  \
	}
#define SPECIALISE_BY_INTEGER(type, ...)                \
	switch (type) {                                 \
		CASE_OF_TYPE(NUMBER_UINT8, __VA_ARGS__) \
		CASE_OF_TYPE(NUMBER_INT8, __VA_ARGS__)  \
	default:                                        \
		CASE_OF_TYPE(NUMBER_INT16, __VA_ARGS__) \
	}
#define SPECIALISE_BY_TYPE(type, ...)                     \
	switch (type) {                                   \
		CASE_OF_TYPE(NUMBER_FLOAT32, __VA_ARGS__) \
	default:                                          \
		SPECIALISE_BY_INTEGER(type, __VA_ARGS__)  \
	}

#endif
