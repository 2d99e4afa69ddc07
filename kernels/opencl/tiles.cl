// SPDX-License-Identifier: MIT
/*
 * Products on NVIDIA's tensor cores, of bytes, halves, or floats that are rounded or split. A tile
 * is the 16 rows by 8 columns of one mma.sync, and a warp keeps ROW_TILES by COLUMN_TILES of them.
 *
 * The terms of a sum may come in any order, so each thread reads 16 neighbouring bytes of a row. The
 * weights are [column tile][step of 64 bytes][thread], and their columns are shuffled so that a
 * thread ends up with COLUMNS neighbouring ones.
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
INLINE float2 high_part(uint2 floats)
{
	return as_float2(floats & 0xffffe000);
}

/* An infinity has none. */
INLINE uint2 rest_of_input(uint2 floats)
{
	float2 rest = as_float2(floats) - high_part(floats);

	return select((uint2)0, as_uint2(rest), rest == rest);
}

/* It is never zero unless the weight is, so an infinite input stays that and gives no NaN. */
INLINE uint2 rest_of_weight(uint2 floats)
{
	return as_uint2(fma(high_part(floats), (float2)(0x1p-24f - 1), as_float2(floats)));
}

/* Tensor cores round sums towards zero, so they are given only short ones. */
INLINE void multiply_chunks(PARAMETERS, float *sums, uint4 upper, uint4 lower, uint4 weights_chunk)
{
	float terms[4] = { 0 };

	UNROLL for (uint part = 0; part < PARTS; part++) {
		uint2 u = part_of(upper, part), l = part_of(lower, part);
		uint2 w = part_of(weights_chunk, part);

		multiply_tile(ARGUMENTS, terms, rest_of_input(u), rest_of_input(l), w);
		multiply_tile(ARGUMENTS, terms, u, l, rest_of_weight(w));
		multiply_tile(ARGUMENTS, terms, u, l, w);
	}
	UNROLL for (uint i = 0; i < 4; i++)
		sums[i] += terms[i];
}
#endif

/* A thread's weights for one step, as they are stored. */
#ifdef BITS
typedef struct bundle fetched_t;

INLINE fetched_t fetch_weights(PARAMETERS, uint step, uint first_tile)
{
	uint thread = ITEM_IN_GROUP % WARP;

	return load_bundle(ARGUMENTS,
			   (first_tile / COLUMN_TILES * STEPS * SLICES + step) * WARP + thread,
			   step * 4 + thread % 4, first_tile * 8 + thread / 4 * COLUMN_TILES);
}
#else
typedef struct {
	uint4 chunks[COLUMN_TILES];
} fetched_t;

INLINE fetched_t fetch_weights(PARAMETERS, uint step, uint first_tile)
{
	uint first = (first_tile * STEPS * SLICES + step) * WARP + ITEM_IN_GROUP % WARP;
	fetched_t fetched;

	UNROLL for (uint n = 0; n < COLUMN_TILES; n++)
		fetched.chunks[n] = (weights + first)[n * STEPS * SLICES * WARP];
	return fetched;
}
#endif

INLINE void multiply_step(PARAMETERS, const uint4 *x, fetched_t fetched,
			  value_t sums[ROW_TILES][TILES][4])
{
	uint4 w[TILES];

	w[TILES - 1] = BYTE_ONES;
	UNROLL for (uint n = 0; n < COLUMN_TILES; n++)
#ifdef BITS
		w[n] = widen(&fetched, n);
#else
		w[n] = fetched.chunks[n];
#endif
#if SPLITS_FLOATS
	UNROLL for (uint m = 0; m < ROW_TILES; m++)
		UNROLL for (uint n = 0; n < TILES; n++)
			multiply_chunks(ARGUMENTS, sums[m][n], x[2 * m], x[2 * m + 1], w[n]);
#elif defined(STAGES)
	/* Row by row, so that few of them need registers at a time. */
	UNROLL for (uint m = 0; m < ROW_TILES; m++)
		UNROLL for (uint part = 0; part < PARTS; part++)
			UNROLL for (uint n = 0; n < TILES; n++)
				multiply_tile(ARGUMENTS, sums[m][n], part_of(x[2 * m], part),
					      part_of(x[2 * m + 1], part), part_of(w[n], part));
#else
	UNROLL for (uint part = 0; part < PARTS; part++)
		UNROLL for (uint n = 0; n < TILES; n++)
			UNROLL for (uint m = 0; m < ROW_TILES; m++)
				multiply_tile(ARGUMENTS, sums[m][n], part_of(x[2 * m], part),
					      part_of(x[2 * m + 1], part), part_of(w[n], part));
#endif
}

INLINE void finish_tiles(PARAMETERS, uint first_row, uint first_tile,
			 value_t sums[ROW_TILES][TILES][4])
{
	UNROLL for (uint n = 0; n < COLUMN_TILES; n += BUNDLE) {
		uint column = (first_tile + n) * 8 + ITEM_IN_GROUP % 4 * COLUMNS;
		channels_t table[COLUMNS];

		UNROLL for (uint i = 0; i < COLUMNS; i++)
			table[i] = channels[column + i];
		UNROLL for (uint row = 0; row < 2 * ROW_TILES; row++) {
			value_t values[COLUMNS];

			UNROLL for (uint i = 0; i < COLUMNS; i++)
				values[i] = sums[row / 2][n + i / 2][row % 2 * 2 + i % 2];
			finish_row(ARGUMENTS, first_row + row * 8, column, table, values,
				   sums[row / 2][TILES - 1][row % 2 * 2]);
		}
	}
}
