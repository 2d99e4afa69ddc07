// SPDX-License-Identifier: MIT
/*
 * Dynamic products on outer products of halves, for any vector length.
 *
 * With bytes, the sums would have to leave the tiles after each group of a row, which takes longer
 * than multiplying it. So a row becomes halves with one scale, which keeps 11 bits of every element
 * and needs no search for outliers. The weights stay in NEON's layout, which a lone row reads too;
 * each call transposes and widens them, a panel at a time. Rows and weights are laid out for the
 * vector length of the thread that prepares and multiplies them, so that each load takes four
 * vectors.
 */
#include "kernels/qgemm/layout.h"
#include "kernels/sme/tiles.h"

#define ROWS ((size_t)16)
#define PANEL ((size_t)64)
#define CHUNK_STEPS (QGEMM_CHUNK / 2)
#define FLOAT_BIAS 127
#define HALF_BIAS 15
/* Of a row's largest element. */
#define ROW_EXPONENT 14

/* A word holds elements 0 and 2 of four, and the next one 1 and 3: so do the weights' halves. */
struct tile {
	float scales[ROWS];
	uint32_t words[]; /* [rows_at_once()'s worth of rows][step][row] */
};

/* The scratch memory. */
struct panel {
	float scales[PANEL];
	uint32_t words[]; /* [step][channel], and then the blocks' scales as halves */
};

/* What does not change within a call. */
struct work {
	struct qgemm_call call;
	size_t steps; /* words of halves in a row */
	size_t blocks, block_words;
	size_t column_bytes, words_offset, tile_bytes;
};

/* The channels that the tiles cover. */
struct slice {
	const char *columns;
	size_t channel, channels;
};

static size_t tile_bytes(const struct qgemm_shape *shape)
{
	return sizeof(struct tile) + padded_depth(shape) / 2 * ROWS * WORD;
}

/* Blocks are moved two at a time. */
static size_t scratch_bytes(const struct qgemm_shape *shape)
{
	return sizeof(struct panel) +
	       (padded_depth(shape) + ROUND_UP(block_count(shape), 2)) * PANEL * sizeof(float16_t);
}

ALWAYS_INLINE size_t rows_at_once(void) __arm_streaming_compatible
{
	return MIN(svcntsw(), ROWS);
}

ALWAYS_INLINE size_t channels_at_once(void) STREAMING
{
	return MIN(4 * svcntw(), PANEL);
}

ALWAYS_INLINE float power_of_two(int32_t exponent)
{
	return ((vf32)i32_splat((exponent + FLOAT_BIAS) << 23))[0];
}

/* Of the largest magnitude, but not so low that a scale would be subnormal. */
ALWAYS_INLINE int32_t largest_exponent(const float *values, size_t depth)
{
	vu16 largest = {};
	size_t at = 0;

	/* The upper halves, without their signs. */
#pragma unroll 8
	for (; at + 2 * LANES <= depth; at += 2 * LANES)
		largest =
			vmaxq_u16(largest, vld2q_u16((const uint16_t *)(values + at)).val[1] << 1);
	for (; at < depth; at += LANES)
		largest = vmaxq_u16(
			largest, (vu16)((vu32)f32_load_part(values + at, depth - at) >> 16) << 1);
	return MAX(vmaxvq_u16(largest) >> 8, ROW_EXPONENT + 1) - FLOAT_BIAS;
}

/* Returns where the row's next chunk goes. The compiler would work out each address by itself. */
ALWAYS_INLINE uint32_t *store_chunk(uint32_t *to, const float *values, float factor)
{
	UNROLL
	for (size_t i = 0; i < QGEMM_CHUNK; i += 2 * LANES) {
		const float32x4x2_t evens_and_odds = vld2q_f32(values + i);
		const float16x8_t halves =
			vcvt_high_f16_f32(vcvt_f16_f32(evens_and_odds.val[0] * factor),
					  evens_and_odds.val[1] * factor);

		__asm__ volatile(".irp lane, 0, 2, 1, 3\n\tst1 {%1.s}[\\lane], [%0], %2\n\t.endr"
				 : "+&r"(to)
				 : "w"(halves), "r"(rows_at_once() * WORD)
				 : "memory");
	}
	return to;
}

