// SPDX-License-Identifier: MIT
/* LANES neighbours from a table, as they are or as real numbers. */

#if DEQUANTISES
INLINE float real_at(PARAMETERS, uint place)
{
	int element = table[place / (8 / BITS)] >> place % (8 / BITS) * BITS & ((1 << BITS) - 1);

	if (IS_SIGNED)
		element -= element >> (BITS - 1) << BITS;
#if HAS_BLOCKS
	uint block = place / ROW_LENGTH * BLOCKS + place % ROW_LENGTH / BLOCK_LENGTH;

	return (element - MIDDLE) * scales_value(scales[block]);
#else
	uint channel = place / RUN_LENGTH % CHANNELS;

	return (element - zero_points[channel]) * scales[channel];
#endif
}
#endif

KERNEL(gather)
{
	if (ITEM >= (uint)ITEMS)
		return;

	uint place = checked_place(ARGUMENTS, ITEM * LANES);

	place = place == NOWHERE ? 0 : place;
#ifdef PIECE_START
	place -= PIECE_START;
	if (place >= (uint)PIECE_LENGTH)
		return;
#endif
#if GIVES_FLOATS
	float values[LANES];

	UNROLL for (uint i = 0; i < LANES; i++)
#if DEQUANTISES
		values[i] = real_at(ARGUMENTS, place + i);
#else
		values[i] = table_value(LOAD_PACK(table, place).lanes[i]);
#endif
	finish(ARGUMENTS, ITEM * LANES, values);
#else
	STORE_PACK(out, ITEM * LANES, LOAD_PACK(table, place));
#endif
}
