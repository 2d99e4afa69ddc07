// SPDX-License-Identifier: MIT
/*
 * The 8-bit GEMM on AMX. A tile takes its rows at one stride, so pixels' inputs are first
 * gathered, unless most lie that way already. They are multiplied in blocks of 32 pixels by 32
 * channels, and the vector units scale each block while the tiles multiply the next.
 */
#include "kernels/simd/finish.h"
#include "kernels/simd/pack_words.h"
#include "kernels/x86/tiles.h"

#define BLOCK_PIXELS (2 * TILE_ROWS)
#define BLOCK_CHANNELS (2 * LANES)
#define CACHED_WEIGHT_BYTES (1 << 20)
/* To set the tiles up, and to fill and drain the pipeline. */
#define CALL_CYCLES 600
/* Keeps the gathered pixels of a thread to 2 MiB. */
#define MAX_DEPTH_TILES 511
/* Enough to tell how well tiles would cover the rest. */
#define SAMPLED_PIXELS 96

/* Where tiles find the pixels. */
enum source {
	SOURCE_GATHERED,
	SOURCE_GATHERED_WITH_OFFSET, /* for weights whose zero point is not 0 */
	SOURCE_IN_PLACE,
};

/* What all blocks of a call share. */
struct work {
	struct coding_vectors coding;
	vi32 (*sums)[2];
	size_t segments, segment_tiles;
	const uint32_t *segment_offsets;
	size_t column, stride; /* in bytes, of weights and of a tile's rows of pixels */
	size_t finished_per_step;
};

/* The pixels of a block. */
struct pixels {
	const char *tiles[2]; /* the second is NULL if one is enough */
	size_t first, count;
	uint8_t rows[BLOCK_PIXELS]; /* of tiles that read in place */
	int32_t starts[BLOCK_PIXELS];
};

/* Up to BLOCK_PIXELS by BLOCK_CHANNELS outputs. */
struct block {
	const struct scaling *scaling[2];
	const struct pixels *in;
	const uint32_t *out_offsets;
	char *out;
	uint32_t channel_mask;
	size_t pixels;
};

/* How many tiles deep a pixel's inputs are, with each segment in whole words. */
static size_t depth_tiles(const struct conv_shape *shape)
{
	return DIV_ROUND_UP(shape->segments * ROUND_UP(shape->depth, 4), TILE_ROW_BYTES);
}

/* LANES channels have their scaling, and then their tiles. Zeros fill the last one. */
static size_t column_bytes(const struct conv_shape *shape)
{
	return sizeof(struct scaling) + depth_tiles(shape) * TILE_BYTES;
}

/* An odd number of cache lines, so that a tile's rows fall in different sets. */
static size_t gathered_stride(const struct conv_shape *shape)
{
	return (depth_tiles(shape) | 1) * TILE_ROW_BYTES;
}

/* Weights that overflow the second-level cache serve two blocks for each trip through it. */
static size_t blocks_at_once(const struct conv_shape *shape, size_t channels)
{
	return channels / LANES * column_bytes(shape) > CACHED_WEIGHT_BYTES ? 2 : 1;
}

static size_t scratch_bytes(const struct conv_shape *shape)
{
	return blocks_at_once(shape, shape->channels) * BLOCK_PIXELS * gathered_stride(shape);
}

static size_t packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, LANES) * column_bytes(&filter->shape);
}

static void pack(const struct conv_filter *filter, void *packed)
{
	const size_t channels = filter->shape.channels;
	char *column = packed;

	for (size_t c = 0; c < channels; c += LANES, column += column_bytes(&filter->shape)) {
		pack_scaling((struct scaling *)column, filter, c);
		pack_words((vu8 *)(column + sizeof(struct scaling)), filter, c,
			   MIN(c + LANES, channels), OPERAND_S8);
	}
}

/* With weights whose zero point is not 0, a pixel's sums start at that offset times its inputs. */
ALWAYS_INLINE void gather(const struct conv_layer *layer, const struct conv_call *call,
			  struct pixels *block, char *room, const bool has_offset)
{
	const size_t first = block->first, pixels = MIN(BLOCK_PIXELS, call->pixels - first);
	const struct conv_shape shape = layer->shape;
	const size_t whole = ROUND_DOWN(shape.depth - 1, SIMD_BYTES);
	const size_t stride = gathered_stride(&shape);
	const uint64_t last = first_bits(shape.depth - whole);
	const uint32_t *segment_offsets = layer->segment_offsets;
	const vi32 ones = (vi32)u8_splat(1);

