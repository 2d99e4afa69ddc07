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
	/* Bit n of the float 2^(23 - n) counts ones, which spares a conversion and most shifts. */
	uint place = shift % 16, power = (127 + 23 - place) << 23;

	return as_float(mask_into(word >> (shift - place), ((1 << BITS) - 1) << place, power)) -
	       (as_float(power) + (1 << (BITS - 1)));
#endif
}

/* Padding past the row's end is in its last block. */
INLINE uint block_of(PARAMETERS, uint element)
{
	return BLOCKS == 1 ? 0 : min(element / BLOCK_LENGTH, (uint)BLOCKS - 1);
}
