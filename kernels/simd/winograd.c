// SPDX-License-Identifier: MIT
/*
 * 3x3 convolution by Winograd's F(2x2, 3x3). A tile of 2x2 outputs takes 16 products for each pair
 * of channels, not 36: its 4x4 inputs and the filter each become 16 points, every point is a GEMM,
 * and sums of the 16 results are the outputs.
 *
 * On integers it is exact. With the filter's points multiplied by 4 they are whole, and fit int16
 * as the inputs' do.
 */
#include <math.h>

#include "kernels/simd/finish_pair.h"

#define TAPS 9
#define POINTS 16
#define BLOCK_CHANNELS 64
/* Tiles go through the GEMMs together in batches of about this many, and of at most half more. */
#define BATCH_TILES 24
#define MAX_TILES (BATCH_TILES * 3 / 2)
/* Four times the sum of this many 3x3 products of bytes fits 31 bits. */
#define MAX_INTEGER_DEPTH 917

extern const struct conv_family SIMD_SYMBOL(gemm_f32), SIMD_SYMBOL(gemm_s16);

/*
 * Weights lie in the order in which they are used: a struct scaling for each vector of channels,
 * and then for each block of channels and each point, what the GEMM has packed.
 */
struct geometry {
	const struct conv_kernel *gemm;
	size_t channels, depth;
	size_t header_bytes;
	size_t tile_bytes; /* of one point of a tile's inputs */
	size_t in_point_bytes, out_point_bytes; /* of one point of a batch */
};

/* An odd number of cache lines, so that the 16 points of a tile do not compete for one set. */
static size_t point_stride(size_t tile_bytes)
{
	return ROUND_UP(MAX_TILES * tile_bytes, CACHE_LINE) | CACHE_LINE;
}

static struct geometry geometry_of(const struct conv_shape *shape, enum operand operand)
{
	const size_t depth = shape->segments * shape->depth / TAPS;
	const size_t tile_bytes = ROUND_UP(depth * operand_size(operand), SIMD_BYTES);
	const size_t vectors = DIV_ROUND_UP(shape->channels, LANES);

	return (struct geometry){
		.gemm = operand == OPERAND_F32 ? SIMD_SYMBOL(gemm_f32).kernels :
						 SIMD_SYMBOL(gemm_s16).kernels,
		.channels = shape->channels,
		.depth = depth,
		.header_bytes = ROUND_UP(vectors * sizeof(struct scaling), CACHE_LINE),
		.tile_bytes = tile_bytes,
		.in_point_bytes = point_stride(tile_bytes),
		.out_point_bytes = point_stride(MIN(vectors * LANES, BLOCK_CHANNELS) * 4),
	};
}

static struct geometry filter_geometry(const struct conv_filter *filter)
{
	return geometry_of(&filter->shape, filter->type == OPERAND_F32 ? OPERAND_F32 : OPERAND_S16);
}

/* One point of the block that starts at that channel. */
static struct conv_filter point_filter(const struct geometry *geometry, size_t first)
{
	return (struct conv_filter){
		.shape = { MIN(BLOCK_CHANNELS, geometry->channels - first), 1, geometry->depth },
		.type = geometry->gemm->operand,
	};
}

static size_t packed_point_bytes(const struct geometry *geometry, size_t first)
{
	const struct conv_filter point = point_filter(geometry, first);

	return ROUND_UP(geometry->gemm->packed_bytes(&point), CACHE_LINE);
}

/* Where the block with that first channel starts, or past the last, where the blocks end. */
static size_t block_offset(const struct geometry *geometry, size_t first)
{
	const size_t whole = MIN(first, geometry->channels) / BLOCK_CHANNELS;
	size_t bytes = whole * packed_point_bytes(geometry, 0);

	if (whole * BLOCK_CHANNELS < MIN(first, geometry->channels))
		bytes += packed_point_bytes(geometry, whole * BLOCK_CHANNELS);
	return geometry->header_bytes + POINTS * bytes;
}

/* After the blocks comes room for one point as the GEMM's pack() takes it. */
static size_t packed_bytes(const struct conv_filter *filter)
{
	const struct geometry geometry = filter_geometry(filter);

	return block_offset(&geometry, SIZE_MAX) +
	       MIN(BLOCK_CHANNELS, geometry.channels) * geometry.tile_bytes;
}