	block->count = pixels;
	block->tiles[0] = room;
	block->tiles[1] = pixels > TILE_ROWS ? room + TILE_ROWS * stride : NULL;
	for (size_t pixel = 0; pixel < pixels; pixel++) {
		const char *in = call->in + call->in_offsets[first + pixel];
		char *to = room + pixel * stride;
		vi32 sum = {};

		for (size_t segment = 0; segment < shape.segments; segment++) {
			const char *from = in + segment_offsets[segment];
			vi32 words;

			for (size_t at = 0; at < whole; at += SIMD_BYTES) {
				words = i32_load(from + at);
				u8_store(to + at, (vu8)words);
				if (has_offset)
					sum = i32_dot_u8(sum, words, ones);
			}
			words = (vi32)_mm512_maskz_loadu_epi8(last, from + whole);
			_mm512_mask_storeu_epi8(to + whole, last, (vint)words);
			if (has_offset)
				sum = i32_dot_u8(sum, words, ones);
			to += ROUND_UP(shape.depth, 4);
		}
		if (has_offset)
			block->starts[pixel] =
				(int32_t)((uint32_t)_mm512_reduce_add_epi32((vint)sum) *
					  (uint32_t)-layer->weight_offset);
	}
}

/*
 * Lays a tile over the input, from pixel first on but never past the call's last. Returns how many
 * pixels it covers; its other rows, such as those on padding, give sums that nobody reads.
 */
static size_t cover(const struct conv_call *call, size_t first, size_t stride, const char **tile,
		    uint8_t *rows, size_t first_row)
{
	const uint32_t *offsets = call->in_offsets;
	const size_t room = (offsets[call->pixels - 1] - offsets[first]) / (uint32_t)stride;
	const size_t skipped = room < TILE_ROWS - 1 ? TILE_ROWS - 1 - room : 0;
	size_t count = 0;

	*tile = call->in + offsets[first] - skipped * stride;
	for (size_t row = skipped, at = offsets[first]; row < TILE_ROWS; row++, at += stride)
		if (first + count < call->pixels && offsets[first + count] == at)
			rows[count++] = (uint8_t)(first_row + row);
	return count;
}

static void cover_block(const struct conv_call *call, size_t stride, struct pixels *block)
{
	block->count = cover(call, block->first, stride, &block->tiles[0], block->rows, 0);
	block->tiles[1] = NULL;
	if (block->first + block->count < call->pixels)
		block->count += cover(call, block->first + block->count, stride, &block->tiles[1],
				      block->rows + block->count, TILE_ROWS);
}

/* A filter's inputs would be gathered once for each of its taps. */
static bool has_whole_tiles(const struct conv_shape *shape)
{
	return shape->segments > 1 && shape->depth % TILE_ROW_BYTES == 0;
}

/* The stride at which tiles can read the input where it lies, or 0 if it is to be gathered. */
static size_t stride_in_place(const struct conv_layer *layer, const struct conv_call *call)
{
	const uint32_t *offsets = call->in_offsets;
	size_t stride, tiles = 0;
	uint8_t rows[TILE_ROWS];
	const char *tile;

	if (!has_whole_tiles(&layer->shape) || call->pixels < 2)
		return 0;
	stride = offsets[1] - offsets[0];
	/* A tile that is moved back from the end must not begin before the first pixel. */
	if (offsets[call->pixels - 1] - offsets[0] < TILE_ROWS * stride)
		return 0;
	for (size_t first = 0; first < MIN(call->pixels, SAMPLED_PIXELS); tiles++)
		first += cover(call, first, stride, &tile, rows, 0);
	return 3 * tiles <= 4 * DIV_ROUND_UP(MIN(call->pixels, SAMPLED_PIXELS), TILE_ROWS) ?
		       stride :
		       0;
}

