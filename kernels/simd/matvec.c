// SPDX-License-Identifier: MIT
#include "kernels/simd/matvec.h"

#include "kernels/simd/simd.h"

/* That many rows share each load of the vector, and hide the latency of each other's sums. */
#define ROWS 4

ALWAYS_INLINE float sum_of_lanes(vf32 vector)
{
	typedef float quad __attribute__((vector_size(16)));
	quad quads[LANES / 4], sum = {};

	memcpy(quads, &vector, sizeof(quads));
	UNROLL
	for (size_t i = 0; i < ARRAY_SIZE(quads); i++)
		sum += quads[i];
	return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

ALWAYS_INLINE void add_rows(float *sums, const float *matrix, const float *vector, size_t depth,
			    const size_t rows)
{
	const size_t whole = ROUND_DOWN(depth, LANES), tail_bytes = (depth - whole) * sizeof(float);
	vf32 totals[ROWS] = {};

	for (size_t i = 0; i < whole; i += LANES) {
		const vf32 x = f32_load(vector + i);

		UNROLL
		for (size_t row = 0; row < rows; row++)
			totals[row] = f32_fma(f32_load(matrix + row * depth + i), x, totals[row]);
	}
	if (tail_bytes) {
		const vf32 x = (vf32)u8_load_part(vector + whole, tail_bytes);

		UNROLL
		for (size_t row = 0; row < rows; row++)
			totals[row] = f32_fma(
				(vf32)u8_load_part(matrix + row * depth + whole, tail_bytes), x,
				totals[row]);
	}
	UNROLL
	for (size_t row = 0; row < rows; row++)
		sums[row] += sum_of_lanes(totals[row]);
}

static void matvec(float *sums, const float *matrix, const float *vector, size_t rows, size_t depth)
{
	size_t row = 0;

	for (; row + ROWS <= rows; row += ROWS)
		add_rows(sums + row, matrix + row * depth, vector, depth, ROWS);
	for (; row < rows; row++)
		add_rows(sums + row, matrix + row * depth, vector, depth, 1);
}

const struct matvec_kernel SIMD_SYMBOL(matvec_kernel) = {
	.name = SIMD_NAME("f32_matvec"),
	.lanes = LANES,
	.run = matvec,
};
