// SPDX-License-Identifier: MIT
/* From one strided view to another, LANES neighbouring elements at a time. */

/* The place within an axis whose image lies at this one. A gap of 1 leaves out the edge. */
INLINE int mirror(int place, int length, int gap)
{
	if (place < 0)
		return gap - 1 - place;
	return place < length ? place : 2 * length - 1 - gap - place;
}

KERNEL(copy)
{
	uint at = ITEM * LANES;
	in_pack pack;

	if (ITEM >= (uint)ITEMS)
		return;
	UNROLL for (uint i = 0; i < LANES; i++)
		pack.lanes[i] = FILLING;
	if (IS_INSIDE(at))
		pack = LOAD_PACK(in, SOURCE(at));
#if HAS_TABLE
	UNROLL for (uint i = 0; i < LANES; i++)
		pack.lanes[i] = table[pack.lanes[i]];
#endif
	STORE_PACK(out, TARGET(at), pack);
}
