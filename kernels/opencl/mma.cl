// SPDX-License-Identifier: MIT
/*
 * The matrix product on tensor cores, with operands that never pass through local memory. A group
 * is ACROSS by DOWN warps, each SLICES times: the slices share out the depth and meet there.
 */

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

	CHOOSE_PRODUCT;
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
