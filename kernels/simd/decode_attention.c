// SPDX-License-Identifier: MIT
/*
 * Attention of a few queries, whose time is that of reading the cache. Vectors run along whichever
 * axis of the keys, and of the values, is contiguous, and each one that is loaded serves several
 * queries.
 */
#include "kernels/simd/attention_cache.h"
#include "kernels/simd/attention_mask.h"

/* Keys that stay in the cache from one group of queries to the next, and are skipped together. */
#define KEY_RUN ((size_t)128)
#define GROUP ((size_t)4)
/* In rows or columns. */
#define AHEAD 12
#define SIDE (BLOCK_BYTES / sizeof(float))

#if SIMD_BYTES == 64 || defined(SIMD_NEON)
#define MAX_SUMS 16
#else
#define MAX_SUMS 12
#endif

/* Each of count vectors gains a matrix times its vector. Those have whole SIMD vectors of room. */
struct products {
	const float *matrix;
	size_t rows, depth, row_stride, depth_stride;
	const float *in;
	float *out;
	size_t in_stride, out_stride, count;
};

struct workspace {
	float *in, *scores, *out; /* a row for each query */
	float *widened;
	size_t in_stride, scores_stride, out_stride;
	float floors[ATTENTION_FEW_QUERIES];
	struct visible_keys visible;
};

/* The hardware does not follow rows that lie as far apart as a cache's. */
ALWAYS_INLINE void prefetch(const float *from, size_t ahead)
{
	__builtin_prefetch((const void *)((uintptr_t)from + ahead * sizeof(float)));
}

/* The first lanes of the result are the sums of each vector's. */
ALWAYS_INLINE vf32 fold_side(const vf32 sums[SIDE])
{
	vf32 pairs[2], all;

	UNROLL
	for (size_t i = 0; i < 2; i++)
		pairs[i] = (vf32)blocks_zip((vu8)sums[2 * i], (vu8)sums[2 * i + 1], 4, false) +
			   (vf32)blocks_zip((vu8)sums[2 * i], (vu8)sums[2 * i + 1], 4, true);
	all = (vf32)blocks_zip((vu8)pairs[0], (vu8)pairs[1], 8, false) +
	      (vf32)blocks_zip((vu8)pairs[0], (vu8)pairs[1], 8, true);
	all = FOLD_STEP(FOLD_ADD, all, 8);
	return FOLD_STEP(FOLD_ADD, all, 4);
}

ALWAYS_INLINE void dot_step(const struct products *products, const float *const *rows, size_t at,
			    size_t lanes, vf32 sums[][SIDE], const size_t count)
{
	vf32 in[GROUP];

	UNROLL
	for (size_t q = 0; q < count; q++)
		in[q] = f32_load_part(products->in + q * products->in_stride + at, lanes);
	UNROLL
	for (size_t row = 0; row < SIDE; row++) {
		const vf32 elements = f32_in_register(f32_load_part(rows[row] + at, lanes));

		prefetch(rows[row] + at, AHEAD * products->row_stride);
		UNROLL
		for (size_t q = 0; q < count; q++)
			sums[q][row] = f32_fma(elements, in[q], sums[q][row]);
	}
}

/* For a matrix whose rows are contiguous. Rows past the last repeat it. */
ALWAYS_INLINE void multiply_by_rows(const struct products *products, const size_t count)
{
	typedef float side __attribute__((vector_size(BLOCK_BYTES), aligned(sizeof(float))));

	for (size_t first = 0; first < products->rows; first += SIDE) {
		vf32 sums[GROUP][SIDE] = {};
		const float *rows[SIDE];
		size_t at = 0;

		UNROLL
		for (size_t row = 0; row < SIDE; row++)
			rows[row] = products->matrix +
				    MIN(first + row, products->rows - 1) * products->row_stride;
		for (; at + LANES <= products->depth; at += LANES)
			dot_step(products, rows, at, LANES, sums, count);
		if (at < products->depth)
			dot_step(products, rows, at, products->depth - at, sums, count);
		UNROLL
		for (size_t q = 0; q < count; q++) {
			const vf32 folded = fold_side(sums[q]);

			*(side *)(products->out + q * products->out_stride + first) +=
				__builtin_shufflevector(folded, folded, 0, 1, 2, 3);
		}
	}
}

