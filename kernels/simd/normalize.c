// SPDX-License-Identifier: MIT
#include "kernels/simd/normalize.h"

#include <float.h>

#include "kernels/ref/normalize.h"
#include "kernels/simd/math.h"
#include "kernels/simd/shuffle.h"

/* Rows go in groups, so that one root or logarithm of a vector serves them all. */
static void l2(const float *in, float *out, size_t rows, size_t depth)
{
	for (size_t first = 0; first < rows; first += LANES) {
		const size_t count = MIN(LANES, rows - first);
		float sums[LANES] = {};
		vf32 factors;

		for (size_t row = 0; row < count; row++) {
			vf32 sum = {};

			for (size_t i = 0; i < depth; i += LANES) {
				const vf32 x = f32_load_part(in + row * depth + i, depth - i);

				sum = f32_fma(x, x, sum);
			}
			sums[row] = f32_fold_sum(sum)[0];
		}
		factors = 1 / f32_max(f32_splat(L2_MIN_NORM), f32_sqrt(f32_load(sums)));
		for (size_t row = 0; row < count; row++, in += depth, out += depth)
			for (size_t i = 0; i < depth; i += LANES)
				f32_store_part(out + i,
					       f32_load_part(in + i, depth - i) * factors[row],
					       depth - i);
	}
}

/* Lanes past the row's end count for nothing. */
ALWAYS_INLINE vf32 load_logits(const float *from, size_t count)
{
	if (count >= LANES)
		return f32_load(from);
	return f32_select(first_lanes(count), f32_load_part(from, count), f32_splat(-INFINITY));
}

static void log_softmax(const float *in, float *out, size_t rows, size_t depth)
{
	for (size_t first = 0; first < rows; first += LANES) {
		const size_t count = MIN(LANES, rows - first);
		float sums[LANES] = {}, largest[LANES];
		vf32 logs;

		for (size_t row = 0; row < count; row++) {
			vf32 max = f32_splat(-FLT_MAX);

			for (size_t i = 0; i < depth; i += LANES)
				max = f32_max_number(load_logits(in + row * depth + i, depth - i),
						     max);
			largest[row] = f32_fold_max(max)[0];
		}
		for (size_t row = 0; row < count; row++) {
			vf32 sum = {};

			for (size_t i = 0; i < depth; i += LANES)
				sum += f32_exp_negative(
					load_logits(in + row * depth + i, depth - i) -
					largest[row]);
			sums[row] = f32_fold_sum(sum)[0];
		}
		logs = f32_log(f32_load(sums));
		for (size_t row = 0; row < count; row++, in += depth, out += depth)
			for (size_t i = 0; i < depth; i += LANES)
				f32_store_part(out + i,
					       f32_load_part(in + i, depth - i) - largest[row] -
						       logs[row],
					       depth - i);
	}
}

const struct normalize_kernels SIMD_SYMBOL(normalize_kernels) = {
	.name = SIMD_NAME("normalize"),
	.l2 = l2,
	.log_softmax = log_softmax,
};