ALWAYS_INLINE vu8 load_up_to(const void *from, size_t bytes)
{
	return bytes >= SIMD_BYTES ? u8_load(from) : u8_load_part(from, bytes);
}

/* A vector of one tap's weights, as floats or as int16 without their zero point. */
ALWAYS_INLINE vu8 load_weights(const struct conv_filter *filter, size_t index, size_t left)
{
	const uint16_t flip = filter->type == OPERAND_S8 ? 0x80 : 0;
	const uint8_t *from = (const uint8_t *)filter->weights + index * operand_size(filter->type);
	vu8 bytes;

	if (filter->type == OPERAND_F32)
		return load_up_to(from, left * sizeof(float));
	bytes = load_up_to(from, left);
	return (vu8)(((vu16)i16_load_u8(&bytes) ^ flip) - (uint16_t)(filter->weight_zero + flip));
}

static void transform_filter(char *to, const struct conv_filter *filter, size_t channel,
			     size_t depth, size_t point)
{
	static const int16_t doubled[4][3] = {
		{ 2, 0, 0 }, { 1, 1, 1 }, { 1, -1, 1 }, { 0, 0, 2 }
	};
	const size_t size = filter->type == OPERAND_F32 ? sizeof(float) : sizeof(int16_t);

	for (size_t k = 0; k < depth; k += SIMD_BYTES / size) {
		vu8 sum = {};

		UNROLL
		for (size_t tap = 0; tap < TAPS; tap++) {
			int16_t by = (int16_t)(doubled[point / 4][tap / 3] *
					       doubled[point % 4][tap % 3]);
			vu8 weights;

			if (!by)
				continue;
			weights =
				load_weights(filter, (channel * TAPS + tap) * depth + k, depth - k);
			sum = filter->type == OPERAND_F32 ?
				      (vu8)((vf32)sum + (vf32)weights * ((float)by / 4)) :
				      (vu8)((vi16)sum + (vi16)weights * by);
		}
		store_first(to + k * size, sum, MIN((depth - k) * size, SIMD_BYTES), SIMD_BYTES);
	}
}

static void pack(const struct conv_filter *filter, void *packed)
{
	const struct geometry geometry = filter_geometry(filter);
	const size_t row_bytes = geometry.depth * operand_size(geometry.gemm->operand);
	char *to = (char *)packed + geometry.header_bytes;
	char *plain = (char *)packed + block_offset(&geometry, SIZE_MAX);
	struct scaling *scaling = packed;

	for (size_t c = 0; c < geometry.channels; c += LANES, scaling++) {
		if (filter->type != OPERAND_F32)
			pack_scaling(scaling, filter, c);
		else if (filter->bias)
			memcpy(&scaling->start, (const float *)filter->bias + c,
			       MIN(LANES, geometry.channels - c) * sizeof(float));
	}
	for (size_t first = 0; first < geometry.channels; first += BLOCK_CHANNELS) {
		struct conv_filter one = point_filter(&geometry, first);

		one.weights = plain;
		for (size_t point = 0; point < POINTS; point++) {
			for (size_t c = 0; c < one.shape.channels; c++)
				transform_filter(plain + c * row_bytes, filter, first + c,
						 geometry.depth, point);
			geometry.gemm->pack(&one, to);
			to += packed_point_bytes(&geometry, first);
		}
	}
}

/* The element types of the transforms. Integers wrap, and only the result need fit. */
enum lane {
	LANE_FLOAT,
	LANE_INT16,
	LANE_INT32,
};

#define OPERATION(name, sign)                                             \
	ALWAYS_INLINE vu8 name(vu8 a, vu8 b, const enum lane lane)        \
	{                                                                 \
		if (lane == LANE_FLOAT)                                   \
			return (vu8)((vf32)a sign(vf32) b);               \
		return lane == LANE_INT16 ? (vu8)((vu16)a sign(vu16) b) : \
					    (vu8)((vu32)a sign(vu32) b);  \
	}

OPERATION(plus, +)
OPERATION(minus, -)

ALWAYS_INLINE void spread(vu8 to[4], vu8 a, vu8 b, vu8 c, vu8 d, const enum lane lane)
{
	to[0] = minus(a, c, lane);
	to[1] = plus(b, c, lane);
	to[2] = minus(c, b, lane);
	to[3] = minus(b, d, lane);
}

