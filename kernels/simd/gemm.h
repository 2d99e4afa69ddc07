/* SPDX-License-Identifier: MIT */
/* The register-tiled indirect GEMM, for any operand. */
#ifndef KERNELS_SIMD_GEMM_H
#define KERNELS_SIMD_GEMM_H

/*
 * The including file defines OPERAND, IS_FLOAT and multiply_add(). A step multiplies one 32-bit
 * word of each pixel, broadcast, with one word of each channel. Weights lie in panels of up to
 * VECTORS vectors of channels: first what each vector starts and finishes with, then the steps.
 */
#include "kernels/simd/pack_words.h"

#if SIMD_BYTES == 64
#define VECTORS 4
#define ROWS(vectors) ((vectors) == 4 ? 6 : 8)
#define MAX_ROWS 8
#elif defined(SIMD_PORTABLE)
#define VECTORS 2
#define ROWS(vectors) 2
#define MAX_ROWS 2
#else
#define VECTORS 2
#define ROWS(vectors) ((vectors) == 2 ? 6 : 8)
#define MAX_ROWS 8
#endif

#include "kernels/simd/gemm_finish.h"

#define STEP (IS_FLOAT ? 1 : OPERAND == OPERAND_S16 ? 2 : 4)
#define SMALL_ROWS 4
/* The cycles of a step that waits for the one before. Only a fused multiply-add takes long. */
#ifdef SIMD_VNNI
#define LATENCY 4
#else
#define LATENCY (IS_FLOAT ? 4 : 2)
#endif
#define STEPS_PER_CYCLE (IS_FLOAT ? MULTIPLIES_PER_CYCLE : DOTS_PER_CYCLE)
/* In multiply-adds. Wide ones take long enough for eight sums to wait for their own results. */
#define ONE_VECTOR_STEP (SIMD_BYTES == 64 ? 1.5 : NARROW_STEP)
#define PANEL (VECTORS * LANES)
#define HEADER_VECTORS (IS_FLOAT ? 1 : sizeof(struct scaling) / SIMD_BYTES)

/* A long sum of floats errs less if it is made of parts that start from zero. They are this long.
 */
#define PART_STEPS 128
#define MOST_PART_STEPS (PART_STEPS * 3 / 2)
/* So much of a panel stays in the second-level cache while all pixels pass. */
#define SLAB_BYTES ((size_t)384 << 10)

/* A tile of pixels passes so many panels, and so reads its inputs once and writes one long run. */
#define STRIP_BYTES ((size_t)28 << 10)

/* The bytes of LANES channels. */
static size_t column_bytes(const struct conv_shape *shape)
{
	return (HEADER_VECTORS + shape->segments * DIV_ROUND_UP(shape->depth, STEP)) * SIMD_BYTES;
}

static size_t gemm_packed_bytes(const struct conv_filter *filter)
{
	return DIV_ROUND_UP(filter->shape.channels, LANES) * column_bytes(&filter->shape);
}

/* Floats that lie by depth have a panel's order already. */
static vi32 *pack_by_depth(vi32 *to, const struct conv_filter *filter, size_t first, size_t end)
{
	const size_t channels = filter->shape.channels, count = end - first;
	const float *from = (const float *)filter->weights + first;

	for (size_t left = filter->shape.depth; left; left--, from += channels) {
		UNROLL
		for (size_t c = 0; c < PANEL; c += LANES) {
			if (c + LANES <= count)
				*to++ = i32_load(from + c);
			else if (c < count)
				*to++ = words_load_part(from + c, count - c);
		}
	}
	return to;
}

static void gemm_pack(const struct conv_filter *filter, void *packed)
{
	size_t channels = filter->shape.channels;
	vi32 *next = packed;

	for (size_t first = 0; first < channels; first += PANEL) {
		size_t end = MIN(first + PANEL, channels);

		for (size_t c = first; c < end; c += LANES, next += HEADER_VECTORS) {
			if (!IS_FLOAT)
				pack_scaling((struct scaling *)next, filter, c);
			else if (filter->bias)
				*next = words_load_part((const float *)filter->bias + c,
							MIN(LANES, end - c));
			else
				*next = (vi32){};
		}
		if (IS_FLOAT && filter->is_by_depth)
			next = pack_by_depth(next, filter, first, end);
		else if (OPERAND == OPERAND_S16 && filter->type == OPERAND_S16)
			next = pack_words((vu8 *)next, filter, first, end, OPERAND_F32);
		else
			next = pack_words((vu8 *)next, filter, first, end,
					  OPERAND == OPERAND_U8 ? OPERAND_S8 : OPERAND);
	}
}

