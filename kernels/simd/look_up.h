/* SPDX-License-Identifier: MIT */
/* A vector of bytes through a 256-entry table. */
#ifndef KERNELS_SIMD_LOOK_UP_H
#define KERNELS_SIMD_LOOK_UP_H

#include "kernels/simd/simd.h"

struct table {
	vu8 parts[256 / SIMD_BYTES];
};

ALWAYS_INLINE void table_init(struct table *table, const uint8_t *entries)
{
	memcpy(table, entries, sizeof(*table));
#if SIMD_BYTES == 32
	for (size_t at = 0; at < sizeof(*table); at += 16)
		if (at % 128)
			((vhalf *)table)[at / 16] ^= load_half(entries + at - 16);
#endif
}

#ifdef SIMD_MASKS
/* The table's 16-bit word that holds entry index >> 8, for each 16-bit index. */
ALWAYS_INLINE vu16 table_words(const struct table *table, vu16 index)
{
	const vint *parts = (const vint *)table->parts;
	vint word = (vint)(index >> 9);

	return (vu16)_mm512_mask_blend_epi16(_mm512_movepi16_mask((vint)index),
					     _mm512_permutex2var_epi16(parts[0], word, parts[1]),
					     _mm512_permutex2var_epi16(parts[2], word, parts[3]));
}

ALWAYS_INLINE vu8 table_look_up(const struct table *table, vu8 index)
{
	const __mmask64 odd_bytes = 0xaaaaaaaaaaaaaaaa;
	vu16 even = table_words(table, (vu16)index << 8), odd = table_words(table, (vu16)index);
	vint lows = _mm512_mask_blend_epi8(odd_bytes, (vint)even, (vint)(odd << 8));
	vint highs = _mm512_mask_blend_epi8(odd_bytes, (vint)(even >> 8), (vint)odd);

	return (vu8)_mm512_mask_blend_epi8(_mm512_test_epi8_mask((vint)index, (vint)u8_splat(1)),
					   lows, highs);
}
#elif defined(SIMD_X86)
/*
 * Sixteen entries at a time, in each half of the table. An index meets its own block and all before
 * it, and is negative, for a zero, at the rest. So each block is held XORed with the one before.
 */
ALWAYS_INLINE vu8 table_look_up(const struct table *table, vu8 index)
{
	vu8 rest = index & 127;
	vint halves[2] = {};

	UNROLL
	for (size_t i = 0; i < 8; i++, rest -= 16) {
		UNROLL
		for (size_t half = 0; half < 2; half++)
			halves[half] ^= _mm256_shuffle_epi8(
				_mm256_broadcastsi128_si256(
					load_half((const char *)table + half * 128 + i * 16)),
				(vint)rest);
		/* Or GCC keeps a constant for each block, and spills them. */
		__asm__("" : "+x"(rest), "+x"(halves[0]), "+x"(halves[1]));
	}
	return (vu8)_mm256_blendv_epi8(halves[0], halves[1], (vint)index);
}
#elif defined(SIMD_PORTABLE)
ALWAYS_INLINE vu8 table_look_up(const struct table *table, vu8 index)
{
	return LANEWISE(vu8, ((const uint8_t *)table)[index[i]]);
}
#else
ALWAYS_INLINE vu8 table_look_up(const struct table *table, vu8 index)
{
	vu8 result = {};

	UNROLL
	for (size_t i = 0; i < 4; i++, index -= 64)
		result = vqtbx4q_u8(result, vld1q_u8_x4((const uint8_t *)table + i * 64), index);
	return result;
}
#endif

#endif