ALWAYS_INLINE void collect(vu8 to[2], vu8 a, vu8 b, vu8 c, vu8 d, const enum lane lane)
{
	to[0] = plus(plus(a, b, lane), c, lane);
	to[1] = minus(minus(b, c, lane), d, lane);
}

/*
 * Where the image ends within a tile, the distance to its last row or column is zero. What is read
 * twice there goes only into outputs that the tile's first overwrite.
 */
struct tile {
	const char *in;
	char *out;
	size_t in_down, in_across;
	size_t out_down, out_across;
};

static void list_tiles(struct tile *tiles, const struct conv_call *call, size_t first, size_t count)
{
	const size_t across = DIV_ROUND_UP(call->columns, 2);
	size_t y = first / across * 2, x = first % across * 2;

	for (size_t i = 0; i < count; i++) {
		const size_t is_high = y + 1 < call->rows, is_wide = x + 1 < call->columns;

		tiles[i] = (struct tile){
			.in = call->in + y * call->in_row_stride + x * call->in_pixel_stride,
			.out = call->out + y * call->out_row_stride + x * call->out_pixel_stride,
			.in_down = is_high * call->in_row_stride,
			.in_across = is_wide * call->in_pixel_stride,
			.out_down = is_high * call->out_row_stride,
			.out_across = is_wide * call->out_pixel_stride,
		};
		x = x + 2 < call->columns ? x + 2 : 0;
		y += x ? 0 : 2;
	}
}

ALWAYS_INLINE void spread_vector(char *to, size_t point_bytes, const char *from, size_t row,
				 size_t pixel, const struct tile *tile, const enum lane lane)
{
	const size_t down[4] = { 0, row, 2 * row, 2 * row + tile->in_down };
	const size_t last = 2 * pixel + tile->in_across;
	vu8 rows[4][4], points[4];

	UNROLL
	for (size_t y = 0; y < 4; y++) {
		const char *at = from + down[y];

		spread(rows[y], u8_load(at), u8_load(at + pixel), u8_load(at + 2 * pixel),
		       u8_load(at + last), lane);
	}
	UNROLL
	for (size_t x = 0; x < 4; x++, to += point_bytes) {
		spread(points, rows[0][x], rows[1][x], rows[2][x], rows[3][x], lane);
		UNROLL
		for (size_t y = 0; y < 4; y++)
			u8_store(to + 4 * y * point_bytes, points[y]);
	}
}

/* The last channels, where they do not fill a vector. */
static __attribute__((noinline)) void spread_part(char *to, size_t point_bytes, const char *from,
						  const struct conv_call *call,
						  const struct tile *tile, size_t bytes,
						  enum lane lane)
{
	const struct tile whole = { .in_down = 4 * SIMD_BYTES, .in_across = SIMD_BYTES };
	vu8 padded[POINTS];

	UNROLL
	for (size_t i = 0; i < POINTS; i++) {
		const size_t y = i / 4, x = i % 4;
		const char *at = from + MIN(y, 2) * call->in_row_stride + y / 3 * tile->in_down +
				 MIN(x, 2) * call->in_pixel_stride + x / 3 * tile->in_across;

		padded[i] =
			bytes % 4 ? u8_load_part(at, bytes) : (vu8)words_load_part(at, bytes / 4);
	}
	spread_vector(to, point_bytes, (const char *)padded, whole.in_down, whole.in_across, &whole,
		      lane);
}

ALWAYS_INLINE void spread_tiles(char *to, const struct geometry *geometry,
				const struct conv_call *call, const struct tile *tiles,
				size_t count, const enum lane lane)
{
	const size_t bytes = geometry->depth * (lane == LANE_FLOAT ? 4 : 2);
	const size_t row = call->in_row_stride, pixel = call->in_pixel_stride;
	const size_t point_bytes = geometry->in_point_bytes;

	for (size_t i = 0; i < count; i++, to += geometry->tile_bytes) {
		const struct tile tile = tiles[i];
		size_t at = 0;

		for (; at + SIMD_BYTES <= bytes; at += SIMD_BYTES)
			spread_vector(to + at, point_bytes, tile.in + at, row, pixel, &tile, lane);
		if (at < bytes)
			spread_part(to + at, point_bytes, tile.in + at, call, &tiles[i], bytes - at,
				    lane);
	}
}

