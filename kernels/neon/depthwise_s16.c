// SPDX-License-Identifier: MIT
/* Integer depthwise convolution for int16 and for any filter: eight channels of four pixels. */
#include "kernels/neon/requantize.h"

#define PIXELS 4

struct block {
	struct scales scales;
	vi32 starts[2];
	vi16 weights[];
};

static size_t block_bytes(const struct conv_shape *shape)
{
	return sizeof(struct block) + shape->segments * sizeof(vi16);
}

static size_t packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, SCALE_LANES) * block_bytes(&filter->shape);
}

static void pack(const struct conv_filter *filter, void *packed)
{
	for (size_t c = 0; c < filter->shape.channels; c++) {
		struct block *block =
			(void *)((char *)packed + c / SCALE_LANES * block_bytes(&filter->shape));
		const size_t lane = c % SCALE_LANES;

		if (!lane && filter->multipliers)
			pack_scales(&block->scales, filter, c);
		block->starts[lane / LANES][lane % LANES] = filter_start(filter, c);
		for (size_t tap = 0; tap < filter->shape.segments; tap++)
			block->weights[tap][lane] = (int16_t)filter_weight(filter, c, tap);
	}
}

ALWAYS_INLINE void store_pixel(const struct conv_layer *layer, const struct block *block,
			       const struct byte_limits *limits, char *out, const vi32 sums[2],
			       size_t channels)
{
	if (layer->writes_sums) {
		store_first(out, (vu8)sums[0], MIN(channels, LANES) * 4, SIMD_BYTES);
		if (channels > LANES)
			store_first(out + SIMD_BYTES, (vu8)sums[1], (channels - LANES) * 4,
				    SIMD_BYTES);
	} else {
		const vi16 scaled = layer->float_scaling ?
					    scale_sums(sums, &block->scales, REQUANTIZE_IN_FLOAT) :
					    scale_sums(sums, &block->scales, REQUANTIZE_ANY);

		store_first(out, round_to_bytes(scaled, scaled, limits, REQUANTIZE_ANY), channels,
			    SCALE_LANES);
	}
}

static void run_block(const struct conv_layer *layer, const struct conv_call *call, size_t first)
{
	const struct block *block =
		(const void *)((const char *)layer->packed +
			       first / SCALE_LANES * block_bytes(&layer->shape));
	const struct byte_limits limits = byte_limits_of(layer->coding);
	const size_t channels = MIN(SCALE_LANES, call->end_channel - first);
	const size_t last = call->pixels - 1;
	char *out = call->out + first * (layer->writes_sums ? sizeof(int32_t) : 1);

	for (size_t pixel = 0; pixel <= last; pixel += PIXELS) {
		const char *in[PIXELS];
		vi32 sums[PIXELS][2];

		UNROLL
		for (size_t r = 0; r < PIXELS; r++) {
			in[r] = call->in + first * sizeof(int16_t) +
				call->in_offsets[MIN(pixel + r, last)];
			sums[r][0] = block->starts[0];
			sums[r][1] = block->starts[1];
		}
		for (size_t tap = 0; tap < layer->shape.segments; tap++) {
			const vi16 weights = block->weights[tap];

			UNROLL
			for (size_t r = 0; r < PIXELS; r++) {
				const vi16 value =
					(vi16)u8_load(in[r] + layer->segment_offsets[tap]);

				sums[r][0] = vmlal_s16(sums[r][0], vget_low_s16(value),
						       vget_low_s16(weights));
				sums[r][1] = vmlal_high_s16(sums[r][1], value, weights);
			}
		}
		UNROLL
		for (size_t r = 0; r < PIXELS; r++)
			store_pixel(layer, block, &limits,
				    out + call->out_offsets[MIN(pixel + r, last)], sums[r],
				    channels);
	}
}

static void run(const struct conv_layer *layer, const struct conv_call *call)
{
	for (size_t c = call->first_channel; c < call->end_channel; c += SCALE_LANES)
		run_block(layer, call, c);
}

static const struct conv_kernel kernel = {
	.name = "s16_depthwise_neon",
	.isa = ISA_NEON,
	.operand = OPERAND_S16,
	.is_depthwise = true,
	.depth_step = 1,
	.channel_step = SCALE_LANES,
	.lanes = SCALE_LANES,
	.rate = 4,
	.packed_bytes = packed_bytes,
	.pack = pack,
	.run = run,
};

const struct conv_family depthwise_s16_neon = { .kernels = &kernel, .count = 1 };
