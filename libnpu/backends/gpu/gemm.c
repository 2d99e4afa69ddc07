// SPDX-License-Identifier: MIT
/* Tiles and packed weights for gemm.cl and mma.cl. */
#include <string.h>

#include "backends/gpu/lower.h"
#include "backends/gpu/tune.h"
#include "lower/coding.h"

#define CHUNK_BYTES 16
#define WARP 32
#define MMA_STEP_BYTES 64
#define MAX_INNER_TAPS 9
/* About what a compute unit can filter in the time that the host needs for a launch. */
#define LAUNCH_BYTES 15e4

struct gemm {
	const struct gpu_traits *traits;
	struct product product;
	struct window window; /* on the launch's input */
	enum npu_type type; /* of the rows as they are stored, and so of the packed weights */
	size_t rows, columns, depth_bytes;
	bool uses_mma;
	bool is_pointwise;
	bool has_depthwise; /* the rows are computed, not read */
	int32_t weight_zero; /* of the packed weights */
};

static size_t tile_count(const struct gemm *gemm, const union tiling *tiling)
{
	return DIV_ROUND_UP(gemm->rows, tiling->rows) *
	       DIV_ROUND_UP(gemm->columns, tiling->columns);
}

static uint32_t step_bytes(const struct gemm *gemm)
{
	return gemm->uses_mma ? MMA_STEP_BYTES : CHUNK_BYTES;
}

/* Of each slice. */
static size_t step_count(const struct gemm *gemm, const union tiling *tiling)
{
	return DIV_ROUND_UP(gemm->depth_bytes, (size_t)step_bytes(gemm) * tiling->slices);
}

static size_t padded_columns(const struct gemm *gemm, const union tiling *tiling)
{
	return ROUND_UP(gemm->columns, (size_t)tiling->columns * tiling->across);
}

/* How many neighbouring columns of a row end up in one work-item. */
static uint32_t run_of_columns(const struct gemm *gemm, const union tiling *tiling)
{
	return gemm->uses_mma ? MIN(tiling->columns / 4, 8) : tiling->columns;
}

/* A small product has too few tiles to fill the device, so slices share out its depth. */
static void slice_depth(const struct gemm *gemm, union tiling *tiling, size_t wanted, uint32_t most)
{
	/* On tensor cores each step computes its own rows, and so is long enough alone. */
	size_t least_steps = gemm->has_depthwise && gemm->uses_mma ? 1 : 2;

	while (tile_count(gemm, tiling) * tiling->slices < wanted && tiling->slices < most &&
	       step_count(gemm, tiling) >= 2 * least_steps)
		tiling->slices *= 2;
}

static union tiling mma_tiling(const struct gpu_traits *traits, const struct gemm *gemm)
{
	static const uint32_t sizes[][2] = { { 32, 64 }, { 32, 32 }, { 16, 32 }, { 16, 16 } };
	size_t wanted = (size_t)traits->compute_units * 8;
	/* Its time goes on scaling the sums, so a tall tile does best: it has fewer channels. */
	bool is_shallow = gemm->is_pointwise && npu_type_size(gemm->type) == 1 &&
			  gemm->depth_bytes <= 2 * (size_t)MMA_STEP_BYTES && gemm->columns > 32;
	union tiling tiling = { .slices = 1 };
	uint32_t warps;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		bool is_turned = is_shallow && !i;

		tiling.rows = sizes[i][is_turned];
		tiling.columns =
			MIN(sizes[i][!is_turned], MAX(power_reaching(gemm->columns, 64), 16));
		if (tile_count(gemm, &tiling) >= wanted)
			break;
	}
	slice_depth(gemm, &tiling, wanted, traits->group_size / WARP);
	warps = MAX(MIN(traits->group_size / WARP, 4) / tiling.slices, 1);
	tiling.across = power_dividing(DIV_ROUND_UP(gemm->columns, tiling.columns), MIN(warps, 2));
	tiling.down = warps / tiling.across;
	tiling.unrolled_steps = tiling.rows * tiling.columns > 512 ? 2 : 9;
	if (gemm->has_depthwise || (tiling.unrolled_steps == 2 && step_count(gemm, &tiling) > 16))
		tiling.unrolled_steps = 1;
	return tiling;
}

