// SPDX-License-Identifier: MIT
/* Flash attention with its products in float32 on the tiles, two by two. NEON has the softmax. */
#include "kernels/simd/simd.h"
#include "kernels/sme/tiles.h"

/* One panel holds all queries, so that the modes switch seldom. */
#define PANEL_VECTORS (ATTENTION_MAX_QUERIES / LANES)
#define ROW_STEP LANES

#include "kernels/simd/flash_attention.h"

struct work {
	struct product product;
	size_t queries;
};

/* Some rows of a product's left side, which lie next to each other at each depth. */
struct stripe {
	const float *left;
	size_t first, rows, depth_stride;
};

static size_t scratch_with_room(const struct attention *attention)
{
	return scratch_bytes(attention) + MAX(attention->depth, KEY_RUN) * 2 * LONGEST_VECTOR;
}

/* For rows that run along the depth. */
ALWAYS_INLINE void transpose_stripe(const struct product *product, struct stripe *stripe) STREAMING
{
	const size_t side = svcntw();

	for (size_t first = 0; first < stripe->rows; first += side) {
		for (size_t at = 0; at < product->depth; at += side) {
			const float *from = stripe->left + first * product->row_stride + at;
			float *to = (float *)product->room + at * 2 * side + first;

#pragma unroll 4
			for (uint32_t i = 0; i < MIN(side, stripe->rows - first); i++)
				svld1_hor_za32(0, i, svwhilelt_b32(at, product->depth),
					       from + i * product->row_stride);
#pragma unroll 4
			for (uint32_t i = 0; i < MIN(side, product->depth - at); i++)
				svst1_ver_za32(0, i, svptrue_b32(), to + i * 2 * side);
		}
	}
	stripe->left = product->room;
	stripe->depth_stride = 2 * side;
}

ALWAYS_INLINE void store_row(const struct product *product, size_t row, size_t query, svcount_t on,
			     svfloat32x2_t factors, svfloat32_t first, svfloat32_t second) STREAMING
{
	float *out = (float *)product->out[row] + query;

	if (product->factors) {
		const svfloat32x2_t before = svld1_x2(on, out);

		first = svmla_x(svptrue_b32(), first, svget2(before, 0), svget2(factors, 0));
		second = svmla_x(svptrue_b32(), second, svget2(before, 1), svget2(factors, 1));
	}
	svst1(on, out, svcreate2(first, second));
}

ALWAYS_INLINE void multiply_stripe(const struct work *work, const struct stripe *stripe,
				   size_t query) STREAMING
{
	const struct product *product = &work->product;
	const svcount_t rows = svwhilelt_c32(0ul, stripe->rows, 2);
	const svcount_t queries = svwhilelt_c32(query, work->queries, 2);
	const uint32_t *left = (const uint32_t *)stripe->left;
	svfloat32x2_t factors = svundef2_f32();

	svzero_za();
#pragma unroll 4
	for (size_t k = 0; k < product->depth; k++, left += stripe->depth_stride) {
		const svuint32x2_t a = svld1_x2(rows, left);
		const svuint32x2_t b =
			svld1_x2(queries, (const uint32_t *)product->right[k] + query);

		add_products(svcreate4(svget2(a, 0), svget2(a, 0), svget2(a, 1), svget2(a, 1)),
			     svcreate4(svget2(b, 0), svget2(b, 1), svget2(b, 0), svget2(b, 1)),
			     ELEMENT_F32);
	}
	if (product->factors)
		factors = svld1_x2(queries, (const float *)product->factors + query);
	for (size_t row = 0; row < MIN(svcntw(), stripe->rows); row++) {
		const svfloat32x4_t sums = svreinterpret_f32(read_row(row));

		store_row(product, stripe->first + row, query, queries, factors, svget4(sums, 0),
			  svget4(sums, 1));
		if (row + svcntw() < stripe->rows)
			store_row(product, stripe->first + svcntw() + row, query, queries, factors,
				  svget4(sums, 2), svget4(sums, 3));
	}
}

static void stream(const void *restrict argument) STREAMING
{
	const struct work *work = argument;
	const struct product *product = &work->product;

	for (size_t row = 0; row < product->rows; row += 2 * svcntw()) {
		struct stripe stripe = { .left = product->left + row * product->row_stride,
					 .first = row,
					 .rows = MIN(2 * svcntw(), product->rows - row),
					 .depth_stride = product->depth_stride };

		if (product->row_stride != 1)
			transpose_stripe(product, &stripe);
		for (size_t query = 0; query < work->queries; query += 2 * svcntw())
			multiply_stripe(work, &stripe, query);
	}
}

static void multiply(const struct product *product, size_t vectors)
{
	run_streaming(stream, &(struct work){ .product = *product, .queries = vectors * LANES });
}

static void prepare_panel(const struct attention *attention, const struct attention_block *block,
			  struct panel *panel)
{
}

const struct attention_kernel flash_attention_sme2 = {
	.name = "flash_attention_sme2",
	.scratch_bytes = scratch_with_room,
	.run = attend,
};
