// SPDX-License-Identifier: MIT
/*
 * Attention on tensor cores, with a running softmax. A group's keys and values pass through local
 * memory, in stages of two steps. A warp has a lot of 16 queries, of which thread 4 * R + K holds
 * queries R and R + 8. With two SLICES, two warps have each lot, and take a step each.
 */
#define WARP 32
#define WARPS (GROUP_SIZE / WARP)
#define STEP_KEYS (KEY_TILES * 8)
#define STAGE_KEYS (2 * STEP_KEYS)
#define VALUE_TILES (VALUE_DEPTH / 8)
#define CHUNK (SPLITS_FLOATS ? 4 : 8) /* elements */
#define WORD (CHUNK / 4)
#define DEPTH_PARTS (DEPTH / CHUNK / 2)
#define ROW (ITEM_IN_GROUP % WARP / 4)
#define QUAD (ITEM_IN_GROUP % 4)

/*
 * In chunks of 16 bytes, a stage has swizzled rows of KEY_PITCH and then of VALUE_PITCH. It ends
 * with what the mask adds, if that is the same for all queries.
 */
#define VALUE_CHUNK (STAGE_KEYS * KEY_PITCH)
#define MASK_CHUNK (VALUE_CHUNK + STAGE_KEYS * VALUE_PITCH)
#define STAGE_CHUNKS (MASK_CHUNK + STAGE_KEYS / 4)
/* In floats: a query's totals, its largest score and its sum. */
#define RESULT_PITCH (VALUE_DEPTH + 8)
#define RESULT_CHUNKS (WARPS * 16 * RESULT_PITCH / 4)

/* Of a stage's chunk with this number: neighbours read along the depth if x is stored so. */
#define ROW_OF(x, depth, own) (x##_LANES > 1 ? (own) / ((depth) / CHUNK) : (own) % STAGE_KEYS)
#define CHUNK_OF(x, depth, own) (x##_LANES > 1 ? (own) % ((depth) / CHUNK) : (own) / STAGE_KEYS)