static union tiling portable_tiling(const struct gpu_traits *traits, const struct gemm *gemm)
{
	size_t wanted = (size_t)traits->compute_units * 256;
	union tiling tiling = {
		.rows = 4, .columns = 4, .across = 4, .down = 8, .slices = 1, .unrolled_steps = 1
	};
	uint32_t items;

	if (!traits->specialises)
		return tiling;
	while (tiling.rows > 1 && tile_count(gemm, &tiling) * 4 < wanted)
		tiling.rows /= 2;
	slice_depth(gemm, &tiling, wanted, traits->group_size / 8);
	if (tiling.slices > 1)
		tiling.rows = MIN(tiling.rows, tiling.slices);
	items = MAX(MIN(traits->group_size, 128) / tiling.slices, 8);
	tiling.across = power_reaching(DIV_ROUND_UP(gemm->columns, 4), 8);
	tiling.down = items / tiling.across;
	tiling.unrolled_steps = step_count(gemm, &tiling) <= 8 ? 8 : 8 / tiling.rows;
	return tiling;
}

/* Where a column's chunk is among the packed ones. Its words lie word_step apart. */
static size_t chunk_place(const struct gemm *gemm, const union tiling *tiling, size_t chunks,
			  size_t columns, size_t chunk, size_t column)
{
	size_t run = run_of_columns(gemm, tiling), within = column % (4 * run);
	size_t tile = (column - within) / 8 + within % run / 2;
	size_t thread = (within / run * 2 + within % 2) * 4 + chunk % 4;

	if (!gemm->uses_mma)
		return chunk * 4 * columns + column;
	return ((tile * (chunks / 4) + chunk / 4) * WARP + thread) * 4;
}

/* A column as the kernels multiply it. */
static void read_column(const struct gemm *gemm, size_t column, void *room, void *to)
{
	const struct product *product = &gemm->product;

	if (gemm->type == NPU_TYPE_FLOAT32) {
		product_read_floats(product, column, 1, to);
	} else if (gemm->type == NPU_TYPE_FLOAT16) {
		product_read_floats(product, column, 1, room);
		type_traits(NPU_TYPE_FLOAT16)->from_float(room, to, product->depth);
	} else {
		read_steps(product, column, room);
		for (size_t k = 0; k < product->depth; k++)
			((uint8_t *)to)[k] = (uint8_t)(((int16_t *)room)[k] + gemm->weight_zero);
	}
}

struct packing {
	struct gemm gemm;
	union tiling tiling;
	size_t chunks;
};

static int pack_weights(const void *params, struct arena *arena, void *packed)
{
	const struct packing *packing = params;
	const struct gemm *gemm = &packing->gemm;
	const size_t chunks = packing->chunks, columns = padded_columns(gemm, &packing->tiling);
	const size_t word_step = gemm->uses_mma ? 1 : columns;
	char *line = arena_alloc(arena, chunks, CHUNK_BYTES);
	void *room = arena_alloc(arena, channel_room(&gemm->product), 1);

	if (!line || !room)
		return -ENOMEM;
	for (size_t column = 0; column < gemm->columns; column++) {
		read_column(gemm, column, room, line);
		for (size_t chunk = 0; chunk < chunks; chunk++) {
			uint32_t *to =
				(uint32_t *)packed +
				chunk_place(gemm, &packing->tiling, chunks, columns, chunk, column);

			for (size_t word = 0; word < 4; word++)
				memcpy(&to[word * word_step], line + (chunk * 4 + word) * 4, 4);
		}
	}
	return 0;
}

/* sums_describe() adds the product to the key. */
static void describe_weights(struct codegen *codegen, const struct gemm *gemm,
			     const union tiling *tiling, size_t chunks)
{
	const struct packing packing = { .gemm = *gemm, .tiling = *tiling, .chunks = chunks };
	const struct constant weights = {
		.source = gemm->product.weights,
		.bytes = chunks * padded_columns(gemm, tiling) * CHUNK_BYTES,
		.fill = pack_weights,
		.params = codegen_copy(codegen, &packing, sizeof(packing)),
	};

	weight_key_add(&codegen->key, chunks);
	weight_key_add(&codegen->key, gemm->uses_mma ? run_of_columns(gemm, tiling) : 0);
	weight_key_add(&codegen->key, (uint64_t)gemm->type << 32 | (uint32_t)gemm->weight_zero);
	codegen_weights(codegen, "weights", "uint4", weights);
}

