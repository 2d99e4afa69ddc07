// SPDX-License-Identifier: MIT
/*
 * 8-bit 3x3 depthwise convolution on AVX-512, in strips that are 64 bytes wide and run down the
 * rows. A dot product covers one filter row. Where pixels lie side by side, a strip runs on into
 * the next ones, so any number of channels fills the vectors.
 */
#include "kernels/simd/finish.h"
#include "kernels/simd/shuffle.h"

#define SIZE 3
#define QUARTERS 4
/* uint8 weights span -255 to 255, which takes a sum of up to three int8. */
#define MAX_TERMS 3
#define MAX_GROUP 16
/* The constants of this many strips stay in the first-level cache. */
#define STRIPS_AT_ONCE 9

struct strip_constants {
	struct scaling scaling[QUARTERS];
	vint odd_doubled[QUARTERS];
	size_t terms;
	vi32 weights[MAX_TERMS][SIZE][QUARTERS];
};

struct strip {
	const struct strip_constants *constants;
	const char *in;
	char *out;
	size_t count;
	/* With stride 2: the bytes that belong to a second pixel, and so lie a pixel further. */
	uint64_t second;
};

/* How many pixels' channels fill whole strips, or nearly. */
static size_t group_pixels(size_t channels, size_t stride)
{
	const size_t most = stride > 1 && channels < SIMD_BYTES ? 2 : MAX_GROUP;
	size_t pixels = 1;

	while (pixels < most && -(pixels * channels) % SIMD_BYTES * 16 > pixels * channels)
		pixels++;
	return pixels;
}

static size_t strip_count(const struct conv_filter *filter, size_t stride)
{
	const size_t channels = filter->shape.channels;

	return DIV_ROUND_UP(group_pixels(channels, stride) * channels, SIMD_BYTES);
}

/* A quarter of the bytes, with a, b, c and c in each lane. finish_row() undoes the order. */
ALWAYS_INLINE vi32 quarter_of(vu8 a, vu8 b, vu8 c, size_t quarter)
{
	return (vi32)blocks_zip(blocks_zip(a, b, 1, quarter / 2), blocks_zip(c, c, 1, quarter / 2),
				2, quarter % 2);
}

/* Leaves in rest what is still to be packed, and returns whether there is any. */
static bool pack_term(vi32 weights[SIZE][QUARTERS], size_t quarter, vi32 *rest)
{
	vi32 any = {};

	for (size_t tap = 0; tap < (size_t)SIZE * SIZE; tap++) {
		vi32 part = i32_min(i32_max(rest[tap], i32_splat(INT8_MIN)), i32_splat(INT8_MAX));

		weights[tap / SIZE][quarter] |= (part & 0xff) << tap % SIZE * 8;
		rest[tap] -= part;
		any |= rest[tap];
	}
	return _mm512_test_epi32_mask((vint)any, (vint)any);
}

/* Of count bytes, the first of which is that channel. */
static void pack_strip(struct strip_constants *to, const struct conv_filter *filter, size_t channel,
		       size_t count)
{
	const uint8_t flip = filter->type == OPERAND_S8 ? 0x80 : 0;
	const size_t channels = filter->shape.channels;
	const int32_t zero = filter->weight_zero + flip;
	vu8 taps[SIZE * SIZE] = {};

	for (size_t at = 0, piece; at < count; at += piece, channel = 0) {
		piece = MIN(count - at, channels - channel);
		for (size_t tap = 0; tap < ARRAY_SIZE(taps); tap++)
			u8_store_part((char *)&taps[tap] + at,
				      u8_load_part((const char *)filter->weights + tap * channels +
							   channel,
						   piece),
				      piece);
		for (size_t byte = at; byte < at + piece; byte++)
			pack_scaling_lane(&to->scaling[byte / 4 % QUARTERS],
					  byte / BLOCK_BYTES * 4 + byte % 4, filter,
					  channel + byte - at);
	}
	for (size_t q = 0; q < QUARTERS; q++) {
		const vi32 is_real = lane_numbers() / 4 * 16 + (int32_t)q * 4 + lane_numbers() % 4 <
				     (int32_t)count;
		vi32 rest[ARRAY_SIZE(taps)];
		size_t terms = 0;

		for (size_t tap = 0; tap < ARRAY_SIZE(taps); tap++)
			rest[tap] = (quarter_of(taps[tap] ^ flip, (vu8){}, (vu8){}, q) - zero) &
				    is_real;
		while (pack_term(to->weights[terms++], q, rest))
			;
		to->terms = MAX(to->terms, terms);
		to->odd_doubled[q] = odd_lanes((vint)to->scaling[q].doubled);
	}
}