/* Some tiles, and one block of channels. */
struct batch {
	const struct geometry *geometry;
	const struct conv_layer *layer;
	struct tile tiles[MAX_TILES];
	size_t count;
	size_t first_channel, channels;
	char *inputs, *products; /* [point][tile][channel] */
	uint32_t input_offsets[MAX_TILES], product_offsets[MAX_TILES];
};

static void multiply_points(const struct batch *batch)
{
	static const uint32_t one_segment;
	const struct geometry *geometry = batch->geometry;
	const size_t point_bytes = packed_point_bytes(geometry, batch->first_channel);
	struct conv_layer layer = {
		.shape = point_filter(geometry, batch->first_channel).shape,
		.packed = (const char *)batch->layer->packed +
			  block_offset(geometry, batch->first_channel),
		.segment_offsets = &one_segment,
		.writes_sums = geometry->gemm->operand != OPERAND_F32,
		.min = -INFINITY,
		.max = INFINITY,
	};
	struct conv_call call = {
		.in = batch->inputs,
		.out = batch->products,
		.end_channel = batch->channels,
		.pixels = batch->count,
		.in_offsets = batch->input_offsets,
		.out_offsets = batch->product_offsets,
	};

	for (size_t point = 0; point < POINTS; point++) {
		geometry->gemm->run(&layer, &call);
		layer.packed = (const char *)layer.packed + point_bytes;
		call.in += geometry->in_point_bytes;
		call.out += geometry->out_point_bytes;
	}
}

ALWAYS_INLINE void collect_vector(const char *from, size_t point_bytes, const struct tile *tile,
				  size_t out_offset, size_t bytes, const struct finisher *with,
				  const enum finish finish)
{
	const enum lane lane = finish == FINISH_FLOAT ? LANE_FLOAT : LANE_INT32;
	vu8 rows[4][2], column[2];

	UNROLL
	for (size_t y = 0; y < 4; y++, from += 4 * point_bytes)
		collect(rows[y], u8_load(from), u8_load(from + point_bytes),
			u8_load(from + 2 * point_bytes), u8_load(from + 3 * point_bytes), lane);
	UNROLL
	for (int x = 1; x >= 0; x--) {
		char *top = tile->out + out_offset + (size_t)x * tile->out_across;
		vi32 sums[2];

		collect(column, rows[0][x], rows[1][x], rows[2][x], rows[3][x], lane);
		UNROLL
		for (size_t y = 0; y < 2; y++)
			sums[y] = (vi32)plus(lane == LANE_FLOAT ? column[y] :
								  (vu8)((vi32)column[y] >> 2),
					     (vu8)with->scaling.start, lane);
		finish_pair((char *const[]){ top, top + tile->out_down }, sums, bytes, with,
			    finish);
	}
}

ALWAYS_INLINE void collect_tiles(const struct batch *batch, const enum finish finish)
{
	const size_t size = finish == FINISH_FLOAT || finish == FINISH_SUMS ? 4 : 1;
	const size_t point_bytes = batch->geometry->out_point_bytes, count = batch->count;

	for (size_t c = 0; c < batch->channels; c += LANES) {
		const size_t channel = batch->first_channel + c;
		const size_t bytes = MIN(LANES, batch->channels - c) * size;
		const struct finisher with =
			finisher_of(batch->layer,
				    (const struct scaling *)batch->layer->packed + channel / LANES);

		for (size_t i = 0; i < count; i++) {
			const struct tile tile = batch->tiles[i];

			collect_vector(batch->products + batch->product_offsets[i] + c * 4,
				       point_bytes, &tile, channel * size, bytes, &with, finish);
		}
	}
}

