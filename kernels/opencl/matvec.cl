// SPDX-License-Identifier: MIT
/*
 * A few ROWS of floats times a matrix, where the time goes on reading the weights. Those are
 * [group][chunk of 16 bytes][column]. A group has ACROSS columns, and SLICES work-items for each,
 * which share out the chunks: in a pass each takes up to STEPS of them. A step of decoding is a long
 * series of such products, so every load is started as early as it can be.
 *
 * With NORMALISES, the rows are first divided by the root of their mean square. With GATE, each two
 * columns are a gate and its factor. With PARTS > 1, the columns are those of several products.
 * With ROUNDS_ROWS, each chunk of a row is rounded to 16 bits and multiplied in integers.
 */
#define PER_CHUNK (128 / BITS)
/* With its padding, the chunks of neighbouring slices are in different banks. */
#define CHUNK_VECTORS (PER_CHUNK / 4 | 1)
#define SPANS (PER_CHUNK / SPAN) /* of a chunk, each within one block */
#define PASS_PACKS (PASS_CHUNKS * PER_CHUNK / in_LANES) /* of a row */
#define OWN_PACKS ((PASS_PACKS + GROUP_SIZE - 1) / GROUP_SIZE)
#define SLICE (ITEM_IN_GROUP / ACROSS)

struct locals {
	float4 staged[ROWS][PASS_CHUNKS * CHUNK_VECTORS];
	/* Sums of products, and shares of the row's squares. */
	float2 shares[ROWS][GROUP_SIZE], totals[ROWS][ACROSS];
};

struct share {
	union {
		uint4 bits;
		uint words[4];
	} chunk;
#if BITS < 16
	scales_t factors[SPANS];
#endif
};

/* What a work-item stages in a pass. */
struct portion {
	in_pack packs[ROWS][OWN_PACKS];
#if HAS_NORM_SCALES
	norm_scales_pack factors[OWN_PACKS];
#endif
};

/* The first two terms are known when compiling, and mostly true. */
INLINE bool has_chunk(PARAMETERS, uint done, uint step)
{
	uint chunk = step * SLICES + SLICE;

	return ((step + 1) * SLICES <= PASS_CHUNKS && CHUNKS % PASS_CHUNKS == 0) ||
	       (chunk < PASS_CHUNKS && done + chunk < (uint)CHUNKS);
}

INLINE void load_share(PARAMETERS, uint group, uint done, uint step, struct share *share)
{
	uint column = ITEM_IN_GROUP % ACROSS, chunk = done + step * SLICES + SLICE;

	if (!has_chunk(ARGUMENTS, done, step))
		return;
	share->chunk.bits = weights[(group * CHUNKS + chunk) * ACROSS + column];
#if BITS < 16
	UNROLL for (uint i = 0; i < SPANS; i++) {
		uint block = block_of(ARGUMENTS, chunk * PER_CHUNK + i * SPAN);

		share->factors[i] = scales[(group * BLOCKS + block) * ACROSS + column];
	}
#endif
}

INLINE float factor_of(const struct share *share, uint span)
{
#if BITS < 16
	return scales_value(share->factors[span]);
#else
	return 1;
#endif
}

#if ROUNDS_ROWS
/*
 * In place of its 32 floats, a chunk gets a vector for each word of weights: the high bytes of the
 * steps that meet its even nibbles and its odd ones, and then their low bytes. All are signed. The
 * fifth vector has the size of a step, and the product with the weights' middle.
 */
#define MOST_STEPS (127 * 256)
/* Added to a number, it leaves the nearest integer, plus 128, in the low bits. */
#define ROUNDER (0x1.8p23f + 128)
#define BYTES_OF(b, byte) as_uint((uchar4)((b)[0].byte, (b)[2].byte, (b)[4].byte, (b)[6].byte))

INLINE void round_chunk(local float4 *chunk)
{
	float xs[32];
	uint4 top = 0;
	uint most;
	float inverse;
	int sum = 0;

	/* As integers, since NaN must be the largest. */
	UNROLL for (uint i = 0; i < 8; i++) {
		float4 x = chunk[i];

		xs[4 * i] = x.x, xs[4 * i + 1] = x.y, xs[4 * i + 2] = x.z, xs[4 * i + 3] = x.w;
		top = max(top, as_uint4(x) & INT_MAX);
	}
	most = max(max(max(top.x, top.y), max(top.z, top.w)), as_uint(0x1p-100f));
	inverse = MOST_STEPS / as_float(most);
	UNROLL for (uint word = 0; word < 4; word++) {
		uchar4 b[8];

		UNROLL for (uint i = 0; i < 8; i++) {
			uint bits = as_uint(multiply_add(xs[word * 8 + i], inverse, ROUNDER));

			b[i] = as_uchar4(bits);
			sum += bits - as_uint(ROUNDER);
		}
		chunk[word] = as_float4((uint4)(BYTES_OF(b, y), BYTES_OF(b + 1, y),
						BYTES_OF(b, x) ^ 0x80808080,
						BYTES_OF(b + 1, x) ^ 0x80808080));
	}
	chunk[4].xy = (float2)(as_float(most) * (1.0f / MOST_STEPS), as_float(-8 * sum));
}