static void describe_blocks(struct codegen *codegen, const struct node *node)
{
	const struct window window = transposed_window(node);
	const struct window_axis *y = &window.y, *x = &window.x;

	codegen_numbers(codegen, SETTINGS({ "SPREAD_H", y->stride }, { "SPREAD_W", x->stride },
					  { "SPREAD_C", window.out_channels }, { "FULL_H", y->out },
					  { "FULL_W", x->out }, { "CROP_TOP", block_crop(y) },
					  { "CROP_LEFT", block_crop(x) }));
}

bool gemm_uses_mma(const struct lowering *lowering, const struct tensor *in)
{
	bool may_halve = lowering->work->gpu->config->options->flags & NPU_PLAN_FP16;

	return lowering->traits->has_mma && (!is_float(in) || may_halve);
}

static struct gemm gemm_of(const struct lowering *lowering, const struct product *depthwise,
			   const struct product *product)
{
	const struct gpu_traits *traits = lowering->traits;
	const struct product *first = depthwise ?: product;
	const struct tensor *in = first->in;
	struct window window = first->window;
	/* Only Arm's product cannot multiply unsigned bytes by signed ones. */
	int32_t offset = in->type == NPU_TYPE_UINT8 && traits->dot != GPU_DOT_ARM ? 128 : 0;

	window.out_channels = product->window.out_channels;
	return (struct gemm){
		.traits = traits,
		.product = *product,
		.window = window,
		.type = stored_type(lowering, in),
		.rows = window_output_pixels(&window),
		.columns = (size_t)window.out_channels,
		.depth_bytes = type_bytes(stored_type(lowering, in), product->depth),
		.uses_mma = gemm_uses_mma(lowering, in),
		.is_pointwise = !depthwise && window_is_pointwise(&window),
		.has_depthwise = depthwise,
		.weight_zero = is_float(in) ? 0 :
					      byte_source_of(product->weights).zero -
						      sign_flip(in) - offset,
	};
}

static union tiling tiling_by_rule(const struct gemm *gemm)
{
	return (gemm->uses_mma ? mma_tiling : portable_tiling)(gemm->traits, gemm);
}

/* For the sums of the slices, and in gemm.cl for computed rows. */
static size_t local_bytes(const struct gemm *gemm, const union tiling *tiling)
{
	size_t tiles = (size_t)tiling->across * tiling->down;
	size_t chunks = step_count(gemm, tiling) * tiling->slices * tiling->down * tiling->rows;
	size_t sums = tiles * MIN(tiling->rows, tiling->slices) * (tiling->columns + 1) *
		      (tiling->slices + 1);

	if (gemm->uses_mma)
		return tiles * tiling->rows * (tiling->columns + 8) * (tiling->slices - 1) * 4;
	return (gemm->has_depthwise ? chunks * CHUNK_BYTES : 0) +
	       (tiling->slices > 1 ? sums * 4 : 0);
}

static uint32_t group_size(const struct gemm *gemm, const union tiling *tiling)
{
	return tiling_tiles(tiling) * (gemm->uses_mma ? WARP : 1);
}

static bool fits(const void *layer, const union tiling *tiling)
{
	const struct gemm *gemm = layer;
	size_t steps = step_count(gemm, tiling);
	bool has_tile = gemm->uses_mma ?
				MIN(tiling->rows, tiling->columns) >= 16 &&
					MAX(tiling->rows, tiling->columns) <= 64 :
				tiling->rows <= 8 && (tiling->columns == 4 || tiling->columns == 8);

	return has_tile && group_size(gemm, tiling) <= gemm->traits->group_size &&
	       local_bytes(gemm, tiling) <= LEAST_LOCAL_BYTES &&
	       (size_t)tiling->columns * tiling->across <= MAX(2 * gemm->columns - 1, 16) &&
	       (size_t)tiling->slices * step_bytes(gemm) <=
		       MAX(2 * gemm->depth_bytes - 1, MMA_STEP_BYTES) &&
	       (tiling->unrolled_steps <= 2 || tiling->unrolled_steps <= MIN(MAX(steps, 9), 16));
}

