// SPDX-License-Identifier: MIT
/* Tiles and packed weights for staged.cl. */
#include <math.h>
#include <string.h>

#include "backends/gpu/gemm.h"

#define LINE_BYTES 16
#define QUAD 4
/* The warps that one wgmma instruction takes. */
#define WARP_GROUP 4
/* Tiles are so many columns wide, times a whole number. */
#define COLUMN_STEP 32
#define MAX_COLUMNS 256
#define LEAST_STAGES 4
#define MAX_SUMS 128 /* of a thread */
#define MAX_STAGE_STEPS 8
#define LEAST_SLOTS 3
#define MAX_SLOTS 8
#define ALIGNMENT_BYTES 256
/* With fewer rows or steps, filling the stages takes longer than they save. */
#define LEAST_ROWS 1024
#define LEAST_STEPS 8

struct line_packing {
	struct gemm gemm;
	union tiling tiling;
};

static size_t steps_of(const struct gemm *gemm)
{
	return gemm->depth_bytes / MMA_STEP_BYTES;
}

static size_t step_elements(const struct gemm *gemm)
{
	return MMA_STEP_BYTES / npu_type_size(gemm->type);
}

/* What tensor cores multiply. */
static enum npu_type operand_type(const struct gemm *gemm)
{
	if (gemm->splits_floats)
		return NPU_TYPE_FLOAT32;
	return gemm->uses_bfloat ? NPU_TYPE_BFLOAT16 : NPU_TYPE_FLOAT16;
}

static size_t line_elements(const struct gemm *gemm)
{
	return LINE_BYTES / npu_type_size(operand_type(gemm));
}

static bool has_integers(const struct gemm *gemm)
{
	return !type_traits(gemm->product.weights->type)->is_float;
}

static uint32_t weight_bits(const struct gemm *gemm)
{
	return has_integers(gemm) ? gemm->form.bits : type_traits(operand_type(gemm))->bits;
}

static bool has_blocks(const struct gemm *gemm)
{
	return has_integers(gemm) && gemm->form.block_length;
}

static bool takes_weights(const struct gemm *gemm)
{
	if (gemm->splits_floats)
		return !gemm->is_narrow;
	return weight_bits(gemm) >= 4 && !(gemm->form.block_length % step_elements(gemm));
}

static size_t stage_weights(const struct gemm *gemm, const union tiling *tiling)
{
	return tiling->unrolled_steps * step_elements(gemm) * tiling->columns;
}

/* As struct slot. */
static size_t slot_bytes(const struct gemm *gemm, const union tiling *tiling)
{
	const size_t rows = (size_t)tiling->rows * tiling->down;
	const size_t scale_bytes = has_blocks(gemm) ? tiling->columns * sizeof(uint16_t) : 0;

	return ROUND_UP(tiling->unrolled_steps * (rows * MMA_STEP_BYTES + scale_bytes) +
				stage_weights(gemm, tiling) * weight_bits(gemm) / 8,
			ALIGNMENT_BYTES / 2);
}

/* How many fit local memory, beside the lines that are made of them. */
static size_t slot_count(const struct gemm *gemm, const union tiling *tiling)
{
	const size_t bytes = gemm->traits->local_bytes;
	size_t line_bytes = 2 * type_bytes(operand_type(gemm), stage_weights(gemm, tiling));

	if (weight_bits(gemm) == 16)
		line_bytes = 0;
	line_bytes += ALIGNMENT_BYTES;
	return (MAX(bytes, line_bytes) - line_bytes) / slot_bytes(gemm, tiling);
}

bool staged_fits(const void *layer, const union tiling *tiling)
{
	const struct gemm *gemm = layer;

	return !(tiling->rows % 16) && !(tiling->columns % COLUMN_STEP) &&
	       (tiling->rows * tiling->columns << gemm->splits_floats) <= MAX_SUMS * WARP &&
	       tiling->columns < MIN(gemm->columns, MAX_COLUMNS) + COLUMN_STEP &&
	       tiling->across == 1 && tiling->slices == 1 && !(tiling->down % WARP_GROUP) &&
	       tiling->down * WARP <= gemm->traits->group_size &&
	       tiling->unrolled_steps <= MAX_STAGE_STEPS &&
	       !(steps_of(gemm) % tiling->unrolled_steps) &&
	       slot_count(gemm, tiling) >= LEAST_SLOTS;
}

static size_t block_count(const struct gemm *gemm, const union tiling *tiling)
{
	return gemm->products *
	       DIV_ROUND_UP(gemm->usual_rows, (size_t)tiling->rows * tiling->down) *
	       DIV_ROUND_UP(gemm->columns, tiling->columns);
}

/* Without wgmma a group has little local memory, and a second one hides its waits. */
static size_t resident_groups(const struct gpu_traits *traits)
{
	return (size_t)traits->compute_units * (traits->has_wgmma ? 1 : 2);
}

