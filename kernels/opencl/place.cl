// SPDX-License-Identifier: MIT
/* Where indices lead in a table, for gather.cl and update.cl. MOVES has a MOVE() for each index. */
#define NOWHERE UINT_MAX

#define MOVE(k, length, stride)                                      \
	index = indices[INDICES(at) + k];                            \
	if (COUNTS_FROM_END && index < 0)                            \
		index += length;                                     \
	if (IS_CLAMPED)                                              \
		index = clamp(index, (long)0, (long)length - 1);     \
	is_inside &= (ulong)index < (ulong)length;                   \
	place += (uint)index * stride;

/* Of the value that comes at this place in C order. */
INLINE uint place_of(PARAMETERS, uint at)
{
	uint place = TABLE(at);
	bool is_inside = true;
	long index;

	MOVES
	return is_inside ? place : NOWHERE;
}

/* The same, and the host learns of a bad index. */
INLINE uint checked_place(PARAMETERS, uint at)
{
	uint place = place_of(ARGUMENTS, at);

#ifdef FAULT
	if (place == NOWHERE)
		atomic_min(report, FAULT);
#endif
	return place;
}