static void prepare_row(const struct qgemm_shape *shape, const float *values, void *memory,
			size_t row)
{
	const size_t depth = shape->depth, whole = ROUND_DOWN(depth, QGEMM_CHUNK);
	const int32_t exponent = largest_exponent(values, depth) - ROW_EXPONENT;
	const float factor = power_of_two(-exponent);
	const size_t lane = row & (rows_at_once() - 1);
	struct tile *tile = memory;
	uint32_t *to = tile->words + (row - lane) * padded_depth(shape) / 2 + lane;

	tile->scales[row] = power_of_two(exponent);
	for (size_t at = 0; at < whole; at += QGEMM_CHUNK)
		to = store_chunk(to, values + at, factor);
	if (whole < depth) {
		float last[QGEMM_CHUNK] = {};

		store_chunk(to, memcpy(last, values + whole, (depth - whole) * sizeof(float)),
			    factor);
	}
}

/* Up to four vectors of each column, from that offset on, become a row of the tiles. */
ALWAYS_INLINE void load_columns(const struct work *work, const struct slice *slice, size_t offset,
				size_t bytes) STREAMING
{
	const uint8_t *from = (const uint8_t *)slice->columns + offset;

#pragma unroll 4
	for (size_t i = 0; i < DIV_ROUND_UP(slice->channels, LANES); i++) {
		write_row(i, svld1_x4(svwhilelt_c8(0ul, bytes, 4), from));
		from += work->column_bytes;
	}
}

/* One NEON vector of each of those columns, one after the other. */
#define READ_COLUMNS(tile, first) svzip(svread_ver_za32_u32_vg4(tile, first))

ALWAYS_INLINE svcount_t words_of(const struct slice *slice) STREAMING
{
	return svwhilelt_c32(0ul, slice->channels, 4);
}

ALWAYS_INLINE svcount_t halves_of(const struct slice *slice) STREAMING
{
	return svwhilelt_c16(0ul, slice->channels, 2);
}

/* Each half twice, to fill a word. */
ALWAYS_INLINE svuint16x4_t doubled(svuint16x2_t halves) STREAMING
{
	const svuint16_t a = svget2(halves, 0), b = svget2(halves, 1);

	return svcreate4(svzip1(a, a), svzip2(a, a), svzip1(b, b), svzip2(b, b));
}

/*
 * Returns by which power of two each channel's blocks are best multiplied, twice for each: the
 * highest that leaves the largest scale finite when it meets the most negative weight.
 */
ALWAYS_INLINE svint16x4_t gather_block_scales(const struct work *work, const struct slice *slice,
					      uint16_t *to, const size_t weight_bits) STREAMING
{
	const size_t pairs = DIV_ROUND_UP(work->blocks, 2), at_once = svcntb() / SIMD_BYTES;
	const svbool_t all = svptrue_b16();
	svuint16x2_t largest = svcreate2(svdup_u16(0), svdup_u16(0));
	svuint16x4_t bits;

	for (size_t pair = 0; pair < pairs; pair++) {
		svuint32x4_t words;

		if (pair % at_once == 0)
			load_columns(work, slice, sizeof(struct column_header) + pair * SIMD_BYTES,
				     MIN(pairs - pair, at_once) * SIMD_BYTES);
		words = svread_ver_za32_u32_vg4(0, (uint32_t)(pair % at_once * LANES));
		UNROLL
		for (size_t i = 0; i < 2; i++, to += PANEL) {
			const svuint16x2_t halves = svreinterpret_u16(
				svzip(i ? svcreate2(svget4(words, 2), svget4(words, 3)) :
					  svcreate2(svget4(words, 0), svget4(words, 1))));

			svst1(halves_of(slice), to, halves);
			/* Without their signs. */
			largest = svmax(largest, svcreate2(svlsl_x(all, svget2(halves, 0), 1),
							   svlsl_x(all, svget2(halves, 1), 1)));
		}
	}
	bits = doubled(largest);
#define SHIFT(i)                                                            \
	svsubr_x(all, svreinterpret_s16(svlsr_x(all, svget4(bits, i), 11)), \
		 (int16_t)(2 * HALF_BIAS + 1 - weight_bits))
	return MAP_FOUR(SHIFT);
#undef SHIFT
}

/* The field of each half of a word that begins at that bit. */
ALWAYS_INLINE svfloat16_t widen_field(svuint32_t words, const size_t first,
				      const size_t bits) STREAMING
{
	const svbool_t all = svptrue_b16();
	svint16_t field = svreinterpret_s16(words);

	if (first + bits < 16)
		field = svlsl_x(all, field, (uint16_t)(16 - bits - first));
	field = svasr_x(all, field, (uint16_t)(16 - bits));
	/* In place, where the compiler would first copy it. */
	__asm__("scvtf %0.h, %1/m, %0.h" : "+w"(field) : "Upl"(all));
	return svreinterpret_f16(field);
}

