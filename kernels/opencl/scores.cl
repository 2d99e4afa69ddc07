// SPDX-License-Identifier: MIT
/*
 * What the attention kernels share. A run is RUN_QUERIES queries with the same keys and values.
 * Operand x of a run starts at x_AT(), and has steps x_QUERY, x_KEY and x_DEPTH.
 */

/* A mask this low swallows any score. */
#define SWALLOWING -1e30f
/* exp() of this is 0. */
#define VANISHING -128.0f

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

/*
 * From a key's score, or what the mask adds to it. The unused part of a cache may hold anything, and
 * a weight of 0 does not stop NaN. So of a key that is unused by all the queries that share a read,
 * values that are not finite are read as 0. The others count if a query has no other keys.
 */
INLINE bool is_unused(PARAMETERS, float score)
{
	return HAS_MASK &&
	       score <= (MASK_IS_ADDED ? SWALLOWING : fmin(as_float(MASKED_SCORE), VANISHING));
}

INLINE float value_read(float value, bool is_key_unused)
{
	return is_key_unused && !isfinite(value) ? 0 : value;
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