#define STAGE_ROWS(x, depth, pitch, first_key, to)                                           \
	UNROLL for (uint done = 0; done < STAGE_KEYS * (depth) / CHUNK; done += GROUP_SIZE) {\
		uint own = done + ITEM_IN_GROUP, chunks = (depth) / CHUNK;                   \
		uint row = ROW_OF(x, depth, own), chunk = CHUNK_OF(x, depth, own);           \
		uint at = x##_AT(run) + min((first_key) + row, (uint)KEYS - 1) * x##_KEY +   \
			  chunk * CHUNK * x##_DEPTH;                                         \
		local uint4 *place = (to) + swizzled(row * (pitch) + chunk, pitch);          \
		float f[CHUNK];                                                              \
                                                                                             \
		if (done + GROUP_SIZE > STAGE_KEYS * chunks && own >= STAGE_KEYS * chunks)   \
			break;                                                               \
		if (x##_IS_COPIED) {                                                         \
			start_copy(place, (global const uint4 *)(x + at));                   \
			continue;                                                            \
		}                                                                            \
		UNROLL for (uint i = 0; i < CHUNK; i += x##_LANES) {                         \
			x##_pack pack = { *(global const x##_bits *)(x + at + i * x##_DEPTH) }; \
                                                                                             \
			UNROLL for (uint lane = 0; lane < x##_LANES; lane++)                 \
				f[i + lane] = x##_value(pack.lanes[lane]);                   \
		}                                                                            \
		*place = (uint4)(word_of(f), word_of(f + WORD), word_of(f + 2 * WORD),       \
				 word_of(f + 3 * WORD));                                     \
	}

/* A float, or two halves. */
INLINE uint word_of(const float *floats)
{
#if SPLITS_FLOATS
	return as_uint(floats[0]);
#else
	return two_halves(as_uint2((float2)(floats[0], floats[1])));
#endif
}

INLINE uint word_of_query(PARAMETERS, uint at)
{
	float floats[WORD];

	UNROLL for (uint i = 0; i < WORD; i++) {
		queries_pack pack = LOAD_PACK(queries, at + i / queries_LANES * queries_DEPTH);

		floats[i] = queries_value(pack.lanes[i % queries_LANES]);
	}
	return word_of(floats);
}

INLINE void fill_stage(PARAMETERS, uint run, uint first_key, local uint4 *stage)
{
	STAGE_ROWS(keys, DEPTH, KEY_PITCH, first_key, stage)
	STAGE_ROWS(values, VALUE_DEPTH, VALUE_PITCH, first_key, stage + VALUE_CHUNK)
	end_copies();
	for (uint key = ITEM_IN_GROUP; HAS_MASK && MASK_IS_ROW && key < STAGE_KEYS; key += GROUP_SIZE)
		((local float *)(stage + MASK_CHUNK))[key] = mask_at(ARGUMENTS, run, 0, first_key + key);
}

#if SPLITS_FLOATS
#define EXPONENTS 0x7f800000u
#define SIGNS 0x80000000u
#else
#define EXPONENTS (USES_BFLOAT ? 0x7f807f80u : 0x7c007c00u)
#define SIGNS 0x80008000u
#endif

/* The sign bits of the elements that are not finite: only a full exponent carries into them. */
INLINE uint4 not_finite(uint4 chunk)
{
	return ((chunk & EXPONENTS) + (SIGNS - EXPONENTS)) & SIGNS;
}

INLINE local uint4 *value_chunk(local uint4 *stage, uint own)
{
	return stage + VALUE_CHUNK +
	       swizzled(ROW_OF(values, VALUE_DEPTH, own) * VALUE_PITCH +
				CHUNK_OF(values, VALUE_DEPTH, own), VALUE_PITCH);
}

/* Does value_read() on what this thread has staged, for queries from top to before end. */
INLINE void clean_values(PARAMETERS, uint run, uint top, uint end, uint first_key, local uint4 *stage)
{
	const uint count = STAGE_KEYS * VALUE_DEPTH / CHUNK;
	uint4 found = 0;

	UNROLL for (uint done = 0; done < count; done += GROUP_SIZE)
		if (done + GROUP_SIZE <= count || done + ITEM_IN_GROUP < count)
			found |= not_finite(*value_chunk(stage, done + ITEM_IN_GROUP));
	if (!(found.x | found.y | found.z | found.w))
		return;
#pragma unroll 1
	for (uint own = ITEM_IN_GROUP; own < count; own += GROUP_SIZE) {
		uint key = first_key + ROW_OF(values, VALUE_DEPTH, own), query = top;
		uint4 signs = not_finite(*value_chunk(stage, own));

		while (query < end && is_unused(ARGUMENTS, mask_at(ARGUMENTS, run, query, key)))
			query++;
		if (query == end)
			*value_chunk(stage, own) &= ~(signs | signs - (signs >> (32 / WORD - 1)));
	}
}

/* Of the thread's two queries. */
struct progress {
	float largest[2], sum[2];
	float totals[VALUE_TILES][4];
};

/* Where a score is only scaled, that waits until here. */
INLINE float weight_of(PARAMETERS, float score, float largest)
{
	return quick_exp2((score - largest) * (SCALES_LATE ? as_float(SCALE) * M_LOG2E_F : M_LOG2E_F));
}

/* The scores become weights, and the sums move to the new largest score. */
INLINE void weigh(PARAMETERS, struct progress *own, float scores[KEY_TILES][4])
{
	UNROLL for (uint side = 0; side < 2; side++) {
		float largest = own->largest[side], factor;

		UNROLL for (uint i = 0; i < KEY_TILES * 2; i++)
			largest = fmax(largest, scores[i / 2][side * 2 + i % 2]);
		largest = fmax(largest, exchange(ARGUMENTS, largest, 1));
		largest = fmax(largest, exchange(ARGUMENTS, largest, 2));
		factor = weight_of(ARGUMENTS, own->largest[side], largest);
		own->largest[side] = largest;
		own->sum[side] *= factor;
		UNROLL for (uint i = 0; i < VALUE_TILES * 2; i++)
			own->totals[i / 2][side * 2 + i % 2] *= factor;
		UNROLL for (uint i = 0; i < KEY_TILES * 2; i++) {
			float *score = &scores[i / 2][side * 2 + i % 2];

			*score = weight_of(ARGUMENTS, *score, largest);
			own->sum[side] += *score;
		}
	}
}

/* Of a step's score with this number. */
INLINE uint key_of(uint first_key, uint number)
{
	return first_key + number / 4 * 8 + QUAD * 2 + number % 2;
}

#if SPLITS_FLOATS
INLINE void multiply_keys(PARAMETERS, uint2 asked[2][DEPTH_PARTS], local const uint4 *k,
			  float scores[KEY_TILES][4])
{
	UNROLL for (uint n = 0; n < KEY_TILES; n += 2) {
		uint2 tiles[2][DEPTH_PARTS];

		UNROLL for (uint d = 0; d < DEPTH_PARTS; d++) {
			uint4 square = load_square(k + n * 8 * KEY_PITCH, 2 * d, KEY_PITCH, false);

			tiles[0][d] = square.xz;
			tiles[1][d] = square.yw;
		}
		UNROLL for (uint i = 0; i < 2; i++)
			multiply_split(ARGUMENTS, scores[n + i], DEPTH_PARTS, asked[0], asked[1], tiles[i]);
	}
}

/* A thread has the weights of two neighbouring keys in each tile, and so reads their values. */
INLINE void multiply_values(PARAMETERS, float shares[KEY_TILES][4], local const uint4 *v,
			    float totals[VALUE_TILES][4])
{
	UNROLL for (uint d = 0; d < VALUE_TILES; d++) {
		uint2 upper[KEY_TILES], lower[KEY_TILES], column[KEY_TILES];
		uint first = QUAD * 2 * VALUE_PITCH + 2 * d + ROW / 4;
		local const uint *even = (local const uint *)(v + swizzled(first, VALUE_PITCH));
		local const uint *odd = (local const uint *)(v + swizzled(first + VALUE_PITCH, VALUE_PITCH));

		UNROLL for (uint n = 0; n < KEY_TILES; n++) {
			uint at = n * 8 * VALUE_PITCH * 4 + ROW % 4;

			upper[n] = as_uint2((float2)(shares[n][0], shares[n][1]));
			lower[n] = as_uint2((float2)(shares[n][2], shares[n][3]));
			column[n] = (uint2)(even[at], odd[at]);
		}
		multiply_split(ARGUMENTS, totals[d], KEY_TILES, upper, lower, column);
	}
}
#else
INLINE void multiply_keys(PARAMETERS, uint2 asked[2][DEPTH_PARTS], local const uint4 *k,
			  float scores[KEY_TILES][4])
{
	UNROLL for (uint d = 0; d < DEPTH_PARTS; d++) {
		UNROLL for (uint n = 0; n < KEY_TILES; n += 2) {
			uint4 square = load_square(k + n * 8 * KEY_PITCH, 2 * d, KEY_PITCH, false);

			multiply_tile(ARGUMENTS, scores[n], asked[0][d], asked[1][d], square.xz);
			multiply_tile(ARGUMENTS, scores[n + 1], asked[0][d], asked[1][d], square.yw);
		}
	}
}

INLINE void multiply_values(PARAMETERS, float shares[KEY_TILES][4], local const uint4 *v,
			    float totals[VALUE_TILES][4])
{
	UNROLL for (uint n = 0; n < KEY_TILES; n += 2) {
		uint2 upper = (uint2)(word_of(shares[n]), word_of(shares[n + 1]));
		uint2 lower = (uint2)(word_of(shares[n] + 2), word_of(shares[n + 1] + 2));

		UNROLL for (uint d = 0; d < VALUE_TILES; d += 2) {
			uint4 square = load_square(v + n * 8 * VALUE_PITCH, d, VALUE_PITCH, true);

			multiply_tile(ARGUMENTS, totals[d], upper, lower, square.xy);
			multiply_tile(ARGUMENTS, totals[d + 1], upper, lower, square.zw);
		}
	}
}
#endif

INLINE void add_step(PARAMETERS, uint run, uint query, uint first_key, local const uint4 *stage,
		     uint2 asked[2][DEPTH_PARTS], struct progress *own)
{
	local const uint4 *k = stage + first_key % STAGE_KEYS * KEY_PITCH;
	local const uint4 *v = stage + VALUE_CHUNK + first_key % STAGE_KEYS * VALUE_PITCH;
	local const float *row_mask = (local const float *)(stage + MASK_CHUNK);
	float scores[KEY_TILES][4] = { { 0 } };

	multiply_keys(ARGUMENTS, asked, k, scores);
	UNROLL for (uint i = 0; !SCALES_LATE && i < KEY_TILES * 4; i++) {
		float added = HAS_MASK && MASK_IS_ROW ?
				      row_mask[key_of(first_key % STAGE_KEYS, i)] :
				      mask_at(ARGUMENTS, run, query + i / 2 % 2 * 8, key_of(first_key, i));

		scores[i / 4][i % 4] = score_of(ARGUMENTS, scores[i / 4][i % 4], added);
	}
	if (first_key + STEP_KEYS > (uint)KEYS)
		UNROLL for (uint i = 0; i < KEY_TILES * 4; i++)
			if (key_of(first_key, i) >= (uint)KEYS)
				scores[i / 4][i % 4] = -INFINITY;
	weigh(ARGUMENTS, own, scores);
	multiply_values(ARGUMENTS, scores, v, own->totals);
}

INLINE void leave_results(PARAMETERS, const struct progress *own, local float *results)
{
	UNROLL for (uint side = 0; side < 2; side++) {
		local float2 *row = (local float2 *)(results + (ITEM_IN_GROUP / WARP * 16 + side * 8 + ROW) *
								       RESULT_PITCH);
		float sum = own->sum[side] + exchange(ARGUMENTS, own->sum[side], 1);

		sum += exchange(ARGUMENTS, sum, 2);
		UNROLL for (uint n = 0; n < VALUE_TILES; n++)
			row[n * 4 + QUAD] = (float2)(own->totals[n][side * 2], own->totals[n][side * 2 + 1]);
		if (!QUAD)
			row[VALUE_DEPTH / 2] = (float2)(own->largest[side], sum);
	}
}

/* Joins two slices' results for a query. A slice that is alone is joined with itself. */
INLINE void store_lanes(PARAMETERS, uint at, local const float *a, local const float *b, uint first)
{
	float largest = fmax(a[VALUE_DEPTH], b[VALUE_DEPTH]);
	float2 factors = (float2)(weight_of(ARGUMENTS, a[VALUE_DEPTH], largest),
				  weight_of(ARGUMENTS, b[VALUE_DEPTH], largest));
	float sum = factors.x * a[VALUE_DEPTH + 1] + factors.y * b[VALUE_DEPTH + 1];
	out_pack pack;

	factors *= native_recip(sum);
	UNROLL for (uint i = 0; i < out_LANES; i++) {
		float result = multiply_add(a[first + i], factors.x, b[first + i] * factors.y);

		pack.lanes[i] = out_element(ZEROES_NAN_ROWS && !(sum > 0) ? 0 : result);
	}
	STORE_PACK(out, at + first * out_DEPTH, pack);
}

KERNEL(flash)
{
	local uint4 memory[2 * STAGE_CHUNKS > RESULT_CHUNKS ? 2 * STAGE_CHUNKS : RESULT_CHUNKS]
		__attribute__((aligned(128)));
	local float *results = (local float *)memory;
	uint height = WARPS * 16 >> (SLICES - 1), slice = ITEM_IN_GROUP / 2 >= height;
	uint run = GROUP / RUN_GROUPS, top = GROUP % RUN_GROUPS * height;
	uint query = top + ITEM_IN_GROUP / WARP * 16 - slice * height + ROW;
	struct progress own = { .largest = { -FLT_MAX, -FLT_MAX } };
	uint2 asked[2][DEPTH_PARTS];

	fill_stage(ARGUMENTS, run, 0, memory);
	UNROLL for (uint n = 0; n < 2 * DEPTH_PARTS; n++) {
		uint row = min(query + n % 2 * 8, (uint)RUN_QUERIES - 1);
		uint first = n / 2 * 2 * CHUNK + QUAD * WORD;
		uint at = queries_AT(run) + row * queries_QUERY + first * queries_DEPTH;

		asked[n % 2][n / 2] = (uint2)(word_of_query(ARGUMENTS, at),
					      word_of_query(ARGUMENTS, at + CHUNK * queries_DEPTH));
	}
	for (uint done = 0, turn = 0; done < (uint)KEYS; done += STAGE_KEYS, turn ^= 1) {
		await_copies(0);
		if (HAS_MASK)
			clean_values(ARGUMENTS, run, top, top + height, done, memory + turn * STAGE_CHUNKS);
		barrier(CLK_LOCAL_MEM_FENCE);
		if (done + STAGE_KEYS < (uint)KEYS)
			fill_stage(ARGUMENTS, run, done + STAGE_KEYS, memory + !turn * STAGE_CHUNKS);
#pragma unroll 1
		for (uint step = 0; step < 2; step += SLICES)
			add_step(ARGUMENTS, run, query, done + (step + slice) * STEP_KEYS,
				 memory + turn * STAGE_CHUNKS, asked, &own);
	}
	barrier(CLK_LOCAL_MEM_FENCE);
	leave_results(ARGUMENTS, &own, results);
	barrier(CLK_LOCAL_MEM_FENCE);
	for (uint i = ITEM_IN_GROUP * out_LANES; i < min(height, RUN_QUERIES - top) * VALUE_DEPTH;
	     i += GROUP_SIZE * out_LANES) {
		uint row = i / VALUE_DEPTH;

		store_lanes(ARGUMENTS, out_AT(run) + (top + row) * out_QUERY, results + row * RESULT_PITCH,
			    results + (row + (SLICES - 1) * height) * RESULT_PITCH, i % VALUE_DEPTH);
	}
}