ALWAYS_INLINE void run(const struct conv_layer *layer, const struct conv_call *call,
		       const enum operand operand)
{
	const struct geometry geometry = geometry_of(&layer->shape, operand);
	const size_t tiles = DIV_ROUND_UP(call->rows, 2) * DIV_ROUND_UP(call->columns, 2);
	const size_t product_bytes = MIN(ROUND_UP(geometry.channels, LANES), BLOCK_CHANNELS) * 4;
	struct batch batch;

	batch.geometry = &geometry;
	batch.layer = layer;
	batch.inputs = (char *)call->scratch;
	batch.products = batch.inputs + POINTS * geometry.in_point_bytes;
	for (size_t i = 0; i < MAX_TILES; i++) {
		batch.input_offsets[i] = (uint32_t)(i * geometry.tile_bytes);
		batch.product_offsets[i] = (uint32_t)(i * product_bytes);
	}
	for (size_t first = 0; first < tiles; first += batch.count) {
		batch.count = tiles - first <= MAX_TILES ? tiles - first : BATCH_TILES;
		list_tiles(batch.tiles, call, first, batch.count);
		spread_tiles(batch.inputs, &geometry, call, batch.tiles, batch.count,
			     operand == OPERAND_F32 ? LANE_FLOAT : LANE_INT16);
		for (size_t c = call->first_channel; c < call->end_channel; c += BLOCK_CHANNELS) {
			batch.first_channel = c;
			batch.channels = MIN(BLOCK_CHANNELS, call->end_channel - c);
			multiply_points(&batch);
			if (operand == OPERAND_F32)
				collect_tiles(&batch, FINISH_FLOAT);
			else if (layer->writes_sums)
				collect_tiles(&batch, FINISH_SUMS);
			else if (layer->float_scaling)
				collect_tiles(&batch, FINISH_FLOAT_SCALED);
			else
				collect_tiles(&batch, FINISH_BYTES);
		}
	}
}

static size_t scratch_bytes(const struct conv_shape *shape, enum operand operand)
{
	const struct geometry geometry = geometry_of(shape, operand);

	return POINTS * (geometry.in_point_bytes + geometry.out_point_bytes);
}

/* The GEMMs count an eighth more than they multiply, since the weights are nearly twice as large.
 */
static uint64_t cycles(const struct conv_request *request, enum operand operand)
{
	const struct geometry geometry = geometry_of(&request->shape, operand);
	const struct conv_request point = { .shape = { geometry.channels, 1, geometry.depth } };
	const size_t vectors =
		geometry.tile_bytes / SIMD_BYTES + DIV_ROUND_UP(geometry.channels, LANES);
	/* Without masks, a vector that the channels do not fill is slow to load and to store. */
	const size_t ragged =
		SIMD_BYTES == 32 ? !!(geometry.depth % LANES) + !!(geometry.channels % LANES) : 0;

	if (request->side < 8 || request->tensor == OPERAND_S16 ||
	    (operand == OPERAND_S16 && geometry.depth > MAX_INTEGER_DEPTH))
		return UINT64_MAX;
	return conv_cycles(geometry.gemm, &point) * 9 / 2 + 8 * (vectors + ragged);
}

#define FUNCTIONS(prefix, operand)                                                             \
	static void prefix##_run(const struct conv_layer *layer, const struct conv_call *call) \
	{                                                                                      \
		run(layer, call, operand);                                                     \
	}                                                                                      \
	static size_t prefix##_scratch_bytes(const struct conv_shape *shape)                   \
	{                                                                                      \
		return scratch_bytes(shape, operand);                                          \
	}                                                                                      \
	static uint64_t prefix##_cycles(const struct conv_request *request)                    \
	{                                                                                      \
		return cycles(request, operand);                                               \
	}

FUNCTIONS(f32, OPERAND_F32)
FUNCTIONS(s16, OPERAND_S16)

#define KERNEL(prefix, type)                                                                     \
	.name = SIMD_NAME(#prefix "_winograd"), .isa = SIMD_LEVEL, .operand = (type), .size = 3, \
	.stride = 1, .depth_step = 1, .channel_step = BLOCK_CHANNELS, .lanes = LANES,            \
	.pairs_rows = true, .cycles = prefix##_cycles, .scratch_bytes = prefix##_scratch_bytes,  \
	.packed_bytes = packed_bytes, .pack = pack, .run = prefix##_run

static const struct conv_kernel kernels[] = {
	{ KERNEL(f32, OPERAND_F32) },
	{ KERNEL(s16, OPERAND_S16), .can_scale = scaling_fits },
};

const struct conv_family SIMD_SYMBOL(winograd) = { .kernels = kernels,
						   .count = ARRAY_SIZE(kernels) };
