// SPDX-License-Identifier: MIT
/* Tiles and packed weights for gemm.cl and mma.cl. */
#include "backends/gpu/gemm.h"

#include <string.h>

#include "lower/coding.h"
#include "ops/quant.h"
#include "ops/weighted.h"

#define MAX_INNER_TAPS 9
#define MAX_PRODUCTS 3
/* About what a compute unit can filter in the time that the host needs for a launch. */
#define LAUNCH_BYTES 15e4

static size_t tile_count(const struct gemm *gemm, const union tiling *tiling)
{
	return gemm->products * DIV_ROUND_UP(gemm->usual_rows, tiling->rows) *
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
	const struct column_place place = column_place(gemm, tiling, column);

	if (!gemm->uses_mma)
		return chunk * 4 * columns + column;
	return ((place.tile * (chunks / 4) + chunk / 4) * WARP + place.within * 4 + chunk % 4) * 4;
}

/* A column as the kernels multiply it. */
static void read_column(const struct gemm *gemm, size_t column, void *room, void *to)
{
	const struct product *product = &gemm->product;

	if (gemm->type == NPU_TYPE_FLOAT32) {
		product_read_floats(product, column, 1, to);
	} else if (is_float(product->in)) {
		product_read_floats(product, column, 1, room);
		type_traits(gemm->type)->from_float(room, to, product->depth);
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

static uint32_t bundle_columns(const struct gemm *gemm, const union tiling *tiling)
{
	return gemm->uses_mma ? tiling->columns / 8 : tiling->columns;
}

/* Of a column's weights for one chunk of a row. */
static size_t piece_bytes(const struct gemm *gemm)
{
	return CHUNK_BYTES / npu_type_size(gemm->type) * gemm->form.bits / 8;
}

static size_t bundle_bytes(const struct gemm *gemm, const union tiling *tiling)
{
	return MAX(bundle_columns(gemm, tiling) * piece_bytes(gemm), sizeof(cl_uint));
}

/* Where a column comes if those of each bundle are neighbours. */
static size_t bundled_column(const struct packing *packing, size_t column)
{
	const size_t count = bundle_columns(&packing->gemm, &packing->tiling);
	const struct column_place place = column_place(&packing->gemm, &packing->tiling, column);

	if (!packing->gemm.uses_mma)
		return column;
	return (place.tile / count * 8 + place.within) * count + place.tile % count;
}

/* Of the bundles that have one chunk of all columns, this is the number of that one. */
static size_t bundle_place(const struct packing *packing, size_t number, size_t chunk)
{
	const struct gemm *gemm = &packing->gemm;

	if (!gemm->uses_mma)
		return chunk * (padded_columns(gemm, &packing->tiling) / packing->tiling.columns) +
		       number;
	return (number / 8 * (packing->chunks / 4) + chunk / 4) * WARP + number % 8 * 4 + chunk % 4;
}

static int pack_bundles(const void *params, struct arena *arena, void *packed)
{
	const struct packing *packing = params;
	const struct gemm *gemm = &packing->gemm;
	const size_t count = bundle_columns(gemm, &packing->tiling), piece = piece_bytes(gemm);
	const size_t bytes = bundle_bytes(gemm, &packing->tiling);
	struct narrow_reader reader;
	int err = narrow_reader_init(&reader, &gemm->product, gemm->form, packing->chunks * piece,
				     arena);

	for (size_t column = 0; !err && column < gemm->columns; column++) {
		const size_t place = bundled_column(packing, column);
		const char *line = narrow_read(&reader, column);
		char *to = (char *)packed + place % count * piece;

		for (size_t chunk = 0; chunk < packing->chunks; chunk++)
			copy_item(to + bundle_place(packing, place / count, chunk) * bytes,
				  line + chunk * piece, piece);
	}
	return err;
}

static int pack_scales(const void *params, struct arena *arena, void *packed)
{
	const struct packing *packing = params;
	const struct gemm *gemm = &packing->gemm;

	for (size_t column = 0; column < gemm->columns; column++)
		narrow_copy_scales(&gemm->product, gemm->form, column, packed,
				   bundled_column(packing, column),
				   padded_columns(gemm, &packing->tiling));
	return 0;
}

static void describe_bundles(struct codegen *codegen, const struct packing *packing)
{
	static const char *const part_types[] = { "uint", "uint2", "uint4" };
	const struct gemm *gemm = &packing->gemm;
	const uint32_t count = bundle_columns(gemm, &packing->tiling);
	const size_t bytes = bundle_bytes(gemm, &packing->tiling), part = MIN(bytes, CHUNK_BYTES);
	const size_t columns = padded_columns(gemm, &packing->tiling);
	struct constant constant = {
		.source = gemm->product.weights,
		.bytes = packing->chunks * (columns / count) * bytes,
		.fill = pack_bundles,
		.params = codegen_copy(codegen, packing, sizeof(*packing)),
	};

	weight_key_add(&codegen->key, count);
	codegen_weights(codegen, "weights", part_types[part / 8], constant);
	constant.fill = pack_scales;
	narrow_describe(codegen, gemm->form, columns, constant, count);
	codegen_switches(codegen,
			 SETTINGS({ "BUNDLE_COLUMNS", count }, { "BUNDLE_PARTS", bytes / part }));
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
	if (gemm->is_narrow)
		describe_bundles(codegen, &packing);
	else
		codegen_weights(codegen, "weights", "uint4", weights);
}

static void describe_blocks(struct codegen *codegen, const struct product *product)
{
	const struct window window = transposed_window(product->node);
	const struct window_axis *y = &window.y, *x = &window.x;

	codegen_numbers(codegen, SETTINGS({ "SPREAD_H", y->stride }, { "SPREAD_W", x->stride },
					  { "SPREAD_C", window.out_channels }, { "FULL_H", y->out },
					  { "FULL_W", x->out }, { "CROP_TOP", block_crop(y) },
					  { "CROP_LEFT", block_crop(x) }));
	if (!is_float(product->in) || (!(y->size % y->stride) && !(x->size % x->stride)))
		return;
	real_weights_describe(codegen, "filter", product,
			      (size_t)y->size * (size_t)x->size * (size_t)window.in_channels);
	codegen_numbers(codegen, SETTINGS({ "FILTER_H", y->size }, { "FILTER_W", x->size },
					  { "FULL_PAD_TOP", y->pad }, { "FULL_PAD_LEFT", x->pad }));
}

bool gemm_has_spare_time(const struct lowering *lowering, const struct tensor *in)
{
	return lowering->traits->has_mma && (!is_float(in) || may_halve(lowering));
}

/* Lengths of sequences fall into few classes, each of which shares its kernels. */
static size_t usual_rows(const struct lowering *lowering, size_t rows)
{
	if (!lowering->has_sequences)
		return rows;
	if (rows <= 512)
		return 128;
	return rows <= 4096 ? 1536 : 8192;
}

/* Whether the weights take less room in their own form than in the rows' type. */
static bool keeps_form(const struct product *product, enum npu_type type)
{
	return has_one_matrix(product->node) && is_float(product->in) &&
	       (type == NPU_TYPE_FLOAT32 ? !is_float(product->weights) :
					   !type_traits(product->weights->type)->is_float);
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
	/* Rows that are computed on the way are too few for splitting floats to pay. */
	const bool is_single = traits->has_mma && !gemm_has_spare_time(lowering, in);
	const bool may_round = node_may_quantize_input(product->node);
	const bool reads_copy = may_round && !depthwise && has_rounded_copy(lowering, in);
	const enum npu_type type = reads_copy ? NPU_TYPE_BFLOAT16 : stored_type(lowering, in);
	const bool is_narrow = keeps_form(product, type);

	window.out_channels = product->window.out_channels;
	return (struct gemm){
		.traits = traits,
		.product = *product,
		.window = window,
		.type = type,
		.rows = window_output_pixels(&window),
		.columns = (size_t)window.out_channels,
		.depth_bytes = type_bytes(type, product->depth),
		.usual_rows = usual_rows(lowering, window_output_pixels(&window)),
		.uses_mma = traits->has_mma && !(is_single && depthwise),
		.products = 1,
		.uses_bfloat = is_single && may_round,
		.splits_floats = is_single && !may_round,
		.is_narrow = is_narrow,
		.form = is_narrow ? narrow_form_of(product, product->weights->type) :
				    (struct narrow_form){},
		.is_pointwise = !depthwise && window_is_pointwise(&window),
		.has_depthwise = depthwise,
		.weight_zero = is_float(in) ? 0 :
					      byte_source_of(product->weights).zero -
						      sign_flip(in) - offset,
	};
}

static union tiling tiling_by_rule(const struct gemm *gemm)
{
	if (gemm->is_staged)
		return staged_tiling(gemm);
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

/* A pointwise kernel does not read its image's size, which need then not be in its text. */
static struct window window_to_compile(const struct lowering *lowering, const struct gemm *gemm)
{
	struct window window = gemm->window;

	if (lowering->has_sequences && gemm->is_pointwise &&
	    gemm->product.node->op->code != OP_TRANSPOSE_CONV) {
		window.batches = window.x.in = window.x.out = 1;
		window.y.in = window.y.out = (int32_t)gemm->usual_rows;
	}
	return window;
}

/* Such a reader would be part of the product's own launch. */
static bool feeds_epilogue(const struct lowering *lowering, const struct node *node)
{
	const struct tensor *out = node->outputs[0];

	for (struct node *const *next = lowering->next; next < lowering->end; next++)
		for (uint32_t i = 0;
		     (*next)->op->flags & OP_ELEMENTWISE && i < (*next)->input_count; i++)
			if ((*next)->inputs[i] && viewed_by((*next)->inputs[i]) == out)
				return tensor_is_transient(out);
	return false;
}

static bool have_one_form(const struct tensor *a, const struct tensor *b)
{
	return a->type == b->type && shape_equal(&a->shape, &b->shape) &&
	       a->quant.block_length == b->quant.block_length &&
	       a->quant.block_scale_type == b->quant.block_scale_type;
}

bool gemm_joins(const struct lowering *lowering, const struct node *first, const struct node *other)
{
	const uint64_t room = lowering->work->gpu->device->largest_buffer / (4 * MAX_PRODUCTS);

	/* Each product finds all constants at a place of its own, so they can share none. */
	if (!has_one_matrix(first) || first->inputs[0]->data)
		return false;
	return lowering->traits->specialises && has_one_matrix(other) &&
	       first->inputs[0] == other->inputs[0] && is_float(first->inputs[0]) &&
	       have_one_form(first->inputs[1], other->inputs[1]) &&
	       have_one_form(first->outputs[0], other->outputs[0]) &&
	       tensor_bytes(first->inputs[1]) <= room &&
	       stored_type(lowering, first->outputs[0]) ==
		       stored_type(lowering, other->outputs[0]) &&
	       node_activation(first) == node_activation(other) &&
	       node_may_quantize_input(first) == node_may_quantize_input(other) &&
	       !feeds_epilogue(lowering, first) && !feeds_epilogue(lowering, other);
}

static void describe_constants(struct codegen *codegen, const struct gemm *gemm,
			       const union tiling *tiling)
{
	const size_t padded_bytes = step_count(gemm, tiling) * tiling->slices * step_bytes(gemm);

	if (gemm->is_staged)
		staged_describe_weights(codegen, gemm, tiling);
	else
		describe_weights(codegen, gemm, tiling, padded_bytes / CHUNK_BYTES);
	sums_describe(codegen, &gemm->product, padded_columns(gemm, tiling), true);
}

/* The others' constants follow the first's in the same layout, so they need no names. */
static void describe_products(struct codegen *codegen, const struct gemm *gemm,
			      const union tiling *tiling, struct node *const *others)
{
	const size_t step = codegen->constant_bytes / sizeof(cl_uint4);

	codegen_switches(codegen, SETTINGS({ "PRODUCTS", gemm->products }));
	for (uint32_t i = 1; i < gemm->products; i++) {
		const char *head = codegen->head, *name = codegen_text(codegen, "out%u", i);
		struct gemm other = *gemm;

		other.product = product_of_rows(others[i - 1], gemm->rows);
		describe_constants(codegen, &other, tiling);
		codegen->head = head;
		codegen_write(codegen, name, other.product.out);
		if (i + 1 == gemm->products) {
			codegen_define(codegen, "LAST_OUT", name);
			codegen_numbers(codegen, SETTINGS({ "PRODUCT_STEP", step }));
		}
	}
}

static void describe_tiles(struct codegen *codegen, const struct gemm *gemm,
			   const union tiling *tiling)
{
	const size_t steps = step_count(gemm, tiling);
	const size_t channel_bytes = (size_t)gemm->window.in_channels * npu_type_size(gemm->type);
	const bool has_spare_rows = codegen->lowering->has_sequences ||
				    gemm->rows % ((size_t)tiling->rows * tiling->down);

	codegen_switches(
		codegen,
		SETTINGS({ "UNIT", power_dividing(channel_bytes, CHUNK_BYTES) },
			 { "HAS_DEPTHWISE", gemm->has_depthwise },
			 { "IS_SIGNED", gemm->type == NPU_TYPE_INT8 },
			 { "IS_HALF", npu_type_size(gemm->type) == 2 },
			 { "HAS_WEIGHT_ZERO", gemm->weight_zero != 0 }, { "ROWS", tiling->rows },
			 { "COLUMNS", run_of_columns(gemm, tiling) }, { "ACROSS", tiling->across },
			 { "DOWN", tiling->down }, { "SLICES", tiling->slices },
			 { "UNROLLED_STEPS",
			   codegen_unrolling(codegen, steps, tiling->unrolled_steps) }));
	if (gemm->uses_mma)
		codegen_switches(codegen, SETTINGS({ "ROW_TILES", tiling->rows / 16 },
						   { "COLUMN_TILES", tiling->columns / 8 },
						   { "USES_BFLOAT", gemm->uses_bfloat },
						   { "SPLITS_FLOATS", gemm->splits_floats }));
	codegen_lengths(codegen, SETTINGS({ "PIXELS", gemm->rows }));
	codegen_numbers(codegen, SETTINGS({ "HAS_SPARE_ROWS", has_spare_rows },
					  { "DEPTH", gemm->product.depth }, { "STEPS", steps },
					  { "PADDED_C", padded_columns(gemm, tiling) },
					  { "HAS_TAIL", steps * tiling->slices * step_bytes(gemm) !=
								gemm->depth_bytes },
					  { "WEIGHT_ZERO", gemm->weight_zero }));
}

static const char *kernel_of(const struct gemm *gemm)
{
	if (gemm->is_staged)
		return "staged";
	return gemm->uses_mma ? "mma" : "gemm";
}

/* What tells layers with one window apart, for their tuned sizes. */
static uint32_t form_of(const struct gemm *gemm)
{
	return (gemm->products - 1) << 16 | (gemm->form.bits * 2 + gemm->uses_bfloat) << 8 |
	       (gemm->type * 2 + gemm->has_depthwise);
}

static void describe_rows(struct codegen *codegen, const struct gemm *gemm,
			  const struct product *first, const struct window *window)
{
	if (gemm->type == stored_type(codegen->lowering, first->in))
		codegen_read(codegen, "in", first->in);
	else
		codegen_read_rounded(codegen, "in", first->in);
	window_describe_numbers(codegen, first->in, window);
}

static struct tunable tunable_of(const struct gemm *gemm, const struct window *window)
{
	return (struct tunable){ .kernel = kernel_of(gemm),
				 .window = window,
				 .own_window = &gemm->window,
				 .form = form_of(gemm),
				 .fits = gemm->is_staged ? staged_fits : fits,
				 .layer = gemm };
}

static bool is_measured(const struct lowering *lowering, const struct gemm *gemm,
			const struct window *window)
{
	const struct tunable tunable = tunable_of(gemm, window);

	return tiling_is_measured(lowering, &tunable);
}

/* Sizes that a user has stored for a layer keep it on their kernel. */
static void choose_kernel(const struct lowering *lowering, struct gemm *gemm,
			  const struct window *window)
{
	struct gemm portable = *gemm;

	portable.uses_mma = portable.splits_floats = false;
	if (gemm->splits_floats && is_measured(lowering, &portable, window))
		*gemm = portable;
	gemm->is_staged = staged_takes(gemm) && !is_measured(lowering, gemm, window);
}

int gemm_lower(struct lowering *lowering, const struct product *depthwise,
	       const struct product *product)
{
	const struct node *node = product->node, *first = depthwise ? depthwise->node : node;
	struct gemm gemm = gemm_of(lowering, depthwise, product);
	const struct window window = window_to_compile(lowering, &gemm);
	struct node *const *others = lowering->next;
	struct codegen codegen;
	struct tunable tunable;
	union tiling tiling;
	size_t blocks;

	for (; gemm.products < MAX_PRODUCTS && lowering->next < lowering->end &&
	       gemm_joins(lowering, node, *lowering->next);
	     lowering->next++)
		gemm.products++;
	choose_kernel(lowering, &gemm, &window);
	tunable = tunable_of(&gemm, &window);
	tiling = tiling_pick(lowering, &tunable, tiling_by_rule(&gemm));

	codegen_start(
		&codegen, lowering, first, tunable.kernel,
		power_dividing(tensor_channels(node->outputs[0]), run_of_columns(&gemm, &tiling)));
	describe_rows(&codegen, &gemm, depthwise ?: product, &window);
	if (depthwise)
		inner_depthwise_describe(&codegen, depthwise,
					 CHUNK_BYTES / npu_type_size(gemm.type));
	if (node->op->code == OP_TRANSPOSE_CONV)
		describe_blocks(&codegen, product);
	describe_constants(&codegen, &gemm, &tiling);
	describe_products(&codegen, &gemm, &tiling, others);
	describe_tiles(&codegen, &gemm, &tiling);
	codegen_epilogue(&codegen, node->outputs[0]);
	blocks = gemm.products * DIV_ROUND_UP(gemm.rows, (size_t)tiling.rows * tiling.down) *
		 (padded_columns(&gemm, &tiling) / tiling.columns / tiling.across);
	if (gemm.is_staged)
		return staged_end(&codegen, &gemm, &tiling, blocks);
	return codegen_end(
		&codegen,
		TEXTS(opencl_window, opencl_sums, opencl_rows, gemm.is_narrow ? opencl_narrow : "",
		      gemm.is_narrow ? opencl_bundles : "", gemm.uses_mma ? opencl_tiles : "",
		      gemm.splits_floats ? opencl_split : "",
		      gemm.uses_mma ? opencl_mma : opencl_gemm),
		blocks, group_size(&gemm, &tiling));
}