static void pack(const struct conv_filter *filter, struct strip_constants *to, size_t stride)
{
	const size_t channels = filter->shape.channels;
	const size_t bytes = group_pixels(channels, stride) * channels;

	for (size_t at = 0; at < bytes; at += SIMD_BYTES)
		pack_strip(to++, filter, at % channels, MIN(bytes - at, SIMD_BYTES));
}

ALWAYS_INLINE void load_row(vi32 *row, const char *in, size_t pixel_stride, uint64_t second,
			    const bool has_second)
{
	vu8 taps[SIZE];

	UNROLL
	for (size_t i = 0; i < SIZE; i++) {
		taps[i] = u8_load(in + i * pixel_stride);
		if (has_second)
			taps[i] = (vu8)_mm512_mask_loadu_epi8((vint)taps[i], second,
							      in + (i + 1) * pixel_stride);
	}
	UNROLL
	for (size_t q = 0; q < QUARTERS; q++)
		row[q] = quarter_of(taps[0], taps[1], taps[2], q);
}

static __attribute__((noinline)) void store_sums(char *out, const vi32 *sums, size_t count)
{
	int32_t ordered[SIMD_BYTES];

	for (size_t q = 0; q < QUARTERS; q++)
		blocks_store((uint8_t *)ordered + q * BLOCK_BYTES, SIMD_BYTES, (vu8)sums[q]);
	memcpy(out, ordered, count * sizeof(int32_t));
}

ALWAYS_INLINE void finish_row(char *out, size_t count, vi32 *sums, const struct strip_constants *by,
			      const struct coding_vectors *coding, const enum finish finish)
{
	if (finish == FINISH_SUMS) {
		store_sums(out, (vi32[]){ sums[0], sums[1], sums[2], sums[3] }, count);
		return;
	}
	UNROLL
	for (size_t q = 0; q < QUARTERS; q++) {
		if (finish == FINISH_FLOAT_SCALED)
			sums[q] = scale(sums[q], &by->scaling[q], finish);
		else
			sums[q] = round_product(u32_mul_high_split((vu32)sums[q],
								   by->scaling[q].doubled,
								   by->odd_doubled[q]),
						&by->scaling[q], finish);
	}
	u8_store_part(out, encode_blocks(sums[0], sums[1], sums[2], sums[3], coding, finish),
		      count);
}

ALWAYS_INLINE void run_strip(const struct conv_call *call, const struct strip strip,
			     const struct coding_vectors *coding, const size_t stride,
			     const bool has_second, const size_t terms, const enum finish finish)
{
	const size_t across = call->in_pixel_stride, down = call->in_row_stride;
	const size_t out_stride = call->out_row_stride;
	const struct strip_constants *constants = strip.constants;
	vi32 rows[SIZE][QUARTERS], sums[QUARTERS], held[SIZE][QUARTERS];
	const char *in = strip.in;
	char *out = strip.out;

	UNROLL
	for (size_t i = 0; i < (size_t)SIZE * QUARTERS; i++)
		held[i / QUARTERS][i % QUARTERS] =
			constants->weights[0][i / QUARTERS][i % QUARTERS];
	UNROLL
	for (size_t r = stride; r < SIZE; r++, in += down)
		load_row(rows[r], in, across, strip.second, has_second);
	for (size_t left = call->rows; left; left--, out += out_stride) {
		UNROLL
		for (size_t r = 0; r < SIZE; r++) {
			if (r + stride >= SIZE) {
				load_row(rows[r], in, across, strip.second, has_second);
				in += down;
			}
			UNROLL
			for (size_t q = 0; q < QUARTERS; q++) {
				if (r + stride < SIZE)
					rows[r][q] = rows[r + stride][q];
				sums[q] = i32_dot_u8(r ? sums[q] : constants->scaling[q].start,
						     rows[r][q], held[r][q]);
			}
		}
		for (size_t term = 1; term < terms; term++) {
			UNROLL
			for (size_t i = 0; i < (size_t)SIZE * QUARTERS; i++)
				sums[i % QUARTERS] = i32_dot_u8(
					sums[i % QUARTERS], rows[i / QUARTERS][i % QUARTERS],
					constants->weights[term][i / QUARTERS][i % QUARTERS]);
		}
		finish_row(out, strip.count, sums, constants, coding, finish);
	}
}

