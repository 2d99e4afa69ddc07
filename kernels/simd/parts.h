/* SPDX-License-Identifier: MIT */
/* Partial loads and stores without mask registers. Include simd.h, not this. */
#ifndef KERNELS_SIMD_PARTS_H
#define KERNELS_SIMD_PARTS_H

ALWAYS_INLINE vu8 u8_load_part(const void *from, size_t bytes)
{
	vu8 value = {};

	/* A vector that is put together in memory must wait for its pieces to reach the cache. */
	if (bytes == SIMD_BYTES)
		return u8_load(from);
	copy_short(&value, from, bytes);
	return value;
}

ALWAYS_INLINE void u8_store_part(void *to, vu8 value, size_t bytes)
{
	copy_short(to, &value, bytes);
}

ALWAYS_INLINE vi32 words_load_part(const void *from, size_t words)
{
#ifdef SIMD_X86
	const vi32 lanes = { 0, 1, 2, 3, 4, 5, 6, 7 };

	return (vi32)_mm256_maskload_epi32(from, (vint)(lanes < (int32_t)words));
#else
	return (vi32)u8_load_part(from, words * 4);
#endif
}

ALWAYS_INLINE void words_store_part(void *to, vi32 value, size_t words)
{
	u8_store_part(to, (vu8)value, words * 4);
}

#endif
