// SPDX-License-Identifier: MIT
/*
 * Attention on tensor cores, with a running softmax. A warp has 16 queries and takes 32 keys at a
 * step; SLICES warps share out the steps, and the others of a group read the same keys.
 * As in mma.cl, operands never pass through local memory: thread 4 * R + K has queries R and R + 8, and reads what lies side by side, since the depth may
 * come in any order. So column C of a result's tile N is element C * VALUE_TILES + N of the values.
 */
#define WARP 32
#define KEY_TILES 4
#define STEP_KEYS (KEY_TILES * 8)
#define QUARTER (DEPTH / 4)
#define VALUE_TILES (VALUE_DEPTH / 8)
#define ROW (ITEM_IN_GROUP % WARP / 4)
#define QUAD (ITEM_IN_GROUP % 4)

/*
 * So many elements that follow one another along the depth. The name of a cache or a constant is a
 * macro, so a macro cannot hand it to another that would paste it.
 */
#define LOAD_LANES(from, pack_t, bits_t, lanes_of_pack, step, count, to)            \
	UNROLL for (uint i = 0; i < (count); i += lanes_of_pack) {                  \
		pack_t pack = { *(global const bits_t *)((from) + i * step) };      \
                                                                                    \
		UNROLL for (uint lane = 0; lane < lanes_of_pack; lane++)            \
			(to)[i + lane] = pack.lanes[lane];                          \
	}
