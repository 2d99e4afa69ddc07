// SPDX-License-Identifier: MIT
/*
 * Integer depthwise convolution with any filter, two taps to a dot product. A block is a vector of
 * int16 channels. Zipped with the next tap's, each 16 bytes give four channels to the lower sums
 * and four to the upper, so the block's two struct scaling and its weights lie in that order.
 */
#include "kernels/simd/finish.h"
#include "kernels/simd/shuffle.h"

#define BLOCK (2 * LANES)
#define PIXELS 4

static size_t block_bytes(const struct conv_shape *shape)
{
	return 2 * sizeof(struct scaling) + ROUND_UP(shape->segments, 2) * SIMD_BYTES;
}

static size_t packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, BLOCK) * block_bytes(&filter->shape);
}

static void pack(const struct conv_filter *filter, void *packed)
{
	for (size_t c = 0; c < filter->shape.channels; c++) {
		struct scaling *scaling =
			(void *)((char *)packed + c / BLOCK * block_bytes(&filter->shape));
		const size_t upper = c / 4 % 2, lane = c % BLOCK / 8 * 4 + c % 4;
		vi16 *weights = (vi16 *)(scaling + 2) + upper;

		pack_scaling_lane(scaling + upper, lane, filter, c);
		for (size_t tap = 0; tap < filter->shape.segments; tap++)
			weights[ROUND_DOWN(tap, 2)][2 * lane + tap % 2] =
				(int16_t)filter_weight(filter, c, tap);
	}
}

/* Of each 16 bytes, the lower sums' and then the upper ones'. */
ALWAYS_INLINE vu8 in_order(const vi32 sums[2], const size_t half)
{
#if SIMD_BYTES == 64
	return (vu8)_mm512_permutex2var_epi64(
		(vint)sums[0], _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11) + 4 * (int)half,
		(vint)sums[1]);
#else
	return half ? (vu8)_mm256_permute2x128_si256((vint)sums[0], (vint)sums[1], 0x31) :
		      (vu8)_mm256_permute2x128_si256((vint)sums[0], (vint)sums[1], 0x20);
#endif
}

ALWAYS_INLINE void store_sums(char *out, const vi32 sums[2], size_t channels)
{
	store_first(out, in_order(sums, 0), MIN(channels, LANES) * 4, SIMD_BYTES);
	if (channels > LANES)
		store_first(out + SIMD_BYTES, in_order(sums, 1), (channels - LANES) * 4,
			    SIMD_BYTES);
}

/* Of two pixels. */
ALWAYS_INLINE void store_bytes(char *const out[2], vi32 sums[2][2], size_t channels,
			       const struct scaling *by, const struct coding_vectors *coding,
			       const enum finish finish)
{
	const vint both = order_halves((vint)encode_blocks(
		scale(sums[0][0], by, finish), scale(sums[0][1], by + 1, finish),
		scale(sums[1][0], by, finish), scale(sums[1][1], by + 1, finish), coding, finish));

	store_first(out[0], (vu8)both, channels, BLOCK);
#if SIMD_BYTES == 64
	store_first(out[1], (vu8)_mm512_shuffle_i64x2(both, both, 0xee), channels, BLOCK);
#else
	store_first(out[1], (vu8)_mm256_permute2x128_si256(both, both, 0x11), channels, BLOCK);
#endif
}

/* An odd filter's last tap is zipped with itself, and meets zeros there. */
ALWAYS_INLINE void add_taps(vi32 sums[PIXELS][2], const char *const *in, size_t at,
			    const struct conv_layer *layer, const vi32 *weights)
{
	const size_t taps = layer->shape.segments;

	UNROLL
	for (size_t i = 0; i < 2 * PIXELS; i++)
		sums[i / 2][i % 2] = opaque(sums[i / 2][i % 2]);
	for (size_t tap = 0; tap < taps; tap += 2) {
		const size_t first = at + layer->segment_offsets[tap];
		const size_t second = at + layer->segment_offsets[tap + (tap + 1 < taps)];

		UNROLL
		for (size_t r = 0; r < PIXELS; r++) {
			const vu8 a = u8_load(in[r] + first), b = u8_load(in[r] + second);

			UNROLL
			for (size_t upper = 0; upper < 2; upper++)
				sums[r][upper] = i32_dot_i16(sums[r][upper],
							     (vi32)blocks_zip(a, b, 2, upper),
							     weights[tap + upper]);
		}
	}
	UNROLL
	for (size_t i = 0; i < 2 * PIXELS; i++)
		sums[i / 2][i % 2] = opaque(sums[i / 2][i % 2]);
}

ALWAYS_INLINE void run_as(const struct conv_layer *given, const struct conv_call *given_call,
			  const enum finish finish)
{
	const struct conv_layer layer = *given; /* which the stores cannot alias */
	const struct conv_call call = *given_call;
	const struct coding_vectors coding = coding_splat(layer.coding);
	const size_t bytes = block_bytes(&layer.shape), size = finish == FINISH_SUMS ? 4 : 1;

	for (size_t pixel = 0; pixel < call.pixels; pixel += PIXELS) {
		const char *block = (const char *)layer.packed + call.first_channel / BLOCK * bytes;
		const char *in[PIXELS];
		char *out[PIXELS];

		UNROLL
		for (size_t r = 0; r < PIXELS; r++) {
			const size_t index = MIN(pixel + r, call.pixels - 1);

			in[r] = call.in + call.in_offsets[index];
			out[r] = call.out + call.out_offsets[index] + call.first_channel * size;
		}
		for (size_t c = call.first_channel; c < call.end_channel;
		     c += BLOCK, block += bytes) {
			const struct scaling *scaling = (const struct scaling *)block;
			const size_t channels = MIN(BLOCK, call.end_channel - c);
			vi32 sums[PIXELS][2];

			UNROLL
			for (size_t i = 0; i < 2 * PIXELS; i++)
				sums[i / 2][i % 2] = scaling[i % 2].start;
			add_taps(sums, in, c * sizeof(int16_t), &layer,
				 (const vi32 *)(scaling + 2));
			UNROLL
			for (size_t r = 0; r < PIXELS; r++) {
				if (finish == FINISH_SUMS)
					store_sums(out[r], sums[r], channels);
				else if (r % 2 == 0)
					store_bytes(out + r, sums + r, channels, scaling, &coding,
						    finish);
				out[r] += BLOCK * size;
			}
		}
	}
}

static void run(const struct conv_layer *layer, const struct conv_call *call)
{
	const enum finish finish = integer_finish(layer);

	SPECIALISE_BY_FINISH(finish, run_as, layer, call);
}

static const struct conv_kernel kernel = {
	.name = SIMD_NAME("s16_depthwise_pairs"),
	.isa = SIMD_LEVEL,
	.operand = OPERAND_S16,
	.is_depthwise = true,
	.depth_step = 1,
	.channel_step = BLOCK,
	.lanes = BLOCK,
	.finish_lanes = LANES,
	.rate = (uint16_t)(MULTIPLIES_PER_CYCLE * (double)LANES * 0.6),
	.can_scale = scaling_fits,
	.packed_bytes = packed_bytes,
	.pack = pack,
	.run = run,
};

const struct conv_family SIMD_SYMBOL(depthwise_pairs) = { .kernels = &kernel, .count = 1 };