/* In nanoseconds, as fitted on an H200: for 64 elements of the depth, and for an epilogue. */
static double estimated_time(const struct gemm *gemm, const union tiling *tiling)
{
	const double height = tiling->rows * tiling->down, width = tiling->columns;
	const double making = weight_bits(gemm) == 16 ? 0 : 1.2 * width;
	const double stages = 64.0 / (double)(tiling->unrolled_steps * step_elements(gemm));
	/* Without wgmma, each warp reads all lines for itself. */
	const double multiplying = gemm->traits->has_wgmma ? 0.016 : 0.8 / tiling->rows;
	const double part =
		130 * stages + 1.1 * (height + width) + multiplying * height * width + making;
	const size_t turns = DIV_ROUND_UP(block_count(gemm, tiling), resident_groups(gemm->traits));

	return (double)turns *
	       ((double)gemm->product.depth / 64 * part + 500 + 0.12 * height * width);
}

/* All sizes are 0 if none fit. */
union tiling staged_tiling(const struct gemm *gemm)
{
	static const uint32_t heights[][2] = { { 16, 4 }, { 16, 8 }, { 32, 4 }, { 32, 8 } };
	/* The first stage's wait is hidden by nothing, so a block has several. */
	const size_t most_steps = MAX(steps_of(gemm) / LEAST_STAGES, 1);
	union tiling best = {}, tiling = { .across = 1, .slices = 1 };
	double least = INFINITY;

	for (size_t i = 0; i < ARRAY_SIZE(heights); i++) {
		tiling.rows = heights[i][0];
		tiling.down = heights[i][1];
		for (tiling.columns = COLUMN_STEP; tiling.columns <= MAX_COLUMNS;
		     tiling.columns += COLUMN_STEP) {
			for (tiling.unrolled_steps = 1; tiling.unrolled_steps <= most_steps;
			     tiling.unrolled_steps *= 2) {
				if (!staged_fits(gemm, &tiling) ||
				    estimated_time(gemm, &tiling) >= least)
					continue;
				least = estimated_time(gemm, &tiling);
				best = tiling;
			}
		}
	}
	return best;
}

bool staged_takes(const struct gemm *gemm)
{
	return gemm->uses_mma && is_float(gemm->product.in) && has_one_matrix(gemm->product.node) &&
	       takes_weights(gemm) &&
	       gemm->usual_rows >= MIN(LEAST_ROWS, 8 * gemm->traits->compute_units) &&
	       !(gemm->depth_bytes % MMA_STEP_BYTES) && steps_of(gemm) >= LEAST_STEPS &&
	       gemm->columns >= 2 * (size_t)COLUMN_STEP && staged_tiling(gemm).rows;
}

/* Line L of a step has word L of what each thread of a quad holds of a row. */
static size_t depth_place(const struct gemm *gemm, size_t line, size_t element)
{
	const size_t step = step_elements(gemm), word = line_elements(gemm) / QUAD;
	const size_t lines = step / line_elements(gemm);

	return line / lines * step + element / word * (step / QUAD) + line % lines * word +
	       element % word;
}

/* The two integers that become a word are 16 bits apart. */
static void pack_integers(const struct gemm *gemm, const char *column, size_t line, uint32_t *piece)
{
	const uint32_t bits = gemm->form.bits, pairs = 16 / bits;
	/* Bytes that become bfloat16 are signed; the others count from the middle. */
	const uint32_t flip = bits == 8 && gemm->uses_bfloat ? 0x80 : 0;

	for (uint32_t i = 0; i < line_elements(gemm); i++) {
		const size_t first_bit = depth_place(gemm, line, i) * bits;
		const uint32_t value = ((uint8_t)column[first_bit / 8] ^ flip) >> first_bit % 8;

		piece[i / 2 / pairs] |= (value & ((1u << bits) - 1))
					<< (i % 2 * 16 + i / 2 % pairs * bits);
	}
}

static void pack_floats(const struct gemm *gemm, const char *column, size_t line, uint32_t *piece)
{
	const size_t size = npu_type_size(operand_type(gemm)), word = line_elements(gemm) / QUAD;

	for (size_t i = 0; i < QUAD; i++)
		memcpy(&piece[i], column + depth_place(gemm, line, i * word) * size,
		       sizeof(*piece));
}

static size_t packed_column(const struct line_packing *packing, size_t column)
{
	const struct column_place place = column_place(&packing->gemm, &packing->tiling, column);

	return place.tile * 8 + place.within;
}

static size_t piece_bytes(const struct gemm *gemm)
{
	return line_elements(gemm) * weight_bits(gemm) / 8;
}

static int pack_lines(const void *params, struct arena *arena, void *packed)
{
	const struct line_packing *packing = params;
	const struct gemm *gemm = &packing->gemm;
	const struct product *product = &gemm->product;
	const size_t lines = product->depth / line_elements(gemm), piece = piece_bytes(gemm);
	const size_t columns = padded_columns(gemm, &packing->tiling);
	const bool is_integer = has_integers(gemm);
	struct narrow_reader reader;
	int err = narrow_reader_init(&reader, product,
				     is_integer ? gemm->form :
						  narrow_form_of(product, operand_type(gemm)),
				     channel_room(product), arena);

	for (size_t column = 0; !err && column < gemm->columns; column++) {
		const char *weights = narrow_read(&reader, column);
		char *to = (char *)packed + packed_column(packing, column) * piece;

		for (size_t line = 0; line < lines; line++, to += columns * piece)
			(is_integer ? pack_integers : pack_floats)(gemm, weights, line, (void *)to);
	}
	return err;
}

