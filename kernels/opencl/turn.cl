// SPDX-License-Identifier: MIT
/*
 * A kernel that can be a leg of a relay defines struct locals and run_group(), and calls
 * await_turn() before it touches a tensor. Until then it may load its constants.
 *
 * Each leg has a counter, to which its groups add TURN_BIT in all, so that the last to end flips
 * that bit. All counters of a relay flip once in a launch, and none is ever reset.
 */
#define TURN_BIT 0x80000000u

struct turn {
	uint group, groups; /* of the leg */
	bool is_first, is_last;
	global uint *counter, *earlier_counter;
};

INLINE void await_turn(struct turn turn)
{
	if (turn.is_first)
		return;
	if (!ITEM_IN_GROUP)
		await_change(turn.earlier_counter, TURN_BIT, load_acquire(turn.counter));
	barrier(CLK_GLOBAL_MEM_FENCE);
}

INLINE void end_turn(struct turn turn)
{
	uint share = turn.group ? 1 : TURN_BIT - (turn.groups - 1);

	barrier(CLK_GLOBAL_MEM_FENCE);
	if (ITEM_IN_GROUP)
		return;
	if (turn.is_last)
		atomic_add(turn.counter, share);
	else
		add_release(turn.counter, share);
}
