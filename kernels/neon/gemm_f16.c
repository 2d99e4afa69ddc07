// SPDX-License-Identifier: MIT
/* Products and sums in half precision. Inputs are narrowed as they are loaded. */
#include "kernels/neon/instructions.h"

typedef float16_t weight_t;

#define SUM_LANES (2 * LANES)
#define ROWS 6
#define LOADS LOADS_AHEAD
#define PIXELS_AHEAD ROWS

ALWAYS_INLINE void arrange(vi32 *in, const size_t rows)
{
	UNROLL
	for (size_t r = 0; r < rows; r++)
		__asm__("fcvtn %0.4h, %1.4s" : "=x"(in[r]) : "w"(in[r]));
}

ALWAYS_INLINE void multiply(vi32 sums[][4], const vi32 *in, vi32 weights, size_t index, size_t lane,
			    size_t row)
{
	MULTIPLY_BY_LANE("fmla %0.8h, %1.8h, %2.h[%3]", "x", sums[row][index], weights, in[row],
			 lane);
}

#include "kernels/neon/gemm_float.h"

/* Two vectors of sums at a time, which make four of floats. */
ALWAYS_INLINE void finish_tile(const struct panel *panel, size_t pixel, const size_t rows,
			       const size_t vectors, tile_row *sums)
{
	const vf32 min = f32_splat(panel->layer->min), max = f32_splat(panel->layer->max);
	const size_t half_bytes = HALF_PANEL * sizeof(float);

	UNROLL
	for (size_t i = 0; i < rows * vectors; i += 2) {
		const size_t row = i / vectors, done = i % vectors / 2 * half_bytes;
		struct panel half = *panel;
		tile_row wide;

		UNROLL
		for (size_t v = 0; v < 2; v++) {
			const float16x8_t sum = (float16x8_t)sums[row][i % vectors + v];

			wide[2 * v] = (vi32)f32_clamp(vcvt_f32_f16(vget_low_f16(sum)), min, max);
			wide[2 * v + 1] = (vi32)f32_clamp(vcvt_high_f32_f16(sum), min, max);
		}
		half.out += done;
		half.out_bytes = i % vectors + 2 < vectors ? half_bytes : half.out_bytes - done;
		store_tile(&half, pixel + row, 1, half_bytes, &wide);
	}
}

GEMM_FAMILY(gemm_f16_fp16, "f16_gemm_fp16", ISA_FP16, OPERAND_F32, 1, 15);