/* How far the widening of a panel has come. */
struct cursor {
	uint32_t *to;
	const uint16_t *block_scales;
	size_t left; /* of the block's words */
};

/* A word of each channel. It renews the scales where a block begins. */
ALWAYS_INLINE void widen_word(const struct work *work, const struct slice *slice,
			      struct cursor *cursor, svuint32x4_t words, svint16x4_t shifts,
			      svfloat16x4_t *scales, const enum format format) STREAMING
{
	const size_t bits = format_bits(format), steps = 16 / bits;

	if (format != FORMAT_8 && !cursor->left--) {
#define SHIFT(i) svscale_x(svptrue_b16(), svget4(*scales, i), svget4(shifts, i))
		*scales = svreinterpret_f16(
			doubled(svld1_x2(halves_of(slice), cursor->block_scales)));
		*scales = MAP_FOUR(SHIFT);
#undef SHIFT
		cursor->block_scales += PANEL;
		cursor->left = work->block_words - 1;
	}
	UNROLL
	for (size_t step = 0; step < steps; step++) {
#define WIDEN(i) widen_field(svget4(words, i), field_shift(step / 2 * 4 + step % 2, bits), bits)
#define SCALE(i) svmul_x(svptrue_b16(), svget4(halves, i), svget4(*scales, i))
		svfloat16x4_t halves = MAP_FOUR(WIDEN);

		if (format != FORMAT_8)
			halves = MAP_FOUR(SCALE);
		svst1(words_of(slice), cursor->to + step * channels_at_once(),
		      svreinterpret_u32(halves));
#undef WIDEN
#undef SCALE
	}
	cursor->to += steps * channels_at_once();
}

ALWAYS_INLINE void widen_panel(const struct work *work, const struct slice *slice,
			       struct panel *panel, const enum format format) STREAMING
{
	const size_t bytes = work->column_bytes - work->words_offset;
	const svbool_t all = svptrue_b8();
	uint32_t *const end = panel->words + work->steps * channels_at_once();
	struct cursor cursor = { .to = panel->words, .block_scales = (uint16_t *)end };
	svint16x4_t shifts = svundef4_s16();
	svfloat16x4_t scales = svundef4_f16();
	svfloat32x4_t own;

	load_columns(work, slice, offsetof(struct column_header, scale), SIMD_BYTES);
	own = svreinterpret_f32(READ_COLUMNS(0, 0));
	if (format != FORMAT_8) {
#define UNDO_SHIFT(i)                  \
	svscale_x(all, svget4(own, i), \
		  svneg_x(all, svexth_x(all, svreinterpret_s32(svget4(shifts, i)))))
		shifts = gather_block_scales(work, slice, (uint16_t *)end, format_bits(format));
		own = MAP_FOUR(UNDO_SHIFT);
#undef UNDO_SHIFT
	}
	svst1(words_of(slice), panel->scales, own);
	for (size_t at = 0; at < bytes; at += 4 * svcntb()) {
		load_columns(work, slice, work->words_offset + at, bytes - at);
#define WIDEN(tile)                                                       \
	for (uint32_t i = 0; i < svcntw() && cursor.to < end; i += LANES) \
		widen_word(work, slice, &cursor, READ_COLUMNS(tile, i), shifts, &scales, format);
		EACH_OF_FOUR(WIDEN)
#undef WIDEN
	}
}

/*
 * Up to 512 bits a step of the rows is a whole vector. The compiler would work out each address,
 * though a load reaches 32 vectors either way.
 */
ALWAYS_INLINE void add_chunk(const struct slice *slice, const uint32_t *in,
			     const uint32_t *weights) STREAMING
{
#define STEP(k)                                                                             \
	"ld1w {z4.s - z7.s}, %[on]/z, [%[middle], #4 * (\\first + " #k " - 8), mul vl]\n\t" \
	"fmopa za0.s, %[all]/m, %[all]/m, z" #k ".h, z4.h\n\t"                              \
	"fmopa za1.s, %[all]/m, %[all]/m, z" #k ".h, z5.h\n\t"                              \
	"fmopa za2.s, %[all]/m, %[all]/m, z" #k ".h, z6.h\n\t"                              \
	"fmopa za3.s, %[all]/m, %[all]/m, z" #k ".h, z7.h\n\t"
#define FOUR_STEPS \
	"ld1w {z0.s - z3.s}, %[all_words]/z, [%[in], #\\first, mul vl]\n\t" EACH_OF_FOUR(STEP)
	__asm__ volatile(
		".irp first, 0, 4, 8, 12\n\t" FOUR_STEPS ".endr"
		:
		: [in] "r"(in), [middle] "r"(weights + 32 * svcntw()), [all] "Upl"(svptrue_b8()),
		  [all_words] "Uph"(svptrue_c32()), [on] "Uph"(words_of(slice))
		: "z0", "z1", "z2", "z3", "z4", "z5", "z6", "z7", "za", "memory");
#undef STEP
#undef FOUR_STEPS
}

