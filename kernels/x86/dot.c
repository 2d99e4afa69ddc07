// SPDX-License-Identifier: MIT
/*
 * The product for layers with too few channels or pixels to fill a GEMM's tile. Its vectors run
 * along the depth. A tile has LANES sums, of some channels for some pixels, whose totals make one
 * vector. Weights lie in blocks of a tile's channels: a struct scaling, and then a vector for each
 * channel in each step. Integer ones stay bytes, even where they meet int16.
 */
#include "kernels/simd/finish.h"
#include "kernels/simd/shuffle.h"

#ifdef SIMD_VNNI
#define INTEGERS OPERAND_U8
#define INTEGERS_NAME "u8"
#else
#define INTEGERS OPERAND_S16
#define INTEGERS_NAME "s16"
#endif

#define STEP_ELEMENTS(operand) (SIMD_BYTES / operand_size(operand))
#define WEIGHT_BYTES(operand) ((size_t)((operand) == OPERAND_S16 ? SIMD_BYTES / 2 : SIMD_BYTES))

static size_t step_count(const struct conv_shape *shape, enum operand operand)
{
	return shape->segments * DIV_ROUND_UP(shape->depth, STEP_ELEMENTS(operand));
}

static size_t block_bytes(const struct conv_shape *shape, enum operand operand, size_t width)
{
	return sizeof(struct scaling) + step_count(shape, operand) * width * WEIGHT_BYTES(operand);
}

/* uint8 weights lose 128. What a vector lacks is zero. */
ALWAYS_INLINE void pack_channel(uint8_t *to, const struct conv_filter *filter, size_t channel,
				enum operand operand, size_t width)
{
	const size_t bytes = filter->shape.depth * operand_size(filter->type);
	const size_t piece = WEIGHT_BYTES(operand), segments = filter->shape.segments;
	const uint8_t *from = (const uint8_t *)filter->weights + channel * segments * bytes;
	const uint8_t flip = filter->type == OPERAND_U8 ? 0x80 : 0;

	for (size_t segment = 0; segment < segments; segment++, from += bytes) {
		size_t at = 0;

		for (; at + SIMD_BYTES <= bytes; at += piece, to += width * piece) {
			const vu8 weights = u8_load(from + at) ^ flip;

			memcpy(to, &weights, piece);
		}
		for (; at < bytes; at += piece, to += width * piece) {
			const size_t count = MIN(piece, bytes - at);

			u8_store_part(to, u8_load_part(from + at, count) ^ flip, count);
		}
	}
}

ALWAYS_INLINE void pack(const struct conv_filter *filter, char *to, enum operand operand,
			size_t width)
{
	const size_t channels = filter->shape.channels;

	for (size_t c = 0; c < channels; c++) {
		char *block = to + c / width * block_bytes(&filter->shape, operand, width);
		struct scaling *scaling = (struct scaling *)block;

		for (size_t lane = c % width; lane < LANES; lane += width) {
			if (operand != OPERAND_F32)
				pack_scaling_lane(scaling, lane, filter, c);
			else if (filter->bias)
				scaling->start[lane] = ((const int32_t *)filter->bias)[c];
		}
		pack_channel((uint8_t *)(scaling + 1) + c % width * WEIGHT_BYTES(operand), filter,
			     c, operand, width);
	}
}

ALWAYS_INLINE vi32 add(vi32 a, vi32 b, const enum operand operand)
{
	return operand == OPERAND_F32 ? (vi32)((vf32)a + (vf32)b) : (vi32)((vu32)a + (vu32)b);
}

ALWAYS_INLINE vi32 multiply_add(vi32 sum, vi32 in, vi32 weights, const enum operand operand)
{
	if (operand == OPERAND_F32)
		return words_fma(sum, in, weights);
#ifdef SIMD_VNNI
	return i32_dot_u8(sum, in, weights);
#else
	return i32_dot_i16(sum, in, weights);
#endif
}

