// SPDX-License-Identifier: MIT
/*
 * A team for LANES channels of one pixel. Padding takes no part, unless it stands for a PAD before a
 * maximum.
 */

struct tally {
	value_t totals[LANES];
	int count;
};

INLINE value_t merge(PARAMETERS, value_t total, value_t value)
{
	if (IS_MAX)
		return value > total ? value : total;
	return total + value;
}

INLINE struct tally merge_tallies(PARAMETERS, struct tally a, struct tally b)
{
	UNROLL for (uint i = 0; i < LANES; i++)
		a.totals[i] = merge(ARGUMENTS, a.totals[i], b.totals[i]);
	a.count += b.count;
	return a;
}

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
	uint first = TEAM_RESULT * LANES, channel = first % OUT_C;
	struct origin origin = origin_of(ARGUMENTS, first / OUT_C);
	struct tally tally = { .count = 0 };
	value_t *totals = tally.totals;

	UNROLL for (uint i = 0; i < LANES; i++)
		totals[i] = IS_MAX ? LOWEST : 0;
#pragma unroll UNROLLED_TAPS
	for (uint tap = MEMBER; tap < (uint)(WINDOW_H * WINDOW_W); tap += TEAM) {
		uint y = tap / WINDOW_W, x = tap % WINDOW_W;
		bool is_inside = tap_is_inside(ARGUMENTS, origin, y, x);
		in_pack pixel;

		UNROLL for (uint i = 0; i < LANES; i++)
			pixel.lanes[i] = IN_ZERO;
		if (is_inside)
			pixel = LOAD_PACK(in, tap_element(ARGUMENTS, origin, y, x) + channel);
		if (!is_inside && !COUNTS_PADDING)
			continue;
		tally.count++;
		UNROLL for (uint i = 0; i < LANES; i++) {
			value_t value = in_value(pixel.lanes[i]);

#if FLOAT_SCALING
			/* A total holds the bits of a float. */
			totals[i] = as_int(as_float(totals[i]) + (value - IN_ZERO) * as_float(IN_SCALE));
#else
			totals[i] = merge(ARGUMENTS, totals[i], IS_L2 ? value * value : value);
#endif
		}
	}
	COMBINE(struct tally, tally, merge_tallies(ARGUMENTS, a, b));
	UNROLL for (uint i = 0; i < LANES; i++)
		totals[i] = conclude(ARGUMENTS, totals[i], tally.count);
	if (TEAM_EXISTS && !MEMBER)
		finish(ARGUMENTS, first, totals);
}
