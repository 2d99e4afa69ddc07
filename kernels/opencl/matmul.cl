// SPDX-License-Identifier: MIT
/*
 * Any batch of matrix products. A group of ACROSS by DOWN work-items computes a tile, and passes
 * STEP terms of its sums at a time through local memory. Each work-item has ROWS by COLUMNS sums.
 */
#define TILE_H (DOWN * ROWS)
#define TILE_W (ACROSS * COLUMNS)

/* The term and the line of a tile's element i. Neighbours read what is dense in memory. */
INLINE uint2 place_of(uint i, uint lines, bool terms_are_dense)
{
	return terms_are_dense ? (uint2)(i % STEP, i / STEP) : (uint2)(i / lines, i % lines);
}

KERNEL(matmul)
{
	local value_t lefts[STEP][TILE_H + 1], rights[STEP][TILE_W + 1];
	uint across = (OUT_C + TILE_W - 1) / TILE_W, down = (HEIGHT + TILE_H - 1) / TILE_H;
	uint first_column = GROUP % across * TILE_W, first_row = GROUP / across % down * TILE_H;
	uint batch = GROUP / across / down, x = ITEM_IN_GROUP % ACROSS, y = ITEM_IN_GROUP / ACROSS;
	uint left = LEFT_MATRIX(batch) * HEIGHT * DEPTH, right = RIGHT_MATRIX(batch) * OUT_C * DEPTH;
	sum_t sums[ROWS][COLUMNS] = { { 0 } };

	for (uint done = 0; done < (uint)DEPTH; done += STEP) {
		for (uint i = ITEM_IN_GROUP; i < STEP * TILE_H; i += GROUP_SIZE) {
			uint2 at = place_of(i, TILE_H, LEFT_STEP == 1);
			uint k = done + at.x, row = first_row + at.y;

			lefts[at.x][at.y] = k < (uint)DEPTH && row < (uint)HEIGHT ?
				in_value(in[left + row * ROW_STEP + k * LEFT_STEP]) - IN_ZERO : 0;
		}
		for (uint i = ITEM_IN_GROUP; i < STEP * TILE_W; i += GROUP_SIZE) {
			uint2 at = place_of(i, TILE_W, RIGHT_STEP == 1);
			uint k = done + at.x, column = first_column + at.y;

			rights[at.x][at.y] = k < (uint)DEPTH && column < (uint)OUT_C ?
				weights_value(weights[right + column * COLUMN_STEP + k * RIGHT_STEP]) -
				WEIGHT_ZERO : 0;
		}
		barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll UNROLLED_STEPS
		for (uint k = 0; k < STEP; k++)
			UNROLL for (uint m = 0; m < ROWS; m++)
				UNROLL for (uint n = 0; n < COLUMNS; n++)
					sums[m][n] = add_product(lefts[k][y + m * DOWN],
								 rights[k][x + n * ACROSS], sums[m][n]);
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	UNROLL for (uint i = 0; i < ROWS * COLUMNS; i++) {
		uint row = first_row + y + i / COLUMNS * DOWN;
		uint column = first_column + x + i % COLUMNS * ACROSS;

		if (row < (uint)HEIGHT && column < (uint)OUT_C) {
			value_t value = activate(ARGUMENTS, channels[column], sums[i / COLUMNS][i % COLUMNS]);

			finish(ARGUMENTS, (batch * HEIGHT + row) * OUT_C + column, &value);
		}
	}
}
