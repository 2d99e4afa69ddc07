// SPDX-License-Identifier: MIT
/*
 * Integer depthwise convolution on dot products, which sum down a filter column: four rows at once
 * where the CPU has byte products and a block's weights fit int8, else two as int16.
 */
#include "kernels/simd/simd.h"

#define IS_FLOAT 0
#define TAP_DEPTH 2
#define load_tap i32_load_i16

#ifdef SIMD_MASKS
#define BEST_DEPTH 4

/* A lane's unused bytes repeat the first row, and meet weights of zero. */
ALWAYS_INLINE vi32 load_rows(const char *const *rows, int count, size_t at, int depth)
{
	const vi32 lane = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	const vint spread = (vint)(lane * 0x01010101 | (depth == 2 ? (int32_t)0x80008000 : 0));
	vint all = _mm512_shuffle_epi8(_mm512_broadcast_i32x4(load_quarter(rows[0] + at)), spread);

	UNROLL
	for (int r = 1; r < count; r++)
		all = _mm512_mask_shuffle_epi8(all, 0x1111111111111111ull << r * 4 / depth,
					       _mm512_broadcast_i32x4(load_quarter(rows[r] + at)),
					       spread);
	return (vi32)all;
}

ALWAYS_INLINE vi32 multiply_add(vi32 sum, vi32 in, vi32 weights, int depth)
{
	return depth == 4 ? i32_dot_u8(sum, in, weights) : i32_dot_i16(sum, in, weights);
}
#else
#define BEST_DEPTH 2

ALWAYS_INLINE vi32 load_rows(const char *const *rows, int count, size_t at, int depth)
{
	if (count == 1)
		return i32_load_u8(rows[0] + at);
#ifdef SIMD_X86
	return (vi32)_mm256_cvtepu8_epi16(
		_mm_unpacklo_epi8(load_quarter(rows[0] + at), load_quarter(rows[1] + at)));
#else
	return i32_load_u8(rows[0] + at) | i32_load_u8(rows[1] + at) << 16;
#endif
}

ALWAYS_INLINE vi32 multiply_add(vi32 sum, vi32 in, vi32 weights, int depth)
{
	return i32_dot_i16(sum, in, weights);
}
#endif

#include "kernels/simd/depthwise.h"

static size_t any_packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, LANES) * block_bytes(filter->shape.segments);
}

static void any_pack(const struct conv_filter *filter, void *packed)
{
	size_t channels = filter->shape.channels, taps = filter->shape.segments;
	char *to = packed;

	for (size_t first = 0; first < channels; first += LANES, to += block_bytes(taps)) {
		vi32 *weights = (vi32 *)(to + sizeof(struct scaling));

		pack_scaling((struct scaling *)to, filter, first);
		for (size_t tap = 0; tap < taps; tap++)
			for (size_t c = first; c < MIN(first + LANES, channels); c++)
				weights[tap][c - first] = filter_weight(filter, c, tap) & 0xffff;
	}
}

static void any_run(const struct conv_layer *layer, const struct conv_call *call)
{
	for (size_t c = call->first_channel; c < call->end_channel; c += LANES) {
		struct block block =
			block_at(layer, call, c, layer->shape.segments, sizeof(int16_t));

		if (layer->writes_sums)
			gather_block(layer, call, &block, FINISH_SUMS);
		else if (layer->float_scaling)
			gather_block(layer, call, &block, FINISH_FLOAT_SCALED);
		else
			gather_block(layer, call, &block, FINISH_BYTES);
	}
}

#ifndef SIMD_PORTABLE
/* A block's first vector holds its depth. */
#define SLIDING_VECTORS(size, stride) ((size_t)1 + WEIGHT_VECTORS(size, stride, 2))

static int depth_for(const struct conv_filter *filter, size_t first, size_t end)
{
	if (!filter->multipliers)
		return 2;
	if (filter->type == OPERAND_S8 && !filter->weight_zero)
		return BEST_DEPTH;
	for (size_t tap = 0; tap < filter->shape.segments; tap++)
		for (size_t c = first; c < end; c++)
			if (filter_weight(filter, c, tap) != (int8_t)filter_weight(filter, c, tap))
				return 2;
	return BEST_DEPTH;
}

