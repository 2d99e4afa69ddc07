// SPDX-License-Identifier: MIT
/*
 * Attention for one query, where the time goes on waiting for loads. TEAM work-items share a key's
 * depth, and each of the group's SLICES teams takes STEPS keys in a round, with a running softmax.
 * PARTS groups compute the same scores, and each has WIDTH of the results: RESULTS for a member.
 */
#define SLICES (GROUP_SIZE / TEAM)
#define ROUND (SLICES * STEPS)
#define KEY_PACKS ((DEPTH / keys_LANES + TEAM - 1) / TEAM) /* of a work-item */
#define VALUE_PACKS (RESULTS / values_LANES)
#define WIDTH (TEAM * RESULTS)
#define MEMBER (ITEM_IN_GROUP % TEAM)
#define SLICE (ITEM_IN_GROUP / TEAM)
/* The slices' results are added in two stages, of which the first leaves so many. */
#define BATCHES ((SLICES + RESULTS - 1) / RESULTS)

struct locals {
	float products[STEPS][GROUP_SIZE];
	float2 shares[SLICES][WIDTH], batches[BATCHES][WIDTH]; /* of a result, and of the weights */
	int largest; /* see in_order() */
	uint end; /* of the keys that are not hidden */
};

struct round {
	keys_pack key_packs[STEPS][KEY_PACKS];
	values_pack value_packs[STEPS][VALUE_PACKS];
	float added[STEPS];
};

struct place {
	uint run, query, column;
};

/* Makes a float's bits an integer that compares as the float does, and back. */
INLINE int in_order(int bits)
{
	return bits < 0 ? bits ^ INT_MAX : bits;
}

/* The first term is known when compiling, and mostly true. */
INLINE bool has_pack(uint pack)
{
	return (pack + 1) * TEAM * keys_LANES <= DEPTH || (pack * TEAM + MEMBER) * keys_LANES < DEPTH;
}

INLINE global const keys_t *key_at(PARAMETERS, struct place place, uint key, uint pack)
{
	uint first = keys_AT(place.run) + min(key, (uint)KEYS - 1) * keys_KEY +
		     MEMBER * keys_LANES * keys_DEPTH;

	return keys + first + pack * TEAM * keys_LANES * keys_DEPTH;
}

INLINE global const values_t *value_at(PARAMETERS, struct place place, uint key, uint pack)
{
	uint column = min(place.column + pack * values_LANES, (uint)VALUE_DEPTH - values_LANES);

	return values + (values_AT(place.run) + min(key, (uint)KEYS - 1) * values_KEY +
			 column * values_DEPTH);
}

INLINE void load_round(PARAMETERS, struct place place, uint done, struct round *own)
{
	UNROLL for (uint step = 0; step < STEPS; step++) {
		uint key = done + step * SLICES + SLICE;

		UNROLL for (uint pack = 0; pack < KEY_PACKS; pack++)
			if (has_pack(pack))
				own->key_packs[step][pack].bits =
					*(global const keys_bits *)key_at(ARGUMENTS, place, key, pack);
	}
	UNROLL for (uint step = 0; step < STEPS; step++) {
		uint key = done + step * SLICES + SLICE;

		UNROLL for (uint pack = 0; pack < VALUE_PACKS; pack++)
			own->value_packs[step][pack].bits =
				*(global const values_bits *)value_at(ARGUMENTS, place, key, pack);
		own->added[step] = mask_at(ARGUMENTS, place.run, place.query, key);
	}
}

/* Of this work-item's share of the keys after the first round; 0 if all are hidden. */
INLINE uint end_of_seen(PARAMETERS, struct place place)
{
	uint end = 0;

	for (uint done = ROUND; done < (uint)KEYS; done += 4 * GROUP_SIZE) {
		UNROLL for (uint i = 0; i < 4; i++) {
			uint key = min(done + i * GROUP_SIZE + ITEM_IN_GROUP, (uint)KEYS - 1);

			if (!is_hidden(ARGUMENTS, mask_at(ARGUMENTS, place.run, place.query, key)))
				end = key + 1;
		}
	}
	return end;
}

INLINE float product_of(const float *query, const keys_pack *packs)
{
	float sum = 0;

	UNROLL for (uint pack = 0; pack < KEY_PACKS; pack++)
		if (has_pack(pack))
			UNROLL for (uint i = 0; i < keys_LANES; i++)
				sum = multiply_add(query[pack * keys_LANES + i],
						   keys_value(packs[pack].lanes[i]), sum);
	return sum;
}

/* Whether hidden keys have any weight, as when there are no others. */
INLINE bool hidden_keys_count(PARAMETERS, float largest)
{
	return exp((MASK_IS_ADDED ? SWALLOWING : as_float(MASKED_SCORE)) - largest) != 0;
}

