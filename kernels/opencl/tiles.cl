// SPDX-License-Identifier: MIT
/*
 * Products on NVIDIA's tensor cores, of bytes, halves, or floats that are rounded or split. A tile
 * is the 16 rows by 8 columns of one mma.sync, and a warp keeps ROW_TILES by COLUMN_TILES of them.
 *
 * The terms of a sum may come in any order, so each thread reads 16 neighbouring bytes of a row, and
 * a quad a step of 64. The weights' columns are shuffled so that a thread ends up with COLUMNS
 * neighbouring ones.
 */
#define WARP 32
#define BUNDLE (COLUMNS / 2) /* of column tiles */
/* The last tile is multiplied by ones: a zero point of the weights needs the sum of each row. */
#define TILES (COLUMN_TILES + HAS_WEIGHT_ZERO)

/* What one instruction takes of a chunk. */
#if IS_FLOAT && !IS_HALF && !SPLITS_FLOATS
#define PARTS 1

INLINE uint2 part_of(uint4 chunk, uint part)
{
	return (uint2)(two_halves(chunk.lo), two_halves(chunk.hi));
}
#else
#define PARTS 2

INLINE uint2 part_of(uint4 chunk, uint part)
{
	return part ? chunk.hi : chunk.lo;
}
#endif

#if SPLITS_FLOATS
/* Tensor cores read 11 bits of a float, so what they leave out is multiplied as well. */
INLINE uint2 low_part(uint2 floats)
{
	return as_uint2(as_float2(floats) - as_float2(floats & 0xffffe000));
}

/* An infinity makes NaN of the small products. The large one will then decide alone. */
INLINE float without_nan(float small_products)
{
	return fmax(small_products, -FLT_MAX);
}

/* Tensor cores round sums towards zero, so they are given only short ones. */
INLINE void multiply_chunks(PARAMETERS, float *sums, uint4 upper, uint4 lower, uint4 weights_chunk)
{
	float terms[4] = { 0 };

	UNROLL for (uint part = 0; part < PARTS; part++) {
		uint2 u = part_of(upper, part), l = part_of(lower, part);
		uint2 w = part_of(weights_chunk, part);

		multiply_tile(ARGUMENTS, terms, low_part(u), low_part(l), w);
		multiply_tile(ARGUMENTS, terms, u, l, low_part(w));
	}
	UNROLL for (uint i = 0; i < 4; i++)
		terms[i] = without_nan(terms[i]);
	UNROLL for (uint part = 0; part < PARTS; part++)
		multiply_tile(ARGUMENTS, terms, part_of(upper, part), part_of(lower, part),
			      part_of(weights_chunk, part));
	UNROLL for (uint i = 0; i < 4; i++)
		sums[i] += terms[i];
}
#endif
