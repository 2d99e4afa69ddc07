/* SPDX-License-Identifier: MIT */
/* A product with one constant matrix, as gemm.c and staged.c see it. */
#ifndef BACKENDS_GPU_GEMM_H
#define BACKENDS_GPU_GEMM_H

#include "backends/gpu/narrow.h"
#include "backends/gpu/tune.h"

#define MMA_STEP_BYTES 64

struct gemm {
	const struct gpu_traits *traits;
	struct product product;
	struct window window; /* on the launch's input */
	enum npu_type type; /* of the rows as they are stored, and so of the packed weights */
	size_t rows, columns, depth_bytes;
	size_t usual_rows; /* that the tiles are chosen for */
	uint32_t products; /* that have these rows and this shape */
	bool uses_mma;
	bool is_staged; /* then a tiling's unrolled steps are those of a stage */
	bool uses_bfloat; /* it rounds floats to 8 bits, which keeps their range */
	bool splits_floats; /* and so is as exact as float32 */
	bool is_narrow; /* the weights keep their form */
	struct narrow_form form;
	bool is_pointwise;
	bool has_depthwise; /* the rows are computed, not read */
	int32_t weight_zero; /* of the packed weights */
};

static inline size_t padded_columns(const struct gemm *gemm, const union tiling *tiling)
{
	return ROUND_UP(gemm->columns, (size_t)tiling->columns * tiling->across);
}

/* How many neighbouring columns of a row end up in one work-item. */
static inline uint32_t run_of_columns(const struct gemm *gemm, const union tiling *tiling)
{
	return gemm->uses_mma ? MIN(tiling->columns / 4, 8) : tiling->columns;
}

/* On tensor cores: a column's tile, and which of the tile's eight columns it is. */
struct column_place {
	size_t tile, within;
};

static inline struct column_place column_place(const struct gemm *gemm, const union tiling *tiling,
					       size_t column)
{
	const size_t run = run_of_columns(gemm, tiling), within = column % (4 * run);

	return (struct column_place){ .tile = (column - within) / 8 + within % run / 2,
				      .within = within / run * 2 + within % 2 };
}

bool staged_takes(const struct gemm *gemm);
union tiling staged_tiling(const struct gemm *gemm);
bool staged_fits(const void *layer, const union tiling *tiling);
void staged_describe_weights(struct codegen *codegen, const struct gemm *gemm,
			     const union tiling *tiling);
/* In place of codegen_end(), for a result of so many groups' tiles. */
int staged_end(struct codegen *codegen, const struct gemm *gemm, const union tiling *tiling,
	       size_t blocks);

#endif
