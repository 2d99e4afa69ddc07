// SPDX-License-Identifier: MIT
/*
 * Weights of a float layer in their stored width of BITS. Integers count from the middle of their
 * range, and BLOCK_LENGTH neighbours along the depth share a scale.
 */

/* Before its scale. The number must be known when compiling. */
INLINE float weight_at(const uint *words, uint number)
{
	uint word = words[number * BITS / 32], shift = number * BITS % 32;

#if BITS == 32
	return as_float(word);
#elif BITS == 16
	return from_half(word >> shift);
#else
	/* The low bits of 2^23 count ones, which spares a slow conversion. */
	return as_float(0x4b000000 | (word >> shift & ((1 << BITS) - 1))) -
	       (0x1p23f + (1 << (BITS - 1)));
#endif
}

/* Padding past the row's end is in its last block. */
INLINE uint block_of(PARAMETERS, uint element)
{
	return BLOCKS == 1 ? 0 : min(element / BLOCK_LENGTH, (uint)BLOCKS - 1);
}