/* That many vectors of rows, of which the last has that many lanes. */
ALWAYS_INLINE void multiply_strip(const struct products *products, size_t first, size_t lanes,
				  const size_t vectors, const size_t count)
{
	const float *column = products->matrix + first;
	vf32 sums[GROUP][SIDE] = {};

	for (size_t at = 0; at < products->depth; at++, column += products->depth_stride) {
		vf32 in[GROUP];

		UNROLL
		for (size_t q = 0; q < count; q++)
			in[q] = f32_splat(products->in[q * products->in_stride + at]);
		UNROLL
		for (size_t v = 0; v < vectors; v++) {
			const vf32 elements = f32_in_register(
				f32_load_part(column + v * LANES, v + 1 < vectors ? LANES : lanes));

			if (v * SIMD_BYTES % CACHE_LINE == 0)
				prefetch(column + v * LANES, AHEAD * products->depth_stride);
			UNROLL
			for (size_t q = 0; q < count; q++)
				sums[q][v] = f32_fma(elements, in[q], sums[q][v]);
		}
	}
	UNROLL
	for (size_t q = 0; q < count; q++) {
		float *out = products->out + q * products->out_stride + first;

		UNROLL
		for (size_t v = 0; v < vectors; v++)
			f32_store(out + v * LANES, f32_load(out + v * LANES) + sums[q][v]);
	}
}

/* For a matrix whose columns are contiguous. */
ALWAYS_INLINE void multiply_by_columns(const struct products *products, const size_t count)
{
	size_t first = 0;

	for (; first + SIDE * LANES <= products->rows; first += SIDE * LANES)
		multiply_strip(products, first, LANES, SIDE, count);
	for (; first < products->rows; first += LANES)
		multiply_strip(products, first, products->rows - first, 1, count);
}

ALWAYS_INLINE void multiply_group(const struct products *products, const size_t count)
{
	if (products->depth_stride == 1)
		multiply_by_rows(products, count);
	else
		multiply_by_columns(products, count);
}

static void multiply(const struct products *all)
{
	struct products products = *all;

	while (products.count) {
		const size_t groups = DIV_ROUND_UP(products.count, MAX_SUMS / SIDE);
		const size_t count = products.count / groups;

		if (count == 1)
			multiply_group(&products, 1);
		else if (count == 2)
			multiply_group(&products, 2);
		else if (count == 3 || MAX_SUMS / SIDE == 3)
			multiply_group(&products, 3);
		else
			multiply_group(&products, 4);
		products.in += count * products.in_stride;
		products.out += count * products.out_stride;
		products.count -= count;
	}
}

/* A run may begin at any key, and a whole vector is stored from there. */
static size_t padded(size_t length)
{
	return ROUND_UP(length + LANES, LANES);
}

static void begin(const struct attention *attention, const struct attention_block *block,
		  struct workspace *work)
{
	const size_t stride = attention->query_depth_stride;
	const float factor = query_factor(attention);

	work->visible = survey_masks(attention, block->queries, block->count, work->floors);
	work->visible.first = MIN(work->visible.first, work->visible.end);
	work->in_stride = padded(attention->depth);
	work->out_stride = padded(attention->value_depth);
	work->scores_stride = padded(work->visible.end - work->visible.first);
	work->widened = block->scratch;
	work->in = work->widened + widened_floats(attention, KEY_RUN);
	work->out = work->in + block->count * work->in_stride;
	work->scores = work->out + block->count * work->out_stride;
	memset(work->out, 0,
	       block->count * (work->out_stride + work->scores_stride) * sizeof(float));
	for (size_t q = 0; q < block->count; q++)
		for (size_t i = 0; i < attention->depth; i += LANES)
			f32_store(work->in + q * work->in_stride + i,
				  f32_load_strided(block->queries[q].in + i * stride, stride,
						   attention->depth - i) *
					  factor);
}

static bool is_run_visible(const struct attention *attention, const struct attention_block *block,
			   const struct workspace *work, size_t first, size_t keys)
{
	if (are_keys_clear(&work->visible, first, keys))
		return true;
	for (size_t q = 0; q < block->count; q++)
		for (size_t i = 0; i < keys; i += LANES)
			if (any_lane(mask_is_visible(mask_load(attention, block->queries[q].mask,
							       first + i, keys - i),
						     f32_splat(work->floors[q]))))
				return true;
	return false;
}

