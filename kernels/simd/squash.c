// SPDX-License-Identifier: MIT
#include "kernels/simd/squash.h"

#include "kernels/simd/math.h"

static void squash(float *values, size_t count, bool is_tanh)
{
	for (size_t i = 0; i < count; i += LANES) {
		const size_t part = MIN(count - i, LANES);
		const vf32 x = f32_load_part(values + i, part);

		f32_store_part(values + i, is_tanh ? f32_tanh(x) : f32_logistic(x), part);
	}
}

const struct squash_kernel SIMD_SYMBOL(squash_kernel) = { .run = squash };
