// SPDX-License-Identifier: MIT
/* A team for each group of a sample: HEIGHT runs of LENGTH elements, which are CHANNELS apart. */

#define FOR_OWN_PACKS(i) for (uint i = MEMBER * LANES; i < (uint)(HEIGHT * LENGTH); i += TEAM * LANES)
#define PLACE(i) (HEIGHT == 1 ? (i) : (i) / LENGTH * CHANNELS + (i) % LENGTH)

/* The member's share of the distances from the centre, or of their squares. */
INLINE float moment(PARAMETERS, uint first, float centre, bool is_second)
{
	float sum = 0;

	FOR_OWN_PACKS(i) {
		in_pack pack = LOAD_PACK(in, first + PLACE(i));

		UNROLL for (uint lane = 0; lane < LANES; lane++) {
			float distance = in_value(pack.lanes[lane]) - centre;

			sum += is_second ? distance * distance : distance;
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
	COMBINE(float, mean, a + b);
	mean /= HEIGHT * LENGTH;
#endif
	squares = moment(ARGUMENTS, first, origin + mean, true);
	COMBINE(float, squares, a + b);
	factor = 1 / sqrt(squares / (HEIGHT * LENGTH) + as_float(EPSILON));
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