/* Pixels [first, end), two at a time. first is even. */
ALWAYS_INLINE void finish_pixels(const struct work *work, const struct block *block, size_t first,
				 size_t end, const enum finish finish, const enum source source)
{
	const struct scaling by[] = { *block->scaling[0], *block->scaling[1] };
	const uint32_t mask = block->channel_mask;

	for (size_t pixel = first; pixel < end; pixel += 2) {
		const size_t pair[] = { pixel, MIN(pixel + 1, end - 1) };
		char *const out[] = { block->out + block->out_offsets[pair[0]],
				      block->out + block->out_offsets[pair[1]] };
		const size_t rows[] = {
			source == SOURCE_IN_PLACE ? block->in->rows[pair[0]] : pair[0],
			source == SOURCE_IN_PLACE ? block->in->rows[pair[1]] : pair[1]
		};
		vi32 values[4];
		vint bytes;

		UNROLL
		for (size_t i = 0; i < 4; i++) {
			vu32 sum = (vu32)work->sums[rows[i / 2]][i % 2] + (vu32)by[i % 2].start;

			if (source == SOURCE_GATHERED_WITH_OFFSET)
				sum += (uint32_t)block->in->starts[pair[i / 2]];
			if (finish == FINISH_SUMS)
				_mm512_mask_storeu_epi32(out[i / 2] + i % 2 * SIMD_BYTES,
							 (__mmask16)(mask >> i % 2 * LANES),
							 (vint)sum);
			else
				values[i] = scale((vi32)sum, &by[i % 2], finish);
		}
		if (finish == FINISH_SUMS)
			continue;
		bytes = (vint)encode(values[0], values[1], values[2], values[3], &work->coding,
				     finish);
		_mm256_mask_storeu_epi8(out[0], mask, _mm512_castsi512_si256(bytes));
		_mm256_mask_storeu_epi8(out[1], mask, _mm512_extracti64x4_epi64(bytes, 1));
	}
}

/* Tiles 0 to 3 hold the sums, 4 and 5 the pixels, and 6 and 7 the weights. */
ALWAYS_INLINE void multiply(const char *top, const char *bottom, size_t stride, const char *weights,
			    size_t column, bool is_tall, bool is_wide)
{
	tile_load(4, top, stride);
	tile_stream(6, weights, TILE_ROW_BYTES);
	tile_multiply_add(0, 4, 6);
	if (is_wide) {
		tile_stream(7, weights + column, TILE_ROW_BYTES);
		tile_multiply_add(1, 4, 7);
	}
	if (!is_tall)
		return;
	tile_load(5, bottom, stride);
	tile_multiply_add(2, 5, 6);
	if (is_wide)
		tile_multiply_add(3, 5, 7);
}

ALWAYS_INLINE void take_sums(vi32 sums[][2], bool is_tall)
{
	tile_store(&sums[0][0], sizeof(sums[0]), 0);
	tile_zero(0);
	tile_store(&sums[0][1], sizeof(sums[0]), 1);
	tile_zero(1);
	if (!is_tall)
		return;
	tile_store(&sums[TILE_ROWS][0], sizeof(sums[0]), 2);
	tile_zero(2);
	tile_store(&sums[TILE_ROWS][1], sizeof(sums[0]), 3);
	tile_zero(3);
}

/* Multiplies one block into sums, and meanwhile finishes the block that is waiting there. */
ALWAYS_INLINE void run_block(const struct work *work, const struct block *block,
			     const struct block *waiting, const enum finish finish,
			     const enum source source)
{
	const char *weights = (const char *)(block->scaling[0] + 1);
	const bool is_tall = block->in->tiles[1];
	const bool is_wide = block->scaling[1] != block->scaling[0];
	const char *top = block->in->tiles[0], *bottom = block->in->tiles[is_tall];
	size_t done = 0;

	for (size_t segment = 0; segment < work->segments; segment++) {
		size_t at = work->segment_offsets[segment];

		for (size_t k = 0; k < work->segment_tiles; k++) {
			multiply(top + at, bottom + at, work->stride, weights, work->column,
				 is_tall, is_wide);
			if (done < waiting->pixels)
				finish_pixels(work, waiting, done,
					      MIN(done + work->finished_per_step, waiting->pixels),
					      finish, source);
			at += TILE_ROW_BYTES;
			weights += TILE_BYTES;
			done += work->finished_per_step;
		}
	}
	take_sums(work->sums, is_tall);
}

