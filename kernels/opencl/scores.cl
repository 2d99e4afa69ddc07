// SPDX-License-Identifier: MIT
/*
 * What the attention kernels share. A run is RUN_QUERIES queries with the same keys and values.
 * Operand x of a run starts at x_AT(), and has steps x_QUERY, x_KEY and x_DEPTH.
 */

/* A mask this low swallows any score. */
#define SWALLOWING -1e30f

/* What is added to the score. Queries and keys past the end repeat the last. */
INLINE float mask_at(PARAMETERS, uint run, uint query, uint key)
{
#if HAS_MASK
	mask_t element = mask[mask_AT(run) + min(query, (uint)RUN_QUERIES - 1) * mask_QUERY +
			      min(key, (uint)KEYS - 1) * mask_KEY];

	if (MASK_IS_ADDED)
		return element;
	return !element == MASK_KEEPS ? as_float(MASKED_SCORE) : 0;
#else
	return 0;
#endif
}

INLINE bool is_hidden(PARAMETERS, float added)
{
	return MASK_IS_ADDED ? added <= SWALLOWING : added < 0;
}

INLINE float score_of(PARAMETERS, float product, float added)
{
	float score = product * as_float(SCALE);

	if (HAS_CAP)
		score = as_float(CAP) * tanh(score / as_float(CAP));
	return is_hidden(ARGUMENTS, added) ? added : score + added;
}

INLINE float result_of(PARAMETERS, float total, float sum)
{
	return ZEROES_NAN_ROWS && !(sum > 0) ? 0 : total / sum;
}
