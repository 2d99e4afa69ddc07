// SPDX-License-Identifier: MIT
/* A work-item rotates one pair. Each operand has its first at x_AT(), and its second x_SECOND on. */

#define PAIR(x) \
	((float2)(x##_value(x[x##_AT(ITEM)]), x##_value(x[x##_AT(ITEM) + x##_SECOND])))

KERNEL(rope)
{
	if (ITEM >= (uint)ITEMS)
		return;

	float2 pair = PAIR(in), c = PAIR(cosines), s = PAIR(sines);

	out[out_AT(ITEM)] = out_element(pair.x * c.x - pair.y * s.x);
	out[out_AT(ITEM) + out_SECOND] = out_element(pair.y * c.y + pair.x * s.y);
}