/* As [block][packed column], in the type of the operands. */
static int pack_block_scales(const void *params, struct arena *arena, void *packed)
{
	const struct line_packing *packing = params;
	const struct gemm *gemm = &packing->gemm;
	const size_t blocks = gemm->form.blocks, columns = padded_columns(gemm, &packing->tiling);
	void *stored = arena_new(arena, float, blocks);
	float *reals = arena_new(arena, float, blocks);

	if (!stored || !reals)
		return -ENOMEM;
	for (size_t column = 0; column < gemm->columns; column++) {
		uint16_t *to = (uint16_t *)packed + packed_column(packing, column);

		narrow_copy_scales(&gemm->product, gemm->form, column, stored, 0, 1);
		type_traits(gemm->form.scale_type)->to_float(stored, reals, blocks);
		for (size_t block = 0; block < blocks; block++)
			type_traits(operand_type(gemm))
				->from_float(&reals[block], &to[block * columns], 1);
	}
	return 0;
}

static int pack_column_scales(const void *params, struct arena *arena, void *packed)
{
	const struct gemm *gemm = &((const struct line_packing *)params)->gemm;

	for (size_t column = 0; column < gemm->columns; column++)
		narrow_copy_scales(&gemm->product, gemm->form, column, packed, column, 0);
	return 0;
}

void staged_describe_weights(struct codegen *codegen, const struct gemm *gemm,
			     const union tiling *tiling)
{
	const struct line_packing packing = { .gemm = *gemm, .tiling = *tiling };
	const size_t columns = padded_columns(gemm, tiling);
	struct constant constant = {
		.source = gemm->product.weights,
		.bytes = columns * gemm->product.depth * weight_bits(gemm) / 8,
		.fill = pack_lines,
		.params = codegen_copy(codegen, &packing, sizeof(packing)),
	};

	weight_key_add(&codegen->key, (uint64_t)operand_type(gemm) << 32 | step_elements(gemm));
	codegen_weights(codegen, "weights", "uint4", constant);
	if (has_blocks(gemm)) {
		constant.bytes = columns * gemm->form.blocks * sizeof(uint16_t);
		constant.fill = pack_block_scales;
		codegen_weights(codegen, "scales", "uint4", constant);
	} else if (has_integers(gemm)) {
		constant.bytes = columns * sizeof(float);
		constant.fill = pack_column_scales;
		codegen_weights(codegen, "scales", "float", constant);
		codegen_pack(codegen, "scales", NPU_TYPE_FLOAT32, run_of_columns(gemm, tiling));
	}
}

/* One instruction takes a whole row of tiles, so its text depends on their number. */
static void describe_wgmma(struct codegen *codegen, uint32_t columns)
{
	const uint32_t count = columns / 2;
	const char *sums = "TILE_SUMS(0)", *places = "%0";

	for (uint32_t i = 1; i < count; i++)
		places = codegen_text(codegen, "%s, %%%u", places, i);
	for (uint32_t i = 1; i < columns / 8; i++)
		sums = codegen_text(codegen, "%s, TILE_SUMS(%u)", sums, i);
	codegen_define(codegen, "WGMMA_WIDTH", codegen_text(codegen, "\"%u\"", columns));
	codegen_define(codegen, "WGMMA_SUMS", sums);
	codegen_define(codegen, "WGMMA_OPERANDS",
		       codegen_text(codegen, "\"{%s}, {%%%u, %%%u, %%%u, %%%u}, %%%u\"", places,
				    count, count + 1, count + 2, count + 3, count + 4));
}

int staged_end(struct codegen *codegen, const struct gemm *gemm, const union tiling *tiling,
	       size_t blocks)
{
	const struct gpu_traits *traits = gemm->traits;

	if (traits->has_wgmma)
		describe_wgmma(codegen, tiling->columns);
	codegen_pack(codegen, "channels", NPU_TYPE_FLOAT32, run_of_columns(gemm, tiling));
	codegen_switches(codegen,
			 SETTINGS({ "USES_WGMMA", traits->has_wgmma },
				  { "WEIGHT_BITS", weight_bits(gemm) },
				  { "HAS_BLOCKS", has_blocks(gemm) },
				  { "BLOCK_STEPS", gemm->form.block_length / step_elements(gemm) },
				  { "STAGE_STEPS", tiling->unrolled_steps },
				  { "SLOTS", MIN(slot_count(gemm, tiling), MAX_SLOTS) }));
	return codegen_end(codegen,
			   TEXTS(opencl_window, opencl_sums, opencl_rows, opencl_tiles,
				 opencl_split, opencl_wgmma, opencl_lines, opencl_staged),
			   MIN(blocks, resident_groups(traits)), (size_t)tiling->down * WARP);
}
