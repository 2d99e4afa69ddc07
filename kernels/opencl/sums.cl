// SPDX-License-Identifier: MIT
/* From a sum of products to its channel's result. */
#define sum_t value_t

#if IS_FLOAT
INLINE float add_product(float x, float weight, float sum)
{
	return multiply_add(x, weight, sum);
}

/* A channel is its bias. */
INLINE float scale_sum(channels_t channel, float sum, int zero, int low, int high, bool shifts_right,
		       bool float_scaling)
{
	return clamp_float(sum + channel, as_float(low), as_float(high));
}
#else
/* Sums wrap. */
INLINE int add_product(int x, int weight, int sum)
{
	return (uint)sum + x * weight;
}

/* A channel is its bias, multiplier and shift. */
INLINE int scale_sum(channels_t channel, int sum, int zero, int low, int high, bool shifts_right,
		     bool float_scaling)
{
	int total = (uint)sum + channel.x;
	int steps;

	if (float_scaling)
		steps = scale_in_float(total, channel.y);
	else if (shifts_right)
		steps = scale_down(total, channel.y, -channel.z, low < zero);
	else
		steps = scale_int32(total, channel.y, channel.z);

	return place_steps(steps, zero, low, high);
}
#endif

INLINE value_t activate(PARAMETERS, channels_t channel, value_t sum)
{
	return scale_sum(channel, sum, OUT_ZERO, OUT_MIN, OUT_MAX, OUT_SHIFTS_RIGHT,
			 OUT_FLOAT_SCALING);
}
