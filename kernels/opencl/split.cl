// SPDX-License-Identifier: MIT
/* Tensor cores read 11 bits of a float. For all its precision, the rest is multiplied as well. */
#if SPLITS_FLOATS
INLINE uint2 low_part(uint2 floats)
{
	return as_uint2(as_float2(floats) - as_float2(floats & 0xffffe000));
}

/* An infinity makes NaN of the small products. The large one will then decide alone. */
INLINE float without_nan(float small_products)
{
	return fmax(small_products, -FLT_MAX);
}

/* So many multiply_tile(). Tensor cores round sums towards zero, so they get only short ones. */
INLINE void multiply_split(PARAMETERS, float *sums, uint count, const uint2 *upper,
			   const uint2 *lower, const uint2 *w)
{
	float terms[4] = { 0 };

	UNROLL for (uint i = 0; i < count; i++) {
		multiply_tile(ARGUMENTS, terms, low_part(upper[i]), low_part(lower[i]), w[i]);
		multiply_tile(ARGUMENTS, terms, upper[i], lower[i], low_part(w[i]));
	}
	UNROLL for (uint i = 0; i < 4; i++)
		terms[i] = without_nan(terms[i]);
	UNROLL for (uint i = 0; i < count; i++)
		multiply_tile(ARGUMENTS, terms, upper[i], lower[i], w[i]);
	UNROLL for (uint i = 0; i < 4; i++)
		sums[i] += terms[i];
}
#endif