ALWAYS_INLINE void run_strips(const struct conv_layer *layer, const struct conv_call *given,
			      const size_t stride, const enum finish finish)
{
	const struct conv_call call = *given; /* which the stores cannot alias */
	const struct coding_vectors coding = coding_splat(layer->coding);
	const size_t channels = layer->shape.channels, size = finish == FINISH_SUMS ? 4 : 1;
	const bool is_dense = call.end_channel - call.first_channel == channels &&
			      call.in_pixel_stride == channels &&
			      call.out_pixel_stride == channels * size;
	const size_t group = is_dense ? group_pixels(channels, stride) : 1;
	const size_t span = (size_t)STRIPS_AT_ONCE * SIMD_BYTES;
	const struct strip_constants *constants = layer->packed;

	for (size_t first = call.first_channel; first < group * call.end_channel; first += span) {
		for (size_t x = 0; x < call.columns; x += group) {
			const size_t end =
				MIN(MIN(group, call.columns - x) * call.end_channel, first + span);

			for (size_t at = first; at < end; at += SIMD_BYTES) {
				const size_t skipped = stride > 1 ? ROUND_DOWN(at, channels) : 0;
				struct strip strip = {
					.constants = constants + at / SIMD_BYTES,
					.in = call.in + x * stride * call.in_pixel_stride + at +
					      skipped,
					.out = call.out + x * call.out_pixel_stride + at * size,
					.count = MIN(end - at, SIMD_BYTES),
				};
				const size_t terms = strip.constants->terms;

				if (stride > 1)
					strip.second = first_bits(strip.count) &
						       ~first_bits(skipped + channels - at);
				if (finish == FINISH_SUMS || terms > 1)
					run_strip(&call, strip, &coding, stride, stride > 1, terms,
						  finish);
				else if (stride > 1 && strip.second)
					run_strip(&call, strip, &coding, stride, true, 1, finish);
				else
					run_strip(&call, strip, &coding, stride, false, 1, finish);
			}
		}
	}
}

#define STRIDE_FUNCTIONS(stride)                                                               \
	static size_t packed_bytes_##stride(const struct conv_filter *filter)                  \
	{                                                                                      \
		return strip_count(filter, stride) * sizeof(struct strip_constants);           \
	}                                                                                      \
	static void pack_##stride(const struct conv_filter *filter, void *packed)              \
	{                                                                                      \
		pack(filter, packed, stride);                                                  \
	}                                                                                      \
	static void run_##stride(const struct conv_layer *layer, const struct conv_call *call) \
	{                                                                                      \
		if (integer_finish(layer) == FINISH_SATURATED)                                 \
			run_strips(layer, call, stride, FINISH_SATURATED);                     \
		else if (integer_finish(layer) == FINISH_BYTES)                                \
			run_strips(layer, call, stride, FINISH_BYTES);                         \
		else if (integer_finish(layer) == FINISH_FLOAT_SCALED)                         \
			run_strips(layer, call, stride, FINISH_FLOAT_SCALED);                  \
		else                                                                           \
			run_strips(layer, call, stride, FINISH_SUMS);                          \
	}

STRIDE_FUNCTIONS(1)
STRIDE_FUNCTIONS(2)

#define STRIPS_KERNEL(kernel_name, filter_stride, kernel_lanes, kernel_rate)                    \
	{                                                                                       \
		.name = SIMD_NAME(kernel_name), .isa = SIMD_LEVEL, .operand = OPERAND_U8,       \
		.is_depthwise = true, .size = SIZE, .stride = (filter_stride), .depth_step = 1, \
		.channel_step = SIMD_BYTES, .lanes = (kernel_lanes), .rate = (kernel_rate),     \
		.can_scale = scaling_fits, .packed_bytes = packed_bytes_##filter_stride,        \
		.pack = pack_##filter_stride, .run = run_##filter_stride,                       \
	}

static const struct conv_kernel kernels[] = {
	STRIPS_KERNEL("u8_depthwise_strips_3x3", 1, 16, 48),
	STRIPS_KERNEL("u8_depthwise_strips_3x3s2", 2, 32, 36),
};

const struct conv_family SIMD_SYMBOL(depthwise_strips) = { .kernels = kernels,
							   .count = ARRAY_SIZE(kernels) };
