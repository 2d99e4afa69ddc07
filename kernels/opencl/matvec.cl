// SPDX-License-Identifier: MIT
/*
 * A few ROWS of floats times a matrix, where the time goes on reading the weights. Those are
 * [group][chunk of 16 bytes][column]. A group has ACROSS columns, and SLICES work-items for each,
 * which share out the chunks: in a pass each takes STEPS of them.
 *
 * With NORMALISES, the rows are first divided by the root of their mean square. With GATE, each two
 * columns are a gate and its factor. With PARTS > 1, the columns are those of several products.
 */
#define PER_CHUNK (128 / BITS)
#define PASS_CHUNKS (SLICES * STEPS)
/* With its padding, the chunks of neighbouring slices are in different banks. */
#define CHUNK_VECTORS (PER_CHUNK / 4 | 1)
#define SPANS (PER_CHUNK / SPAN) /* of a chunk, each within one block */

struct share {
	union {
		uint4 bits;
		uint words[4];
	} chunk;
	float factors[SPANS];
};

INLINE struct share load_share(PARAMETERS, uint chunk)
{
	uint column = ITEM_IN_GROUP % ACROSS;
	struct share share;

	chunk = min(chunk, (uint)CHUNKS - 1);
	share.chunk.bits = weights[(GROUP * CHUNKS + chunk) * ACROSS + column];
#if BITS < 16
	UNROLL for (uint i = 0; i < SPANS; i++) {
		uint block = block_of(ARGUMENTS, chunk * PER_CHUNK + i * SPAN);

		share.factors[i] = scales_value(scales[(GROUP * BLOCKS + block) * ACROSS + column]);
	}
#else
	share.factors[0] = 1;
#endif
	return share;
}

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
		sum = multiply_add(terms.x + terms.y + (terms.z + terms.w), share->factors[span], sum);
	}
	return sum;
}

/* Copies a row's part for this pass, and gives the work-item's share of its squares. */
INLINE float stage(PARAMETERS, uint row, uint first, local float *to)
{
	float squares = 0;

	UNROLL for (uint done = 0; done < PASS_CHUNKS * PER_CHUNK; done += GROUP_SIZE) {
		uint i = done + ITEM_IN_GROUP, k = min(first + i, (uint)DEPTH - 1);
		float x = in_value(in[row * DEPTH + k]);

		if (i >= PASS_CHUNKS * PER_CHUNK)
			break;
		squares += first + i < (uint)DEPTH ? x * x : 0;
#if HAS_NORM_SCALES
		x *= norm_scales[k];
#endif
		to[i / PER_CHUNK * CHUNK_VECTORS * 4 + i % PER_CHUNK] = first + i < (uint)DEPTH ? x : 0;
	}
	return squares;
}

INLINE void store(PARAMETERS, uint row, uint column, float value)
{
#if PARTS == 1
	finish(ARGUMENTS, row * END0 + column, &value);
#else
	if (column < (uint)END0)
		out0[row * END0 + column] = out0_element(value);
	else if (column < (uint)END1)
		out1[row * (END1 - END0) + column - END0] = out1_element(value);
#if PARTS > 2
	else
		out2[row * (END2 - END1) + column - END1] = out2_element(value);
#endif
#endif
}

/* The group's totals are sums of products, and shares of the row's squares. */
INLINE void finish_row(PARAMETERS, uint row, local const float2 *totals)
{
	uint item = ITEM_IN_GROUP, column = GROUP * ACROSS + item;
	float factor = 1, value;

#if NORMALISES
	float squares = 0;

	UNROLL for (uint i = 0; i < ACROSS; i++)
		squares += totals[i].y;
	factor = 1 / sqrt(squares / DEPTH + as_float(EPSILON));
#endif
	value = clamp_float(totals[item].x * factor + biases[column], as_float(OUT_MIN),
			    as_float(OUT_MAX));
#ifdef GATE
	float a = value, b = totals[item | 1].x * factor + biases[column | 1];

	if (item % 2 == 0)
		store(ARGUMENTS, row, column / 2, GATE);
#else
	store(ARGUMENTS, row, column, value);
#endif
}

KERNEL(matvec)
{
	local float4 staged[ROWS][PASS_CHUNKS * CHUNK_VECTORS];
	local float2 shares[ROWS][GROUP_SIZE];
	uint item = ITEM_IN_GROUP, slice = item / ACROSS;
	float2 sums[ROWS];

	UNROLL for (uint row = 0; row < ROWS; row++)
		sums[row] = 0;
	for (uint done = 0; done < (uint)CHUNKS; done += PASS_CHUNKS) {
		struct share own[STEPS];

		/* First, so that the weights are on their way while the rows are staged. */
		UNROLL for (uint step = 0; step < STEPS; step++)
			own[step] = load_share(ARGUMENTS, done + step * SLICES + slice);
		UNROLL for (uint row = 0; row < ROWS; row++)
			sums[row].y += stage(ARGUMENTS, row, done * PER_CHUNK, (local float *)staged[row]);
		barrier(CLK_LOCAL_MEM_FENCE);
		UNROLL for (uint step = 0; step < STEPS; step++) {
			uint chunk = step * SLICES + slice;

			UNROLL for (uint row = 0; row < ROWS; row++) {
				float sum = add_share(&own[step], &staged[row][chunk * CHUNK_VECTORS],
						      sums[row].x);

				sums[row].x = done + chunk < (uint)CHUNKS ? sum : sums[row].x;
			}
		}
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	UNROLL for (uint row = 0; row < ROWS; row++)
		shares[row][item] = sums[row];
	barrier(CLK_LOCAL_MEM_FENCE);
	if (item < ACROSS) {
		UNROLL for (uint row = 0; row < ROWS; row++) {
			UNROLL for (uint from = 1; from < SLICES; from++)
				sums[row] += shares[row][from * ACROSS + item];
			shares[row][item] = sums[row];
		}
	}
	barrier(CLK_LOCAL_MEM_FENCE);
	if (item < ACROSS && GROUP * ACROSS + item < (uint)COLUMNS)
		for (uint row = 0; row < ROWS; row++)
			finish_row(ARGUMENTS, row, shares[row]);
}
