// SPDX-License-Identifier: MIT
/* ARG_MAX and ARG_MIN of [outer][LENGTH][INNER]. Of equal elements the first wins. */

struct find {
	in_t value;
	uint index;
};

INLINE struct find better(PARAMETERS, struct find a, struct find b)
{
	if (IS_MIN ? b.value < a.value : b.value > a.value)
		return b;
	return b.value == a.value && b.index < a.index ? b : a;
}

/* Every member starts from element 0, since nothing beats a NaN that is there. */
KERNEL(search)
{
	uint first = TEAM_RESULT / INNER * LENGTH * INNER + TEAM_RESULT % INNER;
	struct find best = { in[first], 0 };

	for (uint i = 1 + MEMBER; i < (uint)LENGTH; i += TEAM) {
		in_t value = in[first + i * INNER];

		if (IS_MIN ? value < best.value : value > best.value)
			best = (struct find){ value, i };
	}
	COMBINE(struct find, best, better(ARGUMENTS, a, b));
	if (TEAM_EXISTS && !MEMBER)
		out[TEAM_NUMBER] = best.index;
}
