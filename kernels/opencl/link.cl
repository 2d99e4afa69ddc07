// SPDX-License-Identifier: MIT
/*
 * Follows a kernel's text in a chain, where so many groups do all its items. They begin at work-item
 * "start", so that links with no barrier between them run side by side. Gives the next link's start.
 */

INLINE uint run_link(PARAMETERS, uint group, uint groups, uint start)
{
	uint first = group * GROUP_SIZE + (ITEM_IN_GROUP - start) % GROUP_SIZE;

	for (uint i = first; i < (uint)ITEMS; i += groups * GROUP_SIZE)
		link_item(ARGUMENTS, i);
	return start + (ITEMS + 31) / 32 * 32;
}
