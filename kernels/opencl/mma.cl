// SPDX-License-Identifier: MIT
/*
 * The matrix product on tensor cores, with operands that never pass through local memory. A group
 * is ACROSS by DOWN warps, each SLICES times: the slices share out the depth and meet there.
 * The weights are [column tile][step][thread].
 */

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
		UNROLL for (uint n = 0; n < TILES; n++) {
			uint2 upper[] = { x[2 * m].lo, x[2 * m].hi }, column[] = { w[n].lo, w[n].hi };
			uint2 lower[] = { x[2 * m + 1].lo, x[2 * m + 1].hi };

			multiply_split(ARGUMENTS, sums[m][n], PARTS, upper, lower, column);
		}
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

INLINE void add_step(PARAMETERS, const struct origin *origins, uint step, uint first_tile,
		     value_t sums[ROW_TILES][TILES][4])
{
	uint4 x[2 * ROW_TILES];

	UNROLL for (uint row = 0; row < 2 * ROW_TILES; row++)
		x[row] = load_chunk(ARGUMENTS, origins[row], step * 4 + ITEM_IN_GROUP % 4).bits;
	multiply_step(ARGUMENTS, x, fetch_weights(ARGUMENTS, step, first_tile), sums);
}

KERNEL(mma)
{
	uint warp = ITEM_IN_GROUP / WARP % (ACROSS * DOWN);
	uint slice = SLICES > 1 ? ITEM_IN_GROUP / (WARP * ACROSS * DOWN) : 0;
	uint groups_across = PADDED_C / (ACROSS * COLUMN_TILES * 8);
	uint first_tile = (TILE_GROUP % groups_across * ACROSS + warp % ACROSS) * COLUMN_TILES;
	uint first_row = (TILE_GROUP / groups_across * DOWN + warp / ACROSS) * ROW_TILES * 16 +
			 ITEM_IN_GROUP % WARP / 4;
	value_t sums[ROW_TILES][TILES][4] = { { { 0 } } };
	struct origin origins[2 * ROW_TILES];

	CHOOSE_PRODUCT(GROUP);
	UNROLL for (uint row = 0; row < 2 * ROW_TILES; row++)
		origins[row] = row_origin(ARGUMENTS, first_row + row * 8);
#pragma unroll UNROLLED_STEPS
	for (uint step = 0; step < (uint)STEPS; step++)
		add_step(ARGUMENTS, origins, step * SLICES + slice, first_tile, sums);

#if SLICES > 1
	local value_t shares[SLICES - 1][ROW_TILES * TILES * 4][GROUP_SIZE / SLICES];
	uint place = ITEM_IN_GROUP % (GROUP_SIZE / SLICES);

	if (slice)
		UNROLL for (uint i = 0; i < ROW_TILES * TILES * 4; i++)
			shares[slice - 1][i][place] = sums[i / 4 / TILES][i / 4 % TILES][i % 4];
	barrier(CLK_LOCAL_MEM_FENCE);
	if (slice)
		return;
	UNROLL for (uint i = 0; i < ROW_TILES * TILES * 4; i++) {
		value_t *sum = &sums[i / 4 / TILES][i / 4 % TILES][i % 4];

		UNROLL for (uint from = 0; from < SLICES - 1; from++)
			*sum = add_product(shares[from][i][place], 1, *sum);
	}
#endif
	finish_tiles(ARGUMENTS, first_row, first_tile, sums);
}
