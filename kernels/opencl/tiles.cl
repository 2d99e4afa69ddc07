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