/* Turns a query's scores into weights, and gives their sum. */
static float weigh_scores(const struct attention *given, const void *mask,
			  struct visible_keys visible, float *scores)
{
	const struct attention attention = *given;
	const size_t keys = visible.end - visible.first;
	const bool is_clear = are_keys_clear(&visible, visible.first, keys);
	vf32 max = f32_splat(-FLT_MAX), sum = {};

	for (size_t i = 0; i < keys; i += LANES) {
		vf32 x = f32_load(scores + i);

		if (attention.logit_cap != 0)
			x = f32_tanh(x) * attention.logit_cap;
		if (!is_clear)
			x = mask_apply(&attention, x,
				       mask_load(&attention, mask, visible.first + i, keys - i));
		if (keys - i < LANES)
			x = f32_select(first_lanes(keys - i), x, f32_splat(-INFINITY));
		f32_store(scores + i, x);
		max = f32_max_number(x, max);
	}
	max = f32_fold_max(max);
	for (size_t i = 0; i < keys; i += LANES) {
		const vf32 weights = f32_exp_negative(f32_load(scores + i) - max);

		f32_store(scores + i, weights);
		sum += weights;
	}
	return f32_fold_sum(sum)[0];
}

static void multiply_runs(const struct attention *attention, const struct attention_block *block,
			  const struct workspace *work, bool by_values)
{
	for (size_t first = work->visible.first; first < work->visible.end; first += KEY_RUN) {
		const size_t keys = MIN(KEY_RUN, work->visible.end - first);
		float *scores = work->scores + (first - work->visible.first);
		struct cached_run run;

		if (!is_run_visible(attention, block, work, first, keys))
			continue;
		run = load_run(by_values ? cached_values(attention, block) :
					   cached_keys(attention, block),
			       first, keys, work->widened);
		if (by_values)
			multiply(&(struct products){
				.matrix = run.data,
				.rows = attention->value_depth,
				.depth = keys,
				.row_stride = run.depth_stride,
				.depth_stride = run.key_stride,
				.in = scores,
				.in_stride = work->scores_stride,
				.out = work->out,
				.out_stride = work->out_stride,
				.count = block->count,
			});
		else
			multiply(&(struct products){
				.matrix = run.data,
				.rows = keys,
				.depth = attention->depth,
				.row_stride = run.key_stride,
				.depth_stride = run.depth_stride,
				.in = work->in,
				.in_stride = work->in_stride,
				.out = scores,
				.out_stride = work->scores_stride,
				.count = block->count,
			});
	}
}

static void attend(const struct attention *attention, const struct attention_block *block)
{
	const size_t stride = attention->out_depth_stride;
	float sums[ATTENTION_FEW_QUERIES];
	struct workspace work;

	begin(attention, block, &work);
	multiply_runs(attention, block, &work, false);
	for (size_t q = 0; q < block->count; q++)
		sums[q] = weigh_scores(attention, block->queries[q].mask, work.visible,
				       work.scores + q * work.scores_stride);
	multiply_runs(attention, block, &work, true);
	for (size_t q = 0; q < block->count; q++)
		for (size_t i = 0; i < attention->value_depth; i += LANES)
			f32_store_strided(block->queries[q].out + i * stride, stride,
					  f32_load(work.out + q * work.out_stride + i) / sums[q],
					  attention->value_depth - i);
	for (size_t q = 0; q < block->count; q++)
		zero_nan_row(attention, &block->queries[q], sums[q]);
}

static size_t scratch_bytes(const struct attention *attention)
{
	return ATTENTION_FEW_QUERIES * sizeof(float) *
		       (padded(attention->depth) + padded(attention->value_depth) +
			padded(attention->keys)) +
	       widened_floats(attention, KEY_RUN) * sizeof(float);
}

const struct attention_kernel SIMD_SYMBOL(decode_attention) = {
	.name = SIMD_NAME("decode_attention"),
	.scratch_bytes = scratch_bytes,
	.run = attend,
};