static inline void gemm_unpack(const struct conv_shape *shape, const void *packed, size_t channel,
			       float *weights)
{
	const size_t count = shape->segments * shape->depth, first = ROUND_DOWN(channel, PANEL);
	const size_t width = ROUND_UP(MIN(PANEL, shape->channels - first), LANES);
	const float *from = (const float *)packed + first * (1 + count) + channel - first;

	for (size_t i = 0; i < count; i++)
		weights[i] = from[(1 + i) * width];
}

#include "kernels/simd/gemm_tiles.h"

/*
 * A tile of very few pixels waits for its own results, or for the weights. So it takes one pixel
 * from each of the last whole tiles, or with wide vectors two from the last.
 */
ALWAYS_INLINE void run_panel(struct panel *panel, size_t vectors)
{
	const size_t has_parts = IS_FLOAT && panel->part_bytes, pixels = panel->call->pixels;
	const tiles_fn(*functions)[2] = tile_functions[vectors];
	const size_t most = ROWS(vectors), shorter = SIMD_BYTES == 64 ? 4 : 5;
	size_t tiles = most == 6 ? pixels / 6 : pixels / MAX_ROWS, left = pixels - tiles * most;
	size_t shortened = 0, rows;
	struct last_pixels last;

	if (most == 6 && left && SIMD_BYTES == 64)
		shortened = left <= 2 && tiles;
	else if (most == 6 && left && left < SMALL_ROWS && tiles + left >= SMALL_ROWS)
		shortened = MIN(tiles, shorter - left);
	tiles -= shortened;
	left += shortened * (6 - shorter);
	/* The first tiles fetch the next panels, and where there are enough, no faster than memory.
	 */
	panel->prefetch_step = pixels >= 2 * VECTORS * most ? SIMD_BYTES / 2 : SIMD_BYTES;
	panel->prefetch = (const char *)panel->end;
	panel->prefetch_end = panel->prefetch;
	if (vectors == VECTORS)
		panel->prefetch_end +=
			panel->prefetch -
			(const char *)segment_weights(panel, panel->first_segment, vectors);
	if (tiles)
		functions[most][has_parts](panel, tiles);
	for (; shortened; shortened--)
		functions[shorter][has_parts](panel, 1);
	if (!left)
		return;
	for (rows = left; !functions[rows][0];)
		rows++;
	if (rows > left)
		list_last_pixels(panel, &last, left);
	functions[rows][has_parts](panel, 1);
}

/* The whole panels from that channel on, up to most, or else the last one. Returns their vectors.
 */
ALWAYS_INLINE size_t aim_at_panels(struct panel *panel, size_t first, size_t most)
{
	const struct conv_call *call = panel->call;
	const size_t out_size = IS_FLOAT || panel->layer->writes_sums ? 4 : 1;
	const size_t left = call->end_channel - first;
	const size_t column = column_bytes(&panel->layer->shape) / SIMD_BYTES;
	const size_t vectors =
		left < PANEL ? DIV_ROUND_UP(left, LANES) : MIN(left / PANEL, most) * VECTORS;

	panel->packed = (const vi32 *)panel->layer->packed + first / LANES * column;
	panel->end = panel->packed + vectors * column;
	panel->out = call->out + first * out_size;
	panel->out_bytes = MIN(PANEL, left) * out_size;
	return vectors;
}

/* A sum that is little longer than a part stays whole. */
ALWAYS_INLINE void divide_sums(struct panel *panel, bool skips)
{
	const struct conv_shape *shape = &panel->layer->shape;
	const size_t most = MOST_PART_STEPS;

	if (!IS_FLOAT || (shape->segments * shape->depth <= most && !skips))
		return;
	panel->part_segments = skips ? 1 : MAX(PART_STEPS / shape->depth, 1);
	panel->part_bytes = (shape->depth <= most ? shape->depth : PART_STEPS) * sizeof(float);
}

#if IS_FLOAT && SIMD_BYTES == 32
#include "kernels/simd/gemm_pixel.h"
#else
#define run_lone_pixel(panel) ((panel)->call->first_channel)
#endif

