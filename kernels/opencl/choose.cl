// SPDX-License-Identifier: MIT
/* SELECT, with each operand broadcast. */

KERNEL(choose)
{
	if (ITEM < (uint)ITEMS)
		out[ITEM] = condition[condition_AT(ITEM)] ? yes[yes_AT(ITEM)] : no[no_AT(ITEM)];
}