INLINE void store_results(PARAMETERS, local struct locals *locals, struct place place, uint part)
{
	uint item = ITEM_IN_GROUP;

	for (uint own = item; own < BATCHES * WIDTH; own += GROUP_SIZE) {
		float2 total = 0;

		UNROLL for (uint i = 0; i < SLICES / BATCHES; i++)
			total += locals->shares[i * BATCHES + own / WIDTH][own % WIDTH];
		locals->batches[own / WIDTH][own % WIDTH] = total;
	}
	barrier(CLK_LOCAL_MEM_FENCE);
	for (uint own = item; own < WIDTH && part * WIDTH + own < VALUE_DEPTH; own += GROUP_SIZE) {
		float2 total = 0;

		UNROLL for (uint i = 0; i < BATCHES; i++)
			total += locals->batches[i][own];
		out[out_AT(place.run) + place.query * out_QUERY + (part * WIDTH + own) * out_DEPTH] =
			out_element(result_of(ARGUMENTS, total.x, total.y));
	}
}

INLINE void run_group(PARAMETERS, local struct locals *locals, struct turn turn)
{
	uint part = turn.group % PARTS, end, done = 0;
	struct place place = {
		.run = turn.group / PARTS / RUN_QUERIES,
		.query = turn.group / PARTS % RUN_QUERIES,
		.column = part * WIDTH + MEMBER * RESULTS,
	};
	uint first = queries_AT(place.run) + place.query * queries_QUERY;
	float query[KEY_PACKS * keys_LANES], largest = -FLT_MAX, sum = 0, totals[RESULTS] = { 0 };
	struct round own = { 0 };

	if (!ITEM_IN_GROUP) {
		locals->largest = in_order(as_int(largest));
		locals->end = 0;
	}
	await_turn(turn);
	UNROLL for (uint i = 0; i < KEY_PACKS * keys_LANES; i += queries_LANES) {
		uint k = (i / keys_LANES * TEAM + MEMBER) * keys_LANES + i % keys_LANES;
		queries_pack pack =
			LOAD_PACK(queries, first + (has_pack(i / keys_LANES) ? k : 0) * queries_DEPTH);

		UNROLL for (uint lane = 0; lane < queries_LANES; lane++)
			query[i + lane] = queries_value(pack.lanes[lane]);
	}
	load_round(ARGUMENTS, place, 0, &own);
	end = end_of_seen(ARGUMENTS, place);
	while (true) {
		float scores[STEPS], before = largest;

		UNROLL for (uint step = 0; step < STEPS; step++)
			locals->products[step][ITEM_IN_GROUP] = product_of(query, own.key_packs[step]);
		barrier(CLK_LOCAL_MEM_FENCE);
		UNROLL for (uint step = 0; step < STEPS; step++) {
			float product = 0;

			UNROLL for (uint i = 0; i < TEAM; i++)
				product += locals->products[step][SLICE * TEAM + i];
			scores[step] = done + step * SLICES + SLICE < (uint)KEYS ?
					       score_of(ARGUMENTS, product, own.added[step]) :
					       -INFINITY;
			largest = fmax(largest, scores[step]);
		}
		if (!MEMBER)
			atomic_max(&locals->largest, in_order(as_int(largest)));
		if (end && !done)
			atomic_max(&locals->end, end);
		barrier(CLK_LOCAL_MEM_FENCE);
		largest = as_float(in_order(locals->largest));
		before = exp(before - largest);
		sum *= before;
		UNROLL for (uint i = 0; i < RESULTS; i++)
			totals[i] *= before;
		UNROLL for (uint step = 0; step < STEPS; step++) {
			float weight = exp(scores[step] - largest);
			bool is_key_unused = is_unused(ARGUMENTS, own.added[step]);

			sum += weight;
			UNROLL for (uint i = 0; i < RESULTS; i++) {
				values_pack pack = own.value_packs[step][i / values_LANES];
				float value = values_value(pack.lanes[i % values_LANES]);

				totals[i] = multiply_add(weight, value_read(value, is_key_unused), totals[i]);
			}
		}
		done += ROUND;
		if (done >= (uint)KEYS ||
		    (done >= locals->end && !hidden_keys_count(ARGUMENTS, largest)))
			break;
		load_round(ARGUMENTS, place, done, &own);
	}
	UNROLL for (uint i = 0; i < RESULTS; i++)
		locals->shares[SLICE][MEMBER * RESULTS + i] = (float2)(totals[i], sum);
	barrier(CLK_LOCAL_MEM_FENCE);
	store_results(ARGUMENTS, locals, place, part);
}