ALWAYS_INLINE vi32 load_weights(const char *from, const enum operand operand)
{
	return operand == OPERAND_S16 ? (vi32)AVX(cvtepi8_epi16)(load_half(from)) : i32_load(from);
}

/* The sums of neighbouring blocks: a's, and then b's. */
ALWAYS_INLINE vi32 add_blocks(vi32 a, vi32 b, const enum operand operand)
{
#if SIMD_BYTES == 64
	return add((vi32)_mm512_shuffle_i32x4((vint)a, (vint)b, _MM_SHUFFLE(2, 0, 2, 0)),
		   (vi32)_mm512_shuffle_i32x4((vint)a, (vint)b, _MM_SHUFFLE(3, 1, 3, 1)), operand);
#else
	return add((vi32)_mm256_permute2x128_si256((vint)a, (vint)b, 0x21),
		   (vi32)_mm256_blend_epi32((vint)a, (vint)b, 0xf0), operand);
#endif
}

/* Lane K is the total of sums[K]. Each is added up in the same order. */
ALWAYS_INLINE vi32 totals(vi32 *sums, const enum operand operand)
{
	UNROLL
	for (size_t round = 0; round < (size_t)__builtin_ctz(LANES); round++) {
		UNROLL
		for (size_t i = 0; i < LANES / 2; i++) {
			const vu8 a = (vu8)sums[2 * i], b = (vu8)sums[2 * i + 1];

			if (i >= LANES >> (round + 1))
				continue;
			sums[i] = round >= 2 ?
					  add_blocks((vi32)a, (vi32)b, operand) :
					  add((vi32)blocks_zip(a, b, 4 << round, false),
					      (vi32)blocks_zip(a, b, 4 << round, true), operand);
		}
	}
	return sums[0];
}

/* What the tiles of a call share. */
struct work {
	const uint32_t *segment_offsets;
	size_t segments;
	size_t whole_bytes, last_words; /* of a segment: its whole vectors, and what is left */
	vi32 ones, last_ones; /* as weights */
};

ALWAYS_INLINE void multiply_step(vi32 *sums, const char *const *in, size_t at, size_t words,
				 const char *weights, const enum operand operand,
				 const size_t width)
{
	const size_t rows = LANES / width;
	vi32 held[LANES];

	UNROLL
	for (size_t c = 0; c < width; c++)
		held[c] = load_weights(weights + c * WEIGHT_BYTES(operand), operand);
	UNROLL
	for (size_t r = 0; r < rows; r++) {
		const vi32 value =
			words ? words_load_part(in[r] + at, words) : i32_load(in[r] + at);

		UNROLL
		for (size_t c = 0; c < width; c++)
			sums[r * width + c] =
				multiply_add(sums[r * width + c], value, held[c], operand);
	}
}

ALWAYS_INLINE vi32 multiply_tile(const struct work *work, const char *const *in,
				 const char *weights, const enum operand operand,
				 const size_t width)
{
	const size_t step = width * WEIGHT_BYTES(operand);
	vi32 sums[LANES];

	UNROLL
	for (size_t i = 0; i < LANES; i++)
		sums[i] = opaque((vi32){});
	for (size_t segment = 0; segment < work->segments; segment++) {
		size_t at = work->segment_offsets[segment], end = at + work->whole_bytes;

		for (; at < end; at += SIMD_BYTES, weights += step)
			multiply_step(sums, in, at, 0, weights, operand, width);
		if (work->last_words) {
			multiply_step(sums, in, at, work->last_words, weights, operand, width);
			weights += step;
		}
	}
	UNROLL
	for (size_t i = 0; i < LANES; i++)
		sums[i] = opaque(sums[i]);
	return totals(sums, operand);
}

