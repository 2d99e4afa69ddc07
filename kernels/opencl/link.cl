// SPDX-License-Identifier: MIT
/*
 * Follows a kernel's text in a chain, where one group does all its items. They begin at work-item
 * "start", so that links with no barrier between them run side by side. Gives the next link's start.
 */

INLINE uint run_link(PARAMETERS, uint start)
{
	for (uint i = (ITEM_IN_GROUP - start) % GROUP_SIZE; i < (uint)ITEMS; i += GROUP_SIZE)
		link_item(ARGUMENTS, i);
	return start + (ITEMS + 31) / 32 * 32;
}
