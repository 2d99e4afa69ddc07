// SPDX-License-Identifier: MIT
/* A team for each group of a sample: HEIGHT runs of LENGTH elements, which are CHANNELS apart. */

/* Where the passes are unrolled, they share their loads. */
#define FOR_OWN_PACKS(i)                                                                   \
	UNROLL_BY(UNROLLED_STEPS)                                                          \
	for (uint done = 0, i; done < (uint)(HEIGHT * LENGTH); done += TEAM * LANES)       \
		if (i = done + MEMBER * LANES, i < (uint)(HEIGHT * LENGTH))
#define PLACE(i) (HEIGHT == 1 ? (i) : (i) / LENGTH * CHANNELS + (i) % LENGTH)

#if HAS_SHUFFLES && TEAM <= 32
#define ADD_UP(name) name = shuffled_sum(name, TEAM)
#else
#define ADD_UP(name) COMBINE(float, name, a + b)
#endif

/* The member's share of the distances from the centre, or of their squares. */
INLINE float moment(PARAMETERS, uint first, float centre, bool is_second)
{
	float sum = 0;

	FOR_OWN_PACKS(i) {
		in_pack pack = LOAD_PACK(in, first + PLACE(i));

		UNROLL for (uint lane = 0; lane < LANES; lane++) {
			float distance = in_value(pack.lanes[lane]) - centre;

			sum = is_second ? multiply_add(distance, distance, sum) : sum + distance;
		}
	}
	return sum;
}

KERNEL(norm)
{
	uint groups = CHANNELS / LENGTH, first_channel = TEAM_RESULT % groups * LENGTH;
	uint first = TEAM_RESULT / groups * HEIGHT * CHANNELS + first_channel;
	float origin = 0, mean = 0, squares, factor;

#if SUBTRACTS_MEAN
	/* Counted from one of the elements, a mean that is far from 0 keeps its small digits. */
	origin = in_value(in[first]);
	mean = moment(ARGUMENTS, first, origin, false);
	ADD_UP(mean);
	mean *= 1.0f / (HEIGHT * LENGTH);
#endif
	squares = moment(ARGUMENTS, first, origin + mean, true);
	ADD_UP(squares);
	factor = rsqrt(squares * (1.0f / (HEIGHT * LENGTH)) + as_float(EPSILON));
	if (!TEAM_EXISTS)
		return;
	FOR_OWN_PACKS(i) {
		uint channel = first_channel + (HEIGHT == 1 ? i : i % LENGTH);
		in_pack pack = LOAD_PACK(in, first + PLACE(i));
		float values[LANES];

		UNROLL for (uint lane = 0; lane < LANES; lane++) {
			values[lane] = (in_value(pack.lanes[lane]) - origin - mean) * factor;
#if HAS_SCALES
			values[lane] *= scales_value(LOAD_PACK(scales, channel).lanes[lane]);
#endif
#if HAS_OFFSETS
			values[lane] += offsets_value(LOAD_PACK(offsets, channel).lanes[lane]);
#endif
		}
		finish(ARGUMENTS, first + PLACE(i), values);
	}
}
