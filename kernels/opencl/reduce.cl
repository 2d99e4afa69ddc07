// SPDX-License-Identifier: MIT
/* An output for each work-item, which takes its inputs in the reference's order. */

KERNEL(reduce)
{
	value_t total = IS_MAX ? LOWEST : IS_MIN ? HIGHEST : 0;
	uint first = KEPT(ITEM);

	if (ITEM >= (uint)ITEMS)
		return;
#pragma unroll UNROLLED_TAPS
	for (uint i = 0; i < (uint)COUNT; i++) {
		value_t value = in_value(in[first + REDUCED(i)]);

		if (IS_MAX)
			total = value > total ? value : total;
		else if (IS_MIN)
			total = value < total ? value : total;
		else
			total = IS_FLOAT ? total + value : (int)((uint)total + (int)value - IN_ZERO);
	}
#if IS_FLOAT
	total = IS_MEAN ? total / COUNT : total;
#else
	if (FLOAT_SCALING)
		total = place_steps(scale_in_float(total, MULTIPLIER), OUT_ZERO, OUT_MIN, OUT_MAX);
	else if (!IS_MAX && !IS_MIN)
		total = place_steps(scale_int32(total, MULTIPLIER, SHIFT), OUT_ZERO, OUT_MIN, OUT_MAX);
#endif
	finish(ARGUMENTS, ITEM, &total);
}
