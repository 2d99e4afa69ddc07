// SPDX-License-Identifier: MIT
/*
 * One group lists the k likeliest tokens, by rising id. The k-th best of PEAKS shares of the logits
 * is a floor that few more than k reach. At PICKS it reports how many it lists, then the id and the
 * logit of each. It lists none if there is a NaN, or no ROOM for those that reach the floor.
 */
#define NAN_RANK UINT_MAX
#define SIGN 0x80000000u

/* Orders as the logits do, whatever the device makes of subnormal numbers. */
INLINE uint rank_of(float logit)
{
	uint bits = as_uint(logit), size = bits & ~SIGN;

	if (size > as_uint(INFINITY))
		return NAN_RANK;
	return bits & SIGN ? SIGN - size : SIGN + size;
}

/* The greater of two candidates is the likelier, or else has the lower id. */
INLINE ulong candidate_of(uint rank, uint id)
{
	return (ulong)rank << 32 | ~id;
}

INLINE ulong peak_of(PARAMETERS, uint share, uint packs)
{
	uint best = 0, best_id = 0;

#pragma unroll UNROLLED_PACKS
	for (uint at = share; at < packs; at += PEAKS) {
		logits_pack pack = LOAD_PACK(logits, at * LANES);

		UNROLL for (uint i = 0; i < LANES; i++) {
			uint rank = rank_of(logits_value(pack.lanes[i]));

			best_id = rank > best ? at * LANES + i : best_id;
			best = max(best, rank);
		}
	}
	return candidate_of(best, best_id);
}

INLINE void collect(PARAMETERS, uint share, ulong least, local ulong *found, local uint *count)
{
#pragma unroll UNROLLED_PACKS
	for (uint at = share; at < (uint)PACKS; at += PEAKS) {
		logits_pack pack = LOAD_PACK(logits, at * LANES);

		UNROLL for (uint i = 0; i < LANES; i++) {
			ulong candidate =
				candidate_of(rank_of(logits_value(pack.lanes[i])), at * LANES + i);

			if (candidate >= least) {
				uint place = atomic_inc(count);

				if (place < ROOM)
					found[place] = candidate;
			}
		}
	}
}

/* Leaves the k-th greatest in least, if there are so many. */
INLINE void find_kth(local const ulong *candidates, uint count, uint k, local ulong *least)
{
	for (uint i = ITEM_IN_GROUP; i < count; i += GROUP_SIZE) {
		ulong own = candidates[i];
		uint greater = 0;

#pragma unroll UNROLLED_PACKS
		for (uint other = 0; other < count; other++)
			greater += candidates[other] > own;
		if (greater + 1 == k)
			*least = own;
	}
}

KERNEL(pick)
{
	local ulong peaks[PEAKS], found[ROOM], least_peak, least_kept;
	local uint found_count, nan_count;
	uint k = report[STEP + 3], shares = k ? PEAKS : 0, count;

	if (!ITEM_IN_GROUP)
		least_peak = least_kept = found_count = nan_count = 0;
	for (uint share = ITEM_IN_GROUP; share < shares; share += GROUP_SIZE)
		peaks[share] = peak_of(ARGUMENTS, share, PACKS);
	barrier(CLK_LOCAL_MEM_FENCE);
	find_kth(peaks, shares, k, &least_peak);
	barrier(CLK_LOCAL_MEM_FENCE);
	for (uint share = ITEM_IN_GROUP; share < shares; share += GROUP_SIZE) {
		if (peaks[share] >> 32 == NAN_RANK)
			atomic_inc(&nan_count);
		else if (peaks[share] >= least_peak && k == 1)
			found[atomic_inc(&found_count)] = peaks[share];
		else if (peaks[share] >= least_peak)
			collect(ARGUMENTS, share, least_peak, found, &found_count);
	}
	barrier(CLK_LOCAL_MEM_FENCE);
	count = nan_count || found_count > ROOM ? 0 : found_count;
	find_kth(found, count, k, &least_kept);
	barrier(CLK_LOCAL_MEM_FENCE);
	for (uint i = ITEM_IN_GROUP; i < count; i += GROUP_SIZE) {
		uint id = ~(uint)found[i], place = 0;

		if (found[i] < least_kept)
			continue;
		for (uint other = 0; other < count; other++)
			place += found[other] >= least_kept && ~(uint)found[other] < id;
		report[PICKS + 1 + place] = id;
		report[PICKS + 1 + k + place] = as_uint(logits_value(logits[id]));
	}
	if (!ITEM_IN_GROUP)
		report[PICKS] = min(count, k);
}
