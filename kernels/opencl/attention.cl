// SPDX-License-Identifier: MIT
/*
 * A group takes QUERIES queries through their keys, BLOCK at a time, with a running softmax. For the
 * scores a work-item has a key; for the results it has values_LANES of the depth, and one of SLICES
 * shares of the keys. Keys that are hidden, and values past the last that counts, are not read.
 */
#define SLICES (GROUP_SIZE / ACROSS)

typedef union {
	lot_t all; /* a float for each query */
	float each[QUERIES];
} lot_pack;

INLINE lot_t scores_of(PARAMETERS, uint run, uint first_query, uint key, local const lot_t *staged)
{
	uint first = keys_AT(run) + key * keys_KEY;
	lot_pack products = { 0 }, added;
	bool is_seen = false;

	UNROLL for (uint i = 0; i < QUERIES; i++) {
		added.each[i] = mask_at(ARGUMENTS, run, first_query + i, key);
		is_seen |= !is_hidden(ARGUMENTS, added.each[i]);
	}
	if (!is_seen)
		return added.all;
#pragma unroll UNROLLED_STEPS
	for (uint k = 0; k < (uint)DEPTH; k += keys_LANES) {
#pragma OPENCL FP_CONTRACT ON
		keys_pack pack = LOAD_PACK(keys, first + k * keys_DEPTH);

		UNROLL for (uint i = 0; i < keys_LANES; i++)
			products.all = staged[k + i] * keys_value(pack.lanes[i]) + products.all;
	}
	UNROLL for (uint i = 0; i < QUERIES; i++)
		products.each[i] = score_of(ARGUMENTS, products.each[i], added.each[i]);
	return products.all;
}

INLINE bool any_counts(lot_t weights)
{
	lot_pack pack = { weights };
	bool counts = false;

	UNROLL for (uint i = 0; i < QUERIES; i++)
		counts |= pack.each[i] != 0;
	return counts;
}

INLINE bool is_unused_by_all(PARAMETERS, lot_t scores)
{
	lot_pack pack = { scores };
	bool is_key_unused = true;

	UNROLL for (uint i = 0; i < QUERIES; i++)
		is_key_unused &= is_unused(ARGUMENTS, pack.each[i]);
	return is_key_unused;
}

/* The weights of an unused key have a minus sign. */
INLINE void add_values(PARAMETERS, uint first, uint count, local const lot_t *weights, lot_t *totals)
{
	/* Rounds of a fixed length have all their loads under way at once. */
	for (uint done = 0; done < count; done += UNROLLED_STEPS * SLICES) {
		UNROLL for (uint step = 0; step < UNROLLED_STEPS; step++) {
#pragma OPENCL FP_CONTRACT ON
			uint key = done + step * SLICES + ITEM_IN_GROUP / ACROSS;
			values_pack pack = LOAD_PACK(values, first + min(key, count - 1) * values_KEY);
			lot_pack weight = { weights[min(key, count - 1)] };
			bool is_key_unused = HAS_MASK && signbit(weight.each[0]);

			UNROLL for (uint i = 0; i < values_LANES; i++) {
				float value = value_read(values_value(pack.lanes[i]), is_key_unused);

				totals[i] = fabs(weight.all) * (key < count ? value : 0) + totals[i];
			}
		}
	}
}

KERNEL(attention)
{
	local lot_t staged[DEPTH], weights[BLOCK], shares[GROUP_SIZE];
	local uint counted;
	uint item = ITEM_IN_GROUP, lots = (RUN_QUERIES + QUERIES - 1) / QUERIES;
	uint run = GROUP / PARTS / lots, first_query = GROUP / PARTS % lots * QUERIES;
	uint column = (GROUP % PARTS * ACROSS + item % ACROSS) * values_LANES;
	uint first_value = values_AT(run) + min(column, (uint)VALUE_DEPTH - values_LANES) * values_DEPTH;
	lot_t largest = -FLT_MAX, sum = 0, totals[values_LANES];

	for (uint i = item; i < QUERIES * (uint)DEPTH; i += GROUP_SIZE) {
		uint query = min(first_query + i / DEPTH, (uint)RUN_QUERIES - 1), k = i % DEPTH;

		((local float *)&staged[k])[i / DEPTH] = queries_value(
			queries[queries_AT(run) + query * queries_QUERY + k * queries_DEPTH]);
	}
	UNROLL for (uint i = 0; i < values_LANES; i++)
		totals[i] = 0;
	for (uint done = 0; done < (uint)KEYS; done += BLOCK) {
		uint count = min((uint)BLOCK, KEYS - done), end = 0;
		lot_t before = largest;

		barrier(CLK_LOCAL_MEM_FENCE);
		for (uint key = item; key < count; key += GROUP_SIZE) {
			weights[key] = scores_of(ARGUMENTS, run, first_query, done + key, staged);
			largest = fmax(largest, weights[key]);
		}
		COMBINE_IN(shares, lot_t, largest, fmax(a, b));
		if (!item)
			counted = 0;
		barrier(CLK_LOCAL_MEM_FENCE);
		before = exp(before - largest);
		sum *= before;
		UNROLL for (uint i = 0; i < values_LANES; i++)
			totals[i] *= before;
		for (uint key = item; key < count; key += GROUP_SIZE) {
			lot_t weight = fabs(exp(weights[key] - largest));

			weights[key] = is_unused_by_all(ARGUMENTS, weights[key]) ? -weight : weight;
			sum += weight;
			end = any_counts(weight) ? key + 1 : end;
		}
		if (end)
			atomic_max(&counted, end);
		barrier(CLK_LOCAL_MEM_FENCE);
		add_values(ARGUMENTS, first_value + done * values_KEY, counted, weights, totals);
	}
	COMBINE_IN(shares, lot_t, sum, a + b);
	UNROLL for (uint i = 0; i < values_LANES; i++)
		weights[item * values_LANES + i] = totals[i];
	barrier(CLK_LOCAL_MEM_FENCE);
	for (uint own = item; own < ACROSS * values_LANES; own += GROUP_SIZE) {
		uint k = GROUP % PARTS * ACROSS * values_LANES + own;
		lot_pack total = { 0 }, sums = { sum };

		for (uint slice = 0; slice < SLICES; slice++)
			total.all += weights[slice * ACROSS * values_LANES + own];
		UNROLL for (uint i = 0; i < QUERIES; i++)
			if (k < (uint)VALUE_DEPTH && first_query + i < (uint)RUN_QUERIES)
				out[out_AT(run) + (first_query + i) * out_QUERY + k * out_DEPTH] =
					out_element(result_of(ARGUMENTS, total.each[i], sums.each[i]));
	}
}