/* Each segment is at least a part, so the sums are made in the same order as in one pass. */
static __attribute__((noinline)) void run_slabs(const struct panel *whole, size_t vectors)
{
	const size_t segments = whole->end_segment;
	const size_t each = MAX(SLAB_BYTES / (whole->segment_bytes * vectors * LANES), 1);

	for (size_t first = 0; first < segments; first += each) {
		struct panel slab = *whole;

		slab.first_segment = first;
		slab.end_segment = MIN(first + each, segments);
		slab.end = segment_weights(&slab, slab.end_segment, vectors);
		if (slab.end_segment < segments) {
			slab.min = -__builtin_inff();
			slab.max = __builtin_inff();
			slab.epilogue = NULL;
		}
		run_panel(&slab, vectors);
	}
}

static void gemm_run_from(const struct conv_layer *layer, const struct conv_call *call,
			  const int32_t *pixel_starts)
{
	const size_t column = column_bytes(&layer->shape), panel_bytes = VECTORS * column;
	const bool is_one_strip =
		DIV_ROUND_UP(layer->shape.channels, LANES) * column <= STRIP_BYTES;
	const size_t most = is_one_strip ? SIZE_MAX : MAX(STRIP_BYTES / panel_bytes, 1);
	struct panel panel;

	panel_init(&panel, layer, call, DIV_ROUND_UP(layer->shape.depth, STEP) * 4);
	divide_sums(&panel, pixel_starts);
	for (size_t first = run_lone_pixel(&panel); first < call->end_channel;) {
		const size_t all = aim_at_panels(&panel, first, most), vectors = MIN(all, VECTORS);

		panel.in_offsets = call->in_offsets;
		panel.out_offsets = call->out_offsets;
		panel.pixel_starts = pixel_starts;
		if (IS_FLOAT && panel.part_segments == 1 && call->pixels > MAX_ROWS &&
		    vectors * column > SLAB_BYTES * 3 / 2)
			run_slabs(&panel, vectors);
		else
			run_panel(&panel, vectors);
		first += all * LANES;
		panel.streams_input = false;
	}
}

static __attribute__((unused)) void gemm_run(const struct conv_layer *layer,
					     const struct conv_call *call)
{
	gemm_run_from(layer, call, call->inside);
}

/* A step takes a small tile as long as its multiply-add's result is to come. */
static uint64_t gemm_cycles(const struct conv_request *request)
{
	const struct conv_shape *shape = &request->shape;
	const size_t vectors = DIV_ROUND_UP(shape->channels, LANES), pixels = request->pixels;
	const size_t steps = shape->segments * DIV_ROUND_UP(shape->depth, STEP);
	double step = MAX((double)vectors, ONE_VECTOR_STEP) / STEPS_PER_CYCLE;

	if (pixels)
		step = MAX(step,
			   (double)(DIV_ROUND_UP(vectors, VECTORS) * LATENCY) / (double)pixels);
	/* Widened bytes that overflow the cache keep a pixel or two waiting twice as long. */
	if (OPERAND == OPERAND_S16 && pixels && vectors * column_bytes(shape) > SLAB_BYTES)
		step = MAX(step, (double)(vectors * SIMD_BYTES) / 16 / (double)pixels);
	/* Without masks, a last vector that is not whole or half goes through store_ragged(). */
	return (uint64_t)((double)steps * step) + vectors * (IS_FLOAT ? 2 : 4) +
	       (SIMD_BYTES < 64 && shape->channels % 4 ? 8 : 0);
}

/* Exports the kernel as a family of one. */
#define GEMM_FAMILY(family, kernel_name, run_function)       \
	static const struct conv_kernel kernel = {           \
		.name = SIMD_NAME(kernel_name),              \
		.isa = SIMD_LEVEL,                           \
		.operand = OPERAND,                          \
		.depth_step = STEP,                          \
		.channel_step = PANEL,                       \
		.lanes = LANES,                              \
		.cycles = gemm_cycles,                       \
		.packs_by_depth = IS_FLOAT,                  \
		.takes_epilogue = IS_FLOAT,                  \
		.skips_segments = IS_FLOAT,                  \
		.can_scale = IS_FLOAT ? NULL : scaling_fits, \
		.packed_bytes = gemm_packed_bytes,           \
		.pack = gemm_pack,                           \
		.unpack = IS_FLOAT ? gemm_unpack : NULL,     \
		.run = (run_function),                       \
	};                                                   \
	const struct conv_family SIMD_SYMBOL(family) = { .kernels = &kernel, .count = 1 }

#endif
