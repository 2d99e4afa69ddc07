// SPDX-License-Identifier: MIT
/* LANES channels of one pixel. Padding takes no part, unless it stands for a PAD before a maximum. */

INLINE value_t conclude(PARAMETERS, value_t total, int count)
{
#if IS_FLOAT
	float result = IS_MAX ? total : total / count;

	return clamp_float(IS_L2 ? sqrt(result) : result, as_float(OUT_MIN), as_float(OUT_MAX));
#elif FLOAT_SCALING
	return place_steps(nearest_steps(as_float(total) / count / as_float(OUT_SCALE)), OUT_ZERO,
			   OUT_MIN, OUT_MAX);
#else
	int mean = (total > 0 ? total + count / 2 : total - count / 2) / max(count, 1);

	return clamp(IS_MAX ? total : mean, OUT_MIN, OUT_MAX);
#endif
}

KERNEL(pool)
{
	uint first = ITEM * LANES, channel = first % OUT_C;
	struct origin origin = origin_of(ARGUMENTS, first / OUT_C);
	value_t totals[LANES];
	int count = 0;

	if (ITEM >= (uint)ITEMS)
		return;
	UNROLL for (uint i = 0; i < LANES; i++)
		totals[i] = IS_MAX ? LOWEST : 0;
#pragma unroll UNROLLED_TAPS
	for (uint tap = 0; tap < (uint)(WINDOW_H * WINDOW_W); tap++) {
		uint y = tap / WINDOW_W, x = tap % WINDOW_W;
		bool is_inside = tap_is_inside(ARGUMENTS, origin, y, x);
		in_pack pixel;

		UNROLL for (uint i = 0; i < LANES; i++)
			pixel.lanes[i] = IN_ZERO;
		if (is_inside)
			pixel = LOAD_PACK(in, tap_element(ARGUMENTS, origin, y, x) + channel);
		if (!is_inside && !COUNTS_PADDING)
			continue;
		count++;
		UNROLL for (uint i = 0; i < LANES; i++) {
			value_t value = in_value(pixel.lanes[i]);

#if FLOAT_SCALING
			/* A total holds the bits of a float. */
			totals[i] = as_int(as_float(totals[i]) + (value - IN_ZERO) * as_float(IN_SCALE));
#else
			if (IS_MAX)
				totals[i] = value > totals[i] ? value : totals[i];
			else
				totals[i] += IS_L2 ? value * value : value;
#endif
		}
	}
	UNROLL for (uint i = 0; i < LANES; i++)
		totals[i] = conclude(ARGUMENTS, totals[i], count);
	finish(ARGUMENTS, first, totals);
}
