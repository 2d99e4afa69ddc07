// SPDX-License-Identifier: MIT
/* Built twice. The two tiles read the same weights and sum in the same order. */
#include "kernels/neon/core.h"
#include "kernels/neon/instructions.h"

typedef float weight_t;

#define SUM_LANES LANES
#define UNPACK unpack
#define arrange(in, rows)

#ifdef IN_ORDER
#define ROWS 6
#define LOADS LOADS_AHEAD
#else
#define ROWS 4
#define LOADS LOADS_FOURS
#define RUN run_for_core
#endif

ALWAYS_INLINE void multiply(vi32 sums[][4], const vi32 *in, vi32 weights, size_t index, size_t lane,
			    size_t row)
{
	MULTIPLY_BY_LANE("fmla %0.4s, %1.4s, %2.s[%3]", "w", sums[row][index], weights, in[row],
			 lane);
}

#include "kernels/neon/gemm_float.h"

ALWAYS_INLINE void finish_tile(const struct panel *panel, size_t pixel, const size_t rows,
			       const size_t vectors, tile_row *sums)
{
	const vf32 min = f32_splat(panel->layer->min), max = f32_splat(panel->layer->max);

	UNROLL
	for (size_t i = 0; i < rows * vectors; i++)
		sums[i / vectors][i % vectors] =
			(vi32)f32_clamp((vf32)sums[i / vectors][i % vectors], min, max);
	store_tile(panel, pixel, rows, vectors * SIMD_BYTES, sums);
}

static void unpack(const struct conv_shape *shape, const void *packed, size_t channel,
		   float *weights)
{
	const size_t count = shape->segments * shape->depth, first = ROUND_DOWN(channel, PANEL);
	const size_t width = panel_width(MIN(PANEL, shape->channels - first));
	const float *from = (const float *)packed + first * (1 + count) + channel - first;

	for (size_t i = 0; i < count; i++)
		weights[i] = from[(1 + i) * width];
}

#ifndef IN_ORDER
extern const struct conv_family gemm_f32_in_order;

static void run_for_core(const struct conv_layer *layer, const struct conv_call *call)
{
	if (core_is_in_order())
		gemm_f32_in_order.kernels->run(layer, call);
	else
		run(layer, call);
}
#endif

GEMM_FAMILY(SIMD_SYMBOL(gemm_f32), "f32_gemm_neon", ISA_NEON, OPERAND_F32, 1, 8);
