// SPDX-License-Identifier: MIT
/* In place of sums.cl, for int16 layers. A channel is its bias, and then its multiplier and shift. */
#define sum_t long

INLINE long add_product(int x, int weight, long sum)
{
	return sum + (long)x * weight;
}

INLINE int activate(PARAMETERS, channels_t channel, long sum)
{
	ulong total = (ulong)sum + channel.x;
	int multiplier = (int)channel.y, shift = (int)(channel.y >> 32), steps;

	if (WIDE_SUMS)
		steps = convert_int_sat((long)(total * multiplier + (1ul << (shift - 1))) >> shift);
	else
		steps = scale_int32((int)total, multiplier, shift);
	return place_steps(steps, OUT_ZERO, OUT_MIN, OUT_MAX);
}