bool gemm_takes_depthwise(const struct lowering *lowering, const struct product *depthwise,
			  const struct product *product)
{
	struct gemm gemm = gemm_of(lowering, depthwise, product);
	union tiling tiling = tiling_by_rule(&gemm);
	size_t taps = depthwise->depth;
	double bytes = (double)gemm.rows * (double)(gemm.depth_bytes * taps);
	size_t shared_columns = (size_t)tiling.columns * (gemm.uses_mma ? 1 : tiling.across);
	size_t repeats = DIV_ROUND_UP(gemm.columns, shared_columns);

	return lowering->traits->specialises && taps <= MAX_INNER_TAPS &&
	       !(gemm.depth_bytes % CHUNK_BYTES) &&
	       (gemm.uses_mma || local_bytes(&gemm, &tiling) <= LEAST_LOCAL_BYTES) &&
	       bytes * (double)repeats <= LAUNCH_BYTES * lowering->traits->compute_units;
}

int gemm_lower(struct lowering *lowering, const struct product *depthwise,
	       const struct product *product)
{
	const struct node *node = product->node, *first = depthwise ? depthwise->node : node;
	struct gemm gemm = gemm_of(lowering, depthwise, product);
	const struct window *window = &gemm.window;
	enum npu_type type = gemm.type;
	struct tunable tunable = {
		.kernel = gemm.uses_mma ? "mma" : "gemm",
		.window = window,
		.form = type * 2 + gemm.has_depthwise,
		.fits = fits,
		.layer = &gemm,
	};
	union tiling tiling = tiling_pick(lowering, &tunable, tiling_by_rule(&gemm));
	size_t group_rows = (size_t)tiling.rows * tiling.down;
	size_t steps = step_count(&gemm, &tiling), columns = padded_columns(&gemm, &tiling);
	size_t padded_bytes = steps * tiling.slices * step_bytes(&gemm);
	uint32_t run = run_of_columns(&gemm, &tiling);
	struct codegen codegen;

	codegen_start(&codegen, lowering, first, tunable.kernel,
		      power_dividing(tensor_channels(node->outputs[0]), run));
	window_describe(&codegen, first, window);
	if (depthwise)
		inner_depthwise_describe(&codegen, depthwise, CHUNK_BYTES / npu_type_size(type));
	if (node->op->code == OP_TRANSPOSE_CONV)
		describe_blocks(&codegen, node);
	describe_weights(&codegen, &gemm, &tiling, padded_bytes / CHUNK_BYTES);
	sums_describe(&codegen, product, columns, true);
	codegen_switches(
		&codegen,
		SETTINGS({ "UNIT",
			   power_dividing(window->in_channels * npu_type_size(type), CHUNK_BYTES) },
			 { "HAS_DEPTHWISE", gemm.has_depthwise },
			 { "IS_SIGNED", type == NPU_TYPE_INT8 },
			 { "IS_HALF", type == NPU_TYPE_FLOAT16 },
			 { "HAS_WEIGHT_ZERO", gemm.weight_zero != 0 }, { "ROWS", tiling.rows },
			 { "COLUMNS", run }, { "ACROSS", tiling.across }, { "DOWN", tiling.down },
			 { "SLICES", tiling.slices },
			 { "UNROLLED_STEPS",
			   codegen_unrolling(&codegen, steps, tiling.unrolled_steps) }));
	if (gemm.uses_mma)
		codegen_switches(&codegen, SETTINGS({ "ROW_TILES", tiling.rows / 16 },
						    { "COLUMN_TILES", tiling.columns / 8 }));
	codegen_numbers(&codegen, SETTINGS({ "PIXELS", gemm.rows },
					   { "HAS_SPARE_ROWS", gemm.rows % group_rows != 0 },
					   { "DEPTH", product->depth }, { "STEPS", steps },
					   { "PADDED_C", columns },
					   { "HAS_TAIL", padded_bytes != gemm.depth_bytes },
					   { "WEIGHT_ZERO", gemm.weight_zero }));
	codegen_epilogue(&codegen, node->outputs[0]);
	return codegen_end(&codegen,
			   TEXTS(opencl_window, opencl_sums, opencl_rows,
				 gemm.uses_mma ? opencl_mma : opencl_gemm),
			   DIV_ROUND_UP(gemm.rows, group_rows) *
				   (columns / tiling.columns / tiling.across),
			   group_size(&gemm, &tiling));
}
