// SPDX-License-Identifier: MIT
/*
 * mma.cl for many dense rows, where the second-level cache would set its speed. A group's ACROSS
 * warps have the same rows, which are copied to local memory once, STAGES - 1 steps before their
 * use. Each warp reads its own weights, WEIGHT_STAGES steps ahead.
 */
#define HEIGHT (ROW_TILES * 16)
#define STAGE_CHUNKS (HEIGHT * 4)

/* Steps past the end repeat the last. */
INLINE void fetch_rows(PARAMETERS, uint top, uint step, local uint4 *stage)
{
	UNROLL for (uint done = 0; done < STAGE_CHUNKS; done += GROUP_SIZE) {
		uint i = done + ITEM_IN_GROUP, row = min(top + i / 4, (uint)PIXELS - 1);
		uint chunk = row * STEPS * 4 + min(step, (uint)STEPS - 1) * 4 + i % 4;

		if (i < STAGE_CHUNKS)
			start_copy(stage + i, (global const uint4 *)in + chunk);
	}
	end_copies();
}

KERNEL(staged)
{
	local uint4 stages[STAGES][STAGE_CHUNKS];
	uint groups_across = PADDED_C / (ACROSS * COLUMN_TILES * 8), thread = ITEM_IN_GROUP % WARP;
	uint first_tile = (TILE_GROUP % groups_across * ACROSS + ITEM_IN_GROUP / WARP) * COLUMN_TILES;
	uint top = TILE_GROUP / groups_across * HEIGHT;
	value_t sums[ROW_TILES][TILES][4] = { { { 0 } } };
	fetched_t ahead[WEIGHT_STAGES];

	CHOOSE_PRODUCT;
	UNROLL for (uint step = 0; step < STAGES - 1; step++)
		fetch_rows(ARGUMENTS, top, step, stages[step]);
	UNROLL for (uint step = 0; step < WEIGHT_STAGES; step++)
		ahead[step] = fetch_weights(ARGUMENTS, min(step, (uint)STEPS - 1), first_tile);
#pragma unroll 1
	for (uint done = 0; done < (uint)STEPS; done += STAGES) {
		UNROLL for (uint stage = 0; stage < STAGES; stage++) {
			uint step = done + stage;
			uint4 x[2 * ROW_TILES];

			if (STEPS % STAGES && step >= (uint)STEPS)
				break;
			await_copies(STAGES - 2);
			barrier(CLK_LOCAL_MEM_FENCE);
			fetch_rows(ARGUMENTS, top, step + STAGES - 1, stages[(stage + STAGES - 1) % STAGES]);
			UNROLL for (uint row = 0; row < 2 * ROW_TILES; row++)
				x[row] = stages[stage][row * WARP + thread];
			multiply_step(ARGUMENTS, x, ahead[stage % WEIGHT_STAGES], sums);
			ahead[stage % WEIGHT_STAGES] = fetch_weights(
				ARGUMENTS, min(step + WEIGHT_STAGES, (uint)STEPS - 1), first_tile);
		}
	}
	await_copies(0);
	finish_tiles(ARGUMENTS, top + thread / 4, first_tile, sums);
}