static void pack_block(vu32 *to, const struct conv_filter *filter, size_t first, int size,
		       int stride)
{
	const size_t end = MIN(first + LANES, filter->shape.channels);
	const int depth = depth_for(filter, first, end), bits = 32 / depth;
	const int groups = GROUPS(size, stride, depth);

	(*to++)[0] = (uint32_t)depth;
	for (int tap = 0; tap < size * size; tap++) {
		vu32 weights = {};

		for (size_t c = first; c < end; c++)
			weights[c - first] = (uint32_t)filter_weight(filter, c, (size_t)tap);
		weights &= (1u << bits) - 1;
		for (int j = 0; j <= SHARES_ROWS(stride, depth); j++) {
			int row = tap / size + j;

			to[(j * size + tap % size) * groups + row / depth] |= weights
									      << row % depth * bits;
		}
	}
}

static void pack_sliding(const struct conv_filter *filter, char *to, int size, int stride)
{
	for (size_t first = 0; first < filter->shape.channels; first += LANES) {
		pack_scaling((struct scaling *)to, filter, first);
		pack_block((vu32 *)(to + sizeof(struct scaling)), filter, first, size, stride);
		to += block_bytes(SLIDING_VECTORS(size, stride));
	}
}

ALWAYS_INLINE void run_sliding(const struct conv_layer *layer, const struct conv_call *call,
			       const int size, const int stride)
{
	const enum finish finish = integer_finish(layer);

	for (size_t c = call->first_channel; c < call->end_channel; c += LANES) {
		struct block block =
			block_at(layer, call, c, SLIDING_VECTORS(size, stride), IN_SIZE);
		bool is_wide = (*block.weights++)[0] != BEST_DEPTH;

		if (finish == FINISH_SUMS)
			slide_block(layer, call, &block, size, stride, 2, FINISH_SUMS);
		else if (BEST_DEPTH != 2 && is_wide && finish == FINISH_SATURATED)
			slide_block(layer, call, &block, size, stride, 2, FINISH_SATURATED);
		else if (BEST_DEPTH != 2 && is_wide && finish == FINISH_FLOAT_SCALED)
			slide_block(layer, call, &block, size, stride, 2, FINISH_FLOAT_SCALED);
		else if (BEST_DEPTH != 2 && is_wide)
			slide_block(layer, call, &block, size, stride, 2, FINISH_BYTES);
		else if (finish == FINISH_FLOAT_SCALED)
			slide_block(layer, call, &block, size, stride, BEST_DEPTH,
				    FINISH_FLOAT_SCALED);
		else if (finish == FINISH_SATURATED)
			slide_block(layer, call, &block, size, stride, BEST_DEPTH,
				    FINISH_SATURATED);
		else
			slide_block(layer, call, &block, size, stride, BEST_DEPTH, FINISH_BYTES);
	}
}

#define SLIDING(size, stride)                                                                  \
	static size_t slide##size##stride##_packed_bytes(const struct conv_filter *filter)     \
	{                                                                                      \
		return DIV_ROUND_UP(filter->shape.channels, LANES) *                           \
		       block_bytes(SLIDING_VECTORS(size, stride));                             \
	}                                                                                      \
	static void slide##size##stride##_pack(const struct conv_filter *filter, void *packed) \
	{                                                                                      \
		pack_sliding(filter, packed, size, stride);                                    \
	}                                                                                      \
	static void slide##size##stride##_run(const struct conv_layer *layer,                  \
					      const struct conv_call *call)                    \
	{                                                                                      \
		run_sliding(layer, call, size, stride);                                        \
	}

SLIDING(3, 1)
SLIDING(3, 2)
SLIDING(5, 1)
SLIDING(5, 2)
#endif

static const struct conv_kernel kernels[] = {
#ifndef SIMD_PORTABLE
	DEPTHWISE_KERNEL("u8_depthwise_3x3", OPERAND_U8, 3, 1, BEST_DEPTH * 0.4, slide31),
	DEPTHWISE_KERNEL("u8_depthwise_3x3s2", OPERAND_U8, 3, 2, BEST_DEPTH * 0.3, slide32),
	DEPTHWISE_KERNEL("u8_depthwise_5x5", OPERAND_U8, 5, 1, BEST_DEPTH * 0.4, slide51),
	DEPTHWISE_KERNEL("u8_depthwise_5x5s2", OPERAND_U8, 5, 2, BEST_DEPTH * 0.3, slide52),
#endif
	DEPTHWISE_KERNEL("s16_depthwise", OPERAND_S16, 0, 0, 0.4, any),
};

const struct conv_family SIMD_SYMBOL(depthwise_int) = { .kernels = kernels,
							.count = ARRAY_SIZE(kernels) };