INLINE float add_share(const struct share *share, local const float4 *x, float sum)
{
	float2 form = x[4].xy;
	int high = 0, low = as_int(form.y);

	UNROLL for (uint i = 0; i < 4; i++) {
		uint word = share->chunk.words[i], even = word & 0x0f0f0f0f, odd = word >> 4 & 0x0f0f0f0f;
		uint4 bytes = as_uint4(x[i]);

		high = add_bytes(odd, bytes.y, add_bytes(even, bytes.x, high, true), true);
		low = add_bytes(odd, bytes.w, add_bytes(even, bytes.z, low, true), true);
	}
	return multiply_add((float)(high * 256 + low), form.x * factor_of(share, 0), sum);
}
#else
INLINE float add_share(const struct share *share, local const float4 *x, float sum)
{
	UNROLL for (uint span = 0; span < SPANS; span++) {
		float4 terms = 0;

		UNROLL for (uint i = span * SPAN; i < (span + 1) * SPAN; i += 4) {
			float4 four = x[i / 4];

			terms.x = multiply_add(four.x, weight_at(share->chunk.words, i), terms.x);
			terms.y = multiply_add(four.y, weight_at(share->chunk.words, i + 1), terms.y);
			terms.z = multiply_add(four.z, weight_at(share->chunk.words, i + 2), terms.z);
			terms.w = multiply_add(four.w, weight_at(share->chunk.words, i + 3), terms.w);
		}
		sum = multiply_add(terms.x + terms.y + (terms.z + terms.w), factor_of(share, span), sum);
	}
	return sum;
}
#endif

/* Where a work-item's pack is in the row; past the end, the last. */
INLINE uint place_in_row(PARAMETERS, uint done, uint own)
{
	return min(done * PER_CHUNK + (own * GROUP_SIZE + ITEM_IN_GROUP) * in_LANES,
		   (uint)DEPTH - in_LANES);
}

INLINE void load_norm_scales(PARAMETERS, uint done, struct portion *portion)
{
#if HAS_NORM_SCALES
	UNROLL for (uint own = 0; own < OWN_PACKS; own++)
		portion->factors[own] = LOAD_PACK(norm_scales, place_in_row(ARGUMENTS, done, own));
#endif
}

INLINE void load_rows(PARAMETERS, uint done, struct portion *portion)
{
	UNROLL for (uint row = 0; row < ROWS; row++)
		UNROLL for (uint own = 0; own < OWN_PACKS; own++)
			portion->packs[row][own] =
				LOAD_PACK(in, row * DEPTH + place_in_row(ARGUMENTS, done, own));
}

/* Gives the work-item's share of the row's squares. */
INLINE float stage(PARAMETERS, const struct portion *portion, uint row, uint done, local float *to)
{
	float squares = 0;

	UNROLL for (uint own = 0; own < OWN_PACKS; own++) {
		uint first = (own * GROUP_SIZE + ITEM_IN_GROUP) * in_LANES;
		bool is_inside = done * PER_CHUNK + first < (uint)DEPTH;
		local float *place = to + first / PER_CHUNK * CHUNK_VECTORS * 4 + first % PER_CHUNK;
		float xs[in_LANES];

		if ((own + 1) * GROUP_SIZE > PASS_PACKS && first >= PASS_CHUNKS * PER_CHUNK)
			continue;
		UNROLL for (uint i = 0; i < in_LANES; i++) {
			float x = in_value(portion->packs[row][own].lanes[i]);

			squares += is_inside ? x * x : 0;
#if HAS_NORM_SCALES
			x *= portion->factors[own].lanes[i];
#endif
			xs[i] = is_inside ? x : 0;
		}
#if in_LANES == 4
		*(local float4 *)place = (float4)(xs[0], xs[1], xs[2], xs[3]);
#else
		*place = xs[0];
#endif
	}
	return squares;
}