/* Weights whose zero point is not 0 owe each sum that offset times this. */
static __attribute__((noinline)) uint32_t sum_inputs(const struct work *work, const char *in)
{
	vi32 total = {};

	for (size_t segment = 0; segment < work->segments; segment++) {
		const char *at = in + work->segment_offsets[segment], *end = at + work->whole_bytes;
		vi32 sum = {};

		for (; at < end; at += SIMD_BYTES)
			sum = multiply_add(sum, i32_load(at), work->ones, INTEGERS);
		if (work->last_words)
			sum = multiply_add(sum, words_load_part(at, work->last_words),
					   work->last_ones, INTEGERS);
		total = add(total, sum, INTEGERS);
	}
	return u32_fold_sum((vu32)total)[0];
}

ALWAYS_INLINE vu8 finish(vi32 sums, const struct scaling *scaling, const struct conv_layer *layer,
			 const enum operand operand)
{
	const struct coding_vectors coding = coding_splat(layer->coding);

	sums = add(sums, scaling->start, operand);
	if (operand == OPERAND_F32)
		return (vu8)f32_clamp((vf32)sums, f32_splat(layer->min), f32_splat(layer->max));
	if (layer->writes_sums)
		return (vu8)sums;
	sums = layer->float_scaling ? scale(sums, scaling, FINISH_FLOAT_SCALED) :
				      scale(sums, scaling, FINISH_BYTES);
	return encode(sums, sums, sums, sums, &coding, FINISH_BYTES);
}

ALWAYS_INLINE struct work work_of(const struct conv_layer *layer, const enum operand operand)
{
	const size_t bytes = layer->shape.depth * operand_size(operand);
	struct work work = { .segment_offsets = layer->segment_offsets,
			     .segments = layer->shape.segments,
			     .whole_bytes = ROUND_DOWN(bytes, SIMD_BYTES),
			     .last_words = DIV_ROUND_UP(bytes % SIMD_BYTES, 4),
			     .ones = i32_splat(operand == OPERAND_S16 ? 0x10001 : 0x1010101) };

	if (operand != OPERAND_F32 && layer->weight_offset)
		work.last_ones = (vi32)u8_load_part(&work.ones, bytes % SIMD_BYTES);
	return work;
}

ALWAYS_INLINE void run(const struct conv_layer *given, const struct conv_call *given_call,
		       const enum operand operand, const size_t width)
{
	const struct conv_layer layer = *given; /* which the stores cannot alias */
	const struct conv_call call = *given_call;
	const struct work work = work_of(&layer, operand);
	const size_t rows = LANES / width, block = block_bytes(&layer.shape, operand, width);
	const size_t size = operand == OPERAND_F32 || layer.writes_sums ? 4 : 1;

	for (size_t first = 0; first < call.pixels; first += rows) {
		const size_t pixels = MIN(rows, call.pixels - first);
		const char *in[LANES];
		vi32 owed = {};

		UNROLL
		for (size_t r = 0; r < rows; r++)
			in[r] = call.in + call.in_offsets[first + MIN(r, pixels - 1)];
		for (size_t r = 0; operand != OPERAND_F32 && layer.weight_offset && r < pixels; r++)
			owed |= (lane_numbers() / (int32_t)width == (int32_t)r) &
				(int32_t)(sum_inputs(&work, call.in + call.in_offsets[first + r]) *
					  (uint32_t)-layer.weight_offset);
		for (size_t c = call.first_channel; c < call.end_channel; c += width) {
			const struct scaling *scaling =
				(const void *)((const char *)layer.packed + c / width * block);
			const size_t bytes = MIN(width, call.end_channel - c) * size;
			const vi32 sums = multiply_tile(&work, in, (const char *)(scaling + 1),
							operand, width);
			const vu8 values =
				finish(operand == OPERAND_F32 ? sums : add(sums, owed, operand),
				       scaling, &layer, operand);

			for (size_t r = 0; r < pixels; r++)
				copy_short(call.out + call.out_offsets[first + r] + c * size,
					   (const char *)&values + r * width * size, bytes);
		}
	}
}

