/* SPDX-License-Identifier: MIT */
/*
 * An instruction set's two dynamic kernels: for tiles of rows, and for a lone row and its
 * remainder. Beside what tile.h needs, the including file defines ISA, LAYOUT, RATE and MIN_ROWS.
 */
#ifndef KERNELS_QGEMM_DYNAMIC_H
#define KERNELS_QGEMM_DYNAMIC_H

#include "kernels/qgemm/tile.h"

static void prepare_lone_row(const struct qgemm_shape *shape, const float *values, void *tile,
			     size_t row)
{
	FOR_FORMAT_OF(shape, prepare_row_in, shape, values, tile, 0, true);
}

ALWAYS_INLINE void multiply_lone_row_in(struct panel *panel, const enum format format)
{
	while (panel->channel < panel->call->end_channel) {
		if (enter_panel(panel)) {
			multiply_tile(panel, 0, 1, 1, true, format);
			panel->channel += LANES;
		} else {
			multiply_tile(panel, 0, 1, VECTORS, true, format);
			panel->channel += VECTORS * LANES;
		}
	}
}

static void multiply_lone_row(const struct qgemm_call *call)
{
	struct panel panel = panel_of(call);

	FOR_FORMAT_OF(call->shape, multiply_lone_row_in, &panel);
}

const struct qgemm_kernel SIMD_SYMBOL(qgemm_dynamic_gemv) = {
	.name = SIMD_NAME("dynamic_gemv"),
	.isa = ISA,
	.layout = &LAYOUT,
	.is_dynamic = true,
	.is_for_one_row = true,
	.tile_rows = 1,
	.panel = VECTORS * LANES,
	.rate = RATE / 2,
	.tile_bytes = tile_bytes,
	.prepare_row = prepare_lone_row,
	.multiply = multiply_lone_row,
};

const struct qgemm_kernel SIMD_SYMBOL(qgemm_dynamic) = {
	.name = SIMD_NAME("dynamic_gemm"),
	.isa = ISA,
	.layout = &LAYOUT,
	.is_dynamic = true,
	.min_rows = MIN_ROWS,
	.tile_rows = ROWS,
	.panel = VECTORS * LANES,
	.rate = RATE,
	.tile_bytes = tile_bytes,
	.rounds_to_bytes = rounds_to_bytes,
	.prepare_row = prepare_row,
	.multiply = multiply,
};

#endif