/* Four sums side by side are a quarter as long to wait for. */
INLINE float2 sum_of(local const float2 *terms, uint count, uint step)
{
	float2 sums[4] = { 0, 0, 0, 0 };

	UNROLL for (uint i = 0; i < count; i++)
		sums[i % 4] += terms[i * step];
	return sums[0] + sums[1] + (sums[2] + sums[3]);
}

/* Of this work-item's column, and of its neighbour's. */
INLINE float result_in(PARAMETERS, local const float2 *totals, float2 bias)
{
	uint own = ITEM_IN_GROUP % ACROSS;
	float factor = 1, a;

#if NORMALISES
	factor = rsqrt(sum_of(totals, ACROSS, 1).y * (1.0f / DEPTH) + as_float(EPSILON));
#endif
	a = clamp_float(totals[own].x * factor + bias.x, as_float(OUT_MIN), as_float(OUT_MAX));
#ifdef GATE
	float b = totals[own | 1].x * factor + bias.y;

	return GATE;
#else
	return a;
#endif
}

#if PARTS > 1
INLINE void store_in_part(PARAMETERS, uint row, uint column, float value)
{
	if (column < (uint)END0)
		out0[row * END0 + column] = out0_element(value);
	else if (column < (uint)END1)
		out1[row * (END1 - END0) + column - END0] = out1_element(value);
#if PARTS > 2
	else
		out2[row * (END2 - END1) + column - END1] = out2_element(value);
#endif
}
#endif

/* In the end, slice n has the results of row n. */
INLINE void run_group(PARAMETERS, local struct locals *locals, struct turn turn)
{
	uint item = ITEM_IN_GROUP, own_row = min(SLICE, (uint)ROWS - 1);
	uint column = turn.group * ACROSS + item % ACROSS;
	float2 bias = (float2)(biases[column], biases[column | 1]), sums[ROWS];
	struct share own[STEPS] = { 0 };
	struct portion portion;

	UNROLL for (uint step = 0; step < STEPS; step++)
		load_share(ARGUMENTS, turn.group, 0, step, &own[step]);
	load_norm_scales(ARGUMENTS, 0, &portion);
	await_turn(turn);
	load_rows(ARGUMENTS, 0, &portion);
#if PARTS == 1
	uint at = own_row * END0 + min(column / COLUMNS_OF_RESULT, (uint)END0 - 1);
	EPILOGUE_LOADS
#endif
	UNROLL for (uint row = 0; row < ROWS; row++)
		sums[row] = 0;
	for (uint done = 0; done < (uint)CHUNKS; done += PASS_CHUNKS) {
		uint next = done + PASS_CHUNKS;

		UNROLL for (uint row = 0; row < ROWS; row++)
			sums[row].y += stage(ARGUMENTS, &portion, row, done,
					     (local float *)locals->staged[row]);
		barrier(CLK_LOCAL_MEM_FENCE);
		if (next < (uint)CHUNKS) {
			load_norm_scales(ARGUMENTS, next, &portion);
			load_rows(ARGUMENTS, next, &portion);
		}
#if ROUNDS_ROWS
		for (uint i = item; i < ROWS * PASS_CHUNKS; i += GROUP_SIZE)
			round_chunk(&locals->staged[i / PASS_CHUNKS][i % PASS_CHUNKS * CHUNK_VECTORS]);
		barrier(CLK_LOCAL_MEM_FENCE);
#endif
		UNROLL for (uint step = 0; step < STEPS; step++) {
			uint first = (step * SLICES + SLICE) * CHUNK_VECTORS;

			UNROLL for (uint row = 0; row < ROWS; row++)
				if (has_chunk(ARGUMENTS, done, step))
					sums[row].x = add_share(&own[step], &locals->staged[row][first],
								sums[row].x);
			if (next < (uint)CHUNKS)
				load_share(ARGUMENTS, turn.group, next, step, &own[step]);
		}
		UNROLL for (uint row = 0; row < ROWS; row++)
			locals->shares[row][item] = sums[row];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	if (SLICE < ROWS)
		locals->totals[own_row][item % ACROSS] =
			sum_of(&locals->shares[own_row][item % ACROSS], SLICES, ACROSS);
	barrier(CLK_LOCAL_MEM_FENCE);
	if (SLICE < ROWS && column < (uint)COLUMNS && column % COLUMNS_OF_RESULT == 0) {
		float x0 = result_in(ARGUMENTS, locals->totals[own_row], bias);
#if PARTS == 1
		uint lane = 0;

		EPILOGUE_STEPS
		out[at] = out_element(EPILOGUE_RESULT);
#else
		store_in_part(ARGUMENTS, own_row, column, x0);
#endif
	}
}
