/* SPDX-License-Identifier: MIT */
/* The shuffles on AVX2 and AVX-512. Include simd/shuffle.h, not this. */
#ifndef KERNELS_SIMD_AVX_SHUFFLE_H
#define KERNELS_SIMD_AVX_SHUFFLE_H

ALWAYS_INLINE __m256i load_two_blocks(const uint8_t *from, size_t stride)
{
	return _mm256_loadu2_m128i((const void *)(from + stride), (const void *)from);
}

#if SIMD_BYTES == 64
ALWAYS_INLINE vu8 blocks_load(const uint8_t *from, size_t stride)
{
	__m512i value;

	if (__builtin_constant_p(stride) && !stride)
		return (vu8)_mm512_broadcast_i32x4(load_quarter(from));
	value = _mm512_castsi256_si512(load_two_blocks(from, stride));
	value = _mm512_inserti32x4(value, load_quarter(from + 2 * stride), 2);
	return (vu8)_mm512_inserti32x4(value, load_quarter(from + 3 * stride), 3);
}

ALWAYS_INLINE void blocks_store(uint8_t *to, size_t stride, vu8 value)
{
	_mm_storeu_si128((void *)to, _mm512_castsi512_si128((vint)value));
	_mm_storeu_si128((void *)(to + stride), _mm512_extracti32x4_epi32((vint)value, 1));
	_mm_storeu_si128((void *)(to + 2 * stride), _mm512_extracti32x4_epi32((vint)value, 2));
	_mm_storeu_si128((void *)(to + 3 * stride), _mm512_extracti32x4_epi32((vint)value, 3));
}
#else
ALWAYS_INLINE vu8 blocks_load(const uint8_t *from, size_t stride)
{
	return (vu8)load_two_blocks(from, stride);
}

ALWAYS_INLINE void blocks_store(uint8_t *to, size_t stride, vu8 value)
{
	_mm256_storeu2_m128i((void *)(to + stride), (void *)to, (vint)value);
}
#endif

ALWAYS_INLINE vu8 blocks_lookup(vu8 table, vu8 indices)
{
	return (vu8)AVX(shuffle_epi8)((vint)table, (vint)indices);
}

#define ZIP(bits)                                                 \
	(vu8)(upper ? AVX(unpackhi_epi##bits)((vint)a, (vint)b) : \
		      AVX(unpacklo_epi##bits)((vint)a, (vint)b))

ALWAYS_INLINE vu8 blocks_zip(vu8 a, vu8 b, size_t size, bool upper)
{
	return size == 1 ? ZIP(8) : size == 2 ? ZIP(16) : size == 4 ? ZIP(32) : ZIP(64);
}

#endif