ALWAYS_INLINE void run_blocks(const struct conv_layer *layer, const struct conv_call *call,
			      size_t stride, const enum finish finish, const enum source source)
{
	static const uint32_t gathered_offset;
	const bool in_place = source == SOURCE_IN_PLACE;
	const struct conv_shape *shape = &layer->shape;
	const size_t most = blocks_at_once(shape, call->end_channel - call->first_channel);
	const size_t depth = depth_tiles(shape);
	/* A block still waits when the next pixels are gathered. */
	struct pixels turns[2][2];
	vi32 sums[BLOCK_PIXELS][2];
	const struct work work = {
		.coding = coding_splat(layer->coding),
		.sums = sums,
		.segments = in_place ? shape->segments : 1,
		.segment_tiles = in_place ? shape->depth / TILE_ROW_BYTES : depth,
		.segment_offsets = in_place ? layer->segment_offsets : &gathered_offset,
		.column = column_bytes(shape),
		.stride = in_place ? stride : gathered_stride(shape),
		.finished_per_step = ROUND_UP(DIV_ROUND_UP(BLOCK_PIXELS, depth), 2),
	};
	struct block waiting = {};

	for (size_t first = 0, turn = 0; first < call->pixels; turn ^= 1) {
		struct pixels *const begin = turns[turn], *end = begin;

		for (char *room = (char *)call->scratch; end < begin + most && first < call->pixels;
		     first += end++->count, room += BLOCK_PIXELS * work.stride) {
			end->first = first;
			if (in_place)
				cover_block(call, stride, end);
			else
				gather(layer, call, end, room,
				       source == SOURCE_GATHERED_WITH_OFFSET);
		}
		for (size_t c = call->first_channel; c < call->end_channel; c += BLOCK_CHANNELS) {
			const size_t channels = MIN(BLOCK_CHANNELS, call->end_channel - c);
			const char *left = (const char *)layer->packed + c / LANES * work.column;
			const char *right = channels > LANES ? left + work.column : left;

			for (const struct pixels *in = begin; in < end; in++) {
				const struct block block = {
					.scaling = { (const void *)left, (const void *)right },
					.in = in,
					.out_offsets = call->out_offsets + in->first,
					.out = call->out + c * (finish == FINISH_SUMS ? 4 : 1),
					.channel_mask = (uint32_t)first_bits(channels),
					.pixels = in->count,
				};

				run_block(&work, &block, &waiting, finish, source);
				waiting = block;
			}
		}
	}
	if (waiting.pixels)
		finish_pixels(&work, &waiting, 0, waiting.pixels, finish, source);
}

ALWAYS_INLINE void run_as(const struct conv_layer *layer, const struct conv_call *call,
			  const enum finish finish)
{
	const size_t stride = layer->weight_offset ? 0 : stride_in_place(layer, call);

	if (layer->weight_offset)
		run_blocks(layer, call, 0, finish, SOURCE_GATHERED_WITH_OFFSET);
	else if (stride)
		run_blocks(layer, call, stride, finish, SOURCE_IN_PLACE);
	else
		run_blocks(layer, call, 0, finish, SOURCE_GATHERED);
}

static void run(const struct conv_layer *layer, const struct conv_call *given)
{
	const struct conv_call call = *given; /* which the stores cannot alias */
	const enum finish finish = integer_finish(layer);

	tiles_acquire(); /* which zeroes them */
	SPECIALISE_BY_FINISH(finish, run_as, layer, &call);
	tiles_release();
}

static uint64_t cycles(const struct conv_request *request)
{
	const struct conv_shape *shape = &request->shape;
	const uint64_t columns = DIV_ROUND_UP(shape->channels, LANES);
	const uint64_t gathering =
		has_whole_tiles(shape) && request->stride == 1 ?
			6 :
			6 + 2 * shape->segments * DIV_ROUND_UP(shape->depth, SIMD_BYTES);
	const uint64_t finishing = 6 * ROUND_UP(columns, 2);
	/* A tile takes a cycle a row, used or not, and half as much again to load. */
	const uint64_t multiplying =
		ROUND_UP(request->pixels, TILE_ROWS) * columns * depth_tiles(shape) * 3 / 2;

	if (depth_tiles(shape) > MAX_DEPTH_TILES)
		return UINT64_MAX;
	return gathering + finishing + (multiplying + CALL_CYCLES) / MAX(request->pixels, 1);
}

static const struct conv_kernel kernel = {
	.name = "u8_gemm_amx",
	.isa = ISA_AMX,
	.operand = OPERAND_U8,
	.depth_step = 1,
	.channel_step = BLOCK_CHANNELS,
	.lanes = LANES,
	.cycles = cycles,
	.scratch_bytes = scratch_bytes,
	.can_scale = scaling_fits,
	.packed_bytes = packed_bytes,
	.pack = pack,
	.run = run,
};

const struct conv_family gemm_u8_amx = { .kernels = &kernel, .count = 1 };
