// SPDX-License-Identifier: MIT
/* Matrix products: matvec.cl and gemm.cl take those by one constant matrix, matmul.cl the rest. */
#include "ops/matmul.h"

#include "backends/gpu/lower.h"
#include "backends/gpu/narrow.h"
#include "backends/gpu/tune.h"

#define STEP 16
#define MAX_TILE_SIDE 8

struct products {
	const struct gpu_traits *traits;
	const struct ref_matmul *matmul;
};

static size_t group_count(const struct ref_matmul *matmul, const union tiling *tiling)
{
	return matmul->batches.elements *
	       DIV_ROUND_UP(matmul->rows, (size_t)tiling->rows * tiling->down) *
	       DIV_ROUND_UP(matmul->columns, (size_t)tiling->columns * tiling->across);
}

static bool fits(const void *layer, const union tiling *tiling)
{
	const struct products *products = layer;
	size_t height = (size_t)tiling->rows * tiling->down,
	       width = (size_t)tiling->columns * tiling->across;

	return MAX(tiling->rows, tiling->columns) <= MAX_TILE_SIDE && tiling->slices == 1 &&
	       tiling->unrolled_steps <= STEP &&
	       tiling_tiles(tiling) <= products->traits->group_size &&
	       height < 2 * products->matmul->rows && width < 2 * products->matmul->columns &&
	       (height + width + 2) * STEP * sizeof(float) <= LEAST_LOCAL_BYTES;
}

static union tiling tiling_by_rule(const struct gpu_traits *traits, const struct ref_matmul *matmul)
{
	uint32_t items = MIN(ITEMS_IN_GROUP, traits->group_size);
	union tiling tiling = {
		.rows = 2, .columns = 2, .across = 8, .down = 4, .slices = 1, .unrolled_steps = 1
	};

	if (!traits->specialises)
		return tiling;
	/* Where one side is short, the group grows along the other. */
	tiling.across = power_reaching(matmul->columns, items / power_reaching(matmul->rows, 8));
	tiling.down = items / tiling.across;
	tiling.unrolled_steps = STEP;
	for (uint32_t side = 4; side; side /= 2) {
		tiling.rows =
			power_reaching(matmul->rows / tiling.down, MIN(side, items / tiling.down));
		tiling.columns =
			power_reaching(matmul->columns / tiling.across, MIN(side, tiling.down));
		if (group_count(matmul, &tiling) >= 2 * (size_t)traits->compute_units)
			break;
	}
	return tiling;
}

static union tiling tiling_of(struct lowering *lowering, const struct node *node,
			      const struct ref_matmul *matmul, struct window window)
{
	struct products products = { .traits = lowering->traits, .matmul = matmul };
	uint32_t form = stored_type(lowering, node->inputs[0]) * 4 + matmul->in_transposed * 2 +
			matmul->weights_transposed;

	window.batches = (int32_t)matmul->batches.elements;
	return tiling_pick(lowering,
			   &(struct tunable){ .kernel = "matmul",
					      .window = &window,
					      .form = form,
					      .fits = fits,
					      .layer = &products },
			   tiling_by_rule(lowering->traits, matmul));
}

static int batch_lower(struct lowering *lowering, const struct product *product,
		       const struct ref_matmul *matmul, union tiling tiling)
{
	struct view left = view_of_broadcast(&matmul->batches, 0);
	struct view right = view_of_broadcast(&matmul->batches, 1);
	int64_t rows = matmul->rows, depth = matmul->depth, columns = matmul->columns;
	const struct node *node = product->node;
	const struct tensor *in = product->in;
	struct codegen codegen;

	codegen_start(&codegen, lowering, node, "matmul", 1);
	codegen_read(&codegen, "in", in);
	plain_weights_describe(&codegen, product, matmul->weights_transposed ? depth : 1);
	codegen_define(&codegen, "LEFT_MATRIX(at)", codegen_index(&codegen, &left));
	codegen_define(&codegen, "RIGHT_MATRIX(at)", codegen_index(&codegen, &right));
	codegen_lengths(&codegen,
			SETTINGS({ "HEIGHT", rows }, { "DEPTH", depth }, { "OUT_C", columns },
				 { "ROW_STEP", matmul->in_transposed ? 1 : depth },
				 { "LEFT_STEP", matmul->in_transposed ? rows : 1 },
				 { "COLUMN_STEP", matmul->weights_transposed ? depth : 1 },
				 { "RIGHT_STEP", matmul->weights_transposed ? 1 : columns },
				 { "IN_ZERO", is_float(in) ? 0 : tensor_zero_point(in) }));
	codegen_switches(&codegen,
			 SETTINGS({ "ROWS", tiling.rows }, { "COLUMNS", tiling.columns },
				  { "ACROSS", tiling.across }, { "DOWN", tiling.down },
				  { "STEP", STEP }, { "UNROLLED_STEPS", tiling.unrolled_steps }));
	codegen_epilogue(&codegen, node->outputs[0]);
	return codegen_end(&codegen, TEXTS(plain_sums_text(product), opencl_matmul),
			   group_count(matmul, &tiling), tiling_tiles(&tiling));
}

/* With one constant matrix it is a pointwise convolution, of an image that is a column of rows. */
int matmul_lower(struct lowering *lowering, const struct node *node)
{
	struct ref_matmul matmul = node_matmul(node);
	struct product product = product_of_rows(node, matmul.batches.elements * matmul.rows);

	if (matvec_takes(lowering, node))
		return matvec_lower(lowering, node);
	if (has_one_matrix(node) && !has_long_sums(&product))
		return gemm_lower(lowering, NULL, &product);
	return batch_lower(lowering, &product, &matmul,
			   tiling_of(lowering, node, &matmul, product.window));
}