#define LOAD_RUN(x, at, count, to) \
	LOAD_LANES(x + (at), x##_pack, x##_bits, x##_LANES, x##_DEPTH, count, to)

/* The thread's quarter of a row, in pieces that keep a quad's loads together. */
#define LOAD_QUARTER(x, at, to)                                                             \
	UNROLL for (uint k = 0; k < QUARTER; k += PIECE)                                    \
		LOAD_LANES(x + ((at) + (k * 4 + QUAD * PIECE) * x##_DEPTH), x##_pack,       \
			   x##_bits, x##_LANES, x##_DEPTH, PIECE, (to) + k)

INLINE uint two_of(float a, float b)
{
	return two_halves(as_uint2((float2)(a, b)));
}

#define PAIR(type, value, a, b)                                                    \
	(sizeof(type) == 2 && !USES_BFLOAT ? upsample((ushort)(b), (ushort)(a)) : \
					     two_of(value(a), value(b)))
#define TWO(x, a, b) PAIR(x##_t, x##_value, a, b)
#define FOUR(x, four)                                               \
	((uint2)(PAIR(x##_t, x##_value, (four)[0], (four)[1]), \
		 PAIR(x##_t, x##_value, (four)[2], (four)[3])))

/* Of the thread's two queries. */
struct progress {
	float largest[2], sum[2];
	float totals[VALUE_TILES][4];
};

/* Moves a query's sums to a new largest score. */
INLINE void rebase(struct progress *own, uint side, float largest)
{
	float factor = native_exp(own->largest[side] - largest);

	own->largest[side] = largest;
	own->sum[side] *= factor;
	UNROLL for (uint n = 0; n < VALUE_TILES; n++) {
		own->totals[n][side * 2] *= factor;
		own->totals[n][side * 2 + 1] *= factor;
	}
}

/* The scores become weights. */
INLINE void weigh(PARAMETERS, struct progress *own, float scores[KEY_TILES][4])
{
	UNROLL for (uint side = 0; side < 2; side++) {
		float largest = own->largest[side];

		UNROLL for (uint i = 0; i < KEY_TILES * 2; i++)
			largest = fmax(largest, scores[i / 2][side * 2 + i % 2]);
		largest = fmax(largest, exchange(ARGUMENTS, largest, 1));
		largest = fmax(largest, exchange(ARGUMENTS, largest, 2));
		rebase(own, side, largest);
		UNROLL for (uint i = 0; i < KEY_TILES * 2; i++) {
			float *score = &scores[i / 2][side * 2 + i % 2];

			*score = native_exp(*score - largest);
			own->sum[side] += *score;
		}
	}
}

INLINE void add_keys(PARAMETERS, uint run, uint query, uint first_key, uint2 asked[2][QUARTER / 4],
		     struct progress *own)
{
	float scores[KEY_TILES][4] = { { 0 } };
	values_t v[KEY_TILES * 2][VALUE_TILES];

	UNROLL for (uint n = 0; n < KEY_TILES * 2; n++) {
		uint key = min(first_key + n / 2 * 8 + QUAD * 2 + n % 2, (uint)KEYS - 1);

		LOAD_RUN(values, values_AT(run) + key * values_KEY + ROW * VALUE_TILES * values_DEPTH,
			 VALUE_TILES, v[n])
	}
	UNROLL for (uint n = 0; n < KEY_TILES; n++) {
		uint key = min(first_key + n * 8 + ROW, (uint)KEYS - 1);
		keys_t quarter[QUARTER];

		LOAD_QUARTER(keys, keys_AT(run) + key * keys_KEY, quarter)
		UNROLL for (uint k = 0; k < QUARTER / 4; k++)
			multiply_tile(ARGUMENTS, scores[n], asked[0][k], asked[1][k],
				      FOUR(keys, quarter + 4 * k));
	}
	UNROLL for (uint i = 0; i < KEY_TILES * 4; i++) {
		uint key = first_key + i / 4 * 8 + QUAD * 2 + i % 2;
		float added = mask_at(ARGUMENTS, run, query + i / 2 % 2 * 8, key);
		float score = score_of(ARGUMENTS, scores[i / 4][i % 4], added);

		scores[i / 4][i % 4] = key < (uint)KEYS ? score : -INFINITY;
	}
	weigh(ARGUMENTS, own, scores);
	UNROLL for (uint n = 0; n < KEY_TILES; n += 2) {
		const float *a = scores[n], *b = scores[n + 1];
		uint2 upper = (uint2)(two_of(a[0], a[1]), two_of(b[0], b[1]));
		uint2 lower = (uint2)(two_of(a[2], a[3]), two_of(b[2], b[3]));

		UNROLL for (uint k = 0; k < VALUE_TILES; k++)
			multiply_tile(ARGUMENTS, own->totals[k], upper, lower,
				      (uint2)(TWO(values, v[2 * n][k], v[2 * n + 1][k]),
					      TWO(values, v[2 * n + 2][k], v[2 * n + 3][k])));
	}
}

INLINE void store_query(PARAMETERS, uint at, const struct progress *own, uint side)
{
	float factor = 1 / own->sum[side];
	bool gives_zeros = ZEROES_NAN_ROWS && !(own->sum[side] > 0);

	UNROLL for (uint i = 0; i < 2 * VALUE_TILES; i += out_LANES) {
		out_pack pack;

		UNROLL for (uint k = i; k < i + out_LANES; k++) {
			float total = own->totals[k % VALUE_TILES][side * 2 + k / VALUE_TILES];

			pack.lanes[k - i] = out_element(gives_zeros ? 0 : total * factor);
		}
		STORE_PACK(out, at + (QUAD * 2 * VALUE_TILES + i) * out_DEPTH, pack);
	}
}

KERNEL(flash)
{
	uint lots = (RUN_QUERIES + 15) / 16, slice = ITEM_IN_GROUP / WARP % SLICES;
	uint lot = min(ITEM / (WARP * SLICES), RUNS * lots - 1);
	uint run = lot / lots, query = lot % lots * 16 + ROW;
	struct progress own = { .largest = { -FLT_MAX, -FLT_MAX } };
	uint2 asked[2][QUARTER / 4];

	UNROLL for (uint side = 0; side < 2; side++) {
		uint row = min(query + side * 8, (uint)RUN_QUERIES - 1);
		queries_t quarter[QUARTER];

		LOAD_QUARTER(queries, queries_AT(run) + row * queries_QUERY, quarter)
		UNROLL for (uint k = 0; k < QUARTER / 4; k++)
			asked[side][k] = FOUR(queries, quarter + 4 * k);
	}
	for (uint done = 0; done < (uint)KEYS; done += SLICES * STEP_KEYS)
		add_keys(ARGUMENTS, run, query, done + slice * STEP_KEYS, asked, &own);
	UNROLL for (uint side = 0; side < 2; side++) {
		own.sum[side] += exchange(ARGUMENTS, own.sum[side], 1);
		own.sum[side] += exchange(ARGUMENTS, own.sum[side], 2);
	}

#if SLICES > 1
	local float4 shares[SLICES - 1][VALUE_TILES + 1][GROUP_SIZE / SLICES];
	uint thread = ITEM_IN_GROUP / (WARP * SLICES) * WARP + ITEM_IN_GROUP % WARP;

	if (slice) {
		shares[slice - 1][VALUE_TILES][thread] =
			(float4)(own.largest[0], own.largest[1], own.sum[0], own.sum[1]);
		UNROLL for (uint n = 0; n < VALUE_TILES; n++)
			shares[slice - 1][n][thread] = (float4)(own.totals[n][0], own.totals[n][1],
								own.totals[n][2], own.totals[n][3]);
	}
	barrier(CLK_LOCAL_MEM_FENCE);
	if (slice)
		return;
	UNROLL for (uint from = 0; from < SLICES - 1; from++) {
		float4 other = shares[from][VALUE_TILES][thread];
		float2 factors;

		rebase(&own, 0, fmax(own.largest[0], other.x));
		rebase(&own, 1, fmax(own.largest[1], other.y));
		factors = native_exp(other.xy - (float2)(own.largest[0], own.largest[1]));
		own.sum[0] += other.z * factors.x;
		own.sum[1] += other.w * factors.y;
		UNROLL for (uint n = 0; n < VALUE_TILES; n++) {
			float4 totals = shares[from][n][thread] * factors.xxyy;

			own.totals[n][0] += totals.x;
			own.totals[n][1] += totals.y;
			own.totals[n][2] += totals.z;
			own.totals[n][3] += totals.w;
		}
	}
#endif
	UNROLL for (uint side = 0; side < 2; side++)
		if (lot == ITEM / (WARP * SLICES) && query + side * 8 < (uint)RUN_QUERIES)
			store_query(ARGUMENTS, out_AT(run) + (query + side * 8) * out_QUERY, &own, side);
}