static uint64_t cycles(const struct conv_request *request, enum operand operand, size_t width)
{
	const size_t rows = LANES / width, pixels = request->pixels;
	const double steps = (double)(step_count(&request->shape, operand) * LANES);
	const double rate = operand == OPERAND_F32 ? MULTIPLIES_PER_CYCLE : DOTS_PER_CYCLE;
	/* With one pixel, each multiplication loads its weights, and with four most load an input.
	 */
	const double multiplying = steps / rate *
				   (rows == 1		    ? 1.4 :
				    rows == 4 && width == 2 ? 1.6 :
							      1.1);
	const size_t tiles =
		DIV_ROUND_UP(request->shape.channels, width) * DIV_ROUND_UP(pixels, rows);

	/*
	 * Many pixels would read many weights again and again. Many floats keep to the GEMM for any
	 * number of pixels, or they would be packed for both.
	 */
	if (!pixels ||
	    ((pixels > 2 || operand == OPERAND_F32) && request->shape.channels > 2 * LANES))
		return UINT64_MAX;
	/* Both fill a GEMM's tile, which needs no totals. */
	if (pixels >= LANES && request->shape.channels % LANES == 0)
		return UINT64_MAX;
	return (uint64_t)((multiplying + (double)(2 * LANES + 4 * rows + 12)) * (double)tiles /
			  (double)pixels);
}

#define FUNCTIONS(prefix, operand, width)                                                      \
	static size_t prefix##_packed_bytes(const struct conv_filter *filter)                  \
	{                                                                                      \
		return DIV_ROUND_UP(filter->shape.channels, width) *                           \
		       block_bytes(&filter->shape, operand, width);                            \
	}                                                                                      \
	static void prefix##_pack(const struct conv_filter *filter, void *packed)              \
	{                                                                                      \
		pack(filter, packed, operand, width);                                          \
	}                                                                                      \
	static void prefix##_run(const struct conv_layer *layer, const struct conv_call *call) \
	{                                                                                      \
		run(layer, call, operand, width);                                              \
	}                                                                                      \
	static uint64_t prefix##_cycles(const struct conv_request *request)                    \
	{                                                                                      \
		return cycles(request, operand, width);                                        \
	}

#define KERNEL(prefix, kernel_name, type, width)                                                  \
	{                                                                                         \
		.name = SIMD_NAME(kernel_name), .isa = SIMD_LEVEL, .operand = (type),             \
		.depth_step = (type) == OPERAND_F32 ? 1 :                                         \
			      (type) == OPERAND_S16 ? 2 :                                         \
						      4,                                          \
		.sums_across_lanes = (type) == OPERAND_F32, .channel_step = LANES,                \
		.lanes = (width), .cycles = prefix##_cycles,                                      \
		.can_scale = (type) == OPERAND_F32 ? NULL : scaling_fits,                         \
		.packed_bytes = prefix##_packed_bytes, .pack = prefix##_pack, .run = prefix##_run \
	}

FUNCTIONS(integer_pairs, INTEGERS, 2)
FUNCTIONS(integer_fours, INTEGERS, 4)
FUNCTIONS(integer_row, INTEGERS, LANES)
FUNCTIONS(float_pairs, OPERAND_F32, 2)
FUNCTIONS(float_fours, OPERAND_F32, 4)

static const struct conv_kernel kernels[] = {
	KERNEL(integer_pairs, INTEGERS_NAME "_dot_2", INTEGERS, 2),
	KERNEL(integer_fours, INTEGERS_NAME "_dot_4", INTEGERS, 4),
	KERNEL(integer_row, INTEGERS_NAME "_dot_row", INTEGERS, LANES),
	KERNEL(float_pairs, "f32_dot_2", OPERAND_F32, 2),
	KERNEL(float_fours, "f32_dot_4", OPERAND_F32, 4),
};

const struct conv_family SIMD_SYMBOL(dot) = { .kernels = kernels, .count = ARRAY_SIZE(kernels) };
