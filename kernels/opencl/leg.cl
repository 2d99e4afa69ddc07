// SPDX-License-Identifier: MIT
/* Follows the text of a leg that is launched alone. */

KERNEL(LEG_NAME)
{
	local struct locals locals;

	run_group(ARGUMENTS, &locals, (struct turn){ .group = GROUP, .is_first = true });
}
