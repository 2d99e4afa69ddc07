// SPDX-License-Identifier: MIT
/* A team for each output. A team of one takes its inputs in the reference's order. */

INLINE value_t merge(PARAMETERS, value_t total, value_t value)
{
	if (IS_MAX)
		return value > total ? value : total;
	if (IS_MIN)
		return value < total ? value : total;
	return IS_FLOAT ? total + value : (value_t)((ulong)total + (ulong)value);
}

KERNEL(reduce)
{
	value_t total = IS_MAX ? LOWEST : IS_MIN ? HIGHEST : 0;
	uint first = KEPT(TEAM_RESULT);

#pragma unroll UNROLLED_TAPS
	for (uint i = MEMBER; i < (uint)COUNT; i += TEAM) {
		value_t value = in_value(in[first + REDUCED(i)]);

		total = merge(ARGUMENTS, total, IS_SCALED ? value - IN_ZERO : value);
	}
	COMBINE(value_t, total, merge(ARGUMENTS, a, b));
#if IS_FLOAT
	total = IS_MEAN ? total / COUNT : total;
#else
	if (FLOAT_SCALING)
		total = place_steps(scale_in_float(total, MULTIPLIER), OUT_ZERO, OUT_MIN, OUT_MAX);
	else if (IS_SCALED)
		total = place_steps(scale_int32(total, MULTIPLIER, SHIFT), OUT_ZERO, OUT_MIN, OUT_MAX);
#endif
	if (TEAM_EXISTS && !MEMBER)
		finish(ARGUMENTS, TEAM_NUMBER, &total);
}
