// SPDX-License-Identifier: MIT
/* Writes LANES neighbours into a table. With a journal, the host can do the same to its copy. */

KERNEL(update)
{
	if (ITEM >= (uint)ITEMS)
		return;

	uint at = ITEM * LANES, place = checked_place(ARGUMENTS, at);
	values_pack pack = LOAD_PACK(values, at);

#ifdef SLICE_LENGTH
	/* Of slices with the same indices, the last stays. */
	bool is_replaced = false;

	for (uint later = at + SLICE_LENGTH; later < (uint)ITEMS * LANES; later += SLICE_LENGTH)
		is_replaced |= place_of(ARGUMENTS, later) == place;
	place = is_replaced ? NOWHERE : place;
#endif
	if (place != NOWHERE)
		STORE_PACK(table, place, pack);
#ifdef JOURNAL_PLACES
	report[JOURNAL_PLACES + ITEM] = place;
	((global values_bits *)(report + JOURNAL_VALUES))[ITEM] = pack.bits;
#endif
}
