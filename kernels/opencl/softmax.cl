// SPDX-License-Identifier: MIT
/* A group for each row of DEPTH elements. */

#if IS_FLOAT
typedef float total_t;
#elif HAS_CURVES
typedef long total_t;

/* A function of an int16, as 512 straight pieces. */
INLINE int curve_at(global const short *points, int x)
{
	global const short *point = points + 256 + (x >> 7);

	return (short)(point[0] + (((short)(point[1] - point[0]) * (x & 127) + 64) >> 7));
}

INLINE int exponential(PARAMETERS, int gap)
{
	int x = scale_int32(-min(gap, MAX_GAP), MULTIPLIER, SHIFT) + SHRT_MAX;

	return curve_at(exponentials, max(x, SHRT_MIN));
}
#else
typedef long total_t;

INLINE int high_product(int a, int b)
{
	return scale_int32(a, b, 0);
}

/* 1 / (1 + x) in Q0.31, by three of Newton's steps in Q2.29 from 48/17 - 32/17 (1 + x) / 2. */
INLINE int one_over_one_plus(int x)
{
	int middle = (int)(((long)x + INT_MAX + 1) / 2);
	int guess = 1515870810 + high_product(middle, -1010580540);

	for (int i = 0; i < 3; i++)
		guess += 4 * high_product(guess, (1 << 29) - high_product(middle, guess));
	return add_sat(guess, guess);
}

INLINE long shift_rounding(long positive, int shift)
{
	return (positive + ((long)1 << (shift - 1))) >> shift;
}
#endif

KERNEL(softmax)
{
	uint first = GROUP * DEPTH + ITEM_IN_GROUP, end = (GROUP + 1) * DEPTH;
	value_t largest = LOWEST;
	total_t sum = 0;

	for (uint at = first; at < end; at += GROUP_SIZE)
		largest = in[at] > largest ? in[at] : largest;
	COMBINE(value_t, largest, b > a ? b : a);
#if IS_FLOAT
	for (uint at = first; at < end; at += GROUP_SIZE)
		sum += exp((in[at] - largest) * as_float(BETA));
	COMBINE(total_t, sum, a + b);
	for (uint at = first; at < end; at += GROUP_SIZE) {
		float value = IS_LOG ? in[at] - largest - log(sum) :
				       exp((in[at] - largest) * as_float(BETA)) / sum;

		finish(ARGUMENTS, at, &value);
	}
#elif HAS_CURVES
	for (uint at = first; at < end; at += GROUP_SIZE)
		sum += exponential(ARGUMENTS, largest - in[at]);
	COMBINE(total_t, sum, a + b);

	/* The sum is (1 + fraction) * 2^shift. */
	int shift = 63 - clz(sum), fraction = (((sum << 17 >> shift) + 1) >> 1) - (1 << 16);
	long share = curve_at(reciprocals, min(fraction + SHRT_MIN, SHRT_MAX));

	for (uint at = first; at < end; at += GROUP_SIZE) {
		int steps = ((exponential(ARGUMENTS, largest - in[at]) * share * 2 >> shift) + 1) >> 1;
		int value = place_steps(steps, OUT_ZERO, OUT_MIN, OUT_MAX);

		finish(ARGUMENTS, at, &value);
	}
#else
	for (uint at = first; at < end; at += GROUP_SIZE)
		sum += shift_rounding(exponentials[largest - in[at]], SUM_SHIFT);
	COMBINE(total_t, sum, a + b);

	int zeros = clz(sum), share = one_over_one_plus((ulong)sum << zeros >> 32 & INT_MAX);

	for (uint at = first; at < end; at += GROUP_SIZE) {
		int steps = shift_rounding(high_product(exponentials[largest - in[at]], share),
					   63 - zeros + SUM_SHIFT - OUT_BITS);
		int value = place_steps(steps, OUT_ZERO, OUT_MIN, OUT_MAX);

		finish(ARGUMENTS, at, &value);
	}
#endif
}