ALWAYS_INLINE void add_steps(const struct slice *slice, const uint32_t *in, const uint32_t *weights,
			     size_t steps) STREAMING
{
	if (svcntw() <= ROWS) {
		for (size_t left = steps / CHUNK_STEPS; left; left--) {
			add_chunk(slice, in, weights);
			in += CHUNK_STEPS * svcntw();
			weights += CHUNK_STEPS * 4 * svcntw();
		}
		return;
	}
	for (size_t step = 0; step < steps; step++)
		add_products(four_times(svld1(svwhilelt_b32(0ul, ROWS), in + step * ROWS)),
			     svld1_x4(words_of(slice), weights + step * PANEL), ELEMENT_F16);
}

/* The rows from the first on that the tiles can hold. */
ALWAYS_INLINE void multiply_rows(const struct work *work, const struct slice *slice,
				 const struct panel *panel, size_t first) STREAMING
{
	const struct qgemm_call *call = &work->call;
	const struct tile *tile = (const void *)(call->tiles + first / ROWS * work->tile_bytes);
	const size_t rows = MIN(rows_at_once(), call->rows - first);
	const svbool_t all = svptrue_b32();
	const uint32_t *in = tile->words + first % ROWS * work->steps;
	float *out = call->out + first * call->out_stride + slice->channel;
	svfloat32x4_t scales, bias = svreinterpret_f32(four_times(svdup_u32(0)));

	svzero_za();
	add_steps(slice, in, panel->words, work->steps);
	scales = svld1_x4(words_of(slice), panel->scales);
	if (call->bias)
		bias = svld1_x4(words_of(slice), call->bias + slice->channel);
	for (size_t row = 0; row < rows; row++, out += call->out_stride) {
		const svfloat32x4_t sums = svreinterpret_f32(read_row(row));
		const svfloat32_t row_scale = svdup_f32(tile->scales[first % ROWS + row]);

#define SCALE(i) \
	svmad_x(all, svmul_x(all, svget4(sums, i), svget4(scales, i)), row_scale, svget4(bias, i))
		svst1(words_of(slice), out, clamp_floats(MAP_FOUR(SCALE), call->min, call->max));
#undef SCALE
	}
}

static void stream(const void *restrict argument) STREAMING
{
	const struct work *work = argument;
	const struct qgemm_call *call = &work->call;
	struct slice slice = { .channel = call->first_channel };

	for (; slice.channel < call->end_channel; slice.channel += slice.channels) {
		slice.channels = MIN(channels_at_once(), call->end_channel - slice.channel);
		slice.columns = call->packed + slice.channel / LANES * work->column_bytes;
		FOR_FORMAT_OF(call->shape, widen_panel, work, &slice, call->scratch);
		for (size_t row = 0; row < call->rows; row += rows_at_once())
			multiply_rows(work, &slice, call->scratch, row);
	}
}

static void multiply(const struct qgemm_call *call)
{
	const struct qgemm_shape *shape = call->shape;

	run_streaming(stream, &(struct work){
				      .call = *call,
				      .steps = padded_depth(shape) / 2,
				      .blocks = block_count(shape),
				      .block_words = chunks_per_block(shape) * shape->bits,
				      .column_bytes = column_bytes(shape),
				      .words_offset = words_offset(shape),
				      .tile_bytes = tile_bytes(shape),
			      });
}

const struct qgemm_kernel qgemm_dynamic_sme2 = {
	.name = "dynamic_gemm_sme2",
	.isa = ISA_SME2,
	.layout = &qgemm_layout_neon,
	.is_dynamic = true,
	.min_rows = 24,
	.tile_rows = ROWS,
	.panel = PANEL,
	.rate = 128,
	.tile_bytes = tile_bytes,
	.scratch_bytes = scratch_bytes,
	.prepare_row = prepare_row,
	.multiply = multiply,
};
