// SPDX-License-Identifier: MIT
/*
 * The portable matrix product. A work-item keeps a tile of ROWS by COLUMNS sums in registers. A
 * group is ACROSS by DOWN tiles, each SLICES times: the slices share out the depth and meet in local
 * memory. Weights are [word of the depth][column], where a word is a float, two halves or four bytes.
 */

INLINE value_t add_word(uint x, uint w, value_t sum)
{
#if IS_HALF
	sum = multiply_add(from_half(x), from_half(w), sum);
	return multiply_add(from_half(x >> 16), from_half(w >> 16), sum);
#elif IS_FLOAT
	return multiply_add(as_float(x), as_float(w), sum);
#else
	return add_bytes(x, w, sum, IS_SIGNED);
#endif
}

/* The last sum of a row is that of its inputs, which a zero point of the weights needs. */
#define SUMS (COLUMNS + HAS_WEIGHT_ZERO)
#define SHARED_ROWS (ROWS < SLICES ? ROWS : SLICES)

INLINE void add_chunks(PARAMETERS, const union chunk *x, uint number, uint column,
		       value_t sums[ROWS][SUMS])
{
#ifdef BITS
	struct bundle bundle =
		load_bundle(ARGUMENTS, (number * PADDED_C + column) / COLUMNS, number, column);
	union chunk widened[COLUMNS];

	UNROLL for (uint i = 0; i < COLUMNS; i++)
		widened[i].bits = widen(&bundle, i);
#endif
	UNROLL for (uint word = 0; word < 4; word++) {
		union chunk w[COLUMNS / 4];

#ifdef BITS
		UNROLL for (uint i = 0; i < COLUMNS; i++)
			w[i / 4].words[i % 4] = widened[i].words[word];
#else
		UNROLL for (uint i = 0; i < COLUMNS / 4; i++)
			w[i].bits = (weights + ((number * 4 + word) * (PADDED_C / 4) + column / 4))[i];
#endif
		UNROLL for (uint row = 0; row < ROWS; row++)
			UNROLL for (uint i = 0; i < SUMS; i++)
				sums[row][i] = add_word(
					x[row].words[word],
					i < COLUMNS ? w[i % COLUMNS / 4].words[i % 4] : BYTE_ONES,
					sums[row][i]);
	}
}

KERNEL(gemm)
{
	uint tile = ITEM_IN_GROUP % (ACROSS * DOWN), slice = ITEM_IN_GROUP / (ACROSS * DOWN);
	uint groups_across = PADDED_C / (ACROSS * COLUMNS);
	uint column = (TILE_GROUP % groups_across * ACROSS + tile % ACROSS) * COLUMNS;
	uint top = TILE_GROUP / groups_across * DOWN * ROWS, first_row = top + tile / ACROSS * ROWS;
	value_t sums[ROWS][SUMS] = { { 0 } };
	channels_t table[COLUMNS];

	CHOOSE_PRODUCT(GROUP);
	UNROLL for (uint i = 0; i < COLUMNS; i++)
		table[i] = channels[column + i];
#if HAS_DEPTHWISE
	/* The group computes its rows once, for all its tiles. */
	local uint4 staged[DOWN * ROWS][STEPS * SLICES];

	for (uint i = ITEM_IN_GROUP; i < DOWN * ROWS * STEPS * SLICES; i += GROUP_SIZE) {
		uint row = i / (STEPS * SLICES), number = i % (STEPS * SLICES);

		staged[row][number] =
			load_chunk(ARGUMENTS, row_origin(ARGUMENTS, top + row), number).bits;
	}
	barrier(CLK_LOCAL_MEM_FENCE);
#else
	struct origin origins[ROWS];

	UNROLL for (uint row = 0; row < ROWS; row++)
		origins[row] = row_origin(ARGUMENTS, first_row + row);
#endif
#pragma unroll UNROLLED_STEPS
	for (uint step = 0; step < (uint)STEPS; step++) {
		uint number = step * SLICES + slice;
		union chunk x[ROWS];

		UNROLL for (uint row = 0; row < ROWS; row++)
#if HAS_DEPTHWISE
			x[row].bits = staged[first_row - top + row][number];
#else
			x[row] = load_chunk(ARGUMENTS, origins[row], number);
#endif
		add_chunks(ARGUMENTS, x, number, column, sums);
	}

#if SLICES > 1
	/* In each round, slice K finishes row K. */
	local value_t shares[SHARED_ROWS][SUMS][GROUP_SIZE + ACROSS * DOWN];

	UNROLL for (uint done = 0; done < ROWS; done += SHARED_ROWS) {
		value_t totals[SUMS] = { 0 };

		if (done)
			barrier(CLK_LOCAL_MEM_FENCE);
		UNROLL for (uint row = 0; row < SHARED_ROWS; row++)
			UNROLL for (uint i = 0; i < SUMS; i++)
				shares[row][i][ITEM_IN_GROUP] = sums[done + row][i];
		barrier(CLK_LOCAL_MEM_FENCE);
		if (slice < SHARED_ROWS) {
			UNROLL for (uint from = 0; from < GROUP_SIZE; from += ACROSS * DOWN)
				UNROLL for (uint i = 0; i < SUMS; i++)
					totals[i] = add_product(shares[slice][i][from + tile], 1, totals[i]);
			finish_row(ARGUMENTS, first_row + done + slice, column, table, totals,
				   totals[SUMS - 1]);
		}
	}
#else
	UNROLL for (uint row = 0; row < ROWS; row++)
		finish_row(ARGUMENTS, first_row + row, column, table, sums[row], sums[row][SUMS - 1]);
#endif
}
