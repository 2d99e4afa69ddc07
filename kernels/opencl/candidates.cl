// SPDX-License-Identifier: MIT
/*
 * A work-item for each anchor of a detector. The sheet gets their boxes, and then the candidates'
 * scores as [class][anchor], with NaN for those below the threshold.
 */

INLINE float passing(PARAMETERS, float score)
{
	return score >= as_float(LEAST_SCORE) ? score : NAN;
}

KERNEL(candidates)
{
	global float *standing = sheet + 4 * ANCHORS + ITEM;
	float best;

	if (ITEM >= (uint)ITEMS)
		return;
	UNROLL for (uint axis = 0; axis < 2; axis++) {
		float size = anchors_AT(ITEM, axis + 2);
		float centre = fma(encodings_AT(ITEM, axis) / scales[axis], size, anchors_AT(ITEM, axis));
		float reach = 0.5f * exp(encodings_AT(ITEM, axis + 2) / scales[axis + 2]) * size;

		sheet[4 * ITEM + axis] = centre - reach;
		sheet[4 * ITEM + axis + 2] = centre + reach;
	}
	best = scores_AT(ITEM, FIRST_CLASS);
	for (uint label = 0; label < (uint)CLASSES; label++) {
		float score = scores_AT(ITEM, FIRST_CLASS + label);

		best = score > best ? score : best;
		if (BY_CLASS)
			standing[label * ANCHORS] = passing(ARGUMENTS, score);
	}
	if (!BY_CLASS)
		*standing = passing(ARGUMENTS, best);
}
