// SPDX-License-Identifier: MIT
/*
 * Non-maximum suppression by one group, on the sheet of candidates.cl. Each round strikes out what
 * the last winner overlaps within its class, and finds the next. The sheet ends with the winners.
 */
#define STANDING (sheet + 4 * ANCHORS)
#define WINNERS ((global uint *)STANDING + CANDIDATES)
#define NOBODY UINT_MAX

/* Orders by score, and then the lower index first. It is never 0. */
INLINE ulong rank_of(float score, uint index)
{
	uint size = as_uint(score) & INT_MAX;

	return (ulong)(as_int(score) < 0 ? 0x80000000u - size : 0x80000000u + size) << 32 | ~index;
}

/* Top, left, bottom and right. */
INLINE float4 box_of(PARAMETERS, uint candidate)
{
	return ((global const float4 *)sheet)[candidate % ANCHORS];
}

INLINE float area_of(float4 box)
{
	return (box.z - box.x) * (box.w - box.y);
}

INLINE float overlap_of(float4 a, float4 b)
{
	float height = (a.z < b.z ? a.z : b.z) - (a.x > b.x ? a.x : b.x);
	float width = (a.w < b.w ? a.w : b.w) - (a.y > b.y ? a.y : b.y);
	float both = height * width;

	if (height <= 0 || width <= 0 || area_of(a) <= 0 || area_of(b) <= 0)
		return 0;
	return both / (area_of(a) + area_of(b) - both);
}

/* Among the work-item's own candidates; 0 if none is left. */
INLINE ulong best_standing(PARAMETERS, uint winner, uint count)
{
	uint of_class = 0;
	ulong best = 0;

	for (uint i = 0; BY_CLASS && i < count; i++)
		of_class += WINNERS[i] / ANCHORS == winner / ANCHORS;
	for (uint i = ITEM_IN_GROUP; i < (uint)CANDIDATES; i += GROUP_SIZE) {
		float score = STANDING[i];

		if (isnan(score))
			continue;
		if (count && i / ANCHORS == winner / ANCHORS &&
		    (i == winner || (BY_CLASS && of_class == (uint)MOST_OF_CLASS) ||
		     overlap_of(box_of(ARGUMENTS, winner), box_of(ARGUMENTS, i)) > as_float(MOST_OVERLAP)))
			STANDING[i] = NAN;
		else
			best = max(best, rank_of(score, i));
	}
	return best;
}

/* The anchor's class that comes at this place by score; NOBODY if it has too few. */
INLINE uint class_at(PARAMETERS, uint anchor, uint place)
{
	ulong last = ULONG_MAX;

	for (uint passed = 0; passed <= place && last; passed++) {
		ulong next = 0;

		for (uint label = 0; label < (uint)CLASSES; label++) {
			ulong rank = rank_of(scores_AT(anchor, FIRST_CLASS + label), label);

			next = (!passed || rank < last) && rank > next ? rank : next;
		}
		last = next;
	}
	return ~(uint)last;
}

INLINE void fill_slot(PARAMETERS, uint slot, uint count)
{
	uint winner = slot / MOST_CLASSES < count ? WINNERS[slot / MOST_CLASSES] : NOBODY;
	uint anchor = winner % ANCHORS, label = NOBODY;

	if (winner != NOBODY)
		label = BY_CLASS ? winner / ANCHORS : class_at(ARGUMENTS, anchor, slot % MOST_CLASSES);
	((global float4 *)out_boxes)[slot] = label == NOBODY ? (float4)0 : box_of(ARGUMENTS, anchor);
	out_classes[slot] = label == NOBODY ? 0 : label;
	out_scores[slot] = label == NOBODY ? 0 : scores_AT(anchor, FIRST_CLASS + label);
}

KERNEL(suppress)
{
	local ulong shares[GROUP_SIZE];
	uint winner = 0, count = 0;

	do {
		ulong best = best_standing(ARGUMENTS, winner, count);

		COMBINE_IN(shares, ulong, best, max(a, b));
		winner = ~(uint)best;
		if (!ITEM_IN_GROUP)
			WINNERS[count] = winner;
		count += winner != NOBODY;
		barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
	} while (winner != NOBODY && count < (uint)MOST_KEPT);
	for (uint slot = ITEM_IN_GROUP; slot < (uint)SLOTS; slot += GROUP_SIZE)
		fill_slot(ARGUMENTS, slot, count);
	if (!ITEM_IN_GROUP)
		*out_count = count;
}
